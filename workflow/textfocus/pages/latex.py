"""A figure as LaTeX, which compiles alone and can be input in a paper.

Text in the Latin letters of European languages needs only pdflatex. Other text needs lualatex,
and the Noto fonts of its scripts.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

import regex

from textfocus.pages.figure import Figure
from textfocus.pages.paragraphs import Paragraph, Run, paragraphs_of, plain_paragraph

_TEMPLATE = Path(__file__).parent / "templates" / "figure.tex"
_ESCAPES = str.maketrans(
    {
        **{character: f"\\{character}" for character in "#$%&_{}"},
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        '"': r"\textquotedbl{}",
        "`": r"\textasciigrave{}",
        "−": "$-$",
        # Braces keep these from joining their neighbours, as in -- or <<.
        **{character: f"{character}{{}}" for character in "-<>,'"},
        # The marks of direction have done their work once the runs are found.
        **dict.fromkeys("\u061c\u200e\u200f", ""),
    }
)
# LaTeX's own fonts hold Latin-1, most of Latin Extended-A, and common punctuation.
_BEYOND_PDFLATEX = re.compile(r"[^\x00-\u017e–—‘’‚“”„†‡•…‰‹›€™ȘșȚț]|[ĦħĸĿŀŉŦŧ]|\\textdir")
_NEEDS_GLYPH = regex.compile(r"[^\p{ASCII}\p{Default_Ignorable_Code_Point}−]")
_JOINS_ONWARDS = regex.compile(r"\p{Joining_Type=Dual_Joining}\p{M}*$")
# The scripts whose letters change with their neighbours, which LaTeX must be told by a tag.
_SCRIPT_TAGS = {
    **{"Arabic": "arab", "Hebrew": "hebr", "Syriac": "syrc", "Thaana": "thaa", "Nko": "nkoo"},
    **{"Devanagari": "deva", "Bengali": "beng", "Gurmukhi": "guru", "Gujarati": "gujr"},
    **{"Oriya": "orya", "Tamil": "taml", "Telugu": "telu", "Kannada": "knda", "Thai": "thai"},
    **{"Malayalam": "mlym", "Sinhala": "sinh", "Lao": "laoo", "Khmer": "khmr", "Myanmar": "mymr"},
    **{"Tibetan": "tibt", "Mongolian": "mong"},
}

# \tfplain returns to the usual font and direction, as after a change of size.
_FOR_PDFLATEX = r"\def\tfplain{\fontencoding{T1}\selectfont}\tfplain"
_FOR_LUALATEX = r"""\ifdefined\directlua\else\errmessage{The text of this figure needs lualatex}\fi
\def\tffont#1#2{\font\tfnow="name:#1:mode=harf;script=#2" at\csname f@size\endcsname pt\tfnow}
\def\tfplain{\textdir TLT\tffont{Noto Sans}{latn}}\tfplain
% A character that its font lacks is an error, and not a box.
\def\tfneed#1{\iffontchar\font#1\else\errmessage{\fontname\font\space lacks \Uchar#1}\fi}"""


def figure_latex(figure: Figure) -> str:
    writer = _Writer(figure)
    body = "\n".join(writer.blocks())
    values = {"engine": "pdflatex", "setup": _FOR_PDFLATEX, "body": body}
    if _BEYOND_PDFLATEX.search(body):
        values |= {"engine": "lualatex", "setup": "\n".join([_FOR_LUALATEX, *writer.checks()])}
    return re.sub(r"@(\w+)", lambda name: values[name[1]], _TEMPLATE.read_text(encoding="utf-8"))


