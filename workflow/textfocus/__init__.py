"""Which explanation method to trust for a text model, and what drove one of its outputs.

The names in `__all__` are the public interface. Every submodule is private.
"""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from textfocus.core.errors import TextFocusError

if TYPE_CHECKING:
    from textfocus.api import attribute, build_mosaics, explain, rank, recommend, score
    from textfocus.audits.audit import Audit
    from textfocus.audits.in_memory import audit
    from textfocus.explanations.explanation import Explanation, Phrase
    from textfocus.explanations.grammar_explainer import GrammarSHAP
    from textfocus.methods.attribution import Attribution
    from textfocus.models.classifier import Classifier
    from textfocus.models.example import Example
    from textfocus.models.served.endpoint import Endpoint
    from textfocus.ranking.recommendation import Recommendation
    from textfocus.tasks.classification.focus import text_focus

# torch's threads would spin while they wait for one that another process has displaced, and so
# take many times their share of a busy machine. torch reads this when it is first imported.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")

__version__ = "0.2.0"
__all__ = [
    "Attribution",
    "Audit",
    "Classifier",
    "Endpoint",
    "Example",
    "Explanation",
    "GrammarSHAP",
    "Phrase",
    "Recommendation",
    "TextFocusError",
    "attribute",
    "audit",
    "build_mosaics",
    "explain",
    "rank",
    "recommend",
    "score",
    "text_focus",
]

# Imported on first use: the Snakefile and `--help` run without NumPy or torch.
_HOMES = {
    **dict.fromkeys(("attribute", "build_mosaics", "explain", "rank", "recommend", "score"), "api"),
    "audit": "audits.in_memory",
    "Audit": "audits.audit",
    "Recommendation": "ranking.recommendation",
    "Attribution": "methods.attribution",
    "Endpoint": "models.served.endpoint",
    "Example": "models.example",
    **dict.fromkeys(("Explanation", "Phrase"), "explanations.explanation"),
    "Classifier": "models.classifier",
    "GrammarSHAP": "explanations.grammar_explainer",
    "text_focus": "tasks.classification.focus",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'textfocus' has no attribute {name!r}")
    return getattr(import_module(f"textfocus.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
