"""The dispatch table of softmax: how threads are laid over an array of a given shape."""

from dataclasses import dataclass

from warpbook.backend import Card, ceil_div
from warpbook.ops.arrays import power_of_two_from


@dataclass(frozen=True)
class Layout:
    threads: int
    team: int
    """Threads of a block that share a row, or that lie side by side over a strip of columns."""
    packs: int
    """Held by each thread."""
    blocks: int = 1
    """That share a row or a strip."""
    is_cluster: bool = False
    """Blocks that are no cluster cannot meet, so they read their data twice."""


def for_rows(card: Card, rows: int, packs: int, pack_bytes: int, is_ragged: bool) -> Layout:
    """`packs` is the length of a row."""
    per_thread = 4 if pack_bytes == 16 else 8
    if rows * packs < card.multiprocessors * 1024 * per_thread:
        per_thread //= 2
    team = max(power_of_two_from(ceil_div(packs, per_thread)), 16 if is_ragged else min(packs, 2))
    if team <= 256:
        return Layout(128 if team <= 32 else team, team, max(ceil_div(packs, team), 1))
    for threads, most in ((256, 8), (512, 8), (512, 16)):
        for blocks in (1, 2, 4, 8, 16):
            if blocks <= card.max_cluster_blocks and packs <= blocks * threads * most:
                return Layout(threads, threads, ceil_div(packs, blocks * threads), blocks, blocks > 1)
    return Layout(256, 256, 8, ceil_div(packs, 256 * 8))


def for_columns(card: Card, length: int, across: int, pack_bytes: int) -> Layout:
    """`across` is the number of packs that lie side by side."""
    lanes = min(power_of_two_from(across), 8 if pack_bytes == 16 else 32)
    depth = power_of_two_from(ceil_div(length, 8))
    if depth * lanes <= 256:
        return Layout(256, 256 // depth, ceil_div(length, depth))
    for threads, most in ((256, 8), (512, 8), (512, 16)):
        for blocks in (1, 2, 4, 8, 16):
            depth = blocks * threads // lanes
            if blocks <= card.max_cluster_blocks and length <= depth * most:
                return Layout(threads, lanes, ceil_div(length, depth), blocks, blocks > 1)
    return Layout(256, lanes, 8, ceil_div(length, 256 // lanes * 8))


def for_short_rows(card: Card, rows: int, cols: int, element_bytes: int) -> tuple[int, int]:
    """Lanes for each row, and rows for each of those teams."""
    team = power_of_two_from(ceil_div(cols, 32))
    turns = ceil_div(64, ceil_div(cols, team) * element_bytes)
    return team, max(min(turns, rows * team // (card.multiprocessors * 1024)), 1)
