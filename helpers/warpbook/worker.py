"""A process to run risky work in: it can be killed, and it never outlives its parent."""

import contextlib
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any, TypeVar

import cloudpickle
from loky.backend import get_context

from warpbook.errors import WarpbookError

Result = TypeVar("Result")


class DeadlineError(WarpbookError):
    pass


class CrashError(WarpbookError):
    pass


class Worker:
    """Starts on first use, and again after a deadline, a crash or an interrupt."""

    def __init__(self) -> None:
        self._process: Any = None
        self._turn = threading.Lock()

    @property
    def running(self) -> bool:
        return self._process is not None and self._process.is_alive()

    def call(self, seconds: float, function: Callable[..., Result], *args: Any) -> Result:
        job = cloudpickle.dumps((function, args))
        with self._turn:
            try:
                result, error = self._exchange(job, seconds)
            except BaseException:
                self.stop()
                raise
        if error is not None:
            raise error
        return result  # type: ignore[no-any-return]

    def stop(self) -> None:
        process, self._process = self._process, None
        if process is not None and process.is_alive():
            process.terminate()
            process.join()

    def _exchange(self, job: bytes, seconds: float) -> Any:
        if not self.running:
            self._start()
        try:
            self._jobs.send_bytes(job)
            if not self._jobs.poll(seconds):
                raise DeadlineError(f"Still running after {seconds:g} seconds.")
            return cloudpickle.loads(self._jobs.recv_bytes())
        except (EOFError, ConnectionError):
            raise CrashError("The worker process ended in the middle of its job.") from None

    def _start(self) -> None:
        # Unlike multiprocessing's, loky's processes do not run the user's script again.
        context = get_context("loky")
        self._jobs, their_jobs = context.Pipe()
        their_lifeline, self._lifeline = context.Pipe(duplex=False)
        process = context.Process(target=_serve, args=(their_jobs, their_lifeline), daemon=True)
        process.start()
        self._process = process
        their_jobs.close()
        their_lifeline.close()


def _serve(jobs: Connection, lifeline: Connection) -> None:
    # An interrupt reaches the whole process group. The parent decides what it stops.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # A daemon may start no process, lest it leave orphans. Ours have lifelines of their own.
    multiprocessing.current_process().daemon = False
    threading.Thread(target=_end_with_parent, args=(lifeline,), daemon=True).start()
    with contextlib.suppress(EOFError, ConnectionError):
        while True:
            job = jobs.recv_bytes()
            try:
                function, args = cloudpickle.loads(job)
                reply: tuple[Any, Exception | None] = (function(*args), None)
            except Exception as error:
                reply = (None, error)
            jobs.send_bytes(cloudpickle.dumps(reply))


def _end_with_parent(lifeline: Connection) -> None:
    with contextlib.suppress(EOFError, OSError):
        lifeline.recv_bytes()
    os._exit(0)
