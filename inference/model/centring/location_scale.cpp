#include <algorithm>
#include <credence/distributions/multivariate/multivariate_normal_base.hpp>
#include <credence/inference/model/centring/location_scale.hpp>
#include <credence/tensor/operations.hpp>

namespace credence::detail {
namespace {

StandardForm normal_form(const Tensors& p) {
  return {p[0], p[1], [](const Tensor& z) { return -z; }};
}

StandardForm student_form(const Tensors& p) {
  return {p[0], p[1], [df = p[2]](const Tensor& z) { return -z * (df + 1) / (df + square(z)); }};
}

StandardForm multivariate_student_form(const Tensors& p) {
  return {p[0], p[1], [df = expand_dims(p[2], -1)](const Tensor& z) {
            return -z * (df + z.shape(-1)) / (df + sum(square(z), -1, {.keepdims = true}));
          }};
}

// That of log |x|, where x has the form `whole` and is symmetric about 0.
StandardForm half_form(const StandardForm& whole) {
  return {log(whole.scale), 1.0,
          [score = whole.score](const Tensor& z) { return 1 + (exp(z) * score(exp(z))); }};
}

// That of the logarithm of a gamma variate, about its mode and by its curvature there.
StandardForm gamma_form(const Tensor& concentration, const Tensor& rate) {
  const Tensor root = sqrt(concentration);
  return {log(concentration / rate), 1 / root,
          [root](const Tensor& z) { return -root * expm1(z / root); }};
}

const std::vector<LocationScaleFamily>& location_scale_families() {
  using enum LocationScaleFamily::Kind;
  using P = const Tensors&;
  static const std::vector<LocationScaleFamily> all{
      {"Normal", real, {"loc", "scale"}, normal_form},
      {"MultivariateNormalDiag", real, {"loc", "scale_diag"}, normal_form},
      {"StudentT", real, {"loc", "scale", "df"}, student_form},
      {"Cauchy", real, {"loc", "scale"}, [](P p) { return student_form({p[0], p[1], 1.0}); }},
      {"Laplace",
       real,
       {"loc", "scale"},
       [](P p) { return StandardForm{p[0], p[1], [](const Tensor& z) { return -sign(z); }}; }},
      {"Logistic",
       real,
       {"loc", "scale"},
       [](P p) { return StandardForm{p[0], p[1], [](const Tensor& z) { return -tanh(z / 2); }}; }},
      {"LogNormal", logarithm, {"loc", "scale"}, normal_form},
      {"HalfNormal", logarithm, {"scale"}, [](P p) { return half_form(normal_form({0.0, p[0]})); }},
      {"HalfCauchy",
       logarithm,
       {"scale"},
       [](P p) { return half_form(student_form({0.0, p[0], 1.0})); }},
      {"HalfStudentT",
       logarithm,
       {"scale", "df"},
       [](P p) { return half_form(student_form({0.0, p[0], p[1]})); }},
      {"Exponential", logarithm, {"rate"}, [](P p) { return gamma_form(1.0, p[0]); }},
      {"Gamma", logarithm, {"concentration", "rate"}, [](P p) { return gamma_form(p[0], p[1]); }},
      {"MultivariateNormal", multivariate, {}, normal_form},
      {"MultivariateNormalTriL", multivariate, {"loc", "scale_tril"}, normal_form},
      {"GaussianProcess", multivariate, {}, normal_form},
      {"MultivariateStudentT",
       multivariate,
       {"loc", "scale_tril", "df"},
       multivariate_student_form}};
  return all;
}

}  // namespace

// A user's own distribution may bear one of these names. Any form is then still a change of
// coordinates, which is used only if it helps.
std::optional<LocationScale> location_scale_of(Trace& trace, const Distribution& prior) {
  const auto& families = location_scale_families();
  const auto family = std::ranges::find(families, prior.name(), &LocationScaleFamily::name);
  if (family == families.end()) return std::nullopt;
  if (family->kind == LocationScaleFamily::Kind::multivariate &&
      (prior.event_shape().ndim() != 1 || prior.event_shape()[0] > longest_mixed_vector)) {
    return std::nullopt;
  }
  LocationScale found{&*family, {}};
  for (const std::string_view name : family->parameters) {
    if (!prior.has_parameter(name)) return std::nullopt;
    found.parameters.push_back(trace.id_of(prior.parameter(name)));
  }
  if (!found.parameters.empty()) return found;
  const auto* normal = dynamic_cast<const MultivariateNormalBase*>(&prior);
  if (normal == nullptr) return std::nullopt;
  found.parameters = {trace.id_of(normal->mean()), trace.id_of(normal->scale_tril())};
  return found;
}

}  // namespace credence::detail
