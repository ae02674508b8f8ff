"""Describes trustmo's interface as plain data.

To record a release, run this file with that release on the path:

    PYTHONPATH=RELEASE python tests/interface/surface.py RELEASE/docs/api.md > tests/interface/NAME.json

When an internal module that is imported here moves, change the import and not the record.
"""

import inspect
import io
import json
import pickle
import pkgutil
import re
import sys
import warnings
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import get_args

import lightgbm
import numpy as np
import pandas as pd
import xgboost
from jinja2 import defaults, nodes
from jinja2.sandbox import SandboxedEnvironment
from pydantic import BaseModel
from skl2onnx import to_onnx
from sklearn.linear_model import LogisticRegression

import trustmo as tm
from trustmo.auditing.config import Config
from trustmo.cli import main
from trustmo.cli.exits import Exit
from trustmo.explain.methods import METHODS
from trustmo.optimize.algorithms.registry import ALGORITHMS
from trustmo.policy.catalogue import CATALOGUE
from trustmo.report.html import environment as report_environment
from trustmo.report.options import TEMPLATES, TEXTS
from trustmo.sections.registry import pages

STORED = Path(__file__).parents[1] / "stored"
# Enough for every attribute of a result: audit.explanations.example.explanations[].title.
_DEPTH = 4
_BASES = {"BaseEstimator", "ClassifierMixin", "RegressorMixin", "Algorithm"}


def template_environment():
    """The one in which a user's own template runs."""
    return report_environment(SandboxedEnvironment, pages())


def describe(paths, samples):
    """`names` holds sets that may grow, `signatures` parameters, and `values` what must not change."""
    surface = Surface()
    surface.add_api(paths)
    for name, sample in samples.items():
        # What an estimator holds inside its attributes is its own business.
        depth = 1 if hasattr(sample, "get_params") else _DEPTH
        surface.add_object(name, sample, depth)
    surface.add_commands()
    surface.add_keys("recipe", Config)
    surface.add_keys("policy", tm.Policy)
    surface.add_templates()
    surface.names |= {
        "policy metrics": CATALOGUE,
        "explainers": METHODS,
        "algorithms": ALGORITHMS,
        "templates": TEMPLATES,
        "keys of text": TEXTS,
    }
    surface.values |= {f"exit code {code.name}": code.value for code in Exit}
    names = {key: sorted(found) for key, found in surface.names.items() if found}
    return {"names": names, "signatures": surface.signatures, "values": surface.values}


