// Cross-validation by fitting a model again without some of its observations. The model is compiled
// once, and the terms that are held out are masked.
#pragma once

#include <credence/inference/model/compiled_model.hpp>
#include <credence/inference/prediction/model_comparison.hpp>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace credence {

/// Any way to fit a model.
using FitFunction = std::function<Fit(const CompiledModel& model, std::uint64_t seed)>;

struct KfoldOptions {
  /// By default 10, or the number of groups or observations if that is less.
  std::optional<int> folds{};
  std::uint64_t seed = 0;  ///< decides the folds, and the fits
  /// A number for each observation, or for each index of their first axes, such as a factor's
  /// codes. Those with the same number are held out together, as if their group were new.
  std::optional<Tensor> groups{};
  std::vector<std::string> sites{};  ///< whose observations are held out; by default all
  FitFunction fit{};                 ///< by default `nuts`
  bool progress = true;
};

/// K-fold cross-validation. The result has no effective number of parameters.
Elpd kfold(const AnyModel& model, const TensorMap& data, const KfoldOptions& options = {});
template <ClosedModel F>
Elpd kfold(F model, const KfoldOptions& options = {}) {
  return kfold(AnyModel(std::move(model)), TensorMap(), options);
}

struct RelooOptions {
  std::optional<double> threshold{};  ///< for Pareto k; by default that at which `loo` warns
  int most_refits = 50;               ///< a need for more is a `ValueError`, before any is made
  std::uint64_t seed = 0;
  std::vector<std::string> sites{};  ///< as for `loo`
  FitFunction fit{};                 ///< by default `nuts`
  bool progress = true;
};

/// `loo`, with an exact refit for each observation whose Pareto k is high. That k is then 0.
Elpd reloo(const AnyModel& model, const Fit& fit, const TensorMap& data = {},
           const RelooOptions& options = {});

}  // namespace credence
