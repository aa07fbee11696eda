#include <algorithm>
#include <credence/compiler/threads.hpp>
#include <credence/inference/detail/evaluator.hpp>
#include <credence/inference/detail/mode.hpp>
#include <credence/inference/detail/parallel.hpp>
#include <credence/inference/detail/starts.hpp>
#include <credence/optim/detail/settings.hpp>

namespace credence::detail {

VectorFunction negated(LogDensity density) {
  return [own = std::move(density)](const Vector& position) {
    Evaluated point{position, 0, Vector(position.size())};
    point.value = -own(span_of(position), span_of(point.gradient));
    point.gradient *= -1;
    return point;
  };
}

Vector start_of(const CompiledModel& model, const TensorMap& init, double radius,
                std::uint64_t seed, int number) {
  RandomStream random(Key(seed).fold_in(number));
  const std::vector<double> start = find_start(model, init, radius, random);
  return Eigen::Map<const Vector>(start.data(), std::ssize(start));
}

Mode highest_mode(const CompiledModel& model, const MapOptions& options, const char* function) {
  const Settings settings{function};
  settings.positive("starts", options.starts);
  settings.positive("max_iterations", options.max_iterations);
  settings.nonnegative("init_radius", options.init_radius);
  require_unknowns(model);
  const LogDensity density = log_density_of(
      model.impl(), options.jacobian ? Density::joint : Density::joint_without_jacobian);
  std::vector<Mode> modes(options.starts);
  run_in_parallel(options.starts, ThreadLimit::current(), [&](int i, const std::stop_token&) {
    const VectorFunction f = negated(density);
    auto& [point, summary] = modes[i];
    point = f(start_of(model, options.init, options.init_radius, options.seed, i));
    summary = descend(f, point, {.max_iterations = options.max_iterations, .history = 20});
  });
  // Of several that reach one mode, rounding may keep some from seeing that they have converged.
  const auto merit = [](const Mode& mode) {
    return mode.point.value -
           (mode.summary.converged ? 1e-9 * (1 + std::abs(mode.point.value)) : 0);
  };
  return *std::ranges::min_element(modes, {}, merit);
}

}  // namespace credence::detail
