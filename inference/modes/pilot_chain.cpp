#include <algorithm>
#include <array>
#include <credence/inference/modes/peaks.hpp>
#include <credence/inference/modes/pilot_chain.hpp>

namespace credence::detail {
namespace {

struct Stage {
  int iterations;
  int kept;  // the last ones
};

constexpr std::array<Stage, PilotChain::stages> pilot_stages{{{100, 60}, {400, 200}, {800, 800}}};

// A tree of depth 7. A pilot chain that is lost in the neck of a funnel must not take longer than
// the run.
constexpr int most_pilot_moves = 127;

// Normals whose means are 2.5 (sd + sd) apart have a barrier of 2.4 nats between them, which a
// chain still crosses every ten draws or so.
bool are_separated(const Eigen::ArrayXd& a, const Eigen::ArrayXd& b) {
  const auto sd = [](const Eigen::ArrayXd& x) { return std::sqrt((x - x.mean()).square().mean()); };
  return std::abs(a.mean() - b.mean()) > 2.5 * (sd(a) + sd(b));
}

// The direction that best tells the sets apart is chosen on their first halves, and tried on their
// second: in many dimensions, any two sets differ in some direction.
bool are_separated_in_space(const PilotDraws& a, const PilotDraws& b) {
  for (Eigen::Index i = 0; i < a.positions.rows(); ++i) {
    if (are_separated(a.positions.row(i), b.positions.row(i))) return true;
  }
  const Eigen::Index half = a.count() / 2;
  const auto first = [&](const PilotDraws& x) { return x.positions.leftCols(half); };
  const auto variances = [&](const PilotDraws& x) -> Eigen::ArrayXd {
    return (first(x).colwise() - first(x).rowwise().mean()).rowwise().squaredNorm();
  };
  const Eigen::ArrayXd pooled = variances(a) + variances(b);
  const Eigen::ArrayXd gap = first(a).rowwise().mean() - first(b).rowwise().mean();
  const Vector direction = (pooled > 0).select(gap / pooled, 0);
  if (are_separated(a.positions.rightCols(half).transpose() * direction,
                    b.positions.rightCols(half).transpose() * direction)) {
    return true;
  }
  const auto is_outside = [&](const PilotDraws& fitted, const PilotDraws& other) {
    const LocalNormal normal = LocalNormal::fit(fitted.part(0, half));
    const auto distances = [&](const PilotDraws& x) {
      Eigen::ArrayXd each(half);
      for (Eigen::Index i = 0; i < half; ++i) {
        each[i] = normal.standardised(x.positions.col(half + i)).norm();
      }
      return each;
    };
    return are_separated(distances(fitted), distances(other));
  };
  return is_outside(a, b) && is_outside(b, a);
}

}  // namespace

bool has_valley_between(const Vector& a, const Vector& b, const LogDensity& density) {
  Vector gradient(a.size());
  const auto height = [&](double share) {
    const Vector point = a + (share * (b - a));
    return density(span_of(point), span_of(gradient));
  };
  constexpr int points = 16;
  std::array<double, points + 1> heights{};
  for (int i = 0; i <= points; ++i) heights.at(i) = height(static_cast<double>(i) / points);
  for (int i = 1; i < points; ++i) {
    const double before = *std::max_element(heights.begin(), heights.begin() + i);
    const double after = *std::max_element(heights.begin() + i + 1, heights.end());
    if (!(heights.at(i) > std::min(before, after) - 1)) return true;
  }
  return false;
}

PilotChain::PilotChain(const Target& target, const SamplerSetup& setup, const Vector& start,
                       const Key& key)
    : setup_(setup),
      pilot_(setup.sampler.info().follows_trajectories()
                 ? setup
                 : SamplerSetup{.metric = setup.metric, .reparameterize = setup.reparameterize}),
      gradient_cost_(target.cost()),
      random_(key),
      system_(guarded_density(target), target.dimension(), target.centring()) {
  system_.place(state_, span_of(start));
}

void PilotChain::run_stage(int stage, const std::stop_token& stop) {
  if (stage == 0) {
    warmup_.emplace(
        system_, random_, state_,
        WarmupPlan{pilot_stages[0].iterations + pilot_stages[1].iterations, pilot_.target_accept,
                   pilot_.metric, gradient_cost_, pilot_.sampler.info(), pilot_.reparameterize});
  }
  const std::unique_ptr<Sampler> sampler = pilot_.sampler.clone();
  const int max_moves = stage == 0 ? initial_phase_moves : most_pilot_moves;
  const auto [iterations, kept] = pilot_stages.at(stage);
  const Eigen::Index size = system_.dimension();
  draws_ = {Eigen::MatrixXd(size, kept), Eigen::MatrixXd(size, kept), Vector(kept)};
  const bool is_warm = stage == stages - 1;
  for (int i = kept - iterations; i < kept && !stop.stop_requested(); ++i) {
    const Transition transition =
        system_.step(*sampler, state_, random_, warmup_->step_size(), max_moves);
    if (!is_warm) warmup_->update(state_, transition);
    if (i < 0) continue;
    draws_.log_densities[i] = system_.locate(state_, draws_.gradients.col(i).data());
    draws_.positions.col(i) = system_.point();
  }
}

// The mass matrix suits any sampler. The step size comes from one step at each of the draws, which
// cannot stray into another mode as a chain could.
AdaptedParameters PilotChain::adapted() {
  AdaptedParameters adapted = adapted_by(*warmup_, system_);
  if (setup_.sampler.info().follows_trajectories()) return adapted;
  const std::unique_ptr<Sampler> sampler = setup_.sampler.clone();
  DualAveraging averaging(adapted.step_size, setup_.target_accept);
  SamplerState state;
  for (const auto& point : draws_.positions.colwise()) {
    system_.place(state, span_of(system_.coordinates().position_of(point)));
    averaging.update(
        system_.step(*sampler, state, random_, averaging.current()).symmetric_accept_stat);
  }
  adapted.step_size = averaging.averaged();
  require_adapted_step(adapted.step_size, setup_.target_accept, setup_.sampler.info());
  return adapted;
}

bool are_apart(const PilotDraws& a, const PilotDraws& b, const LogDensity& density,
               bool by_height) {
  if (by_height && are_separated(a.log_densities, b.log_densities)) return true;
  return has_valley_between(a.positions.rowwise().mean(), b.positions.rowwise().mean(), density) &&
         are_separated_in_space(a, b);
}

}  // namespace credence::detail
