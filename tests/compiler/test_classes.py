"""A user's own class, compiled as it is written, against that class in Python."""

from contextlib import closing
from pathlib import Path
from textwrap import indent

import class_styles as styles
import numpy as np
import pytest
from compiled_classes import difference, idle_network, spec_of

import evo
from evo.compiler.frontend import lists, python_library
from evo.compiler.program import Refusal
from evo.tasks.classes.evaluator import ClassEvaluator, ClassTask, NeedsPython
from evo.tasks.gym.spaces import interface_of

STYLES = """Microgrid Workshop Planner Explorer Board Flood Forgiving Dice Trader
    wrapped_actions_and_rewards wrapped_observations made_and_stacked"""
HEADER = """import os, socket, subprocess, sys, time
from enum import IntEnum
import numpy as np
from class_styles import Base
"""


def compiled(task, max_steps=30):
    spec = spec_of(task)
    with closing(spec.make()) as env:
        return closing(
            ClassEvaluator(ClassTask(spec, interface_of(env), max_steps), fails_fast=False)
        )


def returns(evaluator, seeds=(0,)):
    """Return what each episode pays for the action 0 throughout."""
    interface = evaluator.task.interface
    return evaluator.play(idle_network(interface), interface, seeds).returns[0].tolist()


def written(act, begin="pass", helpers=""):
    """Return the name of a class in a new file, given the bodies of its methods."""
    methods = f"def begin(self):\n super().begin()\n{indent(begin, ' ')}\n"
    methods += f"def act(self, action):\n{indent(act, ' ')}\n return 0.0\n"
    file = Path(f"own_{abs(hash((methods, helpers)))}.py")
    file.write_text(f"{HEADER}{helpers}\nclass Own(Base):\n{indent(methods, ' ')}")
    return f"{file}:Own"


@pytest.mark.filterwarnings("ignore:overflow encountered in cast")
@pytest.mark.parametrize("name", STYLES.split())
def test_a_class_in_each_coding_style_compiles_and_agrees_with_python(name, needs):
    if name == "Trader":
        needs("pandas")
    with compiled(getattr(styles, name)) as evaluator:
        assert difference(evaluator) is None


def test_logging_and_rendering_add_nothing_to_the_state():
    with compiled(styles.Chatty) as chatty, compiled(styles.Base) as plain:
        assert len(chatty.dynamics.kept) == len(plain.dynamics.kept)
        assert difference(chatty) is None


JOURNAL = """class Journal(list):
 def append(self, item): open("out", "a").close()
"""
RECORDER = """class Recorder:
 def update(self, x):
  open("out", "a").close()
"""
LOGGER = """class Logger:
 def __init__(self): self.file = sys.__stdin__
 def info(self, text):
  self.file.flush()
"""
WATCHED = """class Watched:
 def __setattr__(self, name, value): vars(self)[name] = 2 * value
"""
SCREEN = """class Screen:
 frames = 0
 def render(self): self.frames += 1
"""
SAVE = 'def save(x):\n np.save("out", x)\n return 0'


