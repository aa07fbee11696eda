#include <credence/credence.hpp>
#include <tests/support/derivatives.hpp>

using Arg = const Tensor&;

namespace {

constexpr OdeOptions tight{.rtol = 1e-10, .atol = 1e-12};

// Logistic growth at a rate that rises with time. `p` is the rate, z0, t0 and two times.
Tensor growth_solved(Arg p, OdeOptions options) {
  const Tensor rate = p[0];
  const auto slope = [&](Arg t, Arg z) { return rate * t * z * (1 - z); };
  return odeint(slope, p[1], p[2], slice(p, 3, 5), options);
}

Tensor growth_exact(Arg p) {
  return sigmoid(logit(p[1]) + p[0] * (square(slice(p, 3, 5)) - square(p[2])) / 2);
}

}  // namespace

TEST_CASE("odeint: matches a closed form, with its derivatives in everything") {
  const Tensor p = tensor({0.7, 0.2, 0.3, 1.1, 2.5});
  const auto solved = [](Arg x) { return growth_solved(x, tight); };
  const Tolerance close{1e-8, 1e-10};
  CHECK(near(solved(p), growth_exact(p), close));
  CHECK(near(jacobian(solved)(p), jacobian(growth_exact)(p), close));
  CHECK(near(function(jacobian(solved))(p), jacobian(growth_exact)(p), close));
  CHECK(near(jvp(solved, p, p).tangent, jvp(growth_exact, p, p).tangent, close));
  const Tensor two = stack({p, 0.9 * p});
  CHECK(near(function(vmap(solved))(two), vmap(growth_exact)(two), close));
  const auto curvature = [](auto f) { return hessian([f](Arg x) { return sum(f(x)); }); };
  CHECK(near(function(curvature(solved))(p), curvature(growth_exact)(p), close));

  const auto by_adjoint = [](Arg x) {
    return growth_solved(x, {tight.rtol, tight.atol, 1000, OdeGradient::adjoint});
  };
  CHECK(near(function(jacobian(by_adjoint))(p), jacobian(growth_exact)(p), close));
  CHECK_ERROR(GraphError, jvp(by_adjoint, p, p), "adjoint", "reverse mode only");
  const auto by_steps = [](Arg x) {
    return growth_solved(x, {tight.rtol, tight.atol, 1000, OdeGradient::discrete});
  };
  CHECK(near(function(jacobian(by_steps))(p), jacobian(growth_exact)(p), close));
}

TEST_CASE("odeint: the error follows the tolerance, in either direction and dtype") {
  const auto spring = [](Arg, const TensorMap& z) {
    return TensorMap{{"x", z["v"]}, {"v", -z["x"]}};
  };
  const Tensor times = tensor({0., 1., 1., 6., -2.});
  for (const double tolerance : {1e-4, 1e-8}) {
    const TensorMap z =
        odeint(spring, TensorMap{{"x", 0}, {"v", 1}}, 0, times, {tolerance, tolerance});
    CHECK(near(z["x"], sin(times), {.absolute = 10 * tolerance}));
  }
  const Tensor single = odeint([](Arg, Arg z) { return -z; }, tensor({1.F}), 0, tensor({1.}));
  CHECK(single.dtype() == DType::float32);
  CHECK(near(single, exp(-ones({1, 1})), {1e-5}));
  CHECK(odeint([](Arg, Arg z) { return z; }, ones({2}), 0, zeros({0})).shape() == Shape{0, 2});
}

TEST_CASE("odeint: gradients are right at rest, after a steep decay, and for many weights") {
  const auto decayed = [](Arg p) {
    return odeint([&](Arg, Arg z) { return p[0] * (p[1] - z); }, p[2], 0, ones({1}))[0];
  };
  CHECK(near(function(grad(decayed))(tensor({3., 0., 0.})), stack({0., 1 - exp(-3.), exp(-3.)}),
             {1e-5}));
  CHECK(
      near(function(grad(decayed))(tensor({80., 2., 5.})), tensor({0, 1, 0}), {.absolute = 1e-5}));

  const Tensor rates = linspace(-1, 1, 200);
  const auto total = [](Arg r) {
    return sum(odeint([&](Arg, Arg z) { return r * z; }, ones({200}), 0, ones({1}), tight));
  };
  CHECK(near(function(grad(total))(rates), exp(rates), {1e-8}));
}

