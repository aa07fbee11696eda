#pragma once

#include <credence/inference/detail/hamiltonian.hpp>
#include <vector>

namespace credence::detail {

/// What happened in one transition.
struct Transition {
  double accept_stat = 0;            ///< the mean of min(1, exp(fall in energy))
  double symmetric_accept_stat = 0;  ///< the same, but a large fall counts against it too
  double energy = 0;
  int tree_depth = 0;
  int leapfrog_steps = 0;
  bool divergent = false;
  bool hit_max_depth = false;
  bool moved = false;
};

/// The no-U-turn sampler with multinomial choice (Hoffman and Gelman 2014; Betancourt 2017). All
/// its memory is allocated up front.
class NoUTurn {
 public:
  NoUTurn(Hamiltonian& system, RandomStream& random, Eigen::Index dimension, int max_depth);

  /// Replaces `current` by the next draw.
  Transition step(Point& current, double step_size);

 private:
  // A run of consecutive states, from the `near` end where it began to the `far` end.
  struct Span {
    explicit Span(Eigen::Index dimension)
        : near(dimension), far(dimension), momentum_sum(dimension), choice(dimension) {}

    Motion near;
    Motion far;
    Vector momentum_sum;
    Point choice;
    double choice_energy = 0;
    double log_weight = 0;
  };

  struct Front {
    Point point;
    Motion motion;
  };

  bool grow(int depth, Front& front, double step, Span& span);
  bool take_one_step(Front& front, double step, Span& span);
  static bool join(Span& span, Span& next);
  static void adopt_choice(Span& span, Span& next);

  Hamiltonian& system_;
  RandomStream& random_;
  Span whole_;
  std::vector<Span> pieces_;   // one for each depth
  std::vector<Front> fronts_;  // backwards and forwards
  double start_energy_ = 0;
  Transition result_;
};

}  // namespace credence::detail
