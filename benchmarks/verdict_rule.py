"""The verdict's rule, the tiers and the word test's intervals, on mosaics whose truth is known.

The model is a noisy, saturating sum of heavy-tailed word weights, and a method is those weights
plus noise. A method's true score is its mean over a large population of mosaics. Each run draws
as many of them as `textfocus run` does.
"""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
import polars as pl

import harness
from textfocus.models.example import Example
from textfocus.pipeline.config import Config
from textfocus.ranking import schemas
from textfocus.ranking.arms import Arm
from textfocus.ranking.scores import score_attributions
from textfocus.ranking.verdict.judgement import judge
from textfocus.ranking.verdict.standings import Standings
from textfocus.ranking.word_test import WAYS, draw_masks, with_word_test
from textfocus.stats.comparison import compare_methods, tiers
from textfocus.stats.mosaic_means import score_interval

MASKS = Config.model_fields["word_test_masks"].default
CLASSES = [0, 1, 1, 0]

# From the true weights, the sign of each token's text, and standard normal noise.
Method = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]


def noisy(level: float) -> Method:
    return lambda weights, signs, noise: weights + level * noise


def sparse(level: float) -> Method:
    """Only its largest fifth is kept, which raises its TextFocus score."""

    def method(*given: np.ndarray) -> np.ndarray:
        values = noisy(level)(*given)
        return values * (abs(values) >= np.quantile(abs(values), 0.8))

    return method


GOOD = noisy(0.5)
METHODS: dict[str, Method] = {
    "random": lambda weights, signs, noise: noise,
    "lexicon": lambda weights, signs, noise: 0.2 * weights + 0.3 * signs + noise,
    "paint": lambda weights, signs, noise: signs,
    "good": GOOD,
    "twin": lambda weights, signs, noise: GOOD(weights, signs, noise[::-1]),
    "triplet": lambda weights, signs, noise: GOOD(weights, signs, np.roll(noise, 7)),
    "chance": lambda weights, signs, noise: -noise,
    "worse": lambda weights, signs, noise: sparse(1.1)(weights, signs, noise[::-1]),
    "poor": lambda weights, signs, noise: sparse(1.7)(weights, signs, noise[::-1]),
    "tinted": lambda *given: GOOD(*given) + 0.3 * given[1],
}
# The method under test comes first. Each has its mosaics and its seconds.
SCENARIOS = {
    "a worse method is cheaper": {"worse": (50, 0.1), "good": (50, 1), "twin": (8, 10)},
    "paint is added": {"tinted": (50, 1), "good": (50, 1), "twin": (8, 10)},
    "the best have few mosaics": {"poor": (50, 1), "good": (8, 10), "twin": (5, 20)},
    "the same, by half the gap": {"worse": (50, 1), "good": (8, 10), "twin": (5, 20)},
    "all are equal": {"good": (50, 1), "twin": (8, 10), "triplet": (5, 20)},
}
# A ranking of the size of the default config's: each method's mean, spread and mosaics.
TIERED = {
    "best": (0.91, 0.08, 20),
    "best_twin": (0.91, 0.08, 6),
    "good": (0.88, 0.08, 20),
    "fair": (0.78, 0.11, 6),
    "lexicon": (0.6, 0.2, 20),
    "weak": (0.54, 0.2, 20),
    "random": (0.5, 0.09, 20),
    "flat": (0.5, 0.14, 20),
    "flat_twin": (0.5, 0.09, 20),
    "flat_triplet": (0.5, 0.14, 20),
}


def population(count: int) -> dict[str, pl.DataFrame]:
    """Each method's scores on so many mosaics."""
    random, mosaics, removals = np.random.default_rng(0), [], []
    values: dict[str, list[list[float]]] = {name: [] for name in METHODS}
    for number in range(count):
        segments = np.repeat(np.arange(4), 2 + random.poisson(22, 4))
        signs = np.where(np.take(CLASSES, segments) == 0, 1.0, -1.0)
        weights = signs * (random.lognormal(-0.6, 1.1, len(signs)) - 0.4)
        noise = random.standard_normal(len(signs)) * weights.std() * random.lognormal(-0.4, 0.3)
        example = Example(segments, "", np.empty((0, 2)), segments, (0,))
        kept = draw_masks(example, len(WAYS) * MASKS, number)
        sums = (kept - 0.5) @ weights / np.linalg.norm(weights / 2)
        outputs = np.tanh(sums + random.normal(0, random.uniform(0.3, 0.9), len(sums)))
        shared = {"mosaic": number, "target": 0, "segments": segments.tolist()}
        by_way = dict(zip(WAYS, outputs.reshape(len(WAYS), -1).tolist(), strict=True))
        removals.append({**shared, "kept": kept.ravel().tolist(), **by_way})
        mosaics.append(
            {**shared, "classes": CLASSES, "rows": list(range(4 * number, 4 * number + 4))}
        )
        for name, method in METHODS.items():
            values[name].append(method(weights, signs, noise).tolist())
    table, removed = pl.DataFrame(mosaics), pl.DataFrame(removals, schemas.REMOVALS.columns)
    scores = {}
    for name, found in values.items():
        attributions = removed.select("mosaic", "target", values=pl.Series(found))
        scores[name] = with_word_test(
            score_attributions(attributions, table), [attributions], removed
        )
    return scores


