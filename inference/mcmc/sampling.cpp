#include <algorithm>
#include <credence/inference/fit/failures.hpp>
#include <credence/inference/fit/mode_shares.hpp>
#include <credence/inference/fit/warnings.hpp>
#include <credence/inference/mcmc/chain_records.hpp>
#include <credence/inference/mcmc/sampling.hpp>
#include <credence/inference/mcmc/schedule.hpp>
#include <credence/inference/mcmc/stored_options.hpp>
#include <credence/inference/model/draws.hpp>
#include <credence/replicas/groups.hpp>
#include <credence/tensor/creation.hpp>
#include <credence/tensor/log.hpp>
#include <credence/tensor/manipulation.hpp>
#include <credence/tensor/runtime/fail.hpp>
#include <credence/tensor/runtime/floating_point.hpp>
#include <credence/tensor/runtime/threads.hpp>
#include <credence/tensor/types/storage.hpp>
#include <thread>

namespace credence::detail {
namespace {

using Records = std::vector<ChainRecord>;

void validate(const SamplerSettings& options) {
  const auto require = [&](bool holds, const char* name, auto value, const char* rule) {
    if (!holds) {
      fail<ValueError>("{}: {} is {}, but must be {}.", options.function, name, value, rule);
    }
  };
  require(options.chains >= 1, "chains", options.chains, "at least 1");
  require(options.warmup >= 0, "warmup", options.warmup, "at least 0");
  require(options.draws >= 1, "draws", options.draws, "at least 1");
  require(options.thin >= 1, "thin", options.thin, "at least 1");
  require(options.max_restarts >= 0, "max_restarts", options.max_restarts, "at least 0");
  require(options.target_ess >= 0 && std::isfinite(options.target_ess), "target_ess",
          options.target_ess, "finite and at least 0");
  require(options.max_draws >= 1, "max_draws", options.max_draws, "at least 1");
  require(options.threads >= 0, "threads", options.threads, "at least 0");
  require(options.accept_target() > 0 && options.accept_target() < 1, "target_accept",
          options.accept_target(), "between 0 and 1");
  require(options.init_radius >= 0 && std::isfinite(options.init_radius), "init_radius",
          options.init_radius, "finite and at least 0");
  if (!options.chain_inits.empty()) {
    require(std::ssize(options.chain_inits) == options.chains, "the number of chain_inits",
            options.chain_inits.size(), "the number of chains");
    if (!options.init.empty()) {
      fail<ValueError>("{}: give init or chain_inits, but not both.", options.function);
    }
  }
}

// A point is in its chain's record and then in a tensor. A run that may be stopped need not take
// all its draws.
void require_room(const Target& target, const SamplerSettings& options) {
  constexpr std::int64_t statistics = 2 * sizeof(Transition) / sizeof(double);
  const int draws = options.stop.stop_possible() ? 1 : options.draws;
  require_room_for_draws(options.function, 1.0 * options.chains * draws,
                         (2 * target.dimension()) + target.kept_size() + statistics);
}

TensorMap statistics_of(const Records& chains, bool has_modes) {
  const Shape shape{std::ssize(chains), std::ssize(chains[0].transitions)};
  const auto column = [&]<class T, class Base>(T Base::* field) {
    std::vector<T> values;
    for (const ChainRecord& chain : chains) {
      for (const Transition& transition : chain.transitions) {
        values.push_back(transition.*field);
      }
    }
    return tensor(values, shape);
  };
  std::vector<double> log_densities;
  for (const ChainRecord& chain : chains) {
    log_densities.insert(log_densities.end(), chain.log_densities.begin(),
                         chain.log_densities.end());
  }
  using T = Transition;
  TensorMap statistics{{"log_density", tensor(log_densities, shape)},
                       {"accept_stat", column(&T::accept_stat)},
                       {"energy", column(&T::energy)},
                       {"tree_depth", column(&T::tree_depth)},
                       {"leapfrog_steps", column(&T::leapfrog_steps)},
                       {"divergent", column(&T::divergent)},
                       {"hit_max_depth", column(&T::hit_max_depth)}};
  if (has_modes) statistics.set("mode", column(&T::mode));
  return statistics;
}

std::vector<Quantity> quantities_of(const Target& target, const Records& chains,
                                    std::vector<Failure>& failures) {
  const Shape shape{std::ssize(chains), std::ssize(chains[0].transitions)};
  const Fresh points = allocate({shape + Shape{target.dimension()}});
  auto* next = static_cast<double*>(points.data);
  std::vector<std::int64_t> keys;
  for (const ChainRecord& chain : chains) {
    next = std::ranges::copy(chain.points, next).out;
    keys.insert(keys.end(), chain.keys.begin(), chain.keys.end());
  }
  return target.quantities(points.tensor, tensor(keys, shape), failures);
}

Fit gather(const Target& target, const Records& chains, const SamplerSettings& options,
           bool has_modes) {
  SamplerRun run{.statistics = statistics_of(chains, has_modes),
                 .seed = options.seed,
                 .warmup = options.warmup,
                 .planned_draws = options.draws,
                 .thin = options.thin,
                 .target_accept = options.accept_target(),
                 .max_depth = options.sampler.info().max_depth,
                 .steps = options.sampler.info().steps,
                 .sampler = options.sampler.info().name,
                 .options = stored_options(options)};
  std::vector<Failure> failures;
  for (const ChainRecord& chain : chains) {
    run.chains.push_back(chain.info);
    for (const Failure& failure : chain.failures) count_failure(failures, failure);
  }
  Fit fit(quantities_of(target, chains, failures), std::move(run));
  fit.set_failures(std::move(failures));
  return fit;
}

// Every process of a strategy makes the same search for itself.
ModeSearch search_modes_for(const Target& target, const SamplerSettings& options) {
  if (target.dimension() == 0) {
    RandomStream random(Key(options.seed));
    target.start({}, {}, 0, random);  // which throws if the data are impossible
    return {.modes = {{.starts = {Vector()}}}};
  }
  SearchOptions search{options.seed, options.init_radius, {}, options.stop};
  for (int chain = 0; chain < (options.chain_inits.empty() ? 1 : options.chains); ++chain) {
    if (!options.has_user_init(chain)) continue;
    RandomStream random(Key(options.seed).fold_in(chain));
    search.supplied.push_back(
        vector_of(target.start(options.init_of(chain), {}, options.init_radius, random)));
  }
  return search_modes(
      target, search,
      {options.sampler, options.accept_target(), options.metric, options.reparameterize});
}

Fit appended(const Fit& first, const Fit& second) {
  std::vector<Quantity> quantities = first.quantities();
  for (Quantity& quantity : quantities) {
    if (!second.contains(quantity.name)) {
      fail<ValueError>("resume: the fit has draws of '{}', but this model has no such site.",
                       quantity.name);
    }
    quantity.draws = concatenate({quantity.draws, second[quantity.name]}, 1);
  }
  SamplerRun run = second.run();
  run.planned_draws += first.draws();
  for (const auto& [name, values] : first.run().statistics) {
    run.statistics.set(name, concatenate({values, run.statistics[name]}, 1));
  }
  Fit both(std::move(quantities), std::move(run));
  std::vector<Failure> failures = first.failures();
  for (const Failure& failure : second.failures()) count_failure(failures, failure);
  both.set_failures(std::move(failures));
  return both;
}

std::string sampler_text(const std::string& name, int max_depth, int steps) {
  return fmt::format("'{}'{}{}", name,
                     max_depth > 0 ? fmt::format(" with max_depth {}", max_depth) : "",
                     steps > 0 ? fmt::format(" with {} steps", steps) : "");
}

// The new draws of each chain. Those that can go on from `earlier` do, and the others
// start where `mode_search` says.
Fit run_chains(const Target& target, const SamplerSettings& options, const Fit* earlier,
               const ModeSearch& mode_search, bool has_modes) {
  require_room(target, options);
  Records records;
  options.strategy.run([&, caller = std::this_thread::get_id()] {
    Replica& replica = Replica::current();
    require_same_everywhere(
        replica, "sampler settings",
        fmt::format("{}, dimension {}, chains {}, warmup {}, draws {}, seed {}, target_ess {}",
                    options.sampler.info().name, target.dimension(), options.chains, options.warmup,
                    options.draws, options.seed, options.target_ess));
    std::deque<MarkovChain> chains;
    for (int i = replica.id(); i < options.chains; i += replica.count()) {
      if (earlier != nullptr && !earlier->run().chains[i].state.empty()) {
        chains.emplace_back(target, options, i, *earlier);
        if (!MarkovChain::starts_again(earlier->run().chains[i])) continue;
        chains.pop_back();
      }
      chains.emplace_back(target, options, i, mode_search);
    }
    const int warmup = std::ranges::all_of(chains, &MarkovChain::is_warm) ? 0 : options.warmup;
    ChainSchedule schedule(target, chains, options,
                           warmup + (std::int64_t{options.draws} * options.thin));
    if (schedule.warm_up()) schedule.draw();
    Records all = all_records(chains, options.chains);
    if (std::this_thread::get_id() == caller) records = std::move(all);
  });
  return gather(target, records, options, has_modes);
}

Fit extended(const Target& target, const SamplerSettings& options, const Fit& fit) {
  Fit both = appended(fit, run_chains(target, options, &fit, {}, !fit.modes().found.empty()));
  both.set_modes(fit.modes());
  return both;
}

// The search depends only on the options, so one that is made again finds the same.
Fit from_warmup(const Target& target, const SamplerSettings& options, const Fit* stopped) {
  const ModeSearch mode_search = search_modes_for(target, options);
  Fit fit = run_chains(target, options, stopped, mode_search, mode_search.has_several());
  fit.set_modes(mode_search.described());
  return fit;
}

// How many times its draws `fit` seems to need, or 0 if it has enough.
double growth_needed(const Fit& fit, double target_ess) {
  // An ESS from a short run is rough, so a run neither creeps up on its target nor leaps far.
  constexpr double margin = 1.1;
  constexpr double least_growth = 1.25;
  constexpr double most_growth = 4;
  constexpr int fewest_draws = 20;
  double growth = fit.draws() < fewest_draws ? most_growth : 0;
  for (const SummaryRow& row : fit.summary().rows) {
    const double ess = std::fmin(row.ess_bulk, row.ess_tail);
    if (ess < target_ess) growth = std::max(growth, margin * target_ess / ess);
    // The excess of R-hat over 1 falls as the draws grow.
    if (row.rhat > highest_rhat) growth = std::max(growth, (row.rhat - 1) / (highest_rhat - 1));
  }
  return growth > 0 ? std::clamp(growth, least_growth, most_growth) : 0;
}

Fit drawn_to_target(const Target& target, SamplerSettings options, Fit fit) {
  while (options.target_ess > 0 && !fit.was_stopped()) {
    const double growth = growth_needed(fit, options.target_ess);
    if (growth == 0) break;
    if (fit.draws() >= options.max_draws) {
      if (!options.strategy.is_chief()) break;
      log_message(
          LogKind::warning,
          fmt::format("{}: each chain has max_draws, which is {}, but the draws fall short of "
                      "target_ess or of an R-hat of {}. See Fit::summary.",
                      options.function, options.max_draws, highest_rhat));
      break;
    }
    const double wanted = std::ceil(growth * static_cast<double>(fit.draws()));
    options.draws = static_cast<int>(std::min<double>(wanted, options.max_draws) - fit.draws());
    fit = extended(target, options, fit);
  }
  return fit;
}

Fit with_warnings(Fit fit, const SamplerSettings& options) {
  Modes modes = fit.modes();
  if (!modes.found.empty()) check_mode_shares(modes, fit.run().statistics["mode"], true);
  fit.set_modes(std::move(modes));
  if (options.strategy.is_chief()) log_warnings(fit, options.function);
  return fit;
}

}  // namespace

Fit sample_chains(const Target& target, const SamplerSettings& options) {
  const DefaultFloatingPoint arithmetic;
  validate(options);
  require_room(target, options);
  const ThreadLimit limit(options.threads > 0 ? options.threads : ThreadLimit::current());
  return with_warnings(drawn_to_target(target, options, from_warmup(target, options, nullptr)),
                       options);
}

Fit resume_chains(const Target& target, const AnySampler& sampler, const Fit& fit,
                  const ResumeOptions& options) {
  const DefaultFloatingPoint arithmetic;
  const SamplerRun& run = fit.run();
  const SamplerInfo& info = sampler.info();
  const std::string used = sampler_text(run.sampler, run.max_depth, run.steps);
  if (const std::string given = sampler_text(info.name, info.max_depth, info.steps);
      given != used) {
    fail<ValueError>("resume: the sampler is {}, but the fit is from {}.", given, used);
  }
  const bool is_warm = std::ranges::all_of(run.chains, MarkovChain::was_warm);
  if (!is_warm && fit.draws() > 0) {
    fail<ValueError>(
        "resume: the fit does not hold the state of its chains, so there is nothing to go on "
        "from.");
  }
  SamplerSettings settings{options_of(run), sampler, "resume"};
  settings.draws = options.draws.value_or(static_cast<int>(run.planned_draws - fit.draws()));
  settings.threads = options.threads;
  settings.progress = options.progress;
  settings.on_draw = options.on_draw;
  settings.stop = options.stop;
  if (!options.draws && settings.draws == 0) return fit;
  validate(settings);
  const ThreadLimit limit(options.threads > 0 ? options.threads : ThreadLimit::current());
  Fit longer = is_warm ? extended(target, settings, fit) : from_warmup(target, settings, &fit);
  if (!options.draws) longer = drawn_to_target(target, settings, std::move(longer));
  for (const auto& [name, levels] : fit.levels()) longer.set_levels(name, levels);
  return with_warnings(std::move(longer), settings);
}

}  // namespace credence::detail
