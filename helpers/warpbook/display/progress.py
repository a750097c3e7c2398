"""A line that shows how far a benchmark has got, and goes away when it is done.

rich.progress would show nothing in a notebook without ipywidgets.
"""

import sys
from typing import Any


class ProgressLine:
    def __init__(self) -> None:
        self._handle: Any = None

    def __call__(self, done: int, total: int) -> None:
        filled = 20 * done // max(total, 1)
        bar = "█" * filled + "░" * (20 - filled)
        text = f"Timing {bar} {done} of {total}" if done < total else ""
        if "ipykernel" in sys.modules:
            self._show_in_notebook(text)
        elif sys.stderr.isatty():
            print(f"\r{text:<50}\r", end="", file=sys.stderr, flush=True)

    def _show_in_notebook(self, text: str) -> None:
        from IPython.display import DisplayHandle

        if self._handle is None:
            self._handle = DisplayHandle()  # type: ignore[no-untyped-call]
            self._handle.display({"text/plain": text}, raw=True)
        self._handle.update({"text/plain": text}, raw=True)
