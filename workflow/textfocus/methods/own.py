"""A user's own method, named as `module:function` or `path/to/file.py:function`."""

import importlib
import importlib.machinery
import importlib.util
import sys
from pathlib import Path
from typing import Any

from textfocus.core.errors import TextFocusError, unknown


def source_of(reference: str) -> Path | None:
    """The module's file, from the working directory or from this Python. Nothing is imported."""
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


def load_own(reference: str, kind: str = "method") -> Any:
    """The method or model of that name."""
    module_name, _, function = reference.rpartition(":")
    try:
        module = _import(module_name)
    except (ImportError, FileNotFoundError, SyntaxError) as error:
        raise TextFocusError(
            f"cannot import the {kind} {reference}: {error}. Its module must be in the working "
            "directory or installed, with all that it imports, in the Python that runs the jobs."
        ) from error
    if not hasattr(module, function):
        names = [name for name in vars(module) if not name.startswith("_")]
        raise unknown(f"name in {module_name}", function, names)
    return getattr(module, function)


def _import(name: str) -> Any:
    # Last on the path, so that a user's file shadows none of our dependencies.
    if not name.endswith(".py"):
        sys.path.append(str(Path.cwd()))
        return importlib.import_module(name)
    sys.path.append(str(Path(name).resolve().parent))
    loader = importlib.machinery.SourceFileLoader("textfocus_own_method", name)
    spec = importlib.machinery.ModuleSpec(loader.name, loader, origin=name)
    spec.has_location = True
    module = sys.modules[loader.name] = importlib.util.module_from_spec(spec)
    loader.exec_module(module)
    return module
