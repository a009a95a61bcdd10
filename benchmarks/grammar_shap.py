"""GrammarSHAP against shap's KernelExplainer and PartitionSHAP, in seconds and in error.

Run it on an idle machine. All explainers use the same classifier, batching and threads.
"""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import altair as alt
import numpy as np
import polars as pl
import shap

from grammar_truth import Case, cases, parse_options
from harness import MODEL, clocked, distance
from textfocus import Classifier, GrammarSHAP
from textfocus.core.seeding import numpy_seed
from textfocus.parsing import load_parser
from textfocus.report.charts import save_chart
from textfocus.report.tables import write_table
from textfocus.shapley.estimator import estimate_levels, fewest_coalitions
from textfocus.shapley.game import Estimate, Game
from textfocus.shapley.options import default_kernel_samples

OURS, KERNEL, REGRESSION = "GrammarSHAP", "KernelExplainer on each level", "GrammarSHAP, regression"
CURVE_BUDGETS = {"surrogate": (200, 400, 800, 1500), "regression": (800, 1500)}
CURVE_KERNEL_SAMPLES = (100, 400)
# shap's default batch of 5 would leave the model's batches nearly empty, and flatter us.
PARTITION_CALLS, PARTITION_BATCH = 500, 32


class Judge:
    """Errors for the predicted class, pooled over the levels."""

    def __init__(self, case: Case):
        self.target = int(case.memo(np.ones((1, len(case.levels[0])), dtype=bool)).argmax())
        self._truth, check = (self._pooled(levels) for levels in case.references())
        self.reference_gap = self._error(check)

    def of_values(self, values: list[np.ndarray]) -> dict[str, float]:
        return {"error": self._error(self._pooled(values))}

    def of_estimates(self, estimates: list[Estimate]) -> dict[str, float]:
        values, stderr = (self._pooled(list(part)) for part in zip(*estimates, strict=True))
        covered = (np.abs(values - self._truth) <= 1.96 * stderr)[stderr > 0]
        return {"error": self._error(values), "sampled": len(covered), "covered": covered.sum()}

    def _pooled(self, levels: list[np.ndarray]) -> np.ndarray:
        # A level of one group is the same for every explainer, and would only dilute the error.
        return np.concatenate([level[:, self.target] for level in levels if len(level) > 1])

    def _error(self, values: np.ndarray) -> float:
        return distance(values, self._truth)


def kernel_explainer(game: Game, level: np.ndarray, samples: int) -> np.ndarray:
    """Groups × classes. With 0 samples, shap's own default."""
    groups = level.max() + 1
    # With fewer samples than twice the groups, its regression has no unique solution.
    samples = max(samples, 2 * groups + 2) if samples else default_kernel_samples(groups)
    with numpy_seed(0):
        explainer = shap.KernelExplainer(
            lambda gone: game(gone[:, level] == 0), np.ones((1, groups))
        )
        values = explainer.shap_values(
            np.zeros(groups), nsamples=samples, l1_reg=False, silent=True
        )
    return np.reshape(values, (groups, -1))


def kernel_on_each_level(case: Case, game: Game, samples: int) -> list[np.ndarray]:
    return [kernel_explainer(game, level, samples) for level in case.levels]


def partition_explainer(classifier: Classifier) -> Callable[[str], int]:
    """shap's own, with its text masker. The function explains a text and counts the model calls."""
    masker = shap.maskers.Text(classifier.tokenizer, output_type="token_ids")
    masker.fixed_background = False

    def explain(text: str) -> int:
        calls = []

        def outputs(sequences: np.ndarray) -> np.ndarray:
            calls.append(len(sequences))
            return classifier.outputs(list(sequences))

        explainer = shap.PartitionExplainer(outputs, masker)
        explainer([text], max_evals=PARTITION_CALLS, batch_size=PARTITION_BATCH, silent=True)
        return sum(calls)

    return explain


