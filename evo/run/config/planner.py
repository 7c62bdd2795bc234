"""From the user's request and the task's traits to a plan. Nothing here runs or measures anything.

The rules of `auto` are here alone, and docs/strategies.md lists the same. So is the meaning of a 0
in a setting: the plan has None for whatever is turned off.
"""

import math
from dataclasses import replace

from ...errors import UsageError
from ...network.layout import DEFAULT_HIDDEN, Layout
from ...network.scaling import WIDE, widest_action
from ...network.spaces import Numbers
from ...search.limits import Footprint, Hardware
from ...search.strategies.catalogue import STRATEGIES, options_for
from ...tasks.traits import Cost, Kind, Traits
from ...training.policy_gradient import Schedule
from ...training.regimen import FOR_DEAR_STEPS, Regimen, for_self_play
from .budgets import ONE_WORLD, default_budget
from .plan import (
    Finalists,
    FineTuning,
    Learning,
    Plan,
    Plateau,
    RewardShaping,
    SearchPhase,
    Stopping,
)
from .settings import Settings

# The settings that add a warm start and fine-tuning to a strategy, each turned off.
PHASES_OFF = dict.fromkeys(
    ["opening", "evolve_after", "polish_after", "tune_every", "fresh_every"], 0
)
# A network that PPO has trained from scratch has small weights, which `ga` must mutate finely.
GA_AFTER_PPO = {"min_step": 0.015}
_PHASES_OF_GA = PHASES_OFF.keys() - {"evolve_after"}
_USUAL_POPULATION = 1024
_LEARNERS_LAYERS = [64, 64]
_MAIN_SEARCH = {"population", "finalists", "tune_every"}  # settings that adjust it


def make_plan(request: Settings, traits: Traits, hardware: Hardware) -> Plan:
    settings = _with_network(with_strategy(request, traits))
    is_game = traits.is_team or traits.has_rivals
    settings = replace(settings, team=traits.is_team if is_game else None)
    layout = layout_of(settings, traits)
    settings = replace(
        settings, options=options_for(settings.strategy_class, layout, settings.options)
    )
    footprint = Footprint(hardware, layout, settings.strategy_class)
    if traits.kind is Kind.TABLE:
        return _table_plan(settings, traits, replace(footprint, trained=True))
    return _episodic_plan(settings, traits, footprint)


def auto_strategy(is_table: bool) -> str:
    """What `auto` stands for before the task is opened, and so whose options it takes."""
    return "rewire" if is_table else "ga"


def with_strategy(request: Settings, traits: Traits) -> Settings:
    """A task gives descriptors because its score alone misleads, so `auto` keeps an archive.

    Where steps are dear, gradients need far fewer of them; evolution takes over if they stall.
    A compiled robot is learnt by gradient too. If it is small, a linear policy is sought first:
    that finds gaits that pay only after hundreds of steps, which is further than a gradient sees.
    """
    is_meant_for_ga = request.options or request.finalist_episodes or request.named & _PHASES_OF_GA
    name = None
    if traits.gives_descriptors:
        name = "map-elites"
    elif (
        traits.step_operations or traits.has_rivals or _has_dear_steps(traits)
    ) and not request.named & _MAIN_SEARCH:
        name = "ppo" if request.layers or not request.from_run else None
    if not (request.is_auto and name) or is_meant_for_ga:
        return request
    request = replace(request, strategy=name, strategy_class=STRATEGIES[name], is_auto=False)
    is_usual_network = request.hidden is None and request.layers is None
    if traits.has_rivals:
        pass  # a rating is too noisy to tell when gradients have stalled
    elif name == "ppo" and _has_dear_steps(traits):
        request = request.with_defaults(evolve_after=30)
    elif name == "ppo" and is_usual_network and _is_long(traits) and _is_small(traits):
        request = request.with_defaults(opening=200)
    return request.with_defaults(**STRATEGIES[name].run_defaults)


def _has_dear_steps(traits: Traits) -> bool:
    return traits.kind is Kind.ENVIRONMENT and traits.cost is Cost.PYTHON


def selection_among(population: int) -> dict[str, float]:
    """The options under which a larger population than usual has no more parents and elites.

    Thousands of parents stay unrelated for long, and crossing those yields little. So the further
    capacity goes to more children, and to more finalists on more episodes.
    """
    usual, ratio = STRATEGIES["ga"].Options(), _USUAL_POPULATION / population
    names = ("parent_share", "elite_share") if ratio < 1 else ()
    return {name: getattr(usual, name) * ratio for name in names}


