"""From whatever a user holds to a model. The user's objects are left as they are."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from textfocus.core.errors import TextFocusError
from textfocus.core.settings import Output
from textfocus.data.hub import locate_model
from textfocus.models.base import Model
from textfocus.models.function import FunctionModel, ScoreFunction
from textfocus.models.kinds import writes_text

if TYPE_CHECKING:
    from textfocus.models.classifier import Classifier
    from textfocus.models.generative.generator import Generator

LabelWords = (
    Mapping[str, str] | Sequence[str]
)  # each class's word, or words that name their classes

_CLASSIFYING_TASKS = ("text-classification", "sentiment-analysis")


def as_model(
    given: Any,
    classes: Iterable[Any] | None = None,
    budget: int | str | None = None,
    template: str | None = None,
    label_words: LabelWords | None = None,
    **options: Any,
) -> Model:
    """`classes` names its outputs. `template` and `label_words` are for a generative model, and
    `budget` and `options` are those of `FunctionModel`."""
    options = {key: value for key, value in options.items() if value is not None}
    if isinstance(given, str | Path):
        given = load(given)
    model: Model
    if isinstance(given, Model):
        model = given
    elif _is_estimator(given):
        model = _estimator(given, budget=budget, **options)
        classes = getattr(given, "classes_", None) if classes is None else classes
    elif is_function(given):
        name = getattr(given, "__name__", type(given).__name__)
        model = FunctionModel({"logit": given}, name, budget=budget, **options)
    elif options:
        raise TextFocusError(f"`{min(options)}` is for a function. Leave it out for this model.")
    elif generator := _as_generator(given):
        model, template, label_words = _prompted(generator, template, label_words), None, None
    else:
        from textfocus.models.tokenized import TokenModel

        model = TokenModel(as_classifier(given))
    if template is not None or label_words:
        raise TextFocusError(
            "a template and label words are for a model that writes text. Leave them out."
        )
    if classes is not None and len(labels := list(classes)):
        model.name_classes(labels)
    return model


def load(
    source: str | Path,
    *,
    revision: str | None = None,
    trust_remote_code: bool = False,
    device: str = "auto",
    batch_tokens: int | None = None,
) -> "Classifier | Generator":
    """A classifier or a generative model, from its folder or by its id on the hub."""
    from textfocus.models.checkpoints import load_generative, load_pretrained
    from textfocus.models.classifier import Classifier
    from textfocus.models.generative.generator import Generator

    folder = locate_model(str(source), revision, trust_remote_code).folder
    if not writes_text(folder):
        parts = load_pretrained(folder, str(source), trust_remote_code)
        classifier = Classifier(*parts, device=device, batch_tokens=batch_tokens)
        classifier._name = str(source)
        return classifier
    parts = load_generative(folder, str(source), trust_remote_code)
    generator = Generator(*parts, device=device, batch_tokens=batch_tokens)
    generator.name = str(source)
    return generator


def _as_generator(given: Any) -> "Generator | None":
    from textfocus.models.checkpoints import borrowed
    from textfocus.models.generative.generator import Generator

    if isinstance(given, Generator):
        return given
    if hasattr(given, "model") and hasattr(given, "tokenizer"):
        given = (given.model, given.tokenizer)
    if not isinstance(given, tuple | list) or len(given) != 2:
        return None
    model, tokenizer = given
    if (
        not hasattr(model, "can_generate")
        or not model.can_generate()
        or not hasattr(tokenizer, "is_fast")
    ):
        return None
    own = borrowed(model)
    # PEFT puts its adapters inside the model that it wraps.
    own = own.get_base_model() if hasattr(own, "get_base_model") else own
    return Generator(own, tokenizer, device=str(model.device))


def _prompted(
    generator: "Generator", template: str | None, label_words: LabelWords | None
) -> Model:
    from textfocus.models.generative.answer_model import AnsweringModel
    from textfocus.models.generative.prompted_classifier import PromptedClassifier

    if not label_words:
        if template is not None and "{text}" in template:
            raise TextFocusError("a template with {text} makes a classifier. Give label words too.")
        return AnsweringModel(generator, template)
    if template is None or isinstance(label_words, str):
        raise TextFocusError(
            "give label words as a list, or as a mapping from classes to words, with a template "
            "such as 'Review: {text} Is it good or bad?'."
        )
    words = label_words if isinstance(label_words, Mapping) else {w: w for w in label_words}
    return PromptedClassifier(generator, template, {str(name): w for name, w in words.items()})


def is_function(given: Any) -> bool:
    """transformers' models and pipelines can be called too, but give no scores for texts."""
    is_pipeline = hasattr(given, "tokenizer") and hasattr(getattr(given, "model", None), "config")
    return callable(given) and not is_pipeline and not _is_transformers_model(given)


