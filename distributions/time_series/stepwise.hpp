// Parameters that vary from step to step, and series with gaps.
#pragma once

#include <concepts>
#include <credence/distributions/any_distribution.hpp>
#include <optional>

namespace credence {

/// A parameter or distribution that serves every step of a series, unless it comes from `by_step`.
template <class T>
struct Stepwise {
  template <std::convertible_to<T> Given>
  Stepwise(const Given& given, bool has_rows = false) : value(given), varies(has_rows) {}

  T value;
  bool varies;
};

/// A parameter with a row for each step, along the axis before its own. Rows past the end of the
/// series serve its forecasts.
inline Stepwise<Parameter> by_step(const Parameter& rows) { return {rows, true}; }

/// The same for a distribution, whose batch shape ends in the steps and then the hidden states.
template <detail::IsDistribution D>
Stepwise<AnyDistribution> by_step(const D& rows) {
  return {rows, true};
}

namespace detail {

/// What was observed of a batch of series. `ndims` counts the axes of the mask after the step.
struct Gaps {
  std::optional<Tensor> observed{};  ///< bool [..., steps] and those axes
  std::optional<Tensor> lengths{};   ///< int64; `observed` is false from there on

  /// With further gaps where `mask` is false. Its last axes must fit `event`.
  Gaps and_where(const char* owner, const Tensor& mask, const Shape& event) const;
  Gaps cut_to(const char* owner, const Tensor& new_lengths, const Shape& event) const;
  Shape batch_shape(int ndims) const;
};

}  // namespace detail
}  // namespace credence
