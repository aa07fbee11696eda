#include <cmath>
#include <credence/credence.hpp>
#include <numbers>
#include <sstream>
#include <tests/support/testing.hpp>

using namespace credence::stats;

namespace {

using Named = const TensorMap&;

// A user's distribution, with a constraint of its own and no cdf.
class ShiftedLomax final : public Distribution {
 public:
  explicit ShiftedLomax(const Parameter& power)
      : Distribution("ShiftedLomax",
                     {{"power", power, {"exceed 1.", [](const Tensor& x) { return x > 1; }}}}) {}
  Support support() const override { return Support::positive(); }

 private:
  Tensor do_log_prob(const Tensor& x) const override {
    return log(parameter("power") - 1) - (parameter("power") * log1p(x));
  }
  Tensor do_sample(const Key& key, const Shape& whole) const override {
    return expm1(-log(random_uniform(key, whole)) / (parameter("power") - 1));
  }
};

// A user's geometric distribution, without a cdf.
class Failures final : public Distribution {
 public:
  explicit Failures(const Parameter& chance)
      : Distribution("Failures", {{"chance", chance, Constraint::probability}}) {}
  Support support() const override { return Support::integers(0, inf); }

 private:
  Tensor do_log_prob(const Tensor& x) const override {
    return log(parameter("chance")) + (x * log1p(-parameter("chance")));
  }
  Tensor do_sample(const Key& key, const Shape& whole) const override {
    return floor(log(random_uniform(key, whole)) / log1p(-parameter("chance")));
  }
};

// Where the expected information has a closed form, it equals the observed one at the estimate.
Verdict estimates(const DistributionFit& fit, const std::string& name, const Tensor& value,
                  const Tensor& error, double tolerance = 1e-6) {
  const Verdict place =
      near((fit.parameters[name] - value) / error, zeros_like(error), {0, tolerance});
  return place ? near(fit.standard_error(name), error, {tolerance}) : place;
}

}  // namespace

TEST_CASE("a normal fit has its closed form at any location and scale, from any start") {
  const Tensor unit = random_normal(Key(1), {100});
  const ParametricFamily far([](Named p) { return Normal(p["loc"], p["scale"]); },
                             {{"loc", 0}, {"scale", 1}});
  for (const auto& [shift, size] : std::vector<std::pair<double, double>>{
           {0, 1}, {1e9, 1}, {-1e6, 1e-3}, {0, 1e-200}, {3e200, 1e200}}) {
    CAPTURE(shift, size);
    const Tensor x = shift + (size * unit);
    const Tensor rounded = (x - shift) / size;
    const Tensor scale = size * sqrt(var(rounded));
    for (const ParametricFamily& family : {ParametricFamily("Normal"), far}) {
      const DistributionFit fit = fit_distribution(x, family);
      CHECK(estimates(fit, "loc", shift + (size * mean(rounded)), scale / 10, 1e-5));
      CHECK(estimates(fit, "scale", scale, scale / std::sqrt(200), 1e-5));
      const Tensor best = -50 * (1 + std::log(2 * std::numbers::pi) + (2 * log(scale)));
      CHECK(near(fit.log_likelihood, best, {1e-11}));
      CHECK(near(fit.aic, 4 - (2 * best), {1e-11}));
    }
  }
}

TEST_CASE("a gamma fit solves the likelihood equations, and inverts the information") {
  for (const auto& [shape, unit] : {std::pair(0.1, 1e-30), {2.5, 1.0}, {1e5, 1e30}}) {
    CAPTURE(shape);
    const Tensor x = Gamma(shape, unit).sample(Key(2), {200});
    const DistributionFit fit = fit_distribution(x, "Gamma");
    const Tensor a = fit.parameters["concentration"];
    const Tensor b = fit.parameters["rate"];
    CHECK(near(a / b, mean(x), {1e-10}));
    CHECK(near(log(a) - digamma(a), -mean(log(x / mean(x))), {1e-7}));
    const Tensor trigamma = grad([](const Tensor& t) { return digamma(t); })(a);
    const Tensor wanted = reshape(stack({a, b, b, b * b * trigamma}), {2, 2});
    CHECK(near(fit.covariance(), wanted / (200 * ((a * trigamma) - 1)), {1e-6}));
    CHECK(near(fit.covariance("concentration", "rate"), fit.covariance()[0][1]));
  }
}

