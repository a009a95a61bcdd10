"""How well each method traces an answer to its context's sentences, beside ContextCite's recipe.

Each step's result is kept in `--out`, so that a stopped run goes on. Delete that to start anew.
"""

import argparse
import json
import re
import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

import harness
import textfocus
from questions import Question, rightly_answered, with_contexts
from textfocus.core.files import write_text
from textfocus.core.hashes import stable_hash
from textfocus.methods.game import Game
from textfocus.methods.groups import group_tokens
from textfocus.models.generative.answer_model import AnsweringModel
from textfocus.models.wrappers import as_model
from textfocus.ranking.word_test import rank_correlation
from textfocus.tasks.registry import load_task
from textfocus.text.sentences import sentences

PEER, OVERLAP = "context_cite", "word overlap"


def kept(file: Path, compute: Callable[[], Any]) -> Any:
    if not file.exists():
        write_text(file, json.dumps(compute()))
    return json.loads(file.read_bytes())


def source_values(model: AnsweringModel, one: Question, method: str) -> list[float]:
    if method == OVERLAP:
        asked = _words(f"{one.question} {one.answer}")
        return [len(asked & _words(one.context[s.start : s.end])) for s in sentences(one.context)]
    asking = {"question": one.question, "answer": one.answer, "seed": stable_hash(one.question)}
    found = textfocus.explain(model, one.context, method, **asking)
    return [source.value for source in found.levels[0]]


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.casefold()))


def scores(
    model: AnsweringModel, one: Question, options: argparse.Namespace
) -> Iterator[dict[str, Any]]:
    """LDS is Spearman's correlation on fresh masks, which delete each sentence half of the time."""
    example = model.with_answer(model.prompt(one.context, one.question), one.answer)
    groups = group_tokens(example, sentences, texts=[one.context])[0].of_token
    game = Game(model.bind(replace(example, groups=groups)), "logit", "deleted")
    folder = options.out / f"{stable_hash(one.question):x}"

    def outputs(present: np.ndarray) -> np.ndarray:
        file = folder / f"{stable_hash(present.astype(int).tobytes().hex()):x}.json"
        return np.array(kept(file, lambda: game(present)[:, 0].tolist()))

    def fall(removed: np.ndarray) -> float:
        """In the log-probability."""
        whole, rest = np.ones((1, game.size), bool), ~np.isin(np.arange(game.size), removed)[None]
        return (outputs(whole) - outputs(rest)).item()

    random = np.random.default_rng(stable_hash(one.question, "fresh masks"))
    masks = random.random((options.masks, game.size)) < 0.5
    for method in options.methods.split(","):
        values = np.array(
            kept(folder / f"{method}.json", partial(source_values, model, one, method))
        )
        order = np.argsort(-values, kind="stable")
        lds = rank_correlation(masks @ values, outputs(masks), 1e-9 * np.abs(values).sum())
        yield {
            "method": method,
            "lds": lds,
            "top_1_fall": fall(order[:1]),
            "top_3_fall": fall(order[:3]),
        }


def race(model: AnsweringModel, questions: list[Question]) -> Iterator[dict[str, Any]]:
    """Whole calls of `explain`, which go through the same batching."""
    source_values(model, questions[-1], load_task("answering").default_methods(True)[0])
    for number, one in enumerate(questions):
        our, peer = (
            partial(source_values, model, one, m)
            for m in (load_task("answering").default_methods(True)[0], PEER)
        )
        yield {"question": number, **harness.in_turn(number, our=our, peer=peer)[1]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--xquad", type=Path, required=True, help="the file xquad.en.json")
    parser.add_argument("--model", default="google/flan-t5-small")
    parser.add_argument(
        "--methods", default=f"{PEER},{load_task('answering').default_methods(True)[0]},{OVERLAP}"
    )
    parser.add_argument("--tuning", action="store_true", help="take the questions for tuning")
    options = harness.parse_options(__doc__, "answers", parser, questions=30, masks=32, timed=6)
    options.out /= options.model.replace("/", "--") + "-tuning" * options.tuning
    warnings.simplefilter("ignore")
    model = as_model(options.model)
    right = rightly_answered(model, with_contexts(model, options.xquad, options.tuning))
    found = kept(
        options.out / f"{options.questions}.json", lambda: list(islice(right, options.questions))
    )
    questions = [Question(*one) for one in found]
    rows = (
        {"question": n, **row}
        for n, one in enumerate(questions)
        for row in scores(model, one, options)
    )
    table = harness.collect(rows, options.out / "scores.csv")
    table = table.with_columns(lead=pl.col("lds") - pl.col("lds").first().over("question"))
    error = pl.col("lds", "lead").std() / len(questions) ** 0.5
    means = table.group_by("method", maintain_order=True).agg(
        pl.exclude("question").mean(), error.name.suffix("_error")
    )
    print("The lead is over the first method, and each error is a standard error.", means)
    if options.timed:
        times = harness.collect(race(model, questions[: options.timed]), options.out / "times.csv")
        print(
            "Our time over the peer's:", harness.ratio(times["our_seconds"], times["peer_seconds"])
        )


if __name__ == "__main__":
    main()
