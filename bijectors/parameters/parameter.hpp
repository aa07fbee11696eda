// The parameters of bijectors and distributions.
#pragma once

#include <array>
#include <concepts>
#include <credence/autodiff/state/variable.hpp>
#include <credence/bijectors/parameters/constraint.hpp>
#include <credence/tensor/tensor.hpp>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

namespace credence {

/// What a bijector or distribution takes as a parameter: a number or a tensor, which is fixed, or a
/// `Variable`, a `TransformedVariable` or the result of `deferred`, which is read at each use.
class Parameter {
 public:
  Parameter(Tensor value) : value_(std::move(value)) {}
  template <Scalar T>
  Parameter(T value) : value_(value) {}
  Parameter(const Variable& variable);
  /// Calls `read`, which may read `variables`, at each use.
  Parameter(std::function<Tensor()> read, std::vector<Variable> variables);

  const Shape& shape() const { return value_.shape(); }
  DType dtype() const { return value_.dtype(); }
  bool is_weak() const { return value_.is_weak(); }
  /// The variables that it is computed from.
  const std::vector<Variable>& variables() const { return variables_; }
  bool is_fixed() const { return read_ == nullptr; }

  Tensor read() const { return is_fixed() ? value_ : (*read_)(); }
  /// The parameter whose value is `f` of this one's.
  Parameter map(std::function<Tensor(const Tensor&)> f) const;

 private:
  Tensor value_;  // only its type means anything, unless the parameter is fixed
  std::shared_ptr<const std::function<Tensor()>> read_;
  std::vector<Variable> variables_;
};

/// The parameter `f(sources...)`, computed at each use. The sources are variables or other
/// parameters.
template <class F, std::convertible_to<Parameter>... Sources>
Parameter deferred(F f, const Sources&... sources) {
  const std::array<Parameter, sizeof...(Sources)> parameters{sources...};
  std::vector<Variable> variables;
  for (const Parameter& each : parameters) {
    variables.insert(variables.end(), each.variables().begin(), each.variables().end());
  }
  const auto read = [f, parameters] {
    return std::apply([&](const auto&... each) -> Tensor { return f(each.read()...); }, parameters);
  };
  return {read, std::move(variables)};
}

/// A parameter that a base class validates, converts and keeps.
struct NamedParameter {
  std::string name;
  Parameter value;
  Constraint constraint = Constraint::finite;
  int event_ndims = 0;  ///< how many of its last axes belong to one member of the batch
};

/// A rule that ties the parameter `name` to the parameter `other`.
struct ParameterRule {
  std::string name;
  std::string other;
  std::function<Tensor(const Tensor& value, const Tensor& other)> holds;
  std::string rule;  ///< completes "... is -2, but must "
};

namespace detail {

/// The rule that the parameter "high" exceeds "low".
ParameterRule high_above_low();

/// The parameters of one object, in a common floating dtype.
class ParameterSet {
 public:
  /// `owner` names the object in messages. `dtype`, if given, joins the parameters' own.
  ParameterSet(std::string owner, std::vector<NamedParameter> parameters, Shape batch_shape = {},
               std::optional<DType> dtype = std::nullopt);

  void require(const ParameterRule& rule);

  const Shape& batch_shape() const { return batch_shape_; }
  /// None if there are only C++ numbers and integers, which follow the dtype of what they meet.
  std::optional<DType> dtype() const { return dtype_; }

  std::vector<Variable> variables() const;

  std::vector<std::string> names() const;
  bool contains(std::string_view name) const;
  Tensor read(std::string_view name) const { return read(position_of(name)); }
  Tensor read(std::size_t position) const;
  template <std::size_t N>
  std::array<Tensor, N> first() const {
    std::array<Tensor, N> values;
    for (std::size_t i = 0; i < N; ++i) values[i] = read(i);
    return values;
  }

  /// `result`, with NaN wherever a member of the batch has an invalid parameter. Parameters that
  /// are not fixed are checked anew, which throws if their values are known.
  Tensor mark(const Tensor& result, int event_ndims) const;

  /// The most numbers that a parameter has for each member, among those that differ between
  /// members.
  std::int64_t largest_member_size() const;
  /// Whether the parameters' own shapes make up the batch shape.
  bool spans_batch() const;
  using Move = std::function<Tensor(const Tensor& value, int event_ndims)>;
  /// The same parameters, for the batch of this shape into which `move` rearranges the members.
  ParameterSet moved(const Move& move, Shape batch_shape) const;

 private:
  Validity current_validity() const;
  std::size_t position_of(std::string_view name) const;
  bool is_fixed() const;
  /// Whether the values can be checked while the owner is being built.
  bool is_checkable() const;
  void check_constraints(Validity& validity) const;
  void check_rule(const ParameterRule& rule, Validity& validity) const;

  std::string owner_;
  std::vector<NamedParameter> parameters_;
  Shape batch_shape_;
  std::optional<DType> dtype_;
  Validity validity_;                 // if all are fixed
  std::vector<ParameterRule> rules_;  // otherwise
};

}  // namespace detail
}  // namespace credence