@pytest.mark.parametrize(
    ("act", "begin", "helpers", "code", "remedy"),
    [
        ('open("out", "w")', "", "", "open(", "no input or output"),
        ('with open("out", "w") as f: pass', "", "", "with open", "a file"),
        ("time.sleep(0)", "", "", "sleep", "time.sleep is not compiled"),
        ("socket.socketpair()", "", "", "socketpair", "no input or output"),
        ('subprocess.run(["true"])', "", "", "subprocess", "subprocess.run is not"),
        ('print(os.listdir("."))', "", "", "listdir", "no input or output"),
        ('np.zeros(2).tofile("out")', "", "", "tofile", "tofile"),
        ("return time.time()", "", "", "time.time", "the clock"),
        ("print(1, file=self.f)", 'self.f = open("out", "w"); self.f.close()', "", "print", "file"),
        ("self.log.append(save(self.x))", "self.log = []", SAVE, "np.save", "no input or output"),
        ("self.log.extend(save(k) for k in (1, 2))", "self.log = []", SAVE, "np.save", "output"),
        ("self.log.sort(key=save)", "self.log = [1]", SAVE, "np.save", "output"),
        ("_ = np.apply_along_axis(save, 0, np.ones(2))", "", SAVE, "apply_along", "a function"),
        ("self.log.append(1)", "self.log = Journal()", JOURNAL, "self.log", "overrides append"),
        ("self.log.append(1)", "self.log = Journal([1])", JOURNAL, "self.log", "overrides append"),
        ("self.logger.info('x')", "self.logger = Logger()", LOGGER, "flush", "no input or output"),
        (
            "self.all.append(Recorder())\nself.all[0].update(1)",
            *("self.all = []", RECORDER, "open(", "no input or output"),
        ),
        (
            "for each in self.all: each.update(1)",
            "self.all = [Recorder() for _ in range(self.np_random.integers(1, 4))]",
            *(RECORDER, "open(", "no input or output"),
        ),
        ("try: 1 / action\nexcept Exception: time.sleep(1)", "", "", "sleep", "time.sleep"),
        ("a = np.ones(2)\nnp.divide.at(a, action, 2)\nreturn a[0]", "", "", "divide", "a loop"),
        ("self.own.x = action", "self.own = Watched()", WATCHED, "self.own.x", "__setattr__"),
        ("self.s.render()\nreturn self.s.frames", "self.s = Screen()", SCREEN, "render", "frames"),
        ("try: return 1\nfinally: self.x = 0", "", "", "try", "finally"),
        ("return len(f'{self.x}')", "", "", "len(", "text is compiled only"),
        ("return {'1': 5}.get(str(action), 0)", "", "", "str(", "constants only"),
        ("return self.act(0) if action else 1", "", "", "self.act", "calls itself"),
        ("global n\nn = action", "", "", "global", "keep what changes in the state"),
        ("SEEN.append(action)", "", "SEEN = []", "SEEN", "keep it in the state"),
        ("return isinstance(A(0), A)", "", "A = IntEnum('A', {'X': 0})", "isinstance", "IntEnum"),
        ("g = f()\nreturn next(g) + next(g)", "", "def f(): yield 1", "next", "keep a list()"),
    ],
)
def test_a_refusal_names_its_line_and_a_remedy(act, begin, helpers, code, remedy):
    with pytest.raises(Refusal) as refusal, compiled(written(act, begin, helpers)):
        pass
    place, found, _ = refusal.value.obstacles[0]
    assert code in Path(place.file).read_text().splitlines()[place.line - 1]
    assert remedy in found and "\n" not in found


@pytest.mark.parametrize(
    ("act", "begin"),
    [
        pytest.param(
            "self.laps[-1].append(action)\nreturn len(self.lap)",
            "self.lap = [0] * self.np_random.integers(2); self.laps = [self.lap]",
            id="a list that reset put in a log",
        ),
        pytest.param(
            "lap = [1]\nself.laps.append(lap)\nself.laps[-1].append(2)\nreturn len(lap)",
            "self.laps = []",
            id="a list that the step put in a log",
        ),
        pytest.param(
            "self.lap.append(1)\nreturn len(self.other)",
            "self.lap = self.other = []",
            id="a log with two names",
        ),
        pytest.param(
            "lap = [1]\nself.lap = lap\nself.lap.append(2)\nreturn len(lap)",
            "self.lap = []",
            id="a log that is a local list too",
        ),
    ],
)
def test_an_update_through_an_alias_of_a_log_is_never_dropped(act, begin):
    """The class plays as Python does or is refused, without help from the comparison."""
    task = written(act, begin)
    env = spec_of(task).make()
    env.reset(seed=0)
    expected = sum(env.step(0)[1] for _ in range(30))
    try:
        with compiled(task) as evaluator:
            assert returns(evaluator) == [expected]
    except (Refusal, NeedsPython) as obstacle:
        assert "two places" in str(obstacle)


def test_an_error_that_no_clause_catches_is_left_to_python():
    act = "try: [1, 2][self.t]\nexcept KeyError: pass"
    with compiled(written(act)) as evaluator, pytest.raises(NeedsPython, match="out of range"):
        returns(evaluator)


