// A wide prior is what usually makes covariances cancel, so it stays out of them, as in de Jong's
// (1991) augmented filter. The first state is `start` + A w + u. The covariance is that of u alone,
// the columns of A are filtered like means, and the standard normals w are integrated out at the
// end, by least squares.
#include <credence/bijectors/matrix/triangles.hpp>
#include <credence/bijectors/vector/vectors.hpp>
#include <credence/distributions/time_series/blocks.hpp>
#include <credence/distributions/time_series/covariance_filter.hpp>
#include <credence/distributions/time_series/sparse_product.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/program/primitives.hpp>
#include <credence/tensor/types/dimensions.hpp>

namespace credence::detail {
namespace {

// How many times smaller than its terms a sum may be.
constexpr double most_cancellation = 0x1p12;
// The columns of A decay, and are cut off before their squares become slow subnormal numbers. The
// filter is used only if the cut is far below the observations' noise.
constexpr double negligible_mean = 1e-100;
constexpr double least_variance = 1e-160;

// Up to this size of state, a tensor for each entry of a matrix is quicker than one for the whole.
constexpr std::int64_t largest_state_by_entry = 4;

// The state before an observation, and what that implies for the observation. The products are
// carried from step to step so that a gradient need not store the covariance.
struct Belief {
  Blocks covariance;  // P [n, n]
  Blocks means;       // [n, columns]: A, and then one for each series
  Blocks widest;      // [n, 1]: the largest variances so far, whose rounding errors remain
  Blocks with_state;  // Z P
  Blocks with_seen;   // P Z'. Using both makes rounding's asymmetry in P decay
  Blocks variance;    // Z P Z' + R
  Blocks residuals;   // [m, columns]
  Blocks size;        // [m, 1]: of the terms in the diagonal of `variance`
  auto fields() {
    return std::tie(covariance, means, widest, with_state, with_seen, variance, residuals, size);
  }
};

Belief belief_of(const Blocks& covariance, const Blocks& means, const Blocks& widest_before,
                 const Blocks& view, const Blocks& noise, const Blocks& seen, const Shape& batch) {
  const Blocks widest = widest_before.zip(covariance.diagonal().map(stop_gradient), maximum);
  const Blocks with_seen = covariance * view.transposed();
  const Belief belief{.covariance = covariance,
                      .means = means,
                      .widest = widest,
                      .with_state = view * covariance,
                      .with_seen = with_seen,
                      .variance = view * with_seen + noise,
                      .residuals = seen - view * means,
                      .size = (view.map(square) * widest + noise.diagonal()).map(stop_gradient)};
  return tree_map([&](const Tensor& x) { return broadcast_to(x, batch + x.shape().last(2)); },
                  belief);
}

Tensor as_matrices(const Tensor& x) { return reshape(x, x.shape() + unit_shape(2)); }

// The belief with independent elements of the observation, whose variances are a column.
Belief separated(Belief belief) {
  const Tensor variance = belief.variance.whole();
  const std::int64_t m = variance.shape(-1);
  if (m == 1) return belief;
  // A factorisation that fails would spoil derivatives even if its result went unused.
  const Tensor works = as_matrices(all(diagonal(cholesky_or_nan(stop_gradient(variance))) > 0, -1));
  const Tensor root = cholesky_or_nan(where(works, variance, eye(m)));
  const Tensor scales = expand_dims(diagonal(root), -1);
  const Blocks separation = Blocks::of(scales * solve_triangular(root, eye(m)), false);
  belief.with_state = separation * belief.with_state;
  belief.with_seen = belief.with_seen * separation.transposed();
  belief.residuals = separation * belief.residuals;
  belief.variance = Blocks::of(where(works, square(scales), 0), false);
  return belief;
}

// The move, the covariance of its noise and its offset; then the next step's view, the covariance
// of its noise and what it sees.
template <class T>
using StepInputs = std::array<T, 6>;

struct Innovations {
  Tensor variances, sizes;  // [m, 1]
  Tensor residuals;
  auto fields() { return std::tie(variances, sizes, residuals); }
};

std::pair<Belief, Innovations> advance(const Belief& belief, const StepInputs<Blocks>& now,
                                       const std::optional<MatrixProduct>& sparse,
                                       const Shape& batch) {
  const auto& [move, move_noise, offset, view, view_noise, seen] = now;
  const Belief each = separated(belief);
  const Tensor precisions = matrix_transpose(1 / each.variance.whole());
  const Blocks gain = each.with_seen.map([&](const Tensor& x) { return x * precisions; });
  const auto moved = [&](const Blocks& x) {
    return sparse ? Blocks::of((*sparse)(now[0].whole(), x.whole()), false) : now[0] * x;
  };
  const bool is_mirrored = move.grid.size() > 1;
  const Blocks with_state = is_mirrored ? each.with_seen.transposed() : each.with_state;
  const Blocks half = moved((each.covariance - gain * with_state).mirrored());
  const Blocks covariance = sparse ? moved(half.transposed()) : half * move.transposed();
  const Blocks means = moved(each.means + gain * each.residuals).map([](const Tensor& x) {
    return x - stop_gradient(where(abs(x) < negligible_mean, x, 0));
  });
  return {belief_of((covariance + move_noise).mirrored(), means + offset, each.widest, view,
                    view_noise, seen, batch),
          {each.variance.whole(), each.size.whole(), each.residuals.whole()}};
}

// Products of matrices with few rows and many columns, for which a loop beats a call.
constexpr std::int64_t most_thin_products = 16;

Tensor row_products(const Tensor& a, const Tensor& b) {
  if (a.shape(-2) * b.shape(-2) > most_thin_products) return matmul(a, matrix_transpose(b));
  return sum(expand_dims(a, -2) * expand_dims(b, -3), -1);
}

Tensor mixed_rows(const Tensor& weights, const Tensor& rows) {
  if (weights.shape(-2) * weights.shape(-1) > most_thin_products) return matmul(weights, rows);
  return sum(expand_dims(weights, -1) * expand_dims(rows, -3), -2);
}

// The deviance of each row of `data` [series, N], if it is w' `design` [k, N] plus noise, and both
// are standard normal. A first, constant solution makes the normal equations well conditioned.
Deviance regression_deviance(const Tensor& design, const Tensor& data, const Tensor& is_accurate) {
  const Tensor identity = eye(design.shape(-2));
  const Tensor normal = row_products(stop_gradient(design), stop_gradient(design)) + identity;
  const Tensor rough = cholesky_or_nan(normal);
  const Tensor holds =
      is_accurate && all(diagonal(normal) < square(most_cancellation * diagonal(rough)));
  const Tensor whitening = where(holds, solve_triangular(rough, identity), identity);
  const Tensor white = mixed_rows(whitening, design);
  const Tensor guess = row_products(stop_gradient(data), stop_gradient(white));
  const Tensor misfit = data - mixed_rows(guess, white);
  const Tensor prior_misfit = -matmul(guess, whitening);
  const Tensor root =
      cholesky_or_nan(where(holds, row_products(white, white) + gram(whitening), identity));
  const Tensor slopes =
      row_products(white, misfit) + matmul(whitening, matrix_transpose(prior_misfit));
  const Tensor gained = sum(square(solve_triangular(root, where(holds, slopes, 0))), -2);
  const Tensor log_det = 2 * (log_diagonal_sum(root) - log_diagonal_sum(whitening));
  return {
      sum(square(misfit), -1) + sum(square(prior_misfit), -1) - gained + expand_dims(log_det, -1),
      holds};
}

// The share of each column of the prior that goes into u: about as much as the noise of one move,
// so that an observation without noise of its own still has a variance.
Tensor shares_in_covariance(const Tensor& scale, const Tensor& move_noise) {
  const Tensor ratios = expand_dims(diagonal(move_noise), -1) / square(scale);
  return stop_gradient(min(where(ratios < 0.5, ratios, 0.5), -2, {.keepdims = true}));
}

Stepped covariance_of(const Stepped& scale) { return {gram(scale.value), 2, scale.varies}; }

}  // namespace

Deviance covariance_filter(const LinearSystem& system, const Tensor& observations) {
  const Shape whole = drop_last(observations.shape(), 2);
  const std::int64_t steps = observations.shape(-2);
  const std::int64_t m = observations.shape(-1);
  const std::int64_t n = system.start.shape(-1);
  const std::int64_t k = system.start_scale.shape(-1);
  if (has_symbol(whole) || whole.element_count() * m * n * k == 0) return {zeros(whole), false};
  // Series that share their covariances are further columns of the means.
  const Shape batch = whole.last(
      std::max(system.covariance_batch().ndim(), system.move_offset.batch_shape().ndim()));
  const std::int64_t series = whole.element_count() / batch.element_count();
  const auto as_columns = [&](const Tensor& x, const Shape& event) {
    return moveaxis(reshape(broadcast_to(x, whole + event), Shape{series} + batch + event), 0, -1);
  };
  const Stepped seen{pad(as_columns(observations, {steps, m}), k, 0, {.axis = -1}), 2, true};
  const Stepped move_noise = covariance_of(system.move_scale);
  const Stepped view_noise = covariance_of(system.view_scale);
  const Stepped offset{
      where(arange(k + series) >= k, expand_dims(system.move_offset.value, -1), zeros({n, 1})), 2,
      system.move_offset.varies};

  const bool by_entry = m == 1 && std::max(n, k + series - 1) <= largest_state_by_entry;
  const auto blocks = [&](const Tensor& x) { return Blocks::of(x, by_entry); };
  const StepInputs<Stepped> given{system.move,         move_noise,         offset,
                                  system.view.later(), view_noise.later(), seen.later()};
  StepInputs<Blocks> fixed;
  StepInputs<Blocks> varying;
  for (std::size_t i = 0; i < given.size(); ++i) {
    (given[i].varies ? varying : fixed)[i] = blocks(given[i].sequence());
  }
  const std::optional<MatrixProduct> sparse =
      sparse_product(system.move_pattern.value_or(system.move.value));
  const auto step = [&](const Belief& belief, const StepInputs<Blocks>& rows) {
    StepInputs<Blocks> now;
    for (std::size_t i = 0; i < given.size(); ++i) now[i] = (given[i].varies ? rows : fixed)[i];
    return advance(belief, now, sparse, batch);
  };
  const Tensor shares = shares_in_covariance(system.start_scale, move_noise.first());
  const Belief first = belief_of(
      blocks(gram(system.start_scale * sqrt(shares)) + system.start_rest.value_or(0)),
      blocks(
          concatenate_last({system.start_scale * sqrt(1 - shares), as_columns(system.start, {n})})),
      blocks(full({n, 1}, least_variance)), blocks(system.view.first()), blocks(view_noise.first()),
      blocks(seen.first()), batch);
  const auto [last, innovations] = scan(step, first, varying);
  const auto& [variances, sizes, residuals] = innovations;

  const Tensor widest = last.widest.whole();
  const Tensor strongest = max(square(stop_gradient(system.move.rows())), -3);
  const Tensor has_no_loss = all(sizes < most_cancellation * variances) &&
                             all(matmul(strongest, widest) < most_cancellation * widest);
  const auto as_rows = [&](const Tensor& x) {  // from [..., steps, m, columns]
    return matrix_transpose(reshape(x, batch + Shape{steps * m, x.shape(-1)}));
  };
  const Tensor spreads = as_rows(moveaxis(variances, 0, -3));
  const Tensor weights = 1 / sqrt(spreads);
  const auto white = [&](const Tensor& x, std::int64_t from, std::int64_t count) {
    return slice(as_rows(x), from, from + count, {.axis = -2}) * weights;
  };
  const Tensor errors = moveaxis(residuals, 0, -3);
  const Tensor data = white(errors, k, series);
  // Without the covariance of w, the means may run far from the observations.
  const Tensor stays_near =
      all(sum(square(data), -1) <
          square(most_cancellation) * (sum(square(white(seen.value, k, series)), -1) + steps * m));
  const auto [deviance, holds] = regression_deviance(
      white(errors, 0, k), data, has_no_loss && stays_near && all(isfinite(last.means.whole())));
  const Tensor total = deviance + sum(log(spreads), -1);
  return {reshape(moveaxis(total, -1, 0), whole), holds && all(isfinite(total))};
}

}  // namespace credence::detail
