#pragma once

#include <credence/tensor/trees/tensor_map.hpp>
#include <span>
#include <string>
#include <vector>

namespace credence::detail {

/// Writes the fields of a warmup to a chain's state, or reads them back, so that one list of fields
/// serves both. A field that is missing or has another size is a `ValueError`.
class StateArchive {
 public:
  enum class Direction : std::uint8_t { write, read };

  StateArchive(TensorMap& state, Direction direction, std::string prefix)
      : state_(state), direction_(direction), prefix_(std::move(prefix)) {}

  StateArchive within(const std::string& name) const {
    return {state_, direction_, prefix_ + name + "/"};
  }

  template <Scalar T>
  void field(const std::string& name, T& value) const {
    if (direction_ == Direction::write) return state_.set(prefix_ + name, value);
    value = state_[prefix_ + name].item<T>();
  }
  /// Of a fixed size.
  void numbers(const std::string& name, std::span<double> values) const;
  /// Any number of rows of `width` numbers.
  void rows(const std::string& name, std::vector<double>& values, std::int64_t width) const;
  /// For what a file may get wrong between fields.
  void require(bool holds, const std::string& name) const;

 private:
  TensorMap& state_;
  Direction direction_;
  std::string prefix_;
};

}  // namespace credence::detail
