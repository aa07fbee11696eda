// netCDF-4 files of groups of arrays, as xarray reads them.
#pragma once

#include <credence/tensor/tensor.hpp>
#include <map>
#include <string>
#include <vector>

namespace credence::detail {

using NetcdfAttributes = std::map<std::string, std::string>;

struct NetcdfDimension {
  std::string name;
  /// Its coordinates: the labels, or else the numbers, or else 0, 1 and so on.
  std::vector<std::string> labels{};
  std::vector<std::int64_t> numbers{};
};

struct NetcdfVariable {
  std::string name;
  Tensor values;
  std::vector<NetcdfDimension> dimensions;  ///< in a group, those of one name must be the same
  NetcdfAttributes attributes{};
};

struct NetcdfGroup {
  std::string name;
  std::vector<NetcdfVariable> variables{};
  NetcdfAttributes attributes{};
};

/// `text` with an underscore for each character that a netCDF name cannot have there.
std::string netcdf_name(const std::string& text);

/// Throws an `IoError` that says what to install, unless libnetcdf can be used.
void require_netcdf();

/// Leaves out empty groups, and replaces the file whole or not at all.
void write_netcdf_groups(const std::string& path, const std::vector<NetcdfGroup>& groups);

}  // namespace credence::detail
