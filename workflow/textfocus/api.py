"""The public functions. Each hands its work to the code that the commands and the rules call."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from textfocus.core.errors import TextFocusError
from textfocus.core.settings import validated
from textfocus.explanations.cautions import warn
from textfocus.explanations.explainer import prepare_explaining
from textfocus.explanations.explanation import Explanation
from textfocus.methods.registry import CONTROLS, DEFAULT_METHODS, DEFAULTS_WITHOUT_GRADIENTS
from textfocus.methods.stream import OwnMethod, check_offers, load_method, settings_for
from textfocus.models.wrappers import LabelWords, as_model
from textfocus.pipeline.config import Config
from textfocus.ranking import in_memory, recommendation
from textfocus.ranking.attributions import attribute_given
from textfocus.ranking.tasks import Task

if TYPE_CHECKING:
    from textfocus.data.frames import AnyFrame

_MODEL_OPTIONS = ("classes", "mask", "batch_size", "template", "label_words")
_DEFAULTS = {name: field.default for name, field in Config.model_fields.items()}


def explain(
    model: Any,
    inputs: Any,
    method: str | OwnMethod | None = None,
    *,
    target: str | int | None = None,
    unit: str | None = None,
    windows: bool = False,
    question: str | Sequence[str] | None = None,
    answer: str | Sequence[str | None] | None = None,
    **settings: Any,
) -> Explanation | list[Explanation]:
    """How much each token, word or sentence adds to the model's output.

    `model` is a hub id or a folder, a `Classifier`, a transformers pipeline, a `(model,
    tokenizer)` tuple, a fitted scikit-learn pipeline, or a function from texts to scores.
    `inputs` is a text or a pair (a tuple of two), or a list or a column of those, which gives a
    list. `method` is by default `deeplift_full`, or `lime` for a model without gradients.
    `target` is a class's name or index, by default the predicted one. With `windows`, a text that
    is too long is explained as the mean of its windows' outputs.

    `settings` are the method's own, and `seed`, `truncate`, `budget` (of model calls for each
    input) and `classes`. A function also takes `mask` and `batch_size`.

    With a `question`, the model is a generative one, and `inputs` is a context: a text, or a tuple
    of passages. The output is the log-probability of `answer`, by default the model's own, of at
    most `max_answer_tokens`. `unit` is then by default `sentence`, or `passage` for a tuple.
    `template` replaces the prompt. With `label_words` too, a generative model is a classifier.
    """
    is_single = isinstance(inputs, str | tuple)
    options = {key: settings.pop(key, None) for key in _MODEL_OPTIONS}
    choices = {"target": target, "unit": unit, "windows": windows, **settings}
    prepared = prepare_explaining(inputs, method, question, answer, **choices)
    explanations = list(prepared(as_model(model, budget=settings.get("budget"), **options)))
    warn(explanations)
    return explanations[0] if is_single else explanations


def recommend(
    model: Any,
    data: "str | Path | AnyFrame",
    methods: Sequence[str | OwnMethod] | None = None,
    *,
    mosaics: int = 50,
    size: int | None = None,
    labels: Mapping[Any, Any] | None = None,
    min_accuracy: float | None = None,
    seed: int = 0,
    template: str | None = None,
    label_words: LabelWords | None = None,
) -> recommendation.Recommendation:
    """Rank `methods` beside the controls, and name the one to use, by the rule of `textfocus run`.

    `model` is any that `explain` takes. The other arguments are those of `build_mosaics`, but
    without a `size`, texts that are mostly too long for a mosaic are judged as single inputs.
    """
    wrapped = as_model(model, template=template, label_words=label_words)
    loaded: dict[str, Any] = {}
    defaults = DEFAULT_METHODS if "gradients" in wrapped.offers else DEFAULTS_WITHOUT_GRADIENTS
    given = defaults if methods is None else methods
    for one in [given] if isinstance(given, str) or callable(given) else given:
        check_offers(wrapped, method := load_method(one))
        if method.name in (*loaded, *CONTROLS):
            raise TextFocusError(f"{method.name} is ranked already. Give each method its own name.")
        loaded[method.name] = method, settings_for(one, {})
    task = _task(mosaics, size, labels, min_accuracy)
    if not loaded or not task.mosaics:
        raise TextFocusError("give at least one method and one mosaic.")
    built = in_memory.build_mosaics(wrapped, data, task, seed, _DEFAULTS["block_rows"])
    return recommendation.recommend(wrapped, built, loaded, _DEFAULTS["word_test_masks"], seed)


def build_mosaics(
    classifier: Any,
    data: "str | Path | AnyFrame",
    count: int = 20,
    *,
    size: int = 4,
    labels: Mapping[Any, Any] | None = None,
    min_accuracy: float | None = None,
    seed: int = 0,
    template: str | None = None,
    label_words: LabelWords | None = None,
) -> pl.DataFrame:
    """The first `count` mosaics of `size` texts: the same ones that the workflow builds.

    `classifier` is any model that `explain` takes. `data` is a file, or a polars or pandas frame
    with the column `text`, and perhaps `label` and `pair`. Without labels, the model's confident
    predictions serve. With `size=1`, and always for pairs, each mosaic is a single input.
    """
    model = as_model(classifier, template=template, label_words=label_words)
    task = _task(count, size, labels, min_accuracy)
    return in_memory.build_mosaics(model, data, task, seed, _DEFAULTS["block_rows"]).mosaics


def _task(count: int, size: int | None, labels: Any, min_accuracy: float | None) -> Task:
    design = {} if size is None else {"size": size}
    given = {"labels": labels or {}, "min_accuracy": min_accuracy, "design": design}
    return validated(Task, {"model": "", "data": "", "mosaics": count, **given})


def attribute(
    classifier: Any,
    mosaics: "AnyFrame | Sequence[str]",
    method: str | OwnMethod,
    *,
    name: str | None = None,
    seed: int = 0,
    template: str | None = None,
    label_words: LabelWords | None = None,
    **settings: Any,
) -> pl.DataFrame:
    """A row for each mosaic and target, with a value for each token.

    Texts can stand in for `mosaics`. Each is explained for its predicted class, and its row also
    has its `tokens`. `method` is a name, or a function of your own. `settings` are those of the
    method's config. `name` fills the column `method`, and tells two variants of one method apart.
    """
    typed = settings_for(method, settings)
    loaded = load_method(typed.method if isinstance(method, str) else method)
    model = as_model(classifier, template=template, label_words=label_words)
    table = attribute_given(loaded, model, mosaics, typed, seed)
    return table.select(pl.lit(name or loaded.name).alias("method"), pl.all())


def score(attributions: "AnyFrame", mosaics: "AnyFrame") -> pl.DataFrame:
    """Each row of `attributions`, with its scores in place of its values."""
    return in_memory.score(attributions, mosaics)


def rank(scores: "AnyFrame | Iterable[AnyFrame]") -> pl.DataFrame:
    """Each method's mean score, its 95% interval, its cost and its tier, best first.

    No method is clearly ahead of those in tier 1. Without them, the same rule gives tier 2.
    """
    return in_memory.rank(scores)
