"""Which of a whole program's headers a kernel can do without, and what stands in for them."""

import re
from pathlib import Path

from warpbook.compiler import nvrtc
from warpbook.files import is_file

STAND_INS = Path(__file__).parent / "stand_ins"

# These may be installed, but hold host code that NVRTC refuses.
_LIBRARIES = (
    r"cublas|cudnn|cufft|cusolver|cusparse|cupti|nvperf|nvml|nvToolsExt|nvtx3/|nccl"
    r"|cuda_\w+_interop|cuda(E?GL|D3D|VDPAU)"
)
_UNUSABLE = re.compile(
    rf"thrust/(?!(complex|pair|tuple|swap)\.h)|cub/(cub\.cuh|device/|util_alloc)|{_LIBRARIES}"
)
# Nobody need be told that these were left out.
_FOR_THE_HOST = re.compile(
    r"[a-z_]+$|(ATen|c10|torch|THC?|pybind11|sys|thrust|cub|E?GL|GLES\d|X11|opencv2?)/"
    rf"|{_LIBRARIES}|helper_(cuda|func|timer|string)"
    r"|(cuda_profiler_api|curand|ctype|errno|fcntl|getopt|malloc|memory|mpi|omp|pthread|Python"
    r"|signal|stdarg|stdbool|strings|time|unistd|windows)\.h$"
)

# A header that is left out would have brought others with it. A word calls for its header.
_HOMES = {
    r"u?int(8|16|32|64|ptr)_t|U?INT(8|16|32|64)_M(AX|IN)": "cstdint",
    r"(FLT|DBL)_(MAX|MIN|EPSILON)": "cfloat",
    r"(U?INT|U?LONG|U?LLONG|U?SHRT|U?CHAR)_M(AX|IN)|CHAR_BIT": "climits",
    r"ssize_t|ulong": "sys/types.h",
    r"(__)?half2?|__float2half\w*|__half2float": "cuda_fp16.h",
    r"(__)?nv_bfloat162?": "cuda_bf16.h",
    r"(make_)?cu(Float|Double)?Complex": "cuComplex.h",
    r"CUDA_VERSION": "cuda.h",
    r"CUDART_VERSION|cuda(Stream|Error)_t": "cuda_runtime_api.h",
    r"CUDART_(INF|NAN|PI)\w*": "math_constants.h",
    r"std": "cmath",
    r"numeric_limits": "limits",
    r"is_(same|integral|floating_point)(_v)?|(enable_if|conditional)(_t)?": "type_traits",
    r"(make_)?pair": "utility",
}
_TORCH = re.compile(r"(ATen|c10|torch|THC?)/")
_CUB_COLLECTIVE = re.compile(r"(Block|Warp)([A-Z][a-z]+)([A-Z][a-z]+)?")


def is_usable(name: str) -> bool:
    return not _UNUSABLE.match(name) and _find(name) is not None


def is_for_the_host(name: str) -> bool:
    return bool(_FOR_THE_HOST.match(name))


def stand_ins(left_out: set[str], words: set[str]) -> list[Path]:
    names = []
    if any(map(_TORCH.match, left_out)):
        names += ["torch.cuh", "tensors.cuh"]
        if "PhiloxCudaState" in words:  # it needs <tuple>, which is slow to compile
            names.append("philox.cuh")
    if any(name.startswith("cufft") for name in left_out):
        names.append("cufft.cuh")
    return [STAND_INS / name for name in names]


def called_for(words: set[str]) -> list[Path]:
    names = [home for word, home in _HOMES.items() if any(re.fullmatch(word, w) for w in words)]
    if "cub" in words:
        collectives = filter(None, map(_CUB_COLLECTIVE.fullmatch, sorted(words)))
        for parts in ([part.lower() for part in each.groups() if part] for each in collectives):
            names.append(f"cub/{parts[0]}/{'_'.join(parts)}.cuh")
    return [path for name in names if (path := _find(name))]


def _find(name: str) -> Path | None:
    paths = (Path(folder) / name for folder in nvrtc.include_folders())
    return next(filter(is_file, paths), None)