TEST_CASE("odeint: gradients in many weights are right after a steep decay, and at rest") {
  const Tensor rates = linspace(1, 80, 200);
  const Tensor times = tensor({0.1, 1.});
  const auto area = [&](Arg k) {
    const auto slope = [&](Arg, Arg z) { return stack({-k * z[0], z[0]}); };
    return sum(take(odeint(slope, stack({ones({200}), zeros({200})}), 0, times), 1, 1));
  };
  const auto exact = [&](Arg k) { return sum(-expm1(-k * expand_dims(times, 1)) / k); };
  CHECK(near(function(grad(area))(rates), grad(exact)(rates), {1e-5}));

  for (const double unit : {1., 1e-14}) {
    const auto resting = [&](Arg levels) {
      return unit * sum(odeint([&](Arg, Arg z) { return rates * (levels - z); }, zeros({200}), 0,
                               ones({1})));
    };
    CHECK(near(grad(resting)(zeros({200})), -unit * expm1(-rates), {1e-5}));
  }
}

TEST_CASE("odeint: the default tolerance suits states in tiny units") {
  for (const double unit : {1e-4, 1e-12, 1e-100}) {
    INFO(unit);
    // One state decays from a unit, and the other is driven from 0.
    const auto solved = [&](Arg k, OdeGradient gradient = OdeGradient::automatic) {
      const auto slope = [&](Arg t, Arg z) { return stack({-k * z[0], unit * cos(k * t)}); };
      return odeint(slope, tensor({unit, 0.}), 0, tensor({2.}), {.gradient = gradient})[0] / unit;
    };
    const auto exact = [](Arg k) { return stack({exp(-2 * k), sin(2 * k) / k}); };
    CHECK(near(solved(3.), exact(3.), {1e-5}));
    for (const OdeGradient gradient : {OdeGradient::forward, OdeGradient::adjoint}) {
      CHECK(near(jacobian([&](Arg k) { return solved(k, gradient); })(3.), jacobian(exact)(3.),
                 {1e-5}));
    }
  }
  const auto beside_one = [](Arg t, Arg) { return stack({0., 1e-10 * cos(20 * t)}); };
  CHECK(near(odeint(beside_one, tensor({1., 0.}), 0, ones({1}))[0][1], 5e-12 * sin(20.), {1e-4}));
  const auto seeded = [](Arg, Arg z) { return z * (1 - z); };
  CHECK(near(odeint(seeded, 1e-15, 0, tensor({35.}))[0], sigmoid(35 + log(1e-15)), {1e-4}));
  const auto rounding = [](Arg, Arg z) {
    return stack({-z[0], 0.1 * z[0] + 0.2 * z[0] - 0.3 * z[0]});
  };
  CHECK(near(odeint(rounding, tensor({1., 0.}), 0, ones({1}), {.max_steps = 100})[0],
             tensor({std::exp(-1), 0.}), {1e-5, 1e-15}));
}

TEST_CASE("odeint: the step limit is an error, and a rejected point in sampling") {
  const auto blows_up = [](Arg z0) {
    return odeint([](Arg, Arg z) { return z * z; }, z0, 0, ones({1}), {.max_steps = 200})[0];
  };
  CHECK_ERROR(DomainError, blows_up(2.0), "odeint", "time reached is 0.4999", "max_steps", "200");
  CHECK_ERROR(DomainError, function(blows_up)(not_a_number), "max_steps");
  if (!has_native_backend()) return;
  const auto model = [&](Model& m) { m.factor("f", 0 * blows_up(m.sample("z0", Normal(0, 1)))); };
  const Fit fit = nuts(model, {.chains = 1, .warmup = 100, .draws = 200});
  CHECK(max(fit["z0"]).item<double>() < 1);
  CHECK(fit.divergences() > 0);
}

TEST_CASE("odeint: bad arguments are named") {
  const auto still = [](Arg, Arg z) { return 0 * z; };
  CHECK_ERROR(ShapeError, odeint(still, 1.0, 0, 1.0), "times has shape []");
  CHECK_ERROR(ValueError, odeint(still, 1.0, 0, tensor({1., inf})), "times[1]", "finite");
  CHECK_ERROR(ValueError, odeint(still, 1.0, 0, ones({1}), {.atol = 0}), "atol is 0");
  CHECK_ERROR(ShapeError, odeint([](Arg, Arg) { return ones({3}); }, ones({2}), 0, ones({1})),
              "[2]", "[3]");
}
