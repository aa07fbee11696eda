#include <credence/distributions/spatial/component_sums.hpp>
#include <credence/distributions/spatial/icar.hpp>
#include <credence/solvers/sparse/pattern_cache.hpp>
#include <credence/solvers/sparse/sparse_cholesky.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/special/constants.hpp>

namespace credence {

// The field at a precision of 1. It is a normal with the pinned Laplacian as its precision, less
// each component's mean.
struct detail::IntrinsicField {
  explicit IntrinsicField(const SparseMatrix& adjacency)
      : regions(adjacency),
        pinned(regions.pinned(full(regions.from.shape(), -1))),
        rank(regions.size - regions.counts.size()) {
    const Tensor row_means = pinned.solve(regions.by_region(1 / regions.counts));
    variances = pinned.inverse_diagonal() - 2 * row_means + means(row_means);
    scaling_factors = exp(means(log(variances)));
    // Kirchhoff's theorem gives the product of a Laplacian's non-zero eigenvalues as the number of
    // regions times that of spanning trees. Leaving out a coordinate gives another such factor.
    const Tensor log_trees =
        pinned.logdet() - sum(log(take(regions.degrees, regions.last_regions)));
    log_peak = 0.5 * log_trees + sum(log(regions.counts)) - Tensor(rank) * half_log_two_pi;
  }

  Tensor means(const Tensor& x) const {
    return regions.by_region(regions.totals(x) / regions.counts);
  }
  Tensor centred(const Tensor& x) const { return x - means(x); }

  Regions regions;
  SparseCholesky pinned;
  std::int64_t rank;
  Tensor variances;
  Tensor scaling_factors;
  Tensor log_peak;
};

ICAR::ICAR(const Tensor& edges, const ICAROptions& options)
    : ICAR(options, detail::analysis_of<detail::IntrinsicField>(
                        detail::adjacency_of("ICAR", edges, options.size))) {}

ICAR::ICAR(const ICAROptions& options, std::shared_ptr<const detail::IntrinsicField> field)
    : Distribution("ICAR", {{"precision", options.precision, Constraint::positive}},
                   Shape{field->regions.size}),
      field_(std::move(field)),
      scaling_(options.scaled ? field_->scaling_factors : ones(event_shape())) {}

Support ICAR::support() const { return detail::summing_to_zero_in_components(field_->regions); }

Tensor ICAR::scaling_factors() const { return field_->scaling_factors; }

Tensor ICAR::precisions() const { return expand_dims(parameter("precision"), -1) * scaling_; }

Tensor ICAR::log_peak() const {
  const Tensor log_scaling =
      sum(log(scaling_)) - sum(log(take(scaling_, field_->regions.last_regions)));
  return 0.5 * Tensor(field_->rank) * log(parameter("precision")) +
         (field_->log_peak + 0.5 * log_scaling);
}

Tensor ICAR::do_log_prob(const Tensor& x) const {
  const detail::Regions& regions = field_->regions;
  const Tensor steps = take(x, regions.from, -1) - take(x, regions.to, -1);
  Tensor distance = sum(take(scaling_, regions.from) * square(steps), -1);
  if (const Tensor is_island = regions.degrees == 0; any(is_island).item<bool>()) {
    distance += sum(where(is_island, square(x), 0), -1);
  }
  return log_peak() - 0.5 * parameter("precision") * distance;
}

Tensor ICAR::do_sample(const Key& key, const Shape& whole_shape) const {
  return field_->centred(field_->pinned.correlate(random_normal(key, whole_shape, dtype()))) /
         sqrt(precisions());
}

Tensor ICAR::do_mean() const { return 0.0; }

Tensor ICAR::do_variance() const { return field_->variances / precisions(); }

Tensor ICAR::do_covariance() const {
  const Tensor centring = field_->centred(eye(event_shape()[0]));
  return field_->centred(transpose(field_->pinned.solve(centring))) / expand_dims(precisions(), -1);
}

Tensor ICAR::do_mode() const { return 0.0; }

Tensor ICAR::do_entropy() const { return 0.5 * Tensor(field_->rank) - log_peak(); }

}  // namespace credence
