"""The names of observations and actions: where they come from, and that they travel."""

import enum
import runpy
from contextlib import closing
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium import wrappers
from gymnasium.spaces import Box, Dict, Discrete, MultiDiscrete
from helpers import CLASSIC_CONTROL, Notes, outcome_of, small_flags, small_run
from sample_envs import xor_fitness

import evo
from evo.network.policy import CHAMPION
from evo.network.spaces import choice_names_in, names_in
from evo.run.config.request import checked_request
from evo.tasks.choose import open_task
from evo.tasks.gym.spaces import interface_of
from evo.tasks.names.finding import with_own_names

pytestmark = pytest.mark.usefixtures("no_workers")

ROBOTS = "Ant HalfCheetah Hopper Humanoid HumanoidStandup Reacher Swimmer Walker2d"
ROBOTS = [*ROBOTS.split(), "InvertedPendulum", "InvertedDoublePendulum"]
MOVES = {0: {0: "HOLD", 1: "BUY", 2: "SELL"}}


def interface_for(env):
    with closing(env):
        return with_own_names(interface_of(env), env, None, pytest.fail)


def names_of(interface):
    return names_in(interface.observations), names_in(interface.actions)


def opened(task, **settings):
    with closing(open_task(checked_request({"task": task, **settings}), Notes())) as opened:
        return opened.traits.interface


def mujoco_value(name, data):
    """Read what a name describes from MuJoCo's own accessors."""
    name, functions = name.partition(" (")[0], {"sin": np.sin, "cos": np.cos}
    owner, what = name.split(" ", 1)
    if owner in functions:
        return functions[owner](mujoco_value(what, data))
    if what.startswith("from target"):
        return (data.body(owner).xpos - data.body("target").xpos)["xyz".index(what[-1])]
    spins, speeds = ([f"{kind}velocity {axis}" for axis in "xyz"] for kind in ("angular ", ""))
    of_body = {
        "cfrc_ext": [f"contact {kind} {axis}" for kind in ("torque", "force") for axis in "xyz"],
        "cvel": [f"cvel {each}" for each in spins + speeds],
        "cinert": [f"inertia {axes}" for axes in "xx yy zz xy xz yz".split()]  # noqa: SIM905
        + [*(f"mass moment {axis}" for axis in "xyz"), "mass"],
    }
    for field, parts in of_body.items():
        if what in parts:
            body = int(owner[5:]) if owner.startswith("body_") else owner
            return getattr(data.body(body), field)[parts.index(what)]
    joint = data.joint(owner)
    pose = [*(f"position {axis}" for axis in "xyz"), *(f"quaternion {part}" for part in "wxyz")]
    values = dict(zip(pose + speeds + spins, [*joint.qpos, *joint.qvel], strict=False))
    if len(joint.qpos) == 1:
        values = {"angle": joint.qpos, "position": joint.qpos, "velocity": joint.qvel}
        values |= {
            "actuator torque": joint.qfrc_actuator,
            "constraint force": joint.qfrc_constraint,
        }
    return values[what].item()


@pytest.mark.parametrize(
    ("robot", "keywords"),
    [
        *((robot, {}) for robot in ROBOTS),
        ("Hopper", {"exclude_current_positions_from_observation": False}),
        ("Ant", {"include_cfrc_ext_in_observation": False}),
        ("Humanoid", {"include_cinert_in_observation": False, "render_mode": "rgb_array"}),
    ],
)
def test_each_name_of_a_robot_describes_the_number_at_its_place(robot, keywords, needs):
    needs("mujoco")
    env = gymnasium.make(f"{robot}-v5", **keywords)
    env.reset(seed=0)
    action = np.random.default_rng(0).uniform(-0.3, 0.3, env.action_space.shape)
    for _ in range(12):
        observation = env.step(action)[0]
    model, data = env.unwrapped.model, env.unwrapped.data
    seen, acted = names_of(interface_for(env))
    assert len(set(seen)) == len(observation) and len(set(acted)) == len(action)
    expected = np.array([mujoco_value(name.replace("body ", "body_"), data) for name in seen])
    limit = {"Ant": 1, "Hopper": 10, "Walker2d": 10, "InvertedDoublePendulum": 10}.get(robot)
    assert (np.isclose(observation, expected) | (np.abs(observation) == limit)).all()
    joints = (model.joint(joint).name for joint in model.actuator_trnid[:, 0])
    assert acted == [model.actuator(i).name or joint for i, joint in enumerate(joints)]


