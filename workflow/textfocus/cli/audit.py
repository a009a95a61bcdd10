"""Explain every row of a file: the words that the model relies on, and why it errs."""

import argparse
from pathlib import Path

from textfocus.cli.inspect import add_read_options
from textfocus.cli.prompts import add_prompt_arguments
from textfocus.cli.task import task_of, with_path
from textfocus.core.errors import TextFocusError
from textfocus.methods.registry import METHODS, is_own


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--model",
        required=True,
        help="an id on the Hugging Face hub, a folder, or a function or scikit-learn pipeline "
        "as module:name",
    )
    add("--data", required=True, help="a file or folder of texts, or a data set's id on the hub")
    add("--pair-column", metavar="COLUMN", help="for a model of pairs: the second text's column")
    add("--ignore-labels", action="store_true", help="audit the predictions alone")
    add("--out", required=True, type=Path, metavar="DIR", help="where the results go")
    add(
        "--method",
        metavar="NAME",
        help=f"one of {', '.join(METHODS)}, or your own as module:function. By default that of a "
        "verdict in DIR, or else deeplift_full, or lime for a model without gradients",
    )
    add("--labels", metavar="X=A,Y=B", help="each label of the data with the model's class")
    add("--file", help="which file of a hub data set; by default its validation split")
    add("--mirror", type=Path, metavar="DIR", help="a folder that stands in for the hub")
    add("--trust-remote-code", action="store_true", help="run the Python code that a model brings")
    add("--device", default="auto", choices=["auto", "cpu", "cuda", "mps"])
    add("--cores", type=int, metavar="N", help="by default all")
    add("--seed", type=int, default=0)
    add_prompt_arguments(parser)
    add_read_options(parser)
    parser.set_defaults(min_accuracy=None, mosaic_size=None)  # which only a ranking has


def run(args: argparse.Namespace) -> None:
    from textfocus.cli.running import TASK, available_cores, run_audit

    if args.cores is not None and args.cores < 1:
        raise TextFocusError("--cores must be at least 1.")
    method = args.method
    config = {
        "results": ".",
        "seed": args.seed,
        "mirror": args.mirror and str(args.mirror.resolve()),
        "device": args.device,
        "threads": args.cores or available_cores(),
        "tasks": {TASK: task_of(args, mosaics=1)},
        "audit": {"method": with_path(method, "--method") if method and is_own(method) else method},
    }
    run_audit(config, args.out)
