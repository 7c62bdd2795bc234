"""The hyperparameters that PPO starts from, for each kind of task.

`learn/hyperparameters.py` explains each one, and its defaults suit compiled environments. This
file holds what differs: in Python, in a compiled class, with a task's hints, and in self-play.
"""

from dataclasses import replace

from ...learn.hyperparameters import Hyperparameters
from ...network.spaces import Numbers, arrays_in
from ...tasks.traits import Cost, Traits
from .settings import Settings

_SHORT_GAME = 100  # turns
# With more inputs than this, the learning rate and the entropy bonus are scaled down, though never
# by a factor below this one.
_FEW_INPUTS, _LEAST_SIZE_FACTOR = 32, 0.3
_TUNING_ITERATIONS = 40
# The most steps times inputs in one iteration of a learner that shares device memory with an
# archive.
_MOST_BATCHED_INPUTS = 3 * 2**20
_COMPILED = Hyperparameters()
# Sample-efficient settings for expensive steps: many epochs, and iterations that start short.
_IN_PYTHON = Hyperparameters(
    environments=None,
    iterations=None,
    first_steps=128,
    fewest_steps=1024,
    most_steps=2**15,
    epochs=7,
    minibatches=8,
    critic_share=1,
    target_kl=0.04,
    highest_rate=1e-3,
    discount_steps=5e4,
    ent_coef=0.002,
    choice_ent_coef=0.04,
    entropy_steps=2e4,
    first_noise=1.0,
    settling_steps=3e5,
    settling_power=0.75,
    cutting_steps=2e4,
    contest_steps=5e4,
)


def is_frugal(settings: Settings, traits: Traits) -> bool:
    """Return whether PPO starts with the sample-efficient preset, `_IN_PYTHON`."""
    return traits.cost is not Cost.ON_DEVICE or bool(settings.frugal_steps)


