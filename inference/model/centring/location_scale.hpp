// The priors under which a site's unconstrained numbers are loc + scale z, for a z of fixed law.
#pragma once

#include <credence/distributions/distribution.hpp>
#include <credence/tensor/program/trace.hpp>
#include <functional>
#include <optional>
#include <vector>

namespace credence::detail {

struct StandardForm {
  Tensor loc;
  Tensor scale;                                ///< or a Cholesky factor
  std::function<Tensor(const Tensor&)> score;  ///< the slope of the log density of z
};

struct LocationScaleFamily {
  enum class Kind : std::uint8_t {
    real,
    logarithm,     ///< of a positive site, so that a half form's scale is a location
    multivariate,  ///< with a Cholesky factor for its scale
  };

  std::string_view name;
  Kind kind;
  std::vector<std::string_view> parameters;
  StandardForm (*form)(const Tensors& parameters);
};

/// A prior in a model's program.
struct LocationScale {
  const LocationScaleFamily* family;
  std::vector<ValueId> parameters;
};

std::optional<LocationScale> location_scale_of(Trace& trace, const Distribution& prior);

/// Standardising a vector takes cubic time in its length, at every gradient.
inline constexpr std::int64_t longest_mixed_vector = 512;

}  // namespace credence::detail
