#include <algorithm>
#include <credence/compiler/passes/passes.hpp>
#include <credence/inference/model/draws.hpp>
#include <credence/inference/model/model_variants.hpp>
#include <credence/inference/model/sites/prior_draws.hpp>
#include <credence/inference/model/sites/restriction.hpp>
#include <credence/inference/prediction/matched_draws.hpp>
#include <credence/inference/prediction/simulation.hpp>
#include <credence/tensor/log.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/program/operands.hpp>
#include <credence/tensor/runtime/fail.hpp>
#include <credence/tensor/special/constants.hpp>
#include <credence/tensor/types/dimensions.hpp>
#include <numeric>

namespace credence::detail {
namespace {

// A restriction does not renormalise, so it makes some values of the earlier sites less likely.
// Either the whole draw is made again until it holds, or it is given a weight.
enum class Restrictions : std::uint8_t { reject, weigh };

class Simulated final : public ModelRun {
 public:
  Simulated(Trace& trace, const SimulationPlan& plan, Restrictions restrictions)
      : trace_(trace),
        plan_(plan),
        restrictions_(restrictions),
        key_(Key::from_bits(trace.add_input({{}, DType::int64}))) {}

  bool knows_unknowns() const override { return false; }

  Latent latent(const LatentRequest& site) override {
    std::optional<Tensor> fitted;
    Tensor is_known;
    if (!is_drawn(site.name)) {
      const MatchedDraws matched = match_draws(
          *plan_.fit, site.name, site.shape, axes.of(site.name), plan_.function,
          "To draw it from its prior, name it in the option from_prior. To draw only its new "
          "entries, give it labelled axes.");
      given.push_back(matched.draws);
      fitted = trace_.add_input({site.shape});
      if (matched.new_labels.empty()) return {*fitted, 0.0, true};
      require_independent(site, matched.new_labels.back());
      partly_drawn_.insert(site.name);
      is_known = matched.is_known;
    }
    const PriorDraw draw = draw_from_prior(site, next_key(), plan_.function, [&](const Tensor& x) {
      return restrictions_ == Restrictions::weigh || !depends_on_draws(x);
    });
    Tensor value = astype(draw.value, DType::float64);
    if (fitted) value = where(is_known, *fitted, value);
    drawn_.push_back(trace_.id_of(value));
    if (site.is_restricted || site.prior == nullptr) {
      tested.push_back(site.name);
      const Tensor is_inside = all(site.support.contains(value)) && !isnan(draw.log_weight);
      is_accepted = is_accepted && is_inside;
      log_weight += draw.log_weight;
    }
    return {value, 0.0, true};
  }

  std::optional<Tensor> simulate(const std::string& /*name*/, const Distribution& distribution,
                                 const Shape& shape) override {
    if (plan_.latents_only) return std::nullopt;
    return distribution.sample_to_fill(next_key(), shape);
  }

  bool is_drawn(const std::string& name) const {
    return plan_.fit == nullptr || std::ranges::count(plan_.from_prior, name) > 0 ||
           partly_drawn_.contains(name);
  }

  /// On those of the latent sites.
  bool depends_on_draws(const Tensor& x) {
    if (drawn_.empty() || x.has_value()) return false;
    const ValueId id = trace_.id_of(x);
    const std::vector<bool> used = dependencies(trace_.program(), {id});
    return std::ranges::any_of(drawn_, [&](ValueId each) { return used[each]; });
  }

  Tensors given;                    ///< the fit's draws for each input after the key
  std::vector<std::string> tested;  ///< the sites that a draw may put outside their supports
  Tensor is_accepted = true;
  Tensor log_weight = zeros({});

 private:
  Key next_key() const { return key_.fold_in(sites().size()); }

  // A draw from the prior is right for a new entry only if that is independent of the known ones.
  void require_independent(const LatentRequest& site, const NewLabel& last) const {
    const int coupled =
        std::max(site.prior != nullptr ? ungrouped(*site.prior).event_shape().ndim() : 0,
                 site.prior == nullptr || site.is_restricted ? site.support.event_ndims() : 0);
    if (last.axis < site.shape.ndim() - coupled) return;
    fail<ValueError>(
        "{}: the site '{}' has the new label '{}', but its entries along '{}' depend on each "
        "other, so a new one cannot be drawn by itself. Write the site as a function of "
        "independent ones, or fit the model with the new labels and their observations masked.",
        plan_.function, site.name, last.label, axes.of(site.name)[last.axis].name());
  }

