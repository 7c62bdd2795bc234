"""The tape: its walk, each rule beside another library's, and the checker itself."""

import gc
import weakref
from types import FunctionType, SimpleNamespace

import autograd
import autograd.numpy as anp
import numpy as np
import pytest
from autograd.scipy.special import expit, logsumexp

import evo
from evo import tape
from evo.api import gradient_checks
from evo.api.gradient_checks import OPERATIONS
from evo.kernels.cpu.row_pass import RowPass
from evo.tape.tracing import OVERRIDES


def adding_one(name, inputs, output, called):
    def rule(g):
        return {key: lambda key=key: called.append((name, key)) or g + 1 for key in inputs}

    return tape.Node(name, inputs, output, rule)


def test_backpropagation_calls_only_the_needed_rules_of_a_hand_built_tape():
    x, left, right, y, other, aside = (np.zeros(()) for _ in range(6))
    called = []
    first = adding_one("first", {"x": x}, left, called)
    assert tape.backpropagate([first], left, 1, [x]) == [2]
    nodes = [
        first,
        adding_one("second", {"x": x, "constant": other}, right, called),
        adding_one("leads nowhere", {"x": left}, aside, called),
        adding_one("join", {"left": left, "right": right}, y, called),
    ]
    called.clear()
    assert tape.backpropagate(nodes, y, 1, [x, left, aside]) == [6, 2, None]
    assert called == [("join", "left"), ("join", "right"), ("second", "x"), ("first", "x")]


def _log_softmax(x, axis=-1, mask=True):
    x = x + np.where(mask, 0, -1e30)
    return x - logsumexp(x, axis=axis, keepdims=True)


def _top_k(x, k, axis=-1):
    x = x if axis == -1 else x.T
    values = x[np.arange(len(x))[:, None], np.argsort(-autograd.tracer.getval(x))[:, :k]]
    return SimpleNamespace(values=values if axis == -1 else values.T)


def sampled_loss_by_definition(weights, biases, labels, inputs, label_counts, sampled_values):
    sampled, true_counts, sampled_counts = sampled_values
    losses, end = [], 0
    for row, count in zip(inputs, label_counts, strict=True):
        start, end = end, end + count
        true = list(zip(labels[start:end], true_counts[start:end], strict=True))
        others = [
            (c, n)
            for c, n in zip(sampled, sampled_counts, strict=True)
            if c not in labels[start:end]
        ]
        logits = anp.array(
            [anp.dot(weights[c], row) + biases[c] - np.log(n) for c, n in true + others]
        )
        losses.append(logsumexp(logits) - anp.mean(logits[:count]))
    return anp.array(losses)


THEIR_TAPE = SimpleNamespace(
    relu=lambda x: anp.maximum(x, 0),
    sigmoid=expit,
    gaussian=lambda x: anp.exp(-x * x),
    log_softmax=_log_softmax,
    squared_error=lambda x, y: (x - y) ** 2,
    softmax_cross_entropy=lambda x, labels, mask: -_log_softmax(x, -1, mask)[np.arange(3), labels],
    top_k=_top_k,
    sampled_softmax_loss=sampled_loss_by_definition,
)
THEIR_NUMPY = SimpleNamespace(
    **vars(anp)
    | {"take": lambda x, at, axis=None: anp.ravel(x)[at] if axis is None else x[:, at]}
    | {"positive": lambda x: x, "where": lambda mask, x, y: mask * x + ~mask * y}
)


@pytest.mark.parametrize("name", OPERATIONS)
def test_each_operation_agrees_with_autograd(name):
    ours = OPERATIONS[name]
    theirs = FunctionType(ours.__code__, ours.__globals__ | {"np": THEIR_NUMPY, "tape": THEIR_TAPE})
    for seed in range(3):
        random = np.random.default_rng(seed)
        pair = tuple(random.normal(size=(2, 3, 4)))
        pull = random.normal(size=ours(*pair).shape)
        found, expected = (
            library.value_and_grad(lambda pair, f=f, pull=pull: (f(*pair) * pull).sum())(pair)
            for library, f in [(tape, ours), (autograd, theirs)]
        )
        for mine, other in zip(found, expected, strict=True):
            np.testing.assert_allclose(mine, other, rtol=1e-9, atol=1e-11)


@pytest.mark.parametrize("name", OPERATIONS)
def test_each_operation_keeps_float32_and_runs_on_the_gpu(gpu, name):
    ours = OPERATIONS[name]
    constants = {key: gpu.xp.asarray(ours.__globals__[key]) for key in ("MASK", "LABELS")}
    on_gpu = FunctionType(ours.__code__, ours.__globals__ | constants)
    pair = tuple(np.random.default_rng(0).standard_normal((2, 3, 4), np.float32))
    value, expected = tape.value_and_grad(lambda pair: np.sin(ours(*pair)).sum())(pair)
    found = tape.grad(lambda pair: np.sin(on_gpu(*pair)).sum())(tuple(map(gpu.xp.asarray, pair)))
    assert value.dtype == np.float32
    np.testing.assert_allclose(list(map(gpu.to_host, found)), expected, rtol=1e-3, atol=1e-4)


