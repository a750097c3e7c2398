"""The usual Triton softmax, as a peer: one program for each row."""

from typing import Any

import torch
import triton
import triton.language as tl


@triton.jit  # type: ignore[untyped-decorator]
def _kernel(out, x, cols, width: tl.constexpr):  # type: ignore[no-untyped-def]
    columns = tl.arange(0, width)
    places = tl.program_id(0).to(tl.int64) * cols + columns
    values = tl.load(x + places, mask=columns < cols, other=-float("inf")).to(tl.float32)
    exponentials = tl.exp(values - tl.max(values, axis=0))
    tl.store(out + places, exponentials / tl.sum(exponentials, axis=0), mask=columns < cols)


def softmax_rows(x: Any) -> Any:
    rows, cols = x.shape
    out, width = torch.empty_like(x), triton.next_power_of_2(cols)
    _kernel[(rows,)](out, x, cols, width, num_warps=min(max(width // 512, 4), 32))
    return out
