"""Calling the functions that a Problem is made of."""

import inspect
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from warpbook.errors import ProblemError

_PACKAGE = Path(__file__).parents[1]


def takes(function: Callable[..., Any], name: str) -> bool:
    parameters = inspect.signature(function).parameters
    return name in parameters or any(each.kind is each.VAR_KEYWORD for each in parameters.values())


def call_by_name(function: Callable[..., Any], values: Mapping[str, Any]) -> Any:
    """With those of the values that it has a parameter for."""
    return function(**{name: value for name, value in values.items() if takes(function, name)})


def raised(error: Exception) -> str:
    """The error, and the line of the user's code that it came from."""
    frames = traceback.extract_tb(error.__traceback__)
    theirs = (frame for frame in frames if not Path(frame.filename).is_relative_to(_PACKAGE))
    line = next((frame.line for frame in theirs if "contextlib" not in frame.filename), None)
    where = f", at `{line}`" if line else ""
    return f"raised {type(error).__name__}: {str(error).rstrip('.')}{where}."


@contextmanager
def explained(what: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise ProblemError(f"{what} {raised(error)}") from error
