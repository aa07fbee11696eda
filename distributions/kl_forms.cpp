#include <algorithm>
#include <credence/autodiff/state/variable_frame.hpp>
#include <credence/distributions/composed/affine_image.hpp>
#include <credence/distributions/composed/independent.hpp>
#include <credence/distributions/composed/sample.hpp>
#include <credence/distributions/continuous/real_line/normal.hpp>
#include <credence/distributions/kl_forms.hpp>
#include <credence/distributions/multivariate/multivariate_normal_diag.hpp>
#include <credence/distributions/multivariate/multivariate_normal_tril.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/types/dimensions.hpp>

namespace credence::detail {
namespace {

template <class T>
const T* as_form(const Distribution& distribution) {
  return dynamic_cast<const T*>(&underlying(distribution));
}

// The distribution of the independent parts of each event, whose batch broadcasts to them.
const Distribution* independent_parts(const Distribution& distribution) {
  if (const auto* grouped = as_form<Independent>(distribution)) return &grouped->distribution();
  const auto* repeated = as_form<Sample>(distribution);
  const bool lines_up = repeated != nullptr && repeated->batch_shape().ndim() == 0;
  return lines_up ? &repeated->distribution() : nullptr;
}

std::optional<Tensor> kl_of_parts(const Distribution& p, const Distribution& q) {
  const auto* first = as_form<Sample>(p);
  const auto* second = as_form<Sample>(q);
  if (first != nullptr && second != nullptr && first->sample_shape() == second->sample_shape()) {
    const auto each = closed_form_kl(first->distribution(), second->distribution());
    return each ? std::optional(first->sample_shape().element_count() * *each) : std::nullopt;
  }
  const Distribution* a = &p;
  const Distribution* b = &q;
  do {
    const bool is_first = a->event_shape().ndim() == b->event_shape().ndim()
                              ? independent_parts(*a) != nullptr
                              : a->event_shape().ndim() > b->event_shape().ndim();
    const Distribution*& larger = is_first ? a : b;
    larger = independent_parts(*larger);
    if (larger == nullptr) return std::nullopt;
  } while (a->event_shape() != b->event_shape());
  const std::optional<Tensor> each = closed_form_kl(*a, *b);
  if (!each) return std::nullopt;
  const Shape parts = drop_last(p.event_shape(), a->event_shape().ndim());
  return sum(broadcast_to(*each, broadcast_shapes(each->shape(), parts)), Axes::last(parts.ndim()));
}

// Copies of a bijector, and two that are built alike, record the same program.
bool have_one_bijector(const TransformedDistribution& p, const TransformedDistribution& q) {
  if (p.distribution().event_shape() != q.distribution().event_shape()) return false;
  if (&p.bijector().held() == &q.bijector().held()) return true;
  const auto recorded = [&](const Bijector& bijector) {
    Trace trace(Trace::Kind::body, "kl_divergence");
    const VariableFrame frame(VariableFrame::Kind::session);
    const Tensor y = bijector.forward(trace.add_input({p.distribution().event_shape()}));
    return std::pair(trace.finish({y}), frame.inputs());
  };
  const auto [a, read_by_a] = recorded(p.bijector());
  const auto [b, read_by_b] = recorded(q.bijector());
  const auto same_node = [](const Node& x, const Node& y) {
    return x.primitive == y.primitive && x.inputs == y.inputs && x.attributes() == y.attributes();
  };
  const auto same_constant = [](const Constant& x, const Constant& y) {
    return x.id == y.id &&
           (&x.value.impl() == &y.value.impl() ||
            (is_concrete(x.value) && is_concrete(y.value) && all(x.value == y.value).item<bool>()));
  };
  return a.types == b.types && a.outputs == b.outputs &&
         std::ranges::equal(a.nodes, b.nodes, same_node) &&
         std::ranges::equal(a.constants, b.constants, same_constant) &&
         std::ranges::equal(read_by_a, read_by_b, {}, &Variable::identity, &Variable::identity);
}

// The standard deviations of a normal whose elements are independent, as batch + event.
std::optional<Tensor> independent_scales(const Distribution& d) {
  const Shape whole = d.batch_shape() + d.event_shape();
  if (const auto* normal = as_form<Normal>(d)) {
    return broadcast_to(normal->parameter("scale"), whole);
  }
  if (const auto* diagonal = as_form<MultivariateNormalDiag>(d)) {
    return broadcast_to(diagonal->parameter("scale_diag"), whole);
  }
  if (const auto* grouped = as_form<Independent>(d)) {
    return independent_scales(grouped->distribution());
  }
  if (const auto* repeated = as_form<Sample>(d)) {
    const std::optional<Tensor> each = independent_scales(repeated->distribution());
    if (!each) return std::nullopt;
    return broadcast_to(
        reshape(*each, d.batch_shape() + unit_shape(repeated->sample_shape().ndim()) +
                           repeated->distribution().event_shape()),
        whole);
  }
  const auto* image = as_form<TransformedDistribution>(d);
  if (image == nullptr || !is_elementwise(*image)) return std::nullopt;
  const std::optional<Tensor> before = independent_scales(image->distribution());
  if (!before || !is_affine_image(*image)) return std::nullopt;
  return abs(slopes_of(*image)) * *before;
}

// The Cholesky factor of a normal's covariance, with its events flattened.
std::optional<Tensor> normal_factor(const Distribution& d) {
  if (const auto* normal = as_form<MultivariateNormalBase>(d)) return normal->exact_scale_tril();
  if (const std::optional<Tensor> scales = independent_scales(d)) {
    return diag(reshape(*scales, d.batch_shape() + Shape{d.event_shape().element_count()}));
  }
  const auto* image = as_form<TransformedDistribution>(d);
  if (image == nullptr ||
      d.event_shape().element_count() != image->distribution().event_shape().element_count()) {
    return std::nullopt;
  }
  const std::optional<Tensor> before = normal_factor(image->distribution());
  if (!before || !is_affine_image(*image)) return std::nullopt;
  // Forming the covariance would square its condition number.
  return matrix_transpose(qr(matrix_transpose(linear_part_times(*image, *before))).r);
}

std::optional<Tensor> kl_of_normals(const Distribution& p, const Distribution& q) {
  const std::optional<Tensor> first = independent_scales(p);
  const std::optional<Tensor> second = first ? independent_scales(q) : std::nullopt;
  if (first && second) {
    return sum(
        closed_form_kl(Normal(underlying(p).mean(), *first), Normal(underlying(q).mean(), *second))
            .value(),
        Axes::last(p.event_shape().ndim()));
  }
  const std::optional<Tensor> from = normal_factor(p);
  const std::optional<Tensor> to = from ? normal_factor(q) : std::nullopt;
  if (!from || !to) return std::nullopt;
  const auto flat = [](const Distribution& d, const Tensor& factor) {
    return MultivariateNormalTriL(
        reshape(underlying(d).mean(), d.batch_shape() + factor.shape().last(1)), factor);
  };
  return closed_form_kl(flat(p, *from), flat(q, *to));
}

}  // namespace

std::optional<Tensor> kl_of_other_forms(const Distribution& p, const Distribution& q) {
  if (std::optional<Tensor> value = kl_of_parts(p, q)) return value;
  const auto* first = as_form<TransformedDistribution>(p);
  const auto* second = as_form<TransformedDistribution>(q);
  if (first != nullptr && second != nullptr && have_one_bijector(*first, *second)) {
    return closed_form_kl(first->distribution(), second->distribution());
  }
  return kl_of_normals(p, q);
}

}  // namespace credence::detail
