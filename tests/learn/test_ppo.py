"""PPO's kernels, each beside a slow and obvious reference."""

from dataclasses import replace
from importlib import import_module

import numpy as np
import pytest
from helpers import CLASSIC_CONTROL
from sample_games import NIM

import evo
from evo import tape
from evo.kernels import ppo as kernels
from evo.kernels.cpu.device import Cpu
from evo.kernels.device import Outcome
from evo.kernels.transitions import GOES_ON, NO_STEP, TERMINAL, Transitions, start_for
from evo.learn.advantages import advantages_and_targets
from evo.learn.distributions import Distribution
from evo.learn.episodes import transitions_of
from evo.learn.hyperparameters import Hyperparameters
from evo.learn.learners import Learners
from evo.learn.ppo import Update
from evo.learn.training import Training
from evo.learn.unrolling import unrolled
from evo.network.differentiable import forward
from evo.network.interface import Interface
from evo.tasks.compiled.evaluator import CompiledEvaluator
from evo.tasks.gym.spaces import interface_of

HEADS = [(0, -1, 1), (3, 0, 0), (0, -1, 1), (2, 0, 0)]
NUMBERS, CHOICES = [0, 4], [slice(1, 4), slice(5, 7)]


def networks_for(interface, count, device="cpu", **shape):
    sizes = interface.inputs, interface.outputs
    shape = shape or {"layers": [5, 4]}
    return evo.Search(*sizes, strategy="ppo", population=count, device=device, **shape).ask()


def new_learners(interface, count=2, is_trained=False, device="cpu", **shape):
    actors = networks_for(interface, count, device, **shape)
    return Learners.new(actors, np.full(count, is_trained), interface, Hyperparameters(), seed=0)


def random_batch(random, inputs, outputs, shape=(2, 9, 4)):
    def drawn(*width):
        return random.standard_normal((shape[0], *width, *shape[1:]), np.float32)

    kinds = random.choice(np.float32([GOES_ON, TERMINAL, NO_STEP]), shape, p=[0.7, 0.15, 0.15])
    kinds[:, -1] = NO_STEP
    return Transitions(drawn(inputs), drawn(outputs), drawn(outputs), 5 + drawn(), kinds)


def test_continuous_actions_are_gaussian_and_discrete_ones_follow_their_softmax():
    distribution = Distribution(HEADS, Cpu())
    log_std = np.log(np.float32([[2, 1, 1, 1, 0.5, 1, 1]]))
    noise = distribution.noise(log_std, 8, 40_000, np.uint64(1), first=0)[0]
    np.testing.assert_allclose(noise[NUMBERS].std(axis=1), [2, 0.5], rtol=0.02)
    chosen = (noise[1:4] + np.log([[0.2], [0.3], [0.5]])).argmax(axis=0)
    np.testing.assert_allclose(np.bincount(chosen) / 40_000, [0.2, 0.3, 0.5], atol=0.01)
    assert not noise[7].any()  # memory
    both = distribution.noise(np.repeat(log_std, 2, axis=0), 8, 9, np.uint64(1), first=0)
    np.testing.assert_array_equal(both[1], distribution.noise(log_std, 8, 9, np.uint64(1), 1)[0])


def test_the_clipped_loss_and_its_gradient_match_the_tape(device):
    random, rows = np.random.default_rng(0), 40
    outputs, actions = random.standard_normal((2, 7, rows), np.float32)
    actions[2, ::3] = actions[4, ::5] = actions[5:, 7] = -np.inf
    log_std, old, advantages = (
        random.normal(0, 0.3, n).astype(np.float32) for n in (7, rows, rows)
    )
    log_std[1:4], log_std[5:], is_allowed = 0.2, -0.1, actions > -np.inf

    def log_probability_and_entropy(outputs, log_std):
        scaled = (np.where(is_allowed, actions, 0) - outputs) * np.exp(-log_std)[:, None]
        log_p, entropy = -((scaled * is_allowed)[NUMBERS] ** 2).sum(axis=0) / 2, 0
        for part in CHOICES:
            logits = outputs[part] * np.exp(-tape.tracing.plain(log_std)[part, None])
            shares = np.exp(logits) * is_allowed[part]
            logs = logits - np.log(shares.sum(axis=0) + ~is_allowed[part].any(axis=0))
            is_chosen = is_allowed[part] & (actions[part] == actions[part].max(axis=0))
            log_p = log_p + (logs * is_chosen).sum(axis=0)
            entropy = entropy - (np.exp(logs) * logs * is_allowed[part]).sum(axis=0)
        return log_p, entropy

    old += log_probability_and_entropy(outputs, log_std)[0]

    def loss(given):
        log_p, entropy = log_probability_and_entropy(*given)
        ratios = np.exp(log_p - old - (given[1] - log_std)[NUMBERS].sum())
        gains = np.minimum(
            ratios * advantages, np.minimum(np.maximum(ratios, 0.8), 1.2) * advantages
        )
        return -(gains + 0.1 * entropy).sum()

    expected, (by_output, by_log_std) = tape.value_and_grad(loss)((outputs, log_std))
    labels = np.stack([old, advantages, np.ones(rows, np.float32)])
    arrays = outputs, actions, np.exp(-log_std), labels, np.float32([0, 0.1]), np.zeros((15, rows))
    *policy, labels, constants, slopes = (device.xp.asarray(a[None], np.float32) for a in arrays)
    losses, heads = device.xp.zeros((1, rows), np.float32), Distribution(HEADS, device).heads
    device.fill(losses, kernels.clipped_loss, *policy, heads, labels, constants, slopes)
    slopes = device.to_host(slopes)[0]
    assert float(losses.sum()) == pytest.approx(expected, rel=1e-4)
    np.testing.assert_allclose(slopes[:7], by_output, atol=1e-4)
    np.testing.assert_allclose(slopes[7:14].sum(axis=1), by_log_std, atol=1e-3)