def layout_of(request: Settings, traits: Traits) -> Layout:
    settings = _with_network(request)
    sizes = traits.interface.inputs, settings.hidden, traits.interface.outputs
    return Layout.checked(*sizes, settings.activations, settings.biases, settings.layers)


def _with_network(request: Settings) -> Settings:
    if request.strategy == "ppo" and request.hidden is None:
        request = request.with_defaults(layers=_LEARNERS_LAYERS)
    hidden = None if request.layers else DEFAULT_HIDDEN
    return request.with_defaults(
        hidden=hidden, activations=list(request.strategy_class.activations)
    )


def _episodic_plan(settings: Settings, traits: Traits, footprint: Footprint) -> Plan:
    defaults = default_budget(traits, has_learners=settings.strategy == "ppo")._asdict()
    if settings.together:
        defaults = ONE_WORLD._asdict()
    elif settings.strategy == "ppo" and traits.cost is not Cost.ON_DEVICE:
        defaults |= {"population": 2, "validation_episodes": None, "test_episodes": None}
    elif settings.strategy == "ppo":
        defaults |= {"population": 2 if traits.has_rivals else 4}
    population, share, patience = map(defaults.pop, ("population", "finalist_share", "patience"))
    further_episodes = defaults.pop("finalist_episodes")
    settings = settings.with_defaults(**defaults, tuned=1, tune_rounds=40, tune_steps=8192)
    settings = _with_phases(settings, traits)

    footprint = replace(footprint, episodes=settings.episodes)
    settings = settings.with_defaults(population=footprint.default_population(population))
    growth = 1.0
    if settings.is_auto and traits.cost is Cost.ON_DEVICE and further_episodes:
        growth = math.sqrt(max(1, settings.population / _USUAL_POPULATION))
        options = selection_among(settings.population) | dict(settings.options)
        settings = replace(settings, options=options)
    settings = settings.with_defaults(
        finalists=math.ceil(settings.population * share / growth),
        finalist_episodes=round(further_episodes * growth),
    )
    finalists = Finalists(min(settings.finalists, settings.population), settings.finalist_episodes)
    footprint.require(settings.population)
    replace(footprint, episodes=finalists.episodes).require(finalists.networks)

    phases = [_linear_warm_start(settings, footprint.layout)] if settings.opening else []
    phases.append(
        replace(
            _main_phase(settings),
            finalists=finalists if finalists.episodes else None,
            fine_tuning=_fine_tuning(settings) if settings.tune_every else None,
            polishing_stall=_polishing_stall(settings, traits) if settings.polish_after else None,
            learning=_learning(settings, traits) if settings.strategy == "ppo" else None,
        )
    )
    if settings.evolve_after:
        # The first generations are tiny, and evolution needs steps to be plentiful.
        until = Plateau(settings.evolve_after, 1 / 4, 1 / 1000, settings.evolve_after * 2**14)
        phases[-1:] = (
            replace(phases[-1], name="learners", until=until),
            _evolution(settings, traits, footprint),
        )
    return _plan(settings, traits, footprint.layout, phases, patience)


