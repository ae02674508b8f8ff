"""MOFAE as users call it."""

import warnings
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, Self, TypeVar, get_args

import numpy as np
import pandas as pd
from pymoo.core.algorithm import Algorithm

from trustmo.core.errors import InputError, InputTypeError
from trustmo.core.labels import Label
from trustmo.core.seeds import preserved_global_state, resolve_seed
from trustmo.core.types import ArrayLike, ModelLike, TableLike
from trustmo.core.validation import check_choice, check_jobs, check_seconds
from trustmo.explain.attributions import Attributions
from trustmo.explain.context import ExplanationContext
from trustmo.explain.errors import NotApplicable
from trustmo.explain.methods import ENCODINGS
from trustmo.explain.mofae import front as fronts
from trustmo.explain.mofae.applying import explain_rows
from trustmo.explain.mofae.engine import Engine
from trustmo.explain.mofae.saved import RecipeBook
from trustmo.explain.mofae.searches import FIT_ROWS, search_recipes, search_row
from trustmo.explain.mofae.units import with_structure, without_structure
from trustmo.explain.neighbourhoods import Neighbourhoods
from trustmo.explain.structure.base import Output
from trustmo.io.atomic import FilePath, write_text
from trustmo.io.documents import read_json
from trustmo.measures.qualities import OBJECTIVES
from trustmo.models.feeding import table_for
from trustmo.models.wrapping import Task, wrap_model
from trustmo.optimize.algorithms.registry import checked_algorithm
from trustmo.optimize.front import Choice
from trustmo.parallel.workers import Workers, one_thread, workers

