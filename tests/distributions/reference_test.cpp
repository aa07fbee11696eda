// The table of high-precision values. CREDENCE_REFERENCE_TABLE names another file of that format.
#include <cmath>
#include <credence/credence.hpp>
#include <cstdlib>
#include <fstream>
#include <map>
#include <nlohmann/json.hpp>
#include <set>
#include <tests/support/files.hpp>
#include <tests/support/testing.hpp>

namespace {

using Evaluate = std::function<std::pair<Tensor, TensorMap>(const TensorMap&)>;

struct Row {
  explicit Row(const nlohmann::json& line)
      : name(line.at("distribution")),
        method(line.at("method")),
        inputs(parse_json(line.at("parameters").dump())) {
    const auto number = [&](const char* field) {
      return parse_json("{\"v\": " + line.at(field).dump() + "}")["v"];
    };
    if (line.contains("x")) inputs.set("x", number("x"));
    if (line.contains("gradient")) gradient = parse_json(line.at("gradient").dump());
    value = number("value");
    tolerance = line.at("tolerance");
    // It fixes a shape, so it cannot be traced.
    if (inputs.contains("dimension")) dimension = inputs["dimension"].item<int>();
    inputs.erase("dimension");
    inputs = tree_map([](const Tensor& x) { return astype(x, DType::float64); }, inputs);
  }

  Tensor result(const TensorMap& at) const {
    TensorMap parameters = at;
    parameters.erase("x");
    if (dimension > 0) parameters.set("dimension", dimension);
    const AnyDistribution d = make_distribution(name, parameters);
    if (method == "mean") return d.mean();
    if (method == "variance") return d.variance();
    if (method == "entropy") return d.entropy();
    static const std::map<std::string, Tensor (Distribution::*)(const Tensor&) const> methods{
        {"log_prob", &Distribution::log_prob},
        {"cdf", &Distribution::cdf},
        {"log_cdf", &Distribution::log_cdf},
        {"survival_function", &Distribution::survival_function},
        {"log_survival_function", &Distribution::log_survival_function},
        {"quantile", &Distribution::quantile}};
    return (d.*methods.at(method))(at["x"]);
  }

  Evaluate evaluator() const {
    return [row = *this](const TensorMap& at) -> std::pair<Tensor, TensorMap> {
      if (row.gradient.empty()) return {row.result(at), {}};
      const auto [result, slopes] =
          value_and_grad([&](const TensorMap& x) { return row.result(x); })(at);
      return {result, slopes};
    };
  }

  std::string name;
  std::string method;
  TensorMap inputs;
  int dimension = 0;
  Tensor value;
  double tolerance = 0;
  TensorMap gradient;
};

// Enough copies of a row that compiled code takes them as vectors.
constexpr std::int64_t copies = 32;

std::ifstream open_table() {
  const char* other = std::getenv("CREDENCE_REFERENCE_TABLE");  // NOLINT(concurrency-mt-unsafe)
  return std::ifstream(other != nullptr ? other : reference_file("distributions.jsonl"));
}

// Distributions are dealt out by the first letter of their names, so that the parts run side by
// side.
void check_table(bool compiled, char first, char last) {
  std::ifstream file = open_table();
  std::map<std::tuple<std::string, std::string, int, bool>, Evaluate> programs;
  int count = 0;
  for (std::string text; std::getline(file, text);) {
    const Row row(nlohmann::json::parse(text));
    if (row.name[0] < first || row.name[0] > last) continue;
    INFO(text);
    Evaluate evaluate = row.evaluator();
    if (compiled) {
      const std::tuple key(row.name, row.method, row.dimension, row.gradient.empty());
      evaluate = programs.try_emplace(key, function(evaluate)).first->second;
    }
    const auto [value, gradient] = evaluate(row.inputs);
    CHECK(near(value, row.value, {0, row.tolerance}));
    for (const auto& entry : row.gradient) {
      INFO("gradient in " << entry.first);
      CHECK(near(gradient[entry.first], entry.second, {1e-8, 1e-10}));
    }
    ++count;
  }
  CHECK(count > 0);
}

}  // namespace

TEST_CASE("reference table: eagerly") { check_table(false, 'A', 'Z'); }
TEST_CASE("reference table: compiled from A to H") { check_table(true, 'A', 'H'); }
TEST_CASE("reference table: compiled from I to Z") { check_table(true, 'I', 'Z'); }

// A single element goes to the eager kernel even in compiled code.
TEST_CASE("reference table: incomplete gamma and beta functions in vectors") {
  const std::set<std::string> names{"Gamma", "Poisson", "Beta", "StudentT", "NegativeBinomial2"};
  std::ifstream file = open_table();
  std::map<std::tuple<std::string, std::string, bool>, Evaluate> programs;
  for (std::string text; std::getline(file, text);) {
    const Row row(nlohmann::json::parse(text));
    if (!names.contains(row.name) ||
        (row.method != "log_cdf" && row.method != "log_survival_function")) {
      continue;
    }
    INFO(text);
    const Evaluate evaluate = [row](const TensorMap& at) -> std::pair<Tensor, TensorMap> {
      if (row.gradient.empty()) return {row.result(at), {}};
      return {row.result(at), grad([&](const TensorMap& x) { return sum(row.result(x)); })(at)};
    };
    const std::tuple key(row.name, row.method, row.gradient.empty());
    const auto [value, gradient] =
        programs.try_emplace(key, function(evaluate))
            .first->second(
                tree_map([](const Tensor& x) { return broadcast_to(x, {copies}); }, row.inputs));
    CHECK(near(value[0], row.value, {0, row.tolerance}));
    for (const auto& entry : row.gradient) {
      INFO("gradient in " << entry.first);
      CHECK(near(gradient[entry.first][0], entry.second, {1e-8, 1e-10}));
    }
  }
  CHECK(!programs.empty());
}
