// How reads and writes of variables reach the traces that are active.
#pragma once

#include <credence/autodiff/state/stored_value.hpp>
#include <credence/autodiff/state/variable.hpp>
#include <credence/tensor/program/trace.hpp>
#include <functional>
#include <unordered_map>
#include <vector>

namespace credence::detail {

/// The value of its first operand with the tangent of its second: a variable after a write, which
/// derivatives must still know as that variable.
extern const Primitive reread_p;

/// The context of a tape that watches variables.
class VariableWatcher : public TraceContext {
 public:
  virtual Tensor observe(const Variable& variable, const Tensor& value) = 0;
};

/// Follows the variables that one trace reads and writes, so that they can become its inputs and
/// outputs.
class VariableFrame final : public TraceContext {
 public:
  enum class Kind : std::uint8_t {
    function,  ///< a first read is a new input of the trace
    session,   ///< likewise, for code that is no longer differentiated
    body,      ///< a first read is captured from outside
  };

  /// Attaches itself to the innermost trace.
  explicit VariableFrame(Kind kind);
  ~VariableFrame() override;
  VariableFrame(const VariableFrame&) = delete;
  VariableFrame& operator=(const VariableFrame&) = delete;

  /// The variables that became inputs, in that order.
  const std::vector<Variable>& inputs() const { return inputs_; }
  const std::vector<Variable>& written() const { return written_; }
  /// The last value of each variable that was written.
  Tensors written_values() const;

  /// Gives `variable` the value that it has on entering the trace.
  void bind(const Variable& variable, const Tensor& value) {
    entries_[variable.identity()].first = value;
  }
  Tensor read(const Variable& variable);
  void write(const Variable& variable, const Tensor& value);

  /// Calls `undo` if the innermost function that is being traced fails.
  static void on_failure(std::function<void()> undo);

 private:
  struct Entry {
    std::optional<Tensor> first;
    std::optional<Tensor> last;
  };

  Kind kind_;
  Trace& trace_;
  std::size_t depth_;  // of the traces outside
  int exceptions_;
  std::unordered_map<std::uint64_t, Entry> entries_;
  std::vector<Variable> inputs_;
  std::vector<Variable> written_;
  std::vector<std::function<void()>> undo_;
};

/// While one lives, this thread reads other values in place of some variables, and cannot write
/// those. A function that is traced meanwhile still takes them as inputs, so its program holds
/// none.
class StandIns {
 public:
  /// By the identity of the variable, whose type each must have.
  explicit StandIns(std::unordered_map<std::uint64_t, Tensor> values);
  ~StandIns();
  StandIns(const StandIns&) = delete;
  StandIns& operator=(const StandIns&) = delete;

  struct Found {
    Tensor value;
    std::size_t depth;  ///< of the traces outside
  };
  /// The innermost for `variable` that was made within `least` to `most` traces.
  static std::optional<Found> find(const Variable& variable, std::size_t least, std::size_t most);

 private:
  std::unordered_map<std::uint64_t, Tensor> values_;
  std::vector<std::shared_ptr<TraceLink>> traces_;
  const StandIns* outer_;
};

/// A trace whose program is thrown away, to learn the types of results. Variables are left alone.
class Probe {
 public:
  explicit Probe(std::string name) : trace_(Trace::Kind::body, std::move(name)) {}

  Tensor input(const Type& type) { return trace_.add_input(type); }
  /// Those that have been read.
  const std::vector<Variable>& variables() const { return frame_.inputs(); }
  const std::vector<Variable>& written() const { return frame_.written(); }

 private:
  Trace trace_;
  VariableFrame frame_{VariableFrame::Kind::session};
};

Tensor read_variable(const Variable& variable);
/// `value` must have the variable's type, and belong to no tape.
Operation write_variable(const Variable& variable, const Tensor& value);

/// The same two, but a value that is on an accelerator stays there unless a trace needs it.
StoredValue read_stored(const Variable& variable);
void write_stored(const Variable& variable, const StoredValue& value);

}  // namespace credence::detail
