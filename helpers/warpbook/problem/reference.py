"""The job that a NumPy function defines."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from warpbook.errors import ProblemError
from warpbook.problem.cases import Case, Inputs
from warpbook.problem.elements import first
from warpbook.problem.job import EPSILON, Job, Mismatch, Output, Outputs, is_inexact, widened
from warpbook.problem.structs import as_structs, by_field
from warpbook.problem.tolerance import rounding_allowance
from warpbook.problem.user_code import call_by_name, explained

Tolerance = float | Callable[..., Any]

_NEAR_MISS = 10_000  # times the tolerance
_VARIADIC = (inspect.Parameter.VAR_KEYWORD, inspect.Parameter.VAR_POSITIONAL)


class ReferenceJob(Job):
    def __init__(
        self, reference: Callable[..., Any], inputs: Callable[..., Any], tolerance: Tolerance | None
    ) -> None:
        self._reference, self._inputs, self._tolerance = reference, inputs, tolerance

    def size_in_words(self, shape: tuple[int, ...]) -> str:
        return f"size {shape[0]:,}" if len(shape) == 1 else f"size {shape}"

    def typical(self, rng: np.random.Generator, case: Case) -> Inputs:
        size = case.shape[0] if len(case.shape) == 1 else case.shape
        with explained(f"inputs(rng, {size})"):
            inputs = self._inputs(rng, size)
        if not isinstance(inputs, Mapping) or not all(isinstance(key, str) for key in inputs):
            raise ProblemError(
                f"inputs returned a {type(inputs).__name__}. It must return a dict from names to "
                'arrays and numbers, such as {"x": x}.'
            )
        return {name: _plain_input(name, value) for name, value in inputs.items()}

    def outputs(self, inputs: Inputs) -> dict[str, Output]:
        outputs = {}
        for name, value in self._evaluate(inputs).items():
            own = inputs.get(name, value)
            if not isinstance(own, np.ndarray) or own.size != value.size:
                raise ProblemError(
                    f"The reference returns `{name}` with shape {value.shape}. That is an input's "
                    f"name, so it is updated in place, and the input has shape {np.shape(own)}."
                )
            outputs[name] = Output(own.shape, own.dtype)
        return outputs

    def expected(self, inputs: Inputs) -> Outputs:
        plain, exact = self._fields(inputs), self._fields_in_double(inputs)
        # An index or a count is what the input's own type gives: rounding may decide it.
        return {name: exact[name] if is_inexact(v.dtype) else v for name, v in plain.items()}

    def wrong(self, name: str, inputs: Inputs, got: np.ndarray, want: np.ndarray) -> np.ndarray:
        wrong = super().wrong(name, inputs, got, want)
        if not wrong.any():
            return wrong
        if not is_inexact(got.dtype):
            if self._tolerance is None or self._has_floats(inputs):
                return wrong
            return np.asarray(abs(got.astype(float) - want) > self.tolerance(name, inputs, want))
        # A comparison or a floor can fall the other way in float64. Then the reference as it was
        # written is right too.
        plain = widened(self._fields(inputs)[name])
        is_plain = np.isfinite(plain) & (widened(got) == plain)
        return np.asarray(wrong & ~is_plain)

    def tolerance(self, name: str, inputs: Inputs, want: np.ndarray) -> Any:
        if callable(self._tolerance):
            with explained("The tolerance function, which must give a number for each element,"):
                allowed = call_by_name(self._tolerance, {"want": want, **inputs})
                return np.broadcast_to(allowed + 0.0, want.shape)
        if self._tolerance is not None:
            return self._tolerance * (1 + abs(want) if is_inexact(want.dtype) else 1)

        def evaluate(fields: Inputs) -> np.ndarray:
            return self._fields(as_structs(fields, inputs))[name]

        fields = by_field(inputs)
        return rounding_allowance(evaluate, fields, want, self._fields(inputs)[name].dtype)

    def cause(self, mismatch: Mismatch) -> str:
        """No cause, but a near miss may be the tolerance's fault."""
        if not is_inexact(mismatch.got.dtype):
            return ""
        index, want = first(mismatch.wrong), mismatch.want
        tolerances = self.tolerance(mismatch.name, mismatch.inputs, want)
        allowed = np.broadcast_to(tolerances, want.shape)[index]
        error = abs(widened(mismatch.got) - want)[index]
        if not error <= _NEAR_MISS * (allowed or EPSILON * abs(want[index])):
            return ""
        return (
            f"That is off by {error:.2g}, where {allowed:.2g} is allowed. If the kernel rounds in "
            "ways that the reference does not, give the Problem a tolerance."
        )

    def _has_floats(self, inputs: Inputs) -> bool:
        return any(is_inexact(each.dtype) for each in self._fields(inputs).values())

    def _fields(self, inputs: Inputs) -> Outputs:
        results = self._evaluate(inputs).items()
        return by_field({name: v.reshape(np.shape(inputs.get(name, v))) for name, v in results})

    def _fields_in_double(self, inputs: Inputs) -> Outputs:
        doubles = {name: widened(value) for name, value in by_field(inputs).items()}
        try:
            results = self._fields(as_structs(doubles, inputs))
        except ProblemError as error:
            message = f"{error} It ran on the inputs as they are, but not in float64."
            raise ProblemError(message) from error
        return {name: widened(value) for name, value in results.items()}

    def _evaluate(self, inputs: Inputs) -> Outputs:
        # It gets copies, so that it may work in place.
        copies = {n: v.copy() if isinstance(v, np.ndarray) else v for n, v in inputs.items()}
        _require_inputs(self._reference, inputs)
        with explained("The reference"), np.errstate(all="ignore"):
            result = call_by_name(self._reference, copies)
        results = result if isinstance(result, Mapping) else {"out": result}
        if not results or isinstance(result, tuple):
            raise ProblemError(
                "The reference must return one array, or a dict of them by name, such as "
                '{"values": values, "indexes": indexes}.'
            )
        return {name: _plain_output(name, value) for name, value in results.items()}


def _require_inputs(reference: Callable[..., Any], inputs: Inputs) -> None:
    try:
        parameters = inspect.signature(reference).parameters.values()
    except ValueError:
        raise ProblemError(
            "The reference takes the inputs by name. Wrap it, as in `lambda x: np.exp(x)`."
        ) from None
    for each in parameters:
        is_needed = each.default is each.empty and each.kind not in _VARIADIC
        if is_needed and each.name not in inputs:
            raise ProblemError(
                f"The reference takes `{each.name}`, and the inputs are: {', '.join(inputs)}."
            )


def _plain_input(name: str, value: Any) -> Any:
    if type(value) is np.ndarray and not value.dtype.hasobject and value.dtype.kind not in "SU":
        return np.ascontiguousarray(value)
    if hasattr(value, "shape") and not isinstance(value, np.generic):
        raise ProblemError(
            f"The input `{name}` is a {type(value).__module__}.{type(value).__name__} of "
            f"{getattr(value, 'dtype', 'values')}. It must be a plain NumPy array of numbers."
        )
    return value


def _plain_output(name: str, value: Any) -> np.ndarray:
    if not isinstance(value, np.ndarray | np.generic | int | float | complex):
        raise ProblemError(
            f"The reference returned a {type(value).__name__} for `{name}`. It must return a "
            "NumPy array or a number."
        )
    return np.ascontiguousarray(value)
