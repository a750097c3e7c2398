"""A teacher's course, in its own folder and as it is handed out."""

import codecs
import json
import shutil
from pathlib import Path

import nbformat
import pytest

import warpbook as wb
from teachers_course import CHAPTER, contents, file_of, warpbook, write, write_course
from warpbook.cli.lab import first_page
from warpbook.cli.watch import reports_on_save
from warpbook.errors import ProblemError
from warpbook.workspace.folder import find_workspace

CHAPTER_FILE = "cuda_src/chapters/01_maps.py"
SOLUTION = "cuda_src/solutions/01_maps/triple.cu"
PUZZLE = "cuda_src/puzzles/01_maps/triple.cu"


@pytest.fixture
def course(tmp_path):
    return write_course(tmp_path / "course")


@pytest.fixture
def student(course, tmp_path, monkeypatch):
    root = tmp_path / "student"
    assert warpbook("init", root, "--course", course, "--no-solutions").code == 0
    monkeypatch.chdir(root)
    return root


def leaks(root):
    return [name for name, data in contents(root).items() if b"secret" in data or "solut" in name]


def test_the_commands_work_on_a_handed_out_course(course, student):
    shutil.rmtree(course)
    assert "Größe triple" in warpbook("list").text and "add_10" not in warpbook("list").text
    assert "still the starter" in warpbook("check", "triple").text
    assert "Mind the last block" in warpbook("hint", "triple").text
    assert "cu.kernel(name)" in str(wb.show("triple"))
    refused = warpbook("solution", "triple")
    assert refused.code == 2 and "comes without a solution" in refused.text
    reports = reports_on_save(find_workspace())
    assert next(reports).title == "Next: triple"
    write(student / PUZZLE, file_of("triple"))
    assert "triple passes" in next(reports).title
    reports.close()
    assert "1 of 2" in warpbook("progress").text
    assert wb.draw("triple").figure and "st.global" in str(wb.assembly("triple"))
    assert "backups/triple" in warpbook("reset", "triple").text
    assert (student / PUZZLE).read_text() == file_of("triple", "  // TODO")


def test_lab_opens_a_notebook_or_else_the_first_file(student):
    assert first_page(find_workspace()) == PUZZLE
    write(student / "notebooks/week 1.ipynb", "{}")
    assert first_page(find_workspace()) == "notebooks/week%201.ipynb"


def test_nothing_of_a_solution_is_handed_out(course, tmp_path):
    cell = nbformat.v4.new_code_cell('wb.show("triple")')
    cell.outputs = [nbformat.v4.new_output("stream", text=file_of("triple"))]
    write(course / "notebooks/01_maps.ipynb", json.dumps(nbformat.v4.new_notebook(cells=[cell])))
    for name in (
        PUZZLE,
        "cuda_src/solutions/01_maps/notes.txt",
        "cuda_src/chapters/recorded.json",
        "cuda_src/chapters/__pycache__/01_maps.pyc",
        "notebooks/.ipynb_checkpoints/01_maps.ipynb",
        "backups/triple.cu",
    ):
        write(course / name, "secret")
    root = tmp_path / "out"
    warpbook("init", root, "--course", course)
    assert SOLUTION in leaks(root)
    assert (
        "It has no solutions" in warpbook("init", root, "--course", course, "--no-solutions").text
    )
    assert (
        leaks(root) == [] and b"solutions" not in (root / ".warpbook/handed-out.json").read_bytes()
    )
    assert "wb.show" in (root / "notebooks/01_maps.ipynb").read_text()


def test_a_later_init_keeps_the_course_and_brings_no_solution_back(course, student):
    before = contents(student)
    (student / PUZZLE).unlink()
    for arguments in ([], ["--course", course]):
        assert warpbook("init", student, *arguments).code == 0
        assert contents(student) == before
    shutil.rmtree(student / "cuda_src/chapters")
    assert "lost its chapters" in warpbook("init", student).text
    warpbook("init", student, "--course", course, "--solutions")
    assert SOLUTION in leaks(student) and not (student / "cuda_src/starters").exists()


def test_a_renewal_follows_the_course_and_keeps_the_work(course, student, tmp_path):
    write(student / PUZZLE, file_of("triple"))
    assert wb.check("triple").passed
    write(course / "cuda_src/include/factor.cuh", "constexpr float kFactor = 1.5f * 2;\r\n")
    (course / CHAPTER_FILE).unlink()  # a chapter that stayed behind would declare `clip` twice
    write(course / "cuda_src/chapters/02_more.py", f"{CHAPTER}del PUZZLES[0]")
    write(course / "cuda_src/chapters/01_maps.py", f"{CHAPTER}del PUZZLES[1]")
    write(course / "cuda_src/solutions/02_more/clip.cu", file_of("clip"))
    warpbook("init", tmp_path / "handout", "--course", course, "--no-solutions")
    assert "Removed 2" in warpbook("init", student, "--course", tmp_path / "handout").text
    assert "1.5f" in (student / "cuda_src/include/factor.cuh").read_text()
    assert (student / PUZZLE).read_text() == file_of("triple") and "1 of 2" in str(wb.progress())
    assert [file.path.is_file() for file in wb.puzzles()] == [True, True]
    write(student / "cuda_src/include/factor.cuh", "constexpr float kFactor = 4;")
    warpbook("init", student)
    assert "0 of 2" in str(wb.progress())


