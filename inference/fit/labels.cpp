#include <algorithm>
#include <credence/inference/fit/labels.hpp>
#include <credence/tensor/runtime/fail.hpp>
#include <iomanip>
#include <sstream>

namespace credence::detail {
namespace {

constexpr std::string_view label_separator = ", ";

bool holds_separator(const std::string& label) {
  return label.find(label_separator) != std::string::npos;
}

std::string difference_between(const Axis& a, const Axis& b) {
  if (a.size() != b.size()) return fmt::format("its size is {} and {}", a.size(), b.size());
  if (a.has_labels() != b.has_labels()) return "only one of them gives it labels";
  const auto [x, y] = std::ranges::mismatch(a.labels(), b.labels());
  return fmt::format("label {} is '{}' and '{}'", x - a.labels().begin(), *x, *y);
}

}  // namespace

Shape sizes_of(const std::vector<Axis>& axes) {
  Shape shape;
  for (const Axis& axis : axes) shape = shape + Shape{axis.size()};
  return shape;
}

void SiteAxes::add(const char* function, const std::string& site, const std::vector<Axis>& axes,
                   const Shape& shape) {
  if (axes.empty()) return;
  if (sizes_of(axes) != shape) {
    fail<ShapeError>(
        "{}: the site '{}' has shape {}, but its axes ('{}') have sizes {}. Give one Axis for each "
        "axis; Axis(name, size) needs no labels.",
        function, site, shape, join(axes, "', '", [](const Axis& axis) { return axis.name(); }),
        sizes_of(axes));
  }
  for (const Axis& axis : axes) {
    const auto& [first, owner] = by_name_.try_emplace(axis.name(), axis, site).first->second;
    if (first == axis) continue;
    fail<ValueError>(
        "{}: the sites '{}' and '{}' share the axis '{}', but {}. Give them the same Axis, or axes "
        "of different names.",
        function, owner, site, axis.name(), difference_between(first, axis));
  }
  by_site_[site] = axes;
}

const std::vector<Axis>& SiteAxes::of(const std::string& site) const {
  static const std::vector<Axis> none;
  const auto found = by_site_.find(site);
  return found == by_site_.end() ? none : found->second;
}

// While only one axis has labels that hold the separator, a name can be split in only one way.
EntryNames::EntryNames(std::string site, Shape shape, std::vector<Axis> axes)
    : site_(std::move(site)),
      shape_(std::move(shape)),
      axes_(std::move(axes)),
      needs_quotes_(std::ranges::count_if(axes_, [](const Axis& axis) {
                      return std::ranges::any_of(axis.labels(), holds_separator);
                    }) > 1) {}

std::vector<std::string> EntryNames::labels(std::int64_t entry) const {
  std::vector<std::string> found(shape_.ndim());
  for (int axis = shape_.ndim() - 1; axis >= 0; --axis) {
    const std::int64_t index = entry % shape_[axis];
    found[axis] = axes_.empty() ? std::to_string(index) : axes_[axis].label(index);
    entry /= shape_[axis];
  }
  return found;
}

std::string EntryNames::operator[](std::int64_t entry) const {
  if (shape_.ndim() == 0) return site_;
  std::vector<std::string> parts = labels(entry);
  for (std::string& label : parts) {
    if (!needs_quotes_ || !(holds_separator(label) || label.starts_with('"'))) continue;
    label = (std::ostringstream() << std::quoted(label)).str();
  }
  return fmt::format("{}[{}]", site_, join(parts, label_separator));
}

}  // namespace credence::detail
