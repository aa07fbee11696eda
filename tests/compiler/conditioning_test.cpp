// Compiled against eager code, on values for which a careless rewrite gives another answer.
#include <array>
#include <credence/credence.hpp>
#include <random>
#include <tests/support/testing.hpp>

namespace {

using Terms = std::function<Tensor(const Tensor&, const TensorMap&)>;

CompiledModel compile_terms(const Terms& terms, const TensorMap& data, const Shape& shape) {
  const auto model = [=](Model& m, const TensorMap& d) {
    m.factor("f", terms(m.parameter("p", Support::real(), shape), d));
  };
  return compile(model, data);
}

ValueAndGradient<Tensor> density_and_slopes(const CompiledModel& model, const Tensor& point) {
  std::vector<double> gradient(point.size());
  const double value = model.log_density()(point.data<double>(), gradient);
  return {value, tensor(gradient, point.shape())};
}

// Errors may be those of adding up the eager terms, and no more.
void check_against_eager(const Terms& terms, const Tensor& point, const TensorMap& data) {
  const auto wanted = value_and_grad([&](const Tensor& p) { return sum(terms(p, data)); })(point);
  const auto got = density_and_slopes(compile_terms(terms, data, point.shape()), point);
  if (!isfinite(wanted.value).item<bool>()) {
    CHECK(near(got.value, wanted.value));
    return;
  }
  const double size = sum(abs(terms(point, data))).item<double>();
  CHECK(near(got.value, wanted.value, {.relative = 0, .absolute = 1e-12 * size}));
  const double steepest =
      max(where(isfinite(wanted.gradient), abs(wanted.gradient), 0)).item<double>();
  if (all(isfinite(wanted.gradient)).item<bool>()) {
    CHECK(near(got.gradient, wanted.gradient, {.absolute = 1e-11 * (1 + steepest)}));
  }
}

// Times that are far from 0 and close to each other, so that eager code subtracts them exactly.
// The point holds 3 epochs, 3 small numbers, then a time for each row.
struct Timestamps {
  Timestamps(unsigned seed, std::int64_t rows, double epoch) {
    auto draw = [&, next = 0](double below) mutable {
      return floor(below * random_uniform(Key(seed).fold_in(next++), {rows}));
    };
    const Tensor group = astype(draw(3), DType::int64);
    const Tensor epochs = epoch * tensor({1., 0.5, -2.});
    const Tensor sent = epoch + floor(epoch / 64) * draw(8);
    const Tensor seen = draw(5) > 0;
    data = {{"arrived", epoch + draw(9)},
            {"local", epochs[group] + draw(9)},
            {"sent", sent},
            {"received", sent + draw(9)},
            {"id", astype(epoch + draw(9), DType::int64)},
            {"group", group},
            {"u", draw(7) - 3},
            {"error", 0.3 + draw(40)},
            {"seen", seen},
            {"gappy", where(seen, epoch + draw(9), not_a_number)}};
    point = concatenate({epochs + 2, tensor({0.25, 3., 0.7}), epoch + draw(9)});
  }

  TensorMap data;
  Tensor point;
};

Tensor random_residual(std::mt19937& random, const Tensor& p, const TensorMap& d) {
  const Tensor own = slice(p, 6, p.size());
  switch (random() % 10) {
    case 0:
      return d["arrived"] - p[0];
    case 1:
      return d["arrived"] - own;
    case 2:
      return (d["arrived"] - p[0]) - p[5] * d["u"] - p[5];
    case 3:
      return d["local"] - slice(p, 0, 3)[d["group"]] + p[5];
    case 4:
      return d["received"] - (d["sent"] + p[4]);
    case 5:
      return 2 * d["arrived"] - 2 * own;
    case 6:
      return d["id"] - p[0] + remainder(d["id"] * 1021, 7) * p[5];
    case 7:
      return where(d["seen"], (d["gappy"] - p[0]) / d["error"], 0);
    case 8:
      return floor((d["u"] + p[4]) * 49 / (d["u"] * 0 + 49)) - p[5];
    default:
      return p[4] * d["u"] + d["arrived"] - p[0];
  }
}

Tensor random_terms(std::mt19937& random, const Tensor& p, const TensorMap& d) {
  const Tensor r = random_residual(random, p, d);
  switch (random() % 9) {
    case 0:
      return -r;
    case 1:
      return p[5] * r / 3;
    case 2:
      return Normal(0, exp(p[5])).log_prob(r);
    case 3:
      return -square(r / d["error"]) - log(d["error"]);
    case 4:
      return r * d["error"] + p[5];
    case 5:
      return (square(d["u"] - p[4]) + d["arrived"]) - slice(p, 6, p.size());
    case 6:
      return where(d["seen"], -0.5 * r * r, 1) - tanh(r);
    case 7:
      return floor(r / 49 * 49) * p[5];
    default:
      return softplus(r) - random_residual(random, p, d);
  }
}

}  // namespace

TEST_CASE("random models of ill-conditioned data agree with eager code") {
  for (unsigned seed = 0; seed < 90; ++seed) {
    INFO("seed " << seed);
    const Timestamps times(seed, seed % 5 == 0 ? 12 : 203,
                           std::array{1.7e15, 1e9, 0x1p50}[seed % 3]);
    const auto terms = [&](const Tensor& p, const TensorMap& d) {
      std::mt19937 random(seed);
      return random_terms(random, p, d);
    };
    check_against_eager(terms, times.point, times.data);
  }
}

