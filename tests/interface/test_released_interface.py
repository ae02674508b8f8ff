"""What release 52e4938 offered is still there. Additions pass; the record is never rewritten."""

import copy
import json
import pickle
import pkgutil
import re
import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from jinja2 import ChoiceLoader, DictLoader

import trustmo as tm

HERE = Path(__file__).parent
RELEASED = json.loads((HERE / "52e4938.json").read_bytes())
surface = SimpleNamespace(**runpy.run_path(str(HERE / "surface.py")))
OLD = surface.STORED / "templates-v1"
OLD_TEMPLATES = {
    file.relative_to(OLD).as_posix(): file.read_text("utf-8") for file in OLD.rglob("*.html")
}
PAGES = sorted(name for name in OLD_TEMPLATES if name == "full.html" or name.startswith("rules/"))
POSITIONAL = ("POSITIONAL_ONLY", "POSITIONAL_OR_KEYWORD")

pytestmark = pytest.mark.filterwarnings("ignore:No member beats a constant")


@pytest.fixture(scope="module")
def samples():
    return surface.samples()


@pytest.fixture(scope="module")
def today(samples):
    return surface.describe(RELEASED["names"]["paths"], samples)


def test_no_name_is_gone(today):
    gone = {
        key: sorted(set(names) - set(today["names"].get(key, ())))
        for key, names in RELEASED["names"].items()
        if key not in ("pickled", "required flags")
    }
    assert {key: names for key, names in gone.items() if names} == {}


def test_flags_and_exit_codes_keep_their_meaning(today):
    assert {key: today["values"].get(key) for key in RELEASED["values"]} == RELEASED["values"]
    commands = RELEASED["names"]["commands"]
    required = {flag for flag in today["names"]["required flags"] if flag.split()[0] in commands}
    assert required <= set(RELEASED["names"]["required flags"])


def breaks(old, new):
    """Why a call that fits the old parameters may not fit the new. Each is [name, kind, default]."""
    if new is None:
        return ["it is gone"]
    found, places = [], {name: place for place, (name, *_) in enumerate(new)}
    for place, (name, kind, *default) in enumerate(old):
        if kind.startswith("VAR_"):
            if kind not in [other[1] for other in new]:
                found.append(f"{name} is gone")
        elif name not in places:
            found.append(f"{name} is gone")
        else:
            _, new_kind, *new_default = new[places[name]]
            if new_kind not in (kind, "POSITIONAL_OR_KEYWORD"):
                found.append(f"{name} is now {new_kind}")
            if kind in POSITIONAL and places[name] != place:
                found.append(f"{name} has moved")
            if default and new_default != default:
                found.append(f"the default of {name} has changed")
    known = {name for name, *_ in old}
    for name, kind, *default in new:
        if name not in known and not default and not kind.startswith("VAR_"):
            found.append(f"{name} is new and has no default")
    return found


def spelt_out(key, parameters):
    """The released optimisers' `**options` took these five keywords, and refused any other."""
    if not key.startswith("trustmo.optimize.") or ["options", "VAR_KEYWORD"] not in parameters:
        return parameters
    defaults = dict.fromkeys(["sampling", "crossover", "mutation", "repair"])
    defaults["reduce_objectives"] = False
    return parameters[:-1] + [[name, "KEYWORD_ONLY", repr(v)] for name, v in defaults.items()]


def sized_by_the_model(key, parameters):
    """These two defaults became None, "by the model". A value that is given means what it did."""
    if key not in ("trustmo.audit", "trustmo.compare_explainers"):
        return parameters
    changed = (["n_rows", "KEYWORD_ONLY", "20"], ["background", "KEYWORD_ONLY", "10"])
    return [[*each[:2], "None"] if each in changed else each for each in parameters]


def test_every_call_still_fits(today):
    found = {
        key: breaks(sized_by_the_model(key, spelt_out(key, old)), today["signatures"].get(key))
        for key, old in RELEASED["signatures"].items()
    }
    assert {key: reasons for key, reasons in found.items() if reasons} == {}


