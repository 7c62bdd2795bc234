"""scikit-learn estimators. They run the search of `evolve fit` in memory, with no test rows."""

import time
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import (
    check_array,
    check_consistent_length,
    check_is_fitted,
    column_or_1d,
    validate_data,
)

from ..arrays import Array
from ..errors import UsageError
from ..migrations.pickles import upgraded, versioned
from ..network.layout import DEFAULT_HIDDEN
from ..network.model import Model
from ..run.config.request import checked_request
from ..run.config.settings import Settings
from ..run.records import Record
from ..run.setup import blank_evolution
from ..tables.inputs import Scale
from ..tables.targets import Answers, Labels, Quantity, Target
from ..tasks.table.preparing import table_of_answers


class _Estimator(BaseEstimator):  # type: ignore[misc]
    def __init__(
        self,
        *,
        hidden: int = DEFAULT_HIDDEN,
        layers: Sequence[int] | None = None,
        links: int | None = None,
        population: int | None = None,
        generations: int | None = None,
        time_limit: float | None = None,
        training_steps: int | None = None,
        link_cost: float = Settings().link_cost,
        weight_decay: float = Settings().weight_decay,
        validation_share: float = Settings().validation_share,
        split: str = "auto",
        categorical: list[str | int] | None = None,
        numeric: list[str | int] | None = None,
        device: str = "auto",
        workers: int | None = None,
        seed: int = 0,
        random_state: Any = None,
    ) -> None:
        """Store the settings, which `fit` checks. They are those of `evo.fit`.

        Args:
            hidden, population: The most hidden nodes, and the networks in a generation.
            layers: In place of `hidden`, the widths of fully connected layers.
            links: The most links that the network may have.
            generations, time_limit: When to stop, if the search has not stopped improving by then.
            training_steps: Gradient steps in a generation. By default it depends on the row count.
            link_cost: What a link must add to the log-likelihood. More gives a smaller network.
            weight_decay: The strength of the L2 penalty on the weights.
            validation_share: The share of the rows that is held out to choose the network.
            split: The rows to hold out: the "latest", or "random" ones. By default the latest, if
                a column or the index shows that the rows are in time order.
            categorical: Numeric columns to read as categories: names, indices from 0, or a mask.
            numeric: Columns to read as numbers although they look like codes, given likewise.
            device, workers: "auto", "cpu" or "cuda"; and how many CPU cores to use.
            seed, random_state: The seed of the search and the split; `random_state` overrides.
        """
        for name, value in dict(locals()).items():
            if name != "self":
                setattr(self, name, value)

    def __getstate__(self) -> dict[str, Any]:
        return versioned("estimator", super().__getstate__())

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(upgraded("estimator", state))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.sparse = True
        return tags

    def _checked(self, X: Any, y: Any = "no_validation") -> Any:
        """Validate `X`. A data frame keeps its columns' types."""
        fitting = not (isinstance(y, str) and y == "no_validation")
        fewest = 2 if fitting else 1
        rows = X.toarray() if issparse(X) else X
        if not (isinstance(X, pd.DataFrame) and len(X) >= fewest and X.shape[1]):
            rules = {"dtype": None, "ensure_all_finite": "allow-nan", "ensure_min_samples": fewest}
            rows = check_array(rows, estimator=self, **rules)
        validate_data(self, X, y, reset=fitting, skip_check_array=True)
        return rows

    def _evolve(self, rows: Any, targets: list[Target], answers: list[Answers]) -> None:
        given = self.get_params()
        if given["layers"] is not None and given["hidden"] == DEFAULT_HIDDEN:
            del given["hidden"]
        if (state := given.pop("random_state")) is not None:
            is_seed = isinstance(state, int | np.integer)
            given["seed"] = state if is_seed else check_random_state(state).randint(2**31)
        for name in ("categorical", "numeric"):
            given[name] = _columns(name, given[name], rows.shape[1])
        settings = checked_request(given | {"task": rows, "target": [t.name for t in targets]})
        task = table_of_answers(rows, targets, answers, settings)
        evolution, began = blank_evolution(settings, task), time.perf_counter()
        history: list[Record] = []
        while not evolution.reason_to_stop(history):
            history.append(evolution.advance(history)._replace(seconds=time.perf_counter() - began))
        assert evolution.judge.champion
        champion = evolution.judge.champion.policy
        layers = champion.layout.layers
        self.model_ = Model(champion.genome, champion.interface, task.info(), layers=layers)
        self.history_, self.links_ = history, champion.links


