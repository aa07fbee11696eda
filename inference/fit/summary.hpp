#pragma once

#include <credence/io/table/table.hpp>
#include <iosfwd>
#include <string>
#include <string_view>
#include <vector>

namespace credence {

/// Further columns for a summary.
struct SummaryOptions {
  /// In place of 5%, 50% and 95%. The column for 0.025 is "2.5%".
  std::vector<double> quantiles{};
  /// The masses of highest-density intervals. The columns for 0.9 are "hdi90_low" and "hdi90_high".
  std::vector<double> hdi{};
  /// Thresholds, for the probability of lying above or below each: "P(>0)" and "P(<0)".
  std::vector<double> above{};
  std::vector<double> below{};
};

/// The estimates and diagnostics for one number. Those that are undefined are NaN.
struct SummaryRow {
  std::string name;  ///< such as "theta[0]", counted from 0, or with labels "b[age]"
  double mean = 0;
  double sd = 0;
  double q05 = 0;
  double median = 0;
  double q95 = 0;
  double mcse = 0;  ///< of the mean
  double ess_bulk = 0;
  double ess_tail = 0;
  double rhat = 0;
  std::string site{};
  std::vector<std::string> labels{};  ///< for each axis of the site, its label or index
  std::vector<double> chosen{};       ///< one for each of `Summary::chosen`
};

struct Summary {
  std::vector<SummaryRow> rows;
  /// Each reason not to trust the draws, with what to try. A healthy fit has none.
  std::vector<std::string> warnings;
  /// Where the modes are and what each weighs, if there are several.
  std::string modes;
  /// The names of the columns that `SummaryOptions` asked for, quantiles first.
  std::vector<std::string> chosen{};
  bool has_chosen_quantiles = false;

  /// The row of that name, or a `ValueError`.
  const SummaryRow& operator[](std::string_view name) const;
  /// The number in that row and column of `to_table`, or a `ValueError`.
  double at(std::string_view row, std::string_view column) const;
};

/// A column "name", one "site", one of labels for each axis ("label_1" and so on), and then those
/// of `to_string`.
Table to_table(const Summary& summary);

/// The modes if there are several, a table of the rows, and then the warnings.
std::string to_string(const Summary& summary);

/// Prints `to_string(summary)`.
std::ostream& operator<<(std::ostream& out, const Summary& summary);

}  // namespace credence
