#include <credence/inference/fit/nested_maps.hpp>
#include <credence/inference/mcmc/stored_options.hpp>
#include <credence/tensor/runtime/fail.hpp>

namespace credence::detail {
namespace {

std::string init_prefix(std::size_t chain) { return fmt::format("chain_inits/{}/", chain); }

}  // namespace

TensorMap stored_options(const McmcOptions& options) {
  TensorMap stored{
      {"metric", static_cast<int>(options.metric)}, {"init_radius", options.init_radius},
      {"max_restarts", options.max_restarts},       {"reparameterize", options.reparameterize},
      {"target_ess", options.target_ess},           {"max_draws", options.max_draws}};
  set_under(stored, "init/", options.init);
  for (std::size_t i = 0; i < options.chain_inits.size(); ++i) {
    set_under(stored, init_prefix(i), options.chain_inits[i]);
  }
  return stored;
}

McmcOptions options_of(const SamplerRun& run) {
  McmcOptions options{.chains = static_cast<int>(run.chains.size()),
                      .warmup = run.warmup,
                      .seed = run.seed,
                      .target_accept = run.target_accept,
                      .init = entries_under(run.options, "init/"),
                      .thin = run.thin};
  const auto read = [&]<class T>(const char* name, T& value) {
    if (run.options.contains(name)) value = run.options[name].item<T>();
  };
  int metric = 0;
  read("metric", metric);
  options.metric = static_cast<Metric>(metric);
  read("init_radius", options.init_radius);
  read("max_restarts", options.max_restarts);
  read("reparameterize", options.reparameterize);
  read("target_ess", options.target_ess);
  read("max_draws", options.max_draws);
  if (entries_under(run.options, "chain_inits/").empty()) return options;
  for (std::size_t i = 0; i < run.chains.size(); ++i) {
    options.chain_inits.push_back(entries_under(run.options, init_prefix(i)));
  }
  return options;
}

}  // namespace credence::detail
