"""One Python file: the code in `standalone`, and then the champion as literals."""

import ast
import inspect
import pprint
import textwrap
from functools import cache
from types import ModuleType
from typing import TYPE_CHECKING, Any

from ..network.circuit import ACTIVATIONS, LARGEST, entries, live_nodes
from ..network.interface import MASK_KEY
from ..network.policy import Policy
from ..network.spaces import (
    Choices,
    Group,
    Numbers,
    Picture,
    Space,
    arrays_in,
    choice_names_in,
    raw_shape,
)
from ..tables import cells, dates
from .legend import flat_names, legend_of
from .origin import Origin
from .standalone import model, network, policy

if TYPE_CHECKING:
    from .columns import Columns

_POLICY = '''"""A policy exported by evo. It needs nothing but Python 3.10 or later.

reset()                                # at the start of each episode
action = act(observation)              # raw observation in, valid action out
action = act(observation, action_mask)

These indices are flat: arrays row by row, and one number for each choice made.

{legend}
"""
'''
_MODEL = '''"""A model exported by evo. It needs nothing but Python 3.10 or later.

prediction = predict(row)              # a dict from column names to raw values
probabilities = predict_proba(row)     # a dict from labels to probabilities
"""
'''


class _Code(str):
    """Source code to emit as it is. Other values, including all user text, become literals."""


def of_policy(champion: Policy, origin: Origin) -> bytes:
    interface = champion.interface
    made = _call(
        "Policy",
        observations=_space(interface.observations),
        actions=_space(interface.actions),
        offsets=[] if interface.offsets is None else interface.offsets.tolist(),
        scaling=list(zip(*interface.scaling.tolist(), strict=True)),
        memory=interface.memory,
        mask_key=MASK_KEY if interface.observed_mask else None,
        network=_network(champion),
    )
    ending = f"POLICY = {made}\nact, reset = POLICY.act, POLICY.reset\n"
    ending += f"CONTROL_PERIOD = {interface.control_period!r}  # seconds between calls\n"
    for side, space in ("INPUT", interface.observations), ("OUTPUT", interface.actions):
        for suffix, names in ("S", flat_names(space)), ("_CHOICES", choice_names_in(space)):
            ending += f"{side}{suffix} = {_literal(names)}\n" if names else ""
    legend = "\n".join(legend_of(champion, origin)).replace("\\", "\\\\").replace('"', '\\"')
    return _file(_POLICY.format(legend=legend), _joined(network, policy), origin, ending)


def of_model(champion: Policy, columns: "Columns", origin: Origin) -> bytes:
    made = _call(
        "Model",
        columns=columns.features.to_json()["inputs"],
        orders=columns.features.orders,
        by_position=columns.features.by_position,
        targets=[t.to_json() | {"labels": columns.labels(t)} for t, _ in columns.targets],
        limit=columns.limit,
        year=columns.year,
        rounding=columns.rounding,
        missing_texts=columns.missing_texts,
        missing_numbers=columns.missing_numbers,
        network=_network(champion),
    )
    ending = f"MODEL = {made}\npredict, predict_proba = MODEL.predict, MODEL.predict_proba\n"
    return _file(_MODEL, _joined(network, cells, dates, model), origin, ending)


def _network(champion: Policy) -> _Code:
    nodes = [
        (activation, bias, list(zip(sources.tolist(), weights.tolist(), strict=True)))
        for activation, bias, sources, weights in live_nodes(champion)
    ]
    used = {name: _Code(f"lambda x: {ACTIVATIONS[name].python}") for name, _, _ in nodes}
    return _call(
        "Network",
        largest=LARGEST,
        activations=_call("dict", **used),
        outputs=champion.layout.outputs,
        nodes=nodes,
    )


def _space(space: Space) -> _Code:
    bounds = [(entry.choices, entry.low, entry.high) for entry in entries(space)]
    kinds = list(map(_kind, arrays_in(space)))
    return _call("Space", structure=_structure(space), kinds=kinds, entries=bounds)


def _kind(part: Numbers | Choices) -> Any:
    if isinstance(part, Picture):
        return *part.sizes, *part.cells, part.brightest
    return "bits" if isinstance(part, Numbers) and part.flags else part.to_json()["type"]


def _structure(space: Space) -> Any:
    if not isinstance(space, Group):
        return list(raw_shape(space))
    parts = tuple(map(_structure, space.parts))
    return parts if space.keys is None else dict(zip(space.keys, parts, strict=True))


def _call(function: str, /, **arguments: Any) -> _Code:
    lines = [f"{name}={_literal(value)},\n" for name, value in arguments.items()]
    return _Code(f"{function}(\n{textwrap.indent(''.join(lines), '    ')})")


def _literal(value: Any) -> str:
    if isinstance(value, _Code):
        return value
    written = pprint.pformat(value, width=88, compact=True, sort_dicts=False)
    return f"(\n{textwrap.indent(written, '    ')}\n)" if "\n" in written else written


def _file(docstring: str, code: str, origin: Origin, ending: str) -> bytes:
    survivor = f"SURVIVOR = {origin.survivor!r}\n" * bool(origin.survivor)
    return f"{docstring}\n{code}\n\n\nTASK = {origin.task!r}\n{survivor}{ending}".encode()


@cache
def _joined(*modules: ModuleType) -> str:
    """Join the modules' source, without their docstrings and their imports of each other."""
    imports, bodies = set(), []
    for module in modules:
        source = inspect.getsource(module)
        found = [s for s in ast.parse(source).body if isinstance(s, ast.Import | ast.ImportFrom)]
        imports |= {ast.unparse(line) for line in found if not getattr(line, "level", 0)}
        bodies.append("\n".join(source.splitlines()[found[-1].end_lineno :]).strip())
    ordered = sorted(imports, key=lambda line: (line.startswith("from"), line))
    return "\n\n\n".join(["\n".join(ordered), *bodies])
