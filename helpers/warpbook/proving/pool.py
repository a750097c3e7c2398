"""Reaches many verdicts side by side, one process for each core."""

from collections.abc import Callable, Sequence

from loky import cpu_count

from warpbook.crew import Crew
from warpbook.errors import SetupError
from warpbook.proving.verdicts import Outcome, Verdict
from warpbook.worker import DeadlineError, Worker

Task = Callable[[], Verdict]

VERDICT_SECONDS = 300.0


class Pool:
    def __init__(self, processes: int | None, on_verdict: Callable[[], None]) -> None:
        self._crew = Crew(processes or cpu_count())
        self._on_verdict = on_verdict

    def verdicts(self, tasks: Sequence[Task]) -> list[Verdict]:
        return list(self._crew.map(self._verdict, tasks))

    def close(self) -> None:
        self._crew.close()

    def _verdict(self, worker: Worker, task: Task) -> Verdict:
        try:
            return worker.call(VERDICT_SECONDS, task)
        except SetupError:
            raise
        except DeadlineError as error:
            return Verdict(Outcome.NOT_CHECKED, str(error))
        except Exception as error:  # it costs one verdict, and the report names it
            return Verdict(Outcome.BROKE, f"{type(error).__name__}: {error}")
        finally:
            self._on_verdict()
