// The parameters of bijectors and distributions.
#pragma once

#include <array>
#include <credence/bijectors/constraint.hpp>
#include <credence/tensor/tensor.hpp>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace credence {

/// What a bijector or distribution takes as a parameter: a number or a tensor.
class Parameter {
 public:
  Parameter(Tensor value) : value_(std::move(value)) {}
  template <Scalar T>
  Parameter(T value) : value_(value) {}

  const Shape& shape() const { return value_.shape(); }
  Tensor read() const { return value_; }
  /// The parameter whose value is `f` of this one's.
  Parameter map(const std::function<Tensor(const Tensor&)>& f) const { return f(value_); }

 private:
  Tensor value_;
};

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

/// The rule that the parameter "high" exceeds "low".
ParameterRule high_above_low();

namespace detail {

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

  bool contains(std::string_view name) const;
  Tensor read(std::string_view name) const { return read(position_of(name)); }
  Tensor read(std::size_t position) const;
  template <std::size_t N>
  std::array<Tensor, N> first() const {
    std::array<Tensor, N> values;
    for (std::size_t i = 0; i < N; ++i) values[i] = read(i);
    return values;
  }

  /// `result`, with NaN wherever a member of the batch has an invalid parameter.
  Tensor mark(const Tensor& result, int event_ndims) const;

 private:
  std::size_t position_of(std::string_view name) const;

  std::string owner_;
  std::vector<NamedParameter> parameters_;
  Shape batch_shape_;
  std::optional<DType> dtype_;
  Validity validity_;
};

}  // namespace detail
}  // namespace credence
