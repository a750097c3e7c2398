"""What host code is given: the `cu` in `def launch(cu, out, x)`."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from warpbook.backend import Array, Kernel, Shape
from warpbook.errors import ArgumentError

Launcher = Callable[..., None]


class Host:
    def __init__(
        self,
        multiprocessors: int,
        kernels: Mapping[str, Kernel],
        allocate: Callable[[Shape, Any], Array],
    ) -> None:
        self.multiprocessors = multiprocessors
        self._kernels = kernels
        self._allocate = allocate

    @property
    def xp(self) -> Any:
        """The array library of this run. A check runs host code in the simulator, GPU or not."""
        return next(iter(self._kernels.values())).backend.xp

    def kernel(self, name: str) -> Kernel:
        try:
            return self._kernels[name]
        except KeyError:
            known = ", ".join(self._kernels) or "none"
            raise ArgumentError(
                f"cu.kernel({name!r}) is not among the kernels that were compiled: {known}. "
                "A Problem can list its kernels in kernels=[...]."
            ) from None

    def variable(self, name: str) -> Array:
        """A __constant__ or __device__ variable of the file."""
        return next(iter(self._kernels.values())).variable(name)

    def empty(self, shape: Shape, dtype: Any = np.float32) -> Array:
        """A new array that holds garbage."""
        return self._allocate(shape, dtype)
