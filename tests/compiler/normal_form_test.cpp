// Equivalent spellings of a model reach like code, and agree with the interpreter.
#include <bench/models/equivalents.hpp>
#include <credence/credence.hpp>
#include <random>
#include <tests/support/testing.hpp>

namespace {

using RowTerms = std::function<Tensor(const Tensor&, const TensorMap&)>;

AnyModel model_of_terms(const RowTerms& terms, std::int64_t size) {
  return [=](Model& m, const TensorMap& d) {
    m.factor("f", terms(m.parameter("p", Support::real(), {size}), d));
  };
}

void check_density(const CompiledModel& model, const Tensor& point,
                   const ValueAndGradient<Tensor>& wanted) {
  std::vector<double> gradient(point.size());
  const double value = model.log_density()(point.data<double>(), gradient);
  CHECK(near(value, wanted.value, {1e-12, 1e-12}));
  if (!std::isfinite(value)) return;
  const double steepest = max(abs(wanted.gradient)).item<double>();
  CHECK(near(tensor(gradient), wanted.gradient, {.absolute = 1e-12 * (1 + steepest)}));
}

void check_terms(const CompiledModel& model, const RowTerms& terms, const Tensor& point,
                 const TensorMap& data) {
  check_density(model, point,
                value_and_grad([&](const Tensor& p) { return sum(terms(p, data)); })(point));
}

// The passes before differentiation are the same for both back ends, and this one starts sooner.
constexpr CompileOptions interpreted{.backend = Backend::interpreter};

// A chain of operations that move elements about, or add a few of them up.
Tensor rearranged(std::mt19937& random, Tensor x, const TensorMap& d) {
  for (int step = 0; step < 5; ++step) {
    const int axis = static_cast<int>(random() % 2);
    const std::int64_t size = x.shape(axis);
    switch (random() % 10) {
      case 0:
        x = transpose(x);
        break;
      case 1:
        x = flip(x, axis);
        break;
      case 2:
        x = slice(x, size > 2 ? 1 : 0, size, {.axis = axis, .step = size > 8 ? 2 : 1});
        break;
      case 3:
        x = reshape(x, {x.shape(1), x.shape(0)});
        break;
      case 4:
        x = concatenate({x, tanh(x)}, axis);
        break;
      case 5:
        x = size <= 8 ? sum(x, axis, {.keepdims = true}) : x * 0.5;
        break;
      case 6:
        x = x * (1 + slice(x, 0, 1, {.axis = axis}));
        break;
      default:
        x = take(x, remainder(d[random() % 2 == 0 ? "g" : "h"], size),
                 x.shape(0) >= x.shape(1) ? 0 : 1);
    }
  }
  return x;
}

}  // namespace

TEST_CASE("normal form: all spellings agree with eager code, on data that is bound anew") {
  const TensorMap data = equivalents::make_data(811, 2);
  const Tensor point = 0.3 * random_normal(Key(3), {equivalents::dimension});
  for (const equivalents::Family& family : equivalents::families()) {
    const auto wanted = value_and_grad([&](const Tensor& p) {
      return log_joint(family.spellings[0].model(), {{"p", p}}, data);
    })(point);
    for (const equivalents::Spelling& spelling : family.spellings) {
      CAPTURE(family.name, spelling.name);
      const AnyModel model = spelling.model();
      const CompiledModel bound =
          compile(model, equivalents::make_data(811, 1), interpreted).bind(data);
      const CompiledModel captured = compile([&](Model& m) { model(m, data); }, {}, interpreted);
      for (const CompiledModel& each : {bound, captured}) {
        check_density(each, point, wanted);
        if (family.reduces) CHECK(each.explain().optimized.find("[811") == std::string::npos);
      }
    }
  }
}

