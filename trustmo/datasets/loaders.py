"""One loader for each bundled data set. `data/CREDITS.md` lists the changes made to each."""

from dataclasses import dataclass, field
from importlib.resources import files
from typing import Any, Literal

import pandas as pd

from trustmo.core.validation import check_choice

_LICENCE = "UCI Machine Learning Repository, CC BY 4.0 (creativecommons.org/licenses/by/4.0)"


@dataclass(frozen=True)
class Dataset:
    """A table of features, its target, and what an audit needs to know about them.

    Attributes
    ----------
    data : DataFrame
        The features, with a row for each case.
    target : Series
        The outcome of each row.
    credit : str
        The authors, the source and the licence.
    favorable_label : str or None
        The outcome that people want, where the rows are people.
    sensitive_features : tuple of str
        The columns of `data` that are protected attributes.

    Examples
    --------
    >>> german = load_german()
    >>> german.favorable_label, german.sensitive_features
    ('good', ('sex', 'age'))
    """

    data: pd.DataFrame = field(repr=False)
    target: pd.Series = field(repr=False)
    credit: str
    favorable_label: str | None = None
    sensitive_features: tuple[str, ...] = ()


def load_adult(*, return_X_y: bool = False, split: Literal["train", "test"] | None = None) -> Any:
    """Load Adult: whether 48,842 people in a 1994 US census survey earned over $50,000.

    Parameters
    ----------
    return_X_y : bool, default False
        Whether to return ``(X, y)`` in place of a `Dataset`.
    split : {"train", "test"}, optional
        Which of the published files to take the rows from. By default it is both.

    Returns
    -------
    Dataset, or tuple of DataFrame and Series
        The features and the target.

    Examples
    --------
    >>> X, y = load_adult(return_X_y=True, split="test")
    >>> X.shape
    (16281, 14)
    """
    check_choice("split", split, (None, "train", "test"))
    table = _read("adult")
    splits = table.pop("split")
    return _packed(
        table if split is None else table[splits == split],
        return_X_y,
        "Barry Becker and Ronny Kohavi (1996), Adult, doi:10.24432/C5XW20",
        favorable_label=">50K",
        sensitive_features=("sex", "race"),
    )


def load_german(*, return_X_y: bool = False) -> Any:
    """Load German credit: 1,000 loans rated good or bad.

    The source's code table is known to be wrong, so `sex` is unreliable. Use the data as a
    benchmark, not as evidence about lending.

    Parameters
    ----------
    return_X_y : bool, default False
        Whether to return ``(X, y)`` in place of a `Dataset`.

    Returns
    -------
    Dataset, or tuple of DataFrame and Series
        The features and the target.

    Examples
    --------
    >>> load_german().data.shape
    (1000, 21)
    """
    return _packed(
        _read("german"),
        return_X_y,
        "Hans Hofmann (1994), Statlog (German Credit Data), doi:10.24432/C5NC77",
        favorable_label="good",
        sensitive_features=("sex", "age"),
    )


def load_iris(*, return_X_y: bool = False) -> Any:
    """Load Iris: 150 flowers of three species.

    Parameters
    ----------
    return_X_y : bool, default False
        Whether to return ``(X, y)`` in place of a `Dataset`.

    Returns
    -------
    Dataset, or tuple of DataFrame and Series
        The features and the target.

    Examples
    --------
    >>> load_iris().data.shape
    (150, 4)
    """
    credit = "R. A. Fisher (1936), Iris, measured by Edgar Anderson, doi:10.24432/C56C76"
    return _packed(_read("iris"), return_X_y, credit)


def load_wine(*, return_X_y: bool = False) -> Any:
    """Load Wine: 178 wines of three cultivars.

    Parameters
    ----------
    return_X_y : bool, default False
        Whether to return ``(X, y)`` in place of a `Dataset`.

    Returns
    -------
    Dataset, or tuple of DataFrame and Series
        The features and the target.

    Examples
    --------
    >>> load_wine().data.shape
    (178, 13)
    """
    credit = "S. Aeberhard and M. Forina (1992), Wine, doi:10.24432/C5PC7J"
    return _packed(_read("wine"), return_X_y, credit)


def load_glass(*, return_X_y: bool = False) -> Any:
    """Load Glass: 214 fragments of six kinds.

    Parameters
    ----------
    return_X_y : bool, default False
        Whether to return ``(X, y)`` in place of a `Dataset`.

    Returns
    -------
    Dataset, or tuple of DataFrame and Series
        The features and the target.

    Examples
    --------
    >>> load_glass().data.shape
    (214, 9)
    """
    credit = "B. German (1987), Glass Identification, doi:10.24432/C5WW2P"
    return _packed(_read("glass"), return_X_y, credit)


def load_yeast(*, return_X_y: bool = False) -> Any:
    """Load Yeast: 1,484 proteins at ten sites, some very rare.

    Parameters
    ----------
    return_X_y : bool, default False
        Whether to return ``(X, y)`` in place of a `Dataset`.

    Returns
    -------
    Dataset, or tuple of DataFrame and Series
        The features and the target.

    Examples
    --------
    >>> load_yeast().data.shape
    (1484, 8)
    """
    return _packed(_read("yeast"), return_X_y, "Kenta Nakai (1991), Yeast, doi:10.24432/C5KG68")


def load_ecoli(*, return_X_y: bool = False) -> Any:
    """Load Ecoli: 336 proteins at eight sites, two of which have two rows each.

    Parameters
    ----------
    return_X_y : bool, default False
        Whether to return ``(X, y)`` in place of a `Dataset`.

    Returns
    -------
    Dataset, or tuple of DataFrame and Series
        The features and the target.

    Examples
    --------
    >>> load_ecoli().data.shape
    (336, 7)
    """
    return _packed(_read("ecoli"), return_X_y, "Kenta Nakai (1996), Ecoli, doi:10.24432/C5388M")


def _read(name: str) -> pd.DataFrame:
    with (files("trustmo.datasets") / "data" / f"{name}.csv.gz").open("rb") as file:
        return pd.read_csv(file, compression="gzip", keep_default_na=False, na_values=[""])


def _packed(table: pd.DataFrame, return_X_y: bool, credit: str, **facts: Any) -> Any:
    data, target = table.iloc[:, :-1].copy(), table.iloc[:, -1].copy()
    if return_X_y:
        return data, target
    return Dataset(data, target, f"{credit}. {_LICENCE}.", **facts)
