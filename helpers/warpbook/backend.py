"""What the GPU and the simulator have in common: kernels, their arguments, and arrays."""

import math
import numbers
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from warpbook.compiler.build import Build, Target, build
from warpbook.compiler.signature import Parameter, Signature
from warpbook.compiler.source import Source
from warpbook.errors import ArgumentError

Array = Any
"""A CuPy array on a GPU, a NumPy array in the simulator."""
Shape = int | Sequence[int]
Dim3 = tuple[int, int, int]

MAX_PRINTED = 16_384
MAX_BLOCK_THREADS = 1024
_MAX_BLOCK: Dim3 = (1024, 1024, 64)
_MAX_GRID: Dim3 = (2**31 - 1, 65535, 65535)


@dataclass(frozen=True)
class Card:
    name: str
    arch: int
    multiprocessors: int
    l2_bytes: int
    max_shared_bytes: int

    @property
    def max_cluster_blocks(self) -> int:
        """8 is promised from sm_90 on. A whole, unpartitioned H100 or B200 allows 16."""
        if self.arch < 90:
            return 1
        return 16 if self.arch in (90, 100) and self.multiprocessors >= 114 else 8


@dataclass(frozen=True)
class Launch:
    grid: Dim3
    block: Dim3
    args: tuple[Any, ...]
    """Arrays and NumPy scalars that fit the signature."""
    shared_mem: int
    cooperative: bool


class Kernel(ABC):
    """Called like `cupy.RawKernel`, but held to its signature."""

    def __init__(self, backend: "Backend", signature: Signature) -> None:
        self.backend = backend
        self.signature = signature

    def __call__(
        self,
        grid: Shape,
        block: Shape,
        args: Sequence[Any],
        shared_mem: int = 0,
        cooperative: bool = False,
    ) -> None:
        self.run(self.prepare(grid, block, args, shared_mem, cooperative))

    def prepare(
        self, grid: Shape, block: Shape, args: Sequence[Any], shared_mem: int, cooperative: bool
    ) -> Launch:
        blocks, threads = _dim3("grid", grid, _MAX_GRID), _dim3("block", block, _MAX_BLOCK)
        if math.prod(threads) > MAX_BLOCK_THREADS:
            raise ArgumentError(
                f"A block of {block} has {math.prod(threads):,} threads. "
                f"The limit is {MAX_BLOCK_THREADS:,}."
            )
        most_shared = self.backend.card.max_shared_bytes
        if not isinstance(shared_mem, int | np.integer) or not 0 <= shared_mem <= most_shared:
            raise ArgumentError(
                f"shared_mem is {shared_mem!r}. It takes 0 to {most_shared:,} bytes."
            )
        parameters = self.signature.parameters
        if not isinstance(args, tuple | list):
            raise ArgumentError(f"The arguments of {self.signature} go in a tuple, such as (x,).")
        if len(args) != len(parameters):
            missing = ", ".join(f"`{each.name}`" for each in parameters[len(args) :])
            raise ArgumentError(
                f"{self.signature} takes {len(parameters)} arguments, and got {len(args)}."
                + (f" Missing: {missing}." if missing else "")
            )
        bound = tuple(map(self._bind, parameters, args))
        return Launch(blocks, threads, bound, int(shared_mem), cooperative)

    @abstractmethod
    def run(self, launch: Launch) -> None: ...

    @abstractmethod
    def launcher(self, blocks: int, threads: int) -> Callable[[tuple[Any, ...]], None]:
        """A quick way to launch, for callers that vouch for their arguments.

        A strided array stands for the address of its first element. A Python int must be
        declared `long long`, and a Python float `double`.
        """

    @abstractmethod
    def resident_blocks(self, block_threads: int, shared_mem: int = 0) -> int:
        """How many blocks fit on the card at once: the largest cooperative grid."""

    def require_resident(self, launch: Launch, most_blocks: int) -> None:
        if math.prod(launch.grid) > most_blocks:
            raise ArgumentError(
                f"A cooperative launch needs all its {math.prod(launch.grid):,} blocks on the "
                f"card at once, and {most_blocks:,} fit. kernel.resident_blocks(threads) says "
                "how many."
            )

    def _bind(self, parameter: Parameter, value: Any) -> Any:
        try:
            if parameter.is_pointer:
                return _as_array(parameter, value, self.backend)
            return _as_scalar(parameter, value)
        except ArgumentError as problem:
            raise ArgumentError(f"`{parameter}` of {self.signature.name} {problem}") from None


