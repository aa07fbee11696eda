// A Catch2 suite that tests two samplers of the gamma distribution, one of which is broken.
#if !__has_include(<catch2/catch_test_macros.hpp>)
#define CATCH_CONFIG_MAIN  // Catch2 3 has a library for this
#endif
#include <cmath>
#include <credence/credence.hpp>
#include <credence/stats/catch2.hpp>
#include <iostream>
#include <random>

namespace cr = credence;
namespace stats = cr::stats;

namespace {

constexpr double shape = 1.5;

// Marsaglia and Tsang's method, with its rejection step forgotten. It looks right in a histogram.
double broken_gamma(std::mt19937_64& engine) {
  const double d = shape - (1.0 / 3);
  double root = 0;
  while (root <= 0) root = 1 + (std::normal_distribution()(engine) / std::sqrt(9 * d));
  return d * root * root * root;
}

}  // namespace

TEST_CASE("std::gamma_distribution draws from a gamma distribution") {
  std::mt19937_64 engine(1);
  std::gamma_distribution gamma(shape, 2.0);  // it takes a scale, where credence takes a rate
  std::vector<double> draws(100'000);
  for (double& draw : draws) draw = gamma(engine);

  const cr::Tensor x = cr::tensor(draws);
  CHECK_THAT(x, stats::follows(cr::Gamma(shape, 0.5), cr::Key(1)));
  CHECK_THAT(stats::anderson_darling(x, cr::Gamma(shape, 0.5)), stats::is_not_rejected(1e-4));
  CHECK_THAT(mean(x), stats::is_close_to(2 * shape, {.atol = 0.04}));  // five standard errors
}

TEST_CASE("a sampler that never rejects is caught") {
  std::mt19937_64 engine(2);
  const stats::CheckReport report =
      stats::check_sampler([&] { return broken_gamma(engine); }, cr::Gamma(shape, 1), cr::Key(2));
  std::cout << report << '\n';
  CHECK_THAT(report, !stats::passes());
}
