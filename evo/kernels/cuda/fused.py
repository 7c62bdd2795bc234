"""Put a network and a compiled environment together, as the source of one CUDA C kernel."""

import math
from typing import NamedTuple

from ...compiler import cuda_c, lanes
from ...compiler.abi import CUT, ENDED, MASKED, OVER, REWARD, SCALING, WAITING
from ...compiler.environment import Dynamics
from ...compiler.ir import FLOAT32, Space, room_to_recurse
from ..architecture import Architecture
from ..transitions import GOES_ON, NO_STEP, TERMINAL
from .libraries import THREADS_PER_BLOCK
from .network import Network, network_for
from .text import WARP, constants, included, namespace

# The most operations in a light step. A heavier step needs the registers that would hold genes, and
# is too costly to repeat in each thread of a team.
LIGHT_STEP = 2000
# The driver reserves local memory for every thread that the card can hold, 270,000 on an H100.
MOST_LOCAL_WORDS = 512
_OPERATIONS_PER_GENE = 8  # how many operations on registers take as long as reading one gene


class Fused(NamedTuple):
    name: str
    source: str
    network: Network
    work: int  # an estimate for one row or step, in genes read
    room: int = 0  # the words of global memory that each job needs as working space
    rival: Network | None = None

    @property
    def block(self) -> int:
        return _block(self.network)


def for_rows(architecture: Architecture) -> Fused:
    network = network_for(architecture, may_hold=False, may_team=False)
    source = _head(network) + constants(RESULTS=architecture.results) + included("forward")
    return Fused("forward", source, network, len(network.order))


def for_episodes(
    name: str, dynamics: Dynamics, architecture: Architecture, rivals: Architecture
) -> Fused:
    """Write the kernel that plays episodes, whose `name` is "rollouts" or "collect"."""
    _, *entries = dynamics.functions
    module, players = cuda_c.Module(entries, dynamics.kept.tolist()), dynamics.rules.players
    memory = dynamics.sizes[Space.MEMORY] if module.uses_memory else 1
    scratch = max(1, dynamics.sizes[Space.SCRATCH])
    nodes = sum(own.inputs + own.targets for own in (architecture, rivals)[:players])
    global_memory = memory * (module.uses_memory and memory + nodes > MOST_LOCAL_WORDS)
    room = global_memory + scratch * (not module.is_inlined)
    with room_to_recurse():
        cost = int(sum(lanes.cost(function.body, 1) for function in entries))
    is_light = cost <= LIGHT_STEP and not room and players == 1
    # Only rollouts use teams of threads. In "collect", a learner's environments share its weights,
    # so a warp already reads each weight only once.
    network = network_for(architecture, is_light, is_light and name == "rollouts")
    rival = network_for(rivals, may_hold=False, may_team=False)
    source = (
        _head(network)
        + namespace("rival", rival.source)
        + constants(REWARD=REWARD, OVER=OVER, WAITING=WAITING, MASKED=MASKED, PLAYERS=players)
        + constants(NO_STEP=NO_STEP, GOES_ON=GOES_ON, TERMINAL=TERMINAL, ENDED=ENDED, CUT=CUT)
        + constants(REPORTED=dynamics.reported, DESCRIBED=dynamics.described)
        + constants(PRIVILEGED=dynamics.rules.privileged)
        + constants(FIXED=len(module.fixed), MEMORY=memory, SCRATCH=scratch, ROOM=room)
        + constants(GLOBAL_MEMORY=global_memory, KEPT=len(dynamics.kept))
        + constants(MEMORY_STRIDE=WARP if global_memory else 1)
        + constants(SCRATCH_STRIDE=1 if module.is_inlined else WARP)
        + constants(SHARED=SCALING + 2 * dynamics.inputs)
        + f"#define INFINITE {cuda_c.literal(math.inf, FLOAT32)}\n"
        + namespace("program", module.text)
        + included("episode")
        + included(name)
    )
    work = players * (len(network.order) + cost // _OPERATIONS_PER_GENE)
    return Fused(name, source, network, work, room, rival)


def _head(network: Network) -> str:
    return constants(WARP=WARP, BLOCK=_block(network)) + namespace("own", network.source)


def _block(network: Network) -> int:
    return WARP if network.team > 1 else THREADS_PER_BLOCK
