"""Export to ONNX, with a free batch dimension. Similar nodes and entries share one operator."""

from collections.abc import Hashable, Iterable, Iterator
from functools import partial
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from ..network.circuit import ACTIVATIONS, LARGEST, Entry, Node, entries, live_nodes
from ..network.policy import Policy
from ..network.spaces import Group, Picture, Space
from .flat import (
    bit_heads,
    entry_offsets,
    observed_entries,
    observed_flags,
    pooled_parts,
    raw_count,
)
from .legend import legend_of, named_entries
from .onnx_graph import Graph
from .origin import Origin

if TYPE_CHECKING:
    from .columns import Columns

Key = TypeVar("Key", bound=Hashable)


def of_policy(champion: Policy, origin: Origin) -> bytes:
    graph, interface = Graph(), champion.interface
    actions, memory = interface.actions, interface.memory
    raw, values = _entries(graph, champion)
    seen, unknown = _one_hot(graph, values, champion)
    if memory:
        seen = graph.joined(seen, graph.input("memory", np.float32, memory))
    centres, gains = map(graph.constant, interface.scaling)
    scaled = graph("Mul", graph("Sub", seen, centres), gains)
    inputs = _finite(graph, graph("Where", graph("IsNaN", scaled), graph.constant(0), scaled))
    outputs = _network(graph, inputs, champion)

    heads = list(entries(actions))
    obeyed = _obeying(graph, outputs, raw, champion) if interface.observed_mask else outputs
    dtype = np.result_type(*{head.dtype for head in heads})
    shape = [len(heads)] if isinstance(actions, Group) else actions.shape
    graph.output("action", _decoded(graph, obeyed, heads, dtype), dtype, shape)
    if memory:
        cells = graph.columns(outputs, actions.width + np.arange(memory))
        graph.output("next_memory", graph("Tanh", cells), np.float32, [memory])
    if actions.flags:
        # A bit is on where its output is positive, so its two scores are zero and that output.
        padded = graph("Pad", outputs, graph.constant([0, 0, 0, 1], np.int64))
        columns = [-1 if is_off else output for output, is_off in _flagged_outputs(actions)]
        graph.output("scores", graph.columns(padded, columns), np.float32, [actions.flags])
    if unknown:
        graph.output("unknown", unknown, np.int64, [])
    return graph.serialised(
        "\n".join(legend_of(champion, origin)),
        task=origin.task,
        survivor=origin.survivor or None,
        control_period=interface.control_period,
        observation_names=_names(interface.observations),
        action_names=_names(actions),
        **interface.spaces_json(),
    )


def of_model(champion: Policy, columns: "Columns", origin: Origin) -> bytes:
    graph = Graph()
    pieces = _numbers(graph, columns) | _texts(graph, columns)
    if not pieces:  # no column was of use, and the network's one input is zero
        nothing = graph.cast(graph.input("numbers", np.float64, 0), np.float32)
        pieces = {graph("Pad", nothing, graph.constant([0, 0, 0, 1], np.int64)): [0]}
    outputs = _network(graph, graph.interleaved(pieces), champion)

    probabilities = {}
    for number, (target, part) in enumerate(columns.targets):
        suffix = f"_{number}" * (len(columns.targets) > 1)
        own = graph.columns(outputs, range(part.start, part.stop))
        if labels := columns.labels(target):
            dtype = np.array(labels).dtype
            if dtype.name not in ("bool", "int64", "float64"):
                labels, dtype = target.labels, np.dtype(object)
            found = graph("Gather", graph.constant(labels, dtype), graph("ArgMax", own, axis=1))
            probabilities[f"probabilities{suffix}"] = graph("Softmax", own, axis=1), len(labels)
        else:
            dtype = np.dtype(np.float64)
            spread, centre = (graph.constant(x, dtype) for x in (target.spread, target.centre))
            found = graph("Add", graph("Mul", graph.cast(own, dtype), spread), centre)
        graph.output(f"prediction{suffix}", found, dtype, [])
    for name, (tensor, width) in probabilities.items():
        graph.output(name, tensor, np.float32, [width])
    return graph.serialised(
        task=origin.task,
        survivor=origin.survivor or None,
        numbers=[each.name for _, each in columns.numbers],
        texts=[each.name for _, each in columns.texts],
        categories=[each.categories for _, each in columns.texts],
        targets=[target.name for target, _ in columns.targets],
        labels=[columns.labels(target) for target, _ in columns.targets],
    )


