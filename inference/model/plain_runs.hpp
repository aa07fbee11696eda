// Passes through a model that work on the values of its sites, and transform nothing.
#pragma once

#include <credence/inference/model/model_run.hpp>

namespace credence::detail {

/// Takes the latent sites from given values.
class ConditionedRun : public ModelRun {
 public:
  /// Errors are in the name of `function`.
  ConditionedRun(const char* function, TensorMap values)
      : function_(function), values_(std::move(values)) {}

  bool knows_unknowns() const override { return true; }
  Latent latent(const LatentRequest& site) override;

  /// After the model has run: a value for no site is a `ValueError`.
  void require_all_used() const;

 protected:
  const TensorMap& values() const { return values_; }

 private:
  const char* function_;
  TensorMap values_;
};

/// Draws each latent site from its distribution, so that derivatives pass through the draws.
class AncestralRun : public ModelRun {
 public:
  explicit AncestralRun(Key key) : key_(std::move(key)) { sums_out = false; }

  bool knows_unknowns() const override { return false; }
  Latent latent(const LatentRequest& site) override;

  /// The first site that is flat or restricted, for which the draws are not right.
  const std::optional<std::string>& unnormalised_site() const { return unnormalised_; }
  /// The first whose draws are not continuous.
  const std::optional<std::string>& discrete_site() const { return discrete_; }

 protected:
  Key next_key() const { return key_.fold_in(sites().size()); }

 private:
  Key key_;
  std::optional<std::string> unnormalised_;
  std::optional<std::string> discrete_;
};

}  // namespace credence::detail