T = TypeVar("T")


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
    output : {"margin", "probability"}, optional
        What to explain. By default it is the model's own output, such as its probability. The
        margin of a booster or a linear model is exact, and much quicker.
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
        The same seed gives the same explanations, for any `n_jobs`. None draws a fresh one.
    n_jobs : int, optional
        Processes for `fit` and `explain`; -1 uses every core.
    progress : bool
        Whether to show progress bars on standard error.
    time_limit : float, optional
        Seconds after which `front` or `fit` starts no further row or generation, and keeps what it
        has found.

    Attributes
    ----------
    recipes_ : DataFrame
        After `fit`, a row for each recipe that was found.

    Examples
    --------
    >>> import trustmo as tm
    >>> X, _ = tm.datasets.load_iris(return_X_y=True)
    >>> X = X.set_axis(["a", "b", "c", "d"], axis=1)
    >>> mofae = tm.MOFAE(lambda rows: 3 * rows.a + rows.b, X, task="regression")
    >>> shortest = mofae.front(X.iloc[0]).select("simplest")
    >>> int((shortest != 0).sum())
    1
    >>> mofae.fit(X.head(5)).explain(X.head(3)).values.shape
    (3, 4)
    """

    def __init__(
        self,
        model: ModelLike,
        X_train: TableLike,
        *,
        background: int | TableLike = 10,
        target: Label | None = None,
        output: Output | None = None,
        task: Task | None = None,
        objectives: Mapping[str, Callable[[pd.DataFrame], ArrayLike]] | None = None,
        algorithm: str | Algorithm = "nsga3",
        encoding: str = "recipe",
        random_state: int | None = 0,
        n_jobs: int | None = None,
        progress: bool = False,
        time_limit: float | None = None,
    ) -> None:
        check_choice("encoding", encoding, ENCODINGS)
        check_choice("output", output, (None, *get_args(Output)))
        algorithm = checked_algorithm(algorithm)
        check_seconds(time_limit)
        self._workers = partial(workers, check_jobs(n_jobs), progress, time_limit)
        with preserved_global_state():
            wrapped = wrap_model(model, X_train, task=task)
            table = table_for(model, X_train, "X_train")
            context = ExplanationContext.of(
                wrapped, table, background, target, resolve_seed(random_state)
            )
            self._context, self._output = with_structure(context, output), output
        self._engine = Engine(wrapped.columns, _checked_objectives(objectives), algorithm, encoding)
        self._book: RecipeBook | None = None

    def front(self, row: TableLike) -> fronts.AttributionFront:
        """Search for one row's trade-offs. It needs no `fit`.

        Parameters
        ----------
        row : Series, dict, array or one-row DataFrame
            The row to explain.

        Returns
        -------
        AttributionFront
            The explanations that no other beats on every objective.
        """
        rows = self._context.rows(row, "row")
        if len(rows) != 1:
            raise InputError(f"front takes one row, but got {len(rows):,}. For many, use explain.")
        with preserved_global_state(), one_thread(), self._workers() as pool:
            return self._checked(lambda: self._front(rows, pool))

    def _front(self, row: pd.DataFrame, pool: Workers) -> fronts.AttributionFront:
        context = self._context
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

    def fit(self, X: TableLike | None = None) -> Self:
        """Evolve recipes, and select the simplest that keeps 99% of the best faithfulness.

        Parameters
        ----------
        X : DataFrame or array, optional
            The rows to evolve them on, of which up to 100 are used. By default, `X_train`.

        Returns
        -------
        MOFAE
            This object, ready for `explain`.
        """
        context = self._context
        rows = context.sample(context.data if X is None else context.rows(X), FIT_ROWS)
        with preserved_global_state(), self._workers() as pool:
            search = self._checked(
                lambda: search_recipes(self._engine, self._context, rows, pool, held_out=True)
            )
            self._book = RecipeBook.of(search, context, self._engine.names, self._output)
        return self

    @property
    def recipes_(self) -> pd.DataFrame:
        """The recipes that `fit` found.

        Returns
        -------
        DataFrame
            Each recipe's mean held-out objectives, the mean number of `features` that it keeps, and
            whether it is `selected`.
        """
        book = self._fitted()
        points = np.array([recipe.objectives for recipe in book.recipes])
        return fronts.objective_table(points, book.objectives).assign(
            features=[recipe.length for recipe in book.recipes],
            selected=np.arange(len(points)) == book.selected,
        )

    def select(
        self, by: Choice | int | None = None, *, max_features: float | None = None, **limits: float
    ) -> Self:
        """Use another of the recipes that `fit` found.

        Parameters
        ----------
        by : str, dict or int, optional
            A row number of `recipes_`, or any choice that `AttributionFront.select` takes.
        max_features : float, optional
            A limit on the mean number of features, so a single row may have more.
        **limits
            The worst acceptable value of an objective, such as ``faithfulness=0.9``.

        Returns
        -------
        MOFAE
            This object, with that recipe selected.
        """
        book, table = self._fitted(), self.recipes_
        lengths = table["features"].to_numpy()
        chosen = fronts.choose(table[list(book.objectives)], lengths, by, max_features, limits)
        self._book = book.model_copy(update={"selected": chosen})
        return self

    def explain(self, X: TableLike) -> Attributions:
        """Apply the recipe to each row. A row's result does not depend on the other rows.

        Parameters
        ----------
        X : DataFrame or array
            The rows to explain.

        Returns
        -------
        Attributions
            A value for each row and column, in the units of the model's output.
        """
        book, rows = self._fitted(), self._context.rows(X)
        with preserved_global_state(), self._workers() as pool:
            genes = book.recipes[book.selected].genes
            return self._checked(lambda: explain_rows(self._context, genes, rows, pool))

    def _checked(self, work: Callable[[], T]) -> T:
        """Calls the model from now on if the structure that was read fails on one of the rows."""
        try:
            return work()
        except NotApplicable as error:
            reason = str(error)
        self._context = without_structure(self._context, self._output, reason)
        warnings.warn(
            f"The attributions are estimates from model calls, since {reason}.", stacklevel=3
        )
        return work()

    def save(self, path: FilePath) -> Path:
        """Write the recipes as JSON. The file holds neither the model nor any rows.

        Parameters
        ----------
        path : str or Path
            The file to write.

        Returns
        -------
        Path
            The file that was written.
        """
        return write_text(path, self._fitted().model_dump_json() + "\n")

    @classmethod
    def load(
        cls,
        path: FilePath,
        model: ModelLike,
        X_train: TableLike,
        *,
        background: int | TableLike | None = None,
        n_jobs: int | None = None,
        progress: bool = False,
    ) -> Self:
        """Read what `save` wrote. The same model and X_train give the same explanations.

        Parameters
        ----------
        path : str or Path
            The file of recipes.
        model : estimator or callable
            The model that they were fitted on. One that gives other outputs brings a warning.
        X_train : DataFrame or array
            The rows that they were fitted with, from which the background is drawn again.
        background : int, DataFrame or array, optional
            Needed if the recipes were fitted with a background of your own, or to use another.
        n_jobs : int, optional
            Processes for `fit` and `explain`; -1 uses every core.
        progress : bool
            Whether to show progress bars on standard error.

        Returns
        -------
        MOFAE
            A fitted explainer.
        """
        book = read_json(path, RecipeBook, "a file of MOFAE recipes")
        loaded = cls(
            model,
            X_train,
            background=book.n_background if background is None else background,
            target=book.target,
            output=book.output,
            task="regression" if book.classes is None else "classification",
            random_state=book.seed,
            n_jobs=n_jobs,
            progress=progress,
        )
        loaded._book = book.checked(loaded._context, new_background=background is not None)
        return loaded

    def _fitted(self) -> RecipeBook:
        if self._book is None:
            raise InputError("There is no recipe yet. Call fit first, or front for a single row.")
        return self._book

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A pickle from the first release holds the context as `_setting`, and no `_output`."""
        if "_setting" in state:
            state["_context"] = state.pop("_setting")
        vars(self).update({"_output": None} | state)

    def __repr__(self) -> str:
        state = "not fitted" if self._book is None else "fitted"
        return f"<MOFAE for {self._context.model.name}, {state}>"


def _checked_objectives(given: object) -> dict[str, Callable[[pd.DataFrame], ArrayLike]]:
    given = {} if given is None else given
    if not isinstance(given, Mapping) or not all(map(callable, given.values())):
        raise InputTypeError(f"objectives must be {{name: function}}, but got {given!r:.80}.")
    for name in given:
        if name in (*OBJECTIVES, *fronts.EXTREMES, "knee", "features", "selected", "max_features"):
            raise InputError(f"The objective name {name!r} is taken. Give yours another.")
    return dict(given)
