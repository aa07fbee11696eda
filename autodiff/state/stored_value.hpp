#pragma once

#include <credence/tensor/tensor.hpp>
#include <memory>
#include <utility>
#include <vector>

namespace credence::detail {

/// Elements on an accelerator, which never change.
class DeviceArray {
 public:
  virtual ~DeviceArray() = default;
  /// The first call fetches them, and the later ones share that copy.
  virtual Tensor on_host() const = 0;
};

/// The value of a variable, which stays where it was computed until it is needed elsewhere.
class StoredValue {
 public:
  StoredValue() = default;
  StoredValue(Tensor on_host) : on_host_(std::move(on_host)) {}
  explicit StoredValue(std::shared_ptr<const DeviceArray> array) : array_(std::move(array)) {}

  Tensor tensor() const { return array_ ? array_->on_host() : on_host_; }
  /// Null for a value on the host.
  const std::shared_ptr<const DeviceArray>& array() const { return array_; }

 private:
  Tensor on_host_;
  std::shared_ptr<const DeviceArray> array_;
};

using StoredValues = std::vector<StoredValue>;

/// Brings them all to the host.
inline std::vector<Tensor> tensors_of(const StoredValues& values) {
  std::vector<Tensor> tensors;
  tensors.reserve(values.size());
  for (const StoredValue& value : values) tensors.push_back(value.tensor());
  return tensors;
}

}  // namespace credence::detail
