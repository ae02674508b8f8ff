"""The functions that turn a model's raw scores into its outputs."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, log_expit, softmax

from trustmo.core.arrays import Floats
from trustmo.models.model import OutputKind


@dataclass(frozen=True)
class Link:
    """`apply` gives every output; `slope` gives one output's derivative in every score."""

    apply: Callable[[Floats], Floats]
    slope: Callable[[Floats, int], Floats]


def _identity(scores: Floats) -> Floats:
    return scores


def _identity_slope(scores: Floats, target: int) -> Floats:
    slope = np.zeros_like(scores)
    slope[:, target] = 1
    return slope


def _exp_slope(scores: Floats, target: int) -> Floats:
    return np.exp(scores)


def _signed(scores: Floats) -> Floats:
    return np.hstack([-scores, scores])


def _signed_slope(scores: Floats, target: int) -> Floats:
    return np.full_like(scores, 1 if target else -1)


def _margin(scores: Floats) -> Floats:
    return scores - scores[:, ::-1]


def _margin_slope(scores: Floats, target: int) -> Floats:
    return _margin(_identity_slope(scores, target))


def _sigmoid(scores: Floats) -> Floats:
    return expit(_signed(scores))


def _sigmoid_slope(scores: Floats, target: int) -> Floats:
    return expit(scores) * expit(-scores) * _signed_slope(scores, target)


def _signed_softmax(scores: Floats) -> Floats:
    return _sigmoid(2 * scores)


def _signed_softmax_slope(scores: Floats, target: int) -> Floats:
    return 2 * _sigmoid_slope(2 * scores, target)


def _softmax(scores: Floats) -> Floats:
    return softmax(scores, axis=1)


def _softmax_slope(scores: Floats, target: int) -> Floats:
    shares = _softmax(scores)
    slope = -shares * shares[:, [target]]
    # The same as p(1 - p), which would round to 0 for a confident prediction.
    slope[:, target] = 0
    slope[:, target] = -slope.sum(axis=1)
    return slope


def _one_vs_rest(scores: Floats) -> Floats:
    return _softmax(log_expit(scores))


def _one_vs_rest_slope(scores: Floats, target: int) -> Floats:
    return _softmax_slope(log_expit(scores), target) * expit(-scores)


def possible_links(kind: OutputKind, score_count: int) -> list[Link]:
    """The links that could give this kind of output from this many scores."""
    identity = Link(_identity, _identity_slope)
    if kind == "value":
        return [identity, Link(np.exp, _exp_slope)]
    if kind == "score":
        return [
            {1: Link(_signed, _signed_slope), 2: Link(_margin, _margin_slope)}.get(
                score_count, identity
            )
        ]
    if score_count == 1:
        return [Link(_sigmoid, _sigmoid_slope), Link(_signed_softmax, _signed_softmax_slope)]
    return [Link(_softmax, _softmax_slope), Link(_one_vs_rest, _one_vs_rest_slope)]


def _with_complement(scores: Floats) -> Floats:
    return np.hstack([1 - scores, scores])


def module_links(kind: OutputKind) -> list[Link]:
    """The same for a module, which may end in its own sigmoid or softmax."""
    links = [Link(_identity, _identity_slope), *possible_links(kind, 1), *possible_links(kind, 2)]
    return [*links, Link(_with_complement, _signed_slope)]
