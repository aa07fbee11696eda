// Writing StableHLO as text, in MLIR's generic form.
#pragma once

#include <credence/tensor/tensor.hpp>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace credence::detail::hlo {

class Builder;

struct Kind {
  Shape shape;
  DType dtype = DType::float64;

  /// Such as "tensor<2x3xf64>".
  std::string text() const;
};

struct Value {
  Builder* builder = nullptr;
  Kind kind;
  std::string name;
  std::optional<double> literal{};  ///< every element, if it is a floating constant

  const Shape& shape() const { return kind.shape; }
  DType dtype() const { return kind.dtype; }
  /// A constant of this value's kind.
  Value like(const Tensor& scalar) const;
};

using Values = std::vector<Value>;
using Kinds = std::vector<Kind>;
using Block = std::function<Values(const Values&)>;

Kinds kinds_of(const Values& values);

class Builder {
 public:
  Builder(int replicas, int lone_replica, DType weak_real)
      : replicas_(replicas), lone_replica_(lone_replica), weak_real_(weak_real) {}

  int replicas() const { return replicas_; }
  int lone_replica() const { return lone_replica_; }
  /// The dtype of arithmetic on C++ numbers alone, and the widest that the module has.
  DType weak_real() const { return weak_real_; }

  /// XLA rewrites arithmetic as if it were exact: it divides by a constant through its reciprocal,
  /// turns log(pow(x, y)) into a product, and fuses products into sums. It cannot see through a
  /// product with a 1 that is known only at run time, if the module has been given one.
  Value opaque(const Value& x);
  void set_one(const Value& one) { one_ = one; }

  /// Appends an op. A name without a dialect is StableHLO's.
  Values op(std::string_view name, const Values& operands, const Kinds& results,
            const std::string& attributes = "", const std::vector<std::string>& regions = {});
  Value constant(const Tensor& value);
  /// The text of a region, whose block takes `arguments`.
  std::string region(const Kinds& arguments, const Block& body);
  /// The text of a module with `body` as its public main function.
  std::string module(const Kinds& arguments, const Block& body);
  /// Appends lines of text, for what has a type that no `Kind` describes.
  std::string raw(const std::string& instruction);

 private:
  Values fresh(const Kinds& kinds);

  int replicas_;
  int lone_replica_;
  DType weak_real_;
  std::optional<Value> one_;
  int next_name_ = 0;
  std::string text_;
  std::string indent_ = "  ";
};

/// "array<i64: 1, 2>".
template <class Range>
std::string array_of(const Range& numbers) {
  std::string text;
  for (const auto number : numbers) text += (text.empty() ? ": " : ", ") + std::to_string(number);
  return "array<i64" + text + ">";
}

/// An op whose operands and result are all of one kind.
Value map(std::string_view name, const Values& operands);
/// `direction` is such as "LT".
Value compare(std::string_view direction, const Value& a, const Value& b);
Value select(const Value& condition, const Value& a, const Value& b);
Value convert(const Value& x, DType dtype);
Value reshape(const Value& x, const Shape& shape);
/// As in NumPy.
Value broadcast(const Value& x, const Shape& shape);
/// The position along `axis`, for each element.
Value iota(Builder& builder, const Kind& kind, int axis);

inline Value operator+(const Value& a, const Value& b) { return map("add", {a, b}); }
inline Value operator-(const Value& a, const Value& b) { return map("subtract", {a, b}); }
inline Value operator*(const Value& a, const Value& b) { return map("multiply", {a, b}); }
inline Value operator/(const Value& a, const Value& b) { return map("divide", {a, b}); }
inline Value operator&(const Value& a, const Value& b) { return map("and", {a, b}); }
inline Value operator|(const Value& a, const Value& b) { return map("or", {a, b}); }
inline Value operator^(const Value& a, const Value& b) { return map("xor", {a, b}); }
inline Value operator-(const Value& x) { return map("negate", {x}); }
inline Value operator+(const Value& a, double b) { return a + a.like(b); }
inline Value operator-(const Value& a, double b) { return a - a.like(b); }
inline Value operator*(const Value& a, double b) { return a * a.like(b); }
inline Value operator<(const Value& a, double b) { return compare("LT", a, a.like(b)); }
inline Value operator>(const Value& a, double b) { return compare("GT", a, a.like(b)); }
inline Value equals(const Value& a, double b) { return compare("EQ", a, a.like(b)); }
inline Value is_nan(const Value& x) { return compare("NE", x, x); }

}  // namespace credence::detail::hlo
