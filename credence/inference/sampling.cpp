// nuts and hmc: running chains, and gathering their draws.
#include <algorithm>
#include <credence/compiler/threads.hpp>
#include <credence/inference/detail/markov_chain.hpp>
#include <credence/inference/detail/parallel.hpp>
#include <credence/inference/hmc.hpp>
#include <credence/io/progress.hpp>
#include <credence/tensor/creation.hpp>
#include <credence/tensor/detail/fail.hpp>
#include <credence/tensor/log.hpp>
#include <deque>
#include <numeric>

namespace credence {

using detail::fail;
using detail::MarkovChain;
using Settings = detail::SamplerSettings;

namespace {

void validate(const CompiledModel& model, const Settings& options) {
  const auto require = [&](bool holds, const char* name, auto value, const char* rule) {
    if (!holds) {
      fail<ValueError>("{}: {} is {}, but must be {}.", options.function(), name, value, rule);
    }
  };
  require(options.chains >= 1, "chains", options.chains, "at least 1");
  require(options.warmup >= 0, "warmup", options.warmup, "at least 0");
  require(options.draws >= 1, "draws", options.draws, "at least 1");
  require(options.steps.value_or(1) >= 1, "steps", options.steps.value_or(1), "at least 1");
  require(options.max_restarts >= 0, "max_restarts", options.max_restarts, "at least 0");
  require(options.threads >= 0, "threads", options.threads, "at least 0");
  require(options.target_accept > 0 && options.target_accept < 1, "target_accept",
          options.target_accept, "between 0 and 1");
  require(options.max_depth >= 1 && options.max_depth <= 30, "max_depth", options.max_depth,
          "from 1 to 30");
  require(options.init_radius >= 0 && std::isfinite(options.init_radius), "init_radius",
          options.init_radius, "finite and at least 0");
  if (!options.chain_inits.empty()) {
    require(std::ssize(options.chain_inits) == options.chains, "the number of chain_inits",
            options.chain_inits.size(), "the number of chains");
    if (!options.init.empty()) {
      fail<ValueError>("{}: give init or chain_inits, but not both.", options.function());
    }
  }
  if (model.dimension() == 0) {
    fail<ValueError>(
        "{}: the model has nothing to sample. Declare a site with sample or parameter.",
        options.function());
  }
}

TensorMap statistics_of(const std::deque<MarkovChain>& chains, int draws) {
  const Shape shape{std::ssize(chains), draws};
  const auto column = [&]<class T>(T detail::Transition::* field) {
    std::vector<T> values;
    for (const MarkovChain& chain : chains) {
      for (const detail::Transition& transition : chain.transitions()) {
        values.push_back(transition.*field);
      }
    }
    return tensor(values, shape);
  };
  std::vector<double> log_densities;
  for (const MarkovChain& chain : chains) {
    log_densities.insert(log_densities.end(), chain.log_densities().begin(),
                         chain.log_densities().end());
  }
  using T = detail::Transition;
  return {{"log_density", tensor(log_densities, shape)},
          {"accept_stat", column(&T::accept_stat)},
          {"energy", column(&T::energy)},
          {"tree_depth", column(&T::tree_depth)},
          {"leapfrog_steps", column(&T::leapfrog_steps)},
          {"divergent", column(&T::divergent)},
          {"hit_max_depth", column(&T::hit_max_depth)}};
}

// The chains whose trials ended where there is next to no probability, beside another's region: in
// a minor mode, or stuck. One that is still climbing may get there yet. The margin allows for the
// noise of the estimates.
std::vector<int> laggards(const std::deque<MarkovChain>& chains, std::int64_t dimension) {
  const double margin = 15 + (3 * std::sqrt(dimension));
  const double best = std::ranges::max_element(chains, {}, &MarkovChain::log_mass)->log_mass();
  std::vector<int> numbers;
  for (int i = 0; i < std::ssize(chains); ++i) {
    const double hope = chains[i].log_mass() + (4 * chains[i].climb());
    if (chains[i].may_restart() && hope < best - margin) numbers.push_back(i);
  }
  return numbers;
}

void run_chains(std::deque<MarkovChain>& chains, const detail::DrawStore& store,
                std::int64_t dimension, const Settings& options) {
  std::optional<ProgressBar> bar;
  if (options.progress) {
    bar.emplace("Sampling", options.chains * (std::int64_t{options.warmup} + options.draws));
  }
  const int threads = options.threads > 0 ? options.threads : ThreadLimit::current();
  const auto for_each = [&](const std::vector<int>& numbers, bool counted, const auto& stage) {
    const int count = static_cast<int>(numbers.size());
    detail::run_in_parallel(count, threads, [&](int i, const std::stop_token& stop) {
      const ThreadLimit spare_cores(std::max(1, threads / count));
      stage(numbers[i], [&] {
        if (bar && counted) bar->advance();
        return !stop.stop_requested();
      });
    });
  };
  using Proceed = const MarkovChain::Proceed&;
  std::vector<int> all(chains.size());
  std::iota(all.begin(), all.end(), 0);
  for_each(all, true, [&](int i, Proceed proceed) { chains[i].run_trial(proceed); });
  constexpr int shortest_telling_trial = 50;
  for (int round = 0;
       round < options.max_restarts && options.trial_length() >= shortest_telling_trial; ++round) {
    for_each(laggards(chains, dimension), false, [&](int i, Proceed proceed) {
      chains[i].restart();
      chains[i].run_trial(proceed);
    });
  }
  for_each(all, true, [&](int i, Proceed proceed) { chains[i].finish({store, i}, proceed); });
}

Fit sample_chains(const CompiledModel& model, const Settings& options) {
  validate(model, options);
  const detail::DrawStore store(model.impl(), options.chains, options.draws);
  std::deque<MarkovChain> chains;
  for (int i = 0; i < options.chains; ++i) chains.emplace_back(model, options, i);
  run_chains(chains, store, model.dimension(), options);

  SamplerRun run{statistics_of(chains, options.draws),
                 {},
                 options.seed,
                 options.warmup,
                 options.target_accept,
                 options.steps ? 0 : options.max_depth,
                 options.steps.value_or(0)};
  for (const MarkovChain& chain : chains) run.chains.push_back(chain.info());
  Fit fit(store.quantities(), std::move(run));
  if (fit.divergences() > 0) {
    log_message(LogKind::warning,
                fmt::format("{}: {} of {} draws diverged. See Fit::summary.", options.function(),
                            fit.divergences(), fit.chains() * fit.draws()));
  }
  return fit;
}

}  // namespace

Fit nuts(const CompiledModel& model, const NutsOptions& options) {
  return sample_chains(model, {options, std::nullopt});
}

Fit hmc(const CompiledModel& model, const HmcOptions& options) {
  const NutsOptions shared{.chains = options.chains,
                           .warmup = options.warmup,
                           .draws = options.draws,
                           .seed = options.seed,
                           .threads = options.threads,
                           .target_accept = options.target_accept,
                           .metric = options.metric,
                           .init = options.init,
                           .chain_inits = options.chain_inits,
                           .init_radius = options.init_radius,
                           .max_restarts = options.max_restarts,
                           .progress = options.progress};
  return sample_chains(model, {shared, options.steps});
}

}  // namespace credence
