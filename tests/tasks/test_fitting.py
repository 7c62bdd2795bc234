"""evolve fit and predict, and the estimators."""

import json
import pickle
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import outcome_of
from sklearn.metrics import r2_score, top_k_accuracy_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import evo
from evo import tape
from evo.tables.targets import Answers, Labels, Quantity
from evo.tasks.table.examples import Examples
from evo.tasks.table.losses import batch_loss
from evo.tasks.table.splitting import split_rows

BRIEF = {"generations": 5, "population": 4, "hidden": 6, "device": "cpu"}
UNTRAINED = {"generations": 1, "training_steps": 3}  # for tests that need no good score
FLAGS = [f"--{name}={value}" for name, value in BRIEF.items()]


@pytest.fixture
def table():
    """No straight line tells `side` or `area`."""
    random = np.random.default_rng(0)
    x, y = random.uniform(-1, 1, (2, 400)).round(3)
    frame = pd.DataFrame(
        {"id": range(400), "x": x, "y": y, "tint": random.choice(["red", "blue"], 400)}
    )
    frame["side"] = np.where(x * y > 0, "=same", "other")
    frame["area"] = (1000 + 50 * x * y + 5 * (frame["tint"] == "red")).round(3)
    frame.to_csv("table.csv", index=False)
    return frame


def quick_fit(table="table.csv", target="side", **settings):
    return evo.fit(table, target, progress=False, **BRIEF | settings)


def test_fit_beats_its_baselines_and_predict_matches_columns_by_name(evolve, table):
    table.loc[3, "side"] = None
    table.to_csv("gap.csv", index=False)
    done = evolve(
        "fit", "gap.csv", "--target", "SIDE", "--ignore", 6, "--out", "run", "--json", *FLAGS
    )
    figures = json.loads(done.out)
    trivial, linear, trees = (figures["baselines"][n] for n in ("trivial", "linear", "trees"))
    assert min(figures["score"], trees) > 0.9 > 0.7 > max(trivial, linear)
    assert (sum(figures["rows"].values()), figures["left_out"]) == (399, {"id": "identifier"})
    assert "classification of 'side'" in done.err and "1 row with no 'side'" in done.err
    assert json.loads(evolve("eval", "run", "--json").out)["score"] == figures["score"]

    new = table[["y", "tint", "x"]].assign(tint=lambda t: t["tint"].replace("red", "mauve"))
    new.to_csv("new.csv", sep=";", decimal=",", index=False)
    assert evolve("predict", "run", "new.csv", "--out", "out.csv").status == 0
    out = pd.read_csv("out.csv")
    assert list(out) == ["side", "P(side = =same)", "P(side = other)"]
    assert (out["side"] == table["side"].replace("=same", "'=same")).mean() > 0.9
    model = evo.load("run")
    np.testing.assert_allclose(model.predict_proba(new), out.iloc[:, 1:], atol=1e-5)
    assert model.labels == ["=same", "other"]
    assert evolve("predict", "run", "new.csv", "--top", 1).out.startswith("side,side 1,P(side 1)\n")


def test_a_regression_and_a_classification_target_are_fitted_together(evolve, table):
    text = evolve(
        "fit", "table.csv", "--target", "area", "--target", "side", "--out", "run", *FLAGS
    ).out
    assert "regression: r2 0.9" in text and "classification: accuracy 0.9" in text
    assert "a linear model" in text and "'id' (identifier)" in text
    predicted = evo.load("run").predict(table)
    table[:100].to_csv("other.csv", index=False)
    expected = (
        r2_score(table["area"][:100], predicted[:100, 0]),
        np.mean(table["side"][:100] == predicted[:100, 1]),
    )
    assert evo.evaluate("run", task="other.csv").score == pytest.approx(np.mean(expected), abs=1e-5)


def test_a_fit_repeats_across_a_resume_other_workers_and_its_config(table):
    whole, part = (
        quick_fit(generations=n, workers=w, training_steps=10) for n, w in [(4, 1), (2, 3)]
    )
    evo.resume(part.out, generations=4, progress=False)
    again = evo.fit(config=whole.out / "config.toml", progress=False)
    assert outcome_of(whole.out) == outcome_of(part.out) == outcome_of(again.out)
    table[1:].to_csv("table.csv", index=False)
    with pytest.raises(evo.UsageError, match="the table has changed"):
        evo.resume(part.out, generations=5, progress=False)