def _names(space: Space) -> list[dict[str, Any]]:
    return [
        {"index": place, "name": name, "unit": unit} | ({"choices": choices} if choices else {})
        for place, name, unit, choices in named_entries(space)
    ]


def _network(graph: Graph, values: str, champion: Policy) -> str:
    """Add the forward pass, with one matrix product for each depth and activation."""
    nodes, inputs, outputs = live_nodes(champion), champion.layout.inputs, champion.layout.outputs
    hidden = nodes[:-outputs]
    depths = np.zeros(inputs + len(hidden), np.int64)
    for number, node in enumerate(hidden, inputs):
        depths[number] = 1 + depths[node.sources].max(initial=0)
    layers = _grouped(zip(depths[inputs:].tolist(), (n.activation for n in hidden), strict=True))

    places, width = np.arange(len(depths)), inputs  # each source's column of `values`
    for (_, activation), members in sorted(layers.items()):
        totals = _totals(graph, values, places, [hidden[member] for member in members])
        values = graph.joined(values, ACTIVATIONS[activation].onnx(graph, totals))
        places[inputs + np.array(members)] = width + np.arange(len(members))
        width += len(members)
    return _finite(graph, _totals(graph, values, places, nodes[-outputs:]))


def _totals(graph: Graph, values: str, places: Any, nodes: list[Node]) -> str:
    sources = np.unique(np.concatenate([node.sources for node in nodes]))
    if not len(sources):  # some runtimes mishandle empty matrices
        sources = np.array([0])
    weights = np.zeros((len(sources), len(nodes)), np.float32)
    for column, node in enumerate(nodes):
        weights[np.searchsorted(sources, node.sources), column] = node.weights
    biases = graph.constant([node.bias for node in nodes])
    return graph("Gemm", graph.columns(values, places[sources]), graph.constant(weights), biases)


def _finite(graph: Graph, x: str) -> str:
    return graph.clip(x, -LARGEST, LARGEST)


def _entries(graph: Graph, champion: Policy) -> tuple[str, str]:
    """Return the observation as it comes in, and in float32 after pooling and any offsets."""
    offsets, parts = entry_offsets(champion), pooled_parts(champion)
    dtype = np.float64 if any(offsets) else np.float32
    values = raw = graph.input("observation", dtype, sum(map(raw_count, parts)))
    if any(isinstance(part, Picture) for part in parts):
        edges = pairwise(accumulate(map(raw_count, parts), initial=0))
        values = graph.joined(*map(partial(_pooled, graph, raw, dtype), parts, edges))
    if any(offsets):
        values = graph.cast(graph("Sub", values, graph.constant(offsets, np.float64)), np.float32)
    return raw, values


def _one_hot(graph: Graph, values: str, champion: Policy) -> tuple[str, str | None]:
    """Return the one-hot encoded inputs before scaling, and the count of unknown choices.

    An unknown choice is an observed value outside its space, which no input can represent. The
    count is None if the space cannot have any.
    """
    observed = observed_entries(champion)
    firsts = np.array([0, *accumulate(entry.width for entry in observed)])
    pieces, losses = {}, []
    kinds = _grouped((entry.choices, entry.keeps_others) for entry in observed)
    for (choices, keeps_others), members in kinds.items():
        own = graph.columns(values, members) if len(kinds) > 1 else values
        if not choices:
            pieces[own] = firsts[members].tolist()
            continue
        options = np.array([[observed[member].low] for member in members]) + np.arange(choices)
        is_chosen = graph("Equal", graph.reshaped(own, len(members), 1), graph.constant(options))
        chosen = graph.cast(is_chosen, np.float32)
        places = firsts[members, None] + np.arange(choices)
        pieces[graph.reshaped(chosen, options.size)] = places.ravel().tolist()
        is_other = graph("Sub", graph.constant(1), graph("ReduceMax", chosen, axes=[2], keepdims=0))
        if keeps_others:
            pieces[graph("Mul", own, is_other)] = (firsts[members] + choices).tolist()
        else:
            losses.append(is_other)
    if not losses:
        return graph.interleaved(pieces), None
    lost = graph("ReduceSum", graph.joined(*losses), graph.constant([1], np.int64))
    return graph.interleaved(pieces), graph.cast(lost, np.int64)


