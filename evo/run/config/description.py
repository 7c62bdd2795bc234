"""A run's plan in plain words, which the terminal shows as the run starts."""

from collections.abc import Iterator

from ...search.strategies.catalogue import strategy_name
from ...tables.words import counted
from .plan import Phase, Plan

_BREEDING = "a genetic algorithm mutates the weights and links of {networks}, and breeds the best"
_SEARCHES = {
    "ga": _BREEDING,
    "plain": _BREEDING,
    "neat": "NEAT grows {networks} from the smallest, and breeds them in species",
    "es": "an evolution strategy tunes one network's weights, trying {count:,} variants at a time",
    "cma": "CMA-ES tunes one network's weights, trying {count:,} variants at a time",
    "map-elites": "MAP-Elites keeps the best network for each behaviour, and breeds {count:,} at a "
    "time from them",
    "pareto": "NSGA-II breeds {networks} for a high score and few links at once",
    "ppo": "PPO trains {networks} by gradient, while weak links are cut and new ones grown",
    "gradient": "gradients train the weights of {networks}, with the wiring fixed",
    "rewire": "evolution changes the links of {networks}, and gradients train their weights",
}
_OWN_SEARCH = "your strategy {name} searches with {networks}"
_LINEAR_SEARCH = "CMA-ES looks for a linear policy to start from, trying {count:,} at a time"
_FASTER_SEARCH = "PPO goes on with many episodes in parallel, which is far quicker"


def plan_rows(plan: Plan, first: int = 1) -> Iterator[tuple[str, str]]:
    """Yield a label and a line for each part of a plan, from its phase number `first` on."""
    yield "network", _network(plan)
    label, count = "search", len(plan.phases)
    for number, phase in list(enumerate(plan.phases, 1))[first - 1 :]:
        numbered = f"phase {number}: " * (count > 1)
        yield label, numbered + _search(phase)
        label = ""
        for line in _refinements(phase, plan):
            yield label, " " * len(numbered) + line
    yield "scoring", _scoring(plan)
    yield "stops", _ending(plan)


def _network(plan: Plan) -> str:
    layout, memory = plan.layout, plan.settings.memory or 0
    hidden = f"up to {counted(layout.hidden, 'hidden node')}" if layout.hidden else "no hidden node"
    if layout.layers:
        hidden = f"hidden layers of up to {' and '.join(map(str, layout.layers))} nodes"
    parts = [counted(layout.inputs - memory, "input"), hidden]
    parts += [counted(layout.outputs - memory, "output")]
    parts += [counted(memory, "memory unit")] * bool(memory)
    return ", ".join(parts) + (f"; at most {plan.links:,} links in the end" if plan.links else "")


def _search(phase: Phase) -> str:
    name, count = strategy_name(phase.strategy), phase.population
    text = _FASTER_SEARCH if phase.continues else _SEARCHES.get(name, _OWN_SEARCH)
    text = _LINEAR_SEARCH if phase.options.get("direct") and phase.until else text
    return text.format(name=name, count=count, networks=counted(count, "network"))


def _refinements(phase: Phase, plan: Plan) -> Iterator[str]:
    if phase.tune_every and phase.learning:
        trained = counted(plan.settings.tuned, "network")
        yield f"PPO trains {trained} to show given behaviours, and adds them to the candidates"
    elif phase.tune_every:
        yield f"PPO fine-tunes the best every {counted(phase.tune_every, 'generation')}"
    if phase.polishing_stall:
        yield "when progress stalls, an evolution strategy fine-tunes the best network"
    if phase.shrinking_stall:
        yield "when progress stalls, the best network is pruned as far as its score allows"
    if plan.settings.body is True and phase is plan.phases[-1]:
        yield "throughout, the robot's limbs are resized to suit the best network"


def _scoring(plan: Plan) -> str:
    settings, phase = plan.settings, plan.phases[-1]
    if settings.target:
        return "separate rows train the networks, choose the best as champion, and test it"
    if plan.starts_small:
        return "separate episodes train the networks, choose the best as champion, and test it"
    unit = "call" if settings.inputs else "episode"
    again = ", and {1:,} more for the top {0:,}".format(*phase.finalists) if phase.finalists else ""
    return (
        f"{counted(settings.episodes, unit)} for each network{again}; "
        f"{settings.validation_episodes:,} to choose the champion; "
        f"{settings.test_episodes:,} to test it"
    )


def _ending(plan: Plan) -> str:
    stopping = plan.stopping
    stall = stopping.plateau and stopping.plateau.generations
    ends = {
        "at a score of {:g}": stopping.target,
        "after {:,} generations without improvement": stall,
        "at generation {:,}": stopping.generations,
        "within {:,} steps": stopping.steps,
        "after {:g} s": stopping.seconds,
    }
    found = [text.format(end) for text, end in ends.items() if end is not None]
    return ", or ".join(found) or "when you press Ctrl-C, which saves the run"