TEST_CASE("fits take fixed parameters, counts, covariates and a user's distribution") {
  const Tensor counts = astype(Binomial(12, 0.3).sample(Key(3), {50}), DType::int64);
  const DistributionFit binomial =
      fit_distribution(counts, "Binomial", {.fixed = {{"total_count", 12}}});
  const Tensor p = mean(counts) / 12;
  CHECK(estimates(binomial, "probs", p, sqrt(p * (1 - p) / 600)));
  CHECK(binomial.free_parameters == 1);
  CHECK_ERROR(ValueError, binomial.standard_error("total_count"), "was fixed");
  std::ostringstream text;
  text << binomial;
  CHECK(mentions(text.str(),
                 {"Binomial: log likelihood", "standard error", "total_count 12, fixed"}));

  const Tensor x = ShiftedLomax(3).sample(Key(4), {80});
  const ParametricFamily lomax([](Named q) { return ShiftedLomax(q["power"]); }, {{"power", 50}});
  const Tensor excess = 1 / mean(log1p(x));
  for (const bool compiles : {true, false}) {
    CHECK(estimates(fit_distribution(x, lomax, {.compile = compiles}), "power", 1 + excess,
                    excess / std::sqrt(80)));
  }
  CHECK(near(fit_distribution(x, lomax, {.fixed = {{"power", 3}}}).aic,
             -2 * sum(ShiftedLomax(3).log_prob(x))));

  const Tensor year = linspace(2000, 2020, 40);
  const Tensor y = (0.5 * year) + random_normal(Key(5), {40});
  const DistributionFit line = fit_distribution(
      y, {[&](Named q) { return Normal(q["a"] + (q["b"] * year), sqrt(q["variance"])); },
          {{"a", 0}, {"b", 0}, {"variance", 1}}});
  const Tensor t = year - mean(year);
  const Tensor slope = sum(t * y) / sum(t * t);
  const Tensor variance = var(y - (slope * t));
  CHECK(estimates(line, "b", slope, sqrt(variance / sum(t * t))));
  CHECK(estimates(line, "variance", variance, variance / std::sqrt(20)));
}

TEST_CASE("fits keep to a simplex, a covariance, its factor and a sphere") {
  const Tensor classes = Categorical(tensor({0.2, 0.5, 0.3})).sample(Key(6), {300});
  const Tensor p = mean(one_hot(classes, 3), 0);
  const DistributionFit shares = fit_distribution(
      classes, {[](Named q) { return Categorical(q["p"]); }, {{"p", tensor({0.8, 0.1, 0.1})}}});
  CHECK(estimates(shares, "p", p, sqrt(p * (1 - p) / 300)));
  CHECK(near(shares.covariance(), ((eye(3) * p) - (expand_dims(p, 1) * p)) / 300, {1e-6}));
  CHECK(shares.free_parameters == 2);

  const Tensor x =
      MultivariateNormal(tensor({1., -2.}), tensor({{2., 1.}, {1., 3.}})).sample(Key(7), {60}) *
      tensor({1e-6, 1e6});
  const Tensor s = matmul(transpose(x - mean(x, 0)), x - mean(x, 0)) / 60;
  const DistributionFit normal = fit_distribution(x, "MultivariateNormal");
  CHECK(estimates(normal, "loc", mean(x, 0), sqrt(diagonal(s) / 60)));
  CHECK(estimates(normal, "covariance", s,
                  sqrt((square(s) + (expand_dims(diagonal(s), 1) * diagonal(s))) / 60)));
  CHECK(normal.free_parameters == 5);
  CHECK(near(fit_distribution(x, "MultivariateNormalTriL").parameters["scale_tril"], cholesky(s),
             {1e-8}));

  const Tensor u = VonMisesFisher(tensor({0.6, 0., -0.8}), 5).sample(Key(8), {100});
  const Tensor length = sqrt(sum(square(sum(u, 0))));
  const Tensor axis = sum(u, 0) / length;
  const DistributionFit sphere = fit_distribution(u, "VonMisesFisher");
  CHECK(estimates(sphere, "mean_direction", axis,
                  sqrt((1 - square(axis)) / (length * sphere.parameters["concentration"]))));
}

