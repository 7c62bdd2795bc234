"""Check a run's compiled code against its Python, and move the run to Python if they disagree.

The checks come at fixed generations, and depend only on the seed and the champion. A move to Python
is saved only once the next generation is complete. Until then the checkpoint holds the compiled
run, and a resume would repeat the same check and the same move.
"""

import time
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from functools import partial
from typing import Any

import numpy as np

from ..arrays import Array
from ..checks import checks_of
from ..errors import UsageError
from ..network.interface import MASK_KEY
from ..network.policy import Policy
from ..network.population import Population
from ..tasks.choose import open_task
from ..tasks.classes.comparison import ClassComparison
from ..tasks.classes.original import apart
from ..tasks.compiled.comparison import EPISODES, Comparison
from ..tasks.task import Task, trial_genes
from .config.request import checked_request
from .config.resuming import CHANGEABLE
from .config.settings import BodySettings, PpoSettings, Settings
from .loop.evolution import Evolution
from .loop.scoring import episode_seeds
from .records import Observer, Record
from .setup import blank_evolution, started_from
from .store.earlier_run import EarlierRun

_EARLY_CHECKS, _CHECK_PERIOD = (4, 16, 64), 256  # in generations
# Weight scales of the networks checked before there is a champion; 0 gives random play.
_TRIAL_WEIGHTS = 0, 0.3
# If the user gave one of these, the run keeps its strategy when it moves to Python.
_SEARCH_SETTINGS = {
    "population",
    "finalists",
    "finalist_episodes",
    "tune_every",
    "tuned",
    "polish_after",
}
_DONE = "threshold", "patience"  # the reasons to stop that rest on the champion's score
# The speed measurement plays this many compiled episodes of at most this many steps, and this many
# steps in Python.
_TIMED_EPISODES, _TIMED_LENGTH, _TIMED_PYTHON_STEPS = 8, 200, 24
# The timed population grows until it takes this many CPU-seconds, or has this many genes.
_TIMED_SECONDS, _MOST_TIMED_GENES = 0.001, 2**20


class CompiledCheck:
    """The checks of one run. For a task that is not compiled, they all pass."""

    def __init__(self, observer: Observer) -> None:
        self._observer, self._opened = observer, ExitStack()
        # The generation of the latest check, and any disagreement that it found.
        self._latest: tuple[int, str | None] | None = None

    def reason_to_stop(self, evolution: Evolution, history: list[Record]) -> str | None:
        """Return the reason to stop, ignoring any based on scores if the compiled code is wrong."""
        reason = evolution.reason_to_stop(history)
        if reason in _DONE and self._disagreement(evolution):
            return evolution.exhausted_budget(history)
        return reason

    def next_evolution(self, evolution: Evolution) -> Evolution:
        """Return what runs the next generation: this evolution, or its successor in Python.

        Raises: UsageError if compiled code and Python disagree, and `evaluator` is "compiled".
        """
        generation = evolution.judge.generation
        is_due = generation in _EARLY_CHECKS or generation % _CHECK_PERIOD == 0
        was_checked = self._latest and self._latest[0] == generation
        if not ((is_due or was_checked) and (found := self._disagreement(evolution))):
            return evolution
        return self.moved_to_python(evolution, found)

    def moved_to_python(self, evolution: Evolution, cause: str) -> Evolution:
        """Return an evolution that goes on in Python.

        Raises: UsageError if the user asked for the compiled evaluator.
        """
        problem = f"the compiled form of {evolution.task.name} differs from its Python: {cause}"
        if evolution.task.traits.is_compiled_class:
            problem = f"{evolution.task.name} cannot stay compiled: {cause}"
        if evolution.settings.evaluator == "compiled":
            hint = ", or keep the state's numbers small enough for float32"
            hint = "" if evolution.task.traits.is_compiled_class else hint
            raise UsageError(f"{problem}; use the gymnasium evaluator{hint}")
        kept = ", and its body evolves no further" * (evolution.settings.body is True)
        self._observer.note(
            f"warning: {problem}; the run goes on in Python, which is far slower{kept}"
        )
        return self._in_python(evolution)

    def report(self, evolution: Evolution) -> None:
        """Warn if the compiled code and its Python disagree on the final champion's episodes."""
        if evolution.judge.champion and (found := self._disagreement(evolution)):
            self._observer.note(
                f"warning: the champion may exploit a flaw of the compiled code: {found}. The "
                "reported score is Python's; to go on there, use --from with --evaluator gymnasium"
            )

    def close(self) -> None:
        """Close the task that was opened in Python, if any."""
        self._opened.close()

    def _disagreement(self, evolution: Evolution) -> str | None:
        task, generation = evolution.task, evolution.judge.generation
        if not (isinstance(task, Task) and task.comparison):
            return None
        if not (self._latest and self._latest[0] == generation):
            self._latest = generation, _compared(task.comparison, evolution)
        return self._latest[1]

    def _in_python(self, old: Evolution) -> Evolution:
        """Plan the run again for Python. It starts from the champion, which it validates anew."""
        leader, generation = _leader_of(old), old.judge.generation
        request = _request_for_python(old.settings, leader)
        task = open_task(request, self._observer, earlier=old.judge.interface.observations)
        self._opened.callback(task.close)
        if leader:
            new = started_from(EarlierRun(leader, _ancestors(old, leader)), request, task)
        else:
            new = blank_evolution(request, task)
        new.judge.generation = new.judge.changed_at = generation
        for name in ("evaluations", "env_steps", "note", "opponents"):
            setattr(new.judge, name, getattr(old.judge, name))
        return new