def test_the_command_checks_every_rule_and_catches_one_that_is_slightly_wrong(evolve, monkeypatch):
    used = set()
    for function, override in OVERRIDES.items():
        spy = lambda *args, s=override, **keywords: used.add(s) or s(*args, **keywords)  # noqa: E731
        monkeypatch.setitem(OVERRIDES, function, spy)
        used.add(override) if "_constant" in override.__qualname__ else None
    assert evolve("gradcheck", "--device", "cpu").status == 0
    monkeypatch.undo()
    assert [function for function, override in OVERRIDES.items() if override not in used] == []

    @tape.operation
    def tanh(x):
        return np.tanh(x), {"x": lambda g: 1.01 * g / np.cosh(x) ** 2}

    monkeypatch.setitem(OVERRIDES, np.tanh, tanh)
    done = evolve("gradcheck", "--device", "cpu")
    assert done.status == 1
    assert "the gradient is wrong for tanh, sin, cos, abs; evolved networks;" in done.err


def test_a_fused_kernel_that_is_slightly_wrong_is_caught(monkeypatch):
    backward = RowPass.backward
    monkeypatch.setattr(RowPass, "backward", lambda *a: 1.01 * backward(*a))
    wrong = [name for name, report in gradient_checks.check_gradients(device="cpu") if not report]
    assert [name.endswith("fused") for name in wrong] == [True] * 3


def test_gradcheck_reports_on_a_single_entry():
    argument = {"w": np.arange(6).reshape(2, 3), "b": [1.0]}
    report = tape.gradcheck(lambda a: (a["w"] ** 3).sum() * a["b"][0], argument, ("w", 1, 2))
    ((tensor, place, numeric, analytic),) = report.entries
    assert (bool(report), tensor, place, analytic) == (True, "w", (1, 2), 75)
    assert numeric == pytest.approx(75 + 1e-8, abs=1e-9)  # the error of a step of 1e-4
    assert report.worst.error == abs(numeric - 75) / (numeric + 75)
    assert not tape.gradcheck(lambda x: np.nan * x, 1.0)


def test_gradients_have_the_arguments_structure_and_their_own_memory():
    def function(argument, scale):
        total = argument["pair"][0] + argument["pair"][1]
        total += np.ones(2)
        return scale * total.sum()

    argument = {"pair": (np.ones(2, np.float32), [2, 3]), "unused": np.ones((1, 2))}
    value, gradient = tape.value_and_grad(function)(argument, scale=2)
    first, second = gradient["pair"]
    first *= 0
    assert (value, first.dtype, second.tolist()) == (18, np.float32, [2, 2])
    assert gradient["unused"].tolist() == [[0, 0]]


def test_a_long_tape_needs_no_recursion_and_no_garbage_collector():
    seen = []

    def chain(x):
        for _ in range(100_000):
            x = -x
        seen.append(weakref.ref(x.value))
        return x.sum() * 3

    gc.disable()
    try:
        assert tape.grad(chain)(np.ones(1)) == 3
        assert seen[0]() is None
    finally:
        gc.enable()


def test_masked_classes_get_no_probability_and_no_gradient():
    logits = np.array([[1, np.nan, 1e4], [-np.inf, 0, 0], [1, 2, 3]])
    mask = np.array([[1, 0, 0], [1, 1, 1], [0, 0, 0]])
    assert np.exp(tape.log_softmax(logits, mask=mask)).tolist() == [
        [1, 0, 0],
        [0, 0.5, 0.5],
        [0] * 3,
    ]
    loss = tape.value_and_grad(lambda x: tape.softmax_cross_entropy(x, [0, 1, 0], mask)[:2].sum())
    value, gradient = loss(logits)
    assert (value, gradient.tolist()) == (np.log(2), [[0, 0, 0], [0, -0.5, 0.5], [0, 0, 0]])


