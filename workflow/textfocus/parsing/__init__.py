"""Constituency parsers. Each one's libraries are imported only when it is asked for."""

import re
from importlib.util import find_spec
from pathlib import Path
from typing import Literal

from textfocus.core.errors import TextFocusError, unknown
from textfocus.text.tree import Parser

_ENGLISH_PIPELINE = "en_core_web_sm"
# spaCy names every package by its language, as in de_core_news_sm.
_SPACY_PACKAGE = re.compile(r"[a-z]{2,3}_\w+")


def load_parser(name_or_path: str | Path) -> Parser:
    """Load the parser that a name or a path stands for. `parser_kind` says what may be given."""
    kind, path = parser_kind(name_or_path), Path(name_or_path).expanduser()
    if kind == "trees":
        from textfocus.parsing.bracketed import BracketedParser

        return BracketedParser(path)
    if kind == "benepar":
        from textfocus.parsing.benepar_parser import BeneparParser

        return BeneparParser(None if name_or_path == "benepar" else path)
    pipeline = _ENGLISH_PIPELINE if name_or_path == "spacy" else str(path)
    if find_spec("spacy") is None:
        download = "" if path.is_dir() else f" && python -m spacy download {pipeline}"
        raise TextFocusError(f"spaCy is not installed. Run: pip install spacy{download}")
    from textfocus.parsing.spacy_parser import SpacyParser

    return SpacyParser(pipeline)


def parser_kind(name_or_path: str | Path) -> Literal["spacy", "benepar", "trees"]:
    """Tell which kind of parser a name or a path stands for, without loading it.

    It may be "spacy", "benepar", a spaCy package's name, a model's folder or a file of trees. A
    package need not be installed, since a config may be checked in another environment.
    """
    if name_or_path in ("spacy", "benepar"):
        return "spacy" if name_or_path == "spacy" else "benepar"
    path = Path(name_or_path).expanduser()
    if name_or_path and path.is_dir():
        return "spacy" if (path / "meta.json").is_file() else "benepar"
    if path.is_file():
        return "trees"
    if _SPACY_PACKAGE.fullmatch(str(name_or_path)):
        return "spacy"
    if path.suffix or len(path.parts) > 1:
        raise TextFocusError(f"no parser's folder or file of bracketed trees at {path}.")
    raise TextFocusError(
        f"{unknown('parser', str(name_or_path), ['spacy', 'benepar'])} Or give a spaCy pipeline "
        "such as de_core_news_sm, a spaCy or benepar folder, or a file of bracketed trees."
    )
