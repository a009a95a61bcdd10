"""GrammarSHAP against shap's KernelExplainer in seconds and error, and against shapiq in error.

`errors` finds the budget at which the two are equally accurate, and `race` times them there, on
further sentences and an idle machine. Both use the same classifier, batching and threads. shapiq
takes part in `errors` if `--shapiq` names a Python that has it: see shapiq_peer.py.
"""

import argparse
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import altair as alt
import numpy as np
import polars as pl
import shap

import harness
from grammar_truth import TUNING_SENTENCES, Case, cases
from shapiq_peer import ESTIMATORS, Shapiq
from textfocus import Classifier, Explanation, GrammarSHAP
from textfocus.core.seeds import numpy_seed
from textfocus.methods.attribution import Estimate
from textfocus.methods.options import default_kernel_samples
from textfocus.methods.shapley.estimator import coalitions_within, estimate_levels
from textfocus.methods.shapley.exact import ValueFunction
from textfocus.parsing import load_parser
from textfocus.report.charts import save_chart

OURS, KERNEL = "GrammarSHAP", "KernelExplainer on each level"
RACE_BUDGET = 1100
# Each step has sentences of its own, from this one on.
FIRST_SENTENCES = {"errors": TUNING_SENTENCES, "race": 2 * TUNING_SENTENCES}
BUDGETS, TOLERANCES, CALLS_FOR_WORDS = (400, 850, 1500), (0.1, 0.05), 400

Row = dict[str, Any]


def kernel_explainer(game: ValueFunction, level: np.ndarray) -> Estimate:
    """With shap's default number of samples."""
    groups = level.max() + 1
    with numpy_seed(0):
        explainer = shap.KernelExplainer(
            lambda gone: game(gone[:, level] == 0), np.ones((1, groups))
        )
        values = explainer.shap_values(
            np.zeros(groups), nsamples=default_kernel_samples(groups), l1_reg=False, silent=True
        )
    return without_errors(np.reshape(values, (groups, -1)))


def without_errors(values: np.ndarray) -> Estimate:
    return Estimate(values, np.zeros_like(values))


def estimates_of(explanation: Explanation) -> list[Estimate]:
    by_class = [explanation.for_class(name).levels for name in explanation.classes]
    return [
        Estimate(*np.array([[(p.value, p.stderr) for p in level] for level in levels]).T)
        for levels in zip(*by_class, strict=True)
    ]


def race(number: int, case: Case, explainer: GrammarSHAP) -> Iterator[Row]:
    """GrammarSHAP's seconds include parsing. KernelExplainer is handed its levels."""
    before, timed = case.game.model_calls, partial(case.for_peer, is_timed=True)
    found, seconds = harness.in_turn(
        number,
        our=partial(explainer.explain, case.text),
        peer=lambda: [kernel_explainer(timed, level) for level in case.levels],
    )
    calls = case.game.model_calls - before
    yield row(KERNEL, "default", calls, found["peer"], seconds["peer_seconds"])
    ours = found["our"]
    yield row(OURS, RACE_BUDGET, ours.model_calls, estimates_of(ours), seconds["our_seconds"])


def replay(case: Case) -> Iterator[Row]:
    """KernelExplainer without a clock, and so from the saved outputs where there are any."""
    found = [kernel_explainer(case.for_peer, level) for level in case.levels]
    yield row(KERNEL, "default", len(case.of_peers), found)


def row(name: str, setting: Any, calls: int, found: list[Estimate], seconds: Any = None) -> Row:
    cost = {"calls": calls, "seconds": seconds}
    return {"explainer": name, "setting": str(setting), **cost, "found": found}


def untimed(case: Case, setting: Any, levels: list[np.ndarray], budget: int, **options: Any) -> Row:
    asked: list[int] = []

    def counted(present: np.ndarray) -> np.ndarray:
        asked.append(len(present))
        return case.memo(present)

    found = estimate_levels(counted, levels, budget, **options)
    return row(OURS, setting, sum(asked), found)


def other_settings(case: Case) -> Iterator[Row]:
    for budget in BUDGETS:
        yield untimed(case, budget, case.levels, budget)
    for tolerance in TOLERANCES:
        most = coalitions_within("standard", case.levels, "surrogate", tolerance=tolerance)
        yield untimed(case, f"tolerance {tolerance}", case.levels, most, tolerance=tolerance)


