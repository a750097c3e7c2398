"""Times a suite on the card, with the stopwatch of the timing plots."""

import json
import math
from functools import partial
from pathlib import Path

import numpy as np

from estimates.launches import Drawn, Noise, Suite, Timed, Zeros
from warpbook.compiler.source import read_source


def measure(suite: Suite, path: Path) -> None:
    from warpbook.gpu.backend import quiet_gpu
    from warpbook.gpu.stopwatch import stopwatch

    gpu, source = quiet_gpu(), read_source(suite.source_path)
    builds = gpu.compile(source, suite.kernels)
    kernels, lines = gpu.kernels(builds), []
    module = gpu.xp.RawModule(path=str(builds[0].cubin_path))
    for launch in suite.launches:
        kernel = kernels[launch.kernel]
        resident = kernel.resident_blocks(
            math.prod(np.ravel(launch.block).tolist()), launch.shared_mem
        )
        resources = builds[0].resources[launch.kernel]
        record = {
            "microseconds": round(_time(gpu, stopwatch(gpu), kernel, launch), 2),
            "registers": resources.registers,
            "shared_bytes": resources.shared_bytes,
            "driver_registers": module.get_function(kernel.signature.symbol).num_regs,
            "driver_blocks": resident // gpu.card.multiprocessors,
        }
        lines.append(f" {json.dumps(launch.name)}: {json.dumps(record)}")
        heading = f'"card": {json.dumps(gpu.card.name)}, "digest": "{source.code_digest}"'
        body = ",\n".join(lines)
        path.write_text(f'{{{heading}, "launches": {{\n{body}\n}}}}\n', encoding="utf-8")


def _time(gpu, watch, kernel, launch: Timed) -> float:
    def on_card(argument):
        match argument:
            case Noise(size, dtype):
                return watch.random((size,), dtype)
            case Zeros(size, dtype):
                return gpu.xp.zeros(size, dtype)
            case Drawn():
                return gpu.xp.asarray(argument.array())
        return argument

    first = [on_card(each) for each in launch.args]
    size = sum(getattr(each, "nbytes", 0) for each in first)
    copies = [
        [each.copy() if isinstance(each, gpu.xp.ndarray) else each for each in first]
        for _ in range(watch.sets_needed(max(size, 1)) - 1)
    ]
    return watch.time([partial(launch.run, kernel, args) for args in (first, *copies)])[0]
