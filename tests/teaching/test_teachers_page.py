"""The page for teachers runs as it is written."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

from teachers_course import write

PAGE = (Path(__file__).parents[2] / "docs/teachers.md").read_text(encoding="utf-8")


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)


def test_the_examples_run_and_give_what_the_page_says(tmp_path):
    for text in blocks("cuda") + blocks("python"):
        write(tmp_path / text.split()[1], text)  # its first line is a comment with its path
    script = "".join(blocks("sh"))
    command = f'warpbook() {{ {shlex.quote(sys.executable)} -m warpbook "$@"; }}\n'
    run = subprocess.run(
        ["sh", "-ec", command + script],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
    )
    assert run.returncode == 0, run.stdout + run.stderr
    promised = re.findall(r"  # (.*)", script)
    assert len(promised) == 3 and all(text in run.stdout for text in promised), run.stdout
    assert [(tmp_path / "marks.csv").read_text()] == blocks("csv")
