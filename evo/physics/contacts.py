"""The constraints of contacts, with a pyramidal or an elliptic friction cone."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from mujoco import mjtCone

from ..compiler.symbols import Number, Variables
from . import collisions
from .constraints import Rows, Softness, Unilateral, rows_of, speeds_along
from .kinematics import ZERO, Kinematics
from .laws import Cone, Law, Pyramid
from .pairs import Pair, Surface, is_covered, pairs_of, surface_of
from .spatial import Matrix, constant, force_through, join, vector


class Contact(Unilateral):
    """One point at which a `pair` may touch. Its first direction is the normal.

    `place` holds the point and the normal, which is directed at the second geom.
    """

    def __init__(
        self, bodies: Kinematics, pair: Pair, surface: Surface, meeting: collisions.Meeting
    ) -> None:
        model, frictions = bodies.model, surface.frictions
        owners, depth = model.geom_bodyid[pair.geoms].tolist(), surface.margin - meeting.distance
        self.pair, self.gap = pair, surface.gap
        self.is_elliptic = len(frictions) > 0 and model.opt.cone == mjtCone.mjCONE_ELLIPTIC.value
        inverse_mass = model.body_invweight0[owners, 0].sum()
        law: Callable[[Number], Law]
        if self.is_elliptic:
            edges, law = [], partial(Cone, frictions=frictions, impratio=model.opt.impratio)
        else:
            # An edge is the normal, and as much of one other direction as friction allows.
            slopes = [own * sign for sign in (1, -1) for own in np.diag(frictions)] or [[]]
            edges = [[1.0, *own] for own in slopes]
            law = partial(Pyramid, edges=constant(edges))
            for sliding in frictions[:1]:
                inverse_mass *= 2 * sliding**2 * (1 + sliding**2) / model.opt.impratio
        softness = Softness(surface.solref, surface.solimp, inverse_mass)

        def rows() -> Rows:
            point, axes = meeting.frame()
            self.place = Variables([point, axes[0]], changing=False)
            forces = [force_through(point, axis) for axis in axes] + [join(a, ZERO) for a in axes]
            wrenches = vector(*forces[: 1 + len(frictions)])
            jacobians = [bodies.jacobian(owners[0], owners[1], own) for own in wrenches]
            made = rows_of(model, bodies.qvel, softness, jacobians, depth)
            if self.is_elliptic and surface.solreffriction.any():
                damping = softness._replace(solref=surface.solreffriction).spring(model)[1]
                made.references[1:] = speeds_along(jacobians[1:], bodies.qvel) * -damping
            return made._replace(wrenches=wrenches)

        super().__init__(depth, rows, law, len(edges), owners)

    @property
    def wrenches(self) -> Matrix:
        """The two bodies feel opposite forces, so only the second's are held."""
        on_second = super().wrenches
        return [-on_second, on_second]


def contacts(bodies: Kinematics) -> Iterator[Contact]:
    model = bodies.model
    for pair in pairs_of(model):
        if is_covered(model, pair):
            surface = surface_of(model, pair)
            for meeting in collisions.meetings(bodies, pair, surface.margin + surface.gap):
                yield Contact(bodies, pair, surface, meeting)
