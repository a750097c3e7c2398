import csv
import json
import os
import signal
import subprocess
import sys
import time

import pytest

from teachers_course import ANSWERS, contents, file_of, warpbook, write, write_course
from warpbook.marking import marker
from warpbook.marking.sheet import Row, write_csv

TRIPLE, CLIP = (f"cuda_src/puzzles/01_maps/{name}.cu" for name in ("triple", "clip"))
OWN = "int i = threadIdx.x + blockIdx.x * blockDim.x; if (i < n) out[i] = x[i] * kFactor;"
OWN_CLIP = ANSWERS["clip"].replace("secret", "i")
STARTER = file_of("triple", "  // TODO")
HEADER = (
    "__device__ void answer(float* out, const float* x, int n) {"
    + OWN.replace("kFactor", "3")
    + "}"
)


def with_header(name):
    return f'#include "{name}"\n' + file_of("triple", "answer(out, x, n);")


CLASS = {
    "honest": {TRIPLE: file_of("triple", OWN), CLIP: file_of("clip", "  // TODO")},
    "idle": {TRIPLE: STARTER.replace("A map", "Older"), CLIP: file_of("clip", "")},
    "wrong": {TRIPLE: file_of("triple", OWN.replace("kFactor", "4"))},
    "copier": {
        TRIPLE: file_of("triple"),
        CLIP: file_of("clip").replace(";\n", ";  /* mine */\n\n").replace(" = ", "="),
    },
    "twin a": {CLIP: file_of("clip", OWN_CLIP)},
    "twin b": {CLIP: "#include <math.h>\n" + file_of("clip", OWN_CLIP)},
    "twin c": {CLIP: file_of("clip", OWN_CLIP).replace("// YOUR", "// my")},
    "edited header": {
        TRIPLE: file_of("triple", "answer(out, x, n);"),
        "cuda_src/include/factor.cuh": HEADER,
    },
    "shadowed header": {
        TRIPLE: file_of("triple", "answer(out, x, n);"),
        "cuda_src/puzzles/01_maps/factor.cuh": HEADER,
    },
    "new header": {TRIPLE: with_header("mine.cuh"), "cuda_src/include/mine.cuh": HEADER},
    "all in a header": {
        TRIPLE: '#include "mine.cuh"',
        "cuda_src/puzzles/01_maps/mine.cuh": file_of("triple"),
    },
    "course header": {TRIPLE: '#include "pack.cuh"\n' + file_of("triple", f"{OWN};;;")},
    "helper": {TRIPLE: with_header("../mine.cuh"), "cuda_src/puzzles/mine.cuh": HEADER},
    "from solutions": {
        TRIPLE: '#include "../../solutions/01_maps/triple.cu"',
        "cuda_src/solutions/01_maps/triple.cu": file_of("triple"),
    },
    "loose from solutions": {
        "triple.cu": with_header("solutions/a.cu"),
        "solutions/a.cu": HEADER,
    },
    "past the headers": {TRIPLE: '#include "../solutions/01_maps/triple.cu"'},
    "from a classmate": {TRIPLE: f'#include "../../../../honest/{TRIPLE}"'},
    "long include": {TRIPLE: f'#include "{"a" * 400}"\n{STARTER}', CLIP: file_of("clip")},
    "deep": {f"upload/my-course/{TRIPLE}": file_of("triple", f"{OWN};")},
    "loose": {"triple.cu": file_of("triple", f"{OWN};;")},
    "beside": {TRIPLE: STARTER, "triple.cu": file_of("triple", OWN)},
    "unclear": {"a/triple.cu": STARTER, "b/triple.cu": STARTER},
    "two": {f"a/{TRIPLE}": STARTER, f"b/{TRIPLE}": STARTER},
    "binary": {TRIPLE: bytes(range(256)), CLIP: file_of("clip")},
    "huge": {TRIPLE: " " * 2_000_000, CLIP: file_of("clip")},
    "endless": {TRIPLE: file_of("triple", "while (n) out[0] = 1;"), CLIP: file_of("clip")},
    "fifo": {CLIP: file_of("clip")},
    "link": {CLIP: file_of("clip")},
    "linked folder": {"cuda_src/readme": ""},
    "python": {TRIPLE: STARTER, "cuda_src/chapters/01_maps.py": "open(__file__ + '.ran', 'w')"},
    "\x1b[2J=1": {TRIPLE: STARTER},
}


