"""Resized models, against what MuJoCo makes of files that were written for those sizes."""

from pathlib import Path

import gymnasium
import numpy as np
import pytest

mujoco = pytest.importorskip("mujoco")

import evo  # noqa: E402
from evo.physics.bodies.mjcf import Mjcf  # noqa: E402
from evo.physics.bodies.overriding import ResizedBody, using_bodies  # noqa: E402
from evo.physics.bodies.resizing import SIZED, Resizer  # noqa: E402

ASSETS = Path(gymnasium.__file__).parent / "envs" / "mujoco" / "assets"
QUADRUPED = Path(__file__).parents[2] / "envs" / "robots" / "quadruped.xml"
WALKERS = [
    ASSETS / f"{n}.xml" for n in ("hopper", "half_cheetah", "walker2d_v5", "ant", "humanoid")
]


def random_scales(resizer, seed=0):
    limbs = resizer.limbs
    factors = np.random.default_rng(seed).uniform(0.6, 1.6, (len(limbs.names), 2))[limbs.groups]
    return np.where(limbs.can_change[:, None], factors, 1)


def clearance(model, qpos):
    data = mujoco.MjData(model)
    data.qpos[:] = qpos
    mujoco.mj_forward(model, data)
    geoms = np.flatnonzero(model.geom_bodyid > 0)
    return min(mujoco.mj_geomDistance(model, data, 0, geom, 10, None) for geom in geoms)


def leg(kind, upper=(1, 1), lower=(1, 1)):
    """The lower limb's frame is at its middle, and its joint at its top."""
    (a, r), (b, s) = np.multiply(upper, (0.2, 0.05)), np.multiply(lower, (0.15, 0.04))
    size = f"{s} {b}" if kind in ("capsule", "cylinder") else f"{s} {s / 2} {b}"
    return f"""<mujoco><worldbody><body><joint axis="0 1 0"/>
      <geom type="capsule" size="{r} {a}" pos="0 0 {-a}"/>
      <body pos="0 0 {-2 * a - 0.15}"><joint axis="0 1 0" pos="0 0 0.15"/>
        <geom type="{kind}" size="{size}" pos="0 0 {0.15 - b}"/>
        <geom size="{s}" pos="0 0 {0.15 - 2 * b}"/><site pos="{s} 0 {0.15 - 2 * b}"/>
      </body></body></worldbody></mujoco>"""


@pytest.mark.parametrize("kind", ["capsule", "cylinder", "box", "ellipsoid"])
def test_a_resized_leg_is_the_one_that_a_file_with_those_sizes_gives(kind):
    original, upper, lower = mujoco.MjModel.from_xml_string(leg(kind)), (1.5, 0.7), (0.8, 1.3)
    expected = mujoco.MjModel.from_xml_string(leg(kind, upper, lower))
    mujoco.mj_setTotalmass(expected, original.body_mass.sum())
    mujoco.mj_setConst(expected, mujoco.MjData(expected))
    resized = Resizer(original).resized(np.array([(1, 1), upper, lower]))
    for name in (*SIZED, "dof_invweight0", "body_invweight0"):
        np.testing.assert_allclose(getattr(resized, name), getattr(expected, name), atol=1e-9)


@pytest.mark.parametrize("path", [*WALKERS, QUADRUPED], ids=lambda path: path.stem)
def test_the_written_file_matches_the_resized_model_and_keeps_mass_and_clearance(path):
    mjcf = Mjcf(str(path))
    old, scales = mjcf.resizer.original, random_scales(mjcf.resizer)
    new, searched = mjcf.loaded(scales), mjcf.resizer.resized(scales)
    assert not np.allclose(new.geom_size, old.geom_size, 0.1)
    for name in (*SIZED, "dof_invweight0"):
        np.testing.assert_allclose(getattr(new, name), getattr(searched, name), 1e-4, 1e-6)
    assert new.body_mass.sum() == pytest.approx(old.body_mass.sum())
    for name in ("body_parentid", "jnt_range", "dof_damping", "actuator_gear", "actuator_trnid"):
        np.testing.assert_allclose(getattr(new, name), getattr(old, name), 1e-5)
    for before, after in zip([old.qpos0, *old.key_qpos], [new.qpos0, *new.key_qpos], strict=True):
        assert clearance(new, after) == pytest.approx(clearance(old, before), abs=1e-5)


def test_a_slide_joint_still_reads_the_trunks_height_after_a_resize():
    mjcf = Mjcf(str(ASSETS / "hopper.xml"))
    model = mjcf.loaded(random_scales(mjcf.resizer))
    assert model.qpos0[1] == pytest.approx(model.body("torso").pos[2]) != 1.25


def test_a_start_in_any_pose_keeps_its_clearance_and_leaves_the_model_alone():
    robot, mjcf = evo.Robot(QUADRUPED), Mjcf(str(QUADRUPED))
    resizer, scales, crouch = mjcf.resizer, random_scales(mjcf.resizer), robot.standing_pose
    crouch[7:] *= 1.5
    resized = ResizedBody(resizer.edit_to(resizer.resized(scales)), resizer.ground)
    for pose in (robot.standing_pose, crouch):
        with using_bodies(lambda _: resized):
            start = robot.start(pose).qpos
        assert start[2] != pose[2]
        expected = clearance(robot.model, pose)
        assert clearance(mjcf.loaded(scales), start) == pytest.approx(expected, abs=1e-5)
    assert not resizer.edit_to(robot.model).entries


