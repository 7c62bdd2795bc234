import io
import json
import os
import pickle
import re
import sys
from itertools import pairwise, product
from pathlib import Path
from types import SimpleNamespace
from xml.etree import ElementTree

import gymnasium
import numpy as np
import pytest
from archive_envs import write_archive
from gymnasium.spaces import Box, Dict, Discrete
from helpers import python, small_run
from matplotlib.figure import Figure
from PIL import Image

import evo
from evo.api.pictures import play
from evo.network.interface import Interface
from evo.network.layout import Layout
from evo.report import film
from evo.report.archive_plot import archive_picture
from evo.report.curves import Curves, pooled
from evo.report.diagrams.layering import Layering
from evo.report.diagrams.live_graph import LiveGraph
from evo.report.diagrams.ports import input_names
from evo.report.diagrams.sensitivity import sensitivities
from evo.report.fitness_plot import fitness_picture
from evo.report.progress import Progress
from evo.run.records import Record
from evo.run.store.directory import RunDirectory
from evo.tasks.gym.spaces import interface_of
from evo.toml_text import as_toml

NASTY = '_$\\x{$ "a"\n\x1b[31m*/'
SPELT_OUT = '_$\\x{$ "a"\\n\\x1b[31m*/'


def records(scores):
    return [Record(n, s, s, s, s, s, 3, 10 * n, 0, n / 2) for n, s in enumerate(scores, 1)]


def curves(scores=(1, 2), name="run", **settings):
    return Curves.of(name, records(scores), {}, {"task": "T", "strategy": "ga"} | settings)


def wired(interface, hidden, links, **info):
    """`links` maps (source, target) to a weight, in the numbering of `Policy.weights`."""
    policy = evo.Policy(
        np.zeros(Layout(interface.inputs, hidden, interface.outputs).shape, np.float32),
        interface,
        info,
    )
    for place, weight in links.items():
        policy.weights[place] = weight
    return policy


def between(observations, actions, memory=0):
    spaces = SimpleNamespace(observation_space=observations, action_space=actions)
    return interface_of(spaces, memory)


def champion_of(task, env=None, memory=0, **settings):
    interface = interface_of(env or gymnasium.make(task), memory)
    links = {(0, target): 1 for target in range(interface.outputs)}
    wired(interface, 0, links, task=as_toml({"task": task, **settings})).save("champion")
    return "champion"


def texts(figure):
    return [text.get_text() for text in figure.findobj(lambda found: hasattr(found, "get_text"))]


def test_seeds_become_a_median_in_which_an_ended_run_keeps_its_score():
    runs = [curves(scores, seed=n) for n, scores in enumerate([[0, 9], [1, 2, 3], [2, 4, 20]])]
    (pool,) = pooled(runs)
    seconds, (lower, median, upper) = pool.quartiles("seconds", "validation")
    assert (seconds.tolist(), median.tolist()) == ([0.5, 1, 1.5], [1, 4, 9])
    assert (lower[-1], upper[-1]) == (6, 14.5)


def test_settings_are_labelled_by_what_differs():
    runs = [
        curves(seed=0, split_seed=0, add_rate=0.1, hidden=4),
        curves(seed=1, split_seed=1, add_rate=0.1, hidden=4),
        curves(seed=0, split_seed=0, add_rate=0.2, hidden=4),
        curves(seed=0, split_seed=0, strategy="cma", sigma=1, hidden=4),
    ]
    labels = [pool.label for pool in pooled(runs)]
    assert labels == ["ga, add_rate 0.1 (2 seeds)", "ga, add_rate 0.2", "cma"]
    alike = [curves(name=NASTY, seed=0), curves(name="b", seed=0)]
    picture = fitness_picture(alike, "evaluations")
    assert [text.get_text().strip() for text in picture.legends[0].texts] == [SPELT_OUT, "b"]
    ElementTree.fromstring(picture.encoded("svg"))


def test_a_long_history_is_thinned_but_keeps_its_ends():
    scores, _ = fitness_picture([curves(range(100_000))], "generations").axes
    assert max(len(line.get_xdata()) for line in scores.lines) <= 2000
    assert scores.lines[-1].get_xydata()[[0, -1]].tolist() == [[1, 0], [100_000, 99_999]]


