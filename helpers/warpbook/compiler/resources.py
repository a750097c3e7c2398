"""What a kernel takes of a multiprocessor, as the assembler (ptxas) reports it."""

import re
from dataclasses import dataclass


@dataclass(frozen=True)
class Resources:
    registers: int
    """For each thread."""
    shared_bytes: int
    """Static, for each block. The 1 KiB that the driver reserves from sm_80 on is not in it."""
    local_bytes: int
    """Each thread's stack: its local arrays and its spilled registers."""
    spill_bytes: int
    """What the kernel's spill instructions store, each counted once."""


def read_resources(log: str, symbol: str) -> Resources:
    report = log.split(f"Compiling entry function '{symbol}'")[1].split("Compiling entry")[0]

    def numbers(unit: str) -> list[int]:
        return [int(each) for each in re.findall(rf"(\d+) {unit}", report)] or [0]

    return Resources(
        registers=numbers("registers")[0],
        shared_bytes=numbers("bytes smem")[0],
        local_bytes=max(numbers("bytes stack frame")[0], *numbers("bytes cumulative stack")),
        spill_bytes=sum(numbers("bytes spill stores")),
    )
