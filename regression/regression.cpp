#include <algorithm>
#include <credence/inference/prediction/predictive.hpp>
#include <credence/regression/model/regression_model.hpp>
#include <credence/regression/regression.hpp>
#include <credence/tensor/program/trace.hpp>
#include <credence/tensor/runtime/fail.hpp>
#include <credence/tensor/runtime/floating_point.hpp>
#include <ostream>

namespace credence {

using detail::RegressionModel;
using Reading = RegressionModel::Reading;

namespace {

using OfParameters = Tensor (detail::Response::*)(const detail::FamilyParameters&,
                                                  std::int64_t) const;

std::shared_ptr<const RegressionModel> ready_to_fit(RegressionModel model) {
  if (model.response.values && model.rows > 1) detail::precondition(model);
  return std::make_shared<const RegressionModel>(std::move(model));
}

Tensor at_each_draw(const RegressionModel& model, OfParameters quantity, const Fit& fit,
                    const Key& key) {
  const auto recorded = [&](Model& m) {
    m.record("prediction",
             (model.terms->response.*quantity)(model.sample(m).parameters, model.rows));
  };
  return posterior_predictive(recorded, fit, key)["prediction"];
}

}  // namespace

Regression::Regression(std::shared_ptr<const RegressionModel> model) : model_(std::move(model)) {}

Regression::Regression(std::string_view formula, const Table& table,
                       const RegressionOptions& options) {
  const detail::DefaultFloatingPoint arithmetic;
  const detail::SuspendRecording suspended;
  model_ = ready_to_fit(RegressionModel::of(formula, table, options));
}

void Regression::operator()(Model& m) const { model_->observe(m, model_->sample(m).parameters); }

Regression Regression::with_rows(const Table& table) const {
  const detail::DefaultFloatingPoint arithmetic;
  const detail::SuspendRecording suspended;
  const detail::RegressionTerms& terms = *model_->terms;
  const bool has_response =
      std::ranges::all_of(terms.response.columns(), [&](const std::string& name) {
        return table.contains(name) || !terms.encoding.types.contains(name);
      });
  return Regression(ready_to_fit(
      model_->on(table, has_response ? Reading::observations : Reading::distribution, true)));
}

const std::string& Regression::response_name() const { return model_->terms->site; }

Tensor Regression::response() const {
  const std::optional<Tensor>& values = model_->response.values;
  if (!values) {
    detail::fail<ValueError>("Regression::response: these rows have no '{}'.", response_name());
  }
  return *values;
}

const std::vector<std::string>& Regression::response_levels() const {
  return model_->terms->response.levels();
}

const std::vector<NamedPrior>& Regression::priors() const { return model_->terms->priors; }

Tensor Regression::expected(const Fit& fit, const Table& table, const Key& key,
                            const PredictOptions& options) const {
  const detail::DefaultFloatingPoint arithmetic;
  return at_each_draw(model_->on(table, Reading::mean, options.group_effects),
                      &detail::Response::expected, fit, key);
}

Tensor Regression::linear_predictor(const Fit& fit, const Table& table, const Key& key,
                                    const PredictOptions& options) const {
  const detail::DefaultFloatingPoint arithmetic;
  return at_each_draw(model_->on(table, Reading::mean, options.group_effects),
                      &detail::Response::linear, fit, key);
}

Tensor Regression::predict(const Fit& fit, const Table& table, const Key& key,
                           const PredictOptions& options) const {
  const detail::DefaultFloatingPoint arithmetic;
  const Regression unseen(std::make_shared<const RegressionModel>(
      model_->on(table, Reading::distribution, options.group_effects)));
  return posterior_predictive(unseen, fit, key)[response_name()];
}

std::ostream& operator<<(std::ostream& out, const Regression& regression) {
  const RegressionModel& model = *regression.model_;
  const detail::RegressionTerms& terms = *model.terms;
  out << fmt::format("Formula: {}\n", terms.formula);
  if (!terms.scale_formula.empty()) {
    out << fmt::format("Log of {}: {}\n", terms.response.dispersion_name(), terms.scale_formula);
  }
  out << fmt::format("Family: {}", terms.response.family_name());
  if (!terms.response.levels().empty()) {
    out << fmt::format(", with the levels {}", detail::join(terms.response.levels()));
  }
  out << fmt::format("\nRows: {}", model.rows);
  for (const detail::GroupRows& group : model.inputs[0].groups) {
    out << fmt::format(", {} levels of {}", group.levels.size(), group.levels.name());
  }
  out << "\nPriors, with intercepts and cutpoints at the means of the columns:\n";
  std::size_t width = 0;
  for (const NamedPrior& prior : terms.priors) width = std::max(width, prior.name.size());
  for (const auto& [name, prior] : terms.priors) {
    out << fmt::format("  {:{}} ~ {}\n", name, width, detail::describe(prior));
  }
  return out;
}

}  // namespace credence
