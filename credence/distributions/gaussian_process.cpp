#include <credence/autodiff/detail/variable_frame.hpp>
#include <credence/bijectors/detail/event_shapes.hpp>
#include <credence/bijectors/detail/triangles.hpp>
#include <credence/distributions/gaussian_process.hpp>
#include <credence/tensor/detail/dimensions.hpp>
#include <credence/tensor/detail/fail.hpp>
#include <credence/tensor/operations.hpp>

namespace credence {

using detail::drop_last;
using detail::fail;
using detail::solve_vectors;
using detail::try_broadcast;
using detail::unit_shape;
using detail::vector_event;

namespace {

Parameter as_rows(const Parameter& points) {
  vector_event("GaussianProcess", "index_points", points);
  return points.map([](const Tensor& x) { return x.ndim() == 1 ? expand_dims(x, 1) : x; });
}

// Traces the kernel and throws the program away, so that no kernel has to state its shapes.
DistributionInfo describe_process(const Kernel& kernel, const Parameter& points,
                                  const GaussianProcessOptions& options) {
  detail::Probe probe("GaussianProcess");
  const Tensor x = probe.input({points.shape(), points.dtype()});
  const Tensor covariance = kernel.matrix(x, x);
  const Shape event{points.shape()[-2]};
  const Shape means = options.mean ? options.mean(x).shape() : Shape();
  const std::optional<Shape> whole = try_broadcast(means, drop_last(covariance.shape(), 1));
  if (!whole || whole->last(1) != event) {
    fail<ShapeError>(
        "GaussianProcess: the mean has shape {}, which does not fit points of shape {}.", means,
        points.shape());
  }
  return {"GaussianProcess", drop_last(*whole, 1), event, covariance.dtype()};
}

}  // namespace

GaussianProcess::GaussianProcess(const Kernel& kernel, const Parameter& index_points,
                                 const GaussianProcessOptions& options)
    : MultivariateNormalBase(describe_process(kernel, as_rows(index_points), options),
                             {{"index_points", as_rows(index_points), Constraint::finite, 2},
                              {"noise_variance", options.noise_variance, Constraint::nonnegative},
                              {"jitter", options.jitter, Constraint::nonnegative}}),
      kernel_(kernel),
      mean_(options.mean ? options.mean : [](const Tensor&) { return Tensor(0.0); }) {
  add_variables(kernel.variables());
}

Tensor GaussianProcess::scale_tril() const { return cholesky(do_covariance()); }

GaussianProcess GaussianProcess::conditioned_on(const Tensor& observations,
                                                const Parameter& new_points,
                                                const Parameter& noise_variance) const {
  if (observations.ndim() == 0 || observations.shape().last(1) != event_shape()) {
    fail<ShapeError>("GaussianProcess: the observations have shape {}, but must end in {}.",
                     observations.shape(), event_shape());
  }
  const Tensor seen =
      detail::checked(Constraint::real, observations, "GaussianProcess: observations");
  // Like any parameter, these are computed once unless they depend on variables.
  const auto derived = [&](const std::function<Tensor()>& f) {
    return variables().empty() ? Parameter(f()) : Parameter(f, variables());
  };
  const Parameter factor = derived([prior = *this] { return prior.scale_tril(); });
  const Parameter residual = derived([prior = *this, factor, seen] {
    return expand_dims(solve_vectors(factor.read(), seen - prior.mean()), -1);
  });
  const auto whitened = [factor, prior = *this](const Tensor& x) {
    return solve_triangular(factor.read(),
                            prior.kernel_.matrix(prior.parameter("index_points"), x));
  };
  const auto covariance = [whitened, prior = kernel_](const Tensor& a, const Tensor& b) {
    return prior.matrix(a, b) - matmul(matrix_transpose(whitened(a)), whitened(b));
  };
  const Kernel posterior(covariance, variables());
  const auto posterior_mean = [whitened, residual, prior = mean_](const Tensor& x) {
    return prior(x) + sum(whitened(x) * residual.read(), -2);
  };
  return {posterior, new_points, {noise_variance, parameter("jitter"), posterior_mean}};
}

Tensor GaussianProcess::do_mean() const {
  const auto [points] = parameters<1>();
  return mean_(points);
}

Tensor GaussianProcess::do_covariance() const {
  const auto [points, noise, jitter] = parameters<3>();
  const Tensor added = reshape(noise + jitter, (noise + jitter).shape() + unit_shape(2));
  return kernel_.matrix(points, points) + added * eye(event_shape()[0], dtype());
}

}  // namespace credence
