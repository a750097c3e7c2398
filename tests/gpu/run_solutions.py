"""Runs every solution's small cases, for compute-sanitizer to watch.

Each array is an allocation of its own, with no pool and no guard zones to hide an overrun in.
"""

import numpy as np

from warpbook.checking.kernel_names import compile_problem
from warpbook.course.course import own_course
from warpbook.loading import default_backend
from warpbook.problem.cases import Depth
from warpbook.problem.host import Host

gpu = default_backend()
gpu.xp.cuda.set_allocator(None)

for problem in (puzzle.problem for puzzle in own_course().puzzles.values()):
    if gpu.card.arch < problem.arch:
        continue
    kernels = gpu.kernels(compile_problem(problem, problem.read(), *gpu.targets))
    for case in (case for case in problem.cases if case.depth is Depth.SEARCHED):
        inputs = problem.draw(case, 0)
        arguments = {
            k: gpu.xp.asarray(v) if isinstance(v, np.ndarray) else v for k, v in inputs.items()
        }
        for name, output in problem.job.outputs(inputs).items():
            make = gpu.xp.zeros if output.starts_at_zero else gpu.xp.empty
            arguments[name] = make(output.shape, output.dtype)
        problem.launch(Host(gpu.card.multiprocessors, kernels, gpu.xp.empty), **arguments)
        gpu.xp.cuda.Device().synchronize()
    print(problem.name, "ran")
