"""Answers "which explainer should I trust for this model?", and says what decided it."""

from collections.abc import Iterator, Sequence
from itertools import permutations

from trustmo.core.text import listing, number
from trustmo.measures.qualities import FAITHFUL, QUALITIES, score_text
from trustmo.results.choosing import Recommendation
from trustmo.results.explanations import MethodScore
from trustmo.sections.explanations.comparison.ranking import MARGINS, Ranking
from trustmo.sections.explanations.titles import title

_BETTER = {
    "faithfulness": "is more faithful",
    "effective_features": "is shorter",
    "sensitivity": "is steadier",
    "deletion": "scores higher on deletion",
}


def recommend(scores: Sequence[MethodScore]) -> Recommendation:
    scored = [score for score in scores if score.means["faithfulness"].defined]
    real = [score for score in scored if score.method != "random"]
    if not real:
        detail = "No method's faithfulness could be measured."
        return Recommendation(method=None, title="No explainer can be recommended", detail=detail)
    best = max(real, key=lambda score: round(_faithfulness(score), 9))
    lead = f"{title(best)} is the most faithful, at {number(_faithfulness(best), 3)}"
    if _faithfulness(best) < FAITHFUL:
        detail = f"{lead}, so it accounts for under half of what removing features does."
        return Recommendation(
            method=None, title="No explainer tracks this model well", detail=detail
        )
    ranking = Ranking(scored)
    if any(score.method == "random" for score in ranking.left):
        detail = f"{lead}, but these rows cannot tell any method from noise. Raise n_rows."
        return Recommendation(
            method=None, title="Too few rows were explained to choose an explainer", detail=detail
        )
    return _tie(ranking, lead) if len(ranking.left) > 1 else _choice(ranking, best, lead)


def _choice(ranking: Ranking, best: MethodScore, lead: str) -> Recommendation:
    (chosen,), measure = ranking.left, ranking.wins[0].measure
    beaten = [win.loser for win in ranking.wins if win.winner is chosen]
    rival = min(
        beaten or [win.loser for win in ranking.wins],
        key=lambda other: round(abs(ranking.difference(chosen, other, measure).value), 9),
    )
    gap = ranking.difference(chosen, rival, measure)
    low, high = sorted([abs(gap.low), abs(gap.high)])
    words = [
        f"It is decided by {QUALITIES[measure].title.lower()}: {_ahead(chosen, rival, measure)}, "
        f"a difference of {score_text(low, measure)} to {score_text(high, measure)}."
    ]
    if chosen is best:
        words.append(f"{lead}.")
    else:
        words.append(
            f"{lead}, against {number(_faithfulness(chosen), 3)} for {title(chosen)}, so use "
            f"{title(best)} where small effects matter."
        )
    if measure != "deletion" and ranking.difference(chosen, rival, "deletion").high < 0:
        words.append(f"{_ahead(rival, chosen, 'deletion')}.")
    return Recommendation(
        method=chosen.method,
        title=f"Use {title(chosen)} to explain this model",
        detail=" ".join(words),
        measure=measure,
        rival=rival.method,
        difference=gap,
    )


def _tie(ranking: Ranking, lead: str) -> Recommendation:
    names = listing(title(score) for score in ranking.left)
    why = " ".join(_leads(ranking)) or (
        "On no measure do the intervals show a difference between them that is large enough to "
        "matter."
    )
    return Recommendation(
        method=None,
        title=f"{names} are tied",
        detail=f"{lead}. {why} Every other method is clearly behind.",
        tied=tuple(score.method for score in ranking.left),
    )


def _leads(ranking: Ranking) -> Iterator[str]:
    """For each measure on which one of the tied methods is clearly ahead, one such pair."""
    leads = []
    for measure in MARGINS:
        pairs = (pair for pair in permutations(ranking.left, 2) if ranking.is_ahead(*pair, measure))
        if pair := next(pairs, None):
            leads.append(_ahead(*pair, measure))
    yield from (f"{words}." for words in leads)
    if len(leads) == 1:
        yield f"But its faithfulness may be lower by more than {MARGINS['faithfulness']}."
    elif leads:
        yield "Choose by which matters more to you."


def _ahead(first: MethodScore, second: MethodScore, measure: str) -> str:
    one, other = (score_text(score.means[measure].value, measure) for score in (first, second))
    unit = " effective features" if measure == "effective_features" else ""
    return f"{title(first)} {_BETTER[measure]} than {title(second)}, at {one}{unit} against {other}"


def _faithfulness(score: MethodScore) -> float:
    return score.means["faithfulness"].value