@pytest.mark.parametrize(
    ("path", "groups"),
    [
        (ASSETS / "half_cheetah.xml", range(8)),
        (ASSETS / "walker2d_v5.xml", [0, 1, *[2, 3, 4] * 2]),
        (ASSETS / "ant.xml", [0, 1, *[2, 3, 4] * 4]),
        (ASSETS / "humanoid.xml", [0, 1, 2, 3, *[4, 5, 6] * 2, *[10, 11] * 2]),
        (QUADRUPED, [0, 1, *[2, 3, 4] * 2, *[8, 9, 10] * 2]),
    ],
)
def test_mirrored_limbs_are_found(path, groups):
    assert Mjcf(str(path)).resizer.limbs.groups.tolist() == list(groups)


@pytest.mark.parametrize("path", WALKERS, ids=lambda path: path.stem)
def test_a_resize_does_not_depend_on_earlier_resizes(path):
    used, new = (Mjcf(str(path)).resizer for _ in range(2))
    used.is_sound(used.resized(random_scales(used, 1)))
    scales = random_scales(new, 2)
    scales[2:] = 1
    np.testing.assert_equal(*(each.edit_to(each.resized(scales)).entries for each in (used, new)))


@pytest.mark.parametrize(
    ("name", "part", "factors", "is_sound"),
    [
        ("walker2d_v5", "foot", (1.2, 0.9), True),
        ("walker2d_v5", "foot", (0.5, 0.3), False),  # too light for its motor
        ("hopper", "leg", (0.8, 1), True),
        ("hopper", "leg", (0.1, 1), False),  # the foot is in the thigh
    ],
)
def test_a_body_with_too_light_or_overlapping_limbs_is_unsound(name, part, factors, is_sound):
    resizer = Mjcf(str(ASSETS / f"{name}.xml")).resizer
    scales = np.where(resizer.limbs.can_change[:, None], [1.01, 1.01], 1)  # so all share the mass
    scales[resizer.limbs.names.index(part)] = factors
    assert resizer.is_sound(resizer.resized(scales)) is is_sound


def test_a_file_with_includes_frames_meshes_and_odd_names_loads_from_anywhere(tmp_path):
    (folder := tmp_path / "robot" / "assets").mkdir(parents=True)
    corners = "v 0 0 0\nv .1 0 0\nv 0 .1 0\nv 0 0 -.3\nf 1 2 3\nf 1 4 2\nf 1 3 4\nf 2 4 3\n"
    (folder / "shell.obj").write_text(corners)
    (folder.parent / "parts.xml").write_text("""<mujoco><compiler meshdir="assets"/>
      <asset><mesh file="shell.obj"/></asset>
      <default><default class="rod">
        <geom type="capsule" size="0.02" fromto="0 0 0 0 0 -0.3"/></default></default>
      <worldbody><body name="&lt;a&gt; &amp; &quot;b&quot;" pos="0 0 1"><freejoint/>
        <inertial pos="0 0 -0.1" mass="2" diaginertia="0.03 0.02 0.015"/><geom class="rod"/>
        <geom type="mesh" mesh="shell" contype="0" conaffinity="0"/>
        <frame pos="0 0 -0.3" euler="0 30 0"><body pos="0.05 0 0"><joint/><geom class="rod"/></body>
      </frame></body></worldbody></mujoco>""")
    (scene := folder.parent / "scene.xml").write_text(
        '<mujoco><include file="parts.xml"/></mujoco>'
    )
    mjcf, scales = Mjcf(str(scene)), np.array([(1, 1), (2, 0.5), (0.7, 1.2)])
    Path("body.xml").write_text(mjcf.text(scales))
    model, searched = mujoco.MjModel.from_xml_path("body.xml"), mjcf.resizer.resized(scales)
    assert model.body(1).name == '<a> & "b"'
    for name in ("body_pos", "body_ipos", "body_inertia"):
        np.testing.assert_allclose(getattr(model, name), getattr(searched, name), atol=1e-6)
    np.testing.assert_allclose(model.mesh_scale[model.geom_dataid[1]], [0.5, 0.5, 2])

    portable = mjcf.text(scales, is_portable=True)
    assert str(tmp_path) not in portable
    (beside := scene.with_name("body.xml")).write_text(portable)
    assert mujoco.MjModel.from_xml_path(str(beside)).nmesh == 2


def test_the_bodies_of_a_closed_loop_cannot_be_resized():
    rod = '<joint axis="0 1 0"/><geom type="capsule" size="0.02" fromto="0 0 0 0 0 -0.3"/>'
    model = mujoco.MjModel.from_xml_string(f"""<mujoco><worldbody><body>{rod}
      <body name="a" pos="0.1 0 -0.3">{rod}<body pos="0 0 -0.3">{rod}</body></body>
      <body name="b" pos="-0.2 0 -0.3">{rod}</body></body></worldbody>
      <equality><connect body1="a" body2="b" anchor="0 0 -0.3"/></equality></mujoco>""")
    assert Resizer(model).limbs.can_change.tolist() == [False, False, False, True, False]
