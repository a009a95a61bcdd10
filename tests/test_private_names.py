"""No package of the library uses another package's underscore names."""

import ast
from collections import defaultdict
from pathlib import Path

LIBRARY = Path(__file__).parents[1] / "workflow" / "textfocus"


def is_private(name):
    return name.startswith("_") and not name.endswith("_")


def defined_names(tree):
    for node in ast.walk(tree):
        match node:
            case ast.FunctionDef(name=name) | ast.ClassDef(name=name):
                yield name
            case ast.Name(id=name, ctx=ast.Store()):
                yield name
            case ast.Attribute(value=ast.Name(id="self"), attr=name, ctx=ast.Store()):
                yield name


def trespasses(sources):
    """Each use of another package's private name, given each file's source by its path.

    An attribute's owner is not known, so it counts if only other packages define its name.
    """
    trees = {path: ast.parse(source) for path, source in sources.items()}
    homes = defaultdict(set)
    for path, tree in trees.items():
        for name in filter(is_private, defined_names(tree)):
            homes[name].add(path.parts[0])
    for path, tree in trees.items():
        package = path.parts[0]
        for node in ast.walk(tree):
            match node:
                case ast.Attribute(attr=name) if name in homes and package not in homes[name]:
                    yield f"{path}:{node.lineno} {name}"
                case ast.ImportFrom(module=str(module), level=0, names=aliases):
                    if module.split(".")[:2] != ["textfocus", package]:
                        names = filter(is_private, (alias.name for alias in aliases))
                        yield from (f"{path}:{node.lineno} {name}" for name in names)


def test_the_library_keeps_private_names_within_their_package():
    files = LIBRARY.rglob("*.py")
    assert list(trespasses({f.relative_to(LIBRARY): f.read_bytes() for f in files})) == []


def test_imports_and_attributes_are_both_found():
    uses = "from textfocus.models.a import _LIMIT\nmodel._pack()"
    sources = {
        Path("models/a.py"): "_LIMIT = 1\nclass Model:\n    def _pack(self): ...",
        Path("models/b.py"): uses,
        Path("methods/c.py"): uses,
    }
    assert list(trespasses(sources)) == ["methods/c.py:1 _LIMIT", "methods/c.py:2 _pack"]
