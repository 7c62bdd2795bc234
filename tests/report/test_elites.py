"""Playing, scoring, exporting and drawing the elites of an archive."""

import json
import runpy
from pathlib import Path

import numpy as np
import onnx
import pytest
from archive_envs import darts_archive, write_archive
from helpers import small_run
from PIL import Image

import evo
from evo.cli.assignments import keywords
from evo.report.archive import Archive
from evo.report.archive_plot import archive_picture
from evo.report.contact_sheet import sheet_of, tile_of

pytestmark = pytest.mark.usefixtures("no_workers")


@pytest.mark.parametrize(
    ("typed", "meant"), [("feet", "feet"), ("0", [0]), ("0, 1", [0, 1]), ("[2,3]", [2, 3])]
)
def test_the_descriptors_flag_takes_a_name_or_places(typed, meant):
    assert keywords({"descriptors": typed}) == {"descriptors": meant}


def test_each_command_takes_an_elite_and_spares_the_champions_files(evolve):
    run = darts_archive()
    archive = Archive.read(run / "archive.csv", {})
    row = len(archive) - 1
    for command, *flags in [("eval",), ("play", "--out", "a.gif")]:
        done = evolve(command, run, "--survivor", row, "--json", *flags)
        assert json.loads(done.out)["score"] == pytest.approx(archive.fitness[row], abs=0.2)
    assert archive.fitness[row] < archive.fitness[0] - 1

    assert evo.show(run, survivor=row) == run / f"survivor-{row}.png"
    for kind in ("python", "c", "onnx"):
        assert evolve("export", run, "--survivor", row, "--format", kind).status == 0
    exported = runpy.run_path(str(run / f"survivor-{row}.py"))
    np.testing.assert_allclose(exported["act"]([0, 0]), evo.load(run, survivor=row)([0, 0]), 1e-4)
    which = exported["SURVIVOR"]
    assert which.startswith(f"survivor {row} (archive score {archive.fitness[row]:.5g}, ")
    assert which in (run / f"survivor-{row}.c").read_text()
    assert which in str(onnx.load(run / f"survivor-{row}.onnx").metadata_props)
    assert "SURVIVOR" not in evo.export(run, "python").read_text()


def test_a_gif_shows_elites_side_by_side(evolve):
    run = darts_archive()
    done = evolve("play", run, "--survivor", "9,0", "--survivor", 20, "--out", "a.gif", "--json")
    played = json.loads(done.out)["survivors"]
    assert [each["survivor"] for each in played] == [9, 0, 20]
    assert played[2]["score"] == evo.play(run, survivor=20, out="b.gif").score
    gif, archive = Image.open("a.gif"), Archive.read(run / "archive.csv", {})
    gif.seek(gif.n_frames - 1)
    tiles = np.array(gif.convert("RGB"))[-20, gif.width // 6 :: gif.width // 3, :2]
    np.testing.assert_allclose(tiles, 127 + 127 * archive.descriptors[[9, 0, 20]], atol=12)
    assert evolve("play", run, "--elites", 4, "--out", "c.gif").out.count("survivor ") == 4


def test_tiles_keep_time_with_each_other_whatever_their_lengths(monkeypatch):
    monkeypatch.setattr("evo.report.contact_sheet._MOST_FRAMES", 8)

    def tile(last):
        steps = iter(range(last + 1))
        shade = lambda: 12 * (last - steps.__length_hint__())  # noqa: E731
        return tile_of(steps, lambda: np.full((9, 9, 3), shade(), np.uint8), 25, 2, True)

    Path("a.gif").write_bytes(sheet_of([tile(6), tile(19)], "", [["a" * 999], ["b"]])[0])
    gif, shown = Image.open("a.gif"), []
    for number in range(gif.n_frames):
        gif.seek(number)
        shown.append(np.array(gif.convert("L"))[-20, gif.width // 4 :: gif.width // 2])
    steps = np.round(np.array(shown).T / 12).tolist()
    assert steps == [[0, 4, 6, 6, 6, 6], [0, 4, 8, 12, 16, 19]]


def test_a_tile_shows_the_start_in_real_time_and_plays_the_rest_unseen():
    steps = iter(range(1001))
    reel = tile_of(steps, lambda: np.zeros((9, 9, 3), np.uint8), 125, 6, False)
    assert (reel.steps, len(reel.frames), list(steps)) == (625, 126, [])


def test_elites_that_are_far_apart_are_also_good():
    places = np.array([[0.5], [0.49], [0.1], [0.52], [0.9], *[[0.0]] * 10])
    archive = Archive(-np.arange(15.0), places, ["x"])
    assert archive.far_apart(3) == [0, 2, 4]
    assert archive.far_apart(16) == list(range(15))


def test_a_wrong_choice_of_elites_gets_one_line(evolve):
    run, plain = darts_archive(generations=1), small_run(generations=1, max_steps=3).out
    for command, message in [
        (f"eval {run} --survivor 999", "survivor cannot be 999; give a whole number from 0 to"),
        (f"export {run} --survivor -1 --format c", "survivor cannot be -1"),
        (f"show {run}/champion.safetensors --survivor 0", "no survivors"),
        (f"play {run} --survivor 0,best --out a.gif", "survivor cannot be 'best'"),
        (f"play {run} --survivor 0,1", "give --out FILE.gif"),
        (f"play {run} --survivor 0 --elites 2", "leave out one"),
        (f"play {run} --elites 17", "from 1 to 16"),
        (f"play {plain} --elites 2", "has no archive.csv"),
    ]:
        done = evolve(*command.split())
        assert (done.status, done.err.count("\n")) == (2, 1) and message in done.err
    with pytest.raises(evo.UsageError, match="a policy has no survivors"):
        evo.show(evo.load(run), survivor=0)


def test_a_table_from_before_a_resume_labels_no_survivor():
    run = darts_archive(generations=1)
    table = run / "archive.csv"
    table.write_text("".join(table.read_text().splitlines(keepends=True)[:-1]))
    assert evo.load(run, survivor=1).info["survivor"] == {"row": 1}
    with pytest.raises(evo.UsageError, match="resume it"):
        evo.adapt(run)


def test_four_descriptors_give_a_whole_grid_of_grids_with_their_names():
    columns = {"fitness": [5, 7]}
    for axis, cells in enumerate(np.array([[0, 0, 0, 0], [1, 0, 2, 1]]).T):
        columns |= {f"low_{axis}": cells / 4, f"high_{axis}": (cells + 1) / 4}
    write_archive(columns)
    info = {"descriptor_names": ["$\\x{$", "b\n", "c", "d"], "descriptor_bounds": [[0, 1]] * 4}
    picture = archive_picture(Path("archive.csv"), info)
    axes = picture.axes[0]
    cells = axes.images[0].get_array()
    assert cells.shape == (16, 16) and cells.count() == 2 and (cells[0, 0], cells[1, 6]) == (5, 7)
    assert axes.get_xlabel() == "$\\x{$\nwithin a block: c, 0 to 1"
    assert axes.get_ylabel() == "b\\n\nwithin a block: d, 0 to 1"
    assert picture.encoded("png", dpi=30)