def test_the_test_rows_do_not_affect_the_model(table):
    first = quick_fit(table)
    sides = (table["side"] == "other").to_numpy()
    random = np.random.default_rng(evo.kernels.draws.stream(0, "split"))
    test = split_rows(sides, True, 0.15, 0.2, random)[2]
    table.loc[test, ["x", "y", "area", "tint"]] = [0.5, 0.5, 990.0, "green"]
    second = quick_fit(table)
    assert first.policy.genome.tobytes() == second.policy.genome.tobytes()
    assert first.policy.info["encoding"] == second.policy.info["encoding"]
    assert second.score < 0.7


def test_finetune_and_prune_keep_the_split(table):
    first = quick_fit(target="area", ignore="side", seed=3)
    lean = evo.prune(first.out, links=14, seed=4, generations=1, progress=False)
    assert lean.policy.links <= 14 < first.policy.links
    assert lean.score > 0.9
    assert lean.details["baselines"]["trivial"] == first.details["baselines"]["trivial"]


def test_from_warns_of_an_edited_table_and_refuses_other_columns(table, capsys):
    first = quick_fit(test_share=0.1, **UNTRAINED)
    again = quick_fit(target="SIDE", from_run=first.out, seed=5, **UNTRAINED)
    assert again.details["rows"] == first.details["rows"]
    assert "warning" not in capsys.readouterr().err
    edited = quick_fit(table[1:], from_run=first.out, **UNTRAINED)
    assert "may have trained on" in edited.details["score_is"]
    assert "the score may be optimistic" in capsys.readouterr().err
    with pytest.raises(evo.UsageError, match="already uses 'x'"):
        quick_fit(from_run=first.out, ignore="x")


def test_eval_finds_the_same_test_rows_among_values_that_nearly_tie(table):
    table["area"] = np.where(table["id"] % 2, 1e9 * table["x"], table["y"])
    table.to_csv("table.csv", index=False)
    result = quick_fit(target="area", **UNTRAINED)
    assert evo.evaluate(result.out).score == result.score


def test_labels_and_categories_keep_their_types(table):
    frame = table[["x"]].assign(zone=pd.Categorical(table["id"] % 3 * 10), up=(table["x"] > 0) * 7)
    model = quick_fit(frame, "up", generations=1).policy
    assert (model.labels, model.layout.inputs) == ([0, 7], 4)
    assert (model.predict(frame) == frame["up"]).mean() > 0.9
    codes = frame[["zone"]].astype(int)
    for rows, named in [(codes, ["zone"]), (codes.to_numpy(), [0])]:
        estimator = evo.Classifier(categorical=named, **UNTRAINED).fit(rows, frame["up"])
        assert estimator.model_.layout.inputs == 3


def test_every_class_is_trained_on_and_each_part_gets_its_share():
    keys = np.repeat(np.arange(5), [1, 2, 50, 100, 847])
    training, validation, test = split_rows(keys, True, 0.1, 0.2, np.random.default_rng(0))
    assert sorted(np.concatenate([training, validation, test])) == list(range(1000))
    assert set(keys[training]) == set(range(5))
    np.testing.assert_allclose(np.bincount(keys[test]), np.bincount(keys) * 0.2, atol=2)


def test_a_multi_label_target_is_learnt_by_the_sampled_softmax():
    random = np.random.default_rng(0)
    places, rows = random.normal(size=(40, 4)), random.normal(size=(1200, 4))
    likeliest = np.argsort(-rows @ (places / np.linalg.norm(places, axis=1, keepdims=True)).T)
    tags = ["|".join(f"t{label}" for label in own[: 1 + n % 3]) for n, own in enumerate(likeliest)]
    frame = pd.DataFrame(rows, columns=list("abcd")).assign(tags=tags)
    result = quick_fit(frame, "tags", labels_separated_by="|", sampled_classes=8)
    assert result.details["targets"]["tags"]["top_5_accuracy"] > 0.95
    assert result.score > 0.7 > 0.2 > result.details["baselines"]["trivial"]


