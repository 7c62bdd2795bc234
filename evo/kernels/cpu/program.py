"""A traced program as machine code for one vector register of lanes."""

import struct
from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np
from llvmlite import binding

from ..traced.dynamics import MEMORIES, TracedDynamics
from ..traced.program import SCRATCH, Line, Operand, Place, Result
from .compiling import remembered
from .lanes import LANES, WIDEST

_VECTOR, _TRUTHS = f"<{WIDEST} x float>", f"<{WIDEST} x i1>"
_POINTER = f"{_VECTOR}*"  # the LLVM of Numba 0.61 does not read `ptr`
_CALLS = {"sqrt": "sqrt", "floor": "floor", "abs": "fabs"}


def address_of(dynamics: TracedDynamics) -> int:
    """Of a function that takes the address of its first lane in each of the memories."""
    return int(_loaded(dynamics).get_function_address("step"))


@cache
def _loaded(dynamics: TracedDynamics) -> Any:
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    cpu = {
        "cpu": binding.get_host_cpu_name(),
        "features": binding.get_host_cpu_features().flatten(),
    }
    machine = binding.Target.from_default_triple().create_target_machine(**cpu, opt=2, jit=True)

    def compiled() -> bytes:
        return bytes(machine.emit_object(binding.parse_assembly(_source(dynamics.lines))))

    code = remembered(f"{dynamics.fingerprint} {cpu}", compiled)
    engine = binding.create_mcjit_compiler(binding.parse_assembly(""), machine)
    engine.add_object_file(binding.ObjectFileRef.from_data(code))
    engine.finalize_object()
    return engine


def _source(lines: dict[int, Line]) -> str:
    """LLVM's assembly. The tracer has done what its optimiser would, and far sooner."""
    calls = [f"declare {_VECTOR} @llvm.{name}.v{WIDEST}f32({_VECTOR})" for name in _CALLS.values()]
    memories = ", ".join(f"{_POINTER} noalias %{memory}" for memory in MEMORIES)
    counters = [f"%count{n} = alloca i32" for n, line in lines.items() if line[0] == "repeat"]
    blocks: list[int] = []
    body = [text for number in lines for text in _statements(number, lines, blocks)]
    return "\n".join([*calls, f"define void @step({memories}) {{", *counters, *body, "ret void }"])


def _statements(n: int, lines: dict[int, Line], blocks: list[int]) -> Iterator[str]:
    """Those of line `n`, within the `blocks` that are open."""
    operation, *parts = lines[n]
    names = []
    for index, part in enumerate(parts):
        names.append(name := f"%v{n}.{index}")
        if isinstance(part, Place):
            vector = part.row * (1 if part.memory == SCRATCH else LANES // WIDEST)
            yield f"{name} = getelementptr {_VECTOR}, {_POINTER} %{part.memory}, i64 {vector}"
        elif isinstance(part, Result) and part.negated:
            yield f"{name} = fneg contract {_VECTOR} %v{part.line}"
        else:
            names[-1] = _literal(part)

    if operation in ("add", "sub", "mul", "div"):
        yield f"%v{n} = f{operation} contract {_VECTOR} {names[0]}, {names[1]}"
    elif operation in _CALLS:
        yield f"%v{n} = call {_VECTOR} @llvm.{_CALLS[operation]}.v{WIDEST}f32({_VECTOR} {names[0]})"
    elif operation == "if_less":
        yield f"%less{n} = fcmp olt {_VECTOR} {names[0]}, {names[1]}"
        yield f"%v{n} = select {_TRUTHS} %less{n}, {_VECTOR} {names[2]}, {_VECTOR} {names[3]}"
    elif operation == "load":
        yield f"%v{n} = load {_VECTOR}, {_POINTER} {names[0]}, align {4 * WIDEST}"
    elif operation == "store":
        yield f"store {_VECTOR} {names[1]}, {_POINTER} {names[0]}, align {4 * WIDEST}"
    elif operation == "repeat":
        blocks.append(n)
        yield f"store i32 {parts[0]}, i32* %count{n}\nbr label %in{n}\nin{n}:"
    elif operation in ("when_any", "leave_unless_any"):
        blocks += [n] * (operation == "when_any")
        yield f"%lanes{n} = fcmp ogt {_VECTOR} {names[0]}, zeroinitializer"
        yield f"%bits{n} = bitcast {_TRUTHS} %lanes{n} to i{WIDEST}"
        yield f"%any{n} = icmp ne i{WIDEST} %bits{n}, 0"
        yield f"br i1 %any{n}, label %in{n}, label %after{blocks[-1]}\nin{n}:"
    elif lines[opener := blocks.pop()][0] == "repeat":
        yield f"%were{n} = load i32, i32* %count{opener}\n%left{n} = sub i32 %were{n}, 1"
        yield f"store i32 %left{n}, i32* %count{opener}\n%more{n} = icmp sgt i32 %left{n}, 0"
        yield f"br i1 %more{n}, label %in{opener}, label %after{opener}\nafter{opener}:"
    else:
        yield f"br label %after{opener}\nafter{opener}:"


def _literal(operand: Operand) -> str:
    if isinstance(operand, Result):
        return f"%v{operand.line}"
    with np.errstate(over="ignore"):
        bits = struct.pack(">d", np.float32(operand)).hex()
    return f"<{', '.join([f'float 0x{bits}'] * WIDEST)}>"
