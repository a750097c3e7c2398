"""Many jobs side by side, each in a worker, so that whatever one does costs only that job."""

from collections.abc import Callable, Iterable, Iterator
from multiprocessing.pool import ThreadPool
from queue import LifoQueue
from typing import TypeVar

from warpbook.worker import Worker

Job = TypeVar("Job")
Result = TypeVar("Result")


class Crew:
    def __init__(self, size: int) -> None:
        self._workers = [Worker() for _ in range(size)]
        self._idle: LifoQueue[Worker] = LifoQueue()
        for worker in self._workers:
            self._idle.put(worker)
        self._threads = ThreadPool(size)  # unlike an executor, it does not wait to end

    def map(self, run: Callable[[Worker, Job], Result], jobs: Iterable[Job]) -> Iterator[Result]:
        """In the order of the jobs. `run` hands its job to the worker that it is given."""

        def with_a_worker(job: Job) -> Result:
            worker = self._idle.get()
            try:
                return run(worker, job)
            finally:
                self._idle.put(worker)

        return self._threads.imap(with_a_worker, jobs)

    def close(self) -> None:
        """Stops all the work."""
        self._threads.terminate()
        for worker in self._workers:
            worker.stop()
