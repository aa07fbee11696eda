#pragma once

#include <credence/tensor/tensor.hpp>
#include <optional>

namespace credence::detail {

/// While one lives, each layer that its thread runs for the first time is set from its input.
class InitializingLayers {
 public:
  explicit InitializingLayers(bool is_active = true);
  ~InitializingLayers();
  InitializingLayers(const InitializingLayers&) = delete;
  InitializingLayers& operator=(const InitializingLayers&) = delete;

  static bool is_active();

 private:
  bool outer_;
};

/// In float64, for each entry of the last axis.
struct Units {
  Tensor centre;
  Tensor spread;  ///< 1 for a constant
};

/// The mean and standard deviation of `data` without its outliers, or none if it is empty or not
/// all finite. An outlier is 6 times as far from the median as 98% of the values are, which
/// for a normal is 14 standard deviations.
std::optional<Units> units_of(const Tensor& data);

/// A row of centres and a row of log spreads, or zeros if `data` has no units.
Tensor unit_rows(const Tensor& data);
/// `x` in the units of such rows.
Tensor standardized(const Tensor& x, const Tensor& rows);

}  // namespace credence::detail
