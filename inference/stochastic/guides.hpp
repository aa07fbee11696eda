// The two ways into `svi`, whose options are valid by now.
#pragma once

#include <algorithm>
#include <credence/inference/stochastic/svi.hpp>

namespace credence::detail {

/// For the library's guides, which are distributions of the model's unconstrained point.
Fit fit_automatic_guide(const CompiledModel& model, const SviOptions& options);

Fit fit_written_guide(const AnyModel& model, const TensorMap& data, const SviOptions& options);

/// How many of `draws` to judge against all rows, if each takes `nanoseconds`. That is for about a
/// second, and none if so few would say nothing.
inline int draws_to_judge(int draws, double nanoseconds) {
  constexpr int fewest = 100;
  const auto affordable =
      static_cast<int>(std::min<double>(draws, 1e9 / std::max(nanoseconds, 1.0)));
  return affordable >= std::min(fewest, draws) ? affordable : 0;
}

}  // namespace credence::detail
