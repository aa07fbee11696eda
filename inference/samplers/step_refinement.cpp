#include <algorithm>
#include <credence/inference/samplers/step_refinement.hpp>

namespace credence::detail {
namespace {

constexpr int most_halvings = 10;
// The range of the energy over the short steps. It is below what calls for them, since errors add
// up where the length of the steps keeps changing.
constexpr double steady_range = 1;
// Shorter steps get further through a smooth density. If they fail at the same place, they have met
// a wall; or if the energy is finite there and it happens again, a jump or a wrong gradient.
constexpr int stalls_to_show_a_jump = 2;
// With fewer steps than this before the failure, its place is too rough to tell.
constexpr int steps_to_place_a_jump = 8;
constexpr int steps_to_place_a_wall = 2;

}  // namespace

int StepRefinement::follow(Hamiltonian& system, double step, const Start& start, int count) {
  double lowest = start.energy;
  double highest = start.energy;
  for (int done = 0; done < count; ++done) {
    energy_ =
        system.leapfrog(step / count, done == 0 ? start.state : state_,
                        done == 0 ? start.momentum : momentum_.data(), state_, momentum_.data());
    lowest = std::min(lowest, energy_);
    highest = std::max(highest, energy_);
    if (highest - lowest > steady_range) return done;
  }
  return count;
}

int StepRefinement::halvings_for(Hamiltonian& system, double step, const Start& start, int most) {
  int failed_before = 1;
  int stalls = 0;
  for (int halvings = 1; halvings <= most; ++halvings) {
    const int failed = follow(system, step, start, 1 << halvings) + 1;
    if (failed > 1 << halvings) return halvings;
    const bool has_stalled = failed <= 2 * failed_before;
    if (has_stalled && failed >= steps_to_place_a_wall && !std::isfinite(energy_)) return 0;
    stalls = has_stalled && failed >= steps_to_place_a_jump ? stalls + 1 : 0;
    if (stalls == stalls_to_show_a_jump) return 0;
    failed_before = failed;
  }
  return most + 1;
}

bool StepRefinement::retake(Hamiltonian& system, double step, const Start& start, End& end) {
  if (momentum_.size() == 0) {
    state_ = start.state;
    momentum_.resize(packed::padded(system.dimension()));
  }
  const auto is_found = [](int halvings) { return halvings > 0 && halvings <= most_halvings; };
  const int halvings = halvings_for(system, step, start, most_halvings);
  if (!is_found(halvings)) {
    return end.energy - start.energy > max_energy_error ||
           !is_found(
               halvings_for(system, -step, {end.state, end.momentum, end.energy}, most_halvings));
  }
  system.note_refinement();
  std::swap(end.state, state_);
  std::ranges::copy(momentum_, end.momentum);
  end.energy = energy_;
  const Start back{end.state, end.momentum, end.energy};
  follow(system, -step, back, 1);
  return is_needed(back.energy, energy_) &&
         halvings_for(system, -step, back, halvings - 1) == halvings;
}

}  // namespace credence::detail
