#include <algorithm>
#include <cmath>
#include <credence/inference/samplers/hamiltonian.hpp>
#include <credence/tensor/runtime/fail.hpp>
#include <credence/tensor/special/constants.hpp>

namespace credence::detail {

Hamiltonian::Hamiltonian(LogDensity log_density, Eigen::Index dimension,
                         const CentringCode* centring, OnFailure on_failure)
    : coordinates_(std::move(log_density), dimension, centring, std::move(on_failure)),
      dimension_(dimension),
      padded_(packed::padded(dimension)),
      metric_(dimension),
      direction_(Vector::Zero(padded_)) {}

void Hamiltonian::place(SamplerState& state, std::span<const double> position) {
  state.values_.resize(3 * padded_);
  state.dimension_ = dimension_;
  std::ranges::copy(position, state.values_.data() + padded_);
  evaluate(state);
}

double Hamiltonian::locate(const SamplerState& state, double* gradient) {
  const double log_density = locate(state);
  if (coordinates_.is_as_written()) {
    std::ranges::copy(this->gradient(state), gradient);
    return log_density;
  }
  ++evaluations_;
  return coordinates_.model_density()(span_of(point()), {gradient, state.dimension_});
}

void Hamiltonian::begin_iteration(SamplerState& state) {
  state.iteration_ = ++iteration_;
  met_non_finite_ = was_refined_ = false;
  metric_.whiten_gradient(&state.values_[2 * padded_], state.values_.data());
}

Transition Hamiltonian::step(Sampler& sampler, SamplerState& state, RandomStream& random,
                             double step_size, int max_moves) {
  begin_iteration(state);
  const std::int64_t evaluations = evaluations_;
  const std::int64_t before = state.evaluation_;
  Transition result{sampler.step(state, {AdaptedDensity(*this), random, step_size, max_moves})};
  result.leapfrog_steps = static_cast<int>(evaluations_ - evaluations);
  result.was_refined = was_refined_;
  result.moved = state.evaluation_ != before;
  result.divergent = result.divergent || met_non_finite_;
  if (std::isnan(result.symmetric_accept_stat)) result.symmetric_accept_stat = result.accept_stat;

  const std::string& name = sampler.info().name;
  if (state.iteration_ != iteration_ || state.values_.empty()) {
    fail<ValueError>(
        "{}: a step ended at a state that is not from that step. Start each proposal as a copy of "
        "the current state.",
        name);
  }
  if (result.moved && !std::isfinite(state.log_density_)) {
    fail<ValueError>(
        "{}: a step ended where the log density is {}, but must reject such a proposal, as "
        "metropolis does.",
        name, state.log_density_);
  }
  const auto require_probability = [&](const char* field, double stat) {
    if (stat >= 0 && stat <= 1) return;
    fail<ValueError>("{}: a step gave {} of {}, but it must be from 0 to 1.", name, field, stat);
  };
  require_probability("an accept_stat", result.accept_stat);
  require_probability("a symmetric_accept_stat", result.symmetric_accept_stat);
  return result;
}

void Hamiltonian::checked_move(SamplerState& state, double distance,
                               std::span<const double> direction) {
  if (std::ssize(direction) != dimension_) {
    fail<ShapeError>(
        "AdaptedDensity::move: the direction has {} elements, but the dimension is {}.",
        direction.size(), dimension_);
  }
  if (state.iteration_ != iteration_ || state.values_.empty()) {
    fail<ValueError>(
        "AdaptedDensity::move: the state is not from this step. Start each proposal as a copy of "
        "the current state.");
  }
  std::ranges::copy(direction, direction_.data());
  move(state, distance, direction_.data(), state);
  if (std::isfinite(state.log_density_) && gradient(state).allFinite()) return;
  state.log_density_ = -infinity;
  met_non_finite_ = true;
}

}  // namespace credence::detail
