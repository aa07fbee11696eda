#include <algorithm>
#include <credence/compiler/native/lowerings.hpp>
#include <credence/compiler/native/math/vector_kernels.hpp>
#include <credence/compiler/native/math/vector_math.hpp>
#include <credence/compiler/native/math/vector_special.hpp>
#include <credence/compiler/native/math/vector_trigonometry.hpp>
#include <credence/tensor/program/primitives.hpp>
#include <credence/tensor/runtime/fail.hpp>
#include <credence/tensor/special/constants.hpp>
#include <iterator>
#include <map>

namespace credence::detail::ir {
namespace {

struct Operands {
  const Node& node;
  const std::vector<Value>& values;
  bool may_fuse;

  const Value& operator[](std::size_t i) const { return values[i]; }
};

using In = const Operands&;

Value is_zero(const Value& x) { return equal(x, x.like(0)); }

Value plus(const Value& a, const Value& b) { return binary("fadd contract", "add", a, b); }

// `a` where it `wins` or is NaN, and otherwise `b`.
Value choose(const Value& wins, const Value& a, const Value& b) {
  const Value ordered = select(wins, a, b);
  return a.kind.is_floating() ? select(compare("uno", "", a, a), a, ordered) : ordered;
}

Value maximum(const Value& a, const Value& b) {
  return a.kind.dtype == DType::boolean ? a | b : choose(less(b, a), a, b);
}

Value minimum(const Value& a, const Value& b) {
  return a.kind.dtype == DType::boolean ? a & b : choose(less(a, b), a, b);
}

Value absolute(const Value& x) {
  if (x.kind.is_floating()) return call("fabs", {x});
  const Value negative = less(x, x.like(0));
  return select(negative, -x, x);
}

// AVX2 has no instruction for this. Each half becomes the low bits of a large power of two.
Value to_float64(const Value& x) {
  const Value high = binary("", "xor", x >> 32, x.like_bits(0x4530000080000000));
  const Value low = (x & x.like_bits(0xFFFFFFFF)) | x.like_bits(0x4330000000000000);
  const Value upper = convert("bitcast", high, DType::float64) - (0x1p84 + 0x1p63 + 0x1p52);
  return upper + convert("bitcast", low, DType::float64);
}

Value cast(const Value& x, DType to) {
  const DType from = x.kind.dtype;
  if (to == DType::boolean) return compare("une", "ne", x, x.like(0));
  if (from == DType::boolean) return convert(is_floating(to) ? "uitofp" : "zext", x, to);
  if (is_floating(from) && is_floating(to)) return convert(to > from ? "fpext" : "fptrunc", x, to);
  if (from == DType::int64 && to == DType::float64 && x.kind.lanes > 1) return to_float64(x);
  if (is_floating(to)) return convert("sitofp", x, to);
  if (is_integer(from)) return convert(to > from ? "sext" : "trunc", x, to);
  const Kind kind = x.kind.as(to);
  return x.builder->intrinsic(kind, "fptosi.sat." + kind.suffix() + "." + x.kind.suffix(), {x});
}

// The sum that follows takes care of NaN in `a` or `b`.
Value plus_excess(const Value& a, const Value& b, const Value& gap) {
  const Value top = select(less(b, a), a, b);
  return top + softplus_excess(gap);
}

// The gap is written as in the derivative rule, so that the two share one exponential.
Value logaddexp(const Value& a, const Value& b) {
  const Value same = equal(a, b) & equal(absolute(a), a.like(infinity));
  return plus_excess(a, b, select(same, a.like(0), a - b));
}

// Philox4x32-10, with each 32-bit word in a 64-bit lane.
Value philox(const Value& key, const Value& counter, const Value& stream) {
  const auto low = [](const Value& x) { return x & x.like_bits(0xFFFFFFFF); };
  std::array words{low(counter), counter >> 32, low(stream), stream >> 32};
  std::array keys{low(key), key >> 32};
  for (int round = 0; round < 10; ++round) {
    const Value first = words[0] * key.like_bits(0xD2511F53);
    const Value second = words[2] * key.like_bits(0xCD9E8D57);
    const auto mix = [](const Value& product, const Value& word, const Value& round_key) {
      return binary("", "xor", binary("", "xor", product >> 32, word), round_key);
    };
    words = {mix(second, words[1], keys[0]), low(second), mix(first, words[3], keys[1]),
             low(first)};
    keys = {low(keys[0] + key.like_bits(0x9E3779B9)), low(keys[1] + key.like_bits(0xBB67AE85))};
  }
  return (words[1] << 32) | words[0];
}

Value zero_where(const Value& condition, const Value& a, const Value& b) {
  return select(condition, a.like(0), a * b);
}

Value tangent_product(In x) {
  if (!x.may_fuse) return zero_where(is_zero(x[0]), x[0], x[1]);
  return binary("fmul contract", "", x[0], select(is_zero(x[0]), x[1].like(0), x[1]));
}

// Calls the function that the eager kernel uses, once for each lane.
Value call_for_lanes(const Primitive& primitive, const std::vector<Value>& operands) {
  const Kind kind = operands[0].kind;
  const auto address = reinterpret_cast<std::uintptr_t>(primitive.scalar);
  return from_lanes(kind.lanes, [&](int i) {
    const Value a = cast(lane(operands.front(), i), DType::float64);
    const Value b = operands.size() == 1 ? a : cast(lane(operands.back(), i), DType::float64);
    const std::string instruction = fmt::format("call double inttoptr (i64 {} to ptr)({}, {}) ; {}",
                                                address, a.typed(), b.typed(), primitive.name);
    return cast(a.builder->value(a.kind, instruction), kind.dtype);
  });
}

Value narrowed(const Value& result, In x) { return cast(result, x[0].kind.dtype); }

// Where the vector code does not hold, the eager function takes over.
Value narrowed(const FastPath& fast, In x) {
  Builder& b = *x[0].builder;
  const Value value = narrowed(fast.value, x);
  const DType dtype = value.kind.dtype;
  return b.replace_unless(all_lanes(fast.is_valid), value, [&] {
    const auto stored = [&](const Value& vector) {
      Pointer array = b.stack_array(vector.kind.dtype, vector.kind.lanes);
      b.store(array, vector);
      return array;
    };
    const Pointer is_valid = stored(fast.is_valid);
    const Pointer results = stored(value);
    std::vector<Pointer> operands;
    std::ranges::transform(x.values, std::back_inserter(operands), stored);
    b.repeat(value.kind.lanes, 1, [&](const Value& i) {
      b.unless(b.load(b.advance(is_valid, DType::boolean, i), {DType::boolean}), [&] {
        std::vector<Value> elements;
        std::ranges::transform(operands, std::back_inserter(elements), [&](const Pointer& array) {
          return b.load(b.advance(array, dtype, i), {dtype});
        });
        b.store(b.advance(results, dtype, i), call_for_lanes(*x.node.primitive, elements));
      });
    });
    return b.load(results, value.kind);
  });
}

template <class Result>
Value in_float64(Result (*f)(const Value&), In x) {
  return narrowed(f(cast(x[0], DType::float64)), x);
}

template <class Result>
Value in_float64(Result (*f)(const Value&, const Value&), In x) {
  const Value first = cast(x[0], DType::float64);
  return narrowed(f(first, cast(x[1], DType::float64)), x);
}

// For one number, the C library's tables are quicker than extended arithmetic.
Value power(In x) {
  return x[0].kind.lanes == 1 ? call_for_lanes(*x.node.primitive, x.values) : in_float64(pow, x);
}

using Lowerings = std::map<std::string_view, Value (*)(In)>;

// These give the bits that eager code does, but for contraction.
const Lowerings& exact_lowerings() {
  static const Lowerings lowerings{
      {"add", [](In x) { return plus(x[0], x[1]); }},
      {"subtract", [](In x) { return binary("fsub contract", "sub", x[0], x[1]); }},
      {"multiply",
       [](In x) { return binary(x.may_fuse ? "fmul contract" : "fmul", "mul", x[0], x[1]); }},
      {"divide", [](In x) { return x[0] / x[1]; }},
      {"negative", [](In x) { return -x[0]; }},
      {"tangent_times", tangent_product},
      {"tangents_times",
       [](In x) { return zero_where(is_zero(x[0]) | is_zero(x[1]), x[0], x[1]); }},
      {"chain_times", [](In x) { return zero_where(is_zero(x[0]) | is_zero(x[1]), x[0], x[1]); }},
      {"abs", [](In x) { return absolute(x[0]); }},
      {"maximum", [](In x) { return maximum(x[0], x[1]); }},
      {"minimum", [](In x) { return minimum(x[0], x[1]); }},
      {"floor", [](In x) { return call("floor", x.values); }},
      {"round", [](In x) { return call("nearbyint", x.values); }},
      {"equal", [](In x) { return equal(x[0], x[1]); }},
      {"not_equal", [](In x) { return compare("une", "ne", x[0], x[1]); }},
      {"less", [](In x) { return less(x[0], x[1]); }},
      {"less_equal",
       [](In x) {
         return compare("ole", x[0].kind.dtype == DType::boolean ? "ule" : "sle", x[0], x[1]);
       }},
      {"where", [](In x) { return select(x[0], x[1], x[2]); }},
      {"cast", [](In x) { return cast(x[0], x.node.get<ToDType>().dtype); }},
      {"sqrt", [](In x) { return call("sqrt", x.values); }},
      {"philox", [](In x) { return philox(x[0], x[1], x[2]); }},
      {"shift_right", [](In x) { return binary("", "lshr", x[0], x[1]); }},
  };
  return lowerings;
}

// These are right to a few ulps.
const Lowerings& approximate_lowerings() {
  static const Lowerings lowerings{
      {"exp", [](In x) { return exp(x[0]); }},
      {"expm1", [](In x) { return expm1(x[0]); }},
      {"log", [](In x) { return log(x[0]); }},
      {"log1p", [](In x) { return log1p(x[0]); }},
      {"tanh", [](In x) { return tanh(x[0]); }},
      {"sigmoid", [](In x) { return sigmoid(x[0]); }},
      {"softplus", [](In x) { return plus_excess(x[0], x[0].like(0), x[0]); }},
      {"logaddexp", [](In x) { return logaddexp(x[0], x[1]); }},
      {"erf", [](In x) { return in_float64(erf, x); }},
      {"erfc", [](In x) { return in_float64(erfc, x); }},
      {"erfcx", [](In x) { return in_float64(erfcx, x); }},
      {"log_ndtr", [](In x) { return in_float64(log_ndtr, x); }},
      {"ndtri", [](In x) { return in_float64(ndtri, x); }},
      {"lgamma", [](In x) { return in_float64(lgamma, x); }},
      {"polygamma", [](In x) { return in_float64(polygamma, x); }},
      {"log2", [](In x) { return in_float64(log2, x); }},
      {"log10", [](In x) { return in_float64(log10, x); }},
      {"pow", power},
      {"sin", [](In x) { return in_float64(sin, x); }},
      {"cos", [](In x) { return in_float64(cos, x); }},
      {"tan", [](In x) { return in_float64(tan, x); }},
      {"asin", [](In x) { return in_float64(asin, x); }},
      {"acos", [](In x) { return in_float64(acos, x); }},
      {"atan", [](In x) { return in_float64(atan, x); }},
      {"atan2", [](In x) { return in_float64(atan2, x); }},
      {"sinh", [](In x) { return in_float64(sinh, x); }},
      {"cosh", [](In x) { return in_float64(cosh, x); }},
      {"asinh", [](In x) { return in_float64(asinh, x); }},
      {"acosh", [](In x) { return in_float64(acosh, x); }},
      {"atanh", [](In x) { return in_float64(atanh, x); }},
      {"hypot", [](In x) { return in_float64(hypot, x); }},
  };
  return lowerings;
}

Value lower_kernel_function(const Node& node, const std::vector<Value>& operands,
                            Rounding rounding) {
  std::vector<Value> arguments;
  arguments.reserve(operands.size());
  for (const Value& x : operands) arguments.push_back(cast(x, DType::float64));
  const Value result =
      call_kernel_function(node.get<Partial>(), arguments, rounding != Rounding::eager);
  return cast(result, operands[0].kind.dtype);
}

}  // namespace

bool is_inlinable(const Primitive& primitive) {
  return exact_lowerings().contains(primitive.name) || primitive.scalar != nullptr ||
         primitive.name == "kernel";
}

Value lower(const Node& node, const std::vector<Value>& operands, Rounding rounding) {
  const std::string_view name = node.primitive->name;
  if (name == "kernel") return lower_kernel_function(node, operands, rounding);
  const Operands in{node, operands, rounding == Rounding::fused};
  if (exact_lowerings().contains(name)) return exact_lowerings().at(name)(in);
  if (rounding != Rounding::eager && approximate_lowerings().contains(name)) {
    return approximate_lowerings().at(name)(in);
  }
  return call_for_lanes(*node.primitive, operands);
}

bool may_overflow(const Node& node, DType operands) {
  if (node.is(cast_p)) {
    return is_integer(node.get<ToDType>().dtype) && operands > node.get<ToDType>().dtype;
  }
  return is_integer(operands) && (node.is(add_p) || node.is(subtract_p) || node.is(multiply_p) ||
                                  node.is(negative_p) || node.primitive->name == "abs");
}

Value in_range(const Node& node, const std::vector<Value>& operands) {
  const Value& x = operands[0];
  if (node.is(cast_p)) {
    const double limit = node.get<ToDType>().dtype == DType::int32 ? 0x1p31 : 0x1p63;
    const Value whole = x.kind.is_floating() ? call("trunc", {x}) : x;
    return compare("oge", "sge", whole, x.like(-limit)) & less(whole, x.like(limit));
  }
  if (operands.size() == 1) return is_zero(x.builder->overflows("sub", x.like(0), x));
  return is_zero(x.builder->overflows(node.primitive->name.substr(0, 3), x, operands[1]));
}

Value combine(const Primitive& reduction, const Value& a, const Value& b) {
  if (&reduction == &max_p) return maximum(a, b);
  return &reduction == &min_p ? minimum(a, b) : plus(a, b);
}

}  // namespace credence::detail::ir