def hyperparameters_for(
    settings: Settings, traits: Traits, is_faster: bool = False
) -> Hyperparameters:
    """Return the preset for a task, with whatever the user has set.

    With `is_faster`, return the preset that a compiled class switches to after `frugal_steps`.
    """
    length = traits.length or 1000
    is_categorical = not any(
        part.dtype.kind == "f"
        for part in arrays_in(traits.interface.observations)
        if isinstance(part, Numbers)
    )
    if not is_frugal(settings, traits):
        preset = _with_hints(_for_compiled(traits.interface.inputs), settings, traits)
    else:
        # GAE sums real rewards for about this many steps, and then relies on the critic.
        gae_horizon = min(max(length / 30, 7), 20)
        horizon = min(max(length / 3, 100), 333)
        preset = replace(
            _IN_PYTHON,
            last_discount=1 - 1 / horizon,
            fewest_episodes=max(2, traits.batch),
            gae_lambda=1 - 1 / gae_horizon,
        )
        if is_categorical:
            # What is learnt in one category says little of the next, so each needs exploring.
            preset = replace(preset, choice_ent_coef=0.08, entropy_steps=3e5)
    if is_faster:
        preset = _faster(preset, traits, is_categorical)
    if traits.has_rivals:
        preset = _for_self_play(preset, length, bool(settings.links))

    names = "learning_rate", "batch_size", "ent_coef", "discount", "gae_lambda", "epochs"
    given = {name: value for name in names if (value := getattr(settings, name)) is not None}
    preset = replace(preset, **given, fixed=(*given, *["links"] * bool(settings.links)))
    if settings.ent_coef is not None:
        preset = replace(preset, choice_ent_coef=settings.ent_coef, entropy_steps=None)
    if steps := settings.tune_steps:
        # Use few enough environments that each runs about 32 steps or more, for its advantage
        # estimates. Their number is a multiple of 32.
        open_ones = preset.environments and min(preset.environments, 32 * max(1, steps // 1024))
        preset = replace(
            preset, first_steps=steps, fewest_steps=steps, most_steps=steps, environments=open_ones
        )
    return replace(preset, iterations=settings.tune_rounds or preset.iterations)


def hyperparameters_for_goals(settings: Settings, traits: Traits) -> Hyperparameters:
    """Return the preset for goal-conditioned learners, which observe a target behaviour.

    Mirror symmetry is off, since a target may be asymmetric. One network has to learn many gaits,
    so it keeps more links and is pruned more slowly.
    """
    usual = hyperparameters_for(settings, traits)
    assert traits.descriptor_names
    affordable = _MOST_BATCHED_INPUTS // traits.interface.inputs
    return replace(
        usual,
        privileged=usual.privileged + len(traits.descriptor_names) + 1,
        mirror=(),
        most_steps=min(usual.most_steps, max(affordable, usual.fewest_steps)),
        cutting_steps=usual.cutting_steps if settings.links else 1e7,
        kept_share=1 / 3,
    )


def hyperparameters_for_tuning(settings: Settings, traits: Traits) -> Hyperparameters:
    """Return the preset for fine-tuning, which keeps the wiring."""
    preset = hyperparameters_for(settings, traits)
    iterations = settings.tune_rounds or _TUNING_ITERATIONS
    return replace(preset, iterations=iterations, cutting_steps=None, mirror=())


def _for_compiled(inputs: int) -> Hyperparameters:
    """Return the preset for a compiled task.

    A high learning rate and strong noise find a small robot's best gait, but topple a large one.
    """
    usual, factor = _COMPILED, _size_factor(inputs)
    return replace(
        usual, highest_rate=factor * usual.highest_rate, ent_coef=factor * usual.ent_coef
    )


def _with_hints(usual: Hyperparameters, settings: Settings, traits: Traits) -> Hyperparameters:
    """Adapt a preset to a task's hints: its horizon, its privileged inputs and its mirror.

    With a short horizon, a few steps show what an action was worth. Many short iterations then
    learn far sooner than long ones, and need less noise.
    """
    horizon, privileged, mirror = traits.hints
    usual = replace(usual, privileged=privileged)
    if mirror and _can_tie_weights(settings, traits):
        usual = replace(usual, mirror=mirror)
    if not horizon:
        return usual
    return replace(
        usual,
        discount=1 - 1 / horizon,
        gae_lambda=max(1 - 4.5 / horizon, 0),
        # Clip TD errors less tightly with a longer horizon. An action then affects more rewards, so
        # a large TD error may be due to the action, and not to chance.
        largest_surprise=max(horizon / 10, 3),
        environments=128,
        first_steps=2**12,
        fewest_steps=2**10,
        most_steps=2**15,
        iterations=32,
        epochs=2,
        minibatches=4,
        critic_share=1,
        highest_rate=6e-3,
        ent_coef=0.01,
        annealing_steps=1e7,
        target_kl=0.06,
        first_noise=0.35,
        cutting_steps=4e6,
        kept_share=1 / 3,
    )


def _can_tie_weights(settings: Settings, traits: Traits) -> bool:
    """Return whether the learners are new, with tanh nodes that can be paired, and no memory."""
    is_new = not (settings.from_run or settings.opening)
    are_even = settings.layers and not any(width % 2 for width in settings.layers)
    is_plain = settings.activations == ["tanh"] and not traits.interface.memory
    return bool(is_new and are_even and is_plain)


def _size_factor(inputs: int) -> float:
    return min(max(_FEW_INPUTS / inputs, _LEAST_SIZE_FACTOR), 1)


def _faster(frugal: Hyperparameters, traits: Traits, is_categorical: bool) -> Hyperparameters:
    """Adapt the sample-efficient preset to compiled code, where gradients cost more than steps.

    There are fewer epochs, and more steps go to exploration. Normalisation no longer scales up rare
    binary inputs, since hundreds of magnified inputs drown out the informative ones.
    """
    inputs, is_known = traits.interface.inputs, traits.has_time_limit or traits.measured_length
    usual, is_varied = _for_compiled(inputs), is_categorical or inputs > _FEW_INPUTS
    # Longer episodes get a larger entropy bonus. One action matters little in them, so the policy
    # would soon collapse to always choosing the same action.
    exploring = min(max((traits.length or 0) * bool(is_known) / 40_000, 0.02), 0.06)
    return replace(
        frugal,
        environments=128,
        first_steps=usual.first_steps,
        fewest_steps=usual.fewest_steps,
        most_steps=usual.fewest_steps if is_varied else usual.most_steps,
        epochs=2,
        minibatches=usual.minibatches,
        critic_share=usual.critic_share,
        target_kl=usual.target_kl,
        highest_rate=usual.highest_rate,
        critic_rate=usual.critic_rate * _size_factor(inputs),
        flag_deviation=0.5,
        gae_lambda=min(frugal.gae_lambda, 0.85) if is_varied else frugal.gae_lambda,
        ent_coef=usual.ent_coef / 2,
        choice_ent_coef=exploring if is_varied else 0.003,
        entropy_steps=1e7,
        # With many inputs, allow all links again. The first phase's pruning removed the links of
        # inputs that become active only once the policy plays well.
        kept_share=1 if inputs > _FEW_INPUTS else frugal.kept_share,
    )


def _for_self_play(usual: Hyperparameters, length: int, has_budget: bool) -> Hyperparameters:
    """Adapt a preset to self-play.

    The entropy bonus is high, since a learner sees only the positions that its own play leads to.
    GAE's lambda is low, since much of a result is due to the opponent's moves.
    """
    varied = replace(
        usual, choice_ent_coef=0.25, entropy_steps=None, first_noise=1.0, settling_steps=1e8
    )
    if not usual.environments:
        return replace(varied, discount=0.99, settling_steps=3e6)
    if length <= _SHORT_GAME:
        # Prune ten times more slowly, unless the user limits the links. A board game's rare threats
        # are learnt late, and early pruning would remove the links needed to answer them.
        board = replace(
            varied, discount=0.95, gae_lambda=0.4, most_steps=2**15, choice_ent_coef=0.5
        )
        assert usual.cutting_steps
        return board if has_budget else replace(board, cutting_steps=10 * usual.cutting_steps)
    return replace(varied, discount=0.98, gae_lambda=0.8, most_steps=2**14)