class _Writer:
    """Writes a figure with the commands that `figure.tex` defines."""

    def __init__(self, figure: Figure):
        self._figure = figure
        self._written: dict[str, set[str]] = defaultdict(set)  # the characters of each font

    def blocks(self) -> Iterator[str]:
        figure = self._figure
        yield rf"{{\small\tfplain {self._plain(figure.title)}\par}}"
        for text in figure.texts:
            if text.get("label"):
                yield rf"\tfnote{{{self._plain(text['label'])}}}"
            paragraphs = paragraphs_of(text["pieces"])
            for paragraph in paragraphs:
                yield rf"{{{_direction(paragraph)}\leavevmode {self._words(paragraph)}\par}}"
        if figure.tree:
            yield rf"{{\scriptsize{_direction(paragraphs[0])}%"
            yield from self._columns()
            yield r"\par}"
        low, colours, high = figure.key()
        steps = (rf"\color[rgb]{{{_rgb(each)}}}\rule{{3.2pt}}{{5pt}}\kern-.2pt" for each in colours)
        ramp = "%\n  ".join(steps)
        yield rf"\tfnote{{{self._plain(low)}\ \mbox{{{ramp}}}\ {self._plain(high)}}}"
        yield rf"\tfnote{{{self._plain(figure.caption)}}}"

    def checks(self) -> Iterator[str]:
        """For each font of the blocks, a test that it has their characters."""
        for font, characters in sorted(self._written.items()):
            needs = [rf"\tfneed{{{ord(each)}}}" for each in sorted(characters)]
            yield _in_font(font, "%\n".join(needs)) + "%"

    def _columns(self) -> Iterator[str]:
        """The tree as a column for each word, so that LaTeX wraps it as it wraps words."""
        tree = self._figure.tree
        rows = range(len(tree[0].cells))
        levels = [rf"\tfcell{{1,1,1}}{{0pt}}{{{level}}}" for level in reversed(rows)]
        words = [rf"\tfword{{{self._plain(column.word)}}}" for column in tree]
        for cells in [[*levels, r"\tfword{}"], *zip(*map(self._row, rows), words, strict=True)]:
            yield "\\tfcolumn{%\n  " + "%\n  ".join(cells) + "}%"

    def _row(self, row: int) -> Iterator[str]:
        """A phrase has its value in its middle column, and its label in the one before."""
        for cell, group in groupby(column.cells[row] for column in self._figure.tree):
            count = len(list(group))
            texts = {count // 2 - 1: cell.label, count // 2: self._figure.number(cell.value)}
            for index in range(count):
                gap, text = "0pt" if index else "1.4pt", self._plain(texts.get(index, ""))
                yield rf"\tfcell{{{self._colour(cell.value)}}}{{{gap}}}{{{text}}}"

    def _plain(self, text: str) -> str:
        """One line without highlights, to stand within left-to-right text."""
        paragraph = plain_paragraph(text)
        words = self._words(paragraph)
        return rf"{{\textdir TRT {words}}}" if paragraph.is_right_to_left else words

    def _words(self, paragraph: Paragraph) -> str:
        """The paragraph's runs, with a group around each stretch that runs the other way."""
        level = base = int(paragraph.is_right_to_left)
        source, after_word = [], False
        for word in paragraph.words:
            is_word = word[0].text != " "
            source.append("\\allowbreak%\n" if after_word and is_word else "")
            after_word = is_word
            for run in word:
                source.append("}" * (level - run.level))
                for inner in range(level + 1, run.level + 1):
                    source.append(rf"{{\textdir {'TRT' if inner % 2 else 'TLT'} ")
                source.append(self._run(run))
                level = run.level
        return "".join(source) + "}" * (level - base)

    def _run(self, run: Run) -> str:
        if run.text == " ":
            [part] = run.parts
            return f"\\tfspace{{{self._colour(part.value)}}}%\n" if part else r"\ "
        self._written[run.font].update(_NEEDS_GLYPH.findall(run.text))
        source, start = "", 0
        for part, group in groupby(run.parts):
            end = start + len(list(group))
            text = run.text[start:end].translate(_ESCAPES)
            text = _joiner(run.text, start) + text + _joiner(run.text, end)
            source += rf"\tfpart{{{self._colour(part.value)}}}{{{text}}}" if part else text
            start = end
        return _in_font(run.font, source)

    def _colour(self, value: float) -> str:
        return _rgb(self._figure.colour(value))


def _direction(paragraph: Paragraph) -> str:
    return r"\pardir TRT\textdir TRT" if paragraph.is_right_to_left else ""


def _in_font(font: str, source: str) -> str:
    if not font:
        return source
    script = font.split()[-1]
    return rf"{{\tffont{{{font}}}{{{_SCRIPT_TAGS.get(script, 'dflt')}}}{source}}}"


def _joiner(text: str, offset: int) -> str:
    """Where a highlight ends within an Arabic word, this keeps the letters on both sides joined."""
    joins = _JOINS_ONWARDS.search(text[:offset]) and text[offset : offset + 1].isalpha()
    return "\u200d" if joins else ""


def _rgb(colour: str) -> str:
    return ",".join(f"{channel / 255:.2f}" for channel in bytes.fromhex(colour))
