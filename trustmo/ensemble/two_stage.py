"""The two-stage ensemble of Ribeiro and Reynoso-Meza (GECCO 2018)."""

import warnings
from collections.abc import Callable, Hashable, Iterable
from dataclasses import KW_ONLY, dataclass
from itertools import compress
from typing import ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

from trustmo.core.arrays import Bools, Floats, divide
from trustmo.core.errors import InputError
from trustmo.core.seeds import child_seed, stream
from trustmo.core.types import ColumnLike, EstimatorLike, TableLike
from trustmo.core.validation import check_choice
from trustmo.ensemble.base import TableClassifier, rarer_class, rows_of, two_columns
from trustmo.ensemble.breeding import budget_of
from trustmo.ensemble.combining import bits
from trustmo.ensemble.encoding import Encoder
from trustmo.ensemble.fair import measures
from trustmo.ensemble.fair.candidates import SKILL_SHARE
from trustmo.ensemble.fair.grouped import GroupedRows
from trustmo.ensemble.fair.measures import warn_of_guess
from trustmo.ensemble.fair.objectives import Objectives, ObjectivesLike
from trustmo.ensemble.splitting import stratified_split
from trustmo.measures.formulas import rate
from trustmo.optimize.algorithms.registry import AlgorithmLike
from trustmo.optimize.preferences import SCALED_RANGES, physical_programming
from trustmo.optimize.runner import Search, evolve
from trustmo.optimize.selection import diverse_subset, normalised

_SCORES = ("accuracy", "true_positive_rate", "true_negative_rate", "f1")
_SEVENTY_THIRTY = (0, 1, 0, 0, 1, 0, 0, 0, 1, 0)
_FIRST_WEIGHTS = 20  # A logistic member's evolved weights start within plus or minus this.
_LOGISTIC_STEPS = 20  # Training stops early, so that members stay different.
_MOST_MEMBERS = 50  # The second stage has a gene for each member, so they must be few.


@dataclass(frozen=True)
class _Member:
    model: EstimatorLike
    inputs: Bools
    complexity: float

    def decide(self, inputs: Floats) -> Bools:
        return self.model.predict(inputs[:, self.inputs])


def _ballots(members: Iterable[_Member], inputs: Floats) -> Bools:
    """`[member, row]`: who votes for the positive class."""
    return np.array([member.decide(inputs) for member in members])


