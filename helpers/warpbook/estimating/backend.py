"""A back end on which launches are estimated, not run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from types import TracebackType
from typing import Any, Self

import numpy as np

from warpbook.backend import Launch, Shape
from warpbook.by_hand.variables import prepared_kernel
from warpbook.compiler.defines import Defines
from warpbook.compiler.signature import Signature
from warpbook.compiler.source import Folders, read_source
from warpbook.errors import TooLargeError
from warpbook.estimating.arrays import UndoLog
from warpbook.estimating.card import H100, h100_rates
from warpbook.estimating.estimate import Estimate, LaunchEstimate
from warpbook.estimating.model import predict
from warpbook.estimating.sampling import Sampler
from warpbook.estimating.work import ArrayUse
from warpbook.simulator.backend import Simulator
from warpbook.simulator.launch import LoadedModule
from warpbook.simulator.memory import Region, host_address
from warpbook.simulator.search import Search
from warpbook.simulator.trace import Trace

MAX_LAUNCHES = 1000
_ARRAYS_FOLLOWED = 64


class Estimator(Simulator):
    """Launch its kernels in a `with` block, and then read `estimate`.

    A launch sees what the sampled blocks of earlier ones wrote. At the end, every array is as it
    was. The first launch finds nothing in the L2, as in a timing plot.
    """

    def __init__(self) -> None:
        self._sampling = _Sampling()
        super().__init__(lambda trace: None, H100, self._sampling)

    def __enter__(self) -> Self:
        self._sampling.launches.clear()
        self._sampling.used.clear()
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        self._sampling.undo.undo()
        self._sampling.used.clear()

    @property
    def estimate(self) -> Estimate:
        return Estimate(tuple(self._sampling.launches))


@dataclass
class _Use:
    region: Region
    bytes_since: float = 0.0

    def overlaps(self, region: Region) -> bool:
        distance = host_address(region.source) - host_address(self.region.source)
        return -region.size < distance < self.region.size


@dataclass(frozen=True, kw_only=True)
class _Sampling(Search):
    launches: list[LaunchEstimate] = field(default_factory=list)
    used: list[_Use] = field(default_factory=list)
    undo: UndoLog = field(default_factory=UndoLog)

    def run(self, module: LoadedModule, signature: Signature, launch: Launch) -> Trace:
        if len(self.launches) >= MAX_LAUNCHES:
            raise TooLargeError(f"An estimate takes at most {MAX_LAUNCHES:,} launches.")
        work, arrays = Sampler(module.optimized, signature, launch, self.undo).run()
        self._follow_l2(arrays)
        numbers = [each.item() for each in launch.args if isinstance(each, np.generic)]
        call = f"{signature.name}<<<{launch.grid}, {launch.block}, {launch.shared_mem}>>>{numbers}"
        self.launches.append(LaunchEstimate(work, predict(work, h100_rates()), call))
        return Trace()

    def _follow_l2(self, arrays: dict[Region, ArrayUse]) -> None:
        """An array that an earlier launch used may still be there."""
        for region, array in arrays.items():
            earlier = [use.bytes_since for use in self.used if use.overlaps(region)]
            array.bytes_since_use = min(earlier, default=array.bytes_since_use)
        self.used[:] = [*map(_Use, arrays), *self.used][:_ARRAYS_FOLLOWED]
        touched = sum(
            min(max(each.read.unshared, each.written.unshared), each.span)
            for each in arrays.values()
        )
        for use in self.used:
            use.bytes_since += touched


def estimate(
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
) -> Estimate:
    """The time of a launch on an H100, and its limit. The arrays are left as they were."""
    with Estimator() as estimator:
        source = read_source(path, include, defines=defines)
        kernel = prepared_kernel(estimator, source, kernel_name, variables)
        kernel(grid, block, args, shared_mem, cooperative)
    return estimator.estimate
