#include <credence/distributions/composed/components.hpp>
#include <credence/distributions/composed/compound_supports.hpp>
#include <credence/distributions/composed/masses.hpp>
#include <credence/distributions/composed/mixture_same_family.hpp>
#include <credence/distributions/detail/axes.hpp>
#include <credence/distributions/detail/classes.hpp>
#include <credence/distributions/detail/count_draws.hpp>
#include <credence/distributions/detail/probability.hpp>
#include <credence/distributions/time_series/hidden_chain.hpp>
#include <credence/distributions/time_series/hidden_markov_model.hpp>
#include <credence/distributions/time_series/scaled_forward.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/runtime/fail.hpp>
#include <credence/tensor/types/dimensions.hpp>

namespace credence {

using detail::axes_from_front;
using detail::axes_to_front;
using detail::broadcast_for;
using detail::ClassWeights;
using detail::drop_last;
using detail::fail;
using detail::HiddenChain;
using detail::look_up;
using detail::Mass;
using detail::refuse_gradient;
using detail::rows_at;
using detail::scan_steps;
using detail::Stepped;
using detail::unit_shape;

namespace {

constexpr const char* chain_name = "HiddenMarkovModel";

using StepDistribution = Stepwise<AnyDistribution>;

const Categorical& require_categorical(const char* name, const AnyDistribution& given) {
  if (const auto* classes = given.as<Categorical>()) return *classes;
  fail<TypeError>("HiddenMarkovModel: {} must be a Categorical, but is a {}.", name, given.name());
}

void require_chain_rows(const std::string& owner, const StepDistribution& transition,
                        const StepDistribution& observation, std::int64_t steps,
                        const std::string& purpose) {
  if (transition.varies) {
    detail::require_rows(owner, "transition_distribution", transition.value.batch_shape()[-2],
                         std::max<std::int64_t>(steps - 1, 1), purpose);
  }
  if (observation.varies) {
    detail::require_rows(owner, "observation_distribution", observation.value.batch_shape()[-2],
                         steps, purpose);
  }
}

DistributionInfo describe_chain(const AnyDistribution& initial, const StepDistribution& transition,
                                const StepDistribution& observation, std::int64_t steps,
                                const detail::Gaps& gaps) {
  detail::require_steps(chain_name, steps);
  const std::int64_t states =
      require_categorical("initial_distribution", initial).probs().shape(-1);
  if (const std::int64_t next =
          require_categorical("transition_distribution", transition.value).probs().shape(-1);
      next != states) {
    fail<ShapeError>(
        "HiddenMarkovModel: initial_distribution has {} classes, but transition_distribution has "
        "{}.",
        states, next);
  }
  Shape batch = broadcast_for(chain_name, initial.batch_shape(), gaps.batch_shape(0));
  for (const auto& [name, given] :
       {std::pair("transition", &transition), std::pair("observation", &observation)}) {
    const Shape& shape = given->value.batch_shape();
    const int ndims = given->varies ? 2 : 1;
    if (shape.ndim() < ndims || shape[-1] != states) {
      fail<ShapeError>(
          "HiddenMarkovModel: {}_distribution has the batch shape {}, which must end in {}the {} "
          "states.",
          name, shape, given->varies ? "the steps and " : "", states);
    }
    batch = broadcast_for(chain_name, batch, drop_last(shape, ndims));
  }
  require_chain_rows(chain_name, transition, observation, steps,
                     fmt::format("a series of {}", steps));
  return {chain_name, batch, Shape{steps} + observation.value.event_shape()};
}

// The states [steps, chains] of Markov chains from `start`. Among few states a move is drawn from
// each, and the chain picks its own; among many, it searches its own row of running totals.
Tensor walk(const Categorical& transition, const Key& key, const Tensor& start,
            const Shape& shape) {
  const Shape states = transition.batch_shape().last(1);
  const std::int64_t count = states[0];
  // The operations of one search cost about as much as this many draws.
  constexpr std::int64_t fewest_moves = 256;
  const bool has_few_moves =
      !detail::has_symbol(states + start.shape()) && count * start.size() < fewest_moves;
  if (count < detail::shortest_search || has_few_moves) {
    const auto pick = [](const Tensor& state, const Tensor& moves) {
      return std::pair(look_up(moves, state) + 0 * state, state);
    };
    return scan(pick, start, astype(transition.sample_to_fill(key, shape + states), start.dtype()))
        .outputs;
  }
  const Tensor rows = cumsum(detail::detached_float64(transition.probs())) *
                      expand_dims(detail::detached_float64(transition.mark_invalid(1)), -1);
  const Tensor totals = reshape(rows, drop_last(rows.shape(), 2) + Shape{count * count});
  const auto search = [&](const Tensor& state, const Tensor& uniform) {
    const Tensor row = count * astype(state, DType::float64);
    const Tensor level = uniform * look_up(totals, row + (count - 1));
    const Tensor next = detail::count_leading(
        count - 1, [&](const Tensor& i) { return look_up(totals, row + i) < level; });
    return std::pair(astype(next + 0 * (level + row), state.dtype()), state);
  };
  return scan(search, start, random_uniform(key, shape)).outputs;
}

// The same, for moves that vary by step.
Tensor walk(const Stepped& moves, const Key& key, const Tensor& start, const Shape& shape) {
  const auto step = [](const Tensor& state, const std::array<Tensor, 1>& now,
                       const Tensor& uniform) {
    const Tensor row = look_up(matrix_transpose(now[0]), expand_dims(state, -1));
    return std::pair(astype(detail::class_at_level(row, uniform), state.dtype()) + 0 * state,
                     state);
  };
  return scan_steps(step, start, std::array{moves}, random_uniform(key, shape)).outputs;
}

void require_possible(const Tensor& holds, const Tensor& log_probability) {
  check(holds, log_probability, "HiddenMarkovModel: the log probability of the observations",
        "must be finite for the states to have a posterior.");
}

// `joint` [steps, ..., K], unless the observations are impossible.
Mass if_possible(Mass joint) {
  const Tensor likeliest = max(joint.logarithm()[-1], -1);
  require_possible(!isinf(likeliest), likeliest);
  return joint;
}

Mass last_step(const Mass& masses) {
  return masses.moved([](const Tensor& steps) { return steps[-1]; });
}

Tensor normalized(const Mass& masses) {
  const Tensor weights = masses.over(masses.log_scale()).value();
  return weights / sum(weights, -1, {.keepdims = true});
}

}  // namespace

HiddenMarkovModel::HiddenMarkovModel(const AnyDistribution& initial_distribution,
                                     const StepDistribution& transition_distribution,
                                     const StepDistribution& observation_distribution,
                                     std::int64_t num_steps)
    : HiddenMarkovModel(initial_distribution, transition_distribution, observation_distribution,
                        num_steps, {}, std::nullopt) {}

HiddenMarkovModel::HiddenMarkovModel(const AnyDistribution& initial,
                                     const StepDistribution& transition,
                                     const StepDistribution& observation, std::int64_t num_steps,
                                     detail::Gaps gaps, std::optional<Past> past)
    : Distribution(describe_chain(initial, transition, observation, num_steps, gaps), {},
                   {&initial, &transition.value, &observation.value}),
      initial_(*initial.as<Categorical>()),
      transition_(transition),
      observation_(observation),
      gaps_(std::move(gaps)),
      past_(std::move(past)) {}

HiddenMarkovModel HiddenMarkovModel::observed_where(const Tensor& mask) const {
  const detail::Gaps gaps = gaps_.and_where(chain_name, mask, event_shape().first(1));
  return {initial_, transition_, observation_, event_shape()[0], gaps, past_};
}

HiddenMarkovModel HiddenMarkovModel::with_lengths(const Tensor& lengths) const {
  const detail::Gaps gaps = gaps_.cut_to(chain_name, lengths, event_shape().first(1));
  return {initial_, transition_, observation_, event_shape()[0], gaps, past_};
}

const Categorical& HiddenMarkovModel::transition() const {
  return *transition_.value.as<Categorical>();
}

Tensor HiddenMarkovModel::own_rows(const Tensor& rows, int ndims) const {
  const std::int64_t steps = event_shape()[0];
  const std::int64_t count = rows.shape(-1 - ndims);
  if (!past_ && count >= steps) return Stepped{rows, ndims, true}.fitted(steps).value;
  // There may be no move out of the last step.
  const Tensor positions = arange(steps) + (past_ ? expand_dims(past_->steps, -1) : 0);
  return rows_at(rows, minimum(positions, count - 1), ndims);
}

Tensor HiddenMarkovModel::at_own_rows(const Tensor& x, int ndims) const {
  const std::int64_t steps = event_shape()[0];
  const std::int64_t count = observation_.value.batch_shape()[-2];
  if (count == steps) return x;
  const Tensor positions = arange(count) - (past_ ? expand_dims(past_->steps, -1) : 0);
  return rows_at(x, clip(positions, 0, steps - 1), ndims);
}

Support HiddenMarkovModel::support() const {
  if (!observation_.varies && !gaps_.observed) {
    return detail::repeated_support(MixtureSameFamily(initial_, observation_.value), 1);
  }
  const Support each = detail::union_support(observation_.value);
  SupportInfo info = each.info();
  info.contains = [each, self = *this](const Tensor& x) {
    const int ndims = each.event_ndims();
    const Tensor rows = detail::with_ndim(x, self.batch_shape().ndim() + 1 + ndims);
    const Tensor inside = self.observation_.varies
                              ? self.own_rows(each.contains(self.at_own_rows(rows, ndims)), 0)
                              : axes_from_front(each.contains(axes_to_front(rows, 1, ndims)), 1, 0);
    return self.gaps_.observed ? inside || !*self.gaps_.observed : inside;
  };
  if (gaps_.observed || info.has_parameters) {
    info.low = info.high = std::nullopt;
    info.bijector = nullptr;
  }
  if (gaps_.observed) {
    info.description += ", or in a gap";
    info.admits_nan = true;
  }
  return Support(std::move(info));
}

Stepped HiddenMarkovModel::move_probs() const {
  const Tensor probs = transition().probs();
  return {transition_.varies ? own_rows(probs, 2) : probs, 2, transition_.varies};
}

HiddenChain HiddenMarkovModel::chain() const {
  Mass moves = ClassWeights(transition()).masses();
  if (transition_.varies) moves = moves.moved([&](const Tensor& x) { return own_rows(x, 2); });
  return {past_ ? *past_->next : ClassWeights(initial_).masses(), moves, transition_.varies,
          gaps_.lengths};
}

Tensor HiddenMarkovModel::validity(DType dtype) const {
  // Any invalid row of the transitions spoils the whole chain.
  const Tensor rows = transition().mark_invalid(zeros(transition().batch_shape(), dtype));
  return initial_.mark_invalid(sum(rows, Axes::last(transition_.varies ? 2 : 1)));
}

Mass HiddenMarkovModel::emissions_of(const Tensor& observations) const {
  const AnyDistribution& emitter = observation_.value;
  const int ndims = emitter.event_shape().ndim();
  Tensor x = broadcast_argument(observations);
  const std::optional<Tensor>& seen = gaps_.observed;
  if (seen) x = where(reshape(*seen, seen->shape() + unit_shape(ndims)), x, 0);
  Mass each;
  if (observation_.varies) {
    each = detail::mass_at(emitter, expand_dims(at_own_rows(x, ndims), -1 - ndims))
               .moved([&](const Tensor& rows) { return moveaxis(own_rows(rows, 1), -2, 0); });
  } else {
    each = detail::mass_at(emitter, expand_dims(axes_to_front(x, 1, ndims), -1 - ndims));
  }
  if (seen) {
    const Tensor mask = detail::with_ndim(*seen, x.ndim() - ndims);
    each = each.only_where(expand_dims(moveaxis(mask, -1, 0), -1));
  }
  return each;
}

Mass HiddenMarkovModel::known_emissions(const Tensor& observations) const {
  const Mass emissions = emissions_of(observations);
  if (!observation_.value.support().info().admits_nan) {
    const Tensor seen = gaps_.observed.value_or(true);
    const Shape aligned = seen.shape() + unit_shape(event_shape().ndim() - 1);
    check(!isnan(observations) || !reshape(seen, aligned), observations,
          "HiddenMarkovModel: observations", "must be a number. Mark gaps with observed_where.");
  }
  return emissions * Mass{expand_dims(validity(emissions.log.dtype()), -1)};
}

Tensor HiddenMarkovModel::filter(const Tensor& observations) const {
  return moveaxis(normalized(if_possible(chain().forward(known_emissions(observations)))), 0, -2);
}

Tensor HiddenMarkovModel::posterior_marginals(const Tensor& observations) const {
  const Mass emissions = known_emissions(observations);
  const HiddenChain hidden = chain();
  const Mass joint = if_possible(hidden.forward(emissions)) * hidden.backward(emissions);
  return moveaxis(normalized(joint), 0, -2);
}

Tensor HiddenMarkovModel::posterior_mode(const Tensor& observations) const {
  const auto [path, log_probability] = chain().likeliest(known_emissions(observations));
  require_possible(isfinite(log_probability), log_probability);
  return path;
}

Tensor HiddenMarkovModel::sample_states(const Key& key, const Tensor& observations,
                                        const Shape& sample_shape) const {
  const HiddenChain hidden = chain();
  const Tensor forward = hidden.forward(known_emissions(observations)).logarithm();
  const Tensor likeliest = max(forward[-1], -1);
  require_possible(isfinite(likeliest), likeliest);
  const Shape chains = sample_shape + likeliest.shape();
  detail::validate_shape(chains + event_shape().first(1), "HiddenMarkovModel::sample_states");
  return hidden.draw_backwards(key, forward, chains);
}

HiddenMarkovModel HiddenMarkovModel::forecast(const Tensor& observations,
                                              std::int64_t num_steps) const {
  const std::string owner = name() + "::forecast";
  const std::int64_t steps = event_shape()[0];
  const std::int64_t used = steps + (past_ ? past_->most_steps : 0);
  detail::require_steps(owner, num_steps);
  require_chain_rows(owner, transition_, observation_, used + num_steps,
                     fmt::format("a series of {} and a forecast of {}", used, num_steps));
  const HiddenChain hidden = chain();
  const Tensor end = gaps_.lengths.value_or(steps);
  const Mass last = last_step(if_possible(hidden.forward(known_emissions(observations))));
  Mass moves = !hidden.varies ? hidden.moves : hidden.moves.moved([&](const Tensor& x) {
    return squeeze(rows_at(x, expand_dims(maximum(end - 1, 0), -1), 2), -3);
  });
  if (gaps_.lengths) {  // a series without steps stays in its first state
    const Tensor has_steps = reshape(end > 0, end.shape() + unit_shape(2));
    const Tensor staying = log(eye(moves.log.shape(-1), moves.log.dtype()));
    moves = moves.only_where(has_steps) * Mass{where(has_steps, 0, staying)};
  }
  const Mass from =
      last.over(last.log_scale()).moved([](const Tensor& x) { return expand_dims(x, -1); });
  const Mass joint = sum_of(from * moves, -2);
  const Mass next = joint.over(expand_dims(log_sum_of(joint), -1));
  return {Categorical(next.value()),
          transition_,
          observation_,
          num_steps,
          {},
          Past{past_ ? past_->steps + end : end, used, std::make_shared<const Mass>(next)}};
}

Tensor HiddenMarkovModel::do_log_prob(const Tensor& x) const {
  const detail::ScaledLikelihood quick = detail::scaled_forward(
      initial_.probs(), move_probs(), gaps_.lengths, [&] { return emissions_of(x); });
  // The quick form stays outside the branch, whose derivative would compute it again. The branch
  // finds its own emissions, so that their derivatives cost nothing unless it runs.
  const Tensor careful = cond(
      quick.is_exact, [&] { return zeros(quick.log_likelihood.shape()); },
      [&] {
        return astype(log_sum_of(last_step(chain().forward(emissions_of(x)))), DType::float64);
      });
  return where(quick.is_exact, quick.log_likelihood, careful) * (1 + validity(DType::float64));
}

Tensor HiddenMarkovModel::do_sample(const Key& key, const Shape& whole_shape) const {
  const std::vector<Key> keys = key.split(3);
  const AnyDistribution& emitter = observation_.value;
  const int ndims = emitter.event_shape().ndim();
  const Shape chains = drop_last(whole_shape, 1 + ndims);
  const Shape rows = event_shape().first(1) + chains;
  const Tensor start = astype(draw(initial_, keys[0], chains), dtype());
  const Tensor states = transition_.varies
                            ? walk(move_probs(), keys[1], start + validity(dtype()), rows)
                            : walk(transition(), keys[1], start, rows);
  Tensor x =
      observation_.varies
          ? own_rows(draw_chosen(emitter, keys[2], at_own_rows(moveaxis(states, 0, -1), 0)), ndims)
          : axes_from_front(draw_chosen(emitter, keys[2], states), 1, ndims);
  if (emitter.support().is_discrete()) return x;
  return x + refuse_gradient(name(), initial_.probs()) +
         refuse_gradient(name(), transition().probs());
}

Tensor HiddenMarkovModel::marginal(Tensor (Distribution::*moment)() const) const {
  const Stepped moves = move_probs();
  const auto step = [](const Tensor& probs, const std::array<Tensor, 1>& now, const Tensor&) {
    return std::pair(sum(expand_dims(probs, -1) * now[0], -2), probs);
  };
  const Tensor first =
      broadcast_to(astype(initial_.probs(), dtype()), batch_shape() + moves.value.shape().last(1));
  const Tensor weights =
      scan_steps(step, first, std::array{moves}, arange(event_shape()[0])).outputs;
  const Tensor states = weights / sum(weights, -1, {.keepdims = true});
  const int ndims = event_shape().ndim() - 1;
  const auto of = [&](const Tensor& probs) {
    return (MixtureSameFamily(Categorical(probs), observation_.value).*moment)();
  };
  return observation_.varies ? own_rows(of(at_own_rows(moveaxis(states, 0, -2), 1)), ndims)
                             : axes_from_front(of(states), 1, ndims);
}

Tensor HiddenMarkovModel::do_mean() const { return marginal(&Distribution::mean); }

Tensor HiddenMarkovModel::do_variance() const { return marginal(&Distribution::variance); }

}  // namespace credence
