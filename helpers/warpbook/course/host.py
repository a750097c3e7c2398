"""What host code is given: the `cu` in `def launch(cu, out, x)`."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from warpbook.backend import Array, Backend, Kernel, Shape
from warpbook.errors import ArgumentError


class Host:
    def __init__(
        self,
        backend: Backend,
        kernels: Mapping[str, Kernel],
        allocate: Callable[[Shape, Any], Array],
    ) -> None:
        self.multiprocessors = backend.card.multiprocessors
        self._kernels = kernels
        self._allocate = allocate

    def kernel(self, name: str) -> Kernel:
        if name not in self._kernels:
            raise ArgumentError(f"cu.kernel({name!r}): this puzzle has {', '.join(self._kernels)}.")
        return self._kernels[name]

    def empty(self, shape: Shape, dtype: Any = np.float32) -> Array:
        """A new array that holds garbage."""
        return self._allocate(shape, dtype)
