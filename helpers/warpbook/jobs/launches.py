"""Host code that puzzles of several chapters share."""

from warpbook.backend import Array, ceil_div
from warpbook.problem.host import Host, Launcher


def launch_tiles(name: str, per_thread: int) -> Launcher:
    def launch(cu: Host, out: Array, x: Array, threads: int = 256) -> None:
        blocks = ceil_div(x.size, per_thread * threads)
        cu.kernel(name)((blocks,), (threads,), (out, x, x.size))

    return launch


def launch_block_a_row(name: str) -> Launcher:
    def launch(cu: Host, out: Array, x: Array, threads: int = 256) -> None:
        rows, cols = x.shape
        cu.kernel(name)((rows,), (threads,), (out, x, cols))

    return launch
