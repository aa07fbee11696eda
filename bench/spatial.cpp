// Gradients of spatial models as they grow.
//   spatial                  prints a table
//   spatial --list           prints the names that bench/peers/structured/ has for Stan
//   spatial car SCALE DIR    writes Stan's data and point into DIR, and prints the time as JSON
#include <fmt/format.h>

#include <bench/timing.hpp>
#include <credence/credence.hpp>
#include <iostream>
#include <numbers>

namespace cr = credence;
using cr::Tensor;

namespace {

struct Problem {
  cr::AnyModel model;
  cr::TensorMap data;
  cr::TensorMap point;
};

void car_model(cr::Model& m, const cr::TensorMap& data) {
  const Tensor beta = m.sample("beta", cr::Normal(0, 1), {2});
  const Tensor tau = m.sample("tau", cr::Gamma(2, 2));
  const Tensor alpha = m.sample("alpha", cr::Uniform(0, 1));
  const Tensor edges = cr::stack({data["first"], data["second"]}, 1) - 1;
  const Tensor phi = m.sample("phi", cr::CAR(edges, {.correlation = alpha, .precision = tau}));
  m.observe("y", cr::Poisson::from_log_rate(matvec(data["x"], beta) + phi + data["log_expected"]),
            data["y"]);
}

// Hexagons on a torus, numbered at random. Each has six neighbours, as is usual on a map, and the
// eigenvalues that Stan needs have a closed form, which credence does not use.
Problem car_problem(std::int64_t scale) {
  const auto rows = static_cast<std::int64_t>(40 * std::sqrt(scale));
  const std::int64_t columns = 2000 * scale / rows;
  const std::int64_t n = rows * columns;
  const Tensor grid = reshape(cr::random_permutation(cr::Key(1), n), {rows, columns}) + 1;
  const Tensor first = tile(flatten(grid), {3});
  const Tensor second =
      flatten(cr::stack({roll(grid, 1, 0), roll(grid, 1, 1), roll(roll(grid, 1, 0), 1, 1)}));
  const Tensor order = argsort(first);
  const Tensor down = expand_dims(cr::arange(rows), 1) * (2 * std::numbers::pi / rows);
  const Tensor across = cr::arange(columns) * (2 * std::numbers::pi / columns);
  const Tensor x = cr::stack({cr::ones({n}), cr::random_normal(cr::Key(2), {n})}, 1);
  const Tensor beta = cr::tensor({0.1, 0.3});
  const Tensor phi = 0.4 * cr::random_normal(cr::Key(3), {n});
  const Tensor log_expected = 1 + 2 * cr::random_uniform(cr::Key(4), {n});
  const Tensor y = cr::Poisson(exp(matvec(x, beta) + phi + log_expected)).sample(cr::Key(5));
  return {car_model,
          {{"n", n},
           {"edges", 3 * n},
           {"first", first[order]},
           {"second", second[order]},
           {"degrees", cr::full({n}, 6)},
           {"eigenvalues", flatten(cos(down) + cos(across) + cos(down + across)) / 3},
           {"x", x},
           {"log_expected", log_expected},
           {"y", astype(y, cr::DType::int64)}},
          {{"beta", beta}, {"tau", 1.5}, {"alpha", 0.9}, {"phi", phi}}};
}

constexpr std::int64_t basis_size = 40;

void hilbert_model(cr::Model& m, const cr::TensorMap& data) {
  const Tensor amplitude = m.sample("amplitude", cr::HalfNormal(1));
  const Tensor length_scale = m.sample("length_scale", cr::LogNormal(-1, 1));
  const Tensor weights = m.sample("weights", cr::Normal(0, 1), {basis_size});
  const cr::HilbertBasis basis(data["x"], {.size = basis_size});
  const Tensor f =
      basis.values(cr::Kernel::matern(2.5, amplitude, length_scale), data["x"], weights);
  m.observe("y", cr::Poisson::from_log_rate(f), data["y"]);
}

Problem hilbert_problem(std::int64_t scale) {
  const Tensor x = cr::random_uniform(cr::Key(1), {10'000 * scale});
  return {hilbert_model,
          {{"x", x}, {"y", cr::Poisson(exp(sin(8 * x))).sample(cr::Key(2))}},
          {{"amplitude", 1.0},
           {"length_scale", 0.2},
           {"weights", cr::random_normal(cr::Key(3), {basis_size})}}};
}

struct Times {
  double setup_seconds;  ///< to the end of the first gradient
  double gradient_nanoseconds;
};

Times measure(const Problem& problem) {
  std::optional<cr::CompiledModel> model;
  std::vector<double> point;
  const double setup = timing::seconds([&] {
    model = cr::compile(problem.model, problem.data);
    point = model->unconstrain(problem.point);
    std::vector<double> gradient(point.size());
    if (!std::isfinite(model->log_density()(point, gradient))) {
      throw std::runtime_error("The log density is not finite.");
    }
  });
  return {setup, timing::gradient_nanoseconds(model.value(), point)};
}

void print_row(const char* name, std::int64_t size, const Problem& problem) {
  const Times times = measure(problem);
  fmt::print("| {} | {} | {:.2f} | {:.1f} |\n", name, size, times.setup_seconds,
             times.gradient_nanoseconds / 1000);
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  const cr::ThreadLimit one_core(1);
  if (arguments.empty()) {
    fmt::print("| Model | Size | Set-up, s | Gradient, µs |\n|---|---|---|---|\n");
    for (const int scale : {1, 10}) print_row("CAR", 2000 * scale, car_problem(scale));
    for (const int scale : {1, 10}) print_row("Hilbert", 10'000 * scale, hilbert_problem(scale));
  } else if (arguments[0] == "--list") {
    fmt::print("car\n");
  } else if (arguments.size() == 3 && arguments[0] == "car" && std::stoi(arguments[1]) > 0) {
    const Problem problem = car_problem(std::stoi(arguments[1]));
    cr::write_json(arguments[2] + "/data.json", problem.data);
    cr::write_json(arguments[2] + "/point.json", problem.point);
    fmt::print("{{\"gradient_ns\": {:.1f}}}\n", measure(problem).gradient_nanoseconds);
  } else {
    throw std::runtime_error("Usage: spatial [--list | car SCALE DIR]");
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
