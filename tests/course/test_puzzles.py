import shutil
import subprocess

import pytest

import warpbook as wb
from our_course import PUZZLES
from warpbook.checking.kernel_names import kernel_names
from warpbook.compiler.build import Target, build
from warpbook.compiler.source import read_source
from warpbook.files import course_root

# Why each starter fails, where that is more than a missing answer.
PLANTED = {
    "add_10_guard": "out-of-bounds",
    **dict.fromkeys(("sum_atomic", "sum_last_warp", "sum_repeatable", "center_grid"), "race"),
    **dict.fromkeys(("add_10_coalesced", "add_10_quad", "sum_private", "sum_strided"), "budget"),
    **dict.fromkeys(("sum_sequential", "sum_fast", "compare_fast", "softmax_columns"), "budget"),
    "softmax_row_online": "budget",
}


@pytest.mark.parametrize("name", PUZZLES)
def test_the_solution_passes_and_the_starter_fails_as_intended(name, workspace):
    solved, starter = wb.check(name, solution=True), wb.check(name)
    assert (solved.findings, solved.warnings) == ([], [])
    assert starter.status == "not yet" and not starter.passed
    assert starter.findings[0].kind == PLANTED.get(name, "wrong-answer")


@pytest.mark.parametrize("file", PUZZLES.values(), ids=PUZZLES)
def test_both_files_compile_for_the_oldest_card(file, workspace):
    for path in (file.solution_path, workspace / "cuda_src/puzzles" / file.file):
        (built,) = build(
            read_source(path), kernel_names(file.problem), Target(file.problem.arch or 75)
        )
        assert built.cubin_path.read_bytes().startswith(b"\x7fELF")


def test_every_puzzle_is_whole(workspace):
    files = wb.puzzles()
    assert [file.name for file in files[:2]] == ["add_10", "add_10_guard"]
    solutions = set((course_root() / "cuda_src/solutions").glob("*/*.cu"))
    assert {file.solution_path for file in files} == solutions
    for position, file in enumerate(files):
        puzzle = file.puzzle
        assert 2 <= len(puzzle.hints) <= 4 and puzzle.problem.budgets and puzzle.explanation
        assert "starts" in puzzle.task or "start as" in puzzle.task
        assert "TODO" in file.path.read_text() and "TODO" not in puzzle.solution_text
        assert set(puzzle.rungs) <= {earlier.name for earlier in files[:position]}


def test_the_first_puzzle_by_hand():
    x, out = wb.xp.arange(4, dtype="float32"), wb.xp.zeros(4, "float32")
    wb.load(PUZZLES["add_10"].solution_path, "add_10")((1,), (4,), (out, x))
    assert out.tolist() == [10, 11, 12, 13]


@pytest.mark.skipif(not shutil.which("nvcc"), reason="nvcc is not installed")
@pytest.mark.parametrize("chapter", sorted({puzzle.chapter for puzzle in PUZZLES.values()}))
def test_solutions_compile_with_plain_nvcc(chapter, tmp_path):
    for puzzle in (each for each in PUZZLES.values() if each.chapter == chapter):
        uses = "".join(f"(void*)&{name}, " for name in kernel_names(puzzle.problem))
        user = tmp_path / f"{puzzle.name}.cu"
        user.write_text(f'#include "{puzzle.solution_path}"\nvoid* kernels[] = {{{uses}}};\n')
        command = [
            "nvcc",
            "-I",
            course_root() / "cuda_src/include",
            f"-arch=sm_{puzzle.problem.arch or 75}",
            "--ptx",
            user,
        ]
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr
