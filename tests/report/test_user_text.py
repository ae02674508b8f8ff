"""Users' text stays text, wherever it is shown."""

import io
import re
import warnings
from xml.etree import ElementTree

import pytest
from matplotlib import font_manager
from matplotlib.text import Text

import trustmo as tm
from trustmo.report.options import TEMPLATES

ODD = "a\x1b[2J\u202e<b>$x_$"
CONTROLS = re.compile("[\x00-\x08\x1b\u202e]")


def audited(group, attribute="sex", **options):
    groups = {attribute: [group] * 60 + ["other"] * 60}
    return tm.audit_predictions(None, [0] * 59 + [1] * 61, sensitive_features=groups, **options)


@pytest.fixture(scope="module")
def odd():
    return audited(ODD, f"g{ODD}", title=ODD, data_note=ODD)


@pytest.mark.parametrize("template", TEMPLATES)
def test_control_characters_are_spelt_out_in_a_page(odd, template):
    page = odd.to_html(template=template, text={"owner": "first\x00\nsecond"})
    assert not CONTROLS.search(page)
    assert r"a\x1b[2J\u202e&lt;b&gt;$x_$" in page


def test_control_characters_reach_no_other_output(odd):
    verdict = odd.check(tm.Policy(name=ODD, rule=[{"metric": "selection_rate_ratio", "min": 0.8}]))
    even = tm.audit_predictions(
        None, [0, 1] * 60, sensitive_features={f"g{ODD}": [ODD] * 60 + ["other"] * 60}
    )
    changes = tm.compare_audits(odd, even)
    xml = verdict.to_junit()
    for shown in (odd, verdict, xml, verdict.to_markdown(), changes, changes.to_html()):
        assert not CONTROLS.search(str(shown))
        assert "2J" in str(shown)
    assert ElementTree.fromstring(xml).get("name") == "a [2J <b>$x_$"


def test_a_figure_draws_a_name_as_it_is(odd):
    (figure,) = odd.figures().values()
    figure.savefig(io.BytesIO(), format="png")
    assert r"a\x1b[2J\u202e<b>$x_$" in [text.get_text() for text in figure.findobj(Text)]


def test_a_chart_is_named_and_described_whatever_the_attribute_is_called():
    audit = audited("a", "R&D. The table")
    name = "Selection rate by R&D. The table, with intervals and verdicts"
    assert list(audit.figures()) == [name]
    label = f"{name}. The tables below give the figures.".replace("&", "&amp;")
    assert f'aria-label="{label}"' in audit.to_html()


@pytest.fixture
def bundled_fonts(monkeypatch):
    fonts = [font for font in font_manager.fontManager.ttflist if "mpl-data" in font.fname]
    monkeypatch.setattr(font_manager.fontManager, "ttflist", fonts)


def test_letters_that_no_font_has_bring_a_warning_that_names_the_font(bundled_fonts):
    audit = audited("女性")
    with pytest.warns(UserWarning, match="DejaVu Sans lacks '女' and '性'.*Noto Sans CJK"):
        audit.figures()
    with warnings.catch_warnings(action="error", category=UserWarning):
        assert "女性" in audit.to_html()


def test_letters_that_another_font_has_are_drawn(bundled_fonts):
    # Of matplotlib's own fonts, only STIX has this hiragana.
    with warnings.catch_warnings(action="error", category=UserWarning):
        (figure,) = audited("の").figures().values()
        figure.savefig(io.BytesIO(), format="png")
    (label,) = (text for text in figure.findobj(Text) if text.get_text() == "の")
    assert label.get_fontfamily() == ["DejaVu Sans", "STIXGeneral"]
