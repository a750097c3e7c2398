"""The dispatch table of softmax: how threads are laid over an array of a given shape.

The numbers come from timing every layout that fits, on an H100. Where a comment quotes a gain, it
is against the next simpler rule.
"""

from dataclasses import dataclass

from warpbook.backend import Card, ceil_div
from warpbook.ops.arrays import PACK_BYTES, power_of_two_from

_MOST_THREADS = 512  # two or more blocks share a multiprocessor, so one loads while another adds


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


def for_rows(
    card: Card, rows: int, packs: int, width: int, element_bytes: int, is_ragged: bool
) -> Layout:
    """A row is `packs` packs of `width` elements."""
    is_small = rows * packs <= card.multiprocessors * 256
    # Two packs a thread keep memory busy. 16-bit rows have twice the arithmetic for each byte, and
    # fewer, fuller threads spend less of it on shuffles.
    per_thread = 1 if is_small else 8 if width == 1 else 2 if element_bytes == 4 else 3

    def team_for(count: int) -> int:
        fewest = 2 * width if is_ragged else min(count, 2)  # a lane for each loose element
        return min(max(power_of_two_from(ceil_div(count, per_thread)), fewest), _MOST_THREADS)

    team, most = (1 if width == 1 and packs <= 4 else team_for(packs)), 9 if width > 1 else 18
    if team <= 32:
        return Layout(
            min(max(power_of_two_from(rows * team), 32), 128), team, max(ceil_div(packs, team), 1)
        )
    blocks = power_of_two_from(ceil_div(packs, _MOST_THREADS * most))
    if packs > 2048:  # a few long rows are spread out, or most multiprocessors would be idle
        room = {2: 2, 4: 2, 8: 2, 16: 0.5}
        fitting = (n for n, share in room.items() if rows * n <= share * card.multiprocessors)
        blocks = max(
            blocks, *(n for n in fitting if n <= min(card.max_cluster_blocks, packs // 512)), 1
        )
    if blocks == 2 * card.max_cluster_blocks and rows * blocks >= card.multiprocessors:
        blocks //= 2  # one block fills a multiprocessor, which still beats reading twice
    if blocks <= card.max_cluster_blocks:
        team = max(team_for(ceil_div(packs, blocks)), 64)
        return Layout(team, team, ceil_div(packs, blocks * team), blocks, blocks > 1)
    threads, held = 512 if 1 << 18 < packs <= 1 << 20 else 256, 4 if width > 1 else 16
    return Layout(threads, threads, held, ceil_div(packs, threads * held))


def are_few_short_columns(card: Card, length: int, columns: int) -> bool:
    """Then a thread for each, with no exchange at all, is quickest."""
    return length <= 16 and columns <= card.multiprocessors * 128


def for_columns(card: Card, length: int, across: int, pack_bytes: int) -> Layout:
    """`across` is the number of packs that lie side by side."""
    if pack_bytes <= 4 and are_few_short_columns(card, length, across):
        return Layout(64, 64, length)
    # Wide strips suit the memory: 256 bytes are 4% faster than 128, and those 8% faster than 64.
    is_wide = pack_bytes == PACK_BYTES
    threads, most, lanes = (256, 17, 16) if is_wide else (512, 24, 64)
    lanes = min(lanes, power_of_two_from(across))
    fewest_blocks = card.multiprocessors // 4

    def blocks_for(lanes: int) -> int:
        return power_of_two_from(ceil_div(length, threads // lanes * most))

    depth = power_of_two_from(ceil_div(length, most // 2))
    if depth * lanes <= threads and across * depth >= threads * fewest_blocks:
        return Layout(threads, threads // depth, ceil_div(length, depth))
    if length * across <= 256:
        return Layout(max(power_of_two_from(length) * lanes, 32), lanes, 1)
    narrow = lanes
    if (
        blocks_for(narrow) > min(card.max_cluster_blocks, 4 if is_wide else 16)
        and narrow * pack_bytes > 128
    ):
        narrow //= 2
    while (
        narrow * pack_bytes > 32
        and ceil_div(across, narrow) * min(blocks_for(narrow), 16) < fewest_blocks
    ):
        narrow //= 2
    blocks = blocks_for(narrow)
    if blocks == 2 * card.max_cluster_blocks and is_wide:
        threads, blocks = 2 * threads, blocks // 2
    if blocks <= card.max_cluster_blocks:
        return Layout(
            threads, narrow, ceil_div(length, blocks * threads // narrow), blocks, blocks > 1
        )
    held = 8 if is_wide else 16
    return Layout(512, lanes, held, ceil_div(length, 512 // lanes * held))


def for_short_rows(cols: int, element_bytes: int) -> tuple[int, int]:
    """Lanes for each row, and rows for each of those teams: about 40 bytes for a thread."""
    team = min(power_of_two_from(ceil_div(cols, 12)), 16)
    return team, ceil_div(40, ceil_div(cols, team) * element_bytes)
