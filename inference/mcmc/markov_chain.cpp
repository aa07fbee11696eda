#include <array>
#include <chrono>
#include <credence/inference/fit/failures.hpp>
#include <credence/inference/mcmc/chain_state.hpp>
#include <credence/inference/mcmc/gradient_batch.hpp>
#include <credence/inference/mcmc/markov_chain.hpp>
#include <credence/tensor/creation.hpp>
#include <credence/tensor/runtime/fail.hpp>

namespace credence::detail {
namespace {

// The initial phase of warmup, in percent, after which a chain that is stranded starts again. It is
// half of the phase with short windows, and short enough that a restart costs little.
constexpr int initial_phase_percent = 15;
// In a shorter phase, a quarter has too few draws for its mean to tell a rise from noise.
constexpr int shortest_initial_phase = 50;
// A chain that is still rising is allowed its latest rise for another whole phase.
constexpr double projected_quarters = 4;
// Of the log density, relative, on resuming. Another CPU may round otherwise, but by far less.
constexpr double resume_tolerance = 1e-10;

constexpr const char* warmup_done = "warmup/done";

int initial_phase_length(int warmup) { return warmup * initial_phase_percent / 100; }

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
      random_(Key(settings.seed).fold_in(number)),
      system_(settings.strategy.accelerator().empty()
                  ? target.log_density(failure_noter())
                  : GradientBatch::through_lanes(target.log_density(failure_noter())),
              target.dimension(), target.centring(), failure_noter()),
      sampler_(settings.sampler.clone()) {}

MarkovChain::MarkovChain(const Target& target, const SamplerSettings& settings, int number,
                         const ModeSearch& mode_search)
    : MarkovChain(target, settings, number) {
  mode_search_ = &mode_search;
  partition_ = mode_search.partition;
  const std::span<const double> found = span_of(mode_search.start_for(number, settings.chains));
  if (settings.has_user_init(number)) {
    start_at(target.start(settings.init_of(number), found, settings.init_radius, random_));
  } else {
    start_at(found);
  }
}

MarkovChain::MarkovChain(const Target& target, const SamplerSettings& settings, int number,
                         const Fit& fit)
    : MarkovChain(target, settings, number) {
  info_ = fit.run().chains[number];
  earlier_draws_ = fit.draws();
  restore(info_.state);
}

void MarkovChain::start_at(std::span<const double> start) {
  info_.start = target_.values(start, std::nullopt);
  system_.coordinates().observations.resize(0, 2);
  system_.place(state_, start);
}

void MarkovChain::begin_adapting() {
  system_.metric().set_low_rank({});
  warmup_.emplace(system_, random_, state_,
                  WarmupPlan{settings_.warmup, settings_.accept_target(), settings_.metric,
                             target_.cost(), settings_.sampler.info(), settings_.reparameterize});
}

bool MarkovChain::run_initial_phase(const Proceed& proceed) {
  begin_adapting();
  const int length = initial_phase_length(settings_.warmup);
  const int quarter = std::max(1, length / 4);
  std::array<double, 2> last_means{};  // of the last quarter, and of the one before it
  for (int left = length - 1; left >= 0; --left) {
    if (!proceed()) return true;
    warmup_->update(state_, system_.step(*sampler_, state_, random_, warmup_->step_size(),
                                         initial_phase_moves));
    if (left < 2 * quarter) last_means.at(left / quarter) += system_.locate(state_) / quarter;
  }
  const double projected_height =
      last_means[0] + (projected_quarters * std::max(0.0, last_means[0] - last_means[1]));
  return length < shortest_initial_phase || projected_height >= mode_search_->floor;
}

bool MarkovChain::adapt(const Proceed& proceed) {
  bool is_on_track = warmup_ || run_initial_phase(proceed) || settings_.has_user_init(number_);
  while (!is_on_track && info_.restarts < settings_.max_restarts) {
    ++info_.restarts;
    start_at(span_of(mode_search_->modes[0].surest_start));
    is_on_track = run_initial_phase([&] { return !settings_.stop.stop_requested(); });
  }
  const bool is_under_way = warmup_->done() >= initial_phase_length(settings_.warmup);
  while (is_under_way && warmup_->done() < settings_.warmup && proceed()) {
    warmup_->update(state_, system_.step(*sampler_, state_, random_, warmup_->step_size()));
  }
  adapted_ = {adapted_by(*warmup_, system_)};
  if (warmup_->done() < settings_.warmup) {
    keep_unfinished_warmup(is_under_way);
    return false;
  }
  warmup_.reset();
  return true;
}

// A chain that will start again keeps its position all the same, by which `resume` knows the model.
void MarkovChain::keep_unfinished_warmup(bool is_under_way) {
  info_.state = saved_state();
  info_.state.set(warmup_done, 0);
  if (is_under_way) warmup_->pass({info_.state, StateArchive::Direction::write, "warmup/"});
}

bool MarkovChain::was_warm(const ChainInfo& info) {
  return !info.state.empty() && !info.state.contains(warmup_done);
}

bool MarkovChain::starts_again(const ChainInfo& info) {
  return !was_warm(info) && info.state.optional(warmup_done).value_or(0).item<int>() == 0;
}

void MarkovChain::begin_sampling() {
  system_.metric() = adapted_[0].metric;
  if (adapted_.size() > 1) jumps_.emplace(partition_, adapted_, system_, random_);
}

Transition MarkovChain::step() {
  if (jumps_) return jumps_->step(*sampler_, state_);
  // With no continuous site, each draw of the discrete ones is exact.
  if (target_.dimension() == 0) return {{.accept_stat = 1}};
  return system_.step(*sampler_, state_, random_, adapted_[0].step_size);
}

// A chain that jumps has the step sizes and mass matrices of the pilot chains, one for each mode,
// and need only settle in.
void MarkovChain::warm_up(const Proceed& proceed) {
  if (is_warm_) return;
  Stopwatch watch;
  if (target_.dimension() == 0) {
    adapted_ = {{system_.metric()}};
  } else if (!warmup_ && mode_search_->has_several() && !settings_.has_user_init(number_)) {
    for (const ModeSearch::Mode& mode : mode_search_->modes) adapted_.push_back(mode.adapted);
  } else if (!adapt(proceed)) {
    info_.warmup_seconds += watch.lap();
    return;
  }
  begin_sampling();
  for (int i = 0; jumps_ && i < settings_.warmup; ++i) {
    if (!proceed()) return keep_unfinished_warmup(false);
    step();
  }
  const AdaptedParameters& adapted = adapted_[0];
  const Vector inverse_mass = adapted.metric.inverse_mass();
  info_.step_size = adapted.step_size;
  info_.centring = adapted.centring;
  info_.target_accept = settings_.accept_target();
  info_.inverse_mass.assign(inverse_mass.begin(), inverse_mass.end());
  info_.metric_rank = adapted.metric.rank();
  info_.warmup_seconds += watch.lap();
  is_warm_ = true;
}

void MarkovChain::draw(std::int64_t count, const Proceed& proceed, const DrawCallback& on_draw) {
  Stopwatch watch;
  while (std::ssize(transitions_) < count && proceed()) {
    Transition kept;
    failure_.reset();
    for (int i = 0; i < settings_.thin; ++i) {
      const Transition before = std::exchange(kept, step());
      kept.divergent = kept.divergent || before.divergent;
      kept.hit_max_depth = kept.hit_max_depth || before.hit_max_depth;
    }
    if (failure_ && kept.divergent) count_failure(failures_, {"", *failure_});
    const double log_density = system_.locate(state_);
    if (partition_.size() > 0) kept.mode = partition_.mode_of(system_.point());
    const std::span<const double> point = span_of(system_.point());
    const std::int64_t index = std::ssize(transitions_);
    transitions_.push_back(kept);
    log_densities_.push_back(log_density);
    points_.insert(points_.end(), point.begin(), point.end());
    if (!on_draw) continue;
    const Key key = Key::from_bits(tensor(std::vector{key_of(index)}, {}));
    on_draw(
        {number_, earlier_draws_ + index, target_.values(point, key), log_density, kept.divergent});
  }
  info_.sampling_seconds += watch.lap();
}

TensorMap MarkovChain::saved_state() const {
  return ChainState{system_.position(state_), state_.log_density(), random_.position(), adapted_,
                    partition_}
      .to_tensors();
}

ChainInfo MarkovChain::info() const {
  ChainInfo info = info_;
  info.gradient_evaluations += system_.evaluations();
  if (is_warm()) info.state = saved_state();
  return info;
}

void MarkovChain::restore(TensorMap state) {
  const CentringCode* code = system_.coordinates().code();
  ChainState saved =
      ChainState::from_tensors(state, target_.dimension(), code != nullptr ? code->size : 0);
  if (saved.adapted.size() == 1) system_.coordinates().observations = saved.adapted[0].observations;
  adapted_ = std::move(saved.adapted);
  adapted_[0].step_size = info_.step_size;
  partition_ = std::move(saved.partition);
  system_.place(state_, span_of(saved.position));
  const double before = saved.log_density;
  if (!(std::abs(state_.log_density() - before) <= resume_tolerance * (1 + std::abs(before)))) {
    fail<ValueError>(
        "resume: chain {} stopped at a log density of {}, but this model gives {} there. Give the "
        "model and data that it was fitted with.",
        number_ + 1, before, state_.log_density());
  }
  if (starts_again(info_)) return;
  is_warm_ = was_warm(info_);
  if (!is_warm_) {
    begin_adapting();
    warmup_->pass({state, StateArchive::Direction::read, "warmup/"});
  }
  begin_sampling();
  random_.seek(saved.random_position);
  info_.gradient_evaluations -= system_.evaluations();
}

}  // namespace credence::detail
