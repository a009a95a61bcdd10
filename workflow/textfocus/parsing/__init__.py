"""Constituency parsers. Each one's libraries are imported only when it is asked for."""

from importlib.util import find_spec
from pathlib import Path

from textfocus.core.errors import TextFocusError, unknown
from textfocus.parsing.tree import Parser


def load_parser(name_or_path: str | Path) -> Parser:
    """The parser "spacy" or "benepar", a benepar model folder, or a file of bracketed trees."""
    if name_or_path == "spacy":
        return _load_spacy()
    if name_or_path == "benepar":
        return _load_benepar(None)
    path = Path(name_or_path).expanduser()
    if name_or_path and path.is_dir():
        return _load_benepar(path)
    if path.is_file():
        from textfocus.parsing.bracketed import BracketedParser

        return BracketedParser(path)
    if path.suffix or len(path.parts) > 1:
        raise TextFocusError(f"no benepar model folder or file of bracketed trees at {path}.")
    error = unknown("parser", str(name_or_path), ["spacy", "benepar"])
    raise TextFocusError(f"{error} Or give a benepar model folder or a file of bracketed trees.")


def _load_spacy() -> Parser:
    if find_spec("spacy") is None:
        raise TextFocusError(
            "spaCy is not installed. "
            "Run: pip install spacy && python -m spacy download en_core_web_sm"
        )
    from textfocus.parsing.spacy_parser import SpacyParser

    return SpacyParser()


def _load_benepar(folder: Path | None) -> Parser:
    from textfocus.parsing.benepar_parser import BeneparParser

    return BeneparParser(folder)
