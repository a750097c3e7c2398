// out = x + value, added in fp32.

#include "walk.cuh"

template <class T, class Walk>
__global__ void __launch_bounds__(512,
                                  resident_blocks(512, Walk::kOtherRegisters + Walk::kRegisters))
    add(T* __restrict__ out, const T* __restrict__ x, double value, Shape shape) {
  float addend = value;
  Walk::template over<true>(
      x, shape,
      [&](auto width, Index row, Index col) {
        return load<decltype(width)::kValue>(x + row * shape.pitch + col);
      },
      [&](auto pack, Index row, Index col) {
        for (T& element : pack.values) element = T(float(element) + addend);
        store(out + row * shape.other_pitch + col, pack);
      });
}
