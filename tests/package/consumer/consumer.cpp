// A user's program, which fits a model. With Eigen, it has its own copy under its own flags.
#include <cmath>
#include <credence/credence.hpp>
#include <iostream>

#ifdef WITH_EIGEN
#include <credence/tensor/eigen.hpp>
#endif

namespace cr = credence;

int main() {
  constexpr int rows = 24;
#ifdef WITH_EIGEN
  const Eigen::MatrixXd root = Eigen::MatrixXd::Identity(rows, rows) * 2;
  const cr::Tensor factor = cr::cholesky(cr::from_eigen(root * root.transpose()));
  const Eigen::VectorXd twos = cr::as_eigen(factor) * Eigen::VectorXd::Ones(rows);
  const cr::Tensor y = cr::view_eigen(twos);
#else
  const cr::Tensor y = cr::full({rows}, 2);
#endif
  const cr::Fit fit = cr::nuts(
      [&](cr::Model& m) { m.observe("y", cr::Poisson(m.sample("rate", cr::Gamma(1, 1))), y); },
      {.seed = 1});
  const cr::Summary summary = fit.summary();
  std::cout << summary;
  try {
    cr::Normal(0, -1);
    return 1;
  } catch (const cr::ValueError&) {
    const double exact = (1.0 + (2 * rows)) / (1 + rows);
    return std::abs(summary["rate"].mean - exact) < 5 * summary["rate"].mcse ? 0 : 1;
  }
}
