"""Frozen values move only together with the version that makes users' stored results outdated.

After a deliberate change: raise the version in the library, put the new values and that version
in frozen/values/, and add the new version's digest to frozen/digests.json. Never edit a digest.
"""

import hashlib
import json

import pytest

from release.fixtures import FROZEN, read_values
from textfocus.methods.registry import METHODS
from textfocus.pipeline.versions import STAGE_VERSIONS

STEPS = {
    "rows": "fetch_data",
    "predictions": "predict_block",
    "mosaics": "build_mosaics",
    "controls": "run_control",
    "scores": "score_mosaics",
}
DIGESTS = json.loads((FROZEN / "digests.json").read_text())
ENTRIES = [(f.stem, name) for f in sorted(FROZEN.glob("values/*")) for name in read_values(f.stem)]


def version_of(stage, name):
    if stage in STEPS:
        return STAGE_VERSIONS[STEPS[stage]]
    method = METHODS.get(name if stage == "attributions" else "grammar_shap")
    return method.version if method else STAGE_VERSIONS["attribute_mosaics"]  # an own method


@pytest.mark.parametrize(("stage", "name"), ENTRIES)
def test_the_frozen_values_are_those_of_the_present_version(stage, name):
    frozen, version = read_values(stage)[name], version_of(stage, name)
    digest = hashlib.sha256(json.dumps(frozen["values"]).encode()).hexdigest()[:16]
    assert (frozen["version"], digest) == (version, DIGESTS[f"{stage}/{name}"].get(str(version)))