def write_class(root, students):
    for student, files in students.items():
        for name, text in files.items():
            write(root / student / name, text)
    return root


def read_marks(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return {row["student"]: row for row in csv.DictReader(file)}


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("marking")
    write_course(root / "course")
    folder = write_class(root / "class", CLASS)
    os.mkfifo(folder / "fifo" / TRIPLE)
    (folder / "link" / TRIPLE).symlink_to(folder / "honest" / TRIPLE)
    (folder / "linked folder/cuda_src/puzzles").symlink_to(folder / "honest/cuda_src/puzzles")
    write(folder / "late.zip", "")
    return root


def mark(root, folder, *more):
    return warpbook("mark", folder, *more, "--course", root / "course", "--csv", folder / "m.csv")


@pytest.fixture(scope="module")
def marked(root):
    before = contents(root)
    outcome = mark(root, root / "class")
    assert outcome.code == 0, outcome.text
    marks = read_marks(root / "class/m.csv")
    (root / "class/m.csv").unlink()
    return marks, outcome.text, contents(root) == before


@pytest.mark.parametrize(
    ("student", "status", "note"),
    [
        ("wrong", "failed", "Not handed in: clip.cu"),
        ("copier", "passed", "says little: triple: Identical to the solution"),
        ("edited header", "failed", "copy of factor.cuh differs"),
        ("shadowed header", "failed", "answer"),
        ("new header", "failed", "mine.cuh"),
        ("all in a header", "failed", "The answer belongs in triple.cu"),
        ("course header", "passed", "pack.cuh, which the solution does without"),
        ("helper", "passed", "own mine.cuh"),
        ("from solutions", "failed", "outside this folder"),
        ("loose from solutions", "failed", "folder of solutions"),
        ("past the headers", "failed", "outside this folder"),
        ("from a classmate", "failed", "outside this folder"),
        ("deep", "passed", ""),
        ("loose", "passed", ""),
        ("beside", "not yet", "also triple.cu, which was not marked"),
        ("unclear", "not checked", "which file is meant"),
        ("two/b", "not yet", "One of 2 workspaces"),
        ("linked folder", "failed", "Not handed in"),
        ("python", "not yet", ""),
    ],
)
def test_a_mark_and_its_note(marked, student, status, note):
    row = marked[0][student]
    assert row["triple"] == status and note in row["notes"]


@pytest.mark.parametrize("student", ["long include", "binary", "huge", "endless", "fifo", "link"])
def test_a_broken_file_costs_only_itself(marked, student):
    assert (marked[0][student]["triple"], marked[0][student]["clip"]) == ("failed", "passed")


def test_own_work_and_starters_get_no_note(marked):
    assert list(marked[0]["honest"].items()) == [
        ("student", "honest"),
        ("triple", "passed"),
        ("clip", "not yet"),
        ("notes", ""),
    ]
    assert list(marked[0]["idle"].values()) == ["idle", "not yet", "not yet", ""]


def test_copies_are_noted_whatever_was_done_around_them(marked):
    marks = marked[0]
    assert marks["copier"]["notes"].startswith("clip: Identical to the solution, that of binary")
    assert "clip: Identical to that of twin b and that of twin c." in marks["twin a"]["notes"]
    assert "outside its markers" in marks["twin b"]["notes"]
    assert "markers are gone" in marks["twin c"]["notes"]


def test_nothing_is_changed_or_run_and_the_terminal_gets_text(marked):
    _, text, is_unchanged = marked
    assert is_unchanged and "\x1b" not in text and "\\x1b[2J" in text and "late.zip" in text


def test_names_stay_text_in_a_spreadsheet(tmp_path):
    plain = ["O'Neil, Zoë", 'say "hi";=1', "李雷", "May Lee", "s007", "Marco"]
    guarded = ["=1+1", "+1", "-1", "@A1", "007", "1e5", "3-4", "TRUE", "Sept2", " =1", "'a"]
    write_csv(tmp_path / "m.csv", [Row(name) for name in (*plain, *guarded, "a\n=1", "b\udce9")])
    expected = [*plain, *(f"'{name}" for name in guarded), "a\\n=1", "b\\udce9"]
    assert list(read_marks(tmp_path / "m.csv")) == expected
    assert (tmp_path / "m.csv").read_bytes().startswith(b'\xef\xbb\xbf"student"')


def misbehave(puzzle, problem, answer):
    from warpbook.marking.answers import mark_answer

    if "crash" in answer.path.parts:
        os._exit(1)
    if "error" in answer.path.parts:
        raise MemoryError
    while "spin" in answer.path.parts:
        pass
    return mark_answer(puzzle, problem, answer)


def test_a_check_that_dies_or_never_ends_costs_only_its_file(root, tmp_path, monkeypatch):
    monkeypatch.setattr(marker, "mark_answer", misbehave)
    monkeypatch.setattr(marker, "FILE_SECONDS", 4)
    write_class(tmp_path, dict.fromkeys(("crash", "error", "spin", "z"), CLASS["honest"]))
    assert "3 files could not be checked" in mark(root, tmp_path, "triple").text
    statuses = [row["triple"] for row in read_marks(tmp_path / "m.csv").values()]
    assert statuses == ["not checked", "not checked", "not checked", "passed"]


def test_a_run_that_cannot_start_says_why_and_keeps_the_old_marks(root, tmp_path, monkeypatch):
    old, folder, course = write(tmp_path / "m.csv", "old"), root / "class", root / "course"
    for arguments, says in [
        ([folder, "--csv", old], "add --course"),
        ([folder, "tripel", "--course", course, "--csv", old], "nearest: triple"),
        ([folder / "honest", "--course", course, "--csv", old], "is one workspace"),
        ([folder / "none", "--csv", old], "no folder"),
        ([folder, "--course", course, "--csv", tmp_path / "no/m.csv"], "cannot be written"),
        ([folder, "--course", course, "--csv", tmp_path], "name of a file"),
    ]:
        outcome = warpbook("mark", *arguments)
        assert outcome.code == 2 and says in outcome.text
    monkeypatch.chdir(folder / "python")
    for arguments in (["mark", "..", "--csv", old], ["check", "--workspace", "."]):
        assert "its Python is not run" in warpbook(*arguments).text
    assert old.read_text() == "old" and not list(folder.rglob("*.ran"))


def test_an_interrupt_stops_it_and_its_workers(root, tmp_path):
    students = {f"s{k}": {TRIPLE: file_of("triple", f"{OWN} // {k}")} for k in range(200)}
    old = write(write_class(tmp_path, students) / "m.csv", "old")
    command = [sys.executable, "-m", "warpbook", "mark", tmp_path, "--csv", old]
    with subprocess.Popen(
        [*command, "--course", root / "course"],
        stderr=subprocess.PIPE,
        text=True,
        env=os.environ
        | {"PYTHONPATH": os.pathsep.join(sys.path), "XDG_CACHE_HOME": str(tmp_path / ".cache")},
    ) as run:
        while not any((tmp_path / ".cache").rglob("builds/*")):  # until a file is compiled
            assert run.poll() is None
            time.sleep(0.05)
        run.send_signal(signal.SIGINT)
        said = run.stderr.read()  # it ends when the last worker has
    assert (run.returncode, said) == (130, "Interrupted.\n")
    assert old.read_text() == "old"


@pytest.mark.parametrize(
    ("student", "status", "says"),
    [
        ("edited header", "failed", "copy of factor.cuh differs"),
        ("from a classmate", "failed", "outside this folder"),
        ("copier", "passed", "identical to the solution"),
        ("deep", "passed", ""),
    ],
)
def test_check_marks_one_workspace_by_the_same_rules(root, monkeypatch, student, status, says):
    monkeypatch.chdir(root / "course")
    outcome = warpbook("check", "triple", "--json", "--workspace", root / "class" / student)
    assert json.loads(outcome.text)[0]["status"] == status and says in outcome.text
    assert not list(root.rglob(".warpbook"))
