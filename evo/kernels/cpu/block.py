"""A block: 32 genomes laid out [gene, lane], and the forward pass over all of them at once."""

from ..activations import activate
from ..maths import tanh
from ..scalar import Array, Integer, scalar, uint64
from .lanes import LANES, load, new_rows, store


@scalar
def new_block(inputs: Integer, hidden: Integer, outputs: Integer) -> Array:
    hidden_genes = hidden * (1 + inputs) + hidden * (hidden - 1) // 2
    return new_rows(hidden_genes + outputs * (1 + inputs + hidden))


@scalar
def put_genome(
    block: Array, lane: Integer, genome: Array, inputs: Integer, hidden: Integer
) -> None:
    """Copy genome[1 + source, target] into a lane, in the order that `forward` reads it."""
    place = lane
    for target in range(genome.shape[1]):
        for row in range(1 + inputs + min(target, hidden)):
            block[place] = genome[row, target]
            place += LANES


@scalar
def forward(
    block: Array, values: Array, results: Array, inputs: Integer, hidden: Integer, outputs: Integer
) -> None:
    """From the input rows of `values`, fill its hidden rows and the rows of `results`."""
    # Loads are the bottleneck, so hidden nodes go in pairs that share each source's value.
    gene, paired = 0, inputs + hidden // 2 * 2
    for node in range(inputs, paired, 2):
        next_gene = gene + 1 + node
        total, next_total = load(block, gene), load(block, next_gene)
        for source in range(node):
            value = load(values, source)
            total = total + load(block, gene + 1 + source) * value
            next_total = next_total + load(block, next_gene + 1 + source) * value
        value = tanh(total)
        store(values, node, value)
        store(values, node + 1, tanh(next_total + load(block, next_gene + 1 + node) * value))
        gene = next_gene + 2 + node

    for node in range(paired, inputs + hidden + outputs):
        total = load(block, gene)
        sources = min(node, inputs + hidden)
        for source in range(sources):
            total = total + load(block, gene + 1 + source) * load(values, source)
        gene += 1 + sources
        if node < inputs + hidden:
            store(values, node, tanh(total))
        else:
            store(results, node - inputs - hidden, total)


@scalar
def forward_mixed(
    block: Array,
    kinds: Array,
    values: Array,
    results: Array,
    inputs: Integer,
    hidden: Integer,
    outputs: Integer,
) -> None:
    """As `forward`, where kinds[node, lane] says how each hidden node is activated."""
    gene = 0
    for target in range(hidden + outputs):
        total, sources = load(block, gene), inputs + min(target, hidden)
        for source in range(sources):
            total = total + load(block, gene + 1 + source) * load(values, source)
        gene += 1 + sources
        if target >= hidden:
            store(results, target - hidden, total)
            continue
        store(values, sources, total)
        value_row, kind_row = uint64(sources * LANES), uint64(target * LANES)
        for lane in range(uint64(LANES)):
            values[value_row + lane] = activate(kinds[kind_row + lane], values[value_row + lane])


@scalar
def job_at(job: Integer, population: Integer, cases: Integer) -> tuple[Integer, Integer]:
    """The (genome, case) that a job number stands for, where a case is an episode.

    Jobs go through 32 genomes case by case, so that lanes which keep in step keep their genomes.
    With fewer genomes than lanes, the spare lanes take further cases.
    """
    first = job // (LANES * cases) * LANES
    case, offset = divmod(job - first * cases, min(LANES, population - first))
    return first + offset, case