TEST_CASE("an end of the support, a boundary or a kink gives the estimate but no false error") {
  for (const double shift : {0.0, -1e9}) {
    const Tensor x = shift + random_uniform(Key(9), {50});
    const DistributionFit uniform = fit_distribution(
        x, {[](Named p) { return Uniform(p["low"], p["high"]); }, {{"low", 5}, {"high", 6}}});
    CHECK(near(uniform.parameters["low"], min(x), {0}));
    CHECK(near(uniform.parameters["high"], max(x), {0}));
    CHECK_ERROR(ValueError, uniform.standard_error("low"), "end of the support");
    CHECK_ERROR(ValueError, uniform.covariance(), "end of the support");
  }
  const Tensor x = Pareto(2, 1e-8).sample(Key(10), {100});
  const DistributionFit pareto = fit_distribution(x, "Pareto");
  const Tensor a = 1 / mean(log(x / min(x)));
  CHECK(near(pareto.parameters["scale"], min(x), {0}));
  CHECK(estimates(pareto, "concentration", a, a / 10));
  CHECK(!pareto.has_standard_error("scale"));

  const DistributionFit none = fit_distribution(zeros({20}), "Poisson");
  CHECK(near(none.parameters["rate"], 0.0, {0, 1e-300}));
  CHECK_ERROR(ValueError, none.standard_error("rate"), "boundary");
  const DistributionFit inflated =
      fit_distribution(tensor({1, 2, 3, 1, 2, 4, 2, 1}),
                       {[](Named p) { return ZeroInflated(Poisson(p["rate"]), p["zero"]); },
                        {{"rate", 1}, {"zero", 0.5}}});
  CHECK(near(inflated.parameters["zero"], 0.0, {0, 1e-300}));
  CHECK(near(inflated.parameters["rate"], 2.0, {1e-9}));
  CHECK_ERROR(ValueError, inflated.standard_error("rate"), "zero is on the boundary");

  for (const int n : {50, 51}) {
    const Tensor y = Laplace(3, 2).sample(Key(11), {n});
    const DistributionFit laplace = fit_distribution(y, "Laplace");
    const Tensor deviation = mean(abs(y - quantile(y, 0.5)));
    CHECK(near(mean(abs(y - laplace.parameters["loc"])), deviation, {1e-12}));
    CHECK(near(laplace.parameters["scale"], deviation, {1e-9}));
    CHECK_ERROR(ValueError, laplace.standard_error("loc"), "not smooth");
  }

  // The extreme value distribution is regular only for a shape above -1/2.
  const auto extremes = [](double shape) {
    return fit_distribution(GeneralizedExtremeValue(0, 1, shape).sample(Key(12), {400}),
                            "GeneralizedExtremeValue");
  };
  CHECK(extremes(-0.2).has_standard_error("concentration"));
  CHECK_ERROR(ValueError, extremes(-0.7).standard_error("concentration"), "too steep");
}

TEST_CASE("a triangle's peak goes to the best of all observations") {
  const ParametricFamily triangle([](Named p) { return Triangular(0, 1, p["peak"]); },
                                  {{"peak", 0.5}});
  for (int seed = 0; seed < 12; ++seed) {
    const Tensor x = Triangular(0, 1, 0.3).sample(Key(seed), {30});
    CHECK(near(fit_distribution(x, triangle).log_likelihood,
               max(sum(Triangular(0, 1, expand_dims(x, 1)).log_prob(x), 1)), {1e-9}));
  }
}

