// It runs Adam in rounds. After each, the start, the last values and their mean over the second
// half are compared on the same random numbers. What the mean gains over the last values is the
// noise of the steps, and what it gains over the start is progress. The rate halves when noise
// outweighs progress, and it has converged when both are small for two rounds, each longer.
#include <algorithm>
#include <cmath>
#include <credence/autodiff/tape.hpp>
#include <credence/flows/guarded_training.hpp>
#include <credence/graph/function.hpp>
#include <credence/inference/stochastic/ascent.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/runtime/fail.hpp>
#include <credence/tensor/special/constants.hpp>

namespace credence::detail {
namespace {

constexpr std::int64_t first_length = 100;
constexpr std::int64_t fewest_trials = 32;
// The noise of the last values may be this many times the tolerance, since their mean is kept.
constexpr double noise_allowance = 5;

struct Slots {
  explicit Slots(const Variable& of)
      : momentum(like(of, 0)), power(like(of, 0)), total(like(of, 0)), reach(like(of, 1)) {}
  static Variable like(const Variable& of, double value) {
    return Variable(full(of.shape(), value, of.dtype()), {of.name(), false});
  }

  Variable momentum, power, total;
  Variable reach;  // multiplies the rate of an element that has far to go
};

struct Gain {
  // On the trials at which both are finite. If one of them mostly is not, the gain is infinite.
  Gain(const Tensor& after, const Tensor& before) {
    const Tensor counts = isfinite(after) && isfinite(before);
    const auto count = sum(counts).item<double>();
    if (2 * count <= static_cast<double>(counts.size())) {
      mean = 2 * sum(isfinite(after)).item<std::int64_t>() > counts.size() ? infinity : -infinity;
      return;
    }
    mean = sum(where(counts, after - before, 0)).item<double>() / count;
    error = norm(where(counts, after - before - mean, 0)).item<double>() / count;
  }

  double mean = 0;
  double error = 0;
};

class Rounds {
 public:
  Rounds(const StochasticObjective& objective, const AscentOptions& options)
      : objective_(objective),
        options_(options),
        rate_(options.rate),
        step_(
            function([this](const Tensor& number, const Tensor& count, const Tensor& length,
                            const Tensor& rate) { return take_step(number, count, length, rate); },
                     {.name = "svi"})),
        estimate_(function(
            [this](const Tensor& number) {
              return objective_.estimate(options_.key.fold_in(number));
            },
            {.name = "svi"})) {
    for (const Variable& variable : objective.variables) slots_.emplace_back(variable);
  }

  AscentSummary run() {
    find_finite_start();
    for (int quiet_rounds = 0; summary_.steps < options_.max_steps && !summary_.converged;) {
      length_ = std::min(length_, options_.max_steps - summary_.steps);
      const bool is_whole = length_ >= first_length;
      quiet_rounds = run_round() && is_whole ? quiet_rounds + 1 : 0;
      summary_.converged = quiet_rounds == 2;
    }
    return summary_;
  }

 private:
  // The round's step `count` of `length`. One whose gradient is not finite moves nothing.
  Tensor take_step(const Tensor& number, const Tensor& count, const Tensor& length,
                   const Tensor& rate) const {
    GradientTape tape({.watch_variables = false});
    for (const Variable& variable : objective_.variables) tape.watch(variable);
    const Tensor value = objective_.estimate(options_.key.fold_in(number));
    const Tensors gradients =
        tape.gradient(value, objective_.variables, {.zero_if_unconnected = true});
    Tensor size = stop_gradient(value);
    for (const Tensor& gradient : gradients) size += sum(square(gradient));
    Tensor is_finite = isfinite(size);
    for (std::size_t i = 0; i < slots_.size(); ++i) {
      const auto& [momentum, power, total, reach] = slots_[i];
      const Variable& variable = objective_.variables[i];
      const auto change = [&](const Variable& which, const Tensor& by) {
        which.assign_add(where(is_finite, by, 0));
      };
      change(momentum, maximum(1 / count, 0.1) * (gradients[i] - momentum));
      change(power, maximum(1 / count, 4 / length) * (square(gradients[i]) - power));
      change(variable, rate * reach * momentum / (sqrt(power) + 1e-8));
      total.assign_add(where(2 * count > length, variable, 0));
    }
    return is_finite;
  }

  // The estimates for the keys of this round, which are NaN where the objective throws.
  Tensor trials() {
    std::vector<double> values(std::max(fewest_trials, length_ / 8), not_a_number);
    std::int64_t number = -summary_.steps;
    for (double& value : values) {
      try {
        value = estimate_(--number).item<double>();
      } catch (const DomainError& error) {
        failure_ = error.what();
      }
    }
    return tensor(values);
  }

