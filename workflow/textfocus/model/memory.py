"""Go on with smaller batches when a device runs out of memory."""

from typing import TYPE_CHECKING

from textfocus.errors import TextFocusError
from textfocus.progress import log

if TYPE_CHECKING:
    from textfocus.model.classifier import Classifier

# How CUDA and MPS say it, and how the CPU does.
_SIGNS = ("out of memory", "can't allocate memory")


def halve_batches(classifier: "Classifier", error: RuntimeError) -> None:
    """Raises, if `error` is of another kind or the batches can get no smaller."""
    if not any(sign in str(error) for sign in _SIGNS):
        raise error
    if classifier.batch_tokens == 1:
        raise TextFocusError(
            f"{classifier.device} runs out of memory on the smallest batch. Free some, lower "
            "`design.size`, or choose another `device`."
        ) from None
    classifier.batch_tokens //= 2
    log.info("Out of memory: going on with %d tokens in a batch.", classifier.batch_tokens)
