#include <cmath>
#include <credence/credence.hpp>
#include <credence/inference/samplers/hamiltonian.hpp>
#include <tests/support/draws.hpp>

namespace {

// v is normal with a standard deviation of 3, and the others have the variance exp(v).
double funnel_density(std::span<const double> point, std::span<double> gradient) {
  const double v = point[0];
  double value = -v * v / 18;
  gradient[0] = -v / 9;
  for (std::size_t i = 1; i < point.size(); ++i) {
    gradient[i] = -point[i] * std::exp(-v);
    value += 0.5 * ((point[i] * gradient[i]) - v);
    gradient[0] -= 0.5 * ((point[i] * gradient[i]) + 1);
  }
  return value;
}

struct Moved {
  Tensor points;
  double refined = 0;  // the share of steps that took more gradients than their tree has points
  int divergences = 0;
};

// Each row after a few steps of NUTS with a fixed step size.
Moved after_steps(const LogDensity& density, const Tensor& starts, double step_size) {
  constexpr int steps = 4;
  detail::Hamiltonian system(density, starts.shape(1));
  const std::unique_ptr<Sampler> sampler = nuts_sampler(4).clone();
  RandomStream random(Key(7));
  SamplerState state;
  Moved result;
  std::vector<double> ends;
  for (std::int64_t row = 0; row < starts.shape(0); ++row) {
    system.place(state, starts.data<double>().subspan(row * starts.shape(1), starts.shape(1)));
    for (int i = 0; i < steps; ++i) {
      const detail::Transition transition = system.step(*sampler, state, random, step_size);
      result.refined += transition.leapfrog_steps >= 2 << transition.tree_depth ? 1 : 0;
      result.divergences += transition.divergent ? 1 : 0;
    }
    ends.insert(ends.end(), system.position(state).begin(), system.position(state).end());
  }
  result.points = tensor(ends, starts.shape());
  result.refined /= static_cast<double>(steps * starts.shape(0));
  return result;
}

void check_normal(const Tensor& x) {
  CHECK(stats::ks_test(x, Normal(0, 1)).p_value > 1e-4);
  CHECK(near(mean(square(x)), 1, {0, 4.5 * std::sqrt(2.0 / static_cast<double>(x.size()))}));
}

}  // namespace

TEST_CASE("refined steps: exact draws of a funnel stay exact") {
  const Tensor z = random_normal(Key(1), {30'000, 3});
  const auto scales = [](const Tensor& v) {
    return stack({full(v.shape(), 3.0), exp(v / 2), exp(v / 2)}, 1);
  };
  const Tensor before = 3 * take(z, 0, 1);
  const Moved moved = after_steps(funnel_density, z * scales(before), 1);
  const Tensor after = take(moved.points, 0, 1);
  for (int i = 0; i < 3; ++i) check_normal(take(moved.points / scales(after), i, 1));
  // Under detailed balance, a step is as likely up as down.
  CHECK(stats::t_test(after - before).p_value > 1e-4);
  CHECK(moved.refined > 0.3);
  CHECK(moved.divergences < 10);
  CHECK(mean(after != before || before > -5).item<double>() > 0.99);
}

TEST_CASE("refined steps: a jump in the density is crossed as often as it should be") {
  const auto stepped = [](std::span<const double> point, std::span<double> gradient) {
    gradient[0] = -point[0];
    return (-0.5 * point[0] * point[0]) + (point[0] > 3 ? 6 : 0);
  };
  const double tail = std::exp(6) * Normal(0, 1).survival_function(3).item<double>();
  const Fit fit =
      nuts(CustomDensity{stepped, 1}, {.draws = 40'000, .seed = 1, .init = {{"x", zeros({1})}}});
  const Tensor is_beyond = squeeze(fit["x"], 2) > 3;
  CHECK(near(mean(is_beyond), tail / (tail + Normal(0, 1).cdf(3)),
             {0, 4.5 * mcse_mean(is_beyond).item<double>()}));
  CHECK(mcse_mean(is_beyond).item<double>() < 0.04);
  CHECK(fit.divergences() == 0);
}

TEST_CASE("nuts: jumps in the density do not shrink the steps to nothing") {
  if (!runs_natively()) return;
  for (const double height : {3., 8.}) {
    const auto model = [&](Model& m) {
      m.factor("jumps", where(m.sample("x", Normal(0, 1), {5}) > 0, 0, -height));
    };
    const Fit fit = nuts(model, {.draws = 10'000, .seed = 1});
    check_mean(fit["x"], std::tanh(height / 2) * HalfNormal(1).mean());
    CHECK(fit.run().chains[0].step_size > 0.02);
  }
}

TEST_CASE("refined steps: a wall costs few gradients, and a normal posterior none") {
  std::int64_t calls = 0;
  const auto walled = [&](std::span<const double> point, std::span<double> gradient) {
    ++calls;
    gradient[0] = -point[0];
    return point[0] > 0 ? -0.5 * point[0] * point[0] : -inf;
  };
  const Moved moved = after_steps(walled, abs(random_normal(Key(2), {20'000, 1})), 0.7);
  CHECK(stats::ks_test(flatten(moved.points), HalfNormal(1)).p_value > 1e-4);
  CHECK(calls < 20'000 * 4 * 12);

  const Fit fit = nuts([](Model& m) { m.sample("x", Normal(0, 1), {50}); }, {.seed = 1});
  const TensorMap& statistics = fit.run().statistics;
  CHECK(all(statistics["leapfrog_steps"] < pow(2, statistics["tree_depth"] + 1)).item<bool>());
}

TEST_CASE("refined steps: a funnel that no site shows is sampled without divergences") {
  const Fit fit = nuts(CustomDensity{funnel_density, 5}, {.draws = 20'000, .seed = 1});
  check_mean(take(fit["x"], 0, 2) < -4.935, 0.05);
  CHECK(fit.divergences() < 8);
}

TEST_CASE("refined steps: a hierarchical model sampled as written is calibrated") {
  const auto model = [](Model& m, const TensorMap& d) {
    m.observe("y", Normal(m.sample("effect", Normal(0, m.sample("tau", LogNormal(0, 1))), {2}), 1),
              d["y"]);
  };
  const auto as_written = [](const CompiledModel& compiled, const TensorMap&, std::uint64_t seed) {
    return nuts(compiled, {.chains = 1,
                           .warmup = 300,
                           .draws = 49,
                           .seed = seed,
                           .progress = false,
                           .thin = 40,
                           .reparameterize = false});
  };
  const stats::CalibrationReport report = stats::check_calibration(
      model, {{"y", zeros({2})}}, Key(1),
      {.simulations = has_native_backend() ? 500 : 20, .inference = as_written, .progress = false});
  INFO(report);
  CHECK(report.passed);
}
