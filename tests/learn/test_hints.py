"""The hints that a task may give its learners: a mirror, privileged observations and a horizon."""

from dataclasses import replace

import numpy as np
import pytest
from gymnasium.spaces import Box
from helpers import outcome_of, small_run
from test_ppo import networks_for, new_learners, random_batch

import evo
from evo.kernels.cpu.device import Cpu
from evo.kernels.transitions import GOES_ON, NO_STEP, TERMINAL
from evo.learn.advantages import advantages_and_targets
from evo.learn.hyperparameters import Hyperparameters
from evo.learn.learners import Learners
from evo.learn.rewiring import grown, thinned_at_once
from evo.learn.symmetry import layer_mirror
from evo.network.interface import Interface
from evo.run.store.checkpoint import Checkpoint
from evo.tasks.compiled.evaluator import CompiledEvaluator
from evo.tasks.gym.spaces import interface_of

INPUTS, OUTPUTS = (2, 1, -3, 4), (-2, -1, -3)


def reflected(rows, reflection):
    return rows[..., np.abs(reflection) - 1] * np.sign(reflection)


def step(state, action):
    place = state[0] + (action[0] - action[1]) / 5
    return (place, state[1]), -abs(place - state[1]), False


# Two thrusters push a point towards a goal.
THRUSTERS = evo.CompiledEnv(
    start=lambda random: tuple(random.uniform(-1, 1, 2).tolist()),
    step=step,
    observe_privileged=lambda state: [state[0] - state[1], abs(state[0] - state[1])],
    mirror=lambda seen, action: (seen * [-1, -1, -1, 1], action[::-1]),
    horizon=10,
    observation_space=Box(-9, 9, (2,)),
    action_space=Box(-1, 1, (2,)),
    max_steps=20,
)
BRIEF = {"strategy": "ppo", "hidden": None, "layers": [6, 4], "tune_steps": 1024, "tune_rounds": 8}


def test_tied_networks_commute_with_the_mirror():
    networks = networks_for(Interface.of_vectors(4, 3), 2, layers=[6, 4])
    networks.genes[...] = np.random.default_rng(0).standard_normal(networks.genes.shape)
    rows = np.random.default_rng(1).standard_normal((9, 4), np.float32)

    def gap():
        return abs(networks(reflected(rows, INPUTS)) - reflected(networks(rows), OUTPUTS)).max()

    assert gap() > 0.1
    networks.genes[...] = layer_mirror(networks.layout, INPUTS, OUTPUTS).tied(networks.genes)
    assert gap() < 1e-5 and networks.links.tolist() == [networks.layout.links] * 2


def test_mirrored_links_share_their_gradient_unless_one_is_absent():
    mirror = layer_mirror(
        networks_for(Interface.of_vectors(4, 3), 1, layers=[2]).layout, INPUTS, OUTPUTS
    )
    random = np.random.default_rng(0)
    gradient = random.standard_normal((1, len(mirror.places)), np.float32)
    is_present = random.random(gradient.shape) < 0.7
    expected = [
        (own + sign * gradient[0, partner]) / 2 if is_present[0, partner] else own
        for own, partner, sign in zip(gradient[0], *mirror, strict=True)
    ]
    np.testing.assert_allclose(mirror.sharing(is_present)(gradient)[0], expected, atol=1e-6)


def test_links_grow_in_mirrored_pairs_within_the_budget():
    networks = networks_for(Interface.of_vectors(4, 3), 1, layers=[6, 4])
    layout, random = networks.layout, np.random.default_rng(0)
    mirror = layer_mirror(layout, INPUTS, OUTPUTS)
    thinned = thinned_at_once(mirror.tied(networks.genes)[0], layout, 30)
    larger = grown(thinned, layout, 41, random, mirror)
    assert np.count_nonzero(thinned) < np.count_nonzero(larger) <= 41
    is_new = larger != thinned
    assert (larger[mirror.places[is_new]] != 0).all()