def _flagged_outputs(actions: Space) -> Iterator[tuple[int, bool]]:
    """Yield (network output, is_off) for each flag of the flat action mask.

    A MultiBinary bit has two flags for one output. `is_off` marks the flag for the value 0.
    """
    first = 0
    for head, is_bit in zip(entries(actions), bit_heads(actions), strict=True):
        if is_bit:
            yield from [(first, True), (first, False)]
        yield from ((first + choice, False) for choice in range(head.choices))
        first += head.width


def _obeying(graph: Graph, outputs: str, raw: str, champion: Policy) -> str:
    """Apply the mask that the raw observation holds. A bit with no value allowed is off."""
    flagged = list(
        zip(_flagged_outputs(champion.interface.actions), observed_flags(champion), strict=True)
    )
    # Any output past LARGEST decodes to the same choice or bit as an infinite one does.
    for is_off, replacement in (True, 2 * LARGEST), (False, -2 * LARGEST):
        places = np.zeros(champion.layout.outputs, np.int64)
        # NaN equals nothing, so by default nothing is forbidden.
        forbidding = np.full(len(places), np.nan)
        for (output, kind), flag in flagged:
            if kind == is_off and flag.place >= 0:
                places[output], forbidding[output] = flag
        values = graph.cast(graph.columns(raw, places), np.float32)
        is_forbidden = graph("Equal", values, graph.constant(forbidding))
        outputs = graph("Where", is_forbidden, graph.constant(replacement), outputs)
    return outputs


def _pooled(graph: Graph, raw: str, dtype: Any, part: Picture | int, edges: tuple[int, int]) -> str:
    own = graph("Slice", raw, *(graph.constant([each], np.int64) for each in (*edges, 1)))
    if isinstance(part, int):
        return own
    (before, height, width, after), (rows, _) = part.sizes, part.cells
    down, across, divisors = (graph.constant(x, dtype) for x in (*part.members, part.divisors))
    own = graph("MatMul", down, graph.reshaped(own, before, height, width * after))
    own = graph("MatMul", across, graph.reshaped(own, before, rows, width, after))
    return graph.reshaped(graph("Div", own, divisors), part.width)


def _decoded(graph: Graph, outputs: str, heads: list[Entry], dtype: np.dtype[Any]) -> str:
    firsts, pieces = np.array([0, *accumulate(head.width for head in heads)]), {}
    kinds = ((h.choices, h.is_whole, h.low > -LARGEST, h.high < LARGEST) for h in heads)
    for (choices, is_whole, has_low, has_high), members in _grouped(kinds).items():
        low, high = [heads[m].low for m in members], [heads[m].high for m in members]
        if choices:
            scores = graph.columns(outputs, firsts[members, None] + np.arange(choices))
            best = graph("ArgMax", scores, axis=2, keepdims=0)
            x = graph("Add", best, graph.constant(low, np.int64))
        else:
            x = graph.columns(outputs, firsts[members])
            x = _squashed(graph, x, low if has_low else None, high if has_high else None)
            exact = np.float32 if dtype == np.float32 else np.float64
            x = graph.clip(
                graph.cast(graph("Round", x) if is_whole else x, exact), low, high, exact
            )
        pieces[graph.cast(x, dtype)] = members
    return graph.interleaved(pieces)


def _squashed(graph: Graph, x: str, low: list[float] | None, high: list[float] | None) -> str:
    if low and high:
        least, most = np.array([low, high], np.float32)
        swing = graph("Mul", graph("Tanh", x), graph.constant((most - least) / 2))
        return graph("Add", swing, graph.constant((most + least) / 2))
    if low:
        return graph("Add", graph.constant(low), graph("Abs", x))
    return graph("Sub", graph.constant(high), graph("Abs", x)) if high else x


