import numpy as np
import polars as pl
import pytest

from textfocus.experiments.baselines.analysis import tabulate
from textfocus.experiments.comparisons import compare
from textfocus.experiments.completeness.analysis import share_complete

NOISE = np.random.default_rng(0).uniform(-0.02, 0.02, (3, 12))


def test_arms_are_compared_with_their_own_groups_first_on_their_own_prefix(arm_of):
    table = compare(
        [
            arm_of([0.8, 0.6, 0.0], setting="a", mosaics=2),
            arm_of([0.7, 0.5], setting="b"),
            arm_of([0.2, 0.4], setting="a", task="u"),
            arm_of([0.5, 0.7], setting="b", task="u", paired=False),
        ]
    )
    assert table["difference"].to_list() == pytest.approx([None, -0.1, None, 0.3])
    widths = (table["difference_high"] - table["difference_low"]).to_list()
    assert widths[1] == pytest.approx(0, abs=1e-9)
    assert widths[3] > 1


@pytest.mark.parametrize(("later", "confirmed"), [(0.9, True), (0.6, False)])
def test_a_baseline_is_confirmed_only_on_mosaics_that_did_not_choose_it(arm_of, later, confirmed):
    scores = np.array([[0.6] * 12, [0.9] * 6 + [later] * 6, [0.5] * 6 + [0.7] * 6]) + NOISE
    arms = [
        arm_of(row, baseline=token, setting=token)
        for row, token in zip(scores, ("unk", "mask", "pad"), strict=True)
    ]
    [best] = tabulate(arms)["best_baselines"].to_dicts()
    assert (best["baseline"], best["confirmed"]) == ("mask", confirmed)
    assert best["lead"] == pytest.approx(later - 0.65, abs=0.02)


def test_completeness_counts_the_relative_error_not_the_stopping_rule(arm_of):
    arm = arm_of([0.5] * 4, error=pl.Series([0.001, 0.009, 0.011, 5]))
    assert share_complete(arm).mean == 0.5
