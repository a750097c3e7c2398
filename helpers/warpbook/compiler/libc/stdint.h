// CCCL defines these for NVRTC. Using its definitions keeps CUB from clashing with ours.
#include <cuda/std/cstdint>
