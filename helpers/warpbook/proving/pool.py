"""Reaches many verdicts side by side, one process for each core."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from queue import SimpleQueue

from loky import cpu_count

from warpbook.errors import SetupError
from warpbook.proving.verdicts import Outcome, Verdict
from warpbook.worker import DeadlineError, Worker

Task = Callable[[], Verdict]

VERDICT_SECONDS = 300.0


class Pool:
    def __init__(self, processes: int | None, on_verdict: Callable[[], None]) -> None:
        self._workers = [Worker() for _ in range(processes or cpu_count())]
        self._idle: SimpleQueue[Worker] = SimpleQueue()
        for worker in self._workers:
            self._idle.put(worker)
        self._threads = ThreadPoolExecutor(len(self._workers))
        self._on_verdict = on_verdict

    def verdicts(self, tasks: Sequence[Task]) -> list[Verdict]:
        return list(self._threads.map(self._verdict, tasks))

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        for worker in self._workers:
            worker.stop()

    def _verdict(self, task: Task) -> Verdict:
        worker = self._idle.get()
        try:
            return worker.call(VERDICT_SECONDS, task)
        except SetupError:
            raise
        except DeadlineError as error:
            return Verdict(Outcome.NOT_CHECKED, str(error))
        except Exception as error:  # it costs one verdict, and the report names it
            return Verdict(Outcome.BROKE, f"{type(error).__name__}: {error}")
        finally:
            self._idle.put(worker)
            self._on_verdict()
