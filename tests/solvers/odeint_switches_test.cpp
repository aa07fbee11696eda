#include <credence/credence.hpp>
#include <map>
#include <numbers>
#include <tests/support/testing.hpp>

using Arg = const Tensor&;

namespace {

using Dosing = std::function<Tensor(Arg t, Arg p)>;

constexpr std::array both_gradients{OdeGradient::forward, OdeGradient::adjoint};

// z' = dosing(t) - z / 10, from z(0) = 0 until 48.
Tensor dosed_level(const Dosing& dosing, Arg p, OdeGradient gradient = OdeGradient::automatic) {
  const auto slope = [&](Arg t, Arg z) { return dosing(t, p) - 0.1 * z; };
  return odeint(slope, zeros({}), 0, tensor({48.}), {.gradient = gradient})[0];
}

// What is left at 48 of a unit rate between two times.
Tensor left_of_infusion(Arg from, Arg to) {
  return sum(10 * (exp(0.1 * (to - 48)) - exp(0.1 * (from - 48))));
}

// The value and both gradients of `solved`, against those of `exact`.
void check_ode_against(const std::function<Tensor(Arg, OdeGradient)>& solved,
                       const std::function<Tensor(Arg)>& exact, Arg p, double tolerance = 2e-5) {
  const auto [value, slopes] = value_and_grad(exact)(p);
  CHECK(near(solved(p, OdeGradient::automatic), value, {tolerance}));
  for (const OdeGradient gradient : both_gradients) {
    INFO((gradient == OdeGradient::forward ? "forward" : "adjoint"));
    CHECK(near(grad([&](Arg x) { return solved(x, gradient); })(p), slopes,
               {tolerance, tolerance * max(abs(slopes)).item<double>()}));
  }
}

void check_dosing(const Dosing& dosing, const std::function<Tensor(Arg)>& exact, Arg p) {
  check_ode_against([&](Arg x, OdeGradient way) { return dosed_level(dosing, x, way); }, exact, p);
}

}  // namespace

TEST_CASE("odeint: meets a short dose in any spelling, with slopes in its start and length") {
  const std::map<std::string, Dosing> spellings{
      {"two comparisons", [](Arg t, Arg p) { return where(t >= p[0] && t < p[0] + p[1], 1., 0.); }},
      {"differences", [](Arg t, Arg p) { return 1. * (t - p[0] > 0) - (t - p[0] - p[1] > 0); }},
      {"abs", [](Arg t, Arg p) { return 1. * (abs(t - p[0] - p[1] / 2) < p[1] / 2); }},
      {"product", [](Arg t, Arg p) { return 1. * ((t - p[0]) * (t - p[0] - p[1]) < 0); }},
      {"sign", [](Arg t, Arg p) { return (sign(t - p[0]) - sign(t - p[0] - p[1])) / 2; }},
      {"floor",
       [](Arg t, Arg p) {
         return 1. * (clip(floor((t - p[0]) / p[1] / 1e4), -1, 0) == 0 && t < p[0] + p[1]);
       }},
      {"clip", [](Arg t, Arg p) { return 1. * (clip(t, p[0], p[0] + p[1]) == t); }},
      {"lookup", [](Arg t, Arg p) { return take(tensor({0., 1., 0.}), sum(t >= cumsum(p))); }},
      {"argmax",
       [](Arg t, Arg p) {
         return take(tensor({0., 1., 0.}), argmax(t < pad(cumsum(p), 0, 1, {.value = 1e9})));
       }},
      {"nearest knot",
       [](Arg t, Arg p) {
         const Tensor knots = p[0] + p[1] * tensor({-0.5, 0.5, 1.5});
         return take(tensor({0., 1., 0.}), argmin(abs(t - knots)));
       }},
      {"cond",
       [](Arg t, Arg p) {
         const auto late = [&] {
           return cond(t < p[0] + p[1], [] { return ones({}); }, [] { return zeros({}); });
         };
         return cond(t < p[0], [] { return zeros({}); }, late);
       }},
      {"scan",
       [](Arg t, Arg p) {
         const auto toggle = [&](Arg rate, Arg when) {
           return std::pair(where(t >= when, 1 - rate, rate), std::tuple());
         };
         return scan(toggle, zeros({}), cumsum(p)).carry;
       }},
      {"argsort",
       [](Arg t, Arg p) { return 1. * (argsort(stack({t, p[0], p[0] + p[1]}))[1] == 0); }},
      {"atan2", [](Arg t, Arg p) { return 1. * (atan2(t - p[0], -1) > 0 && t < p[0] + p[1]); }},
      {"while_loop",
       [](Arg t, Arg p) {
         const Tensor knots = pad(cumsum(p), 0, 1, {.value = inf});
         using Place = std::pair<Tensor, Tensor>;
         const auto [passed, rate] =
             while_loop([&](const Place& at) { return take(knots, at.first) <= t; },
                        [](const Place& at) { return Place(at.first + 1, 1 - at.second); },
                        Place(zeros({}, DType::int64), zeros({})), {.max_iterations = 3});
         return (rate + (passed == 1)) / 2;
       }},
      {"custom_jvp", [](Arg t, Arg p) {
         const auto step = custom_jvp([](Arg x) { return where(x > 0, 1., 0.); },
                                      [](Arg x, Arg, Arg) { return zeros_like(x); });
         return step(t - p[0]) - step(t - p[0] - p[1]);
       }}};
  for (const auto& [name, dosing] : spellings) {
    INFO(name);
    check_dosing(
        dosing, [](Arg p) { return left_of_infusion(p[0], p[0] + p[1]); }, tensor({24., 0.01}));
  }
}

