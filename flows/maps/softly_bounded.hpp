#pragma once

#include <credence/tensor/arithmetic.hpp>
#include <vector>

namespace credence::detail {

/// The unconstrained parameters of a scalar map.
using MapParameters = std::vector<Tensor>;

inline constexpr double widest_log_ratio = 6.907755278982137;  // of 1000

/// Near `raw` for small values, and always within `limit` of 0.
inline Tensor softly_bounded(const Tensor& raw, double limit) {
  return raw / (1 + abs(raw) * (1 / limit));
}

}  // namespace credence::detail
