"""Explain one prediction phrase by phrase, with GrammarSHAP."""

import argparse
import json
import os
import sys
from pathlib import Path

from textfocus.core.errors import TextFocusError
from textfocus.core.settings import validated
from textfocus.core.terminal import writable
from textfocus.shapley.options import ExplainerSettings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("text", metavar="TEXT", help="the text, or - to read it from standard input")
    add("--model", required=True, help="a classifier's id on the Hugging Face hub, or its folder")
    add(
        "--parser",
        default="spacy",
        help="spacy (the default), benepar, a benepar folder or a file of bracketed trees",
    )
    add("--json", action="store_true", help="print JSON")
    add("--html", type=Path, metavar="FILE", help="write a self-contained page")
    add("--target", metavar="CLASS", help="a class's name or index; by default the predicted one")
    for name, field in ExplainerSettings.model_fields.items():
        add(f"--{name}", default=field.default, help=f"{field.description} Default: %(default)s.")
    add(
        "--background",
        type=Path,
        metavar="FILE",
        help="take absent words from these texts, one a line, and not from MASK",
    )
    add("--truncate", action="store_true", help="cut a text that is too long for the model")
    add("--trust-remote-code", action="store_true", help="run the Python code that a model brings")
    add("--device", default="auto", choices=["auto", "cpu", "cuda", "mps"])
    add("--seed", type=int, default=0)


def run(args: argparse.Namespace) -> None:
    given = {name: getattr(args, name) for name in ExplainerSettings.model_fields}
    settings = validated(ExplainerSettings, given)
    text = _decoded(sys.stdin.buffer.read(), "standard input") if args.text == "-" else args.text
    if not text.strip():
        raise TextFocusError("the text is empty. Give one to explain.")
    background = [] if args.background is None else _read_background(args.background)

    from textfocus.core.files import write_text
    from textfocus.explanations.terminal import explanation_lines
    from textfocus.methods.explainer import GrammarSHAP
    from textfocus.models.classifier import Classifier
    from textfocus.parsing import load_parser

    parser = load_parser(args.parser)
    classifier = Classifier.load(
        args.model, trust_remote_code=args.trust_remote_code, device=args.device
    )
    explainer = GrammarSHAP(
        classifier, parser, background=background, seed=args.seed, **settings.model_dump()
    )
    explanation = explainer.explain(text, args.target, truncate=args.truncate)
    if args.json:
        print(json.dumps(explanation.to_dict()))
    else:
        wanted = sys.stdout.isatty() or bool(os.environ.get("FORCE_COLOR"))
        for line in explanation_lines(explanation, wanted and not os.environ.get("NO_COLOR")):
            print(writable(line))
    if args.html:
        write_text(args.html, explanation.to_html())


def _read_background(path: Path) -> list[str]:
    try:
        lines = _decoded(path.read_bytes(), str(path)).replace("\r", "\n").split("\n")
    except OSError as error:
        raise TextFocusError(f"cannot read {path}: {error.strerror}. Check the path.") from None
    if texts := [line.strip() for line in lines if line.strip()]:
        return texts
    raise TextFocusError(f"{path} is empty. Give a background text on each line.")


def _decoded(content: bytes, source: str) -> str:
    is_utf16 = content[:2] in (b"\xff\xfe", b"\xfe\xff")
    try:
        text = content.decode("utf-16" if is_utf16 else "utf-8-sig")
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise TextFocusError(f"{source} is not UTF-8 text. Save it as UTF-8.")
    return text