  Tensor trials_at(const Tensors& values) {
    restore(objective_.variables, values);
    return trials();
  }

  void find_finite_start() {
    constexpr int most_attempts = 12;
    for (int attempt = 0; sum(isfinite(trials())).item<std::int64_t>() < fewest_trials * 3 / 4;
         ++attempt) {
      if (!objective_.narrow || attempt == most_attempts) {
        fail<DomainError>(
            "svi: the log density is not finite at many of the guide's first draws. Give each site "
            "a support that fits its density, and keep a guide of your own within those.{}",
            failure_.empty() ? "" : " The model fails with: " + failure_);
      }
      objective_.narrow();
    }
  }

  // Gives the mean of the values over the second half, and counts the steps that failed.
  Tensors take_steps(std::int64_t& failures) {
    for (const Slots& each : slots_) {
      for (const Variable& slot : {each.momentum, each.power, each.total}) slot.assign(0);
    }
    std::int64_t averaged = 0;
    for (std::int64_t count = 1; count <= length_; ++count) {
      try {
        failures +=
            step_(++summary_.steps, static_cast<double>(count), static_cast<double>(length_), rate_)
                    .item<bool>()
                ? 0
                : 1;
        averaged += 2 * count > length_ ? 1 : 0;
      } catch (const DomainError&) {
        ++failures;
      }
      if (options_.bar != nullptr) options_.bar->advance();
    }
    if (averaged == 0) return values_of(objective_.variables);
    Tensors means;
    for (const Slots& each : slots_) means.push_back(each.total / averaged);
    return means;
  }

  // An element that has moved at nearly full speed goes faster in the next round.
  void keep(const Tensors& start, const Tensors& last, const Tensors& kept) {
    restore(objective_.variables, kept);
    Tensors moves =
        tree_map([](const Tensor& to, const Tensor& from) { return to - from; }, last, start);
    if (objective_.rebase) moves = objective_.rebase(std::move(moves));
    for (std::size_t i = 0; i < slots_.size(); ++i) {
      slots_[i].reach.assign(
          maximum(1, abs(moves[i]) * (2.5 / (rate_ * static_cast<double>(length_)))));
    }
  }

  void lengthen(double factor) { length_ = std::llround(static_cast<double>(length_) * factor); }

  // Tells whether nothing was left to gain.
  bool run_round() {
    if (objective_.prepare) objective_.prepare();
    const Tensors start = values_of(objective_.variables);
    std::int64_t failures = 0;
    const Tensors means = take_steps(failures);
    const Tensors last = values_of(objective_.variables);
    const Tensor at_last = trials();
    const Tensor at_means = trials_at(means);
    const Tensor at_start = trials_at(start);
    const Gain noise(at_means, at_last);
    const bool is_travelling = noise.mean < -2 * noise.error;
    const Gain progress(is_travelling ? at_last : at_means, at_start);
    const double tolerance = options_.tolerance;
    const bool is_worse = !(progress.mean >= -(2 * progress.error) - tolerance);
    const Tensor& at_kept = is_worse ? at_start : is_travelling ? at_last : at_means;
    summary_.value =
        (sum(where(isfinite(at_kept), at_kept, 0)) / sum(isfinite(at_kept))).item<double>();
    const bool had_reach = std::ranges::any_of(
        slots_, [](const Slots& each) { return any(each.reach.read() > 2).item<bool>(); });
    keep(start, is_worse ? start : last, is_worse ? start : is_travelling ? last : means);
    const bool is_noisy =
        noise.mean > std::max({noise_allowance * tolerance, noise.error, progress.mean});
    if (is_worse || is_noisy) {
      if (!had_reach) {
        rate_ /= 2;
        lengthen(1.25);
      }
      return false;
    }
    if (progress.mean > std::max(tolerance, 2 * progress.error)) return false;
    const bool is_quiet =
        progress.mean < tolerance && progress.error < 2 * tolerance && 100 * failures <= length_;
    lengthen(2);
    return is_quiet;
  }

  const StochasticObjective& objective_;
  const AscentOptions& options_;
  std::vector<Slots> slots_;
  double rate_;
  std::int64_t length_ = first_length;  // of a round
  std::function<Tensor(const Tensor&, const Tensor&, const Tensor&, const Tensor&)> step_;
  std::function<Tensor(const Tensor&)> estimate_;
  AscentSummary summary_;
  std::string failure_;
};

}  // namespace

AscentSummary ascend(const StochasticObjective& objective, const AscentOptions& options) {
  return Rounds(objective, options).run();
}

}  // namespace credence::detail
