"""Tell what a transformers model is by its own architecture, from its files or from the object.

A tagger's weights also load as a sequence classifier, which then predicts nonsense. So what a model
could be loaded as never decides. This imports no torch.
"""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal

from textfocus.core.errors import TextFocusError
from textfocus.models.folder import architectures_in

Kind = Literal["classifier", "generator"]

USE_A_FUNCTION = "To explain it, wrap it in a function from texts to scores."

# By a part of the architecture's name.
_KINDS: dict[str, Kind] = {
    "ForSequenceClassification": "classifier",
    **dict.fromkeys(("ForCausalLM", "LMHead", "BertGenerationDecoder"), "generator"),
    **dict.fromkeys(("ForConditionalGeneration", "ForTextToText"), "generator"),
    **dict.fromkeys(("MarianMTModel", "EncoderDecoderModel"), "generator"),
}
_OTHER_HEADS = {
    "ForTokenClassification": "labels each token, as a tagger does",
    "ForQuestionAnswering": "extracts a span as its answer",
    "ForMultipleChoice": "chooses among several inputs",
    "ForNextSentencePrediction": "predicts whether one sentence follows another",
    "ForMaskedLM": "fills in masked words, and has no classification head",
    "ForPreTraining": "is only pretrained, and has no classification head",
}


def task_of_checkpoint(folder: Path) -> str:
    """The task that the model in this folder is for. Loading it says if it is for neither."""
    return "answering" if _known_kind(architectures_in(folder)) == "generator" else "classification"


def kind_of(architectures: Iterable[str], name: str) -> Kind | None:
    """The kind of a model with these class names, or None if they do not tell.

    A model with another head, or with none, is refused. `name` is what the message calls it.
    """
    architectures = list(architectures)
    if kind := _known_kind(architectures):
        return kind
    for architecture in architectures:
        for head, job in _OTHER_HEADS.items():
            if head in architecture:
                raise TextFocusError(
                    f"{name} is a {architecture}, which {job}. textfocus explains sequence "
                    f"classifiers and models that write text. {USE_A_FUNCTION}"
                )
    if architectures and _is_headless(architectures[0]):
        raise TextFocusError(
            f"{name} is a {architectures[0]}, which has no classification head and none that "
            "writes text. Use a fine-tuned model, or load this one with the head that you want "
            "and give (model, tokenizer)."
        )
    return None


def kind_of_object(model: Any, tokenizer: Any) -> Kind:
    """The kind of a loaded model. Anything but a model and a tokenizer, in order, is refused."""
    from textfocus.models.placement import inner_model

    if (inner := inner_model(model)) is None or not hasattr(tokenizer, "is_fast"):
        raise TextFocusError(
            f"give a transformers model and its tokenizer, not a {type(model).__name__} and a "
            f"{type(tokenizer).__name__}. For a hub id or a folder, use Classifier.load."
        )
    if inner.can_generate():
        return "generator"
    name = "this model" if inner is model else f"the model within this {type(model).__name__}"
    return kind_of((parent.__name__ for parent in type(inner).__mro__), name) or "classifier"


def require_classifier(kind: Kind, name: str) -> None:
    if kind != "classifier":
        raise TextFocusError(
            f"{name} writes text, and has no classification head. Give it to `explain` itself, "
            "with a question or with a template and label words."
        )


def _known_kind(architectures: Iterable[str]) -> Kind | None:
    return next((_KINDS[head] for one in architectures for head in _KINDS if head in one), None)


def _is_headless(architecture: str) -> bool:
    """transformers' own classes are named so. A user's `RewardModel` may well have a head."""
    import transformers

    return architecture.endswith("Model") and architecture in dir(transformers)
