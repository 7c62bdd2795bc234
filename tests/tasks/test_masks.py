"""Every kind of action obeys its mask, or the mask is refused."""

import gymnasium
import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Sequence, Tuple
from helpers import small_run
from masked_envs import KINDS, Guarded
from sample_envs import Strict

import evo
from evo.network.layout import Layout
from evo.tasks.gym.conventions import with_mask_in_info
from evo.tasks.gym.spaces import interface_of
from evo.tasks.task import trial_genes

pytestmark = pytest.mark.usefixtures("no_workers")
NUMBERS = Box(-1, 1, (2,))


def policy_for(actions, observations=NUMBERS, **options):
    interface = interface_of(Strict(observations, actions), **options)
    return evo.Policy(trial_genes(Layout(interface.inputs, 0, interface.outputs), 1)[0], interface)


@pytest.mark.parametrize("way", ["info", "observed", "method"])
@pytest.mark.parametrize("kind", KINDS)
def test_no_illegal_action_is_taken_in_a_run_a_replay_or_the_users_loop(kind, way):
    result = small_run(Guarded, env_kwargs={"kind": kind, "way": way}, max_steps=8, generations=1)
    evo.play(result.out, out="replay.gif")
    env = Guarded(kind, way)
    observation, _ = env.reset(seed=0)
    for _ in range(30):
        action = result.policy(observation, None if way == "observed" else env.mask)
        assert env.kind.is_legal(action, env.flags)
        observation, *_ = env.step(action)


class Blocked(gymnasium.Wrapper):
    """An environment whose actions have an extra part, for which the mask allows nothing."""

    def __init__(self):
        super().__init__(Guarded("bits", "method"))
        self.action_space = Tuple([self.env.action_space, Discrete(2, start=3)])

    def action_masks(self):
        return self.env.mask, np.int8([0, 0])

    def step(self, action):
        assert action[1] == 3  # as in Gymnasium's `sample`
        return self.env.step(action[0])


@pytest.mark.parametrize("task", [Guarded, Blocked])
def test_the_default_search_learns_the_best_legal_bits(task):
    result = evo.evolve(task, max_steps=8, steps=8000, test_episodes=20, progress=False)
    assert result.score > 0.97  # random legal play gets 0.75


def test_each_row_of_a_batch_obeys_its_own_mask():
    policy, rows = policy_for(MultiBinary(2), memory=1), np.zeros((3, 2))
    masks = np.int8([[0, 1], [1, 0], [1, 1]])
    assert policy(rows, masks).tolist() == masks.tolist()
    with pytest.raises(evo.UsageError, match="a mask for each of 3 rows"):
        policy(rows, masks[:1])


@pytest.mark.parametrize(
    ("actions", "mask", "message"),
    [
        (NUMBERS, [1, 0], "a Box of actions cannot obey a mask"),
        (Tuple([Discrete(2), NUMBERS]), ([1, 0], [1, 0]), "a Box of actions cannot obey a mask"),
        (Tuple([Discrete(2), NUMBERS]), [1, 0, 1, 0], "a flat one of 2 flags"),
        (MultiBinary(2), [True, False], "2 leaves it free"),
        (MultiBinary(2), [3, 0], "2 leaves it free"),
        (MultiBinary(2), [2, 2, 2], "or 4 flags"),
        (Discrete(2), [0, -np.inf], "holds -inf"),
        (Discrete(3), [0, 2], "a mask of 3 flags"),
        (Discrete(2), {"a": [0, 1]}, "a mask of flags"),
        (Dict({"a": Discrete(2)}), {"b": [0, 1]}, "the key 'b'"),
    ],
)
def test_a_mask_that_cannot_be_obeyed_is_refused(actions, mask, message):
    with pytest.raises(evo.UsageError, match=message):
        policy_for(actions)([0, 0], mask)


@pytest.mark.parametrize("way", ["info", "observed", "method"])
def test_a_run_with_a_mask_on_a_box_is_refused(way):
    def task():
        env = Guarded("flat choices", way)
        env.action_space = Box(-1, 1, (5,))
        return env

    with pytest.raises(evo.EvoError, match=r"action_mask does not fit.*a Box of actions"):
        small_run(task, max_steps=8)


@pytest.mark.parametrize(
    ("actions", "mask"),
    [
        (MultiBinary(3), MultiBinary(3)),
        (MultiDiscrete([2, 3]), MultiBinary(2)),
        (Discrete(3), Sequence(Discrete(3))),
    ],
)
def test_an_observed_mask_whose_space_cannot_fit_is_refused(actions, mask):
    with pytest.raises(evo.UsageError, match="the observation's action_mask does not fit"):
        policy_for(actions, Dict({"action_mask": mask, "numbers": NUMBERS}))


def test_a_stored_network_goes_on_taking_an_unusable_mask_as_inputs():
    space = Dict({"action_mask": MultiBinary(2)})
    earlier = policy_for(Discrete(2), space).interface.observations
    assert policy_for(NUMBERS, space, earlier=earlier)({"action_mask": [1, 0]}) in NUMBERS
    assert with_mask_in_info(env := Strict(space, NUMBERS)) is env


def test_a_compiled_game_refuses_an_observed_mask_on_bits():
    with pytest.raises(evo.UsageError, match="a mask needs a Discrete or MultiDiscrete"):
        evo.CompiledEnv(
            start=tuple,
            step=tuple,
            max_steps=1,
            observation_space=Dict({"action_mask": MultiBinary(4)}),
            action_space=MultiBinary(2),
        )
