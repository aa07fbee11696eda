#include <credence/autodiff/control/control_flow.hpp>
#include <credence/bijectors/matrix/triangles.hpp>
#include <credence/bijectors/vector/vectors.hpp>
#include <credence/distributions/time_series/kalman.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/types/dimensions.hpp>

namespace credence::detail {
namespace {

Tensor columns_of(const Tensor& matrix, std::int64_t start, std::int64_t count) {
  return slice(matrix, start, start + count, {.axis = -1});
}

Tensor rows_of(const Tensor& matrix, std::int64_t start, std::int64_t count) {
  return slice(matrix, start, start + count, {.axis = -2});
}

Tensor widened(const Tensor& matrix, std::int64_t count) {
  return pad(matrix, 0, count, {.axis = -1});
}

// The columns of a matrix by source, and of whatever follows those.
struct BySource {
  BySource(const Tensor& matrix, std::int64_t n, std::int64_t noises)
      : normals(columns_of(matrix, 0, n + noises)),
        z(columns_of(matrix, n + noises, n)),
        more(slice(matrix, (2 * n) + noises, matrix.shape(-1), {.axis = -1})) {}

  Tensor of_state() const { return concatenate({columns_of(normals, 0, z.shape(-1)), z}, -1); }
  Tensor of_noise() const {
    return concatenate({slice(normals, z.shape(-1), normals.shape(-1), {.axis = -1}), more}, -1);
  }