def test_a_sampled_step_is_the_sampled_loss_on_its_own_columns(device):
    random = np.random.default_rng(0)
    population = evo.Search(2, 31, hidden=2, population=2, strategy="plain", device=device).ask()
    labels, counts = np.array([3, 29, 3, 7]), np.array([2, 1, 1])
    targets = [Quantity("y", 0, 1), Labels("tags", list(map(str, range(30))), ";")]
    answers = [Answers.one_each(np.float32([1, 0, 2])), Answers(labels, counts)]
    batch = Examples(random.standard_normal((3, 2), np.float32), targets, answers)
    at, loss = batch_loss(population, batch, 4, np.random.default_rng(1))
    gradient = np.zeros(population.genes.shape)
    columns = device.to_host(at[1])
    gradient[..., columns] = device.to_host(
        tape.grad(lambda g: loss(g).sum())(population.genes[at])
    )
    assert len(columns) <= 2 + 1 + 3 + 4

    host = evo.Search(2, 31, hidden=2, population=2, strategy="plain").ask()

    def whole(genes):
        outputs = host(batch.inputs, genes)
        given = {"label_counts": counts, "seed": np.random.default_rng(1)}
        sampled = tape.sampled_softmax_loss(
            np.eye(30), np.zeros(30), labels, outputs[..., 1:], 4, **given
        )
        squared = tape.squared_error(outputs[..., 0], answers[0].values).mean(axis=1)
        return (sampled.mean(axis=1) + np.log(squared + 1e-5) / 2).sum()

    np.testing.assert_allclose(gradient, tape.grad(whole)(host.genes), atol=1e-4)


def test_top_k_accuracy_is_scikit_learns():
    random = np.random.default_rng(0)
    outputs, labels = random.normal(size=(200, 12)), random.integers(12, size=200)
    target = Labels("y", list(map(str, range(12))))
    scores = target.scores(outputs, Answers.one_each(labels), slice(None))
    assert scores["top_5_accuracy"].mean() == top_k_accuracy_score(labels, outputs, k=5)


def test_a_fit_on_the_gpu_agrees_with_the_cpus(gpu, table):
    tiny = {"population": 2, "hidden": 1, "training_steps": 2, "batch_rows": 4, "generations": 2}
    on_gpu, on_cpu = (
        quick_fit(table[:30], ["side", "area"], device=d, **tiny) for d in ("cuda", "cpu")
    )
    assert on_gpu.device == "cuda"
    np.testing.assert_allclose(on_gpu.policy.genome, on_cpu.policy.genome, atol=1e-3)


@pytest.mark.parametrize("kind", ["Classifier", "Regressor"])
def test_the_estimators_pass_scikit_learns_checks(kind):
    check_estimator(
        getattr(evo, kind)(generations=1, population=2, hidden=2, training_steps=60), on_skip=None
    )


def test_the_estimators_work_in_pipelines_and_grid_searches(table):
    rows = table[["x", "tint", "y"]].assign(x=table["x"].where(table["id"] != 5))
    search = GridSearchCV(evo.Classifier(**BRIEF), {"hidden": [0, 6]}, cv=2).fit(
        rows, table["side"]
    )
    assert (search.best_params_, search.best_score_ > 0.85) == ({"hidden": 6}, True)
    search.best_estimator_.model_.save("model")
    assert evo.load("model").predict("table.csv")[:5].tolist() == search.predict(rows)[:5].tolist()
    pipeline = make_pipeline(StandardScaler(), evo.Regressor(population=4))
    arrays = table[["x", "y"]].to_numpy(), table[["area", "x"]].to_numpy()
    assert pipeline.fit(*arrays).score(*arrays) > 0.9


def test_a_pickled_model_holds_no_cached_encoding(table):
    model = quick_fit(**UNTRAINED).policy
    expected, pickled = model.predict(table).tolist(), pickle.dumps(model)
    assert b"evo.tables" not in pickled
    assert pickle.loads(pickled).predict(table).tolist() == expected


def test_a_wrong_command_is_refused_in_one_line(evolve, table, monkeypatch):
    table[:9].to_csv("few.csv", index=False)
    run = quick_fit(**UNTRAINED).out
    for command, message in [
        ("fit table.csv", "no target was given"),
        ("fit --target side", "no table was given"),
        ("fit table.csv --target sied", "did you mean 'side'?"),
        ("fit table.csv --target side --ignore tnit", "did you mean 'tint'?"),
        ("fit few.csv --target side", "has 9 rows with a target"),
        ("fit table.csv --target id --task classification", "has one row"),
        ("fit table.csv --target side --task regresion", "did you mean 'regression'?"),
        ("fit table.csv --target side --set episodes=3", "for environments, not for a table"),
        ("run CartPole-v1 --set link_cost=3", "for a table"),
        ("run table.csv", "evolve fit"),
        (f"run CartPole-v1 --from {run}", "cannot stand in for each other"),
        (f"predict {run} table.csv --out table.csv", "would destroy"),
        (f"predict {run} table.csv --top 0", "top cannot be 0"),
    ]:
        done = evolve(*command.split())
        assert (done.status, done.err.count("\n"), message in done.err) == (2, 1, True), done.err
    assert [path.name for path in Path("runs").iterdir()] == ["table"]
    monkeypatch.setitem(sys.modules, "evo.tasks.table.preparing", None)
    assert (
        'needs the tables extra; run `pip install ".[tables]"`'
        in evolve("fit", "table.csv", "--target", "side").err
    )


