"""Factories for other people's environments, which are used unmodified.

`SOURCES` gives each one's GitHub owner, repository and file. Set PUBLIC_ENVIRONMENTS, or the
--folder of classes.py, to a folder that holds each repository under its owner's name. Those in
`PACKAGED`, and the old `gym` that two others import, come from third_party.txt. Where a class needs
data that its repository lacks, the data are generated here.
"""

import importlib.util
import os
import sys
import tempfile
from pathlib import Path

import gymnasium
import numpy as np

SOURCES = {
    "inventory": "Ant1Koerper/InventoryManagement/inventory_env.py",
    "arbitrage": "khaled-sawaid/battery-rl-env/envs/single_agent.py",
    "cells": "sheiang90/RL_2024/battery_env.py",
    "thesis": "Dorianvh/EOR-Thesis/agent/battery_env.py",
    "routes": "JialiZhang1016/Drone/drone_env.py",
    "lidar": "ParthZadeshwariya/RL-Drone-Navigation/drone_env.py",
    "navigation": "engdanmirea/drone-navigation-2D/drone_env.py",
    "snake": "CyronixXmenX/Snake-RL/snake_env.py",
    "gridworld": "Max8TaganskyGang/rl-gridworld/gridworld_env.py",
    "warehouse": "johnnycode8/gym_custom_env/v0_warehouse_robot_env.py",
    "sbms": "manasa-x/SBMS/battery_env.py",
    "portfolio": "Daynecc6/rl-trading/env.py",
}
PACKAGED = ["breakout", "freeway", "invaders", "stocks"]

# Some open a window as they are made.
for variable, value in {"SDL_VIDEODRIVER": "dummy", "SDL_AUDIODRIVER": "dummy"}.items():
    os.environ.setdefault(variable, value)
os.environ.setdefault("MPLBACKEND", "agg")


def module_of(name):
    owner, repository, *parts = SOURCES[name].split("/")
    path = Path(os.environ.get("PUBLIC_ENVIRONMENTS", ""), owner, *parts)
    if not path.exists():
        raise SystemExit(f"there is no {path}; it is part of {owner}/{repository} on GitHub")
    if (key := f"public_{name}") not in sys.modules:
        sys.path.append(str(path.parent))
        spec = importlib.util.spec_from_file_location(key, path)
        module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        sys.modules[key] = module
    return sys.modules[key]


def inventory():
    return module_of("inventory").InventoryManagementEnv()


def arbitrage():
    daily = 0.2 + 0.1 * np.sin(np.arange(2000) * 2 * np.pi / 48)
    prices = np.random.default_rng(0).normal(daily, 0.02)
    return module_of("arbitrage").BatteryEnv(price_series=prices.tolist())


def cells():
    return module_of("cells").BatteryEnv()


def thesis():
    import pandas as pd

    module = module_of("thesis")
    month = pd.read_csv(Path(module.__file__).parents[1] / "data/preprocessed_data_2023.csv")
    month = month.dropna().iloc[:720]
    return module.BatteryEnv(month, list(month.select_dtypes("number").columns[:8]))


class OneDuration(gymnasium.ActionWrapper):
    """A wrapper that passes on only the chosen place's duration, as the class's step expects."""

    def action(self, action):
        place, durations = action
        return place, durations[place]


def routes():
    places = np.random.default_rng(0).uniform(0, 100, (6, 2))
    config = {
        "num_locations": 5,
        "T_max": 600,
        "P_penalty": 1000,
        "weather_prob": 0.6,
        "extreme_weather_prob": 0.1,
        "T_flight_good": np.linalg.norm(places[:, None] - places, axis=2).tolist(),
        "bad_weather_delay_factor": [1.2, 1.5],
        "extreme_weather_delay_factor": [1.8, 2.5],
        "T_data_lower": [0] + [10] * 5,
        "T_data_upper": [0.1] + [60] * 5,
        "criticality": ["LC", "HC"] * 3,
    }
    return OneDuration(module_of("routes").PureDroneRoutePlanningEnv(config))


def lidar():
    return module_of("lidar").DroneEnv()


def navigation():
    return module_of("navigation").DroneNavigation(save_path=tempfile.gettempdir())


def snake():
    return module_of("snake").SnakeEnv()


def gridworld():
    return module_of("gridworld").GridWorldEnv(seed=0)


def warehouse():
    return module_of("warehouse").WarehouseRobotEnv()


def sbms():
    return module_of("sbms").BatteryEnv()


def portfolio():
    returns = np.random.default_rng(0).normal([5e-4, 0, -3e-4, 2e-4], 0.01, (500, 4))
    return module_of("portfolio").RealisticPortfolioEnv(returns)


def minatar(game):
    from minatar.gym import BaseEnv

    return BaseEnv(game, use_minimal_action_set=True)


def breakout():
    return minatar("breakout")


def freeway():
    return minatar("freeway")


def invaders():
    return minatar("space_invaders")


def stocks():
    return gymnasium.make("gym_anytrading:stocks-v0", disable_env_checker=True)
