#include <algorithm>
#include <credence/bijectors/parameter.hpp>
#include <credence/tensor/comparison.hpp>
#include <credence/tensor/detail/dimensions.hpp>
#include <credence/tensor/detail/fail.hpp>
#include <credence/tensor/detail/primitives.hpp>
#include <credence/tensor/detail/promotion.hpp>

namespace credence {

ParameterRule high_above_low() {
  return {"high", "low", [](const Tensor& high, const Tensor& low) { return high > low; },
          "be greater than low."};
}

namespace detail {

ParameterSet::ParameterSet(std::string owner, std::vector<NamedParameter> parameters,
                           Shape batch_shape, std::optional<DType> dtype)
    : owner_(std::move(owner)),
      parameters_(std::move(parameters)),
      batch_shape_(std::move(batch_shape)),
      dtype_(dtype) {
  for (const auto& [name, parameter, constraint, event_ndims] : parameters_) {
    const Tensor value = parameter.read();
    if (value.ndim() < event_ndims) {
      fail<ShapeError>("{}: {} has shape {}, but must have at least {} axes.", owner_, name,
                       value.shape(), event_ndims);
    }
    const std::optional<Shape> batch =
        try_broadcast(batch_shape_, drop_last(value.shape(), event_ndims));
    if (!batch) {
      fail<ShapeError>(
          "{}: {} has shape {}, which does not broadcast with {}, the batch shape of the "
          "arguments before it.",
          owner_, name, value.shape(), batch_shape_);
    }
    batch_shape_ = *batch;
    if (is_floating(value.dtype()) && !value.is_weak()) {
      dtype_ = promote_types(dtype_.value_or(DType::float32), value.dtype());
    }
  }
  for (auto& [name, parameter, constraint, event_ndims] : parameters_) {
    parameter = parameter.map([common = dtype_](const Tensor& x) {
      return common ? promote(x, *common) : cast(x, DType::float64, true);
    });
    validity_.require(constraint, parameter.read(), owner_ + ": " + name, event_ndims);
  }
}

void ParameterSet::require(const ParameterRule& rule) {
  const Tensor value = read(rule.name);
  validity_.require(rule.holds(value, read(rule.other)), value, owner_ + ": " + rule.name,
                    "must " + rule.rule, parameters_[position_of(rule.name)].event_ndims);
}

bool ParameterSet::contains(std::string_view name) const {
  return std::ranges::count(parameters_, name, &NamedParameter::name) > 0;
}

std::size_t ParameterSet::position_of(std::string_view name) const {
  const auto found = std::ranges::find(parameters_, name, &NamedParameter::name);
  if (found == parameters_.end()) {
    fail<ValueError>("{} has no parameter '{}'. Its parameters are: {}.", owner_, name,
                     join(parameters_, ", ", [](const auto& each) { return each.name; }));
  }
  return found - parameters_.begin();
}

Tensor ParameterSet::read(std::size_t position) const {
  if (position >= parameters_.size()) {
    fail<ValueError>("{} has only {} parameters.", owner_, parameters_.size());
  }
  return parameters_[position].value.read();
}

Tensor ParameterSet::mark(const Tensor& result, int event_ndims) const {
  return validity_.mark(result, event_ndims);
}

}  // namespace detail
}  // namespace credence
