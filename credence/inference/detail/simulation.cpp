#include <algorithm>
#include <credence/compiler/detail/passes.hpp>
#include <credence/distributions/detail/not_offered.hpp>
#include <credence/inference/detail/draws.hpp>
#include <credence/inference/detail/model_variants.hpp>
#include <credence/inference/detail/simulation.hpp>
#include <credence/tensor/detail/constants.hpp>
#include <credence/tensor/detail/dimensions.hpp>
#include <credence/tensor/detail/fail.hpp>
#include <credence/tensor/detail/lists.hpp>
#include <credence/tensor/log.hpp>
#include <credence/tensor/operations.hpp>
#include <numeric>

namespace credence::detail {
namespace {

class Simulated final : public ModelRun {
 public:
  Simulated(Trace& trace, const SimulationPlan& plan)
      : trace_(trace), plan_(plan), key_(Key::from_bits(trace.add_input({{}, DType::int64}))) {}

  bool knows_unknowns() const override { return false; }

  Latent latent(const LatentRequest& site) override {
    if (!is_drawn(site.name)) {
      given.push_back(
          draws_of_site(*plan_.fit, site.name, site.shape, plan_.function,
                        "To draw it from its prior, name it in the option from_prior."));
      return {trace_.add_input({site.shape}), 0.0, true};
    }
    return {
        astype(site.prior != nullptr ? from_prior(site) : from_flat_prior(site), DType::float64),
        0.0, true};
  }

  std::optional<Tensor> simulate(const std::string& /*name*/, const Distribution& distribution,
                                 const Shape& shape) override {
    if (plan_.latents_only) return std::nullopt;
    return distribution.sample_to_fill(next_key(), shape);
  }

  bool is_drawn(const std::string& name) const {
    return plan_.fit == nullptr || std::ranges::count(plan_.from_prior, name) > 0;
  }

  Tensors given;                    ///< the fit's draws for each input after the key
  std::vector<std::string> tested;  ///< the sites that a draw may put outside their supports
  Tensor is_accepted = true;

 private:
  Key next_key() const { return key_.fold_in(sites().size()); }

  // A restriction does not renormalise, so in general the whole draw is made again until it holds.
  // Where the chance of that is the same for any earlier sites, a direct draw is equivalent.
  Tensor from_prior(const LatentRequest& site) {
    const Distribution& prior = *site.prior;
    const Support& support = site.support;
    const Tensor free = prior.sample_to_fill(next_key(), site.shape);
    if (!site.is_restricted) return free;
    const bool is_ordered = support.description() == Support::ordered().description() ||
                            support.description() == Support::positive_ordered().description();
    const bool is_exchangeable = prior.event_shape().ndim() == 0 &&
                                 (prior.batch_shape().ndim() == 0 || prior.batch_shape()[-1] == 1);
    Tensor value = free;
    if (is_ordered && is_exchangeable) {
      const bool is_positive = support.description() != Support::ordered().description();
      value = sort(is_positive ? truncated(site, Support::positive()).value_or(free) : free);
    } else if (support.event_ndims() == 0) {
      value = truncated(site, support).value_or(free);
    }
    tested.push_back(site.name);
    is_accepted = is_accepted && all(support.contains(value));
    return value;
  }

  std::optional<Tensor> truncated(const LatentRequest& site, const Support& bounds) const try {
    const Tensor low = bounds.low().value_or(-infinity);
    const Tensor below = site.prior->cdf(site.prior->support().is_integer() ? ceil(low) - 1 : low);
    const Tensor above = site.prior->cdf(bounds.high().value_or(infinity));
    if (!below.has_value() || !above.has_value()) return std::nullopt;
    return site.prior->quantile(below + ((above - below) * random_uniform(next_key(), site.shape)));
  } catch (const NotOffered&) {
    return std::nullopt;  // it has no cdf
  }

  Tensor from_flat_prior(const LatentRequest& site) const {
    const std::optional<Tensor>& low = site.support.low();
    const std::optional<Tensor>& high = site.support.high();
    if (!low || !high || !low->has_value() || !high->has_value() ||
        !all(isfinite(*high - *low)).item<bool>()) {
      fail<ValueError>(
          "{}: the site '{}' has a flat prior, which cannot be drawn from. Give it a prior with "
          "sample.",
          plan_.function, site.name);
    }
    const Tensor uniform = random_uniform(next_key(), site.shape);
    if (site.support.is_integer()) return *low + floor((*high - *low + 1) * uniform);
    return *low + ((*high - *low) * uniform);
  }

