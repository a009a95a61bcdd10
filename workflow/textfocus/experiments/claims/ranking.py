"""What Mariotti et al. claim of their models, methods and baselines."""

from collections.abc import Iterator
from functools import partial
from math import inf

from textfocus.experiments.claims.evidence import EMOTION, IMDB, PAPER_BASELINES, SST2, Evidence
from textfocus.experiments.claims.verdicts import ABOVE_ZERO, AROUND, BELOW_ONE, STATED, Claim, near
from textfocus.experiments.studies.arms import Arm
from textfocus.experiments.studies.baselines import lead_over_others
from textfocus.experiments.studies.completeness import share_complete
from textfocus.methods.registry import METHODS
from textfocus.ranking import schemas
from textfocus.stats.intervals import share_interval, spread_ratio
from textfocus.stats.statistics import NO_INTERVAL, Interval

_ACCURACY = {SST2: 0.989, EMOTION: 0.925, IMDB: 0.928}
_SCORES = {
    "integrated_gradients": {SST2: 0.918, EMOTION: 0.943, IMDB: 0.830},
    "lime": {SST2: 0.902, EMOTION: 0.845, IMDB: 0.852},
}
_NEAR_CHANCE = ("gradient", "gradient_x_activation", "deeplift", "gradient_shap")

_WHY_ACCURACY = "The paper may have used training rows: sensitivity.csv has the accuracy on those."
_WHY_SCORE = {
    "integrated_gradients": "Unexplained: sensitivity.csv tests the split and the texts' length.",
    "lime": "The lasso's strength moves it: see sensitivity.csv.",
    "gradient_shap": "Its noise and samples, which the paper omits, move it: see sensitivity.csv.",
}
_WHY_INCOMPLETE = {
    "integrated_gradients": "An absolute tolerance, or the cap on nodes, ends some paths earlier.",
    "deeplift": "Captum applies no rule to DistilBERT: see deeplift_full in completeness.csv.",
    "gradient_shap": "Its samples are capped, and its error falls only with their square root.",
}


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
                Arm.interval,
                _WHY_SCORE.get(method),
            )
    on_imdb, on_sst2 = (evidence.ranked(s, "gradient_x_activation") for s in (IMDB, SST2))
    yield on_imdb.beside(on_sst2).claim(
        "Section VI-B",
        "Gradient × activation's spread on IMDB over that on SST-2",
        "below 1",
        BELOW_ONE,
        lambda imdb, sst2: spread_ratio(imdb.means(), sst2.means()),
    )


def baseline_claims(evidence: Evidence) -> Iterator[Claim]:
    for method, token in PAPER_BASELINES.items():
        title = METHODS[method].title
        for setup in _ACCURACY:
            yield evidence.find("baselines", setup, method).claim(
                "Figure 6",
                f"{title} on {setup.title}: {token.upper()}'s lead over the other baselines",
                "above 0",
                ABOVE_ZERO,
                partial(_lead, token),
            )
        yield evidence.ranked(SST2, method).claim(
            "Equation 8",
            f"{title} on SST-2: share of mosaics within 1% completeness error",
            "all",
            (1 - AROUND, inf),
            share_complete,
            _WHY_INCOMPLETE[method],
        )


def _accuracy(*arms: Arm) -> Interval:
    tally = schemas.SCORES.notes(max(arms, key=lambda arm: arm.mosaics).file)["tally"]
    return share_interval(tally["correct"], tally["classified"])


def _lead(token: str, *arms: Arm) -> Interval:
    named = [arm for arm in arms if arm.baseline == token]
    return lead_over_others(named[0], arms) if named else NO_INTERVAL
