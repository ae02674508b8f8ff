"""MOFAE as users call it."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from trustmo.core.arrays import Floats, Ints
from trustmo.core.errors import InputError, InputTypeError
from trustmo.core.hashing import data_hash
from trustmo.core.seeds import preserved_global_state, resolve_seed
from trustmo.core.text import quoted
from trustmo.core.validation import check_choice, check_jobs, check_seconds
from trustmo.core.work import Workers, one_thread, workers
from trustmo.core.wrapping import Task, table_for, wrap_model
from trustmo.explain.attributions import Attributions
from trustmo.explain.cases import Cases
from trustmo.explain.least_squares import in_output_units
from trustmo.explain.mofae import front as fronts
from trustmo.explain.mofae.engine import Engine
from trustmo.explain.mofae.recipes import shaped
from trustmo.explain.mofae.saved import RecipeBook, recipes_of
from trustmo.explain.mofae.searches import FIT_ROWS, search_recipes, search_row
from trustmo.explain.setting import Setting
from trustmo.io.atomic import FilePath, write_text
from trustmo.io.documents import read_json
from trustmo.optimize.algorithms.registry import checked_algorithm
from trustmo.optimize.front import Choice
from trustmo.results.methods import ENCODINGS, OBJECTIVES

_ROWS_A_STEP = 100


class MOFAE:
    """Explanations that are faithful, steady and short, and the trade-offs between the three.

    `front` searches for one row's trade-offs. `fit` evolves one recipe for every row, which
    `explain` then applies.

    Parameters
    ----------
    model : estimator or callable
        A fitted estimator or Pipeline, or a function from rows to predictions.
    X_train : DataFrame or array
        Real rows, from which the background and each row's neighbours are taken.
    background : int, DataFrame or array
        The rows whose values stand in for removed features, or how many to draw.
    target : label, optional
        The class whose output is explained. By default, each row's predicted class.
    task : {"classification", "regression"}, optional
        For a function that returns one number a row, where that could mean either.
    objectives : dict, optional
        Your own, as ``{name: function}``. Each takes a DataFrame of attributions and returns a
        cost, to be minimised, for each of its rows.
    algorithm : str or pymoo algorithm
        Any in `trustmo.optimize`, or of pymoo's. By default, NSGA-III with 91 directions.
    encoding : {"recipe", "vector"}
        For `front`: a gain for each feature, or the attribution itself, as in the published study.
    random_state : int or None
    n_jobs : int, optional
        Processes for `fit` and `explain`; -1 uses every core.
    progress : bool
    time_limit : float, optional
        Seconds after which `front` or `fit` stops evolving and keeps what it has found.

    Examples
    --------
    >>> import trustmo as tm
    >>> from sklearn.linear_model import LogisticRegression
    >>> X, y = tm.datasets.load_iris(return_X_y=True)
    >>> mofae = tm.MOFAE(LogisticRegression(max_iter=500).fit(X, y), X)
    >>> shortest = mofae.front(X.iloc[0]).select("simplest")
    >>> int((shortest != 0).sum())
    1
    >>> mofae.fit(X).explain(X.head(3)).values.shape
    (3, 4)
    """

    def __init__(
        self,
        model: Any,
        X_train: Any,
        *,
        background: Any = 10,
        target: Any = None,
        task: Task | None = None,
        objectives: Mapping[str, Callable[[pd.DataFrame], Any]] | None = None,
        algorithm: Any = "nsga3",
        encoding: str = "recipe",
        random_state: int | None = 0,
        n_jobs: int | None = None,
        progress: bool = False,
        time_limit: float | None = None,
    ) -> None:
        check_choice("encoding", encoding, ENCODINGS)
        algorithm = checked_algorithm(algorithm)
        check_seconds(time_limit)
        self._workers = partial(workers, check_jobs(n_jobs), progress, time_limit)
        with preserved_global_state():
            wrapped = wrap_model(model, X_train, task=task)
            table = table_for(model, X_train, "X_train")
            self._setting = Setting.of(
                wrapped, table, background, target, resolve_seed(random_state)
            )
        self._engine = Engine(wrapped.columns, _checked_objectives(objectives), algorithm, encoding)
        self._book: RecipeBook | None = None

    def front(self, row: Any) -> fronts.AttributionFront:
        """One row's trade-offs. `row` is a Series, a dict, an array or a one-row DataFrame."""
        rows = self._setting.rows(row, "row")
        if len(rows) != 1:
            raise InputError(f"front takes one row, but got {len(rows):,}. For many, use explain.")
        with preserved_global_state(), one_thread(), self._workers() as pool:
            return self._front(rows, pool)

    def _front(self, row: pd.DataFrame, pool: Workers) -> fronts.AttributionFront:
        setting = self._setting
        case = Cases.of(setting, row)
        found = search_row(
            self._engine, case, case.least_squares(setting), setting.seed, workers=pool
        )
        kept = fronts.unbeaten(found.solutions)
        objectives = fronts.objective_table(found.solutions.held_out[kept], self._engine.names)
        return fronts.AttributionFront(
            pd.DataFrame(found.attributions[kept], objectives.index, row.columns),
            objectives,
            found.solutions.hypervolumes,
            setting.describe(int(case.targets[0])),
            fronts.why_undefined(objectives),
        )

    def fit(self, X: Any = None) -> Self:
        """Evolve recipes on up to 100 rows of X, or of X_train, and take the default one.

        That is the simplest recipe that keeps 99% of the best faithfulness.
        """
        setting = self._setting
        rows = setting.sample(setting.data if X is None else setting.rows(X), FIT_ROWS)
        with preserved_global_state(), self._workers() as pool:
            search = search_recipes(self._engine, setting, rows, pool)
        classes = setting.model.classes
        self._book = RecipeBook(
            features=tuple(map(str, setting.model.columns)),
            classes=classes,
            target=None if classes is None or setting.target is None else classes[setting.target],
            seed=setting.seed,
            n_background=len(setting.background),
            background_hash=data_hash([setting.background]),
            objectives=tuple(self._engine.names),
            recipes=tuple(recipes_of(search)),
            selected=search.default,
        )
        return self

    @property
    def recipes_(self) -> pd.DataFrame:
        """Each recipe's mean held-out objectives, the features that it keeps, and which is used."""
        book = self._fitted()
        points = np.array([recipe.objectives for recipe in book.recipes])
        return fronts.objective_table(points, book.objectives).assign(
            features=[recipe.length for recipe in book.recipes],
            selected=np.arange(len(points)) == book.selected,
        )

    def select(
        self, by: Choice | int | None = None, *, max_features: float | None = None, **limits: float
    ) -> Self:
        """Use another of `recipes_`: by its number, or chosen as in `AttributionFront.select`.

        `max_features` limits the mean number of features, so a row may have more.
        """
        book, table = self._fitted(), self.recipes_
        lengths = table["features"].to_numpy()
        chosen = fronts.choose(table[list(book.objectives)], lengths, by, max_features, limits)
        self._book = book.model_copy(update={"selected": chosen})
        return self

    def explain(self, X: Any) -> Attributions:
        """Apply the recipe to each row. A row's result does not depend on the other rows."""
        book = self._fitted()
        setting, model = self._setting, self._setting.model
        rows = setting.rows(X)
        with preserved_global_state(), self._workers() as pool:
            outputs = model.outputs(rows)
            targets = setting.targets(model.decisions(rows, outputs))
            parts = [slice(i, i + _ROWS_A_STEP) for i in range(0, len(rows), _ROWS_A_STEP)]
            apply = partial(_applied, setting.without_data(), book.recipes[book.selected].genes)
            values = pool.run(
                "Explaining", [partial(apply, rows.iloc[p], targets[p]) for p in parts]
            )
        labels = None if model.classes is None else [model.classes[k] for k in targets]
        return Attributions(
            pd.DataFrame(np.vstack(values), rows.index, rows.columns),
            rows,
            pd.Series(outputs[np.arange(len(rows)), targets], rows.index, name="output"),
            None if labels is None else pd.Series(labels, rows.index, name="target"),
        )

    def save(self, path: FilePath) -> Path:
        """Write the recipes as JSON. The file holds neither the model nor any rows."""
        return write_text(path, self._fitted().model_dump_json() + "\n")

    @classmethod
    def load(
        cls,
        path: FilePath,
        model: Any,
        X_train: Any,
        *,
        background: Any = None,
        n_jobs: int | None = None,
        progress: bool = False,
    ) -> Self:
        """Read what `save` wrote. The same model and X_train give the same explanations.

        Pass `background` if the recipes were fitted with rows of your own, or to use others.
        """
        book = read_json(path, RecipeBook, "a file of MOFAE recipes")
        loaded = cls(
            model,
            X_train,
            background=book.n_background if background is None else background,
            target=book.target,
            task="regression" if book.classes is None else "classification",
            random_state=book.seed,
            n_jobs=n_jobs,
            progress=progress,
        )
        setting = loaded._setting
        if (features := tuple(map(str, setting.model.columns))) != book.features:
            raise InputError(
                f"The recipes are for the columns {quoted(book.features, 30)}, in that order, "
                f"but the model takes {quoted(features, 30)}."
            )
        if setting.model.classes != book.classes:
            raise InputError(
                f"The recipes are for a model of the classes {quoted(book.classes or ['none'])}, "
                f"but this one has {quoted(setting.model.classes or ['none'])}."
            )
        used = data_hash([setting.background])
        if background is None and used != book.background_hash:
            raise InputError(
                "X_train does not give the background that the recipes were fitted with, so the "
                "explanations would change. Pass the same X_train, or pass background."
            )
        loaded._book = book.model_copy(
            update={"background_hash": used, "n_background": len(setting.background)}
        )
        return loaded

    def _fitted(self) -> RecipeBook:
        if self._book is None:
            raise InputError("There is no recipe yet. Call fit first, or front for a single row.")
        return self._book

    def __repr__(self) -> str:
        state = "not fitted" if self._book is None else "fitted"
        return f"<MOFAE for {self._setting.model.name}, {state}>"


def _applied(setting: Setting, genes: Floats, rows: pd.DataFrame, targets: Ints) -> Floats:
    fitted = setting.least_squares(rows, targets)
    return in_output_units(shaped(fitted, genes), fitted)


def _checked_objectives(given: Any) -> dict[str, Callable[[pd.DataFrame], Any]]:
    given = {} if given is None else given
    if not isinstance(given, Mapping) or not all(map(callable, given.values())):
        raise InputTypeError(f"objectives must be {{name: function}}, but got {given!r:.80}.")
    for name in given:
        if name in (*OBJECTIVES, *fronts.EXTREMES, "knee", "features", "selected", "max_features"):
            raise InputError(f"The objective name {name!r} is taken. Give yours another.")
    return dict(given)
