#pragma once

#include <credence/inference/fit/fit.hpp>
#include <credence/inference/model/model.hpp>
#include <credence/inference/model/traced_model.hpp>
#include <credence/inference/prediction/model_comparison.hpp>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace credence::detail {

/// A site with a log likelihood for each observation.
struct Pointwise {
  std::string name;
  Shape shape;                       ///< of the observations
  std::optional<Tensor> mask{};      ///< of that shape: which were observed
  std::optional<Tensor> observed{};  ///< [..., event]: the data, where it is known
  std::vector<Axis> axes{};          ///< of the data, if it has any

  /// Those of `axes` that are not an event's.
  std::vector<Axis> observation_axes() const;
  /// Such as "y[3]".
  std::string name_of(std::int64_t entry) const;
};

/// The positions of the observations that are not masked, as an int64 vector.
Tensor observed_rows(const Pointwise& site);
/// For `Elpd::sites`.
std::vector<PredictedSite> predicted_sites(const std::vector<Pointwise>& sites);
/// Of independent terms, or of independent `groups` of them.
double standard_error_of_sum(const Tensor& terms,
                             const std::optional<Tensor>& groups = std::nullopt);

/// Whether a model without one is an error.
enum class Likelihood : std::uint8_t { required, optional };

/// The log likelihoods of some observations of one site, at all draws.
struct PointwiseBlock {
  std::size_t site;
  Tensor values;  ///< [chains, draws, ...]
  /// Which observation each entry of a draw is, in row-major order; -1 for padding.
  std::vector<std::int64_t> entries;

  /// All of a site.
  static PointwiseBlock whole(std::size_t site, const Tensor& values);
};

using BlockVisitor = std::function<void(const PointwiseBlock&)>;

/// `model`, with its discrete sites taken from the fit rather than summed out.
AnyModel given_discrete_sites(AnyModel model);

/// The likelihoods of a model, in its order, at the draws of a fit.
class PointwiseLikelihoods {
 public:
  /// Of the sites in `names`, or if that is empty of all. Errors name `function`.
  PointwiseLikelihoods(const AnyModel& model, const Fit& fit, const TensorMap& data,
                       const char* function, const std::vector<std::string>& names = {},
                       Likelihood need = Likelihood::required);

  const std::vector<Pointwise>& sites() const { return sites_; }

  /// For each site, [chains, draws, ...].
  Tensors all() const { return at_draws(code_for(outputs_)); }
  const TracedModel& traced() const { return *traced_; }
  /// Any values of the traced model, each [chains, draws, ...].
  Tensors at_draws(const std::vector<ValueId>& values) const { return at_draws(code_for(values)); }
  /// Visits each observation once, and holds only a block of some 16 MB at a time.
  void for_each_block(const BlockVisitor& visit) const;

 private:
  Executable code_for(const std::vector<ValueId>& outputs) const;
  Tensors at_draws(const Executable& code) const;
  void in_blocks(std::size_t site, std::int64_t most_entries, const BlockVisitor& visit) const;

  Shape leading_;
  std::optional<TracedModel> traced_;
  Tensors data_;
  Tensors latents_;
  std::vector<Pointwise> sites_;
  std::vector<ValueId> outputs_;
};

/// The likelihoods of `traced` that are in `names`, or all, with their values in its program.
std::pair<std::vector<Pointwise>, std::vector<ValueId>> likelihoods_in(
    const TracedModel& traced, const Tensors& data, const std::vector<std::string>& names,
    const char* function);

struct CheckedData {
  TensorMap observed;  ///< NaN where masked, and a draw within its range where censored
  TensorMap transforms;
  /// For a site with weights or censoring, what its plots' titles must add.
  std::map<std::string, std::string> remarks;
};

/// `loo_pit`, from the result of `posterior_predictive`.
CheckedData loo_pit_given(const AnyModel& model, const Fit& fit, const TensorMap& predicted,
                          const Key& key, const TensorMap& data);

}  // namespace credence::detail
