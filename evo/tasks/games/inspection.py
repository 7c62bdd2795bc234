"""Inspect a PettingZoo game in a worker, where a hang or a crash is caught."""

from contextlib import closing
from dataclasses import replace

from ..failures import users_code
from ..gym.episodes import GymnasiumScorer
from ..gym.trial import NO_SEED
from ..parallel.jobs import Heartbeat
from .asymmetric import AsymmetricGame
from .pettingzoo import game_layers
from .teams import Verdict, judge_players


def inspect_game(scorer: GymnasiumScorer, heartbeat: Heartbeat) -> Verdict | None:
    """Return whether the players are a team, or None if `team` is set or the task is no game."""
    spec = scorer.spec
    heartbeat.calling(NO_SEED)
    try:
        env = replace(spec, team=False).make()
    except (Exception, SystemExit):
        return None  # the run will hit the error again, and report it
    with users_code("a trial of the environment"), closing(env):
        if not game_layers(env):
            return None
        game = env.unwrapped.game  # type: ignore[attr-defined]
        if isinstance(game, AsymmetricGame):
            game.refuse_large_offsets(heartbeat.calling)
        if spec.team is not None:
            return None
        return judge_players(game, spec.max_steps, heartbeat.calling)
