"""A workspace or a checkout of the first release, under this one."""

import json
import shutil

import numpy as np
import pytest

import warpbook as wb
from our_course import PUZZLES
from teachers_course import write
from warpbook.course.course import own_course
from warpbook.workspace import first_release
from warpbook.workspace.folder import find_workspace
from warpbook.workspace.layout import lay_out
from warpbook.workspace.passes import OUR_HEADERS, sha256
from warpbook.workspace.puzzles import open_puzzle, states

NAME = "softmax_block"
FILE = f"cuda_src/puzzles/07_softmax_vector/{NAME}.cu"
OWN_HEADER = "cuda_src/puzzles/07_softmax_vector/mine.cuh"
HEADER = "cuda_src/include/warp_reduce.cuh"
CODE = '\n#include "block_reduce.cuh"\n#include <max_sum.cuh>\n#include "mine.cuh"\n'
CHANGED = "changed since it passed"

# What the first release's own code recorded for these files, and with HEADER edited.
DIGEST, DIGEST_WHEN_EDITED = "6bbbe4e72817c91a", "c54a3da2ace5bcbc"


def record(root, name, entries):
    write(root / f".warpbook/{name}.json", json.dumps({"format": 1, "entries": entries}))


def edit(path):
    write(path, path.read_text() + "// edited\n")


def state():
    return states(find_workspace())[NAME]


@pytest.fixture
def old(tmp_path, monkeypatch):
    headers = {f"cuda_src/include/{name}": text for name, text in first_release.headers().items()}
    for name, text in headers.items():
        write(tmp_path / name, text)
    write(tmp_path / FILE, first_release.openings()[NAME] + CODE)
    write(tmp_path / OWN_HEADER, '#include "operators.cuh"\n')
    hashes = {name: {"sha256": sha256(text.encode())} for name, text in headers.items()}
    record(tmp_path, "handed-out", hashes)
    record(tmp_path, "progress", {NAME: {"hints": 1, "checked": DIGEST, "passed": DIGEST}})
    monkeypatch.chdir(tmp_path)
    return tmp_path


def pull(root):
    """As git does it: no record of what was handed out, and the new opening comment merged in."""
    (root / ".warpbook/handed-out.json").unlink()
    for folder in ("chapters", "solutions"):
        shutil.copytree(own_course().root / "cuda_src" / folder, root / "cuda_src" / folder)
    for header in own_course().include.glob("*.cuh"):
        there = root / "cuda_src/include" / header.name
        if not there.exists() or there.read_text() == first_release.headers()[header.name]:
            shutil.copy(header, there)
    opening = PUZZLES[NAME].starter_text.partition("\n\n")[0] + "\n"
    assert opening != first_release.openings()[NAME]
    write(root / FILE, (root / FILE).read_text().replace(first_release.openings()[NAME], opening))


UPGRADES = pytest.mark.parametrize("upgrade", [lay_out, pull])


@UPGRADES
def test_a_pass_and_the_hints_outlast_an_upgrade(old, upgrade):
    assert state() == "passed"
    upgrade(old)
    assert (old / HEADER).read_text() != first_release.headers()["warp_reduce.cuh"]
    assert (old / "cuda_src/include/any_number.cuh").is_file()
    assert state() == "passed" and "hint 2 of" in str(wb.hint(NAME))
    assert (old / FILE).read_text().endswith(CODE)


@UPGRADES
@pytest.mark.parametrize("edited", [FILE, OWN_HEADER, HEADER])
def test_a_pass_that_had_lapsed_does_not_come_back(old, upgrade, edited):
    edit(old / edited)
    upgrade(old)
    assert state() == CHANGED


@UPGRADES
def test_a_pass_with_an_edited_header_holds_while_the_edit_does(old, upgrade):
    edit(old / HEADER)
    record(old, "progress", {NAME: {"passed": DIGEST_WHEN_EDITED}})
    upgrade(old)
    assert state() == "passed"
    shutil.copy(own_course().root / HEADER, old / HEADER)
    assert state() == CHANGED


@UPGRADES
def test_an_edit_to_a_header_that_is_new_counts_against_an_old_pass(old, upgrade):
    upgrade(old)
    edit(old / "cuda_src/include/any_number.cuh")
    assert state() == CHANGED


def test_an_old_pass_goes_when_the_same_file_fails(old):
    lay_out(old)
    assert not wb.check(NAME).passed and state() == "started"


@UPGRADES
def test_a_new_pass_needs_no_copy_of_the_headers(old, upgrade, monkeypatch):
    file = open_puzzle(NAME)
    file.record_check(file.problem.read(), passed=True)
    monkeypatch.setattr(first_release, "digest", lambda *_: "")
    upgrade(old)
    assert state() == "passed"
    edit(old / HEADER)
    assert state() == CHANGED


def test_the_hashes_of_our_headers_are_current():
    headers = sorted(own_course().include.glob("*.cuh"))
    hashes = {path.name: sha256(path.read_text(encoding="utf-8").encode()) for path in headers}
    advice = f"Put this in {OUR_HEADERS}:\n{json.dumps(hashes, indent=1)}"
    assert json.loads(OUR_HEADERS.read_bytes()) == hashes, advice


def test_the_calls_in_the_first_releases_notebooks_work_with_its_headers(old, monkeypatch):
    assert first_release.openings().keys() <= PUZZLES.keys()
    for name in ("add_10_quad", "reduce_passes"):
        write(old / "cuda_src/puzzles" / PUZZLES[name].file, PUZZLES[name].solution_text)
    (old / "notebooks").mkdir()
    monkeypatch.chdir(old / "notebooks")
    path = "../cuda_src/puzzles/02_memory/add_10_quad.cu"
    x, out = wb.xp.arange(128, dtype=np.float32), wb.xp.zeros(128, dtype=np.float32)
    wb.load(path, "add_10_quad")((1,), (32,), (out, x, x.size))
    assert out[127] == 137
    arrays = np.zeros((2, 128), np.float32)
    counts = wb.simulate(path, "add_10_quad", (1,), (32,), (*arrays, 128)).counts
    assert (counts.load_requests, counts.load_bytes, counts.load_sectors) == (1, 512, 16)

    def my_launch(cu, out, x, op="Sum", threads=256):
        cu.kernel(f"reduce_pass<{op}>")((1,), (threads,), (out, x, min(x.size, 8 * threads)))

    assert wb.check("reduce_passes", launch=my_launch).findings[0].kind == "wrong-answer"
