"""Measure five-fold scores on public tables, beside scikit-learn's MLP on the same folds.

FOLDER holds the files named below, as their authors saved them; docs/results.md credits them.
"""

import argparse
import time
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from common import print_machine
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor, make_column_selector
from sklearn.exceptions import ConvergenceWarning
from sklearn.impute import SimpleImputer
from sklearn.model_selection import KFold, StratifiedKFold, cross_validate
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import evo

Problem = tuple[str, pd.DataFrame, pd.Series, bool]  # the last says whether y holds classes


def problems(folder: Path) -> Iterator[Problem]:
    def split(table: pd.DataFrame, target: object, *dropped: object) -> tuple:
        return table.drop(columns=[target, *dropped]).rename(columns=str), table[target]

    def read(name: str, **options: object) -> pd.DataFrame:
        return pd.read_csv(folder / name, **options)

    yield "penguins", *split(read("penguins.csv"), "species"), True
    notes = "studyName", "Sample Number", "Region", "Stage", "Individual ID", "Date Egg", "Comments"
    yield "penguins_raw", *split(read("penguins_raw.csv"), "Species", *notes), True
    people = "PassengerId", "Name", "Ticket", "Cabin"
    yield "titanic", *split(read("titanic_train.csv"), "Survived", *people), True
    rows, disease = split(read("processed.cleveland.data", header=None, na_values="?"), 13)
    yield "heart, 5 classes", rows, disease, True
    yield "heart, above 0", rows, disease > 0, True
    rows, quality = split(read("winequality-red.csv", sep=";"), "quality")
    yield "wine, classes", rows, quality, True
    yield "wine, regression", rows, quality, False
    yield (
        "auto-mpg",
        *split(read("auto-mpg.data", sep=r"\s+", header=None, na_values="?"), 0, 8),
        False,
    )
    yield "gapminder", *split(read("gapminder.tsv", sep="\t"), "lifeExp", "country"), False
    traffic = read("sao_paulo_traffic.csv", sep=";", decimal=",")
    yield "Sao Paulo", *split(traffic, traffic.columns[-1]), False
    energy = pd.read_excel(folder / "ENB2012_data.xlsx").dropna(how="all").dropna(axis=1)
    yield "energy", *split(energy, "Y1", "Y2"), False


def mlp(has_classes: bool) -> Pipeline:
    numbers = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
    texts = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    columns = ColumnTransformer(
        [("numbers", numbers, make_column_selector(dtype_include="number"))], remainder=texts
    )
    regressor = TransformedTargetRegressor(
        MLPRegressor(random_state=0), transformer=StandardScaler()
    )
    return make_pipeline(columns, MLPClassifier(random_state=0) if has_classes else regressor)


def weights_of(pipeline: Pipeline) -> int:
    network = getattr(pipeline[-1], "regressor_", pipeline[-1])
    return sum(layer.size for layer in network.coefs_)


def folded(model: object, problem: Problem) -> dict:
    _, rows, y, has_classes = problem
    folds = (StratifiedKFold if has_classes else KFold)(5, shuffle=True, random_state=0)
    return cross_validate(model, rows, y, cv=folds, return_estimator=True, error_score="raise")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    warnings.simplefilter("ignore", ConvergenceWarning)
    print_machine()
    evo.Regressor(generations=2).fit(np.eye(4), np.arange(4))  # compiles the kernels

    print("| Table | evo | MLP | Links | MLP's weights | Slowest fit, s |")
    figures, began = [], time.perf_counter()
    for problem in problems(args.folder):
        kind = evo.Classifier if problem[3] else evo.Regressor
        ours = folded(kind(seed=args.seed, split="random"), problem)  # as the folds are
        theirs = folded(mlp(problem[3]), problem)
        links = np.mean([model.links_ for model in ours["estimator"]])
        weights = np.mean(list(map(weights_of, theirs["estimator"])))
        scores = ours["test_score"].mean(), theirs["test_score"].mean()
        figures.append((*scores, links, weights, ours["fit_time"].max()))
        print_row(problem[0], figures[-1])
    print_row("Mean", np.mean(figures, axis=0))
    print(f"{time.perf_counter() - began:.0f} s in all")


def print_row(name: str, figures: tuple) -> None:
    print("| {} | {:.3f} | {:.3f} | {:.0f} | {:,.0f} | {:.1f} |".format(name, *figures), flush=True)


if __name__ == "__main__":
    main()
