#include <algorithm>
#include <cmath>
#include <credence/stats/likelihood/chart.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/runtime/fail.hpp>
#include <credence/tensor/types/dimensions.hpp>

namespace credence::detail::mle {
namespace {

enum class Tie : std::uint8_t { none, simplex, sphere, symmetric, triangular, whole };

// The position of the largest element in the row of element `i`.
std::int64_t pivot_for(const Values& values, std::int64_t width, std::int64_t i) {
  const auto row = values.begin() + (i - (i % width));
  const auto by_size = [](double a, double b) { return std::abs(a) < std::abs(b); };
  return std::max_element(row, row + width, by_size) - values.begin();
}

Tie tie_of(const stats::ParametricFamily& family, const TensorMap& start, const std::string& name) {
  const Tensor& value = start[name];
  const Values values = value.to_vector<double>();
  const auto can_move = [&](std::initializer_list<std::int64_t> elements, double distance) {
    for (const double step : {distance, -distance}) {
      Values moved = values;
      for (const std::int64_t i : elements) moved[i] += step;
      TensorMap parameters = start;
      parameters.set(name, tensor(moved, value.shape()));
      try {
        family(parameters);
        return true;
      } catch (const ValueError&) {
        continue;
      }
    }
    return false;
  };
  const auto lies_in = [&](const Support& set) { return all(set.contains(value)).item<bool>(); };
  const std::int64_t width = value.ndim() == 0 ? 1 : value.shape(-1);
  if (value.ndim() > 0 && !can_move({pivot_for(values, width, 0)}, 0.01)) {
    const bool sum_is_kept = lies_in(Support::simplex());
    // A corner of the simplex is a unit vector too, but only a unit vector can be negated.
    if (lies_in(Support::unit_sphere()) &&
        (!sum_is_kept || can_move({pivot_for(values, width, 0)}, 2))) {
      return Tie::sphere;
    }
    if (sum_is_kept) return Tie::simplex;
  }
  if (value.ndim() > 1 && width > 1 && value.shape(-2) == width) {
    const double size =
        0.01 * std::sqrt(std::abs(values[0])) * std::sqrt(std::abs(values[width + 1]));
    if (!can_move({1}, size)) {
      if (can_move({width}, size)) return Tie::triangular;
      if (can_move({1, width}, size)) return Tie::symmetric;
    }
  }
  return !can_move({0}, 0.25) && can_move({0}, 1) ? Tie::whole : Tie::none;
}

// How all elements move with element `i`, or nothing if it follows from the others.
std::optional<Values> direction_of(Tie tie, const Values& values, std::int64_t width,
                                   std::int64_t i) {
  Values direction(values.size());
  direction[i] = 1;
  if (tie == Tie::simplex || tie == Tie::sphere) {
    const std::int64_t pivot = pivot_for(values, width, i);
    if (pivot == i) return std::nullopt;
    if (tie == Tie::simplex) direction[pivot] = -1;
    return direction;
  }
  const std::int64_t below = (i / width % width) - (i % width);
  if (below < 0) return std::nullopt;
  if (tie == Tie::symmetric) direction[i - (below * (width - 1))] = 1;
  return direction;
}

}  // namespace

Chart::Chart(const char* function, const stats::ParametricFamily& family, const TensorMap& start,
             TensorMap fixed)
    : fixed_(std::move(fixed)) {
  for (const auto& [name, value] : start) {
    if (fixed_.contains(name)) continue;
    if (value.size() == 0) {
      fail<ShapeError>("{}: the start of '{}' has no elements.", function, name);
    }
    const Tie tie = tie_of(family, start, name);
    if (tie == Tie::whole) {
      fail<TypeError>("{}: '{}' must be a whole number, so it cannot be fitted. Give it in fixed.",
                      function, name);
    }
    const Values values = value.to_vector<double>();
    Values coordinates;
    std::vector<Values> directions;
    for (std::int64_t i = 0; i < value.size(); ++i) {
      if (tie != Tie::none) {
        std::optional<Values> direction = direction_of(tie, values, value.shape(-1), i);
        if (!direction) continue;
        directions.push_back(std::move(*direction));
      }
      coordinates.push_back(values[i]);
      owners_.push_back(name);
      labels_.push_back(name + index_text(value.shape(), i));
    }
    if (coordinates.empty()) {
      fail<ValueError>("{}: '{}' has only one valid value. Give it in fixed.", function, name);
    }
    Block block{name,         value.shape(), std::ssize(start_), std::ssize(coordinates),
                std::nullopt, 0.0,           tie == Tie::sphere};
    if (tie != Tie::none) block.basis = transpose(tensor(directions));
    if (tie == Tie::simplex || tie == Tie::sphere) {
      block.origin = tensor(values) - matmul(*block.basis, tensor(coordinates));
      if (tie == Tie::simplex) block.origin = round(block.origin);
    }
    blocks_.push_back(std::move(block));
    start_.insert(start_.end(), coordinates.begin(), coordinates.end());
  }
}

TensorMap Chart::parameters(const Tensor& z) const {
  TensorMap all = fixed_;
  for (const Block& block : blocks_) {
    const Tensor own = slice(z, block.first, block.first + block.count);
    const Tensor value =
        reshape(block.basis ? block.origin + matmul(*block.basis, own) : own, block.shape);
    all.set(block.name,
            block.is_normalized ? value / expand_dims(sqrt(sum(square(value), -1)), -1) : value);
  }
  return all;
}

std::vector<std::string> Chart::names() const {
  std::vector<std::string> all;
  for (const Block& block : blocks_) all.push_back(block.name);
  return all;
}

}  // namespace credence::detail::mle
