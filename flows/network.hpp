#pragma once

#include <any>
#include <concepts>
#include <credence/autodiff/state/variable.hpp>
#include <functional>
#include <memory>
#include <vector>

namespace credence::flows {

/// A network of your own inside a flow: an `nn::Module`, or any function of one to three tensors.
/// The variables that it lists or reads become the flow's. Copies share it.
class Network {
 public:
  template <class F>
    requires(!std::same_as<F, Network>) &&
            (std::invocable<const F&, Tensor> || std::invocable<const F&, Tensor, Tensor> ||
             std::invocable<const F&, Tensor, Tensor, Tensor>)
  Network(F f) : held_(std::make_shared<const std::any>(std::move(f))) {
    const F* own = as<F>();
    if constexpr (std::derived_from<F, VariableOwner>) listed_ = own->variables();
    if constexpr (std::invocable<const F&, Tensor>) {
      call_ = [own](const Inputs& x) -> Tensor { return (*own)(x[0]); };
    } else if constexpr (std::invocable<const F&, Tensor, Tensor>) {
      arity_ = 2;
      call_ = [own](const Inputs& x) -> Tensor { return (*own)(x[0], x[1]); };
    } else {
      arity_ = 3;
      call_ = [own](const Inputs& x) -> Tensor { return (*own)(x[0], x[1], x[2]); };
    }
  }

  using Inputs = std::vector<Tensor>;

  /// How many tensors it takes.
  int arity() const { return arity_; }
  Tensor operator()(const Inputs& inputs) const { return call_(inputs); }
  /// Those that it lists, if it is a module.
  const std::vector<Variable>& listed_variables() const { return listed_; }
  /// The network inside, if it is a `T`, and otherwise null.
  template <class T>
  const T* as() const {
    return std::any_cast<T>(held_.get());
  }

 private:
  std::shared_ptr<const std::any> held_;
  std::function<Tensor(const Inputs&)> call_;
  std::vector<Variable> listed_;
  int arity_ = 1;
};

}  // namespace credence::flows
