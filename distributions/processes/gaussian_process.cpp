#include <credence/autodiff/control/control_flow.hpp>
#include <credence/bijectors/matrix/triangles.hpp>
#include <credence/distributions/processes/gaussian_process.hpp>
#include <credence/distributions/processes/process_shapes.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/program/primitives.hpp>
#include <credence/tensor/runtime/fail.hpp>
#include <credence/tensor/special/constants.hpp>
#include <credence/tensor/types/dimensions.hpp>
#include <credence/tensor/types/promotion.hpp>

namespace credence {

using detail::drop_last;
using detail::fail;
using detail::solve_vectors;

namespace {

Parameter index_rows(const Parameter& points) {
  return detail::as_rows("GaussianProcess", "index_points", points);
}

std::vector<NamedParameter> process_parameters(const Parameter& points,
                                               const GaussianProcessOptions& options) {
  std::vector<NamedParameter> all{
      {"index_points", points, Constraint::finite, 2},
      {"noise_variance", options.noise_variance, Constraint::nonnegative}};
  if (options.jitter) all.push_back({"jitter", *options.jitter, Constraint::nonnegative});
  return all;
}

Tensor in_float64(const Tensor& x) { return astype(x, DType::float64); }

// The share of a result that may be due to rounding.
constexpr double most_rounding_share = 0.01;

// The sum over all directions of the share of their variance that `errors` on the diagonal make up:
// the trace of errors / covariance, by Hutchinson's estimate.
Tensor rounding_share_of(const Tensor& factor, const Tensor& errors) {
  const Tensor probes = random_normal(Key(0), {factor.shape(-1), 8});
  const Tensor solved =
      solve_triangular(stop_gradient(factor), expand_dims(sqrt(errors), -1) * probes);
  return sum(mean(square(solved), -1), -1);
}

void require_resolved(const Tensor& rounding_share, const std::string& result) {
  check(!(rounding_share > most_rounding_share), rounding_share,
        "GaussianProcess: the share of rounding error in " + result,
        "must be at most 0.01. The covariance is too near to singular: give a larger "
        "noise_variance or jitter, centre the points, or lower the largest amplitude.");
}

// The variance against which errors are judged where the posterior itself has none.
Tensor variance_to_resolve(const Tensor& noise, const Tensor& residuals, const Tensor& factor) {
  const auto largest = [](const Tensor& x) { return max(x, -1, {.keepdims = true}); };
  Tensor size = largest(residuals) + largest(-residuals);
  size = where(size > 0, size, largest(abs(residuals)));
  size = where(size > 0, size, largest(diagonal(factor)));
  return where(noise > 0, noise, 1e-4 * square(size));
}

}  // namespace

struct GaussianProcess::Factor {
  Tensor lower;
  Tensor errors;  // in each variance, from rounding and the default jitter
};

GaussianProcess::GaussianProcess(const Kernel& kernel, const Parameter& index_points,
                                 const GaussianProcessOptions& options)
    : MultivariateNormalBase(detail::describe_process("GaussianProcess", kernel,
                                                      index_rows(index_points), options.mean),
                             process_parameters(index_rows(index_points), options)),
      kernel_(kernel),
      mean_(options.mean ? options.mean : [](const Tensor&) { return Tensor(0.0); }) {
  add_variables(kernel.variables());
}

Tensor GaussianProcess::scale_tril() const { return astype(factorize().lower, dtype()); }

Tensor GaussianProcess::exact_scale_tril() const { return astype(exact_factor(), dtype()); }

GaussianProcess GaussianProcess::conditioned_on(const Tensor& observations,
                                                const Parameter& new_points,
                                                const Parameter& noise_variance) const {
  if (observations.ndim() == 0 || observations.shape().last(1) != event_shape()) {
    fail<ShapeError>("GaussianProcess: the observations have shape {}, but must end in {}.",
                     observations.shape(), event_shape());
  }
  const Tensor seen =
      detail::checked(Constraint::finite, observations, "GaussianProcess: observations");
  // Like any parameter, these are computed once unless they depend on variables.
  const auto derived = [&](const std::function<Tensor()>& f) {
    return variables().empty() ? Parameter(f()) : Parameter(f, variables());
  };
  // The errors ride along as a last column, so that the covariance is factored once.
  const std::int64_t n = event_shape()[0];
  const Parameter both = derived([prior = *this] {
    const auto [lower, errors] = prior.factorize();
    const Tensor column = broadcast_to(errors, drop_last(lower.shape(), 1));
    return concatenate({lower, expand_dims(column, -1)}, -1);
  });
  const auto read_factor = [both, n] {
    const Tensor whole = both.read();
    return Factor{slice(whole, 0, n, {.axis = -1}),
                  stop_gradient(slice(whole, n, n + 1, {.axis = -1}))};
  };
  const auto residuals = [prior = *this, seen] { return in_float64(seen) - prior.mean(); };
  const Parameter residual = derived([read_factor, residuals] {
    return expand_dims(solve_vectors(read_factor().lower, residuals()), -1);
  });
  // Where the covariance is well resolved, so is every prediction.
  const Parameter slack = derived([prior = *this, read_factor, residuals] {
    const auto [lower, errors] = read_factor();
    const Tensor rounding_share = expand_dims(rounding_share_of(lower, squeeze(errors, -1)), -1);
    return stop_gradient(where(rounding_share > most_rounding_share,
                               variance_to_resolve(prior.added_variance(), residuals(), lower),
                               detail::infinity));
  });
  // What `whitened` columns weigh the observations by, times the root of each one's error.
  const auto exposure = [read_factor](const Tensor& whitened) {
    const auto [lower, errors] = read_factor();
    return sqrt(errors) *
           solve_triangular(stop_gradient(lower), stop_gradient(whitened), {.transposed = true});
  };
  const auto whitened = [read_factor, prior = *this](const Tensor& x) {
    const Tensor points = in_float64(prior.parameter("index_points"));
    return solve_triangular(read_factor().lower,
                            in_float64(prior.kernel_.matrix(points, in_float64(x))));
  };
  const auto covariance = [whitened, exposure, slack, prior = *this](const Tensor& a,
                                                                     const Tensor& b) {
    const Tensor left = whitened(a);
    const Tensor result = prior.kernel_.matrix(in_float64(a), in_float64(b)) -
                          matmul(matrix_transpose(left), whitened(b));
    if (a.shape() == b.shape()) {
      const Tensor error = sum(square(exposure(left)), -2);
      const Tensor rounding_share = error / (abs(stop_gradient(diagonal(result))) + slack.read());
      require_resolved(where(all(a == b), rounding_share, 0), "the posterior variance");
    }
    return astype(result, promote_types(a.dtype(), prior.dtype()));
  };
  const Kernel posterior(covariance, variables());
  const auto posterior_mean = [whitened, exposure, slack, residual,
                               prior = mean_](const Tensor& x) {
    const Tensor weights = whitened(x);
    const Tensor error = sum(square(exposure(weights) * exposure(residual.read())), -2);
    require_resolved(error / slack.read(), "the posterior mean");
    return prior(x) + sum(weights * residual.read(), -2);
  };
  GaussianProcessOptions options{.noise_variance = noise_variance, .mean = posterior_mean};
  if (has_parameter("jitter")) options.jitter = parameter("jitter");
  GaussianProcess result(posterior, new_points, options);
  result.unconditioned_ = unconditioned_.value_or(kernel_);
  result.conditioning_points_ = conditioning_points_ + event_shape()[0];
  return result;
}

Tensor GaussianProcess::do_mean() const {
  const auto [points] = parameters<1>();
  return mean_(points);
}

Tensor GaussianProcess::added_variance() const {
  const Tensor noise = in_float64(parameter("noise_variance"));
  return expand_dims(has_parameter("jitter") ? noise + parameter("jitter") : noise, -1);
}

Tensor GaussianProcess::wide_covariance() const {
  const Tensor points = in_float64(parameter("index_points"));
  Tensor covariance = kernel_.matrix(points, points);
  // Conditioning may leave little but rounding errors, which are not symmetric.
  if (unconditioned_) covariance = 0.5 * (covariance + matrix_transpose(covariance));
  return covariance + expand_dims(added_variance(), -1) * eye(event_shape()[0]);
}

Tensor GaussianProcess::rounding_of(const Tensor& covariance) const {
  const Tensor points = in_float64(parameter("index_points"));
  const Tensor own =
      stop_gradient(diagonal(unconditioned_ ? unconditioned_->matrix(points, points) : covariance));
  // A point without variance, such as the origin of a linear kernel, borrows the others' scale.
  return 0x1p-51 * where(own > 0, own, credence::mean(own, -1, {.keepdims = true}));
}

GaussianProcess::Factor GaussianProcess::factorize() const {
  const Tensor covariance = wide_covariance();
  const Tensor rounding = rounding_of(covariance);
  if (has_parameter("jitter")) return {cholesky(covariance), rounding};
  // Enough for any matrix that is semidefinite but for rounding.
  const Tensor enough = rounding * (Tensor(conditioning_points_) + event_shape()[0]);
  const Tensor fixed = stop_gradient(covariance);
  const Shape members = drop_last(fixed.shape(), 2);
  const Tensor factors_well = cond(
      all(added_variance() > enough), [&] { return ones(members, DType::boolean); },
      [&] { return rounding_share_of(detail::cholesky_or_nan(fixed), rounding) < 0.25; });
  const Tensor jitter = where(expand_dims(factors_well, -1), 0, enough);
  return {cholesky(covariance + diag(jitter)), rounding + jitter};
}

Tensor GaussianProcess::exact_factor() const {
  const auto [lower, errors] = factorize();
  require_resolved(rounding_share_of(lower, errors), "the density");
  return lower;
}

Tensor GaussianProcess::do_log_prob(const Tensor& x) const {
  const Tensor lower = exact_factor();
  const Tensor z = solve_vectors(lower, in_float64(x) - do_mean());
  return -0.5 * sum(square(z), -1) -
         (detail::log_diagonal_sum(lower) + Tensor(event_shape()[0]) * detail::half_log_two_pi);
}

Tensor GaussianProcess::do_entropy() const {
  return detail::log_diagonal_sum(exact_factor()) +
         Tensor(event_shape()[0]) * (0.5 + detail::half_log_two_pi);
}

Tensor GaussianProcess::do_covariance() const {
  Tensor covariance = wide_covariance();
  if (!unconditioned_) return covariance;
  // At an observed point, all that is left may be rounding error of either sign.
  const Tensor is_known = diagonal(covariance) <= 2 * rounding_of(covariance);
  return where(expand_dims(is_known, -1) || expand_dims(is_known, -2), 0, covariance);
}

}  // namespace credence
