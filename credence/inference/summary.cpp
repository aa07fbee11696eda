// Fit::summary, and its table.
#include <algorithm>
#include <cmath>
#include <credence/inference/detail/chains.hpp>
#include <credence/inference/detail/warnings.hpp>
#include <credence/inference/fit.hpp>
#include <credence/tensor/detail/dimensions.hpp>
#include <credence/tensor/detail/fail.hpp>
#include <credence/tensor/operations.hpp>
#include <ostream>

namespace credence {
namespace {

bool has_moved(const Quantity& quantity) {
  return any(quantity.draws != quantity.draws[0][0]).item<bool>();
}

std::string number(double value, int decimals) {
  if (std::isnan(value)) return "-";
  return decimals > 6 || std::abs(value) >= 1e9 ? fmt::format("{:.3e}", value)
                                                : fmt::format("{:.{}f}", value, decimals);
}

std::vector<std::string> cells_of(const SummaryRow& row) {
  // Three digits of the standard deviation are more than Monte Carlo error leaves.
  const double scale = std::isnormal(row.sd) ? row.sd : 1;
  const int decimals = std::max(0, 2 - static_cast<int>(std::floor(std::log10(scale))));
  std::vector<std::string> cells{row.name};
  for (const double value : {row.mean, row.sd, row.q05, row.median, row.q95, row.mcse}) {
    cells.push_back(number(value, decimals));
  }
  cells.insert(cells.end(),
               {number(row.ess_bulk, 0), number(row.ess_tail, 0), number(row.rhat, 3)});
  return cells;
}

std::string wrapped(const std::string& text) {
  constexpr std::size_t width = 96;
  std::string lines;
  std::size_t start = 0;
  while (text.size() - start > width) {
    const std::size_t space = text.rfind(' ', start + width);
    if (space == std::string::npos || space < start) break;
    lines += text.substr(start, space - start) + "\n  ";
    start = space + 1;
  }
  return lines + text.substr(start) + "\n";
}

}  // namespace

Summary Fit::summary(const std::vector<std::string>& names) const {
  for (const std::string& name : names) static_cast<void>((*this)[name]);
  // If nothing at all has moved, a constant entry shows a stuck sampler rather than a constraint.
  const bool skip_constants = std::ranges::any_of(quantities_, has_moved);
  Summary summary;
  detail::Findings findings(*this);
  for (const auto& [name, draws, is_constrained] : quantities_) {
    if (!names.empty() && std::ranges::count(names, name) == 0) continue;
    const Shape shape = detail::drop_first(draws.shape(), 2);
    const Tensor real = astype(draws, DType::float64);
    for (std::int64_t entry = 0; entry < shape.element_count(); ++entry) {
      const detail::Chains chains(real, entry);
      if (skip_constants && is_constrained && chains.is_constant()) continue;
      summary.rows.push_back({name + detail::index_text(shape, entry), chains.mean(), chains.sd(),
                              chains.quantile(0.05), chains.quantile(0.5), chains.quantile(0.95),
                              chains.mcse_mean(), chains.ess_bulk(), chains.ess_tail(),
                              chains.rhat()});
      findings.add(summary.rows.back(), chains);
    }
  }
  summary.warnings = findings.warnings();
  return summary;
}

const SummaryRow& Summary::operator[](std::string_view name) const {
  const auto row = std::ranges::find(rows, name, &SummaryRow::name);
  if (row == rows.end()) {
    detail::fail<ValueError>("Summary: there is no row '{}'. An entry is named like 'theta[0]'.",
                             name);
  }
  return *row;
}

std::string to_string(const Summary& summary) {
  std::vector<std::vector<std::string>> table{
      {"", "mean", "sd", "5%", "50%", "95%", "mcse", "ess_bulk", "ess_tail", "rhat"}};
  for (const SummaryRow& row : summary.rows) table.push_back(cells_of(row));
  std::vector<std::size_t> widths(table[0].size());
  for (const auto& cells : table) {
    for (std::size_t i = 0; i < cells.size(); ++i) widths[i] = std::max(widths[i], cells[i].size());
  }
  std::string text;
  for (const auto& cells : table) {
    text += fmt::format("{:<{}}", cells[0], widths[0]);
    for (std::size_t i = 1; i < cells.size(); ++i) {
      text += fmt::format("  {:>{}}", cells[i], widths[i]);
    }
    text += '\n';
  }
  for (const std::string& warning : summary.warnings) text += "\n" + wrapped("Warning: " + warning);
  return text;
}

std::ostream& operator<<(std::ostream& out, const Summary& summary) {
  return out << to_string(summary);
}

}  // namespace credence
