"""A compiled program as machine code for this CPU."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

from llvmlite import binding

from ...compiler.ir import room_to_recurse
from ..caching import remembered
from .lanes import LANES, WIDEST
from .launching import CPU, LOADING, engine_with, target_machine

if TYPE_CHECKING:
    from ...compiler.program import Program

_loaded: dict[tuple[str, int | None], MachineCode] = {}


class MachineCode(NamedTuple):
    addresses: tuple[int, ...]  # of the program's functions, which work on LANES lanes
    width: int  # the number of lanes in one vector
    cost: float  # estimated operations in one step (an environment's `advance`) of all LANES lanes
    engine: Any  # the LLVM execution engine, which keeps the code loaded


def machine_code(program: Program, width: int | None = None) -> MachineCode:
    """Compile or load a program, for vectors of `width` lanes. By default a cost model picks it."""
    if (key := (program.fingerprint, width)) not in _loaded:
        with LOADING, room_to_recurse():
            if key not in _loaded:
                _loaded[key] = _load(program, width)
    return _loaded[key]


def _load(program: Program, chosen_width: int | None) -> MachineCode:
    def compiled() -> tuple[int, float, list[bytes]]:
        from ...compiler import lanes, llvm

        step, machine = program.functions[:2][-1], target_machine()
        width = chosen_width or lanes.width_for(step, WIDEST)
        texts = llvm.modules(program.functions, width, LANES, program.sizes)
        modules = list(map(binding.parse_assembly, texts))
        _optimise(modules[0], machine, width)
        cost = lanes.cost(step.body, width) * LANES / width
        return width, cost, [bytes(machine.emit_object(module)) for module in modules]

    key = f"{program.fingerprint} {chosen_width} {CPU}"
    width, cost, objects = remembered("program", key, compiled)
    engine = engine_with(objects)
    addresses = (engine.get_function_address(each.name) for each in program.functions)
    return MachineCode(tuple(addresses), width, cost, engine)


def _optimise(module: Any, machine: Any, width: int) -> None:
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    options = binding.create_pipeline_tuning_options(speed_level=1)
    options.loop_vectorization, options.slp_vectorization = width == 1, False
    options.loop_unrolling = False
    builder = binding.create_pass_builder(machine, options)
    builder.getModulePassManager().run(module, builder)
