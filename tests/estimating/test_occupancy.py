import pytest

from warpbook.occupancy import Cap, occupancy


@pytest.mark.parametrize(
    ("threads", "registers", "shared", "blocks", "cap"),
    [
        (256, 32, 0, 8, Cap.WARPS),
        (32, 16, 0, 32, Cap.BLOCKS),
        (256, 33, 0, 6, Cap.REGISTERS),  # 33 registers cost 40
        (32, 166, 0, 12, Cap.REGISTERS),
        (32, 200, 0, 8, Cap.REGISTERS),  # ten warps' worth in all, but two for each scheduler
        (256, 32, 100_000, 2, Cap.SHARED_MEMORY),
        (64, 16, 57 << 10, 3, Cap.SHARED_MEMORY),  # four, but for the driver's 1 KiB
        (1000, 16, 227 << 10, 1, Cap.SHARED_MEMORY),
    ],
)
def test_blocks_and_their_cap(threads, registers, shared, blocks, cap):
    found = occupancy(block_threads=threads, registers=registers, shared_bytes=shared)
    assert (found.blocks, found.cap, found.refusal) == (blocks, cap, None)


@pytest.mark.parametrize(
    ("threads", "registers", "shared", "reason"),
    [(1024, 145, 0, "at most 384 threads"), (32, 16, 240 << 10, "The limit is 232,448")],
)
def test_a_block_that_does_not_fit_is_refused(threads, registers, shared, reason):
    found = occupancy(block_threads=threads, registers=registers, shared_bytes=shared)
    assert found.blocks == 0
    assert reason in found.refusal
