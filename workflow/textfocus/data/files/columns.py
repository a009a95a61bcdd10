"""Chooses the text and label columns: as given, by their names, or by their values."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from textfocus.core.errors import TextFocusError
from textfocus.data.labels import canonical_label, listed
from textfocus.data.options import ReadOptions, setting

SAMPLE_ROWS = 2000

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


@dataclass(frozen=True)
class Columns:
    """Positions from 0. `names` are empty strings where the file gives none."""

    text: int
    label: int
    names: Sequence[str]

    def describe(self) -> dict[str, str]:
        return {
            "text column": self.names[self.text].strip() or str(self.text + 1),
            "label column": self.names[self.label].strip() or str(self.label + 1),
        }


def name_key(name: str) -> str:
    """A column's name without letter case, spaces or punctuation."""
    return re.sub(r"[\W_]", "", canonical_label(name))


def choose_columns(
    names: Sequence[str], sample: Sequence[Sequence[str]], options: ReadOptions
) -> Columns:
    values = [column_values(sample, position) for position in range(len(names))]
    text = _given(options.text_column, "text", names)
    label = _given(options.label_column, "label", names)
    if text is not None and text == label:
        raise TextFocusError(
            f"texts and labels need a column each. Change {setting('label_column', 'NAME')}."
        )
    keys = {position: name_key(name) for position, name in enumerate(names)}
    if text is None:
        free = {position: key for position, key in keys.items() if position != label}
        text = _only(_text_candidates(free, values), "text", names)
    if label is None:
        free = {position: key for position, key in keys.items() if position != text}
        label = _only(_label_candidates(free, values), "label", names)
    return Columns(text, label, names)


def column_values(sample: Sequence[Sequence[str]], position: int) -> list[str]:
    return [value for row in sample if position < len(row) and (value := row[position].strip())]


def look_like_labels(values: Sequence[str]) -> bool:
    """Whether the values are short, and repeat as often as their number lets them."""
    if not values or max(map(len, values)) > _LONGEST_LABEL:
        return False
    if len(set(map(canonical_label, values))) <= len(values) / 2:
        return True
    few_words = all(len(value.split()) <= _MOST_WORDS_IN_A_RARE_LABEL for value in values)
    return few_words and len(values) < _TOO_FEW_TO_REPEAT


def position_of(wanted: str, names: Sequence[str]) -> list[int]:
    """What a user's name or number may mean: the exact name, a respelling of it, or a position."""
    exact = [position for position, name in enumerate(names) if name == wanted]
    key = name_key(wanted)
    similar = [position for position, name in enumerate(names) if key and name_key(name) == key]
    numbered = [position for position in range(len(names)) if str(position + 1) == wanted]
    return exact or similar or numbered


def _given(wanted: str | None, role: str, names: Sequence[str]) -> int | None:
    if wanted is None:
        return None
    found = position_of(wanted, names)
    if len(found) != 1:
        cause = f"{'several columns are' if found else 'no column is'} called {wanted!r}"
        raise _ask_for_column(cause, role, names)
    return found[0]


def _text_candidates(keys: dict[int, str], values: list[list[str]]) -> list[int]:
    if exact := [position for position, key in keys.items() if key == "text"]:
        return exact
    if named := [position for position, key in keys.items() if key in TEXT_NAMES]:
        # A "comment" may be a note beside the real texts.
        longest = max(_word_count(values[position]) for position in named)
        return named + [other for other in keys if _word_count(values[other]) > 2 * longest + 1]
    free = [
        position for position, key in keys.items() if key not in LABEL_NAMES | _ROW_NUMBER_NAMES
    ]
    lettered = [position for position in free if any(map(str.isalpha, "".join(values[position])))]
    varied = [position for position in lettered if not look_like_labels(values[position])]
    spaced = [position for position in varied or lettered if _mostly_spaced(values[position])]
    return spaced or varied or lettered


def _label_candidates(keys: dict[int, str], values: list[list[str]]) -> list[int]:
    for wanted in ({"label"}, LABEL_NAMES):
        if named := [position for position, key in keys.items() if key in wanted]:
            return named
    free = [position for position, key in keys.items() if key not in _ROW_NUMBER_NAMES]
    short = [position for position in free if look_like_labels(values[position])]
    repeating = [
        position for position in short if len(set(values[position])) < len(values[position])
    ]
    return repeating or short


def _word_count(values: Sequence[str]) -> int:
    return sum(len(value.split()) for value in values)


def _mostly_spaced(values: Sequence[str]) -> bool:
    return fmean(" " in value for value in values) > 0.5


def _only(candidates: list[int], role: str, names: Sequence[str]) -> int:
    if len(candidates) != 1:
        cause = f"{'several columns' if candidates else 'no column'} could hold the {role}s"
        raise _ask_for_column(cause, role, names)
    return candidates[0]


def _ask_for_column(cause: str, role: str, names: Sequence[str]) -> TextFocusError:
    shown = listed(name or str(position) for position, name in enumerate(names, 1))
    return TextFocusError(
        f"{cause}. Columns: {shown}. Pass {setting(f'{role}_column', 'NAME_OR_POSITION')}."
    )