def _numbers(graph: Graph, columns: "Columns") -> dict[str, list[int]]:
    """Encode the numeric columns, and return each tensor with the inputs that it fills."""
    if not columns.numbers:
        return {}

    def exactly(values: Any) -> str:
        return graph.constant(values, np.float64)

    firsts, numbers = zip(*columns.numbers, strict=True)
    x = graph.input("numbers", np.float64, len(numbers))
    present = graph("Less", graph("Abs", x), exactly(np.inf))
    for sign in columns.missing_numbers:
        present = graph("And", present, graph("Not", graph("Equal", x, exactly(sign))))
    x = graph("Where", present, x, exactly([each.fill for each in numbers]))
    pieces = dict(_splines(graph, columns, x, present))
    if any(units := [each.scale.log_unit or 0 for each in numbers]):
        ratio = graph("Div", graph("Abs", x), exactly([unit or 1 for unit in units]))
        size = graph("Log", graph("Add", graph("Min", ratio, exactly(1e300)), exactly(1)))
        logged = graph("Mul", graph("Sign", x), size)
        x = graph("Where", graph.constant(units, np.bool_), logged, x)
    x = graph("Sub", x, exactly([each.scale.centre for each in numbers]))
    x = graph("Div", x, exactly([each.scale.spread for each in numbers]))
    x = graph.clip(x, -columns.limit, columns.limit, np.float64)
    pieces[graph.cast(x, np.float32)] = list(firsts)
    if marked := [number for number, each in enumerate(numbers) if each.marks_missing]:
        marks = graph.cast(graph("Not", graph.columns(present, marked)), np.float32)
        pieces[marks] = [firsts[number] + 1 for number in marked]
    return pieces


def _splines(
    graph: Graph, columns: "Columns", numbers: str, present: str
) -> Iterator[tuple[str, list[int]]]:
    exactly = partial(graph.constant, dtype=np.float64)

    def floor(x: str) -> str:
        """Round down through int64, since runtimes lack Floor for doubles."""
        whole = graph.cast(graph.cast(graph.clip(x, -1e18, 1e18, np.float64), np.int64), np.float64)
        return graph("Sub", whole, graph.cast(graph("Less", x, whole), np.float64))

    def wrapped(x: str, period: float) -> str:
        x = graph("Add", graph("Mod", x, exactly(period), fmod=1), exactly(period))
        return graph("Mod", x, exactly(period), fmod=1)

    for number, first, spline in columns.splines:
        x, knots = graph.columns(numbers, [number]), spline.knots
        if offsets := columns.numbers[number][1].utc_offsets:
            share = wrapped(graph("Div", x, exactly(columns.year)), 1)
            part = graph.cast(graph("Mul", share, exactly(len(offsets))), np.int64)
            x = graph("Add", x, graph("Gather", exactly(offsets), part))
        x = graph("Div", graph("Sub", x, exactly(spline.first)), exactly(spline.spacing))
        if spline.stepped:
            x = floor(graph("Add", x, exactly(columns.rounding)))
        x = wrapped(x, knots) if spline.cyclic else graph.clip(x, 0, knots - 1, np.float64)
        apart = graph("Abs", graph("Sub", x, exactly(np.arange(knots))))
        apart = graph("Min", apart, graph("Sub", exactly(knots), apart))
        near = graph("Relu", graph.cast(graph("Sub", exactly(1), apart), np.float32))
        is_present = graph.cast(graph.columns(present, [number]), np.float32)
        yield graph("Mul", near, is_present), list(range(first, first + knots))


def _texts(graph: Graph, columns: "Columns") -> dict[str, list[int]]:
    if not columns.texts:
        return {}
    texts, pieces = graph.input("texts", object, len(columns.texts)), {}
    for number, (first, each) in enumerate(columns.texts):
        codes = dict.fromkeys(columns.missing_texts, len(each.categories))
        codes |= {category: code for code, category in enumerate(each.categories)}
        code = graph(
            "LabelEncoder",
            graph.columns(texts, [number]),
            domain="ai.onnx.ml",
            keys_strings=list(codes),
            values_int64s=list(codes.values()),
            default_int64=-1,
        )
        own = np.arange(len(each.input_names))
        chosen = graph("Equal", code, graph.constant(own, np.int64))
        pieces[graph.cast(chosen, np.float32)] = (first + own).tolist()
    return pieces


def _grouped(keys: Iterable[Key]) -> dict[Key, list[int]]:
    """Return the indices at which each key occurs."""
    groups: dict[Key, list[int]] = {}
    for place, key in enumerate(keys):
        groups.setdefault(key, []).append(place)
    return groups
