"""How people spell a group's name, and how they say that it is not known."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import combinations

from trustmo.core.labels import Label, plain_label
from trustmo.core.text import folded

_SAME_MARKS = str.maketrans("\u2010\u2011\u2012–—−’‘", "------''")
_WITHHELD = (
    "known|stated|specified|disclosed|provided|reported|recorded|given|answered|available"
    "|collected|declared|asked|indicated|identified|determined|obtained"
)
_REFUSING = (
    r"declin(e|es|ed)|refus(e|es|ed)|(prefer(s|red)?|choo?ses?|rather|wish(es)?) not"
    r"|(do|did|does) ?no?t( (wish|want))?|unable"
)
_ANSWERING = "say|state|answer|respond|disclose|specify|provide|share|(self ?)?identify|obtain|know"
_WHO = "(i|id|i would|would|applicant|candidate|customer|patient) "
# "NA", "None" and "Not applicable" can be Native American, no religion and not pregnant.
_ONE_WAY = "|".join(
    [
        f"(un|((information|race|sex|gender|ethnicity|age) )?not )({_WITHHELD})( by applicant.*)?",
        "unk|missing|null|nan|blank|withheld|n a|no (answer|response|data|information)",
        f"({_WHO})?(declined?|refused|opt(ed)? out)",
        f"({_WHO})?({_REFUSING})( to)? ({_ANSWERING})( this( question| information)?)?",
    ]
)
_UNKNOWN = re.compile(f"({_ONE_WAY})(( or)? ({_ONE_WAY}))?")
_MAY_BE_UNKNOWN = re.compile(
    rf"\b((un|not )({_WITHHELD}|applicable)|declin\w+|refus\w+|missing|prefer not)\b|^na$"
)
_PLACEHOLDERS = ("", "?", "??", "-", "--", "---", "<na>")
# A typing slip is far rarer than the name that was meant.
_SLIP_SHARE = 0.05


def canonical(label: object) -> str:
    """The form in which two spellings of one name are equal.

    It ignores letter case, spacing, the Unicode form, invisible marks and a final full stop.
    """
    text = "".join(c for c in str(plain_label(label)) if unicodedata.category(c) != "Cf")
    return folded(text).translate(_SAME_MARKS).rstrip(". ")


def means_unknown(label: object) -> bool:
    """Whether the whole name is an ordinary way of saying "not known" or "declined to say"."""
    return canonical(label) in _PLACEHOLDERS or bool(_UNKNOWN.fullmatch(_words(label)))


def may_mean_unknown(label: object) -> bool:
    """Whether a name such as "Other/Unknown" or "NA" could be a group, or could be none."""
    return bool(_MAY_BE_UNKNOWN.search(_words(label)))


def near_duplicates(sizes: Mapping[Label, int]) -> list[tuple[Label, Label]]:
    """Pairs of names that may be one group, but differ too much to be merged unasked.

    They differ in accents or punctuation, or one is the other's initial, or one is rare and a
    letter away from the other.
    """
    words = {
        name: re.sub(" (or|and) ", " ", _words(name))
        for name in sizes
        if isinstance(name, str) and sizes[name]
    }
    by_form: dict[str, list[str]] = defaultdict(list)
    for name, text in words.items():
        for form in {text.replace(" ", ""), *_with_a_letter_dropped(text)} - {""}:
            by_form[form].append(name)
    found: list[tuple[Label, Label]] = []
    for names in by_form.values():
        for one, other in combinations(names, 2):
            smaller, larger = sorted((sizes[one], sizes[other]))
            same_letters = words[one].replace(" ", "") == words[other].replace(" ", "")
            if (same_letters and _is_word(one)) or (
                not same_letters and smaller <= _SLIP_SHARE * larger
            ):
                found.append((one, other))
    initials = {text: name for name, text in words.items() if len(text) == 1 and text.isalpha()}
    found += [
        (initials[text[0]], name)
        for name, text in words.items()
        if _is_word(name) and text[0] in initials
    ]
    return list(dict.fromkeys(found))


def _words(label: object) -> str:
    """Letters and digits alone, without accents."""
    plain = unicodedata.normalize("NFKD", canonical(label).replace("'", ""))
    unaccented = "".join(c for c in plain if not unicodedata.combining(c))
    return " ".join(re.findall(r"[^\W_]+", unaccented))


def _is_word(name: str) -> bool:
    """In a code or a range, such as "A+" or "<25", the punctuation is the meaning."""
    return bool(re.search(r"[^\W\d_]{3}", _words(name)))


def _with_a_letter_dropped(text: str) -> Iterator[str]:
    for word in re.finditer(r"[^\W\d_]{4,}", text):
        for i in range(*word.span()):
            yield (text[:i] + text[i + 1 :]).replace(" ", "")
