"""Choose the audit's method: the user's, the verdict's for this model, or the default."""

from pathlib import Path
from typing import Any, NamedTuple

from textfocus.core.files import read_json
from textfocus.methods.registry import IMPORTED, without_defaults
from textfocus.pipeline.digests import model_digest


class Choice(NamedTuple):
    settings: dict[str, Any]
    reason: str  # for readers


def choose_method(
    given: dict[str, Any] | None,
    model: dict[str, Any],
    default_name: str,
    results: Path,
    task: str,
) -> Choice:
    """`model` is the content of the model's file."""
    if given:
        return Choice(dict(given), "You chose it.")
    default = {"method": default_name}
    usual = "It is the default for this model"
    verdict_file, run_file = results / "verdict.json", results / "run.json"
    if not (verdict_file.exists() and run_file.exists()):
        return Choice(default, f"{usual}: this folder holds no verdict of a run.")
    verdicts, run = read_json(verdict_file)["tasks"], read_json(run_file)
    digest = model_digest(model)
    same = [name for name in verdicts if model_digest(run["tasks"][name]["model"]) == digest]
    if not same:
        return Choice(default, f"{usual}: the verdict in this folder is for another model.")
    verdict = verdicts[task if task in same else same[0]]
    if not verdict["best"]:
        return Choice(default, f"{usual}: the verdict in this folder names no method.")
    settings = run["config"]["methods"][verdict["best"]["variant"]]
    if settings["method"] == IMPORTED:
        return Choice(default, f"{usual}: the verdict names a file, which explains no new texts.")
    reason = "The verdict in this folder names it, and it runs with the settings that were ranked."
    if bulk := verdict.get("bulk"):
        reason += f" The verdict finds {bulk['method']} nearly as good, and much cheaper."
    settings = without_defaults(settings)
    return Choice({key: value for key, value in settings.items() if key != "mosaics"}, reason)
