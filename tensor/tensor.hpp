#pragma once

#include <credence/tensor/error.hpp>
#include <credence/tensor/types/dtype.hpp>
#include <credence/tensor/types/shape.hpp>
#include <cstdint>
#include <iosfwd>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace credence {

class Tensor;

namespace detail {

struct TensorImpl;
using Tensors = std::vector<Tensor>;

/// The widest element type of the same kind as `T`.
template <Scalar T>
using Widest = std::conditional_t<std::is_same_v<T, bool>, bool,
                                  std::conditional_t<std::is_integral_v<T>, std::int64_t, double>>;

[[noreturn]] void fail_to_fit(const std::string& value, const char* type);

template <Scalar T>
Widest<T> widen(T value) {
  if constexpr (std::is_unsigned_v<T> && sizeof(T) >= sizeof(std::int64_t)) {
    if (value >> 63U != 0) fail_to_fit(std::to_string(value), "int64");
  }
  return static_cast<Widest<T>>(value);
}

template <Scalar T>
T narrow(Widest<T> value) {
  const auto narrowed = static_cast<T>(value);
  if constexpr (std::is_integral_v<T> && !std::is_same_v<T, bool>) {
    if (static_cast<std::int64_t>(narrowed) != value || (std::is_unsigned_v<T> && value < 0)) {
      fail_to_fit(std::to_string(value), "the integer type asked for");
    }
  }
  return narrowed;
}

}  // namespace detail

/// An immutable array with a run-time shape and dtype. Copies are cheap and share their elements.
/// Inside a traced function, a tensor stands for a value that is computed later.
class Tensor {
 public:
  /// An empty float64 vector.
  Tensor() = default;

  /// A weak scalar: in an operation it takes the dtype of the other operand.
  template <Scalar T>
  Tensor(T value) : Tensor(weak_scalar(detail::widen(value))) {}

  explicit Tensor(std::shared_ptr<const detail::TensorImpl> impl) : impl_(std::move(impl)) {}

  Tensor(const Tensor&) = default;
  Tensor(Tensor&&) noexcept = default;
  ~Tensor() = default;
  // Only a named handle can be assigned to, so that `v[i] = x` does not compile.
  Tensor& operator=(const Tensor&) & = default;
  Tensor& operator=(Tensor&&) & noexcept = default;

  const Shape& shape() const;
  /// The size along `axis`; a negative axis counts from the end.
  std::int64_t shape(int axis) const { return shape()[axis]; }
  int ndim() const { return shape().ndim(); }
  /// The number of elements.
  std::int64_t size() const { return shape().element_count(); }
  DType dtype() const;
  /// Whether the tensor comes from C++ scalars alone, and so yields to another operand's dtype.
  bool is_weak() const;
  /// Whether the elements can be read now, which they cannot for a traced function's arguments.
  bool has_value() const;
  /// For a traced tensor, the scope and the operation that made it, and otherwise "unnamed".
  std::string name() const;

  /// The sub-tensor at `index` along the first axis; a negative index counts from the end.
  template <class Index>
    requires std::is_integral_v<Index>
  Tensor operator[](Index index) const {
    return row(detail::widen(index));
  }
  /// `take(*this, indices)`.
  Tensor operator[](const Tensor& indices) const;
  /// NumPy's `x[i, j, ...]`, with an index for each of the first axes. A negative C++ integer
  /// counts from the end. Tensors of indices are as for `take`, and broadcast together.
  template <class... Indices>
  Tensor at(const Indices&... indices) const {
    return indexed({Tensor(indices)...});
  }

  /// The only element. Reading a fraction as an integer is a `ValueError`.
  template <Scalar T>
  T item() const {
    return detail::narrow<T>(*static_cast<const detail::Widest<T>*>(
        converted(dtype_of<detail::Widest<T>>, true).bytes(dtype_of<detail::Widest<T>>)));
  }

  /// A copy of the elements in row-major order, converted as by `item`.
  template <Scalar T>
  std::vector<T> to_vector() const {
    const Tensor wide = converted(dtype_of<detail::Widest<T>>, false);
    std::vector<T> values;
    values.reserve(static_cast<std::size_t>(size()));
    for (const auto value : wide.data<detail::Widest<T>>()) {
      values.push_back(detail::narrow<T>(value));
    }
    return values;
  }

  /// The elements in row-major order, without a copy. `T` must match the dtype. The span is valid
  /// for as long as any copy of this tensor lives.
  template <Element T>
  std::span<const T> data() const {
    return {static_cast<const T*>(bytes(dtype_of<T>)), static_cast<std::size_t>(size())};
  }

  const detail::TensorImpl& impl() const;

 private:
  static Tensor weak_scalar(bool value);
  static Tensor weak_scalar(std::int64_t value);
  static Tensor weak_scalar(double value);
  Tensor row(std::int64_t index) const;
  Tensor indexed(const detail::Tensors& indices) const;
  Tensor converted(DType dtype, bool single) const;
  const void* bytes(DType dtype) const;

  std::shared_ptr<const detail::TensorImpl> impl_;
};

/// The elements in nested brackets, with the middle of a large tensor left out. Each number has
/// the fewest digits that read back exactly. A traced tensor shows its dtype and shape.
std::string to_string(const Tensor& tensor);

/// Prints `to_string(tensor)`.
std::ostream& operator<<(std::ostream& out, const Tensor& tensor);

}  // namespace credence