def test_a_list_that_outgrows_its_capacity_is_recompiled_and_never_truncated():
    task = written("self.all += [1] * 20\nreturn sum(self.all)", "self.all = []")
    with compiled(task) as evaluator:
        assert evaluator.compiled.revision.room < 600
        assert returns(evaluator) == [20 * sum(range(31))]
        assert evaluator.compiled.revision.room >= 600


def test_names_that_differ_in_every_episode_need_no_new_program():
    begin = "self.jobs = [{'name': f'{self.np_random_seed}-{n}', 'pay': n} for n in range(40)]"
    with compiled(written("return self.jobs.pop()['pay']", begin)) as evaluator:
        assert returns(evaluator, (500, 501)) == [sum(range(10, 40))] * 2
        assert not evaluator.compiled.revision.seeds


def test_a_nested_list_starts_with_less_capacity_and_still_grows():
    act = "self.rows.append([0] * self.t)\nself.rows[0].append(1)\nreturn len(self.rows[0])"
    with compiled(written(act, "self.rows = []")) as evaluator:
        assert evaluator.dynamics.kept.size < 128 * 128 / 4
        assert returns(evaluator) == [sum(range(2, 32))]


def test_an_obstacle_after_a_long_loop_is_found_without_reading_all_of_the_loop(monkeypatch):
    monkeypatch.setattr("evo.compiler.frontend.context.MOST_OPERATIONS", 4000)
    lines = "\n".join(f" self.x = np.sin(self.x + n * {k})" for k in range(400))
    spec = spec_of(written(f"for n in range(9):\n{lines}\nos.getpid()"))
    with closing(spec.make()) as env, pytest.raises(Refusal, match="getpid is not compiled"):
        ClassEvaluator(ClassTask(spec, interface_of(env), 30))


def test_a_rare_reset_that_changes_a_constant_is_noticed():
    task = written("return self.pay", "self.pay = 7 if self.np_random_seed == 900 else 1")
    with compiled(task) as evaluator:
        assert returns(evaluator, (0, 900, 1)) == [30, 210, 30]


def test_an_attribute_that_only_reset_writes_is_state():
    task = written("return self.goal['x'][1]", "self.goal = {'x': [0, self.np_random_seed]}")
    with compiled(task) as evaluator:
        assert returns(evaluator, (1, 5, 77)) == [30, 150, 2310]
        assert not evaluator.compiled.revision.seeds


@pytest.mark.parametrize(
    ("act", "begin"),
    [
        ("self.clock += 1\nreturn self.clock % 2", "self.clock = 1.7e9"),
        ("self.count *= 3\nreturn self.count % 7", "self.count = 1"),
    ],
    ids=["float64", "int64"],
)
def test_a_class_is_recompiled_in_64_bits_where_32_differ_from_python(act, begin):
    with compiled(written(act, begin)) as evaluator:
        assert difference(evaluator) is None
        assert evaluator.compiled.revision.is_precise


def test_editing_the_class_a_helper_or_its_data_changes_the_result():
    found = []
    for own, helper, data in (1, 1, 1), (2, 1, 1), (2, 3, 1), (2, 3, 5):
        np.save("data.npy", np.full(40, data))
        helpers = f"def scaled(x): return {helper} * x\nDATA = np.load('data.npy')  # {data}"
        with compiled(written(f"return {own} * scaled(DATA[self.t])", "", helpers)) as evaluator:
            found += returns(evaluator)
    assert found == [30, 60, 180, 900]


def test_the_comparison_catches_a_wrong_program(monkeypatch):
    task = written("self.all.append(action)\nreturn self.all[0]", "self.all = []")
    assert evo.check(task).compiled
    monkeypatch.setitem(
        python_library._METHODS[list], "append", lambda owner, x: lists.insert(owner, 0, x)
    )
    (obstacle,) = evo.check(task).obstacles
    assert "a reward differs" in obstacle.remedy


def test_the_comparison_catches_state_that_the_compiler_cannot_see():
    task = written("return PAY[0]", "PAY[0] = self.np_random.random()", "PAY = [0.0]")
    (obstacle,) = evo.check(task).obstacles
    assert "a reward differs" in obstacle.remedy
