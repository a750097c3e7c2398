import json
import os
import re
import shutil
import subprocess
import sys
import time
import zipfile
from pathlib import Path

import nbformat
import psutil
import pytest
from hatchling.builders.wheel import WheelBuilder

import warpbook as wb
from warpbook.compiler import nvrtc
from warpbook.errors import SetupError
from warpbook.gpu.probe import Driver, diagnose

COMMAND = [sys.executable, "-m", "warpbook"]
ENVIRONMENT = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}


def run(*arguments):
    return subprocess.run([*COMMAND, *arguments], capture_output=True, text=True, env=ENVIRONMENT)


def test_check_has_exit_codes_and_json(answer, workspace, monkeypatch):
    answer("add_10")
    assert run("check", "add_10").returncode == 0
    monkeypatch.chdir(workspace.parent)
    marked = run("check", "add_10", "add_10_guard", "--json", "--workspace", workspace)
    passed, failed = json.loads(marked.stdout)
    assert (marked.returncode, passed["status"], failed["status"]) == (1, "passed", "not yet")
    assert failed["findings"][0]["kind"] == "out-of-bounds" and failed["findings"][0]["lines"] == [
        7
    ]
    assert run("check", "add_10", "--workspace", workspace / "notebooks").returncode == 2


def test_a_mistyped_name_gets_the_nearest(workspace):
    result = run("check", "sum_sequental")
    assert result.returncode == 2 and "nearest: sum_sequential" in result.stderr
    assert "Traceback" not in result.stderr


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        ("list", "cross_entropy"),
        ("progress", "0 of 47"),
        ("hint add_10", "hint 1 of 2"),
        ("solution add_10", "x[i] + 10.0f"),
        ("reset add_10", "starter again"),
        ("init .", "0 files added"),
        ("doctor", "All is well"),
    ],
)
def test_command(workspace, arguments, says):
    result = run(*arguments.split())
    assert result.returncode == 0 and says in result.stdout, result.stderr


def test_bench_prints_its_table_and_overwrites_no_file(workspace):
    (workspace / "bench.png").write_text("mine")
    assert "268,435,456" in run("bench", "add_10_blocks").stdout
    assert (workspace / "bench.png").read_text() == "mine"
    assert (workspace / "bench-2.png").read_bytes().startswith(b"\x89PNG")


def test_watch_checks_on_save(answer):
    with subprocess.Popen(
        [*COMMAND, "watch"], stdout=subprocess.PIPE, text=True, env=ENVIRONMENT
    ) as watch:
        try:
            assert "Next: add_10" in watch.stdout.readline()
            answer("add_10")
            assert any("add_10 passes" in line for line in watch.stdout)
            assert any("Next: add_10_guard" in line for line in watch.stdout)
        finally:
            watch.kill()


def test_no_worker_outlives_a_killed_parent(workspace):
    script = """
import threading, time
from warpbook.worker import Worker
worker = Worker()
worker.call(60, int)
threading.Timer(0.3, print, ["busy"], {"flush": True}).start()
worker.call(600, time.sleep, 600)
"""
    with subprocess.Popen(
        [sys.executable, "-c", script], stdout=subprocess.PIPE, env=ENVIRONMENT
    ) as parent:
        parent.stdout.readline()
        children = psutil.Process(parent.pid).children(recursive=True)
        parent.kill()

    def living():
        return [
            each for each in children if each.is_running() and each.status() != psutil.STATUS_ZOMBIE
        ]

    deadline = time.monotonic() + 30
    while living() and time.monotonic() < deadline:
        time.sleep(0.05)
    assert children and not living()


def test_importing_the_package_loads_nothing_heavy():
    script = "import sys, warpbook; print(*{'numpy', 'cupy', 'matplotlib'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", script], env=ENVIRONMENT).strip() == b""


def test_listing_the_puzzles_loads_nothing_slow(workspace):
    command = [sys.executable, "-X", "importtime", "-m", "warpbook", "list"]
    ran = subprocess.run(command, env=ENVIRONMENT, capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in ran.stderr.splitlines()}
    assert "warpbook.cli.app" in loaded
    assert not loaded & {"ml_dtypes", "cupy", "matplotlib", "IPython"}


@pytest.mark.skipif(
    wb.has_gpu, reason="the cure names the installed package's extras, which CI has"
)
@pytest.mark.parametrize(
    ("driver", "wheels", "says"),
    [
        (Driver((13, 0), "H100", 90), [], 'CuPy is not installed. Run `pip install.*"cupy-cuda13x'),
        (Driver((12, 4), "T4", 75), [], '"cupy-cuda12x'),
        (Driver((12, 4), "T4", 75), ["cupy-cuda13x"], "need driver 580.*uninstall.*cupy-cuda12x"),
        (Driver((13, 0), "V100", 70), ["cupy-cuda13x"], "sm_75.*cupy-cuda12x"),
        (Driver((11, 8), "T4", 75), ["cupy-cuda12x"], "too old.*525"),
        (
            Driver((13, 0), "H100", 90),
            ["cupy-cuda12x", "cupy-cuda13x"],
            "uninstall -y cupy-cuda12x cupy-cuda13x",
        ),
        (Driver((13, 0), None, failure="CUDA error 999"), ["cupy-cuda13x"], "does not start"),
    ],
)
def test_a_card_that_cannot_be_used_is_explained(driver, wheels, says):
    assert re.search(says, diagnose(driver, dict.fromkeys(wheels, "14"), None))
    assert diagnose(Driver((13, 0), "H100", 90), {"cupy-cuda13x": "14"}, 13) is None


def test_macos_is_told_what_to_do_instead(monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    with pytest.raises(SetupError, match=r"Colab.*dev container"):
        nvrtc.version.__wrapped__()


def test_a_wheel_carries_the_course_and_nothing_of_the_learners(tmp_path):

    checkout, copy = Path(__file__).parents[2], tmp_path / "copy"
    for name in ("helpers", "notebooks", "cuda_src"):
        shutil.copytree(checkout / name, copy / name)
    for name in ("pyproject.toml", "README.md", "hatch_build.py"):
        shutil.copy(checkout / name, copy)
    for name in (
        "notebooks/Untitled.ipynb",
        "notebooks/01_add_10-Copy1.ipynb",
        "cuda_src/include/.ipynb_checkpoints/a.cuh",
        "cuda_src/puzzles/01_add_10/add_10.cu",
    ):
        (copy / name).parent.mkdir(parents=True, exist_ok=True)
        (copy / name).write_text("the learner's")
    notebook = nbformat.read(copy / "notebooks/01_add_10.ipynb", 4)
    notebook.cells[1].outputs = [nbformat.v4.new_output("stream", text="the learner's")]
    nbformat.write(notebook, copy / "notebooks/01_add_10.ipynb")
    (wheel,) = WheelBuilder(str(copy)).build(directory=str(tmp_path), versions=["standard"])
    with zipfile.ZipFile(wheel) as archive:
        material = [name for name in archive.namelist() if "/material/" in name]
        assert not [name for name in material if b"the learner's" in archive.read(name)]
    assert "warpbook/material/notebooks/01_add_10.ipynb" in material
    assert "warpbook/material/cuda_src/tuned/add.cu" in material
