"""Each case as CuPy, PyTorch, torch.compile and Triton do it. Runs in the GPU worker."""

import importlib.util
import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

from warpbook import ops
from warpbook.backend import Array
from warpbook.jobs.softmax import softmax
from warpbook.timing.peer_cases import PeerCase

OURS = "warpbook"
PEERS = ("CuPy", "PyTorch", "torch.compile", "Triton")
_LONGEST_TRITON_ROW = 65536

Calls = list[Callable[[], Any]]


def contenders(
    xp: Any, case: PeerCase, sets: Sequence[tuple[Array, ...]]
) -> Iterator[tuple[str, Calls]]:
    """Ours, then each installed peer that can do the case, with a call for each set of inputs."""
    axis = 0 if case.job == "columns" else -1

    def each(function: Callable[..., Any], inputs: Sequence[Any]) -> Calls:
        return [partial(function, *arrays) for arrays in inputs]

    own: dict[str, Callable[..., Any]] = {
        "add": partial(ops.add, value=10.0),
        "sum": ops.sum,
        "max": ops.max,
        "compare": ops.compare,
    }
    yield OURS, each(own.get(case.job, partial(ops.softmax, axis=axis)), sets)
    plain: dict[str, Callable[..., Any]] = {
        "add": lambda x: x + 10,
        "sum": lambda x: x.sum(),
        "max": lambda x: x.max(),
        "compare": lambda a, b: (a == b).all(),
    }
    if case.dtype != "bfloat16":
        yield "CuPy", each(plain.get(case.job, partial(softmax, xp, axis=axis)), sets)
    if not importlib.util.find_spec("torch"):
        return
    import torch

    if not torch.cuda.is_available():
        return
    tensors = [tuple(_as_tensor(torch, array, case.dtype) for array in arrays) for arrays in sets]
    function = plain.get(case.job, lambda x: torch.softmax(x, axis))
    yield "PyTorch", each(function, tensors)
    if importlib.util.find_spec("triton"):
        # It would print this advice, which is for its own developers, on most long rows.
        warnings.filterwarnings("ignore", r"\s*Online softmax is disabled")
        torch.compiler.reset()  # or it gives up on a function after a few shapes
        yield "torch.compile", each(torch.compile(function, dynamic=False), tensors)
        if case.job == "rows" and case.shape[1] <= _LONGEST_TRITON_ROW:
            from warpbook.timing.peer_triton import softmax_rows

            yield "Triton", each(softmax_rows, tensors)


def _as_tensor(torch: Any, array: Array, dtype: str) -> Any:
    """The same memory. CuPy cannot hand over bfloat16, so it goes as integers."""
    if dtype == "bfloat16":
        return torch.from_dlpack(array.view("int16")).view(torch.bfloat16)
    return torch.from_dlpack(array)
