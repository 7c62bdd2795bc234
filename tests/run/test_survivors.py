"""Loading a survivor gives the network that the strategy kept, in every layout."""

import numpy as np
import pandas as pd
import pytest
from helpers import small_run

import evo
from evo.run.store.checkpoint import Checkpoint

LAYERS = {"hidden": None, "layers": [4, 3]}
OBSERVATIONS = np.random.default_rng(0).uniform(-1, 1, (20, 3))


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"strategy": "neat", "memory": 1},
        LAYERS,
        LAYERS | {"activations": "all", "memory": 1},
        LAYERS | {"strategy": "ppo", "population": 2},
        LAYERS | {"strategy": "ppo", "population": 2, "opening": 5},
        LAYERS | {"opening": 5, "activations": "all"},
        {"opening": 5},
    ],
    ids=str,
)
def test_a_survivor_acts_as_the_network_that_the_search_kept(settings):
    result = small_run(generations=2, max_steps=10, **settings)
    survivor = evo.load(result.out, survivor=0)
    assert survivor.layout == result.policy.layout and survivor.info["score"] is None

    checkpoint = Checkpoint.load(result.out / "checkpoint.safetensors")
    layers = checkpoint.header["searched_layers"]
    genome = checkpoint.arrays["state/parents"][0]
    kept = evo.Policy(genome, result.policy.interface, layers=layers)
    survivor.save("saved")
    np.testing.assert_allclose(evo.load("saved")(OBSERVATIONS), kept(OBSERVATIONS), atol=1e-6)


def test_a_survivor_of_a_fit_with_layers_predicts():
    table = pd.DataFrame({"x": np.arange(40) % 7, "y": np.arange(40) % 7 * 2.5})
    brief = {"population": 4, "generations": 1, "device": "cpu", "progress": False}
    run = evo.fit(table, "y", task="regression", layers=[3], **brief).out
    assert np.corrcoef(evo.load(run, survivor=0).predict(table), table["y"])[0, 1] > 0.9


def test_a_survivor_beyond_the_last_is_refused():
    with pytest.raises(evo.UsageError, match="survivor cannot be 99"):
        evo.load(small_run(generations=1, **LAYERS).out, survivor=99)
