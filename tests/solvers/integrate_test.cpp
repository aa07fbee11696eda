#include <credence/credence.hpp>
#include <numbers>
#include <tests/support/derivatives.hpp>

using Arg = const Tensor&;

TEST_CASE("integrate: finite and infinite ranges, in either direction") {
  using std::numbers::pi;
  const Tolerance close{1e-9};
  CHECK(near(integrate([](Arg x) { return sin(x); }, pi, 0), -2, close));
  CHECK(near(integrate([](Arg x) { return sin(x); }, -3, 3), 0, {.absolute = 1e-14}));
  CHECK(near(integrate([](Arg x) { return cos(x); }, 0, 500), std::sin(500.), {1e-8}));
  CHECK(near(integrate([](Arg x) { return pow(x, 4) * exp(-x); }, 0, inf), 24, close));
  CHECK(near(integrate([](Arg x) { return 1 / (1 + x * x); }, -inf, inf), pi, close));
  CHECK(near(integrate([](Arg x) { return exp(x); }, -inf, -700), std::exp(-700), {1e-6}));
  CHECK(near(integrate([](Arg x) { return pow(x, -1.01); }, 1, inf), 100, close));
  CHECK(near(integrate([](Arg x) { return exp(x) / square(1 + exp(x)); }, -inf, inf), 1, close));
  CHECK(near(integrate([](Arg x) { return 1 / x; }, 2, 2), 0));
  CHECK(near(integrate([](Arg) { return Tensor(2); }, 1, 1 + 0x1p-40), 0x1p-39));
  const Tensor rates = tensor({{1e-8, 1.}, {3., 1e8}});
  CHECK(near(integrate([&](Arg x) { return exp(-rates * x); }, 0, inf), 1 / rates, close));
}

TEST_CASE("integrate: singularities, jumps and narrow peaks") {
  using std::numbers::pi;
  const Tolerance close{1e-8};
  CHECK(near(integrate([](Arg x) { return log(x); }, 0, 1), -1, close));
  CHECK(near(integrate([](Arg x) { return pow(x, -0.99); }, 0, 1), 100, close));
  CHECK(near(integrate([](Arg x) { return 1 / sqrt(1 - x * x); }, -1, 1), pi, close));
  CHECK(near(integrate([](Arg x) { return Beta(0.1, 0.1).prob(x); }, 0, 1), 1, close));
  CHECK(near(integrate([](Arg x) { return pow(x - 3, -0.9); }, 3, 4), 10, close));
  CHECK(near(integrate([](Arg x) { return sin(x) / x; }, -1, 1), 1.892166140734366, close));
  CHECK(near(integrate([](Arg x) { return (exp(x) - 1 - x) / (x * x); }, 0, 1), 0.5996203229953586,
             close));
  CHECK(near(integrate([](Arg x) { return floor(x); }, 0, 10.5), 50, close));
  CHECK(near(integrate([](Arg x) { return where(abs(x - 40) < 1e-3, 1., 0.); }, 0, inf), 2e-3,
             close));
  for (const double centre : {0., -7., 1e4}) {
    CHECK(
        near(integrate([&](Arg x) { return Normal(centre, 1e-3).prob(x); }, -inf, inf), 1, close));
  }
  CHECK(near(integrate([](Arg x) { return LogNormal(9, 0.01).prob(x); }, 0, inf), 1, close));
  CHECK(near(integrate([](Arg x) { return Gamma(1e6, 10).prob(x); }, 0, inf), 1, close));
  CHECK(near(integrate([](Arg x) { return StudentT(3, 500, 0.01).prob(x); }, -inf, inf), 1, close));
}

TEST_CASE("integrate: has every derivative, in captures, limits and the places of jumps") {
  const auto mass = [](Arg p) {
    return integrate([&](Arg x) { return Normal(p[0], p[1]).prob(x); }, p[2], p[3]);
  };
  check_transforms(mass, tensor({0.3, 0.8, -0.5, 1.2}));
  const auto gamma = [](Arg a) {
    return integrate([&](Arg x) { return pow(x, a - 1) * exp(-x); }, 0, inf);
  };
  CHECK(near(function(grad(gamma))(0.5), exp(lgamma(Tensor(0.5))) * digamma(0.5), {1e-8}));
  const auto up_to = [](Arg end) { return integrate([](Arg x) { return exp(-x); }, 0, end); };
  CHECK(near(vmap(grad(up_to))(tensor({0., -1., 50., inf})), exp(tensor({0., 1., -50., -inf}))));

  const auto tail = [](Arg c) {
    return integrate([&](Arg x) { return where(x > c, exp(-x * x), 0); }, -inf, inf);
  };
  const auto distance = [](Arg c) { return integrate([&](Arg x) { return abs(x - c); }, -1, 1); };
  for (const double c : {-0.5, 0., 0.7}) {
    CHECK(near(grad(tail)(c), -std::exp(-c * c), {1e-8}));
    CHECK(near(hessian(distance)(c), 2, {1e-8}));
  }
  CHECK(near(hessian(tail)(0.7), 1.4 * std::exp(-0.49), {1e-8}));

  const auto triangle = [](Arg a) {
    const auto row = [&](Arg y) { return integrate([&](Arg x) { return a * x * y; }, 0, y); };
    return integrate(row, 0, 1);
  };
  CHECK(near(function(grad(triangle))(2.), 0.125, {1e-8}));
}

TEST_CASE("integrate: failures are named, and a sampler rejects them") {
  CHECK_ERROR(DomainError, integrate([](Arg x) { return 1 / x; }, 0, 1), "integrate", "diverge");
  CHECK_ERROR(DomainError, integrate([](Arg x) { return 1 / x; }, -1, 1), "diverge");
  CHECK_ERROR(DomainError, integrate([](Arg x) { return 1 / x; }, 1, inf), "diverge");
  CHECK_ERROR(DomainError, integrate([](Arg x) { return sin(x); }, 0, inf), "max_splits");
  CHECK_ERROR(DomainError, integrate([](Arg x) { return sqrt(x - 0.1); }, 0, 1), "not finite");
  CHECK_ERROR(DomainError, integrate([](Arg x) { return sqrt(4 - x); }, 0, inf), "not finite");
  const auto same_x = [](Arg x) { return x; };
  CHECK_ERROR(DomainError, integrate(same_x, 0, not_a_number), "upper is");
  CHECK_ERROR(ShapeError, integrate(same_x, 0, ones({2})), "[2]", "vmap");
  CHECK_ERROR(ValueError, integrate(same_x, 0, 1, {.atol = -1}), "atol is -1");
  if (!has_native_backend()) return;
  // The density is the rate times a normal's, which is Rayleigh's. Its standard deviation is 0.66.
  const auto model = [](Model& m) {
    const Tensor rate = m.sample("rate", Normal(0, 1));
    m.factor("f", -log(integrate([&](Arg x) { return exp(-rate * x); }, 0, inf)));
  };
  const Fit fit = nuts(model, {.chains = 2, .warmup = 200, .draws = 500, .progress = false});
  CHECK(min(fit["rate"]).item<double>() > 0);
  CHECK(near(mean(fit["rate"]), std::sqrt(std::numbers::pi / 2), {.absolute = 0.2}));
}
