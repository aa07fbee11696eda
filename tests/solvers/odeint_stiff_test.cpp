#include <credence/credence.hpp>
#include <fstream>
#include <nlohmann/json.hpp>
#include <numbers>
#include <tests/support/files.hpp>
#include <tests/support/testing.hpp>

using Arg = const Tensor&;

namespace {

constexpr OdeOptions by_bdf{.rtol = 1e-8, .method = OdeMethod::stiff};

Tensor robertson_slope(Arg y, Arg p) {
  const Tensor first = p[2] * y[1] * y[2] - p[0] * y[0];
  const Tensor third = p[1] * y[1] * y[1];
  return stack({first, -first - third, third});
}

Tensor hires_slope(Arg y, Arg p) {
  const Tensor bound = p[0] * y[5] * y[7] - 1.81 * y[6];
  return stack({-1.71 * y[0] + 0.43 * y[1] + 8.32 * y[2] + p[1], 1.71 * y[0] - 8.75 * y[1],
                -10.03 * y[2] + 0.43 * y[3] + 0.035 * y[4], 8.32 * y[1] + 1.71 * y[2] - 1.12 * y[3],
                -1.745 * y[4] + 0.43 * y[5] + 0.43 * y[6],
                -bound - 1.12 * y[6] + 0.69 * y[3] + 1.71 * y[4] - 0.43 * y[5], bound, -bound});
}

Tensor van_der_pol_slope(Arg y, Arg p) {
  return stack({y[1], p[0] * (1 - y[0] * y[0]) * y[1] - y[0]});
}

// Prothero and Robinson's equation, whose solution is sin(p t) however fast it is drawn to that.
Tensor drawn_to_sine(Arg p, Arg times, const OdeOptions& options = {}) {
  const auto slope = [&](Arg t, Arg z) { return p * cos(p * t) - 1e7 * (z - sin(p * t)); };
  return odeint(slope, 0.0, 0, times, options);
}

template <class F>
Tensor compiled_end(F slope, Arg start, double time, const OdeOptions& options = by_bdf) {
  return function([&](Arg z0) { return odeint(slope, z0, 0, tensor({time}), options)[0]; })(start);
}

}  // namespace

