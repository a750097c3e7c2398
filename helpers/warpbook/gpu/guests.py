"""Other libraries' arrays on the GPU: their memory, their stream and their allocator."""

import contextlib
import sys
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

import cupy

from warpbook import foreign
from warpbook.errors import ArgumentError
from warpbook.foreign import Device


def as_cupy(value: Any, device: int) -> Any:
    """The same memory as a CuPy array, ready for work on the current stream."""
    with foreign.explained_refusals(value):
        if foreign.is_tensor(value):
            if not value.is_cuda or value.get_device() != device:
                raise ArgumentError(
                    f"got a tensor on {value.device}, and kernels run on cuda:{device}. "
                    f'Pass t.to("cuda:{device}").'
                )
            # A bare capsule asks for no hand-over between streams: this is the tensor's own.
            return cupy.from_dlpack(sys.modules["torch"].to_dlpack(foreign.detached(value)))
        if value.__dlpack_device__() not in ((Device.CUDA, device), (Device.MANAGED, device)):
            raise ArgumentError(f"got an array that is not on GPU {device}, where kernels run.")
        return cupy.from_dlpack(value)


@contextlib.contextmanager
def as_pytorch_would(values: Sequence[Any], device: int) -> Iterator[None]:
    """Work on PyTorch's current stream, in memory from PyTorch's allocator.

    Results then count in its statistics, and live as long as a CUDA graph that it captures.
    """
    theirs = _stream(sys.modules["torch"].cuda.current_stream(device).cuda_stream, device)
    ours = cupy.cuda.get_current_stream()
    # CuPy's arrays are made and used on CuPy's stream, so a call with both kinds joins the two.
    joins = (
        ours != theirs
        and any(isinstance(each, cupy.ndarray) for each in values)
        and not theirs.is_capturing()
    )
    if joins:
        theirs.wait_event(ours.record())
    with theirs, cupy.cuda.using_allocator(_allocate):
        yield
    if joins:
        ours.wait_event(theirs.record())


class _StreamHandle:
    """Only recent versions of PyTorch speak the CUDA stream protocol themselves."""

    def __init__(self, handle: int) -> None:
        self._handle = handle

    def __cuda_stream__(self) -> tuple[int, int]:
        return 0, self._handle


@lru_cache(maxsize=256)
def _stream(handle: int, device: int) -> Any:
    return cupy.cuda.Stream.from_external(_StreamHandle(handle))


def _allocate(size: int) -> Any:
    torch, device = sys.modules["torch"], cupy.cuda.runtime.getDevice()
    owner = torch.empty(size, dtype=torch.uint8, device=device)
    memory = cupy.cuda.UnownedMemory(owner.data_ptr(), size, owner, device)
    return cupy.cuda.MemoryPointer(memory, 0)
