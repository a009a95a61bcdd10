"""What Mosca et al. claim of GrammarSHAP's cost, and of a background set."""

from collections.abc import Iterator, Mapping, Sequence
from math import inf
from pathlib import Path

import polars as pl

from textfocus.experiments.claims.evidence import SST2
from textfocus.experiments.claims.verdicts import ABOVE_ZERO, BELOW_ZERO, Claim, Range
from textfocus.ranking import schemas
from textfocus.ranking.names import EXPLAINER_TITLES
from textfocus.shapley.options import PAPER_BACKGROUND_TEXTS
from textfocus.stats.statistics import NO_INTERVAL, Interval, mean_interval

_SECONDS = {"partition_shap": 2, "grammar_shap": 183, "additive_kernel_shap": 3554}

# For each measure, the claim and what a background set should do to it.
BACKGROUND_CLAIMS: Mapping[str, tuple[str, Range]] = {
    "opposing_phrases_found": ("hides phrases that people label as opposing", BELOW_ZERO),
    "opposing_share": ("gives less weight against the prediction", BELOW_ZERO),
    "separator_share": ("inflates SEP", ABOVE_ZERO),
}


def runtime_claims(explanations: Sequence[Path], background_texts: int) -> Iterator[Claim]:
    not_run = None if explanations else "Not run: see the target runtime."
    for explainer, seconds in _SECONDS.items():
        yield Claim(
            "GrammarSHAP, Table 1",
            f"{EXPLAINER_TITLES[explainer]}'s seconds for a text",
            f"{seconds:,}",
            _within_twofold(seconds),
            mean_interval(_costs(explanations, explainer)["seconds"], limits=(0, inf)),
            unlike=not_run or "Other hardware, texts and budgets than the paper's.",
        )
    masking, swapping = (
        _costs(explanations, name).select(pl.col("seconds") / pl.col("model_calls")).to_series()
        for name in ("grammar_shap", "additive_kernel_shap")
    )
    fewer = f"A background of {background_texts} texts, not {PAPER_BACKGROUND_TEXTS}."
    yield Claim(
        "GrammarSHAP, Section 3.2",
        "A coalition's time with a background set over that with MASK",
        "60",
        _within_twofold(60),
        mean_interval(background_texts * swapping / masking),
        unlike=not_run or (None if background_texts == PAPER_BACKGROUND_TEXTS else fewer),
    )


def background_claims(table: pl.DataFrame | None) -> Iterator[Claim]:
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


def _costs(explanations: Sequence[Path], explainer: str) -> pl.DataFrame:
    none = pl.DataFrame(schema=schemas.EXPLANATIONS.columns)
    return pl.concat(
        [none, *(schemas.EXPLANATIONS.read(p) for p in explanations if p.stem == explainer)]
    )


def _within_twofold(value: float) -> Range:
    return value / 2, value * 2
