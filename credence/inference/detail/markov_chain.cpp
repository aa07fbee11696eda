#include <array>
#include <chrono>
#include <credence/inference/detail/markov_chain.hpp>
#include <credence/inference/detail/starts.hpp>
#include <credence/inference/detail/trajectory.hpp>

namespace credence::detail {
namespace {

// Until the metric is roughly right, more short trajectories teach more than a few long ones.
constexpr int trial_depth = 6;

class Stopwatch {
 public:
  double lap() {
    const auto before = std::exchange(mark_, std::chrono::steady_clock::now());
    return std::chrono::duration<double>(mark_ - before).count();
  }

 private:
  std::chrono::steady_clock::time_point mark_ = std::chrono::steady_clock::now();
};

}  // namespace

MarkovChain::MarkovChain(const CompiledModel& model, const SamplerSettings& settings, int number)
    : model_(model),
      settings_(settings),
      supplied_(settings.chain_inits.empty() ? settings.init : settings.chain_inits[number]),
      random_(Key(settings.seed).fold_in(number)),
      system_(model.log_density(), model.dimension()),
      point_(model.dimension()) {
  choose_start();
}

void MarkovChain::choose_start() {
  const std::vector<double> start = find_start(model_, supplied_, settings_.init_radius, random_);
  info_.start = model_.constrain(start);
  std::ranges::copy(start, point_.position.data());
}

void MarkovChain::restart() {
  ++info_.restarts;
  system_.metric().set_correction({});
  choose_start();
}

std::unique_ptr<Sampler> MarkovChain::make_sampler(int max_depth) {
  if (settings_.steps) return std::make_unique<FixedSteps>(system_, random_, *settings_.steps);
  return std::make_unique<NoUTurn>(system_, random_, max_depth);
}

void MarkovChain::warm_up(Sampler& sampler) {
  const Transition transition = sampler.step(point_, warmup_->step_size());
  warmup_->update(point_, transition);
}

void MarkovChain::run_trial(const Proceed& proceed) {
  Stopwatch watch;
  system_.evaluate(point_);
  warmup_.emplace(system_, random_, point_,
                  WarmupPlan{settings_.warmup, settings_.target_accept, settings_.metric,
                             model_.impl().gradient.cost()});
  const auto sampler = make_sampler(std::min(settings_.max_depth, trial_depth));
  const int length = settings_.trial_length();
  const int quarter = std::max(1, length / 4);
  std::array<double, 2> last_means{};  // of the last quarter, and of the one before it
  for (int left = length - 1; left >= 0 && proceed(); --left) {
    warm_up(*sampler);
    if (left < 2 * quarter) last_means.at(left / quarter) += point_.log_density / quarter;
  }
  log_mass_ = last_means[0] + system_.metric().log_volume();
  climb_ = std::max(0.0, last_means[0] - last_means[1]);
  info_.warmup_seconds += watch.lap();
}

void MarkovChain::finish(DrawStore::Writer writer, const Proceed& proceed) {
  Stopwatch watch;
  const auto sampler = make_sampler(settings_.max_depth);
  for (int i = settings_.trial_length(); i < settings_.warmup && proceed(); ++i) warm_up(*sampler);
  info_.warmup_seconds += watch.lap();
  info_.step_size = warmup_->step_size();
  info_.target_accept = warmup_->target_accept();
  const Vector inverse_mass = system_.metric().inverse_mass();
  info_.inverse_mass.assign(inverse_mass.begin(), inverse_mass.end());
  info_.metric_rank = system_.metric().rank();
  const bool wary = warmup_->has_diverged();
  warmup_.reset();

  transitions_.reserve(settings_.draws);
  log_densities_.reserve(settings_.draws);
  for (int i = 0; i < settings_.draws && proceed(); ++i) {
    // With one step size, a chain that enters such a place can stay there for hundreds of draws.
    const bool is_short = wary && random_.uniform() < 1.0 / 3;
    transitions_.push_back(sampler->step(point_, info_.step_size / (is_short ? 3 : 1)));
    log_densities_.push_back(point_.log_density);
    writer.append({point_.position.data(), info_.inverse_mass.size()});
  }
  info_.sampling_seconds = watch.lap();
  info_.gradient_evaluations = system_.evaluations();
}

}  // namespace credence::detail