TEST_CASE("odeint: meets listed and periodic doses") {
  const auto listed = [](Arg p) { return left_of_infusion(p, p + 0.1); };
  const Tensor when = tensor({3., 40., 17.5, 17.6});
  check_dosing([](Arg t, Arg p) { return 1. * sum(t >= p && t < p + 0.1); }, listed, when);
  check_dosing([](Arg t, Arg p) { return 1. * (min(abs(t - p - 0.05)) < 0.05); }, listed,
               slice(when, 0, 3));

  const auto periodic = [](Arg p) {
    return left_of_infusion(p[0] * arange(5), p[0] * arange(5) + p[1]);
  };
  const std::map<std::string, Dosing> spellings{
      {"remainder", [](Arg t, Arg p) { return 1. * (remainder(t, p[0]) < p[1]); }},
      {"floor", [](Arg t, Arg p) { return 1. * (t - p[0] * floor(t / p[0]) < p[1]); }},
      {"cast",
       [](Arg t, Arg p) { return 1. * (t - p[0] * astype(t / p[0], DType::int64) < p[1]); }},
      {"round",
       [](Arg t, Arg p) {
         const Tensor since = t - p[0] * round(t / p[0]);
         return 1. * (since >= 0 && since < p[1]);
       }},
      {"cos", [](Arg t, Arg p) {
         const Tensor pace = 2 * std::numbers::pi / p[0];
         return 1. * (cos(pace * (t - p[1] / 2)) > cos(pace * p[1] / 2));
       }}};
  for (const auto& [name, dosing] : spellings) {
    INFO(name);
    check_dosing(dosing, periodic, tensor({11., 0.05}));
  }

  // The hour of the day picks a rate, and the table has no entry for the last moment.
  const auto hourly = [](Arg t, Arg p) {
    const Tensor rates = 1. * (arange(24) == 7);
    return take(rates, floor(t / p) - 24 * floor(t / p / 24)) * take(ones({2}), floor(t / 24));
  };
  const auto mornings = [](Arg p) {
    return left_of_infusion(p * tensor({7, 31}), p * tensor({8, 32}));
  };
  check_dosing(hourly, mornings, full({}, 1.25));
}

