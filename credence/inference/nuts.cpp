#include <chrono>
#include <credence/inference/detail/draws.hpp>
#include <credence/inference/detail/parallel.hpp>
#include <credence/inference/detail/starts.hpp>
#include <credence/inference/detail/trajectory.hpp>
#include <credence/inference/detail/warmup.hpp>
#include <credence/inference/nuts.hpp>
#include <credence/io/progress.hpp>
#include <credence/tensor/creation.hpp>
#include <credence/tensor/detail/fail.hpp>
#include <credence/tensor/log.hpp>
#include <optional>

namespace credence {

using detail::fail;

namespace {

void validate(const CompiledModel& model, const NutsOptions& options) {
  const auto require = [](bool holds, const char* name, auto value, const char* rule) {
    if (!holds) fail<ValueError>("nuts: {} is {}, but must be {}.", name, value, rule);
  };
  require(options.chains >= 1, "chains", options.chains, "at least 1");
  require(options.warmup >= 0, "warmup", options.warmup, "at least 0");
  require(options.draws >= 1, "draws", options.draws, "at least 1");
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
    if (!options.init.empty()) fail<ValueError>("nuts: give init or chain_inits, but not both.");
  }
  if (model.dimension() == 0) {
    fail<ValueError>(
        "nuts: the model has nothing to sample. Declare a site with sample or parameter.");
  }
}

struct Chain {
  detail::RandomStream random;
  std::vector<double> start;
  std::vector<detail::Transition> transitions;
  std::vector<double> log_densities;
  ChainInfo info;
};

void run_chain(const CompiledModel& model, const NutsOptions& options, Chain& chain,
               detail::DrawStore::Writer writer, const std::function<bool()>& proceed) {
  using Clock = std::chrono::steady_clock;
  Clock::time_point mark = Clock::now();
  const auto lap = [&] {
    const Clock::time_point before = std::exchange(mark, Clock::now());
    return std::chrono::duration<double>(mark - before).count();
  };
  const std::int64_t dimension = model.dimension();
  detail::Hamiltonian system(model.log_density(), dimension);
  detail::Point point(dimension);
  std::ranges::copy(chain.start, point.position.data());
  system.evaluate(point);
  detail::NoUTurn sampler(system, chain.random, dimension, options.max_depth);
  detail::Warmup warmup(system, chain.random, point, options.warmup, options.target_accept);

  for (int i = 0; i < options.warmup && proceed(); ++i) {
    const detail::Transition transition = sampler.step(point, warmup.step_size());
    warmup.update(point, transition);
  }
  chain.info.warmup_seconds = lap();
  chain.info.step_size = warmup.step_size();
  chain.info.inverse_mass.assign(system.inverse_mass().begin(), system.inverse_mass().end());

  for (int i = 0; i < options.draws && proceed(); ++i) {
    chain.transitions.push_back(sampler.step(point, chain.info.step_size));
    chain.log_densities.push_back(point.log_density);
    writer.append({point.position.data(), chain.start.size()});
  }
  chain.info.sampling_seconds = lap();
  chain.info.gradient_evaluations = system.evaluations();
}

TensorMap statistics_of(const std::vector<Chain>& chains, int draws) {
  const Shape shape{std::ssize(chains), draws};
  const auto column = [&]<class T>(T detail::Transition::* field) {
    std::vector<T> values;
    for (const Chain& chain : chains) {
      for (const detail::Transition& transition : chain.transitions) {
        values.push_back(transition.*field);
      }
    }
    return tensor(values, shape);
  };
  std::vector<double> log_densities;
  for (const Chain& chain : chains) {
    log_densities.insert(log_densities.end(), chain.log_densities.begin(),
                         chain.log_densities.end());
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

}  // namespace

Fit nuts(const CompiledModel& model, const NutsOptions& options) {
  validate(model, options);
  const detail::DrawStore store(model.impl(), options.chains, options.draws);
  std::vector<Chain> chains;
  for (int i = 0; i < options.chains; ++i) {
    Chain chain{detail::RandomStream(Key(options.seed).fold_in(i))};
    const TensorMap& supplied = options.chain_inits.empty() ? options.init : options.chain_inits[i];
    chain.start = detail::find_start(model, supplied, options.init_radius, chain.random);
    chain.info.start = model.constrain(chain.start);
    chains.push_back(std::move(chain));
  }

  std::optional<ProgressBar> bar;
  if (options.progress) {
    bar.emplace("Sampling", options.chains * (std::int64_t{options.warmup} + options.draws));
  }
  detail::run_in_parallel(options.chains, options.threads, [&](int i, const std::stop_token& stop) {
    Chain own = chains[i];  // neighbours in the vector would share cache lines between threads
    run_chain(model, options, own, {store, i}, [&] {
      if (bar) bar->advance();
      return !stop.stop_requested();
    });
    chains[i] = std::move(own);
  });
  bar.reset();

  SamplerRun run{statistics_of(chains, options.draws),
                 {},
                 options.seed,
                 options.warmup,
                 options.target_accept,
                 options.max_depth};
  for (Chain& chain : chains) run.chains.push_back(std::move(chain.info));
  Fit fit(store.quantities(), std::move(run));
  if (fit.divergences() > 0) {
    log_message(LogKind::warning, fmt::format("nuts: {} of {} draws diverged. See Fit::summary.",
                                              fit.divergences(), fit.chains() * fit.draws()));
  }
  return fit;
}

}  // namespace credence