def test_td_errors_are_clipped_except_at_a_termination():
    random, learners = np.random.default_rng(0), new_learners(Interface.of_vectors(3, 2))
    batch = random_batch(random, 3, 2)  # the critic's scale is still zero, and so are its values
    batch.rewards[:, 2] += 100
    own = Hyperparameters(discount=0.9, gae_lambda=0.8).at(np.zeros(2), np.ones((2, 5)))
    found, _ = advantages_and_targets(learners, batch, own, True, td_error_clip=2)
    for rewards, kinds, own_found in zip(batch.rewards, batch.kinds, found, strict=True):
        is_step = kinds != NO_STEP
        errors = (rewards - (rewards * is_step).mean()) * is_step
        most, expected = 2 * abs(errors).mean(), np.zeros((10, 4))
        assert (errors > most).any()
        for time in reversed(range(9)):
            error = np.where(kinds[time] == TERMINAL, errors[time], errors[time].clip(-most, most))
            expected[time] = error + 0.72 * expected[time + 1] * (kinds[time] == GOES_ON)
        plain = expected[:9][is_step]
        np.testing.assert_allclose(
            own_found[is_step], (plain - plain.mean()) / plain.std(), atol=1e-3
        )


def test_a_batchs_inputs_end_with_the_privileged_observations(device):
    interface = interface_of(THRUSTERS.make(), 0)
    networks = networks_for(interface, 2, device.name)
    noise = device.xp.zeros((2, 2, 6, 32), np.float32)
    given = networks, interface, range(9), noise, {}, np.uint64(0), 0
    batch, _ = CompiledEvaluator(THRUSTERS, 20).collect(*given)
    place, goal, gap, distance = device.to_host(batch.inputs).swapaxes(0, 1)
    assert np.ptp(gap) > 1
    np.testing.assert_allclose([gap, distance], [place - goal, abs(place - goal)], atol=1e-6)


def test_a_run_learns_with_tied_weights_and_resumes_to_the_same_bits():
    whole = small_run(THRUSTERS, generations=6, **BRIEF)
    assert whole.history[-1].validation > whole.history[0].validation / 2
    assert whole.policy.layout.inputs == 2
    stored = Checkpoint.load(whole.out / "checkpoint.safetensors")
    learning = Hyperparameters.restored(stored.header["plan"]["phases"][0]["learning"])
    assert learning.mirror == ((-1, -2, -3, 4), (2, 1)) and learning.discount == 0.9
    given = whole.policy.layout, whole.policy.interface, Cpu(), learning
    for name in "actor", "critic", "log_std":
        genes = stored.arrays[f"state/learners/{name}"]
        np.testing.assert_array_equal(Learners({}, *given).mirror_of(name).mirrored(genes), genes)

    half = small_run("test_hints:THRUSTERS", generations=3, **BRIEF).out
    evo.resume(half, generations=6, progress=False)
    whole = small_run("test_hints:THRUSTERS", generations=6, **BRIEF)
    assert outcome_of(half) == outcome_of(whole.out)


@pytest.mark.parametrize(
    "settings",
    [
        {"layers": [5, 4]},
        {"memory": 2},
        {"evaluator": "gymnasium"},
        {"frugal_steps": 1024},
        {"links": 12},
    ],
    ids=str,
)
@pytest.mark.usefixtures("no_workers", "search_only")
def test_a_task_with_hints_trains_under_other_settings(settings):
    result = small_run(THRUSTERS, generations=3, **BRIEF | settings)
    assert np.isfinite(result.score) and result.policy.links <= settings.get("links", 999)


def test_an_inherited_network_is_not_tied():
    first = small_run(THRUSTERS, generations=1, **BRIEF).out
    second = small_run(THRUSTERS, generations=1, from_run=first, **BRIEF).out
    plan = Checkpoint.load(second / "checkpoint.safetensors").header["plan"]
    assert not plan["phases"][0]["learning"]["mirror"] and not plan["tuning"]["mirror"]


@pytest.mark.parametrize(
    "mirror",
    [
        lambda seen, action: (seen[:2], action),
        lambda seen, action: (2 * seen, action),
        lambda seen, action: (seen[::-1], action),
        lambda seen, action: (seen, [action[1], -action[0]]),
    ],
    ids=["too few", "scaled", "leaks the privileged", "does not undo itself"],
)
def test_a_mirror_that_is_no_reflection_is_refused(mirror):
    with pytest.raises(evo.UsageError, match="mirror must return the 4 observed numbers"):
        small_run(replace(THRUSTERS, mirror=mirror), generations=1, **BRIEF)
