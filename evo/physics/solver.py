"""The acceleration under all forces and constraints, by Newton's method."""

import numpy as np

from ..compiler.symbols import Variable, Variables, Vector, leave_unless_any, repeat
from . import collisions
from .constraints import Constraint, DryFriction, contacts, joint_limits
from .kinematics import Kinematics, Model
from .smooth import Lower, SmoothDynamics
from .spatial import vector

_MOST_ITERATIONS = 12


class Evaluation:
    """The dynamics at one state. `qacc` holds a first guess, and then the answer.

    MuJoCo's cost is quadratic while the same rows push, so each iteration solves it exactly for
    those that the last answer left short. When that set repeats, the answer is the optimum. A lane
    that is done then repeats it to the bit, so no lane depends on its neighbours.
    """

    def __init__(self, model: Model, qpos: Vector, qvel: Vector, ctrl: Vector, qacc: Variables):
        self.bodies = bodies = Kinematics(model, qpos, qvel)
        self.constraints = list(joint_limits(bodies))
        for pair in collisions.pairs(model):
            if collisions.is_covered(model, *pair):
                self.constraints += contacts(bodies, pair)
        self.frictions = [
            DryFriction(bodies, int(dof)) for dof in np.flatnonzero(model.dof_frictionloss)
        ]
        self.smooth = SmoothDynamics(bodies, ctrl)
        self._solve(qacc)

    def _solve(self, qacc: Variables) -> None:
        smooth = self.smooth
        rows: list[Constraint | DryFriction] = [*self.constraints, *self.frictions]
        coupled = {(a, b) for each in rows for a in each.dofs for b in each.dofs if b <= a}
        changes = Variable(1.0)
        with repeat(_MOST_ITERATIONS):
            guess = qacc.get()
            for each in rows:
                each.choose_rows(guess, changes)
            leave_unless_any(changes.get())
            changes.set(0.0)
            matrix = {entry: Variable(smooth.mass.get(entry, 0.0)) for entry in sorted(coupled)}
            force = [Variable(value) for value in smooth.force]
            for each in rows:
                each.add_to(matrix, force)
            stiffened = smooth.mass | {entry: value.get() for entry, value in matrix.items()}
            qacc.set(solved(stiffened, vector(*(value.get() for value in force))))


def solved(matrix: Lower, force: Vector) -> Vector:
    """Gaussian elimination from the leaves to the root, so that a tree's matrix stays sparse."""
    matrix, answer = dict(matrix), force.copy()
    factors: list[dict[int, object]] = [{} for _ in force]
    for last in reversed(range(len(force))):
        inverse = 1 / matrix[last, last]
        row = {dof: matrix[last, dof] for dof in range(last) if (last, dof) in matrix}
        for dof, entry in row.items():
            factors[last][dof] = factor = entry * inverse
            answer[dof] -= factor * answer[last]
            for other in filter(dof.__ge__, row):
                matrix[dof, other] = matrix.get((dof, other), 0.0) - factor * row[other]
        answer[last] *= inverse
    for dof, own in enumerate(factors):
        for other, factor in own.items():
            answer[dof] -= factor * answer[other]
    return answer
