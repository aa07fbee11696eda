#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace credence {

/// What gives a site's entries their meaning, beyond their labels: phrases such as "the formula y ~
/// x", each with any numbers that belong to it, such as a spline's knots.
using Coding = std::map<std::string, std::vector<double>>;

/// A named axis of a site, with a label for each position. It is immutable, and copies are cheap.
class Axis {
 public:
  /// The name and each label must be UTF-8 and not empty, and no label may occur twice.
  Axis(std::string name, std::vector<std::string> labels);
  /// An axis without labels, whose positions are counted from 0.
  Axis(std::string name, std::int64_t size);

  const std::string& name() const;
  std::int64_t size() const;
  bool has_labels() const { return !labels().empty(); }
  const std::vector<std::string>& labels() const;
  /// The label at `position`, or on an axis without labels that number as text.
  std::string label(std::int64_t position) const;

  /// The position of `label`, if it has one.
  std::optional<std::int64_t> find(std::string_view label) const;
  /// The position of `label`, or a `ValueError` that lists some of the labels.
  std::int64_t position(std::string_view label) const;

  /// This axis with a coding. A fit keeps it, and is refused by a model whose axis has another.
  Axis with_coding(Coding coding) const;
  const Coding& coding() const;

  /// Whether the names, sizes and labels are all the same.
  bool operator==(const Axis& other) const;

 private:
  struct Contents;
  std::shared_ptr<const Contents> contents_;
};

}  // namespace credence
