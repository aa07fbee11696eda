#include <credence/credence.hpp>
#include <tests/support/testing.hpp>

using Arg = const Tensor&;

namespace {

// `p` is the rate of clearance, three times of doses, their amounts, and three output times.
Tensor doses_solved(Arg p, const OdeOptions& options = {.rtol = 1e-9}) {
  const Tensor rate = p[0];
  const Tensor amounts = slice(p, 4, 7);
  const auto dose = [&](Arg event, Arg z) { return z + take(amounts, event); };
  return odeint([&](Arg, Arg z) { return -rate * z; }, 0.0, 0, slice(p, 7, 10),
                Events{slice(p, 1, 4), dose}, options);
}

Tensor doses_exact(Arg p) {
  const Tensor since = expand_dims(slice(p, 7, 10), 1) - slice(p, 1, 4);
  return sum(where(since >= 0, slice(p, 4, 7) * exp(-p[0] * since), 0), 1);
}

}  // namespace

TEST_CASE("odeint: events have derivatives in their times and amounts, under every transform") {
  const Tensor p = tensor({0.3, 0.5, 2., 4., 10., 20., 5., 5., 1., 3.});
  const auto solved = [](Arg x) { return doses_solved(x); };
  const Tolerance close{1e-7, 1e-9};
  CHECK(near(solved(p), doses_exact(p), close));
  CHECK(near(jvp(solved, p, p).tangent, jvp(doses_exact, p, p).tangent, close));
  const auto total = [](auto f) { return [f](Arg x) { return sum(square(f(x))); }; };
  const Tensor two = stack({p, p * linspace(1.2, 0.8, 10)});
  CHECK(near(function(vmap(grad(total(solved))))(two), vmap(grad(total(doses_exact)))(two), close));
  const auto curved = [&](auto f) { return jvp(grad(total(f)), p, p).tangent; };
  CHECK(near(curved(solved), curved(doses_exact), close));
  for (const OdeOptions& options : {OdeOptions{.rtol = 1e-9, .gradient = OdeGradient::adjoint},
                                    OdeOptions{.rtol = 1e-10, .method = OdeMethod::stiff}}) {
    const auto other = [&](Arg x) { return doses_solved(x, options); };
    CHECK(near(function(grad(total(other)))(p), grad(total(doses_exact))(p), {1e-6}));
  }
}

TEST_CASE("odeint: events may be at t0, at an output, together, or never") {
  const auto still = [](Arg, Arg z) { return 0 * z; };
  const auto append = [](Arg event, Arg z) { return 10 * z + event + 1; };
  const Tensor moments = tensor({0., 1., 1., 7., inf});
  CHECK(near(odeint(still, 0.0, 0, tensor({1., 0., 0.5, 2.}), Events{moments, append}),
             tensor({123., 1., 1., 123.})));
  CHECK(near(odeint(still, 5.0, 0, ones({1}), Events{zeros({0}), append}), tensor({5.})));
  CHECK(odeint(still, 5.0, 0, zeros({0}), Events{moments, append}).shape() == Shape{0});
  // The solution does not reach the event.
  CHECK(near(
      odeint([](Arg, Arg z) { return z * z; }, 1.0, 0, tensor({0.5}), Events{tensor({3.}), append}),
      tensor({2.}), {1e-5}));

  const auto falls = [](Arg, const TensorMap& z) { return TensorMap{{"x", z["v"]}, {"v", -1}}; };
  const auto bounces = [](Arg, const TensorMap& z) {
    return TensorMap{{"x", z["x"]}, {"v", -z["v"]}};
  };
  const TensorMap rest{{"x", 2}, {"v", 0}};
  CHECK(near(odeint(falls, rest, 0, tensor({4.}), Events{tensor({2.}), bounces})["x"], tensor({2.}),
             {1e-9}));
}

TEST_CASE(
    "odeint: an infusion that starts or ends at an output or an event keeps its derivatives") {
  // From p[0] to p[1], with a dose at p[2], an output at p[3], and the last output at 5.
  const auto exact = [](Arg p) { return exp(p[1] - 5) - exp(p[0] - 5) + exp(p[2] - 5); };
  const Tensor points = tensor({{2., 3., 1., 3.},
                                {2., 3., 3., 2.},
                                {2., 3., 2., 2.},
                                {2., 3., 3., 3.},
                                {0.3, 3., 0.1 + 0.2, 1.},
                                {0.1 + 0.2, 3., 0.3, 1.},
                                {0.3, 3., 0.1 + 0.2, 0.3}});
  for (const OdeOptions& options :
       {OdeOptions{.rtol = 1e-9}, OdeOptions{.rtol = 1e-9, .gradient = OdeGradient::adjoint},
        OdeOptions{.rtol = 1e-10, .method = OdeMethod::stiff}}) {
    const auto solved = [&](Arg p) {
      const auto slope = [&](Arg t, Arg z) { return where(t >= p[0] && t < p[1], 1., 0.) - z; };
      const Events dose{slice(p, 2, 3), [](Arg, Arg z) { return z + 1; }};
      return odeint(slope, 0.0, 0, stack({p[3], 5.}), dose, options)[1];
    };
    CHECK(near(function(vmap(grad(solved)))(points), vmap(grad(exact))(points), {1e-6, 1e-8}));
  }
}

TEST_CASE("odeint: bad events are named, and a sampler rejects them") {
  const auto still = [](Arg, Arg z) { return 0 * z; };
  const auto dose = [](Arg, Arg z) { return z + 1; };
  const auto solved = [&](Arg moments, double time = 3) {
    return odeint(still, 0.0, 0, tensor({time}), Events{moments, dose});
  };
  CHECK_ERROR(DomainError, solved(tensor({2., 1.})), "events.times[1] is 1", "the one before");
  CHECK_ERROR(DomainError, solved(tensor({-1.})), "events.times[0] is -1", "t0");
  CHECK_ERROR(DomainError, solved(tensor({not_a_number})), "events.times[0]");
  CHECK_ERROR(DomainError, solved(ones({1}), -1), "times[0] is -1", "events");
  CHECK_ERROR(ShapeError, solved(1.0), "events.times has shape []");
  const auto spoils = [](Arg event, Arg z) { return z + sqrt(0.5 - event); };
  CHECK_ERROR(DomainError, odeint(still, 0.0, 0, ones({1}), Events{tensor({0., 1.}), spoils}),
              "event is 1", "finite");
  const auto grows = [](Arg, Arg) { return ones({3}); };
  CHECK_ERROR(ShapeError, odeint(still, ones({2}), 0, ones({1}), Events{zeros({1}), grows}), "[3]",
              "after an event");
  if (!has_native_backend()) return;

  const auto model = [&](Model& m) {
    m.factor("f", solved(m.sample("when", Normal(1, 0.3), {2})));
  };
  const Fit fit = nuts(model, {.chains = 1, .warmup = 100, .draws = 100, .progress = false});
  CHECK(all(take(fit["when"], 0, -1) <= take(fit["when"], 1, -1)).item<bool>());
}
