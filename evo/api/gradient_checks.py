"""The checks of `evolve gradcheck`: each operation, evolved networks, and an autoencoder."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from .. import tape
from ..arrays import Array
from ..checks import whole
from ..network.population import Population
from ..search.ask_tell import Search
from ..tape.checking import Report

FUSED_TOLERANCE = 1e-4  # the kernels work in float32

LABELS, MASK = np.array([3, 0, 1]), np.array([True, True, False, True])
CANDIDATES = np.array([2, 0]), np.array([0.5, 0.7, 0.2, 0.4]), np.array([0.3, 0.6])

# Functions of two arrays of the shape (3, 4).
OPERATIONS: dict[str, Callable[[Array, Array], Array]] = {
    "add": lambda x, y: x + y[0],
    "subtract": lambda x, y: -x[:, :1] - y,
    "multiply": lambda x, y: x[:, None] * y,
    "divide": lambda x, y: x / (2 + np.square(y)),
    "power": lambda x, y: (1 + x**2) ** y,
    "maximum, minimum, clip": lambda x, y: np.maximum(x, y) * np.minimum(x, y) + np.clip(x, 0, 1),
    "exp, log, sqrt": lambda x, y: np.exp(x) * np.log(1 + y**2) + np.sqrt(1 + np.log1p(x**2)),
    "matmul": lambda x, y: x @ y.T,
    "batched matmul": lambda x, y: x.reshape(3, 1, 2, 2) @ y.reshape(2, 2, 3),
    "matmul of vectors": lambda x, y: x[0] @ y.reshape(1, 4, 3) + x @ y[0] + x[1] @ y[1],
    "sum, mean": lambda x, y: x.sum(axis=0) * y.mean(axis=1, keepdims=True) + x.mean(),
    "max, min": lambda x, y: x.max(axis=0) * y.min(),
    "index": lambda x, y: x[LABELS % 3, 1:] * y[::-1, MASK],
    "take": lambda x, y: np.take(x, LABELS % 3, axis=1) * np.take(y, LABELS),
    "reshape, transpose": lambda x, y: x.reshape(2, 3, 2).transpose((1, 2, 0)).ravel() * y.ravel(),
    "concatenate, stack": lambda x, y: (
        np.concatenate([x, y[:1]]) * np.stack([x[0], y[0]], 1)[:, :1]
    ),
    "broadcast_to, swapaxes": lambda x, y: np.broadcast_to(x[:1], (3, 4)).swapaxes(0, 1) * y.T,
    "astype": lambda x, y: np.positive(x).astype(y.dtype) * y,
    "where": lambda x, y: np.where(MASK, x, y[0]),
    "triu": lambda x, y: np.triu(x * y, 1),
    "tanh, sin, cos, abs": lambda x, y: np.tanh(x) * np.sin(y) + np.cos(x) * np.abs(y),
    "relu, sigmoid, gaussian": lambda x, y: tape.relu(x) * tape.sigmoid(y) + tape.gaussian(x),
    "log_softmax": lambda x, y: tape.log_softmax(x, 0) * tape.log_softmax(y),
    "masked log_softmax": lambda x, y: tape.log_softmax(x * y, -1, MASK)[:, MASK],
    "squared_error": lambda x, y: tape.squared_error(x, y[0]),
    "softmax_cross_entropy": lambda x, y: tape.softmax_cross_entropy(x * y, LABELS, MASK),
    "top_k": lambda x, y: tape.top_k(x, 2, 0).values * tape.top_k(y, 2).values.T[:, :1],
    "sampled_softmax_loss": lambda x, y: tape.sampled_softmax_loss(
        x, y[:, 0], [1, 2, 0, 1], y, label_counts=[2, 1, 1], sampled_values=CANDIDATES
    ),
}


def check_gradients(seed: int = 0, device: str = "auto") -> Iterator[tuple[str, Report]]:
    """Yield the name and the report of each check."""
    random = np.random.default_rng(whole(0)("seed", seed))
    for name, function in OPERATIONS.items():
        yield name, _check_operation(function, random)

    large_weights: dict[str, Any] = {"max_step": 0.5, "initial_weight_scale": 1}
    search = Search(3, 2, hidden=5, population=16, seed=seed, device=device, **large_weights)
    rows = search.device.xp.asarray(random.normal(size=(9, 3)))
    for _ in range(10):
        population = search.ask()
        search.tell(-((population(rows) - rows[:, :2] ** 2) ** 2).mean(axis=(1, 2)))
    evolved, labels = population.take(slice(2)), random.integers(2, size=len(rows))
    yield from _check_networks(
        "evolved networks",
        evolved,
        lambda genes: tape.softmax_cross_entropy(evolved(rows, genes), labels).sum(),
    )
    yield from _check_networks(
        "their hidden nodes",
        evolved,
        lambda genes: np.sin(evolved(rows, genes, stop_at_hidden=True)).sum(),
    )

    data = random.normal(size=(20, 2)) @ random.normal(size=(2, 4)) * [1, 10, 100, 1000] + 50
    data = search.device.xp.asarray((data - data.mean(axis=0)) / data.std(axis=0))
    coder = Search(
        4, 4, hidden=2, population=2, seed=seed, device=search.device, strategy="plain"
    ).ask()
    coder.weights[:, :4, 2:] = 0  # everything must pass through the two hidden nodes
    yield from _check_networks(
        "autoencoder", coder, lambda genes: tape.squared_error(coder(data, genes), data).mean()
    )


def _check_operation(function: Callable[[Array, Array], Array], random: Any) -> Report:
    # Evenly spaced values stay clear of kinks and ties, where finite differences would be wrong.
    x, y = random.permutation(np.linspace(-1.15, 1.15, 24)).reshape(2, 3, 4)
    seed = random.normal(size=np.shape(function(x, y)))
    return tape.gradcheck(lambda pair: (function(*pair) * seed).sum(), (x, y))


def _check_networks(
    name: str, population: Population, loss: Callable[[Array], Array]
) -> Iterator[tuple[str, Report]]:
    """Check networks' gradients in float64, node by node, and then in the float32 kernels."""
    exact = tape.gradcheck(loss, population.genes)
    yield name, exact
    fused = population.device.to_host(tape.grad(loss)(population.genes))
    entries = [entry._replace(analytic=float(fused[entry.place])) for entry in exact.entries]
    floor = FUSED_TOLERANCE / 10 * max(1, *(abs(entry.numeric) for entry in entries))
    yield f"{name}, fused", replace(exact, entries=entries, tolerance=FUSED_TOLERANCE, floor=floor)
