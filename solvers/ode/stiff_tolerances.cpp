#include <algorithm>
#include <cmath>
#include <credence/solvers/ode/stiff_tolerances.hpp>

namespace credence::detail {

StiffTolerances::StiffTolerances(const OdeOptions& options, std::span<const double> absolute,
                                 std::span<const double> start, std::size_t columns, double least)
    : max_steps_(options.max_steps),
      rtol_(options.rtol),
      absolute_(absolute),
      columns_(columns),
      least_(least) {
  if (options.atol || rtol_ == 0) return;
  for (std::size_t at = 0; at < start.size(); at += columns) {
    floors_.push_back(start[at] == 0 ? absolute[at] : least);
  }
  earlier_.resize(floors_.size());
  set_out();
}

void StiffTolerances::set_out() {
  extras_ = 0;
  charges_.assign(floors_.size(), 0);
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
// Noise may show only in the attempts that it spoilt, so the corrections tell what held a step
// back.
void StiffTolerances::adapt(std::span<const double> before, std::span<const double> after,
                            std::span<const double> errors, std::span<const double> corrections) {
  double plain = 0;
  for (std::size_t at = 0; at < absolute_.size(); ++at) {
    plain = std::max(plain, std::abs(errors[at]) / (absolute_[at] + (rtol_ * std::abs(after[at]))));
  }
  double strict = 0;
  std::pair<double, std::size_t> hardest;
  for (std::size_t i = 0; i < floors_.size(); ++i) {
    const std::size_t at = i * columns_;
    const double error = std::abs(errors[at]);
    const double change = std::abs(after[at] - before[at]);
    double& floor = floors_[i];
    const double tolerance = floor + (rtol_ * std::max(std::abs(before[at]), earlier_[i]));
    strict = std::max(strict, error / tolerance);
    hardest = std::max(hardest, {corrections[i] / tolerance, i});
    if (after[at] == 0 || is_given_up(i)) {
      floor = absolute_[at];
    } else if (error < 0.01 * change) {
      floor = std::max(std::clamp(4 * error, 1e-4 * floor, 0.25 * floor), least_);
    } else if (error > 0.02 * tolerance) {
      floor = std::min(4 * tolerance, absolute_[at]);
    }
    earlier_[i] = std::abs(before[at]);
  }
  // A step that was easy for every element is still short from the last that was not.
  if (hardest.first > 0.1) culprit_ = hardest.second;
  if (strict <= 2 * plain) return;
  ++extras_;
  ++charges_[culprit_];
}

// An element may call for half of max_steps, and those of the others count a third as much. So
// noise or a long decay is given up before an element that may grow back.
bool StiffTolerances::is_given_up(std::size_t element) const {
  return ((2 * charges_[element]) + extras_) / 3 > max_steps_ / 2;
}

bool StiffTolerances::excuse(std::span<const double> values, std::span<const double> errors) {
  const std::vector<double> old = floors_;
  for (std::size_t i = 0; i < floors_.size(); ++i) {
    const std::size_t at = i * columns_;
    const double tolerance = floors_[i] + (rtol_ * std::abs(values[at]));
    if (!(std::abs(errors[at]) < 0.01 * tolerance)) floors_[i] = absolute_[at];
  }
  if (floors_ != old) return true;
  for (std::size_t i = 0; i < floors_.size(); ++i) floors_[i] = absolute_[i * columns_];
  return floors_ != old;
}

}  // namespace credence::detail