def _table_plan(settings: Settings, traits: Traits, footprint: Footprint) -> Plan:
    """Training a genome costs far more than scoring it, so there are few, and fewer if large."""
    assert traits.rows is not None
    layout, (training_rows, test_rows) = footprint.layout, traits.rows
    wanted = footprint.hardware.default_population * min(1, 2**12 / layout.genes) // 64
    batch = 128 if training_rows < 2**13 else 256
    # A generation goes over the rows a few times, within bounds, and meets every class.
    rows_seen = min(4 * training_rows, max(2**16, 16 * layout.outputs))
    settings = settings.with_defaults(
        population=footprint.default_population(max(4, int(wanted))),
        batch_rows=batch,
        training_steps=max(50, rows_seen // batch),
        test_episodes=max(1, test_rows),
    )
    footprint.require(settings.population)
    return _plan(settings, traits, layout, [_main_phase(settings)], patience=10)


def _with_phases(settings: Settings, traits: Traits) -> Settings:
    """Decide the warm start and the fine-tuning. A strategy that the user names gets neither."""
    phases = dict(PHASES_OFF)
    if settings.is_auto and traits.kind is Kind.ENVIRONMENT:
        # Whoever adjusts the main search expects it, and it alone, from the first generation.
        adjusted = settings.options or settings.layers or settings.named & _MAIN_SEARCH
        if traits.cost is Cost.ON_DEVICE:
            phases |= {"tune_every": 100}
            phases |= {"polish_after": 10} if _is_open_ended(traits) and not adjusted else {}
        else:
            phases |= {"tune_every": 8, "fresh_every": 4}
            is_linear = _is_locomotion(traits) and _is_small(traits) and not adjusted
            phases |= {"opening": 80} if is_linear else {}
    settings = settings.with_defaults(**phases)
    if settings.from_run:  # a warm start would ignore the inherited networks
        settings = replace(settings, opening=0)
    if settings.tune_every and traits.kind is Kind.FUNCTION:
        raise UsageError(
            "a fitness function has no gradient, so it cannot be fine-tuned; use another strategy "
            "with tune_every=0, or evo.tape in a loop of your own"
        )
    if settings.tune_every and settings.fresh_every and settings.strategy == "ga":
        return replace(settings, options=GA_AFTER_PPO | dict(settings.options))
    return settings


def _is_open_ended(traits: Traits) -> bool:
    """No threshold says when it is done, and its many cheap episodes differ."""
    is_alone = not (traits.has_rivals or traits.step_operations)
    return traits.threshold is None and is_alone and not traits.deterministic


def _is_locomotion(traits: Traits) -> bool:
    """Several motors in long episodes."""
    spaces = traits.interface.observations, traits.interface.actions
    is_continuous = all(isinstance(s, Numbers) and s.dtype.kind == "f" for s in spaces)
    return is_continuous and traits.interface.actions.width > 1 and _is_long(traits)


def _is_long(traits: Traits) -> bool:
    return traits.length is not None and traits.length >= 500


def _is_small(traits: Traits) -> bool:
    """Whether CMA-ES can learn the whole covariance of a linear policy."""
    return (1 + traits.interface.inputs) * traits.interface.outputs <= 256


def _action_sizes(traits: Traits) -> tuple[float, ...]:
    """Wide bounds are often only a formality, and say nothing of the actions that are wanted."""
    widest = widest_action(traits.interface)
    return tuple(size for size in (1000, 100, 10, 1, 0.1) if widest >= max(WIDE, 5 * size))


def _linear_warm_start(settings: Settings, layout: Layout) -> SearchPhase:
    """CMA-ES on the links from inputs to outputs.

    Paid in full for staying up, or penalised in full for falling, a body learns to stand still.
    """
    is_for_learners = settings.strategy == "ppo"  # whose few networks each play many episodes
    first_step = 0.04 if layout.layers else 0.1  # a chain through layers magnifies it
    chains = tuple(min(width, layout.outputs) for width in layout.layers)
    return SearchPhase(
        "opening",
        STRATEGIES["cma"],
        population=32 if is_for_learners else min(max(8, settings.population // 4), 64),
        layout=replace(layout, hidden=sum(chains), layers=chains) if chains else None,
        episodes=1 if is_for_learners else None,
        options={"direct": True, "initial_weight_scale": 0, "initial_step": first_step},
        until=Plateau(settings.opening, standard_errors=1, progress_share=0.02),
        shaping=RewardShaping(bonus_fraction=0.99, penalty_fraction=0.9),
    )


def _evolution(settings: Settings, traits: Traits, footprint: Footprint) -> SearchPhase:
    """The genetic algorithm, from the champion of learners that have stalled."""
    if settings.strategy != "ppo":
        raise UsageError(f"evolve_after is for ppo, not {settings.strategy}; remove it")
    usual, kind = default_budget(traits), STRATEGIES["ga"]
    population = replace(footprint, kind=kind).default_population(usual.population)
    finalists = Finalists(math.ceil(population * usual.finalist_share), usual.finalist_episodes)
    return SearchPhase(
        "main",
        kind,
        population,
        GA_AFTER_PPO,
        finalists=finalists if finalists.episodes else None,
        fine_tuning=_fine_tuning(replace(settings, tune_every=8)),
    )


def _main_phase(settings: Settings) -> SearchPhase:
    return SearchPhase("main", settings.strategy_class, settings.population, settings.options)


def _fine_tuning(settings: Settings) -> FineTuning:
    """Strong noise can leave a local optimum, and weak noise polishes, so they take turns.

    Evolved networks can be too saturated for a gradient to move, so some phases start from scratch.
    """
    rounds, steps = settings.tune_rounds, settings.tune_steps
    return FineTuning(
        every=settings.tune_every,
        networks=settings.tuned,
        schedules=(Schedule(rounds, steps, first_noise=1.5, last_noise=0.15), _gentle(settings)),
        from_scratch_every=settings.fresh_every or None,
        from_scratch_schedule=Schedule(2 * rounds, steps // 2, first_noise=1.0, last_noise=0.5),
    )


def _polishing_stall(settings: Settings, traits: Traits) -> Plateau:
    is_bred = settings.strategy in ("ga", "plain")
    if not (is_bred and traits.kind is Kind.ENVIRONMENT) or traits.has_rivals:
        raise UsageError("polish_after is for ga or plain, on an environment of one; remove it")
    return Plateau(settings.polish_after, standard_errors=1, progress_share=0.02)


def _learning(settings: Settings, traits: Traits) -> Learning:
    if traits.kind is not Kind.ENVIRONMENT or settings.tune_every:
        raise UsageError(
            "ppo trains on an environment, and needs no tune_every; use another strategy"
        )
    options = settings.strategy_class.Options(**settings.options)
    # An advantage follows real rewards for so many steps, and then trusts the critic.
    reach = min(max((traits.length or 1000) / 30, 7), 20)
    regimen = replace(
        FOR_DEAR_STEPS, fewest_episodes=max(2, traits.batch), trace_decay=1 - 1 / reach
    )
    rounds, halving_steps = None, 1
    if traits.cost is Cost.ON_DEVICE:
        regimen, rounds, halving_steps = Regimen(), 8, 2500 * min(traits.max_steps or 1000, 1000)
    if traits.has_rivals:  # two learners' scores would be against different opponents
        regimen, halving_steps = for_self_play(regimen, traits.length or 1000, not rounds), 1
    discount = regimen.discount if options.discount is None else options.discount
    regimen = replace(regimen, discount=discount, epochs=options.epochs or regimen.epochs)
    return Learning(regimen, rounds, options.halving_steps or halving_steps)


def _gentle(settings: Settings) -> Schedule:
    return Schedule(settings.tune_rounds, settings.tune_steps, first_noise=0.5, last_noise=0.1)


def _plan(
    settings: Settings, traits: Traits, layout: Layout, phases: list[SearchPhase], patience: int
) -> Plan:
    kind, is_environment = settings.strategy_class, traits.kind is Kind.ENVIRONMENT
    target = settings.stop_at
    if traits.has_rivals and target is not None and target != math.inf:
        raise UsageError(
            "self-play never meets the opponent that scores it, so it cannot stop at a score; "
            "give time_limit, steps or generations"
        )
    # Learners use the steps that they are given. So they do a robot's time, since its threshold
    # lies far below what they reach.
    is_given = settings.steps or (settings.time_limit and _is_locomotion(traits))
    goes_on = settings.strategy == "ppo" and is_given
    if target is None and not (kind.leaves_front or goes_on or traits.has_rivals):
        target = traits.threshold
    bars = (bar for bar in (target, traits.threshold) if bar is not None and math.isfinite(bar))

    plateau = at_target = after_polishing = None
    if settings.patience:
        plateau = at_target = Plateau(settings.patience, 1 / 4, 1 / 1000)
    # Whoever sets a budget, or asks never to stop early, expects the run to go on.
    elif not (settings.generations or settings.steps or settings.time_limit or target == math.inf):
        # Each generation of `gradient` is a whole fine-tuning phase.
        patience = 6 if settings.strategy == "gradient" else int(patience / kind.population_share)
        plateau = Plateau(patience, 1 / 4, 1 / 1000)
        # The margin may lie beyond the best possible score.
        at_target = plateau._replace(generations=max(patience // 4, 2))
        # A target says that there is more to gain.
        after_polishing = 32 if settings.polish_after and target is None else None
    target = None if target == math.inf else target
    if settings.steps and not is_environment:
        raise UsageError("steps are an environment's; give generations or time_limit instead")
    budgets = settings.generations, settings.time_limit, settings.steps
    # A compiled task is tested in Python too, which takes a while if it is large.
    is_large = bool(traits.step_operations or traits.has_rivals) or (traits.max_steps or 0) > 500
    has_slow_test = is_large or (traits.cost is not Cost.ON_DEVICE and not traits.deterministic)
    test_seconds = min((settings.time_limit or 0) / 10, 30) * has_slow_test
    may_prove_noisy = settings.inputs and traits.deterministic and not settings.together
    if_noisy = default_budget(replace(traits, deterministic=False)) if may_prove_noisy else None
    return Plan(
        settings,
        layout,
        tuple(phases),
        Stopping(target, plateau, at_target, *budgets, test_seconds, after_polishing),
        threshold=next(map(float, bars), None),
        warm_up=is_environment,
        action_sizes=_action_sizes(traits),
        pruning_schedule=_gentle(settings) if is_environment else None,
        budget_if_noisy=if_noisy,
    )
