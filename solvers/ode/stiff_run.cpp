#include <algorithm>
#include <cmath>
#include <credence/solvers/ode/bdf.hpp>
#include <credence/solvers/ode/newton_matrix.hpp>
#include <credence/solvers/ode/stiff_run.hpp>
#include <credence/solvers/ode/stiff_tolerances.hpp>
#include <credence/solvers/ode/time_shifts.hpp>
#include <credence/tensor/runtime/fail.hpp>
#include <credence/tensor/special/constants.hpp>

namespace credence::detail {
namespace {

using Numbers = std::vector<double>;

bool are_finite(std::span<const double> numbers) {
  double total = 0;
  for (const double x : numbers) total += 0 * x;
  return total == 0;
}

class StiffRun final : public StiffSystem {
 public:
  StiffRun(const DriverCall& call, const StiffSettings& settings)
      : call_(call),
        settings_(settings),
        rows_(call.output(1).shape[0]),
        columns_(call.output(1).shape[1]),
        slope_(caller(StiffSubroutine::slope)),
        jacobian_(caller(StiffSubroutine::jacobian)),
        forcing_(caller(StiffSubroutine::forcing)),
        search_(caller(StiffSubroutine::search)),
        cross_(caller(StiffSubroutine::cross)),
        modes_(operand(0).begin(), operand(0).end()),
        free_modes_(modes_.size(), not_a_number),
        crossed_(modes_.size()),
        tolerances_(settings.options, operand(2), operand(1), columns_, settings.least_tolerance),
        stride_(operand(4)[0] / static_cast<double>(std::clamp<std::int64_t>(
                                    settings.options.max_steps / 4, 1, 32))),
        peak_(call.write<double>(1), rows_ * columns_),
        shifts_(peak_, operand(2), settings.options.rtol, columns_),
        may_shift_(settings.may_shift),
        bdf_(*this, rows_, columns_),
        newton_(rows_, columns_) {}

  void run() {
    std::ranges::fill(peak_, 0);
    double time = operand(3)[0];
    std::span<const double> values = operand(1);
    note_peak(values);
    const std::span<const double> times = operand(5);
    for (std::size_t i = 0; i < times.size(); ++i) {
      const std::span<double> row(call_.write<double>(0) + (i * peak_.size()), peak_.size());
      if (times[i] != time) {
        if (!(direction_ * (times[i] - time) > 0)) set_out(time, values, times.subspan(i));
        values = advance(times[i]);
      }
      std::ranges::copy(values, row.begin());
      time = times[i];
      values = row;
    }
  }

  // The held function may not be defined past a switch.
  bool slope(double time, const double* values, double* slopes) override {
    return slope_under(modes_, time, values, slopes) ||
           (!modes_.empty() && slope_under(free_modes_, time, values, slopes));
  }

  // An entry may be infinite where the slope is not, as for the root of 0.
  void jacobian(double time, const double* values, double* entries) override {
    jacobian_({&time, modes_.data(), values}, {entries});
    std::replace_if(
        entries, entries + (rows_ * rows_), [](double x) { return !std::isfinite(x); }, 0);
  }

  void weights(const double* values, double* weights) override {
    tolerances_.weigh(values, weights);
  }

 private:
  SubroutineCaller caller(StiffSubroutine which) const {
    return {call_, static_cast<int>(which), settings_.values};
  }

  std::span<const double> operand(std::size_t after_values) const {
    const auto i = static_cast<int>(settings_.values + after_values);
    return {call_.read<double>(i), static_cast<std::size_t>(call_.input(i).size())};
  }

  bool slope_under(const Numbers& modes, double time, const double* values, double* slopes) {
    slope_({&time, modes.data(), values}, {slopes});
    if (shifts_.is_active()) {
      forcing_values_.resize(rows_);
      forcing_({&time, modes.data(), values}, {forcing_values_.data()});
      shifts_.add({slopes, peak_.size()}, forcing_values_, -1);
    }
    return are_finite({slopes, peak_.size()});
  }

  // Only the first column is of use.
  std::span<const double> flow_at(double time, const Numbers& values) {
    scratch_.resize(peak_.size());
    slope(time, values.data(), scratch_.data());
    return scratch_;
  }

  // The settled values, with whole derivatives.
  std::span<const double> solution_at(double time) {
    settle_at(time, shifts_.is_active());
    if (shifts_.is_active()) shifts_.add(settled_, flow_at(time, settled_), 1);
    return settled_;
  }