  Trace& trace_;
  const SimulationPlan& plan_;
  Key key_;
};

// Takes the data, a key, then the given sites. It gives the named sites, then whether to accept
// them.
struct Recorded {
  TensorMap data;
  Program program;
  std::vector<std::string> names;
  Tensors given;
  std::vector<std::string> tested;
};

Recorded record_model(const AnyModel& model, const TensorMap& data, const SimulationPlan& plan) {
  Trace trace(Trace::Kind::body, "the model");
  const TensorMap bound = tree_map([&](const Tensor& x) { return trace.add_known_input(x); }, data);
  Simulated run(trace, plan);
  Model m(run);
  model(m, bound);
  for (const std::string& name : plan.from_prior) {
    const auto site = std::ranges::find(run.sites(), name, &Site::name);
    if (site != run.sites().end() && site->is_prior()) continue;
    fail<ValueError>("{}: from_prior names '{}', which is not a latent site.", plan.function, name);
  }
  Recorded recorded{data, {}, {}, run.given, run.tested};
  Tensors outputs;
  for (const Site& site : run.sites()) {
    if (site.kind == Site::Kind::factor && plan.fit == nullptr && !plan.latents_only) {
      log_message(LogKind::warning, fmt::format("{}: the factor '{}' plays no part in the draws.",
                                                plan.function, site.name));
    }
    const bool is_simulated = site.kind == Site::Kind::record || site.is_simulated;
    if (site.is_prior() ? !run.is_drawn(site.name) : !is_simulated || plan.latents_only) continue;
    recorded.names.push_back(site.name);
    outputs.push_back(site.value);
  }
  outputs.push_back(run.is_accepted);
  recorded.program = trace.finish(outputs);
  for (Constant& constant : recorded.program.constants) {
    constant.value = Tensor(read_value(constant.value, plan.function));
  }
  return recorded;
}

Tensors run_draws(const Executable& code, const Tensor& keys, const Tensors& given) {
  std::vector<Rows> inputs{Rows::of(keys)};
  for (const Tensor& each : given) inputs.push_back(Rows::of(each));
  return for_each_draw(code, keys.shape(), inputs);
}

// `draws` [chains, draws, ...] as [chains * draws, ...].
Tensor pooled(const Tensor& draws) {
  return reshape(draws, Shape{draws.shape(0) * draws.shape(1)} + drop_first(draws.shape(), 2));
}

// Draws the rejected rows again, and puts the new ones in their places.
void replace_rejected(const Executable& code, const Recorded& recorded, const Key& key,
                      const SimulationPlan& plan, Tensors& results) {
  constexpr int most_rounds = 2000;
  const std::int64_t count = plan.leading.element_count();
  std::vector<std::int64_t> source(count);  // each row's place among all that are drawn
  std::iota(source.begin(), source.end(), 0);
  std::vector<std::int64_t> pending = source;
  std::vector<Tensors> kept(results.size());
  std::int64_t stored = 0;
  Tensors latest = results;
  for (int round = 1;; ++round) {
    const std::span<const bool> accepted = latest.back().data<bool>();
    std::vector<std::int64_t> good;
    std::vector<std::int64_t> bad;
    for (std::size_t i = 0; i < pending.size(); ++i) {
      if (accepted[i]) source[pending[i]] = stored++;
      (accepted[i] ? good : bad).push_back(accepted[i] ? static_cast<std::int64_t>(i) : pending[i]);
    }
    for (std::size_t i = 0; i < results.size(); ++i) {
      kept[i].push_back(take(pooled(latest[i]), tensor(good)));
    }
    pending = std::move(bad);
    if (pending.empty()) break;
    if (round == most_rounds || (stored == 0 && round * count > 100'000)) {
      fail<ValueError>(
          "{}: draws from the prior seldom or never lie in the support given for '{}'. Use a prior "
          "that has this support, such as Truncated or HalfNormal.",
          plan.function, join(recorded.tested, "', '"));
    }
    const Tensor rows = expand_dims(tensor(pending), 0);
    Tensors given;
    for (const Tensor& each : recorded.given) given.push_back(take(pooled(each), rows));
    latest = run_draws(code, random_bits(key.fold_in(round), rows.shape()), given);
  }
  for (std::size_t i = 0; i < results.size(); ++i) {
    results[i] = take(concatenate(kept[i]), tensor(source, plan.leading));
  }
}

}  // namespace

TensorMap simulate(const AnyModel& model, const TensorMap& data, const Key& key,
                   const SimulationPlan& plan) {
  const Key known = Key::from_bits(read_value(key.bits(), plan.function));
  const SuspendRecording suspended;
  const Recorded recorded =
      on_widened(data, [&](const TensorMap& each) { return record_model(model, each, plan); });
  const Executable code(recorded.program, tree_leaves(recorded.data), plan.backend);
  Tensors results = run_draws(code, random_bits(known.fold_in(0), plan.leading), recorded.given);
  if (!all(results.back()).item<bool>()) replace_rejected(code, recorded, known, plan, results);
  TensorMap draws;
  for (std::size_t i = 0; i < recorded.names.size(); ++i) draws.set(recorded.names[i], results[i]);
  return draws;
}

}  // namespace credence::detail
