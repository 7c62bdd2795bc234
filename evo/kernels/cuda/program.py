"""A traced program as CUDA C, with a thread for each episode and a launch for each step.

A robot's step is so long that a launch costs little, and the network keeps its own kernels.
"""

import math
from string import Template

from ..signals import LARGEST
from ..traced.dynamics import TracedDynamics
from ..traced.program import Line, Operand, Place, Result

_KERNEL = Template("""
extern "C" __global__ void advance(
    long long jobs, int episodes, int step, int recorded_steps, float *states, const float *given,
    const float *noise, const float *centres, const float *gains, float *inputs, float *returns,
    int *steps, int *live, float *recorded, float *rewards)
{
    /* With a step of -1 it only gives the first inputs. States are [row, job]. */
    const long long job = (long long)blockIdx.x * blockDim.x + threadIdx.x;
    if (job >= jobs || !live[job]) return;
    float *state = states + job;
    if (step >= 0) {
        float outputs[$outputs], report[2], scratch[$variables];
        const long long own = (job % episodes * recorded_steps + step) * $outputs;
        for (int n = 0; n < $outputs; n++)
            outputs[n] = given[job * $outputs + n] + (step < recorded_steps ? noise[own + n] : 0);
$program
        returns[job] += report[0];
        steps[job] = step + 1;
        if (step < recorded_steps) rewards[job * recorded_steps + step] = report[0];
        if (report[1] != 0.0f) {
            live[job] = 0;
            return;
        }
    }
    for (int n = 0; n < $inputs; n++) {
        float seen = (state[($first_input + n) * jobs] - centres[n]) * gains[n];
        seen = seen == seen ? fminf(fmaxf(seen, -$largest), $largest) : 0.0f;
        inputs[job * $inputs + n] = seen;
        if (step + 1 < recorded_steps)
            recorded[(job * recorded_steps + step + 1) * $inputs + n] = seen;
    }
}
""")
_STATEMENTS = {
    "add": "const float v{n} = {0} + {1};",
    "sub": "const float v{n} = {0} - {1};",
    "mul": "const float v{n} = {0} * {1};",
    "div": "const float v{n} = {0} / {1};",
    "sqrt": "const float v{n} = sqrtf({0});",
    "floor": "const float v{n} = floorf({0});",
    "abs": "const float v{n} = fabsf({0});",
    "if_less": "const float v{n} = {0} < {1} ? {2} : {3};",
    "load": "const float v{n} = {0};",
    "store": "{0} = {1};",
    "when_any": "if ({0} > 0.0f) {{",
    "repeat": "#pragma unroll 1\nfor (int turn{n} = 0; turn{n} < {0}; turn{n}++) {{",
    "leave_unless_any": "if (!({0} > 0.0f)) break;",
    "end": "}}",
}


def source_of(dynamics: TracedDynamics) -> str:
    return _KERNEL.substitute(
        program="\n".join(_statement(*numbered) for numbered in dynamics.lines.items()),
        inputs=dynamics.inputs,
        outputs=dynamics.outputs,
        first_input=dynamics.first_input,
        variables=max(1, dynamics.variables),
        largest=_text(LARGEST),
    )


def _statement(number: int, line: Line) -> str:
    return _STATEMENTS[line[0]].format(*map(_text, line[1:]), n=number)


def _text(part: Operand | Place | int) -> str:
    if isinstance(part, Place):
        return f"{part.memory}[{part.row}{' * jobs' * (part.memory == 'state')}]"
    if isinstance(part, Result):
        return f"(-v{part.line})" if part.negated else f"v{part.line}"
    if isinstance(part, int):
        return str(part)
    if abs(part) < 3.4e38:
        return f"({part:.9e}f)"
    bits = 0x7FC00000 if math.isnan(part) else 0x7F800000
    return f"({'-' * (part < 0)}__int_as_float({bits}))"
