// The no-U-turn sampler with multinomial choice (Hoffman and Gelman 2014; Betancourt 2017). Each
// half is built in a loop, as by Phan et al. (2019), and keeps only the momenta that it will need.
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <credence/inference/samplers/step_refinement.hpp>
#include <credence/tensor/runtime/fail.hpp>

namespace credence {
namespace {

namespace packed = detail::packed;

// The steps of a trajectory are counted in an int.
constexpr int deepest_tree = 30;
// Weights are rescaled beyond e to this power, so that 2^30 of them add up without overflow.
constexpr double largest_log_weight = 300;

class NoUTurn final : public Sampler {
 public:
  explicit NoUTurn(int max_depth) : Sampler({.name = "NUTS", .max_depth = max_depth}) {}

  StepInfo step(SamplerState& state, const StepContext& context) override;

 private:
  // One end of the trajectory.
  struct Front {
    SamplerState state;
    detail::Vector momentum;
    double energy = 0;
    double jumps = 0;  // the part of its change that came from jumps in the density
  };

  void begin(const SamplerState& state, const StepContext& context);
  // Takes 2^depth further steps. False means that they diverged or turned, and are void.
  bool grow(int depth, Front& front, double step, const StepContext& context);
  void note_energy(Front& front, double energy);
  void weigh(const Front& front, bool is_refined, RandomStream& random);

  // Where the momentum of state `n` of the new half is kept.
  double* momentum_of(unsigned n);
  // The 2^`level` states that end with state `n`, whose sum has been put at `home`.
  packed::Run run_ending(unsigned n, int level, int home);

  std::array<Front, 2> fronts_;  // backwards and forwards
  Eigen::MatrixXd firsts_;       // the momenta that begin runs
  Eigen::MatrixXd lasts_;        // those that end them
  Eigen::MatrixXd sums_;
  detail::Vector whole_sum_;
  SamplerState next_;  // so that a step can be taken again
  detail::StepRefinement refinement_;

