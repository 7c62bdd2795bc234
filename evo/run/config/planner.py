"""From the user's request and the task's traits to a plan. Nothing here runs or measures anything.

The rules of `auto` are here alone, and docs/strategies.md lists the same. So is the meaning of a 0
in a setting: the plan has None for whatever is turned off.
"""

import math
from dataclasses import replace

from ...checks import checks_of
from ...errors import UsageError
from ...learn.hyperparameters import Hyperparameters
from ...network.layout import DEFAULT_HIDDEN, Layout
from ...network.scaling import WIDE, widest_action
from ...network.spaces import Numbers
from ...search.limits import Footprint, Hardware
from ...search.strategies.catalogue import STRATEGIES, options_for
from ...search.strategies.gaussian import Gaussian
from ...tasks.traits import Cost, Kind, Traits
from .budgets import ARCHIVE_SHARE, ONE_WORLD, REPERTOIRE, default_budget
from .plan import Finalists, Phase, Plan, Plateau, RewardShaping, Stopping
from .presets import hyperparameters_for, hyperparameters_for_aiming, is_frugal
from .settings import BodySettings, PpoSettings, Settings

LEARNERS = "ppo", "gradient"  # the strategies whose networks learn on an environment
_USUAL_POPULATION = 1024
_LEARNERS_LAYERS = [64, 64]
_MOST_LEARNERS_ON_A_CPU, _MOST_LEARNERS = 32, 1024
_POPULATION_PER_LEARNER = 512  # so a CPU has two, and a GPU one for each multiprocessor
_TUNING_ITERATIONS = 40
# A network that PPO has trained has small weights, which `ga` must mutate finely.
_GA_AFTER_PPO = {"min_step": 0.015}
_ELITES_FROM_PPO = {"min_step": 0.003, "max_step": 0.05, "add_rate": 0.0}
_FRUGAL_STEPS = 2**19


def make_plan(request: Settings, traits: Traits, hardware: Hardware) -> Plan:
    settings = _with_network(with_strategy(request, traits), traits)
    if traits.descriptor_bounds and not settings.options.get("bounds"):
        options = {**settings.options, "bounds": traits.descriptor_bounds}
        settings = replace(settings, options=options)
    if _can_aim(settings, traits):
        settings = replace(settings, options=_ELITES_FROM_PPO | dict(settings.options))
    is_game = traits.is_team or traits.has_rivals
    settings = replace(settings, team=traits.is_team if is_game else None)
    layout = layout_of(settings, traits)
    settings = replace(
        settings, options=options_for(settings.strategy_class, layout, settings.options)
    )
    footprint = Footprint(hardware, layout, settings.strategy_class)
    if traits.kind is Kind.TABLE:
        plan = _table_plan(settings, traits, replace(footprint, trained=True))
    else:
        plan = _episodic_plan(_with_phases(settings, traits, footprint), traits, footprint)
    _require_links_obeyed(plan)
    _require_body_obeyed(plan.settings, traits)
    return plan


