#include <algorithm>
#include <cmath>
#include <credence/solvers/ode/time_shifts.hpp>

namespace credence::detail {
namespace {

// Each such rise in speed costs a restart, and may magnify errors by as much.
constexpr double notable_speedup = 10;

}  // namespace

TimeShifts::TimeShifts(std::span<const double> peak, std::span<const double> absolute, double rtol,
                       std::size_t columns)
    : peak_(peak), absolute_(absolute), rtol_(rtol), shifts_(columns), is_due_(columns) {}

double TimeShifts::inner(std::span<const double> a, std::size_t column, std::span<const double> b,
                         std::size_t other) const {
  double total = 0;
  for (std::size_t at = 0; at < peak_.size(); at += shifts_.size()) {
    const double weight = 1 / unit(at);
    total += (weight * a[at + column]) * (weight * b[at + other]);
  }
  return total;
}

void TimeShifts::mark(std::span<const double> values, double speed) {
  marked_.assign(values.begin(), values.end());
  slowest_ = speed;
}

TimeShifts::Advice TimeShifts::review(std::span<const double> before, std::span<const double> after,
                                      double length) {
  change_.resize(peak_.size());
  for (std::size_t at = 0; at < peak_.size(); at += shifts_.size()) {
    change_[at] = after[at] - before[at];
  }
  const double distance = std::sqrt(inner(change_, 0, change_, 0));
  const double speed = distance / std::abs(length);
  if (is_active_ && speed < first_speed_ / 2) return Advice::put_back;
  if (marked_.empty() || speed < slowest_) mark(after, speed);
  if (!(speed > notable_speedup * slowest_ && distance > 100 * rtol_)) return Advice::go_on;

  // A derivative is due if it points along the solution, and has grown with its speed.
  for (std::size_t c = 1; c < shifts_.size(); ++c) {
    const double size = std::sqrt(inner(after, c, after, c));
    is_due_[c] =
        shifts_[c] != 0 || (std::abs(inner(after, c, change_, 0)) > 0.8 * size * distance &&
                            size > 4 * std::sqrt(inner(marked_, c, marked_, c)));
  }
  mark(after, speed);
  return std::ranges::count(is_due_, true) > 0 ? Advice::take_out : Advice::go_on;
}

void TimeShifts::take_out(std::span<double> values, std::span<const double> slopes) {
  const double squared = inner(slopes, 0, slopes, 0);
  for (std::size_t c = 1; c < shifts_.size(); ++c) {
    const double more = inner(values, c, slopes, 0) / squared;
    if (!is_due_[c] || !std::isfinite(more)) continue;
    shifts_[c] += more;
    for (std::size_t at = 0; at < values.size(); at += shifts_.size()) {
      values[at + c] -= more * slopes[at];
    }
  }
  if (!is_active_) first_speed_ = slowest_;
  is_active_ = true;
}

void TimeShifts::add(std::span<double> values, std::span<const double> along, double factor) const {
  const std::size_t columns = shifts_.size();
  const std::size_t width = along.size() / (values.size() / columns);
  for (std::size_t i = 0; i * columns < values.size(); ++i) {
    const double entry = factor * along[i * width];
    for (std::size_t c = 1; c < columns; ++c) values[(i * columns) + c] += shifts_[c] * entry;
  }
}

void TimeShifts::clear() {
  std::ranges::fill(shifts_, 0);
  marked_.clear();
  is_active_ = false;
}

}  // namespace credence::detail
