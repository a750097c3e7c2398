"""The GPU as a back end: our cubins, loaded and launched through CuPy."""

import contextlib
import ctypes
import math
import os
import re
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, cached_property, partial
from typing import Any

import cupy
import numpy as np

from warpbook import foreign
from warpbook.backend import (
    AS_IT_IS,
    MAX_PRINTED,
    Array,
    Backend,
    Card,
    Kernel,
    Launch,
    limit_printed,
)
from warpbook.compiler.build import Build, Target, build
from warpbook.compiler.signature import Signature
from warpbook.compiler.variables import Declared, declared_variables
from warpbook.errors import ArgumentError, KernelError, TooLargeError
from warpbook.findings import Finding, Kind
from warpbook.gpu import guests

_MAX_DYNAMIC_SHARED_BYTES, _NON_PORTABLE_CLUSTER_SIZE_ALLOWED = 8, 14  # of CUfunction_attribute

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
    is_real = True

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
        module = GpuModule(self, *builds)
        return {name: GpuKernel(self, each, module) for name, each in builds[0].signatures.items()}

    def to_host(self, array: Array) -> np.ndarray:
        return cupy.asnumpy(array)  # type: ignore[no-any-return]

    def layout_key(self, array: Array) -> Any:
        memory = array.data
        return array.shape, array.strides, array.dtype, memory.ptr & 15, memory.device_id

    def address(self, array: Array) -> int:
        return array.data.ptr  # type: ignore[no-any-return]

    pointer = address

    def share(self, value: Any) -> Array:
        return guests.as_cupy(value, self._device)

    def on_callers_stream(self, values: Sequence[Any]) -> contextlib.AbstractContextManager[None]:
        if foreign.has_tensor(values):
            return guests.as_pytorch_would(values, self._device)
        return AS_IT_IS

    def is_capturing(self) -> bool:
        return bool(cupy.cuda.get_current_stream().is_capturing())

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


class VariableArray(cupy.ndarray):  # type: ignore[misc]
    """Can be filled from a list or a NumPy array, as a variable in the simulator can."""

    def __setitem__(self, where: Any, values: Any) -> None:
        if self.dtype.kind == "V":  # CuPy cannot assign a struct, so the host does
            whole = self.get()
            whole[where] = values
            self.set(whole)
        elif np.isscalar(values) or isinstance(values, cupy.ndarray):
            super().__setitem__(where, values)
        else:
            super().__setitem__(where, cupy.asarray(values, self.dtype))


class GpuModule:
    """One copy of a build on the card. A `cupy.RawModule` would not do: CuPy keeps one for each
    file, so its variables never start afresh, and another for cooperative launches."""

    def __init__(self, backend: Gpu, built: Build) -> None:
        self.backend, self.build = backend, built
        self.loaded = cupy.cuda.Module()
        self.loaded.load(built.cubin)

    @cached_property
    def variables(self) -> list[Declared]:
        target = replace(self.backend.targets[0], debug=True)
        (debug,) = build(self.build.source, list(self.build.signatures), target)
        return declared_variables(debug)


class GpuKernel(Kernel):
    backend: Gpu

    def __init__(self, backend: Gpu, signature: Signature, module: GpuModule) -> None:
        super().__init__(backend, signature)
        self._module, self._build = module, module.build
        self._function = module.loaded.get_function(signature.symbol)
        if backend.card.max_cluster_blocks > 8 and ".reqnctapercluster" in self._build.ptx:
            self._set(_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1)

    def declared_variables(self) -> list[Declared]:
        return self._module.variables

    def variable_array(self, declared: Declared) -> Array:
        start = self._module.loaded.get_global_var(declared.symbol)
        size = math.prod(declared.shape) * declared.dtype.itemsize
        memory = cupy.cuda.UnownedMemory(start, size, self._module)
        return VariableArray(declared.shape, declared.dtype, cupy.cuda.MemoryPointer(memory, 0))

    def launcher(self, blocks: int, threads: int) -> Callable[[tuple[Any, ...]], None]:
        return partial(self._function, (blocks,), (threads,))

    def resident_blocks(self, block_threads: int, shared_mem: int = 0) -> int:
        threads = math.prod(self.require_block(block_threads, shared_mem))
        self._allow_shared(shared_mem)
        occupancy = cupy.cuda.driver.occupancyMaxActiveBlocksPerMultiprocessor
        blocks: int = occupancy(self._function.ptr, threads, shared_mem)
        return blocks * self.backend.card.multiprocessors

    def run(self, launch: Launch) -> None:
        if launch.shared_mem:
            self._allow_shared(launch.shared_mem)
        if launch.cooperative:  # CuPy would shrink the grid, with only a warning
            most = self.resident_blocks(math.prod(launch.block), launch.shared_mem)
            self.require_resident(launch, most)
        if not self._build.prints:
            self._launch(launch)
            return
        with _c_stdout_to(self.backend.on_output):
            self._launch(launch)
            if not self.backend.is_capturing():
                cupy.cuda.get_current_stream().synchronize()

    def _launch(self, launch: Launch) -> None:
        args = list(launch.args)
        for position in launch.layouts:
            args[position] = launch.accessor(position, args[position].data.ptr)
        self._function(
            launch.grid,
            launch.block,
            tuple(args),
            shared_mem=launch.shared_mem,
            enable_cooperative_groups=launch.cooperative,
        )

    def _allow_shared(self, size: int) -> None:
        if size > cupy.cuda.driver.funcGetAttribute(_MAX_DYNAMIC_SHARED_BYTES, self._function.ptr):
            static = self._build.resources[self.signature.name].shared_bytes
            if static + size > self.backend.card.max_shared_bytes:
                raise ArgumentError(
                    f"{self.signature.name} declares {static:,} bytes of shared memory, and "
                    f"shared_mem adds {size:,}. The limit for a block is "
                    f"{self.backend.card.max_shared_bytes:,}."
                )
            self._set(_MAX_DYNAMIC_SHARED_BYTES, size)

    def _set(self, attribute: int, value: int) -> None:
        cupy.cuda.driver.funcSetAttribute(self._function.ptr, attribute, value)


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
