"""Whole commands that continue a run, in the form in which it was started.

The Snakefile imports this module.
"""

import argparse
import json
import os
import shlex
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from textfocus.methods.registry import EXPLAIN_FLAGS, IMPORTED, method_settings
from textfocus.ranking.tasks import prompt_of

# `textfocus run` puts its Invocation here, and `make` the names of the variables that it was given.
BY_COMMAND, BY_MAKE = "TEXTFOCUS_COMMAND", "TEXTFOCUS_MAKE"

# Snakemake's flags that say what to run and where, each with its other names and its `nargs`.
# The rest, such as --forceall, must not be repeated.
_LASTING_FLAGS: dict[str, tuple[str, int | str]] = {
    "--snakefile": ("-s", 1),
    "--directory": ("-d", 1),
    "--profile": ("", 1),
    "--workflow-profile": ("", 1),
    "--executor": ("-e", 1),
    "--cores": ("-c", 1),
    "--jobs": ("-j", 1),
    "--resources": ("--res", "*"),
    "--default-resources": ("--default-res", "*"),
    "--set-resources": ("", "+"),
    "--set-threads": ("", "+"),
    "--use-conda": ("", 0),
    "--conda-prefix": ("", 1),
    "--software-deployment-method": ("--sdm", "+"),
    "--configfile": ("--configfiles", "+"),
    "--config": ("-C", "*"),
}


