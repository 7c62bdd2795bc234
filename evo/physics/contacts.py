"""The constraints of contacts, with a pyramidal or an elliptic friction cone."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from mujoco import mjtCone

from ..compiler.symbols import Number, Variables
from . import collisions
from .constraints import Rows, Softness, Unilateral, jacobian_times, rows_of
from .costs import Cost, EllipticCone, PyramidalCone
from .kinematics import ZERO, Kinematics
from .pairs import ContactParameters, Pair, contact_parameters, has_collider, pairs_of
from .spatial import Matrix, constant, join, vector, wrench_at


class Contact(Unilateral):
    """The constraint of one candidate contact of a `pair`. Its first row is the normal.

    `place` holds the point and the normal, which is directed at the second geom.
    """

    def __init__(
        self,
        bodies: Kinematics,
        pair: Pair,
        parameters: ContactParameters,
        contact: collisions.ContactPoint,
    ) -> None:
        model, frictions = bodies.model, parameters.frictions
        owners, depth = model.geom_bodyid[pair.geoms].tolist(), parameters.margin - contact.distance
        self.pair, self.gap = pair, parameters.gap
        self.is_elliptic = len(frictions) > 0 and model.opt.cone == mjtCone.mjCONE_ELLIPTIC.value
        invweight = model.body_invweight0[owners, 0].sum()
        cost: Callable[[Number], Cost]
        if self.is_elliptic:
            edges, cost = (
                [],
                partial(EllipticCone, frictions=frictions, impratio=model.opt.impratio),
            )
        else:
            # An edge of the pyramid is the normal, plus or minus one friction direction times mu.
            slopes = [own * sign for sign in (1, -1) for own in np.diag(frictions)] or [[]]
            edges = [[1.0, *own] for own in slopes]
            cost = partial(PyramidalCone, edges=constant(edges))
            for sliding in frictions[:1]:
                invweight *= 2 * sliding**2 * (1 + sliding**2) / model.opt.impratio
        softness = Softness(parameters.solref, parameters.solimp, invweight)

        def rows() -> Rows:
            point, axes = contact.frame()
            self.place = Variables([point, axes[0]], changing=False)
            forces = [wrench_at(point, axis) for axis in axes] + [join(a, ZERO) for a in axes]
            wrenches = vector(*forces[: 1 + len(frictions)])
            jacobians = [bodies.jacobian(owners[0], owners[1], own) for own in wrenches]
            made = rows_of(model, bodies.qvel, softness, jacobians, depth)
            if self.is_elliptic and parameters.solreffriction.any():
                damping = softness._replace(solref=parameters.solreffriction).spring(model)[1]
                made.aref[1:] = jacobian_times(jacobians[1:], bodies.qvel) * -damping
            return made._replace(wrenches=wrenches)

        super().__init__(depth, rows, cost, len(edges), owners)

    @property
    def wrenches(self) -> Matrix:
        """The wrenches on both bodies. They are opposite, so only the second's are stored."""
        on_second = super().wrenches
        return [-on_second, on_second]


def contacts(bodies: Kinematics) -> Iterator[Contact]:
    model = bodies.model
    for pair in pairs_of(model):
        if has_collider(model, pair):
            parameters = contact_parameters(model, pair)
            for contact in collisions.collide(bodies, pair, parameters.margin + parameters.gap):
                yield Contact(bodies, pair, parameters, contact)
