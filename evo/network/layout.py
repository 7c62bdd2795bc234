"""The shape of a genome: which nodes there are, and which links are allowed."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..arrays import Array, ArrayLibrary
from ..checks import TRUTH, whole
from ..errors import UsageError
from ..kernels.architecture import Architecture, tiling
from ..kernels.operators import BIAS, FORBIDDEN, LINK

MAX_HIDDEN = 2048
MAX_INPUTS = MAX_OUTPUTS = 8192
DEFAULT_HIDDEN = 16


def checked_layers(name: str, value: Any) -> list[int]:
    """Check the widths of hidden layers, given as "64,64", a list, or one number."""
    widths: Any = value.tolist() if isinstance(value, np.ndarray) else value
    if isinstance(value, str) and re.fullmatch(r"[\[( ]*\d+([, ]+\d+)*[, \])]*", value):
        widths = list(map(int, re.findall(r"\d+", value)))
    widths = widths if isinstance(widths, list | tuple) else [widths]
    try:
        checked = [whole(1)(name, width) for width in widths]
    except UsageError:
        checked = []
    if not 0 < sum(checked) <= MAX_HIDDEN:
        raise UsageError(
            f"{name} cannot be {value!r}; give each hidden layer's width, such as 64,64, with at "
            f"most {MAX_HIDDEN:,} nodes in all"
        )
    return checked


@dataclass(frozen=True)
class Layout(Architecture):
    """An architecture, with what the operators need to know of each gene.

    Without layers, genes form a "triangle": a matrix in which every input and hidden node may link
    to every later node. Layers allow a subset of those links, and `expanded` converts layered genes
    to the triangle of the same nodes.
    """

    biased: bool = True  # or else every bias stays zero

    @classmethod
    def checked(
        cls,
        inputs: object,
        hidden: object,
        outputs: object,
        activations: list[str],
        biases: object,
        layers: object = None,
    ) -> "Layout":
        if hidden is not None and layers is not None:
            raise UsageError("hidden and layers both give the hidden nodes; leave out one of them")
        widths = () if layers is None else tuple(checked_layers("layers", layers))
        hidden = sum(widths) or (DEFAULT_HIDDEN if hidden is None else hidden)
        return cls(
            whole(1, MAX_INPUTS)("inputs", inputs),
            whole(0, MAX_HIDDEN)("hidden", hidden),
            whole(1, MAX_OUTPUTS)("outputs", outputs),
            mixed=activations != ["tanh"],
            biased=TRUTH("biases", biases),
            layers=widths,
        )

    @classmethod
    def of(cls, genome: Array, inputs: int, outputs: int, layers: Sequence[int] = ()) -> "Layout":
        """Infer a genome's layout from its size and its `layers`."""
        hidden = sum(layers) or genome.shape[1] - outputs
        plain = cls(inputs, hidden, outputs, layers=tuple(layers))
        return replace(plain, mixed=True) if genome.size > plain.genes else plain

    def __str__(self) -> str:
        return "-".join(map(str, (self.inputs, *(self.layers or [self.hidden]), self.outputs)))

    @property
    def hidden_nodes(self) -> dict[str, Any]:
        """The setting, `layers` or `hidden`, that gives these hidden nodes."""
        return {"layers": list(self.layers)} if self.layers else {"hidden": self.hidden}

    @property
    def sizes(self) -> dict[str, Any]:
        return {"inputs": self.inputs, **self.hidden_nodes, "outputs": self.outputs}

    @property
    def triangle(self) -> "Layout":
        return replace(self, layers=()) if self.layers else self

    @property
    def weight_rows(self) -> slice:
        """The rows of expanded genes that hold the weights."""
        return slice(1, 1 + self.inputs + self.hidden)

    @cached_property
    def mask(self) -> NDArray[np.bool_]:
        """The links that are allowed, as [source, target]."""
        if self.layers:
            return self.expanded(self.roles[None])[0, self.weight_rows] == LINK  # type: ignore[no-any-return]
        sources = np.arange(self.inputs + self.hidden)
        return sources[:, None] < self.inputs + np.arange(self.targets)

    @cached_property
    def roles(self) -> NDArray[np.int32]:
        """Each gene's role for the mutation operators: BIAS, LINK or FORBIDDEN."""
        roles = np.full((1, *self.shape), FORBIDDEN, np.int32)
        for block in self.blocks:
            block.of(roles)[:, 0] = BIAS if self.biased else FORBIDDEN
            block.of(roles)[:, 1:] = LINK if self.layers else np.where(self.mask, LINK, FORBIDDEN)
        return roles[0]  # type: ignore[no-any-return]

    @cached_property
    def links(self) -> int:
        """The number of links that are allowed."""
        return int(np.count_nonzero(self.roles == LINK))

    @cached_property
    def places(self) -> NDArray[np.int32]:
        """Each gene's index in the flattened triangle."""
        triangle = np.arange(self.triangle.genes, dtype=np.int32).reshape(self.triangle.shape)
        return self.compacted(triangle[None])[0]  # type: ignore[no-any-return]

    @cached_property
    def whole_tiles(self) -> Array:
        """The blocks as tiles for a kernel, with one tile for each block."""
        return tiling(self, self.targets).tiles

    def expanded(self, genes: Array) -> Array:
        """Return genes[genome, ...] in the triangle's layout. Layered genes are copied."""
        if not self.layers:
            return genes
        triangle = np.zeros((len(genes), *self.triangle.shape), genes.dtype, like=genes)
        for own, theirs in self._parts(genes, triangle):
            theirs[...] = own
        return triangle

    def compacted(self, triangle: Array) -> Array:
        """Undo `expanded`, and drop any gene outside the mask."""
        if not self.layers:
            return triangle
        genes = np.zeros((len(triangle), *self.shape), triangle.dtype, like=triangle)
        for own, theirs in self._parts(genes, triangle):
            own[...] = theirs
        return genes

    def columns_of(self, outputs: Array) -> Array:
        """Return the index into the genes' last axis that keeps only these outputs."""
        if not self.layers:
            return np.concatenate([np.arange(self.hidden), self.hidden + outputs])
        last = self.blocks[-1]
        links = last.start + last.stride * np.arange(1 + last.sources)[:, None] + outputs
        kinds = last.end + self.triangle.columns_of(outputs)
        return np.concatenate([np.arange(last.start), links.ravel(), *[kinds] * self.mixed])

    def narrowed(self, is_kept: Array) -> tuple["Layout", Array]:
        """Return a layout with only some inputs and hidden nodes, and the indices of their genes.

        Each layer keeps at least one node.
        """
        parts = np.split(is_kept, np.cumsum([self.inputs, *self.layers]))[:-1]
        parts = [own | (np.arange(len(own)) == own.argmax()) for own in parts]
        parts.append(np.ones(self.outputs, bool))
        masks = [
            np.outer(np.append(True, sources), targets) for sources, targets in pairwise(parts)
        ]
        is_gene = np.concatenate([*masks, *parts[1:] * self.mixed], axis=None)
        inputs, *widths, _ = (int(own.sum()) for own in parts)
        narrow = replace(self, inputs=inputs, hidden=sum(widths), layers=tuple(widths))
        return narrow, np.flatnonzero(is_gene)

    def fold_scaling(self, genes: Array, centres: Array, gains: Array) -> None:
        """Fold a scaling of the first inputs into the weights of genes[genome, ...], in place.

        The scaling is [input], or [genome, input].
        """
        first = self.blocks[0].of(genes)
        weights = first[:, 1 : 1 + gains.shape[-1]]
        weights *= gains[..., None]
        first[:, 0] -= (centres[..., None] * weights).sum(axis=1)

    def resized(self, genes: Array, old: "Layout", xp: ArrayLibrary = np) -> Array:
        """Convert genes[genome, ...] to this layout, which has as many layers as `old`, or none.

        A layer's last nodes are dropped, or further ones come last and have no links.
        """
        if self.layers:
            common = np.minimum(old.layers, self.layers)
            return self.with_nodes(genes, old, old._first_nodes(common), self._first_nodes(common))
        kept, genes = min(old.hidden, self.hidden), old.expanded(genes)
        new, rows = xp.zeros((len(genes), *self.shape), np.float32), 1 + self.inputs + kept
        new[:, :rows, :kept] = genes[:, :rows, :kept]
        new[:, :rows, self.hidden :] = genes[:, :rows, old.hidden :]
        if old.mixed:
            new[:, -1, :kept] = genes[:, -1, :kept]
        return new

    def with_nodes(self, genes: Array, old: "Layout", kept: Array, places: Array) -> Array:
        """Copy the `old` layout's hidden nodes `kept` to the node indices `places`, on the host."""

        def index(layout: Layout, nodes: Array) -> Any:
            first = 1 + layout.inputs
            rows = [*range(first), *(first + nodes), *[-1] * old.mixed]
            return slice(None), *np.ix_(rows, [*nodes, *range(layout.hidden, layout.targets)])

        moved = np.zeros((len(genes), *self.triangle.shape), np.float32)
        moved[index(self, places)] = old.expanded(genes)[index(old, kept)]
        return self.compacted(moved)

    def _first_nodes(self, counts: Array) -> Array:
        """Return the indices of the first counts[layer] hidden nodes of each layer."""
        within = np.concatenate([np.arange(width) for width in self.layers])
        return np.flatnonzero(within < np.repeat(counts, self.layers))

    def _parts(self, genes: Array, triangle: Array) -> list[tuple[Array, Array]]:
        """Pair each view of the layered genes with the matching view of the triangle."""
        parts = [(genes[:, -self.targets :], triangle[:, -1])] if self.mixed else []
        for block in self.blocks:
            own, first = block.of(genes), block.first_target - self.inputs
            theirs, rows = triangle[:, :, first : first + block.targets], 1 + block.first_source
            parts.append((own[:, 0], theirs[:, 0]))
            parts.append((own[:, 1:], theirs[:, rows : rows + block.sources]))
        return parts
