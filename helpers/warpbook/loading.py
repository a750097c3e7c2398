"""`load` and `simulate`: any .cu file, on the GPU where there is one, else in the simulator."""

import sys
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from warpbook.backend import Array, Backend, Shape
from warpbook.by_hand.file import LoadedFile, Settings
from warpbook.by_hand.reporting import report_to_user, show_output
from warpbook.by_hand.variables import prepared_kernel
from warpbook.compiler.defines import Defines, definitions
from warpbook.compiler.source import Folders, absolute_folders, read_source
from warpbook.gpu import probe
from warpbook.simulator.backend import Simulator
from warpbook.simulator.trace import Trace

_files: dict[tuple[Path, Settings, Backend], LoadedFile] = {}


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

    return Gpu(show_output)


class LoadedKernel:
    """A kernel that follows its file: each call runs the file, and its headers, as they are now."""

    def __init__(
        self, path: Path | str, name: str, settings: Settings, *, simulate_first: bool
    ) -> None:
        self.path, self.name = Path(path).absolute(), name
        self.simulate_first = simulate_first
        self._settings = settings
        self._identity = self.path.resolve()
        self._file().load(name)

    def __call__(
        self,
        grid: Shape,
        block: Shape,
        args: Sequence[Any],
        shared_mem: int = 0,
        cooperative: bool = False,
    ) -> None:
        file = self._file()
        kernel = file.kernel(self.name)
        with file.backend.on_callers_stream(args):
            launch = kernel.prepare(grid, block, args, shared_mem, cooperative)
            file.run(self.name, launch, simulate_first=self.simulate_first)

    def variable(self, name: str) -> Array:
        """A `__constant__` or `__device__` variable of the file, as an array over its memory."""
        file = self._file()
        return file.variables.hand_out(file.kernel(self.name), name)

    def resident_blocks(self, block_threads: int, shared_mem: int = 0) -> int:
        return self._file().kernel(self.name).resident_blocks(block_threads, shared_mem)

    def __repr__(self) -> str:
        kernel = self._file().kernel(self.name)
        return f"<{kernel.signature} from {self.path.name}, on {kernel.backend.card.name}>"

    def _file(self) -> LoadedFile:
        key = self._identity, self._settings, default_backend()
        file = _files.get(key)
        if file is None:
            file = _files[key] = LoadedFile(self.path, *key[1:])
        return file


def load(
    path: Path | str,
    kernel_name: str,
    *,
    simulate_first: bool = True,
    include: Folders = (),
    defines: Defines | None = None,
) -> LoadedKernel:
    """Compile one kernel of a .cu file. Call the result as `kernel(grid, block, args)`.

    On a GPU, its first small launch is tried in the simulator, unless `simulate_first` is false.
    `include` and `defines` are the -I folders and the -D macros of the file's own build.
    """
    settings = Settings(absolute_folders(include), definitions(defines))
    return LoadedKernel(path, kernel_name, settings, simulate_first=simulate_first)


def simulate(
    path: Path | str,
    kernel_name: str,
    grid: Shape,
    block: Shape,
    args: Sequence[Any],
    shared_mem: int = 0,
    cooperative: bool = False,
    variables: Mapping[str, Any] | None = None,
    *,
    include: Folders = (),
    defines: Defines | None = None,
) -> Trace:
    """Run a kernel on arrays on the CPU, in place. Its faults are in the trace's `findings`.

    `variables` has first values for the file's `__constant__` and `__device__` variables.
    """
    trace = Trace()
    simulator = Simulator(trace.add)
    source = read_source(path, include, defines=defines)
    kernel = prepared_kernel(simulator, source, kernel_name, variables)
    kernel(grid, block, args, shared_mem, cooperative)
    return trace