def as_classifier(given: Any) -> "Classifier":
    from textfocus.models.checkpoints import borrowed, check_parts
    from textfocus.models.classifier import Classifier

    if isinstance(given, Classifier):
        return given
    if isinstance(given, str | Path):
        return Classifier.load(given)
    if (task := getattr(given, "task", None)) and task not in _CLASSIFYING_TASKS:
        raise TextFocusError(
            f"a {task} pipeline is no text classifier. Wrap it in a function from texts to scores."
        )
    if hasattr(given, "model") and hasattr(given, "tokenizer"):
        given = (given.model, given.tokenizer)
    if _is_transformers_model(given):
        raise TextFocusError("the model needs its tokenizer. Give (model, tokenizer).")
    if not isinstance(given, tuple | list) or len(given) != 2:
        raise TextFocusError(
            f"a {type(given).__name__} is no transformers model. Give a hub id or a folder, a "
            "Classifier, a pipeline or (model, tokenizer). Most calls also take a function from "
            "texts to scores, or a scikit-learn pipeline."
        )
    model, tokenizer = given
    check_parts(model, tokenizer)
    return Classifier(borrowed(model), tokenizer, device=str(model.device))


def _is_transformers_model(given: Any) -> bool:
    return hasattr(given, "get_input_embeddings")


def _is_estimator(given: Any) -> bool:
    return hasattr(given, "fit") and hasattr(given, "predict") and not hasattr(given, "tokenizer")


def _estimator(estimator: Any, **options: Any) -> FunctionModel:
    """A scikit-learn pipeline. Its logits are its decision function, if it has one."""
    from sklearn.exceptions import NotFittedError

    def checked(method: ScoreFunction) -> ScoreFunction:
        def call(texts: list[str]) -> np.ndarray:
            try:
                scores = np.asarray(method(texts), dtype=float)
            except NotFittedError:
                raise TextFocusError("the pipeline is not fitted. Call its `fit` first.") from None
            except (ValueError, TypeError, AttributeError) as error:
                raise TextFocusError(
                    f"the pipeline gives no scores for a list of texts: {error!s:.100}. Its "
                    "first step must be a vectorizer. Or wrap it in a function."
                ) from error
            # With two classes there is one margin, in favour of the second.
            is_margin = scores.ndim == 1 and hasattr(estimator, "classes_")
            return np.column_stack([-scores, scores]) if is_margin else scores

        return call

    names: dict[Output, str] = {"logit": "decision_function", "probability": "predict_proba"}
    functions = {
        o: checked(getattr(estimator, n)) for o, n in names.items() if hasattr(estimator, n)
    }
    kind = "score" if "probability" not in functions else next(iter(functions))
    name = " + ".join(type(step).__name__ for _, step in getattr(estimator, "steps", ()))
    model = FunctionModel(
        functions or {"logit": checked(estimator.predict)},
        name or type(estimator).__name__,
        kind,
        **options,
    )
    last_step = estimator[-1] if name else estimator
    if getattr(last_step, "multilabel_", False) and "logit" in functions:
        model.head = "multi-label"
    return model
