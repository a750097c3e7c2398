"""Nothing loses a learner's work."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import warpbook as wb
from warpbook.course.course import own_course
from warpbook.errors import WarpbookError
from warpbook.workspace import handout, layout
from warpbook.workspace.folder import find_workspace
from warpbook.workspace.puzzles import open_puzzle, states

ENVIRONMENT = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}


def state(name):
    return states(find_workspace())[name]


def test_a_pass_counts_for_the_file_as_it_was_checked(answer, workspace):
    assert state("add_10_fast") == "not started"
    answer("add_10_fast")
    assert state("add_10_fast") == "started"
    wb.check("add_10_fast")
    assert state("add_10_fast") == "passed" and "1 of 47" in str(wb.progress())
    header = workspace / "cuda_src/include/pack.cuh"
    header.write_text(header.read_text() + "// edited")
    assert state("add_10_fast") == "changed since it passed"


def test_checking_the_solution_is_no_pass(workspace):
    assert wb.check("add_10", solution=True).passed and state("add_10") == "not started"


def test_an_unsaved_editor_is_pointed_out(answer):
    answer("add_10", replace={"10.0f": "11.0f"})
    assert ["Is it saved?" in str(wb.check("add_10")) for _ in range(2)] == [False, True]


def test_hints_come_one_at_a_time(workspace):
    hints = open_puzzle("add_10_2d").puzzle.hints
    shown = [
        sum(hint in text for hint in hints)
        for text in (str(wb.hint("add_10_2d")) for _ in range(4))
    ]
    assert shown == [1, 2, 3, 3]


def test_the_solution_comes_as_a_diff_and_changes_nothing(answer):
    path = answer("add_10", replace={"10.0f": "11.0f"})
    text = str(wb.solution("add_10"))
    assert "-  out[i] = x[i] + 11.0f;" in text and "+  out[i] = x[i] + 10.0f;" in text
    assert "11.0f" in path.read_text()


def test_reset_keeps_every_version_and_says_where(workspace):
    file, versions = open_puzzle("add_10"), {b"first \xe9", b"second"}
    for version in versions:
        file.path.write_bytes(version)
        assert "backups/add_10." in str(wb.reset("add_10"))
    assert file.path.read_text() == file.puzzle.starter_text
    assert "no edits" in str(wb.reset("add_10"))
    assert {path.read_bytes() for path in (workspace / "backups").iterdir()} == versions


def test_init_after_an_upgrade_renews_only_untouched_files(workspace, monkeypatch):
    edited = [Path("notebooks/01_add_10.ipynb"), Path("cuda_src/puzzles/01_add_10/add_10.cu")]
    deleted = Path("notebooks/02_memory.ipynb")
    for name in edited:
        (workspace / name).write_text("mine")
    (workspace / deleted).unlink()
    old = handout.course_files(own_course(), solutions=True)
    for version in (b" 2", b" 3"):
        monkeypatch.setattr(
            handout, "course_files", lambda *_, v=version, **__: {n: c + v for n, c in old.items()}
        )
        assert layout.lay_out(workspace).kept == edited
        for name, content in old.items():
            assert (workspace / name).read_bytes() == (
                b"mine" if name in edited else content + version
            )


@pytest.mark.parametrize("is_edited", [False, True])
def test_init_brings_a_new_lesson_and_keeps_edited_cells(workspace, monkeypatch, is_edited):
    name = Path("notebooks/01_add_10.ipynb")
    notebook = json.loads((workspace / name).read_bytes())
    notebook["cells"][1]["execution_count"] = 1
    notebook["cells"].append({"cell_type": "code", "source": "mine = 1" if is_edited else ""})
    (workspace / name).write_text(mine := json.dumps(notebook))
    assert layout.lay_out(workspace).kept == [name]  # the lesson is still the same

    files = handout.course_files(own_course(), solutions=True)
    files[name] = files[name].replace(b"Add 10", b"Add ten")
    monkeypatch.setattr(handout, "course_files", lambda *_, **__: files)
    changes = layout.lay_out(workspace)
    assert changes.renewed == [name] and (workspace / name).read_bytes() == files[name]
    assert [(workspace / each).read_text() for each in changes.set_aside] == [mine] * is_edited


def test_init_keeps_files_that_it_never_handed_out(tmp_path):
    (mine := tmp_path / "notebooks/01_add_10.ipynb").parent.mkdir()
    mine.write_text("mine")
    layout.lay_out(tmp_path)
    assert mine.read_text() == "mine"


@pytest.mark.parametrize("survived_writes", [0, 1])
def test_a_kill_in_the_middle_of_a_reset_loses_nothing(answer, workspace, survived_writes):
    path = answer("add_10")
    mine = path.read_bytes()
    script = f"""
import os, warpbook
writes = iter([lambda: None] * {survived_writes} + [lambda: os._exit(9)])
os.fsync = lambda descriptor: next(writes)()
warpbook.reset("add_10")
"""
    assert subprocess.run([sys.executable, "-c", script], env=ENVIRONMENT).returncode == 9
    assert path.read_bytes() == mine
    assert "backups/" in str(wb.reset("add_10"))  # the lock died with its holder


def test_processes_that_record_at_once_lose_no_entry(workspace):
    script = """
import sys, warpbook
for file in warpbook.puzzles()[int(sys.argv[1])::3]:
    file.record_check(file.problem.read(), passed=True)
"""
    runs = [
        subprocess.Popen([sys.executable, "-c", script, str(k)], env=ENVIRONMENT) for k in range(3)
    ]
    assert [run.wait() for run in runs] == [0, 0, 0]
    progress = json.loads((workspace / ".warpbook/progress.json").read_text())
    assert progress["format"] == 1 and len(progress["entries"]) == len(wb.puzzles())


@pytest.mark.parametrize(
    ("content", "says"), [('{"format": 2}', "newer warpbook"), ('{"form', "damaged")]
)
def test_progress_that_cannot_be_read_is_left_alone(answer, workspace, content, says):
    (path := workspace / ".warpbook/progress.json").write_text(content)
    answer("add_10")
    report = wb.check("add_10")
    assert report.passed and says in str(report) and path.read_text() == content


def test_format_1_opens(workspace):
    (workspace / ".warpbook/progress.json").write_text(
        '{"format": 1, "entries": {"add_10": {"hints": 1, "checked": "0", "passed": "0"}, "gone": {}}}'
    )
    assert "hint 2 of 2" in str(wb.hint("add_10"))


def test_outside_a_workspace_the_way_to_one_is_given(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(WarpbookError, match="warpbook init"):
        wb.check("add_10")
