// The arithmetic of a trajectory. Models are often so small that a general loop's set-up would take
// longer than its work, so every vector here is padded with zeros to a multiple of four.
#pragma once

#include <Eigen/Core>

namespace credence::detail::packed {

using Eigen::Index;

constexpr Index padded(Index size) { return (size + 3) / 4 * 4; }

/// out = x + factor y.
void add_multiple(Index size, const double* x, double factor, const double* y, double* out);

/// out = x y, for each element.
void multiply(Index size, const double* x, const double* y, double* out);

/// out = from + factor x y, for each element.
void add_product(Index size, const double* from, double factor, const double* x, const double* y,
                 double* out);

/// momentum += factor force, and then its square length.
double kick(Index size, double factor, const double* force, double* momentum);

/// out = `matrix` x. Its columns are padded, and even in number.
void apply_dense(const Eigen::MatrixXd& matrix, const double* x, double* out);

/// out = x + U diag(`gains`) U' x, where the columns of U are padded, and even in number.
void apply_low_rank(const Eigen::MatrixXd& u, const double* gains, const double* x, double* out);

/// A run of consecutive momenta: its two ends, and their sum.
struct Run {
  const double* first;
  const double* last;
  const double* sum;
};

/// Sets `sum`, which may be that of either, for the two runs together, and tells whether the path
/// has not yet turned back. As in Stan, this is asked of the whole, and of each run together with
/// the nearest state of the other.
bool join_runs(Index size, const Run& earlier, const Run& later, double* sum);

}  // namespace credence::detail::packed