def test_no_solutions_never_deletes_a_teachers_own(course, tmp_path):
    other = write_course(tmp_path / "other")
    for root in (course, other):
        assert warpbook("init", root, "--course", course, "--no-solutions").code == 2
        assert (root / SOLUTION).read_text() == file_of("triple")


def test_the_teacher_can_work_in_the_course_itself(course, monkeypatch):
    monkeypatch.chdir(course)
    assert "no file" in warpbook("list").text
    assert warpbook("check", "--solution").code == 0
    assert "2 files added" in warpbook("init", ".").text
    assert "not started" in warpbook("list").text


def test_our_own_course_without_solutions(tmp_path, monkeypatch):
    assert "package holds them" in warpbook("init", tmp_path, "--no-solutions").text
    monkeypatch.chdir(tmp_path)
    assert "0 files added" in warpbook("init", ".").text
    assert not (tmp_path / "cuda_src/solutions").exists()
    assert wb.check("add_10").status == "not yet" and len(wb.puzzles()) == 47
    with pytest.raises(ProblemError, match="without a solution"):
        wb.solution("add_10")


def test_files_saved_on_windows(course, tmp_path, monkeypatch):
    for path in course.rglob("*.*"):
        path.write_bytes(codecs.BOM_UTF8 + path.read_bytes().replace(b"\n", b"\r\n"))
    warpbook("init", tmp_path / "out", "--course", course)
    monkeypatch.chdir(tmp_path / "out")
    assert Path(PUZZLE).read_bytes() == file_of("triple", "  // TODO").encode()
    assert "Größe" in str(wb.show("triple")) and "def launch" in str(wb.show("triple"))
    shutil.copy(SOLUTION, PUZZLE)
    assert wb.check("triple").passed and "1 of 2" in str(wb.progress())


SECOND_PART = "//YOUR CODE STARTS HERE\nint secret;\n//YOUR CODE ENDS HERE\n"


@pytest.mark.parametrize(
    ("files", "says"),
    [
        ({CHAPTER_FILE: None}, "is no course"),
        ({CHAPTER_FILE: "PUZZLES = ["}, "SyntaxError"),
        ({CHAPTER_FILE: "\nimport nothing_such"}, "01_maps.py:2 raised ModuleNotFoundError"),
        ({CHAPTER_FILE: "raise SystemExit"}, "01_maps.py exits"),
        ({CHAPTER_FILE: "puzzles = []"}, "must set PUZZLES"),
        ({CHAPTER_FILE: "PUZZLES = []"}, "declare no puzzle"),
        ({CHAPTER_FILE: f"{CHAPTER}PUZZLES *= 2"}, "second puzzle named triple"),
        ({CHAPTER_FILE: CHAPTER.replace('["Mind the last block."]', '"Mind"')}, ":17: The hints"),
        ({CHAPTER_FILE: CHAPTER.replace('"Do it."', '("Do", "it")')}, "task of triple"),
        ({CHAPTER_FILE: CHAPTER.replace(', task="Do it."', "")}, "'task'"),
        ({CHAPTER_FILE: CHAPTER.replace("{name}.cu", "{name}")}, "ends in .cu"),
        ({SOLUTION: None}, "triple has neither a solution"),
        ({SOLUTION: "int a;"}, "has 0 parts"),
        ({SOLUTION: file_of("triple") + SECOND_PART}, "misspelt"),
        ({SOLUTION: file_of("triple").encode("utf-16")}, "Save it as UTF-8"),
        ({"cuda_src/solutions/01_maps/factor.cuh": ""}, "Move it to cuda_src/include"),
        ({"notebooks/copy.cu": file_of("triple")}, "is the solution to triple"),
        ({"notebooks/01_maps.ipynb": "<<<<"}, "is no notebook"),
    ],
)
def test_a_mistake_in_a_course_is_named_and_nothing_is_written(course, tmp_path, files, says):
    for name, text in files.items():
        if text is None:
            (course / name).unlink()
        else:
            write(course / name, text)
    outcome = warpbook("init", tmp_path / "out", "--course", course, "--no-solutions")
    assert outcome.code == 2 and says in outcome.text
    assert not (tmp_path / "out").exists()
