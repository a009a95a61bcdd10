"""The file that says which model a task has, and the hardware on which its jobs run it."""

from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from textfocus.core.files import read_json
from textfocus.core.settings import Settings
from textfocus.methods.own import local_modules
from textfocus.models.folder import files_of_checkpoint

# What a run writes beside a model, if its results go straight into the model's folder.
_RESULT_FILES = (
    *("report.html", "run.json", "textfocus.json", "verdict.json"),
    *("audit.html", "explanations.parquet"),
)


class Hardware(Settings):
    """Where a model runs. It changes no result beyond rounding, so it reruns no job."""

    device: Literal["auto", "cpu", "cuda", "mps"] = Field(
        "auto", description="`auto` takes CUDA, then MPS, then the CPU."
    )
    batch_tokens: int | None = Field(
        None, ge=1, description="Tokens in one batch. By default 1,024 on a CPU, 16,384 on a GPU."
    )
    threads: int = Field(2, ge=1, description="Threads for each job that runs a model.")


def is_own_model(source: str) -> bool:
    """Whether it is `module:name`, rather than a folder or an id on the hub."""
    return ":" in source and not Path(source).is_dir()


def files_of_model(source: str) -> list[Path]:
    """A local model's files, or the code of a user's own. A model on the hub has none."""
    if is_own_model(source):
        return local_modules(source)
    files = files_of_checkpoint(Path(source)) if Path(source).is_dir() else []
    return [file for file in files if file.name not in _RESULT_FILES]


def as_fetched(model: dict[str, Any]) -> dict[str, Any]:
    """The model file that knows the network's family and size: for a trained model, its base's."""
    return model.get("training", {}).get("base", model)


def read_model_file(path: Path) -> dict[str, Any]:
    """A model that the run trained lies beside its file, wherever the results have moved."""
    model = read_json(path)
    return model | {"source": str(path.with_suffix(""))} if "training" in model else model
