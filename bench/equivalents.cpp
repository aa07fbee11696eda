// Times the gradients of models that are each written in several ways.
// Usage: equivalents [FAMILY... [--explain]]
#include <fmt/core.h>

#include <algorithm>
#include <bench/models/equivalents.hpp>
#include <credence/inference/model/compiled_model.hpp>
#include <credence/tensor/runtime/threads.hpp>
#include <ctime>
#include <iostream>

namespace {

constexpr std::int64_t rows = 2000;

// In CPU time. The densities take turns, and each has the best of its batches.
std::vector<double> gradient_microseconds(const std::vector<credence::LogDensity>& densities) {
  const std::vector<double> point(equivalents::dimension, 0.1);
  std::vector<double> gradient(point.size());
  std::vector<double> best(densities.size(), 10);
  for (int round = 0; round < 20; ++round) {
    for (std::size_t i = 0; i < densities.size(); ++i) {
      const auto count = static_cast<std::int64_t>(1 + (500 / best[i]));
      const std::clock_t start = std::clock();
      for (std::int64_t call = 0; call < count; ++call) densities[i](point, gradient);
      const double each = 1e6 * static_cast<double>(std::clock() - start + 1) / CLOCKS_PER_SEC /
                          static_cast<double>(count);
      best[i] = round == 0 ? each : std::min(best[i], each);
    }
  }
  return best;
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> chosen(argv + 1, argv + argc);
  const credence::ThreadLimit one_thread(1);
  const credence::TensorMap data = equivalents::make_data(rows, 1);
  for (const equivalents::Family& family : equivalents::families()) {
    if (!chosen.empty() && std::ranges::count(chosen, family.name) == 0) continue;
    std::vector<credence::LogDensity> densities;
    for (const equivalents::Spelling& spelling : family.spellings) {
      const credence::CompiledModel model = credence::compile(spelling.model(), data);
      densities.push_back(model.log_density());
      if (std::ranges::count(chosen, "--explain") == 0) continue;
      const credence::Explanation stages = model.explain();
      fmt::print("# {}\n{}{}", spelling.name, stages.optimized, stages.loops);
    }
    const std::vector<double> times = gradient_microseconds(densities);
    fmt::print("{}:", family.name);
    for (std::size_t i = 0; i < times.size(); ++i) {
      fmt::print(" {} {:.3g},", family.spellings[i].name, times[i]);
    }
    fmt::print(" in µs; worst ratio {:.2f}\n", std::ranges::max(times) / std::ranges::min(times));
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
