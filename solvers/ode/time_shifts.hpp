// Where a solution speeds up, as in an ignition, a derivative of it is mostly a shift in time: a
// multiple of the slope. It grows with the slope and then shrinks again, but the errors that were
// made at its peak stay. So the stiff method takes that multiple out, and solves for the rest,
//
//     rest = derivative - shift * f,     rest' = (the derivative's equation) - shift * df/dt,
//
// where df/dt is partial. That holds for any constant shift, while f is continuous.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace credence::detail {

/// For the matrix of stiff_run.hpp, with first derivatives only.
class TimeShifts {
 public:
  enum class Advice : std::uint8_t { go_on, take_out, put_back };

  /// An element's unit is its `peak`, which may change, plus `absolute` / `rtol`.
  TimeShifts(std::span<const double> peak, std::span<const double> absolute, double rtol,
             std::size_t columns);

  bool is_active() const { return is_active_; }
  /// What to do after a step of `length`.
  Advice review(std::span<const double> before, std::span<const double> after, double length);
  /// Moves into the shifts what the derivatives in `values` have along the first column of
  /// `slopes`.
  void take_out(std::span<double> values, std::span<const double> slopes);
  /// Adds `factor` times each shift times the first column of `along` to the derivatives.
  void add(std::span<double> values, std::span<const double> along, double factor) const;
  void clear();

 private:
  double unit(std::size_t at) const { return peak_[at] + (absolute_[at] / rtol_); }
  /// Of a column of `a` with the column `other` of `b`, in the state's units.
  double inner(std::span<const double> a, std::size_t column, std::span<const double> b,
               std::size_t other) const;
  void mark(std::span<const double> values, double speed);

  std::span<const double> peak_;
  std::span<const double> absolute_;
  double rtol_;
  std::vector<double> shifts_;  // for each column
  std::vector<bool> is_due_;
  std::vector<double> change_;
  std::vector<double> marked_;  // the values where it was slowest, since the last review of note
  double slowest_ = 0;
  double first_speed_ = 0;  // at which the shifts began
  bool is_active_ = false;
};

}  // namespace credence::detail
