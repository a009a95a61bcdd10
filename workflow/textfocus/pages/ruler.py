"""How wide text is in an SVG, as measured by the renderer that also draws the PNG."""

import io
from collections.abc import Iterable, Iterator, Sequence
from html import escape
from itertools import accumulate, groupby

import regex
import vl_convert
from PIL import Image

from textfocus.pages.paragraphs import Run, is_wide

# vl-convert brings the first of these, and the others have its widths.
FONTS = "Liberation Sans, Arial, Helvetica, sans-serif"
_SPACE = 0.278  # of the font's size
_SIZE = 64  # of the font, when measuring
_IN_NO_FONT = "\U0010fffd"
# In the scripts of South and Southeast Asia, a syllable is drawn from several glyphs. The renderer
# allows it the width of only the widest, so each syllable is measured and placed here.
_OF_SYLLABLES = regex.compile(r"[\u0900-\u109f\u1780-\u17ff]")
_SYLLABLE = regex.compile(r"(?:\X(?<=\p{Canonical_Combining_Class=Virama}\u200d?))*\X")


class Ruler:
    """The widths of runs in a font of size 1, and the characters of theirs that no font has.

    A call to the renderer is slow, so all runs are given at the start.
    """

    def __init__(self, given: Iterable[Run]):
        runs = list(as_drawn(given))
        self.missing = _without_font({character for run in runs for character in run.text})
        wanted = list({(shown(run, end), run.font) for run in runs for end in edges(run)[1:]})
        # A missing character gets the usual width of its kind, for a reader's font that has it.
        stand_ins = {ord(each): "—" if is_wide(each) else "n" for each in self.missing}
        texts = [(text.translate(stand_ins), font) for text, font in wanted]
        self._widths = {
            key: max(width, _ink(*text) if _OF_SYLLABLES.match(text[0]) else 0)
            for key, text, width in zip(wanted, texts, _advances(texts), strict=True)
        }

    def width(self, runs: Iterable[Run]) -> float:
        return sum(self.offset(run, len(run.text)) for run in as_drawn(runs))

    def offset(self, run: Run, end: int) -> float:
        """The width of the first `end` characters of a run that `as_drawn` gave."""
        if end == 0 or run.text == " ":
            return end * _SPACE
        return self._widths[shown(run, end), run.font]


def as_drawn(runs: Iterable[Run]) -> Iterator[Run]:
    """The runs that each become a text element of the SVG."""
    for run in runs:
        if _OF_SYLLABLES.match(run.text):
            for found in _SYLLABLE.finditer(run.text):
                yield run._replace(text=found[0], parts=run.parts[slice(*found.span())])
        else:
            yield run


def edges(run: Run) -> list[int]:
    """The offsets within `run` at which a highlight starts or ends."""
    return [0, *accumulate(len(list(group)) for _, group in groupby(run.parts))]


def shown(run: Run, end: int | None = None) -> str:
    """The run's text. Marks keep the punctuation of a right-to-left one on its proper side."""
    return f"\u200f{run.text[:end]}\u200f" if run.level % 2 else run.text[:end]


def family(font: str) -> str:
    return f"{font}, {FONTS}" if font else FONTS


def _advances(texts: Sequence[tuple[str, str]]) -> list[float]:
    """The width of each text in its font. Vega gives it as that of a box around the text."""
    values = [{"text": text, "font": family(font)} for text, font in texts]
    written = {"text": {"field": "text"}, "font": {"field": "font"}, "fontSize": {"value": _SIZE}}
    boxed = {"width": {"signal": "datum.bounds.x2 - datum.bounds.x1"}}
    marks = [
        {"type": "text", "name": "texts", "from": {"data": "given"}, "encode": {"enter": written}},
        {"type": "rect", "from": {"data": "texts"}, "encode": {"enter": boxed}},
    ]
    specification = {"data": [{"name": "given", "values": values}], "marks": marks}
    [root] = vl_convert.vega_to_scenegraph(specification)["scenegraph"]["items"]
    return [box["width"] / _SIZE for box in root["items"][1]["items"]]


def _picture(text: str, font: str = "") -> bytes:
    return vl_convert.svg_to_png(
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{5 * _SIZE}" height="{2 * _SIZE}">'
        f'<text y="{1.4 * _SIZE}" font-size="{_SIZE}" font-family="{family(font)}">'
        f"{escape(text)}</text></svg>"
    )


def _ink(text: str, font: str) -> float:
    """How far to the right a short text reaches when it is drawn."""
    box = Image.open(io.BytesIO(_picture(text, font))).getbbox()
    return (box[2] - 1) / _SIZE if box else 0


def _without_font(characters: set[str]) -> list[str]:
    """The characters that the renderer draws just as it draws one that no font has."""
    unusual = sorted(character for character in characters if not character.isascii())
    box_width, *widths = _advances([(character, "") for character in (_IN_NO_FONT, *unusual)])
    suspects = [each for each, width in zip(unusual, widths, strict=True) if width == box_width]
    box = _picture(_IN_NO_FONT)
    return [character for character in suspects if _picture(character) == box]
