#include <algorithm>
#include <credence/inference/adaptation/dual_averaging.hpp>

namespace credence::detail {
namespace {

// The values of Hoffman and Gelman, which BlackJAX and nuts-rs use too.
constexpr double centre_factor = 10;      // tries long steps first, since those cost less
constexpr double iteration_offset = 10;   // t0: damps the first updates
constexpr double shrinkage_scale = 0.05;  // gamma: how closely the step is held to the centre
constexpr double averaging_decay = 0.75;  // kappa: how fast the average forgets early steps

}  // namespace

DualAveraging::DualAveraging(double first_step, double target)
    : target_(target),
      centre_(std::log(centre_factor * first_step)),
      log_step_(std::log(first_step)),
      log_mean_step_(log_step_) {}

void DualAveraging::update(double accept_stat) {
  ++count_;
  mean_shortfall_ += (target_ - accept_stat - mean_shortfall_) / (count_ + iteration_offset);
  log_step_ =
      std::min(centre_ - (mean_shortfall_ * std::sqrt(count_) / shrinkage_scale), largest_log_step);
  log_mean_step_ += std::pow(count_, -averaging_decay) * (log_step_ - log_mean_step_);
}

void DualAveraging::pass(const StateArchive& archive) {
  archive.field("centre", centre_);
  archive.field("log_step", log_step_);
  archive.field("log_mean_step", log_mean_step_);
  archive.field("mean_shortfall", mean_shortfall_);
  archive.field("count", count_);
}

}  // namespace credence::detail
