"""Find and import a user's own method or model, named as `module:name` or `path/file.py:name`."""

import ast
import importlib
import importlib.util
import os
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import chdir, suppress
from pathlib import Path
from typing import Any

from textfocus.core.errors import TextFocusError, unknown, user_code


def source_of(reference: str) -> Path | None:
    """Return the module's file, in the working directory or this Python, without importing it."""
    module = reference.rpartition(":")[0]
    if module.endswith(".py"):
        return Path(module) if Path(module).is_file() else None
    package, *inner = module.split(".")
    installed = importlib.util.find_spec(package) if package.isidentifier() else None
    if installed and installed.origin and not inner:
        return Path(installed.origin)
    roots = [*((installed and installed.submodule_search_locations) or []), package]
    stems = (Path(root, *inner) for root in roots)
    files = (file for stem in stems for file in (Path(f"{stem}.py"), stem / "__init__.py"))
    return next((file.absolute() for file in files if file.is_file()), None)


def local_modules(reference: str) -> list[Path]:
    """Return the module's file, and each local file that it imports, directly or indirectly.

    Local are the files beside it, in its own package, in the working directory, and wherever else
    Python looks outside its own installation. Nothing is imported.
    """
    if (source := source_of(reference)) is None:
        return []
    module, folders = reference.rpartition(":")[0], source.resolve().parents
    depth = 0 if module.endswith(".py") else module.count(".") + (source.name == "__init__.py")
    installed = [sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")]
    roots = [Path(root).resolve() for root in (str(folders[depth]), ".", *sys.path)]
    roots = [root for root in roots if not any(map(root.is_relative_to, installed))]
    package = None if module.endswith(".py") else module.partition(".")[0]
    files = [source.resolve()]
    for file in files:  # the list grows as it is read
        for level, parts in _imports(file):
            own_root = [folders[depth]] if parts[:1] == [package] else []
            for root in file.parents[level - 1 : level] if level else own_root or roots:
                stems = [root.joinpath(*parts[:end]) for end in range(not level, len(parts) + 1)]
                found = [f for stem in stems for f in (Path(f"{stem}.py"), stem / "__init__.py")]
                files += [path for path in found if path.is_file() and path not in files]
    return files


def files_of_own(reference: str) -> list[Path]:
    """Return the local modules, and the files beside them that they name, such as weights."""
    modules = local_modules(reference)
    named: list[Path] = []
    for module in modules:
        with suppress(SyntaxError, ValueError):
            nodes = ast.walk(ast.parse(module.read_bytes()))
            strings = (node.value for node in nodes if isinstance(node, ast.Constant))
            named += [module.parent / name for name in strings if isinstance(name, str)]
    # Unlike `Path.is_file`, this takes a string that is too long for a name.
    files = [path for path in named if os.path.isfile(path)]  # noqa: PTH113
    return list(dict.fromkeys(modules + files))


def _imports(file: Path) -> Iterator[tuple[int, list[str]]]:
    """Yield for each name that a file imports the count of its leading dots, and its parts."""
    with suppress(SyntaxError, ValueError):  # the job that imports the file reports these
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                level, base = getattr(node, "level", 0), getattr(node, "module", None)
                for alias in node.names:
                    parts = ".".join(filter(None, [base, alias.name])).split(".")
                    if level or parts[0] != "textfocus":  # our stages have versions
                        yield level, parts


def load_own(reference: str, kind: str = "method") -> Any:
    """Import the module, and return its method or model of that name."""
    module_name, _, function = reference.rpartition(":")
    with user_code(f"importing the {kind} {function}", of_model=kind == "model"):
        try:
            module = _import(module_name)
        except ModuleNotFoundError as error:
            raise TextFocusError(
                f"cannot import the {kind} {reference}: there is no module {error.name}. Its "
                "module must be in the working directory or installed, with all that it imports, "
                "in the Python that runs the jobs."
            ) from error
    if not hasattr(module, function):
        names = [name for name in vars(module) if not name.startswith("_")]
        raise unknown(f"name in {module_name}", function, names)
    return getattr(module, function)


def load_own_model(reference: str) -> Any:
    """Import a model. A file is imported from within its folder, where it may open its weights."""
    module, _, name = reference.rpartition(":")
    if not (module.endswith(".py") and Path(module).is_file()):
        return load_own(reference, "model")
    file = Path(module).resolve()
    with chdir(file.parent):
        return load_own(f"{file}:{name}", "model")


def _import(name: str) -> Any:
    # Last on the path, so that a user's file shadows none of our dependencies.
    if not name.endswith(".py"):
        sys.path.append(str(Path.cwd()))
        return importlib.import_module(name)
    if not Path(name).is_file():
        raise ModuleNotFoundError(name=name)
    sys.path.append(str(Path(name).resolve().parent))
    spec: Any = importlib.util.spec_from_file_location("textfocus_own_code", name)
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
