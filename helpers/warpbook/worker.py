"""A process to run risky work in: it can be killed, and it never outlives its parent."""

import contextlib
import multiprocessing
import multiprocessing.resource_tracker
import os
import signal
import sys
import threading
import time
import weakref
from collections.abc import Callable, Iterator
from multiprocessing.connection import Connection
from typing import Any, TypeVar

import cloudpickle
from loky.backend import get_context, resource_tracker

from warpbook.errors import WarpbookError

Result = TypeVar("Result")

_POLL_SECONDS = 0.5


class DeadlineError(WarpbookError):
    pass


class CpuLimitError(DeadlineError):
    pass


class CrashError(WarpbookError):
    pass


class Worker:
    """Starts on first use, and again after a deadline, a crash or an interrupt."""

    def __init__(self) -> None:
        self._forget()
        _all_workers.add(self)

    def _forget(self) -> None:
        self._process: Any = None
        self._jobs: Any = None
        self._lifeline: Any = None
        self._turn = threading.Lock()

    @property
    def running(self) -> bool:
        return self._process is not None and self._process.is_alive()

    def call(
        self,
        seconds: float,
        function: Callable[..., Result],
        *args: Any,
        cpu_seconds: float | None = None,
    ) -> Result:
        job = cloudpickle.dumps((function, args))
        with self._turn:
            try:
                result, error = self._exchange(job, seconds, cpu_seconds)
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

    def _exchange(self, job: bytes, seconds: float, cpu_seconds: float | None) -> Any:
        if not self.running:
            self._start()
        try:
            self._jobs.send_bytes(job)
            self._wait(seconds, cpu_seconds)
            return cloudpickle.loads(self._jobs.recv_bytes())
        except (EOFError, ConnectionError):
            raise CrashError("The worker process ended in the middle of its job.") from None

    def _wait(self, seconds: float, cpu_seconds: float | None) -> None:
        """CPU time counts from the first poll, so that a quick job costs no look at it."""
        deadline, pid, cpu_at_first = time.monotonic() + seconds, self._process.pid, None
        while not self._jobs.poll(min(_POLL_SECONDS, seconds)):
            if time.monotonic() >= deadline:
                raise DeadlineError(f"Still running after {seconds:g} seconds.")
            if cpu_seconds is not None:
                cpu = _cpu_seconds(pid)
                cpu_at_first = cpu if cpu_at_first is None else cpu_at_first
                if cpu - cpu_at_first > cpu_seconds:
                    raise CpuLimitError(f"Still running after {cpu_seconds:g} seconds of CPU time.")

    def _start(self) -> None:
        # A daemon may start no process, lest it leave orphans. Ours have lifelines.
        multiprocessing.current_process().daemon = False
        # Unlike multiprocessing's, loky's processes do not run the user's script again.
        context = get_context("loky")
        self._jobs, their_jobs = context.Pipe()
        their_lifeline, self._lifeline = context.Pipe(duplex=False)
        process = context.Process(target=_serve, args=(their_jobs, their_lifeline), daemon=True)
        with _interrupts_held():
            process.start()
            self._process = process
        their_jobs.close()
        their_lifeline.close()


class WorkerPool:
    """Lends each caller workers of its own, so that no thread waits for another's job."""

    def __init__(self) -> None:
        self._idle: list[Worker] = []

    @contextlib.contextmanager
    def borrow(self, count: int) -> Iterator[list[Worker]]:
        workers = [self._take() for _ in range(count)]
        try:
            yield workers
        finally:
            self._idle.extend(reversed(workers))

    def _take(self) -> Worker:
        try:
            return self._idle.pop()
        except IndexError:
            return Worker()


_all_workers: weakref.WeakSet[Worker] = weakref.WeakSet()


def _leave_workers_to_parent() -> None:
    for worker in _all_workers:
        worker._forget()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_leave_workers_to_parent)


@contextlib.contextmanager
def _interrupts_held() -> Iterator[None]:
    """A child inherits this, so Ctrl+C cannot reach it while it imports."""
    if sys.platform == "win32":
        yield
        return
    # Starting either of these helpers lets interrupts through again.
    multiprocessing.resource_tracker.ensure_running()
    resource_tracker.ensure_running()
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _cpu_seconds(pid: int) -> float:
    import psutil

    try:
        times = psutil.Process(pid).cpu_times()
    except psutil.NoSuchProcess:
        raise EOFError from None
    return float(times.user + times.system)


def _serve(jobs: Connection, lifeline: Connection) -> None:
    # An interrupt reaches the whole process group. The parent decides what it stops.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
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
