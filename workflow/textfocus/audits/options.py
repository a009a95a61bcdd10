"""The audit's settings. The Snakefile imports these."""

from pydantic import Field

from textfocus.core.settings import Settings


class AuditSettings(Settings):
    task: str | None = Field(None, description="The task to audit, if the config has several.")
    method: str | None = Field(
        None,
        min_length=1,
        description="A method, or an entry of `methods`. By default the verdict's, or else "
        "`deeplift_full`, or `lime` for a model without gradients.",
    )
    shard_rows: int | None = Field(
        None, ge=1, description="Rows in one job. By default, what a CPU explains in minutes."
    )
    words: int = Field(20, ge=1, description="The most words to test for each class.")
    budget: int = Field(
        300_000, ge=1000, description="About how many words the model may read for those tests."
    )