@dataclass(eq=False, repr=False)
class TwoStageEnsembleClassifier(TableClassifier):
    """Evolves members on feature subsets, then the subset of them that votes.

    Both stages seek accuracy, TPR, TNR, F1 and low complexity on 30% of the rows. Physical
    programming on accuracy, F1 and complexity picks the ensemble. The paper leaves the rest open,
    so these are ours: majority vote, genes cut at 0.5, and 20 steps of training for a logistic
    member from its evolved weights.

    Parameters
    ----------
    member : {"tree", "logistic"}, default "tree"
        The kind of model that each member is.
    fairness : list, optional
        Further objectives, as in `FairEnsembleClassifier`. They need `sensitive_features`.
    algorithm : str or pymoo algorithm, default "spmode"
        The optimiser, by a name such as "nsga2", "sra" or "two_arch2", or as an unused pymoo
        object.
    population_size : int, default 50
        The number of solutions in each generation.
    generations : int, default 20
        The number of generations in each stage. The paper has 200.
    pos_label : label, optional
        The class that the true positive rate and F1 refer to. By default it is the rarer one.
    time_limit : float, optional
        The seconds after which no further generation starts.
    random_state : int, RandomState or None, default 0
        The seed. The same seed gives the same model, and None draws a new seed.
    progress : bool, default False
        Whether to show a progress bar.

    Attributes
    ----------
    members_ : DataFrame
        The scores of the non-dominated members.
    front_ : DataFrame
        The scores of the non-dominated ensembles.
    selected_ : int
        The row of `front_` that is in use.
    voters_ : ndarray of bool
        Which of `members_` vote.
    classes_ : ndarray
        The class labels, in the order of the columns of `predict_proba`.

    Examples
    --------
    >>> import trustmo as tm
    >>> X, y = tm.datasets.load_german(return_X_y=True)
    >>> model = TwoStageEnsembleClassifier(population_size=8, generations=2).fit(X, y)
    >>> list(model.front_)
    ['accuracy', 'true_positive_rate', 'true_negative_rate', 'f1', 'complexity']
    """

    two_classes_only = True
    __metadata_request__fit: ClassVar = {"sensitive_features": True}

    member: str = "tree"
    _: KW_ONLY
    fairness: ObjectivesLike = ()
    algorithm: AlgorithmLike = "spmode"
    population_size: int = 50
    generations: int = 20
    pos_label: Hashable = None
    time_limit: float | None = None
    random_state: int | np.random.RandomState | None = 0
    progress: bool = False

    def fit(
        self, X: TableLike, y: ColumnLike, sensitive_features: TableLike | ColumnLike = None
    ) -> Self:
        """Evolve the members, then the subset of them that votes.

        Parameters
        ----------
        X : DataFrame or array-like
            The training rows. They may hold text and missing values.
        y : array-like
            The outcome of each row, one of two classes.
        sensitive_features : column names, Series, DataFrame or array-like, optional
            Each row's groups, which `fairness` needs. Columns of X that it names are not inputs.

        Returns
        -------
        self
            The fitted estimator.

        Examples
        --------
        >>> X, y = [[i] for i in range(20)], ["no"] * 10 + ["yes"] * 10
        >>> model = TwoStageEnsembleClassifier(population_size=4, generations=1).fit(X, y)
        >>> len(model.voters_) == len(model.members_)
        True
        """
        check_choice("member", self.member, ("tree", "logistic"))
        budget = budget_of(self.population_size, self.generations, archive_size=200)
        fairness = Objectives.of(self.fairness)
        self._leave_out(X, sensitive_features)
        table, codes = self._training_data(X, y)
        self._pos = self._positive(self.pos_label, rarer_class(codes))
        grouped = GroupedRows.without_groups(codes == self._pos)
        if self.pos_label is None:
            warn_of_guess(self.classes_, self._pos, fairness.names)
        if fairness.names:
            if sensitive_features is None:
                raise InputError("fairness objectives need sensitive_features in fit.")
            columns = rows_of(X, table).columns(sensitive_features, "sensitive_features")
            grouped = GroupedRows.of(grouped.truth, columns, intersections=True)
        if np.bincount(codes).min() < 2:
            raise InputError("One class has a single row, too few to split.")
        with self._fitting() as (seed, pool):
            shuffle = stream(seed, "split").random(len(codes))
            train, held = stratified_split(_SEVENTY_THIRTY, codes, grouped.cells, shuffle)
            self._encoder = Encoder.of(table.iloc[train])
            inputs, held_out = self._encoder(table), grouped[held]
            make = self._maker(inputs[train], grouped.truth[train], child_seed(seed, "members"))
            held_inputs = inputs[held]

            def of_members(genes: Floats) -> Floats:
                members = [make(row) for row in genes]
                votes = _ballots(members, held_inputs)
                return _points(votes, np.array([m.complexity for m in members]), held_out, fairness)

            n_genes = table.shape[1] + (inputs.shape[1] if self.member == "logistic" else 0)
            search = _search(of_members, n_genes, len(fairness.names))
            first = evolve(search, seed, budget, self.algorithm, pool, "Evolving the members")
            kept = diverse_subset(first.objectives, _MOST_MEMBERS)
            self._members = [make(genes) for genes in first.genes[kept]]
            votes = _ballots(self._members, held_inputs).astype(np.float32)
            sizes = np.array([member.complexity for member in self._members])

            def of_subsets(genes: Floats) -> Floats:
                chosen = bits(genes)
                share = chosen.astype(np.float32) @ votes / chosen.sum(axis=1, keepdims=True)
                # As in `predict`, a tie goes to the first class.
                decisions = share > 0.5 if self._pos else share >= 0.5
                return _points(decisions, chosen @ sizes, held_out, fairness)

            search = _search(of_subsets, len(kept), len(fairness.names))
            second = evolve(search, seed, budget, self.algorithm, pool, "Evolving the ensemble")
        self.members_ = _scores(first.objectives[kept], fairness).rename_axis("member")
        self.front_ = _scores(second.objectives, fairness).rename_axis("ensemble")
        preferred = normalised(np.delete(second.objectives, [1, 2], axis=1))
        cost = physical_programming(preferred, SCALED_RANGES)
        # One that finds few positives, or none, is short and nearly fair, and of no use.
        skill = 1 - second.objectives[:, 1:3].sum(axis=1)
        useless = skill <= (SKILL_SHARE * skill.max() if fairness.names else 0)
        self.selected_ = int(np.lexsort((cost, useless))[0])
        self.voters_ = bits(second.genes)[self.selected_]
        return self

    def member_outputs(self, X: TableLike, *, voters_only: bool = True) -> Floats:
        """Give each member's own vote.

        Parameters
        ----------
        X : DataFrame or array-like
            The rows to predict, with the columns that were given to `fit`.
        voters_only : bool, default True
            Whether to leave out the members that do not vote.

        Returns
        -------
        ndarray of shape (n_members, n_rows, n_classes)
            1 for the class that a member votes for, and 0 for the others.

        Examples
        --------
        >>> X, y = [[i] for i in range(20)], ["no"] * 10 + ["yes"] * 10
        >>> model = TwoStageEnsembleClassifier(population_size=4, generations=1).fit(X, y)
        >>> model.member_outputs(X).shape[1:]
        (20, 2)
        """
        table = self._table(X)
        votes = self._votes(table, self.voters_ if voters_only else np.ones_like(self.voters_))
        return two_columns(votes, self._pos)

    def _maker(self, inputs: Floats, truth: Bools, seed: int) -> Callable[[Floats], _Member]:
        owners, trees = self._encoder.owners, dict[bytes, _Member]()
        n_features = len(self._encoder.columns)

        def make(genes: Floats) -> _Member:
            features = bits(genes[None, :n_features])[0]
            used = features[owners]
            if self.member == "logistic":
                model = LogisticRegression(warm_start=True, max_iter=_LOGISTIC_STEPS)
                model.coef_ = _FIRST_WEIGHTS * (2 * genes[None, n_features:][:, used] - 1)
                model.intercept_ = np.zeros(1)
                with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                    model.fit(inputs[:, used], truth)
                return _Member(model, used, float(np.abs(model.coef_).sum()))
            if (key := features.tobytes()) not in trees:
                if len(trees) >= 10 * _MOST_MEMBERS:
                    del trees[next(iter(trees))]
                tree = DecisionTreeClassifier(min_samples_split=10, random_state=seed)
                trees[key] = _Member(tree.fit(inputs[:, used], truth), used, float(features.sum()))
            return trees[key]

        return make

    def _votes(self, table: pd.DataFrame, voters: Bools) -> Floats:
        return _ballots(compress(self._members, voters), self._encoder(table)).astype(float)

    def _outputs(self, table: pd.DataFrame) -> Floats:
        return two_columns(self._votes(table, self.voters_).mean(axis=0), self._pos)


def _search(evaluate: Callable[[Floats], Floats], n_genes: int, n_extra: int) -> Search:
    worst = np.ones(len(_SCORES) + 1 + n_extra)
    return Search(evaluate, np.zeros(n_genes), np.ones(n_genes), np.empty((0, n_genes)), worst)


def _points(
    decisions: Bools, complexity: Floats, grouped: GroupedRows, fairness: Objectives
) -> Floats:
    pooled = grouped.counts(decisions).sum(axis=1)
    hits = pooled[:, 1, 1]
    f1 = divide(2 * hits, 2 * hits + pooled[:, 0, 1] + pooled[:, 1, 0])
    scores = np.column_stack([*(rate(pooled, name) for name in _SCORES[:3]), f1])
    columns = [1 - np.nan_to_num(scores), complexity]
    if fairness.names:
        columns.append(fairness.minimised(fairness.table(decisions.astype(float), grouped)))
    return np.column_stack(columns)


def _scores(points: Floats, fairness: Objectives) -> pd.DataFrame:
    names = [*_SCORES, "complexity", *fairness.names]
    turned = np.isin(names, [*_SCORES, *measures.MAXIMISED])
    return pd.DataFrame(np.where(turned, 1 - points, points), columns=names)
