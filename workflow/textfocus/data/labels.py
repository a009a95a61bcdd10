"""Which class of the model each label of the data stands for."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from textfocus.core.errors import TextFocusError
from textfocus.data.options import setting

_NUMBER = re.compile(r"[+-]?[0-9]{1,15}(\.[0-9]*(e[+-]?[0-9]{1,2})?|e[+-][0-9]{1,2})?")
_INDEX = re.compile(r"(?:label )?([0-9]{1,18})")
_ABBREVIATIONS = {"neg": "negative", "neu": "neutral", "pos": "positive"}
_LISTED_NAMES = 30
_LISTED_CHARACTERS = 40


def canonical_label(label: str) -> str:
    """Return one spelling for labels that differ in letter case, in spaces, or as 1 and 1.0 do."""
    label = " ".join(unicodedata.normalize("NFKC", label).lower().split())
    number = _NUMBER.fullmatch(label.replace("−", "-"))
    return str(int(float(number[0]))) if number and float(number[0]).is_integer() else label


def listed(names: Iterable[str]) -> str:
    """Spell a user's names for a message: quoted, escaped, and cut short if many or long."""
    names = list(names)
    shown = ", ".join(repr(name[:_LISTED_CHARACTERS]) for name in names[:_LISTED_NAMES])
    hidden = len(names) - _LISTED_NAMES
    return f"{shown} and {hidden:,} more" if hidden > 0 else shown or "none"


def map_labels(
    labels: Sequence[str],
    classes: Sequence[str],
    given: Mapping[str, str] | None = None,
    names: Mapping[str, str] | None = None,
) -> dict[str, int]:
    """Return each label's class index: as `given`, or else by the only reading that fits.

    `classes` are the model's class names in index order. `given` maps labels to class names or
    indices; a label that it leaves out must be a class's name. `names` are the file's own names
    for its numeric labels. They count before the numbers do.
    """
    names = {label: name for label, name in (names or {}).items() if label in labels}
    matches = _by_name(list(names.values()), classes)
    named = {label: matches[name] for label, name in names.items() if name in matches}
    try:
        if given or (named and len(named) == len(set(labels))):
            return _as_given(labels, classes, given or {}, names, named)
        found = _inferred(labels, classes)
        for label in named:
            if found[label] != named[label] and not _INDEX.fullmatch(_key(names[label])):
                raise _UnclearError(f"the file and the model number {names[label]!r} differently")
        return found
    except _UnclearError as cause:
        remedy = setting("labels", "LABEL=CLASS,...")
        if "-1" in labels:
            remedy += f", or, if -1 marks rows without a label, {setting('unlabelled', '-1')}"
        shown = (f"{label} ({names[label]})" if label in names else label for label in labels)
        raise TextFocusError(
            f"{cause}. The data's labels: {listed(shown)}. "
            f"The model's classes, from index 0: {listed(classes)}. Pass {remedy}."
        ) from None


def split_label(label: str) -> list[str]:
    """Split a label that names several classes, as `joy|anger`, `['joy', 'anger']` or `[0 1]`."""
    inner = label.strip("[](){}")
    is_array = inner != label and re.fullmatch(r"[\d\s.]*", inner)
    parts = inner.split() if is_array else re.split(r"[,;|]|(?<=') (?=')", inner)
    names = (re.sub(r"^(\d+)\.0*$", r"\1", part.strip(" '\"")) for part in parts)
    return [name for name in names if name]


class _UnclearError(Exception):
    """The cause alone; `map_labels` adds both lists and the remedy."""


def _inferred(labels: Sequence[str], classes: Sequence[str]) -> dict[str, int]:
    by_name = _by_name(labels, classes)
    by_index = _by_index(labels, len(classes))
    if len(by_name) == len(set(labels)):
        if by_index and by_index != by_name:
            raise _UnclearError("the labels could be class names or class indices")
        return by_name
    if not by_index:
        unmatched = listed(label for label in labels if label not in by_name)
        raise _UnclearError(f"cannot tell which class is meant by {unmatched}")
    if any(by_index[label] != index for label, index in by_name.items()):
        raise _UnclearError("the labels could be class names or class indices")
    # Without both ends, the labels may count from 1, or be those of a task with fewer classes.
    spans_classes = {0, len(classes) - 1} <= set(by_index.values())
    if not spans_classes and not all(_key(label).startswith("label") for label in labels):
        raise _UnclearError(f"the labels do not run from 0 to {len(classes) - 1}")
    return by_index


def _as_given(
    labels: Sequence[str],
    classes: Sequence[str],
    given: Mapping[str, str],
    names: Mapping[str, str],
    named: Mapping[str, int],
) -> dict[str, int]:
    """`given` may call a label by its entry in `names`. `named` has the classes that those name."""
    label_of = {
        canonical_label(name): label for label, name in names.items() if not name.isdecimal()
    }
    chosen: dict[str, int] = {}
    for label, name in given.items():
        index, spelling = _given_class(name, classes), canonical_label(label)
        if chosen.setdefault(label_of.get(spelling, spelling), index) != index:
            raise _UnclearError(f"the label {label!r} is given two classes")
    spellings = {label: canonical_label(label) for label in labels}
    left_out = [label for label in labels if spellings[label] not in chosen]
    if left_out and (misspelt := sorted(chosen.keys() - spellings.values())):
        raise _UnclearError(f"the data has no label {listed(misspelt)}")
    by_name = _by_name(left_out, classes) | {key: named[key] for key in left_out if key in named}
    if unmatched := [label for label in left_out if label not in by_name]:
        raise _UnclearError(f"no class is given for {listed(unmatched)}")
    return {
        label: by_name[label] if label in by_name else chosen[spellings[label]] for label in labels
    }


def _given_class(name: str, classes: Sequence[str]) -> int:
    if classes.count(name) == 1:
        return classes.index(name)
    found = _by_name([name], classes)
    # Where numbers name the classes, an index among them would shift some labels and not others.
    if not found and not all(_key(other).isdecimal() for other in classes):
        found = _by_index([name], len(classes))
    if not found:
        raise _UnclearError(f"{name!r} does not name one class of the model")
    return found[name]


def _by_name(labels: Sequence[str], classes: Sequence[str]) -> dict[str, int]:
    keys = [_key(name) for name in classes]
    counts = Counter(keys)
    indices = {key: index for index, key in enumerate(keys) if counts[key] == 1}
    return {label: indices[_key(label)] for label in labels if _key(label) in indices}


def _by_index(labels: Sequence[str], class_count: int) -> dict[str, int]:
    """Read the labels as indices, bare or as in LABEL_0. The result is empty unless all are."""
    indices = {}
    for label in labels:
        match = _INDEX.fullmatch(_key(label))
        if not match or int(match[1]) >= class_count:
            return {}
        indices[label] = int(match[1])
    return indices


def _key(name: str) -> str:
    key = re.sub(r"(?<=\w)[ _-](?=\w)", " ", canonical_label(name))
    return _ABBREVIATIONS.get(key, key)