def test_the_adam_kernel_matches_the_tape_and_adds_no_link():
    random, networks = np.random.default_rng(0), evo.Search(3, 2, hidden=3, population=2).ask()
    expected, genes = networks.genes.copy(), networks.genes.reshape(2, -1).copy()
    adam, roles = tape.Adam(0.01, kernels.BETAS, 1e-9), networks.layout.roles.ravel()
    moments, rates = np.zeros((2, 2, genes.shape[1]), np.float32), np.float32([0.01, 0.01])
    for step in range(1, 6):
        gradient = random.standard_normal(expected.shape, np.float32)
        adam.step(expected, gradient * (expected != 0))
        correction = np.float32((1 - 0.99**step) ** 0.5 / (1 - 0.9**step))
        given = genes, gradient.reshape(2, -1), roles, moments, rates, correction
        Cpu().fill(genes, kernels.adam_step, *given)
    np.testing.assert_allclose(genes, expected.reshape(2, -1), atol=1e-4)
    assert np.count_nonzero(genes) == np.count_nonzero(networks.genes) < genes.size


def test_advantages_follow_the_plain_recursion_and_the_critic_keeps_its_values():
    random, learners = np.random.default_rng(0), new_learners(Interface.of_vectors(3, 2))
    batch, state = random_batch(random, 3, 2), learners.state
    state["critic"] *= 5
    state["return_scale"][:] = 3, 2
    own = Hyperparameters(discount=0.9, gae_lambda=0.8).at(np.zeros(2), np.ones((2, 5)))

    def values():
        rows = batch.inputs.reshape(2, 3, -1).swapaxes(1, 2)
        raw = forward(state["critic"], rows, learners.critic_layout, Cpu()).reshape(2, 9, 4)
        return raw * state["return_scale"][:, 1, None, None] + state["return_scale"][:, :1, None]

    before, expected = values(), np.zeros((2, 9, 4))
    for time in reversed(range(8)):
        future = 0.9 * (before[:, time + 1] + 0.8 * expected[:, time + 1])
        own_step = batch.rewards[:, time] + future * (batch.kinds[:, time] == GOES_ON)
        expected[:, time] = (own_step - before[:, time]) * (batch.kinds[:, time] != NO_STEP)

    found, targets = advantages_and_targets(learners, batch, own, is_first=False)
    for number, is_step in enumerate(batch.kinds != NO_STEP):
        plain, (mean, deviation) = expected[number][is_step], state["return_scale"][number]
        np.testing.assert_allclose(
            found[number][is_step], (plain - plain.mean()) / plain.std(), atol=1e-3
        )
        np.testing.assert_allclose(
            targets[number] * deviation + mean, (expected + before)[number], atol=1e-3
        )
    np.testing.assert_allclose(values(), before, atol=1e-4)


def test_a_trained_actor_does_what_it_did_when_its_inputs_are_standardised():
    random, learners = np.random.default_rng(0), new_learners(Interface.of_vectors(3, 2), 2, True)
    rows, actors = random.normal(size=(20, 3)), learners.networks(is_new=True)
    inputs = np.float32(random.normal([[1], [-2], [0]], [[3], [1], [0.5]], (2, 3, 50)))
    learners.calibrate(inputs, np.full((2, 2, 50), 4, np.float32))
    assert not np.allclose(learners.state["actor"], actors.genes)
    np.testing.assert_allclose(learners.networks()(rows), actors(rows), atol=1e-5)
    np.testing.assert_allclose(learners.state["noise_scale"], 4)


