"""The phrase explainers of the workflow, and the settings on which each depends."""

from typing import Any

from textfocus.core.errors import unknown
from textfocus.shapley.options import StudySettings

EXPLAINERS = {
    "grammar_shap": {"output", "budget", "estimator"},
    "additive_kernel_shap": {"output", "background_texts", "kernel_samples"},
    "partition_shap": {"output", "partition_calls"},
    "grammar_shap_background": {"output", "budget", "estimator", "background_texts"},
}
TIMED_EXPLAINERS = ["grammar_shap", "additive_kernel_shap", "partition_shap"]


def explainer_settings(settings: StudySettings, explainer: str) -> dict[str, Any]:
    if explainer not in EXPLAINERS:
        raise unknown("explainer", explainer, EXPLAINERS)
    return settings.model_dump(include=EXPLAINERS[explainer])
