#pragma once

#include <credence/autodiff/state/variable.hpp>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

namespace credence::nn {

/// For layers that act otherwise while a network learns.
enum class Mode : std::uint8_t { inference, training };

/// A part of a network, with named weights. Copies share them.
class Module : public VariableOwner {
 public:
  const std::string& name() const { return name_; }
  /// Each variable with its path within this module, such as "dense0/kernel".
  const NamedVariables& named_variables() const { return named_; }  // NOLINT(*-shadowing-*)
  /// The values of the trainable ones under those paths, as `call_with` takes them.
  TensorMap weights() const { return weights_among(named_); }  // NOLINT(*-shadowing-*)
  /// The number of trainable numbers.
  std::int64_t parameter_count() const;

  /// Writes a checkpoint with the variables under their paths, whole or not at all.
  void save(const std::string& path) const;
  /// A file with other paths, shapes or dtypes is an `IoError`, and then no variable has changed.
  void load(const std::string& path) const;

 protected:
  explicit Module(std::string name) : name_(std::move(name)) {}

  /// Makes the variable "<module's name>/`name`", and lists it.
  Variable add_weight(const std::string& name, const Tensor& initial_value, bool trainable = true,
                      std::source_location where = std::source_location::current());

  /// Lists the variables of `part` under "`name`/", and returns it.
  template <std::derived_from<Module> T>
  T add_module(const std::string& name, T part) {
    for (const auto& entry : part.named_variables()) list(name + "/" + entry.first, entry.second);
    return part;
  }

 private:
  void list(const std::string& path, const Variable& variable);

  std::string name_;
  NamedVariables named_;
};

}  // namespace credence::nn
