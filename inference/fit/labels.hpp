// The axes of several sites together, and the names that they give to entries.
#pragma once

#include <credence/inference/fit/axis.hpp>
#include <credence/tensor/types/shape.hpp>
#include <map>
#include <string>
#include <vector>

namespace credence::detail {

Shape sizes_of(const std::vector<Axis>& axes);

/// The axes of the sites of one model or fit.
class SiteAxes {
 public:
  /// Throws, in the name of `function`, unless `axes` is empty or fits `shape`, and agrees with
  /// each earlier axis of the same name.
  void add(const char* function, const std::string& site, const std::vector<Axis>& axes,
           const Shape& shape);
  /// Empty for a site that has none.
  const std::vector<Axis>& of(const std::string& site) const;

 private:
  std::map<std::string, std::vector<Axis>> by_site_;
  std::map<std::string, std::pair<Axis, std::string>> by_name_;  // with the first site to have it
};

/// Names each entry of a site, as "theta[0]" or "effect[Cork, slope]". No two are the same.
class EntryNames {
 public:
  EntryNames(std::string site, Shape shape, std::vector<Axis> axes);

  /// For each axis, the label or else the index of entry number `entry`.
  std::vector<std::string> labels(std::int64_t entry) const;
  std::string operator[](std::int64_t entry) const;

 private:
  std::string site_;
  Shape shape_;
  std::vector<Axis> axes_;
  bool needs_quotes_;
};

}  // namespace credence::detail
