// One output file of Stan: settings in comments, a header, and rows of numbers.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace credence::detail {

struct StanOutput {
  std::string path;
  /// The first value that the comments give to each name, as in "# thin = 1 (Default)".
  std::map<std::string, std::string, std::less<>> settings;
  std::vector<std::string> columns;
  std::vector<double> values;  ///< row after row
  /// How many rows stand above the comment that ends adaptation.
  std::optional<std::int64_t> adapted_after;
  std::vector<double> inverse_mass;  ///< its diagonal, if the file gives it
  double warmup_seconds = 0;
  double sampling_seconds = 0;
  /// The line, left out of `values`, in the middle of which the file ends.
  std::optional<std::int64_t> cut_line;

  std::int64_t rows() const { return std::ssize(values) / std::ssize(columns); }
  /// Empty if it is not given.
  std::string text(std::string_view setting) const;
  /// An `IoError` unless it is absent, or a number from 0 to `most`.
  std::optional<double> number(std::string_view setting, double most) const;
};

/// A malformed file is an `IoError` that names the line.
StanOutput read_stan_output(const std::string& path);

}  // namespace credence::detail
