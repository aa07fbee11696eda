#pragma once

#include <credence/inference/fit/fit.hpp>
#include <initializer_list>
#include <string>
#include <vector>

namespace credence {

struct StanCsvOptions {
  /// Whether to take the draws of a run that was cut short, or is still going. Each chain is then
  /// cut to the length of the shortest.
  bool allow_unfinished = false;
};

/// The draws in Stan's output files, one for each chain, without any warmup. A file that is
/// malformed, unfinished or from another model than the first is an `IoError`.
Fit read_stan_csv(const std::vector<std::string>& paths, const StanCsvOptions& options = {});
Fit read_stan_csv(std::initializer_list<std::string> paths, const StanCsvOptions& options = {});

/// From one file, or from all the .csv files in a folder.
Fit read_stan_csv(const std::string& path, const StanCsvOptions& options = {});

}  // namespace credence
