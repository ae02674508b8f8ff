"""Words how well the model can be explained."""

from collections.abc import Iterator

from trustmo.core.text import listing, number
from trustmo.measures.qualities import FAITHFUL
from trustmo.results.explanations import ExplanationResult, MethodScore
from trustmo.results.findings import Finding
from trustmo.sections.explanations.titles import title, title_in

_GROUP_GAP = 0.1


def explanation_findings(result: ExplanationResult) -> Iterator[Finding]:
    for method, error in result.errors.items():
        yield Finding(
            code="explanations.failed",
            severity="warning",
            title=f"The explainer {title_in(method, result)} failed",
            detail=error,
        )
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
    good = [score for score in scored if _faith(score) >= FAITHFUL]
    if weak := scored[len(good) :]:
        names = listing(title(score) for score in weak)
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
            detail=f"Faithfulness is 1 at best: {_figures(good)}. {result.recommendation.title}.",
        )
    yield from _ignoring_the_model(result)
    yield from _worse_for_groups(result)


def _ignoring_the_model(result: ExplanationResult) -> Iterator[Finding]:
    for check in result.checks:
        if check.randomized_status == "fail" and check.method != "random":
            yield Finding(
                code="explanations.ignores_model",
                severity="warning",
                title=f"{title_in(check.method, result)} fails the randomised-model check",
                detail="When predict is a model with random weights, its attributions change by "
                f"{number(check.randomized_change.value)}, where 0 is not at all and 1 is wholly.",
            )


def _worse_for_groups(result: ExplanationResult) -> Iterator[Finding]:
    for score in result.group_scores:
        worse = score.difference <= -_GROUP_GAP and score.p_value < 0.05
        if worse and score.quality == "faithfulness":
            name = title_in(score.method, result)
            yield Finding(
                code="explanations.group_gap",
                severity="warning",
                title=f"{name} explains the group “{score.group}” less well",
                detail=f"Faithfulness is {number(score.value.value)} on its {score.n} explained "
                f"rows, against {number(score.value.value - score.difference)} on the others.",
                attribute=score.attribute,
                size=-score.difference,
            )


def _faith(score: MethodScore) -> float:
    return score.means["faithfulness"].value


def _figures(scores: list[MethodScore]) -> str:
    return listing(f"{title(score)} {number(_faith(score))}" for score in scores)
