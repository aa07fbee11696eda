// Shorter steps where the posterior needs them, within one trajectory: the deterministic form of
// WALNUTS (Bou-Rabee, Carpenter, Kleppe and Liu 2025, arXiv:2506.18746).
#pragma once

#include <credence/inference/samplers/hamiltonian.hpp>
#include <optional>

namespace credence::detail {

/// A point of a trajectory.
template <class State, class Momentum>
struct PhasePoint {
  State& state;
  Momentum* momentum;  ///< padded
  double energy;
};

/// Takes a step that is too long again, as 2, 4, 8 or more short ones. The result counts only if
/// the same rule leads back from it, so the steps of a trajectory stay a reversible map that keeps
/// volume. A step that is not too long has that for nothing.
class StepRefinement {
 public:
  using Start = PhasePoint<const SamplerState, const double>;
  using End = PhasePoint<SamplerState, double>;

  /// Whether a step between these energies is too long. The way back then is too.
  static bool is_needed(double before, double after) {
    // A stable step seldom errs by this much, in any dimension, at a step size that warmup chose.
    constexpr double largest_error = 5;
    return !(std::abs(after - before) <= largest_error);
  }

  /// Replaces `end`, unless short steps do no better, as at a jump or a wall. False means that the
  /// trajectory must stop before it.
  bool retake(Hamiltonian& system, double step, const Start& start, End& end);

 private:
  /// The fewest halvings of `step`, from 1 to `most`, that keep the energy steady. It is 0 if they
  /// stop helping, and otherwise over `most` if those are too few.
  int halvings_for(Hamiltonian& system, double step, const Start& start, int most);
  /// How many of `count` steps go well, in `state_` and `momentum_`.
  int follow(Hamiltonian& system, double step, const Start& start, int count);

  SamplerState state_;
  Vector momentum_;
  double energy_ = 0;
};

}  // namespace credence::detail
