"""top_k, sampling from it, and the sampled softmax, each beside a plain loop."""

import autograd
import numpy as np
import pytest
from test_tape import sampled_loss_by_definition

from evo import tape


@pytest.mark.parametrize("axis", [0, 1, -1])
@pytest.mark.parametrize("padded", [False, True])
def test_top_k_and_its_gradient_match_a_plain_sort(device, axis, padded):
    random = np.random.default_rng(0)
    x = random.choice([-np.inf, -1, 0, 2], (4, 5, 6))  # full of ties
    sequences = np.moveaxis(x, axis, -1)
    lengths = random.integers(sequences.shape[-1] + 1, size=sequences.shape[:-1])
    given = {"k": 3, "axis": axis, "lengths": lengths if padded else None}

    def weighted(x):
        values = tape.top_k(x, **given).values.swapaxes(axis, -1)
        return (values * device.xp.asarray([1.0, 2, 3])).sum()

    found = (*tape.top_k(device.xp.asarray(x), **given), tape.grad(weighted)(device.xp.asarray(x)))
    values, indices, gradient = (np.moveaxis(device.to_host(array), axis, -1) for array in found)
    for place in np.ndindex(lengths.shape):
        sequence = sequences[place][: lengths[place] if padded else None]
        best = sorted(range(len(sequence)), key=lambda i, s=sequence: -s[i])[:3]
        assert indices[place].tolist() == best + [-1] * (3 - len(best))
        assert values[place].tolist() == [*sequence[best], *[-np.inf] * (3 - len(best))]
        assert gradient[place][best].tolist() == [1, 2, 3][: len(best)]
        assert np.count_nonzero(gradient[place]) == len(best)


def test_top_k_orders_unsigned_numbers():
    assert tape.top_k(np.uint8([0, 200, 3, 200]), 3).indices.tolist() == [1, 3, 2]


@pytest.mark.parametrize("temperature", [0.5, 2])
def test_sampling_is_right_for_logits_that_are_zero_or_negative(temperature):
    logits = np.array([-3, 0, -1, -2.5, -1.5])
    drawn = tape.sample_top_k(np.tile(logits, (20_000, 1)), 3, temperature, seed=0)
    chances = np.exp(logits / temperature) * [0, 1, 1, 0, 1]
    shares = np.bincount(drawn, minlength=5) / len(drawn)
    np.testing.assert_allclose(shares, chances / chances.sum(), atol=0.012)
    assert shares[0] == shares[3] == 0
    assert tape.sample_top_k(logits, 3, temperature=0) == 1


@pytest.mark.parametrize(("unique", "count"), [(True, 3), (True, 8), (False, 30)])
def test_empirical_counts_agree_with_the_expected_ones(unique, count):
    random = np.random.default_rng(0)
    draws = [
        tape.uniform_candidate_sampler([7], count, 20, unique=unique, seed=random)
        for _ in range(4000)
    ]
    seen = np.bincount(np.concatenate([draw.sampled for draw in draws])) / len(draws)
    expected = np.mean([draw.true_expected_counts for draw in draws])
    np.testing.assert_allclose(seen, expected, rtol=0.13)
    assert seen.mean() == pytest.approx(expected, rel=0.06)  # the definition is itself an estimate
    assert all(len(set(draw.sampled)) == count for draw in draws) == unique


def test_the_number_of_tries_is_that_of_drawing_again_after_a_repeat():
    random, tries = np.random.default_rng(0), []
    for _ in range(2000):
        draws = random.integers(10, size=200)
        tries.append(np.sort(np.unique(draws, return_index=True)[1])[5] + 1)
    expected = np.mean([0.6 if count == 6 else 1 - 0.9**count for count in tries])
    ours = [tape.uniform_candidate_sampler([0], 6, 10, seed=random)[1] for _ in range(2000)]
    assert np.mean(ours) == pytest.approx(expected, abs=0.008)


def test_accidental_hits_lists_each_sampled_class_that_is_true_for_a_row():
    rows, positions = tape.accidental_hits([4, 1, 9, 4, 4], [2, 1, 0, 2], [1, 4, 7, 4])
    assert list(zip(rows, positions, strict=True)) == [(0, 0), (0, 1), (0, 3), (3, 1), (3, 3)]


def test_sampling_every_class_gives_the_full_softmax():
    random = np.random.default_rng(0)
    weights, biases, inputs = (random.normal(size=shape) for shape in [(9, 4), 9, (5, 4)])
    labels = random.integers(9, size=5)
    full = tape.softmax_cross_entropy(inputs @ weights.T + biases, labels)
    np.testing.assert_allclose(tape.sampled_softmax_loss(weights, biases, labels, inputs, 9), full)
    with_hits = tape.sampled_softmax_loss(
        weights, biases, labels, inputs, 9, remove_accidental_hits=False
    )
    np.testing.assert_allclose(np.exp(with_hits), np.exp(full) + 1)


@pytest.mark.parametrize("seed", range(5))
def test_ragged_labels_and_unequal_counts_follow_the_definition(seed):
    random = np.random.default_rng(seed)
    arrays = tuple(random.normal(size=shape) for shape in [(2, 9, 4), (2, 9), (2, 5, 4)])
    counts = random.integers(1, 4, size=5)
    labels = np.concatenate([random.choice(9, count, replace=False) for count in counts])
    drawn = random.choice(9, 4, replace=False), random.random(len(labels)), random.random(4)
    given, pull = {"label_counts": counts, "sampled_values": drawn}, random.normal(size=(2, 5))

    def ours(arrays):
        return (tape.sampled_softmax_loss(*arrays[:2], labels, arrays[2], **given) * pull).sum()

    def loop(arrays):
        each = zip(*arrays, pull, strict=True)
        return sum(
            (sampled_loss_by_definition(w, b, labels, x, **given) * p).sum() for w, b, x, p in each
        )

    (value, gradients), expected = (
        tape.value_and_grad(ours)(arrays),
        autograd.value_and_grad(loop)(arrays),
    )
    for mine, other in zip((value, *gradients), (expected[0], *expected[1]), strict=True):
        np.testing.assert_allclose(mine, other, atol=1e-12)


def test_the_sampled_loss_reads_only_its_candidates_weights():
    weights, biases = (np.broadcast_to(1.0, shape) for shape in [(10**10, 3), 10**10])
    loss = tape.sampled_softmax_loss(weights, biases, [10**9], np.ones((1, 3)), 7, seed=0)
    assert loss == pytest.approx(np.log(8))
