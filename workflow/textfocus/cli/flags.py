"""The flags that several commands share."""

import argparse
from typing import Any

from textfocus.core.errors import TextFocusError


class Once(argparse.Action):
    """argparse would silently take the last of a repeated flag."""

    def __call__(
        self, parser: argparse.ArgumentParser, args: Any, value: Any, flag: str | None = None
    ) -> None:
        if getattr(args, self.dest) is not None:
            parser.error(f"{flag} is given twice. Give it once")
        setattr(args, self.dest, value)


def add_prompt_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--template",
        metavar="PROMPT",
        help="a generative model's whole prompt, with {context} and {question}, or with {text} and "
        "--label-words. \\n stands for a line break",
    )
    parser.add_argument(
        "--label-words",
        metavar="CLASS=WORD,...",
        help="make a generative model a classifier, by the word that it writes for each class",
    )


def prompt_options(args: argparse.Namespace) -> dict[str, Any]:
    """`template` and `label_words`, where they were given."""
    options: dict[str, Any] = {}
    if args.template is not None:
        options["template"] = args.template.replace("\\n", "\n")
    for pair in [] if args.label_words is None else args.label_words.split(","):
        name, _, word = (part.strip() for part in pair.rpartition("="))
        if not word or (name or word) in options.setdefault("label_words", {}):
            raise TextFocusError(
                f"cannot use {pair!r} in --label-words. Give each class once, as CLASS=WORD,..."
            )
        options["label_words"][name or word] = word
    return options
