"""Which explanation method to trust for a text classifier.

The names in `__all__` are the public interface. Every submodule is private.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from textfocus.errors import TextFocusError

if TYPE_CHECKING:
    from textfocus.grammar.explainer import GrammarSHAP
    from textfocus.grammar.explanation import Explanation, Phrase
    from textfocus.metrics.focus import text_focus
    from textfocus.model.classifier import Classifier

__version__ = "0.1.0"
__all__ = ["Classifier", "Explanation", "GrammarSHAP", "Phrase", "TextFocusError", "text_focus"]

# Imported on first use: the Snakefile and `--help` run without NumPy or torch.
_HOMES = {
    "Classifier": "model.classifier",
    "Explanation": "grammar.explanation",
    "GrammarSHAP": "grammar.explainer",
    "Phrase": "grammar.explanation",
    "text_focus": "metrics.focus",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'textfocus' has no attribute {name!r}")
    return getattr(import_module(f"textfocus.{_HOMES[name]}"), name)
