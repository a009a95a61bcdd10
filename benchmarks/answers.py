"""How well, and how fast, each method traces an answer to its context's sentences.

`values` runs the methods, `scores` also deletes sentences at random and judges the values by that,
and `times` races the methods against one stock forward pass. The first two keep each result in
`--out`, so that a stopped run goes on. Delete that folder to start anew.
"""

import argparse
import json
import re
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

import harness
import textfocus
from harness import kept
from questions import (
    LEAST_SENTENCES,
    MOST_TOKENS,
    Question,
    hotpot_questions,
    rightly_answered,
    with_contexts,
)
from textfocus.core.hashes import stable_hash
from textfocus.methods.game import Game
from textfocus.methods.groups import group_tokens
from textfocus.methods.options import ContextCiteSettings
from textfocus.methods.perturbation.context_cite import lasso_effects
from textfocus.models.example import Example
from textfocus.models.generative.answer_model import AnsweringModel
from textfocus.models.wrappers import as_model
from textfocus.ranking.word_test import rank_correlation
from textfocus.text.sentences import sentences

PEER, GATES, GUIDED = "context_cite", "attention_gates", "guided_ablation"
# The controls. A tie counts as half right, so a lone value can outscore one with noise around it.
OVERLAP, TOP_ALONE = "word overlap", "the gates' top source alone"
_PEER = ContextCiteSettings()
_LEAST_TIMED_TOKENS = 1000


def source_values(model: AnsweringModel, one: Question, method: str) -> list[float]:
    if method == OVERLAP:
        asked = _words(f"{one.question} {one.answer}")
        return [len(asked & _words(one.context[s.start : s.end])) for s in sentences(one.context)]
    asking = {"question": one.question, "answer": one.answer, "seed": stable_hash(one.question)}
    found = textfocus.explain(model, one.context, method, **asking)
    return [source.value for source in found.levels[0]]


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.casefold()))


def example_of(model: AnsweringModel, one: Question) -> Example:
    example = model.with_answer(model.prompt(one.context, one.question), one.answer)
    return replace(
        example, groups=group_tokens(example, sentences, texts=[one.context])[0].of_token
    )


def stock_pass(model: AnsweringModel, example: Example) -> None:
    """transformers' own forward pass, with logits only for the answer."""
    assert example.answer is not None
    model.runner.plain_logits(example.token_ids, example.answer.token_ids).cpu()  # waits for a GPU


def cpu_seconds(work: Callable[[], Any]) -> float:
    started = time.process_time()
    work()
    return time.process_time() - started


def stored_values(
    model: AnsweringModel, one: Question, method: str, folder: Path
) -> tuple[np.ndarray, float | None]:
    """A method's values, and its CPU time in stock passes. Values that are in `folder` under any
    other name, such as an earlier release's, are read too, and have no time."""
    file, clock = folder / f"{method}.json", folder / f"{method}-seconds.json"
    values = partial(kept, file, partial(source_values, model, one, method))
    if not file.exists() and method != OVERLAP:
        kept(clock, partial(cpu_seconds, values))
    if not clock.exists():
        return np.array(values()), None
    stock = partial(cpu_seconds, partial(stock_pass, model, example_of(model, one)))
    passes = json.loads(clock.read_bytes()) / kept(folder / "stock-seconds.json", stock)
    return np.array(values()), passes


