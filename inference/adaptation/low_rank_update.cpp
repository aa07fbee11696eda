#include <algorithm>
#include <credence/inference/adaptation/low_rank_update.hpp>
#include <credence/tensor/kernels/decompositions.hpp>
#include <numeric>
#include <vector>

namespace credence::detail {
namespace {

using Matrix = Eigen::MatrixXd;

// Added to the diagonal of each scatter matrix. The first is the default of nuts-rs. Where some
// directions have no draws, the ridge is all that they have, and must stand clear of the rounding.
constexpr double usual_ridge = 1e-5;
constexpr double rank_deficient_ridge = 1e-3;
// Each shrinks the other directions by the ratio of their eigenvalue to the leading ones'. Only
// directions that stand far out are worth correcting, so a few suffice.
constexpr int subspace_iterations = 2;

Matrix scatter(const Matrix& columns, double ridge) {
  Matrix sums = columns * columns.transpose();
  sums.diagonal().array() += ridge;
  return sums;
}

// The positive definite S with S B S = A: with B = L L', it is L'^-1 (L' A L)^(1/2) L^-1.
std::optional<Matrix> geometric_mean(const Matrix& a, const Matrix& b, double ridge) {
  const std::optional<Matrix> lower = cholesky_factor(b);
  if (!lower) return std::nullopt;
  const std::optional<Eigensystem> inner = symmetric_eigensystem(lower->transpose() * a * *lower);
  if (!inner) return std::nullopt;
  const Vector roots = inner->values.cwiseMax(ridge * ridge).cwiseSqrt().cwiseSqrt();
  const Matrix half = solve_lower_transposed(*lower, inner->vectors * roots.asDiagonal());
  return half * half.transpose();
}

Matrix stretched(const Matrix& x, const Matrix& directions, const Vector& factors) {
  const Vector gains = factors.array() - 1;
  return x + directions * (gains.asDiagonal() * (directions.transpose() * x));
}

ScaledDraws whitened(const ScaledDraws& draws, const LowRankUpdate& low_rank) {
  const auto& [directions, sqrt_eigenvalues] = low_rank;
  return {stretched(draws.positions, directions, sqrt_eigenvalues.cwiseInverse()),
          stretched(draws.gradients, directions, sqrt_eigenvalues)};
}

// Where to look, as orthonormal columns, or nothing for everywhere. Under a perfect metric each
// gradient is minus its position, so their sums show the directions that are off, free of the noise
// of sampling. Subspace iteration finds the leading ones.
Matrix search_space(const ScaledDraws& draws, Eigen::Index width) {
  const Eigen::Index dimension = draws.positions.rows();
  const Eigen::Index count = draws.positions.cols();
  if (is_truncated(dimension, count, width)) {
    const Matrix misfits = draws.positions + draws.gradients;
    Matrix basis = misfits(Eigen::all, Eigen::seqN(0, width, count / width));
    for (int i = 0; i < subspace_iterations; ++i) {
      basis = orthonormal_basis(misfits * (misfits.transpose() * basis));
    }
    return basis;
  }
  if (2 * count >= dimension) return {};
  Matrix both(dimension, 2 * count);
  both << draws.positions, draws.gradients;
  return orthonormal_basis(both);
}

// The mean square of the products of different draws. That estimates the sum of the squared
// eigenvalues of their covariance, without bias however few they are.
double squared_spectrum(const Matrix& draws) {
  const Matrix products =
      draws.rows() < draws.cols() ? Matrix(draws * draws.transpose()) : draws.transpose() * draws;
  const auto count = static_cast<double>(draws.cols());
  return (products.squaredNorm() - draws.colwise().squaredNorm().squaredNorm()) /
         (count * (count - 1));
}

}  // namespace

Eigen::ArrayXd row_means(const Eigen::Ref<const Matrix>& x) {
  Eigen::ArrayXd total = Eigen::ArrayXd::Zero(x.rows());
  for (const auto& column : x.colwise()) total += column.array();
  return total / x.cols();
}

Eigen::ArrayXd row_variances(const Eigen::Ref<const Matrix>& x) {
  const Eigen::ArrayXd means = row_means(x);
  Eigen::ArrayXd total = Eigen::ArrayXd::Zero(x.rows());
  for (const auto& column : x.colwise()) total += (column.array() - means).square();
  return total / x.cols();
}

ScaledDraws ScaledDraws::centred(Eigen::Index first, Eigen::Index count) const {
  const auto part = [&](const Matrix& all) -> Matrix {
    return all.middleCols(first, count).colwise() -
           row_means(all.middleCols(first, count)).matrix().eval();
  };
  return {part(positions), part(gradients)};
}

std::optional<LowRankUpdate> fit_low_rank(const ScaledDraws& draws, double cutoff,
                                          Eigen::Index width) {
  const Matrix basis = search_space(draws, width);
  const Eigen::Index span = basis.size() > 0 ? basis.cols() : draws.positions.rows();
  const double ridge = draws.positions.cols() > span ? usual_ridge : rank_deficient_ridge;
  const auto within_span = [&](const Matrix& x) {
    return scatter(basis.size() > 0 ? Matrix(basis.transpose() * x) : x, ridge);
  };
  const std::optional<Matrix> mean =
      geometric_mean(within_span(draws.positions), within_span(draws.gradients), ridge);
  if (!mean || !mean->allFinite()) return std::nullopt;
  const std::optional<Eigensystem> spectrum = symmetric_eigensystem(*mean);
  if (!spectrum || !(spectrum->values[0] > 0)) return std::nullopt;

  std::vector<Eigen::Index> kept;
  for (Eigen::Index i = 0; i < mean->rows(); ++i) {
    const double variance = spectrum->values[i];
    if (variance > cutoff || variance * cutoff < 1) kept.push_back(i);
  }
  const Matrix directions = spectrum->vectors(Eigen::all, kept);
  return LowRankUpdate{basis.size() > 0 ? Matrix(basis * directions) : directions,
                       spectrum->values(kept).cwiseSqrt()};
}

// A truncated search needs more draws than directions, and saves little beyond half the dimension.
bool is_truncated(Eigen::Index dimension, Eigen::Index draws, Eigen::Index width) {
  return width < draws && 2 * width < dimension;
}

Vector remaining_scales(const ScaledDraws& draws, const LowRankUpdate& low_rank) {
  const auto [positions, gradients] = whitened(draws, low_rank);
  const Eigen::ArrayXd ratios = row_variances(positions) / row_variances(gradients);
  return (ratios > 0 && ratios.isFinite()).select(ratios.sqrt().sqrt(), 1);
}

Eigen::ArrayXd stiffnesses_from(const Eigen::ArrayXd& positions, const Eigen::ArrayXd& gradients,
                                const Eigen::ArrayXd& covariances) {
  return positions * gradients / covariances.square().max(1);
}

Eigen::ArrayXd remaining_stiffnesses(const ScaledDraws& draws, const LowRankUpdate& low_rank) {
  const auto [positions, gradients] = whitened(draws, low_rank);
  return stiffnesses_from(row_variances(positions), row_variances(gradients),
                          row_means(positions.cwiseProduct(gradients)));
}

LowRankUpdate furthest_first(const LowRankUpdate& low_rank) {
  const Eigen::ArrayXd distances = low_rank.sqrt_eigenvalues.array().log().abs();
  std::vector<Eigen::Index> order(distances.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](Eigen::Index i) { return distances[i]; });
  return {low_rank.directions(Eigen::all, order), low_rank.sqrt_eigenvalues(order)};
}

