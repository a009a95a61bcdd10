"""Find data sets and models: on the Hugging Face hub, in a mirror or in a folder."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import huggingface_hub as hub
from huggingface_hub import errors as hub_errors

from textfocus.core.errors import TextFocusError
from textfocus.data.module_folders import module_folders

_COMMIT = re.compile("[0-9a-f]{40}")
_USE_MIRROR = "pass --config mirror=DIR to snakemake, or --mirror DIR to textfocus run"
_FOREIGN_CODE = re.compile(r'"auto_map"\s*:\s*(?:{[^}]*?|\[[^]]*?)"([^"]+)--')
_MODEL_FILES = ["*.json", "*.txt", "*.model", "*.spm", "*.codes", "*.jinja"]
# The older formats of a model's weights and of a LoRA adapter's.
_PICKLED_WEIGHTS = ["pytorch_model*.bin", "adapter_model.bin"]
_SAVED_OBJECTS = (".joblib", ".pkl", ".pickle", ".skops", ".safetensors")
# Subfolders hold exports and checkpoints, and Mistral's `consolidated` repeats all the weights.
_NOT_READ = ["*/*", "consolidated*"]


class LocatedModel(NamedTuple):
    folder: Path
    commit: str | None  # None for a folder of the user's


def locate_data(dataset: str, file: str, revision: str | None, mirror: str | None) -> Path:
    if mirror is not None:
        path = Path(mirror, dataset, file)
        if not path.is_file():
            raise TextFocusError(
                f"the mirror has no {path}. Copy that file there, or drop `mirror` to download it."
            )
        return path
    remedy = f"put it at DIR/{dataset}/{file} and {_USE_MIRROR}"
    with _explained(f"{file} of the data set {dataset}", remedy):
        return Path(
            hub.hf_hub_download(
                dataset, file, repo_type="dataset", revision=revision, endpoint=_endpoint()
            )
        )


def list_data(dataset: str, revision: str | None, mirror: str | None) -> list[str]:
    if mirror is not None:
        folder = Path(mirror, dataset)
        if not folder.is_dir():
            raise TextFocusError(f"the mirror has no {folder}. Copy it there, or drop `mirror`.")
        return [path.relative_to(folder).as_posix() for path in folder.rglob("*")]
    with _explained(f"the data set {dataset}", f"put it at DIR/{dataset} and {_USE_MIRROR}"):
        api = hub.HfApi(_endpoint())
        return api.list_repo_files(dataset, repo_type="dataset", revision=revision)


def locate_model(
    model: str, revision: str | None = None, with_code: bool = False, *, advise_mirror: bool = False
) -> LocatedModel:
    """The folder of a model or a LoRA adapter, downloaded if `model` is an id on the hub.

    `advise_mirror` is for the workflow, the only caller that can take a mirror in the hub's place.
    """
    if Path(model).is_dir():
        return LocatedModel(_with_own_code(Path(model), model) if with_code else Path(model), None)
    if Path(model).expanduser().is_file() or model.endswith(_SAVED_OBJECTS):
        raise TextFocusError(
            f"{model!r} names a file, but a model is a folder, an id on the hub or `module:name`. "
            "For a saved scikit-learn pipeline, write `model = joblib.load(FILE)` in mine.py, and "
            "give mine.py:model. For weights or a config, give their folder."
        )
    if model.startswith((".", "/", "~")) or model.count("/") > 1:
        raise TextFocusError(f"there is no model folder {model!r}. Check the path.")
    remedy = "give its folder as the model"
    if advise_mirror:
        remedy += f", or put it at DIR/{model} and {_USE_MIRROR}"
    with _explained(f"the model {model}", remedy):
        folder = _download(model, revision, [*_MODEL_FILES, *["*.py"] * with_code])
    return LocatedModel(_with_own_code(folder, model) if with_code else folder, folder.name)


def _download(model: str, revision: str | None, files: list[str]) -> Path:
    """Fetch `files` and the weights, in the model's folder and then in those of its modules."""
    weights = ["*.safetensors", *_PICKLED_WEIGHTS]
    wanted = [*files, "*.safetensors"]
    try:
        folder = _snapshot(model, revision, wanted, _NOT_READ, weights)
    except hub_errors.HfHubHTTPError:
        # A caching proxy can name a commit for a branch that it does not serve.
        folder = _snapshot(model, _served_commit(model, revision), wanted, _NOT_READ, [])
    if not any(folder.glob("*.safetensors")):
        _snapshot(model, folder.name, _PICKLED_WEIGHTS, _NOT_READ, _PICKLED_WEIGHTS)
    if modules := module_folders(folder):
        # Both formats, since a module's weights are small, and most modules have none.
        patterns = [f"{module}/{name}" for module in modules for name in (*files, *weights)]
        _snapshot(model, folder.name, patterns, [], patterns)
    return folder