  void review_shifts() {
    const auto advice = shifts_.review(earlier_, bdf_.values(), reached_ - earlier_time_);
    if (advice == TimeShifts::Advice::go_on) return;
    if (advice == TimeShifts::Advice::take_out) {
      settle_at(reached_, true);
      shifts_.take_out(settled_, flow_at(reached_, settled_));
    } else {
      solution_at(reached_);
      shifts_.clear();
    }
    restart(reached_, settled_);
  }

  void note_peak(std::span<const double> values) {
    for (std::size_t i = 0; i < peak_.size(); ++i) {
      peak_[i] = std::max(peak_[i], std::abs(values[i]));
    }
  }

  // Steps pass the times, but not the last before they turn back.
  void set_out(double time, std::span<const double> values, std::span<const double> times) {
    direction_ = times[0] > time ? 1 : -1;
    end_ = times[0];
    for (const double next : times) {
      if (direction_ * (next - end_) < 0) break;
      end_ = next;
    }
    stop_ = end_;
    is_aimed_ = false;
    shifts_.clear();
    restart(time, values);
  }

  void restart(double time, std::span<const double> values) {
    bdf_.restart(time, values);
    origin_ = reached_ = time;
    has_stepped_ = has_crossed_ = false;
  }

  // Takes the last step back, so as to end one at `stop`.
  void aim_at(double stop) {
    restart(earlier_time_, earlier_);
    stop_ = stop;
    is_aimed_ = true;
  }

  std::span<const double> values_at(double time) {
    return has_stepped_ ? bdf_.derivative(time, 0) : bdf_.values();
  }

  std::span<const double> advance(double target) {
    const std::int64_t most = settings_.options.max_steps;
    std::int64_t steps = 0;
    tolerances_.set_out();
    for (bool is_first = true;; is_first = false) {
      for (; direction_ * (target - reached_) > 0; ++steps) {
        if (steps - tolerances_.extra_steps() >= most || steps / 3 >= most) {
          fail_to_arrive(target, fmt::format("max_steps, which is {}, is used up", most));
        }
        if (has_crossed_) cross();
        if (may_shift_ && has_stepped_) review_shifts();
        step(target);
      }
      if (!is_first || !has_missed_something(target)) break;
      aim_at(target);
    }
    if (has_crossed_ && reached_ == target) cross();
    return solution_at(target);
  }

  [[noreturn]] void fail_to_arrive(double target, const std::string& reason) const {
    const double tried = operand(6)[0];
    const bool went_further =
        direction_ * (tried - reached_) > 0 && direction_ * (target - tried) > 0;
    fail<DomainError>(
        "odeint: the time reached is {}, but {}. The solution may blow up or be NaN there, or the "
        "equation may switch back and forth without end.",
        went_further ? tried : reached_, reason);
  }

  void step(double target) {
    earlier_time_ = reached_;
    earlier_.assign(bdf_.values().begin(), bdf_.values().end());
    const double resolution = 0x1p-44 * std::abs(reached_);
    const bool was_at_stop = reached_ == stop_;
    if (was_at_stop) stop_ = end_;
    if (std::abs(stop_ - reached_) <= resolution) {
      restart(stop_, earlier_);
      if (!modes_.empty()) search();
      return;
    }

    // Steps that start short and grow meet what rises and dies out soon after the start.
    double longest = stride_;
    if (settings_.is_forced || tolerances_.has_floors()) {
      const double first = 1e-5 * std::abs(target - origin_);
      longest = std::min(longest, std::max(first, 2 * std::abs(reached_ - origin_)));
    }
    if (!bdf_.step(stop_, std::max(longest, resolution))) {
      if (shifts_.is_active()) {  // the slope may have no finite derivative in the time
        shifts_.add(earlier_, flow_at(earlier_time_, earlier_), 1);
        shifts_.clear();
        may_shift_ = false;
      } else if (!tolerances_.excuse(earlier_, bdf_.errors())) {
        fail_to_arrive(target, "no step from there keeps to the tolerances");
      }
      return restart(earlier_time_, earlier_);
    }
    has_stepped_ = true;
    reached_ = bdf_.time();
    if (!modes_.empty()) search();
    // The step may have passed over a pulse unawares. One that ends at its centre cannot.
    if (has_crossed_ && settings_.is_forced && !is_aimed_) return aim_at(reached_);
    if (was_at_stop) is_aimed_ = false;
    note_peak(has_crossed_ ? values_at(reached_) : bdf_.values());
    if (tolerances_.has_floors()) {
      tolerances_.adapt(earlier_, bdf_.values(), bdf_.errors(), bdf_.corrections());
    }
  }

