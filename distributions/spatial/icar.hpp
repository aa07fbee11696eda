#pragma once

#include <credence/distributions/distribution.hpp>
#include <memory>
#include <optional>

namespace credence {

namespace detail {
struct IntrinsicField;
}  // namespace detail

struct ICAROptions {
  Parameter precision = 1;
  /// Multiplies the precision in each connected set of regions by its `scaling_factors`, as in the
  /// BYM2 model.
  bool scaled = false;
  /// The number of regions. By default the last is the last that an edge names.
  std::optional<std::int64_t> size{};
};

/// The intrinsic conditional autoregression, whose density is in proportion to
/// exp(-precision / 2 sum (x[i] - x[j])^2) over neighbours. Each connected set of regions sums to
/// 0, but a region without neighbours is a normal of that precision. The density is normalised.
class ICAR final : public Distribution {
 public:
  /// `edges` [count, 2] lists neighbours, from 0. A pair may be listed in either order or in both.
  explicit ICAR(const Tensor& edges, const ICAROptions& options = {});

  Support support() const override;

  /// For each region, the geometric mean of the variances in its connected set, unscaled and at a
  /// precision of 1.
  Tensor scaling_factors() const;

 private:
  ICAR(const ICAROptions& options, std::shared_ptr<const detail::IntrinsicField> field);

  Tensor do_log_prob(const Tensor& x) const override;
  Tensor do_sample(const Key& key, const Shape& whole_shape) const override;
  Tensor do_mean() const override;
  Tensor do_variance() const override;
  Tensor do_covariance() const override;
  Tensor do_mode() const override;
  Tensor do_entropy() const override;

  /// For each region, with the scaling.
  Tensor precisions() const;
  /// The log density at 0.
  Tensor log_peak() const;

  std::shared_ptr<const detail::IntrinsicField> field_;
  Tensor scaling_;  // of each region
};

}  // namespace credence
