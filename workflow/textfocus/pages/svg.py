"""A figure as SVG, whose text stays text, and as PNG."""

from collections.abc import Iterator, Sequence
from html import escape
from itertools import groupby, pairwise
from typing import NamedTuple

import vl_convert

from textfocus.core.errors import TextFocusError
from textfocus.core.progress import log
from textfocus.pages.figure import Column, Figure
from textfocus.pages.paragraphs import (
    Paragraph,
    Part,
    Run,
    left_to_right,
    paragraphs_of,
    plain_paragraph,
)
from textfocus.pages.ruler import FONTS, Ruler, as_drawn, edges, family, shown

_INK, _SOFT, _LINE = "#16191d", "#59616c", "#dde1e6"
_TEXT_SIZE, _WORD_SIZE, _SMALL_SIZE = 16, 13, 11
_WIDTH, _MARGIN, _ROW, _GUTTER, _KEY_STEP = 680, 12, 22, 20, 5
_PNG_SCALE = 3  # over 300 dots an inch, at the width of a paper's page
_MOST_PIXELS = 200e6


def figure_svg(figure: Figure) -> str:
    drawing = _Drawing(figure, for_other_fonts=True)
    if drawing.ruler.missing:
        log.warning("%s The SVG shows them where a font does.", _lack(drawing.ruler.missing))
    return drawing.svg()


def figure_png(figure: Figure) -> bytes:
    drawing = _Drawing(figure, for_other_fonts=False)
    if drawing.ruler.missing:
        raise TextFocusError(
            f"cannot draw a PNG. {_lack(drawing.ruler.missing)} Install one (on Debian: "
            "fonts-noto-core, fonts-noto-cjk or fonts-noto-color-emoji), or save as .svg or .html."
        )
    scale = min(_PNG_SCALE, (_MOST_PIXELS / (_WIDTH * drawing.y)) ** 0.5)
    return vl_convert.svg_to_png(drawing.svg(), scale=scale)


def _lack(missing: Sequence[str]) -> str:
    named = ", ".join(f"{character} (U+{ord(character):04X})" for character in missing[:3])
    more = f" and {len(missing) - 3:,} more" if missing[3:] else ""
    return f"No font on this machine has these characters: {named}{more}."


class _Highlight(NamedTuple):
    left: float
    right: float
    part: Part


