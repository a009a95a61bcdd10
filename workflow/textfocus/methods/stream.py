"""Stream subjects through a method. The API, the commands and the rules all come through here."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from importlib import import_module
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from textfocus.core.errors import TextFocusError, unknown
from textfocus.core.hashes import stable_hash
from textfocus.core.settings import validated
from textfocus.methods.attribution import Attribution
from textfocus.methods.options import MethodSettings, OwnSettings
from textfocus.methods.own import load_own
from textfocus.methods.registry import METHODS, Entry, is_own, method_settings
from textfocus.models.base import Model, Subject
from textfocus.models.example import Example
from textfocus.models.products import fast_products

# A user's own method: from a classifier, examples and settings to a result for each example.
OwnMethod = Callable[[Any, Sequence[Example], Any], Iterable[Attribution | np.ndarray]]

_NO_MORE = object()


class Method(NamedTuple):
    name: str  # it seeds the method's draws
    entry: Entry
    function: Callable[[Sequence[Any], Any], Iterable[Any]]  # of subjects and settings


def load_method(method: str | OwnMethod) -> Method:
    """One of ours by its name, or the user's own: a function, or `module:function`."""
    if isinstance(method, str) and method in METHODS:
        module = import_module(f"textfocus.methods.{METHODS[method].module}")
        return Method(method, METHODS[method], getattr(module, method))
    function = load_own(method) if isinstance(method, str) and is_own(method) else method
    if not callable(function):
        raise unknown("method", method, METHODS)
    name = getattr(function, "__name__", type(function).__name__)
    return Method(name, Entry(name, "", "classifier"), partial(_call_own, function))


def settings_for(method: str | OwnMethod, given: dict[str, Any]) -> MethodSettings:
    return (
        method_settings(method, given) if isinstance(method, str) else validated(OwnSettings, given)
    )


def check_offers(model: Model, method: Method) -> None:
    if method.entry.needs not in model.offers:
        working = [name for name, entry in METHODS.items() if entry.needs in model.offers]
        lacking = "gradients" if method.entry.needs == "gradients" else "a transformers classifier"
        raise TextFocusError(
            f"{method.name} needs {lacking}, which this model does not offer. "
            f"Use one of: {', '.join(working)}."
        )


def prepare(
    model: Model, method: Method, settings: MethodSettings, seed: int
) -> tuple[Model, MethodSettings]:
    """The model as the settings want it, and the settings as that model needs them."""
    check_offers(model, method)
    if model.output_kind(settings.output) != "logit" or not model.has_logits:
        settings = settings.for_unknown_scale()
    if not model.has_mask:
        settings = settings.without_mask()
    weights_seed = stable_hash(seed, "weights") if settings.randomise_model else None
    return model.variant(settings.precision, weights_seed), settings


def stream(
    method: Method, model: Model, subjects: Sequence[Subject], settings: MethodSettings
) -> Iterator[Attribution]:
    """A checked attribution for each of the model's subjects, in order."""
    done, results = 0, None
    # A user's own method may hook the model's layers, or take second derivatives.
    products = nullcontext if method.entry.needs == "classifier" else fast_products
    while True:
        try:
            with model.in_use(), products():
                results = results or iter(method.function(subjects[done:], settings))
                result = next(results, _NO_MORE)
        except RuntimeError as error:
            model.recover(error)  # out of memory: go on from here, in smaller batches
            results = None
            continue
        if result is _NO_MORE or done == len(subjects):
            break
        yield _checked(result, subjects[done].example, f"{method.name}, input {done}")
        done += 1
    if result is not _NO_MORE or done < len(subjects):
        raise TextFocusError(
            f"{method.name} gave {done if result is _NO_MORE else 'too many'} results for "
            f"{len(subjects)} examples. A method yields one for each example."
        )


def _call_own(function: OwnMethod, subjects: Sequence[Any], settings: Any) -> Iterator[Any]:
    """All examples go at once, but each pair with token types has a classifier of its own."""
    for classifier, run in groupby(subjects, lambda subject: subject.classifier):
        results = function(classifier, [subject.example for subject in run], settings)
        yield from () if results is None else results


def _checked(result: Any, example: Example, where: str) -> Attribution:
    attribution = result if isinstance(result, Attribution) else Attribution(result)
    shape = (len(example.targets), len(example.token_ids))
    wanted = f"{where}: a method must give finite values of shape {shape}, targets × tokens."
    try:
        values = np.asarray(attribution.values, dtype=float)
    except (TypeError, ValueError, RuntimeError):
        raise TextFocusError(f"{wanted} Give them as a NumPy array.") from None
    if values.shape != shape:
        raise TextFocusError(f"{wanted} It gave shape {values.shape}.")
    if not np.isfinite(values).all():
        raise TextFocusError(f"{wanted} It gave NaN or infinity.")
    return replace(attribution, values=values)