@pytest.mark.parametrize("evaluator", ["compiled", "gymnasium"])
def test_a_robot_takes_its_names_from_the_users_model(evaluator, needs):
    needs("mujoco")
    xml = Path(gymnasium.make("Hopper-v5").unwrapped.fullpath).read_text()
    Path("mine.xml").write_text(xml.replace('"leg_joint"', '"knee"'))
    keywords = {"xml_file": "mine.xml"}
    seen, acted = names_of(opened("Hopper-v5", env_kwargs=keywords, evaluator=evaluator))
    assert seen[:4] == [
        *("rootz position (m)", "rooty angle (rad)", "thigh_joint angle (rad)", "knee angle (rad)")
    ]
    assert acted == ["thigh_joint", "knee", "foot_joint"]


def test_unnamed_joints_and_actuators_get_names_that_all_differ(needs):
    needs("mujoco")
    from evo_envs.robots import names

    robot = evo.Robot(
        '<mujoco><worldbody><body name="arm"><geom size="1"/><joint/><joint axis="1 0 0"/>'
        '<body><geom size="1"/><joint name="j"/><joint type="slide"/></body></body></worldbody>'
        '<actuator><motor joint="j"/><motor joint="j"/></actuator></mujoco>'
    )
    assert names.joint_names(robot.model) == ["arm 0", "arm 1", "j", "joint 3"]
    assert names.actuator_names(robot.model) == ["j 0", "j 1"]


def test_a_robot_without_a_compiled_version_names_only_its_actuators(needs):
    needs("mujoco")
    seen, acted = names_of(interface_for(gymnasium.make("Pusher-v5")))
    assert not seen and acted[0] == "r_shoulder_pan_joint"


@pytest.mark.parametrize("name", CLASSIC_CONTROL)
def test_classic_control_has_the_same_names_compiled_and_in_python(name):
    in_python, compiled = interface_for(gymnasium.make(name)), CLASSIC_CONTROL[name]
    choices = choice_names_in(in_python.actions).get(0, {})
    assert names_in(in_python.observations) == compiled.observation_names
    assert [*names_in(in_python.actions), *choices.values()] == compiled.action_names


def test_evos_own_environments_name_their_actions_and_flat_observations():
    ids = [name for name in gymnasium.registry if name.startswith("evo/") and "Joy" not in name]
    assert len(ids) >= 7
    for name in ids:
        interface = interface_for(env := gymnasium.make(name))
        assert names_in(interface.actions) or choice_names_in(interface.actions), name
        assert names_in(interface.observations) or isinstance(env.observation_space, Dict), name


class Move(enum.IntEnum):
    HOLD, BUY, SELL = range(3)


class Weather(enum.Enum):
    SUN, RAIN, SNOW = range(3)


class Shop(gymnasium.Env):
    observation_space, action_space = Box(-np.inf, np.inf, (3,)), Discrete(3)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.stock, self.price = 0.0, self.np_random.uniform(5, 15)
        return self._observe(), {}

    def step(self, action):
        self.stock += float(action == Move.BUY) - float(action == Move.SELL)
        return self._observe(), -abs(self.stock - self.price), False, False, {}

    def _observe(self):
        return np.array([self.stock, self.price / 10, 1.0], np.float32)


def shop(*lines, **attributes):
    """Make a Shop whose `step` has these lines, followed by any other methods."""
    body = "\n        ".join(lines).replace("\n        def ", "\n    def ")
    path = Path(f"shop{len(list(Path().iterdir()))}.py").absolute()
    path.write_text(f"class Env(Shop):\n    def step(self, action):\n        {body}\n")
    made = runpy.run_path(str(path), {"Shop": Shop, "Move": Move, "Weather": Weather, "np": np})
    env = made["Env"]()
    vars(env).update(attributes)
    return env


@pytest.mark.parametrize(
    ("lines", "attributes"),
    [
        (["move = Move(action)"], {}),
        (["action = int(action)", "buys = Move.BUY.value == action"], {}),
        (["trades = action in (Move.BUY, Move.SELL)"], {}),
        (["match action:", "  case Move.BUY: pass"], {}),
        (["move = list(Move)[action]"], {}),
        (["move = self.moves[action]"], {"moves": list(Move)}),
        (["cost = self.costs[action]"], {"costs": dict.fromkeys(Move, 1)}),
        (["self.costs[action]", "def __init__(self): self.costs = {Move.BUY.value: 1}"], {}),
        (["self.trade(1, action)", "def trade(self, size, move): return move == Move.BUY"], {}),
        (["pass"], {"actions": Move}),
        (["pass"], {"get_action_meanings": lambda: ["HOLD", "BUY", "SELL"]}),
        (["Weather(action)"], {"action_names": ["HOLD", "BUY", "SELL"]}),
    ],
)
def test_discrete_actions_are_named_by_their_enum_or_a_convention(lines, attributes):
    assert choice_names_in(interface_for(shop(*lines, **attributes)).actions) == MOVES