def _served_commit(model: str, revision: str | None) -> str:
    """The commit that the model's config comes from, which is the one that transformers loads."""
    files = hub.HfApi(_endpoint()).list_repo_files(model, revision=revision)
    config = "adapter_config.json" if "adapter_config.json" in files else "config.json"
    path = hub.hf_hub_download(model, config, revision=revision, endpoint=_endpoint())
    return Path(path).parent.name


def _with_own_code(folder: Path, model: str) -> Path:
    """`folder`, unless a class is named `owner/repo--file.Class`, which no revision would pin."""
    for file in folder.glob("*config.json"):
        if found := _FOREIGN_CODE.search(file.read_text(encoding="utf-8", errors="replace")):
            raise TextFocusError(
                f"{model!r} takes Python code from the repository {found[1]}, which could change "
                "between jobs. Copy the model and that repository's .py files into one folder, "
                f"delete '{found[1]}--' in its {file.name}, and give that folder as the model."
            )
    return folder


def _snapshot(
    model: str, revision: str | None, patterns: list[str], ignored: list[str], signs: list[str]
) -> Path:
    """The folder with the files of these `patterns`. One of the `signs` shows that they came."""

    def download(offline: bool) -> Path:
        folder = hub.snapshot_download(
            model,
            revision=revision,
            allow_patterns=patterns,
            ignore_patterns=ignored,
            local_files_only=offline,
            endpoint=_endpoint(),
        )
        return Path(folder)

    # A commit never changes, so compute nodes take it from the cache without asking the hub.
    if revision and _COMMIT.fullmatch(revision):
        with suppress(hub_errors.LocalEntryNotFoundError):
            folder = download(offline=True)
            if any(any(folder.glob(name)) for name in signs):
                return folder
    return download(offline=False)


def _endpoint() -> str | None:
    # The client reads this variable only once, when it is imported.
    return os.environ.get("HF_ENDPOINT", "").rstrip("/") or None


@contextmanager
def _explained(what: str, remedy: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # the hub's client lets its HTTP library's errors through
        # The client's own text is left out, since it can quote a request with its token.
        raise TextFocusError(
            f"cannot download {what}: {_cause(error)}. Without the hub, {remedy}."
        ) from None


def _cause(error: Exception) -> str:
    causes = {
        hub_errors.HFValidationError: "that is not a valid id",
        hub_errors.GatedRepoError: "it is gated, so accept its terms and set HF_TOKEN",
        hub_errors.RepositoryNotFoundError: "the hub has no such id, or it needs HF_TOKEN",
        hub_errors.RevisionNotFoundError: "the hub has no such revision",
        hub_errors.RemoteEntryNotFoundError: "the hub has no such file",
    }
    for kind, cause in causes.items():
        if isinstance(error, kind):
            return cause
    for link in (error, error.__cause__):
        if isinstance(link, hub_errors.HfHubHTTPError):
            return f"the hub answered with status {link.response.status_code}"
    if isinstance(error, OSError) and error.strerror:
        return error.strerror.lower()
    return f"the hub cannot be reached, or the transfer broke off ({type(error).__name__})"
