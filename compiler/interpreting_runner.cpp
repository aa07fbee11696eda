#include <credence/compiler/runner.hpp>
#include <credence/tensor/program/interpreter.hpp>
#include <cstring>

namespace credence::detail {
namespace {

class InterpretingRunner final : public Runner {
 public:
  InterpretingRunner(const Program& program, int bound_inputs, std::string reason)
      : interpreter_(program),
        types_(program.types_of(program.inputs)),
        bound_(bound_inputs),
        reason_(std::move(reason)) {}

  std::size_t workspace_bytes() const override { return 0; }

  void run(const Frame& frame) const override {
    Tensors inputs;
    for (int i = 0; i < std::ssize(types_); ++i) {
      inputs.push_back(wrap(types_[i], i < bound_ ? frame.bound[i] : frame.inputs[i - bound_], {}));
    }
    const Tensors results = interpreter_.run(inputs);
    for (std::size_t i = 0; i < results.size(); ++i) {
      const TensorImpl& result = results[i].impl();
      if (result.type.size() > 0) std::memcpy(frame.outputs[i], result.data, result.type.bytes());
    }
  }

  void explain(Explanation& /*explanation*/) const override {}

  std::string why_not_native() const override {
    return "The whole program is interpreted, which is much slower than native code, since " +
           reason_ + ".";
  }

 private:
  Interpreter interpreter_;
  std::vector<Type> types_;
  int bound_;
  std::string reason_;
};

}  // namespace

std::unique_ptr<const Runner> make_interpreting_runner(const Program& program, int bound_inputs,
                                                       std::string reason) {
  return std::make_unique<InterpretingRunner>(program, bound_inputs, std::move(reason));
}

}  // namespace credence::detail