def peer_predictions(game: Game, masks: np.ndarray, outputs: np.ndarray) -> np.ndarray:
    """ContextCite's recipe is fitted to its usual number of these masks, and its values predict the
    others, in turns. That spares it masks of its own, which would double the benchmark's cost."""
    predictions, spare = np.zeros(len(masks)), len(masks) - _PEER.samples
    # The lasso wants a column for each of the answer's sentences too, but fits only the first.
    by_class = np.tile(outputs[:, None], len(game.subject.output_tokens()))
    for turn in range(len(masks) // spare):
        is_left = np.arange(len(masks)) // spare == turn
        effects = lasso_effects(game, masks[~is_left], by_class[~is_left], _PEER.lasso)
        predictions[is_left] = masks[is_left] @ effects[:, 0]
    return predictions


def measure(
    model: AnsweringModel, one: Question, options: argparse.Namespace
) -> Iterator[dict[str, Any]]:
    """LDS is Spearman's correlation on fresh masks, which delete each sentence half of the time."""
    folder = options.out / f"{stable_hash(one.question):x}"
    game = Game(model.bind(example_of(model, one)), "logit", "deleted")
    random = np.random.default_rng(stable_hash(one.question, "fresh masks"))
    masks = random.random((options.masks, game.size)) < 0.5

    def outputs() -> np.ndarray:
        file = folder / f"{stable_hash(masks.astype(int).tobytes().hex()):x}.json"
        return np.array(kept(file, lambda: game(masks)[:, 0].tolist()))

    def row(method: str, predictions: np.ndarray, passes: float | None = None) -> dict[str, Any]:
        found = {"tokens": len(game.players), "method": method, "passes": passes}
        if options.step == "values":
            return found
        rounding = 1e-9 * np.abs(predictions).max()
        return found | {"lds": rank_correlation(predictions, outputs(), rounding)}

    for method in options.methods.split(","):
        if method == PEER:
            if options.step == "scores":
                yield row(PEER, peer_predictions(game, masks, outputs()))
            continue
        values, passes = stored_values(model, one, method, folder)
        yield row(method, masks @ values, passes)
        if method == GATES:
            yield row(TOP_ALONE, masks[:, values.argmax()].astype(float))


def report_scores(
    model: AnsweringModel, questions: Sequence[Question], options: argparse.Namespace
) -> None:
    rows = (
        {"question": number, **row}
        for number, one in enumerate(questions)
        for row in measure(model, one, options)
    )
    table = harness.collect(rows, options.out / f"{options.step}.csv")
    if options.step == "scores":
        table = table.with_columns(lead=pl.col("lds") - pl.col("lds").first().over("question"))
        error = pl.col("lds", "lead").std() / len(questions) ** 0.5
        means = table.group_by("method", maintain_order=True).agg(
            pl.exclude("question").mean(), error.name.suffix("_error")
        )
        print("The lead is over the first method, and each error is a standard error.", means)


def report_times(
    model: AnsweringModel, questions: Sequence[Question], options: argparse.Namespace
) -> None:
    """Whole calls of `explain`, by the clock. Only the first `--raced` get the slow methods."""
    examples = [(one, example_of(model, one)) for one in questions]
    long = [pair for pair in examples if len(pair[1].token_ids) >= options.timed_tokens]
    source_values(model, questions[0], GATES)  # the first call is slower

    def race(number: int, one: Question, example: Example) -> dict[str, Any]:
        methods = [GATES, GUIDED, PEER] if number < options.raced else [GATES]
        sides = {method: partial(source_values, model, one, method) for method in methods}
        seconds = harness.in_turn(number, stock=partial(stock_pass, model, example), **sides)[1]
        return {"tokens": len(example.token_ids), **seconds}

    rows = (race(number, *pair) for number, pair in enumerate(long[: options.timed]))
    times = harness.collect(rows, options.out / "times.csv")
    pairs = [(GATES, "stock"), (GUIDED, "stock"), (PEER, "stock"), (PEER, GATES), (PEER, GUIDED)]
    for above, below in pairs if options.raced else pairs[:1]:
        both = times.select(f"{above}_seconds", f"{below}_seconds").drop_nulls()
        print(f"{above} over {below}:", harness.ratio(*both))


def choose_questions(model: AnsweringModel, options: argparse.Namespace) -> list[Question]:
    if options.hotpot:
        return hotpot_questions(options.hotpot, options.tuning)[: options.questions]
    found = with_contexts(model, options.xquad, options.tuning, options.sentences, options.tokens)
    if options.gold:
        found = (one._replace(answer=one.gold) for one in found)
    return list(
        islice(found if options.gold else rightly_answered(model, found), options.questions)
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("step", nargs="?", choices=["values", "scores", "times"], default="scores")
    data = parser.add_mutually_exclusive_group(required=True)
    data.add_argument("--xquad", type=Path, help="the file xquad.en.json")
    data.add_argument("--hotpot", type=Path, help="a file of HotpotQA's, whose answers are traced")
    parser.add_argument("--model", default="google/flan-t5-small")
    parser.add_argument("--methods", default=",".join([PEER, GATES, GUIDED, OVERLAP]))
    parser.add_argument("--tuning", action="store_true", help="take the questions for tuning")
    parser.add_argument("--gold", action="store_true", help="XQuAD's answers, not the model's")
    parser.add_argument("--first", type=int, help="take only so many of the questions")
    sizes = {"questions": 30, "masks": 72, "sentences": LEAST_SENTENCES, "tokens": MOST_TOKENS}
    sizes |= {"timed": 5, "raced": 2, "timed_tokens": _LEAST_TIMED_TOKENS}
    options = harness.parse_options(__doc__, "answers", parser, **sizes)
    spare = options.masks - _PEER.samples
    if PEER in options.methods and (spare <= 0 or options.masks % spare):
        parser.error(f"{PEER} needs 72, 80, 96 or 128 masks. Or leave it out of --methods.")
    name = [options.model.replace("/", "--"), "hotpot" if options.hotpot else "xquad"]
    name += ["gold"] * options.gold + ["tuning"] * options.tuning
    if (options.sentences, options.tokens) != (LEAST_SENTENCES, MOST_TOKENS):
        name += [str(options.sentences), str(options.tokens)]
    options.out /= "-".join(name)

    warnings.simplefilter("ignore")
    model = as_model(options.model)
    file = options.out / f"{options.questions}.json"
    questions = [Question(*one) for one in kept(file, partial(choose_questions, model, options))]
    report = report_times if options.step == "times" else report_scores
    report(model, questions[: options.first], options)


if __name__ == "__main__":
    main()
