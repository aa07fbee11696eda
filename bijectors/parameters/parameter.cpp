#include <algorithm>
#include <credence/autodiff/state/variable_frame.hpp>
#include <credence/autodiff/state/variable_state.hpp>
#include <credence/bijectors/parameters/parameter.hpp>
#include <credence/tensor/comparison.hpp>
#include <credence/tensor/program/primitives.hpp>
#include <credence/tensor/runtime/fail.hpp>
#include <credence/tensor/types/dimensions.hpp>
#include <credence/tensor/types/promotion.hpp>

namespace credence {

Parameter::Parameter(const Variable& variable)
    : Parameter([variable] { return variable.read(); }, {variable}) {}

Parameter::Parameter(std::function<Tensor()> read, std::vector<Variable> variables)
    : read_(std::make_shared<std::function<Tensor()>>(std::move(read))),
      variables_(std::move(variables)) {
  detail::Probe probe("deferred");
  value_ = probe.input(detail::type_of((*read_)()));
}

Parameter Parameter::map(std::function<Tensor(const Tensor&)> f) const {
  return is_fixed() ? Parameter(f(value_)) : deferred(std::move(f), *this);
}

ParameterRule detail::high_above_low() {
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
  for (const auto& [name, value, constraint, event_ndims] : parameters_) {
    if (value.shape().ndim() < event_ndims) {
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
  for (NamedParameter& each : parameters_) {
    if (each.value.dtype() == dtype_) continue;
    each.value = each.value.map([common = dtype_](const Tensor& x) {
      return common ? promote(x, *common) : cast(x, DType::float64, true);
    });
  }
  Validity passing;
  if (is_checkable()) check_constraints(is_fixed() ? validity_ : passing);
}

bool ParameterSet::is_fixed() const {
  return std::ranges::all_of(parameters_,
                             [](const NamedParameter& each) { return each.value.is_fixed(); });
}

bool ParameterSet::is_checkable() const {
  const auto in_graph = [](const Variable& variable) { return variable.state().in_graph; };
  return is_fixed() || (symbolic_trace() == nullptr && std::ranges::none_of(variables(), in_graph));
}

void ParameterSet::check_constraints(Validity& validity) const {
  for (const auto& [name, value, constraint, event_ndims] : parameters_) {
    validity.require(constraint, value.read(), owner_ + ": " + name, event_ndims);
  }
}

void ParameterSet::check_rule(const ParameterRule& rule, Validity& validity) const {
  const Tensor value = read(rule.name);
  validity.require(rule.holds(value, read(rule.other)), value, owner_ + ": " + rule.name,
                   "must " + rule.rule, parameters_[position_of(rule.name)].event_ndims);
}

void ParameterSet::require(const ParameterRule& rule) {
  if (is_fixed()) return check_rule(rule, validity_);
  rules_.push_back(rule);
  Validity passing;
  if (is_checkable()) check_rule(rule, passing);
}

std::vector<Variable> ParameterSet::variables() const {
  std::vector<Variable> all;
  for (const NamedParameter& each : parameters_) {
    all.insert(all.end(), each.value.variables().begin(), each.value.variables().end());
  }
  return all;
}

std::vector<std::string> ParameterSet::names() const {
  std::vector<std::string> all;
  for (const NamedParameter& each : parameters_) all.push_back(each.name);
  return all;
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

Validity ParameterSet::current_validity() const {
  if (is_fixed()) return validity_;
  Validity now;
  check_constraints(now);
  for (const ParameterRule& rule : rules_) check_rule(rule, now);
  return now;
}

Tensor ParameterSet::mark(const Tensor& result, int event_ndims) const {
  return current_validity().mark(result, event_ndims);
}

std::int64_t ParameterSet::largest_member_size() const {
  std::int64_t largest = 0;
  for (const auto& [name, value, constraint, event_ndims] : parameters_) {
    const Shape member = value.shape().last(event_ndims);
    if (value.shape().ndim() > event_ndims && !has_symbol(member)) {
      largest = std::max(largest, member.element_count());
    }
  }
  return largest;
}

bool ParameterSet::spans_batch() const {
  Shape own;
  for (const NamedParameter& each : parameters_) {
    own = broadcast_shapes(own, drop_last(each.value.shape(), each.event_ndims));
  }
  return own == batch_shape_;
}

ParameterSet ParameterSet::moved(const Move& move, Shape batch_shape) const {
  ParameterSet result = *this;
  for (NamedParameter& each : result.parameters_) {
    each.value = each.value.map(
        [move, ndims = each.event_ndims](const Tensor& value) { return move(value, ndims); });
  }
  result.batch_shape_ = std::move(batch_shape);
  result.validity_ = validity_.moved([&](const Tensor& valid) { return move(valid, 0); });
  return result;
}

}  // namespace detail
}  // namespace credence