@pytest.mark.parametrize("activations", ["tanh", "all"])
def test_leaving_out_unused_nodes_and_inputs_does_not_change_an_update(activations):
    def updated(is_narrowed):
        shape = {"layers": [5, 4], "activations": activations}
        learners = new_learners(Interface.of_vectors(6, 2), is_trained=True, **shape)
        _, second, last = (block.of(learners.state["actor"]) for block in learners.layout.blocks)
        second[:, 2] = second[..., 3] = last[:, 4] = 0
        batch, is_seen = random_batch(np.random.default_rng(0), 6, 2), np.arange(6) % 2 == 0
        batch.inputs[:, ~is_seen] = 0
        hyperparameters = Hyperparameters(learning_rate=0.01, minibatches=2)
        given = hyperparameters, hyperparameters.at(np.zeros(2), np.ones((2, 5))), 1
        if not is_narrowed:
            Update(learners, batch, *given, np.random.default_rng(1)).run()
            return learners.state
        with learners.narrowed(is_seen) as narrow:
            assert str(narrow.layout) == "3-4-3-2"
            batch = batch._replace(inputs=batch.inputs[:, is_seen].copy())
            Update(narrow, batch, *given, np.random.default_rng(1)).run()
        return learners.state

    whole, narrow = updated(False), updated(True)
    for name in ("actor", "critic", "log_std", "rate"):
        np.testing.assert_allclose(narrow[name], whole[name], atol=1e-5)


def test_an_unrolled_network_matches_stepping_and_has_the_right_gradient():
    population = evo.Search(5, 4, layers=[3, 3], population=2).ask().take([0])
    inputs, goes_on = np.random.default_rng(0).normal(size=(6, 2, 5)), np.ones((6, 2, 1), bool)
    goes_on[2, 1], memory, expected = False, inputs[0, :, 3:], []
    for step, seen in enumerate(inputs):
        memory = np.where(goes_on[step - 1], memory, seen[:, 3:])
        outputs = population(np.hstack([seen[:, :3], memory]))[0]
        memory = np.tanh(outputs[:, 2:])
        expected.append(outputs[:, :2])

    def outputs_of(genes):
        return unrolled(genes, population.layout, 2, inputs[None], goes_on[None])[0]

    genes, nudge = np.float64(population.genes), np.random.default_rng(1).normal(0, 1e-6, 46)
    np.testing.assert_allclose(outputs_of(genes), np.concatenate(expected), atol=1e-4)
    gradient = tape.grad(lambda genes: outputs_of(genes)[-2:].sum())(genes)
    change = (outputs_of(genes + nudge) - outputs_of(genes - nudge))[-2:].sum() / 2
    assert gradient[0] @ nudge == pytest.approx(change, rel=1e-4)


def collected(env, device, calls=2, rows=6, max_steps=4, **shape):
    """Return the evaluator, the networks, and each call's noise and batch."""
    evaluator, interface = CompiledEvaluator(env, max_steps), interface_of(env)
    networks, still_open, results = networks_for(interface, 2, device, **shape), {}, []
    for call in range(calls):
        noise = np.random.default_rng(call).standard_normal(
            (2, interface.outputs, rows, 32), np.float32
        )
        given = range(5), device.xp.asarray(noise.copy()), still_open, np.uint64(call), 3
        batch, still_open = evaluator.collect(networks, interface, *given)
        results.append((noise, Transitions(*map(device.to_host, batch))))
    return networks, results


@pytest.mark.parametrize("name", ["Pendulum-v1", "CartPole-v1"])
def test_collected_episodes_match_python_and_continue_in_the_next_batch(name):
    env, interface = CLASSIC_CONTROL[name], interface_of(CLASSIC_CONTROL[name])
    networks, results = collected(env, Cpu(), hidden=3)
    for learner, number in [(0, 0), (1, 13), (1, 31)]:
        python, clock = env.make(), -1 - number * 4 // 32
        for call, (noise, batch) in enumerate(results):
            for time in range(6):
                if clock < 0:
                    seed = int(start_for(np.uint64(call), (3 + learner) * 32 + number, time, 5))
                    seen, clock = python.reset(seed=seed)[0], -1 - clock
                own = Transitions(*(array[learner, ..., time, number] for array in batch))
                np.testing.assert_allclose(own.inputs, seen, atol=1e-4)
                if time == 5 or clock == 4:  # where a cut episode has got to is recorded
                    assert (own.kinds, own.rewards) == (NO_STEP, 0)
                    clock = clock if time == 5 else -1
                    continue
                outputs = networks(seen[None])[learner, 0]
                np.testing.assert_allclose(
                    own.actions, outputs + noise[learner, :, time, number], atol=1e-4
                )
                action = own.actions.argmax() if interface.heads[0][0] else 2 * np.tanh(own.actions)
                seen, reward, is_over, _, _ = python.step(action)
                assert own.rewards == pytest.approx(reward, abs=1e-3)
                assert own.kinds == (TERMINAL if is_over else GOES_ON)
                clock = -1 if is_over else clock + 1


