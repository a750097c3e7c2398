"""How long a learner waits: for a verdict, for the simulator, and for every function and command.

Run it as `python benchmarks/latency.py`. It works in a workspace of its own.
"""

import contextlib
import statistics
import subprocess
import sys
import tempfile
import time
import uuid
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import warpbook as wb
from warpbook.workspace.layout import lay_out


def seconds(function: Callable[..., Any], *args: Any) -> float:
    start = time.perf_counter()
    result = function(*args)
    for render in ("_repr_png_", "_repr_html_"):  # a notebook pays for this too
        getattr(result, render, str)()
    return time.perf_counter() - start


def summarize(label: str, times: dict[str, float]) -> None:
    worst = max(times, key=times.__getitem__)
    median = statistics.median(times.values())
    print(f"{label:32} median {median:6.3f} s, worst {times[worst]:6.3f} s ({worst})")


def save_new_version(file: Any) -> None:
    """A text that no cache has seen."""
    file.path.write_text(f"{file.puzzle.solution_text}// {uuid.uuid4()}\n", encoding="utf-8")


def time_functions() -> None:
    files = wb.puzzles()
    print(f"{'the first check':32} {seconds(wb.check, 'add_10'):13.3f} s")
    times: dict[str, dict[str, float]] = defaultdict(dict)
    for file in files:  # in a lesson's order, where a picture follows its check
        save_new_version(file)
        timed = ("bench", "profile") if file.puzzle.problem.ladder else ()
        for name in ("check", "show", "draw", "assembly", "hint", "solution", *timed, "reset"):
            times[name][file.name] = seconds(getattr(wb, name), file.name)
    for name, by_puzzle in times.items():
        summarize(f"wb.{name}", by_puzzle)
    print(f"{'wb.progress':32} {seconds(wb.progress):13.3f} s")


def time_simulator() -> None:
    path = next(file.solution_path for file in wb.puzzles() if file.name == "sum_sequential")
    for power in (10, 10, 20, 22, 24):
        x, out = np.ones(1 << power, np.float32), np.zeros(1, np.float32)
        took = seconds(wb.simulate, path, "sum_sequential", x.size // 256, 256, (out, x, x.size))
        print(f"{f'wb.simulate, tree of 2^{power}':32} {took:13.3f} s")
    kernel, x = wb.load(path, "sum_sequential"), wb.xp.zeros(256, np.float32)
    out = wb.xp.zeros(1, np.float32)
    summarize(
        "a loaded kernel", {str(k): seconds(kernel, 1, 256, (out, x, 256)) for k in range(99)}
    )


def time_commands() -> None:
    run = partial(subprocess.run, capture_output=True)
    commands = {"import warpbook": [sys.executable, "-c", "import warpbook"]}
    quick = ("list", "progress", "hint add_10", "solution add_10", "reset add_10", "init .")
    for words in (*quick, "doctor", "check add_10", "bench add_10_fast", "check --solution"):
        commands[f"warpbook {words}"] = [sys.executable, "-m", "warpbook", *words.split()]
    for label, command in commands.items():
        print(f"{label:32} {min(seconds(run, command) for _ in range(2)):13.3f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        lay_out(Path(folder))
        time_functions()
        time_simulator()
        time_commands()
