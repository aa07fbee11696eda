// Finds a point at which to approximate the likelihood, for the coordinates.
#include <credence/autodiff/derivatives.hpp>
#include <credence/inference/model/compiled_model.hpp>
#include <credence/optim/descent.hpp>
#include <credence/regression/model/regression_model.hpp>
#include <credence/tensor/operations.hpp>

namespace credence::detail {
namespace {

// The point need only be within a standard error or so of the mode.
constexpr LbfgsOptions pilot_effort{
    .max_iterations = 200, .gradient_tolerance = 1e-2, .value_tolerance = 1e-9};

// The likelihood of a Gaussian regression is its own approximation, at any point.
bool is_quadratic(const RegressionModel& model) {
  return model.terms->response.family() == Family::gaussian && model.terms->dispersion &&
         !model.response.censoring;
}

// With no effects, and every row as informative as is usual.
Linearization first_guess(const RegressionModel& model, std::size_t i) {
  const RegressionTerms& terms = *model.terms;
  const PredictorRows& rows = model.inputs[i];
  const Tensor offset = rows.offset.value_or(zeros({model.rows}));
  const LinkScale scale =
      i < terms.means ? terms.response.link_scale(model.response, offset) : LinkScale();
  Linearization guess{
      {},
      zeros({model.rows}),
      broadcast_to(model.response.weights.value_or(1.0), {model.rows}) / (scale.unit * scale.unit)};
  PredictorDraw& at = guess.at;
  if (terms.dispersion) at.precision = terms.response.precision(scale.unit);
  at.coefficients = zeros({rows.x.shape(1)});
  at.group_parts.assign(rows.groups.size(), 0.0);
  if (terms.predictors[i].intercept()) at.intercept = terms.predictors[i].intercept_prior().centre;
  if (i < terms.means && terms.response.dispersion_name() == "sigma") {
    guess.score = guess.weights * (model.response.values.value() - offset - at.intercept);
  }
  return guess;
}

// The mode of the model with fixed scales, which unlike the whole model has one.
std::optional<RegressionDraw> pilot_mode(const RegressionModel& model) {
  const CompiledModel compiled =
      compile([&](Model& m) { model.observe(m, model.sample(m, true).parameters); });
  const LogDensity log_density = compiled.log_density();
  const auto size = static_cast<std::size_t>(compiled.dimension());
  const auto loss = [&](const Vector& position) {
    Vector gradient(position.size());
    const double value = log_density({position.data(), size}, {gradient.data(), size});
    return Evaluated{position, -value, -gradient};
  };
  Evaluated point = loss(Vector::Zero(compiled.dimension()));
  if (!point.is_finite()) return std::nullopt;
  descend(loss, point, pilot_effort, {.patience = 1});
  RegressionDraw found;
  log_joint([&](Model& m) { found = model.sample(m, true); },
            compiled.constrain({point.position.data(), size}));
  return found;
}

Linearization linearized(const RegressionModel& model, const RegressionDraw& mode, std::size_t i) {
  const auto log_likelihood = [&](const Tensor& linear) {
    FamilyParameters parameters = mode.parameters;
    for (Tensor& each : parameters.linear) each = broadcast_to(each, {model.rows});
    if (i < model.terms->means) {
      parameters.linear[i] = linear;
    } else {
      parameters.dispersion = exp(linear);
    }
    return sum(model.terms->response.distribution(parameters, model.response)
                   .log_prob_inside(model.response.values.value()));
  };
  // The rows are independent, so the derivative of the scores' sum is the diagonal of the Hessian.
  const Tensor linear =
      broadcast_to(astype(mode.predictors[i].linear, DType::float64), {model.rows});
  const Tensor score = grad(log_likelihood)(linear);
  const Tensor curvature =
      grad([&](const Tensor& x) { return sum(grad(log_likelihood)(x)); })(linear);
  const Tensor is_usable = isfinite(score) && isfinite(curvature);
  return {mode.predictors[i], where(is_usable, score, 0),
          where(is_usable && curvature < 0, -curvature, 0)};
}

}  // namespace

void precondition(RegressionModel& model) {
  const std::vector<Predictor>& predictors = model.terms->predictors;
  for (std::size_t i = 0; i < predictors.size(); ++i) {
    model.coordinates[i] = Preconditioner(predictors[i], model.inputs[i], first_guess(model, i));
  }
  const bool is_exact = is_quadratic(model) && predictors[0].groupings().size() < 2 &&
                        predictors[0].terms().smooths.empty();
  if (is_exact || std::ranges::none_of(predictors, &Predictor::has_scales)) return;
  const std::optional<RegressionDraw> mode = pilot_mode(model);
  for (std::size_t i = 0; i < predictors.size(); ++i) {
    model.coordinates[i] =
        mode ? Preconditioner(predictors[i], model.inputs[i], linearized(model, *mode, i))
             : Preconditioner(predictors[i]);
  }
}

}  // namespace credence::detail