def measured_speeds(evolution: Evolution) -> tuple[float, float] | None:
    """Return the steps per CPU-second of a task when compiled and in Python, if it is compiled.

    Both play a random network of the run's size. The compiled figure includes that network, and
    Python's counts only `step`. The timing works on copies, so the search never depends on it.
    """
    if not (isinstance(task := evolution.task, Task) and (comparison := task.comparison)):
        return None
    layout, interface = evolution.method.layout, evolution.judge.interface
    genome = _TRIAL_WEIGHTS[-1] * trial_genes(layout, 1)[0]
    seeds = episode_seeds(evolution.settings.seed, "training", _TIMED_EPISODES)
    kernel: Any = comparison.evaluator
    make: Callable[[], Any]
    if isinstance(comparison, ClassComparison):
        kernel = kernel.compiled  # unlike the evaluator around it, this never recompiles
        make = partial(kernel.original.made, 0)
    else:
        make = comparison.make_original or kernel.env.make
    with suppress(Exception):  # the run will hit any fault in the task too, and report it
        compiled = _compiled_speed(kernel.cut_short(_TIMED_LENGTH), genome, evolution, seeds)
        with apart(), closing(make()) as env:
            policy = Policy(genome, interface, layers=layout.layers)
            return compiled, _python_speed(env, policy, seeds[0])
    return None


def _compiled_speed(kernel: Any, genome: Array, evolution: Evolution, seeds: range) -> float:
    """Play more and more copies of a network, until that takes long enough to be timed."""
    device, layout, copies = evolution.device, evolution.method.layout, 1
    kernel.face(None)

    def timed(networks: Population) -> tuple[float, int]:
        began = time.process_time()
        steps = device.to_host(kernel.play(networks, evolution.judge.interface, seeds).steps)
        return time.process_time() - began, int(steps.sum())

    while True:
        networks = Population(layout, device.xp.asarray(np.repeat([genome], copies, 0)), device)
        seconds, steps = timed(networks)
        if seconds > _TIMED_SECONDS:  # perhaps only because it loaded a kernel or started threads
            seconds = min(seconds, timed(networks)[0])
        if seconds > _TIMED_SECONDS or networks.genes.size > _MOST_TIMED_GENES:
            return steps / seconds
        copies *= 4


