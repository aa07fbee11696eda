#include <array>
#include <credence/compiler/stablehlo/builder.hpp>
#include <credence/tensor/conversion.hpp>
#include <credence/tensor/runtime/fail.hpp>
#include <credence/tensor/types/storage.hpp>
#include <cstring>
#include <numeric>
#include <utility>

namespace credence::detail::hlo {
namespace {

std::string names_of(const Values& values) {
  return join(values, ", ", [](const Value& x) { return x.name; });
}

std::string types_of(const Kinds& kinds) {
  return join(kinds, ", ", [](const Kind& kind) { return kind.text(); });
}

std::string declarations_of(const Values& values) {
  return join(values, ", ", [](const Value& x) { return x.name + ": " + x.kind.text(); });
}

// Numbers go by their bits, so that each is exact, infinities and NaN included.
std::string elements_of(const Tensor& value) {
  if (value.size() == 0) return "";
  const auto* bytes = static_cast<const unsigned char*>(value.impl().data);
  const std::size_t item = itemsize(value.dtype());
  const std::size_t size = item * value.size();
  const bool is_uniform = std::memcmp(bytes, bytes + item, size - item) == 0;
  if (value.dtype() == DType::boolean) return bytes[0] != 0 ? "true" : "false";
  std::string text = "\"0x";
  for (std::size_t i = 0; i < (is_uniform ? item : size); ++i) {
    constexpr std::string_view digits = "0123456789ABCDEF";
    text += {digits[bytes[i] >> 4U], digits[bytes[i] & 15U]};
  }
  return text + '"';
}

}  // namespace

std::string Kind::text() const {
  constexpr std::array names{"i1", "i32", "i64", "f32", "f64"};
  std::string text = "tensor<";
  for (const std::int64_t size : shape) text += fmt::format("{}x", size);
  return text + names.at(static_cast<std::size_t>(dtype)) + ">";
}

Value Value::like(const Tensor& scalar) const {
  return broadcast(builder->constant(astype(scalar, dtype())), shape());
}

Kinds kinds_of(const Values& values) {
  Kinds kinds;
  for (const Value& x : values) kinds.push_back(x.kind);
  return kinds;
}

Values Builder::fresh(const Kinds& kinds) {
  Values values;
  for (const Kind& kind : kinds) values.push_back({this, kind, fmt::format("%v{}", next_name_++)});
  return values;
}

std::string Builder::raw(const std::string& instruction) {
  std::string name = fresh({{}})[0].name;
  text_ += fmt::format("{}{} = {}\n", indent_, name, instruction);
  return name;
}

Values Builder::op(std::string_view name, const Values& operands, const Kinds& results,
                   const std::string& attributes, const std::vector<std::string>& regions) {
  Values values = fresh(results);
  text_ += fmt::format("{}{}\"{}{}\"({}){}{} : ({}) -> ({})\n", indent_,
                       values.empty() ? "" : names_of(values) + " = ",
                       name.find('.') == std::string_view::npos ? "stablehlo." : "", name,
                       names_of(operands), regions.empty() ? "" : " (" + join(regions) + ")",
                       attributes.empty() ? "" : " {" + attributes + "}",
                       types_of(kinds_of(operands)), types_of(results));
  return values;
}

Value Builder::constant(const Tensor& value) {
  if (value.dtype() == DType::boolean &&
      value.size() > 1) {  // MLIR's packing of bits varies by version
    return convert(constant(astype(value, DType::int32)), DType::boolean);
  }
  const Kind kind{value.shape(), value.dtype()};
  Value made = op("constant", {}, {kind},
                  fmt::format("value = dense<{}> : {}", elements_of(value), kind.text()))[0];
  if (value.ndim() == 0 && is_floating(value.dtype())) made.literal = value.item<double>();
  return made;
}

Value Builder::opaque(const Value& x) {
  return one_ && is_floating(x.dtype()) ? x * broadcast(convert(*one_, x.dtype()), x.shape()) : x;
}

std::string Builder::region(const Kinds& arguments, const Block& body) {
  const Values inputs = fresh(arguments);
  std::string outer = std::exchange(
      text_,
      inputs.empty() ? "{\n" : fmt::format("{{\n{}^bb0({}):\n", indent_, declarations_of(inputs)));
  indent_ += "  ";
  op("return", body(inputs), {});
  indent_.resize(indent_.size() - 2);
  return std::exchange(text_, std::move(outer)) + indent_ + "}";
}

std::string Builder::module(const Kinds& arguments, const Block& body) {
  const Values inputs = fresh(arguments);
  indent_ = "    ";
  const Values results = body(inputs);
  op("func.return", results, {});
  return fmt::format(
      "module @credence attributes {{credence.format_version = 1 : i32, mhlo.num_replicas = {} : "
      "i32}} {{\n"
      "  func.func public @main({}) -> ({}) {{\n{}  }}\n}}\n",
      replicas_, declarations_of(inputs), types_of(kinds_of(results)), text_);
}

Value map(std::string_view name, const Values& operands) {
  // XLA joins these two into a clamp, which it lacks for bools.
  if (operands[0].dtype() == DType::boolean && name == "maximum") name = "or";
  if (operands[0].dtype() == DType::boolean && name == "minimum") name = "and";
  return operands[0].builder->op(name, operands, {operands[0].kind})[0];
}

Value compare(std::string_view direction, const Value& a, const Value& b) {
  return a.builder->op(
      "compare", {a, b}, {{a.shape(), DType::boolean}},
      fmt::format("comparison_direction = #stablehlo<comparison_direction {}>", direction))[0];
}

Value select(const Value& condition, const Value& a, const Value& b) {
  return a.builder->op("select", {condition, a, b}, {a.kind})[0];
}

Value convert(const Value& x, DType dtype) {
  if (x.dtype() == dtype) return x;
  return dtype == DType::boolean ? compare("NE", x, x.like(0))
                                 : x.builder->op("convert", {x}, {{x.shape(), dtype}})[0];
}

Value reshape(const Value& x, const Shape& shape) {
  return x.shape() == shape ? x : x.builder->op("reshape", {x}, {{shape, x.dtype()}})[0];
}

Value broadcast(const Value& x, const Shape& shape) {
  if (x.shape() == shape) return x;
  std::vector<int> axes(x.shape().ndim());
  std::iota(axes.begin(), axes.end(), shape.ndim() - x.shape().ndim());
  Value spread = x.builder->op("broadcast_in_dim", {x}, {{shape, x.dtype()}},
                               "broadcast_dimensions = " + array_of(axes))[0];
  spread.literal = x.literal;
  return spread;
}

Value iota(Builder& builder, const Kind& kind, int axis) {
  return builder.op("iota", {}, {kind}, fmt::format("iota_dimension = {} : i64", axis))[0];
}

}  // namespace credence::detail::hlo
