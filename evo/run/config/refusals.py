"""Refuse settings that a plan could not obey, since no setting may be ignored."""

import math

from ...checks import checks_of
from ...errors import UsageError
from ...search.strategies.gaussian import Gaussian
from ...tasks.traits import Kind, Traits
from .phases import LEARNERS, is_goal_conditioned
from .plan import Plan
from .settings import BodySettings, PpoSettings, Settings

_MOST_LEARNERS_ON_A_CPU, _MOST_LEARNERS = 32, 1024


def require_few_learners(request: Settings, has_gpu: bool) -> None:
    """Refuse a new run whose population must have been meant for a genetic algorithm."""
    most = _MOST_LEARNERS if has_gpu or request.scheduler else _MOST_LEARNERS_ON_A_CPU
    if request.strategy in LEARNERS and not request.target and (request.population or 0) > most:
        raise UsageError(
            f"a population of {request.population:,} is far too large for {request.strategy}, "
            f"which trains every network by gradient; give at most {most:,}, or --strategy ga"
        )


def require_phases_obeyed(settings: Settings, traits: Traits) -> None:
    """Refuse a phase, or a setting of PPO, that the strategy or the task has no use for."""
    strategy, has_learners = settings.strategy, settings.strategy in LEARNERS
    is_environment = traits.kind is Kind.ENVIRONMENT
    if (settings.tune_every or has_learners) and not is_environment:
        raise UsageError(
            "a fitness function has no gradient, so it cannot be fine-tuned; use another strategy "
            "with tune_every=0, or evo.tape in a loop of your own"
        )
    if settings.descriptors and settings.finalist_episodes:
        raise UsageError(
            "an archive has no finalists, as it replays its contenders by itself; remove "
            "finalist_episodes, and raise episodes instead"
        )
    if settings.descriptors and settings.tune_every and not is_goal_conditioned(settings, traits):
        raise UsageError(
            "an archive can be tuned only for a compiled robot's feet or position, with biases; "
            "remove tune_every"
        )
    can_polish = strategy in ("ga", "plain") and is_environment and not traits.has_rivals
    if settings.polish_after and not can_polish:
        raise UsageError("polish_after is for ga or plain, on a task of one player; remove it")
    if settings.evolve_after and strategy != "ppo":
        raise UsageError(f"evolve_after is for ppo, not {strategy}; remove it")
    if settings.frugal_steps and (strategy != "ppo" or traits.has_rivals):
        raise UsageError("frugal_steps is for ppo, on a task of one player; remove it")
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


def require_stopping_obeyed(settings: Settings, traits: Traits) -> None:
    if traits.has_rivals and settings.stop_at not in (None, math.inf):
        raise UsageError(
            "self-play never meets the opponent that scores it, so it cannot stop at a score; "
            "give time_limit, steps or generations"
        )
    if settings.steps and traits.kind is not Kind.ENVIRONMENT:
        raise UsageError("steps applies only to environments; give generations or time_limit")


def require_links_obeyed(plan: Plan) -> None:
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


def require_body_obeyed(settings: Settings, traits: Traits) -> None:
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
