#include <credence/autodiff/host.hpp>
#include <credence/flows/continuous.hpp>
#include <credence/flows/detail/continuous_mode.hpp>
#include <credence/flows/training/assignment.hpp>
#include <credence/flows/training/objectives.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/runtime/fail.hpp>

namespace credence::detail {
namespace {

using flows::Minibatch;

constexpr const char* matching_name = "flows::fit_by_matching";

// Where each path begins and ends, in the units of the layer.
struct PathEnds {
  explicit PathEnds(const Minibatch& batch) {
    int visits = 0;
    const ContinuousMode visiting(
        [&](bool forwards, const Tensor& x, const ContinuousMode::Field& own) {
          ++visits;
          (forwards ? start : end) = stop_gradient(x);
          field = own;
        });
    const Bijector& bijector = batch.flow.bijector();
    const Shape rows = batch.data.shape().first(1);
    const Tensor noise = batch.flow.base().sample(batch.key.fold_in(0), rows);
    // Whichever way round the layer stands, one pass gives it its start and the other its end.
    bijector.forward(stop_gradient(noise));
    bijector.inverse(batch.data);
    if (visits == 2) return;
    fail<ValueError>(
        "{}: the flow has {} Continuous layers, but needs exactly one. Build it with flows::cnf.",
        matching_name, visits / 2);
  }

  Tensor start;
  Tensor end;
  ContinuousMode::Field field;
};

Tensor transported(const Tensor& start, const Tensor& end) {
  const Tensor distances = expand_dims(sum(square(end), 1), 1) + sum(square(start), 1) -
                           2 * matmul(end, transpose(start));
  const auto assign = [](const Tensors& costs) { return Tensors{cheapest_assignment(costs[0])}; };
  return take(start, host_function(assign, {distances}, {{end.shape().first(1), DType::int64}},
                                   "minibatch_transport")[0]);
}

Tensor matching_loss(const Minibatch& batch, flows::Pairing pairing) {
  const PathEnds ends(batch);
  const Tensor start =
      pairing == flows::Pairing::transport ? transported(ends.start, ends.end) : ends.start;
  const Tensor t = random_uniform(batch.key.fold_in(1), start.shape().with(1, 1), start.dtype());
  const Tensor velocity = ends.end - start;
  const Tensor errors = square(ends.field(t, start + t * velocity) - velocity);
  return 0.5 * sum(reshape(errors, {batch.data.shape(0), -1}), 1);
}

}  // namespace

FlowObjective likelihood_objective(const Flow& flow, const flows::FitOptions& options) {
  constexpr const char* function = "flows::fit";
  if (options.pairing != flows::Pairing::independent) {
    fail<ValueError>("{}: pairing is an option of fit_by_matching.", function);
  }
  if (options.loss) return {function, "a loss of your own", options.loss, false};
  constexpr std::int64_t most_exact = 4;
  const bool is_exact = options.divergence == flows::Divergence::automatic
                            ? flow.event_shape().element_count() <= most_exact
                            : options.divergence == flows::Divergence::exact;
  if (is_exact) {
    return {function, "likelihood",
            [](const Minibatch& batch) { return -batch.flow.log_prob(batch.data); }};
  }
  return {function, "estimated likelihood", [](const Minibatch& batch) {
            return -flows::estimate_log_prob(batch.flow, batch.data, batch.key);
          }};
}

FlowObjective matching_objective(const Flow& flow, const flows::FitOptions& options,
                                 bool has_weights) {
  if (options.loss) {
    fail<ValueError>("{}: it takes no loss of your own. Use flows::fit.", matching_name);
  }
  const bool transports = options.pairing == flows::Pairing::transport;
  if (transports && (flow.is_conditional() || has_weights)) {
    fail<ValueError>(
        "{}: Pairing::transport would make the noise depend on each row's context or weight, and "
        "so bias the flow. Use Pairing::independent.",
        matching_name);
  }
  return {
      matching_name, transports ? "matching with transport" : "matching",
      [pairing = options.pairing](const Minibatch& batch) { return matching_loss(batch, pairing); },
      true, 4};
}

}  // namespace credence::detail
