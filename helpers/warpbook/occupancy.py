"""How many blocks of a kernel a multiprocessor holds at once, as the driver works it out."""

from dataclasses import dataclass
from enum import StrEnum

WARP_THREADS = 32


class Cap(StrEnum):
    """What keeps more blocks out. Nsight Compute calls these the block limits."""

    WARPS = "warps"
    BLOCKS = "blocks"
    REGISTERS = "registers"
    SHARED_MEMORY = "shared memory"


@dataclass(frozen=True, kw_only=True)
class Multiprocessor:
    warps: int
    blocks: int
    schedulers: int
    """Each has its own part of the registers, and a warp's registers lie in one part."""
    registers: int
    register_unit: int
    """A warp gets registers in multiples of this."""
    shared_bytes: int
    shared_unit: int
    reserved_shared_bytes: int
    """What the driver takes for each block."""


H100_MULTIPROCESSOR = Multiprocessor(
    warps=64,
    blocks=32,
    schedulers=4,
    registers=65_536,
    register_unit=256,
    shared_bytes=228 << 10,
    shared_unit=128,
    reserved_shared_bytes=1024,
)


@dataclass(frozen=True)
class Occupancy:
    allowed: dict[Cap, int]
    """The blocks that each resource would allow if it were the only one."""
    block_warps: int
    max_warps: int
    refusal: str | None
    """Why a card would refuse the launch, where not even one block fits."""

    @property
    def blocks(self) -> int:
        return min(self.allowed.values())

    @property
    def cap(self) -> Cap:
        return min(Cap, key=self.allowed.__getitem__)

    @property
    def warps(self) -> int:
        return self.blocks * self.block_warps

    @property
    def fraction(self) -> float:
        """Nsight Compute's theoretical occupancy."""
        return self.warps / self.max_warps


def occupancy(
    *,
    block_threads: int,
    registers: int,
    shared_bytes: int,
    multiprocessor: Multiprocessor = H100_MULTIPROCESSOR,
) -> Occupancy:
    """`registers` are one thread's. `shared_bytes` are one block's, static and dynamic together."""
    sm = multiprocessor
    block_warps = _round_up(block_threads, WARP_THREADS) // WARP_THREADS
    warp_registers = _round_up(max(registers, 1) * WARP_THREADS, sm.register_unit)
    warps_by_registers = sm.registers // sm.schedulers // warp_registers * sm.schedulers
    block_shared = _round_up(shared_bytes + sm.reserved_shared_bytes, sm.shared_unit)
    allowed = {
        Cap.WARPS: sm.warps // block_warps,
        Cap.BLOCKS: sm.blocks,
        Cap.REGISTERS: warps_by_registers // block_warps,
        Cap.SHARED_MEMORY: sm.shared_bytes // block_shared,
    }
    refusal = None
    if not allowed[Cap.REGISTERS]:
        refusal = (
            f"Each thread needs {registers} registers, so a block can have at most "
            f"{warps_by_registers * WARP_THREADS:,} threads, and this one has {block_threads:,}. "
            f"Launch smaller blocks, or give the kernel __launch_bounds__({block_threads})."
        )
    elif not allowed[Cap.SHARED_MEMORY]:
        refusal = (
            f"Each block needs {shared_bytes:,} bytes of shared memory, static and dynamic "
            f"together. The limit is {sm.shared_bytes - sm.reserved_shared_bytes:,}."
        )
    return Occupancy(allowed, block_warps, sm.warps, refusal)


def _round_up(size: int, unit: int) -> int:
    return -(-size // unit) * unit