def _python_speed(env: Any, policy: Policy, seed: int) -> float:
    """Time single steps, and go by their median, which a busy machine does not inflate."""
    durations, is_over = [], True
    for step in range(_TIMED_PYTHON_STEPS):
        if is_over:
            observation, info = env.reset(seed=seed + 4 * step)
        action, began = policy(observation, info.get(MASK_KEY)), time.perf_counter()
        observation, _, is_terminated, is_truncated, info = env.step(action)
        durations.append(time.perf_counter() - began)
        is_over = is_terminated or is_truncated
    return 1 / float(np.median(durations))


def _compared(comparison: Comparison | ClassComparison, evolution: Evolution) -> str | None:
    """Compare along the champion's episodes or, before there is one, those of trial networks."""
    layout, generation = evolution.plan.layout, evolution.judge.generation
    # Use training seeds, so that the test episodes stay unseen. Using the run's own layout avoids
    # compiling another kernel.
    seeds = episode_seeds(evolution.settings.seed, "training", EPISODES, generation)
    disagreement = _with_body(comparison, evolution)
    if champion := evolution.judge.champion:
        network = evolution.judge.network_of(champion.policy)
        return disagreement(network, evolution.judge.interface, seeds, is_exploring=False)
    for scale in _TRIAL_WEIGHTS:
        network = Population._of(scale * trial_genes(layout, 1)[0], layout, evolution.device)
        if found := disagreement(network, evolution.judge.interface, seeds, is_exploring=True):
            return found
    return None


def _with_body(
    comparison: Comparison | ClassComparison, evolution: Evolution
) -> Callable[..., str | None]:
    """Return the comparison's `disagreement`, for the champion's body or else the run's."""
    judge = evolution.judge
    if not (body := judge.champion.policy.body if judge.champion else judge.body):
        return comparison.disagreement
    from ..tasks.bodies.evaluator import disagreement_with  # it needs the mujoco extra

    assert isinstance(comparison, Comparison)
    return partial(disagreement_with, body, evolution.task.workshop.spec, comparison)


def _leader_of(evolution: Evolution) -> Policy | None:
    """Return the champion or, before the first generation, any network that was inherited."""
    return evolution.judge.champion.policy if evolution.judge.champion else evolution.inherited


def _ancestors(evolution: Evolution, leader: Policy) -> Array:
    """Return the genes to go on from: the leader's, and then those of the search's survivors."""
    genes = [leader.genome[None]]
    if "parents" in evolution.state and evolution.method.layout == evolution.plan.layout:
        genes.append(evolution.device.to_host(evolution.state["parents"]))
    return np.concatenate(genes)


def _request_for_python(settings: Settings, leader: Policy | None) -> Settings:
    """Return what the user asked for, without the budgets that were chosen for compiled code."""
    values = vars(settings.strategy_class.Options(**settings.options)) | vars(settings)
    kept = {*settings.named, *CHANGEABLE}
    # Keep the strategy that `auto` chose in two cases. With descriptors, `auto` would not choose an
    # archive again, as only compiled code is known to give them. And a search setting that the user
    # gave may apply only to this strategy.
    if settings.descriptors or settings.named & {*_SEARCH_SETTINGS, *settings.options}:
        kept |= {"strategy", "descriptors", "tune_every"}
    # For MAP-Elites, keep the strategy's options but drop the PPO settings. PPO can train networks
    # for an archive only on a compiled robot, so the planner would refuse those settings in Python.
    if settings.descriptors:
        kept = (kept | settings.options.keys()) - {"tune_every", "tuned", *checks_of(PpoSettings)}
    given = {name: values[name] for name in kept if values[name] is not None}
    if leader:  # skip the linear warm start, which would ignore the leader
        given = {**given, **leader.layout.hidden_nodes, "opening": 0}
    if settings.body:  # freeze the body, since MuJoCo is far too slow to evolve it
        given = {n: v for n, v in given.items() if n not in checks_of(BodySettings)}
        given["body"] = "keep"
    return checked_request(given | {"evaluator": "gymnasium"})
