"""Explain every row of a file: the words that the model relies on, and why it errs."""

import argparse

from textfocus.cli.task import add_task_arguments, task_of, with_path
from textfocus.methods.registry import METHODS, is_own


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_task_arguments(parser)
    add = parser.add_argument
    add("--data", required=True, help="a file or folder of texts, or a data set's id on the hub")
    add("--ignore-labels", action="store_true", help="audit the predictions alone")
    add(
        "--method",
        metavar="NAME",
        help=f"one of {', '.join(METHODS)}, or your own as module:function. By default that of a "
        "verdict in DIR, or else deeplift_full, or lime for a model without gradients",
    )
    parser.set_defaults(min_accuracy=None, mosaic_size=None)  # which only a ranking has


def run(args: argparse.Namespace) -> None:
    from textfocus.cli.workflow import TASK, cores_to_use, run_audit

    method = args.method
    config = {
        "results": ".",
        "seed": args.seed,
        "mirror": args.mirror and str(args.mirror.resolve()),
        "device": args.device,
        "threads": cores_to_use(args.cores),
        "tasks": {TASK: task_of(args, mosaics=1)},
        "audit": {"method": with_path(method, "--method") if method and is_own(method) else method},
    }
    run_audit(config, args.out)
