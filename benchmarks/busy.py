"""`explain` on an idle machine, and beside as many busy processes as there are cores."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from typing import Any

import polars as pl

import harness
import textfocus


def beside_busy_processes(work: Any) -> None:
    with ExitStack() as started:
        for _ in range(os.cpu_count() or 1):
            process = started.enter_context(subprocess.Popen([sys.executable, "-c", "while 1: 1"]))
            started.callback(process.kill)
        work()


def rounds(texts: list[str], count: int) -> Iterator[dict[str, Any]]:
    work = partial(textfocus.explain, textfocus.Classifier.load(harness.MODEL), texts)
    work()
    for number in range(count):
        yield harness.in_turn(number, idle=work, busy=partial(beside_busy_processes, work))[1]


def main() -> None:
    options = harness.parse_options(__doc__, "busy", texts=60, rounds=5)
    texts = pl.read_parquet(harness.sst2_file(options))["sentence"][: options.texts].to_list()
    table = harness.collect(rounds(texts, options.rounds), options.out / "rounds.csv")
    print("Busy over idle:", harness.ratio(table["busy_seconds"], table["idle_seconds"]))


if __name__ == "__main__":
    main()
