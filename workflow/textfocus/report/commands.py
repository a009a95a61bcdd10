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
    """How a run was started, so that the report can print commands of the same form."""

    tool: Literal["textfocus", "make", "snakemake"]
    program: list[str] = ["textfocus"]  # what starts `textfocus`
    arguments: list[str] = []  # those of `textfocus`
    flags: dict[str, list[str]] = {}  # Snakemake's
    variables: dict[str, str] = {}  # make's
    methods_merge: bool = True  # whether `--config methods=…` keeps the methods that it omits

    @classmethod
    def of_textfocus(cls, arguments: Sequence[str]) -> "Invocation":
        """That of this process, which is the command `textfocus` with these arguments."""
        script = Path(sys.argv[0])
        program = ["textfocus"]
        if script.parts[-2:] == ("textfocus", "__main__.py"):
            program = [sys.orig_argv[0], "-m", "textfocus"]
        elif script.name == "textfocus" and str(script.parent) not in os.get_exec_path():
            program = [sys.argv[0]]
        return cls(tool="textfocus", program=program, arguments=list(arguments))

    @classmethod
    def of_workflow(cls, given_config: Mapping[str, Any]) -> "Invocation":
        """That of the Snakemake process in which it is called, whose config is `given_config`."""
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
        trees: Mapping[str, str] | None = None,
    ) -> str:
        """The command that repeats the run of `config`, with all of these `experiments`.

        `mosaics` has the least counts that it should reach, by task and then by variant. `trees`
        has the `file` and the `task` of the sentiment trees that it should read.
        """
        further = [name for name in experiments if name not in config["experiments"]]
        if self.tool == "textfocus":
            return self._textfocus_run(config, further, mosaics or {}, trees)
        targets = [*further, "all"] if further else []
        changes = self._more_mosaics(config, mosaics or {})
        changes["grammar"] = trees and {"sentiment_trees": trees}
        # These names and paths need no quotes in YAML, which keeps the command readable.
        settings = [f"{k}={json.dumps(one)}".replace('"', "") for k, one in changes.items() if one]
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

    def textfocus(self, arguments: Sequence[str]) -> str:
        """The command `textfocus` with these arguments, in which the config's paths hold."""
        command = shlex.join([*self.program, *arguments])
        return f"(cd {shlex.quote(self.folder)} && {command})" if self.folder else command

    @property
    def folder(self) -> str | None:
        """Where the config's paths start, if that is not where the run was started."""
        return self.flags["--directory"][0] if "--directory" in self.flags else None

    @property
    def install(self) -> str | None:
        """The command that installs `textfocus`, which make and Snakemake do without."""
        if self.tool == "textfocus":
            return None
        checkout = Path(self.flags.get("--snakefile", ["Snakefile"])[0]).parent
        # pip would take a bare name for that of a published package.
        path = str(checkout) if checkout == Path() else f"{checkout}/"
        return shlex.join(["pip", "install", path])

    def _textfocus_run(
        self,
        config: Mapping[str, Any],
        experiments: list[str],
        mosaics: Mapping[str, Any],
        trees: Mapping[str, str] | None,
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
        words += ["--sentiment-trees", trees["file"]] if trees else []
        words += ["--experiments", ",".join(names)] if names else []
        return shlex.join([*self.program, *words])

    def _more_mosaics(
        self, config: Mapping[str, Any], mosaics: Mapping[str, Any]
    ) -> dict[str, Any]:
        """The changes to `config` that raise whichever counts are too low."""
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
        return {"tasks": tasks, "methods": methods}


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
