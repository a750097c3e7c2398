"""Runs every solution's small cases, for compute-sanitizer to watch.

Each array is an allocation of its own, with no pool and no guard zones to hide an overrun in.
"""

import numpy as np

from warpbook.compiler.source import read_source
from warpbook.course.catalog import PUZZLES
from warpbook.course.host import Host
from warpbook.loading import default_backend

gpu = default_backend()
gpu.xp.cuda.set_allocator(None)

for puzzle in PUZZLES.values():
    if gpu.card.arch < puzzle.arch:
        continue
    kernels = gpu.kernels(gpu.compile(read_source(puzzle.solution_path), puzzle.kernels))
    for case in puzzle.cases:
        inputs = case.draw(0)
        arguments = {
            k: gpu.xp.asarray(v) if isinstance(v, np.ndarray) else v for k, v in inputs.items()
        }
        for name, output in puzzle.job.outputs(inputs).items():
            make = gpu.xp.zeros if output.starts_at_zero else gpu.xp.empty
            arguments[name] = make(output.shape, output.dtype)
        puzzle.launch(Host(gpu, kernels, gpu.xp.empty), **arguments)
        gpu.xp.cuda.Device().synchronize()
    print(puzzle.name, "ran")
