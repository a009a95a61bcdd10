import pytest

from textfocus.core.files import read_json, write_json
from textfocus.pipeline.digests import model_digest
from textfocus.pipeline.steps.fetch_model import fetch_model


def trained_from(base):
    return {"source": "own", "sha256": "0", "trust_remote_code": False, "training": {"base": base}}


@pytest.mark.parametrize("source", ["whole", "adapter"])
@pytest.mark.parametrize(("family", "is_kept"), [("bert", True), ("funnel", False)])
def test_a_familys_version_outdates_its_own_results_alone(tmp_path, source, family, is_kept):
    config = {"model_type": family, "architectures": ["XForSequenceClassification"]}
    adapter = {"base_model_name_or_path": str(tmp_path / "whole"), "task_type": "SEQ_CLS"}
    write_json(tmp_path / "whole/config.json", config)
    write_json(tmp_path / "adapter/adapter_config.json", adapter)
    fetch_model("mine", str(tmp_path / source), None, False, tmp_path / "model.json")
    model = read_json(tmp_path / "model.json")
    stored = {key: value for key, value in model.items() if key != "family"}
    assert (model_digest(model) == model_digest(stored)) == is_kept
    assert (model_digest(trained_from(model)) == model_digest(trained_from(stored))) == is_kept
