"""Follows each array's bytes through a run, to say what each access left in its cells."""

from collections import defaultdict

import numpy as np

from warpbook.display.stepper.labels import UNKNOWN, UNSET, fields_of, labels
from warpbook.display.stepper.replay import Array, Touch
from warpbook.simulator.access import AccessKind
from warpbook.simulator.arrays import ArrayInfo
from warpbook.simulator.events import MemoryAccess
from warpbook.simulator.observers.stepping import Snapshot

MOST_UNTOUCHED_CELLS = 8192
"""Beyond these, an array's first values are kept only where a recorded thread goes."""


class FollowedArray:
    def __init__(
        self, number: int, launch: int, info: ArrayInfo, snapshot: Snapshot | None
    ) -> None:
        self.number, self.info, self.snapshot = number, info, snapshot
        self._fields = fields_of(info.dtype)
        self._offsets = np.array([each.offset for each in self._fields])
        paths = [each.path for each in self._fields]
        self.shown = Array(
            launch, info.name, info.space, info.type.element, info.shape, paths, info.is_argument
        )
        self._cells = info.length * len(paths)
        self._touched: list[np.ndarray] = []
        self._rows: dict[int, int] = defaultdict(lambda: len(self._rows))
        """Each owner's row in the next two."""
        size = info.type.size + info.dtype.itemsize  # dynamic memory may end in part of an element
        self._data, self._unset = np.zeros((0, size), np.uint8), np.zeros((0, size), bool)
        if snapshot:
            self._data, self._unset = snapshot.data[None].copy(), snapshot.unset[None].copy()

    def cell_at(self, byte: np.ndarray) -> np.ndarray:
        element, within = np.divmod(byte, self.info.dtype.itemsize)
        field = np.searchsorted(self._offsets, within, side="right") - 1
        return np.asarray(element * len(self._fields) + field.clip(0))

    def touch(self, access: MemoryAccess) -> Touch:
        offsets = access.offsets[:, None] + np.arange(access.width)
        grid = self.cell_at(offsets)
        is_new_cell = np.diff(grid, prepend=grid[:, :1] - 1) != 0
        positions, cells = np.nonzero(is_new_cell)[0], grid[is_new_cell]
        values = None
        if access.data is not None:
            self._touched.append(cells)
        if access.data is not None and access.kind != AccessKind.LOAD:
            rows = self._rows_of(access.owners)
            self._data[rows[:, None], offsets] = access.data
            self._unset[rows[:, None], offsets] = access.unset
            values = self._labels(self._data, self._unset, rows[positions], cells)
        threads, owners = access.threads[positions], access.owners[positions]
        return Touch(self.number, access.kind, access.is_dropped, threads, owners, cells, values)

    def finish(self) -> bool:
        """Fill in how it began. False if some cells are left out."""
        snapshot = self.snapshot
        if snapshot is None:
            return True
        untouched = np.arange(min(self._cells, MOST_UNTOUCHED_CELLS))
        cells = np.unique(np.concatenate([untouched, *self._touched]))
        values = self._labels(snapshot.data[None], snapshot.unset[None], 0 * cells, cells)
        is_foreign = snapshot.foreign[self._first_bytes(cells)] >= 0
        values[is_foreign] = UNKNOWN
        self.shown.first_cells, self.shown.first_values = cells, values
        self.shown.foreign = cells[is_foreign]
        return bool(cells.size == self._cells)

    def _rows_of(self, owners: np.ndarray) -> np.ndarray:
        distinct, positions = np.unique(owners, return_inverse=True)
        rows = np.array([self._rows[owner] for owner in distinct.tolist()])
        if (missing := len(self._rows) - len(self._data)) > 0:
            more = ((0, missing), (0, 0))
            self._data = np.pad(self._data, more)
            self._unset = np.pad(self._unset, more, constant_values=True)
        return np.asarray(rows[positions])

    def _first_bytes(self, cells: np.ndarray) -> np.ndarray:
        element, field = np.divmod(cells, len(self._fields))
        return np.asarray(element * self.info.dtype.itemsize + self._offsets[field])

    def _labels(
        self, data: np.ndarray, unset: np.ndarray, rows: np.ndarray, cells: np.ndarray
    ) -> np.ndarray:
        texts = np.empty(cells.size, object)
        first_bytes, numbers = self._first_bytes(cells), cells % len(self._fields)
        for number in np.unique(numbers).tolist():
            dtype, chosen = self._fields[number].dtype, numbers == number
            where = rows[chosen, None], first_bytes[chosen, None] + np.arange(dtype.itemsize)
            texts[chosen] = np.where(unset[where].any(axis=1), UNSET, labels(data[where], dtype))
        return texts
