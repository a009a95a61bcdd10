"""The quantitative claims of both papers, each beside what this run measured.

Each function `*_claims` yields those that one experiment can test, whether or not it has run.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from math import inf
from pathlib import Path

import polars as pl

from textfocus.core.tables import table_of
from textfocus.experiments.baselines.analysis import lead_over_others
from textfocus.experiments.comparisons import difference, interval_of, means_of, notes_of
from textfocus.experiments.completeness import STRICT
from textfocus.experiments.completeness.analysis import share_complete
from textfocus.experiments.evidence import (
    ABOVE_ZERO,
    AROUND,
    BELOW_ONE,
    EMOTION,
    IMDB,
    PAPER_BASELINES,
    SST2,
    STATED,
    Claim,
    Evidence,
    Finding,
    near,
)
from textfocus.experiments.phrase_evaluation.analysis import BACKGROUND_CLAIMS
from textfocus.experiments.phrases import EXPLAINER_TITLES
from textfocus.experiments.phrases.records import EXPLANATIONS
from textfocus.experiments.runtime.analysis import PAPER_BACKGROUND_TEXTS
from textfocus.experiments.stability.analysis import STABILITY
from textfocus.methods.registry import METHODS
from textfocus.ranking.arms import Arm
from textfocus.stats.intervals import (
    NO_INTERVAL,
    Interval,
    mean_interval,
    share_interval,
    spread_ratio,
)
from textfocus.tasks.settings import TaskSettings

# The figures that the papers state.
_ACCURACY = {SST2: 0.989, EMOTION: 0.925, IMDB: 0.928}
_SCORES = {
    "integrated_gradients": {SST2: 0.918, EMOTION: 0.943, IMDB: 0.830},
    "lime": {SST2: 0.902, EMOTION: 0.845, IMDB: 0.852},
}
_NEAR_CHANCE = ("gradient", "gradient_x_activation", "deeplift", "gradient_shap")
_PAPER_SECONDS = {"partition_shap": 2, "grammar_shap": 183, "additive_kernel_shap": 3554}

# What may explain a difference from them.
_WHY_ACCURACY = "The paper may have used training rows: sensitivity.csv has the accuracy on those."
_WHY_SCORE = {
    "integrated_gradients": "The paper may have used training rows: see sensitivity.csv.",
    "lime": "The lasso's strength moves it: see sensitivity.csv.",
    "gradient_shap": "Its noise and samples, which the paper omits, move it: see sensitivity.csv.",
}
_WHY_INCOMPLETE = {
    "integrated_gradients": "An absolute tolerance, or the cap on nodes, ends some paths earlier.",
    "deeplift": "Captum applies no rule to DistilBERT: see deeplift_full in completeness.csv.",
    "gradient_shap": "Its samples are capped, and its error falls only with their square root.",
}

_EXPONENT_MARGIN = 0.1
_SMALLEST, _LARGEST = (pl.col("size") == edge for edge in (pl.min("size"), pl.max("size")))
_IS_SEP = pl.col("separator") == "sep"


def tabulate(
    tasks: dict[str, TaskSettings], arms: dict[str, list[Arm]], files: list[Path]
) -> dict[str, pl.DataFrame]:
    """Judge every claim by the `arms` and `files` of the ranking and the experiments that ran."""
    evidence = Evidence(tasks, arms, files)
    of_textfocus = [ranking_claims, baselines_claims, randomised_model_claims, wrong_labels_claims]
    of_textfocus += [stability_claims, order_claims, completeness_claims, variance_claims]
    sources = (*of_textfocus, runtime_claims, phrase_evaluation_claims)
    return {"claims": table_of([claim.row() for claims in sources for claim in claims(evidence)])}


def ranking_claims(evidence: Evidence) -> Iterator[Claim]:
    for setup, accuracy in _ACCURACY.items():
        yield evidence.find("ranking", setup).claim(
            "Section IV-B",
            f"Accuracy on {setup.title}",
            f"{accuracy}",
            near(accuracy, STATED),
            _accuracy,
            _WHY_ACCURACY,
        )
        for method in (*_SCORES, *_NEAR_CHANCE):
            score = _SCORES.get(method, {}).get(setup)
            yield evidence.ranked(setup, method).claim(
                "Figure 7",
                f"{METHODS[method].title} on {setup.title}",
                f"{score:.3f}" if score else "around 0.5",
                near(score, STATED) if score else near(0.5, AROUND),
                interval_of,
                _WHY_SCORE.get(method),
            )
    on_imdb, on_sst2 = (evidence.ranked(s, "gradient_x_activation") for s in (IMDB, SST2))
    yield on_imdb.beside(on_sst2).claim(
        "Section VI-B",
        "Gradient × activation's spread on IMDB over that on SST-2",
        "below 1",
        BELOW_ONE,
        lambda imdb, sst2: spread_ratio(means_of(imdb), means_of(sst2)),
    )


def _accuracy(*arms: Arm) -> Interval:
    tally = notes_of(max(arms, key=lambda arm: arm.mosaics))["tally"]
    return share_interval(tally["correct"], tally["classified"])


def baselines_claims(evidence: Evidence) -> Iterator[Claim]:
    for method, token in PAPER_BASELINES.items():
        for setup in (SST2, EMOTION, IMDB):
            subject = f"{METHODS[method].title} on {setup.title}"
            claim = f"{subject}: {token.upper()}'s lead over the other baselines"
            found = evidence.find("baselines", setup, method)
            yield found.claim(
                "Figure 6", claim, "above 0", ABOVE_ZERO, partial(_baselines_lead, token)
            )


def _baselines_lead(token: str, *arms: Arm) -> Interval:
    named = [arm for arm in arms if arm.baseline == token]
    return lead_over_others(named[0], arms) if named else NO_INTERVAL


def randomised_model_claims(evidence: Evidence) -> Iterator[Claim]:
    yield evidence.checked("randomised_model", SST2).claim(
        "Figure 3",
        "Score on a randomised model",
        "0.51",
        near(0.51, STATED),
        lambda _, randomised, *others: interval_of(randomised),
    )


def wrong_labels_claims(evidence: Evidence) -> Iterator[Claim]:
    claim = partial(evidence.checked("wrong_labels", EMOTION).claim, "Figure 4")
    yield claim(
        "Score on wrongly classified rows", "above 0.5", (0.5, inf), lambda _, one: interval_of(one)
    )
    yield claim("Lead of correct rows over wrong ones", "above 0", ABOVE_ZERO, difference)
    yield claim(
        "Spread on correct rows over that on wrong ones",
        "below 1",
        BELOW_ONE,
        lambda correct, wrong: spread_ratio(means_of(correct), means_of(wrong)),
    )


def stability_claims(evidence: Evidence) -> Iterator[Claim]:
    claim = partial(evidence.checked("stability", SST2).claim, "Figure 5")
    yield claim(
        "SAS with SEP",
        "around 0.9",
        near(0.9, AROUND),
        lambda arm: mean_interval(_sas_by_text(arm, _IS_SEP)["sas"], limits=(0, 1)),
        "The paper does not give RBO's p, and SAS depends on it.",
    )
    yield claim(
        "SAS at the largest size minus that at the smallest",
        "none",
        near(0, AROUND),
        lambda arm: _sas_lead(arm, _LARGEST & ~_SMALLEST, _SMALLEST),
    )
    yield claim(
        "SEP's lead in SAS over the other separators",
        "above 0",
        ABOVE_ZERO,
        lambda arm: _sas_lead(arm, _IS_SEP, ~_IS_SEP),
    )
    yield claim(
        "Spread of SAS at the largest size over that at the smallest",
        "below 1",
        BELOW_ONE,
        lambda arm: spread_ratio(
            *(
                _sas_by_text(arm, size & _IS_SEP)["sas"]
                for size in (_LARGEST & ~_SMALLEST, _SMALLEST)
            )
        ),
    )


def _sas_by_text(arm: Arm, which: pl.Expr) -> pl.DataFrame:
    rows = STABILITY.read(arm.file).filter(which).drop_nulls("sas")
    return rows.group_by("text").agg(pl.col("sas").mean()).sort("text")


def _sas_lead(arm: Arm, first: pl.Expr, second: pl.Expr) -> Interval:
    pairs = _sas_by_text(arm, first).join(_sas_by_text(arm, second), on="text").sort("text")
    return mean_interval(pairs["sas"] - pairs["sas_right"])


def order_claims(evidence: Evidence) -> Iterator[Claim]:
    yield evidence.checked("order", SST2).claim(
        "Section VII",
        "Change when the texts' order is reversed",
        "none",
        near(0, STATED),
        lambda drawn, reverse: difference(reverse, drawn),
    )


def completeness_claims(evidence: Evidence) -> Iterator[Claim]:
    for method in PAPER_BASELINES:
        claim = f"{METHODS[method].title} on SST-2: share of mosaics within 1% completeness error"
        yield _nearest_to_paper(evidence, method).claim(
            "Equation 8", claim, "all", (1 - AROUND, inf), share_complete, _WHY_INCOMPLETE[method]
        )


def _nearest_to_paper(evidence: Evidence, method: str) -> Finding:
    """Prefer an arm without an absolute tolerance, since the paper stops by relative error."""
    strict = [arm for arm in evidence.arms.get("completeness", ()) if arm.setting == STRICT]
    found = replace(evidence, arms={"ranking": strict}).ranked(SST2, method)
    return evidence.ranked(SST2, method) if found.unlike else found


def variance_claims(evidence: Evidence) -> Iterator[Claim]:
    centre = exponent = NO_INTERVAL
    unlike: str | None = "Not run: see the target variance."
    if (table := evidence.table("variance")) is not None:
        centre, unlike = mean_interval(table["mean"]), None
        fit = table.select("exponent", "exponent_low", "exponent_high").row(0)
        exponent = Interval(fit[0], fit[1], fit[2], table.height)
    source = "TextFocus, Figure 8"
    yield Claim(
        source, "Mean score of random attributions", "0.5", near(0.5, STATED), centre, None, unlike
    )
    yield Claim(
        source,
        "Power of λ that their spread follows",
        "−1",
        near(-1, _EXPONENT_MARGIN),
        exponent,
        unlike=unlike,
        why="The variance falls as 1/λ, so the standard deviation as 1/√λ: see variance.csv.",
    )


def runtime_claims(evidence: Evidence) -> Iterator[Claim]:
    """A time counts as the paper's if it lies within a factor of two of it."""
    files = [path for path in evidence.files if path.match("explanations/*/rows/*.parquet")]
    not_run = None if files else "Not run: see the target runtime."

    def costs(explainer: str) -> pl.DataFrame:
        tables = [EXPLANATIONS.read(path) for path in files if path.stem == explainer]
        return pl.concat([pl.DataFrame(schema=EXPLANATIONS.columns), *tables])

    for explainer, seconds in _PAPER_SECONDS.items():
        yield Claim(
            "GrammarSHAP, Table 1",
            f"{EXPLAINER_TITLES[explainer]}'s seconds for a text",
            f"{seconds:,}",
            (seconds / 2, seconds * 2),
            mean_interval(costs(explainer)["seconds"], limits=(0, inf)),
            unlike=not_run or "Other hardware, texts and budgets than the paper's.",
        )
    masking, swapping = (
        costs(name).select(pl.col("seconds") / pl.col("model_calls")).to_series()
        for name in ("grammar_shap", "additive_kernel_shap")
    )
    texts = max(
        (EXPLANATIONS.notes(f)["settings"].get("background_texts", 0) for f in files), default=0
    )
    fewer = f"A background of {texts} texts, not {PAPER_BACKGROUND_TEXTS}."
    yield Claim(
        "GrammarSHAP, Section 3.2",
        "A coalition's time with a background set over that with MASK",
        "60",
        (30, 120),
        mean_interval(texts * swapping / masking),
        unlike=not_run or (None if texts == PAPER_BACKGROUND_TEXTS else fewer),
    )


def phrase_evaluation_claims(evidence: Evidence) -> Iterator[Claim]:
    table = evidence.table("background_claims")
    for measure, (claim, agrees) in BACKGROUND_CLAIMS.items():
        measured, model = NO_INTERVAL, None
        unlike: str | None = "Not run: see the target phrase_evaluation."
        if table is not None:
            row = table.row(by_predicate=pl.col("measure") == measure, named=True)
            measured = Interval(row["difference"], row["ci_low"], row["ci_high"], row["texts"])
            model = row["model"]
            unlike = None if model.endswith(SST2.model) else "Another model than the paper's."
        yield Claim(
            "GrammarSHAP, Section 3.2",
            f"A background set {claim}",
            "above 0" if agrees == ABOVE_ZERO else "below 0",
            agrees,
            measured,
            model,
            unlike,
        )
