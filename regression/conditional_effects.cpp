// The members of Regression that vary one or two columns, and hold the others still.
#include <algorithm>
#include <credence/regression/model/regression_model.hpp>
#include <credence/regression/regression.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/runtime/fail.hpp>
#include <credence/tensor/runtime/floating_point.hpp>

namespace credence {
namespace {

constexpr std::int64_t points_on_a_curve = 50;

// The values that a column takes in a plot: numbers, or else levels.
struct ColumnGrid {
  std::vector<std::string> labels;
  std::optional<Tensor> numbers{};

  std::int64_t size() const { return numbers ? numbers->size() : std::ssize(labels); }
};

enum class GridRole : std::uint8_t { held, axis, legend };

std::vector<std::string> columns_in(const detail::RegressionTerms& model,
                                    const std::vector<detail::Expression>& variables) {
  std::vector<std::string> columns;
  for (const detail::Expression& variable : variables) {
    for (const std::string& name : names_in(variable)) {
      if (model.encoding.types.contains(name) && std::ranges::count(columns, name) == 0) {
        columns.push_back(name);
      }
    }
  }
  return columns;
}

std::vector<detail::Expression> variables_in(const detail::Terms& terms,
                                             std::span<const detail::Interaction> some) {
  std::vector<detail::Expression> variables;
  for (const detail::Interaction& term : some) {
    for (const std::size_t i : term) variables.push_back(terms.variables[i]);
  }
  return variables;
}

ColumnGrid grid_of(const detail::RegressionTerms& model, const std::string& column, GridRole role) {
  const Table& table = model.table;
  if (!model.encoding.categorical.contains(column)) {
    const Tensor x = table[column];
    if (role == GridRole::held) return {{}, reshape(mean(x), {1})};
    const bool is_binary = all(x == min(x) || x == max(x)).item<bool>();
    if (role == GridRole::axis && !is_binary) {
      const Tensor steps =
          linspace(min(x).item<double>(), max(x).item<double>(), points_on_a_curve);
      return {{}, steps};
    }
    auto values =
        quantile(x, is_binary ? tensor({0., 1.}) : tensor({0.1, 0.5, 0.9})).to_vector<double>();
    values.erase(std::ranges::unique(values).begin(), values.end());
    ColumnGrid grid{{}, tensor(values)};
    for (const double value : values) grid.labels.push_back(fmt::format("{:g}", value));
    return grid;
  }
  Factor factor = table.factor(column);
  if (role != GridRole::held) return {std::move(factor.levels)};
  const Tensor counts = scatter_add(zeros({std::ssize(factor.levels)}), factor.codes, 1.0);
  return {{factor.levels[argmax(counts).item<std::size_t>()]}};
}

void add_column(Table& table, const std::string& name, const ColumnGrid& grid,
                const Tensor& positions) {
  if (grid.numbers) {
    table.add(name, take(*grid.numbers, positions));
    return;
  }
  std::vector<std::string> cells;
  for (const std::size_t i : positions.to_vector<std::size_t>()) cells.push_back(grid.labels[i]);
  table.add_text(name, cells);
}

}  // namespace

EffectPlot Regression::conditional_effect(const Fit& fit, const std::string& column,
                                          const std::string& by) const {
  const detail::DefaultFloatingPoint arithmetic;
  const detail::RegressionTerms& model = *model_->terms;
  const detail::Terms& terms = model.predictors[0].terms();
  std::vector<detail::Expression> variables = variables_in(terms, terms.terms);
  variables.insert(variables.end(), terms.offsets.begin(), terms.offsets.end());
  const std::vector<std::string> columns = columns_in(model, variables);
  for (const std::string& name : {column, by.empty() ? column : by}) {
    if (std::ranges::count(columns, name) > 0) continue;
    detail::fail<ValueError>(
        "conditional_effect: '{}' is not among the columns that predict the mean outside group "
        "terms, which are '{}'.",
        name, detail::join(columns, "', '"));
  }
  if (by == column) {
    detail::fail<ValueError>("conditional_effect: '{}' is both the column and by.", by);
  }

  const ColumnGrid along = grid_of(model, column, GridRole::axis);
  const ColumnGrid curves = by.empty() ? ColumnGrid{{""}} : grid_of(model, by, GridRole::legend);
  const Tensor row = arange(along.size() * curves.size());
  Table grid;
  add_column(grid, column, along, remainder(row, along.size()));
  if (!by.empty()) add_column(grid, by, curves, floor_divide(row, along.size()));
  for (const std::string& name : columns) {
    if (!grid.contains(name)) add_column(grid, name, grid_of(model, name, GridRole::held), 0 * row);
  }
  const Tensor draws = expected(fit, grid, Key(0), {.group_effects = false});

  const bool has_classes = draws.ndim() > 3;
  EffectPlot plot{column,
                  has_classes ? fmt::format("P({})", model.response.name()) : model.response.name(),
                  {},
                  along.labels};
  if (along.labels.empty()) plot.x = along.numbers.value().to_vector<double>();
  for (std::int64_t i = 0; i < curves.size(); ++i) {
    const Tensor own = slice(draws, i * along.size(), (i + 1) * along.size(), {.axis = 2});
    const std::string label = by.empty() ? "" : fmt::format("{} = {}", by, curves.labels[i]);
    if (!has_classes) plot.curves.push_back({label, own});
    for (std::int64_t k = 0; has_classes && k < own.shape(3); ++k) {
      plot.curves.push_back(
          {response_levels()[k] + (by.empty() ? "" : ", " + label), take(own, k, 3)});
    }
  }
  return plot;
}

std::vector<EffectPlot> Regression::conditional_effects(const Fit& fit) const {
  const detail::RegressionTerms& model = *model_->terms;
  const detail::Terms& terms = model.predictors[0].terms();
  std::vector<EffectPlot> plots;
  for (const std::string& column : columns_in(model, variables_in(terms, terms.terms))) {
    plots.push_back(conditional_effect(fit, column));
  }
  std::set<std::set<std::string>> pairs;
  for (const detail::Interaction& term : terms.terms) {
    std::vector<std::string> pair = columns_in(model, variables_in(terms, {&term, 1}));
    if (term.size() != 2 || pair.size() != 2 || !pairs.insert({pair.begin(), pair.end()}).second) {
      continue;
    }
    // A number goes along the axis, if there is one.
    if (model.encoding.categorical.contains(pair[0]) &&
        !model.encoding.categorical.contains(pair[1])) {
      std::swap(pair[0], pair[1]);
    }
    plots.push_back(conditional_effect(fit, pair[0], pair[1]));
  }
  return plots;
}

}  // namespace credence
