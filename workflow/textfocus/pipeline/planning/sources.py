"""A hash of each stage's code, so that Snakemake reruns a stage when its code changes."""

import ast
import hashlib
from collections.abc import Iterator
from functools import cache
from pathlib import Path

LIBRARY = Path(__file__).parents[2]

# These reach a job as its settings, or name other stages' code, so their text counts for nothing.
_NOT_HASHED = {
    "pipeline.config",
    "core.settings",
    "core.errors",
    "core.progress",
    "methods.registry",
    "methods.options",
}


@cache
def code_hash(*modules: str) -> str:
    """Covers these modules of the library, all that they import from it, and their templates."""
    digest = hashlib.sha256()
    for path in sorted(source_files(*modules)):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:16]


def source_files(*modules: str) -> set[Path]:
    files: set[Path] = set()
    waiting = [f"pipeline.{name}" if name.startswith("steps.") else name for name in modules]
    while waiting:
        module = waiting.pop()
        stem = LIBRARY.joinpath(*module.split("."))
        path = stem / "__init__.py" if stem.is_dir() else stem.with_suffix(".py")
        if module not in _NOT_HASHED and path not in files and path.is_file():
            files.add(path)
            # A result may know how to show itself, but how it looks is no part of computing it.
            shows = module.startswith(("pipeline.steps.", "report."))
            waiting.extend(
                name
                for name in _imports(path)
                if shows or not name.startswith(("report", "explanations.page"))
            )
    if LIBRARY / "core" / "pages.py" in files:
        files.update(LIBRARY.glob("*/templates/*"))
    return files


@cache
def _imports(path: Path) -> tuple[str, ...]:
    names = _imported_names(ast.parse(path.read_bytes()))
    return tuple(name.removeprefix("textfocus.") for name in names if name.startswith("textfocus."))


def _imported_names(tree: ast.AST) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module:
            yield node.module
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
