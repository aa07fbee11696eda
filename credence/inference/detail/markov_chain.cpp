#include <array>
#include <chrono>
#include <credence/inference/detail/markov_chain.hpp>
#include <credence/inference/detail/trajectory.hpp>
#include <credence/tensor/creation.hpp>
#include <credence/tensor/detail/fail.hpp>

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

MarkovChain::MarkovChain(const Target& target, const SamplerSettings& settings, int number)
    : target_(target),
      settings_(settings),
      number_(number),
      supplied_(settings.chain_inits.empty() ? settings.init : settings.chain_inits[number]),
      random_(Key(settings.seed).fold_in(number)),
      system_(target.log_density(), target.dimension()),
      point_(target.dimension()) {
  choose_start();
}

MarkovChain::MarkovChain(const Target& target, const SamplerSettings& settings, int number,
                         const Fit& fit)
    : target_(target),
      settings_(settings),
      number_(number),
      supplied_(settings.init),
      random_(Key(settings.seed).fold_in(number)),
      system_(target.log_density(), target.dimension()),
      point_(target.dimension()),
      info_(fit.run().chains[number]),
      earlier_draws_(fit.draws()) {
  restore(info_.state);
  sampler_ = make_sampler(settings_.max_depth);
}

void MarkovChain::choose_start() {
  const std::vector<double> start = target_.start(supplied_, settings_.init_radius, random_);
  info_.start = target_.values(start, std::nullopt);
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
  warmup_.emplace(
      system_, random_, point_,
      WarmupPlan{settings_.warmup, settings_.target_accept, settings_.metric, target_.cost()});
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

void MarkovChain::finish_warmup(const Proceed& proceed) {
  Stopwatch watch;
  auto sampler = make_sampler(settings_.max_depth);
  for (int i = settings_.trial_length(); i < settings_.warmup; ++i) {
    if (!proceed()) return;
    warm_up(*sampler);
  }
  info_.warmup_seconds += watch.lap();
  info_.step_size = warmup_->step_size();
  info_.target_accept = warmup_->target_accept();
  const Vector inverse_mass = system_.metric().inverse_mass();
  info_.inverse_mass.assign(inverse_mass.begin(), inverse_mass.end());
  info_.metric_rank = system_.metric().rank();
  is_wary_ = warmup_->has_diverged();
  warmup_.reset();
  sampler_ = std::move(sampler);
}

void MarkovChain::draw(std::int64_t count, const Proceed& proceed, const DrawCallback& on_draw) {
  Stopwatch watch;
  const std::size_t dimension = target_.dimension();
  while (std::ssize(transitions_) < count && proceed()) {
    Transition kept;
    for (int i = 0; i < settings_.thin; ++i) {
      // With one step size, a chain that enters a narrow place can stay for hundreds of draws.
      const bool is_short = is_wary_ && random_.uniform() < 1.0 / 3;
      const Transition before =
          std::exchange(kept, sampler_->step(point_, info_.step_size / (is_short ? 3 : 1)));
      kept.divergent = kept.divergent || before.divergent;
      kept.hit_max_depth = kept.hit_max_depth || before.hit_max_depth;
    }
    const std::span<const double> point(point_.position.data(), dimension);
    const std::int64_t index = std::ssize(transitions_);
    transitions_.push_back(kept);
    log_densities_.push_back(point_.log_density);
    points_.insert(points_.end(), point.begin(), point.end());
    if (!on_draw) continue;
    const Key key = Key::from_bits(tensor(std::vector{key_of(index)}, {}));
    on_draw({number_, earlier_draws_ + index, target_.values(point, key), point_.log_density,
             kept.divergent});
  }
  info_.sampling_seconds += watch.lap();
}

ChainInfo MarkovChain::info() const {
  ChainInfo info = info_;
  info.gradient_evaluations += system_.evaluations();
  if (!is_warm()) return info;
  const std::int64_t dimension = target_.dimension();
  const auto copy = [](const double* data, const Shape& shape) {
    return copy_elements(data, shape.element_count(), DType::float64, shape);
  };
  const Whitening& metric = system_.metric();
  info.state = {
      {"position", copy(point_.position.data(), {dimension})},
      {"log_density", copy(&point_.log_density, {})},
      {"scales", copy(metric.scales().data(), {dimension})},
      {"directions", copy(metric.correction().directions.data(), {metric.rank(), dimension})},
      {"stretches", copy(metric.correction().stretches.data(), {metric.rank()})},
      {"random_position", random_.position()},
      {"is_wary", is_wary_}};
  return info;
}

void MarkovChain::restore(const TensorMap& state) {
  if (state.empty()) {
    fail<ValueError>(
        "resume: the run was stopped during warmup, so there is nothing to go on from. Running it "
        "again with the same seed gives the same draws.");
  }
  const std::int64_t dimension = target_.dimension();
  const std::int64_t rank = state["stretches"].size();
  const auto read = [&](const char* name, const Shape& shape, double* into) {
    if (state[name].shape() != shape) {
      fail<ValueError>(
          "resume: the fit's {} has shape {}, but this model needs {}. Give the model and data "
          "that "
          "it was fitted with.",
          name, state[name].shape(), shape);
    }
    std::ranges::copy(state[name].to_vector<double>(), into);
  };
  Correction correction{Eigen::MatrixXd(dimension, rank), Vector(rank)};
  read("position", {dimension}, point_.position.data());
  read("scales", {dimension}, system_.metric().scales().data());
  read("directions", {rank, dimension}, correction.directions.data());
  read("stretches", {rank}, correction.stretches.data());
  system_.metric().set_correction(correction);
  random_.seek(state["random_position"].item<std::uint64_t>());
  is_wary_ = state["is_wary"].item<bool>();
  system_.evaluate(point_);
  --info_.gradient_evaluations;
  // Another CPU may round otherwise.
  if (const auto saved = state["log_density"].item<double>();
      !(std::abs(point_.log_density - saved) <= 1e-10 * (1 + std::abs(saved)))) {
    fail<ValueError>(
        "resume: chain {} stopped at a log density of {}, but this model gives {} there. Give the "
        "model and data that it was fitted with.",
        number_ + 1, saved, point_.log_density);
  }
}

}  // namespace credence::detail
