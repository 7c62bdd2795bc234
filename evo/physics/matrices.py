"""Sparse symmetric matrices, such as the mass matrix of a tree of bodies."""

import numpy as np

from ..compiler.symbols import Number, Vector
from .spatial import Matrix, constant

Lower = dict[tuple[int, int], Number]  # by (row, column), up to the diagonal


def multiply(matrix: Lower, values: Vector) -> Vector:
    product = constant(np.zeros(len(values)))
    for (row, column), entry in matrix.items():
        product[row] += entry * values[column]
        if row != column:
            product[column] += entry * values[row]
    return product


def solve_dense(matrix: Matrix, force: Vector) -> Vector:
    """Solve a small system that is not symmetric, but near enough to it to need no pivoting."""
    rows = np.column_stack([matrix, force])
    for pivot in range(len(rows)):
        rows[pivot] *= 1 / rows[pivot, pivot]
        for other in range(len(rows)):
            if other != pivot:
                rows[other] -= rows[pivot] * rows[other, pivot]
    return rows[:, -1]


def solve_sparse(matrix: Lower, force: Vector) -> Vector:
    """Solve by Gaussian elimination from leaves to root, which keeps a tree's matrix sparse."""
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
