"""The phases of a run: which searches follow each other, and when each ends.

A named strategy runs alone, unless the user's settings add a phase. The default search has these:

    a small compiled task    ga, with fine-tuning by PPO; without a threshold, also polishing by es
    an environment in Python PPO, and then ga once that has stalled
    a compiled class         the same, with a faster PPO in between; ga also prunes links
    a compiled robot         CMA-ES on a linear policy, if that is small, and then PPO

Setting one of `PHASE_SETTINGS` to 0 turns off the phase or refinement that it controls.
"""

import math
from dataclasses import replace

from ...network.layout import Layout
from ...search.limits import Footprint
from ...search.strategies.catalogue import STRATEGIES
from ...tasks.traits import Cost, Kind, Traits
from .budgets import default_budget
from .plan import Finalists, Phase, Plateau, RewardShaping
from .presets import hyperparameters_for, hyperparameters_for_goals, hyperparameters_for_tuning
from .settings import Settings

LEARNERS = "ppo", "gradient"  # the strategies whose networks learn on an environment
PHASE_SETTINGS = "opening", "frugal_steps", "evolve_after", "polish_after", "tune_every"

# The defaults of `PHASE_SETTINGS`. They count generations, except `_FRUGAL_STEPS`, which counts the
# environment steps for which PPO keeps its sample-efficient settings on a compiled class.
_OPENING_ON_A_CPU, _OPENING_ON_A_GPU = 200, 25  # a GPU's generation has many more samples
_FRUGAL_STEPS = 2**19
_EVOLVE_AFTER = 30  # PPO may have stalled in a local optimum that evolution can leave
_POLISH_AFTER = 10
_TUNE_EVERY, _TUNE_EVERY_AFTER_PPO = 100, 8

_MOST_LINEAR_GENES = 256  # the most weights and biases of a linear policy for the CMA-ES warm start
_LONG_EPISODE = 500  # steps
# ga cannot take over from PPO until the run has spent `evolve_after` times this many steps.
_STEPS_PER_STALLED_GENERATION = 2**14
_GA_AFTER_PPO = {"min_step": 0.015}  # a network that PPO has trained has small weights


def with_phase_defaults(settings: Settings, traits: Traits, footprint: Footprint) -> Settings:
    """Fill in the `PHASE_SETTINGS` that the user has left to "auto"."""
    defaults = dict.fromkeys(PHASE_SETTINGS, 0)
    is_compiled = traits.cost is Cost.ON_DEVICE
    if settings.is_auto and traits.kind is Kind.ENVIRONMENT and not traits.has_rivals:
        if settings.strategy == "ga":
            # Polish only if no threshold ends the run and the episodes are stochastic.
            is_open_ended = traits.threshold is None and not traits.deterministic
            defaults |= {"tune_every": _TUNE_EVERY, "polish_after": _POLISH_AFTER * is_open_ended}
        elif settings.strategy == "ppo" and (traits.is_compiled_class or not is_compiled):
            defaults |= {"evolve_after": _EVOLVE_AFTER, "frugal_steps": _FRUGAL_STEPS * is_compiled}
        elif settings.strategy == "ppo" and _suits_a_linear_policy(traits, footprint.layout):
            is_on_cpu = footprint.hardware.name == "cpu"
            defaults["opening"] = _OPENING_ON_A_CPU if is_on_cpu else _OPENING_ON_A_GPU
    if is_goal_conditioned(settings, traits):
        defaults["tune_every"] = 1
    settings = settings.with_defaults(**defaults)
    # A warm start would ignore the inherited networks.
    return replace(settings, opening=0) if settings.from_run else settings


def phases_of(settings: Settings, traits: Traits, footprint: Footprint) -> list[Phase]:
    """Return the phases for an environment or a function, given settings that are all decided."""
    main = _main_phase(settings, traits, footprint)
    phases = [_linear_warm_start(settings, footprint)] if settings.opening else []
    if settings.frugal_steps and traits.cost is Cost.ON_DEVICE:
        return phases + _frugal_then_faster(main, settings, traits, footprint)
    if settings.evolve_after:
        main = replace(main, until=_stall_of_learners(settings, footprint.layout, main))
        return [*phases, main, _ga_after_ppo(settings, traits, footprint)]
    return [*phases, main]


def plateau(generations: int, fewest_steps: int = 0) -> Plateau:
    """Return the default stall rule: almost no gain in validation over `generations`."""
    return Plateau(
        generations, standard_errors=1 / 4, progress_share=1e-3, fewest_steps=fewest_steps
    )


def steps_to_fit(settings: Settings, layout: Layout, phase: Phase) -> int:
    """Return twice the steps that a phase's learners need to be pruned to the user's `links`."""
    if not (phase.learning and isinstance(settings.links, int)):
        return 0
    learners = settings.tuned or phase.population
    return 2 * learners * phase.learning.steps_to_reach(layout.links, settings.links)


def is_goal_conditioned(settings: Settings, traits: Traits) -> bool:
    """Return whether an archive has learners that observe a target behaviour.

    A network that such a learner adds to the archive has its target folded into its biases.
    """
    is_compiled_robot = traits.descriptor_names and traits.step_operations
    return bool(is_compiled_robot and settings.biases and settings.tune_every != 0)


def has_long_episodes(traits: Traits) -> bool:
    return (traits.length or 0) >= _LONG_EPISODE


