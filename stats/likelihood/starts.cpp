#include <algorithm>
#include <cmath>
#include <credence/stats/likelihood/starts.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/runtime/fail.hpp>
#include <map>

namespace credence::detail::mle {
namespace {

using StartRule = TensorMap (*)(const Tensor&);

// A typical size of the values, which is positive whatever they are.
double size_of_values(const Tensor& x) {
  const double size = mean(abs(x)).item<double>();
  return size > 0 ? size : 1;
}

TensorMap joined(TensorMap start, const TensorMap& more) {
  for (const auto& [name, value] : more) start.set(name, value);
  return start;
}

TensorMap loc_scale(const Tensor& x) {
  const Extent extent(x);
  return {{"loc", extent.centre}, {"scale", extent.spread}};
}

TensorMap log_loc_scale(const Tensor& x) { return loc_scale(log(where(x > 0, x, 1))); }
TensorMap scale_alone(const Tensor& x) { return {{"scale", size_of_values(x)}}; }
TensorMap rate_alone(const Tensor& x) { return {{"rate", 1 / size_of_values(x)}}; }
TensorMap shape_scale(const Tensor& x) { return joined(scale_alone(x), {{"concentration", 1}}); }
TensorMap even_odds(const Tensor& /*x*/) { return {{"probs", 0.5}}; }
TensorMap one_df(const Tensor& /*x*/) { return {{"df", 2}}; }
TensorMap two_shapes(const Tensor& /*x*/) { return {{"concentration1", 1}, {"concentration0", 1}}; }

Tensor column_means(const Tensor& x) {
  if (x.ndim() != 2) {
    fail<ShapeError>("ParametricFamily: x has shape {}, but must have a row for each vector.",
                     x.shape());
  }
  return mean(x, 0);
}

Tensor column_spreads(const Tensor& x) {
  const Tensor spreads = mean(abs(x - column_means(x)), 0);
  return where(spreads > 0, spreads, 1);
}

Tensor diagonal_of(const Tensor& entries) { return eye(entries.size()) * entries; }
TensorMap unit_shapes(const Tensor& x) { return {{"concentration", ones_like(column_means(x))}}; }

TensorMap shares_of(const Tensor& counts) {
  const Tensor padded = abs(counts) + 0.5;
  return {{"probs", padded / sum(padded)}};
}

TensorMap class_shares(const Tensor& x) {
  const Tensor classes = clip(floor(flatten(x)), 0, 1000);
  return shares_of(scatter_add(zeros({max(classes).item<std::int64_t>() + 1}), classes, 1.0));
}

TensorMap column_shares(const Tensor& x) { return shares_of(column_means(x) * x.shape(0)); }

const std::map<std::string, StartRule>& start_rules() {
  using X = const Tensor&;
  static const std::map<std::string, StartRule> rules{
      {"Bernoulli", even_odds},
      {"Beta", two_shapes},
      {"BetaBinomial", two_shapes},
      {"Binomial", even_odds},
      {"Categorical", class_shares},
      {"Cauchy", loc_scale},
      {"Chi", one_df},
      {"Chi2", one_df},
      {"Dirichlet", unit_shapes},
      {"DirichletMultinomial", unit_shapes},
      {"Exponential", rate_alone},
      {"ExponentiallyModifiedGaussian",
       [](X x) { return joined(loc_scale(x), {{"rate", 1 / Extent(x).spread}}); }},
      {"FisherSnedecor", [](X) { return TensorMap{{"df1", 5}, {"df2", 5}}; }},
      {"Gamma", [](X x) { return joined(rate_alone(x), {{"concentration", 1}}); }},
      {"GeneralizedExtremeValue", [](X x) { return joined(loc_scale(x), {{"concentration", 0}}); }},
      {"GeneralizedNormal", [](X x) { return joined(loc_scale(x), {{"power", 2}}); }},
      {"GeneralizedPareto",
       [](X x) { return joined(loc_scale(x), {{"loc", min(x)}, {"concentration", 0.1}}); }},
      {"Geometric", even_odds},
      {"Gumbel", loc_scale},
      {"HalfCauchy", scale_alone},
      {"HalfNormal", scale_alone},
      {"HalfStudentT", [](X x) { return joined(scale_alone(x), {{"df", 5}}); }},
      {"InverseGamma", shape_scale},
      {"InverseGaussian",
       [](X x) {
         return TensorMap{{"loc", size_of_values(x)}, {"concentration", size_of_values(x)}};
       }},
      {"Kumaraswamy", two_shapes},
      {"Laplace", loc_scale},
      {"LogLogistic", log_loc_scale},
      {"LogNormal", log_loc_scale},
      {"Logistic", loc_scale},
      {"LogitNormal", [](X x) { return log_loc_scale(where(x < 1, x / (1 - x), 1)); }},
      {"Multinomial", column_shares},
      {"MultivariateNormal",
       [](X x) {
         return TensorMap{{"loc", column_means(x)},
                          {"covariance", diagonal_of(square(column_spreads(x)))}};
       }},
      {"MultivariateNormalDiag",
       [](X x) { return TensorMap{{"loc", column_means(x)}, {"scale_diag", column_spreads(x)}}; }},
      {"MultivariateNormalTriL",
       [](X x) {
         return TensorMap{{"loc", column_means(x)}, {"scale_tril", diagonal_of(column_spreads(x))}};
       }},
      {"MultivariateStudentT",
       [](X x) {
         return TensorMap{
             {"df", 5}, {"loc", column_means(x)}, {"scale_tril", diagonal_of(column_spreads(x))}};
       }},
      {"NegativeBinomial",
       [](X x) { return joined(even_odds(x), {{"total_count", size_of_values(x)}}); }},
      {"NegativeBinomial2",
       [](X x) { return TensorMap{{"mean", size_of_values(x)}, {"concentration", 1}}; }},
      {"Normal", loc_scale},
      {"OneHotCategorical", column_shares},
      {"Pareto",
       [](X x) { return TensorMap{{"concentration", 1}, {"scale", size_of_values(min(x))}}; }},
      {"Poisson", [](X x) { return TensorMap{{"rate", size_of_values(x)}}; }},
      {"Rayleigh", scale_alone},
      {"SinhArcsinhNormal",
       [](X x) { return joined(loc_scale(x), {{"skewness", 0}, {"tailweight", 1}}); }},
      {"Skellam",
       [](X x) { return TensorMap{{"rate1", size_of_values(x)}, {"rate2", size_of_values(x)}}; }},
      {"SkewNormal",
       [](X x) {
         // A skewness of 0 is always a stationary point, so the start must be on the right side.
         const Extent extent(x);
         const Tensor side = where(mean(pow((x - mean(x)) / extent.spread, 3)) < 0, -1, 1);
         return TensorMap{{"loc", extent.centre - (side * extent.spread)},
                          {"scale", 1.5 * extent.spread},
                          {"skewness", 2 * side}};
       }},
      {"StudentT", [](X x) { return joined(loc_scale(x), {{"df", 5}}); }},
      {"Uniform",
       [](X x) {
         const Extent extent(x);
         return TensorMap{{"low", extent.low - extent.spread},
                          {"high", extent.high + extent.spread}};
       }},
      {"VonMises",
       [](X x) {
         return TensorMap{{"loc", atan2(mean(sin(x)), mean(cos(x)))}, {"concentration", 1}};
       }},
      {"VonMisesFisher",
       [](X x) {
         const Tensor centre = column_means(x);
         return TensorMap{{"mean_direction", centre / sqrt(sum(square(centre)))},
                          {"concentration", 1}};
       }},
      {"Weibull", shape_scale},
      {"Zipf", [](X) { return TensorMap{{"power", 2}}; }}};
  return rules;
}

}  // namespace

Extent::Extent(const Tensor& x) {
  const std::vector<double> levels =
      quantile(x, tensor({0., 0.25, 0.5, 0.75, 1.})).to_vector<double>();
  low = levels[0];
  centre = levels[2];
  high = levels[4];
  spread = 0.75 * (levels[3] - levels[1]);
  if (spread == 0) spread = high > low ? high - low : size_of_values(x);
}

std::function<TensorMap(const Tensor&)> start_rule(const std::string& name) {
  const auto found = start_rules().find(name);
  if (found != start_rules().end()) return found->second;
  fail<ValueError>(
      "ParametricFamily: there is no automatic start for '{}'. Give a function that builds it, "
      "and a start. "
      "These need neither: {}.",
      name, join(start_rules(), ", ", [](const auto& entry) { return entry.first; }));
}

}  // namespace credence::detail::mle
