"""GrammarSHAP's settings. They stand apart so that a config is validated without torch."""

from typing import Any, Literal

from pydantic import Field, field_validator

from textfocus.core.settings import Output, Settings

Estimator = Literal["surrogate", "regression"]
Budget = int | Literal["quick", "standard"]

# The least number of coalitions, and how many for each word of a long text.
NAMED_BUDGETS = {"quick": (400, 4), "standard": (1500, 12)}
# Our reading of the paper's claim that masking is 60 times faster than a background set.
PAPER_BACKGROUND_TEXTS = 60


def default_kernel_samples(groups: int) -> int:
    """What `shap.KernelExplainer` evaluates unless told otherwise."""
    return min(2 * groups + 2048, 2**groups - 2)


class ExplainerSettings(Settings):
    budget: Budget = Field(
        "standard", description="Model calls for all levels: a number, `quick` or `standard`."
    )
    estimator: Estimator = Field(
        "surrogate", description="`regression` is the paper's, and needs more calls."
    )
    output: Output = Field("logit", description="What is explained, for each class.")

    @field_validator("budget", mode="before")
    @classmethod
    def _check_budget(cls, budget: Any) -> Any:
        if str(budget) not in NAMED_BUDGETS and not (str(budget).isdecimal() and int(budget) > 0):
            raise ValueError(f"give a number of model calls, quick or standard, not {budget!r}.")
        return budget


class StudySettings(ExplainerSettings):
    """How the workflow runs GrammarSHAP and its two baselines."""

    budget: Budget = Field(
        "quick", description=ExplainerSettings.model_fields["budget"].description
    )
    background_texts: int = Field(3, ge=1, description="Texts in a background set.")
    kernel_samples: int = Field(
        200, ge=0, description="Additive KernelSHAP's coalitions. 0 is shap's own default."
    )
    partition_calls: int = Field(500, ge=4, description="PartitionSHAP's model calls.")


class SentimentTrees(Settings):
    file: str = Field(description="Bracketed trees whose labels are sentiments from 0 to 4.")
    task: str = Field(description="The task whose model is explained on them.")
    positive_class: int = Field(1, ge=0, description="The index of that model's positive class.")
    texts: int = Field(12, ge=1, description="How many of the trees to use.")


class GrammarSettings(StudySettings):
    parser: str = Field(
        "spacy",
        description="`spacy`, `benepar`, a spaCy pipeline, a benepar folder or a file of trees.",
    )
    max_tokens: int | None = Field(None, ge=1, description="Pass over texts with more tokens.")
    sentiment_trees: SentimentTrees | None = Field(
        None, description="The trees for the target `phrase_evaluation`."
    )