TEST_CASE("conditioning: a row with a huge error does not cost the others their digits") {
  const Tensor row = arange(64);
  for (const double error : {1e18, inf}) {
    const TensorMap data{{"y", where(remainder(row, 4) == 0, 0, 1.7e15 + remainder(row, 5))},
                         {"error", where(remainder(row, 4) == 0, error, 0.7)}};
    check_against_eager(
        [](const Tensor& p, const TensorMap& d) { return square((d["y"] - p) / d["error"]); },
        Tensor(1.7e15 + 1), data);
  }
}

TEST_CASE("conditioning: crossed groups with huge levels keep their digits") {
  const Tensor first = remainder(arange(900), 20);
  const Tensor second = remainder(arange(900), 11);
  const Tensor levels = 1e14 * (arange(11) - 3);
  const TensorMap data{
      {"first", first}, {"second", second}, {"y", levels[second] + remainder(arange(900), 7)}};
  const auto terms = [](const Tensor& p, const TensorMap& d) {
    return square(d["y"] - slice(p, 20, 31)[d["second"]] - slice(p, 0, 20)[d["first"]]);
  };
  check_against_eager(terms, concatenate({linspace(-1, 1, 20), levels + 2}), data);
}

TEST_CASE("conditioning: reduced sums overflow and meet infinities as their rows do") {
  using P = const Tensor&;
  using D = const TensorMap&;
  const Tensor y = linspace(-1, 2, 40);
  const std::vector<Terms> cases{[](P p, D d) { return -square(d["y"] - p); },
                                 [](P p, D d) { return p * d["y"]; },
                                 [](P p, D d) { return d["y"] / p; },
                                 [](P p, D d) { return (p * (d["y"] - p)) * (d["y"] - p); },
                                 [](P p, D d) { return exp(sum(-square(p * d["y"] - 1))); }};
  for (const Terms& terms : cases) {
    for (const Tensor& data : {y, where(y > 1.9, inf, y), 1e307 * abs(y), 1e200 * y}) {
      const CompiledModel model = compile_terms(terms, {{"y", data}}, {});
      for (const double p : {0.0, 1e-300, 2.0, inf}) {
        CAPTURE(&terms - cases.data(), data[-1], p);
        CHECK(near(density_and_slopes(model, p).value, sum(terms(p, {{"y", data}})), {1e-12}));
      }
    }
  }
  check_against_eager(cases[1], 1e-300, {{"y", 1e307 * abs(y)}});
}

TEST_CASE("conditioning: division by data is a division") {
  const auto quotient = [](const Tensor& p, const TensorMap& d) { return p / d["width"]; };
  const auto band = [&](const Tensor& p, const TensorMap& d) { return floor(quotient(p, d)); };
  CHECK(near(density_and_slopes(compile_terms(band, {{"width", 49.0}}, {}), 49.0).value, 1, {0}));
  for (const Shape& shape : {Shape{}, Shape{40}}) {
    const CompiledModel model = compile_terms(quotient, {{"width", full(shape, 0x1p-1040)}}, {});
    CHECK(near(density_and_slopes(model, 0x1p-1038).value, 4 * shape.element_count()));
  }
}

TEST_CASE("conditioning: log(exp(x)) is exact for a positive site, and otherwise as written") {
  const CompiledModel site =
      compile([](Model& m) { m.factor("f", log(m.parameter("scale", Support::positive()))); });
  CHECK(near(density_and_slopes(site, 800.0).value, 1600));  // with the Jacobian
  const CompiledModel written =
      compile([](Model& m) { m.factor("f", log(exp(m.parameter("x")))); });
  for (const double x : {-800.0, -744.0, 3.0, 800.0}) {
    CHECK(near(density_and_slopes(written, x).value, log(exp(Tensor(x)))));
  }
}

TEST_CASE("conditioning: maxima that tie share their gradient equally") {
  const auto top = [](const Tensor& p, const TensorMap& d) { return max(d["x"] * p, 1); };
  check_against_eager(top, ones({3}), {{"x", ones({40, 3})}});
}

TEST_CASE("conditioning: nothing is fused or approximated ahead of a step or an edge") {
  const Tensor x = random_uniform(Key(1), {101});
  const auto leg = function([](const Tensor& a, const Tensor& b) { return sqrt(a * a - b * b); });
  CHECK(same(leg(x, x + 0), zeros_like(x)));

  const auto in_loop = [](const Tensor& a, const Tensor& product) {
    const auto step = [](const Tensor& last, const std::pair<Tensor, Tensor>& row) {
      return std::pair(row.first * 0.1 - row.second, last == 0);
    };
    return scan(step, 0.0, std::pair(a, product)).outputs;
  };
  CHECK(all(function(in_loop)(x, x * 0.1)).item<bool>());

  const auto whole_part = [](const Tensor& shares) { return floor(sum(shares, 1)); };
  const Tensor shares = softmax(random_normal(Key(2), {200, 37}), 1);
  CHECK(same(function(whole_part)(shares), whole_part(shares)));

  const auto digits = [](const Tensor& n) { return floor(exp(log(n))); };
  const Tensor counts = linspace(1, 2000, 2000);
  CHECK(same(function(digits)(counts), digits(counts)));
}

TEST_CASE("conditioning: a product of int32 matrices stays int32") {
  const Tensor a = astype(tensor({{1, 2}, {3, 4}}), DType::int32);
  const auto squared = [](const Tensor& x) { return matmul(x, x); };
  CHECK(same(function(squared)(a), squared(a)));
}
