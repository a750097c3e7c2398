"""NumPy's dtypes and bfloat16. ml_dtypes is slow to import, so it waits until it is needed."""

from typing import Any

import numpy as np


def dtype_of(name: Any) -> np.dtype[Any]:
    if isinstance(name, str) and name == "bfloat16":
        import ml_dtypes

        name = ml_dtypes.bfloat16
    dtype: np.dtype[Any] = np.dtype(name)
    return dtype


def float_limits(dtype: Any) -> Any:
    """`np.finfo`, for bfloat16 too."""
    import ml_dtypes

    return ml_dtypes.finfo(dtype)  # type: ignore[no-untyped-call]
