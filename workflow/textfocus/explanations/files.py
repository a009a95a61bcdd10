"""An explanation as a file, in the format that the file's suffix names."""

from __future__ import annotations

import json
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from textfocus.core.errors import TextFocusError
from textfocus.core.files import atomic
from textfocus.explanations.figure import figure_of
from textfocus.pages.figure import Figure
from textfocus.pages.latex import figure_latex
from textfocus.pages.svg import figure_png, figure_svg

if TYPE_CHECKING:
    from textfocus.explanations.explanation import Explanation

_FIGURES: dict[str, Callable[[Figure], str | bytes]] = {
    ".svg": figure_svg,
    ".png": figure_png,
    ".tex": figure_latex,
}
_SUFFIXES = (".html", ".json", *_FIGURES)


def check_suffix(path: Path) -> None:
    """Refuse a path whose suffix names no format. This needs no explanation, so it can go first."""
    if path.suffix.lower() not in _SUFFIXES:
        known = f"{', '.join(_SUFFIXES[:-1])} or {_SUFFIXES[-1]}"
        raise TextFocusError(f"cannot tell the format of {path}. End its name in {known}.")


def save_explanation(
    explanation: Explanation, path: Path, level: int | None, tree: bool | None
) -> None:
    """Write the file whole or not at all. `Explanation.save` describes the arguments."""
    check_suffix(path)
    suffix = path.suffix.lower()
    if suffix in _FIGURES:
        content = _FIGURES[suffix](figure_of(explanation, level, tree))
    elif level is not None or tree is not None:
        raise TextFocusError(f"a {suffix} file holds every level. Leave out `level` and `tree`.")
    elif suffix == ".html":
        content = explanation.to_html()
    else:
        content = json.dumps(explanation.to_dict()) + "\n"
    with atomic(path) as file:
        file.write(content.encode() if isinstance(content, str) else content)
