#pragma once

#include <credence/distributions/processes/kernel.hpp>
#include <cstdint>
#include <memory>
#include <vector>

namespace credence {

namespace detail {
struct Caution;
}  // namespace detail

struct HilbertOptions {
  std::int64_t size = 32;  ///< the number of basis functions along each feature
  /// The width of the basis's box over that of the points, along each feature. It must exceed 1.
  double boundary = 2;
  std::vector<std::int64_t> sizes{};  ///< one for each feature, in place of `size`
};

/// A Gaussian process as a sum of fixed waves with standard normal weights, which takes time in
/// proportion to the number of points (Solin and Särkkä 2020; Riutort-Mayol et al. 2023). It takes
/// stationary and periodic kernels and their sums, and warns if it is too small for one: at once
/// where the kernel's parameters are known, and in a model after the fit.
class HilbertBasis {
 public:
  /// The basis for a box around `points` [..., n, features], or [n] for one feature.
  explicit HilbertBasis(const Tensor& points, const HilbertOptions& options = {});

  /// The number of weights: the product of the sizes, once for all stationary terms of `kernel` and
  /// again for each periodic one.
  std::int64_t size(const Kernel& kernel) const;

  /// The matrices F [..., n, size] for which F F' is nearly `kernel.matrix(points, points)`. For a
  /// stationary kernel, a point outside the box is a `DomainError`.
  Tensor features(const Kernel& kernel, const Tensor& points) const;

  /// `matvec(features(kernel, points), weights)`, but faster, since it scales the weights and not
  /// the matrix.
  Tensor values(const Kernel& kernel, const Tensor& points, const Tensor& weights) const;

 private:
  struct Block;

  std::vector<Block> blocks(const Kernel& kernel, const Tensor& points) const;
  Block stationary_block(const detail::KernelSpectrum& spectrum, const Tensor& offsets) const;
  Block periodic_block(const detail::KernelSpectrum& spectrum, std::size_t term,
                       const Tensor& offsets) const;
  void watch_stationary(const Kernel::Function& covariance, const Tensor& central_variance) const;

  std::vector<std::int64_t> sizes_;
  double boundary_;
  Tensor centre_;
  Tensor half_widths_;  // of the box
  std::shared_ptr<const detail::Caution> too_small_;
  std::shared_ptr<const detail::Caution> too_narrow_;
  std::shared_ptr<const detail::Caution> too_far_;
};

}  // namespace credence