def test_a_live_run_is_plotted_with_its_tables(evolve):
    run = RunDirectory(Path())
    run.write_history(records([-np.inf, 1, 2]))
    run.history.write_text(run.history.read_text() + "4,3.")
    write_archive({"fitness": [1], "low_0": [2], "high_0": [2]})
    run.front.write_text("links,validation,score,standard_error,file\n2,5,4,0.5,front/2\n")
    run.plot.write_text("old")
    assert evolve("plot", ".", "--x", "seconds").out == "fitness.png\n"
    for name in ("fitness", "archive", "front"):
        assert np.array(Image.open(f"{name}.png")).std() > 0
    assert "against evaluations" in evolve("plot", ".", "--x", "steps").err


def test_an_archive_is_projected_onto_the_best_of_each_pair():
    cells = np.array([[0, 0, 0], [0, 0, 1], [2, 1, 1]])
    columns = {"fitness": [5, 7, 1]}
    for axis, lows in enumerate(cells.T):
        columns |= {f"low_{axis}": lows / 10, f"high_{axis}": (lows + 1) / 10}
    write_archive(columns)
    first, second, *_ = archive_picture(Path("archive.csv"), {}).axes
    assert first.images[0].get_array().tolist() == [[7, None, None], [None, None, 1]]
    assert second.images[0].get_array().tolist() == [[5, None, None], [7, None, 1]]


def test_dead_parts_are_left_out_even_through_the_memory():
    # Sources: inputs 0-2, cells 3-4, hidden 5-6. Targets: hidden 0-1, output 2, cells 3-4.
    links = {(3, 2): 1, (0, 0): 1, (5, 3): 1, (1, 4): 1, (4, 4): 1, (2, 1): 1}
    graph = LiveGraph.of(wired(Interface.of_vectors(3, 1, 2), 2, links))
    assert list(graph.inputs.values()) == ["input[0]", "memory[0]"]
    assert list(graph.outputs.values()) == ["output", "memory[0]"]
    assert (graph.hidden, graph.link_count) == (1, 3)


def test_layers_are_untangled_and_links_pass_clear_of_nodes():
    links = {(0, 2): 1, (1, 1): 1, (2, 0): 1, (3, 4): 1, (4, 5): 1, (5, 3): 1, (1, 5): 1}
    layering = Layering(LiveGraph.of(wired(Interface.of_vectors(3, 3), 3, links)))
    assert layering.crossings() == 0
    assert len(layering.layers[1]) == 4
    assert np.diff([layering.heights[stop] for stop in layering.layers[1]]).min() > 0.69


def test_show_escapes_names_and_refuses_to_overwrite_a_file(evolve):
    interface = between(Dict({NASTY: Box(0, 1, (2,)), "door": Discrete(2)}), Discrete(2), 1)
    policy = wired(interface, 0, {(1, 0): 1, (3, 1): -1}, name=NASTY)
    assert input_names(policy) == [
        f"{NASTY}[0]",
        f"{NASTY}[1]",
        "door = 0",
        "door = 1",
        "memory[0]",
    ]
    assert {SPELT_OUT, f"{SPELT_OUT}[1]", "door = 1", "action = 0"} <= set(texts(policy.draw()))
    policy.save("champion")
    Path("it.svg").write_text("mine")
    assert "--force" in evolve("show", "champion", "--out", "it.svg").err
    assert Path("it.svg").read_text() == "mine"
    shown = evolve("show", "champion", "--out", "it.svg", "--force").out
    assert f" = observation[{NASTY!r}][1]  # {SPELT_OUT}[1]\n" in shown
    assert "\x1b" not in shown
    ElementTree.parse("it.svg")
    assert ".png or .svg or .pdf" in evolve("show", "champion", "--out", "it.pgn").err


def test_a_large_network_is_a_matrix_that_loses_no_link_beside_its_ranked_inputs():
    links = {(source, 0): 0.1 for source in range(1500)} | {(1000, 0): -5}
    ranking, matrix, _ = wired(Interface.of_vectors(1500, 1), 0, links).draw().axes
    (image,) = matrix.images
    assert len(image.get_array()) <= 600
    assert image.get_array().min() == -5
    assert ranking.get_yticklabels()[0].get_text() == "input[1000]"
    assert "Sobol index" in ranking.get_xlabel()


def test_a_layered_network_of_300_links_is_a_graph_with_far_fewer_crossings(monkeypatch):
    random, layers = np.random.default_rng(0), np.split(np.arange(93), [17, 57, 87])
    pairs = [
        (source, target - 17)
        for sources, targets in pairwise(layers)
        for source, target in product(sources, targets)
    ]
    links = {pairs[n]: random.normal() for n in random.choice(len(pairs), 300, replace=False)}
    policy = wired(Interface.of_vectors(17, 6), 70, links)
    (axes,) = policy.draw().axes
    assert {"input[16]", "h0", "output[5]"} <= set(texts(axes)) and not axes.images
    widths = axes.collections[0].get_linewidths()
    assert max(widths) > 3 * np.median(widths)
    ordered = Layering(LiveGraph.of(policy)).crossings()
    monkeypatch.setattr("evo.report.diagrams.layering._SWEEPS", 0)
    assert ordered < 0.7 * Layering(LiveGraph.of(policy)).crossings()


