#include <cmath>
#include <credence/distributions/multivariate/low_rank_multivariate_normal.hpp>
#include <credence/inference/stochastic/normal_guide.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/special/constants.hpp>

namespace credence::detail {
namespace {

Variable fixed_part(const Tensor& value) { return Variable(value, {"guide", false}); }

std::vector<Variable> changes_for(std::int64_t size, std::int64_t columns) {
  return {Variable(zeros({size})), Variable(zeros({size})), Variable(zeros({size, columns}))};
}

// So that the noise of all the entries of a row is that of one.
double entry_unit(const Shape& matrix) {
  return 1 / std::sqrt(static_cast<double>(std::max<std::int64_t>(matrix[1], 1)));
}

Tensor standard_log_density(const Tensor& z) { return -sum(0.5 * square(z) + half_log_two_pi, -1); }

}  // namespace

NormalGuide::NormalGuide(const Tensor& centre, const Tensor& root)
    : is_full_(root.ndim() == 2),
      centre_(fixed_part(centre)),
      root_(fixed_part(root)),
      scales_(fixed_part(is_full_ ? diagonal(root) : root)),
      directions_(fixed_part(zeros({centre.size(), 0}))),
      variables_(changes_for(centre.size(), is_full_ ? centre.size() : 0)) {}

NormalGuide::NormalGuide(const NormalGuide& start, std::int64_t rank, const Key& key)
    : is_full_(false),
      centre_(fixed_part(start.centre_)),
      root_(fixed_part(start.root_)),
      scales_(fixed_part(start.scales_)),
      directions_(fixed_part(zeros({centre_.shape()[0], rank}))),
      variables_(changes_for(centre_.shape()[0], rank)) {
  const std::int64_t size = centre_.shape()[0];
  // Directions of 0 would be a saddle point.
  Tensor relative = 0.1 / std::sqrt(size) * random_normal(key, {size, rank});
  if (start.is_full_) {
    scales_.assign(1 / norm(solve_triangular(root_, eye(size)), 0));
    const Tensor whitened = root_ / expand_dims(scales_, 1);
    const auto [values, vectors] = eigh(matmul(whitened, transpose(whitened)));
    relative = slice(vectors * sqrt(maximum(values - 1, 0.01)), size - rank, size, {.axis = 1});
  }
  directions_.assign(expand_dims(scales_, 1) * relative);
}

Tensor NormalGuide::scaled(const Tensor& columns) const {
  return root_.shape().ndim() == 2 ? matmul(root_, columns) : expand_dims(root_, 1) * columns;
}

Tensor NormalGuide::inner_triangle() const {
  const Shape& shape = variables_[2].shape();
  return expand_dims(exp(variables_[1]), 1) *
         (eye(shape[0]) + entry_unit(shape) * tril(variables_[2], -1));
}

std::int64_t NormalGuide::noise_size() const {
  return directions_.shape()[0] + directions_.shape()[1];
}

SampleAndLogProb NormalGuide::from_noise(const Tensor& noise) const {
  const auto [size, rank] = std::pair(directions_.shape()[0], directions_.shape()[1]);
  const Tensor shift = expand_dims(variables_[0], 1);
  if (is_full_) {
    const Tensor inner = inner_triangle();
    const Tensor offsets = matmul(inner, transpose(noise));
    const Tensor z =
        solve_triangular(stop_gradient(inner), offsets + (shift - stop_gradient(shift)));
    return {centre_ + transpose(scaled(shift + offsets)),
            standard_log_density(transpose(z)) -
                sum(stop_gradient(variables_[1]) + log(diagonal(root_)))};
  }
  const Tensor moved = flatten(scaled(shift));
  const Tensor scales = scales_ * exp(variables_[1]);
  const Tensor directions = directions_ + scaled(entry_unit(directions_.shape()) * variables_[2]);
  Tensor offsets = scales * slice(noise, 0, size, {.axis = 1});
  if (rank > 0) {
    offsets += matmul(slice(noise, size, size + rank, {.axis = 1}), transpose(directions));
  }
  const Tensor units = stop_gradient(scales);
  const Tensor z = (offsets + (moved - stop_gradient(moved))) / units;
  const Tensor density =
      rank == 0
          ? standard_log_density(z)
          : LowRankMultivariateNormal(
                zeros({size}), stop_gradient(directions) / expand_dims(units, 1), ones({size}))
                .log_prob_inside(z);
  return {centre_ + (moved + offsets), density - sum(log(units))};
}

SampleAndLogProb NormalGuide::mirrored_draws(const Key& key, std::int64_t pairs) const {
  const Tensor half = random_normal(key, {pairs, noise_size()});
  return from_noise(concatenate({half, -half}));
}

SampleAndLogProb NormalGuide::draws(const Key& key, std::int64_t count) const {
  return from_noise(random_normal(key, {count, noise_size()}));
}

Tensors NormalGuide::rebase(Tensors moves) const {
  const Tensor travelled = scaled(expand_dims(moves[0], 1));
  centre_.assign_add(flatten(scaled(expand_dims(variables_[0], 1))));
  if (is_full_) {
    root_.assign(matmul(root_, inner_triangle()));
  } else {
    scales_.assign(scales_ * exp(variables_[1]));
    directions_.assign_add(scaled(entry_unit(directions_.shape()) * variables_[2]));
    if (root_.shape().ndim() == 1) root_.assign(hypot(scales_, norm(directions_, 1)));
  }
  for (const Variable& change : variables_) change.assign(0);
  const Tensor shift = root_.shape().ndim() == 2 ? flatten(solve_triangular(root_, travelled))
                                                 : flatten(travelled) / root_;
  // The rest change by factors, and are quick enough as they are.
  return {shift, zeros_like(moves[1]), zeros_like(moves[2])};
}

void NormalGuide::narrow() const {
  for (const Variable& part : {root_, scales_, directions_}) part.assign(0.1 * part.read());
}

}  // namespace credence::detail