class Classifier(ClassifierMixin, _Estimator):  # type: ignore[misc]
    """A scikit-learn classifier that evolves a small network.

    Attributes:
        classes_: The labels, in the order of the columns of `predict_proba`.
        model_, links_, history_: The `evo.Model`, its count of links, and its generations.
    """

    def fit(self, X: Any, y: Any) -> Self:
        """Evolve a network that predicts `y` from `X`.

        Args:
            X: A data frame, an array or a sparse matrix, as [row, column].
            y: Each row's class.
        Returns: The estimator.
        Raises: ValueError if a setting or the data is unusable, or `y` has one class.
        """
        rows, name = self._checked(X, y), _names(y, 1)[0]
        y = column_or_1d(check_array(y, ensure_2d=False, dtype=None, input_name="y"), warn=True)
        check_consistent_length(rows, y)
        check_classification_targets(y)
        classes, labels = np.unique(y, return_inverse=True)
        if len(classes) < 2:
            raise UsageError(f"y has one class, {classes[0]}; give rows of two or more")
        self._evolve(rows, [Labels(name, list(map(str, classes)))], [Answers.one_each(labels)])
        self.classes_ = classes
        return self

    def predict_proba(self, X: Any) -> Array:
        """Predict each class's probability for each row.

        Args:
            X: Rows with the columns that `fit` was given.
        Returns: Probabilities as [row, class], in the order of `classes_`.
        Raises: NotFittedError before `fit`; ValueError for other columns or an unreadable cell.
        """
        check_is_fitted(self, "model_")
        return self.model_.predict_proba(self._checked(X))

    def predict(self, X: Any) -> Array:
        """Predict the likeliest class of each row.

        Args:
            X: Rows with the columns that `fit` was given.
        Returns: One of `classes_` for each row.
        Raises: NotFittedError before `fit`; ValueError for other columns or an unreadable cell.
        """
        likeliest = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[likeliest])


class Regressor(RegressorMixin, _Estimator):  # type: ignore[misc]
    """A scikit-learn regressor that evolves a small network, for one target or several.

    Attributes:
        model_, links_, history_: The `evo.Model`, its count of links, and its generations.
    """

    def fit(self, X: Any, y: Any) -> Self:
        """Evolve a network that predicts `y` from `X`.

        Args:
            X: A data frame, an array or a sparse matrix, as [row, column].
            y: Numbers, as [row] or [row, target].
        Returns: The estimator.
        Raises: ValueError if a setting or the data is unusable.
        """
        rows = self._checked(X, y)
        values = check_array(y, ensure_2d=False, dtype=np.float64, input_name="y")
        check_consistent_length(rows, values)
        columns = values.reshape(len(values), -1).T
        scales = [Scale.linear(column) for column in columns]
        names = _names(y, len(columns))
        targets = [Quantity(n, s.centre, s.spread) for n, s in zip(names, scales, strict=True)]
        answers = [t.standardised(column) for t, column in zip(targets, columns, strict=True)]
        self._evolve(rows, [*targets], answers)
        self._row_shape = values.shape[1:]
        return self

    def predict(self, X: Any) -> Array:
        """Predict the targets of each row.

        Args:
            X: Rows with the columns that `fit` was given.
        Returns: Numbers, as [row] or [row, target], like `y` in `fit`.
        Raises: NotFittedError before `fit`; ValueError for other columns or an unreadable cell.
        """
        check_is_fitted(self, "model_")
        return self.model_.predict(self._checked(X)).reshape(-1, *self._row_shape)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


def _columns(name: str, given: Any, width: int) -> Any:
    """Convert scikit-learn's positions from 0, or a mask, to column numbers from 1."""
    if not np.iterable(given) or isinstance(given, str):
        return given
    items = list(given)
    if items and all(isinstance(item, bool | np.bool_) for item in items):
        if len(items) != width:
            raise UsageError(f"{name} has {len(items)} flags; give one for each of {width} columns")
        items = np.flatnonzero(items).tolist()
    return [item if isinstance(item, str) else int(item) + 1 for item in items]


def _names(y: Any, count: int) -> list[str]:
    if isinstance(y, pd.DataFrame | pd.Series):
        return [str(name) for name in pd.DataFrame(y).columns]
    return ["y"] if count == 1 else [f"y{number + 1}" for number in range(count)]
