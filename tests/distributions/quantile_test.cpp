// Slopes of quantiles that are found by a search and lie within a few ulps of a finite end.
#include <cmath>
#include <credence/credence.hpp>
#include <tests/support/derivatives.hpp>

namespace {

void check_slope(const Unary& f, const Tensor& at, const Tensor& wanted) {
  const auto slope = grad([&](const Tensor& x) { return sum(f(x)); });
  CHECK(near(slope(at), wanted, {1e-9, 1e-10}));
  CHECK(near(function(slope)(at), wanted, {1e-9, 1e-10}));
}

}  // namespace

TEST_CASE("quantile: slopes next to the ends of a truncation") {
  const Tensor p = tensor({1e-300, 1e-17, 3e-16, 1e-13, 0.4, 1 - 1e-13, 1 - 2e-16, 1 - 1e-16});
  const auto searched = [](const Tensor& level, const Tensor& low, const Tensor& high) {
    return Truncated(Exponential(1), low, high).quantile(level);
  };
  const Tensor low = full_like(p, 5);
  const Tensor high = full_like(p, 6);
  const Tensor beyond = (1 - p) * exp(-low) + p * exp(-high);
  check_slope([&](const Tensor& t) { return searched(t, low, high); }, p,
              (exp(-low) - exp(-high)) / beyond);
  check_slope([&](const Tensor& t) { return searched(p, t, high); }, low,
              (1 - p) * exp(-low) / beyond);
  check_slope([&](const Tensor& t) { return searched(p, low, t); }, high, p * exp(-high) / beyond);
}

TEST_CASE("quantile: slopes next to the ends of a truncated normal") {
  const Tensor p = tensor({1e-300, 1e-17, 3e-16, 1 - 2e-16, 1 - 1e-16});
  const Tensor end = where(p < 0.5, 2., 3.);
  const Normal normal(1, 1.5);
  check_slope([](const Tensor& t) { return TruncatedNormal(1, 1.5, 2, 3).quantile(t); }, p,
              (normal.cdf(3) - normal.cdf(2)) / normal.prob(end));
  check_slope([&](const Tensor& t) { return TruncatedNormal(1, 1.5, t, 3).quantile(p); },
              full_like(p, 2), where(p < 0.5, 1., 0.));
  check_slope([&](const Tensor& t) { return TruncatedNormal(t, 1.5, 2, 3).quantile(p); },
              ones_like(p), zeros_like(p));
}

TEST_CASE("quantile: the slope where the tail is a power of the distance from the end") {
  const Tensor p = 1 - tensor({1e-3, 1e-8, 1e-12, 3e-14, 1e-15});
  for (const double power : {0.8, 0.95, 1., 1.1, 3.}) {
    CAPTURE(power);
    check_slope([&](const Tensor& t) { return Beta(1, power).quantile(t); }, p,
                pow(1 - p, 1 / power - 1) / power);
  }
}

TEST_CASE("quantile: slopes where the point underflows") {
  // The point is about p^(1 / shape): 0 but for the last two, which are subnormal.
  const Tensor p = tensor({1e-5, 0.1, 0.9, 0.9926, 0.9929});
  check_slope([](const Tensor& t) { return Gamma(1e-5, 1).quantile(t); }, p, zeros_like(p));
  check_slope([&](const Tensor& t) { return Gamma(t, 1).quantile(p); }, full_like(p, 1e-5),
              zeros_like(p));
}

TEST_CASE("quantile: draws that round to an end move with it") {
  const auto draws = [](const Tensor& shift) {
    return TruncatedNormal(shift, 1, shift + 1e9, shift + 2e9).sample(Key(1), {100});
  };
  REQUIRE(all(draws(0.) == 1e9).item<bool>());
  check_slope(draws, 0., 100);
}
