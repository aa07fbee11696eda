#include <credence/credence.hpp>
#include <tests/support/testing.hpp>

namespace {

constexpr int loop_rows = 120;
constexpr int loop_groups = 40;

TensorMap looped_data(std::uint64_t seed) {
  const Key key(seed);
  return {{"g", floor(loop_groups * random_uniform(key.fold_in(0), {loop_rows}))},
          {"x", random_normal(key.fold_in(1), {loop_rows})},
          {"y", Poisson(2).sample(key.fold_in(2), {loop_rows})}};
}

void counts_by_arrays(Model& m, const TensorMap& d) {
  const Tensor slope = m.sample("slope", Beta(2, 3));
  const Tensor rate = m.sample("rate", Gamma(2, 1), {loop_groups});
  m.observe("y", Poisson(rate[d["g"]] * exp(slope * d["x"])), d["y"]);
}

void counts_by_sites(Model& m, const TensorMap& d) {
  const Tensor slope = m.sample("slope", Beta(2, 3));
  std::vector<Tensor> rates;
  for (int g = 0; g < loop_groups; ++g) {
    rates.push_back(m.sample("rate" + std::to_string(g), Gamma(2, 1)));
  }
  const Tensor rate = stack(rates);
  for (int i = 0; i < loop_rows; ++i) {
    m.observe("y" + std::to_string(i), Poisson(rate[d["g"][i]] * exp(slope * d["x"][i])),
              d["y"][i]);
  }
}

Tensor density_and_gradient(const CompiledModel& model, const Tensor& point) {
  std::vector<double> gradient(point.size());
  const double value = model.log_density()(point.to_vector<double>(), gradient);
  gradient.push_back(value);
  return tensor(gradient);
}

}  // namespace

TEST_CASE("looped models: a site for each row and each group gives the density of the arrays") {
  const CompiledModel arrays = compile(counts_by_arrays, looped_data(1));
  const CompiledModel sites = compile(counts_by_sites, looped_data(1));
  const Tensor point = random_normal(Key(3), {loop_groups + 1});
  CHECK(near(density_and_gradient(sites, point), density_and_gradient(arrays, point), {1e-11}));
  const std::string code = sites.explain().optimized;
  CHECK(std::ranges::count(code, '\n') < 3 * loop_rows);

  // Other data needs no new trace, and is checked as the first was.
  CHECK(near(density_and_gradient(sites.bind(looped_data(2)), point),
             density_and_gradient(arrays.bind(looped_data(2)), point), {1e-11}));
  TensorMap wrong = looped_data(2);
  wrong.set("y", where(arange(loop_rows) == 77, -1, wrong["y"]));
  CHECK_ERROR(ValueError, sites.bind(wrong), "'y77' is -1");

  const std::vector<double> free = point.to_vector<double>();
  CHECK(near(tensor(sites.unconstrain(sites.constrain(free))), point, {1e-11}));
}

TEST_CASE("looped models: a GARCH model as a C++ loop gives the density of its scan") {
  const Tensor y = random_normal(Key(4), {200});
  const auto with = [&](bool is_unrolled) {
    return [&y, is_unrolled](Model& m) {
      const Tensor base = m.sample("base", HalfNormal(1));
      const Tensor weights = m.sample("weights", Dirichlet(ones({3})));
      const auto step = [&](const Tensor& scale, const Tensor& last) {
        return std::pair{sqrt(base + weights[0] * square(last) + weights[1] * square(scale)),
                         scale};
      };
      if (!is_unrolled) {
        m.observe("y", Normal(0, scan(step, Tensor(1.0), y).outputs), y);
        return;
      }
      Tensor scale = 1.0;
      for (int t = 0; t < 200; ++t) {
        m.observe("y" + std::to_string(t), Normal(0, scale), y[t]);
        scale = step(scale, y[t]).first;
      }
    };
  };
  const CompiledModel unrolled = compile(with(true));
  const Tensor point = tensor({0.3, -0.4, 0.2});
  CHECK(near(density_and_gradient(unrolled, point),
             density_and_gradient(compile(with(false)), point), {1e-11}));
  CHECK(mentions(unrolled.explain().optimized, {"scan"}));
}
