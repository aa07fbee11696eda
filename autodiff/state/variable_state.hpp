#pragma once

#include <credence/autodiff/state/stored_value.hpp>
#include <credence/autodiff/state/variable.hpp>
#include <credence/autodiff/state/write_lock.hpp>
#include <credence/tensor/types/storage.hpp>
#include <mutex>

namespace credence::detail {

class GraphState;

struct VariableState {
  std::string name;
  Type type;
  bool trainable = true;
  std::uint64_t identity = 0;
  bool is_key = false;       ///< each use moves it on, so replicas may share it
  bool is_optional = false;  ///< files list it apart, and one that lacks it means zeros

  bool in_graph = false;
  std::weak_ptr<GraphState> graph;
  int initializer = -1;  ///< the node of the graph that assigns its initial value

  std::mutex mutex;
  StoredValue value;  ///< unless it is in a graph
  Lockable shared;
};

/// Locks `variables`, if their values are about to be read and replaced here and now.
void lock_variables(WriteLock& lock, std::vector<Variable> variables);

/// A number that no other variable or optimizer has.
std::uint64_t new_identity();

/// Throws the `GraphError` for making `variable` while a function is being traced, if one is.
/// `maker` is what should have been built outside.
void require_untraced(const std::string& variable, const std::string& maker,
                      const std::source_location& where);

/// `value` with the shape and dtype of `variable`.
Tensor fit_to_variable(const char* function, const Variable& variable, const Tensor& value);

}  // namespace credence::detail
