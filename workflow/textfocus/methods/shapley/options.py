"""GrammarSHAP's settings. They stand apart so that a config is validated without torch."""

from typing import Any, Literal

from pydantic import Field, field_validator

from textfocus.core.settings import Output, Settings

Estimator = Literal["surrogate", "regression"]
Budget = int | Literal["quick", "standard"]

# The least number of coalitions, and how many for each word of a long text.
NAMED_BUDGETS = {"quick": (400, 4), "standard": (1500, 12)}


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
