"""Place a network's nodes for drawing, by Sugiyama's method: layers, then order, then height.

A link that skips layers passes through a waypoint in each, and so avoids the nodes there. All links
from one node share their waypoints, which keeps a dense network legible.
"""

import itertools
from collections import defaultdict

import numpy as np

from .live_graph import LiveGraph

# A stop is (node, layer). In the node's own layer it is the node itself, and in a later layer it is
# the waypoint of that node's links.
Stop = tuple[int, int]
_SWEEPS = 24
# The height, in rows, of a hidden node, an input or output (at least), and a waypoint.
_HIDDEN_ROOM, _NAME_ROOM, _WAYPOINT_ROOM = 1.0, 0.7, 0.4


class Layering:
    """The layer, order and height of each node and waypoint, with few crossings between them."""

    def __init__(self, graph: LiveGraph) -> None:
        links = graph.links
        self.stops = list(enumerate(graph.depths))  # each node's own stop
        # The weights of the links that run along each segment.
        self.segments: dict[tuple[Stop, Stop], list[float]] = defaultdict(list)
        for source, target, weight in links:
            layers = range(self.stops[source][1], self.stops[target][1])
            route = [*((source, layer) for layer in layers), self.stops[target]]
            for segment in itertools.pairwise(route):
                self.segments[segment].append(weight)

        self._before: dict[Stop, list[Stop]] = defaultdict(list)
        self._after: dict[Stop, list[Stop]] = defaultdict(list)
        for start, end in self.segments:
            self._after[start].append(end)
            self._before[end].append(start)
        stops = sorted({*self.stops, *self._after})
        self.layers = [[s for s in stops if s[1] == n] for n in range(self.stops[-1][1] + 1)]
        self._untangle()
        self.heights = self._straightened()

    def crossings(self) -> int:
        places, count = self._places(), 0
        for layer in self.layers:
            ends = [(places[start], places[end]) for start in layer for end in self._after[start]]
            left, right = np.reshape(ends, (-1, 2)).T
            count += int(((left[:, None] < left) & (right[:, None] > right)).sum())
        return count

    def slope(self, stop: Stop) -> float:
        """Return the slope of the links at a stop: 0 at a node, and smooth through a waypoint."""
        if stop in self.stops:
            return 0
        onward = [n for n in self._after[stop] if n[0] == stop[0]] or self._after[stop]
        arriving = self.heights[stop] - self.heights[self._before[stop][0]]
        leaving = sum(self.heights[n] for n in onward) / len(onward) - self.heights[stop]
        return 2 * arriving * leaving / (arriving + leaving) if arriving * leaving > 0 else 0

    def _places(self) -> dict[Stop, int]:
        return {stop: place for layer in self.layers for place, stop in enumerate(layer)}

    def _untangle(self) -> None:
        """Sort each layer by the barycentre heuristic, and keep the order with fewest crossings."""
        fewest, best = self.crossings(), [list(layer) for layer in self.layers]
        for sweep in range(_SWEEPS):
            places, neighbours = self._places(), self._before if sweep % 2 else self._after
            for layer in self.layers[:: 1 if sweep % 2 else -1]:
                pulls = {s: [places[n] for n in neighbours[s]] or [places[s]] for s in layer}
                layer.sort(key=lambda stop: sum(pulls[stop]) / len(pulls[stop]))
                places |= {stop: place for place, stop in enumerate(layer)}
            for layer in self.layers:
                self._swap_neighbours(layer, places)
            if (crossings := self.crossings()) < fewest:
                fewest, best = crossings, [list(layer) for layer in self.layers]
        self.layers = best

    def _swap_neighbours(self, layer: list[Stop], places: dict[Stop, int]) -> None:
        def crossed(upper: Stop, lower: Stop) -> int:
            sides = (itertools.product(s[upper], s[lower]) for s in (self._before, self._after))
            return sum(places[one] > places[other] for one, other in itertools.chain(*sides))

        for place in [*range(len(layer) - 1), *reversed(range(len(layer) - 1))]:
            upper, lower = layer[place : place + 2]
            if crossed(lower, upper) < crossed(upper, lower):
                layer[place : place + 2] = lower, upper
                places[lower], places[upper] = place, place + 1

    def _straightened(self) -> dict[Stop, float]:
        """Return heights that bring each stop near its neighbours, in order and without overlap."""
        nodes = set(self.stops)
        packed: dict[Stop, float] = {}
        tallest = max(len(nodes.intersection(layer)) for layer in self.layers)
        for layer in self.layers:
            # Spread the inputs and outputs out if some layer is tall, so that their links are
            # easier to tell apart.
            spread = max(_NAME_ROOM, min(0.6 * tallest / max(len(layer), 1), 3))
            room = spread if layer in (self.layers[0], self.layers[-1]) else _HIDDEN_ROOM
            rooms = np.array([room if stop in nodes else _WAYPOINT_ROOM for stop in layer])
            packed |= dict(zip(layer, rooms.cumsum() - (rooms + rooms.sum()) / 2, strict=True))
        heights = dict(packed)
        for layer in (self.layers + self.layers[::-1]) * _SWEEPS:
            shifts = []
            for stop in layer:
                pulls = [heights[n] for n in self._before[stop] + self._after[stop]] or [0]
                shifts.append(sum(pulls) / len(pulls) - packed[stop])
            for stop, shift in zip(layer, _isotonic(shifts), strict=True):
                heights[stop] = packed[stop] + shift
        return heights


def _isotonic(values: list[float]) -> list[float]:
    """Return the nearest non-decreasing sequence, by pooling adjacent violators."""
    pools: list[list[float]] = []
    for value in values:
        pools.append([value])
        while len(pools) > 1 and sum(pools[-2]) / len(pools[-2]) > sum(pools[-1]) / len(pools[-1]):
            pools[-2:] = [pools[-2] + pools[-1]]
    return [sum(pool) / len(pool) for pool in pools for _ in pool]
