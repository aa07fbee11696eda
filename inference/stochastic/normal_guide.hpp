#pragma once

#include <credence/bijectors/bijector.hpp>
#include <credence/distributions/distribution.hpp>
#include <credence/tensor/types/storage.hpp>

namespace credence::detail {

/// A normal whose variables are in units of what it has learned so far, so that one rate suits them
/// all. Those units are a `root` of a covariance: a lower triangle, or a vector for a diagonal.
class NormalGuide {
 public:
  /// With any covariance if `root` is a matrix, and else with a diagonal one.
  NormalGuide(const Tensor& centre, const Tensor& root);
  /// As near to `start` as a diagonal and `rank` directions allow. It keeps the units of a `start`
  /// that has any covariance, and so moves as easily along a ridge as across it.
  NormalGuide(const NormalGuide& start, std::int64_t rank, const Key& key);

  const std::vector<Variable>& variables() const { return variables_; }
  /// As of the last `rebase`.
  Tensor centre() const { return centre_; }
  Tensor root() const { return root_; }

  /// Points [count, dimension] in mirrored pairs, for which a linear term of the density adds no
  /// noise. Their log densities have derivatives through the points alone (Roeder et al. 2017), so
  /// there is no noise either once the posterior is matched.
  SampleAndLogProb mirrored_draws(const Key& key, std::int64_t pairs) const;
  SampleAndLogProb draws(const Key& key, std::int64_t count) const;

  /// As `StochasticObjective` asks.
  Tensors rebase(Tensors moves) const;
  void narrow() const;

 private:
  SampleAndLogProb from_noise(const Tensor& noise) const;
  /// `root` times each column.
  Tensor scaled(const Tensor& columns) const;
  Tensor inner_triangle() const;
  std::int64_t noise_size() const;

  bool is_full_;
  Variable centre_;
  Variable root_;
  Variable scales_;      // of the diagonal part, unless it is full
  Variable directions_;  // [dimension, rank]
  // The changes to the centre, to the log scales, and to the lower triangle or the directions.
  std::vector<Variable> variables_;
};

}  // namespace credence::detail
