"""Finds fonts for the letters that matplotlib's own font lacks."""

import warnings
from collections.abc import Iterable

from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.text import Text

from trustmo.core.text import quoted

_DEFAULT = "DejaVu Sans"


def add_fallback_fonts(figures: Iterable[Figure]) -> None:
    """For Figures that matplotlib will draw. In a page, the browser finds the fonts."""
    texts = [text for figure in figures for text in figure.findobj(Text)]
    letters = {letter for text in texts for letter in text.get_text() if letter.isprintable()}
    lacking = _not_in(font_manager.findfont(_DEFAULT), letters)
    fallbacks, missing = _covering(lacking)
    for text in texts:
        if lacking.intersection(text.get_text()):
            text.set_fontfamily([_DEFAULT, *fallbacks])
    if missing:
        warnings.warn(
            f"The font {_DEFAULT} lacks {quoted(sorted(missing))}, and so does every other that "
            "matplotlib knows, so they will be drawn as empty boxes. Install a font that has them, "
            "such as Noto Sans CJK for Chinese, Japanese and Korean, and name its file to "
            "matplotlib.font_manager.fontManager.addfont. The HTML report uses the browser's fonts.",
            stacklevel=2,
        )


def _covering(letters: set[str]) -> tuple[list[str], set[str]]:
    """Installed font families that have the letters, and the letters that none has."""
    families = []
    fonts = font_manager.fontManager.ttflist
    for font in sorted(fonts, key=lambda font: (font.weight != 400, font.name)):
        if not letters:
            break
        # Last Resort has a box for every letter.
        last_resort = font.name.replace(" ", "").lstrip(".").startswith("LastResort")
        if font.style != "normal" or last_resort:
            continue
        if (rest := _not_in(font.fname, letters)) != letters:
            families.append(font.name)
            letters = rest
    return families, letters


def _not_in(font_file: str, letters: set[str]) -> set[str]:
    try:
        font = font_manager.get_font(font_file)
    except (OSError, RuntimeError):
        # matplotlib's list outlives fonts that were removed.
        return letters
    return {letter for letter in letters if not font.get_char_index(ord(letter))}
