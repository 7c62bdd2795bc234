"""A cost model that decides whether to run a program on a SIMD vector of lanes.

The choice never changes a result.
"""

from itertools import islice

from .ir import FLOAT64, INT64, Body, Constant, Function, Operation, Space, walk

# A branch with fewer operations than this costs less than testing whether any lane needs it.
_SHORT = 24
_TRIP_COUNT = 6  # the assumed trip count of a loop, for one lane, if it is not known
_SLOWEST_LANE = 2.5  # the slowest lane's trip count, as a multiple of _TRIP_COUNT
_MISPREDICTION = 10  # in operations, for an average branch
# The cost per lane, in operations, of the operations that may have to be done one lane at a time.
_BY_LANE = {"load": 5, "store": 8, "library": 40, "quotient": 8, "remainder": 8}


def uniform_values(body: Body) -> set[Operation]:
    """Return the values that are the same in all lanes, such as a loop's iteration number."""
    found: set[Operation] = set()
    for each in walk(body):
        if each.name == "load":
            may_be = each.detail.space in (Space.TABLES, Space.SHARED)
        elif each.name in ("quotient", "remainder"):
            may_be = isinstance(each.operands[1], Constant)  # other divisors are masked per lane
        else:
            may_be = each.name != "get"
        is_fed_alike = all(isinstance(x, Constant) or x in found for x in each.operands)
        if each.name == "loop" or (may_be and is_fed_alike):
            found.add(each)
    return found


def is_worth_skipping(body: Body) -> bool:
    first = list(islice(walk(body), _SHORT))
    return len(first) == _SHORT or any(
        each.name in ("loop", "library") or (each.name in _BY_LANE and _is_computed(each))
        for each in first
    )


def width_for(step: Function, register: int) -> int:
    """Return the vector width for a step, given how many lanes a `register` holds.

    The width is 1 if vectorising does not pay. A step without subroutine calls is mostly limited by
    latency, so it gets two registers, whose instructions overlap.
    """
    if cost(step.body, register) >= cost(step.body, 1) * register:
        return 1
    return register if any(each.name == "call" for each in walk(step.body)) else 2 * register


def cost(body: Body, width: int) -> float:
    """Estimate the operations that a body takes, for `width` lanes at once."""
    uniform = uniform_values(body)

    def is_varying(operand: object) -> bool:
        return isinstance(operand, Operation) and operand not in uniform

    def of_body(body: Body) -> float:
        return sum(map(of_one, body))

    def of_one(each: Operation) -> float:
        inner = [of_body(body) for body in each.bodies]
        if each.name == "call":
            return cost(each.detail.body, width)
        if each.name == "if" and each.detail:
            return 1
        if each.name == "if":
            return sum(inner) + 2 if width > 1 else sum(inner) / 2 + _MISPREDICTION
        if each.name == "loop":
            (count,) = each.operands
            if isinstance(count, Constant) and count.value < 10**5:
                return float(count.value * (inner[0] + 1))
            return _TRIP_COUNT * (inner[0] + 2) * (_SLOWEST_LANE if width > 1 else 1)
        if each.name == "library" or (each.name in _BY_LANE and width > 1):
            apart = each.operands[each.name in ("quotient", "remainder")]
            return _BY_LANE[each.name] * width if is_varying(apart) else 1
        return sum(inner) + (2 if width > 1 and each.kind in (INT64, FLOAT64) else 1)

    return of_body(body)


def _is_computed(operation: Operation) -> bool:
    return not isinstance(operation.operands[operation.name in ("quotient", "remainder")], Constant)