class Surface:
    """Results go by the way to them, such as `audit.fairness.by_group`, so their classes may move."""

    def __init__(self):
        self.names, self.signatures, self.values = defaultdict(set), {}, {}

    def add_api(self, paths):
        for path in paths:
            try:
                found = pkgutil.resolve_name(path)
            except (ImportError, AttributeError):
                continue
            self.names["paths"].add(path)
            if inspect.isclass(found) and issubclass(found, Exception):
                bases = {base.__name__ for base in found.__mro__}
                self.names[f"{path} bases"] = bases - {"object"}
            elif callable(found):
                self.add_signature(path, found)
                if inspect.isclass(found):
                    self.add_object(path, found, 1)
                    # They bring get_params and score, or what pymoo's minimize asks for.
                    self.names[f"{path} bases"] = {b.__name__ for b in found.__mro__} & _BASES

    def add_signature(self, key, function):
        self.signatures[key] = [
            [parameter.name, parameter.kind.name]
            + ([] if parameter.default is parameter.empty else [repr(parameter.default)])
            for parameter in inspect.signature(function).parameters.values()
            if not parameter.name.startswith("_") and parameter.name != "self"
        ]

    def add_object(self, key, value, depth):
        if isinstance(value, pd.DataFrame):
            self.names[f"{key} columns"] |= set(map(str, value.columns))
            self.names[f"{key} index"] |= set(filter(None, value.index.names))
        elif isinstance(value, pd.Series):
            self.names[f"{key} labels"] |= {
                label for label in value.index if isinstance(label, str)
            }
        elif isinstance(value, Mapping):
            self.names[f"{key} keys"] |= set(map(str, value))
            for name, item in value.items():
                if isinstance(item, pd.DataFrame):
                    self.add_object(f"{key}[{name}]", item, depth)
        elif isinstance(value, list | tuple) and not is_ours(type(value)):
            for item in value[:1]:
                self.add_object(f"{key}[]", item, depth)
        elif depth and is_ours(value if inspect.isclass(value) else type(value)):
            for name in public_attributes(value):
                self.add_attribute(key, value, name, depth)

    def add_attribute(self, key, owner, name, depth):
        self.names[key].add(name)
        found = getattr(owner, name, None)
        if inspect.isroutine(found):
            if is_ours(found):
                self.add_signature(f"{key}.{name}", found)
        elif not inspect.isclass(owner):
            # A record's parts are reached from the result itself too.
            self.add_object(
                f"{key}.{name}", found, min(depth - 1, 1) if name == "record" else depth - 1
            )

    def add_commands(self):
        self.names["commands"] = set(main.commands)
        for name, command in {"trustmo": main, **main.commands}.items():
            infos = [parameter.to_info_dict() for parameter in command.params]
            arguments = [info for info in infos if info["param_type_name"] == "argument"]
            for info in infos:
                flags = info["opts"]
                if info in arguments:
                    flags = [f"argument {arguments.index(info) + 1}"]
                if info["required"]:
                    self.names["required flags"].add(f"{name} {flags[0]}")
                self.names[f"{name} flags"] |= {*flags, *info["secondary_opts"]}
                for flag in flags:
                    self.names[f"{name} {flag} choices"] = set(info["type"].get("choices", ()))
                    self.values[f"{name} {flag}"] = {
                        "default": repr(info["default"]),
                        "repeats": info["multiple"],
                        "takes a value": not info.get("is_flag"),
                    }

    def add_keys(self, key, model):
        """A TOML table, as a function of keywords."""
        keys = self.signatures[f"{key} keys"] = []
        for name, field in model.model_fields.items():
            spelling = field.alias or name
            default = (
                [] if field.is_required() else [repr(field.get_default(call_default_factory=True))]
            )
            keys.append([spelling, "KEYWORD_ONLY", *default])
            self.names[f"{key} spellings"] |= {name, spelling}
            for inner in get_args(field.annotation):
                if inspect.isclass(inner) and issubclass(inner, BaseModel):
                    self.add_keys(f"{key}.{spelling}", inner)

    def add_templates(self):
        environment = template_environment()
        for name in environment.list_templates():
            self.names["template files"].add(name)
            tree = environment.parse(environment.loader.get_source(environment, name)[0])
            self.names[f"{name} blocks"] = {block.name for block in tree.find_all(nodes.Block)}
            for macro in (node for node in tree.body if isinstance(node, nodes.Macro)):
                given = [None] * (len(macro.args) - len(macro.defaults)) + macro.defaults
                self.signatures[f"{name} macro {macro.name}"] = [
                    [argument.name, "POSITIONAL_OR_KEYWORD", *([repr(default)] if default else [])]
                    for argument, default in zip(macro.args, given, strict=True)
                ]
        for kind, own, jinjas in (
            ("filter", environment.filters, defaults.DEFAULT_FILTERS),
            ("test", environment.tests, defaults.DEFAULT_TESTS),
            ("global", environment.globals, defaults.DEFAULT_NAMESPACE),
        ):
            for name in own.keys() - jinjas.keys():
                self.add_template_name(kind, name, own[name])
        for file in (STORED / "templates-v1").rglob("*.html"):
            for use in environment.parse(file.read_text("utf-8")).find_all(nodes.Getattr):
                module = environment.globals.get(getattr(use.node, "name", None))
                if hasattr(module, use.attr):
                    self.add_template_name(
                        "global", f"{use.node.name}.{use.attr}", getattr(module, use.attr)
                    )

    def add_template_name(self, kind, name, value):
        self.names[f"template {kind}s"].add(name)
        key = f"template {kind} {name}"
        if inspect.isfunction(value):
            self.add_signature(key, value)
        elif isinstance(value, Mapping):
            self.add_object(key, value, 1)
            self.add_object(key, list(value.values()), 1)
        else:
            self.add_object(key, value, 1)


def is_ours(thing):
    return (getattr(thing, "__module__", None) or "").partition(".")[0] == "trustmo"


def public_attributes(owner):
    """Without those that come from pydantic, scikit-learn or pymoo."""
    kind = owner if inspect.isclass(owner) else type(owner)
    names = {name for base in kind.__mro__ if is_ours(base) for name in vars(base)}
    names |= {*getattr(kind, "model_fields", ()), *getattr(kind, "__dataclass_fields__", ())}
    if not inspect.isclass(owner):
        names |= set(getattr(owner, "__dict__", ()))
    made_by_others = re.compile(r"_|model_(config|post_init)$|set_\w+_request$")
    return sorted(name for name in names if not made_by_others.match(name))


def table():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(120, 3)), columns=list("abc"))
    y = (X.a + rng.normal(size=120) / 2 > 0.3).astype(int)
    return X, y, pd.Series(rng.choice(["f", "m"], 120), name="sex")


