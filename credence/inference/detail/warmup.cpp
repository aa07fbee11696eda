#include <algorithm>
#include <cmath>
#include <credence/inference/detail/warmup.hpp>
#include <credence/tensor/error.hpp>

namespace credence::detail {
namespace {

constexpr double early_share = 0.3;   // of warmup, with short windows
constexpr double final_share = 0.15;  // of warmup, with the metric fixed
constexpr int early_window = 10;
constexpr double window_growth = 1.5;
constexpr int fewest_draws = 3;

// Keeps an improper posterior from driving the step size to infinity.
constexpr double largest_log_step = 20;

}  // namespace

StepSizeTuner::StepSizeTuner(double first_step, double target)
    : target_(target),
      centre_(std::log(10 * first_step)),
      log_step_(std::log(first_step)),
      log_mean_step_(log_step_) {}

void StepSizeTuner::update(double accept_stat) {
  constexpr double t0 = 10;
  constexpr double gamma = 0.05;
  constexpr double kappa = 0.75;
  ++count_;
  mean_shortfall_ += (target_ - accept_stat - mean_shortfall_) / (count_ + t0);
  log_step_ = std::min(centre_ - (mean_shortfall_ * std::sqrt(count_) / gamma), largest_log_step);
  log_mean_step_ += std::pow(count_, -kappa) * (log_step_ - log_mean_step_);
}

ScaleEstimator::ScaleEstimator(Eigen::Index dimension)
    : means_(dimension, 2), squares_(dimension, 2) {
  clear();
}

void ScaleEstimator::clear() {
  means_.setZero();
  squares_.setZero();
  count_ = 0;
}

void ScaleEstimator::add(const Point& point) {
  const double weight = 1.0 / ++count_;
  for (int column = 0; column < 2; ++column) {
    const auto change =
        (column == 0 ? point.position : point.gradient).array() - means_.col(column);
    squares_.col(column) += (1 - weight) * change.square();
    means_.col(column) += weight * change;
  }
}

void ScaleEstimator::fit(Vector& inverse_mass) const {
  for (Eigen::Index i = 0; i < inverse_mass.size(); ++i) {
    const double estimate = std::sqrt(squares_(i, 0) / squares_(i, 1));
    if (std::isnormal(estimate)) inverse_mass[i] = estimate;
  }
}

Warmup::Warmup(Hamiltonian& system, RandomStream& random, const Point& start, int iterations,
               double target_accept)
    : system_(system),
      random_(random),
      iterations_(iterations),
      target_accept_(target_accept),
      foreground_(start.position.size()),
      background_(start.position.size()),
      tuner_(1, target_accept) {
  // A gradient near zero says nothing about the scale, so the first guess never exceeds 1.
  system_.inverse_mass() = start.gradient.cwiseAbs().cwiseMax(1).cwiseInverse();
  foreground_.add(start);
  background_.add(start);
  tuner_ = {search_step_size(start, 0.1), target_accept};
}

// Doubles or halves until one step's acceptance probability crosses the target.
double Warmup::search_step_size(const Point& point, double guess) {
  Motion first(point.position.size());
  system_.draw_motion(random_, first);
  const auto is_short = [&](double step) {
    Point moved = point;
    Motion motion = first;
    system_.leapfrog(step, moved, motion);
    return Hamiltonian::energy(point, first) - Hamiltonian::energy(moved, motion) >
           std::log(target_accept_);
  };
  const bool growing = is_short(guess);
  for (int attempt = 0; attempt < 100 && std::log(guess) < largest_log_step; ++attempt) {
    const double next = growing ? 2 * guess : guess / 2;
    if (is_short(next) != growing) return std::min(guess, next);
    guess = next;
  }
  return guess;
}

double Warmup::step_size() const {
  return done_ < iterations_ ? tuner_.current() : tuner_.settled();
}

bool Warmup::update_metric(const Point& point, bool moved) {
  const double left = ((1 - final_share) * iterations_) - done_;
  if (left < 0) return true;
  if (moved) {
    foreground_.add(point);
    background_.add(point);
  }
  const bool early = done_ < early_share * iterations_;
  const double window = early ? early_window : window_;
  const bool late = left < window;
  if (background_.count() >= window && !late) {
    std::swap(foreground_, background_);
    background_.clear();
    if (!early) window_ *= window_growth;
  }
  if (foreground_.count() >= fewest_draws) foreground_.fit(system_.inverse_mass());
  return late;
}

void Warmup::update(const Point& point, const Transition& transition) {
  ++done_;
  const bool late = update_metric(point, transition.moved);
  tuner_.update(late ? transition.symmetric_accept_stat : transition.accept_stat);
  if (done_ == iterations_ && std::log(tuner_.settled()) > largest_log_step - 1) {
    throw ValueError(
        "nuts: no step is too long to be accepted, so the posterior seems to be improper. Give "
        "every parameter a prior, or data that bears on it.");
  }
  // The first fitted metric may be on quite another scale than the guess.
  if (!has_fitted_ && foreground_.count() >= fewest_draws) {
    has_fitted_ = true;
    tuner_ = {search_step_size(point, tuner_.current()), target_accept_};
  }
}

}  // namespace credence::detail
