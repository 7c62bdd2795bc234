"""Open the task of a fitness function."""

from ...errors import UsageError
from ...network.interface import Interface
from ..gym.spec import Source
from ..parallel.agreement import CheckedPool
from ..parallel.choose import chosen_pool, require_local
from ..parallel.jobs import PooledEvaluator, Rules
from ..settings import TaskSettings
from ..task import BEHAVIOURS, Evaluator, Listener, Task
from ..traits import Cost, Kind, Traits
from .evaluator import BatchedEvaluator, FunctionScorer
from .one_world import OneWorldEvaluator

_STALL_TIMEOUT = 600  # seconds
_FOR_ENVIRONMENTS = (
    *("env_kwargs", "test_env_kwargs", "wrappers", "max_steps", "picture_size"),
    *("opponent", "team", "evaluator", "body"),
)


def function_task(settings: TaskSettings, listener: Listener) -> Task:
    """Build the task of a fitness function, and refuse the settings of an environment."""
    if settings.batched or settings.together:
        require_local("a batched function" if settings.batched else "one world", settings)
    fitness = Source(settings.task)
    if not (settings.inputs and settings.outputs and callable(fitness.value)):
        raise UsageError(
            "inputs, outputs, batched and together describe a fitness function; give one, with "
            "both inputs and outputs, or leave them out"
        )
    for name in _FOR_ENVIRONMENTS:
        if getattr(settings, name) != getattr(TaskSettings(), name):
            raise UsageError(f"{name} is for environments, not for a fitness function; remove it")
    if settings.descriptors not in (None, "task"):
        source = "robot" if settings.descriptors in BEHAVIOURS else "observation"
        raise UsageError(
            f"a function has no {source} to take descriptors from; return them instead"
        )
    interface = Interface.of_vectors(settings.inputs, settings.outputs, settings.memory or 0)
    if settings.together:
        world = OneWorldEvaluator(fitness, settings.descriptors, settings.population or 0)
        return Task(settings.task_name, Traits(Kind.FUNCTION, Cost.PYTHON, interface), world, world)
    cost = Cost.ON_DEVICE if settings.batched else Cost.PYTHON
    evaluator: Evaluator = BatchedEvaluator(fitness, settings.descriptors)
    if not settings.batched:
        scorer = FunctionScorer(fitness)
        workers = chosen_pool(scorer, settings, _STALL_TIMEOUT, listener)
        pool = CheckedPool(workers, scorer, listener, is_local=not settings.scheduler)
        evaluator = PooledEvaluator("function", pool, Rules(descriptors=settings.descriptors))
    traits = Traits(Kind.FUNCTION, cost, interface, deterministic=None)
    return Task(settings.task_name, traits, evaluator, evaluator)
