"""Write config/schema.json and the key tables of config/README.md from the typed settings."""

import json
import sys
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from pydantic import BaseModel

from textfocus.audits.options import AuditSettings
from textfocus.experiments.phrases import GrammarSettings, SentimentTrees
from textfocus.experiments.registry import EXPERIMENTS, Studies
from textfocus.methods.options import ImportedSettings, MethodSettings, OwnSettings
from textfocus.methods.registry import METHODS
from textfocus.pipeline.config import Config
from textfocus.tasks.settings import DataSource, Design, TaskSettings, Training

_HEADING = "## Keys\n"
_SECTIONS: dict[str, type[BaseModel]] = {
    "Top level": Config,
    "`tasks.<name>`": TaskSettings,
    "`tasks.<name>.data`": DataSource,
    "`tasks.<name>.design`": Design,
    "`tasks.<name>.fine_tune`": Training,
    "`studies`": Studies,
    **{
        f"`studies.{name}`": one.settings_type
        for name, one in EXPERIMENTS.items()
        if one.settings_type
    },
    "`grammar`": GrammarSettings,
    "`grammar.sentiment_trees`": SentimentTrees,
    "`audit`": AuditSettings,
    "`methods.<name>`, for every method": MethodSettings,
}
_METHOD_SECTIONS: dict[str, type[BaseModel]] = {
    **{f"`method: {name}`": entry.settings for name, entry in METHODS.items()},
    "`method: module:function`": OwnSettings,
    "`method: imported`": ImportedSettings,
}


def schema() -> dict[str, Any]:
    """For editors. It also allows the short forms that the config's validators expand."""
    whole = Config.model_json_schema()
    definitions, properties = whole["$defs"], whole["properties"]
    kinds = {kind.__name__: kind for kind in _METHOD_SECTIONS.values()}
    definitions |= {name: kind.model_json_schema() for name, kind in kinds.items()}
    task = definitions["TaskSettings"]["properties"]
    for keys in (task, definitions["Training"]["properties"]):
        keys["data"] = {"anyOf": [keys["data"], {"type": "string"}]}
    task["labels"]["additionalProperties"] = {"type": ["string", "number"]}
    off = {"const": False}
    methods = [{"$ref": f"#/$defs/{name}"} for name in kinds]
    properties["tasks"]["additionalProperties"] = {"anyOf": [{"$ref": "#/$defs/TaskSettings"}, off]}
    properties["methods"] |= {
        "type": ["object", "array"],
        "additionalProperties": {"anyOf": [*methods, {"type": "null"}, off]},
        "items": {"enum": list(METHODS)},
    }
    return whole


def reference() -> str:
    tables = [_table(title, model) for title, model in _SECTIONS.items()] + [
        _table(title, kind, skip=MethodSettings)
        for title, kind in _METHOD_SECTIONS.items()
        if kind is not MethodSettings
    ]
    return "\n".join([_HEADING, *tables])


def _table(title: str, model: type[BaseModel], skip: type[BaseModel] | None = None) -> str:
    lines = [f"### {title}\n", "| Key | Default | Meaning |", "|---|---|---|"]
    for name, field in model.model_fields.items():
        if skip and name in skip.model_fields:
            continue
        is_plain = isinstance(field.default, str | int | float | list) and field.default not in (
            "",
            [],
        )
        default = f"`{json.dumps(field.default).strip(chr(34))}`" if is_plain else ""
        meaning = field.description or "See below."
        if get_origin(field.annotation) is Literal:
            meaning += f" One of {', '.join(f'`{c}`' for c in get_args(field.annotation))}."
        lines.append(f"| `{name}` | {'required' if field.is_required() else default} | {meaning} |")
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    (folder / "schema.json").write_text(json.dumps(schema(), indent=1) + "\n")
    readme = folder / "README.md"
    readme.write_text(readme.read_text().partition(_HEADING)[0] + reference())
