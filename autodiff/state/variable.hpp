#pragma once

#include <credence/autodiff/compiler_check.hpp>
#include <credence/tensor/tensor.hpp>
#include <credence/tensor/trees/tensor_map.hpp>
#include <cstdint>
#include <memory>
#include <optional>
#include <source_location>
#include <string>
#include <utility>
#include <vector>

namespace credence {

namespace detail {
struct VariableState;
struct OperationToken;
}  // namespace detail

/// Effects that were recorded in a `Graph`, which happen when a session runs this. Outside a graph
/// they have happened already, and there is nothing to run.
class Operation {
 public:
  Operation() = default;

  const std::string& name() const { return name_; }

 private:
  friend struct detail::OperationToken;

  std::string name_ = "unnamed";
  std::optional<Tensor> token_;
};

struct VariableOptions {
  std::string name = "variable";
  bool trainable = true;  ///< whether tapes watch it and models list it; only if it is floating
};

/// A tensor of fixed shape and dtype whose value can be replaced. Copies share it. In a traced
/// function, reads and writes keep their order, and writes take effect when a call succeeds. One
/// that is made under a `Graph` has a value only in each session.
class Variable {
 public:
  /// Making one inside a traced function is a `GraphError`.
  explicit Variable(const Tensor& initial_value, VariableOptions options = {},
                    std::source_location where = std::source_location::current());

  const std::string& name() const;
  const Shape& shape() const;
  DType dtype() const;
  bool trainable() const;
  /// The same for copies, and for no other variable.
  std::uint64_t identity() const;

  /// Its value now.
  Tensor read() const;
  operator Tensor() const { return read(); }

  /// `value` must have its shape, or be a scalar. No derivative passes through an assignment.
  Operation assign(const Tensor& value) const;
  Operation assign_add(const Tensor& change) const;
  Operation assign_sub(const Tensor& change) const;

  detail::VariableState& state() const { return *state_; }

 private:
  std::shared_ptr<detail::VariableState> state_;
};

/// A base class for whatever is made of variables, and lists them.
class VariableOwner {
 public:
  using NamedVariables = std::vector<std::pair<std::string, Variable>>;

  /// Each once, in the order in which they were added.
  const std::vector<Variable>& variables() const { return variables_; }
  std::vector<Variable> trainable_variables() const;
  /// Each under its own name. One that repeats gets a number, as in "scale_1".
  NamedVariables named_variables() const;
  /// The values of the trainable ones under those names, as `nn::call_with` takes them.
  TensorMap weights() const { return weights_among(named_variables()); }

 protected:
  static TensorMap weights_among(const NamedVariables& variables);

  /// Makes a variable, and lists it.
  Variable add_variable(const std::string& name, const Tensor& initial_value, bool trainable = true,
                        std::source_location where = std::source_location::current());
  /// Lists the variables of a part.
  void add_variables(const std::vector<Variable>& variables);

 private:
  std::vector<Variable> variables_;
};

}  // namespace credence