TEST_CASE("a negative binomial fit exists just where the counts are overdispersed") {
  for (int seed = 0; seed < 8; ++seed) {
    CAPTURE(seed);
    const Tensor x = Poisson(6).sample(Key(seed), {300});
    const double excess = ((var(x) / mean(x)) - 1).item<double>();
    if (excess < 0) CHECK_ERROR(ValueError, fit_distribution(x, "NegativeBinomial"), "determine");
    if (excess < 0.02) continue;
    // Two forms of one family must agree.
    const DistributionFit other = fit_distribution(x, "NegativeBinomial2");
    CHECK(estimates(fit_distribution(x, "NegativeBinomial"), "total_count",
                    other.parameters["concentration"], other.standard_error("concentration"),
                    0.01));
  }
}

TEST_CASE("a likelihood without one maximum is an error") {
  const Tensor x = random_normal(Key(13), {40});
  for (const char* name : {"Normal", "Uniform"}) {
    CHECK_ERROR(ValueError, fit_distribution(full({5}, 0.3), name), "unbounded");
  }
  CHECK_ERROR(ValueError, fit_distribution(zeros({5}), "Exponential"), "unbounded");
  CHECK_THROWS_AS(fit_distribution(full({5}, 0.3), "Gamma"), ValueError);
  const auto fit_with = [&](const ParametricFamily::Builder& build) {
    return fit_distribution(x, {build, {{"a", 0.5}, {"b", 4}}});
  };
  CHECK_ERROR(ValueError, fit_with([](Named p) { return Normal(p["a"] + p["b"], 1); }),
              "determine");
  CHECK_ERROR(ValueError, fit_with([](Named p) { return Normal(0, p["a"] * p["b"]); }),
              "determine");
  CHECK_ERROR(ValueError, fit_with([](Named p) { return Normal(p["a"], 1); }), "determine b");
  CHECK_ERROR(ValueError,
              fit_with([](Named p) { return Uniform(p["a"] - p["b"], p["a"] + p["b"]); }),
              "parameter of its own");
  CHECK_ERROR(ValueError, fit_distribution(linspace(0, 1, 50), "StudentT"), "determine df");
  CHECK_ERROR(ValueError, fit_distribution(tensor({2, 3, 3, 4, 3, 2, 4}), "NegativeBinomial2"),
              "determine concentration");
  const ParametricFamily logistic(
      [&](Named p) { return Bernoulli::from_logits(p["a"] + (p["b"] * x)); }, {{"a", 0}, {"b", 0}});
  CHECK_ERROR(ValueError, fit_distribution(x > 0.2, logistic), "determine");
}

TEST_CASE("fit_distribution refuses bad input") {
  const Tensor x = tensor({1., 2., 4.});
  CHECK_ERROR(ValueError, fit_distribution(tensor({1., not_a_number}), "Normal"), "x[1] is NaN");
  CHECK_ERROR(ValueError, fit_distribution(Tensor(), "Normal"), "too few");
  CHECK_ERROR(ValueError, fit_distribution(tensor({1., -2., 3.}), "Gamma"), "x[1] is -2");
  CHECK_ERROR(ValueError, fit_distribution(x, "Gauss"), "no automatic start", "Normal");
  CHECK_ERROR(TypeError, fit_distribution(x, "Binomial"), "total_count");
  CHECK_ERROR(ShapeError, fit_distribution(x, "Dirichlet"), "row");
  const ParametricFamily binomial([](Named p) { return Binomial(p["n"], p["p"]); },
                                  {{"n", 9}, {"p", 0.5}});
  CHECK_ERROR(TypeError, fit_distribution(x, binomial), "'n' must be a whole number");
  CHECK_ERROR(ValueError, fit_distribution(x, binomial, {.fixed = {{"m", 9}}}), "fixed names 'm'");
  CHECK_ERROR(ShapeError, fit_distribution(x, binomial, {.fixed = {{"n", full({2, 1}, 9)}}}),
              "batch");
}