TEST_CASE("odeint: meets narrow pulses that have no jump") {
  const auto bell = [](Arg p) { return exp(0.1 * (p[0] - 48) + square(0.1 * p[1]) / 2); };
  const Tensor p = tensor({24., 0.02});
  check_dosing([](Arg t, Arg x) { return Normal(x[0], x[1]).prob(t); }, bell, p);
  const auto tent = [](Arg t, Arg x) { return maximum(0, 1 - abs(t - x[0]) / x[1]); };
  check_dosing(
      tent, [](Arg x) { return exp(0.1 * (x[0] - 48)) * 400 * square(sinh(x[1] / 20)) / x[1]; }, p);
  const auto gate = [](Arg t, Arg x) {
    return sigmoid(1e4 * (t - x[0])) * sigmoid(1e4 * (x[0] + x[1] - t));
  };
  CHECK(near(dosed_level(gate, p), left_of_infusion(p[0], p[0] + p[1]), {1e-4}));
  const auto gamma = [](Arg t, Arg x) { return exp((x - 1) * log(t) - 100 * t - lgamma(x)); };
  const auto scaled = [&](Arg t, Arg x) {
    return exp((x - 1) * log(100 * t) - 100 * t - lgamma(x));
  };
  CHECK(near(100 * dosed_level(scaled, 2400.), exp(-4.8) * pow(0.999, -2400), {1e-4}));
  CHECK(near(dosed_level(gamma, 4.), exp(-4.8) * pow(99.9, -4), {1e-4}));
  const auto early = [](Arg t, Arg x) { return t * exp(-x * t); };
  CHECK(near(dosed_level(early, 200.), exp(-4.8) / square(199.9), {1e-4}));
}

TEST_CASE("odeint: switches backwards in time, at the times asked for, and in float32") {
  // The time spent before p[0], from p[1] to each of the other times.
  const auto spent = [](Arg p, OdeGradient gradient) {
    const auto slope = [&](Arg t, Arg) { return where(t < p[0], 1., 0.); };
    const Tensor z = odeint(slope, zeros({}), p[1], slice(p, 2, 5), {.gradient = gradient});
    return sum(z * tensor({1, 10, 100}));
  };
  const auto exact = [](Arg p) {
    return sum((minimum(slice(p, 2, 5), p[0]) - minimum(p[1], p[0])) * tensor({1, 10, 100}));
  };
  check_ode_against(spent, exact, tensor({4., 9., -2., 6., 1.}));

  const auto seen_at_dose = [](Arg p, OdeGradient gradient) {
    const auto slope = [&](Arg t, Arg z) { return where(t >= p && t < p + 1, 1., 0.) - 0.1 * z; };
    return odeint(slope, zeros({}), 0, tensor({24., 25., 48.}), {.gradient = gradient})[2];
  };
  check_ode_against(seen_at_dose, [](Arg p) { return left_of_infusion(p, p + 1); }, full({}, 24.));

  const auto until = [](Arg stop) {
    return odeint([&](Arg t, Arg) { return where(t < stop, 1., 0.); }, 0., 0, stack({stop}))[0];
  };
  CHECK(near(grad(until)(3.), 1, {1e-9}));

  const auto single = [](Arg p) {
    const auto slope = [&](Arg t, Arg z) { return (t >= p && t < p + 1) - 0.1 * z; };
    return odeint(slope, zeros({}, DType::float32), 0, tensor({48.}))[0];
  };
  const auto [level, slope] = value_and_grad(single)(full({}, 24., DType::float32));
  CHECK(near(stack({level, 10 * slope}), full({2}, left_of_infusion(24., 25.)), {1e-4}));
}

TEST_CASE("odeint: a side that is undefined past its switch does no harm") {
  const auto fading = [](Arg p, OdeGradient gradient) {
    const auto slope = [&](Arg t, Arg) { return where(t < p, 1 + pow(p - t, 2.5), 0); };
    return odeint(slope, zeros({}), 0, tensor({9.}), {.gradient = gradient})[0];
  };
  check_ode_against(fading, [](Arg p) { return p + pow(p, 3.5) / 3.5; }, full({}, 2.), 1e-4);
  const auto draining = [](Arg, Arg z) { return where(z > 0, -sqrt(z), 0); };
  CHECK(near(odeint(draining, 1., 0, tensor({1., 3.})), tensor({0.25, 0.}), {1e-5, 1e-6}));
}