def on_words(case: Case, shapiq: Shapiq, names: list[str]) -> Iterator[Row]:
    """shapiq explains one game, so each side spends all its calls on the first level."""
    yield untimed(case, "words", case.levels[:1], CALLS_FOR_WORDS)
    for name in names:
        values, seconds = shapiq.values(
            name,
            lambda present: case.memo(present)[:, case.target],
            case.game.size,
            CALLS_FOR_WORDS,
        )
        found = without_errors(np.outer(values, np.arange(2) == case.target))
        yield row(name, "words", CALLS_FOR_WORDS, [found], seconds)


def every_row(options: argparse.Namespace) -> Iterator[Row]:
    classifier = Classifier.load(harness.MODEL)
    explainer = GrammarSHAP(classifier, load_parser("spacy"), budget=RACE_BUDGET)
    explainer.explain("a short warm-up")
    shapiq = options.shapiq and Shapiq(options.shapiq)
    for number, case in enumerate(cases(classifier, options), options.first):
        if options.step == "race":
            rows = [*race(number, case, explainer)]
        else:
            rows = [*replay(case), *other_settings(case)]
            rows += on_words(case, shapiq, options.estimators) if shapiq else []
        values, stderr = case.pooled(case.reference)
        case.save_memo()
        for one in rows:
            found = one.pop("found")
            yield {"sentence": number} | one | case.judge(found)
        own = {
            "calls": case.reference_coalitions,
            "error": harness.distance(values + stderr, values),
        }
        yield {"sentence": number, "explainer": "The reference", "setting": "expected"} | own


def draw(table: pl.DataFrame, stem: Path) -> None:
    points = table.filter(pl.col("setting").str.contains(r"^(\d+|default)$"))
    medians = points.group_by("explainer", "setting").agg(pl.col("calls", "error").median())
    log = alt.Scale(type="log", nice=False, padding=12)
    channels = (
        alt.X("calls:Q", title="Model calls for all levels", scale=log).axis(
            values=[200, 500, 1000, 2000, 5000]
        ),
        alt.Y("error:Q", title="Relative L2 error, pooled over levels", scale=log).axis(
            format=".1~%", values=[0.005, 0.01, 0.02, 0.05, 0.1, 0.2]
        ),
        alt.Color("explainer:N", title=None),
    )
    chart = alt.layer(
        alt.Chart(medians).mark_line().encode(*channels),
        alt.Chart(points).mark_circle(opacity=0.6, size=40).encode(*channels),
    )
    title = "Each point is a sentence, and the line joins the medians"
    save_chart(chart.properties(width=480, height=280, title=title), stem)


def summarise(table: pl.DataFrame) -> None:
    summary = table.group_by("explainer", "setting", maintain_order=True).agg(
        pl.col("calls", "seconds", "error", "worst_level").mean(),
        median_error=pl.col("error").median(),
        coverage=pl.col("covered").sum() / pl.col("sampled").sum(),
        allowing=pl.col("covered_allowing_for_reference").sum() / pl.col("sampled").sum(),
    )
    with pl.Config(tbl_rows=-1, tbl_width_chars=140, float_precision=4):
        print(summary)
    peer, ours = (table.filter(setting=setting) for setting in ("default", str(RACE_BUDGET)))
    if ours.height:
        print("Times faster:", harness.ratio(peer["seconds"], ours["seconds"]))
        print("Our error over KernelExplainer's:", harness.ratio(ours["error"], peer["error"]))
    on_words = table.filter(setting="words").partition_by("explainer")
    for other in on_words[1:]:
        ratio = harness.ratio(on_words[0]["error"], other["error"])
        print(f"Our error over {other['explainer'][0]}'s: {ratio}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("step", nargs="?", choices=FIRST_SENTENCES, default="race")
    parser.add_argument("--shapiq", metavar="PYTHON")
    quick = [name for name in ESTIMATORS if name != "ShaplEIG"]  # which takes minutes a sentence
    parser.add_argument("--estimators", nargs="+", choices=ESTIMATORS, default=quick)
    options = harness.parse_options(__doc__, "grammar", parser, sentences=10)
    options.first = FIRST_SENTENCES[options.step]
    summarise(table := harness.collect(every_row(options), options.out / f"{options.step}.csv"))
    if options.step == "errors":
        draw(table, options.out / "grammar_error")


if __name__ == "__main__":
    main()
