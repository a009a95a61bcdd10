"""The paper's estimator: KernelSHAP's regression, on one level's own draws.

Each draw is weighted by the Shapley kernel over its sampling probability (Leverage SHAP, arXiv
2410.01917). Other levels' coalitions follow other distributions, and would bias it.
"""

import numpy as np

from textfocus.methods.shapley.game import Estimate, Game
from textfocus.methods.shapley.samples import pair_count


def regression_values(game: Game, grouping: np.ndarray, draws: np.ndarray) -> Estimate:
    groups = draws.shape[1]
    full, empty = game(np.array([[True], [False]]).repeat(len(grouping), axis=1))
    even_share = (full - empty) / groups
    sizes = draws.sum(1)
    drawn = np.bincount(sizes)[sizes]
    weights = np.where(2 * sizes == groups, 0.5, 1) / (sizes * (groups - sizes) * drawn)

    # Centred, the fit is free, and finds each group's departure from an even share.
    design = draws - sizes[:, None] / groups
    odd_part = (game(draws[:, grouping]) - game(~draws[:, grouping])) / 2
    response = odd_part - (sizes[:, None] - groups / 2) * even_share
    weighted = design.T * weights
    solver = np.linalg.pinv(weighted @ design, rcond=1e-10, hermitian=True) @ weighted
    departures = solver @ response

    # The sandwich estimate, corrected for leverage and for drawing without replacement.
    leverage = np.einsum("dg,gd->d", design, solver)
    undrawn = [1 - int(n) / pair_count(groups, int(s)) for n, s in zip(drawn, sizes, strict=True)]
    noise = (response - design @ departures) ** 2 * (undrawn / (1 - leverage).clip(1e-6))[:, None]
    return Estimate(even_share + departures, np.sqrt(solver**2 @ noise))