TEST_CASE("the bootstrap of a fitted normal agrees with the published null distribution") {
  // D'Agostino and Stephens's formula for the p-value of A^2, where that is above 0.6.
  const Tensor y = Gamma(3.5, 1).quantile((arange(60) + 0.5) / 60);
  const TestResult result = goodness_of_fit(y, "Normal", Key(1), {.resamples = 9999});
  CHECK(
      near(result.statistic, anderson_darling(y, Normal(mean(y), sqrt(var(y)))).statistic, {1e-8}));
  const double sample_form =
      anderson_darling(y, Normal(mean(y), sqrt(var(y, 0, {.ddof = 1})))).statistic;
  const double a = sample_form * (1 + (0.75 / 60) + (2.25 / 3600));
  REQUIRE(a > 0.6);
  const double p = std::exp(1.2937 - (5.709 * a) + (0.0186 * a * a));
  CHECK(near(result.p_value, p, {0.1, 4 * std::sqrt(p / 9999)}));

  const Normal fitted(mean(y), sqrt(var(y)));
  const auto statistic_of = [&](FitStatistic kind) {
    return goodness_of_fit(y, "Normal", Key(1), {.statistic = kind, .resamples = 9}).statistic;
  };
  CHECK(near(statistic_of(FitStatistic::kolmogorov_smirnov), ks_test(y, fitted).statistic, {1e-8}));
  CHECK(near(statistic_of(FitStatistic::cramer_von_mises), cramer_von_mises(y, fitted).statistic,
             {1e-8}));
}

TEST_CASE("tests of fitted families reject at their level") {
  // Half of the p-values should be at most 1/2 and a tenth at most 1/10, within 3.5 deviations.
  const auto check_level = [](int runs, const std::function<TestResult(const Key&)>& test) {
    std::vector<double> p_values;
    for (int i = 0; i < runs; ++i) p_values.push_back(test(Key(i)).p_value);
    for (const double level : {0.1, 0.5}) {
      CHECK(near(mean(tensor(p_values) <= level), level,
                 {0, 3.5 * std::sqrt(level * (1 - level) / runs)}));
    }
  };
  for (const AnyDistribution& truth :
       std::vector<AnyDistribution>{Gamma(2, 3), Uniform(1, 4), Poisson(4)}) {
    CAPTURE(truth.name());
    check_level(60, [&](const Key& key) {
      return goodness_of_fit(truth.sample(key, {30}), truth.name(), key.fold_in(1),
                             {.resamples = 19});
    });
  }
  check_level(200, [](const Key& key) {
    return chi_square_fit(Geometric(0.2).sample(key, {200}), Geometric(0.2));
  });
  check_level(100, [](const Key& key) {
    return chi_square_fit(Poisson(0.8).sample(key, {200}), "Poisson");
  });
}

TEST_CASE("tests of fitted families find the wrong family") {
  CHECK(goodness_of_fit(LogNormal(0, 1).sample(Key(1), {300}), "Gamma", Key(2), {.resamples = 99})
            .p_value == 0.01);
  CHECK(goodness_of_fit(Beta(2, 2).sample(Key(1), {300}), "Uniform", Key(2), {.resamples = 99})
            .p_value == 0.01);
  const Tensor counts = NegativeBinomial2(5, 3).sample(Key(3), {300});
  CHECK(goodness_of_fit(counts, "Poisson", Key(2), {.resamples = 99}).p_value == 0.01);
  CHECK(chi_square_fit(counts, "Poisson").p_value < 1e-6);
  CHECK(chi_square_fit(counts, "NegativeBinomial2").p_value > 0.01);
  CHECK(chi_square_fit(tensor({0, 1, 2, 3, 0, 1, 2, 2, 1, 1, 0, 7}), Binomial(1, 0.5)).p_value ==
        0);
}

TEST_CASE("chi_square_fit chooses its bins, and counts its degrees of freedom") {
  const Tensor die = DiscreteUniform(1, 6).sample(Key(4), {600});
  const TestResult fair = chi_square_fit(die, DiscreteUniform(1, 6));
  CHECK(fair.df == 5);
  CHECK(near(fair.p_value, chi_square(sum(one_hot(die - 1, 6), 0)).p_value, {1e-10}));

  // With a bin for each value, the fit is that of the bins, and the statistic is Pearson's.
  const Tensor x = Binomial(3, 0.45).sample(Key(5), {400});
  const TestResult fitted = chi_square_fit(x, "Binomial", {.fixed = {{"total_count", 3}}});
  const TestResult wanted = chi_square(sum(one_hot(x, 4), 0),
                                       400 * Binomial(3, mean(x) / 3).prob(arange(4)), {.ddof = 1});
  CHECK(fitted.df == 2);
  CHECK(near(fitted.p_value, wanted.p_value, {1e-8}));

  const Tensor waits = Failures(0.05).sample(Key(6), {500});
  const ParametricFamily own([](Named p) { return Failures(p["chance"]); }, {{"chance", 0.5}});
  CHECK(
      near(chi_square_fit(waits, own).p_value, chi_square_fit(waits, "Geometric").p_value, {1e-8}));
}

