// Climbing a model's log density.
#pragma once

#include <credence/inference/map_estimate.hpp>
#include <credence/optim/detail/descent.hpp>

namespace credence::detail {

inline std::span<double> span_of(Vector& x) {
  return {x.data(), static_cast<std::size_t>(x.size())};
}
inline std::span<const double> span_of(const Vector& x) {
  return {x.data(), static_cast<std::size_t>(x.size())};
}

/// The negative of `density`, for a minimiser.
VectorFunction negated(LogDensity density);

/// A finite start, which is the same for the same seed and number.
Vector start_of(const CompiledModel& model, const TensorMap& init, double radius,
                std::uint64_t seed, int number);

struct Mode {
  Evaluated point;  ///< of the negative log density
  LbfgsSummary summary;
};

/// Errors in the options name `function`.
Mode highest_mode(const CompiledModel& model, const MapOptions& options, const char* function);

}  // namespace credence::detail
