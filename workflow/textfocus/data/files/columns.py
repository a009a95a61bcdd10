"""Give a file's columns their roles, such as `text` and `label`: by name, or else by value."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import chain
from statistics import fmean
from typing import NamedTuple

from textfocus.core.errors import TextFocusError
from textfocus.data.labels import canonical_label, listed
from textfocus.data.options import NoLabelsError, TableRequest, setting

Cells = Sequence[str]  # one row of a file

SAMPLE_ROWS, SAMPLE_CHARACTERS = 2000, 2**21
TEXT_NAMES = frozenset(
    {"text", "texts", "sentence", "sentences", "review", "reviews", "reviewtext", "tweet"}
    | {"tweettext", "content", "comment", "commenttext", "message", "body", "document"}
    | {"utterance", "phrase", "input"}
)
LABEL_NAMES = frozenset(
    {"label", "labels", "class", "category", "sentiment", "emotion", "polarity", "intent"}
    | {"topic", "target", "goldlabel"}
)
_ROW_NUMBER_NAMES = frozenset({"id", "idx", "index", "row", "unnamed0"})
_LONGEST_LABEL = 64
_MOST_WORDS_IN_A_RARE_LABEL = 2
_TOO_FEW_TO_REPEAT = 12


class Columns(NamedTuple):
    """Which of a file's columns are read. Positions count from 0."""

    names: Cells  # of all the file's columns; empty strings where it gives none
    roles: dict[str, list[int]]  # the positions of `text`, `label` and any others
    kept: dict[str, int]  # the positions of the remaining columns, if the caller keeps them
    may_nest: set[int]  # the positions at which a list or an object is returned as JSON

    @property
    def positions(self) -> list[int]:
        """The positions of all the columns that are read."""
        return sorted({*chain(*self.roles.values()), *self.kept.values()})

    def describe(self) -> dict[str, str]:
        return {
            f"{role} column": " + ".join(self.names[p].strip() or str(p + 1) for p in positions)
            for role, positions in self.roles.items()
        }


@lru_cache(maxsize=1024)
def name_key(name: str) -> str:
    """Return a column's name without letter case, spaces or punctuation."""
    return re.sub(r"[\W_]", "", canonical_label(name))


def choose_columns(names: Cells, sample: Sequence[Cells], request: TableRequest) -> Columns:
    """Find the columns that the request names, and detect those of the text and the label.

    `names` is the file's header, and `sample` holds the first rows below it.
    """
    free = {position: name_key(name) for position, name in enumerate(names)}
    values = [column_values(sample, position) for position in free]
    roles: dict[str, list[int]] = {"text": [], "label": []}

    def choose(role: str, candidates: list[int], description: str) -> None:
        if len(candidates) == 1 and free.pop(candidates[0], None) is not None:
            roles.setdefault(role, []).extend(candidates)
            return
        causes = ["no column", "a column that is already in use", "more than one column"]
        shown = listed(name or str(position) for position, name in enumerate(names, 1))
        lacks_labels = role == "label" and not candidates and request.label_column is None
        raise (NoLabelsError if lacks_labels else TextFocusError)(
            f"{causes[min(len(candidates), 2)]} {description}. Columns: {shown}. "
            f"Pass {setting(f'{role}_column', 'NAME_OR_POSITION')}."
        )

    may_nest: set[int] = set()
    for role, wanted in request.wanted_columns():
        found = next(filter(None, (position_of(name, names) for name in wanted.names)), [])
        if wanted.is_required or (len(found) == 1 and found[0] in free):
            choose(role, found, f"is called {' or '.join(map(repr, wanted.names))}")
            may_nest.update(found if wanted.may_nest else [])
    if not roles["text"]:
        choose("text", _text_candidates(free, values), "could hold the texts")
    if not roles["label"]:
        # Where labels are optional, a column with a name of its own is not taken for them.
        by_values = request.needs_labels or not any(names)
        labels = _label_candidates(free, names, values, by_values)
        if request.needs_labels or len(labels) == 1 or (labels and request.labels == "optional"):
            choose("label", labels, "could hold the labels")
    # Ignored labels still show where a row's text ends, but otherwise they have no role.
    ignored = roles["label"] if request.labels == "ignored" else []
    kept = _name_kept(names, values, sorted([*free, *ignored])) if request.keep_columns else {}
    roles = {role: positions for role, positions in roles.items() if positions}
    return Columns(names, roles, kept, may_nest.union(kept.values()))


def column_values(sample: Sequence[Cells], position: int) -> list[str]:
    """Return the cells of one column that are not blank."""
    return [value for row in sample if position < len(row) and (value := row[position].strip())]


def look_like_labels(values: Sequence[str]) -> bool:
    """Tell whether the values are short, and repeat as often as their number lets them."""
    if not values or max(map(len, values)) > _LONGEST_LABEL:
        return False
    if len(set(map(canonical_label, values))) <= len(values) / 2:
        return True
    few_words = all(len(value.split()) <= _MOST_WORDS_IN_A_RARE_LABEL for value in values)
    return few_words and len(values) < _TOO_FEW_TO_REPEAT


def position_of(wanted: str, names: Cells) -> list[int]:
    """Return the positions that a user may mean: by exact name, by a respelling, or by number."""
    exact = [position for position, name in enumerate(names) if name == wanted]
    key = name_key(wanted)
    similar = [position for position, name in enumerate(names) if key and name_key(name) == key]
    numbered = [position for position in range(len(names)) if str(position + 1) == wanted]
    return exact or similar or numbered


def _name_kept(names: Cells, values: list[list[str]], positions: list[int]) -> dict[str, int]:
    """Give each column a distinct name. One with neither a name nor a value is only a margin."""
    kept: dict[str, int] = {}
    for position in positions:
        if (name := names[position].strip()) or values[position]:
            is_distinct = name and name not in kept
            kept[name if is_distinct else f"{name or 'column'} {position + 1}"] = position
    return kept


def _text_candidates(keys: dict[int, str], values: list[list[str]]) -> list[int]:
    if exact := [position for position, key in keys.items() if key == "text"]:
        return exact
    if named := [position for position, key in keys.items() if key in TEXT_NAMES]:
        # A "comment" may be a note beside the real texts.
        words = {position: len(" ".join(values[position]).split()) for position in keys}
        return named + [p for p in keys if words[p] > 2 * max(words[n] for n in named) + 1]
    free = [p for p, key in keys.items() if key not in LABEL_NAMES | _ROW_NUMBER_NAMES]
    lettered = [position for position in free if any(map(str.isalpha, "".join(values[position])))]
    varied = [position for position in lettered if not look_like_labels(values[position])]
    spaced = [p for p in varied or lettered if fmean(" " in value for value in values[p]) > 0.5]
    return spaced or varied or lettered


def _label_candidates(
    keys: dict[int, str], names: Cells, values: list[list[str]], by_values: bool
) -> list[int]:
    for wanted in ({"label"}, LABEL_NAMES):
        if named := [position for position, key in keys.items() if key in wanted]:
            return named
    free = [p for p, key in keys.items() if by_values and key not in _ROW_NUMBER_NAMES]
    if 0 in free and any(names) and not keys[0] and all(map(str.isdecimal, values[0])):
        free.remove(0)  # pandas and R write the rows' numbers first, under no name
    short = [position for position in free if look_like_labels(values[position])]
    return (
        [p for p in short if "label" in re.split(r"[\W_]", names[p].lower())]  # as in label_gold
        or [p for p in short if len(set(values[p])) < len(values[p])]
        or short
    )
