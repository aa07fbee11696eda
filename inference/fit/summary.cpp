// Fit::summary, and its table.
#include <algorithm>
#include <cmath>
#include <credence/inference/diagnostics/scalar_draws.hpp>
#include <credence/inference/fit/fit.hpp>
#include <credence/inference/fit/labels.hpp>
#include <credence/inference/fit/mode_shares.hpp>
#include <credence/inference/fit/text.hpp>
#include <credence/inference/fit/warnings.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/runtime/fail.hpp>
#include <credence/tensor/runtime/floating_point.hpp>
#include <credence/tensor/special/constants.hpp>
#include <credence/tensor/types/dimensions.hpp>
#include <functional>
#include <numbers>
#include <ostream>

namespace credence {
namespace {

bool has_moved(const Quantity& quantity) {
  return quantity.draws.size() > 0 && any(quantity.draws != quantity.draws[0][0]).item<bool>();
}

Tensor around_their_mean(const Tensor& angles) {
  constexpr double turn = 2 * std::numbers::pi;
  const Tensor centre = atan2(sum(sin(angles), {0, 1}), sum(cos(angles), {0, 1}));
  return angles - (turn * round((angles - centre) / turn));
}

std::vector<std::string> chosen_columns(const SummaryOptions& options) {
  std::vector<std::string> columns;
  const auto add = [&](const std::string& column) {
    if (std::ranges::count(columns, column) > 0) {
      detail::fail<ValueError>("summary: the column '{}' is asked for twice.", column);
    }
    columns.push_back(column);
  };
  for (const double p : options.quantiles) {
    detail::require_probability("summary", "a quantile", p);
    add(fmt::format("{:.10g}%", 100 * p));
  }
  for (const double mass : options.hdi) {
    detail::require_mass("summary", mass);
    for (const char* end : {"low", "high"}) add(fmt::format("hdi{:.10g}_{}", 100 * mass, end));
  }
  for (const auto& [sign, limits] : {std::pair('>', options.above), {'<', options.below}}) {
    for (const double limit : limits) {
      if (std::isnan(limit)) detail::fail<ValueError>("summary: a threshold is NaN.");
      add(fmt::format("P({}{})", sign, limit));
    }
  }
  return columns;
}

std::vector<double> chosen_values(const detail::ScalarDraws& chains,
                                  const SummaryOptions& options) {
  std::vector<double> values;
  for (const double p : options.quantiles) values.push_back(chains.quantile(p));
  for (const double mass : options.hdi) {
    const auto [low, high] = chains.hdi(mass);
    values.insert(values.end(), {low, high});
  }
  for (const double limit : options.above) values.push_back(chains.share_above(limit));
  for (const double limit : options.below) values.push_back(chains.share_below(limit));
  return values;
}

}  // namespace

Summary Fit::summary(const std::vector<std::string>& names, const SummaryOptions& options) const {
  const detail::DefaultFloatingPoint arithmetic;
  for (const std::string& name : names) static_cast<void>((*this)[name]);
  // If nothing at all has moved, a constant entry shows a stuck sampler rather than a constraint.
  const bool skip_constants = std::ranges::any_of(quantities_, has_moved);
  Summary summary{.chosen = chosen_columns(options),
                  .has_chosen_quantiles = !options.quantiles.empty()};
  detail::FitWarnings found(*this);
  for (const auto& [name, draws, is_constrained, is_angle, own_axes] : quantities_) {
    if (draws.size() == 0 || (!names.empty() && std::ranges::count(names, name) == 0)) continue;
    const Shape shape = detail::drop_first(draws.shape(), 2);
    const Tensor real = is_angle ? around_their_mean(draws) : astype(draws, DType::float64);
    const detail::EntryNames entries(name, shape, own_axes);
    for (std::int64_t entry = 0; entry < shape.element_count(); ++entry) {
      const detail::ScalarDraws chains(real, entry);
      if (skip_constants && is_constrained && chains.is_constant()) continue;
      summary.rows.push_back({entries[entry], chains.mean(), chains.sd(), chains.quantile(0.05),
                              chains.quantile(0.5), chains.quantile(0.95), chains.mcse_mean(),
                              chains.ess_bulk(), chains.ess_tail(), chains.rhat(), name,
                              entries.labels(entry), chosen_values(chains, options)});
      // The draws of one approximation agree with each other however wrong they are.
      if (is_approximation() && this->chains() == 1) {
        summary.rows.back().rhat = detail::not_a_number;
      }
      found.add(summary.rows.back(), chains);
    }
  }
  summary.warnings = found.warnings();
  summary.modes = detail::describe(modes_, this);
  return summary;
}

const SummaryRow& Summary::operator[](std::string_view name) const {
  const auto row = std::ranges::find(rows, name, &SummaryRow::name);
  if (row == rows.end()) {
    const auto like = std::ranges::find(rows, name.substr(0, name.find('[')), &SummaryRow::site);
    detail::fail<ValueError>("Summary: there is no row '{}'. An entry is named like '{}'.", name,
                             like == rows.end() ? "theta[0]" : like->name);
  }
  return *row;
}

double Summary::at(std::string_view row, std::string_view column) const {
  const std::vector<std::string> heading = detail::summary_heading(*this);
  const auto found = std::ranges::find(heading, column);
  if (found == heading.end() || column.empty()) {
    detail::fail<ValueError>("Summary: there is no column '{}'. The columns are {}.", column,
                             detail::join(std::span(heading).subspan(1)));
  }
  return detail::numbers_of(*this, (*this)[row])[found - heading.begin() - 1];
}

Table to_table(const Summary& summary) {
  Table table;
  const auto add_text = [&](const std::string& column, const auto& cell) {
    std::vector<std::string> cells;
    for (const SummaryRow& row : summary.rows) cells.push_back(std::invoke(cell, row));
    table.add_text(column, cells);
  };
  add_text("name", &SummaryRow::name);
  add_text("site", &SummaryRow::site);
  const std::vector<std::string> heading = detail::summary_heading(summary);
  std::vector<std::vector<double>> columns(heading.size() - 1);
  std::size_t most_axes = 0;
  for (const SummaryRow& row : summary.rows) {
    most_axes = std::max(most_axes, row.labels.size());
    const std::vector<double> numbers = detail::numbers_of(summary, row);
    for (std::size_t i = 0; i < columns.size(); ++i) columns[i].push_back(numbers[i]);
  }
  for (std::size_t i = 0; i < most_axes; ++i) {
    add_text(fmt::format("label_{}", i + 1), [&](const SummaryRow& row) {
      return i < row.labels.size() ? row.labels[i] : std::string();
    });
  }
  for (std::size_t i = 0; i < columns.size(); ++i) table.add(heading[i + 1], tensor(columns[i]));
  return table;
}

std::string to_string(const Summary& summary) {
  const detail::DefaultFloatingPoint arithmetic;
  detail::TextTable table{detail::summary_heading(summary)};
  for (const SummaryRow& row : summary.rows) table.push_back(detail::cells_of(summary, row));
  const std::string modes = summary.modes.empty() ? "" : detail::wrapped(summary.modes) + "\n";
  return modes + detail::aligned(table) + detail::listed_warnings(summary.warnings);
}

std::ostream& operator<<(std::ostream& out, const Summary& summary) {
  return out << to_string(summary);
}

}  // namespace credence
