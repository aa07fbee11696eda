#include <algorithm>
#include <charconv>
#include <cmath>
#include <credence/inference/fit/axis.hpp>
#include <credence/io/files/encoding.hpp>
#include <credence/tensor/runtime/fail.hpp>
#include <span>
#include <unordered_map>

namespace credence {

using detail::fail;

struct Axis::Contents {
  std::string name;
  std::int64_t size = 0;
  std::vector<std::string> labels;
  std::unordered_map<std::string_view, std::int64_t> positions;  // views of `labels`
  Coding coding;
};

namespace {

std::string valid_axis_name(std::string name) {
  if (name.empty()) fail<ValueError>("Axis: an axis needs a name.");
  detail::require_utf8(name, "Axis: the name");
  return name;
}

}  // namespace

Axis::Axis(std::string name, std::vector<std::string> labels) {
  const auto made = std::make_shared<Contents>();
  made->name = valid_axis_name(std::move(name));
  made->size = std::ssize(labels);
  made->labels = std::move(labels);
  made->positions.reserve(made->labels.size());
  for (std::int64_t i = 0; i < made->size; ++i) {
    const std::string& label = made->labels[i];
    if (label.empty()) {
      fail<ValueError>("Axis: label {} of '{}' is empty, but each position needs a label.", i,
                       made->name);
    }
    detail::require_utf8(label, fmt::format("Axis: label {} of '{}'", i, made->name));
    if (const auto [first, is_new] = made->positions.emplace(label, i); !is_new) {
      fail<ValueError>(
          "Axis: '{}' has the label '{}' twice, at {} and {}, but labels must be distinct. For a "
          "column of a table, give the levels of its factor.",
          made->name, label, first->second, i);
    }
  }
  contents_ = made;
}

Axis::Axis(std::string name, std::int64_t size)
    : contents_(std::make_shared<Contents>(Contents{valid_axis_name(std::move(name)), size})) {
  if (size < 0) {
    fail<ValueError>("Axis: the size of '{}' is {}, but must be at least 0.", this->name(), size);
  }
}

const std::string& Axis::name() const { return contents_->name; }
std::int64_t Axis::size() const { return contents_->size; }
const std::vector<std::string>& Axis::labels() const { return contents_->labels; }
const Coding& Axis::coding() const { return contents_->coding; }

Axis Axis::with_coding(Coding coding) const {
  for (const auto& [phrase, numbers] : coding) {
    detail::require_utf8(phrase, fmt::format("Axis: the coding of '{}'", name()));
    if (std::ranges::all_of(numbers, [](double x) { return std::isfinite(x); })) continue;
    fail<ValueError>("Axis: the numbers of '{}' in the coding of '{}' must be finite.", phrase,
                     name());
  }
  const auto made =
      std::make_shared<Contents>(Contents{name(), size(), labels(), {}, std::move(coding)});
  for (std::int64_t i = 0; i < std::ssize(made->labels); ++i) {
    made->positions.emplace(made->labels[i], i);
  }
  Axis coded = *this;
  coded.contents_ = made;
  return coded;
}

std::string Axis::label(std::int64_t position) const {
  if (position < 0 || position >= size()) {
    fail<ValueError>("Axis: '{}' has size {}, so there is no position {}.", name(), size(),
                     position);
  }
  return has_labels() ? labels()[position] : std::to_string(position);
}

std::optional<std::int64_t> Axis::find(std::string_view label) const {
  if (has_labels()) {
    const auto found = contents_->positions.find(label);
    return found == contents_->positions.end() ? std::nullopt : std::optional(found->second);
  }
  std::int64_t number = -1;
  std::from_chars(label.data(), label.data() + label.size(), number);
  if (number < 0 || number >= size() || std::to_string(number) != label) return std::nullopt;
  return number;
}

std::int64_t Axis::position(std::string_view label) const {
  if (const std::optional<std::int64_t> found = find(label)) return *found;
  if (!has_labels()) {
    fail<ValueError>("The axis '{}' has no label '{}'. It has {} positions, counted from 0.",
                     name(), label, size());
  }
  const auto shown = std::span(labels()).first(std::min<std::size_t>(labels().size(), 8));
  fail<ValueError>("The axis '{}' has no label '{}'. Its {} labels are '{}'{}", name(), label,
                   size(), detail::join(shown, "', '"), std::ssize(shown) < size() ? ", ..." : ".");
}

bool Axis::operator==(const Axis& other) const {
  return contents_ == other.contents_ ||
         (name() == other.name() && size() == other.size() && labels() == other.labels());
}

}  // namespace credence
