"""MOFAE as users call it."""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import replace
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
from trustmo.explain.attributions import Attributions
from trustmo.explain.context import ExplanationContext
from trustmo.explain.least_squares import in_output_units
from trustmo.explain.methods import ENCODINGS
from trustmo.explain.mofae import front as fronts
from trustmo.explain.mofae.engine import Engine
from trustmo.explain.mofae.fingerprints import fingerprints, same_model
from trustmo.explain.mofae.recipes import apply_recipe
from trustmo.explain.mofae.saved import RecipeBook, recipes_of
from trustmo.explain.mofae.searches import FIT_ROWS, search_recipes, search_row
from trustmo.explain.neighbourhoods import Neighbourhoods
from trustmo.io.atomic import FilePath, write_text
from trustmo.io.documents import read_json
from trustmo.measures.qualities import OBJECTIVES
from trustmo.models.wrapping import Task, table_for, wrap_model
from trustmo.optimize.algorithms.registry import checked_algorithm
from trustmo.optimize.front import Choice
from trustmo.parallel.workers import Workers, one_thread, workers

_ROWS_A_STEP = 100
_ANOTHER_MODEL = (
    "The recipes were fitted on another model: this one gives other outputs for the same rows. "
    "Their scores do not hold for it, and they may hide features that it relies on. Call fit again."
)
_UNCHECKED = (
    "Neither X_train nor background holds the rows that the recipes were fitted with, so it cannot "
    "be checked that this is the same model."
)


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
        Seconds after which `front` or `fit` starts no further row or generation, and keeps what it
        has found.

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
            self._setting = ExplanationContext.of(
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
        context = self._setting
        neighbourhood = Neighbourhoods.of(context, row)
        found = search_row(
            self._engine,
            neighbourhood,
            neighbourhood.least_squares(context),
            context.seed,
            workers=pool,
        )
        kept = fronts.unbeaten(found.solutions)
        objectives = fronts.objective_table(found.solutions.held_out[kept], self._engine.names)
        return fronts.AttributionFront(
            pd.DataFrame(found.attributions[kept], objectives.index, row.columns),
            objectives,
            found.solutions.hypervolumes,
            context.describe(int(neighbourhood.targets[0])),
            fronts.why_undefined(objectives),
        )

    def fit(self, X: Any = None) -> Self:
        """Evolve recipes on up to 100 rows of X, or of X_train, and take the default one.

        That is the simplest recipe that keeps 99% of the best faithfulness.
        """
        context = self._setting
        rows = context.sample(context.data if X is None else context.rows(X), FIT_ROWS)
        with preserved_global_state(), self._workers() as pool:
            search = search_recipes(self._engine, context, rows, pool)
            prints = fingerprints(context)
        classes = context.model.classes
        self._book = RecipeBook(
            features=tuple(map(str, context.model.columns)),
            classes=classes,
            target=None if classes is None or context.target is None else classes[context.target],
            seed=context.seed,
            n_background=len(context.background),
            background_hash=data_hash([context.background]),
            objectives=tuple(self._engine.names),
            recipes=tuple(recipes_of(search)),
            selected=search.default,
            fingerprints=prints,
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
        context, model = self._setting, self._setting.model
        rows = context.rows(X)
        with preserved_global_state(), self._workers() as pool:
            outputs, base = model.outputs(rows), model.outputs(context.background).mean(axis=0)
            targets = context.targets(model.decisions(rows, outputs))
            # For shap's plots, which need one class for all rows.
            common = context.targets(np.full(len(rows), outputs.shape[1] - 1))
            parts = [slice(i, i + _ROWS_A_STEP) for i in range(0, len(rows), _ROWS_A_STEP)]
            apply = partial(_applied, context.without_data(), book.recipes[book.selected].genes)
            steps = [partial(apply, rows.iloc[p], targets[p], common[p]) for p in parts]
            own, for_common = np.concatenate(pool.run("Explaining", steps), axis=1)

        def attributions(values: Floats, classes: Ints) -> Attributions:
            labels = None if model.classes is None else [model.classes[k] for k in classes]
            return Attributions(
                pd.DataFrame(values, rows.index, rows.columns),
                rows,
                pd.Series(outputs[np.arange(len(rows)), classes], rows.index, name="output"),
                None if labels is None else pd.Series(labels, rows.index, name="target"),
                pd.Series(base[classes], rows.index, name="base_value"),
            )

        one_class = None if (targets == common).all() else attributions(for_common, common)
        return replace(attributions(own, targets), _one_class=one_class)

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
        A model that gives other outputs than the one that they were fitted on brings a warning.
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
        context = loaded._setting
        if (features := tuple(map(str, context.model.columns))) != book.features:
            raise InputError(
                f"The recipes are for the columns {quoted(book.features, 30)}, in that order, "
                f"but the model takes {quoted(features, 30)}."
            )
        if context.model.classes != book.classes:
            raise InputError(
                f"The recipes are for a model of the classes {quoted(book.classes or ['none'])}, "
                f"but this one has {quoted(context.model.classes or ['none'])}."
            )
        used = data_hash([context.background])
        if background is None and used != book.background_hash:
            raise InputError(
                "X_train does not give the background that the recipes were fitted with, so the "
                "explanations would change. Pass the same X_train, or pass background."
            )
        if book.fingerprints:
            with preserved_global_state():
                same = same_model(book.fingerprints, fingerprints(context))
            if not same:
                warnings.warn(_UNCHECKED if same is None else _ANOTHER_MODEL, stacklevel=2)
        loaded._book = book.model_copy(
            update={"version": 2, "background_hash": used, "n_background": len(context.background)}
        )
        return loaded

    def _fitted(self) -> RecipeBook:
        if self._book is None:
            raise InputError("There is no recipe yet. Call fit first, or front for a single row.")
        return self._book

    def __repr__(self) -> str:
        state = "not fitted" if self._book is None else "fitted"
        return f"<MOFAE for {self._setting.model.name}, {state}>"


def _applied(
    context: ExplanationContext, genes: Floats, rows: pd.DataFrame, targets: Ints, others: Ints
) -> Floats:
    """The attributions for both sets of classes, as `[set, row, feature]`."""
    differ = targets != others
    if len(context.model.classes or ()) > 2 and differ.any():
        # A row's two copies lie side by side, so the model is asked once for both.
        twice = rows.iloc[np.repeat(np.arange(len(rows)), 2)]
        both = context.least_squares(twice, np.column_stack([targets, others]).ravel())
        fitted = np.array([both[0::2], both[1::2]])
    else:
        # What speaks for one of two classes speaks against the other.
        own = context.least_squares(rows, targets)
        fitted = np.array([own, np.where(differ[:, None], -own, own)])
    return np.array([in_output_units(apply_recipe(part, genes), part) for part in fitted])


def _checked_objectives(given: Any) -> dict[str, Callable[[pd.DataFrame], Any]]:
    given = {} if given is None else given
    if not isinstance(given, Mapping) or not all(map(callable, given.values())):
        raise InputTypeError(f"objectives must be {{name: function}}, but got {given!r:.80}.")
    for name in given:
        if name in (*OBJECTIVES, *fronts.EXTREMES, "knee", "features", "selected", "max_features"):
            raise InputError(f"The objective name {name!r} is taken. Give yours another.")
    return dict(given)
