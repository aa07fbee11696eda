// A change of coordinates, compiled apart from the model's gradient and run around it. So the model
// keeps its reductions of the data, and costs nothing more where it is sampled as written.
//
// The sampler's point u differs from the model's point x in the hierarchical sites, each of which
// is standardised by a `ConditionalNormal`. The precision and shift of each of their elements are
// inputs.
#pragma once

#include <credence/compiler/executable.hpp>
#include <optional>
#include <string>
#include <vector>

namespace credence::detail {

class TracedModel;

/// Each takes the precisions and the shifts first.
struct CentringCode {
  /// From u to x, the log-determinant, and the residuals.
  Executable forward;
  /// From u, a gradient in x and the residuals, to the gradient in u with the log-determinant's.
  Executable backward;
  /// From x and a gradient in u, to u and then three vectors of the hierarchical elements: their
  /// effects, the slopes in those of all but their own priors, and their degrees of centring.
  Executable inverse;
  std::vector<std::pair<std::string, Shape>> sites;
  std::int64_t size = 0;  ///< the number of hierarchical elements

  /// None for a model without hierarchical sites.
  static std::optional<CentringCode> of(const TracedModel& model, const Tensors& data,
                                        Backend backend);
  CentringCode bind(const Tensors& data) const;
};

}  // namespace credence::detail
