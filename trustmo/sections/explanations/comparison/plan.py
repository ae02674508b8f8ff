"""What a comparison will run, checked before any long work."""

from dataclasses import dataclass, replace

import pandas as pd

from trustmo.core.errors import TrustmoError, described
from trustmo.explain.context import ExplanationContext
from trustmo.explain.custom import CustomExplainer
from trustmo.explain.selection import SelectedMethods, build_methods, requested
from trustmo.models.model import Model
from trustmo.sections.explanations.options import ExplanationOptions


@dataclass(frozen=True)
class Plan:
    options: ExplanationOptions
    context: ExplanationContext
    methods: SelectedMethods
    errors: dict[str, str]

    @classmethod
    def of(
        cls, options: ExplanationOptions, model: Model, table: pd.DataFrame, seed: int
    ) -> "Plan":
        # Here, so that an audit of fairness alone does not load pymoo.
        from trustmo.optimize.algorithms.registry import checked_algorithm

        checked_algorithm(options.algorithm)
        context = ExplanationContext.of(model, table, options.background, options.target, seed)
        methods = build_methods(requested(options.explainers), context)
        errors = {}
        for name, explain in methods.baselines.items():
            try:
                if isinstance(explain, CustomExplainer):
                    explain.try_out(context)
            except TrustmoError as error:
                errors[name] = described(error)
        working = {
            name: explain for name, explain in methods.baselines.items() if name not in errors
        }
        fixed = [e.fixed_class for e in working.values() if isinstance(e, CustomExplainer)]
        if len(model.classes or ()) > 2:
            # Of three or more classes, one's attributions do not give another's, so all follow.
            target = next((index for index in fixed if index is not None), context.target)
            context = replace(context, target=target)
        return cls(options, context, replace(methods, baselines=working), errors)

    @property
    def with_mofae(self) -> bool:
        return "mofae" in self.methods.names
