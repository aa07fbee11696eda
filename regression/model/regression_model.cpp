#include <algorithm>
#include <credence/distributions/catalogue.hpp>
#include <credence/regression/formula/model_matrix.hpp>
#include <credence/regression/model/regression_model.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/runtime/fail.hpp>

namespace credence::detail {
namespace {

Terms predictors_of(const Formula& formula, const Expression& response, const Table& table) {
  Terms terms = expand(Formula{response, formula.predictors}, table.columns());
  const std::string left = to_string(response.is_chain("|") ? response.operands[0] : response);
  for (const Interaction& term : terms.terms) {
    for (const std::size_t i : term) {
      if (to_string(terms.variables[i]) == left) {
        terms.variables[i].reject("the response cannot be its own predictor");
      }
    }
  }
  return terms;
}

// The response keeps its name unless a latent site or an axis has that.
std::string free_name(const RegressionTerms& terms) {
  std::set<std::string> taken{"term", "cutpoint"};
  for (const NamedPrior& prior : terms.priors) {
    taken.insert(prior.name.substr(0, prior.name.find('[')));
  }
  return terms.response.name() + (taken.contains(terms.response.name()) ? "_observed" : "");
}

// Priors, rows and groups may change between a fit and its use, but nothing in this may.
Coding coding_of(const RegressionTerms& terms, const Formula& formula, Frame& frame) {
  const Response& response = terms.response;
  Coding coding;
  coding[fmt::format("the formula {} ~ {}", to_string(formula.response.value()),
                     to_string(formula.predictors))];
  coding[fmt::format("the {} family", response.family_name())];
  if (!terms.scale_formula.empty()) {
    coding["the formula for the scale ~ " +
           to_string(parse_formula(terms.scale_formula).predictors)];
  }
  if (!response.levels().empty()) {
    coding[fmt::format("the levels '{}' of the response", join(response.levels(), "', '"))];
  }
  for (const auto& [expression, values] : terms.encoding.statistics) {
    coding[expression] = astype(values, DType::float64).to_vector<double>();
  }
  for (const Predictor& predictor : terms.predictors) predictor.describe(frame, coding);
  return coding;
}

}  // namespace

RegressionModel RegressionModel::of(std::string_view formula, const Table& table,
                                    const RegressionOptions& options) {
  const Formula parsed = parse_formula(formula);
  if (!parsed.response) parsed.predictors.reject("a regression needs a response before the '~'");
  if (table.rows() < 2) {
    fail<ValueError>("Regression: the table has {} rows, but needs at least 2.", table.rows());
  }
  Frame frame(table);
  const auto made = std::make_shared<RegressionTerms>(RegressionTerms{
      std::string(formula), options.scale, Response(*parsed.response, options.family, frame)});
  const Response& response = made->response;
  RegressionModel model{made, table.rows(), response.read(frame)};
  PriorChoices priors(options.priors);
  const auto add = [&](const Terms& right, const PredictorSettings& settings) {
    made->predictors.emplace_back(right, settings, frame, priors, model.inputs.emplace_back());
  };

  const Terms mean = predictors_of(parsed, *parsed.response, table);
  const LinkScale scale = response.link_scale(model.response, total_offset(mean, frame));
  if (options.family == Family::categorical) {
    for (const std::string& level : std::span(response.levels()).subspan(1)) {
      add(mean, {level + "_", scale});
    }
  } else if (options.family == Family::ordinal) {
    add(mean, {"", scale, response.levels(), model.response.values.value()});
  } else {
    add(mean, {"", scale});
  }
  made->means = made->predictors.size();

  const std::string dispersion = response.dispersion_name();
  if (!options.scale.empty()) {
    const Formula own = parse_formula(options.scale);
    if (dispersion.empty()) {
      fail<ValueError>("Regression: there is a formula for the scale, but the {} family has none.",
                       response.family_name());
    }
    if (own.response && to_string(*own.response) != dispersion) {
      own.response->reject(
          fmt::format("the formula for the scale starts with '~' or '{} ~'", dispersion));
    }
    const Terms right = predictors_of(own, *parsed.response, table);
    add(right,
        {dispersion + "_",
         {std::log(scale.unit) - credence::mean(total_offset(right, frame)).item<double>()}});
  } else if (!dispersion.empty()) {
    made->dispersion = priors.positive(
        dispersion, dispersion == "sigma" ? AnyDistribution(Exponential(1 / scale.unit))
                                          : InverseGamma(0.4, 0.3));
  }
  if (options.family == Family::student) made->nu = priors.positive("nu", Gamma(2, 0.1));

  made->priors = priors.finish();
  made->site = free_name(*made);
  made->table = table;
  made->encoding = frame.encoding();
  const Coding coding = coding_of(*made, parsed, frame);
  for (Predictor& predictor : made->predictors) {
    predictor.set_coding(coding);
    model.coordinates.emplace_back(predictor);
  }
  return model;
}

RegressionModel RegressionModel::on(const Table& table, Reading reading, bool with_groups) const {
  Frame frame(table, terms->encoding);
  RegressionModel model{terms, table.rows()};
  if (reading == Reading::observations) model.response = terms->response.read(frame);
  if (reading == Reading::distribution) model.response = terms->response.read_inputs(frame);
  for (std::size_t i = 0; i < (reading == Reading::mean ? terms->means : terms->predictors.size());
       ++i) {
    model.inputs.push_back(terms->predictors[i].read(frame, with_groups));
    model.coordinates.emplace_back(terms->predictors[i]);
  }
  return model;
}

RegressionDraw RegressionModel::sample(Model& m, bool fixes_scales) const {
  RegressionDraw draw;
  auto& [linear, dispersion, nu, cutpoints] = draw.parameters;
  if (terms->dispersion) dispersion = sample_positive(m, *terms->dispersion);
  if (terms->nu) nu = sample_positive(m, *terms->nu);
  const Tensor precision = terms->dispersion ? terms->response.precision(dispersion) : 1.0;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const PredictorDraw& own = draw.predictors.emplace_back(
        terms->predictors[i].sample(m, inputs[i], precision, coordinates[i], fixes_scales));
    if (i < terms->means) {
      linear.push_back(own.linear);
    } else {
      dispersion = exp(own.linear);
    }
  }
  cutpoints = draw.predictors[0].cutpoints;
  return draw;
}

void RegressionModel::observe(Model& m, const FamilyParameters& parameters) const {
  m.observe(terms->site, terms->response.distribution(parameters, response), response.values,
            {.shape = {rows}});
}

}  // namespace credence::detail
