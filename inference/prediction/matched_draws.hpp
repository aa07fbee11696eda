// A fit's draws for the site of a model that may list its labels differently.
#pragma once

#include <credence/inference/fit/fit.hpp>

namespace credence::detail {

struct NewLabel {
  int axis;
  std::string label;
};

struct MatchedDraws {
  Tensor draws;                      ///< float64 [chains, draws, ...], and arbitrary at new labels
  Tensor is_known = true;            ///< broadcasts to the site
  std::vector<NewLabel> new_labels;  ///< the first on each axis that has any
};

/// Matches by label along the axes that have labels in both the fit and the model, and by position
/// along the others. An error is in the name of `function`, and ends with `remedy`.
MatchedDraws match_draws(const Fit& fit, const std::string& name, const Shape& shape,
                         const std::vector<Axis>& axes, const char* function, const char* remedy);

}  // namespace credence::detail