  Trace& trace_;
  const SimulationPlan& plan_;
  Restrictions restrictions_;
  Key key_;
  std::vector<ValueId> drawn_;
  std::set<std::string> partly_drawn_;  // the sites that have new labels
};

// Takes the data, a key, then the given sites. It gives the named sites, then whether to accept
// them, or their log weight.
struct Recorded {
  TensorMap data;
  Program program;
  std::vector<std::string> names;
  std::vector<bool> are_records;
  Tensors given;
  std::vector<std::string> tested;
  TensorMap masks{};  // of the observations that have one, to broadcast against their draws
};

Recorded record_model(const AnyModel& model, const TensorMap& data, const SimulationPlan& plan,
                      Restrictions restrictions) {
  Trace trace(Trace::Kind::body, "the model");
  const TensorMap bound = tree_map([&](const Tensor& x) { return trace.add_known_input(x); }, data);
  Simulated run(trace, plan, restrictions);
  Model m(run);
  model(m, bound);
  for (const std::string& name : plan.from_prior) {
    const auto site = std::ranges::find(run.sites(), name, &Site::name);
    if (site != run.sites().end() && site->is_prior()) continue;
    fail<ValueError>("{}: from_prior names '{}', which is not a latent site.", plan.function, name);
  }
  Recorded recorded{data, {}, {}, {}, run.given, run.tested};
  Tensors outputs;
  for (const Site& site : run.sites()) {
    if (site.kind == Site::Kind::factor && !plan.latents_only && !plan.ignores_factors &&
        run.depends_on_draws(site.log_density)) {
      fail<ValueError>(
          "{}: the factor '{}' changes the prior, which then cannot be drawn from site by site. If "
          "it stands for data, add it with log_likelihood. To draw from the prior with it, run "
          "nuts "
          "on the model without its observations.",
          plan.function, site.name);
    }
    const bool is_simulated = site.kind == Site::Kind::record || site.is_simulated;
    if (site.is_prior() ? !run.is_drawn(site.name) : !is_simulated || plan.latents_only) continue;
    recorded.names.push_back(site.name);
    if (site.mask && site.mask->has_value()) {
      const Tensor mask = read_value(*site.mask, plan.function);
      recorded.masks.set(site.name,
                         reshape(mask, mask.shape() + unit_shape(site.value.ndim() - mask.ndim())));
    }
    recorded.are_records.push_back(site.kind == Site::Kind::record);
    outputs.push_back(site.value);
  }
  outputs.push_back(restrictions == Restrictions::reject
                        ? run.is_accepted
                        : where(run.is_accepted, run.log_weight, -infinity));
  recorded.program = trace.finish(outputs);
  for (Constant& constant : recorded.program.constants) {
    constant.value = Tensor(read_value(constant.value, plan.function));
  }
  if (plan.latents_only) {
    recorded.program = remove_dead_code(std::move(recorded.program), Effects::drop);
  }
  return recorded;
}

// The compiled model. Where it throws for some draws, only the results that depend on that are
// lost.
class Simulator {
 public:
  Simulator(const AnyModel& model, const TensorMap& data, const SimulationPlan& plan,
            Restrictions restrictions)
      : recorded(on_widened(
            data,
            [&](const TensorMap& each) { return record_model(model, each, plan, restrictions); })),
        backend_(plan.backend),
        code_(recorded.program, tree_leaves(recorded.data), backend_) {}

  Tensors run(const Tensor& keys, const Tensors& given) {
    std::vector<Rows> inputs{Rows::of(keys)};
    for (const Tensor& each : given) inputs.push_back(Rows::of(each));
    try {
      return for_each_draw(code_, keys.shape(), inputs);
    } catch (const std::exception& error) {
      failure = error.what();
    }
    Tensors results;
    for (std::size_t i = 0; i < recorded.program.outputs.size(); ++i) {
      if (i == parts_.size()) {
        Program part = recorded.program;
        part.outputs = {part.outputs[i]};
        parts_.emplace_back(remove_dead_code(std::move(part), Effects::drop),
                            tree_leaves(recorded.data), backend_);
      }
      results.push_back(run_part(i, keys, given));
    }
    return results;
  }

  TensorMap named(const Tensors& results) const {
    TensorMap draws;
    for (std::size_t i = 0; i < recorded.names.size(); ++i) {
      draws.set(recorded.names[i], results[i]);
    }
    return draws;
  }

  const Recorded recorded;
  std::string failure;  ///< the last that was thrown

 private:
  Tensor run_part(std::size_t i, const Tensor& keys, const Tensors& given) const {
    const bool is_verdict = i == recorded.names.size();
    const Type& type = parts_[i].result_types()[0];
    const Tensor lost = !is_verdict                    ? full(type.shape, not_a_number)
                        : type.dtype == DType::boolean ? Tensor(false)
                                                       : Tensor(-infinity);
    const bool is_record = !is_verdict && recorded.are_records[i];
    Tensors rows;
    for (std::int64_t chain = 0; chain < keys.shape(0); ++chain) {
      for (std::int64_t draw = 0; draw < keys.shape(1); ++draw) {
        Tensors inputs{keys[chain][draw]};
        for (const Tensor& each : given) inputs.push_back(each[chain][draw]);
        try {
          rows.push_back(parts_[i](inputs)[0]);
        } catch (const std::exception& error) {
          if (!is_record && dynamic_cast<const DomainError*>(&error) == nullptr) throw;
          rows.push_back(lost);
        }
      }
    }
    return reshape(stack(rows), keys.shape() + type.shape);
  }

