#include <Eigen/Cholesky>
#include <Eigen/QR>
#include <algorithm>
#include <credence/tensor/kernels/decompositions.hpp>
#include <credence/tensor/kernels/eigensolver.hpp>

namespace credence::detail {

std::optional<Eigen::MatrixXd> cholesky_factor(Eigen::MatrixXd a) {
  if (Eigen::LLT<Eigen::Ref<Eigen::MatrixXd>>(a).info() != Eigen::Success) return std::nullopt;
  a.triangularView<Eigen::StrictlyUpper>().setZero();
  return a;
}

Eigen::MatrixXd solve_lower(const Eigen::MatrixXd& lower, Eigen::MatrixXd b) {
  lower.triangularView<Eigen::Lower>().solveInPlace(b);
  return b;
}

Eigen::MatrixXd solve_lower_transposed(const Eigen::MatrixXd& lower, Eigen::MatrixXd b) {
  const Eigen::MatrixXd upper = lower.transpose();
  upper.triangularView<Eigen::Upper>().solveInPlace(b);
  return b;
}

Eigen::MatrixXd orthonormal_basis(const Eigen::MatrixXd& columns) {
  Eigen::MatrixXd q =
      Eigen::MatrixXd::Identity(columns.rows(), std::min(columns.rows(), columns.cols()));
  q.applyOnTheLeft(Eigen::HouseholderQR<Eigen::MatrixXd>(columns).householderQ());
  return q;
}

std::optional<Eigensystem> symmetric_eigensystem(const Eigen::MatrixXd& a) {
  Eigensystem system{Eigen::VectorXd(a.rows()), a};
  if (!diagonalize_symmetric(a.rows(), system.vectors.data(), system.values.data())) {
    return std::nullopt;
  }
  return system;
}

}  // namespace credence::detail
