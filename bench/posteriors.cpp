// Times one posterior on one thread, and prints the figures as a line of JSON.
#include <fmt/core.h>

#include <algorithm>
#include <bench/models/models.hpp>
#include <bench/models/reference.hpp>
#include <chrono>
#include <credence/inference/nuts.hpp>
#include <credence/io/json.hpp>
#include <filesystem>
#include <iostream>
#include <stdexcept>

namespace cr = credence;

namespace {

struct Arguments {
  std::string name;
  std::string data;
  std::string output;
  std::uint64_t seed = 1;
  bool gradient_only = false;
  bool explain = false;
};

[[noreturn]] void usage() {
  std::string text =
      "usage: posteriors NAME --data data.json [--seed N] [--output DIR]\n"
      "       posteriors NAME --data data.json --gradient-only [--explain]\n       posteriors "
      "--list\nNAME is one of:";
  for (const auto& entry : posteriors::models()) text += " " + entry.first;
  throw std::invalid_argument(text);
}

Arguments parse(const std::vector<std::string>& words) {
  Arguments arguments;
  for (std::size_t i = 0; i < words.size(); ++i) {
    const std::string& word = words[i];
    const auto value = [&] { return ++i < words.size() ? words[i] : (usage(), ""); };
    if (word == "--data") {
      arguments.data = value();
    } else if (word == "--output") {
      arguments.output = value();
    } else if (word == "--seed") {
      arguments.seed = std::stoull(value());
    } else if (word == "--gradient-only") {
      arguments.gradient_only = true;
    } else if (word == "--explain") {
      arguments.explain = true;
    } else if (arguments.name.empty()) {
      arguments.name = word;
    } else {
      usage();
    }
  }
  if (!posteriors::models().contains(arguments.name) || arguments.data.empty()) usage();
  return arguments;
}

template <class F>
double seconds(const F& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

// The first reference point, or the origin for data that has no reference beside it.
std::vector<double> timing_point(const cr::CompiledModel& model, const std::string& data) {
  const auto path = std::filesystem::path(data).replace_filename("reference.json");
  if (!std::filesystem::exists(path)) return std::vector<double>(model.dimension());
  return model.unconstrain(posteriors::read_reference(path).points.at(0).values);
}

// The best of five batches of at least 0.1 s.
double gradient_nanoseconds(const cr::CompiledModel& model, const std::vector<double>& point) {
  const cr::LogDensity log_density = model.log_density();
  std::vector<double> gradient(point.size());
  std::int64_t count = 16;
  const auto batch = [&] {
    for (std::int64_t i = 0; i < count; ++i) log_density(point, gradient);
  };
  while (seconds(batch) < 0.1) count *= 2;
  double best = seconds(batch);
  for (int i = 1; i < 5; ++i) best = std::min(best, seconds(batch));
  return 1e9 * best / static_cast<double>(count);
}

void run(const Arguments& arguments) {
  const cr::TensorMap data = cr::read_json(arguments.data);
  std::unique_ptr<cr::CompiledModel> model;
  const double compile_s = seconds([&] {
    model = std::make_unique<cr::CompiledModel>(
        cr::compile(posteriors::models().at(arguments.name), data));
  });
  if (arguments.explain) std::cout << model->explain();
  std::string figures =
      fmt::format(R"("gradient_ns": {:.1f}, "compile_s": {:.4f})",
                  gradient_nanoseconds(*model, timing_point(*model, arguments.data)), compile_s);

  if (!arguments.gradient_only) {
    std::unique_ptr<cr::Fit> fit;
    const double sample_s = seconds([&] {
      fit = std::make_unique<cr::Fit>(cr::nuts(*model, {.seed = arguments.seed, .threads = 1}));
    });
    std::int64_t gradients = 0;
    for (const cr::ChainInfo& chain : fit->run().chains) gradients += chain.gradient_evaluations;
    figures += fmt::format(R"(, "sample_s": {:.5f}, "gradients": {})", sample_s, gradients);
    if (arguments.output.empty()) {
      std::cout << fit->summary();
    } else {
      fit->write_stan_csv(arguments.output);
    }
  }
  std::cout << '{' << figures << "}\n";
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv + 1, argv + argc);
  if (words == std::vector<std::string>{"--list"}) {
    for (const auto& entry : posteriors::models()) std::cout << entry.first << '\n';
  } else {
    run(parse(words));
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