TEST_CASE("odeint: switches on the state have derivatives, or are an error if they never end") {
  // z grows at the rate p[0] from p[1] until it is p[2], and then rises by 1 in unit time.
  const auto capped = [](Arg p, OdeGradient gradient) {
    const auto slope = [&](Arg, Arg z) { return where(z < p[2], p[0] * z, 0) + (z >= p[2]); };
    return odeint(slope, p[1], 0, tensor({5.}), {.gradient = gradient})[0];
  };
  const auto exact = [](Arg p) { return p[2] + 5 - log(p[2] / p[1]) / p[0]; };
  const Tensor p = tensor({0.9, 0.5, 4.});
  check_ode_against(capped, exact, p);
  CHECK(near(hessian([&](Arg x) { return capped(x, OdeGradient::forward); })(p), hessian(exact)(p),
             {1e-4, 1e-5}));

  // The time that a thrown ball spends above a height that it only just reaches.
  const auto aloft = [](Arg height, OdeGradient gradient) {
    const auto slope = [&](Arg, Arg z) { return stack({z[1], -1., 1. * (z[0] > height)}); };
    return odeint(slope, tensor({0., 2., 0.}), 0, tensor({30.}), {.gradient = gradient})[0][2];
  };
  check_ode_against(aloft, [](Arg h) { return 2 * sqrt(4 - 2 * h); }, full({}, 1.999));

  // A kink shows in second derivatives alone: z rises by 1 until it is 1, and then grows.
  const auto kinked = [](Arg z0) {
    return odeint([](Arg, Arg z) { return maximum(z, 1); }, z0, 0, tensor({2.}))[0];
  };
  CHECK(near(hessian(kinked)(0.3), exp(1.3), {1e-4}));

  const auto chatter = [](Arg, Arg z) { return where(z < 1, 1., -1.); };
  CHECK_ERROR(DomainError, odeint(chatter, 0., 0, tensor({2.}), {.max_steps = 50}), "odeint",
              "time reached is 1", "switch back and forth");
}

TEST_CASE("odeint: a dose time has its derivatives compiled, batched and twice over") {
  const Dosing dosing = [](Arg t, Arg p) { return where(t >= p[0] && t < p[0] + p[1], p[1], 0); };
  const auto exact = [](Arg p) { return p[1] * left_of_infusion(p[0], p[0] + p[1]); };
  const Tensor both = tensor({{24., 1.}, {7.3, 0.2}});
  for (const OdeGradient gradient : both_gradients) {
    const auto solved = [&](Arg p) { return dosed_level(dosing, p, gradient); };
    CHECK(near(function(vmap(grad(solved)))(both), vmap(grad(exact))(both), {2e-5}));
    const auto total = [&](Arg rows) { return sum(vmap(solved)(rows)); };
    CHECK(near(grad(total)(both), vmap(grad(exact))(both), {2e-5}));
  }
  CHECK(near(hessian([&](Arg p) { return dosed_level(dosing, p); })(both[0]),
             hessian(exact)(both[0]), {2e-5}));
}

TEST_CASE("odeint: nuts finds the time of a dose") {
  if (!runs_natively()) return;
  // The log of the level is linear in the time, so the posterior is Normal(24.5, sqrt(1 / 2)).
  const auto model = [](Model& m) {
    const Tensor when = m.sample("when", Normal(24, 1), {.support = Support::interval(10, 40)});
    const Tensor level = dosed_level([](Arg t, Arg p) { return 1. * (t >= p && t < p + 1); }, when);
    m.observe("y", Normal(log(level), 0.1), log(left_of_infusion(25., 26.)));
  };
  const Fit fit = nuts(model, {.chains = 2, .warmup = 300, .draws = 1000, .progress = false});
  CHECK(near(stack({mean(fit["when"]), stddev(fit["when"])}), tensor({24.5, std::sqrt(0.5)}),
             {.absolute = 0.1}));
  CHECK(fit.divergences() == 0);
}

TEST_CASE("odeint: an index that really is out of range is still an error") {
  const auto slope = [](Arg t, Arg) { return take(ones({3}), floor(t)); };
  CHECK_ERROR(ValueError, odeint(slope, 0., 0, tensor({3.5})), "take", "is 3");
}