def test_the_sensitivities_of_a_linear_network_are_its_shares_of_the_variance():
    interface = Interface.of_vectors(4, 1)
    interface = interface.replaced(scaling=np.float32([[5, 0, 9, 0], [100, 1, 0.01, 1]]))
    policy = wired(interface, 0, {(0, 0): 1, (1, 0): -3, (2, 0): 2})
    names, shares = zip(*sensitivities(policy, LiveGraph.of(policy)), strict=True)
    assert names == ("input[1]", "input[2]", "input[0]")
    assert shares == pytest.approx([9 / 14, 4 / 14, 1 / 14], rel=0.12)


def test_a_large_weight_that_cannot_change_the_choice_does_not_matter():
    interface = between(Dict({"door": Discrete(3), "noise": Box(-1, 1, (1,))}), Discrete(2))
    policy = wired(interface, 0, {(0, 0): 1, (1, 1): 1, (2, 1): 1, (3, 0): 50, (3, 1): 50})
    found = sensitivities(policy, LiveGraph.of(policy))
    assert found == [("door", pytest.approx(1, abs=0.1)), ("noise", 0)]


def test_a_result_is_drawn_even_after_pickling_and_replays_a_held_out_episode():
    result = small_run(test_episodes=1, max_steps=6)
    assert isinstance(result.plot("steps"), Figure)
    Path("result").write_bytes(pickle.dumps(result))
    load = "import pickle; result = pickle.load(open('result', 'rb'))"
    assert "PNG" in python(f"{load}; result.plot(); print(result.policy.draw()._repr_png_()[:4])")
    assert play(result.out, out="a.gif").score == pytest.approx(result.score)
    assert Image.open("a.gif").convert("RGB").getpixel((0, 0)) == (255, 255, 255)


class Lamp(gymnasium.Env):
    """It brightens with each step, and accepts no action outside its space."""

    observation_space = Box(-np.inf, np.inf, (1,))
    action_space = Box(np.float32([2, -np.inf, 5]), np.float32([3, -7, np.inf]))

    def reset(self, *, seed=None, options=None):
        self.steps = 0
        return np.float32([seed]), {}

    def step(self, action):
        assert action in self.action_space
        self.steps += 1
        return np.float32([(-9) ** (self.steps % 9)]), 1, False, False, {}


class Undeclared(Lamp):
    def render(self):
        if self.render_mode == "rgb_array":
            return np.full((2, 30, 3), min(20 * self.steps, 255), np.uint8)


class Declared(Undeclared):
    metadata = {"render_modes": ["rgb_array"], "render_fps": 25}  # noqa: RUF012


class SetUpEarly(Declared):
    def __init__(self, render_mode=None):
        self.render = super().render if render_mode else None


@pytest.mark.parametrize("kind", ["Undeclared", "Declared", "SetUpEarly"])
def test_a_users_environment_is_filmed(evolve, kind):
    champion = champion_of(f"{__name__}:{kind}", Lamp(), memory=1)
    done = evolve("play", champion, "--out", "a.gif", "--seed", 7, "--max-steps", 9, "--json")
    assert json.loads(done.out).items() >= {"score": 9, "steps": 9, "seed": 7}.items()
    assert f"importing {__name__}" in done.err
    assert Image.open("a.gif").n_frames == 10
    assert "--force" in evolve("play", champion, "--out", "a.gif").err


@pytest.mark.parametrize("name", ["DoublePole", "DoublePoleNoVelocity", "CartPoleSwingUp", "Maze"])
def test_the_built_in_environments_render_moving_frames(name):
    task = f"evo_envs:evo/{name}-v0"
    play(champion_of(task), out="a.gif", max_steps=8)
    assert Image.open("a.gif").n_frames > 1


