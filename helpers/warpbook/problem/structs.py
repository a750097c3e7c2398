"""An array of structs as one array for each field, so that each is judged by its own type."""

from collections.abc import Mapping
from typing import Any

import numpy as np


def _field_names(value: Any) -> tuple[str, ...]:
    return (value.dtype.names or ()) if isinstance(value, np.ndarray) else ()


def by_field(values: Mapping[str, Any]) -> dict[str, Any]:
    """The field `x` of the array `p` is named "p.x"."""
    flat: dict[str, Any] = {}
    for name, value in values.items():
        fields = {f"{name}.{field}": value[field] for field in _field_names(value)}
        flat |= fields or {name: value}
    return flat


def as_structs(flat: Mapping[str, Any], like: Mapping[str, Any]) -> dict[str, Any]:
    """Undoes `by_field(like)`. A field keeps the type that it has now."""
    values = {}
    for name, value in like.items():
        fields = {field: flat[f"{name}.{field}"] for field in _field_names(value)}
        if not fields:
            values[name] = flat[name]
            continue
        layout = [(field, each.dtype, each.shape[value.ndim :]) for field, each in fields.items()]
        values[name] = np.empty(value.shape, layout)
        for field, each in fields.items():
            values[name][field] = each
    return values
