"""How sure a saved figure is, recovered from its interval."""

from scipy import special

from trustmo.results.record import Estimate


def critical_z(confidence: float) -> float:
    return float(-special.ndtri((1 - confidence) / 2))


def effective_rows(rate: Estimate, z: float) -> float:
    """The number of rows that gives a rate this Wilson interval."""
    end = rate.low if rate.value > 0.5 else rate.high
    return round(z**2 * end * (1 - end) / (rate.value - end) ** 2, 6)


def chance_of_excess(figure: Estimate, limit: float, confidence: float, is_rate: bool) -> float:
    """The one-sided p-value of a figure so far past a limit, if the truth were at the limit."""
    z, above = critical_z(confidence), figure.value > limit
    if is_rate and 0 < limit < 1:
        rows = effective_rows(figure, z)
        hits, chance = (figure.value, limit) if above else (1 - figure.value, 1 - limit)
        return float(special.betainc(hits * rows, (1 - hits) * rows + 1, chance))
    reach = abs((figure.low if above else figure.high) - figure.value)
    return float(special.ndtr(-z * abs(figure.value - limit) / reach)) if reach else 0.0
