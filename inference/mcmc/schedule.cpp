#include <algorithm>
#include <chrono>
#include <credence/inference/mcmc/schedule.hpp>
#include <credence/inference/model/parallel.hpp>
#include <credence/replicas/replica.hpp>
#include <credence/tensor/runtime/threads.hpp>
#include <mutex>

namespace credence::detail {
namespace {

// Slices double until one takes this long, so chains catch up within about twice that of a stop.
constexpr std::chrono::milliseconds shortest_slice{25};

bool on_any_replica(bool holds) { return Replica::current().maximum(holds ? 1 : 0) > 0; }

}  // namespace

ChainSchedule::ChainSchedule(const Target& target, std::deque<MarkovChain>& chains,
                             const SamplerSettings& settings, std::int64_t iterations)
    : chains_(chains), settings_(settings) {
  if (settings.progress && Replica::current().is_chief()) {
    bar_.emplace("Sampling", std::ssize(chains) * iterations);
  }
  if (const std::string& accelerator = settings.strategy.accelerator();
      !accelerator.empty() && !chains.empty()) {
    batch_.emplace(target, static_cast<int>(chains.size()), accelerator, settings.function);
  }
}

void ChainSchedule::for_each(int weight, const std::stop_token& stop, const Stage& stage) {
  const int threads = ThreadLimit::current();
  const int count = static_cast<int>(chains_.size());
  if (count == 0) return;
  run_in_parallel(count, batch_ ? count : threads, [&](int i, const std::stop_token& failed) {
    const ThreadLimit spare_cores(std::max(1, threads / count));
    std::optional<GradientBatch::Lane> lane;
    if (batch_) lane.emplace(*batch_, i);
    stage(chains_[i], [&] {
      if (failed.stop_requested() || stop.stop_requested()) return false;
      if (bar_) bar_->advance(weight);
      return true;
    });
  });
}

bool ChainSchedule::warm_up() {
  for_each(1, settings_.stop, &MarkovChain::warm_up);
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
    for_each(settings_.thin, stop, [&](MarkovChain& chain, const auto& proceed) {
      chain.draw(count, proceed, settings_.on_draw ? one_at_a_time : nullptr);
    });
  };
  const std::stop_token& stop = settings_.stop;
  std::int64_t slice = stop.stop_possible() ? 1 : settings_.draws;
  for (std::int64_t done = 0; done < settings_.draws && !stop.stop_requested();) {
    const auto started = std::chrono::steady_clock::now();
    done = std::min<std::int64_t>(done + slice, settings_.draws);
    draw_up_to(done, stop);
    if (std::chrono::steady_clock::now() - started < shortest_slice) slice *= 2;
  }
  std::int64_t most = 0;
  for (const MarkovChain& chain : chains_) most = std::max(most, std::ssize(chain.transitions()));
  if (!on_any_replica(stop.stop_requested())) return;
  draw_up_to(static_cast<std::int64_t>(Replica::current().maximum(static_cast<double>(most))), {});
}

}  // namespace credence::detail
