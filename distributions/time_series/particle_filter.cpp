// Each discrete choice multiplies a weight by p / stop_gradient(p), which is 1, and gives the
// gradient the term that the choice would otherwise hide (Scibior and Wood 2021).
#include <cmath>
#include <credence/autodiff/control/control_flow.hpp>
#include <credence/autodiff/vmap.hpp>
#include <credence/distributions/detail/classes.hpp>
#include <credence/distributions/time_series/hidden_chain.hpp>
#include <credence/distributions/time_series/particle_filter.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/runtime/fail.hpp>
#include <credence/tensor/special/constants.hpp>
#include <credence/tensor/types/dimensions.hpp>

namespace credence::time_series {
namespace {

using detail::fail;

struct Cloud {
  Tensor particles;
  Tensor log_weights;
  auto fields() { return std::tie(particles, log_weights); }
};

// What is kept of each step.
struct CloudSummary {
  Tensor log_likelihood, mean, variance, effective_size, particles;
  auto fields() { return std::tie(log_likelihood, mean, variance, effective_size, particles); }
};

Tensor only_derivatives(const Tensor& x) { return where(isfinite(x), x - stop_gradient(x), 0); }

Tensor effective_size(const Tensor& log_weights) { return 1 / sum(exp(2 * log_weights)); }

// A particle that has the state's `shape`, and its log weight.
Cloud draw_particle(const Distribution& law, const Key& key, const Shape& shape) {
  const Tensor state = law.sample_to_fill(key, shape);
  const Tensor score = law.support().is_discrete() ? sum(law.log_prob(state)) : zeros({});
  return {astype(state, DType::float64), only_derivatives(astype(score, DType::float64))};
}

// Evenly spaced levels from 0 to 1, with a random start.
Tensor spaced_levels(const Key& key, std::int64_t count) {
  return (arange(count) + random_uniform(key)) / count;
}

// The new particles, and the place of the parent of each.
using Offspring = std::pair<Cloud, Tensor>;

Offspring resample_copies(const Cloud& cloud, const Key& key, double share) {
  const std::int64_t count = cloud.log_weights.size();
  const Tensor fixed = stop_gradient(cloud.log_weights);
  const Tensor totals = cumsum(exp(fixed));
  const Tensor chosen = detail::count_below(totals, spaced_levels(key, count) * totals[-1]);
  const Tensor is_due = effective_size(fixed) < share * static_cast<double>(count);
  const Tensor parents = where(is_due, minimum(chosen, count - 1), arange(count));
  const Tensor inherited = take(cloud.log_weights, parents);
  const Tensor even = only_derivatives(inherited) - std::log(static_cast<double>(count));
  return {{take(cloud.particles, parents), where(is_due, even, inherited)}, parents};
}

Offspring resample_between(const Cloud& cloud, const Key& key) {
  const std::int64_t count = cloud.log_weights.size();
  const Tensor order = argsort(flatten(cloud.particles));
  const Tensor sorted = take(flatten(cloud.particles), order);
  const Tensor weights = exp(take(cloud.log_weights, order));
  const Tensor knots = cumsum(weights) - weights / 2;
  const Tensor levels = spaced_levels(key, count);
  const Tensor above = detail::count_below(stop_gradient(knots), levels);
  const Tensor low = maximum(above - 1, 0);
  const Tensor high = minimum(above, count - 1);
  const Tensor width = take(knots, high) - take(knots, low);
  const Tensor share = where(width > 0, (levels - take(knots, low)) / width, 0);
  const Tensor between = take(sorted, low) + share * (take(sorted, high) - take(sorted, low));
  return {{reshape(between, cloud.particles.shape()),
           full({count}, -std::log(static_cast<double>(count)))},
          take(order, where(share < 0.5, low, high))};
}

// The cloud given an observation, whose log density for each particle is `fits`.
std::pair<Cloud, CloudSummary> weigh(const Cloud& cloud, const Tensor& fits) {
  const Tensor joint = cloud.log_weights + fits;
  const Tensor total = logsumexp(joint);
  const Tensor log_weights =
      where(isfinite(total), joint - total, -std::log(static_cast<double>(joint.size())));
  const Tensor weights =
      reshape(exp(log_weights), joint.shape() + detail::unit_shape(cloud.particles.ndim() - 1));
  // A particle that has run off to infinity has no weight, and must not spoil the others.
  const Tensor alive = where(weights > 0, cloud.particles, 0);
  const Tensor mean = sum(weights * alive, 0);
  return {{cloud.particles, log_weights},
          {total, mean, sum(weights * square(alive - mean), 0), effective_size(log_weights),
           cloud.particles}};
}

void require_usable(const MarkovModel& model, const ParticleFilterOptions& options) {
  if (!model.transition || !model.observation) {
    fail<ValueError>("particle_filter: the model has no {} function.",
                     model.transition ? "observation" : "transition");
  }
  if (options.num_particles < 1) {
    fail<ValueError>("particle_filter: num_particles is {}, but must be at least 1.",
                     options.num_particles);
  }
  if (std::isnan(options.resample_below) || options.resample_below < 0 ||
      options.resample_below > 1) {
    fail<ValueError>("particle_filter: resample_below is {}, but must be from 0 to 1.",
                     options.resample_below);
  }
  const Shape state = model.initial.batch_shape() + model.initial.event_shape();
  if (options.resampling == Resampling::continuous &&
      (state.element_count() != 1 || model.initial.support().is_discrete())) {
    fail<TypeError>(
        "particle_filter: continuous resampling needs a state of one real number, but the first "
        "is from a {} of shape {}.",
        model.initial.name(), state);
  }
}

// Whether each step is observed.
Tensor observed_steps(const Tensor& observations, const std::optional<Tensor>& mask) {
  if (observations.ndim() == 0 || observations.shape(0) == 0) {
    fail<ShapeError>("particle_filter: observations has shape {}, but must have at least one step.",
                     observations.shape());
  }
  const Shape steps = observations.shape().first(1);
  if (!mask) return ones(steps, DType::boolean);
  if (mask->shape() != steps) {
    fail<ShapeError>("particle_filter: observed has shape {}, but must be {}, one for each step.",
                     mask->shape(), steps);
  }
  check(*mask == 0 || *mask == 1, *mask, "particle_filter: observed", "must be true or false.");
  return *mask != 0;
}

void require_shape(const char* role, const Distribution& law, const char* what,
                   const Shape& shape) {
  const Shape draw = law.batch_shape() + law.event_shape();
  if (broadcasts_to(draw, shape)) return;
  fail<ShapeError>("particle_filter: the {} is a {} of shape {}, but {} has shape {}.", role,
                   law.name(), draw, what, shape);
}

// The history of particle `last`. Row t of `parents` leads back from step t + 1.
Tensor history_of(const Tensor& last, const Tensor& particles, const Tensor& parents) {
  const auto back = [](const Tensor& child, const Tensor& row) {
    const Tensor parent = take(row, child);
    return std::pair(parent, parent);
  };
  const Tensor places =
      concatenate({scan(back, last, parents, {.reverse = true}).outputs, expand_dims(last, 0)});
  const Shape aligned = places.shape() + detail::unit_shape(particles.ndim() - 1);
  return squeeze(take_along_axis(particles, reshape(places, aligned), 1), 1);
}

}  // namespace

ParticleEstimates particle_filter(const Key& key, const MarkovModel& model,
                                  const Tensor& observations,
                                  const ParticleFilterOptions& options) {
  require_usable(model, options);
  const Tensor observed = observed_steps(observations, options.observed);
  const std::int64_t steps = observations.shape(0);
  const std::int64_t count = options.num_particles;
  const Tensor kept = reshape(observed, Shape{steps} + detail::unit_shape(observations.ndim() - 1));
  check(!kept || !isnan(observations), observations, "particle_filter: observations",
        "must be a number. Mark gaps with the option `observed`.");
  const Tensor values = where(kept, observations, 0);
  const Shape state = model.initial.batch_shape() + model.initial.event_shape();

  const auto observe = [&](const Cloud& cloud, const Tensor& t, const Tensor& value,
                           const Tensor& is_seen) {
    const auto fit = [&](const Tensor& particle) {
      const AnyDistribution law = model.observation(particle, t);
      require_shape("observation", law, "one step's observation", value.shape());
      return astype(sum(law.log_prob(value)), DType::float64);
    };
    return weigh(cloud, where(is_seen, vmap(fit)(cloud.particles), 0));
  };
  const auto step = [&](const Cloud& cloud, const std::tuple<Tensor, Tensor, Tensor>& row) {
    const Tensor& t = std::get<0>(row);
    const auto [for_choice, for_move] = key.fold_in(t).split();
    const auto [resampled, parents] =
        options.resampling == Resampling::continuous
            ? resample_between(cloud, for_choice)
            : resample_copies(cloud, for_choice, options.resample_below);
    const auto move = [&](const Key& own, const Tensor& particle) {
      const AnyDistribution law = model.transition(particle, t - 1);
      require_shape("transition", law, "the state", state);
      return draw_particle(law, own, state);
    };
    Cloud moved = vmap(move)(for_move.batch(count), resampled.particles);
    moved.log_weights += resampled.log_weights;
    const auto [next, summary] = observe(moved, t, std::get<1>(row), std::get<2>(row));
    return std::pair(next, std::pair(summary, parents));
  };
  const auto [for_start, for_path] = key.fold_in(0).split();
  Cloud start = vmap([&](const Key& own) { return draw_particle(model.initial, own, state); })(
      for_start.batch(count));
  start.log_weights -= std::log(static_cast<double>(count));
  const auto [first, first_summary] =
      observe(start, zeros({}, DType::int64), values[0], observed[0]);
  const auto [last, later] =
      scan(step, first,
           std::tuple(arange(1, steps), slice(values, 1, steps), slice(observed, 1, steps)));
  const CloudSummary all_steps =
      tree_map([](const Tensor& one,
                  const Tensor& rest) { return concatenate({expand_dims(one, 0), rest}); },
               first_summary, later.first);

  const Tensor so_far = cumsum(all_steps.log_likelihood);
  const auto if_alive = [](const Tensor& log_likelihood, const Tensor& x) {
    const Shape aligned =
        log_likelihood.shape() + detail::unit_shape(x.ndim() - log_likelihood.ndim());
    return where(reshape(isfinite(log_likelihood), aligned), x, detail::not_a_number);
  };
  const Tensor total = sum(all_steps.log_likelihood);
  const Tensor chosen = detail::class_at_level(exp(last.log_weights), random_uniform(for_path));
  return {.log_likelihood = total,
          .means = if_alive(so_far, all_steps.mean),
          .variances = if_alive(so_far, all_steps.variance),
          .effective_sizes = if_alive(so_far, all_steps.effective_size),
          .path = if_alive(total, history_of(chosen, all_steps.particles, later.second)),
          .particles = last.particles,
          .log_weights = if_alive(total, last.log_weights)};
}

}  // namespace credence::time_series