@pytest.mark.parametrize(
    ("function", "reasons"),
    [
        (lambda a, b=1, extra=0, *, d=0, c=2: 0, []),
        (lambda a=0, b=1, c=2: 0, []),
        (lambda a, b=1: 0, ["c is gone"]),
        (lambda a, b=5, *, c=2: 0, ["the default of b has changed"]),
        (lambda a, extra=0, b=1, *, c=2: 0, ["b has moved"]),
        (lambda a, *, b=1, c=2: 0, ["b is now KEYWORD_ONLY"]),
        (lambda a, b=1, *, c=2, d: 0, ["d is new and has no default"]),
    ],
)
def test_additions_pass_and_breaks_are_named(function, reasons):
    described = surface.Surface()
    described.add_signature("old", lambda a, b=1, *, c=2: 0)
    described.add_signature("new", function)
    assert breaks(described.signatures["old"], described.signatures["new"]) == reasons


def test_what_a_released_pickle_imports_is_still_there():
    gone = []
    for name in RELEASED["names"]["pickled"]:
        try:
            pkgutil.resolve_name(name)
        except (ImportError, AttributeError):
            gone.append(name)
    assert gone == []


def test_a_pickle_that_lacks_a_newer_field_gets_its_default(samples):
    rule = samples["policy"].rules[0]
    older = rule.model_copy()
    del vars(older)["point_estimate"]
    assert pickle.loads(pickle.dumps(older)) == rule


def test_a_mofae_pickled_before_models_had_categories_explains_the_same(samples):
    older, rows = copy.deepcopy(samples["mofae"]), surface.table()[0].head(3)
    del vars(older._context.model.call)["categories"]
    older._setting = vars(older).pop("_context")
    assert (
        pickle.loads(pickle.dumps(older))
        .explain(rows)
        .values.equals(samples["attributions"].values)
    )


@pytest.fixture(scope="module")
def audits(samples):
    X, y, sex = surface.table()
    three = X.idxmax(axis=1)
    scored = {"y_score": 1 / (1 + np.exp(-X.a)), "legitimate_features": X.b > 0, "X": X}
    return [
        samples["audit"].with_policy(samples["policy"]),
        samples["comparison"],
        tm.audit_predictions(y, sensitive_features=sex.where(X.c < 1), **scored),
        tm.audit_predictions(None, y, sensitive_features=sex),
        tm.audit_predictions(three, three[::-1].to_numpy(), sensitive_features=sex),
        tm.audit_predictions(X.a, X.b, sensitive_features=sex, sample_weight=X.c.abs()),
    ]


# A user's template may be a copy of a released page, and may hold copies of the panels and macros.
COPIED = {
    "page": {},
    "panels": {name: text for name, text in OLD_TEMPLATES.items() if name.startswith("panels/")},
    "all": OLD_TEMPLATES,
}


@pytest.mark.parametrize("copied", COPIED)
def test_released_templates_render_with_todays_code(audits, copied, monkeypatch):
    environment = surface.template_environment()
    loader = ChoiceLoader([DictLoader(COPIED[copied]), environment.loader])
    # Compiled templates are cached by their loader, so no other test meets these.
    monkeypatch.setattr(environment, "loader", loader)
    monkeypatch.setattr("trustmo.report.html.inline_svg", lambda figure, name, label: "<svg/>")
    for audit in audits:
        for name in PAGES:
            page = audit.to_html(template=OLD / name, text={"owner": "The risk desk"})
            assert audit.provenance.title in page and "The risk desk" in page
            assert not re.search(r">[^<]*\bnan\b", page)


def test_the_released_page_of_changes_renders_with_todays_code(audits):
    changes = tm.compare_audits(audits[2], audits[3]).record
    template = surface.template_environment().from_string(OLD_TEMPLATES["changes.html"])
    assert changes.after.title in template.render(changes=changes, about=changes.after)


def test_an_own_template_gets_every_released_variable(audits, tmp_path):
    names = "about provenance findings fairness explanations alternatives reasons policy"
    names += " text logo chart"
    own = tmp_path / "own.html"
    own.write_text(" ".join(f"{{{{ '{name}' if {name} is defined }}}}" for name in names.split()))
    assert audits[0].to_html(template=own) == names
