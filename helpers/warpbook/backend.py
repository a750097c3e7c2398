"""What the GPU and the simulator have in common: kernels, their arguments, and arrays."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from warpbook import foreign
from warpbook.arguments import as_accessor, as_array, as_scalar
from warpbook.compiler.build import Build, Target, build
from warpbook.compiler.signature import Signature
from warpbook.compiler.source import Source
from warpbook.compiler.variables import Declared
from warpbook.errors import ArgumentError
from warpbook.words import listed

Array = Any
"""A CuPy array on a GPU, a NumPy array in the simulator."""
Shape = int | Sequence[int]
Dim3 = tuple[int, int, int]

MAX_PRINTED = 16_384
MAX_BLOCK_THREADS = 1024
_MAX_BLOCK: Dim3 = (1024, 1024, 64)
_MAX_GRID: Dim3 = (2**31 - 1, 65535, 65535)
AS_IT_IS = nullcontext()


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
    layouts: Mapping[int, bytes] = field(default_factory=dict)
    """By position, for each accessor: the bytes that follow its array's address."""

    def accessor(self, position: int, address: int) -> np.ndarray:
        """The struct that the kernel is given, as one record."""
        data = np.uint64(address).tobytes() + self.layouts[position]
        return np.frombuffer(data, f"V{len(data)}")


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
        with self.backend.on_callers_stream(args):
            self.run(self.prepare(grid, block, args, shared_mem, cooperative))

    def prepare(
        self, grid: Shape, block: Shape, args: Sequence[Any], shared_mem: int, cooperative: bool
    ) -> Launch:
        blocks, threads = _dim3("grid", grid, _MAX_GRID), self.require_block(block, shared_mem)
        parameters = self.signature.parameters
        if not isinstance(args, tuple | list):
            raise ArgumentError(f"The arguments of {self.signature} go in a tuple, such as (x,).")
        if len(args) != len(parameters):
            missing = ", ".join(f"`{each.name}`" for each in parameters[len(args) :])
            raise ArgumentError(
                f"{self.signature} takes {len(parameters)} arguments, and got {len(args)}."
                + (f" Missing: {missing}." if missing else "")
            )
        bound, layouts = [], {}
        for position, (parameter, value) in enumerate(zip(parameters, args, strict=True)):
            try:
                if parameter.layout:
                    value, layouts[position] = as_accessor(
                        parameter, parameter.layout, value, self.backend
                    )
                elif parameter.is_pointer:
                    value = as_array(parameter, value, self.backend)
                else:
                    value = as_scalar(parameter, value)
            except ArgumentError as problem:
                raise ArgumentError(f"`{parameter}` of {self.signature.name} {problem}") from None
            bound.append(value)
        return Launch(blocks, threads, tuple(bound), int(shared_mem), cooperative, layouts)

    def require_block(self, block: Shape, shared_mem: int) -> Dim3:
        """The block's three sizes, if a card allows such a block."""
        threads = _dim3("block", block, _MAX_BLOCK)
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
        return threads

    def variable(self, name: str) -> Array:
        """A `__constant__` or `__device__` variable of the file, as an array over its memory."""
        return self.variable_array(self.find_variable(name))

    def find_variable(self, name: str) -> Declared:
        declared = self.declared_variables()
        found = [each for each in declared if each.name == name]
        if len(found) == 1:
            return found[0]
        if found:
            raise ArgumentError(f"{len(found)} variables are called `{name}`. Rename all but one.")
        names = listed(sorted({f"`{each.name}`" for each in declared})) or "none"
        raise ArgumentError(
            f"The file has no __constant__ or __device__ variable `{name}`. It has {names}."
        )

    @abstractmethod
    def declared_variables(self) -> list[Declared]: ...

    @abstractmethod
    def variable_array(self, declared: Declared) -> Array:
        """Asking for a `__constant__` variable counts as setting it."""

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


class Backend(ABC):
    card: Card
    xp: Any
    """The array library: cupy or numpy."""
    is_real = False
    """Whether it is a card, where a fault goes unseen or does harm."""

    @property
    @abstractmethod
    def targets(self) -> tuple[Target, ...]:
        """The builds that `kernels` needs."""

    @abstractmethod
    def kernels(self, builds: Sequence[Build]) -> dict[str, Kernel]:
        """The kernels of one call share the file's variables, which start afresh."""

    @abstractmethod
    def to_host(self, array: Array) -> np.ndarray: ...

    @abstractmethod
    def address(self, array: Array) -> int:
        """A number that is aligned as the kernel's pointer to `array` will be."""

    @abstractmethod
    def at_offset(self, buffer: Array, offset: int, shape: tuple[int, ...]) -> Array:
        """A contiguous view that starts `offset` elements into a 1D array, and ends with it."""

    def pointer(self, array: Array) -> int:
        """Where the array starts, so that overlapping ones can be told."""
        return int(array.__array_interface__["data"][0])

    def share(self, value: Any) -> Array:
        """Another library's array as one of `xp`, in the same memory."""
        return foreign.as_numpy(value)

    def on_callers_stream(self, values: Sequence[Any]) -> AbstractContextManager[None]:
        """The setting for a call with these arguments, which may be another library's arrays."""
        return AS_IT_IS

    def is_capturing(self) -> bool:
        """Whether launches are being recorded in a graph, and so cannot be waited for."""
        return False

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
    if type(shape) is int and 1 <= shape <= limits[0]:
        return shape, 1, 1
    sizes = tuple(shape) if isinstance(shape, Sequence) else (shape,)
    if not 1 <= len(sizes) <= 3 or not all(isinstance(n, int | np.integer) for n in sizes):
        raise ArgumentError(f"The {what} is {shape!r}. It takes one to three whole numbers.")
    x, y, z = (*map(int, sizes), 1, 1)[:3]
    if min(x, y, z) < 1 or x > limits[0] or y > limits[1] or z > limits[2]:
        raise ArgumentError(f"The {what} is {shape!r}. Its sizes go from 1 up to {limits}.")
    return x, y, z
