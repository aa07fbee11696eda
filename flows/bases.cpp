#include <credence/distributions/composed/independent.hpp>
#include <credence/distributions/composed/mixture_same_family.hpp>
#include <credence/distributions/composed/sample.hpp>
#include <credence/distributions/continuous/interval/uniform.hpp>
#include <credence/distributions/continuous/real_line/student_t.hpp>
#include <credence/distributions/multivariate/multivariate_normal_diag.hpp>
#include <credence/flows/bases.hpp>
#include <credence/flows/detail/named_base.hpp>
#include <credence/flows/maps/softly_bounded.hpp>
#include <credence/nn/arguments.hpp>
#include <credence/tensor/operations.hpp>
#include <numbers>

namespace credence {
namespace {

Variable base_weights(const std::string& base, const char* name, const Shape& shape, DType dtype) {
  detail::positive_size(base, "features", shape[-1]);
  return Variable(zeros(shape, detail::weight_dtype(base, dtype)), {base + "/" + name});
}

Tensor bounded_scale(const Tensor& raw) {
  return exp(detail::softly_bounded(raw, detail::widest_log_ratio));
}

}  // namespace

detail::NamedBase::NamedBase(std::string name, const AnyDistribution& inner, Support support,
                             std::int64_t components)
    : Distribution({std::move(name), {}, inner.event_shape()}, {}, {&inner}),
      inner_(inner),
      support_(std::move(support)),
      components_(components) {}

AnyDistribution detail::NamedBase::rebuilt(const std::string& name, std::int64_t features,
                                           std::int64_t components, DType dtype) {
  if (name == "student_t_base" && components == 1) return flows::student_t_base(features, dtype);
  if (name == "mixture_base") return flows::mixture_base(Key(), features, components, dtype);
  if (name == "circular_base") return flows::circular_base(features, dtype);
  fail<ValueError>("There is no base '{}' of {} components.", name, components);
}

AnyDistribution flows::student_t_base(std::int64_t features, DType dtype) {
  const Parameter df = deferred([](const Tensor& raw) { return 1 + 7 * bounded_scale(raw); },
                                base_weights("student_t_base", "df", {features}, dtype));
  return detail::NamedBase("student_t_base", Independent(StudentT(df, 0, 1), 1), Support::real(),
                           1);
}

AnyDistribution flows::mixture_base(const Key& key, std::int64_t features, std::int64_t components,
                                    DType dtype) {
  const std::string name = "mixture_base";
  const Shape each{detail::positive_size(name, "components", components), features};
  const Variable loc = base_weights(name, "loc", each, dtype);
  loc.assign(random_normal(key, each, dtype));
  const MixtureSameFamily mixture(
      Categorical::from_logits(base_weights(name, "logits", {components}, dtype)),
      MultivariateNormalDiag(loc,
                             deferred(bounded_scale, base_weights(name, "scale", each, dtype))));
  return detail::NamedBase(name, mixture, Support::real(), components);
}

AnyDistribution flows::circular_base(std::int64_t features, DType dtype) {
  const std::string name = "circular_base";
  const Tensor end = full({}, std::numbers::pi, detail::weight_dtype(name, dtype));
  return detail::NamedBase(
      name, Sample(Uniform(-end, end), detail::positive_size(name, "features", features)),
      Support::interval(-end, end), 0);
}

}  // namespace credence