def test_a_games_collected_actions_obey_its_action_mask():
    _, [(_, batch), _] = collected(NIM, Cpu(), rows=12, max_steps=30)
    is_step, stones = batch.kinds != NO_STEP, batch.inputs.argmax(axis=1)
    assert (batch.kinds == TERMINAL).any() and set(batch.rewards.flat) == {-1, 0, 1}
    np.testing.assert_array_equal((batch.actions[:, 1] == -np.inf)[is_step], (stones == 1)[is_step])


@pytest.mark.parametrize("env", [CLASSIC_CONTROL["CartPole-v1"], NIM], ids=["functions", "game"])
def test_a_gpu_collects_what_a_cpu_does(gpu, env):
    for (_, ours), (_, theirs) in zip(
        collected(env, gpu, rows=4)[1], collected(env, Cpu(), rows=4)[1], strict=True
    ):
        is_step = theirs.kinds != NO_STEP
        for name in ("inputs", "rewards", "kinds"):
            np.testing.assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-4)
        actions = (batch.actions.swapaxes(0, 1)[:, is_step] for batch in (ours, theirs))
        np.testing.assert_allclose(*actions, atol=1e-4)


def test_whole_episodes_are_concatenated_with_their_truncations_marked():
    network = networks_for(Interface.of_vectors(1, 2), 1)
    outcome = Outcome(*(array[0] for array in Outcome.blank(np, 1, 1, (3, 4, 2))))
    outcome.inputs[..., 0], outcome.steps[:] = np.arange(12).reshape(3, 4), [2, 2, 9]
    outcome.masked[1, 2] = outcome.masked[0, 0, 1] = True
    batch = transitions_of(outcome, np.ones((3, 4, 2), np.float32), network)
    assert batch.inputs.ravel().tolist() == [0, 1, 4, 5, 6, 8, 9, 10, 11]
    ends = [TERMINAL, GOES_ON, GOES_ON, NO_STEP, GOES_ON, GOES_ON, GOES_ON, NO_STEP]
    assert batch.kinds.ravel().tolist() == [GOES_ON, *ends]
    np.testing.assert_allclose((batch.actions - batch.outputs)[0, :, 0, 0], [1, -np.inf])


def trained(
    device, count, iterations, environments, times, env=CLASSIC_CONTROL["Pendulum-v1"], width=64
):
    interface, steps = interface_of(env), environments * times
    sizes = dict.fromkeys(["first_steps", "fewest_steps", "most_steps"], steps)
    hyperparameters = replace(Hyperparameters(), **sizes, environments=environments, minibatches=2)
    learners = new_learners(interface, count, device=device, layers=[width, width])
    shared = learners.layout, interface, hyperparameters, range(8), 200, 0, 0
    return Training(learners.state, *shared, iterations, np.inf, np.inf)(
        CompiledEvaluator(env, 200), device
    )


@pytest.fixture
def quick_gpu(request, monkeypatch, gpu):
    if not request.config.getoption("--gpu"):
        import_module("simulated_gpu").use_cpu_kernels(monkeypatch)
    return gpu


def test_a_batch_of_learners_on_a_gpu_learns_what_it_does_on_a_cpu(quick_gpu):
    ours, theirs = (trained(device, 3, 2, 32, 8).state for device in (quick_gpu, Cpu()))
    assert np.abs(theirs["actor"] - trained(Cpu(), 3, 1, 32, 8).state["actor"]).max() > 1e-3
    for name in ("actor", "critic", "log_std"):
        assert np.abs(quick_gpu.to_host(ours[name]) - theirs[name]).mean() < 1e-5


def test_an_iteration_of_64_learners_neither_waits_for_the_gpu_nor_copies_from_it(
    simulator, quick_gpu
):
    def traffic_of(iterations):
        simulator.traffic.to_host = simulator.traffic.waits = 0
        state = trained(quick_gpu, 64, iterations, Hyperparameters().environments, 2, width=4).state
        assert state["open/clocks"].size >= 4096
        return np.array([simulator.traffic.waits, simulator.traffic.to_host])

    waits, copied = traffic_of(3) - traffic_of(2)
    assert waits <= 4 and copied == 0
    assert quick_gpu.learners_at_once(Hyperparameters().most_steps * (11 + 2 * 3)) >= 64


@pytest.mark.parametrize(
    ("steps", "length"),
    [
        (0, 100),
        (10_000, 1000),
        (100_000, 2000),
        (600_000, 4000),
        (1_600_000, 10_000),
        (10**9, 30_000),
    ],
)
def test_iterations_grow_quickly_then_pause_and_then_grow_slowly(steps, length):
    sizes = Hyperparameters(first_steps=100, fewest_steps=1000, most_steps=30_000)
    assert sizes.iteration_steps(steps) == length
