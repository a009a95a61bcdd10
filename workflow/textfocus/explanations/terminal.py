"""An explanation on a terminal."""

import re
from collections.abc import Iterator

from textfocus.core.terminal import printable
from textfocus.explanations.explanation import Explanation, Phrase

# Backgrounds from the 256-colour palette, pale to strong: blue for the class, orange against it.
_FOR, _AGAINST = (195, 153, 111, 75), (230, 223, 216, 209)


def explanation_lines(explanation: Explanation, colour: bool) -> Iterator[str]:
    yield printable(f"Predicted {explanation.predicted}, explaining {explanation.target}.")
    yield (
        f"Its {explanation._output_kind} is {explanation.output:+.2f}, and "
        f"{explanation.baseline_output:+.2f} with every word absent. "
        f"Model calls: {explanation.model_calls:,}."
    )
    if explanation.cut_characters:
        yield f"The text was cut: its last {explanation.cut_characters:,} characters are left out."
    for number, level in enumerate(explanation.levels):
        largest = max(abs(phrase.value) for phrase in level) or 1.0
        error = max(phrase.stderr for phrase in level)
        yield ""
        yield f"Level {number}, " + (f"standard errors up to {error:.2g}" if error else "exact")
        yield " ".join(_phrase(phrase, largest, colour) for phrase in level)
    if any(phrase.interacts for level in explanation.levels for phrase in level):
        yield ""
        yield "* differs from the sum of its parts"


def _phrase(phrase: Phrase, largest: float, colour: bool) -> str:
    text = printable(re.sub(r"[ \t\r\n]+", " ", phrase.text))
    plain = f"[{text} {phrase.value:+.2f}{'*' if phrase.interacts else ''}]"
    strength = round(abs(phrase.value) / largest * len(_FOR))
    if not colour or strength == 0:
        return plain
    return (
        f"\x1b[38;5;16;48;5;{(_FOR if phrase.value > 0 else _AGAINST)[strength - 1]}m{plain}\x1b[0m"
    )
