// CPU nanoseconds for each element of log_prob, cdf and sample, compiled, on one thread. The
// parameters are arguments, so they are not known when compiling.
#include <fmt/core.h>

#include <credence/credence.hpp>
#include <ctime>
#include <iostream>

namespace cr = credence;
using cr::Tensor;
using cr::TensorMap;

namespace {

constexpr std::int64_t size = 100'000;

double cpu_seconds() {
  timespec now{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return static_cast<double>(now.tv_sec) + (1e-9 * static_cast<double>(now.tv_nsec));
}

template <class F>
double per_element(F kernel, const auto&... arguments) {
  const auto compiled = cr::function(kernel);
  compiled(arguments...);
  double best = std::numeric_limits<double>::infinity();
  for (int i = 0; i < 7; ++i) {
    const double start = cpu_seconds();
    compiled(arguments...);
    best = std::min(best, cpu_seconds() - start);
  }
  return 1e9 * best / size;
}

std::vector<std::pair<std::string, double>> measure() {
  // A family, and after a hyphen what sets the case apart. Whole shapes are the easiest, and those
  // under 1 the hardest.
  const std::vector<std::pair<std::string, TensorMap>> cases{
      {"Normal", {{"loc", 0.5}, {"scale", 2.0}}},
      {"Gamma", {{"concentration", 2.5}, {"rate", 0.5}}},
      {"Gamma-small", {{"concentration", 0.4}, {"rate", 0.5}}},
      {"Beta", {{"concentration1", 2.0}, {"concentration0", 5.0}}},
      {"Beta-fractional", {{"concentration1", 2.3}, {"concentration0", 5.7}}},
      {"Beta-small", {{"concentration1", 0.4}, {"concentration0", 0.7}}},
      {"StudentT", {{"df", 4.0}, {"loc", 0.0}, {"scale", 1.0}}},
      {"StudentT-fractional", {{"df", 4.7}, {"loc", 0.0}, {"scale", 1.0}}},
      {"Poisson", {{"rate", 30.0}}},
      {"Poisson-small", {{"rate", 3.5}}}};
  std::vector<std::pair<std::string, double>> figures;
  for (const auto& [name, parameters] : cases) {
    const auto at = [family = name.substr(0, name.find('-'))](const TensorMap& p) {
      return cr::make_distribution(family, p);
    };
    const auto log_prob = [&](const TensorMap& p, const Tensor& x) { return at(p).log_prob(x); };
    const auto cdf = [&](const TensorMap& p, const Tensor& x) { return at(p).cdf(x); };
    const auto sample = [&](const TensorMap& p, const cr::Key& key) {
      return at(p).sample(key, {size});
    };
    const Tensor draws = sample(parameters, cr::Key(1));
    figures.emplace_back(name + ".log_prob", per_element(log_prob, parameters, draws));
    figures.emplace_back(name + ".cdf", per_element(cdf, parameters, draws));
    figures.emplace_back(name + ".sample", per_element(sample, parameters, cr::Key(2)));
  }
  return figures;
}

}  // namespace

int main(int argc, char** argv) try {
  const bool as_json = argc == 2 && std::string_view(argv[1]) == "--json";
  if (argc > 1 && !as_json) throw std::invalid_argument("usage: kernels [--json]");
  const cr::ThreadLimit one_thread(1);
  const char* opening = "{";
  for (const auto& [name, nanoseconds] : measure()) {
    if (as_json) {
      fmt::print(R"({}"{}": {:.3f})", std::exchange(opening, ", "), name, nanoseconds);
    } else {
      fmt::print("{:30}{:8.2f} ns\n", name, nanoseconds);
    }
  }
  if (as_json) fmt::print("}}\n");
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
