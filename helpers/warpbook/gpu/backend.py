"""The GPU as a back end: our cubins, launched as `cupy.RawKernel`."""

import contextlib
import ctypes
import math
import os
import re
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from typing import Any

import cupy
import numpy as np

from warpbook.backend import MAX_PRINTED, Array, Backend, Card, Kernel, Launch, limit_printed
from warpbook.compiler.build import Build, Target
from warpbook.compiler.signature import Signature
from warpbook.errors import KernelError, TooLargeError
from warpbook.findings import Finding, Kind

_NON_PORTABLE_CLUSTER_SIZE_ALLOWED = 14  # of CUfunction_attribute

# What a CUDA error means for the learner. After any of these, the process's context is dead.
_FAULTS = {
    "ILLEGAL_?ADDRESS": (Kind.OUT_OF_BOUNDS, "The kernel touched an address that is in no array."),
    "MISALIGNED": (
        Kind.MISALIGNED,
        "The kernel made an access that is not aligned to its own size.",
    ),
    "ASSERT": (Kind.ASSERT, "An assert failed."),
}

current_device: Callable[[], int] = cupy.cuda.runtime.getDevice


class Gpu(Backend):
    xp = cupy

    def __init__(self, on_output: Callable[[str], object]) -> None:
        self.on_output = on_output
        self._device = current_device()
        properties = cupy.cuda.runtime.getDeviceProperties(self._device)
        self.card = Card(
            properties["name"].decode(),
            10 * properties["major"] + properties["minor"],
            properties["multiProcessorCount"],
            properties["l2CacheSize"],
            properties["sharedMemPerBlockOptin"],
        )

    @property
    def targets(self) -> tuple[Target, ...]:
        return (Target(self.card.arch),)

    def kernels(self, builds: Sequence[Build]) -> dict[str, Kernel]:
        (build,) = builds
        return {name: GpuKernel(self, each, build) for name, each in build.signatures.items()}

    def to_host(self, array: Array) -> np.ndarray:
        return cupy.asnumpy(array)  # type: ignore[no-any-return]

    def layout_key(self, array: Array) -> Any:
        memory = array.data
        return array.shape, array.strides, array.dtype, memory.ptr & 15, memory.device_id

    def address(self, array: Array) -> int:
        return array.data.ptr  # type: ignore[no-any-return]

    def at_offset(self, buffer: Array, offset: int, shape: tuple[int, ...]) -> Array:
        return cupy.ndarray(shape, buffer.dtype, buffer.data + offset * buffer.itemsize)

    def owns(self, array: Array) -> bool:
        return bool(array.device.id == self._device)

    def stream_key(self) -> Any:
        stream = cupy.cuda.get_current_stream().ptr
        # This one handle stands for a different stream in each host thread.
        is_per_thread = stream == cupy.cuda.runtime.streamPerThread
        return (stream, threading.get_ident()) if is_per_thread else stream


@cache
def quiet_gpu() -> Gpu:
    """For a worker, where the simulator has already shown what the kernel prints."""
    return Gpu(lambda text: None)


class GpuKernel(Kernel):
    backend: Gpu

    def __init__(self, backend: Gpu, signature: Signature, build: Build) -> None:
        super().__init__(backend, signature)
        self._build = build
        self._raw: dict[bool, Any] = {}

    def raw(self, cooperative: bool = False) -> Any:
        """The `cupy.RawKernel` itself."""
        if cooperative not in self._raw:
            path = str(self._build.cubin_path)
            module = cupy.RawModule(path=path, enable_cooperative_groups=cooperative)
            self._raw[cooperative] = module.get_function(self.signature.symbol)
        return self._raw[cooperative]

    def launcher(self, blocks: int, threads: int) -> Callable[[tuple[Any, ...]], None]:
        function = self.raw().kernel
        if self.backend.card.max_cluster_blocks > 8 and ".reqnctapercluster" in self._build.ptx:
            cupy.cuda.driver.funcSetAttribute(function.ptr, _NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1)
        return partial(function, (blocks,), (threads,))

    def resident_blocks(self, block_threads: int, shared_mem: int = 0) -> int:
        occupancy = cupy.cuda.driver.occupancyMaxActiveBlocksPerMultiprocessor
        blocks: int = occupancy(
            self._sized(shared_mem, False).kernel.ptr, block_threads, shared_mem
        )
        return blocks * self.backend.card.multiprocessors

    def run(self, launch: Launch) -> None:
        kernel = self._sized(launch.shared_mem, launch.cooperative)
        if launch.cooperative:  # CuPy would shrink the grid, with only a warning
            most = self.resident_blocks(math.prod(launch.block), launch.shared_mem)
            self.require_resident(launch, most)
        if not self._build.prints:
            kernel(launch.grid, launch.block, launch.args, shared_mem=launch.shared_mem)
            return
        with _c_stdout_to(self.backend.on_output):
            kernel(launch.grid, launch.block, launch.args, shared_mem=launch.shared_mem)
            cupy.cuda.get_current_stream().synchronize()

    def _sized(self, shared_mem: int, cooperative: bool) -> Any:
        kernel = self.raw(cooperative)
        if shared_mem and shared_mem > kernel.max_dynamic_shared_size_bytes:
            kernel.max_dynamic_shared_size_bytes = shared_mem
        return kernel


@contextlib.contextmanager
def _c_stdout_to(receive: Callable[[str], object]) -> Iterator[None]:
    """The driver prints through the C library, which neither Python nor a notebook sees."""
    c_library = ctypes.CDLL("ucrtbase" if sys.platform == "win32" else None)
    c_library.fflush(None)
    original = os.dup(1)
    with tempfile.TemporaryFile() as file:
        os.dup2(file.fileno(), 1)
        try:
            yield
        finally:
            c_library.fflush(None)
            os.dup2(original, 1)
            os.close(original)
            file.seek(0)
            receive(limit_printed(file.read(4 * MAX_PRINTED).decode(errors="replace")))


@contextlib.contextmanager
def explained_errors() -> Iterator[None]:
    """Turn CuPy's errors into ours, which say what happened and can leave a worker process."""
    try:
        yield
    except cupy.cuda.memory.OutOfMemoryError as error:
        raise TooLargeError(
            f"The card is out of memory: {error} Shut down other notebooks that hold GPU arrays."
        ) from None
    except (cupy.cuda.runtime.CUDARuntimeError, cupy.cuda.driver.CUDADriverError) as error:
        if re.search("MemoryAllocation|OUT_OF_MEMORY", str(error)):
            raise TooLargeError(
                "The card is out of memory. Shut down other programs on it."
            ) from None
        kind, meaning = next(
            (fault for name, fault in _FAULTS.items() if re.search(name, str(error), re.I)),
            (Kind.CRASH, "The GPU stopped the kernel."),
        )
        message = f"{meaning} ({error})"
        raise KernelError(message, [Finding(kind, message)]) from None
