// A driver is a solver written in C++, such as CVODES, that calls traced functions: its
// subroutines. It is one node of a program, and no pass looks inside it. A subroutine is traced
// when it is first called. Machine code then has it compiled, and the interpreter interprets it.
#pragma once

#include <credence/tensor/program/trace.hpp>
#include <initializer_list>
#include <map>
#include <memory>
#include <mutex>

namespace credence::detail {

/// A program that any number of threads can run on row-major elements.
class Subroutine {
 public:
  virtual ~Subroutine() = default;
  virtual std::size_t workspace_bytes() const = 0;
  virtual void run(const void* const* inputs, void* const* outputs, void* workspace) const = 0;
};

/// A back end's way to make a subroutine of a program, whose constants are all concrete.
using SubroutineMaker = std::unique_ptr<const Subroutine> (*)(const Body&);

/// One run of a driver's node.
struct DriverCall : KernelCall {
  SubroutineMaker make;
};

class Driver {
 public:
  explicit Driver(std::vector<Type> results) : results_(std::move(results)) {}
  virtual ~Driver() = default;

  const std::vector<Type>& results() const { return results_; }
  /// Fills in the results, as a kernel does.
  virtual void run(const DriverCall& call) const = 0;
  const Subroutine& subroutine(int index, SubroutineMaker make) const;

 private:
  virtual Program trace_subroutine(int index) const = 0;

  std::vector<Type> results_;
  mutable std::mutex mutex_;
  mutable std::map<std::pair<int, SubroutineMaker>, std::unique_ptr<const Subroutine>> made_;
};

/// Calls a subroutine, whose first `fixed` inputs are the node's first operands, during one run.
class SubroutineCaller {
 public:
  SubroutineCaller(const DriverCall& call, int index, std::size_t fixed)
      : call_(call), index_(index), fixed_(fixed) {}

  void operator()(std::initializer_list<const void*> arguments, void* const* results);
  void operator()(std::initializer_list<const void*> arguments,
                  std::initializer_list<void*> results) {
    (*this)(arguments, results.begin());
  }

 private:
  const DriverCall& call_;
  int index_;
  std::size_t fixed_;
  const Subroutine* subroutine_ = nullptr;
  std::vector<const void*> inputs_;
  std::shared_ptr<void> workspace_;
};

/// Applies a driver's node, which has no derivative. It is opaque if `called` is, which stands for
/// what its subroutines do.
Tensors drive(const std::string& name, std::shared_ptr<const Driver> driver, const Program& called,
              const Tensors& operands);

/// `f(operands)`, which is neither traced nor compiled unless it comes to run. `f` must own all
/// that it uses.
Tensors call_lazily(const std::string& name, FlatFunction f, std::vector<Type> results,
                    const Program& called, const Tensors& operands);

bool is_lazy_call(const Node& node);
bool is_driver(const Primitive& primitive);
/// The kernel of a driver's node, for a back end that makes the subroutines itself.
void run_driver(const KernelCall& call, SubroutineMaker make);

/// `f(operands)` in this process, and NaN in an export, which cannot hold a driver. It has no
/// derivative.
Tensors unless_exported(const FlatFunction& f, const Tensors& operands);

/// `node` as an export has it.
Node as_exported(Node node);

}  // namespace credence::detail
