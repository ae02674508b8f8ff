"""Runs the fairness part of an audit."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from trustmo.core.arrays import Floats
from trustmo.core.bands import checked_bands
from trustmo.core.errors import ModelError, described
from trustmo.core.groups import Groups, build_groups
from trustmo.core.rows import Rows
from trustmo.core.strata import Strata, build_strata
from trustmo.fairness.assess import Assessment
from trustmo.fairness.causal import CausalGraph
from trustmo.fairness.features.people import People
from trustmo.fairness.features.run import families, with_features
from trustmo.fairness.options import FairnessOptions
from trustmo.models.model import Model
from trustmo.models.outcomes import Decisions, Outcomes
from trustmo.results.fairness import FairnessResult
from trustmo.results.findings import Finding
from trustmo.sections.fairness.findings.data import data_findings, unsearched_columns
from trustmo.sections.fairness.findings.disparities import gap_findings
from trustmo.sections.fairness.findings.evidence import deeper_findings
from trustmo.sections.fairness.findings.missing import missing_findings


@dataclass(frozen=True)
class FairnessPlan:
    """Who is compared with whom, checked before any long work."""

    options: FairnessOptions
    attributes: Sequence[Groups]
    strata: Strata | None
    graph: CausalGraph | None
    columns: Mapping[str, pd.Series]
    bands: Mapping[str, Sequence[float]]

    @classmethod
    def of(
        cls,
        rows: Rows,
        options: FairnessOptions,
        sensitive: Any,
        legitimate: Any,
        bands: Mapping[str, Sequence[float]] | None,
        intersections: bool | Sequence[Sequence[str]],
        graph: Any,
        row_counts: Floats | None = None,
    ) -> "FairnessPlan":
        columns = rows.columns(sensitive, "sensitive_features")
        alike = (
            {} if legitimate is None else rows.columns(legitimate, "legitimate_features", "stratum")
        )
        edges = checked_bands(bands, [*columns, *alike])
        attributes = build_groups(columns, edges, intersections, row_counts, options.unknowns)
        options.references(attributes)
        if graph is not None and not isinstance(graph, CausalGraph):
            graph = CausalGraph(graph)
        strata = build_strata(alike, edges, attributes, row_counts) if alike else None
        return cls(options, attributes, strata, graph, columns, edges)

    def run(
        self, outcomes: Outcomes, features: pd.DataFrame | None, model: Model | None, seed: int
    ) -> tuple[FairnessResult, list[Finding]]:
        names = [groups.name for groups in self.attributes if len(groups.parts) == 1]
        inputs = None if model is None else list(map(str, model.columns))
        checks = () if self.graph is None else tuple(self.graph.checks(names, inputs))
        people = None if features is None else People.of(features, outcomes, self.attributes, seed)
        further = [] if people is None else families(people, model)
        assessment = Assessment(outcomes, self.attributes, self.options, self.strata, further)
        result = assessment.result().model_copy(update={"checks": checks})
        findings = [] if people is None else unsearched_columns(people.unsearched)
        try:
            if people is not None:
                result = with_features(result, people, model, assessment.tolerance)
        except ModelError as error:
            assert people is not None
            result = with_features(result, people, None, assessment.tolerance)
            title = (
                "The model failed on altered rows, so flips and shares of the gap were not measured"
            )
            findings.append(
                Finding(
                    code="probes.failed", severity="warning", title=title, detail=described(error)
                )
            )
        findings += [*gap_findings(result), *deeper_findings(result, self.strata)]
        return result, [*findings, *data_findings(result, outcomes.note), *missing_findings(result)]

    @property
    def settings(self) -> dict[str, Any]:
        return {
            "attributes": [groups.name for groups in self.attributes],
            "limit": self.options.limit,
            "confidence": self.options.confidence,
            "correction": self.options.correction,
            "max_missing": self.options.max_missing,
            "unknown": self.options.unknowns.by_attribute or self.options.unknowns.extra or None,
            "better": self.options.better,
            "reference": self.options.reference or None,
            "bands": self.bands or None,
            "legitimate_features": self.strata and self.strata.columns,
            "causal_graph": self.graph and vars(self.graph),
        }

    def audited_values(self, outcomes: Outcomes) -> Iterator[Any]:
        """All that the figures depend on but the model and its inputs, for the data hash."""
        yield outcomes.classes.labels if isinstance(outcomes, Decisions) else ()
        yield from (outcomes.true, outcomes.weight)
        for groups in self.attributes:
            if len(groups.parts) == 1:
                yield from (groups.name, groups.labels, groups.codes)
        if self.strata:
            yield from ("strata", self.strata.labels, self.strata.codes)
            yield from self.strata.quantities.values()