  void search() {
    const double end = reached_;
    scratch_.assign((Bdf::highest_order + 1) * rows_, 0);
    double scale = 1;
    for (int power = 0; power <= (has_stepped_ ? bdf_.order() : 0); ++power) {
      const std::span<const double> derivative =
          has_stepped_ ? bdf_.derivative(end, power) : bdf_.values();
      for (std::size_t i = 0; i < rows_; ++i) {
        scratch_[(power * rows_) + i] = scale * derivative[i * columns_];
      }
      scale *= (end - earlier_time_) / (power + 1);
    }
    double beyond = end;
    search_({modes_.data(), &earlier_time_, &end, scratch_.data()}, {&beyond, crossed_.data()});
    has_crossed_ = std::ranges::count(crossed_, 1) > 0;
    if (has_crossed_) reached_ = beyond;
  }

  void cross() {
    Numbers modes(modes_.size());
    const double* settled = solution_at(reached_).data();
    scratch_.resize(peak_.size());
    cross_({modes_.data(), crossed_.data(), &earlier_time_, earlier_.data(), &reached_,
            values_at(reached_).data(), settled},
           {modes.data(), scratch_.data()});
    modes_ = std::move(modes);
    shifts_.clear();
    stop_ = end_;
    is_aimed_ = false;
    restart(reached_, scratch_);
  }

  // The equation's slope at `values`, less the interpolant's, in `scratch_`.
  bool find_defect(double time, const double* values) {
    scratch_.resize(peak_.size());
    if (!slope(time, values, scratch_.data())) return false;
    std::ranges::transform(scratch_, bdf_.derivative(time, 1), scratch_.begin(), std::minus());
    return true;
  }

  // Whether that defect would take every `stride`th element far past its tolerance in one step.
  bool is_defect_large(std::size_t stride) {
    weights_.resize(peak_.size());
    tolerances_.weigh(bdf_.values().data(), weights_.data());
    const double length = std::abs(bdf_.time() - earlier_time_);
    for (std::size_t at = 0; at < scratch_.size(); at += stride) {
      if (length * std::abs(scratch_[at]) * weights_[at] > 100) return true;
    }
    return false;
  }

  bool has_missed_something(double time) {
    if (!has_stepped_ || time == bdf_.time()) return false;
    if (!find_defect(time, values_at(time).data())) return true;
    bdf_.damp(scratch_);
    return is_defect_large(columns_);
  }

  // Puts the values in `settled_`, moved within their tolerance until the equation's slope there is
  // the solution's. Derivatives in a time use that slope, which would otherwise magnify the error
  // by the stiffness.
  void settle_at(double time, bool is_slope_needed) {
    const std::span<const double> values = values_at(time);
    settled_.assign(values.begin(), values.end());
    if (!has_stepped_ || !find_defect(time, settled_.data())) return;
    if (!is_slope_needed && !is_defect_large(1)) return;
    const double length = (bdf_.time() - earlier_time_) / 16;
    matrix_.resize(rows_ * rows_);
    jacobian(time, settled_.data(), matrix_.data());
    for (double& entry : matrix_) entry = -entry;
    for (std::size_t i = 0; i < rows_; ++i) matrix_[i * (rows_ + 1)] += 1 / length;
    if (!newton_.factor(matrix_.data())) return;
    const auto correct = [&] {
      newton_.solve(scratch_.data());
      std::ranges::transform(settled_, scratch_, settled_.begin(), std::plus());
    };
    correct();
    if (columns_ > 1 && find_defect(time, settled_.data())) correct();  // now for the derivatives
  }

  const DriverCall& call_;
  const StiffSettings& settings_;
  std::size_t rows_;
  std::size_t columns_;
  SubroutineCaller slope_;
  SubroutineCaller jacobian_;
  SubroutineCaller forcing_;
  SubroutineCaller search_;
  SubroutineCaller cross_;
  Numbers modes_;
  Numbers free_modes_;
  std::vector<char> crossed_;
  StiffTolerances tolerances_;
  double stride_;
  std::span<double> peak_;
  TimeShifts shifts_;
  bool may_shift_;
  Bdf bdf_;
  NewtonMatrix newton_;

  double direction_ = 0;
  double end_ = 0;
  double stop_ = 0;     // `end_`, or a time before it at which a step is to end
  double origin_ = 0;   // of the last restart
  double reached_ = 0;  // the end of the last step, or a crossing within it
  double earlier_time_ = 0;
  Numbers earlier_;  // the values at the start of the last step
  Numbers scratch_;
  Numbers settled_;
  Numbers forcing_values_;
  Numbers weights_;
  Numbers matrix_;
  bool has_stepped_ = false;
  bool has_crossed_ = false;
  bool is_aimed_ = false;
};

}  // namespace

void run_stiff(const DriverCall& call, const StiffSettings& settings) {
  if (call.output(1).size() > 0) StiffRun(call, settings).run();
}

}  // namespace credence::detail
