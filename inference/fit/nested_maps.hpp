// Maps of tensors kept inside another, under a prefix of their names.
#pragma once

#include <credence/tensor/trees/tensor_map.hpp>
#include <string>

namespace credence::detail {

inline void set_under(TensorMap& all, const std::string& prefix, const TensorMap& entries) {
  for (const auto& [name, value] : entries) all.set(prefix + name, value);
}

inline TensorMap entries_under(const TensorMap& all, const std::string& prefix) {
  TensorMap found;
  for (const auto& [name, value] : all) {
    if (name.starts_with(prefix)) found.set(name.substr(prefix.size()), value);
  }
  return found;
}

}  // namespace credence::detail
