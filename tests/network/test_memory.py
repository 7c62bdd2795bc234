"""Outputs fed back as inputs, and descriptors, under every evaluator."""

from contextlib import closing

import gymnasium
import numpy as np
import pytest
import references
from helpers import Notes, small_run

import evo
from evo.network.policy import Policy
from evo.run.config.request import checked_request
from evo.tasks.choose import open_task

pytestmark = pytest.mark.usefixtures("no_workers")


def played(evaluator, seeds, device="cpu"):
    """CartPole with two memory units, described by its position and angle."""
    given = {"task": "CartPole-v1", "max_steps": 25, "memory": 2, "evaluator": evaluator}
    settings = checked_request(given | {"strategy": "map-elites", "descriptors": [0, 2]})
    population = evo.Search(6, 4, hidden=2, population=5, activations="all", device=device).ask()
    noise = np.zeros((len(seeds), 3, 4), np.float32)
    with closing(open_task(settings, Notes())) as task:
        outcome = task.evaluator.play(population, task.traits.interface, seeds, noise)
    arrays = map(population.device.to_host, outcome)
    return (
        population.device.to_host(population.genes),
        task.traits.interface,
        type(outcome)(*arrays),
    )


def assert_matches_a_plain_loop(genes, interface, outcome):
    env = gymnasium.make("CartPole-v1", max_episode_steps=25)
    for number, genome in enumerate(genes):
        Policy(genome, interface).save("policy")
        policy = evo.load("policy")
        for seed in range(3):
            policy.reset()
            observation, memory, steps, ends = env.reset(seed=seed)[0], np.zeros(2), 0, []
            while not any(ends):
                outputs = references.forward(genome, [*observation, *memory], 4)
                assert policy(observation) == outputs[:2].argmax()
                observation, _, *ends, _ = env.step(outputs[:2].argmax())
                memory, steps = np.tanh(outputs[2:]), steps + 1
            assert outcome.returns[number, seed] == steps
            np.testing.assert_allclose(
                outcome.descriptors[number, seed], observation[::2], atol=1e-4
            )


def test_memory_and_descriptors_in_a_kernel_match_a_plain_loop(device):
    assert_matches_a_plain_loop(*played("compiled", range(3), device))


def test_memory_and_descriptors_in_gymnasium_match_a_plain_loop():
    assert_matches_a_plain_loop(*played("gymnasium", range(3)))


def test_envpool_feeds_memory_back_and_gives_descriptors(needs):
    needs("envpool")
    genes, _, outcome = played("envpool", range(100))  # more episodes than it has slots
    assert not outcome.inputs[:, :, 0, 4:].any()
    for genome, episodes in zip(genes, outcome.inputs, strict=True):
        expected = [np.tanh(references.forward(genome, inputs, 4)[2:]) for inputs in episodes[:, 1]]
        np.testing.assert_allclose(episodes[:, 2, 4:], expected, atol=1e-4)
    fallen = outcome.descriptors[outcome.steps < 25]
    assert len(fallen) > 256 and (np.abs(fallen[:, 1]) > 0.2).all()


def recall(network):
    """Two rows are shown a sign, and must give it back a step later. Without memory, -1 is best."""
    network([[1], [-1]])
    return -np.mean((network([[0], [0]])[..., 0] - [1, -1]) ** 2, axis=-1)


@pytest.mark.parametrize("batched", [False, True])
def test_a_function_gets_networks_that_remember(batched):
    sizes = {"inputs": 1, "outputs": 1, "population": 64, "generations": 15}
    result = small_run(recall, memory=1, batched=batched, **sizes)
    assert result.score == pytest.approx(recall(result.policy), abs=1e-6)
    assert result.score > -0.1
    with pytest.raises(evo.UsageError, match=r"remembers 2 rows, not 1; call reset\(\)"):
        result.policy([0])


def test_memory_passes_to_later_runs():
    before = small_run(memory=1, strategy="neat")
    tuned = evo.finetune(before.out, generations=1, tune_rounds=2, tune_steps=400, progress=False)
    for result in (tuned, small_run(from_run=before.out, hidden=5)):
        assert result.policy.interface.memory == 1
        assert result.history[-1].validation >= before.history[-1].validation
        assert evo.evaluate(result.out).score == result.score
