"""The forward pass over a block: the weights of several genomes, laid out [gene, group].

Lane l plays the genome of group l % groups. Genes go target by target: the bias, then each allowed
link. Hidden nodes that reach no output are left out, so the pass computes only as many as the
largest genome has live. `values` has one row of lanes for each node, as in links.py, except that
the live hidden nodes are renumbered consecutively.

Each hidden node waits for the tanh before it, so one bank (32 lanes) leaves an AVX-512 core half
idle. Further banks fill that time with other episodes of the same genomes, sharing their weights.
"""

from typing import Any

from ...activations import activate
from ...maths import tanh
from ...scalar import Array, Integer, float32, scalar, uint64
from ..lanes import LANES, REGISTER
from .vectors import at, for_each, load, load_repeated, new_rows, store


@scalar
def new_block(inputs: Integer, hidden: Integer, outputs: Integer, groups: Integer) -> Array:
    genes = _genes_before(hidden, inputs) + outputs * (1 + inputs + hidden)
    return new_rows(genes * groups // LANES + 1)


@scalar
def put_genome(
    block: Array,
    groups: Integer,
    group: Integer,
    genome: Array,
    inputs: Integer,
    hidden: Integer,
    targets: Array,
    live: Integer,
    lived: Integer,
) -> None:
    """Copy the `live` hidden nodes and the outputs, as `targets` lists them, into a group.

    The group's previous genome had `lived` hidden nodes. If that is more than `live`, the links
    from the leftover nodes to the outputs are zeroed.
    """
    stride = uint64(groups)
    for place in range(live + genome.shape[1] - hidden):
        target, output = targets[uint64(place)], max(place - live, 0)
        first = _genes_before(place if place < live else hidden, inputs)
        at = uint64((first + output * (1 + inputs + hidden)) * groups + group)
        for row in range(uint64(1 + inputs)):
            block[at] = genome[row, target]
            at += stride
        for source in range(uint64(min(place, live))):
            block[at] = genome[uint64(1 + inputs) + targets[source], target]
            at += stride
        for _ in range(0 if place < live else lived - live):
            block[at] = float32(0)
            at += stride


@scalar
def put_kinds(
    kinds: Array, groups: Integer, group: Integer, genome: Array, targets: Array, live: Integer
) -> None:
    for place in range(live):
        for lane in range(group, LANES, groups):
            kinds[place * LANES + lane] = genome[-1, targets[place]]


@scalar
def forward(
    block: Array,
    groups: Integer,
    kinds: Array | None,
    values: tuple[Any, ...],
    inputs: Integer,
    hidden: Integer,
    outputs: Integer,
    live: Integer,
) -> None:
    """Fill the values of `live` hidden nodes, and the outputs. `groups` must be a constant.

    `values` has each bank's address. kinds[node, lane] says how a node is activated. With None,
    all are tanh.
    """
    weights = at(block, 0), groups, values
    # Nodes go in pairs, which share each source's value and hide each other's latency.
    gene, paired = 0, 1 + inputs + (live // 2 * 2 if kinds is None else 0)
    latest = load(values, inputs)  # kept in a register, so the next pair need not reload it
    for node in range(1 + inputs, paired, 2):
        next_gene = gene + node
        total, next_total = _gene(weights, gene), _gene(weights, next_gene)
        for source in range(1, node - 1):
            value = load(values, source)
            total = total + _gene(weights, gene + source) * value
            next_total = next_total + _gene(weights, next_gene + source) * value
        value = tanh(total + _gene(weights, gene + node - 1) * latest)
        next_total = next_total + _gene(weights, next_gene + node - 1) * latest
        latest = tanh(next_total + _gene(weights, next_gene + node) * value)
        store(values, node, value)
        store(values, node + 1, latest)
        gene = next_gene + 1 + node

    for node in range(paired, 1 + inputs + live):
        total = _sum(weights, gene, values, node)
        if kinds is None:
            store(values, node, tanh(total))
        else:
            store(values, node, total)
            own, kind = uint64(node * LANES), uint64((node - 1 - inputs) * LANES)
            for bank in values:
                for lane in range(uint64(LANES)):
                    bank[own + lane] = activate(kinds[kind + lane], bank[own + lane])
        gene += node

    first_output = 1 + inputs + hidden
    for output in range(outputs):
        gene = _genes_before(hidden, inputs) + output * first_output
        store(values, first_output + output, _sum(weights, gene, values, 1 + inputs + live))


@scalar
def _sum(weights: Any, bias: Integer, values: Any, nodes: Integer) -> Any:
    total = _gene(weights, bias)
    for source in range(1, nodes):
        total = total + _gene(weights, bias + source) * load(values, source)
    return total


@scalar
def _gene(weights: Any, gene: Integer) -> Any:
    block, groups, banks = weights
    return for_each(banks, load_repeated(block, gene) if groups == REGISTER else load(block, gene))


@scalar
def _genes_before(node: Integer, inputs: Integer) -> Integer:
    return node * (1 + inputs) + node * (node - 1) // 2