class Invocation(BaseModel):
    """How a run was started. Only the report's job is told."""

    tool: Literal["textfocus", "make", "snakemake"]
    program: list[str] = []  # what starts `textfocus`
    arguments: list[str] = []  # those of `textfocus`
    flags: dict[str, list[str]] = {}  # Snakemake's
    variables: dict[str, str] = {}  # make's
    methods_merge: bool = True  # whether `--config methods=…` keeps the methods that it omits

    @classmethod
    def of_textfocus(cls, arguments: Sequence[str]) -> "Invocation":
        script = Path(sys.argv[0])
        program = ["textfocus"]
        if script.parts[-2:] == ("textfocus", "__main__.py"):
            program = [sys.orig_argv[0], "-m", "textfocus"]
        elif script.name == "textfocus" and str(script.parent) not in os.get_exec_path():
            program = [sys.argv[0]]
        return cls(tool="textfocus", program=program, arguments=list(arguments))

    @classmethod
    def of_workflow(cls, given_config: Mapping[str, Any]) -> "Invocation":
        """That of the Snakemake process in which it is called."""
        if BY_COMMAND in os.environ:
            return cls.model_validate_json(os.environ[BY_COMMAND])
        merge = isinstance(given_config.get("methods"), Mapping)
        if BY_MAKE not in os.environ:
            return cls(tool="snakemake", flags=_lasting_flags(sys.argv[1:]), methods_merge=merge)
        variables = {name: os.environ.get(name, "") for name in os.environ[BY_MAKE].split()}
        flags = _lasting_flags(shlex.split(variables.pop("ARGS", "")))
        return cls(tool="make", flags=flags, variables=variables, methods_merge=merge)

    def again(
        self,
        config: Mapping[str, Any],
        experiments: Sequence[str],
        mosaics: Mapping[str, Mapping[str, int]] | None = None,
    ) -> str:
        """The run with these experiments, and with at least these mosaics by task and variant."""
        further = [name for name in experiments if name not in config["experiments"]]
        if self.tool == "textfocus":
            return self._textfocus_run(config, further, mosaics or {})
        targets = [*further, "all"] if further else []
        settings = self._overrides(config, mosaics or {})
        flags, variables = dict(self.flags), dict(self.variables)
        own_config = variables.get("CONFIG", "")  # make puts it last, where it alone counts
        if settings and (self.tool == "snakemake" or ("--config" in flags and not own_config)):
            flags["--config"] = [*flags.get("--config", ()), *settings]
        elif settings:
            variables["CONFIG"] = f"{own_config} {shlex.join(settings)}".strip()
        words = targets + [word for flag, values in flags.items() for word in (flag, *values)]
        if self.tool == "snakemake":
            return shlex.join(["snakemake", *words])
        variables |= {"ARGS": shlex.join(words)} if words else {}
        given = (f"{name}={_quoted(value.replace('$', '$$'))}" for name, value in variables.items())
        return " ".join(["make", *given])

    def explain(
        self, model: Mapping[str, Any], variant: Mapping[str, Any], inputs: Sequence[str]
    ) -> str | None:
        """`textfocus explain` with the ranked settings, unless flags cannot express them."""
        settings = method_settings(variant["method"], dict(variant))
        chosen = settings.model_dump(exclude_defaults=True, exclude={"method", "mosaics"})
        if settings.method == IMPORTED or any(isinstance(v, dict | tuple) for v in chosen.values()):
            return None
        words = ["explain", "--model", model["source"], "--method", settings.method]
        words += ["--revision", model["revision"]] if model.get("revision") else []
        words += ["--trust-remote-code"] if model["trust_remote_code"] else []
        prompt = prompt_of(model)
        if "\\n" in prompt.get("template", "") or "," in "".join(
            map("".join, model.get("label_words", ()))
        ):
            return None  # the flags would read these otherwise
        words += ["--template", prompt["template"].replace("\n", "\\n")] if prompt else []
        if pairs := [f"{name}={word}" for name, word in prompt.get("label_words", {}).items()]:
            words += ["--label-words", ",".join(pairs)]
        is_generative = prompt or "--question" in inputs  # such a model has no [UNK] to name
        is_named = "baseline" in variant and not is_generative
        baseline = {"baseline": variant["baseline"]} if is_named else {}
        for key, value in (baseline | chosen).items():
            has_flag = key in EXPLAIN_FLAGS
            words += [f"--{key}", str(value)] if has_flag else ["--set", f"{key}={value}"]
        if self.program:
            return shlex.join([*self.program, *words, *inputs])
        # The workflow installs no `textfocus`, but this job's Python has all that it needs.
        library, python = _shortened(Path(__file__).parents[2]), _shortened(Path(sys.executable))
        command = shlex.join([python, "-m", "textfocus", *words, *inputs])
        command = f"PYTHONPATH={shlex.quote(library)} {command}"
        folder = self.flags.get("--directory")
        return f"(cd {shlex.quote(folder[0])} && {command})" if folder else command

    def _textfocus_run(
        self, config: Mapping[str, Any], experiments: list[str], mosaics: Mapping[str, Any]
    ) -> str:
        parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
        parser.add_argument("--experiments", default="")
        parser.add_argument("--mosaics")
        given, words = parser.parse_known_args(self.arguments)
        count = given.mosaics
        for task, needed in mosaics.items():
            # Never fewer than the quick methods have, which would discard their work.
            count = max(config["tasks"][task]["mosaics"], *needed.values())
        names = dict.fromkeys(filter(None, [*given.experiments.split(","), *experiments]))
        words += ["--mosaics", str(count)] if count else []
        words += ["--experiments", ",".join(names)] if names else []
        return shlex.join([*self.program, *words])

    def _overrides(self, config: Mapping[str, Any], mosaics: Mapping[str, Any]) -> list[str]:
        """The entries of `--config` that raise whichever counts are too low."""
        tasks: dict[str, Any] = {}
        methods: dict[str, Any] = {}
        for task, needed in mosaics.items():
            if config["tasks"][task]["mosaics"] < max(needed.values()):
                tasks[task] = {"mosaics": max(needed.values())}
            for variant, count in needed.items():
                limit = config["methods"][variant].get("mosaics")
                if isinstance(limit, dict) and limit.get(task, count) < count:
                    methods.setdefault(variant, {"mosaics": {}})["mosaics"][task] = count
                elif isinstance(limit, int) and limit < count:
                    methods[variant] = {"mosaics": count}
        if methods and not self.methods_merge:
            limits = {name: one.get("mosaics") for name, one in config["methods"].items()}
            methods = {name: {"mosaics": n} if n else {} for name, n in limits.items()} | methods
        # Names need no quotes in YAML, which keeps the command readable.
        changes = {"tasks": tasks, "methods": methods}
        return [f"{key}={json.dumps(one)}".replace('"', "") for key, one in changes.items() if one]


def _lasting_flags(words: Sequence[str]) -> dict[str, list[str]]:
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    for flag, (other, count) in _LASTING_FLAGS.items():
        kind: Any = {"nargs": count} if count else {"action": "store_const", "const": []}
        parser.add_argument(flag, *other.split(), dest=flag, **kind)
    given = vars(parser.parse_known_args(words)[0])
    return {flag: values for flag, values in given.items() if values is not None}


def _quoted(value: str) -> str:
    """For a shell. Double quotes are easier to read around a value that holds single ones."""
    return f'"{value}"' if "'" in value and not set(value) & set('"$`\\!') else shlex.quote(value)


def _shortened(path: Path) -> str:
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)
