"""Fill the templates. Every value is escaped, and a page loads nothing from outside itself."""

import base64
import re
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import quote

import jinja2

from textfocus.pages import highlights, numbers
from textfocus.pages.highlights import visible

_LIBRARY = Path(__file__).parents[1]
_HEADING = re.compile(r'<h2 id="([^"]+)">([^<]*)')


def render(template: str, **values: Any) -> str:
    """Fill the template of that name, which may lie in any package's `templates` folder."""
    return _environment().get_template(template).render(values)


def link(section: str, **choices: Any) -> str:
    """A link to the element `section` of the same page, which also makes `choices`.

    A choice of None goes back to its default. `templates/address.js` follows the link.
    """
    settings = (
        name if value is None else f"{name}={quote(str(value), safe='')}"
        for name, value in choices.items()
    )
    return "#" + "&".join([quote(section, safe=""), *settings])


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader([_LIBRARY, *sorted(_LIBRARY.glob("*/templates"))]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(link=link, highlights=highlights)
    environment.filters.update(
        number=numbers.number,
        probability=numbers.probability,
        signed=numbers.signed,
        seconds=numbers.seconds,
        image=_image,
        visible=visible,
        headings=_HEADING.findall,
    )
    return environment


def _image(path: Path) -> str:
    return "data:image/svg+xml;base64," + base64.b64encode(path.read_bytes()).decode()