def with_strategy(request: Settings, traits: Traits) -> Settings:
    """Decide what `auto` is. It follows the task and the goal, and never a tuning setting.

    A task gives descriptors because its score alone misleads, so `auto` keeps an archive. Where
    steps are expensive, or a policy needs many links, gradients are far quicker than breeding.
    A class that evo has compiled must do as well, step for step, as it would in Python.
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
    """The options under which a larger population than usual has no more parents and elites.

    Thousands of parents stay unrelated for long, and crossing those yields little. So the further
    capacity goes to more children, and to more finalists on more episodes.
    """
    usual, ratio = STRATEGIES["ga"].Options(), _USUAL_POPULATION / population
    names = ("parent_share", "elite_share") if ratio < 1 else ()
    return {name: getattr(usual, name) * ratio for name in names}


def layout_of(request: Settings, traits: Traits) -> Layout:
    settings = _with_network(request, traits)
    sizes = traits.interface.inputs, settings.hidden, traits.interface.outputs
    return Layout.checked(*sizes, settings.activations, settings.biases, settings.layers)


def _with_network(request: Settings, traits: Traits) -> Settings:
    if (request.strategy == "ppo" or _can_aim(request, traits)) and request.hidden is None:
        request = request.with_defaults(layers=_LEARNERS_LAYERS)
    hidden = None if request.layers else DEFAULT_HIDDEN
    return request.with_defaults(
        hidden=hidden, activations=list(request.strategy_class.activations)
    )


def _can_aim(settings: Settings, traits: Traits) -> bool:
    """Whether learners can be given a target behaviour, which their children keep as biases."""
    is_compiled_robot = traits.descriptor_names and traits.step_operations
    return bool(is_compiled_robot and settings.biases and settings.tune_every != 0)


def _episodic_plan(settings: Settings, traits: Traits, footprint: Footprint) -> Plan:
    has_learners = settings.strategy in LEARNERS
    defaults = (ONE_WORLD if settings.together else default_budget(traits, has_learners))._asdict()
    if can_aim := _can_aim(settings, traits):
        settings = settings.with_defaults(tuned=max(4, _learners_for(footprint.hardware)))
        defaults = REPERTOIRE._asdict()
        defaults["population"] *= settings.tuned
    if has_learners:
        defaults["population"] = _learner_count(settings, traits, footprint.hardware)
        if is_frugal(settings, traits):  # these grow with the steps, or are not needed
            defaults |= dict.fromkeys(["episodes", "validation_episodes", "test_episodes"])
            defaults["finalist_episodes"] = 0
    population, share, patience = map(defaults.pop, ("population", "finalist_share", "patience"))
    further_episodes = defaults.pop("finalist_episodes")
    settings = settings.with_defaults(**defaults)

    footprint = replace(footprint, episodes=settings.episodes or 1, trained=has_learners)
    settings = settings.with_defaults(population=footprint.default_population(population))
    growth = 1.0
    if (
        settings.is_auto
        and settings.strategy == "ga"
        and traits.cost is Cost.ON_DEVICE
        and further_episodes
    ):
        growth = math.sqrt(max(1, settings.population / _USUAL_POPULATION))
        options = selection_among(settings.population) | dict(settings.options)
        settings = replace(settings, options=options)
    settings = settings.with_defaults(finalist_episodes=round(further_episodes * growth))
    if has_learners and (settings.finalists or settings.finalist_episodes):
        raise UsageError(
            f"{settings.strategy} has no finalists; raise episodes instead, or give --strategy ga"
        )
    if not has_learners:
        settings = settings.with_defaults(finalists=math.ceil(settings.population * share / growth))
    footprint.require(settings.population)
    main = replace(_main_phase(settings), tune_every=settings.tune_every or None)
    if settings.finalist_episodes:
        finalists = Finalists(
            min(settings.finalists, settings.population), settings.finalist_episodes
        )
        replace(footprint, episodes=finalists.episodes).require(finalists.networks)
        main = replace(main, finalists=finalists)

    if settings.polish_after:
        # Two kinds of search then have to stall, so the run need not wait as long.
        main, patience = replace(main, polishing_stall=Plateau(settings.polish_after, 1, 0.02)), 60
    if settings.strategy == "ppo":
        main = replace(main, learning=hyperparameters_for(settings, traits))
    elif can_aim:
        main = replace(main, learning=hyperparameters_for_aiming(settings, traits))
    elif has_learners:
        main = replace(main, learning=_tuning(settings, traits))
    phases = [_linear_warm_start(settings, footprint)] if settings.opening else []
    phases.append(main)
    if settings.frugal_steps and traits.cost is Cost.ON_DEVICE:
        phases[-1:] = _widening(main, settings, traits, footprint)
    elif settings.evolve_after:
        until = _learners_stall(settings, footprint.layout, main)
        phases[-1:] = replace(main, until=until), _evolution(settings, traits, footprint)
    return _plan(settings, traits, footprint.layout, phases, patience)


def _learners_stall(settings: Settings, layout: Layout, phase: Phase) -> Plateau:
    # The first generations are tiny, and evolution needs steps to be plentiful.
    steps = max(settings.evolve_after * 2**14, _steps_to_fit(settings, layout, phase))
    return Plateau(settings.evolve_after, 1 / 4, 1 / 1000, steps)


def _widening(
    frugal: Phase, settings: Settings, traits: Traits, footprint: Footprint
) -> list[Phase]:
    """Return the phases of learners that start as in Python, and then use the compiled speed."""
    learning = hyperparameters_for(settings, traits, is_widened=True)
    # Every generation's network is validated, so these do little more than rank the learners.
    episodes = 1 if traits.deterministic else min(max(2**11 // (traits.length or 1), 1), 32)
    faster = replace(frugal, learning=learning, episodes=settings.episodes or episodes)
    stall = _learners_stall(settings, footprint.layout, frugal)
    if not settings.evolve_after:
        spent = Plateau(0, 0, 0, settings.frugal_steps, most_steps=settings.frugal_steps)
        return [replace(frugal, until=spent), replace(faster, continues=True)]

    span = 2 / 3 if learning.kept_share == 1 else 1 / 2  # a wide learner's gains come far apart
    phases = [
        replace(frugal, until=stall._replace(most_steps=settings.frugal_steps)),
        replace(faster, until=stall._replace(span=span), continues=True),
    ]
    evolution = _evolution(settings, replace(traits, cost=Cost.PYTHON), footprint)
    if traits.deterministic:
        evolution = replace(evolution, episodes=settings.episodes or 1, finalists=None)
    # Whoever gives a budget of links wants the best within it.
    shrinking = None if settings.links else stall._replace(fewest_steps=0)
    return [*phases, replace(evolution, keeps_nodes=True, shrinking_stall=shrinking)]


def _learner_count(settings: Settings, traits: Traits, hardware: Hardware) -> int:
    """Return how many learners suit the task. Each takes its share of the steps."""
    if is_frugal(settings, traits) or settings.strategy != "ppo":
        return 1
    if traits.hints.horizon and hardware.name == "cpu":  # it has no rival gaits to choose among
        return 1
    return _learners_for(hardware)


def _learners_for(hardware: Hardware) -> int:
    return max(2, hardware.default_population // _POPULATION_PER_LEARNER)


def require_few_learners(request: Settings, has_gpu: bool) -> None:
    """Refuse a new run whose population must have been meant for a genetic algorithm."""
    most = _MOST_LEARNERS if has_gpu or request.scheduler else _MOST_LEARNERS_ON_A_CPU
    if request.strategy in LEARNERS and not request.target and (request.population or 0) > most:
        raise UsageError(
            f"a population of {request.population:,} is far too large for {request.strategy}, "
            f"which trains every network by gradient; give at most {most:,}, or --strategy ga"
        )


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


def _with_phases(settings: Settings, traits: Traits, footprint: Footprint) -> Settings:
    """Decide what comes before, within and after the main search. A named strategy runs alone."""
    names = "opening", "frugal_steps", "evolve_after", "polish_after", "tune_every"
    phases = dict.fromkeys(names, 0)
    is_compiled, is_environment = traits.cost is Cost.ON_DEVICE, traits.kind is Kind.ENVIRONMENT
    if settings.is_auto and is_environment and not traits.has_rivals:
        if settings.strategy == "ga":
            # No threshold says when it is done, and its many cheap episodes differ.
            is_open_ended = traits.threshold is None and not traits.deterministic
            phases |= {"tune_every": 100, "polish_after": 10 * is_open_ended}
        elif settings.strategy == "ppo" and (traits.is_compiled_class or not is_compiled):
            phases["evolve_after"] = 30  # a stall may be a trap that gradients cannot leave
            phases["frugal_steps"] = _FRUGAL_STEPS * is_compiled
        elif settings.strategy == "ppo" and _suits_a_linear_policy(traits, footprint.layout):
            # On a GPU a generation has more samples, and takes far longer.
            phases["opening"] = 200 if footprint.hardware.name == "cpu" else 25
    if can_aim := _can_aim(settings, traits):
        phases["tune_every"] = 1
    settings = settings.with_defaults(**phases)
    if settings.from_run:  # a warm start would ignore the inherited networks
        settings = replace(settings, opening=0)

    strategy, has_learners = settings.strategy, settings.strategy in LEARNERS
    if (settings.tune_every or has_learners) and not is_environment:
        raise UsageError(
            "a fitness function has no gradient, so it cannot be fine-tuned; use another strategy "
            "with tune_every=0, or evo.tape in a loop of your own"
        )
    if settings.descriptors and settings.finalist_episodes:
        raise UsageError(
            "an archive has its contenders play again by itself; remove finalist_episodes, and "
            "raise episodes instead"
        )
    if settings.descriptors and settings.tune_every and not can_aim:
        raise UsageError(
            "an archive can be tuned only for a compiled robot's feet or position, with biases; "
            "remove tune_every"
        )
    can_polish = strategy in ("ga", "plain") and is_environment and not traits.has_rivals
    if settings.polish_after and not can_polish:
        raise UsageError("polish_after is for ga or plain, on an environment of one; remove it")
    if settings.evolve_after and strategy != "ppo":
        raise UsageError(f"evolve_after is for ppo, not {strategy}; remove it")
    if settings.frugal_steps and (strategy != "ppo" or traits.has_rivals):
        raise UsageError("frugal_steps is for ppo, on an environment of one; remove it")
    if has_learners and (settings.tune_every or settings.tuned):
        raise UsageError(
            f"{strategy} trains all its networks in every generation; remove tune_every and tuned, "
            "or give --strategy ga"
        )
    for name in () if has_learners or settings.tune_every else ("tuned", *checks_of(PpoSettings)):
        if getattr(settings, name) is not None:
            raise UsageError(
                f"{name} is for PPO, which {strategy} runs only with tune_every; remove it, or set "
                "that"
            )
    return settings


def _require_links_obeyed(plan: Plan) -> None:
    links, layout, settings = plan.links, plan.layout, plan.settings
    if links and links < plan.fewest_links:
        fewer = ", or --hidden in place of layers" * (links >= layout.outputs)
        raise UsageError(
            f"links cannot be {links}, as a {layout} network needs {plan.fewest_links:,} to reach "
            f"each output; give at least that{fewer}"
        )
    has_fixed_wiring = issubclass(settings.strategy_class, Gaussian) or (
        settings.strategy == "gradient" and not settings.target
    )
    if links and has_fixed_wiring and not settings.from_run and links < layout.links:
        raise UsageError(
            f"{settings.strategy} never changes the wiring, so it cannot obey links; choose "
            "another strategy, or start --from a run, whose champion is then pruned"
        )


def _require_body_obeyed(settings: Settings, traits: Traits) -> None:
    for name in () if settings.body is True else checks_of(BodySettings):
        if getattr(settings, name) is not None:
            raise UsageError(f"{name} is for a body that evolves; remove it, or give --body")
    if not settings.body:
        return
    if settings.descriptors or settings.strategy_class.leaves_front:
        raise UsageError(
            f"{settings.strategy} keeps many networks, and an evolved body suits only one; choose "
            "another strategy, or give a run's body.xml as the task's model"
        )
    if traits.has_rivals:
        raise UsageError("body is for a task of one player; leave it out")
    if settings.body is True and not traits.step_operations:
        raise UsageError(
            "a body evolves only in compiled physics, and this robot is stepped in Python; see "
            "evolve check, or leave out --body"
        )


def _suits_a_linear_policy(traits: Traits, layout: Layout) -> bool:
    """CMA-ES finds gaits that pay only after hundreds of steps, further than a gradient sees."""
    has_room = min(layout.layers, default=layout.outputs) >= layout.outputs
    sees_far = _is_long(traits) and not traits.hints.horizon
    return sees_far and (1 + layout.inputs) * layout.outputs <= 256 and has_room


def _steps_to_fit(settings: Settings, layout: Layout, phase: Phase) -> int:
    """Return the run's steps before which its learners cannot be judged by the champion."""
    if not (phase.learning and isinstance(settings.links, int)):
        return 0
    learners = settings.tuned or phase.population
    return 2 * learners * phase.learning.steps_to_reach(layout.links, settings.links)


