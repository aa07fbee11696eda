#include <credence/credence.hpp>
#include <tests/support/testing.hpp>

namespace {

constexpr int loop_rows = 120;
constexpr int loop_groups = 40;

TensorMap looped_data(std::uint64_t seed, int rows = loop_rows, int groups = loop_groups) {
  const Key key(seed);
  return {{"g", floor(groups * random_uniform(key.fold_in(0), {rows}))},
          {"x", random_normal(key.fold_in(1), {rows})},
          {"y", Poisson(2).sample(key.fold_in(2), {rows})}};
}

void counts_by_arrays(Model& m, const TensorMap& d) {
  const Tensor slope = m.sample("slope", Beta(2, 3));
  const Tensor rate = m.sample("rate", Gamma(2, 1), {loop_groups});
  m.observe("y", Poisson(rate[d["g"]] * exp(slope * d["x"])), d["y"]);
}

void counts_by_sites(Model& m, const TensorMap& d) {
  const Tensor slope = m.sample("slope", Beta(2, 3));
  std::vector<Tensor> rates;
  for (int g = 0; g < d["y"].size() / 3; ++g) {
    rates.push_back(m.sample("rate" + std::to_string(g), Gamma(2, 1)));
  }
  const Tensor rate = stack(rates);
  for (int i = 0; i < d["y"].size(); ++i) {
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

std::int64_t code_lines(const CompiledModel& model) {
  return std::ranges::count(model.explain().optimized, '\n');
}

}  // namespace

TEST_CASE("looped models: a site for each row and each group gives the density of the arrays") {
  const CompiledModel arrays = compile(counts_by_arrays, looped_data(1));
  const CompiledModel sites = compile(counts_by_sites, looped_data(1));
  const Tensor point = random_normal(Key(3), {loop_groups + 1});
  CHECK(near(density_and_gradient(sites, point), density_and_gradient(arrays, point), {1e-11}));
  const CompiledModel larger = sites.bind(looped_data(1, 2 * loop_rows, 2 * loop_groups));
  CHECK(code_lines(larger) < code_lines(sites) + (loop_groups / 2));

  // Other data needs no new trace, and is checked as the first was.
  CHECK(near(density_and_gradient(sites.bind(looped_data(2)), point),
             density_and_gradient(arrays.bind(looped_data(2)), point), {1e-11}));
  TensorMap wrong = looped_data(2);
  wrong.set("y", where(arange(loop_rows) == 77, -1, wrong["y"]));
  CHECK_ERROR(ValueError, sites.bind(wrong), "'y77' is -1");

  const std::vector<double> free = point.to_vector<double>();
  CHECK(near(tensor(sites.unconstrain(sites.constrain(free))), point, {1e-11}));
}

TEST_CASE("looped models: many sites of several shapes keep their places and values") {
  const auto model = [](Model& m) {
    const Tensor scale = m.sample("scale", HalfNormal(1));
    for (int i = 0; i < 40; ++i) {
      const std::string row = std::to_string(i);
      const Tensor a = m.sample("a" + row, LogNormal(0, scale));
      const Tensor b = m.sample("b" + row, Normal(a, 1), {2});
      if (i == 17) m.sample("between", Normal(b[1], 1), {3});
      m.record("is_high" + row, b[0] > a);
    }
  };
  const CompiledModel compiled = compile(model);
  const Tensor point = random_normal(Key(6), {124});
  const auto by_hand = [&](const Tensor& free) {
    const Tensor rows = reshape(concatenate({slice(free, 1, 55), slice(free, 58, 124)}), {40, 3});
    const Tensor log_a = slice(rows, 0, 1, {.axis = 1});
    return HalfNormal(1).log_prob(exp(free[0])) + free[0] +
           sum(Normal(0, exp(free[0])).log_prob(log_a)) +
           sum(Normal(exp(log_a), 1).log_prob(slice(rows, 1, 3, {.axis = 1}))) +
           sum(Normal(free[54], 1).log_prob(slice(free, 55, 58)));
  };
  CHECK(near(density_and_gradient(compiled, point),
             concatenate({grad(by_hand)(point), flatten(by_hand(point))}), {1e-11}));

  const TensorMap values = compiled.constrain(point.to_vector<double>());
  CHECK(near(values["a18"], exp(point[58])));
  CHECK(same(values["b39"], slice(point, 122, 124)));
  CHECK(same(values["between"], slice(point, 55, 58)));
  CHECK(same(values["is_high0"], point[2] > exp(point[1])));

  const Fit fit = nuts(compiled, {.chains = 2, .warmup = 20, .draws = 5, .progress = false});
  CHECK(fit["b7"].shape() == Shape{2, 5, 2});
  CHECK(same(fit["is_high7"], take(fit["b7"], 0, 2) > fit["a7"]));
}

TEST_CASE("looped models: a discrete site for each row gives the density of the mixture") {
  const Tensor y = random_normal(Key(7), {50});
  const auto with = [&](bool is_unrolled) {
    return [&y, is_unrolled](Model& m) {
      const Tensor means = m.sample("means", Normal(0, 1), {3});
      const Categorical group = Categorical::from_logits(m.sample("logits", Normal(0, 1), {3}));
      if (!is_unrolled) m.observe("y", MixtureSameFamily(group, Normal(means, 1)), y);
      for (int i = 0; is_unrolled && i < 50; ++i) {
        const Tensor z = m.sample("z" + std::to_string(i), group);
        m.observe("y" + std::to_string(i), Normal(take(means, z), 1), y[i]);
      }
    };
  };
  const CompiledModel unrolled = compile(with(true));
  const Tensor point = tensor({-1., 0., 1., 0., 0., 0.});
  CHECK(near(density_and_gradient(unrolled, point),
             density_and_gradient(compile(with(false)), point), {1e-11}));
  const TensorMap likeliest = unrolled.constrain(point.to_vector<double>());
  for (int i = 0; i < 50; ++i) {
    CHECK(near(likeliest["z" + std::to_string(i)], clip(round(y[i]), -1, 1) + 1));
  }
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
