"""Fitness by the additive epsilon indicator, which IBEA, Two_Arch2 and SRA share."""

import numpy as np

from trustmo.core.arrays import Floats, Ints
from trustmo.optimize.selection import normalised

KAPPA = 0.05  # The scaling factor of the IBEA paper.


def epsilon_losses(points: Floats, kappa: float = KAPPA, adaptive: bool = True) -> Floats:
    """`[z, x]` is what z takes from the fitness of x. `adaptive` scales by x's largest indicator."""
    scaled = normalised(points)
    indicator = np.full((len(points), len(points)), -np.inf)
    for column in scaled.T:
        np.maximum(indicator, column[:, None] - column, out=indicator)
    largest = np.abs(indicator).max(axis=0) if adaptive else 1.0
    losses = np.exp(-indicator / (kappa * np.where(largest > 0, largest, 1)))
    np.fill_diagonal(losses, 0)
    return losses


def epsilon_survivors(points: Floats, count: int, kappa: float = KAPPA) -> Ints:
    """Drop the least fit one at a time, each time giving back what it took from the others."""
    losses = epsilon_losses(points, kappa)
    total, alive = losses.sum(axis=0), np.ones(len(points), dtype=bool)
    for _ in range(len(points) - count):
        worst = total.argmax()
        total -= losses[worst]
        total[worst], alive[worst] = -np.inf, False
    return np.flatnonzero(alive)
