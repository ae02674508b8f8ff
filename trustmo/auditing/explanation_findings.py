"""Words how well the model can be explained."""

from collections.abc import Iterator

from trustmo.core.text import listing, number
from trustmo.results.explanations import ExplanationResult, MethodScore
from trustmo.results.findings import Finding
from trustmo.results.methods import method_title

# Below this correlation an explanation accounts for under half of what removal does.
_FAITHFUL = 0.7


def explanation_findings(result: ExplanationResult) -> Iterator[Finding]:
    real = [score for score in result.method_scores if score.method != "random"]
    scored = sorted((s for s in real if s.means["faithfulness"].defined), key=_faith, reverse=True)
    if not scored:
        notes = dict.fromkeys(score.note for score in real)
        yield Finding(
            code="explanations.undefined",
            severity="warning",
            title="No explanation could be scored",
            detail=f"Faithfulness is {listing(notes)}." if real else "Only noise was run.",
        )
        return
    good = [score for score in scored if _faith(score) >= _FAITHFUL]
    if weak := scored[len(good) :]:
        names = listing(method_title(score.method) for score in weak)
        yield Finding(
            code="explanations.unfaithful",
            severity="warning",
            title=f"Explanations from {names} track this model poorly",
            detail=f"Faithfulness is 1 at best and about 0 for noise: {_figures(weak)}. Their "
            "attributions say little about what happens when features are removed.",
        )
    if good:
        yield Finding(
            code="explanations.faithful",
            severity="clear",
            title="The model's decisions can be explained faithfully",
            detail=f"Faithfulness is 1 at best: {_figures(good)}.",
        )


def _faith(score: MethodScore) -> float:
    return score.means["faithfulness"].value


def _figures(scores: list[MethodScore]) -> str:
    return listing(f"{method_title(score.method)} {number(_faith(score))}" for score in scores)
