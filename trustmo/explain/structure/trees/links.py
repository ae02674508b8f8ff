"""How a sum of leaves becomes a model's output."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import expit, softmax

from trustmo.core.arrays import Floats


class Link(NamedTuple):
    """`apply` gives the outputs and their slopes in the margins.

    `unit` is that of one margin, or None where it is the unit of the model's output.
    """

    unit: str | None
    apply: Callable[[Floats], tuple[Floats, Floats]]


def _identity(margins: Floats) -> tuple[Floats, Floats]:
    return margins, np.ones_like(margins)


def _logistic(margins: Floats) -> tuple[Floats, Floats]:
    p = expit(margins)
    return p, p * (1 - p)


def _softmax(margins: Floats) -> tuple[Floats, Floats]:
    p = softmax(margins, axis=1)
    return p, 2 * p * (1 - p)


def _exp(margins: Floats) -> tuple[Floats, Floats]:
    amounts = np.exp(margins)
    return amounts, amounts


def _softplus(margins: Floats) -> tuple[Floats, Floats]:
    return np.logaddexp(0, margins), expit(margins)


def _square(margins: Floats) -> tuple[Floats, Floats]:
    return margins * np.abs(margins), 2 * np.abs(margins)


IDENTITY = Link(None, _identity)
RAW_LOG_ODDS = Link("log-odds", _identity)
LOGISTIC = Link("log-odds", _logistic)
SOFTMAX = Link("margin", _softmax)
EXP = Link("margin", _exp)
SOFTPLUS = Link("margin", _softplus)
SQUARE = Link("margin", _square)