def test_rush_hours_are_learnt_and_the_latest_rows_are_tested_on(evolve):
    times = pd.date_range("2024", periods=24 * 35, freq="h")
    riders = np.isin(times.hour, [8, 17]) * (times.day_of_week < 5) * 90 + 10.5
    pd.DataFrame({"at time": times, "riders": riders}).to_csv("riders.csv", index=False)
    command = "fit", "riders.csv", "--target", "riders", "--task", "regression", "--json", *FLAGS
    done = evolve(*command, "--out", "run", "--generations", 15)
    figures = json.loads(done.out)
    assert figures["score"] > 0.95 and "the latest rows by 'at time'" in done.err
    latest = pd.read_csv("riders.csv")[-figures["rows"]["test"] :]
    expected = r2_score(latest.riders, evo.load("run").predict(latest))
    assert (len(latest), evo.evaluate("run").score) == (168, pytest.approx(expected, abs=1e-6))
    assert evo.finetune("run", generations=1, progress=False).details["rows"] == figures["rows"]


def test_a_day_of_the_month_does_not_order_the_rows(evolve):
    days = pd.date_range("2020", "2025", freq="3D")
    pd.DataFrame({"day": days.day, "year": days.year, "y": days.month / 7}).to_csv("t.csv")
    said = evolve(
        "fit", "t.csv", "--target", "y", *FLAGS, "--generations", 1, "--set=training_steps=3"
    ).err
    assert "the latest rows by 'year' are" in said


def test_a_frames_text_na_is_a_category_as_target_and_as_input(table):
    table["home"] = np.where(table.x > 0, "NA", "EU")
    result = quick_fit(table[["x", "home"]], "home", **UNTRAINED)
    assert (result.policy.labels, sum(result.details["rows"].values())) == (["EU", "NA"], 400)
    model = quick_fit(table[["x", "home"]], "x", generations=1).policy
    table.to_csv("table.csv", index=False)
    assert model.predict("table.csv").tolist() == model.predict(table).tolist()
    assert r2_score(table.x, model.predict(table)) > 0.6


def test_a_mask_picks_the_categorical_columns(table):
    rows = np.column_stack([table.x, table.id % 3])
    for mask in ([False, True], np.array([False, True])):
        assert (
            evo.Regressor(categorical=mask, **UNTRAINED).fit(rows, table.y).model_.layout.inputs
            == 4
        )
    with pytest.raises(ValueError, match="has 1 flags"):
        evo.Regressor(categorical=[True]).fit(rows, table.y)


def test_a_target_of_amounts_is_a_quantity(table):
    table["worth"] = [f"${2 + x:.2f}M" if x < 0.9 else "-" for x in table.x]
    result = quick_fit(table[["x", "worth"]], "worth", generations=1)
    assert result.policy.predict(pd.DataFrame({"x": [0.5]})) == pytest.approx(2.5e6, rel=0.02)


def test_a_winner_is_validated_once(table, monkeypatch):
    passes, errors = [], Examples.errors

    def counted(examples, population):
        passes.extend([len(examples)] * bool(population.layout.hidden))
        return errors(examples, population)

    monkeypatch.setattr(Examples, "errors", counted)
    rows = quick_fit(generations=3, training_steps=3).details["rows"]
    assert passes.count(rows["validation"]) == 3


def test_with_many_classes_the_model_does_not_trail_its_linear_baseline():
    random = np.random.default_rng(0)
    centres, labels = random.normal(size=(100, 8)), random.integers(100, size=1200)
    frame = pd.DataFrame(centres[labels] + random.normal(0, 0.6, (1200, 8))).add_prefix("x")
    result = quick_fit(frame.assign(y=labels), "y", task="classification", generations=2)
    assert result.score >= result.details["baselines"]["linear"] > 0.5


def test_a_model_reads_a_short_file_in_the_code_page_of_its_training_table():
    towns = np.where(np.arange(99) % 2, "Москва", "Я")
    pd.DataFrame({"town": towns, "y": np.arange(99) % 2}).to_csv(
        "t.csv", index=False, encoding="cp1251"
    )
    Path("new.csv").write_bytes("town\nЯ\n".encode("cp1251"))
    model = quick_fit("t.csv", "y", generations=1).policy
    expected = model.predict_proba(pd.DataFrame({"town": ["Я"]}))
    np.testing.assert_array_equal(model.predict_proba("new.csv"), expected)
