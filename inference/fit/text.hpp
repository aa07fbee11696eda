// Results as text for people to read.
#pragma once

#include <credence/inference/fit/summary.hpp>
#include <string>
#include <vector>

namespace credence::detail {

using TextTable = std::vector<std::vector<std::string>>;

/// With that many decimals, or in scientific notation if those are too many; "-" for NaN.
std::string number(double value, int decimals);

/// An empty cell above the names, and then the name of each column.
std::vector<std::string> summary_heading(const Summary& summary);
std::vector<double> numbers_of(const Summary& summary, const SummaryRow& row);
std::vector<std::string> cells_of(const Summary& summary, const SummaryRow& row);

/// In columns, the first aligned left and the others right.
std::string aligned(const TextTable& table);

/// As lines of a paragraph.
std::string wrapped(const std::string& text);

/// Each as a paragraph of its own.
std::string listed_warnings(const std::vector<std::string>& warnings);

}  // namespace credence::detail
