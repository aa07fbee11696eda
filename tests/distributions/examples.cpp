#include <credence/credence.hpp>
#include <set>
#include <tests/distributions/examples.hpp>

namespace testing {

using namespace credence;

namespace {

using Entry = std::pair<std::string, Tensor>;
using Values = const TensorMap&;

Entry two(const char* name, double first, double second) { return {name, tensor({first, second})}; }

Tensor vectors() { return tensor({{0.5, -1.0, 0.3}, {2.0, 0.1, -0.6}}); }
Tensor sizes() { return tensor({{1.5, 0.8, 2.0}, {3.0, 1.2, 4.5}}); }
Tensor shares() { return tensor({{0.2, 0.5, 0.3}, {0.7, 0.1, 0.2}}); }
Tensor factors() {
  return tensor({{{1.2, 0., 0.}, {0.4, 0.9, 0.}, {-0.5, 0.3, 1.5}},
                 {{0.7, 0., 0.}, {-0.2, 1.1, 0.}, {0.6, 0.8, 0.9}}});
}
Tensor small_factors() { return tensor({{{1.2, 0.}, {0.4, 0.9}}, {{0.7, 0.}, {-0.5, 1.1}}}); }
Tensor covariances() { return matmul(factors(), matrix_transpose(factors())); }

std::vector<Example> scalar_examples() {
  const Entry loc = two("loc", 0.4, -1.5);
  const Entry scale = two("scale", 1.3, 0.6);
  const Entry narrow = two("scale", 0.2, 0.15);
  const Entry rate = two("rate", 0.7, 14);
  const Entry df = two("df", 9, 40);
  const Entry shape = two("concentration", 0.8, 6.5);
  const Entry large = two("concentration", 9, 15);
  const Entry first = two("concentration1", 2.5, 0.9);
  const Entry second = two("concentration0", 4, 1.3);
  const Entry low = two("low", -1, 2);
  const Entry high = two("high", 3, 7);
  const Entry probs = two("probs", 0.3, 0.75);
  const Entry logits = two("logits", -0.8, 0.4);
  const Entry count = two("total_count", 9, 120);
  return {
      {"Bernoulli", {probs}},
      {"Bernoulli", {logits}},
      {"Beta", {first, second}},
      {"BetaBinomial", {count, first, second}},
      {"Binomial", {count, probs}},
      {"Binomial", {count, logits}},
      {"Categorical", {{"probs", shares()}}},
      {"Cauchy", {loc, scale}},
      {"Chi", {two("df", 1.4, 30)}},
      {"Chi2", {two("df", 1.8, 30)}},
      {"Deterministic", {loc}},
      {"DiscreteUniform", {low, high}},
      {"Empirical", {{"samples", tensor({{0.5, 2.5, 0.5, -1.}, {3., 1.25, 7., 1.25}})}}},
      {"Exponential", {rate}},
      {"ExponentiallyModifiedGaussian", {loc, scale, rate}},
      {"FisherSnedecor", {two("df1", 3, 12), two("df2", 25, 18)}},
      {"Gamma", {shape, rate}},
      {"GeneralizedExtremeValue", {loc, scale, two("concentration", 0.1, -0.3)}},
      {"GeneralizedNormal", {loc, scale, two("power", 1.3, 5)}},
      {"GeneralizedPareto", {loc, scale, two("concentration", 0.1, -0.3)}},
      {"Geometric", {probs}},
      {"Gumbel", {loc, scale}},
      {"HalfCauchy", {scale}},
      {"HalfNormal", {scale}},
      {"HalfStudentT", {df, scale}},
      {"Hypergeometric",
       {two("population", 20, 900), two("successes", 2, 400), two("draws", 3, 650)}},
      {"InverseGamma", {large, scale}},
      {"InverseGaussian", {two("loc", 1.2, 0.4), shape}},
      {"Kumaraswamy", {first, second}},
      {"Laplace", {loc, scale}},
      {"Logistic", {loc, scale}},
      {"LogitNormal", {loc, scale}},
      {"LogLogistic", {loc, two("scale", 0.1, 0.12)}},
      {"LogNormal", {loc, narrow}},
      {"NegativeBinomial", {two("total_count", 0.8, 12.5), probs}},
      {"NegativeBinomial2", {two("mean", 3, 25), shape}},
      {"Normal", {loc, scale}},
      {"OrderedLogistic", {{"cutpoints", sort(vectors())}, loc}},
      {"Pareto", {large, scale}},
      {"Poisson", {rate}},
      {"Poisson", {two("log_rate", -1, 4)}},
      {"Rayleigh", {scale}},
      {"RelaxedBernoulli", {two("temperature", 0.9, 2), logits}},
      {"SinhArcsinhNormal", {loc, scale, two("skewness", 0.5, -1), two("tailweight", 1.2, 0.7)}},
      {"Skellam", {two("rate1", 0.7, 60), two("rate2", 2, 35)}},
      {"SkewNormal", {loc, scale, two("skewness", 4, -0.7)}},
      {"StudentT", {df, loc, scale}},
      {"Triangular", {low, high, two("peak", 0.2, 6)}},
      {"TruncatedNormal", {loc, scale, low, high}},
      {"Uniform", {low, high}},
      {"VonMises", {two("loc", 0.4, -2.9), shape}},
      {"Weibull", {shape, scale}},
      {"Zipf", {two("power", 6, 7.5)}}};
}

std::vector<Example> vector_examples() {
  const Entry loc{"loc", vectors()};
  const Entry factor{"scale_tril", factors()};
  const Entry count = two("total_count", 4, 3);
  const Entry df = two("df", 14, 20);
  const Entry eta = two("concentration", 1.3, 4);
  return {
      {"CholeskyLKJ", {eta}, [](Values p) { return CholeskyLKJ(3, p["concentration"]); }},
      {"Dirichlet", {{"concentration", sizes()}}},
      {"DirichletMultinomial", {count, {"concentration", sizes()}}},
      {"InverseWishart", {df, {"scale_tril", small_factors()}}},
      {"LKJ", {eta}, [](Values p) { return LKJ(3, p["concentration"]); }},
      {"LowRankMultivariateNormal",
       {loc, {"cov_factor", slice(factors(), 0, 2, {.axis = -1})}, {"cov_diag", sizes()}}},
      {"MatrixNormal",
       {{"loc", slice(factors(), 0, 2, {.axis = -1})},
        {"scale_row", factors()},
        {"scale_column", small_factors()}}},
      {"Multinomial", {count, {"probs", shares()}}},
      {"Multinomial", {count, {"logits", vectors()}}},
      {"MultivariateNormal", {loc, {"covariance", covariances()}}},
      {"MultivariateNormal", {loc, {"precision", covariances()}}},
      {"MultivariateNormalDiag", {loc, {"scale_diag", sizes()}}},
      {"MultivariateNormalTriL", {loc, factor}},
      {"MultivariateStudentT", {df, loc, factor}},
      {"OneHotCategorical", {{"logits", vectors()}}},
      {"RelaxedOneHotCategorical", {two("temperature", 0.9, 2), {"logits", vectors()}}},
      {"VonMisesFisher", {{"mean_direction", tensor({{0.6, 0., 0.8}, {-0.48, 0.6, 0.64}})}, eta}},
      {"Wishart", {two("df", 3.5, 9), {"scale_tril", small_factors()}}}};
}

std::vector<Example> compound_examples() {
  const Entry a = two("a", 1.6, 3);
  const Entry b = two("b", 0.9, 1.7);
  const Entry v{"v", vectors()};
  const Entry s{"s", sizes()};
  const Entry probs{"probs", shares()};
  return {
      {"CAR",
       {two("correlation", 0.7, -0.4), b, v},
       [](Values p) { return CAR(tensor({{0, 1}, {1, 2}}), {p["correlation"], p["b"], p["v"]}); }},
      {"Censored", {a, b}, [](Values p) { return Censored(Normal(p["a"], p["b"]), 1, 3.5); }},
      {"Censored", {a}, [](Values p) { return Censored(Poisson(p["a"]), 1, 4); }},
      {"GaussianProcess",
       {a, b, v},
       [](Values p) {
         const Kernel kernel = Kernel::matern(1.5, p["a"], p["b"]) + Kernel::linear(0.3, 0.2);
         return GaussianProcess(kernel, expand_dims(p["v"], -1), {.noise_variance = 0.2});
       }},
      {"HiddenMarkovModel",
       {probs, v, {"moves", factors()}},
       [](Values p) {
         const auto moves = Categorical::from_logits(stop_gradient(p["moves"]));
         return HiddenMarkovModel(Categorical(stop_gradient(p["probs"])), moves,
                                  Normal(p["v"], 0.8), 3);
       }},
      {"ICAR",
       {b},
       [](Values p) {
         return ICAR(tensor({{0, 1}, {1, 2}}), {.precision = p["b"], .scaled = true});
       }},
      {"InducingPointProcess",
       {a, b, v},
       [](Values p) {
         const Tensor inducing = astype(tensor({-0.7, 0.9}), p["v"].dtype());
         return InducingPointProcess(Kernel::rational_quadratic(p["a"], p["b"]),
                                     expand_dims(p["v"], -1), inducing, {.noise_variance = 0.2});
       }},
      {"KroneckerNormal",
       {b, {"root", small_factors()}},
       [](Values p) {
         const Tensor factor = matmul(p["root"], matrix_transpose(p["root"]));
         const Tensor identity = eye(2, factor.dtype());
         return KroneckerNormal(zeros({4}, factor.dtype()), {factor, identity}, {p["b"]});
       }},
      {"Independent", {v, s}, [](Values p) { return Independent(Logistic(p["v"], p["s"]), 1); }},
      {"LinearGaussianStateSpace",
       {{"matrix", small_factors()}, {"mean", tensor({{1., -1.}, {0.5, 2.}})}},
       [](Values p) {
         const auto like = [&](const Tensor& x) { return astype(x, p["mean"].dtype()); };
         return LinearGaussianStateSpace(
             {0.6 * p["matrix"], like(tensor({{0.3}, {0.7}})), like(tensor({{1., -0.5}})),
              like(tensor({{0.5}})), p["mean"], p["matrix"]},
             3);
       }},
      {"Masked", {a, b}, [](Values p) { return Masked(Gamma(p["a"], p["b"]), true); }},
      {"Mixture",
       {a, b},
       [](Values p) {
         const auto weights = Categorical::from_logits(stack({p["a"], 2 * p["b"]}, -1));
         return Mixture(weights, {Normal(-p["a"], p["b"]), Gamma(p["a"], 2)});
       }},
      {"MixtureSameFamily",
       {v, s},
       [](Values p) {
         return MixtureSameFamily(Categorical::from_logits(p["v"]), Normal(2 * p["v"], p["s"]));
       }},
      {"MixtureSameFamily",
       {probs, s},
       [](Values p) { return MixtureSameFamily(Categorical(p["probs"]), Poisson(p["s"])); }},
      {"MixtureSameFamily",
       {probs, {"loc", factors()}},
       [](Values p) {
         return MixtureSameFamily(Categorical(stop_gradient(p["probs"])),
                                  MultivariateNormalDiag(p["loc"], ones_like(p["loc"])));
       }},
      {"Sample", {a, b}, [](Values p) { return Sample(Gamma(p["a"], p["b"]), 3); }},
      {"SparseMultivariateNormal",
       {a, v},
       [](Values p) {
         const Tensor band = tensor({{2., -1., 0.}, {-1., 2., 0.5}, {0., 0.5, 1.}});
         return SparseMultivariateNormal(
             p["v"], p["a"] * SparseMatrix::from_dense(astype(band, p["a"].dtype())));
       }},
      {"TransformedDistribution",
       {a, b},
       [](Values p) {
         return TransformedDistribution(Gamma(p["a"], 2), Chain({Scale(-p["b"]), Log1p()}));
       }},
      {"TransformedDistribution",
       {a, b},
       [](Values p) {
         return TransformedDistribution(Normal(0, 1),
                                        Chain({Softplus(), Shift(p["a"]), Scale(p["b"])}));
       }},
      {"TransformedDistribution",
       {a},
       [](Values p) { return TransformedDistribution(Poisson(p["a"]), Scale(-0.25)); }},
      {"TransformedDistribution",
       {v, s},
       [](Values p) {
         return TransformedDistribution(MultivariateNormalDiag(p["v"], p["s"] / 3),
                                        SoftmaxCentered());
       }},
      {"Truncated", {a, b}, [](Values p) { return Truncated(Gamma(p["a"], 1), p["b"], 5); }},
      {"Truncated", {a}, [](Values p) { return Truncated(Poisson(p["a"]), 1, 5); }},
      {"ZeroInflated", {a, b}, [](Values p) { return ZeroInflated(Poisson(p["a"]), p["b"] / 4); }},
      {"ZeroInflated", {a, b}, [](Values p) { return ZeroInflated(Normal(p["b"], p["a"]), 0.3); }}};
}

}  // namespace

AnyDistribution Example::at(const TensorMap& values) const {
  return build ? build(values) : make_distribution(name, values);
}

TensorMap Example::member(int index) const {
  return tree_map([&](const Tensor& x) { return x[index]; }, parameters);
}

TensorMap Example::direction(const TensorMap& values) {
  static const std::set<std::string> fixed{"total_count", "population",     "successes", "draws",
                                           "samples",     "mean_direction", "moves"};
  const bool has_whole_ends =
      values.size() == 2 && values.contains("low") && values.contains("high");
  TensorMap change;
  for (const auto& [label, value] : values) {
    const bool moves =
        !fixed.contains(label) && !(label == "probs" && value.ndim() > 0) && !has_whole_ends;
    change.set(label, moves ? value * (0.3 - (0.17 * static_cast<double>(change.size())))
                            : zeros_like(value));
  }
  return change;
}

const std::vector<Example>& distribution_examples() {
  static const std::vector<Example> all = [] {
    std::vector<Example> examples = scalar_examples();
    for (const auto& more : {vector_examples(), compound_examples()}) {
      examples.insert(examples.end(), more.begin(), more.end());
    }
    return examples;
  }();
  return all;
}

}  // namespace testing
