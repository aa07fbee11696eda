// `svi` on logistic regressions of growing length, beside `laplace`. The ten covariates are
// correlated, and have other means and scales.
#include <fmt/core.h>

#include <bench/timing.hpp>
#include <credence/credence.hpp>
#include <iostream>

namespace cr = credence;
using cr::Tensor;

namespace {

void run(std::int64_t rows) {
  constexpr std::int64_t size = 10;
  const Tensor scales = exp(cr::linspace(-3, 3, size));
  const Tensor z = random_normal(cr::Key(1), {rows, size}) + random_normal(cr::Key(2), {rows, 1});
  const Tensor x = (z + 2) * scales;
  const Tensor y =
      cr::Bernoulli::from_logits(matvec(z, cr::linspace(-0.5, 0.7, size))).sample(cr::Key(3));
  const cr::CompiledModel model = cr::compile([&](cr::Model& m) {
    const Tensor slopes = m.sample("slopes", cr::Normal(0, 10), cr::Shape{size});
    m.observe(
        "y",
        cr::Bernoulli::from_logits(m.sample("intercept", cr::Normal(0, 10)) + matvec(x, slopes)),
        y);
  });
  std::optional<cr::Fit> fit;
  std::optional<cr::Fit> peer;
  const double seconds = timing::seconds([&] { fit = cr::svi(model); });
  const double peer_seconds = timing::seconds([&] { peer = cr::laplace(model); });
  const auto draws = [](const cr::Fit& of) {
    return cr::concatenate({of["slopes"][0], expand_dims(of["intercept"][0], 1)}, 1);
  };
  const Tensor own = draws(fit.value());
  const Tensor wanted = draws(peer.value());

  // A tolerance that is never met makes it take all its steps. What they share cancels.
  const cr::LogSink usual = cr::set_log_sink([](cr::LogKind, std::string_view) {});
  const auto time_of = [&](std::int64_t steps) {
    return timing::seconds(
        [&] { cr::svi(model, {.draws = 1, .tolerance = 1e-300, .max_steps = steps}); });
  };
  const double step = (time_of(40'000) - time_of(20'000)) / 20'000;
  cr::set_log_sink(usual);
  fmt::print("| {} | {:.3f} | {:.1f}% | {} | {:.0f} | {:.1f} | {:.1f} |\n", rows,
             max(abs(mean(own, 0) - mean(wanted, 0)) / stddev(wanted, 0)).item<double>(),
             100 * max(abs((stddev(own, 0) / stddev(wanted, 0)) - 1)).item<double>(),
             fit.value().approximation().iterations, 1e6 * step, seconds, peer_seconds);
}

}  // namespace

int main() try {
  fmt::print(
      "| rows | worst mean, in sd | worst sd | steps | µs a step | svi s | laplace s "
      "|\n|---|---|---|---|---|---|---|\n");
  for (const std::int64_t rows : {10'000, 100'000, 1'000'000}) run(rows);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
