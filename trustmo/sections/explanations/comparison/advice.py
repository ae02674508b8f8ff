"""Answers "which explainer should I trust for this model?" by a fixed rule."""

from collections.abc import Sequence

from trustmo.core.text import amount, listing, number, percent
from trustmo.explain.methods import method_title
from trustmo.measures.qualities import FAITHFUL
from trustmo.results.choosing import PairedTest, Recommendation
from trustmo.results.explanations import MethodScore

# A shorter method takes the place of the most faithful one only within these shares of it.
_FAITHFULNESS, _LENGTH, _SENSITIVITY, _DELETION = 0.98, 0.85, 1.1, 0.95
# Below this many explained rows, the title says that the lead is unsure.
_FEW_ROWS = 10


def recommend(scores: Sequence[MethodScore], tests: Sequence[PairedTest]) -> Recommendation:
    real = [s for s in scores if s.method != "random" and s.means["faithfulness"].defined]
    if not real:
        detail = "No method's faithfulness could be measured."
        return Recommendation(method=None, title="No explainer can be recommended", detail=detail)
    best = max(real, key=lambda score: round(_mean(score, "faithfulness"), 9))
    lead = f"{_name(best)} is the most faithful, at {number(_mean(best, 'faithfulness'), 3)}"
    if _mean(best, "faithfulness") < FAITHFUL:
        detail = f"{lead}, so it accounts for under half of what removing features does."
        return Recommendation(
            method=None, title="No explainer tracks this model well", detail=detail
        )

    def differs(other: MethodScore, quality: str) -> bool:
        pair = {best.method, other.method}
        return any(
            t.quality == quality and {t.first, t.second} == pair and t.p_value < 0.05 for t in tests
        )

    others = [score for score in real if score is not best]
    level = [_name(score) for score in others if not differs(score, "faithfulness")]
    words = [f"{lead}; these rows cannot tell it from {listing(level)}." if level else f"{lead}."]
    shorter = [s for s in others if _can_replace(s, best) and differs(s, "effective_features")]
    chosen = min(shorter, key=lambda score: _mean(score, "effective_features"), default=best)
    if chosen is not best:
        kept = percent(_mean(chosen, "faithfulness") / _mean(best, "faithfulness"))
        own, longer = (number(_mean(s, "effective_features"), 1) for s in (chosen, best))
        words.append(
            f"{_name(chosen)} keeps {kept} of that with {own} effective features against {longer}, "
            f"so it is easier to read. Use {_name(best)} where small effects matter."
        )
    elif others:
        words.append("No other method is clearly shorter while about as faithful and steady.")
    words += _independent_check(real, chosen) if others else ["No other method was scored."]
    title = f"Use {_name(chosen)} to explain this model"
    if len(best.by_row["faithfulness"]) < _FEW_ROWS:
        title = f"{_name(chosen)} leads, but too few rows were explained to be sure"
    return Recommendation(method=chosen.method, title=title, detail=" ".join(words))


def _can_replace(score: MethodScore, best: MethodScore) -> bool:
    deletion = _mean(best, "deletion")
    # Written with "not", so that a sensitivity that is undefined for all bars nobody.
    return (
        _mean(score, "faithfulness") >= _FAITHFULNESS * _mean(best, "faithfulness")
        and _mean(score, "effective_features") <= _LENGTH * _mean(best, "effective_features")
        and not _mean(score, "sensitivity") > _SENSITIVITY * _mean(best, "sensitivity")
        and _mean(score, "deletion") >= deletion - (1 - _DELETION) * abs(deletion)
    )


def _independent_check(real: Sequence[MethodScore], chosen: MethodScore) -> list[str]:
    first = max([chosen, *real], key=lambda score: round(_mean(score, "deletion"), 9))
    if first is chosen:
        return [f"{_name(chosen)} also leads on deletion, which no method optimises."]
    return [
        f"On deletion, which no method optimises, {_name(first)} leads: "
        f"{amount(_mean(first, 'deletion'))} against {amount(_mean(chosen, 'deletion'))}."
    ]


def _mean(score: MethodScore, quality: str) -> float:
    return score.means[quality].value


def _name(score: MethodScore) -> str:
    return method_title(score.method)