double low_rank_fit_cost(Eigen::Index dimension, Eigen::Index draws, Eigen::Index width) {
  const auto d = static_cast<double>(dimension);
  const auto n = static_cast<double>(draws);
  const double span =
      is_truncated(dimension, draws, width) ? static_cast<double>(width) : std::min(d, 2 * n);
  constexpr double set_up = 5000;
  // The decompositions of span × span matrices.
  constexpr double per_square = 150;
  constexpr double per_cube = 3;
  // For each element of the draws: to scale and centre it, and to project it on each direction.
  constexpr double per_element = 15;
  constexpr double per_projection = 2;
  return set_up + (per_square * span * span) + (per_cube * span * span * span) +
         (d * n * (per_element + (per_projection * span)));
}

// The stable step of the leapfrog goes as the -1/4 power of the sum of the squared curvatures.
double steps_saved(const ScaledDraws& draws, const LowRankUpdate& low_rank, Eigen::Index rank) {
  const Matrix& directions = low_rank.directions;
  const Vector factors = low_rank.sqrt_eigenvalues.head(rank);
  Eigen::ArrayXd variances = row_variances(directions.transpose() * draws.positions);
  const double widest_before = std::max(1.0, variances.maxCoeff());
  variances.head(rank) /= factors.array().square();
  const double widest_after = std::max(1.0, variances.maxCoeff());
  const Matrix forces = stretched(draws.gradients, directions.leftCols(rank), factors);
  return std::sqrt(widest_before / widest_after) *
         std::pow(squared_spectrum(draws.gradients) / squared_spectrum(forces), 0.25);
}

}  // namespace credence::detail
