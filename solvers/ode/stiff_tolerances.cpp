#include <algorithm>
#include <cmath>
#include <credence/solvers/ode/stiff_tolerances.hpp>

namespace credence::detail {

StiffTolerances::StiffTolerances(const OdeOptions& options, std::span<const double> absolute,
                                 std::span<const double> start, std::size_t columns, double least)
    : rtol_(options.rtol), absolute_(absolute), columns_(columns), least_(least) {
  if (options.atol || rtol_ == 0) return;
  for (std::size_t at = 0; at < start.size(); at += columns) {
    floors_.push_back(start[at] == 0 ? absolute[at] : least);
  }
  earlier_.resize(floors_.size());
}

void StiffTolerances::weigh(const double* values, double* weights) const {
  for (std::size_t at = 0; at < absolute_.size(); ++at) {
    weights[at] = 1 / (absolute_[at] + (rtol_ * std::abs(values[at])));
  }
  for (std::size_t i = 0; i < floors_.size(); ++i) {
    const double size = std::max(std::abs(values[i * columns_]), earlier_[i]);
    weights[i * columns_] = 1 / (floors_[i] + (rtol_ * size));
  }
}

// An element is rough if its error is no small part of its change, which no shorter step cures.
bool StiffTolerances::adapt(std::span<const double> before, std::span<const double> after,
                            std::span<const double> errors) {
  double plain = 0;
  for (std::size_t at = 0; at < absolute_.size(); ++at) {
    plain = std::max(plain, std::abs(errors[at]) / (absolute_[at] + (rtol_ * std::abs(after[at]))));
  }
  double strict = 0;
  for (std::size_t i = 0; i < floors_.size(); ++i) {
    const std::size_t at = i * columns_;
    const double error = std::abs(errors[at]);
    const double change = std::abs(after[at] - before[at]);
    double& floor = floors_[i];
    const double tolerance = floor + (rtol_ * std::max(std::abs(before[at]), earlier_[i]));
    strict = std::max(strict, error / tolerance);
    if (after[at] == 0) {
      floor = absolute_[at];
    } else if (error < 0.01 * change) {
      floor = std::max(std::clamp(4 * error, 1e-4 * floor, 0.25 * floor), least_);
    } else if (error > 0.02 * tolerance) {
      floor = std::min(4 * tolerance, absolute_[at]);
    }
    earlier_[i] = std::abs(before[at]);
  }
  return strict > 2 * plain;
}

bool StiffTolerances::excuse(std::span<const double> values, std::span<const double> errors) {
  const std::vector<double> old = floors_;
  for (std::size_t i = 0; i < floors_.size(); ++i) {
    const std::size_t at = i * columns_;
    const double tolerance = floors_[i] + (rtol_ * std::abs(values[at]));
    if (!(std::abs(errors[at]) < 0.01 * tolerance)) floors_[i] = absolute_[at];
  }
  if (floors_ == old) ease();
  return floors_ != old;
}

void StiffTolerances::ease() {
  for (std::size_t i = 0; i < floors_.size(); ++i) floors_[i] = absolute_[i * columns_];
}

}  // namespace credence::detail
