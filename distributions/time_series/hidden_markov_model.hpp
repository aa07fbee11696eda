#pragma once

#include <credence/distributions/discrete/categorical.hpp>
#include <credence/distributions/time_series/stepwise.hpp>
#include <memory>

namespace credence {

namespace detail {
struct HiddenChain;
struct Stepped;
}  // namespace detail

/// `num_steps` observations of a Markov chain with K states. `transition_distribution` is a
/// `Categorical`, and `observation_distribution` any distribution, whose last batch axis is the
/// current state. Given `by_step`, row t of the transitions leads from step t to step t + 1.
class HiddenMarkovModel final : public Distribution {
 public:
  HiddenMarkovModel(const AnyDistribution& initial_distribution,
                    const Stepwise<AnyDistribution>& transition_distribution,
                    const Stepwise<AnyDistribution>& observation_distribution,
                    std::int64_t num_steps);

  /// This series with a gap wherever `mask` [..., steps] is false. Values there are ignored, and
  /// may be NaN. Draws and moments have no gaps.
  HiddenMarkovModel observed_where(const Tensor& mask) const;
  /// A batch of series that end after `lengths` steps. Later values are ignored, and the results
  /// below repeat those of the last step.
  HiddenMarkovModel with_lengths(const Tensor& lengths) const;

  /// The probability of each state at each step, given the observations up to that step, as
  /// [..., steps, K]. Here and below, observations that are impossible, or NaN outside a gap, are a
  /// `DomainError`.
  Tensor filter(const Tensor& observations) const;
  /// The same, given all the observations.
  Tensor posterior_marginals(const Tensor& observations) const;
  /// The likeliest sequence of states (Viterbi's), as int64 [..., steps].
  Tensor posterior_mode(const Tensor& observations) const;
  /// Sequences of states given all the observations, as int64 `sample_shape` + [..., steps].
  Tensor sample_states(const Key& key, const Tensor& observations,
                       const Shape& sample_shape = {}) const;
  /// The distribution of the `num_steps` observations that follow the end of each series.
  HiddenMarkovModel forecast(const Tensor& observations, std::int64_t num_steps) const;

  Support support() const override;

 private:
  // What a forecast takes over from the series before it.
  struct Past {
    Tensor steps;                              // the rows that are used up, for each series
    std::int64_t most_steps;                   // in any series
    std::shared_ptr<const detail::Mass> next;  // of the first state, which may underflow
  };

  HiddenMarkovModel(const AnyDistribution& initial, const Stepwise<AnyDistribution>& transition,
                    const Stepwise<AnyDistribution>& observation, std::int64_t num_steps,
                    detail::Gaps gaps, std::optional<Past> past);

  Tensor do_log_prob(const Tensor& x) const override;
  Tensor do_sample(const Key& key, const Shape& whole_shape) const override;
  Tensor do_mean() const override;
  Tensor do_variance() const override;

  const Categorical& transition() const;
  /// This series' own steps among the `rows` [..., rows, `ndims` axes] that were given by step.
  Tensor own_rows(const Tensor& rows, int ndims) const;
  /// `x` [..., steps, `ndims` axes] at those rows of the observations, with repeats at the others.
  Tensor at_own_rows(const Tensor& x, int ndims) const;
  detail::Stepped move_probs() const;
  detail::HiddenChain chain() const;
  /// For each member of the batch 0, or NaN if its probabilities are invalid.
  Tensor validity(DType dtype) const;
  /// p(observation | state), as [steps, ..., K].
  detail::Mass emissions_of(const Tensor& observations) const;
  /// The same, for observations that must not be NaN.
  detail::Mass known_emissions(const Tensor& observations) const;
  /// A moment of the observation at each step.
  Tensor marginal(Tensor (Distribution::*moment)() const) const;

  Categorical initial_;
  Stepwise<AnyDistribution> transition_;
  Stepwise<AnyDistribution> observation_;
  detail::Gaps gaps_;
  std::optional<Past> past_;
};

}  // namespace credence