def test_a_long_episode_is_filmed_to_its_end_in_few_frames(monkeypatch):
    monkeypatch.setattr(film, "_MOST_FRAMES", 8)
    steps, seen = iter(range(1000)), []

    def frame():
        seen.append(999 - steps.__length_hint__())
        return np.full((2, 30, 3), seen[-1] // 4, np.uint8)

    content, speed = film.gif_of(steps, frame, 25)
    assert speed == 256 / 25 / 0.08
    Path("a.gif").write_bytes(content)
    gif = Image.open("a.gif")
    assert gif.n_frames <= 8
    assert len(seen) < 50
    gif.seek(gif.n_frames - 1)
    assert gif.convert("L").getpixel((0, 0)) == 999 // 4


def test_play_names_the_remedy_for_each_thing_that_it_lacks(evolve, monkeypatch):
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "SDL_VIDEODRIVER"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(sys, "platform", "linux")
    blind = champion_of(f"{__name__}:Lamp", Lamp())
    assert "--out FILE.gif" in evolve("play", blind).err
    assert "in .gif" in evolve("play", blind, "--out", "a.mp4").err
    assert "have its render() return" in evolve("play", blind, "--out", "a.gif").err
    assert "other spaces" in evolve("play", blind, "--out", "a.gif", "--set=task=Acrobot-v1").err
    assert "fitness function" in evolve("play", champion_of("f:f", Lamp(), inputs=1)).err
    monkeypatch.setitem(sys.modules, "pygame", None)
    assert ".[play]" in evolve("play", champion_of("CartPole-v1"), "--out", "a.gif").err
    assert not Path("a.gif").exists()
    assert "SDL_VIDEODRIVER" not in os.environ


def test_a_window_shows_each_step_until_it_is_closed(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    import pygame

    shown = []

    def flip():
        shown.append(pygame.display.get_surface().get_at((0, 0)).r)
        if len(shown) == 3:
            pygame.event.post(pygame.event.Event(pygame.QUIT))

    monkeypatch.setattr(pygame.display, "flip", flip)
    assert play(champion_of(f"{__name__}:Declared", Lamp())).steps == 2
    assert shown == [0, 20, 40]


def test_a_log_gets_plain_lines_and_fewer_as_hours_pass(monkeypatch, capsys):
    monkeypatch.setenv("FORCE_COLOR", "1")
    clock = SimpleNamespace(monotonic=lambda: 0)
    monkeypatch.setattr("evo.report.progress.time", clock)
    with Progress(True) as progress:
        progress.announce(NASTY)
        for record in records(range(3600)):
            clock.monotonic = lambda record=record: 2 * record.generation
            progress.generation(record, None)
    first, *lines = capsys.readouterr().err.splitlines()
    assert first == SPELT_OUT
    assert all(re.fullmatch(r"generation [ -~]+", line) for line in lines)
    assert 20 < len(lines) < 100


def test_a_terminal_gets_a_live_line_only_once_the_run_has_lasted(monkeypatch):
    terminal = io.StringIO()
    terminal.isatty, clock = lambda: True, SimpleNamespace(monotonic=lambda: 0)
    monkeypatch.setattr("evo.report.progress.time", clock)
    monkeypatch.setattr(sys, "stderr", terminal)
    monkeypatch.setenv("TERM", "xterm")
    first, second = records([1, 2])
    with Progress(True) as progress:
        progress.generation(first, None)
        assert terminal.getvalue() == "starting\r"
        clock.monotonic = lambda: 1
        progress.generation(second, None)
        progress.note("[bold] a note")
    assert "generation 2" in terminal.getvalue() and "[bold] a note\n" in terminal.getvalue()


def test_a_notebook_gets_one_line_that_ends_up_to_date(monkeypatch, capsys):
    cells = []

    def display(content, **_):
        cells.append(content)
        return SimpleNamespace(update=lambda new, raw: content.update(new))

    shell = SimpleNamespace(kernel=None)
    monkeypatch.setitem(sys.modules, "IPython", SimpleNamespace(get_ipython=lambda: shell))
    monkeypatch.setitem(sys.modules, "IPython.display", SimpleNamespace(display=display))
    with Progress(True) as progress:
        for record in records(range(50)):
            progress.generation(record, None)
    assert [cell["text/plain"][:13] for cell in cells] == ["generation 50"]
    assert not capsys.readouterr().err


def test_show_draws_a_run_again_but_keeps_a_file_beside_a_champion(evolve, search_only):
    small_run(out="run", generations=1).policy.save("mine.safetensors")
    for kept in "run/network.png", "mine.png":
        Path(kept).write_text("old")
    assert evolve("show", "run").status == 0 and Path("run/network.png").stat().st_size > 1000
    assert "--force" in evolve("show", "mine.safetensors").err
    assert Path("mine.png").read_text() == "old"
