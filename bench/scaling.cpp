// Time and memory for one model at one size, on simulated data.
#include <fmt/core.h>
#include <sys/resource.h>

#include <bench/timing.hpp>
#include <credence/credence.hpp>
#include <iostream>

namespace cr = credence;
using cr::Tensor;

namespace {

constexpr std::int64_t predictors = 20;
constexpr std::int64_t groups = 100;

void logistic(cr::Model& m, const cr::TensorMap& d) {
  const Tensor alpha = m.sample("alpha", cr::Normal(0, 2));
  const Tensor beta = m.sample("beta", cr::Normal(0, 1), {predictors});
  m.observe("y", cr::Bernoulli::from_logits(alpha + cr::matmul(d["x"], beta)), d["y"]);
}

void grouped(cr::Model& m, const cr::TensorMap& d) {
  const Tensor alpha = m.sample("alpha", cr::Normal(0, 2), {groups});
  const Tensor beta = m.sample("beta", cr::Normal(0, 1), {groups});
  const Tensor logits = alpha[d["group"]] + beta[d["group"]] * d["x"];
  m.observe("y", cr::Bernoulli::from_logits(logits), d["y"]);
}

// The same, with a site for each row.
void unrolled(cr::Model& m, const cr::TensorMap& d) {
  const Tensor alpha = m.sample("alpha", cr::Normal(0, 2), {groups});
  const Tensor beta = m.sample("beta", cr::Normal(0, 1), {groups});
  const std::vector<int> group = d["group"].to_vector<int>();
  for (int i = 0; i < std::ssize(group); ++i) {
    const Tensor logit = alpha[group[i]] + beta[group[i]] * d["x"][i];
    m.observe(fmt::format("y{}", i), cr::Bernoulli::from_logits(logit), d["y"][i]);
  }
}

void smoothing(cr::Model& m, const cr::TensorMap& d) {
  const Tensor gain = m.sample("gain", cr::Uniform(0, 1));
  const Tensor sigma = m.sample("sigma", cr::HalfNormal(1));
  const auto step = [&](const Tensor& level, const Tensor& x) {
    return std::pair{level + gain * (x - level), level};
  };
  m.observe("x", cr::Normal(cr::scan(step, 0.0, d["x"]).outputs, sigma), d["x"]);
}

// Drawn a row at a time, so that making the data does not set the peak of memory.
Tensor simulate(const cr::Shape& shape) {
  const auto draw = [&](const Tensor& none, const cr::Key& key) {
    return std::pair{none, cr::random_normal(key, shape.last(shape.ndim() - 1))};
  };
  return cr::function([&](const cr::Key& keys) { return cr::scan(draw, 0.0, keys).outputs; })(
      cr::Key(1).batch(shape[0]));
}

void run(const std::string& name, std::int64_t rows) {
  const std::map<std::string, cr::AnyModel> models{
      {"logistic", logistic}, {"grouped", grouped}, {"unrolled", unrolled}, {"scan", smoothing}};
  if (!models.contains(name)) throw std::invalid_argument("There is no model '" + name + "'.");
  cr::TensorMap data{
      {"x", simulate(name == "logistic" ? cr::Shape{rows, predictors} : cr::Shape{rows})}};
  if (name != "scan") data.set("y", cr::Bernoulli(0.3).sample(cr::Key(2), {rows}));
  if (name == "grouped" || name == "unrolled") {
    data.set("group", cr::floor(groups * cr::random_uniform(cr::Key(3), {rows})));
  }
  double data_bytes = 0;
  for (const auto& entry : data) data_bytes += 8 * static_cast<double>(entry.second.size());

  std::optional<cr::CompiledModel> model;
  const double first = timing::seconds([&] { model = cr::compile(models.at(name), data); });
  const std::vector<double> point(model->dimension(), 0.1);
  const double all_cores = timing::gradient_nanoseconds(*model, point);
  const cr::ThreadLimit one_thread(1);
  const double one_core = timing::gradient_nanoseconds(*model, point);
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  const cr::TensorMap again = cr::tree_map([](const Tensor& x) { return x + 0; }, data);
  const auto bind = [&] { return timing::seconds([&] { model->bind(again); }); };
  const double binding = std::min({bind(), bind(), bind()});
  fmt::print(
      "{:9}{:8} rows: gradient {:.3f} ms, or {:.3f} ms on all cores; compile {:.3f} s, of which "
      "{:.3f} s on the data; data {:.0f} MB, peak {:.0f} MB\n",
      name, rows, one_core / 1e6, all_cores / 1e6, first, binding, data_bytes / 1e6,
      static_cast<double>(usage.ru_maxrss) * 1024 / 1e6);
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 3) throw std::invalid_argument("usage: scaling logistic|grouped|unrolled|scan ROWS");
  run(argv[1], std::stoll(argv[2]));
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
