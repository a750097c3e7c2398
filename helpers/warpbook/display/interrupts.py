"""An interrupt shows as one line in a notebook, and not as a traceback through our own code."""

from collections.abc import Iterator
from contextlib import contextmanager


class Interrupted(KeyboardInterrupt):
    """Still an interrupt, so it ends the learner's loop and the cells that wait their turn."""

    def _render_traceback_(self) -> list[str]:
        return ["Interrupted."]


@contextmanager
def brief_interrupt() -> Iterator[None]:
    """Also a decorator: `@brief_interrupt()`."""
    try:
        yield
    except KeyboardInterrupt:
        raise Interrupted from None