  Backend backend_;
  Executable code_;
  std::vector<Executable> parts_;  // one for each result
};

[[noreturn]] void fail_to_land(const Recorded& recorded, const SimulationPlan& plan) {
  fail<ValueError>(
      "{}: draws from the prior seldom or never lie in the support given for '{}'. Use a prior "
      "that has this support, such as Truncated or HalfNormal.",
      plan.function, join(recorded.tested, "', '"));
}

void warn_of_lost_draws(const TensorMap& draws, const TensorMap& masks, const std::string& failure,
                        const SimulationPlan& plan) {
  std::vector<std::string> losses;
  for (const auto& [name, values] : draws) {
    if (!is_floating(values.dtype())) continue;
    const Tensor is_lost = any(!isfinite(values) && masks.optional(name).value_or(true),
                               Axes::last(values.ndim() - 2));
    if (const auto count = sum(is_lost).item<std::int64_t>(); count > 0) {
      losses.push_back(fmt::format("'{}' in {}", name, count));
    }
  }
  if (losses.empty() && failure.empty()) return;
  std::string message = fmt::format("{}:", plan.function);
  if (!losses.empty()) {
    message += fmt::format(" of {} draws, some are NaN or infinite: {}.",
                           plan.leading.element_count(), join(losses));
  }
  message += failure.empty()
                 ? " A number overflowed, or a parameter was NaN or out of range. Narrower priors "
                   "may help."
                 : fmt::format(" For some draws the model fails with \"{}\"", failure);
  log_message(LogKind::warning, message);
}

// `draws` [chains, draws, ...] as [chains * draws, ...].
Tensor pooled(const Tensor& draws) {
  return reshape(draws, Shape{draws.shape(0) * draws.shape(1)} + drop_first(draws.shape(), 2));
}

// Draws the rejected rows again, and puts the new ones in their places.
void replace_rejected(Simulator& simulator, const Key& key, const SimulationPlan& plan,
                      Tensors& results) {
  const Recorded& recorded = simulator.recorded;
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
      fail_to_land(recorded, plan);
    }
    const Tensor rows = expand_dims(tensor(pending), 0);
    Tensors given;
    for (const Tensor& each : recorded.given) given.push_back(take(pooled(each), rows));
    latest = simulator.run(random_bits(key.fold_in(round), rows.shape()), given);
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
  Simulator simulator(model, data, plan, Restrictions::reject);
  Tensors results =
      simulator.run(random_bits(known.fold_in(0), plan.leading), simulator.recorded.given);
  if (!all(results.back()).item<bool>()) replace_rejected(simulator, known, plan, results);
  TensorMap draws = simulator.named(results);
  if (!plan.latents_only) {
    warn_of_lost_draws(draws, simulator.recorded.masks, simulator.failure, plan);
  }
  return draws;
}

// Each place keeps one of its candidates, by their weights, and then has the mean of those weights.
WeightedDraws simulate_weighted(const AnyModel& model, const TensorMap& data, const Key& key,
                                const SimulationPlan& plan) {
  constexpr int most_rounds = 500;
  const Key known = Key::from_bits(read_value(key.bits(), plan.function));
  const SuspendRecording suspended;
  Simulator simulator(model, data, plan, Restrictions::weigh);
  const auto candidates = [&](int round) {
    return simulator.run(random_bits(known.fold_in(round), plan.leading), {});
  };
  Tensors kept = candidates(0);
  Tensor& total = kept.back();
  const auto effective_share = [&] {
    return exp((2 * logsumexp(total)) - logsumexp(2 * total)).item<double>() /
           static_cast<double>(total.size());
  };
  int rounds = 1;
  for (; rounds < most_rounds && !(effective_share() >= 0.8); ++rounds) {
    const Tensors fresh = candidates(rounds);
    total = logaddexp(total, fresh.back());
    const Tensor wins =
        log(random_uniform(known.fold_in(-rounds), plan.leading)) < fresh.back() - total;
    for (std::size_t i = 0; i + 1 < kept.size(); ++i) {
      kept[i] =
          where(reshape(wins, plan.leading + unit_shape(kept[i].ndim() - 2)), fresh[i], kept[i]);
    }
  }
  if (!(effective_share() >= 0.2)) fail_to_land(simulator.recorded, plan);
  return {simulator.named(kept), total - std::log(rounds)};
}

}  // namespace credence::detail
