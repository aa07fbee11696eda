#include <algorithm>
#include <cmath>
#include <credence/bijectors/chain.hpp>
#include <credence/distributions/composed/components.hpp>
#include <credence/flows/architectures.hpp>
#include <credence/inference/simulation/npe.hpp>
#include <credence/io/progress.hpp>
#include <credence/optim/settings.hpp>
#include <credence/tensor/log.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/types/dimensions.hpp>
#include <sstream>

namespace credence {

using detail::fail;

namespace {

Shape shape_of_draw(const Distribution& prior) { return prior.batch_shape() + prior.event_shape(); }

// The map onto the prior's support.
AnyBijector onto_support(const Distribution& prior, const NpeOptions& options) {
  detail::Settings{"npe"}.decay("coverage_fraction", options.coverage_fraction);
  if (options.training.weights) fail<ValueError>("npe: the simulations take no weights.");
  const Shape draw = shape_of_draw(prior);
  if (draw.ndim() > 1) {
    fail<ShapeError>("npe: a draw of the prior has shape {}, but must be a number or a vector.",
                     draw);
  }
  if (prior.support().is_discrete()) {
    fail<TypeError>(
        "npe: the prior {} is discrete, but a flow has a density. Give it a continuous one.",
        prior.name());
  }
  AnyBijector map = prior.support().bijector();
  if (map.inverse_shape(draw) != draw) {
    fail<ValueError>(
        "npe: the parameters are {}, which has fewer free numbers than entries. Put the prior on "
        "those, and map them in the simulator.",
        prior.support().description());
  }
  return map;
}

Tensor as_rows(const Tensor& x) { return x.ndim() == 1 ? expand_dims(x, 1) : x; }

Flow default_estimator(const Tensor& parameters, const Tensor& data, DType dtype,
                       std::uint64_t seed) {
  if (data.ndim() > 2) {
    fail<ShapeError>(
        "npe: one simulation gives shape {}, but must give a vector. Flatten it, or give a flow "
        "with an embedding.",
        detail::drop_first(data.shape(), 1));
  }
  return flows::nsf(Key(seed).fold_in(1), {.features = parameters.shape(1),
                                           .context = data.shape(1),
                                           .activation = nn::Activation::elu,
                                           .dtype = dtype});
}

}  // namespace

AmortizedPosterior npe(const AnyDistribution& prior, const Simulator& simulator,
                       const NpeOptions& options) {
  detail::Settings{"npe"}.require(options.simulations >= 2, "simulations", options.simulations,
                                  "at least 2");
  if (!simulator) fail<ValueError>("npe: the simulator is empty.");
  onto_support(prior, options);  // for a mistake to show before the simulations, and not after
  const auto [for_prior, for_simulator] = Key(options.seed).fold_in(0).split();
  const Tensor parameters = prior.sample(for_prior, {options.simulations});
  std::vector<Tensor> data;
  {
    std::optional<ProgressBar> bar;
    if (options.training.progress) bar.emplace("simulating", options.simulations);
    for (std::int64_t i = 0; i < options.simulations; ++i) {
      data.push_back(astype(simulator(for_simulator.fold_in(i), parameters[i]), DType::float64));
      if (data.back().shape() != data[0].shape()) {
        fail<ShapeError>("npe: simulation {} gives shape {}, but the first gave {}.", i,
                         data.back().shape(), data[0].shape());
      }
      if (i == 0 && !options.flow) {
        default_estimator(as_rows(parameters), as_rows(stack(data)), prior.dtype(), 0);
      }
      if (bar) bar->advance();
    }
  }
  return npe(prior, parameters, stack(data), options);
}

AmortizedPosterior npe(const AnyDistribution& prior, const Tensor& parameters, const Tensor& data,
                       const NpeOptions& options) {
  const AnyBijector map = onto_support(prior, options);
  if (parameters.ndim() == 0 || data.ndim() == 0 ||
      parameters.shape() != data.shape().first(1) + shape_of_draw(prior)) {
    fail<ShapeError>(
        "npe: the parameters have shape {} and the data {}, but there must be one draw of shape {} "
        "for each row of the data.",
        parameters.shape(), data.shape(), shape_of_draw(prior));
  }
  const Tensor inside = detail::in_support(prior, parameters);
  check(reshape(inside, inside.shape() + detail::unit_shape(parameters.ndim() - inside.ndim())),
        parameters, "npe: parameters", "must lie in the support of the prior.");
  // A draw that has been rounded onto an end of the support has no density under any flow.
  const Tensor is_finite = all(isfinite(as_rows(data)), Axes::last(as_rows(data).ndim() - 1));
  const std::vector<bool> is_usable =
      (is_finite && all(isfinite(as_rows(map.inverse(parameters))), 1)).to_vector<bool>();
  std::vector<std::int64_t> rows =
      random_permutation(Key(options.seed).fold_in(2), data.shape(0)).to_vector<std::int64_t>();
  const auto failed = static_cast<std::int64_t>(
      std::erase_if(rows, [&](std::int64_t row) { return !is_usable[row]; }));
  if (rows.size() < 2) {
    fail<ValueError>("npe: only {} of the {} simulations gave finite data.", rows.size(),
                     data.shape(0));
  }
  if (failed > 0) {
    log_message(LogKind::warning,
                fmt::format("npe: {} of {} simulations were left out, since their data is not "
                            "finite or a parameter is on a bound of the prior.",
                            failed, data.shape(0)));
  }
  const Tensor truths = take(as_rows(parameters), tensor(rows));
  const Tensor observed = take(as_rows(data), tensor(rows));
  const std::int64_t n = std::ssize(rows);
  std::int64_t held =
      std::min<std::int64_t>(500, std::llround(options.coverage_fraction * static_cast<double>(n)));
  if (held < 20) held = 0;

  const Flow free = options.flow ? *options.flow
                                 : default_estimator(truths, observed, prior.dtype(), options.seed);
  const Flow flow = free.with_bijector(Chain({map, free.bijector()}));
  flows::FitOptions training = options.training;
  training.seed += options.seed;
  AmortizedPosterior result{
      flow, flows::fit(flow, slice(truths, held, n), slice(observed, held, n), training),
      std::nullopt, failed};
  if (held == 0) return result;
  const Coverage& coverage = result.coverage.emplace(expected_coverage(
      flow, slice(truths, 0, held), slice(observed, 0, held), Key(options.seed).fold_in(3)));
  if (coverage.is_overconfident) {
    std::ostringstream text;
    text << "npe: " << coverage << " Use more simulations.";
    log_message(LogKind::warning, text.str());
  }
  return result;
}

}  // namespace credence
