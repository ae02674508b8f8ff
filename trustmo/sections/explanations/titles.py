"""What a method is called in one comparison: on trees, SHAP is TreeSHAP."""

from trustmo.explain.methods import METHODS, method_title
from trustmo.results.explanations import ExplanationResult, MethodScore


def title(score: MethodScore) -> str:
    return score.exact_form[0] if score.exact_form else method_title(score.method)


def meaning(score: MethodScore) -> str:
    if score.exact_form:
        return score.exact_form[1]
    return METHODS[score.method].meaning if score.method in METHODS else ""


def title_in(method: str, result: ExplanationResult | None = None) -> str:
    scores = result.method_scores if result else ()
    return next((title(s) for s in scores if s.method == method), method_title(method))
