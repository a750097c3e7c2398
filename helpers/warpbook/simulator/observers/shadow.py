"""A note beside each word of a region, as fine as the smallest access so far."""

import numpy as np

from warpbook.simulator.memory import Region, round_up


class Shadow:
    def __init__(self, region: Region, size: int, dtype: type) -> None:
        self._grain = size
        self._notes: np.ndarray = np.zeros(round_up(region.lead + region.data.size) // size, dtype)

    def notes(self, size: int) -> np.ndarray:
        """A row for each word of `size` bytes, with a column for each note inside the word."""
        if size < self._grain:
            self._notes, self._grain = self._notes.repeat(self._grain // size), size
        return self._notes.reshape(-1, size // self._grain)