class Backend(ABC):
    card: Card
    xp: Any
    """The array library: cupy or numpy."""

    @property
    @abstractmethod
    def targets(self) -> tuple[Target, ...]:
        """The builds that `kernels` needs."""

    @abstractmethod
    def kernels(self, builds: Sequence[Build]) -> dict[str, Kernel]: ...

    @abstractmethod
    def to_host(self, array: Array) -> np.ndarray: ...

    @abstractmethod
    def address(self, array: Array) -> int:
        """A number that is aligned as the kernel's pointer to `array` will be."""

    @abstractmethod
    def at_offset(self, buffer: Array, offset: int, shape: tuple[int, ...]) -> Array:
        """A contiguous view that starts `offset` elements into a 1D array, and ends with it."""

    def owns(self, array: Array) -> bool:
        """Whether the array is on this back end's device."""
        return True

    @abstractmethod
    def stream_key(self) -> Any:
        """Equal for two launches only if the first ends before the second begins."""

    @abstractmethod
    def layout_key(self, array: Array) -> Any:
        """Equal for two arrays, on the same device, that the same launch would suit."""

    def compile(self, source: Source, names: Sequence[str], **settings: Any) -> list[Build]:
        """`settings` are fields of Target."""
        return build(source, names, *(replace(each, **settings) for each in self.targets))


def ceil_div(a: int, b: int) -> int:
    """a / b, rounded up: how many blocks of b it takes to cover a."""
    return (a + b - 1) // b


def limit_printed(text: str) -> str:
    if len(text) <= MAX_PRINTED:
        return text
    notice = f"printf is cut off after {MAX_PRINTED:,} characters. Print from a few threads only."
    return f"{text[:MAX_PRINTED]}\n[{notice}]\n"


def _dim3(what: str, shape: Shape, limits: Dim3) -> Dim3:
    sizes = tuple(shape) if isinstance(shape, Sequence) else (shape,)
    if not 1 <= len(sizes) <= 3 or not all(isinstance(n, int | np.integer) for n in sizes):
        raise ArgumentError(f"The {what} is {shape!r}. It takes one to three whole numbers.")
    x, y, z = (*map(int, sizes), 1, 1)[:3]
    if min(x, y, z) < 1 or x > limits[0] or y > limits[1] or z > limits[2]:
        raise ArgumentError(f"The {what} is {shape!r}. Its sizes go from 1 up to {limits}.")
    return x, y, z


def _as_array(parameter: Parameter, value: Any, backend: Backend) -> Array:
    if value is None:
        return np.uint64(0)
    if not isinstance(value, backend.xp.ndarray):
        if isinstance(value, np.ndarray):
            raise ArgumentError("got a host (NumPy) array. Copy it to the GPU: wb.xp.asarray(a).")
        raise ArgumentError(f"needs a {backend.xp.__name__} array, and got {_describe(value)}.")
    wanted = parameter.dtype
    if (wanted is not None and value.dtype != wanted) or value.dtype.hasobject:
        raise ArgumentError(
            f"needs an array of {wanted or 'numbers'}, and got one of {value.dtype}. "
            "Convert it with .astype()."
        )
    if not value.flags.c_contiguous:
        raise ArgumentError(
            f"got a strided view (shape {value.shape}, strides {value.strides}). A kernel sees "
            "only a pointer, so pass wb.xp.ascontiguousarray(a), or the whole array and its pitch."
        )
    if isinstance(value, np.ndarray) and not (value.flags.writeable or parameter.is_const):
        raise ArgumentError("got a read-only array, and the kernel may write to it.")
    return value


def _as_scalar(parameter: Parameter, value: Any) -> Any:
    wanted = parameter.dtype
    if wanted is None:
        if isinstance(value, np.ndarray | np.void) and value.nbytes == parameter.size:
            return np.frombuffer(value.tobytes(), f"V{parameter.size}")
        raise ArgumentError(f"needs a NumPy record of {parameter.size} bytes.")
    if isinstance(value, np.generic):
        value = value.item()
    if wanted.kind in "iub":
        if not isinstance(value, numbers.Integral):
            raise ArgumentError(f"needs a whole number, and got {_describe(value)}.")
        try:
            number = wanted.type(value)
        except OverflowError:
            number = None
        if number != value:
            raise ArgumentError(f"cannot hold {value:,}.")
        return number
    if not isinstance(value, numbers.Real):
        raise ArgumentError(f"needs a number, and got {_describe(value)}.")
    return wanted.type(float(value))


def _describe(value: Any) -> str:
    return repr(value) if isinstance(value, numbers.Number) else f"a {type(value).__name__}"
