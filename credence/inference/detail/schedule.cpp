#include <algorithm>
#include <chrono>
#include <credence/autodiff/detail/replica.hpp>
#include <credence/compiler/threads.hpp>
#include <credence/inference/detail/parallel.hpp>
#include <credence/inference/detail/schedule.hpp>
#include <credence/tensor/detail/constants.hpp>
#include <mutex>
#include <numeric>

namespace credence::detail {
namespace {

// The chains whose trials ended where there is next to no probability, beside another's region: in
// a minor mode, or stuck. One that is still climbing may get there yet. The margin allows for the
// noise of the estimates.
std::vector<int> laggards(const std::deque<MarkovChain>& chains, std::int64_t dimension) {
  const double margin = 15 + (3 * std::sqrt(dimension));
  double best = -infinity;
  for (const MarkovChain& chain : chains) best = std::max(best, chain.log_mass());
  best = Replica::current().maximum(best);
  std::vector<int> numbers;
  for (int i = 0; i < std::ssize(chains); ++i) {
    const double hope = chains[i].log_mass() + (4 * chains[i].climb());
    if (chains[i].may_restart() && hope < best - margin) numbers.push_back(i);
  }
  return numbers;
}

bool on_any_replica(bool holds) { return Replica::current().maximum(holds ? 1 : 0) > 0; }

}  // namespace

ChainSchedule::ChainSchedule(std::deque<MarkovChain>& chains, const SamplerSettings& settings,
                             std::int64_t iterations)
    : chains_(chains), settings_(settings), all_(chains.size()) {
  std::iota(all_.begin(), all_.end(), 0);
  if (settings.progress && Replica::current().is_chief()) {
    bar_.emplace("Sampling", std::ssize(chains) * iterations);
  }
}

void ChainSchedule::for_each(const std::vector<int>& numbers, int weight,
                             const std::stop_token& stop, const Stage& stage) {
  const int threads = ThreadLimit::current();
  const int count = static_cast<int>(numbers.size());
  if (count == 0) return;
  run_in_parallel(count, threads, [&](int i, const std::stop_token& failed) {
    const ThreadLimit spare_cores(std::max(1, threads / count));
    stage(chains_[numbers[i]], [&] {
      if (failed.stop_requested() || stop.stop_requested()) return false;
      if (bar_ && weight > 0) bar_->advance(weight);
      return true;
    });
  });
}

bool ChainSchedule::warm_up(std::int64_t dimension) {
  const std::stop_token& stop = settings_.stop;
  for_each(all_, 1, stop, &MarkovChain::run_trial);
  constexpr int shortest_telling_trial = 50;
  const int rounds =
      settings_.trial_length() >= shortest_telling_trial ? settings_.max_restarts : 0;
  for (int round = 0; round < rounds && !on_any_replica(stop.stop_requested()); ++round) {
    for_each(laggards(chains_, dimension), 0, stop, [](MarkovChain& chain, const auto& proceed) {
      chain.restart();
      chain.run_trial(proceed);
    });
  }
  for_each(all_, 1, stop, &MarkovChain::finish_warmup);
  return !on_any_replica(!std::ranges::all_of(chains_, &MarkovChain::is_warm));
}

// Where a stop may come, the chains take turns in short slices, so that none is far behind.
void ChainSchedule::draw() {
  std::mutex mutex;
  const DrawCallback one_at_a_time = [&](const Draw& draw) {
    const std::scoped_lock lock(mutex);
    settings_.on_draw(draw);
  };
  const auto draw_up_to = [&](std::int64_t count, const std::stop_token& stop) {
    for_each(all_, settings_.thin, stop, [&](MarkovChain& chain, const auto& proceed) {
      chain.draw(count, proceed, settings_.on_draw ? one_at_a_time : nullptr);
    });
  };
  const std::stop_token& stop = settings_.stop;
  std::int64_t slice = stop.stop_possible() ? 1 : settings_.draws;
  for (std::int64_t done = 0; done < settings_.draws && !stop.stop_requested();) {
    const auto started = std::chrono::steady_clock::now();
    done = std::min<std::int64_t>(done + slice, settings_.draws);
    draw_up_to(done, stop);
    if (std::chrono::steady_clock::now() - started < std::chrono::milliseconds(25)) slice *= 2;
  }
  std::int64_t most = 0;
  for (const MarkovChain& chain : chains_) most = std::max(most, std::ssize(chain.transitions()));
  if (!on_any_replica(stop.stop_requested())) return;
  draw_up_to(static_cast<std::int64_t>(Replica::current().maximum(static_cast<double>(most))), {});
}

}  // namespace credence::detail