def race(
    case: Case, judge: Judge, explainers: dict[str, GrammarSHAP], partition: Callable[[str], int]
) -> Iterator[dict[str, Any]]:
    """GrammarSHAP's seconds include parsing. KernelExplainer is handed its levels."""
    for name, explainer in explainers.items():
        explanation, seconds = clocked(explainer.explain, case.text)
        row = {"explainer": name, "seconds": seconds, "calls": explanation.model_calls}
        by_class = [explanation.for_class(name).levels for name in explanation.classes]
        estimates = [
            Estimate(*np.array([[(p.value, p.stderr) for p in level] for level in levels]).T)
            for levels in zip(*by_class, strict=True)
        ]
        yield row | judge.of_estimates(estimates)
    calls, seconds = clocked(partition, case.text)
    yield {"explainer": "PartitionSHAP", "seconds": seconds, "calls": calls}
    before = case.game.model_calls
    values, seconds = clocked(kernel_on_each_level, case, case.game, 0)
    calls = case.game.model_calls - before
    yield {"explainer": KERNEL, "seconds": seconds, "calls": calls, **judge.of_values(values)}


def curves(case: Case, judge: Judge) -> Iterator[dict[str, Any]]:
    """Not timed, so saved outputs serve. Every call that an explainer asks for is counted."""
    asked: list[int] = []

    def counted(present: np.ndarray) -> np.ndarray:
        asked.append(len(present))
        return case.memo(present)

    for estimator, budgets in CURVE_BUDGETS.items():
        for budget in budgets:
            if budget >= fewest_coalitions(case.levels, estimator):
                found = judge.of_estimates(estimate_levels(counted, case.levels, budget, estimator))
                name = OURS if estimator == "surrogate" else REGRESSION
                yield {"explainer": name, "setting": budget, "calls": sum(asked), **found}
                asked.clear()
    for samples in CURVE_KERNEL_SAMPLES:
        found = judge.of_values(kernel_on_each_level(case, counted, samples))
        yield {"explainer": KERNEL, "setting": samples, "calls": sum(asked), **found}
        asked.clear()


def draw(points: pl.DataFrame, stem: Path) -> None:
    medians = points.group_by("explainer", "setting").agg(pl.col("calls", "error").median())
    log = alt.Scale(type="log", nice=False, padding=12)
    names = [OURS, REGRESSION, KERNEL]
    channels = (
        alt.X("calls:Q", title="Model calls for all levels", scale=log).axis(
            values=[200, 500, 1000, 2000, 5000]
        ),
        alt.Y("error:Q", title="Relative L2 error, pooled over levels", scale=log).axis(
            format=".0%", values=[0.01, 0.02, 0.05, 0.1, 0.2, 0.5]
        ),
        alt.Color("explainer:N", title=None, sort=names),
    )
    chart = alt.layer(
        alt.Chart(medians).mark_line().encode(*channels),
        alt.Chart(points).mark_circle(opacity=0.6, size=40).encode(*channels),
    )
    title = "Each point is a sentence, and the lines join the medians"
    save_chart(chart.properties(width=480, height=280, title=title), stem)


def main() -> None:
    options, classifier, parser = (
        parse_options(__doc__),
        Classifier.load(MODEL),
        load_parser("spacy"),
    )
    explainers = {
        f"{OURS}, standard": GrammarSHAP(classifier, parser),
        f"{OURS}, quick": GrammarSHAP(classifier, parser, budget="quick"),
    }
    partition = partition_explainer(classifier)
    for explain in (partition, *(explainer.explain for explainer in explainers.values())):
        explain("a short warm-up")
    timed, points = [], []
    for number, case in enumerate(cases(classifier, options)):
        judge = Judge(case)
        facts = {"sentence": number, "reference_gap": judge.reference_gap}
        for row in race(case, judge, explainers, partition):
            timed.append(facts | row)
            print(timed[-1], flush=True)
        points += [*(facts | row for row in curves(case, judge)), timed[-1] | {"setting": 0}]
        case.save_memo()
    race_table, curve_table = (
        pl.DataFrame(rows, infer_schema_length=None) for rows in (timed, points)
    )
    write_table(race_table, options.out / "race.csv")
    write_table(curve_table, options.out / "curves.csv")
    draw(curve_table, options.out / "grammar_error")
    print(race_table.drop("sentence").group_by("explainer", maintain_order=True).median())


if __name__ == "__main__":
    main()
