"""Read the fixtures that freeze.py made from the release, and compare results with them.

frozen/values/<stage>.json    for each method or function, its `values` and their `version`
frozen/digests.json           a digest of those values at each version, for test_versions.py
frozen/interface.json         names, signatures, flags, config keys, rules and table columns
frozen/configs/               the release's configs
frozen/out.tar.xz             the folder of `textfocus run`, with `cases.RUN_ARGUMENTS`
frozen/results.tar.xz         the folder of the workflow, with inputs/config.yaml
frozen/recorded.tar.xz        a ranking and an audit in one folder, by freeze_recorded.py

The first two folders have no records. All lack only hidden files, logs, charts and the pages.
"""

import json
import shutil
import tarfile
from pathlib import Path

import numpy as np

FROZEN = Path(__file__).parent / "frozen"
CONTROLS = ("random", "lexicon")
LEFT_OUT = {".snakemake", "charts", "logs", "report.html", "audit.html"}
_SHARED = ("--model", "model", "--data", "reviews.tsv", "--out", "recorded", "--device", "cpu")
RECORDED_RUN = ["run", *_SHARED, "--cores", "1", "--mosaics", "4", "--min-accuracy", "0.7"]
RECORDED_RUN += ["--methods", "gradient_x_activation,deeplift_full"]
RECORDED_AUDIT = ["audit", *_SHARED, "--cores", "1", "--method", "gradient_x_activation"]

# CPUs round float32 differently. An error may be this share of a list's largest value.
RELATIVE_TOLERANCE, ABSOLUTE_TOLERANCE = 1e-3, 2e-5


def read_values(stage):
    return json.loads((FROZEN / "values" / f"{stage}.json").read_text(encoding="utf-8"))


def read_interface():
    return json.loads((FROZEN / "interface.json").read_text(encoding="utf-8"))


def unpack(folder):
    """Fill `folder` as a user of the release left it: the inputs, and the three results folders."""
    shutil.copytree(FROZEN.with_name("inputs"), folder, dirs_exist_ok=True)
    for name in ("out", "results", "recorded"):
        with tarfile.open(FROZEN / f"{name}.tar.xz") as archive:
            archive.extractall(folder, filter="data")
    return folder


def archive(folder):
    def kept(member):
        member.uname = member.gname = ""
        return None if LEFT_OUT & set(Path(member.name).parts) else member

    with tarfile.open(FROZEN / f"{folder.name}.tar.xz", "w:xz", format=tarfile.GNU_FORMAT) as file:
        file.add(folder, folder.name, filter=kept)


def differences(found, frozen, place=""):
    """Each place where `found` departs from `frozen`. A mapping may have gained keys."""
    if isinstance(frozen, dict):
        for key, value in frozen.items():
            if key in found:
                yield from differences(found[key], value, f"{place}/{key}")
            else:
                yield f"{place}/{key} is gone"
    elif isinstance(frozen, list) and len(found) != len(frozen):
        yield f"{place} has {len(found)} entries, and had {len(frozen)}"
    elif isinstance(frozen, list) and not _are_floats(frozen):
        for index, pair in enumerate(zip(found, frozen, strict=True)):
            yield from differences(*pair, f"{place}/{index}")
    elif not _agree(found, frozen):
        yield f"{place} is {found!r}, and was {frozen!r}"


def _are_floats(values):
    return bool(values) and all(isinstance(value, float) for value in values)


def _agree(found, frozen):
    if not isinstance(frozen, float | list):
        return found == frozen
    error = np.abs(np.array(found, dtype=float) - frozen).max()
    return error <= ABSOLUTE_TOLERANCE + RELATIVE_TOLERANCE * np.abs(frozen).max()


def write_json(path, content):
    """With six digits to a number, and a line for each list or flat mapping."""
    rounded = json.loads(json.dumps(content), parse_float=lambda text: float(f"{float(text):.6g}"))
    path.write_text(_laid_out(rounded, "") + "\n", encoding="utf-8")


def _laid_out(content, indent):
    if not isinstance(content, dict) or not any(
        isinstance(v, dict | list) for v in content.values()
    ):
        return json.dumps(content, ensure_ascii=False)
    inner = indent + " "
    lines = [f"{inner}{json.dumps(key)}: {_laid_out(v, inner)}" for key, v in content.items()]
    return "{\n" + ",\n".join(lines) + f"\n{indent}}}"
