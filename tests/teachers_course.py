"""A teacher's small course, and the command line in this process."""

import contextlib
import io
import sys
from dataclasses import dataclass
from unittest import mock

from warpbook.cli.app import main

CHAPTER = """\
import numpy as np

import warpbook as wb


def puzzle(name, reference):
    def launch(cu, out, x):
        cu.kernel(name)(((x.size + 31) // 32,), (32,), (out, x, x.size))

    problem = wb.Problem(
        f"{name}.cu",
        launch=launch,
        reference=reference,
        inputs=lambda rng, n: {"x": rng.standard_normal(n, np.float32)},
        sizes=[1, 33],
    )
    return wb.Puzzle(problem, title=f"Größe {name}", task="Do it.", hints=["Mind the last block."])


PUZZLES = [puzzle("triple", lambda x: 3 * x), puzzle("clip", lambda x: np.clip(x, -1, 1))]
"""
FRAME = """\
// A map.
#include "factor.cuh"

extern "C" __global__ void {name}(float* out, const float* x, int n) {{
  // YOUR CODE STARTS HERE
{answer}
  // YOUR CODE ENDS HERE
}}
"""
ANSWERS = {
    "triple": """\
  int secret = blockIdx.x * blockDim.x + threadIdx.x;
  if (secret < n) out[secret] = kFactor * x[secret];""",
    "clip": """\
  int secret = blockIdx.x * blockDim.x + threadIdx.x;
  if (secret >= n) return;
  float value = x[secret];
  if (value > 1.0f) value = 1.0f;
  if (value < -1.0f) value = -1.0f;
  out[secret] = value;""",
}


def file_of(name, answer=None):
    return FRAME.format(name=name, answer=ANSWERS[name] if answer is None else answer)


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def write_course(root):
    write(root / "cuda_src/chapters/01_maps.py", CHAPTER)
    write(root / "cuda_src/include/factor.cuh", "constexpr float kFactor = 3.0f;\n")
    for name in ANSWERS:
        write(root / f"cuda_src/solutions/01_maps/{name}.cu", file_of(name))
    return root


def contents(root):
    """Every file and folder below `root`, with the bytes of each plain file."""
    return {
        path.relative_to(root).as_posix(): path.read_bytes() if path.is_file() else b""
        for path in root.rglob("*")
    }


@dataclass
class Outcome:
    code: int
    text: str


def warpbook(*arguments):
    output = io.TextIOWrapper(io.BytesIO(), encoding="utf-8", write_through=True)
    with (
        mock.patch.object(sys, "argv", ["warpbook", *map(str, arguments)]),
        contextlib.redirect_stdout(output),
        contextlib.redirect_stderr(output),
    ):
        try:
            main()
        except SystemExit as end:
            return Outcome(end.code or 0, output.buffer.getvalue().decode())
    raise AssertionError("The command did not exit.")
