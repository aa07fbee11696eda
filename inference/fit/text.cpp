#include <algorithm>
#include <cmath>
#include <credence/inference/fit/text.hpp>
#include <credence/tensor/runtime/fail.hpp>

namespace credence::detail {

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

std::string number(double value, int decimals) {
  if (std::isnan(value)) return "-";
  return decimals > 6 || std::abs(value) >= 1e9 ? fmt::format("{:.3e}", value)
                                                : fmt::format("{:.{}f}", value, decimals);
}

std::vector<std::string> summary_heading(const Summary& summary) {
  std::vector<std::string> heading{"", "mean", "sd"};
  if (!summary.has_chosen_quantiles) heading.insert(heading.end(), {"5%", "50%", "95%"});
  heading.insert(heading.end(), summary.chosen.begin(), summary.chosen.end());
  heading.insert(heading.end(), {"mcse", "ess_bulk", "ess_tail", "rhat"});
  return heading;
}

std::vector<double> numbers_of(const Summary& summary, const SummaryRow& row) {
  if (row.chosen.size() != summary.chosen.size()) {
    fail<ValueError>("Summary: the row '{}' is from a summary with other columns.", row.name);
  }
  std::vector<double> numbers{row.mean, row.sd};
  if (!summary.has_chosen_quantiles) numbers.insert(numbers.end(), {row.q05, row.median, row.q95});
  numbers.insert(numbers.end(), row.chosen.begin(), row.chosen.end());
  numbers.insert(numbers.end(), {row.mcse, row.ess_bulk, row.ess_tail, row.rhat});
  return numbers;
}

std::vector<std::string> cells_of(const Summary& summary, const SummaryRow& row) {
  // Three digits of the standard deviation are more than Monte Carlo error leaves.
  const double scale = std::isnormal(row.sd) ? row.sd : 1;
  const int decimals = std::max(0, 2 - static_cast<int>(std::floor(std::log10(scale))));
  const std::vector<std::string> heading = summary_heading(summary);
  std::vector<std::string> cells{row.name};
  for (const double value : numbers_of(summary, row)) {
    const std::string& column = heading[cells.size()];
    const bool is_unitless = column == "rhat" || column.starts_with("P(");
    cells.push_back(number(value, column.starts_with("ess") ? 0 : is_unitless ? 3 : decimals));
  }
  return cells;
}

std::string aligned(const TextTable& table) {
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
  return text;
}

std::string listed_warnings(const std::vector<std::string>& warnings) {
  std::string text;
  for (const std::string& warning : warnings) text += "\n" + wrapped("Warning: " + warning);
  return text;
}

}  // namespace credence::detail