def draw(scores: Mapping[str, pl.DataFrame], sizes: Mapping[str, Any], seed: int) -> Standings:
    chosen = np.random.default_rng(seed).choice(scores["good"].height, 50, replace=False)
    sizes = {**sizes, **dict.fromkeys(("chance", "random", "lexicon", "paint"), (50, 0.5))}
    costs = {"model_calls": 1, "converged": True, "completeness_error": 0.0}
    drawn = {
        name: scores[name][chosen[:count]].with_columns(seconds=pl.lit(seconds), **costs)
        for name, (count, seconds) in sizes.items()
    }
    shared = {"task": "t", "model": "m", "design": "main", "mosaics": 50, "file": "unread"}
    arms = [Arm(variant=name, method=name, **shared) for name in drawn]
    return Standings.compare(arms, drawn, {"classes": ["a", "b"]})


def by_corrected_tests_alone(standings: Standings) -> str | None:
    """The plainer rule: no limit on an unsure lead, and no allowance for paint."""
    rows, is_ahead = standings.rows, standings.is_ahead
    methods = [name for name, row in rows.items() if not row["control"]]
    qualified = [
        name
        for name in methods
        if rows[name]["mosaics"] >= 20
        and all(is_ahead(name, control, "word_test") for control in rows.keys() - set(methods))
        and not any(is_ahead(other, name, "word_test") for other in methods)
    ]
    leaders = [a for a in qualified if not any(is_ahead(b, a) for b in qualified)]
    return min(leaders, key=lambda name: rows[name]["seconds_per_mosaic"], default=None)


def verdicts(scores: Mapping[str, pl.DataFrame], runs: int) -> Iterator[dict[str, Any]]:
    truth = {name: table["word_test"].to_numpy().mean() for name, table in scores.items()}
    for scenario, sizes in SCENARIOS.items():
        tested, ours, plainer = next(iter(sizes)), [], []
        for standings in (draw(scores, sizes, seed) for seed in range(runs)):
            ours.append((judge(standings, {})["best"] or {}).get("variant"))
            plainer.append(by_corrected_tests_alone(standings))
        yield {
            "scenario": scenario,
            "true_gap": truth["good"] - truth[tested],
            "named": ours.count(tested) / runs,
            "no_verdict": ours.count(None) / runs,
            "named_by_plainer_rule": plainer.count(tested) / runs,
        }


def tier_faults(runs: int) -> Iterator[dict[str, Any]]:
    """How often the tiers mislead, where each score is normal about its method's true mean."""
    random, found = np.random.default_rng(0), []
    for _ in range(runs):
        of_mosaic, scores = random.normal(0, 0.03, 20), {}
        for name, (mean, spread, count) in TIERED.items():
            values = (of_mosaic[:count] + random.normal(mean, spread, count)).clip(0, 1)
            table = pl.DataFrame({"mosaic": range(count), "textfocus": values})
            scores[name] = table.with_columns(rows=pl.concat_list("mosaic"))
        means = {name: score_interval(table) for name, table in scores.items()}
        found.append(tiers(means, compare_methods(scores)))
    tier = pl.DataFrame(found)
    lowest_equal = tier.select("flat", "flat_twin", "flat_triplet").max_horizontal()
    faults = {
        "a fair method on 6 mosaics shares a tier with noise": tier["fair"] >= tier["random"],
        "noise stands above one of three equal methods": tier["random"] < lowest_equal,
        "the two best, which are equal, are parted": tier["best"] != tier["best_twin"],
    }
    return ({"fault": fault, "share": happened.mean()} for fault, happened in faults.items())


def coverage(scores: pl.DataFrame, runs: int) -> Iterator[dict[str, Any]]:
    random, truth = np.random.default_rng(0), scores["word_test"].mean()
    for size in (50, 20, 8, 5):
        samples = (scores[random.choice(scores.height, size, replace=False)] for _ in range(runs))
        intervals = (score_interval(sample, "word_test", least=-1) for sample in samples)
        covered = np.mean([one.low <= truth <= one.high for one in intervals])
        yield {"mosaics": size, "true_score": truth, "covered": float(covered)}


def main() -> None:
    options = harness.parse_options(__doc__, "verdict_rule", population=4000, runs=300)
    scores = population(options.population)
    harness.collect(coverage(scores["good"], 10 * options.runs), options.out / "coverage.csv")
    harness.collect(verdicts(scores, options.runs), options.out / "verdicts.csv")
    harness.collect(tier_faults(options.runs), options.out / "tiers.csv")


if __name__ == "__main__":
    main()
