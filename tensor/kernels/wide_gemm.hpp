// Matrix products in AVX-512. OpenBLAS picks its kernels by the CPU's model, and so leaves half of
// each vector unused on any that is newer than itself. It also packs operands that fit in a cache.
#pragma once

#include <cstdint>

namespace credence::detail {

/// A matrix whose entry [i, j] is at `data[i * down + j * across]`.
template <class T>
struct MatrixView {
  T* data;
  std::int64_t down;
  std::int64_t across;

  MatrixView from(std::int64_t row, std::int64_t column) const {
    return {data + (row * down) + (column * across), down, across};
  }
  MatrixView transposed() const { return {data, across, down}; }
};

/// out[m, n] = a[m, k] b[k, n], with no size 0. One stride of each operand is 1, and so is
/// `out.across`.
template <class T>
struct Gemm {
  std::int64_t m;
  std::int64_t n;
  std::int64_t k;
  MatrixView<const T> a;
  MatrixView<const T> b;
  MatrixView<T> out;
};

/// Does nothing and gives false on a CPU without AVX-512. It allocates nothing.
bool run_with_wide_vectors(const Gemm<float>& product);
bool run_with_wide_vectors(const Gemm<double>& product);

}  // namespace credence::detail
