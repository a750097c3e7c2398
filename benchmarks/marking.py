"""Times `warpbook mark` on right answers that all differ, with nothing compiled before.

python benchmarks/marking.py STUDENTS [PUZZLE...]    # without names, each chapter's last puzzle
"""

import contextlib
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

from warpbook.course.course import own_course
from warpbook.workspace.folder import PUZZLES_FOLDER


def cpu_seconds(run: subprocess.Popen) -> float:
    """Of the process and all its workers, as last seen."""
    top, seen = psutil.Process(run.pid), {}
    while run.poll() is None:
        with contextlib.suppress(psutil.NoSuchProcess):
            for process in (top, *top.children(recursive=True)):
                seen[process.pid] = sum(process.cpu_times()[:2])
        time.sleep(0.2)
    return sum(seen.values())


def main(students: int, names: list[str], root: Path) -> None:
    puzzles = own_course().puzzles
    names = names or list({each.chapter: name for name, each in puzzles.items()}.values())
    for student in range(students):
        for name in names:
            path = root / "class" / f"s{student}" / PUZZLES_FOLDER / puzzles[name].file
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(f"{puzzles[name].solution_text}constexpr int kMine = {student};\n")
    command = [sys.executable, "-m", "warpbook", "mark", "class", *names, "--csv", "marks.csv"]
    environment = os.environ | {"XDG_CACHE_HOME": str(root / "cache")}
    start = time.perf_counter()
    with subprocess.Popen(command, cwd=root, env=environment, stdout=subprocess.DEVNULL) as run:
        cpu = cpu_seconds(run)
    files, passed = students * len(names), (root / "marks.csv").read_text().count('"passed"')
    print(f"{', '.join(names)}\n{passed} of {files} passed in {time.perf_counter() - start:.0f} s")
    print(f"{cpu:.0f} s of CPU time, {cpu / files:.2f} s a file")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(int(sys.argv[1]), sys.argv[2:], Path(folder))