@pytest.mark.parametrize(
    ("lines", "attributes"),
    [
        (["self.weather = Weather.SUN"], {}),
        (["self.move = Move((self.move + action) % 3)"], {}),
        (["action = 2 - action", "Move(action)"], {}),
        (["action += 1", "Move(action)"], {}),
        (["Move(action), Weather(action)"], {}),
        (["Move(action)"], {"action_space": Discrete(4)}),
        (["Move(action)"], {"action_space": Discrete(3, start=1)}),
        (["action == self.last"], {"last": Move.BUY}),
        (["self.hand[action]", "def deal(self): self.hand.reverse()"], {"hand": list(Move)}),
        (["pass"], {"actions": [0, 1, 2], "get_action_meanings": lambda: 1 / 0}),
    ],
)
def test_discrete_actions_stay_unnamed_where_there_is_doubt(lines, attributes):
    assert choice_names_in(interface_for(shop(*lines, **attributes)).actions) == {}


def test_enums_name_the_parts_of_larger_spaces():
    env = shop(
        "Move(action[1])",
        "return {'sky': self.sky.value, 'day': self.day}, 0, False, False, {}",
        "def reset(self): self.sky = Weather.SUN",
        observation_space=Dict({"day": Discrete(3), "sky": Discrete(3)}),
        action_space=MultiDiscrete([3, 3]),
    )
    interface = interface_for(env)
    assert choice_names_in(interface.observations) == {1: {0: "SUN", 1: "RAIN", 2: "SNOW"}}
    assert choice_names_in(interface.actions) == {1: MOVES[0]}


def test_a_discrete_observation_is_named_by_the_attribute_and_the_enum_that_it_holds():
    env = shop("return int(self._last), 0, 0, 0, {}", observation_space=Discrete(3), _last=Move.BUY)
    seen = interface_for(env).observations
    assert (names_in(seen), choice_names_in(seen)) == (["last"], MOVES)


ARRAY, REST = "np.array([self.a, b, self.c * (1 - b)])", "0, False, False, {}"


@pytest.mark.parametrize(
    ("lines", "is_named"),
    [
        ([f"return {ARRAY}.astype(float), {REST}"], True),
        ([f"seen = {ARRAY}", "reward = seen[0]", f"return seen, {REST}"], True),
        ([f"self.state = {ARRAY}", f"return self.state.copy(), {REST}"], True),
        ([f"seen = {ARRAY}", "seen[0] = 1", f"return seen, {REST}"], False),
        ([f"seen = {ARRAY}", "if action: seen = seen[::-1]", f"return seen, {REST}"], False),
        ([f"self.state = {ARRAY}", "self.shuffle()", f"return self.state, {REST}"], False),
        ([f"if action: return [b, b, b], {REST}", f"return {ARRAY}, {REST}"], False),
        ([f"return np.array([*self.a, b, *self.c]), {REST}"], False),
        ([f"return np.concatenate([self.a, b, self.c]), {REST}"], False),
        ([f"return {ARRAY} * 2, {REST}"], False),
    ],
)
def test_an_observation_is_named_by_its_expressions_only_if_it_is_a_plain_array(lines, is_named):
    assert names_of(interface_for(shop(*lines)))[0] == ["a", "b", "c*(1 - b)"] * is_named


class Reversed(gymnasium.ObservationWrapper):
    def observation(self, observation):
        return observation[::-1]


def test_a_wrapper_that_may_reorder_the_numbers_drops_inferred_names_but_may_give_its_own():
    interface = interface_for(Reversed(Shop()))
    assert not names_in(interface.observations) and choice_names_in(interface.actions) == MOVES
    stacked = wrappers.FlattenObservation(wrappers.FrameStackObservation(Shop(), 2))
    stacked.observation_names = list("abcdef")
    assert names_of(interface_for(wrappers.TimeLimit(stacked, 5)))[0] == list("abcdef")


