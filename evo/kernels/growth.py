"""NEAT's operators, for networks whose nodes are known by an identity and not by their slot.

Here genes are [genome, 1 + source, target], and identities[genome, slot] is 0 for a spare slot.
The slots in use come first.
"""

from .draws import uniform
from .scalar import Array, Integer, Real, float32, int32, scalar

NOWHERE = -1


@scalar
def counterpart(couple: Integer, slot: Integer, identities: Array, couples: Array) -> Integer:
    """Return the second parent's slot for the node that the first has in this slot."""
    identity, found = identities[couples[couple, 0], slot], int32(NOWHERE)
    for other in range(identities.shape[1] if identity else 0):
        if identities[couples[couple, 1], other] == identity:
            found = int32(other)
    return found


@scalar
def cross_aligned(
    child: Integer,
    gene: Integer,
    genes: Array,
    couples: Array,
    slots: Array,
    inputs: Integer,
    key: Integer,
) -> Real:
    """Return a child's gene: the first parent's, or either parent's where both have it."""
    row, target = gene // genes.shape[2], gene % genes.shape[2]
    ours = genes[couples[child, 0], row, target]
    if ours == float32(0) or row > inputs + slots.shape[1]:
        return ours
    theirs = _theirs(child, row, target, genes, couples, slots, inputs)
    return theirs if (theirs != float32(0)) & (uniform(key, child, gene) < float32(0.5)) else ours


@scalar
def distance(
    couple: Integer,
    column: Integer,
    genes: Array,
    couples: Array,
    slots: Array,
    inputs: Integer,
    weight: Real,
) -> Real:
    """Return NEAT's compatibility distance between the two genomes of a couple.

    The distance is the number of links that only one genome has, plus `weight` times the mean
    absolute difference in weight of the links that both have.
    """
    links, shared, gaps = 0, 0, float32(0)
    for row in range(1, 1 + inputs + slots.shape[1]):
        for target in range(max(0, row - inputs), genes.shape[2]):
            ours = genes[couples[couple, 0], row, target]
            theirs = _theirs(couple, row, target, genes, couples, slots, inputs)
            is_shared = (ours != float32(0)) & (theirs != float32(0))
            links += int32(ours != float32(0))
            links += int32(genes[couples[couple, 1], row, target] != float32(0))
            shared += int32(is_shared)
            gaps += abs(ours - theirs) if is_shared else float32(0)
    return float32(links - 2 * shared) + weight * gaps / float32(max(shared, 1))


@scalar
def pick_link(
    genome: Integer, column: Integer, genes: Array, sources: Integer, key: Integer
) -> Integer:
    """Draw one of a genome's links uniformly, as source * targets + target."""
    picked, highest, targets = int32(NOWHERE), float32(-1), genes.shape[2]
    for source in range(sources):
        for target in range(targets):
            if genes[genome, 1 + source, target] != float32(0):
                draw = uniform(key, genome, source * targets + target)
                if draw > highest:
                    picked, highest = int32(source * targets + target), draw
    return picked


@scalar
def split_link(
    genome: Integer, gene: Integer, genes: Array, splits: Array, inputs: Integer, hidden: Integer
) -> Real:
    """Return a gene of a genome in which a new node has been inserted into a link.

    splits[genome] is (source, target, the new node's slot), or NOWHERE for no change. Later nodes
    move up by one slot. The link into the new node has weight 1, and the link out of it has the old
    link's weight.
    """
    row, column = gene // genes.shape[2], gene % genes.shape[2]
    source, target, slot = splits[genome, 0], splits[genome, 1], splits[genome, 2]
    if slot == NOWHERE:
        return genes[genome, row, column]
    new_row = 1 + inputs + slot
    old_row = row - 1 if new_row < row <= inputs + hidden else row
    old_column = column - 1 if slot < column < hidden else column
    if column == slot:
        return float32(1) if row == 1 + source else float32(0)
    if row == new_row:
        return genes[genome, 1 + source, target] if old_column == target else float32(0)
    is_split = (old_row == 1 + source) & (old_column == target)
    return float32(0) if is_split else genes[genome, old_row, old_column]


@scalar
def _theirs(
    couple: Integer,
    row: Integer,
    target: Integer,
    genes: Array,
    couples: Array,
    slots: Array,
    inputs: Integer,
) -> Real:
    """Return the second parent's value for a bias or a link of the first."""
    their_target = slots[couple, target] if target < slots.shape[1] else target
    their_source = slots[couple, row - 1 - inputs] if row > inputs else 0
    if their_target == NOWHERE or their_source == NOWHERE:
        return float32(0)
    return genes[
        couples[couple, 1], 1 + inputs + their_source if row > inputs else row, their_target
    ]
