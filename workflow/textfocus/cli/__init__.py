"""The `textfocus` command. Each subcommand imports its heavy libraries only when it runs."""

import argparse
import logging
import os
import sys
from collections.abc import Sequence
from typing import NoReturn

from textfocus import __version__
from textfocus.cli import audit, explain, inspect, run
from textfocus.core.errors import TextFocusError
from textfocus.core.progress import log
from textfocus.core.terminal import printable

_COMMANDS = {"run": run, "explain": explain, "audit": audit, "inspect": inspect}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, printable(f"error: {message}. See {self.prog} --help.") + "\n")


def main(argv: Sequence[str] | None = None) -> int:
    parser = _Parser(prog="textfocus", description="Explanations of text models.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True)
    for name, module in _COMMANDS.items():
        # Without abbreviations, a flag that is added later cannot break a script.
        command = commands.add_parser(
            name, help=module.__doc__, description=module.__doc__, allow_abbrev=False
        )
        module.add_arguments(command)
    args = parser.parse_args(argv)
    args.argv = sys.argv[1:] if argv is None else argv
    os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    log.setLevel(logging.INFO)
    log.handlers = [logging.StreamHandler()]
    try:
        if args.command in ("run", "audit") and sys.platform == "win32":
            raise TextFocusError("the workflow needs Linux or macOS. On Windows, use WSL.")
        _COMMANDS[args.command].run(args)
        sys.stdout.flush()
    except TextFocusError as error:
        print(printable(f"error: {error}"), file=sys.stderr)
        return 1
    except BrokenPipeError:
        # The reader, such as `head`, has left. Python would complain when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
