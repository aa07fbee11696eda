#pragma once

#include <credence/credence.hpp>

namespace testing {

/// A linear regression with known noise and correlated predictors, and its exact answers.
struct Conjugate {
  using Tensor = credence::Tensor;

  Conjugate() {
    using namespace credence;
    x = matmul(random_normal(Key(11), {30, 3}),
               tensor({{1., 0.8, 0.}, {0., 0.6, 0.}, {0., 0., 5.}}));
    y = matvec(x, tensor({1., -2., 0.3})) + noise * random_normal(Key(12), {30});
    precision = matmul(transpose(x), x) / (noise * noise) + eye(3) / (prior_scale * prior_scale);
    covariance = inv(precision);
    centre = matvec(covariance, matvec(transpose(x), y)) / (noise * noise);
    marginal_covariance =
        prior_scale * prior_scale * matmul(x, transpose(x)) + noise * noise * eye(30);
    log_evidence = MultivariateNormalTriL(zeros({30}), cholesky(marginal_covariance))
                       .log_prob(y)
                       .item<double>();
  }

  void operator()(credence::Model& m) const {
    const Tensor w = m.sample("w", credence::Normal(0, prior_scale), {3});
    m.observe("y", credence::Normal(matvec(x, w), noise), y);
  }

  /// Independent draws from the exact posterior.
  credence::Fit exact_fit() const {
    return credence::Fit::from_draws(
        {{"w", credence::MultivariateNormalTriL(centre, cholesky(covariance))
                   .sample(credence::Key(13), {4, 1000})}});
  }

  double noise = 0.5;
  double prior_scale = 2;
  Tensor x;
  Tensor y;
  Tensor precision;
  Tensor covariance;
  Tensor centre;
  Tensor marginal_covariance;
  double log_evidence = 0;
};

}  // namespace testing