def test_optimisers_follow_their_definitions_and_pass_over_a_broken_genome(device):
    gradients = np.random.default_rng(0).normal(size=(4, 3, 2))
    gradients[1, 0, 0], gradients[2, 1, 1] = np.nan, np.inf
    for optimiser in (tape.Adam(0.1), tape.SGD(0.1, momentum=0.9)):
        genes = device.xp.ones((3, 2))
        for gradient in gradients:
            optimiser.step(genes, device.xp.asarray(gradient))
        for genome, own in zip(device.to_host(genes), gradients.swapaxes(0, 1), strict=True):
            expected, mean, square = 1, 0, 0
            for step, g in enumerate(own[np.isfinite(own).all(axis=1)], 1):
                mean, square = 0.9 * mean + 0.1 * g, 0.999 * square + 0.001 * g * g
                adam = mean / (1 - 0.9**step) / np.sqrt(square / (1 - 0.999**step))
                expected -= 0.1 * (adam if isinstance(optimiser, tape.Adam) else 10 * mean)
            np.testing.assert_allclose(genome, expected, rtol=1e-6)


def test_a_step_never_cuts_a_link_or_touches_other_columns():
    genes = np.array([[0.5, 0, 2, 3]])
    tape.SGD(1).step(genes, np.array([[0.5, 0, 1]]), at=(..., [0, 1, 3]))
    assert genes.tolist() == [[0.5, 0, 2, 2]]


def test_momentum_does_not_restore_a_cut_link():
    genes, adam = np.ones((1, 2)), tape.Adam()
    adam.step(genes, np.ones((1, 2)))
    genes[0, 0] = 0
    adam.step(genes, np.array([[0.0, 1]]))
    assert genes[0, 0] == 0


def test_a_population_with_no_links_has_finite_gradients():
    population = evo.Search(2, 2, hidden=3, population=3, link_density=0).ask()
    gradient = tape.grad(lambda genes: population([[np.inf, 1]], genes).sum())(population.genes)
    assert gradient[:, 0].tolist() == [[0, 0, 0, 1, 1]] * 3
    assert not gradient[:, 1:].any()


X = np.ones((2, 3))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: tape.grad(lambda x: x * 2)(X), r"a scalar, not the shape \(2, 3\)"),
        (lambda: tape.grad(lambda x: (x @ x).sum())(X), r"matmul .* x \(2, 3\), y \(2, 3\)"),
        (lambda: tape.grad(lambda x: (x + x.T).sum())(X), r"add .* x \(2, 3\), y \(3, 2\)"),
        (lambda: tape.grad(lambda x: np.cumsum(x)[-1])(X), "np.cumsum has no gradient"),
        (lambda: tape.grad(lambda x: np.asarray(x).sum())(X), "into a plain one"),
        (lambda: tape.grad(lambda x: tape.grad(np.sum)(x).sum())(X), "first derivatives only"),
        (lambda: tape.grad(lambda x: np.add(X, x, out=X).sum())(X), "writing a traced result"),
        (lambda: tape.grad(lambda x: x.sum(dtype=float))(X), "takes only x, axis, keepdims"),
        (lambda: tape.grad(lambda x: np.take(x, [0], axis=2).sum())(X), "axis 2 is out of bounds"),
        (lambda: tape.SGD().step(X, X[0], at=0), "at must keep every genome"),
        (lambda: tape.squared_error(X[:, :1], X[:, 0]), r"targets must fit the shape \(2, 1\)"),
        (lambda: tape.softmax_cross_entropy(X, [0, 3]), "labels must lie from 0 to 2, but holds 3"),
        (lambda: tape.softmax_cross_entropy(X, [0, -1]), "holds -1"),
        (lambda: tape.softmax_cross_entropy(X, [0, 1, 2]), r"labels must fit the shape \(2,\)"),
        (lambda: tape.log_softmax(X, mask=[1, 0]), r"mask must fit .* but has \(2,\)"),
        (lambda: tape.top_k(X, 4), "k must be at most 3, the length of axis 1 of x, not 4"),
        (lambda: tape.top_k(X, 1, axis=2), "axis must be one of x"),
        (lambda: tape.top_k(X, 1, lengths=[1, 4]), "lengths must lie from 0 to 3"),
        (lambda: tape.uniform_candidate_sampler([0], 4, 3), "at most the 3 classes .* not 4"),
        (
            lambda: tape.sampled_softmax_loss(X, X[:, 0], [0, 2], X, 1),
            "labels must lie from 0 to 1",
        ),
        (
            lambda: tape.sampled_softmax_loss(X, X[0], [0, 1], X, 1),
            r"biases must have the shape \(2,\)",
        ),
        (
            lambda: tape.sampled_softmax_loss(X, X[:, 0], [0], X, 1, label_counts=[1, 1]),
            "add up to the 1",
        ),
        (lambda: tape.gradcheck(np.sum, X, (0, 2, 0)), r"within the shape \(2, 3\)"),
        (lambda: tape.Adam().step(X, X.T), r"gradient must have the shape \(2, 3\)"),
    ],
)
def test_an_invalid_argument_is_refused_by_name(call, message):
    with pytest.raises(evo.UsageError, match=message):
        call()
