"""Compile one function of some arrays and numbers, and run it as machine code."""

import ctypes
import linecache
from dataclasses import replace

import numpy as np
import random_programs

from evo.compiler.frontend.arrays import assign, empty, flat, max_length
from evo.compiler.frontend.context import Build, Fault
from evo.compiler.frontend.interpreter import called
from evo.compiler.frontend.memory import as_words, words_in
from evo.compiler.frontend.random import Random
from evo.compiler.frontend.scalars import cast
from evo.compiler.frontend.sequences import as_array
from evo.compiler.ir import Space
from evo.compiler.program import Program, Refusal, recording_obstacles
from evo.kernels.cpu.lanes import LANES, WIDEST
from evo.kernels.cpu.program import machine_code


def leaves(value):
    if isinstance(value, tuple | list):
        return [leaf for part in value for leaf in leaves(part)]
    return [0 if value is None else value]


class Compiled(Program):
    """A function compiled for arguments like the `examples`. Its results are read as float64."""

    def __init__(self, function, examples, is_precise=False):
        self._function, self._examples = function, examples
        super().__init__(Build(is_precise))

    def reserve(self):
        arrays = [np.asarray(getattr(each, "words", each)) for each in self._examples]
        self._given = [empty(array.shape, array.dtype) for array in arrays]
        self._fault, self._results, self._sizes = empty((), np.int32), [], []
        return []

    def write(self):
        function = self.function("run", self._run, lambda fault: self._fault.put((), fault))
        self._words = {view: words_in(view.dtype) for view in [*self._given, *self._results]}
        return [function]

    def _run(self):
        def argument(example, view):
            if isinstance(example, Random):
                return Random(view)
            return view if view.ndim else cast(view.get(), type(example))

        with recording_obstacles():
            result = called(self._function, *map(argument, self._examples, self._given))
            for part in [flat(as_array(leaf)) for leaf in leaves(result)]:
                own = empty((max_length(part.size),), float if part.kind is float else int)
                assign(replace(own, shape=part.shape), part)
                self._results.append(own)
                self._sizes.append(empty((), np.int32))
                self._sizes[-1].put((), part.size)

    def results(self):
        return [base for view in (self._fault, *self._results, *self._sizes) for base in view.bases]

    def memories(self, cases):
        """Return memory[case, word], with each case's arguments."""
        memories = np.zeros((len(cases), self.sizes[Space.MEMORY]), np.int32)
        for memory, case in zip(memories, cases, strict=True):
            for view, given in zip(self._given, case, strict=True):
                words = as_words(np.asarray(getattr(given, "words", given)), self._words[view])
                memory[view.offset :][: len(words)] = words
        return memories

    def read(self, memory):
        """Return a fault, or all the results in a row."""
        if fault := memory[self._fault.offset]:
            return self.faults[fault - 1]
        parts = []
        for view, size in zip(self._results, self._sizes, strict=True):
            words = memory[view.offset :][: memory[size.offset] * self._words[view]].copy()
            parts.append(words.view(f"{view.dtype.kind}{4 * self._words[view]}"))
        return np.concatenate(parts, dtype=float)

    def __call__(self, cases, width=None):
        """Run up to LANES cases at once."""
        code, size = machine_code(self, width), self.sizes[Space.MEMORY]
        memories = np.zeros((LANES, size), np.int32)
        memories[: len(cases)] = self.memories(cases)
        by_lanes = memories.reshape(-1, code.width, size).swapaxes(1, 2).copy()
        chosen = np.where(np.arange(LANES) < len(cases), 0, -1).astype(np.int32)
        arrays = by_lanes, chosen, self.tables, chosen, chosen, chosen, chosen
        run = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * len(arrays))(code.addresses[0])
        run(*(array.ctypes.data for array in arrays))
        return list(map(self.read, by_lanes.swapaxes(1, 2).reshape(LANES, size)[: len(cases)]))


def module_of(source, name):
    """Run a module's text, and leave it where the compiler looks for source."""
    linecache.cache[name] = len(source), None, source.splitlines(keepends=True), name
    exec(compile(source, name, "exec"), names := {"__name__": name})
    return names


def difference_from_python(seed, widths=(1, WIDEST), count=LANES):
    """Say how a random program's machine code differs from its Python, if it does.

    Every fourth is compiled for float64.
    """
    function = module_of(random_programs.source_of(seed), f"random-{seed}.py")["program"]

    def cases():
        numbers = range(seed * count, (seed + 1) * count)
        return [(*random_programs.arguments(n), Random(np.array([n, seed, 0]))) for n in numbers]

    try:
        program = Compiled(function, cases()[0], is_precise=seed % 4 == 3)
    except Refusal as refusal:
        return str(refusal)
    alone, together = ([program(cases(), width) for width in widths] * 2)[:2]
    for number, (case, own, other) in enumerate(zip(cases(), alone, together, strict=True)):
        try:
            with np.errstate(all="ignore"):
                expected = np.concatenate(list(map(np.ravel, leaves(function(*case)))), dtype=float)
        except (ArithmeticError, LookupError, ValueError) as error:
            if not (isinstance(own, Fault) and own == other):
                return f"in case {number}, only Python raises {error!r}"
            continue
        for found in own, other:
            if isinstance(found, Fault):
                return f"in case {number}, only the compiled code fails: {found}"
            if found.shape != expected.shape:
                return f"it gives {len(found)} numbers, and Python {len(expected)}"
            is_close = np.isclose(found, expected, rtol=1e-4, atol=1e-4, equal_nan=True)
            if (places := np.flatnonzero(~is_close)).size:
                return f"in case {number}, {places} are {found[places]}, not {expected[places]}"
        if not np.array_equal(own, other, equal_nan=True):
            return f"in case {number}, one lane and a vector differ in their bits"
    return None
