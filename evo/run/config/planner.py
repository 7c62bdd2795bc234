"""Make a run's plan from the user's request and the task's traits, without running anything.

This file chooses the strategy, the network's size, the population and the stopping rules. The other
constants of the default search are beside it:

    phases.py   which searches follow each other, and when each ends
    budgets.py  how many episodes are played for training, validation and the test
    presets.py  PPO's hyperparameters
"""

import math
from dataclasses import replace

from ...checks import checks_of
from ...errors import UsageError
from ...network.layout import DEFAULT_HIDDEN, Layout
from ...network.scaling import WIDE, widest_action
from ...network.spaces import Numbers
from ...search.limits import Footprint, Hardware
from ...search.strategies.catalogue import STRATEGIES, options_for
from ...tasks.traits import Cost, Kind, Traits
from . import refusals
from .budgets import ARCHIVE_SHARE, ONE_WORLD, REPERTOIRE, default_budget
from .phases import (
    LEARNERS,
    has_long_episodes,
    is_goal_conditioned,
    phases_of,
    plateau,
    steps_to_fit,
    with_phase_defaults,
)
from .plan import Phase, Plan, Stopping
from .presets import hyperparameters_for_tuning, is_frugal
from .settings import Settings

_LEARNERS_LAYERS = [64, 64]
# A device gets one learner for this many networks of its default population. So a CPU has two
# learners, and a GPU one for each multiprocessor.
_POPULATION_PER_LEARNER = 512
_FEWEST_GOAL_CONDITIONED_LEARNERS = 4
# Above this population, `ga` gets no more parents, and its finalists play more episodes.
_USUAL_POPULATION = 1024
# A network that PPO has trained has small weights, which an archive must mutate finely.
_ELITES_FROM_PPO = {"min_step": 0.003, "max_step": 0.05, "add_rate": 0.0}
# The generations without a gain that end a run, where they differ from its budget's `patience`.
_PATIENCE_WITH_POLISHING = 60  # shorter, since both ga and es have then stalled
_PATIENCE_ON_A_TABLE = 10
_PATIENCE_OF_FINE_TUNING = 6  # each generation of `gradient` is a whole fine-tuning


def make_plan(request: Settings, traits: Traits, hardware: Hardware) -> Plan:
    """Decide every setting that is "auto". Raises UsageError for one that cannot be obeyed."""
    settings = _with_network(with_strategy(request, traits), traits)
    layout, options = layout_of(settings, traits), dict(settings.options)
    if traits.descriptor_bounds and not options.get("bounds"):
        options["bounds"] = traits.descriptor_bounds
    if is_goal_conditioned(settings, traits):
        options = _ELITES_FROM_PPO | options
    options = options_for(settings.strategy_class, layout, options)
    is_game = traits.is_team or traits.has_rivals
    settings = replace(settings, options=options, team=traits.is_team if is_game else None)
    footprint = Footprint(hardware, layout, settings.strategy_class)
    if traits.kind is Kind.TABLE:
        plan = _table_plan(settings, traits, replace(footprint, trained=True))
    else:
        plan = _episodic_plan(with_phase_defaults(settings, traits, footprint), traits, footprint)
    refusals.require_links_obeyed(plan)
    refusals.require_body_obeyed(plan.settings, traits)
    return plan


def with_strategy(request: Settings, traits: Traits) -> Settings:
    """Choose the strategy that `auto` stands for, from the task's traits and any `descriptors`.

    Settings such as `population` or `learning_rate` do not affect the choice. An option that the
    chosen strategy does not take raises UsageError.

    A task gives descriptors because its score alone misleads, so it gets MAP-Elites. Where steps
    are expensive, or a policy needs many links, PPO is far quicker than breeding. A compiled class
    also starts with PPO, so that it learns as much per environment step as it would uncompiled.
    """
    if not request.is_auto or traits.kind is Kind.TABLE:
        return request
    name, is_expensive = "ga", traits.cost is not Cost.ON_DEVICE
    if traits.gives_descriptors or request.descriptors:
        name = "map-elites"
    elif traits.kind is Kind.ENVIRONMENT and (
        is_expensive or traits.step_operations or traits.has_rivals or traits.is_compiled_class
    ):
        name = "ppo"
    kind = STRATEGIES[name]
    for option in request.options.keys() - checks_of(kind.Options).keys():
        raise UsageError(
            f"{option} is not a setting of {name}, which is what auto runs on this task; remove "
            f"it, or give --strategy {request.strategy}"
        )
    return replace(request, strategy=name, strategy_class=kind).with_defaults(**kind.run_defaults)