TEST_CASE("tests of fitted families refuse degenerate input") {
  const Tensor coin = Bernoulli(0.4).sample(Key(6), {100});
  CHECK_ERROR(ValueError, chi_square_fit(coin, "Bernoulli"), "no degrees of freedom");
  CHECK_ERROR(ValueError, chi_square_fit(tensor({1, 2, 3}), Poisson(2)), "no degrees of freedom");
  CHECK_ERROR(ValueError, chi_square_fit(coin + 0.5, Poisson(2)), "whole number");
  CHECK_ERROR(TypeError, chi_square_fit(coin, "Normal"), "goodness_of_fit");
  CHECK_ERROR(ValueError, goodness_of_fit(coin, "Bernoulli", Key(1), {.resamples = 19}), "exactly");
  CHECK_ERROR(ValueError, goodness_of_fit(ones({9}), "Poisson", Key(1)), "constant");
  CHECK_ERROR(ValueError, goodness_of_fit(tensor({1., 2.}), "Normal", Key(1)), "too few");
  CHECK_ERROR(ValueError, goodness_of_fit(coin, "Normal", Key(1), {.resamples = 0}), "resamples");
  const ParametricFamily lomax([](Named p) { return ShiftedLomax(p["power"]); }, {{"power", 2}});
  CHECK_ERROR(TypeError, goodness_of_fit(coin, lomax, Key(1)), "cdf");
}

TEST_CASE("goodness_of_fit counts values that pile up on an end of the support") {
  const Tensor even = linspace(0., 1., 30);
  const auto test = [](const Tensor& x, FitStatistic kind) {
    return goodness_of_fit(x, "Uniform", Key(1), {.statistic = kind, .resamples = 99});
  };
  for (const FitStatistic kind : {FitStatistic::anderson_darling, FitStatistic::cramer_von_mises,
                                  FitStatistic::kolmogorov_smirnov}) {
    CHECK(test(round(even), kind).p_value == 0.01);
    CHECK(test(concatenate({zeros({30}), even}), kind).p_value == 0.01);
    CHECK(test(concatenate({ones({30}), even}), kind).p_value == 0.01);
    CHECK(test(round(20 * even), kind).p_value > 0.5);
    CHECK(test(concatenate({tensor({0., 1.}), even}), kind).p_value > 0.5);
  }
  // Without one of each, 14 of the 28 values lie where the cdf is 0.
  CHECK(near(test(round(even), FitStatistic::kolmogorov_smirnov).statistic, 0.5));
}

TEST_CASE("a family that hides a parameter from the gradient is refused") {
  const Tensor x = Normal(3, 2).sample(Key(1), {50});
  const auto wholly = [](Named p) { return Normal(p["a"].item<double>(), 1); };
  const auto partly = [](Named p) { return Normal(p["a"], std::abs(p["a"].item<double>()) / 4); };
  CHECK_ERROR(ValueError, fit_distribution(x, {wholly, {{"a", 1}}}, {.compile = false}), "with a",
              "gradient");
  CHECK_ERROR(ValueError, fit_distribution(x, {partly, {{"a", 1}}}, {.compile = false}), "with a",
              "gradient");
  const auto branching = [](Named p) {
    return Normal(p["a"].item<double>() < 0 ? -p["a"] : p["a"], 1);
  };
  CHECK(near(fit_distribution(x, {branching, {{"a", 1}}}, {.compile = false}).parameters["a"],
             mean(x), {1e-9}));
}