def estimators():
    """Every public estimator, fitted and tiny, in each form that holds other classes."""
    X, y, sex = table()
    ensemble, imbalance = tm.ensemble, tm.imbalance
    tiny, groups = {"population_size": 4, "generations": 2}, {"sensitive_features": sex}
    mixed = X.assign(c=np.where(X.c > 0, "high", "low"))
    fair = ensemble.FairEnsembleClassifier
    pareto = ensemble.ParetoEnsembleClassifier(**tiny).fit(X, y)
    return {
        "fair": fair(hidden_units=4, **tiny).fit(X, y, **groups),
        "fair on text": fair(hidden_units=4, **tiny).fit(mixed, y, **groups),
        "fair around": fair(LogisticRegression(), cv=2, **tiny).fit(X, y, **groups),
        "fair prefit": fair(LogisticRegression().fit(X, y), prefit=True, **tiny).fit(
            X, y, **groups
        ),
        "two stage": ensemble.TwoStageEnsembleClassifier(population_size=6, generations=2).fit(
            X, y
        ),
        "ncl classifier": ensemble.NegativeCorrelationClassifier(2, epochs=2).fit(X, y),
        "ncl regressor": ensemble.NegativeCorrelationRegressor(2, epochs=2).fit(X, X.a),
        "pareto classifier": pareto,
        "pareto regressor": ensemble.ParetoEnsembleRegressor(**tiny).fit(X, X.a),
        "combined": ensemble.combine(pareto, X, y),
        "adaboost": imbalance.AdaBoostNCClassifier(n_estimators=2).fit(X, y),
        "dys": imbalance.DySClassifier(epochs=2).fit(X, y),
        "sampling": imbalance.GeneticSamplingClassifier(epochs=2, **tiny).fit(X, y),
        "programming": imbalance.GeneticProgrammingClassifier(
            population_size=30, generations=2
        ).fit(X, y),
        **{
            f"bagging {method}": imbalance.OnlineBaggingClassifier(method, n_members=2).fit(X, y)
            for method in ("oob", "weob1", "weob2", "mosob")
        },
        "detector": imbalance.ImbalanceDetector().partial_fit(y, y),
    }


def samples():
    """One of everything that a public call returns."""
    X, y, sex = table()
    fitted, model = estimators(), LogisticRegression().fit(X, y)
    audit, mofae = tm.load_audit(STORED / "audit-v1.json"), tm.MOFAE(model, X).fit(X.head(5))
    policy = tm.Policy.from_dict({"rule": [{"metric": "accuracy", "min": 0.5}]})
    three = X.idxmax(axis=1)
    classes = tm.audit_predictions(three, three[::-1].to_numpy(), sensitive_features=sex)
    options = {"explainers": "shap", "sensitive_features": sex, "n_rows": 2, "diversity_rows": 0}
    return fitted | {
        "audit": audit,
        "tables": audit.tables(),
        "figures": audit.figures(),
        "tables of classes": classes.tables(),
        "tables of amounts": tm.audit_predictions(X.a, X.b, sensitive_features=sex).tables(),
        "comparison": tm.compare_explainers(model, X, **options),
        "changes": tm.compare_audits(audit, audit),
        "policy": policy,
        "onnx": tm.OnnxModel(to_onnx(model, X.to_numpy("float32")).SerializeToString()),
        "verdict": audit.check(policy),
        "graph": tm.CausalGraph([("sex", "a"), ("a", "decision")]),
        "mofae": mofae,
        "front": mofae.front(X.iloc[0]),
        "attributions": mofae.explain(X.head(3)),
        "reasons": tm.reason_codes(model, X.head(10), X),
        "dataset": tm.datasets.load_iris(),
        "diversity": tm.ensemble.diversity(fitted["ncl classifier"], X, y),
        "effort": tm.ensemble.effort_scores(X.a.abs(), X.b.abs()),
        "prequential": tm.imbalance.prequential_scores(y, y),
    }


def around_boosters():
    X, y, _ = table()
    boosters = (
        xgboost.train({"objective": "binary:logistic"}, xgboost.DMatrix(X, y), 2),
        lightgbm.train({"objective": "binary", "verbose": -1}, lightgbm.Dataset(X, y), 2),
    )
    return [tm.MOFAE(booster, X) for booster in boosters]


def pickled_globals(objects):
    """What unpickling the objects imports from trustmo."""
    found = set()

    class Recorder(pickle.Unpickler):
        def find_class(self, module, name):
            found.add(f"{module}:{name}")
            return super().find_class(module, name)

    for item in objects:
        Recorder(io.BytesIO(pickle.dumps(item))).load()
    return sorted(name for name in found if name.startswith("trustmo."))


def record(api_page):
    """As JSON, with a line for each entry."""
    paths = re.findall(r"^::: (\S+)", api_page.read_text("utf-8"), re.MULTILINE)
    paths += [f"trustmo.{name}" for name in tm.__all__]
    made = samples()
    surface = describe(paths, made)
    classes = filter(inspect.isclass, map(pkgutil.resolve_name, paths))
    kept = [sample for name, sample in made.items() if name != "figures"]
    surface["names"]["pickled"] = pickled_globals([*kept, *classes, *around_boosters()])
    parts = []
    for part, entries in surface.items():
        lines = [f" {json.dumps(key)}: {json.dumps(entries[key])}" for key in sorted(entries)]
        parts.append(f'"{part}": {{\n' + ",\n".join(lines) + "\n}")
    return "{\n" + ",\n".join(parts) + "\n}"


if __name__ == "__main__":
    with warnings.catch_warnings(action="ignore"):
        print(record(Path(sys.argv[1])))
