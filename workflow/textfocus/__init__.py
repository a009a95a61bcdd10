"""Which explanation method to trust for a text classifier.

The names in `__all__` are the public interface. Every submodule is private.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from textfocus.errors import TextFocusError

if TYPE_CHECKING:
    from textfocus.metrics.focus import text_focus

__version__ = "0.1.0"
__all__ = ["TextFocusError", "text_focus"]

# Imported on first use: the Snakefile and `--help` run without NumPy or torch.
_HOMES = {
    "text_focus": "metrics.focus",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'textfocus' has no attribute {name!r}")
    return getattr(import_module(f"textfocus.{_HOMES[name]}"), name)
