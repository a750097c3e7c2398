"""Every puzzle, in course order."""

import difflib

from warpbook.course.chapters import (
    add_10,
    cooperative_groups,
    memory,
    naive_reduction,
    shared_tree,
    softmax_batched,
    softmax_blockwise,
    softmax_vector,
    speed_of_light,
    warp_shuffle,
)
from warpbook.course.puzzle import Puzzle
from warpbook.errors import WarpbookError

_CHAPTERS = (
    add_10,
    memory,
    naive_reduction,
    shared_tree,
    warp_shuffle,
    cooperative_groups,
    softmax_vector,
    softmax_batched,
    softmax_blockwise,
    speed_of_light,
)
PUZZLES: dict[str, Puzzle] = {each.name: each for chapter in _CHAPTERS for each in chapter.PUZZLES}


class UnknownPuzzleError(WarpbookError, LookupError):
    pass


def find(name: str) -> Puzzle:
    stem = str(name).replace("\\", "/").rsplit("/", 1)[-1].removesuffix(".cu")
    if stem in PUZZLES:
        return PUZZLES[stem]
    nearest = difflib.get_close_matches(stem[:100].lower(), PUZZLES, n=3, cutoff=0.4)
    advice = f"The nearest: {', '.join(nearest)}." if nearest else "`warpbook list` shows them all."
    raise UnknownPuzzleError(f"There is no puzzle named {stem[:100]!r}. {advice}")
