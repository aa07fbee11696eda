// What the checks of a fit must know of observations that are weighted or censored.
#pragma once

#include <credence/distributions/any_distribution.hpp>
#include <optional>

namespace credence::detail {

/// A second base of a distribution whose density has weights or censoring that its draws lack.
struct QualifiedRows {
  std::optional<Tensor> weights{};  ///< how many observations each row stands for
  /// [2, rows]: the least and the greatest value that each row may have had.
  std::optional<Tensor> ranges{};

  /// Those of `distribution`, which are empty if it is an ordinary one.
  static QualifiedRows of(const Distribution& distribution) {
    const auto* holder = dynamic_cast<const AnyDistribution*>(&distribution);
    const auto* found = holder != nullptr ? holder->as<QualifiedRows>()
                                          : dynamic_cast<const QualifiedRows*>(&distribution);
    return found != nullptr ? *found : QualifiedRows();
  }
};

}  // namespace credence::detail