def test_a_compiled_class_has_its_names_in_its_champion_and_its_export():
    result = small_run(Shop, max_steps=5, generations=1)
    exported = runpy.run_path(str(evo.export(result.out, "python")))
    assert result.evaluator == "compiled"
    assert exported["INPUTS"] == ["stock", "price/10", "observation[2]"]
    assert exported["OUTPUT_CHOICES"] == MOVES


@pytest.mark.parametrize(
    "typed",
    ["x,y (m, s),z[0, 1]", " [x, y (m, s), z[0, 1]] ", "'x', 'y (m, s)', 'z[0, 1]'"],
)
def test_names_are_read_as_people_type_them(typed):
    request = checked_request({"task": "Pendulum-v1", "observation_names": typed})
    assert request.observation_names == ["x", "y (m, s)", "z[0, 1]"]


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("observation_names=a,b", "observation_names has 2 names; give 4, one for each number"),
        ("action_names=a,b,c", "give 2, one for each choice, or 1 for the whole Discrete"),
        ("observation_names=a,b,a,c", "has 'a' more than once"),
        ("observation_names=a,,b,c", "none empty"),
        ("action_names=3", "cannot be 3"),
    ],
)
def test_names_that_do_not_fit_are_refused_before_the_search(setting, message, evolve):
    done = evolve("run", "CartPole-v1", "--set", setting, "--out", "run")
    assert done.status == 2 and message in done.err and not Path("run").exists()


def test_given_names_leave_the_search_as_it_is_and_pass_to_later_runs(evolve):
    names = ["a", "b", "c"], ["twist"]
    flags = "--set=observation_names=a,b,c", "--set=action_names=twist", *small_flags(generations=2)
    assert evolve("run", "Pendulum-v1", "--out", "run", *flags).status == 0
    resumed, plain = evo.resume("run", generations=4, progress=False), small_run()
    assert [row[:-1] for row in resumed.history] == [row[:-1] for row in plain.history]
    assert evo.evaluate("run").score == plain.score

    brief = {"generations": 1, "progress": False}
    tuning = brief | {"tune_rounds": 1, "tune_steps": 16}
    pruned = evo.prune("run", links=2, **tuning)
    for result in (
        resumed,
        pruned,
        evo.finetune(pruned.out / "champion.safetensors", **tuning),
        small_run(from_run="run", generations=1),
        evo.evolve(config="run/config.toml", **brief),
    ):
        assert names_of(evo.load(result.out).interface) == names
    renamed = small_run(from_run="run", generations=1, observation_names="auto", action_names="u")
    assert names_of(renamed.policy.interface) == (
        CLASSIC_CONTROL["Pendulum-v1"].observation_names,
        ["u"],
    )


def test_a_run_with_named_choices_resumes_exactly():
    given = {"action_names": "west,east", "evaluator": "gymnasium", "max_steps": 9}
    whole, cut = (small_run("CartPole-v1", generations=count, **given) for count in (2, 1))
    resumed = evo.resume(cut.out, generations=2, progress=False)
    assert outcome_of(cut.out) == outcome_of(whole.out)
    assert choice_names_in(resumed.policy.interface.actions) == {0: {0: "west", 1: "east"}}


def test_a_fitness_function_takes_names():
    given = {"observation_names": ["p", "q"], "action_names": "xor"}
    result = small_run(xor_fitness, inputs=2, outputs=1, generations=1, **given)
    assert names_of(evo.load(result.out).interface) == (["p", "q"], ["xor"])


def test_inherited_names_that_no_longer_fit_do_not_stop_a_run():
    earlier = opened(Shop, evaluator="gymnasium", observation_names="a,b,c").observations
    request = checked_request({"task": "CartPole-v1", "observation_names": "a,b,c"})
    with closing(open_task(request, Notes(), is_new=True, earlier=earlier)) as task:
        assert (
            names_of(task.traits.interface)[0] == CLASSIC_CONTROL["CartPole-v1"].observation_names
        )


def test_a_champion_with_the_wrong_count_of_choice_names_is_refused_as_damaged():
    header, arrays = evo.Policy(np.ones((4, 3), np.float32), interface_for(Shop()))._stored()
    header["actions"]["choice_names"][0].pop()
    CHAMPION.save(Path("odd"), header, arrays)
    with pytest.raises(evo.EvoError, match="damaged"):
        evo.load("odd")


def test_a_resume_may_change_the_names():
    run = small_run(generations=1).out
    evo.resume(run, action_names="twist", progress=False)
    assert names_of(evo.load(run).interface)[1] == ["twist"]
