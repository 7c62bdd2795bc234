"""The fields of a MuJoCo model, grouped by how the compiled physics treats them.

A field that is not listed here must have its default value. So a model that uses a field of a later
MuJoCo is refused, with the field's name, until someone lists it. Options are written with a prefix,
as in `opt.timestep`.
"""

from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import cache
from operator import attrgetter
from typing import Any

import mujoco
import numpy as np

from .options import Model

# The compiled physics implements these fields. `features.py` refuses any unsupported values.
COMPILED = """
    opt.timestep opt.gravity opt.wind opt.density opt.viscosity opt.impratio opt.integrator opt.cone
    opt.solver opt.iterations opt.tolerance opt.ls_iterations opt.ls_tolerance
    opt.disableflags opt.enableflags opt.disableactuator opt.magnetic
    qpos0 qpos_spring exclude_signature site_bodyid site_pos site_quat site_type site_size
    body_parentid body_rootid body_weldid body_jntadr body_jntnum body_pos body_quat body_ipos
    body_iquat body_mass body_subtreemass body_inertia body_invweight0 body_gravcomp body_mocapid
    jnt_type jnt_qposadr jnt_dofadr jnt_pos jnt_axis jnt_stiffness jnt_limited jnt_range jnt_margin
    jnt_solref jnt_solimp jnt_actfrclimited jnt_actfrcrange jnt_actgravcomp
    dof_bodyid dof_jntid dof_armature dof_damping dof_frictionloss dof_solref dof_solimp
    dof_invweight0
    geom_type geom_bodyid geom_pos geom_quat geom_size geom_contype geom_conaffinity geom_condim
    geom_priority geom_friction geom_margin geom_gap geom_solref geom_solimp
    pair_geom1 pair_geom2 pair_dim pair_friction pair_margin pair_gap pair_solref pair_solimp
    pair_solreffriction
    eq_type eq_objtype eq_obj1id eq_obj2id eq_active0 eq_data eq_solref eq_solimp
    wrap_prm tendon_stiffness tendon_lengthspring tendon_damping tendon_frictionloss tendon_limited
    tendon_range tendon_margin tendon_sol*
    actuator_trntype actuator_trnid actuator_gear actuator_gaintype actuator_gainprm
    actuator_biastype actuator_biasprm actuator_ctrllimited actuator_ctrlrange
    actuator_forcelimited actuator_forcerange actuator_group actuator_dyntype actuator_dynprm
    actuator_actlimited actuator_actrange actuator_actearly
    sensor_type sensor_obj* sensor_ref* sensor_intprm sensor_cutoff sensor_history
"""

# These fields may differ from one episode to the next, since the traced code never needs their
# values as Python numbers.
VARIABLE = """
    opt.gravity opt.wind qpos0 qpos_spring site_pos
    body_pos body_ipos body_mass body_subtreemass body_inertia body_invweight0
    jnt_pos jnt_stiffness jnt_range jnt_actfrcrange
    dof_armature dof_damping dof_frictionloss dof_invweight0 geom_pos geom_size geom_friction
    actuator_gear actuator_gainprm actuator_biasprm actuator_ctrlrange actuator_forcerange
    actuator_dynprm actuator_actrange pair_friction eq_data
    tendon_stiffness tendon_lengthspring tendon_damping tendon_frictionloss tendon_range
    tendon_length0 tendon_invweight0
"""

# MuJoCo derives these from other fields: addresses, sparsity patterns, bounds and shortcuts.
DERIVED = """
    signature flg_adhesion flg_gravcomp flg_surfacevel B_* D_* M_* map?2? bvh_* oct_* tree_*
    body_bvhadr body_bvhnum body_dofadr body_dofnum body_geomadr body_geomnum body_treeid
    body_contype body_conaffinity body_margin body_sameframe body_simple
    jnt_bodyid jnt_actuatorid jnt_plasticadr
    dof_parentid dof_treeid dof_Madr dof_M0 dof_length dof_simplenum
    geom_aabb geom_rbound geom_sameframe geom_dataid site_sameframe site_dataid
    actuator_ctrladr actuator_ctrlspec actuator_outadr actuator_actadr actuator_actnum
    actuator_historyadr actuator_acc0 actuator_length0
    tendon_type tendon_adr tendon_num tendon_treeid tendon_treenum tendon_actuatorid
    tendon_capadr tendon_capnum tendon_slipadr tendon_plasticadr tendon_length0 tendon_invweight0
    ten_J_* wrap_type wrap_objid cap_tendonid pair_signature
    sensor_adr sensor_dim sensor_datatype sensor_needstage sensor_historyadr
"""

# These fields never affect the motion or a compiled sensor, or do so only together with a feature
# that is refused. Meshes are an exception: they affect contacts, but are too large to be watched
# for edits.
WITHOUT_EFFECT = """
    vis stat name_* names names_map paths cam_* light_* mat_* tex_* skin_* mesh_* hfield_*
    key_* numeric_* text_* tuple_* *_user *_rgba *_matid geom_castshadow
    geom_group site_group jnt_group tendon_group flex_group
    sensor_noise sensor_delay sensor_interval sensor_plugin
    actuator_lengthrange actuator_cranklength tendon_width tendon_actfrcrange
    opt.jacobian opt.o_* opt.ccd_* opt.sdf_* opt.noslip_tolerance opt.sleep_tolerance
"""

# A model with one element of each supported kind. The last row of each field holds its default.
_PLAIN_MODEL = """<mujoco>
  <worldbody><body><joint name="hinge"/><geom name="ball" size="1"/><site/></body>
    <geom name="floor" type="plane" size="1 1 1"/></worldbody>
  <contact><pair geom1="floor" geom2="ball"/></contact>
  <equality><joint joint1="hinge"/></equality>
  <tendon><fixed><joint joint="hinge" coef="1"/></fixed></tendon>
  <actuator><motor joint="hinge"/></actuator>
  <sensor><jointpos joint="hinge"/></sensor>
</mujoco>"""


def unsupported(model: Model) -> list[str]:
    """Return the names of the unlisted fields that do not have their default values."""
    return [
        name
        for name in not_among(COMPILED + DERIVED + WITHOUT_EFFECT)
        if not _is_default(attrgetter(name)(model), attrgetter(name)(_plain_model()))
    ]


@cache
def not_among(patterns: str) -> tuple[str, ...]:
    """Return the installed MuJoCo's fields that match none of these shell-style patterns."""
    listed = patterns.split()
    return tuple(name for name in _names() if not any(fnmatchcase(name, p) for p in listed))


def _names() -> Iterator[str]:
    """Yield every field but the counts, such as `neq`, which only give the arrays' lengths."""
    model = _plain_model()
    for prefix, owner in [("opt.", model.opt), ("", model)]:
        for name in dir(owner):
            if name.startswith("_") or name == "opt" or callable(value := getattr(owner, name)):
                continue
            if not (owner is model and name.startswith("n") and isinstance(value, int)):
                yield prefix + name


def _is_default(value: Any, plain: Any) -> bool:
    if not np.size(plain):  # a kind of element that may not be used at all
        return not np.size(value)
    return np.array_equal(value, plain) or bool(np.all(value == np.atleast_1d(plain)[-1]))


@cache
def _plain_model() -> Model:
    return mujoco.MjModel.from_xml_string(_PLAIN_MODEL)