def _is_locomotion(traits: Traits) -> bool:
    """Several motors in long episodes."""
    spaces = traits.interface.observations, traits.interface.actions
    is_continuous = all(isinstance(s, Numbers) and s.dtype.kind == "f" for s in spaces)
    return is_continuous and traits.interface.actions.width > 1 and _is_long(traits)


def _is_long(traits: Traits) -> bool:
    return traits.length is not None and traits.length >= 500


def _action_sizes(traits: Traits) -> tuple[float, ...]:
    """Wide bounds are often only a formality, and say nothing of the actions that are wanted."""
    widest = widest_action(traits.interface)
    return tuple(size for size in (1000, 100, 10, 1, 0.1) if widest >= max(WIDE, 5 * size))


def _linear_warm_start(settings: Settings, footprint: Footprint) -> Phase:
    """CMA-ES on the links from inputs to outputs.

    Paid in full for staying up, or penalised in full for falling, a body learns to stand still.
    """
    layout, samples = footprint.layout, min(footprint.hardware.default_population // 32, 512)
    is_for_learners = settings.strategy in LEARNERS  # whose few networks each play many episodes
    first_step = 0.04 if layout.layers else 0.1  # a chain through layers magnifies it
    chains = tuple(min(width, layout.outputs) for width in layout.layers)
    return Phase(
        STRATEGIES["cma"],
        population=samples if is_for_learners else min(max(8, settings.population // 4), 64),
        layers=chains,
        episodes=1 if is_for_learners else None,
        options={"direct": True, "initial_weight_scale": 0, "initial_step": first_step},
        until=Plateau(settings.opening, 1, 0.005, most_generations=2 * settings.opening),
        shaping=RewardShaping(bonus_fraction=0.99, penalty_fraction=0.9),
    )


def _evolution(settings: Settings, traits: Traits, footprint: Footprint) -> Phase:
    """Return the genetic algorithm, which goes on from the champion of learners that stalled."""
    usual, kind = default_budget(traits), STRATEGIES["ga"]
    population = replace(footprint, kind=kind, trained=False).default_population(usual.population)
    finalists = Finalists(math.ceil(population * usual.finalist_share), usual.finalist_episodes)
    return Phase(
        kind,
        population,
        _GA_AFTER_PPO,
        episodes=settings.episodes or usual.episodes,
        finalists=finalists if finalists.episodes else None,
        tune_every=8,
    )


def _main_phase(settings: Settings) -> Phase:
    return Phase(settings.strategy_class, settings.population, settings.options)


def _tuning(settings: Settings, traits: Traits) -> Hyperparameters:
    """Return the hyperparameters of fine-tuning, which keeps the wiring."""
    preset = hyperparameters_for(settings, traits)
    iterations = settings.tune_rounds or _TUNING_ITERATIONS
    return replace(preset, iterations=iterations, cutting_steps=None, mirror=())


def _plan(
    settings: Settings, traits: Traits, layout: Layout, phases: list[Phase], patience: int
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
    # A threshold is set for one gait of the original body.
    goes_on = goes_on or traits.descriptor_names or settings.body is True
    if target is None and not (kind.leaves_front or goes_on or traits.has_rivals):
        target = traits.threshold
    bars = (bar for bar in (target, traits.threshold) if bar is not None and math.isfinite(bar))

    plateau = at_target = None
    if settings.patience:
        plateau = at_target = Plateau(settings.patience, 1 / 4, 1 / 1000)
    # Whoever sets a budget, or asks never to stop early, expects the run to go on.
    elif not (settings.generations or settings.steps or settings.time_limit or target == math.inf):
        # Each generation of `gradient` is a whole fine-tuning phase.
        patience = 6 if settings.strategy == "gradient" else int(patience / kind.population_share)
        plateau = Plateau(patience, 1 / 4, 1 / 1000, _steps_to_fit(settings, layout, phases[-1]))
        # The margin may lie beyond the best possible score.
        at_target = plateau._replace(generations=max(patience // 4, 2))
    target = None if target == math.inf else target
    if settings.steps and not is_environment:
        raise UsageError("steps are an environment's; give generations or time_limit instead")
    budgets = settings.generations, settings.time_limit, settings.steps
    # A compiled task is tested in Python too, which takes a while if it is large.
    is_large = bool(traits.step_operations or traits.has_rivals) or (traits.max_steps or 0) > 500
    is_python = traits.cost is not Cost.ON_DEVICE or traits.is_compiled_class
    has_slow_test = is_large or (is_python and not traits.deterministic)
    test_seconds = min((settings.time_limit or 0) / 10, 30) * has_slow_test
    test_seconds += ARCHIVE_SHARE * (settings.time_limit or 0) * bool(settings.descriptors)
    may_prove_noisy = settings.inputs and traits.deterministic and not settings.together
    if_noisy = default_budget(replace(traits, deterministic=False)) if may_prove_noisy else None
    return Plan(
        settings,
        layout,
        tuple(phases),
        Stopping(target, plateau, at_target, *budgets, test_seconds),
        threshold=next(map(float, bars), None),
        warm_up=is_environment,
        action_sizes=_action_sizes(traits),
        tuning=_tuning(settings, traits) if is_environment else None,
        budget_if_noisy=if_noisy,
    )
