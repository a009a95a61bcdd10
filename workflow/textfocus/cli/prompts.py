"""The flags that give a generative model its prompt, for every command."""

import argparse
from typing import Any

from textfocus.core.errors import TextFocusError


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
