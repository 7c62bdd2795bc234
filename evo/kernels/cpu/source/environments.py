"""Call a compiled environment's functions from a kernel, on one bank (32 lanes) at a time.

Nothing here depends on the task, so one compiled kernel serves every task. The signals (the
network's inputs or outputs) and the report (the reward, masks and so on) are laid out [row, lane].
`chosen[lane]` is negative for a lane that is to be left alone.
"""

# mypy: disable-error-code="no-untyped-def, untyped-decorator"

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from ....compiler.abi import WAITING
from ...scalar import Array, Integer, scalar, uncounted
from ..environments import Environment
from ..lanes import LANES
from .opponents import new_rivals, respond
from .vectors import at, new_rows, zeros

BEGIN, ADVANCE, SENSE, FINISH = range(4)


class Room(NamedTuple):
    """A thread's own memory for an environment."""

    memory: Array  # the episodes' memories, one bank after another
    report: Array  # the reports, one bank after another
    scratch: Array


@scalar
def new_room(environment: Environment, banks: Integer) -> Room:
    memory = new_rows(banks * environment.size).view(np.int32)
    return Room(memory, new_rows(banks * environment.reported), new_rows(environment.scratch))


@uncounted
def call(
    environment: Environment,
    room: Room,
    function: Integer,
    first: Integer,
    signals: Any,
    chosen: Any,
) -> None:
    """Call one of the task's functions on the bank of lanes that begins at `first`."""
    _call_with(environment, room, function, first, signals, chosen, 0)


@uncounted
def report_of(environment: Environment, room: Room, lane: Integer) -> Any:
    """Return the address of a lane's entry in the first row of the report."""
    return at(room.report, (lane & -LANES) * environment.reported + (lane & (LANES - 1)))


@uncounted
def memory_of(environment: Environment, room: Room, lane: Integer) -> Any:
    """Return the address of the first word of a lane's memory."""
    first = lane & -environment.width
    return at(room.memory, first * environment.size + lane - first)


@uncounted
def put_state(environment: Environment, room: Room, lane: Integer, state: Any) -> None:
    own, kept = memory_of(environment, room, lane), at(environment.kept, 0)
    for word in range(len(environment.kept)):
        own[kept[word]] = state[word]


@uncounted
def take_state(environment: Environment, room: Room, lane: Integer, state: Any) -> None:
    own, kept = memory_of(environment, room, lane), at(environment.kept, 0)
    for word in range(len(environment.kept)):
        state[word] = own[kept[word]]


def replies(mixed: bool | None) -> tuple[Callable[..., Any], Callable[..., None]]:
    """Return two scalar functions: one allocates for the opponents, and one makes their moves."""
    if mixed is None:
        return _no_rivals, _no_reply

    def new(environment: Environment, inputs: Integer) -> Any:
        rivals = new_rivals(environment.rivals, mixed)
        return rivals, zeros(LANES, np.int32), new_rows(inputs + environment.reported)

    def reply(environment: Environment, room: Room, first: Integer, chosen: Any, own: Any) -> None:
        rivals, members, signals = own
        waiting = at(report_of(environment, room, first), WAITING * LANES)
        while True:
            count, networks = 0, 0
            for lane in range(LANES):
                members[lane] = np.int32(waiting[lane]) - 2 if chosen[lane] >= 0 else -2
                count += members[lane] >= -1
                networks += members[lane] >= 0
            if not count:
                return
            if networks:
                _call_with(environment, room, SENSE, first, signals, members, 1)
                respond(environment.rivals, rivals, members, signals, mixed)
            for lane in range(LANES):
                members[lane] += 1
            call(environment, room, ADVANCE, first, signals, members)

    return scalar(new), uncounted(reply)


def beginning_kernel(mixed: bool | None) -> Callable[..., None]:
    new, reply = replies(mixed)

    def begin(environment: Environment, inputs: int, starts: Array, states: Array) -> None:
        """Advance starts[start, word] to the network's first move, as states[start, word]."""
        room, rivals = new_room(environment, 1), new(environment, inputs)
        chosen = zeros(LANES, np.int32)
        for first in range(0, len(starts), LANES):
            count = min(LANES, len(starts) - first)
            for lane in range(LANES):
                chosen[lane] = 0 if lane < count else -1
            for lane in range(count):
                own = memory_of(environment, room, lane)
                for word in range(len(environment.kept)):
                    own[environment.kept[word]] = 0
                for word in range(starts.shape[1]):
                    own[word * environment.width] = starts[first + lane, word]
            call(environment, room, BEGIN, 0, room.scratch, chosen)
            reply(environment, room, 0, chosen, rivals)
            for lane in range(count):
                take_state(environment, room, lane, at(states, (first + lane) * states.shape[1]))

    return begin


@scalar
def _no_rivals(environment: Environment, inputs: Integer) -> None:
    pass


@uncounted
def _no_reply(environment: Environment, room: Room, first: Integer, chosen: Any, own: Any) -> None:
    pass


@uncounted
def _call_with(
    environment: Environment,
    room: Room,
    function: Integer,
    first: Integer,
    signals: Any,
    chosen: Any,
    player: Integer,
) -> None:
    memory, report = at(room.memory, first * environment.size), report_of(environment, room, first)
    shared = at(environment.shared, player * environment.shared.shape[1])
    spaces = memory, at(room.scratch, 0), at(environment.tables, 0), shared, at(signals, 0), report
    _call(environment.functions[function], (*spaces, at(chosen, 0)))


@intrinsic
def _call(_, address, pointers):
    def emit(context, builder, signature, args):
        given: list[Any] = [builder.extract_value(args[1], n) for n in range(pointers.count)]
        kind = ir.FunctionType(ir.VoidType(), [each.type for each in given])
        builder.call(builder.inttoptr(args[0], kind.as_pointer()), given)

    return types.void(types.int64, pointers), emit