def selection_among(population: int) -> dict[str, float]:
    """Return options that cap ga's parents and elites at their counts in `_USUAL_POPULATION`.

    Thousands of parents stay unrelated for long, and crossover between unrelated networks yields
    little. So a larger population goes to more children, and to more finalists on more episodes.
    """
    usual, ratio = STRATEGIES["ga"].Options(), _USUAL_POPULATION / population
    names = ("parent_share", "elite_share") if ratio < 1 else ()
    return {name: getattr(usual, name) * ratio for name in names}


def layout_of(request: Settings, traits: Traits) -> Layout:
    settings = _with_network(request, traits)
    sizes = traits.interface.inputs, settings.hidden, traits.interface.outputs
    return Layout.checked(*sizes, settings.activations, settings.biases, settings.layers)


def _with_network(request: Settings, traits: Traits) -> Settings:
    has_learners = request.strategy == "ppo" or is_goal_conditioned(request, traits)
    if has_learners and request.hidden is None:
        request = request.with_defaults(layers=_LEARNERS_LAYERS)
    hidden, activations = (
        None if request.layers else DEFAULT_HIDDEN,
        request.strategy_class.activations,
    )
    return request.with_defaults(hidden=hidden, activations=list(activations))


def _episodic_plan(settings: Settings, traits: Traits, footprint: Footprint) -> Plan:
    """Plan for an environment or a function: fill in the population and the counts of episodes."""
    refusals.require_phases_obeyed(settings, traits)
    has_learners = settings.strategy in LEARNERS
    most_learners = max(2, footprint.hardware.default_population // _POPULATION_PER_LEARNER)
    budget = ONE_WORLD if settings.together else default_budget(traits, has_learners)
    if is_goal_conditioned(settings, traits):
        learners = max(_FEWEST_GOAL_CONDITIONED_LEARNERS, most_learners)
        settings = settings.with_defaults(tuned=learners)
        budget = REPERTOIRE._replace(population=(REPERTOIRE.population or 1) * settings.tuned)
    if has_learners:
        is_alone = _needs_one_learner(settings, traits, footprint.hardware)
        budget = budget._replace(population=1 if is_alone else most_learners)
    # Leave the episode counts unset: the judge raises the validation and test counts as the run
    # spends steps.
    if has_learners and is_frugal(settings, traits):
        budget = budget._replace(finalist_episodes=0)
    else:
        names = "episodes", "validation_episodes", "test_episodes"
        settings = settings.with_defaults(**{name: getattr(budget, name) for name in names})

    footprint = replace(footprint, episodes=settings.episodes or 1, trained=has_learners)
    settings = settings.with_defaults(population=footprint.default_population(budget.population))
    growth, is_auto_ga = 1.0, settings.is_auto and settings.strategy == "ga"
    if is_auto_ga and traits.cost is Cost.ON_DEVICE and budget.finalist_episodes:
        growth = math.sqrt(max(1, settings.population / _USUAL_POPULATION))
        options = selection_among(settings.population) | dict(settings.options)
        settings = replace(settings, options=options)
    settings = settings.with_defaults(finalist_episodes=round(budget.finalist_episodes * growth))
    if not has_learners:
        finalists = math.ceil(settings.population * budget.finalist_share / growth)
        settings = settings.with_defaults(finalists=finalists)
    elif settings.finalists or settings.finalist_episodes:
        raise UsageError(
            f"{settings.strategy} has no finalists; raise episodes instead, or give --strategy ga"
        )
    footprint.require(settings.population)
    patience = _PATIENCE_WITH_POLISHING if settings.polish_after else budget.patience
    return _plan(
        settings, traits, footprint.layout, phases_of(settings, traits, footprint), patience
    )


def _needs_one_learner(settings: Settings, traits: Traits, hardware: Hardware) -> bool:
    """Return whether the steps are better spent on one learner than shared among several."""
    has_one_gait = bool(traits.hints.horizon) and hardware.name == "cpu"
    return is_frugal(settings, traits) or settings.strategy != "ppo" or has_one_gait


def _table_plan(settings: Settings, traits: Traits, footprint: Footprint) -> Plan:
    """Plan for a table. Every genome is trained, so there are few, and fewer if they are large."""
    assert traits.rows is not None
    layout, (training_rows, test_rows) = footprint.layout, traits.rows
    wanted = footprint.hardware.default_population * min(1, 2**12 / layout.genes) // 64
    batch = 128 if training_rows < 2**13 else 256
    # A generation trains for four epochs, capped at 2**16 rows or, if more, 16 rows for each
    # output.
    rows_seen = min(4 * training_rows, max(2**16, 16 * layout.outputs))
    settings = settings.with_defaults(
        population=footprint.default_population(max(4, int(wanted))),
        batch_rows=batch,
        training_steps=max(50, rows_seen // batch),
        test_episodes=max(1, test_rows),
    )
    footprint.require(settings.population)
    phase = Phase(settings.strategy_class, settings.population, settings.options)
    return _plan(settings, traits, layout, [phase], _PATIENCE_ON_A_TABLE)


def _plan(
    settings: Settings, traits: Traits, layout: Layout, phases: list[Phase], patience: int
) -> Plan:
    refusals.require_stopping_obeyed(settings, traits)
    is_environment = traits.kind is Kind.ENVIRONMENT
    stopping = _stopping(settings, traits, patience, steps_to_fit(settings, layout, phases[-1]))
    bars = (bar for bar in (stopping.target, traits.threshold) if bar is not None)
    may_prove_noisy = settings.inputs and traits.deterministic and not settings.together
    if_noisy = default_budget(replace(traits, deterministic=False)) if may_prove_noisy else None
    # Wide bounds are often only a formality, and say nothing of the actions that are wanted.
    widest = widest_action(traits.interface)
    return Plan(
        settings,
        layout,
        tuple(phases),
        stopping,
        threshold=next(map(float, filter(math.isfinite, bars)), None),
        warm_up=is_environment,
        action_sizes=tuple(n for n in (1000, 100, 10, 1, 0.1) if widest >= max(WIDE, 5 * n)),
        tuning=hyperparameters_for_tuning(settings, traits) if is_environment else None,
        budget_if_noisy=if_noisy,
    )


def _stopping(settings: Settings, traits: Traits, patience: int, fewest_steps: int) -> Stopping:
    """Return the rules that end a run. Its default `patience` counts only after `fewest_steps`."""
    budgets, target = (settings.generations, settings.time_limit, settings.steps), settings.stop_at
    if target is None and _stops_at_threshold(settings, traits):
        target = traits.threshold
    stall = at_target = plateau(settings.patience) if settings.patience else None
    # The default patience applies only if the user set no budget and did not give stop_at=inf.
    if not (stall or any(budgets) or target == math.inf):
        patience = int(patience / settings.strategy_class.population_share)
        patience = _PATIENCE_OF_FINE_TUNING if settings.strategy == "gradient" else patience
        stall = plateau(patience, fewest_steps)
        # Stop sooner once the target is reached, since target plus margin may exceed the best
        # possible score.
        at_target = plateau(max(patience // 4, 2), fewest_steps)

    # A compiled task is tested in Python too, which takes a while if it is large.
    is_large = bool(traits.step_operations or traits.has_rivals) or (traits.max_steps or 0) > 500
    is_python = traits.cost is not Cost.ON_DEVICE or traits.is_compiled_class
    has_slow_test = is_large or (is_python and not traits.deterministic)
    test_seconds = min((settings.time_limit or 0) / 10, 30) * has_slow_test
    test_seconds += ARCHIVE_SHARE * (settings.time_limit or 0) * bool(settings.descriptors)
    target = None if target == math.inf else target
    return Stopping(target, stall, at_target, *budgets, test_seconds)


def _stops_at_threshold(settings: Settings, traits: Traits) -> bool:
    """Return whether the score that solves the task also ends the run."""
    spaces = traits.interface.observations, traits.interface.actions
    is_continuous = all(isinstance(s, Numbers) and s.dtype.kind == "f" for s in spaces)
    is_locomotion = is_continuous and spaces[1].width > 1 and has_long_episodes(traits)
    # PPO ignores the threshold if the user gave a budget of steps. For locomotion, a time limit has
    # the same effect, because those thresholds lie far below what PPO reaches.
    has_budget = settings.steps or (settings.time_limit and is_locomotion)
    if settings.strategy == "ppo" and has_budget:
        return False
    # The threshold does not apply to an archive of gaits, an evolved body, a Pareto front or
    # self-play.
    is_other_goal = traits.descriptor_names or settings.body is True
    return not (is_other_goal or settings.strategy_class.leaves_front or traits.has_rivals)