  // A state's weight is exp(reference_energy_ - its energy).
  double start_energy_ = 0;
  double reference_energy_ = 0;
  double old_weight_ = 0;
  double new_weight_ = 0;
  double weight_to_replace_ = 0;
  SamplerState choice_;  // from the new half
  double choice_energy_ = 0;
  double largest_change_ = 0;  // of the energy in one step, but for jumps
  int leapfrog_steps_ = 0;
  StepInfo result_;
};

// An even state begins runs, and all the states of those have more bits set. An odd one ends a run
// of 2^(its trailing ones) states, and those of the next such run have fewer, up to its end.
double* NoUTurn::momentum_of(unsigned n) {
  return n % 2 == 0 ? firsts_.col(std::popcount(n)).data() : lasts_.col(std::countr_one(n)).data();
}

packed::Run NoUTurn::run_ending(unsigned n, int level, int home) {
  const double* last = momentum_of(n);
  return {momentum_of(n + 1 - (1U << level)), last, level == 0 ? last : sums_.col(home).data()};
}

// Shorter steps do nothing for a jump in the density. If the acceptance statistic counted it,
// warmup would shrink the steps until the chain stood still. A jump stands far out from the steps
// before it.
void NoUTurn::note_energy(Front& front, double energy) {
  constexpr int fewest_steps_before = 2;
  constexpr double least_jump = 0.1;
  constexpr double least_contrast = 100;
  const double change = energy - std::exchange(front.energy, energy);
  if (leapfrog_steps_ > fewest_steps_before && std::isfinite(change) &&
      std::abs(change) > std::max(least_jump, least_contrast * largest_change_)) {
    front.jumps += change;
  } else {
    largest_change_ = std::max(largest_change_, std::abs(change));
  }
}

// Each state replaces the choice with the probability of its share of the weight so far. One draw
// tells how long the choice will stand.
void NoUTurn::weigh(const Front& front, bool is_refined, RandomStream& random) {
  const double energy = front.energy;
  if (reference_energy_ - energy > largest_log_weight) {
    const double shrink = std::exp(energy - std::exchange(reference_energy_, energy));
    old_weight_ *= shrink;
    new_weight_ *= shrink;
    weight_to_replace_ *= shrink;
  }
  const double weight = std::exp(reference_energy_ - energy);
  const double fall = start_energy_ - energy;
  result_.divergent = fall < -detail::max_energy_error;
  // A refined step counts as rejected, or warmup would lengthen the steps until all were refined.
  if (!is_refined) {
    const bool is_plain = reference_energy_ == start_energy_ && front.jumps == 0;
    detail::add_proposal(result_, fall + front.jumps,
                         is_plain ? weight : std::exp(fall + front.jumps));
  }
  new_weight_ += weight;
  if (new_weight_ <= weight_to_replace_) return;
  choice_ = front.state;
  choice_energy_ = energy;
  weight_to_replace_ = new_weight_ / random.uniform();
}

bool NoUTurn::grow(int depth, Front& front, double step, const StepContext& context) {
  detail::Hamiltonian& system = context.density.impl();
  const bool may_refine = context.max_moves == std::numeric_limits<int>::max();
  new_weight_ = 0;
  weight_to_replace_ = 0;
  const double* before = front.momentum.data();
  for (unsigned n = 0; n < 1U << depth; ++n) {
    double* after = momentum_of(n);
    ++leapfrog_steps_;
    const detail::StepRefinement::Start start{front.state, std::exchange(before, after),
                                              front.energy};
    detail::StepRefinement::End end{
        next_, after, system.leapfrog(step, start.state, start.momentum, next_, after)};
    const bool is_refined =
        may_refine && detail::StepRefinement::is_needed(start.energy, end.energy);
    if (is_refined && !refinement_.retake(system, step, start, end)) return false;
    std::swap(front.state, next_);
    note_energy(front, end.energy);
    weigh(front, is_refined, context.random);
    if (result_.divergent) return false;
    const int ended = std::countr_one(n);
    for (int level = 0; level < ended; ++level) {
      if (!packed::join_runs(sums_.rows(), run_ending(n - (1U << level), level, level),
                             run_ending(n, level, ended), sums_.col(ended).data())) {
        return false;
      }
    }
  }
  return true;
}

// Only the first step allocates.
void NoUTurn::begin(const SamplerState& state, const StepContext& context) {
  start_energy_ = context.density.impl().draw_momentum(state, context.random, whole_sum_);
  if (sums_.rows() != whole_sum_.size()) {
    firsts_ = lasts_ = sums_ = Eigen::MatrixXd::Zero(whole_sum_.size(), info().max_depth);
    next_ = state;
  }
  for (Front& front : fronts_) {
    front.state = state;
    front.momentum = whole_sum_;
    front.energy = start_energy_;
    front.jumps = 0;
  }
  result_ = {.accept_stat = 0, .symmetric_accept_stat = 0, .energy = start_energy_};
  reference_energy_ = start_energy_;
  old_weight_ = 1;
  largest_change_ = 0;
  leapfrog_steps_ = 0;
}

StepInfo NoUTurn::step(SamplerState& state, const StepContext& context) {
  begin(state, context);
  // A tree of depth d takes 2^d - 1 steps.
  const int allowed = static_cast<int>(std::bit_width(context.max_moves + 1U)) - 1;
  const int max_depth = std::clamp(allowed, 1, info().max_depth);
  bool open = true;
  for (std::uint64_t directions = context.random.bits(); open && result_.tree_depth < max_depth;
       directions /= 2) {
    const int depth = result_.tree_depth;
    Front& front = fronts_.at(directions % 2);
    open =
        grow(depth, front, directions % 2 == 1 ? context.step_size : -context.step_size, context);
    if (!open) break;
    ++result_.tree_depth;
    // Favouring the new half moves the chain further, and leaves the target unchanged.
    if (new_weight_ >= old_weight_ || context.random.uniform() * old_weight_ < new_weight_) {
      std::swap(state, choice_);
      result_.energy = choice_energy_;
    }
    old_weight_ += new_weight_;
    const packed::Run old{fronts_.at(1 - (directions % 2)).momentum.data(), front.momentum.data(),
                          whole_sum_.data()};
    const packed::Run added = run_ending((1U << depth) - 1, depth, depth);
    open = packed::join_runs(sums_.rows(), old, added, whole_sum_.data());
    std::copy_n(added.last, sums_.rows(), front.momentum.data());
  }
  result_.hit_max_depth = open;
  result_.accept_stat /= leapfrog_steps_;
  result_.symmetric_accept_stat /= leapfrog_steps_;
  return result_;
}

}  // namespace

AnySampler nuts_sampler(int max_depth) {
  if (max_depth < 1 || max_depth > deepest_tree) {
    detail::fail<ValueError>("nuts: max_depth is {}, but must be from 1 to {}.", max_depth,
                             deepest_tree);
  }
  return NoUTurn(max_depth);
}

}  // namespace credence
