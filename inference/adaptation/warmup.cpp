#include <algorithm>
#include <cmath>
#include <credence/inference/adaptation/warmup.hpp>
#include <credence/tensor/runtime/fail.hpp>

namespace credence::detail {
namespace {

// The defaults of nuts-rs. Short windows forget the way in from the start, longer ones then give a
// precise mass matrix, and last the step size settles with that matrix fixed.
constexpr double early_share = 0.3;   // of warmup, with short windows
constexpr double final_share = 0.15;  // of warmup, with the mass matrix fixed
constexpr int early_window = 10;      // draws
constexpr double first_long_window = 80;
constexpr double window_growth = 1.5;
constexpr double first_step_guess = 0.1;

// Ends the search at a point from which no step is accepted. It spans a factor of 1e30.
constexpr int most_halvings = 100;
// An average lags behind the steps, so one this near their limit has been pressing against it.
constexpr double improper_log_step = largest_log_step - 1;
// A step this short is lost in rounding, so that any correct Metropolis test accepts it.
constexpr double vanishing_log_step = -80;

}  // namespace

void require_adapted_step(double step_size, double target_accept, const SamplerInfo& sampler) {
  const bool is_unbounded = std::log(step_size) > improper_log_step;
  if (sampler.follows_trajectories()) {
    if (!is_unbounded) return;
    throw ImproperPosterior(
        "Sampling: no step is too long to be accepted, so the posterior seems to be improper. Give "
        "every parameter a prior, or data that bears on it.");
  }
  if (is_unbounded) {
    fail<ValueError>(
        "{}: accept_stat stays above the target of {} however large the step size. The step must "
        "use context.step_size, and report an accept_stat that falls as that grows. If it does, "
        "the posterior seems to be improper.",
        sampler.name, target_accept);
  }
  if (std::log(step_size) < vanishing_log_step) {
    fail<ValueError>(
        "{}: accept_stat stays below the target of {} however small the step size. Look for NaN "
        "in the step's distance, direction or log ratio.",
        sampler.name, target_accept);
  }
}

Warmup::Warmup(Hamiltonian& system, RandomStream& random, const SamplerState& start,
               WarmupPlan plan)
    : system_(system),
      random_(random),
      plan_(std::move(plan)),
      window_(first_long_window),
      metric_(system, plan_.metric, plan_.gradient_cost),
      dual_averaging_(1, plan_.target_accept) {
  if (plan_.reparameterize && system.coordinates().code() != nullptr) {
    centring_.emplace(system, plan_.iterations, plan_.gradient_cost);
  }
  // A gradient near zero says nothing about the scale, so the first guess never exceeds 1.
  system_.metric().scales().head(system.dimension()) =
      system.gradient(start).cwiseAbs().cwiseMax(1).cwiseSqrt().cwiseInverse();
  metric_.add(system.position(start), system.gradient(start));
  dual_averaging_ = {search_step_size(start, first_step_guess), plan_.target_accept};
}

// Doubles or halves until one leapfrog step's acceptance probability crosses the target. That gives
// the order of magnitude for any sampler, and dual averaging does the rest.
double Warmup::search_step_size(const SamplerState& state, double guess) {
  SamplerState first = state;
  system_.begin_iteration(first);
  Vector momentum;
  const double energy = system_.draw_momentum(first, random_, momentum);
  Vector after(momentum.size());
  SamplerState moved = first;
  const auto is_short = [&](double step) {
    return energy - system_.leapfrog(step, first, momentum.data(), moved, after.data()) >
           std::log(plan_.target_accept);
  };
  const bool growing = is_short(guess);
  for (int attempt = 0; attempt < most_halvings && std::log(guess) < largest_log_step; ++attempt) {
    const double next = growing ? 2 * guess : guess / 2;
    if (is_short(next) != growing) return std::min(guess, next);
    guess = next;
  }
  return guess;
}

double Warmup::step_size() const {
  return done_ < plan_.iterations ? dual_averaging_.current() : dual_averaging_.averaged();
}

bool Warmup::update_metric(const SamplerState& state, bool moved) {
  const double left = ((1 - final_share) * plan_.iterations) - done_;
  if (left < 0) return true;
  if (moved) metric_.add(system_.position(state), system_.gradient(state));
  const bool early = done_ < early_share * plan_.iterations;
  const double window = early ? early_window : window_;
  const bool late = left < window;
  if (metric_.background_count() >= window && !late) {
    metric_.promote_background();
    if (!early) window_ *= window_growth;
  }
  if (metric_.refit(left < 1)) {
    dual_averaging_ = {search_step_size(state, dual_averaging_.current()), plan_.target_accept};
  }
  return late;
}

// Refined steps keep the draws right, but where they are common the curvature varies much, and a
// chain lingers in the stiff places. Halving the rejections doubled the least ESS of such models.
double Warmup::caution(const Transition& transition) {
  constexpr double common_share = 0.02;
  constexpr double fewest_counted = 50;
  if (done_ > early_share * plan_.iterations && step_size() <= dual_averaging_.averaged()) {
    ++usual_;
    refined_ += transition.was_refined ? 1 : 0;
  }
  const double share = refined_ / std::max(usual_, fewest_counted);
  return std::min(share / common_share, 1.0) * (1 - plan_.target_accept) / 2;
}

void Warmup::pass(const StateArchive& archive) {
  archive.field("done", done_);
  archive.require(done_ >= 0 && done_ <= plan_.iterations, "done");
  archive.field("window", window_);
  archive.field("usual", usual_);
  archive.field("refined", refined_);
  archive.field("is_late", is_late_);
  metric_.pass(archive.within("metric"));
  dual_averaging_.pass(archive.within("step_size"));
  if (centring_) centring_->pass(archive.within("centring"));
}

void Warmup::update(SamplerState& state, const Transition& transition) {
  ++done_;
  metric_.count_steps(transition.leapfrog_steps);
  dual_averaging_.update((is_late_ ? transition.symmetric_accept_stat : transition.accept_stat) -
                         caution(transition));
  is_late_ = update_metric(state, transition.moved);
  if (const auto draws =
          centring_ ? centring_->update(done_, state, transition.leapfrog_steps) : std::nullopt) {
    system_.place(state, span_of(Vector(draws->positions.rightCols(1))));
    metric_.restart(*draws);
    dual_averaging_ = {search_step_size(state, first_step_guess), plan_.target_accept};
  }
  if (done_ == plan_.iterations) {
    require_adapted_step(step_size(), plan_.target_accept, plan_.sampler);
  }
}

}  // namespace credence::detail
