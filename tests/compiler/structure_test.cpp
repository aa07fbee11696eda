// Each rewrite for the data's structure, against the eager evaluation of the model as written.
#include <credence/credence.hpp>
#include <tests/support/testing.hpp>

namespace {

using Data = const TensorMap&;
using Density = std::function<Tensor(const Tensor&, Data)>;

constexpr std::int64_t row_count = 403;
constexpr std::int64_t group_count = 7;

// `group` is unsorted, and never 3.
TensorMap simulated(std::uint64_t seed) {
  const std::vector<Key> keys = Key(seed).split(6);
  const Tensor group = floor((group_count - 1) * random_uniform(keys[0], {row_count}));
  return {{"x", random_normal(keys[1], {row_count, 12})},
          {"u", random_normal(keys[2], {row_count})},
          {"y", exp(random_normal(keys[3], {row_count}))},
          {"seen", random_uniform(keys[4], {row_count}) < 0.8},
          {"group", group + (group >= 3)},
          {"other", floor(5 * random_uniform(keys[5], {row_count}))}};
}

Tensor first_entries(const Tensor& p, std::int64_t count) { return slice(p, 0, count); }

ValueAndGradient<Tensor> evaluate(const CompiledModel& model, const Tensor& point) {
  std::vector<double> gradient(point.size());
  const double value = model.log_density()(point.data<double>(), gradient);
  return {value, tensor(gradient)};
}

CompiledModel compile_density(const Density& density, Data data, std::int64_t size) {
  const auto model = [=](Model& m, Data d) {
    m.factor("f", density(m.parameter("p", Support::real(), {size}), d));
  };
  return compile(model, data);
}

// Gives what is left to do at each call. The data is bound, bound anew, and captured.
std::string check_rewritten(const Density& density) {
  const Tensor point = 0.5 * random_normal(Key(9), {16});
  const CompiledModel first = compile_density(density, simulated(1), point.size());
  const TensorMap data = simulated(2);
  const auto captured = [&](const Tensor& p, Data) { return density(p, data); };
  const auto wanted = value_and_grad([&](const Tensor& p) { return sum(density(p, data)); })(point);
  for (const CompiledModel& model :
       {first.bind(data), compile_density(captured, {}, point.size())}) {
    const auto got = evaluate(model, point);
    CHECK(near(got.value, wanted.value, {1e-13}));
    CHECK(near(got.gradient, wanted.gradient,
               {.absolute = 1e-13 * max(abs(wanted.gradient)).item<double>()}));
  }
  return first.explain().optimized;
}

bool visits_rows(const std::string& program) { return program.find("[403") != std::string::npos; }

}  // namespace

TEST_CASE("structure: a normal likelihood with an affine mean leaves no work on the rows") {
  using P = const Tensor&;
  const std::vector<std::pair<const char*, Density>> cases{
      {"constant", [](P p, Data d) { return Normal(p[0], exp(p[1])).log_prob(d["y"]); }},
      {"columns", [](P p, Data d) { return Normal(p[0] - d["u"] * p[1] / 3, 2).log_prob(d["y"]); }},
      {"product",
       [](P p, Data d) {
         return Normal(p[12] + matmul(d["x"], first_entries(p, 12)), exp(p[13])).log_prob(d["y"]);
       }},
      {"transposed",
       [](P p, Data d) { return -square(matmul(first_entries(p, 12), transpose(d["x"])) - 1); }},
      {"row sums",
       [](P p, Data d) { return -pow(sum(d["x"] * first_entries(p, 12), 1) - d["u"], 2); }},
      {"known errors", [](P p, Data d) { return Normal(p[0] * d["u"], d["y"]).log_prob(d["u"]); }},
      {"by hand",
       [](P p, Data d) {
         const Tensor z = (d["y"] - p[0]) * p[1];
         return -0.5 * z * z + p[2] * log(d["y"]);
       }},
      {"log-normal",
       [](P p, Data d) { return LogNormal(p[0] * d["u"], exp(p[1])).log_prob(d["y"]); }},
      {"masked",
       [](P p, Data d) {
         const Tensor y = where(d["seen"], d["y"], not_a_number);
         return where(d["seen"], Normal(p[0] + p[1] * d["u"], exp(p[2])).log_prob(y), 0);
       }},
      {"groups",
       [](P p, Data d) {
         const Tensor mean = first_entries(p, 7)[d["group"]] + slice(p, 7, 14)[d["group"]] * d["u"];
         return Normal(mean + p[14] * d["y"], exp(p[15])).log_prob(d["y"]);
       }},
      {"groups and a product",
       [](P p, Data d) {
         return -square(first_entries(p, 7)[d["group"]] + matmul(d["x"], slice(p, 4, 16)) - d["y"]);
       }},
      {"an infinite entry that is never read",
       [](P p, Data d) {
         return -square((first_entries(p, 7) / abs(arange(7) - 3))[d["group"]] - d["y"]);
       }},
      {"crossed groups",
       [](P p, Data d) {
         return -square(first_entries(p, 7)[d["group"]] + slice(p, 7, 12)[d["other"]] - d["y"]);
       }},
      {"scales by other groups",
       [](P p, Data d) {
         return Normal(p[0] * d["u"] + first_entries(p, 2)[d["seen"] * 1],
                       exp(slice(p, 7, 12))[d["other"]])
             .log_prob(d["y"]);
       }},
      {"a divisor with two values", [](P p, Data d) { return d["y"] / (9 + p[0] * d["seen"]); }},
      {"a line on each side of a mask",
       [](P p, Data d) {
         return -square(where(d["seen"], p[0] + p[1] * d["u"], p[2] * d["y"]) - d["u"]);
       }},
      {"many slopes by group",
       [](P p, Data d) {
         const Tensor slopes = outer(first_entries(p, 2), slice(p, 4, 16));
         return -square(vecdot(slopes[d["seen"] * 1], d["x"]) - d["y"]);
       }},
      {"a product under scales by group",
       [](P p, Data d) {
         return Normal(matmul(d["x"], slice(p, 4, 16)), where(d["seen"], exp(p[0]), 2))
             .log_prob(d["y"]);
       }},
      {"a concatenation",
       [](P p, Data d) { return concatenate({-square(d["y"] - p[0]), p[1] * d["u"]}); }},
      {"reversed rows", [](P p, Data d) { return -square(flip(p[0] * d["u"] + p[1]) - d["y"]); }},
      {"broadcast", [](P p, Data d) { return Normal(first_entries(p, 12), 2).log_prob(d["x"]); }}};
  for (const auto& [name, density] : cases) {
    CAPTURE(name);
    CHECK_FALSE(visits_rows(check_rewritten(density)));
  }
}

