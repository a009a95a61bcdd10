"""What the two experiments of the GrammarSHAP paper share: their explainers, and parsed texts."""

from typing import Any, NamedTuple

from textfocus.core.errors import unknown
from textfocus.shapley.options import StudySettings


class Explainer(NamedTuple):
    title: str
    method: str
    keys: dict[str, str]  # each key of `grammar` that it depends on, with the method's name for it


_BUDGET = {"budget": "budget", "estimator": "estimator"}
_BACKGROUND = {"background_texts": "background"}
EXPLAINERS = {
    "grammar_shap": Explainer("GrammarSHAP", "grammar_shap", _BUDGET),
    "additive_kernel_shap": Explainer(
        "Additive KernelSHAP", "kernel_shap", _BACKGROUND | {"kernel_samples": "samples"}
    ),
    "partition_shap": Explainer("PartitionSHAP", "partition_shap", {"partition_calls": "calls"}),
    "grammar_shap_background": Explainer(
        "GrammarSHAP, background set", "grammar_shap", _BUDGET | _BACKGROUND
    ),
}
EXPLAINER_TITLES = {name: one.title for name, one in EXPLAINERS.items()} | {
    "random": "Random order"
}


def explainer_settings(settings: StudySettings, explainer: str) -> dict[str, Any]:
    if explainer not in EXPLAINERS:
        raise unknown("explainer", explainer, EXPLAINERS)
    return settings.model_dump(include={"output", *EXPLAINERS[explainer].keys})