  Tensor normals, z, more;
};

// Durbin and Koopman's (2012) weighted sum of the later innovations, for the state (w, z). It is
// `slope` times that state, plus independent noise.
struct Score {
  Tensor value, slope;
  CovarianceRoot noise;
  auto fields() { return std::tie(value, slope, noise); }
};

StateEstimates estimates_by_step(const Tensor& means, const Tensor& covariances, DType dtype) {
  const Tensor rows = astype(moveaxis(means, 0, -2), dtype);
  return {rows, broadcast_to(astype(moveaxis(covariances, 0, -3), dtype),
                             rows.shape() + rows.shape().last(1))};
}

}  // namespace

KalmanFilter::KalmanFilter(const LinearSystem& system, const Tensor& observations)
    : n_(system.start.shape(-1)),
      view_noises_(system.view_scale.value.shape(-1)),
      move_noises_(system.move_scale.value.shape(-1)) {
  // Covariances do not depend on the observations, so they keep the model's own batch shape.
  const auto spreads =
      scan_steps([](const CovarianceRoot& prior, const std::array<Tensor, 4>& now,
                    const Tensor&) { return step(prior, now); },
                 system.first_spread(),
                 std::array{system.move, system.move_scale, system.view, system.view_scale},
                 arange(observations.shape(-2)));
  last_spread_ = spreads.carry;
  gains_ = spreads.outputs;
  const Tensor variances = moveaxis(gains_.variances, 0, -2);
  // Where elements mix, the rounding of the widest factor stays in all later ones.
  const Tensor widest = max(abs(stop_gradient(gains_.prior.factor)), {0, -1});
  const double share = n_ > 1 ? 0x1p-45 : 0;
  const Tensor rounding = share * matvec(abs(system.view.rows()), expand_dims(widest, -2));
  check(!(variances <= square(rounding)), variances,
        "LinearGaussianStateSpace: the variance of observation",
        "must be more than rounding error, given the observations before it. Add noise with "
        "observation_scale, or narrow initial_scale.");

  const auto follow = [](const Tensor& mean, const std::array<Tensor, 3>& now,
                         const std::tuple<Tensor, Tensor, Tensor>& row) {
    const auto& [move, offset, view] = now;
    const auto& [seen, separation, gain] = row;
    const Tensor residual = seen - matvec(view, mean);
    const Tensor after = mean + matvec(gain, residual);
    return std::pair(matvec(move, after) + offset,
                     std::tuple(mean, after, matvec(separation, residual)));
  };
  const auto means =
      scan_steps(follow, broadcast_to(system.start, drop_last(observations.shape(), 2) + Shape{n_}),
                 std::array{system.move, system.move_offset, system.view},
                 std::tuple(moveaxis(observations, -2, 0), gains_.separation, gains_.gain));
  last_mean_ = means.carry;
  std::tie(predicted_, updated_, innovations_) = means.outputs;
}

// Each element of the observation in turn is taken out of the later ones and out of the state, by
// Gram and Schmidt's method. Columns that start as the identity record how.
KalmanFilter::Gains KalmanFilter::observe(const CovarianceRoot& prior, const Tensor& view,
                                          const Tensor& view_scale) {
  const std::int64_t n = view.shape(-1);
  const std::int64_t m = view.shape(-2);
  const std::int64_t noises = view_scale.shape(-1);
  const Tensor start =
      concatenate({concatenate_last({matmul(view, prior.factor), view_scale, view, eye(m)}),
                   widened(concatenate_last({widened(prior.factor, noises), eye(n)}), m)},
                  -2);
  const auto weighted = [&](const Tensor& rows) {
    const BySource parts(rows, n, noises);
    return widened(concatenate({parts.normals, matmul(parts.z, prior.rest)}, -1), m);
  };
  const Tensor rows = sweep_rows(start, m, [&](const Tensor& now, const Tensor& i) {
    const Tensor row = expand_dims(take(now, i, -2), -2);
    const Tensor covariances = sum(now * weighted(row), -1, {.keepdims = true});
    const Tensor variance = expand_dims(take(covariances, i, -2), -2);
    const Tensor is_later = expand_dims(arange(m + n), -1) > i;
    const Tensor shares = where(is_later && variance != 0, covariances / variance, 0);
    return without_rounding(now - shares * row, abs(now));
  });
  const Tensor seen = rows_of(rows, 0, m);
  const Tensor state = rows_of(rows, m, n);
  const std::int64_t sources = (2 * n) + noises;
  return {.prior = prior,
          .innovations = columns_of(seen, 0, sources),
          .variances = sum(seen * weighted(seen), -1),
          .separation = columns_of(seen, sources, m),
          .gain = -columns_of(state, sources, m),
          .errors = columns_of(state, 0, sources)};
}

std::pair<CovarianceRoot, KalmanFilter::Gains> KalmanFilter::step(
    const CovarianceRoot& prior, const std::array<Tensor, 4>& now) {
  const auto& [move, move_scale, view, view_scale] = now;
  const std::int64_t n = move.shape(-1);
  const std::int64_t own = n + view_scale.shape(-1);
  Gains gains = observe(prior, view, view_scale);
  const BySource moved(matmul(move, gains.errors), n, own - n);
  const Narrowed next(concatenate_last({moved.normals, move_scale}));
  const Tensor normals = concatenate({matrix_transpose(next.basis), next.dropped}, -2);
  gains.onwards = concatenate({columns_of(normals, 0, own), pad(moved.z, n, 0, {.axis = -2}),
                               columns_of(normals, own, move_scale.shape(-1))},
                              -1);
  gains.next_factor = next.square;
  return {next.spread(sandwich(moved.z, prior.rest)), gains};
}

Tensor KalmanFilter::deviance() const {
  const Tensor variances = moveaxis(gains_.variances, 0, -2);
  return sum(square(moveaxis(innovations_, 0, -2)) / variances + log(variances), {-2, -1});
}

StateEstimates KalmanFilter::filtered(DType dtype) const {
  const BySource errors(gains_.errors, n_, view_noises_);
  return estimates_by_step(updated_, gram(errors.normals) + sandwich(errors.z, gains_.prior.rest),
                           dtype);
}

std::pair<Tensor, CovarianceRoot> KalmanFilter::next_state(
    const std::optional<Tensor>& lengths) const {
  if (!lengths) return {last_mean_, last_spread_};
  const auto at_end = [&](const Tensor& before, const Tensor& last, int ndims) {
    const Tensor every = moveaxis(concatenate({before, expand_dims(last, 0)}), 0, -1 - ndims);
    return squeeze(rows_at(every, expand_dims(*lengths, -1), ndims), -1 - ndims);
  };
  return {at_end(predicted_, last_mean_, 1),
          {at_end(gains_.prior.factor, last_spread_.factor, 2),
           at_end(gains_.prior.rest, last_spread_.rest, 2)}};
}

StateEstimates KalmanFilter::smoothed(DType dtype) const {
  const std::int64_t n = n_;
  const std::int64_t noises = view_noises_;
  const auto back = [&](const Score& later, const std::tuple<Gains, Tensor, Tensor>& row) {
    const auto& [now, mean, innovation] = row;
    const Tensor scale = sqrt(now.variances);
    const Tensor unit = widened(now.innovations / expand_dims(scale, -1), move_noises_);
    // Rounding leaves the innovations slightly correlated with each other and with the next state,
    // which a wide prior would magnify.
    const auto overlap = [&](const Tensor& rows, const Tensor& others) {
      return stop_gradient(matmul(columns_of(rows, 0, n + noises),
                                  matrix_transpose(columns_of(others, 0, n + noises))));
    };
    const Tensor repair = eye(scale.shape(-1)) - tril(overlap(unit, unit), -1);
    const Tensor independent = matmul(repair, unit);
    const Tensor white = matvec(repair, innovation / scale);
    const BySource seen(independent, n, noises);
    // The next z makes up for what that takes from the derivatives of the next error.
    const Tensor excess = matmul(overlap(rows_of(now.onwards, 0, n), independent), independent);
    const Tensor made_up = matmul(now.next_factor - stop_gradient(now.next_factor), excess);
    const BySource next(now.onwards + concatenate({-excess, made_up}, -2), n, noises);
    const Tensor from_seen = matrix_transpose(seen.of_state());
    const Tensor from_next = matrix_transpose(next.of_state());
    const Tensor fresh = matmul(from_seen, seen.of_noise()) +
                         matmul(from_next, matmul(later.slope, next.of_noise()));
    const Score score{matvec(from_seen, white) + matvec(from_next, later.value),
                      gram(from_seen) + sandwich(from_next, later.slope),
                      Narrowed(concatenate({fresh, matmul(from_next, later.noise.factor)}, -1))
                          .spread(sandwich(from_next, later.noise.rest))};
    // The covariance is that of the error of the mean, a sum of squares. The usual difference from
    // the prior's cancels when the prior is wide.
    const Tensor weights = concatenate({now.prior.factor, now.prior.rest}, -1);
    const Tensor whole = concatenate_last({now.prior.factor, eye(n)});
    const Tensor error = without_rounding(whole - matmul(weights, score.slope), abs(whole));
    const Tensor covariance = gram(columns_of(error, 0, n)) +
                              sandwich(columns_of(error, n, n), now.prior.rest) +
                              score.noise.covariance_of(weights);
    return std::pair(score, std::pair(mean + matvec(weights, score.value), covariance));
  };
  const Tensor nothing = zeros(drop_last(last_spread_.factor.shape(), 2) + Shape{2 * n, 2 * n});
  const Score last{
      zeros(drop_first(predicted_.shape(), 1).with(-1, 2 * n)), nothing, {nothing, nothing}};
  const auto [means, covariances] =
      scan(back, last, std::tuple(gains_, predicted_, innovations_), {.reverse = true}).outputs;
  return estimates_by_step(means, covariances, dtype);
}

}  // namespace credence::detail
