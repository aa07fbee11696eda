// The density behind the step interface, and the leapfrog integrator. Momenta are in adapted
// coordinates, so each is its own velocity.
#pragma once

#include <credence/inference/model/centring/coordinates.hpp>
#include <credence/inference/samplers/mass_matrix.hpp>
#include <credence/inference/samplers/sampler.hpp>
#include <cstdint>

namespace credence::detail {

/// A step's own account of itself, with what the chain has seen of it.
struct Transition : StepInfo {
  int leapfrog_steps = 0;  ///< its evaluations of the gradient
  int mode = 0;            ///< where it ended
  bool moved = false;
  bool was_refined = false;  ///< whether shorter steps did better somewhere
};

/// The default of nuts-rs. The error of a stable trajectory stays bounded and that of an unstable
/// one grows exponentially, so the exact value matters little.
inline constexpr double max_energy_error = 1000;

/// Adds to the sums in `info` a proposal whose Metropolis ratio is `ratio`, or exp(`log_ratio`).
inline void add_proposal(StepInfo& info, double log_ratio, double ratio) {
  const double smaller = log_ratio > 0 ? 1 / ratio : ratio;
  info.accept_stat += log_ratio > 0 ? 1 : ratio;
  info.symmetric_accept_stat += 2 * smaller / (1 + smaller);
  info.divergent = info.divergent || log_ratio < -max_energy_error;
}

/// A log density with a mass matrix, for one chain. It alone sees inside a `SamplerState`, which
/// holds three padded vectors: the adapted gradient, and the position and gradient in the chain's
/// coordinates.
class Hamiltonian {
 public:
  using View = Eigen::Map<const Vector>;

  Hamiltonian(LogDensity log_density, Eigen::Index dimension,
              const CentringCode* centring = nullptr, OnFailure on_failure = {});

  Eigen::Index dimension() const { return dimension_; }
  MassMatrix& metric() { return metric_; }
  const MassMatrix& metric() const { return metric_; }
  std::int64_t evaluations() const { return evaluations_; }

  ChainCoordinates& coordinates() { return coordinates_; }
  const ChainCoordinates& coordinates() const { return coordinates_; }
  /// The model's own log density at `state`. `point` is then the model's point there.
  double locate(const SamplerState& state) {
    return state.log_density_ - coordinates_.move_to({position(state).data(), state.dimension_});
  }
  const Vector& point() const { return coordinates_.point(); }
  /// The same, with the model's own gradient.
  double locate(const SamplerState& state, double* gradient);

  // In the chain's coordinates:
  View position(const SamplerState& state) const {
    return {state.values_.data() + padded_, dimension_};
  }
  View gradient(const SamplerState& state) const {
    return {state.values_.data() + (2 * padded_), dimension_};
  }
  /// Puts `state` at `position`, and evaluates it there.
  void place(SamplerState& state, std::span<const double> position);

  /// Brings the adapted gradient of `state` up to date with the mass matrix, for a new iteration.
  void begin_iteration(SamplerState& state);
  /// One step of `sampler`. A result that breaks the interface is a `ValueError`.
  Transition step(Sampler& sampler, SamplerState& state, RandomStream& random, double step_size,
                  int max_moves = std::numeric_limits<int>::max());

  void note_refinement() { was_refined_ = true; }

  /// `AdaptedDensity::move`.
  void checked_move(SamplerState& state, double distance, std::span<const double> direction);

  /// Fills the padded `momentum` at random, and gives the energy of `state` with it.
  double draw_momentum(const SamplerState& state, RandomStream& random, Vector& momentum) const {
    momentum.setZero(padded_);
    random.fill_normal({momentum.data(), static_cast<std::size_t>(dimension_)});
    return (0.5 * momentum.squaredNorm()) - state.log_density_;
  }

  /// One step, from `from` and the padded momentum `before` to `to` and `after`, which may be the
  /// same. It gives the energy, which is infinite wherever the log density or its gradient is not
  /// finite. `to` must have been placed or copied.
  double leapfrog(double step, const SamplerState& from, const double* before, SamplerState& to,
                  double* after) {
    packed::add_multiple(padded_, before, step / 2, from.values_.data(), after);
    move(from, step, after, to);
    const double energy =
        (0.5 * packed::kick(padded_, step / 2, to.values_.data(), after)) - to.log_density_;
    return std::isfinite(energy) ? energy : std::numeric_limits<double>::infinity();
  }

 private:
  void evaluate(SamplerState& state) {
    double* position = state.values_.data() + padded_;
    state.evaluation_ = ++evaluations_;
    state.log_density_ = coordinates_.log_density({position, state.dimension_},
                                                  {position + padded_, state.dimension_});
  }

  void move(const SamplerState& from, double distance, const double* direction, SamplerState& to) {
    double* values = to.values_.data();
    metric_.drift(distance, direction, from.values_.data() + padded_, values + padded_);
    to.iteration_ = from.iteration_;
    evaluate(to);
    metric_.whiten_gradient(values + (2 * padded_), values);
  }

  ChainCoordinates coordinates_;
  Eigen::Index dimension_;
  Eigen::Index padded_;
  MassMatrix metric_;
  Vector direction_;  // a padded copy of the one given to `checked_move`
  std::int64_t evaluations_ = 0;
  std::int64_t iteration_ = 0;
  // In this iteration:
  bool met_non_finite_ = false;
  bool was_refined_ = false;
};

}  // namespace credence::detail
