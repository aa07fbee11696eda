// Differences, running products and convolutions.
#pragma once

#include <credence/tensor/tensor.hpp>
#include <cstdint>

namespace credence {

/// Each element less the one before it along `axis`, `order` times over. For truth values, whether
/// the two differ.
Tensor diff(const Tensor& x, int order = 1, int axis = -1);

/// Running products along `axis`. Truth values and integers give int64.
Tensor cumprod(const Tensor& x, int axis = -1);

/// Which part of the convolution of m elements with n to keep.
enum class ConvolveMode : std::uint8_t {
  full,   ///< all m + n - 1
  same,   ///< the middle max(m, n)
  valid,  ///< those for which the shorter lies wholly within the longer
};

/// The sums over j of a[j] b[i - j], for vectors whose batches broadcast. Integers give float64.
/// It adds the terms directly, so that small results keep their relative accuracy.
Tensor convolve(const Tensor& a, const Tensor& b, ConvolveMode mode = ConvolveMode::full);

}  // namespace credence