class _Drawing:
    """A figure's elements, laid out from the top down. `y` is the height that is used so far.

    `for_other_fonts` gives each run its length, so that it keeps its place in a reader's own font.
    """

    def __init__(self, figure: Figure, for_other_fonts: bool):
        self._figure, self._for_other_fonts = figure, for_other_fonts
        self._elements: list[str] = []
        self._right = 0.0  # the furthest that anything reaches
        self.y: float = _MARGIN
        texts = [(text.get("label"), paragraphs_of(text["pieces"])) for text in figure.texts]
        low, colours, high = figure.key()
        cells = {cell for column in figure.tree for cell in column.cells}
        plain = {figure.title, figure.caption, low, high, *(label or "" for label, _ in texts)}
        plain |= {column.word for column in figure.tree} | {cell.label for cell in cells}
        plain |= {figure.number(cell.value) for cell in cells}
        plain |= {f"{cell.label} {figure.number(cell.value)}" for cell in cells if cell.label}
        plain |= {str(level) for column in figure.tree[:1] for level in range(len(column.cells))}
        self._plain = {text: plain_paragraph(text) for text in plain}
        every = [*self._plain.values(), *(one for _, paragraphs in texts for one in paragraphs)]
        self.ruler = Ruler(run for paragraph in every for word in paragraph.words for run in word)

        self._flow(self._plain[figure.title], _WORD_SIZE)
        for label, paragraphs in texts:
            self.y += 4
            if label:
                self._flow(self._plain[label], _SMALL_SIZE, _SOFT)
            for paragraph in paragraphs:
                self._flow(paragraph, _TEXT_SIZE)
        self._tree(is_right_to_left=texts[-1][1][0].is_right_to_left)
        self._key(low, colours, high)
        self._flow(self._plain[figure.caption], _SMALL_SIZE, _SOFT)

    def svg(self) -> str:
        width, height = round(self._right + _MARGIN), round(self.y + _MARGIN)
        size = f'width="{width}" height="{height}"'
        lines = [
            f'<svg xmlns="http://www.w3.org/2000/svg" {size} viewBox="0 0 {width} {height}" '
            f'font-family="{FONTS}">',
            f"<title>{escape(self._figure.title)}</title>",
            f'<rect {size} fill="#fff"/>',
            *self._elements,
            "</svg>\n",
        ]
        return "\n".join(lines)

    def _flow(self, paragraph: Paragraph, size: float, ink: str = _INK) -> None:
        """Wrap `paragraph` into lines, and draw them."""
        lines: list[list[Run]] = [[]]
        used = 0.0
        for word in paragraph.words:
            width = size * self.ruler.width(word)
            if used + width > _WIDTH and word[0].text != " ":
                lines.append([])
                used = 0.0
            lines[-1] += word
            used += width
        for line in lines:
            while line and line[-1].text == " ":
                line.pop()
            spare = _WIDTH - size * self.ruler.width(line) if paragraph.is_right_to_left else 0
            self._line(line, _MARGIN + spare, self.y + 0.85 * size, size, ink)
            self.y += 1.7 * size

    def _line(self, runs: Sequence[Run], x: float, middle: float, size: float, ink: str) -> None:
        """Draw `runs` from `x` rightwards, over their highlights."""
        written = []
        highlights: list[_Highlight] = []
        for run in as_drawn(left_to_right(runs)):
            width = size * self.ruler.width([run])
            for highlight in sorted(self._highlights(run, x, size)):
                last = highlights[-1] if highlights else None
                if last and last.part == highlight.part and highlight.left - last.right < 0.1:
                    highlight = highlight._replace(left=highlights.pop().left)
                highlights.append(highlight)
            if run.text != " " and width:
                attributes = f'x="{x:.1f}" y="{middle + 0.35 * size:.1f}"'
                if run.font:
                    attributes += f' font-family="{family(run.font)}"'
                if self._for_other_fonts:
                    attributes += f' textLength="{width:.1f}" lengthAdjust="spacingAndGlyphs"'
                written.append(f"<text {attributes}>{escape(shown(run))}</text>")
            x += width
        for index, (left, right, part) in enumerate(highlights):
            # A highlight reaches a little past its text, unless another one starts there.
            if index == 0 or left - highlights[index - 1].right > 2:
                left -= 1
            if index == len(highlights) - 1 or highlights[index + 1].left - right > 2:
                right += 1
            self._box(left, middle - 0.7 * size, right - left, 1.4 * size, part.value)
        self._elements += [f'<g font-size="{size}" fill="{ink}">', *written, "</g>"]
        self._right = max(self._right, x)

    def _highlights(self, run: Run, x: float, size: float) -> Iterator[_Highlight]:
        """A run is drawn whole, so that its letters join. Its highlights may each cover a part."""
        whole = self.ruler.width([run])
        for start, end in pairwise(edges(run)):
            if part := run.parts[start]:
                offsets = [min(whole, self.ruler.offset(run, edge)) for edge in (start, end)]
                left, right = sorted(whole - each if run.level % 2 else each for each in offsets)
                yield _Highlight(x + size * left, x + size * right, part)

    def _box(self, x: float, y: float, width: float, height: float, value: float) -> None:
        self._elements.append(
            f'<rect x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height:.1f}" rx="3" '
            f'fill="#{self._figure.colour(value)}" stroke="{_LINE}" stroke-width="0.5"/>'
        )
        self._right = max(self._right, x + width)

    def _width_of(self, text: str, size: float) -> float:
        return size * sum(map(self.ruler.width, self._plain[text].words))

    def _centre(self, text: str, x: float, size: float = _SMALL_SIZE, ink: str = _INK) -> None:
        """Write `text` around `x`, within the row that starts at `y`."""
        runs = [run for word in self._plain[text].words for run in word]
        self._line(runs, x - self._width_of(text, size) / 2, self.y + _ROW / 2, size, ink)

    def _tree(self, is_right_to_left: bool) -> None:
        """A row for each level, above the words. A long tree wraps into bands, as music does."""
        widths = list(map(self._column_width, self._figure.tree))
        even = sum(widths) / (sum(widths) // (_WIDTH - _GUTTER) + 1)  # so that none is a stub
        bands: list[list[tuple[Column, float, float]]] = []
        x = 0.0
        for column, width in zip(self._figure.tree, widths, strict=True):
            if not bands or x + width > _WIDTH or x - _GUTTER > even:
                bands.append([])
                x = _GUTTER
            left = _MARGIN + (_WIDTH - x - width if is_right_to_left else x)
            bands[-1].append((column, left, left + width))
            x += width
        for band in bands:
            self.y += 10
            self._band(band, _MARGIN + (_WIDTH - _GUTTER / 2 if is_right_to_left else _GUTTER / 2))

    def _column_width(self, column: Column) -> float:
        numbers = (self._figure.number(cell.value) for cell in column.cells)
        widths = [self._width_of(number, _SMALL_SIZE) for number in numbers]
        return 10 + max(self._width_of(column.word, _WORD_SIZE), *widths)

    def _band(self, band: Sequence[tuple[Column, float, float]], gutter: float) -> None:
        height = len(band[0][0].cells)
        for row in range(height):
            self._centre(str(height - 1 - row), gutter, ink=_SOFT)
            cells = [(column.cells[row], sides) for column, *sides in band]
            for cell, spanned in groupby(cells, key=lambda placed: placed[0]):
                left, *_, right = sorted(side for _, sides in spanned for side in sides)
                self._box(left + 1, self.y + 1, right - left - 2, _ROW - 2, cell.value)
                text = self._figure.number(cell.value)
                labelled = f"{cell.label} {text}" if cell.label else text
                fits = self._width_of(labelled, _SMALL_SIZE) < right - left - 4
                self._centre(labelled if fits else text, (left + right) / 2)
            self.y += _ROW
        for column, left, right in band:
            self._centre(column.word, (left + right) / 2, _WORD_SIZE)
        self.y += _ROW

    def _key(self, low: str, colours: Sequence[str], high: str) -> None:
        self.y += 6
        low_width, high_width = (self._width_of(end, _SMALL_SIZE) for end in (low, high))
        self._centre(low, _MARGIN + low_width / 2, ink=_SOFT)
        x = _MARGIN + low_width + 6
        for colour in colours:
            # Each step runs under the next, or a seam would show between them.
            self._elements.append(
                f'<rect x="{x:.1f}" y="{self.y + _ROW / 2 - 4:.1f}" width="{_KEY_STEP + 1}" '
                f'height="8" fill="#{colour}"/>'
            )
            x += _KEY_STEP
        self._centre(high, x + 7 + high_width / 2, ink=_SOFT)
        self.y += _ROW
