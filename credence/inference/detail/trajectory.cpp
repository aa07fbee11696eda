#include <cmath>
#include <credence/inference/detail/trajectory.hpp>

namespace credence::detail {
namespace {

// An error in energy beyond this is a divergence.
constexpr double most_energy_error = 1000;

double log_add_exp(double a, double b) {
  return std::max(a, b) + std::log1p(std::exp(-std::abs(a - b)));
}

}  // namespace

NoUTurn::NoUTurn(Hamiltonian& system, RandomStream& random, Eigen::Index dimension, int max_depth)
    : system_(system),
      random_(random),
      whole_(dimension),
      pieces_(max_depth, Span(dimension)),
      fronts_(2, {Point(dimension), Motion(dimension)}) {}

bool NoUTurn::take_one_step(Front& front, double step, Span& span) {
  system_.leapfrog(step, front.point, front.motion);
  ++result_.leapfrog_steps;
  const double energy = Hamiltonian::energy(front.point, front.motion);
  const double fall = start_energy_ - energy;
  const double ratio = std::exp(-std::abs(fall));
  result_.accept_stat += fall > 0 ? 1 : ratio;
  result_.symmetric_accept_stat += 2 * ratio / (1 + ratio);
  if (-fall > most_energy_error) {
    result_.divergent = true;
    return false;
  }
  span.near = front.motion;
  span.far = front.motion;
  span.momentum_sum = front.motion.momentum;
  span.choice = front.point;
  span.choice_energy = energy;
  span.log_weight = fall;
  return true;
}

// Appends `next` to `span`, and tells whether the path has not yet turned back. As in Stan, this is
// asked of the whole, and of each half together with the first state of the other.
bool NoUTurn::join(Span& span, Span& next) {
  const auto onwards = [](const auto& momentum_sum, const Motion& a, const Motion& b) {
    return momentum_sum.dot(a.velocity) > 0 && momentum_sum.dot(b.velocity) > 0;
  };
  const bool halves = onwards(span.momentum_sum + next.near.momentum, span.near, next.near) &&
                      onwards(next.momentum_sum + span.far.momentum, span.far, next.far);
  span.momentum_sum += next.momentum_sum;
  span.far.swap(next.far);
  return halves && onwards(span.momentum_sum, span.near, span.far);
}

void NoUTurn::adopt_choice(Span& span, Span& next) {
  span.choice.swap(next.choice);
  span.choice_energy = next.choice_energy;
}

// Fills `span` with 2^depth further states. False means that it diverged or turned, and is void.
bool NoUTurn::grow(int depth, Front& front, double step, Span& span) {
  if (depth == 0) return take_one_step(front, step, span);
  Span& next = pieces_[depth - 1];
  if (!grow(depth - 1, front, step, span) || !grow(depth - 1, front, step, next)) return false;
  span.log_weight = log_add_exp(span.log_weight, next.log_weight);
  if (random_.uniform() < std::exp(next.log_weight - span.log_weight)) adopt_choice(span, next);
  return join(span, next);
}

Transition NoUTurn::step(Point& current, double step_size) {
  result_ = {};
  system_.draw_motion(random_, whole_.near);
  start_energy_ = Hamiltonian::energy(current, whole_.near);
  whole_.far = whole_.near;
  whole_.momentum_sum = whole_.near.momentum;
  whole_.choice_energy = start_energy_;
  whole_.log_weight = 0;
  for (Front& front : fronts_) {
    front.point = current;
    front.motion = whole_.near;
  }

  bool far_is_forwards = true;
  bool open = true;
  while (open && result_.tree_depth < std::ssize(pieces_)) {
    const bool forwards = random_.uniform() < 0.5;
    if (std::exchange(far_is_forwards, forwards) != forwards) whole_.near.swap(whole_.far);
    Span& next = pieces_[result_.tree_depth];
    open = grow(result_.tree_depth, fronts_[forwards ? 1 : 0], forwards ? step_size : -step_size,
                next);
    if (!open) break;
    ++result_.tree_depth;
    // Favouring the new half moves the chain further, and leaves the target unchanged.
    if (random_.uniform() < std::exp(next.log_weight - whole_.log_weight)) {
      adopt_choice(whole_, next);
      result_.moved = true;
    }
    whole_.log_weight = log_add_exp(whole_.log_weight, next.log_weight);
    open = join(whole_, next);
  }

  if (result_.moved) current.swap(whole_.choice);
  result_.hit_max_depth = open;
  result_.energy = whole_.choice_energy;
  result_.accept_stat /= result_.leapfrog_steps;
  result_.symmetric_accept_stat /= result_.leapfrog_steps;
  return result_;
}

}  // namespace credence::detail