def _main_phase(settings: Settings, traits: Traits, footprint: Footprint) -> Phase:
    """Return the phase of the run's own strategy."""
    finalists = learning = stall = None
    if episodes := settings.finalist_episodes:
        finalists = Finalists(min(settings.finalists, settings.population), episodes)
        replace(footprint, episodes=episodes).require(finalists.networks)
    if settings.polish_after:
        stall = Plateau(settings.polish_after, standard_errors=1, progress_share=0.02)
    if settings.strategy == "ppo":
        learning = hyperparameters_for(settings, traits)
    elif is_goal_conditioned(settings, traits):
        learning = hyperparameters_for_goals(settings, traits)
    elif settings.strategy == "gradient":
        learning = hyperparameters_for_tuning(settings, traits)
    return Phase(
        settings.strategy_class,
        settings.population,
        settings.options,
        finalists=finalists,
        tune_every=settings.tune_every or None,
        polishing_stall=stall,
        learning=learning,
    )


def _suits_a_linear_policy(traits: Traits, layout: Layout) -> bool:
    """Return whether to begin with CMA-ES on a linear policy.

    It finds gaits whose reward comes too late for a policy gradient to find them.
    """
    has_room = min(layout.layers, default=layout.outputs) >= layout.outputs
    is_small = (1 + layout.inputs) * layout.outputs <= _MOST_LINEAR_GENES
    return has_long_episodes(traits) and not traits.hints.horizon and is_small and has_room


def _linear_warm_start(settings: Settings, footprint: Footprint) -> Phase:
    """Return a phase of CMA-ES on the links from inputs to outputs.

    Its fitness omits most of the alive bonus and termination penalty, which reward standing still.
    """
    layout, samples = footprint.layout, min(footprint.hardware.default_population // 32, 512)
    # Learners have a tiny population and many episodes each, and neither suits CMA-ES.
    is_for_learners = settings.strategy in LEARNERS
    first_step = 0.04 if layout.layers else 0.1  # a mutation is magnified through the layers
    return Phase(
        STRATEGIES["cma"],
        population=samples if is_for_learners else min(max(8, settings.population // 4), 64),
        layers=tuple(min(width, layout.outputs) for width in layout.layers),
        episodes=1 if is_for_learners else None,
        options={"direct": True, "initial_weight_scale": 0, "initial_step": first_step},
        until=Plateau(settings.opening, 1, 0.005, most_generations=2 * settings.opening),
        shaping=RewardShaping(bonus_fraction=0.99, penalty_fraction=0.9),
    )


def _frugal_then_faster(
    frugal: Phase, settings: Settings, traits: Traits, footprint: Footprint
) -> list[Phase]:
    """Return the phases for a compiled task: sample-efficient PPO, faster PPO, and perhaps ga.

    `frugal` is the sample-efficient phase, with the settings that a Python environment would get.
    """
    learning = hyperparameters_for(settings, traits, is_faster=True)
    # These episodes only rank the learners, so few are needed. Validation chooses the champion.
    episodes = 1 if traits.deterministic else min(max(2**11 // (traits.length or 1), 1), 32)
    episodes, steps = settings.episodes or episodes, settings.frugal_steps
    faster = replace(frugal, learning=learning, episodes=episodes, continues=True)
    if not settings.evolve_after:
        return [replace(frugal, until=Plateau(0, 0, 0, steps, most_steps=steps)), faster]

    stall = _stall_of_learners(settings, footprint.layout, frugal)
    # An unpruned learner goes longer between gains, so wait longer before calling it stalled.
    span = 2 / 3 if learning.kept_share == 1 else 1 / 2
    ga = _ga_after_ppo(settings, replace(traits, cost=Cost.PYTHON), footprint)
    if traits.deterministic:
        ga = replace(ga, episodes=settings.episodes or 1, finalists=None)
    # A user who sets `links` wants the best network within that limit, so do not shrink it further.
    shrinking = None if settings.links else stall._replace(fewest_steps=0)
    return [
        replace(frugal, until=stall._replace(most_steps=steps)),
        replace(faster, until=stall._replace(span=span)),
        replace(ga, keeps_nodes=True, shrinking_stall=shrinking),
    ]


def _stall_of_learners(settings: Settings, layout: Layout, phase: Phase) -> Plateau:
    """Return the plateau at which ga takes over from PPO.

    It also requires a minimum of steps, because PPO's first generations are too short to judge by.
    """
    steps = settings.evolve_after * _STEPS_PER_STALLED_GENERATION
    return plateau(settings.evolve_after, max(steps, steps_to_fit(settings, layout, phase)))


def _ga_after_ppo(settings: Settings, traits: Traits, footprint: Footprint) -> Phase:
    """Return the genetic algorithm that goes on from the champion of learners that stalled."""
    usual, kind = default_budget(traits), STRATEGIES["ga"]
    population = replace(footprint, kind=kind, trained=False).default_population(usual.population)
    finalists = Finalists(math.ceil(population * usual.finalist_share), usual.finalist_episodes)
    return Phase(
        kind,
        population,
        _GA_AFTER_PPO,
        episodes=settings.episodes or usual.episodes,
        finalists=finalists if finalists.episodes else None,
        tune_every=_TUNE_EVERY_AFTER_PPO,
    )