TEST_CASE("normal form: random indexing and short sums agree with eager code") {
  const TensorMap data = equivalents::make_data(150, 4);
  const Tensor point = 0.5 * random_normal(Key(5), {24});
  for (unsigned seed = 0; seed < 120; ++seed) {
    INFO("seed " << seed);
    const RowTerms terms = [seed](const Tensor& p, const TensorMap& d) {
      std::mt19937 random(seed);
      const Tensor x = rearranged(random, reshape(p, {12, 2})[d["g"]], d);
      const Tensor y = reshape(take(d["y"], remainder(arange(x.size()), 150)), x.shape());
      return seed % 3 == 0 ? square(x - y) : sin(seed % 3 == 1 ? x : x * y);
    };
    const AnyModel model = model_of_terms(terms, point.size());
    check_terms(seed % 2 == 0 ? compile(model, data, interpreted)
                              : compile([&](Model& m) { model(m, data); }, {}, interpreted),
                terms, point, data);
  }
}

TEST_CASE("normal form: data of another structure gets other code from the same trace") {
  int traces = 0;
  const RowTerms terms = [](const Tensor& p, const TensorMap& d) {
    return -d["w"] * softplus(matvec(d["x"], p)) - d["w"] * square(d["w"] - p[0]);
  };
  const AnyModel model = model_of_terms(terms, 8);
  const Tensor point = random_normal(Key(1), {8});
  const Tensor noise = random_normal(Key(2), {203, 8});
  const std::vector<TensorMap> sets{
      {{"x", one_hot(remainder(arange(203), 8), 8)}, {"w", ones({203})}},
      {{"x", noise}, {"w", abs(sum(noise, 1))}},
      {{"x", where(noise > 1.5, noise, 0)}, {"w", sum(noise, 1)}},
      {{"x", take(noise, remainder(arange(203), 30))}, {"w", -ones({203})}}};
  const CompiledModel first = compile(
      [&](Model& m, const TensorMap& d) {
        ++traces;
        model(m, d);
      },
      sets[0]);
  CHECK(first.explain().optimized.find("[203") == std::string::npos);
  for (int round = 0; round < 2; ++round) {
    for (const TensorMap& data : sets) {
      check_terms(first.bind(data), terms, point, data);
      CHECK(first.bind(data).explain().optimized ==
            compile(model, data, interpreted).explain().optimized);
    }
  }
  CHECK(traces == 1);
}

TEST_CASE("normal form: infinities, NaN and bad indices keep their meaning") {
  const Tensor g = remainder(arange(100), 5);
  const TensorMap data{{"g", g}, {"u", linspace(-1, 1, 100)}};
  using P = const Tensor&;
  using D = const TensorMap&;
  const std::vector<RowTerms> cases{
      [](P p, D d) { return tanh(matvec(one_hot(d["g"], 6), p) * d["u"]); },
      [](P p, D d) { return log(p[d["g"]]) * sin(p[0] * d["u"]); },
      [](P p, D d) { return -exp(p[d["g"]]); },
      [](P p, D d) { return -square(p[d["g"]] + p[remainder(arange(100), 3)] - d["u"]); },
      [](P p, D d) { return Normal(d["u"], p[d["g"]] * p[0]).log_prob(0.5); }};
  for (const RowTerms& terms : cases) {
    const CompiledModel model = compile(model_of_terms(terms, 6), data);
    for (const int place : {4, 5}) {  // the last is never read
      for (const double odd : {inf, -inf, not_a_number, -1.0}) {
        CAPTURE(&terms - cases.data(), place, odd);
        const Tensor point = where(arange(6) == place, odd, linspace(1, 2, 6));
        if (&terms == &cases.back() && place == 4) continue;  // eager code refuses such a scale
        const auto wanted = value_and_grad([&](P p) { return sum(terms(p, data)); })(point);
        std::vector<double> gradient(6);
        CHECK(near(model.log_density()(point.data<double>(), gradient), wanted.value));
        if (all(isfinite(wanted.gradient) && isfinite(wanted.value)).item<bool>()) {
          CHECK(near(tensor(gradient), wanted.gradient, {1e-12, 1e-12}));
        }
      }
    }
    CHECK_ERROR(ValueError, model.bind({{"g", g + 2}, {"u", data["u"]}}), "out of range");
  }
}
