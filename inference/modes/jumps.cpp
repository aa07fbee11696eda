#include <credence/inference/model/vectors.hpp>
#include <credence/inference/modes/jumps.hpp>

namespace credence::detail {

ModeJumps::ModeJumps(const ModePartition& partition, const std::vector<AdaptedParameters>& adapted,
                     Hamiltonian& system, RandomStream& random)
    : partition_(partition), adapted_(adapted), system_(system), random_(random) {}

int ModeJumps::choose(const Vector& probabilities) {
  double left = random_.uniform();
  int mode = 0;
  while (mode + 1 < probabilities.size() && (left -= probabilities[mode]) > 0) ++mode;
  return mode;
}

Vector ModeJumps::log_shares(const SamplerState& state) const {
  return partition_.log_shares(system_.position(state));
}

Transition ModeJumps::step_with(const AdaptedParameters& adapted, Sampler& sampler,
                                SamplerState& current) {
  if (adapted.observations.size() == 0) {
    return system_.step(sampler, current, random_, adapted.step_size);
  }
  ChainCoordinates& coordinates = system_.coordinates();
  coordinates.observations = adapted.observations;
  system_.place(mapped_, span_of(coordinates.position_of(system_.position(current))));
  Transition transition{{.accept_stat = 0, .divergent = true}};
  if (std::isfinite(mapped_.log_density())) {
    transition = system_.step(sampler, mapped_, random_, adapted.step_size);
  }
  if (transition.moved) system_.locate(mapped_);
  coordinates.observations.resize(0, 2);
  if (transition.moved) system_.place(current, span_of(system_.point()));
  return transition;
}

Transition ModeJumps::step(Sampler& sampler, SamplerState& current) {
  const Vector shares = log_shares(current);
  int mode = choose(shares.array().exp());
  double log_share = shares[mode];

  if (const int next = choose(partition_.weights()); next != mode) {
    // Modes are often mirror images, whose skews then match only with a change of sign.
    const double sign = random_.bits() % 2 == 0 ? 1 : -1;
    const Vector proposed = partition_.normal(next).point_at(
        sign * partition_.normal(mode).standardised(system_.position(current)));
    system_.place(other_, span_of(proposed));
    const double other_share = log_shares(other_)[next];
    const auto merit = [&](const SamplerState& state, double share, int of) {
      return state.log_density() + share + partition_.log_volume(of) -
             std::log(partition_.weights()[of]);
    };
    const double gain = merit(other_, other_share, next) - merit(current, log_share, mode);
    if (std::log(random_.uniform()) < gain && std::isfinite(gain) &&
        system_.gradient(other_).allFinite()) {
      std::swap(current, other_);
      std::tie(mode, log_share) = std::pair(next, other_share);
    }
  }

  if (std::exchange(adapted_for_, mode) != mode) system_.metric() = adapted_[mode].metric;
  // The step is reversible for the whole posterior, and this corrects it to the mode's component.
  other_ = current;
  const Transition transition = step_with(adapted_[mode], sampler, current);
  if (!(std::log(random_.uniform()) < log_shares(current)[mode] - log_share)) {
    std::swap(current, other_);
  }
  return transition;
}

}  // namespace credence::detail
