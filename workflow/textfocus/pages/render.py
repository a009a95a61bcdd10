"""Fill the templates. Every value is escaped, and a page loads nothing from outside itself."""

import base64
import re
from pathlib import Path
from typing import Any

import jinja2

from textfocus.core.terminal import printable

_LIBRARY = Path(__file__).parents[1]
_POSITIVE, _NEGATIVE = "0 114 178", "213 94 0"
_HEADING = re.compile(r'<h2 id="([^"]+)">([^<]*)')


def render(template: str, **values: Any) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader([_LIBRARY, *sorted(_LIBRARY.glob("*/templates"))]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        number=_number,
        seconds=_seconds,
        image=_image,
        shade=shade,
        visible=visible,
        headings=_HEADING.findall,
    )
    return environment.get_template(template).render(values)


def shade(share: float) -> str:
    """The background for a value, given as its share of the largest magnitude."""
    return f"rgb({_POSITIVE if share > 0 else _NEGATIVE} / {0.65 * min(1, abs(share)):.2f})"


def visible(text: str) -> str:
    """A bidirectional override would otherwise reorder the page's text around it."""
    return printable(re.sub(r"\s", " ", text))


def _number(value: float | None, form: str = ".3f") -> str:
    return "–" if value is None else format(value, form).replace("-", "−")


def _seconds(value: float | None) -> str:
    if value is None:
        return "–"
    return f"{value:,.0f}" if value >= 10 else f"{value:.2g}"


def _image(path: Path) -> str:
    return "data:image/svg+xml;base64," + base64.b64encode(path.read_bytes()).decode()
