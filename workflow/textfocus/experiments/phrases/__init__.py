"""What the two experiments of the GrammarSHAP paper share: settings, explainers and parses."""

from typing import Any, NamedTuple

from pydantic import Field

from textfocus.core.errors import unknown
from textfocus.core.settings import Precision, Settings
from textfocus.methods.options import Budget, ExplainerSettings


class SentimentTrees(Settings):
    file: str = Field(description="Bracketed trees whose labels are sentiments from 0 to 4.")
    task: str = Field(description="The task whose model is explained on them.")
    positive_class: int = Field(1, ge=0, description="The index of that model's positive class.")
    texts: int = Field(12, ge=1, description="How many of the trees to use.")


class GrammarSettings(ExplainerSettings):
    """How the workflow runs GrammarSHAP and its two baselines."""

    budget: Budget = Field(
        "quick", description=ExplainerSettings.model_fields["budget"].description
    )
    precision: Precision = Field("float32", description="Of the model's matrix products.")
    background_texts: int = Field(3, ge=1, description="Texts in a background set.")
    kernel_samples: int = Field(
        200, ge=0, description="Additive KernelSHAP's coalitions. 0 is shap's own default."
    )
    partition_calls: int = Field(500, ge=4, description="PartitionSHAP's model calls.")
    parser: str = Field(
        "spacy",
        description="`spacy`, `benepar`, a spaCy pipeline, a benepar folder or a file of trees.",
    )
    max_tokens: int | None = Field(None, ge=1, description="Pass over texts with more tokens.")
    sentiment_trees: SentimentTrees | None = Field(
        None, description="The trees for the target `phrase_evaluation`."
    )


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


def explainer_settings(settings: GrammarSettings, explainer: str) -> dict[str, Any]:
    if explainer not in EXPLAINERS:
        raise unknown("explainer", explainer, EXPLAINERS)
    # Stored results name a precision only if it is not the default.
    precision = settings.model_dump(include={"precision"}, exclude_defaults=True)
    return settings.model_dump(include={"output", *EXPLAINERS[explainer].keys}) | precision
