#pragma once

#include <credence/inference/model/model.hpp>
#include <map>
#include <string>

namespace credence {

/// A model function as a distribution over its latent and observed sites. Values are `TensorMap`s,
/// with the same sample axes before each site's own. Draws and densities can be differentiated,
/// mapped and compiled.
class JointDistribution {
 public:
  explicit JointDistribution(AnyModel model, TensorMap data = {});

  /// Of each site, recorded ones included.
  const std::map<std::string, Shape>& shapes() const { return shapes_; }

  /// Draws of every site, each `sample_shape` + its own. A model with a flat or restricted site, or
  /// with a `factor`, is drawn as `prior_predictive` does, and so only with a key that has a value.
  TensorMap sample(const Key& key, const Shape& sample_shape = {}) const;

  /// The sum of `log_prob_parts`. As in `log_joint`, a restriction is not renormalised.
  Tensor log_prob(const TensorMap& values) const;
  /// What each site adds, with the shape to which the sample axes of `values` broadcast. An
  /// observed site that `values` lacks keeps the model's own data. Recorded sites are ignored.
  TensorMap log_prob_parts(const TensorMap& values) const;

 private:
  AnyModel model_;
  TensorMap data_;
  std::map<std::string, Shape> shapes_;
  bool is_ancestral_ = true;  // whether drawing site by site is right
};

}  // namespace credence
