"""`load` and `simulate`: any .cu file, on the GPU where there is one, else in the simulator."""

import sys
import textwrap
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from warpbook.backend import Backend, Kernel, Shape
from warpbook.compiler.source import Source, read_source
from warpbook.errors import KernelError, printable
from warpbook.gpu import probe
from warpbook.simulator.backend import Simulator
from warpbook.simulator.trace import Trace

# A real GPU runs on past these, with a wrong answer at worst.
_SURVIVABLE = {"race", "uninitialized"}


@cache
def has_gpu() -> bool:
    status = probe.status()
    if status.problem:
        print(f"{status.problem}\nUntil then, kernels run in the simulator.", file=sys.stderr)
    return status.usable


def default_backend() -> Backend:
    return _backend(_device_finder()())


@cache
def _device_finder() -> Callable[[], int | None]:
    if not has_gpu():
        return lambda: None
    from warpbook.gpu.backend import current_device

    return current_device


@cache
def _backend(device: int | None) -> Backend:
    if device is None:
        return Simulator(report_to_user)
    from warpbook.gpu.backend import Gpu

    return Gpu(_print)


def _print(text: str) -> None:
    print(printable(text), end="")


def report_to_user(trace: Trace) -> None:
    _print(trace.output)
    text = "\n".join(map(str, trace.findings))
    if any(finding.kind not in _SURVIVABLE for finding in trace.findings):
        raise KernelError(text, trace.findings)
    for finding in trace.findings:  # a notebook would break a long line in mid-word
        print(textwrap.fill(printable(str(finding)), 100), file=sys.stderr)


class LoadedKernel:
    """A kernel that follows its file: each call runs the file, and its headers, as they are now."""

    def __init__(self, path: Path | str, name: str) -> None:
        self.path, self.name = Path(path).absolute(), name
        self._loaded: tuple[Source, Backend, Kernel] | None = None
        self._current()

    def __call__(
        self,
        grid: Shape,
        block: Shape,
        args: Sequence[Any],
        shared_mem: int = 0,
        cooperative: bool = False,
    ) -> None:
        self._current()(grid, block, args, shared_mem, cooperative)

    def resident_blocks(self, block_threads: int, shared_mem: int = 0) -> int:
        return self._current().resident_blocks(block_threads, shared_mem)

    def __repr__(self) -> str:
        kernel = self._current()
        return f"<{kernel.signature} from {self.path.name}, on {kernel.backend.card.name}>"

    def _current(self) -> Kernel:
        backend = default_backend()
        if self._loaded is None or self._loaded[1] is not backend or self._loaded[0].is_outdated():
            source = read_source(self.path)
            builds = backend.compile(source, [self.name])
            for warning in builds[0].warnings:
                print(printable(f"warning: {warning.message}"), file=sys.stderr)
            self._loaded = source, backend, backend.kernels(builds)[self.name]
        return self._loaded[2]


def load(path: Path | str, kernel_name: str) -> LoadedKernel:
    """Compile one kernel of a .cu file. Call the result as `kernel(grid, block, args)`."""
    return LoadedKernel(path, kernel_name)


def simulate(
    path: Path | str,
    kernel_name: str,
    grid: Shape,
    block: Shape,
    args: Sequence[Any],
    shared_mem: int = 0,
    cooperative: bool = False,
) -> Trace:
    """Run a kernel on NumPy arrays, in place. Its faults are in the trace's `findings`."""
    trace = Trace()
    simulator = Simulator(trace.add)
    kernels = simulator.kernels(simulator.compile(read_source(path), [kernel_name]))
    kernels[kernel_name](grid, block, args, shared_mem, cooperative)
    return trace
