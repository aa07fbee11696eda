#include <credence/bijectors/parameters/by_name.hpp>
#include <credence/bijectors/parameters/event_shapes.hpp>
#include <credence/distributions/catalogue.hpp>

namespace credence {
namespace {

using Given = const detail::BoundArguments&;
using Held = std::shared_ptr<const Distribution>;

template <class D, std::size_t N>
AnyDistribution built(Given a) {
  return [&]<std::size_t... I>(std::index_sequence<I...>) {
    return D(a[I]...);
  }(std::make_index_sequence<N>());
}

template <class D, std::size_t N>
AnyDistribution from_logits(Given a) {
  return [&]<std::size_t... I>(std::index_sequence<I...>) {
    return D::from_logits(a[I]...);
  }(std::make_index_sequence<N>());
}

AnyDistribution part_of(Given a, std::size_t i) {
  return AnyDistribution(a.get<Held>(i, "a Distribution"));
}

std::vector<AnyDistribution> parts_of(Given a, std::size_t i) {
  const std::vector<Held> held = a.list<Held>(i, "a Distribution");
  return std::vector<AnyDistribution>(held.begin(), held.end());
}

AnyDistribution make_transformed(Given a) {
  const AnyDistribution base = part_of(a, 0);  // first, so that a mistake here is the one reported
  return TransformedDistribution(base, a.bijector(1));
}

AnyDistribution make_sparse_normal(Given a) {
  const Shape event = detail::vector_event("SparseMultivariateNormal", "loc", a[0]);
  return SparseMultivariateNormal(a[0], {a.tensor(1), a.tensor(2), 0, event + event}, a[3]);
}

std::optional<std::int64_t> size_if_given(Given a, std::size_t i) {
  return a.has(i) ? std::optional<std::int64_t>(a.integer(i)) : std::nullopt;
}

const detail::Catalogue<AnyDistribution>& all_distributions() {
  using Any = AnyDistribution;
  static const detail::Catalogue<AnyDistribution> catalogue{
      {"Bernoulli", {"probs"}, built<Bernoulli, 1>},
      {"Bernoulli", {"logits"}, from_logits<Bernoulli, 1>},
      {"Beta", {"concentration1", "concentration0"}, built<Beta, 2>},
      {"BetaBinomial", {"total_count", "concentration1", "concentration0"}, built<BetaBinomial, 3>},
      {"Binomial", {"total_count", "probs"}, built<Binomial, 2>},
      {"Binomial", {"total_count", "logits"}, from_logits<Binomial, 2>},
      {"CAR",
       {"edges", "correlation", "precision?", "loc?", "size?"},
       [](Given a) -> Any {
         return CAR(a.tensor(0), {a[1], a.value_or(2, 1), a.value_or(3, 0), size_if_given(a, 4)});
       }},
      {"Categorical", {"probs"}, built<Categorical, 1>},
      {"Categorical", {"logits"}, from_logits<Categorical, 1>},
      {"Cauchy", {"loc", "scale"}, built<Cauchy, 2>},
      {"Censored",
       {"distribution", "low", "high"},
       [](Given a) -> Any { return Censored(part_of(a, 0), a[1], a[2]); }},
      {"Chi", {"df"}, built<Chi, 1>},
      {"Chi2", {"df"}, built<Chi2, 1>},
      {"CholeskyLKJ",
       {"dimension", "concentration"},
       [](Given a) -> Any { return CholeskyLKJ(a.integer(0), a[1]); }},
      {"Deterministic", {"loc"}, built<Deterministic, 1>},
      {"Dirichlet", {"concentration"}, built<Dirichlet, 1>},
      {"DirichletMultinomial", {"total_count", "concentration"}, built<DirichletMultinomial, 2>},
      {"DiscreteUniform", {"low", "high"}, built<DiscreteUniform, 2>},
      {"Empirical",
       {"samples", "event_ndims?"},
       [](Given a) -> Any { return Empirical(a[0], a.has(1) ? a.integer(1) : 0); }},
      {"Exponential", {"rate"}, built<Exponential, 1>},
      {"ExponentiallyModifiedGaussian",
       {"loc", "scale", "rate"},
       built<ExponentiallyModifiedGaussian, 3>},
      {"FisherSnedecor", {"df1", "df2"}, built<FisherSnedecor, 2>},
      {"Gamma", {"concentration", "rate"}, built<Gamma, 2>},
      {"GaussianProcess",
       {"kernel", "index_points", "noise_variance?", "jitter?"},
       [](Given a) -> Any {
         GaussianProcessOptions options{.noise_variance = a.value_or(2, 0)};
         if (a.has(3)) options.jitter = a[3];
         return GaussianProcess(a.get<Kernel>(0, "a Kernel"), a[1], options);
       }},
      {"GeneralizedExtremeValue",
       {"loc", "scale", "concentration"},
       built<GeneralizedExtremeValue, 3>},
      {"GeneralizedNormal", {"loc", "scale", "power"}, built<GeneralizedNormal, 3>},
      {"GeneralizedPareto", {"loc", "scale", "concentration"}, built<GeneralizedPareto, 3>},
      {"Geometric", {"probs"}, built<Geometric, 1>},
      {"Geometric", {"logits"}, from_logits<Geometric, 1>},
      {"Gumbel", {"loc", "scale"}, built<Gumbel, 2>},
      {"HalfCauchy", {"scale"}, built<HalfCauchy, 1>},
      {"HalfNormal", {"scale"}, built<HalfNormal, 1>},
      {"HalfStudentT", {"df", "scale"}, built<HalfStudentT, 2>},
      {"HiddenMarkovModel",
       {"initial_distribution", "transition_distribution", "observation_distribution", "num_steps"},
       [](Given a) -> Any {
         return HiddenMarkovModel(part_of(a, 0), part_of(a, 1), part_of(a, 2), a.integer(3));
       }},
      {"Hypergeometric", {"population", "successes", "draws"}, built<Hypergeometric, 3>},
      {"ICAR",
       {"edges", "precision?", "scaled?", "size?"},
       [](Given a) -> Any {
         const bool scaled = a.value_or(2, false).read().item<bool>();
         return ICAR(a.tensor(0), {a.value_or(1, 1), scaled, size_if_given(a, 3)});
       }},
      {"Independent",
       {"distribution", "reinterpreted_batch_ndims"},
       [](Given a) -> Any { return Independent(part_of(a, 0), a.integer(1)); }},
      {"InducingPointProcess",
       {"kernel", "index_points", "inducing_points", "noise_variance"},
       [](Given a) -> Any {
         return InducingPointProcess(a.get<Kernel>(0, "a Kernel"), a[1], a[2], {a[3]});
       }},
      {"InverseGamma", {"concentration", "scale"}, built<InverseGamma, 2>},
      {"InverseGaussian", {"loc", "concentration"}, built<InverseGaussian, 2>},
      {"InverseWishart", {"df", "scale_tril"}, built<InverseWishart, 2>},
      {"KroneckerNormal",
       {"loc", "factors", "noise_variance?"},
       [](Given a) -> Any {
         return KroneckerNormal(a[0], a.list<Parameter>(1, "a Tensor"), {a.value_or(2, 0)});
       }},
      {"Kumaraswamy", {"concentration1", "concentration0"}, built<Kumaraswamy, 2>},
      {"Laplace", {"loc", "scale"}, built<Laplace, 2>},
      {"LinearGaussianStateSpace",
       {"transition_matrix", "transition_scale", "observation_matrix", "observation_scale",
        "initial_mean", "initial_scale", "num_steps"},
       [](Given a) -> Any {
         return LinearGaussianStateSpace({a[0], a[1], a[2], a[3], a[4], a[5]}, a.integer(6));
       }},
      {"LKJ",
       {"dimension", "concentration"},
       [](Given a) -> Any { return LKJ(a.integer(0), a[1]); }},
      {"Logistic", {"loc", "scale"}, built<Logistic, 2>},
      {"LogitNormal", {"loc", "scale"}, built<LogitNormal, 2>},
      {"LogLogistic", {"loc", "scale"}, built<LogLogistic, 2>},
      {"LogNormal", {"loc", "scale"}, built<LogNormal, 2>},
      {"LowRankMultivariateNormal",
       {"loc", "cov_factor", "cov_diag"},
       built<LowRankMultivariateNormal, 3>},
      {"Masked",
       {"distribution", "mask"},
       [](Given a) -> Any { return Masked(part_of(a, 0), a.tensor(1)); }},
      {"MatrixNormal", {"loc", "scale_row", "scale_column"}, built<MatrixNormal, 3>},
      {"Mixture",
       {"mixture_distribution", "components"},
       [](Given a) -> Any { return Mixture(part_of(a, 0), parts_of(a, 1)); }},
      {"MixtureSameFamily",
       {"mixture_distribution", "components"},
       [](Given a) -> Any { return MixtureSameFamily(part_of(a, 0), part_of(a, 1)); }},
      {"Multinomial", {"total_count", "probs"}, built<Multinomial, 2>},
      {"Multinomial", {"total_count", "logits"}, from_logits<Multinomial, 2>},
      {"MultivariateNormal", {"loc", "covariance"}, built<MultivariateNormal, 2>},
      {"MultivariateNormal",
       {"loc", "precision"},
       [](Given a) -> Any { return MultivariateNormal::from_precision(a[0], a[1]); }},
      {"MultivariateNormalDiag", {"loc", "scale_diag"}, built<MultivariateNormalDiag, 2>},
      {"MultivariateNormalTriL", {"loc", "scale_tril"}, built<MultivariateNormalTriL, 2>},
      {"MultivariateStudentT", {"df", "loc", "scale_tril"}, built<MultivariateStudentT, 3>},
      {"NegativeBinomial", {"total_count", "probs"}, built<NegativeBinomial, 2>},
      {"NegativeBinomial", {"total_count", "logits"}, from_logits<NegativeBinomial, 2>},
      {"NegativeBinomial2", {"mean", "concentration"}, built<NegativeBinomial2, 2>},
      {"Normal", {"loc", "scale"}, built<Normal, 2>},
      {"OneHotCategorical", {"probs"}, built<OneHotCategorical, 1>},
      {"OneHotCategorical", {"logits"}, from_logits<OneHotCategorical, 1>},
      {"OrderedLogistic", {"cutpoints", "loc"}, built<OrderedLogistic, 2>},
      {"Pareto", {"concentration", "scale"}, built<Pareto, 2>},
      {"Poisson", {"rate"}, built<Poisson, 1>},
      {"Poisson", {"log_rate"}, [](Given a) -> Any { return Poisson::from_log_rate(a[0]); }},
      {"Rayleigh", {"scale"}, built<Rayleigh, 1>},
      {"RelaxedBernoulli", {"temperature", "probs"}, built<RelaxedBernoulli, 2>},
      {"RelaxedBernoulli", {"temperature", "logits"}, from_logits<RelaxedBernoulli, 2>},
      {"RelaxedOneHotCategorical", {"temperature", "probs"}, built<RelaxedOneHotCategorical, 2>},
      {"RelaxedOneHotCategorical",
       {"temperature", "logits"},
       from_logits<RelaxedOneHotCategorical, 2>},
      {"Sample",
       {"distribution", "sample_shape"},
       [](Given a) -> Any { return Sample(part_of(a, 0), a.shape(1)); }},
      {"SinhArcsinhNormal",
       {"loc", "scale", "skewness", "tailweight"},
       built<SinhArcsinhNormal, 4>},
      {"Skellam", {"rate1", "rate2"}, built<Skellam, 2>},
      {"SkewNormal", {"loc", "scale", "skewness"}, built<SkewNormal, 3>},
      {"SparseMultivariateNormal", {"loc", "rows", "columns", "values"}, make_sparse_normal},
      {"StudentT", {"df", "loc", "scale"}, built<StudentT, 3>},
      {"TransformedDistribution", {"distribution", "bijector"}, make_transformed},
      {"Triangular", {"low", "high", "peak"}, built<Triangular, 3>},
      {"Truncated",
       {"distribution", "low", "high"},
       [](Given a) -> Any { return Truncated(part_of(a, 0), a[1], a[2]); }},
      {"TruncatedNormal", {"loc", "scale", "low", "high"}, built<TruncatedNormal, 4>},
      {"Uniform", {"low", "high"}, built<Uniform, 2>},
      {"VonMises", {"loc", "concentration"}, built<VonMises, 2>},
      {"VonMisesFisher", {"mean_direction", "concentration"}, built<VonMisesFisher, 2>},
      {"Weibull", {"concentration", "scale"}, built<Weibull, 2>},
      {"Wishart", {"df", "scale_tril"}, built<Wishart, 2>},
      {"ZeroInflated",
       {"distribution", "probs"},
       [](Given a) -> Any { return ZeroInflated(part_of(a, 0), a[1]); }},
      {"ZeroInflated",
       {"distribution", "logits"},
       [](Given a) -> Any { return ZeroInflated::from_logits(part_of(a, 0), a[1]); }},
      {"Zipf", {"power"}, built<Zipf, 1>}};
  return catalogue;
}

template <class... Classes>
std::optional<AnyDistribution> copy_among(const Distribution& given) {
  std::optional<AnyDistribution> copy;
  const auto copy_if_one = [&](const auto* own) {
    if (own != nullptr) copy.emplace(*own);
  };
  (copy_if_one(dynamic_cast<const Classes*>(&given)), ...);
  return copy;
}

}  // namespace

std::optional<AnyDistribution> Distribution::do_copy() const {
  return copy_among<
      Bernoulli, Beta, BetaBinomial, Binomial, CAR, Categorical, Cauchy, Censored, Chi, Chi2,
      CholeskyLKJ, Deterministic, Dirichlet, DirichletMultinomial, DiscreteUniform, Empirical,
      Exponential, ExponentiallyModifiedGaussian, FisherSnedecor, Gamma, GaussianProcess,
      GeneralizedExtremeValue, GeneralizedNormal, GeneralizedPareto, Geometric, Gumbel, HalfCauchy,
      HalfNormal, HalfStudentT, HiddenMarkovModel, Hypergeometric, ICAR, Independent,
      InducingPointProcess, InverseGamma, InverseGaussian, InverseWishart, KroneckerNormal,
      Kumaraswamy, Laplace, LinearGaussianStateSpace, LKJ, Logistic, LogitNormal, LogLogistic,
      LogNormal, LowRankMultivariateNormal, Masked, MatrixNormal, Mixture, MixtureSameFamily,
      Multinomial, MultivariateNormal, MultivariateNormalDiag, MultivariateNormalTriL,
      MultivariateStudentT, NegativeBinomial, NegativeBinomial2, Normal, OneHotCategorical,
      OrderedLogistic, Pareto, Poisson, Rayleigh, RelaxedBernoulli, RelaxedOneHotCategorical,
      Sample, SinhArcsinhNormal, Skellam, SkewNormal, SparseMultivariateNormal, StudentT,
      TransformedDistribution, Triangular, Truncated, TruncatedNormal, Uniform, VonMises,
      VonMisesFisher, Weibull, Wishart, ZeroInflated, Zipf>(*this);
}

AnyDistribution make_distribution(std::string_view name, const Arguments& arguments) {
  return all_distributions().make("make_distribution", name, arguments);
}

const std::vector<std::string>& distribution_names() { return all_distributions().names(); }

}  // namespace credence
