// Regression against maximum likelihood, against a model written by hand, and as its data grows.
// bench/peers/regression/README.md gives the commands.
#include <fmt/core.h>
#include <sys/resource.h>

#include <algorithm>
#include <credence/credence.hpp>
#include <cstdio>
#include <ctime>
#include <iostream>

namespace cr = credence;
using cr::Tensor;

namespace {

template <class F>
double cpu_seconds(const F& work) {
  const std::clock_t start = std::clock();
  work();
  return static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
}

double least_ess(const cr::Summary& summary) {
  return std::ranges::min(summary.rows, {}, &cr::SummaryRow::ess_bulk).ess_bulk;
}

// Each analysis that published.R wrote, with default settings.
int published(const std::string& folder, int seeds) {
  const cr::Table analyses = cr::read_csv(folder + "/analyses.csv");
  const cr::Table estimates = cr::read_csv(folder + "/estimates.csv");
  const std::map<std::string, cr::Family> families{{"gaussian", cr::Family::gaussian},
                                                   {"binomial", cr::Family::binomial},
                                                   {"poisson", cr::Family::poisson},
                                                   {"ordinal", cr::Family::ordinal}};
  int failures = 0;
  for (std::int64_t i = 0; i < analyses.rows(); ++i) {
    const std::string name = analyses.text("name")[i];
    const cr::Regression model(analyses.text("formula")[i],
                               cr::read_csv(fmt::format("{}/{}.csv", folder, name)),
                               {.family = families.at(analyses.text("family")[i])});
    cr::Summary summary;
    for (int seed = seeds; seed > 0; --seed) {
      const double time = cpu_seconds([&] {
        summary = cr::nuts(model, {.seed = static_cast<std::uint64_t>(seed), .progress = false})
                      .summary();
      });
      fmt::print("{}, seed {}: {:.2f} s, least ESS {:.0f}, {} warnings\n", name, seed, time,
                 least_ess(summary), summary.warnings.size());
      for (const std::string& warning : summary.warnings) fmt::print("  {}\n", warning);
      failures += summary.warnings.empty() ? 0 : 1;
    }
    for (std::int64_t row = 0; row < estimates.rows(); ++row) {
      if (estimates.text("analysis")[row] != name) continue;
      const cr::SummaryRow& own = summary[estimates.text("row")[row]];
      const auto estimate = estimates["estimate"][row].item<double>();
      fmt::print("  {:32} median {:9.4f}  sd {:8.4f}  R {:9.4f}  apart {:5.2f} sd\n", own.name,
                 own.median, own.sd, estimate, (own.median - estimate) / own.sd);
    }
  }
  return failures;
}

// The model of bench/models, with its priors, from a table to a summary. Both take one thread.
void radon(const std::string& path, int seeds, int iterations) {
  const auto by_formula = [](const cr::Table& table) {
    return cr::compile(cr::Regression("log_radon ~ floor + (1 + floor || county)", table,
                                      {.priors = {{"Intercept", cr::Normal(0, 10)},
                                                  {"b", cr::Normal(0, 10)},
                                                  {"sd", cr::HalfNormal(1)},
                                                  {"sigma", cr::HalfNormal(1)}}}));
  };
  const auto by_hand = [](const cr::Table& table) {
    const cr::Factor county = table.factor("county");
    const cr::Shape counties{std::ssize(county.levels)};
    return cr::compile([=, floor = table["floor"], y = table["log_radon"]](cr::Model& m) {
      const auto varying = [&](const std::string& name, const std::string& scale) {
        const Tensor mean = m.sample(name, cr::Normal(0, 10));
        const Tensor sd = m.sample(scale, cr::HalfNormal(1));
        return cr::take(mean + sd * m.sample(name + "_raw", cr::Normal(0, 1), counties),
                        county.codes);
      };
      const Tensor alpha = varying("Intercept", "sd(1|county)");
      const Tensor beta = varying("b[floor]", "sd(floor|county)");
      m.observe("log_radon", cr::Normal(alpha + beta * floor, m.sample("sigma", cr::HalfNormal(1))),
                y);
    });
  };
  const auto run = [&](const char* name, const auto& build, int seed) {
    std::optional<cr::CompiledModel> model;
    cr::Summary summary;
    const double time = cpu_seconds([&] {
      model = build(cr::read_csv(path));
      summary = cr::nuts(*model, {.warmup = iterations,
                                  .draws = iterations,
                                  .seed = static_cast<std::uint64_t>(seed),
                                  .threads = 1,
                                  .progress = false})
                    .summary();
    });
    const cr::LogDensity log_density = model.value().log_density();
    const std::vector<double> point(model.value().dimension(), 0.1);
    std::vector<double> gradient(point.size());
    constexpr int calls = 20'000;
    const double all_calls = cpu_seconds([&] {
      for (int i = 0; i < calls; ++i) log_density(point, gradient);
    });
    fmt::print(
        "{}, seed {}: {:.2f} CPU s, least ESS {:.0f}, {} warnings, gradient {:.0f} ns; means", name,
        seed, time, least_ess(summary), summary.warnings.size(), 1e9 * all_calls / calls);
    for (const char* row : {"Intercept", "b[floor]", "sd(1|county)", "sd(floor|county)", "sigma"}) {
      fmt::print(" {:.4f}", summary[row].mean);
    }
    fmt::print("\n");
  };
  for (int seed = 1; seed <= seeds; ++seed) {
    run("Regression", by_formula, seed);
    run("by hand", by_hand, seed);
  }
}

// Run it once for each size, since a process's peak of memory never falls.
void growth(std::int64_t rows, const std::string& family) {
  constexpr std::int64_t groups = 10'000;
  const cr::Key key(1);
  const Tensor group = cr::remainder(cr::arange(rows), groups);
  const Tensor x = cr::random_normal(key.fold_in(0), {rows});
  const Tensor y = x + cr::take(cr::random_normal(key.fold_in(1), {groups}), group) +
                   cr::random_normal(key.fold_in(2), {rows});
  cr::Table table;
  table.add("g", group).add("x", x).add("y", family == "gaussian" ? y : cr::where(y > 0, 1, 0));
  std::optional<cr::Regression> model;
  std::optional<cr::CompiledModel> compiled;
  const double building = cpu_seconds([&] {
    model.emplace(
        "y ~ x + (1 + x | g)", table,
        cr::RegressionOptions{family == "gaussian" ? cr::Family::gaussian : cr::Family::bernoulli});
  });
  const double compiling = cpu_seconds([&] { compiled = cr::compile(model.value()); });
  const cr::LogDensity log_density = compiled.value().log_density();
  const std::vector<double> point(compiled.value().dimension(), 0.1);
  std::vector<double> gradient(point.size());
  constexpr int calls = 50;
  const double all_calls = cpu_seconds([&] {
    for (int i = 0; i < calls; ++i) log_density(point, gradient);
  });
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  fmt::print(
      "{}, {} rows: building {:.2f} CPU s, compiling {:.2f}, a gradient {:.3f} ms, peak {} MB\n",
      family, rows, building, compiling, 1e3 * all_calls / calls,
      usage.ru_maxrss / 1024);  // NOLINT(*-union-access)
}

}  // namespace

int main(int argc, char** argv) try {
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  const std::vector<std::string> words(argv + 1, argv + argc);
  const auto number = [&](std::size_t i, int otherwise) {
    return i < words.size() ? std::stoi(words[i]) : otherwise;
  };
  if (words.size() >= 2 && words[0] == "published") {
    return published(words[1], number(2, 1)) > 0 ? 1 : 0;
  }
  if (words.size() >= 2 && words[0] == "radon") {
    radon(words[1], number(2, 1), number(3, 1000));
  } else if (words.size() == 3 && words[0] == "growth" &&
             (words[1] == "gaussian" || words[1] == "bernoulli")) {
    growth(number(2, 0), words[1]);
  } else {
    std::cerr << "Usage: regression published FOLDER [SEEDS] | radon CSV [SEEDS [ITERATIONS]] | "
                 "growth gaussian|bernoulli ROWS\n";
    return 2;
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