TEST_CASE("structure: what is not affine keeps its loop, and its value") {
  using P = const Tensor&;
  const std::vector<Density> cases{
      [](P p, Data d) { return Normal(p[0], exp(p[1] * d["u"])).log_prob(d["y"]); },
      [](P p, Data d) { return Normal(tanh(p[0] * d["u"]), exp(p[1])).log_prob(d["y"]); },
      [](P p, Data d) { return (p[0] - d["u"]) * (p[1] - d["u"]); },
      [](P p, Data d) { return d["y"] / (9 + p[0] * d["u"]); },
      [](P p, Data d) { return where(p[0] * d["u"] > 0, square(p[1] - d["y"]), p[2]); },
      [](P p, Data d) { return log(exp(sin(p[0] * d["u"]))) / d["y"]; },
      [](P p, Data d) { return square(cumsum(p[0] * d["u"])); }};
  for (const Density& density : cases) {
    CAPTURE(&density - cases.data());
    CHECK(visits_rows(check_rewritten(density)));
  }
}

TEST_CASE("structure: lookups by an index run as segments") {
  const auto logistic = [](const Tensor& p, Data d) {
    const Tensor logits = first_entries(p, 7)[d["group"]] * d["u"] + slice(p, 7, 12)[d["other"]] +
                          matmul(d["x"], slice(p, 4, 16));
    return where(d["y"] < 3, Bernoulli::from_logits(logits).log_prob(d["seen"]), 0);
  };
  // 403 rows in 5 groups make 50 + 5 segments of 8.
  CHECK(mentions(check_rewritten(logistic), {"[8, 55]"}));
  const auto crossed = [](const Tensor& p, Data d) {
    return -cosh(first_entries(p, 7)[d["group"]] + slice(p, 7, 12)[d["other"]] - d["u"]);
  };
  CHECK(mentions(check_rewritten(crossed), {"[8, 55]"}));
}

TEST_CASE("structure: a mixture's components keep their density") {
  for (const std::int64_t count : {2, 3}) {
    const auto same_family = [&](const Tensor& p, Data d) {
      const Normal parts(slice(p, 4, 4 + count), exp(slice(p, 8, 8 + count)));
      return MixtureSameFamily(Categorical::from_logits(first_entries(p, count)), parts)
          .log_prob(d["y"]);
    };
    check_rewritten(same_family);
  }
  check_rewritten([](const Tensor& p, Data d) {
    return Mixture(Categorical::from_logits(first_entries(p, 3)),
                   {Normal(p[4], 1), Laplace(0, exp(p[5])), Exponential(exp(p[6]))})
        .log_prob(d["u"]);
  });
  check_rewritten([](const Tensor& p, Data d) {
    const Tensor wide = transpose(tanh(expand_dims(d["u"], 1) * first_entries(p, 4)));
    return min(wide, 0) * max(wide, 0) + wide[2];
  });
}

// The residuals are exact by construction, so these answers owe nothing to a float64 evaluation.
TEST_CASE("structure: ill-conditioned data keeps its digits") {
  const Tensor residuals = round(1024 * random_normal(Key(1), {row_count})) / 1024;
  const double squares = sum(square(residuals)).item<double>();
  const auto location = [](const Tensor& p, Data d) { return square((d["y"] - p[0]) / 3); };
  const auto far =
      evaluate(compile_density(location, {{"y", 1e12 + residuals}}, 1), tensor({1e12}));
  CHECK(near(far.value, squares / 9));
  CHECK(near(far.gradient[0], -2 * sum(residuals) / 9, {1e-11}));

  // The columns differ by a part in 2^30. Normal equations would keep no digit here.
  const Tensor u = round(64 * random_normal(Key(2), {row_count}));
  const Tensor x = stack({u, u + 0x1p-24 * round(random_normal(Key(3), {row_count})), u}, 1);
  const Tensor beta = tensor({0x1p24, -0x1p25, 0x1p24});
  const auto regression = [](const Tensor& p, Data d) {
    return square(d["y"] - matmul(d["x"], p));
  };
  const TensorMap data{{"x", x}, {"y", matmul(x, beta) + residuals}};
  CHECK(near(evaluate(compile_density(regression, data, 3), beta).value, squares, {1e-6}));

  for (const double scale : {1e-200, 1e200}) {
    const auto scaled = [&](const Tensor& p, Data d) { return square((d["y"] - p[0]) / scale); };
    const CompiledModel model = compile_density(scaled, {{"y", scale * residuals}}, 1);
    CHECK(near(evaluate(model, zeros({1})).value, squares));
  }
  const TensorMap broken{{"y", where(arange(row_count) == 5, inf, residuals)}};
  CHECK_FALSE(
      isfinite(evaluate(compile_density(location, broken, 1), ones({1})).value).item<bool>());
}
