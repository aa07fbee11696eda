// Fitting a metric's low-rank update to draws and their gradients, as nuts-rs does (Seyboldt et
// al., arXiv:2603.18845).
#pragma once

#include <credence/inference/samplers/mass_matrix.hpp>
#include <optional>

namespace credence::detail {

/// Of each row. They read the matrix in the order of its memory, as Eigen's `rowwise` does not.
Eigen::ArrayXd row_means(const Eigen::Ref<const Eigen::MatrixXd>& x);
Eigen::ArrayXd row_variances(const Eigen::Ref<const Eigen::MatrixXd>& x);

/// Positions and gradients, a column for each draw, in the coordinates of a diagonal metric.
struct ScaledDraws {
  Eigen::MatrixXd positions;
  Eigen::MatrixXd gradients;

  /// `count` of the draws, less their means.
  ScaledDraws centred(Eigen::Index first, Eigen::Index count) const;
};

/// The directions whose variance is off by more than the factor `cutoff`, for centred draws. They
/// are sought among the `width` that are furthest off. None if the fit fails.
std::optional<LowRankUpdate> fit_low_rank(const ScaledDraws& draws, double cutoff,
                                          Eigen::Index width);

/// Whether that is a search among fewer directions than the draws span.
bool is_truncated(Eigen::Index dimension, Eigen::Index draws, Eigen::Index width);

/// The factor by which each scale is off, in centred draws, once a low-rank update has been made.
Vector remaining_scales(const ScaledDraws& draws, const LowRankUpdate& low_rank);

/// The products of the variances of positions and of their gradients: 1 for an independent normal
/// coordinate, and otherwise more. Their covariance is -1, so any excess in it shows sampling
/// error.
Eigen::ArrayXd stiffnesses_from(const Eigen::ArrayXd& positions, const Eigen::ArrayXd& gradients,
                                const Eigen::ArrayXd& covariances);

/// Those of centred draws, once a low-rank update has been made.
Eigen::ArrayXd remaining_stiffnesses(const ScaledDraws& draws, const LowRankUpdate& low_rank);

/// The same, with the directions in the order of how far off they are.
LowRankUpdate furthest_first(const LowRankUpdate& low_rank);

/// Roughly the nanoseconds that a fit takes.
double low_rank_fit_cost(Eigen::Index dimension, Eigen::Index draws, Eigen::Index width);

/// By what factor the first `rank` directions of an update cut the steps that a trajectory needs,
/// from centred draws. Those are the length of the widest direction over the step that the narrow
/// ones allow.
double steps_saved(const ScaledDraws& draws, const LowRankUpdate& low_rank, Eigen::Index rank);

}  // namespace credence::detail