TEST_CASE("odeint: stiff equations match SciPy's solutions and sensitivities") {
  const auto table = nlohmann::json::parse(std::ifstream(reference_file("stiff_equations.json")));
  for (const auto& [name, f] : {std::pair("robertson", &robertson_slope),
                                {"hires", &hires_slope},
                                {"van_der_pol", &van_der_pol_slope}}) {
    INFO(name);
    const auto field = [row = table[name]](const char* key) {
      return tensor(row[key].get<std::vector<double>>());
    };
    const auto solved = [&, slope = f](Arg logs, const OdeOptions& options) {
      const Tensor p = exp(logs);
      return flatten(odeint([&](Arg, Arg y) { return slope(y, p); }, field("start"), 0,
                            field("times"), options));
    };
    const Tensor logs = log(field("parameters"));
    CHECK(near(function([&](Arg x) { return solved(x, {}); })(logs), field("states"), {3e-4}));
    if (!has_native_backend()) continue;
    const auto usual = [&](Arg x) { return solved(x, {}); };
    CHECK(near(flatten(function(jacobian(usual))(logs)), field("sensitivities"), {2e-3, 1e-9}));
    const auto tight = [&](Arg x) {
      return solved(x, {.rtol = 1e-10, .atol = 1e-16, .max_steps = 50'000});
    };
    CHECK(near(flatten(function(jacobian(tight))(logs)), field("sensitivities"), {2e-6, 1e-13}));
  }
}

TEST_CASE("odeint: derivatives stay right through the jumps of a forced relaxation oscillator") {
  if (!runs_natively()) return;
  const auto solved = [](Arg p, const OdeOptions& options) {
    const auto slope = [&](Arg t, Arg y) {
      return van_der_pol_slope(y, p) + stack({0., 0.5 * sin(t / 100)});
    };
    return flatten(odeint(slope, tensor({2., 0.}), 0, tensor({1000., 3000.}), options));
  };
  const auto tight = function([&](Arg p) { return solved(p, {1e-11, 1e-14, 100'000}); });
  const Tensor slopes = function(jacobian([&](Arg p) { return solved(p, {}); }))(tensor({1000.}));
  CHECK(
      near(flatten(slopes), (tight(full({1}, 1000.05)) - tight(full({1}, 999.95))) / 0.1, {1e-3}));
}

TEST_CASE("odeint: a stiff equation has its derivatives eagerly, batched and twice over") {
  const Tensor times = tensor({0.5, 1.});
  const auto solved = [&](Arg p) { return sum(drawn_to_sine(p, times)); };
  const auto exact = [&](Arg p) { return sum(sin(p * times)); };
  const auto [value, slope] = value_and_grad(solved)(1.3);
  CHECK(near(stack({value, slope}), stack({exact(1.3), grad(exact)(1.3)}), {1e-5}));
  const Tensor two = tensor({1.3, 0.4});
  CHECK(near(function(vmap(hessian(solved)))(two), vmap(hessian(exact))(two), {1e-5}));
  const auto total = [&](Arg p) { return sum(vmap(vmap(solved))(p)); };
  const Tensor four = stack({two, -two});
  CHECK(near(function(grad(total))(four), vmap(vmap(grad(exact)))(four), {1e-5}));
  const auto in_times = [](Arg t) { return sum(drawn_to_sine(1., t)); };
  CHECK(near(function(grad(in_times))(times), cos(times), {1e-4}));

  const auto by_adjoint = [&](Arg p) {
    return sum(drawn_to_sine(p, times, {.gradient = OdeGradient::adjoint}));
  };
  CHECK(near(function(grad(by_adjoint))(1.3), grad(exact)(1.3), {1e-5}));
  CHECK_ERROR(DomainError,
              drawn_to_sine(1., times, {.max_steps = 50, .method = OdeMethod::nonstiff}),
              "max_steps");
}

TEST_CASE("odeint: the stiff method takes trees, float32 and times in any order") {
  const auto spring = [](Arg, const TensorMap& z) {
    return TensorMap{{"x", z["v"]}, {"v", -z["x"]}};
  };
  const Tensor times = tensor({0., 1., 1., 2., -1.});
  const auto solved = [&](Arg speeds) {
    return odeint(spring, TensorMap{{"x", zeros({2})}, {"v", speeds}}, 0, times, by_bdf)["x"];
  };
  const auto exact = [&](Arg speeds) { return outer(sin(times), speeds); };
  CHECK(near(function(jacobian(solved))(ones({2})), jacobian(exact)(ones({2})), {1e-6, 1e-9}));
  const Tensor single =
      odeint([](Arg, Arg z) { return 1e6 * (2 - z); }, tensor({1.F}), 0, ones({1}));
  CHECK(single.dtype() == DType::float32);
  CHECK(near(single, full({1, 1}, 2), {1e-6}));
  CHECK(odeint([](Arg, Arg z) { return z; }, ones({2}), 0, zeros({0}), by_bdf).size() == 0);
}

TEST_CASE("odeint: the stiff method meets switches and pulses, and differentiates their times") {
  // A short infusion from p[0] for p[1], into a compartment that empties at once into a slow one.
  const auto level = [](Arg p) {
    const auto slope = [&](Arg t, Arg z) {
      const Tensor rate = where(t > p[0] && t < p[0] + p[1], 100, 0);
      return stack({rate - 1e8 * z[0], 1e8 * z[0] - 0.1 * z[1]});
    };
    return odeint(slope, zeros({2}), 0, tensor({20.}), {.rtol = 1e-9, .atol = 1e-16})[0][1];
  };
  const auto exact = [](Arg p) { return 1000 * exp(0.1 * (p[0] - 20)) * expm1(0.1 * p[1]); };
  const Tensor p = tensor({7., 0.01});
  CHECK(near(function(grad(level))(p), grad(exact)(p), {1e-5}));

  const auto filled = [](Arg top) {
    const auto slope = [&](Arg, Arg z) { return stack({1., where(z[0] < top, z[0], 0)}); };
    return odeint(slope, zeros({2}), 0, tensor({3.}), by_bdf)[0][1];
  };
  CHECK(near(grad(filled)(1.5), 1.5, {1e-6}));
  // A clock that stops when a fast element, which follows the sine of the time, reaches a level.
  const auto stopped = [](Arg top) {
    const auto slope = [&](Arg t, Arg z) {
      return stack({1e8 * (sin(t) - z[0]), where(z[0] < top, 1., 0.)});
    };
    return odeint(slope, zeros({2}), 0, tensor({1.5}))[0][1];
  };
  CHECK(near(function(grad(stopped))(0.6), 1.25, {1e-4}));
  const auto pulse = [](Arg t, Arg) { return Normal(37, 0.01).prob(t); };
  CHECK(near(compiled_end(pulse, 1., 100), 2, {1e-6}));
  const auto undefined_later = [](Arg t, Arg) { return where(t < 4, sqrt(4 - t), 0); };
  CHECK(near(compiled_end(undefined_later, 0., 9), 16. / 3, {1e-6}));
}

TEST_CASE("odeint: noise in one element costs no accuracy in another that falls and returns") {
  if (!runs_natively()) return;
  struct Case {
    OdeMethod method;
    double noise, start;
  };
  for (const Case& each : {Case{OdeMethod::stiff, 1, 0}, Case{OdeMethod::stiff, 1, 1},
                           Case{OdeMethod::automatic, 1e3, 1}}) {
    const auto slope = [&](Arg t, Arg z) {
      const Tensor x = z[1] + each.start * t;
      const Tensor rounding = exp(log(x + 1)) - x - 1;
      return stack({(t - 10) * z[0], cos(z[1]), each.noise * rounding - 5 * each.start * z[2]});
    };
    const auto end = function(
        [&](Arg z0) { return odeint(slope, z0, 0, tensor({20.}), {.method = each.method})[0][0]; });
    for (int k = 0; k < 20; ++k) {
      CAPTURE(each.noise, each.start, k);
      // Some 1,000 steps each have an error of up to rtol.
      CHECK(near(end(tensor({1, 0.05 * k, each.start})), 1, {1e-2}));
    }
  }
}

TEST_CASE("odeint: the stiff method follows tiny elements, and is not stalled by noise") {
  const auto beside_noise = [](Arg t, Arg z) {
    return stack({(t - 10) * z[0], cos(z[1]), 0.1 * z[1] + 0.2 * z[1] - 0.3 * z[1]});
  };
  CHECK(near(compiled_end(beside_noise, tensor({1., 0., 0.}), 20)[0], 1, {1e-4}));
  const auto seeded = [](Arg, Arg z) { return stack({0., 1e-20 + z[1]}); };
  CHECK(near(compiled_end(seeded, tensor({1., 0.}), 50)[1], 1e-20 * std::exp(50), {1e-4}));
  const auto settling = [](Arg, Arg z) { return stack({z[1], 1 - z[0] - z[1]}); };
  CHECK(near(compiled_end(settling, zeros({2}), 1e4), tensor({1., 0.}), {.absolute = 1e-8}));
  if (!has_native_backend()) return;

  constexpr int cells = 100;
  const auto heat = [](Arg, Arg z) {
    return 1e4 * (pad(slice(z, 0, cells - 1), 1, 0) + pad(slice(z, 1, cells), 0, 1) - 2 * z);
  };
  const Tensor angles = arange(1, cells + 1) * (std::numbers::pi / (cells + 1));
  const Tensor waves = sin(outer(arange(1, cells + 1), angles));
  const Tensor spread = matvec(waves, waves[0] * exp(2e4 * (cos(angles) - 1))) * 2 / (cells + 1);
  CHECK(near(compiled_end(heat, eye(cells)[0], 1, {}), spread, {1e-4}));
}

TEST_CASE(
    "odeint: the stiff method needs no derivative of the slope, and reads a graph's variables") {
  const auto hidden = custom_gradient([](Arg z) { return 1e6 * (2 - z); },
                                      [](Arg, Arg, Arg upstream) { return -1e6 * upstream; });
  CHECK(near(compiled_end([&](Arg, Arg z) { return hidden(z); }, 1., 1, {}), 2, {1e-6}));

  Graph graph;
  const auto scope = graph.as_default();
  const Variable level(3.0);
  const Tensor end = odeint([&](Arg, Arg z) { return 1e6 * (level - z); }, 1.0, 0, ones({1}));
  Session session(graph);
  session.initialize();
  CHECK(near(session.run(end), tensor({3.}), {1e-6}));
}

TEST_CASE("odeint: failures of the stiff method are named, and a sampler rejects them") {
  const auto squared = [](Arg, Arg z) { return z * z; };
  CHECK_ERROR(DomainError, compiled_end(squared, 2., 1), "odeint", "time reached is 0.4999");
  CHECK_ERROR(DomainError, odeint(squared, not_a_number, 0, ones({1}), by_bdf), "odeint", "NaN");
  CHECK_ERROR(DomainError, drawn_to_sine(1e3, ones({1}), {.max_steps = 40}), "max_steps", "40");
  CHECK_ERROR(ValueError, odeint(squared, zeros({2001}), 0, ones({1}), by_bdf), "2001", "vmap");
  const auto checked = [](Arg, Arg z) {
    check(z < 2, z, "the level", "must stay low.");
    return z;
  };
  CHECK_ERROR(DomainError, compiled_end(checked, 1., 1), "the level", "must stay low");
  if (!has_native_backend()) return;

  const auto model = [&](Model& m) {
    const Tensor target = m.sample("target", Normal(0, 1));
    const auto slope = [&](Arg, Arg z) { return 1e7 * (target - z) + 0 * sqrt(1 - target); };
    m.observe("y", Normal(odeint(slope, 0.0, 0, ones({1}), {1e-4, 1e-6}), 1), zeros({1}));
  };
  const Fit fit = nuts(model, {.chains = 2, .warmup = 150, .draws = 400, .progress = false});
  CHECK(max(fit["target"]).item<double>() < 1);
  CHECK(fit.divergences() > 0);
  // A normal of variance 1/2, cut off at 1. The standard error is under 0.05.
  CHECK(near(mean(fit["target"]), -0.1126, {.absolute = 0.2}));
}

TEST_CASE("odeint: the default method can be exported, and the stiff one says that it cannot") {
  const auto fits = [](OdeMethod method) {
    const auto decay = [&](Arg z0) {
      return odeint([](Arg, Arg z) { return -z; }, z0, 0, ones({1}), {.method = method});
    };
    return check_compatibility(decay, {ones({2})}, "xla").compatible;
  };
  CHECK(fits(OdeMethod::automatic));
  CHECK(!fits(OdeMethod::stiff));
}
