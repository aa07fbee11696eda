// Hamiltonian Monte Carlo with a fixed number of leapfrog steps.
#include <cmath>
#include <credence/inference/samplers/hamiltonian.hpp>
#include <credence/tensor/runtime/fail.hpp>

namespace credence {
namespace {

class StaticHmc final : public Sampler {
 public:
  explicit StaticHmc(int steps) : Sampler({.name = "HMC", .steps = steps}) {}

  StepInfo step(SamplerState& state, const StepContext& context) override {
    detail::Hamiltonian& system = context.density.impl();
    const double start = system.draw_momentum(state, context.random, momentum_);
    // A fixed length could match a period of the motion, and so bring each draw back to the last.
    const double step_size = context.step_size * (0.5 + context.random.uniform());
    proposal_ = state;
    double end = start;
    for (int i = 0; i < info().steps && std::isfinite(end); ++i) {
      end = system.leapfrog(step_size, proposal_, momentum_.data(), proposal_, momentum_.data());
    }
    StepInfo result = metropolis(state, proposal_, start - end, context.random);
    result.energy = result.accepted ? end : start;
    return result;
  }

 private:
  SamplerState proposal_;
  detail::Vector momentum_;
};

}  // namespace

AnySampler hmc_sampler(int steps) {
  if (steps < 1) detail::fail<ValueError>("hmc: steps is {}, but must be at least 1.", steps);
  return StaticHmc(steps);
}

}  // namespace credence
