#pragma once

#include <credence/stats/fitting.hpp>
#include <credence/stats/likelihood/chart.hpp>
#include <credence/stats/likelihood/surface.hpp>

namespace credence::detail::mle {

/// A family's log likelihood, compiled once for all samples of one shape.
class Likelihood {
 public:
  /// Validates the arguments, in the name of `function`.
  Likelihood(const char* function, const Tensor& x, const stats::ParametricFamily& family,
             const stats::FittingOptions& options);
  Likelihood(const Likelihood&) = delete;
  Likelihood& operator=(const Likelihood&) = delete;

  /// The sample, in float64.
  const Tensor& data() const { return data_; }
  const Chart& chart() const { return chart_; }
  AnyDistribution member(const Tensor& z) const { return family_(chart_.parameters(z)); }

  /// For the sample `x`, of the same shape as `data`.
  Surface of(const Tensor& x) const;
  /// For `data`. It throws unless the search reaches a maximum, or a plateau.
  Optimum maximum() const;

  using Computation = std::function<Tensor(const Tensor& z, const Tensor& x)>;
  /// `f`, compiled unless the options forbid that.
  Computation compiled(Computation f) const;

 private:
  Values possible_start() const;

  const char* function_;
  bool compiles_;
  Tensor data_;
  stats::ParametricFamily family_;
  Chart chart_;
  Computation value_and_slope_;
};

}  // namespace credence::detail::mle
