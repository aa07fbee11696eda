#pragma once

#include <credence/distributions/distribution.hpp>
#include <string>

namespace credence {

/// A probability of success that was given as `probs` or as `logits`. Each form of it is computed
/// from the one given, so that none loses the digits of a probability near 0 or 1.
class Chance {
 public:
  static NamedParameter probs_parameter(const Tensor& probs);
  static NamedParameter logits_parameter(const Tensor& logits);

  /// The parameter `name` of `distribution`, which one of the functions above has described.
  Chance(const Distribution& distribution, const std::string& name);

  bool from_logits() const { return from_logits_; }
  Tensor logits() const;
  Tensor success() const;
  Tensor failure() const;
  Tensor log_success() const;
  Tensor log_failure() const;
  /// Of one trial.
  Tensor entropy() const;

 private:
  Tensor value_;
  bool from_logits_;
};

}  // namespace credence
