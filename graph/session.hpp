#pragma once

#include <credence/autodiff/gradient_check.hpp>
#include <credence/compiler/backend.hpp>
#include <credence/compiler/devices.hpp>
#include <credence/graph/graph.hpp>
#include <initializer_list>
#include <memory>
#include <utility>
#include <variant>
#include <vector>

namespace credence {

/// A tensor gives its value, a variable its value after the run, and an operation an empty tensor.
using Fetch = std::variant<Tensor, Variable, Operation>;

/// Values for placeholders, or in place of any other tensors of the graph.
using Feeds = std::vector<std::pair<Tensor, Tensor>>;

struct SessionOptions {
  Backend backend = Backend::automatic;
  int cache_size = 64;  ///< how many sets of fetches and fed shapes keep their programs
  Placement placement{};
};

/// Runs parts of a graph, which may go on growing, and holds its own values of the graph's
/// variables. Copies share those. Runs from several threads take turns.
class Session {
 public:
  explicit Session(Graph graph, const SessionOptions& options = {});

  /// Runs only what the fetches need, in the order in which it was recorded. A run that fails
  /// changes no variable.
  std::vector<Tensor> run(const std::vector<Fetch>& fetches, const Feeds& feeds = {}) const;
  std::vector<Tensor> run(std::initializer_list<Fetch> fetches, const Feeds& feeds = {}) const;
  Tensor run(const Tensor& fetch, const Feeds& feeds = {}) const;
  Tensor run(const Variable& fetch) const;
  void run(const Operation& fetch, const Feeds& feeds = {}) const;

  /// Gives its initial value to each variable that has no value yet, and leaves the others alone.
  void initialize() const;
  /// Sets this session's value of a variable, without adding to the graph.
  void assign(const Variable& variable, const Tensor& value) const;

  /// Makes it the session that `eval` uses on this thread.
  ScopeHandle as_default() const;
  const Graph& graph() const;

 private:
  class State;
  std::shared_ptr<State> state_;
};

/// `run` in this thread's default session. A tensor that has a value is returned as it is.
Tensor eval(const Tensor& fetch, const Feeds& feeds = {});

/// `check_gradient` for the tensor `y` of a graph, in its tensor `x` at the value `at`. It needs no
/// session, adds nothing to the graph, and takes variables at their initial values.
GradientCheck check_gradient(const Tensor& y, const Tensor& x, const Tensor& at,
                             const Feeds& feeds = {}, const GradientCheckOptions& options = {});
/// The same in a variable, through every read of it.
GradientCheck check_gradient(const Tensor& y, const Variable& x, const Tensor& at,
                             const Feeds& feeds = {}, const GradientCheckOptions& options = {});

}  // namespace credence
