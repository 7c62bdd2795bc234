"""Python implementations of built-ins and library functions, which the compiler inlines."""

import dataclasses
import functools
import heapq
import itertools
import operator
from collections.abc import Iterator
from typing import Any

import numpy as np


def sorted_(iterable: Any, key: Any = None, reverse: bool = False) -> list[Any]:
    items = list(iterable)
    keys = items if key is None else [key(item) for item in items]
    order = np.arange(len(items))
    for place in range(1, len(items)):
        own, hole = keys[place], place
        while hole > 0:
            other = keys[order[hole - 1]]
            if not (other < own if reverse else own < other):
                break
            order[hole] = order[hole - 1]
            hole -= 1
        order[hole] = place
    return [items[place] for place in order]


def sort(owner: Any, key: Any = None, reverse: bool = False) -> None:
    for place, item in enumerate(sorted_(owner, key, reverse)):
        owner[place] = item


def reverse(owner: Any) -> None:
    for place in range(len(owner) // 2):
        owner[place], owner[-1 - place] = owner[-1 - place], owner[place]


def rotate(owner: Any, n: int = 1) -> None:
    for _ in range(n % max(len(owner), 1)):
        owner.appendleft(owner.pop())


def extend_left(owner: Any, items: Any) -> None:
    for item in items:
        owner.appendleft(item)


def map_(function: Any, *iterables: Any) -> Iterator[Any]:
    return (function(*items) for items in zip(*iterables, strict=False))


def filter_(function: Any, iterable: Any) -> Iterator[Any]:
    return (item for item in iterable if (item if function is None else function(item)))


def reduce(function: Any, iterable: Any, *initial: Any) -> Any:
    items = list(iterable)
    total = initial[0] if initial else items[0]
    for place in range(0 if initial else 1, len(items)):
        total = function(total, items[place])
    return total


def count_up(counter: Any, items: Any) -> None:
    """Implement `Counter.update`. The interpreter has already made a list of any generator."""
    for item in items:
        counter[item] += items[item] if isinstance(items, dict) else 1


def most_common(counter: Any, n: int | None = None) -> list[Any]:
    return sorted_(counter.items(), lambda pair: pair[1], reverse=True)[:n]


def total(counter: Any) -> Any:
    return sum(counter.values())


def union(owner: Any, other: Any) -> Any:
    return {*owner, *other}


def intersection(owner: Any, other: Any) -> Any:
    return {item for item in owner if item in other}


def difference(owner: Any, other: Any) -> Any:
    return {item for item in owner if item not in other}


def symmetric_difference(owner: Any, other: Any) -> Any:
    return union(difference(owner, other), difference(other, owner))


def issubset(owner: Any, other: Any) -> bool:
    return all(item in other for item in owner)


def issuperset(owner: Any, other: Any) -> bool:
    return all(item in owner for item in other)


def isdisjoint(owner: Any, other: Any) -> bool:
    return not any(item in other for item in owner)


def difference_update(owner: Any, other: Any) -> None:
    for item in list(other):
        owner.discard(item)


def intersection_update(owner: Any, other: Any) -> None:
    difference_update(owner, difference(owner, other))


def update_dict(owner: Any, other: Any = (), **named: Any) -> None:
    for key, value in other.items() if isinstance(other, dict) else other:
        owner[key] = value
    for key, value in named.items():
        owner[key] = value


def dict_of(pairs: Any) -> dict[Any, Any]:
    made: dict[Any, Any] = {}
    update_dict(made, pairs)
    return made


def setdefault(owner: Any, key: Any, default: Any = None) -> Any:
    if key not in owner:
        owner[key] = default
    return owner[key]


def pop_key(owner: Any, key: Any, *default: Any) -> Any:
    if default and key not in owner:
        return default[0]
    value = owner[key]
    del owner[key]
    return value


def deepcopy(value: Any) -> Any:
    if isinstance(value, np.ndarray | set):
        return value.copy()
    if isinstance(value, list):
        return [deep(item) for item in value]
    if isinstance(value, dict):
        return {key: deep(item) for key, item in value.items()}
    return tuple([deep(x) for x in value]) if isinstance(value, tuple) else unchanging(value)


def deep(value: Any) -> Any:
    """Stand for `deepcopy`, in a call that the interpreter allows to recurse."""


def unchanging(value: Any) -> Any:
    """Stand for an intrinsic that copies an object, and returns any other value as it is."""


def heappush(heap: Any, item: Any) -> None:
    heap.append(item)
    _rise(heap, len(heap) - 1)


def heappop(heap: Any) -> Any:
    """Pop the least item, with the same moves as `heapq`, since a program may read the list."""
    last = heap.pop()
    if not heap:
        return last
    least, hole = heap[0], 0
    while (child := 2 * hole + 1) < len(heap):
        if child + 1 < len(heap) and not heap[child] < heap[child + 1]:
            child += 1
        heap[hole], hole = heap[child], child
    heap[hole] = last
    _rise(heap, hole)
    return least


def _rise(heap: Any, hole: int) -> None:
    item = heap[hole]
    while hole > 0 and item < heap[(hole - 1) // 2]:
        heap[hole], hole = heap[(hole - 1) // 2], (hole - 1) // 2
    heap[hole] = item


def product(*iterables: Any, repeat: int = 1) -> Iterator[Any]:
    return (each for each in _product([list(each) for each in iterables] * repeat))


def _product(pools: Any) -> list[Any]:
    if not pools:
        return [()]
    rests = _product(pools[1:])
    return [(item, *rest) for item in pools[0] for rest in rests]


def combinations(iterable: Any, r: int) -> Iterator[Any]:
    assert r == 2
    items = list(iterable)
    return ((items[i], items[j]) for i in range(len(items)) for j in range(i + 1, len(items)))


def islice(iterable: Any, *ends: Any) -> Iterator[Any]:
    return (item for item in list(iterable)[slice(*ends)])


def pairwise(iterable: Any) -> Iterator[Any]:
    items = list(iterable)
    return ((items[place], items[place + 1]) for place in range(len(items) - 1))


def accumulate(iterable: Any) -> Iterator[Any]:
    totals = list(iterable)
    for place in range(1, len(totals)):
        totals[place] = totals[place - 1] + totals[place]
    return (each for each in totals)


def astuple(owner: Any) -> Any:
    return tuple([deep(getattr(owner, name)) for name in flat_fields(owner)])


def asdict(owner: Any) -> Any:
    return {name: deep(getattr(owner, name)) for name in flat_fields(owner)}


def flat_fields(owner: Any) -> Any:
    """Stand for an intrinsic that lists a dataclass's fields, none of which may hold an object."""


def chain(*iterables: Any) -> Iterator[Any]:
    return (item for each in iterables for item in each)


SOURCES: dict[Any, Any] = {
    **{sorted: sorted_, map: map_, filter: filter_, functools.reduce: reduce},
    **{heapq.heappush: heappush, heapq.heappop: heappop},
    **{itertools.product: product, itertools.combinations: combinations, itertools.chain: chain},
    **{itertools.islice: islice, itertools.pairwise: pairwise},
    **{itertools.accumulate: accumulate, dataclasses.astuple: astuple, dataclasses.asdict: asdict},
    operator.add: lambda a, b: a + b,
    operator.sub: lambda a, b: a - b,
    operator.mul: lambda a, b: a * b,
}
