#include <array>
#include <credence/compiler/stablehlo/lowerings.hpp>
#include <credence/tensor/special/constants.hpp>
#include <numbers>

namespace credence::detail::hlo {
namespace {

using In = const Site&;
using std::numbers::sqrt2;

Value call(std::string_view name, const Value& x) { return map(name, {x}); }

Value zero_where(const Value& condition, const Value& a, const Value& b) {
  return select(condition, a.like(0), a * b);
}

// The remainder that has the dividend's sign, and whether the one with the divisor's sign differs.
std::pair<Value, Value> truncated_remainder(const Value& a, const Value& b) {
  const Value rest = map("remainder", {a, b});
  return {rest, compare("NE", rest, rest.like(0)) & ((rest < 0) ^ (b < 0))};
}

Value floored_remainder(In x) {
  const auto [rest, wraps] = truncated_remainder(x[0], x[1]);
  return select(wraps, rest + x[1], rest);
}

Value floored_quotient(In x) {
  const auto [rest, wraps] = truncated_remainder(x[0], x[1]);
  const Value plain = x[0] / x[1];
  if (!is_floating(plain.dtype())) return plain - convert(wraps, plain.dtype());
  return select(equals(x[1], 0), plain,
                call("round_nearest_afz", (x[0] - rest) / x[1]) - convert(wraps, plain.dtype()));
}

// StableHLO leaves NaN and values out of range to the implementation.
Value cast(const Value& x, DType to) {
  Value plain = convert(x, to);
  if (!is_floating(x.dtype()) || !is_integer(to)) return plain;
  const std::int64_t top = to == DType::int32 ? std::numeric_limits<std::int32_t>::max()
                                              : std::numeric_limits<std::int64_t>::max();
  const double edge = to == DType::int32 ? 0x1p31 : 0x1p63;
  return select(is_nan(x), plain.like(0),
                select(x < -edge, plain.like(-top - 1), select(x < edge, plain, plain.like(top))));
}

Value hypotenuse(In x) {
  const Value a = call("abs", x[0]);
  const Value b = call("abs", x[1]);
  const Value large = map("maximum", {a, b});
  const Value ratio = select(equals(large, 0), large, map("minimum", {a, b}) / large);
  return select(equals(a, infinity) | equals(b, infinity), a.like(infinity),
                large * call("sqrt", ratio * ratio + 1));
}

Value logaddexp(const Value& a, const Value& b) {
  const Value gap = select(compare("EQ", a, b), a.like(0), call("abs", a - b));
  return map("maximum", {a, b}) + call("log_plus_one", call("exponential", -gap));
}

Value erfcx(const Value& x) {
  // The asymptotic series takes over well before erfc underflows, at 9.2 in float32 and 26.5 in
  // float64. The first term that it leaves out is then 6e-12 and 3e-22 of the result.
  const double asymptotic_from = x.dtype() == DType::float32 ? 6 : 15;
  constexpr int asymptotic_terms = 12;
  const Value step = x.like(0.5) / (x * x);
  Value series = x.like(1);
  for (int k = asymptotic_terms; k > 0; --k) series = x.like(1) - step * series * ((2 * k) - 1);
  return select(x < asymptotic_from, call("exponential", x * x) * call("chlo.erfc", x),
                series * std::numbers::inv_sqrtpi / x);
}

Value log_ndtr(const Value& x) {
  const Value scaled = x * (1 / sqrt2);
  return select(x > 0, call("log_plus_one", call("chlo.erfc", scaled) * -0.5),
                call("log", erfcx(-scaled) * 0.5) - x * x * 0.5);
}

// erf_inv serves the middle. In a tail its argument has lost its digits, and Newton's method on the
// logarithm of the tail takes over.
Value ndtri(const Value& p) {
  // At this tail probability, rounding 2 p - 1 changes p by up to 8 ulps, and more further out.
  constexpr double newton_below = 0.02;
  // There, in exact arithmetic, three steps leave a relative error of 3e-15 and four leave 3e-30.
  // Further out the first guess is better.
  constexpr int newton_steps = 4;
  const Value tail = map("minimum", {p, p.like(1) - p});
  const Value log_tail = call("log", tail);
  const Value twice = log_tail * -2;
  Value z = call("sqrt", twice - call("log", twice * (2 * std::numbers::pi)));
  for (int step = 0; step < newton_steps; ++step) {
    const Value ratio = erfcx(z * (1 / sqrt2));
    z = z + (call("log", ratio * 0.5) - z * z * 0.5 - log_tail) * ratio *
                std::sqrt(std::numbers::pi / 2);
  }
  z = select(equals(tail, 0), p.like(infinity), z);
  return select(tail < newton_below, select(p < 0.5, -z, z),
                call("chlo.erf_inv", p * 2 - 1) * sqrt2);
}

// XLA's own holds only for moderate positive numbers. A negative one is reflected, by way of its
// fractional part.
Value polygamma(const Value& order, const Value& x) {
  if (order.literal == 0) return select(equals(x, 0), x.like(-1) / x, call("chlo.digamma", x));
  const auto own = [&](const Value& at) { return map("chlo.polygamma", {order, at}); };
  const Value one = x.like(1);
  const Value sign = select(equals(map("remainder", {order, x.like(2)}), 0), -one, one);
  const Value fraction = x - call("floor", x);
  const Value near = own(select(x < 0, fraction, x));
  const Value far =
      sign * call("exponential", call("chlo.lgamma", order)) * map("power", {x, -order});
  return select(x < 0, near + sign * (own(one - fraction) - own(one - x)),
                select((x > 1e17) & (order > 0), far, near));
}

// Philox4x32-10, with each 32-bit word in a 64-bit element.
Value philox(In x) {
  const Value mask = x[0].like(0xFFFFFFFF);
  const Value half = x[0].like(32);
  const auto high = [&](const Value& word) { return map("shift_right_logical", {word, half}); };
  const std::array factors{x[0].like(0xD2511F53), x[0].like(0xCD9E8D57)};
  const std::array bumps{x[0].like(0x9E3779B9), x[0].like(0xBB67AE85)};
  std::array words{x[1] & mask, high(x[1]), x[2] & mask, high(x[2])};
  std::array keys{x[0] & mask, high(x[0])};
  for (int round = 0; round < 10; ++round) {
    const Value first = words[0] * factors[0];
    const Value second = words[2] * factors[1];
    words = {high(second) ^ words[1] ^ keys[0], second & mask, high(first) ^ words[3] ^ keys[1],
             first & mask};
    keys = {(keys[0] + bumps[0]) & mask, (keys[1] + bumps[1]) & mask};
  }
  return map("shift_left", {words[1], half}) | words[0];
}

}  // namespace

Lowerings elementwise_lowerings() {
  const std::map<std::string_view, std::string_view> direct{{"abs", "abs"},
                                                            {"acos", "chlo.acos"},
                                                            {"acosh", "chlo.acosh"},
                                                            {"add", "add"},
                                                            {"asin", "chlo.asin"},
                                                            {"asinh", "chlo.asinh"},

                                                            {"atan2", "atan2"},
                                                            {"atanh", "chlo.atanh"},
                                                            {"cos", "cosine"},
                                                            {"cosh", "chlo.cosh"},
                                                            {"erf", "chlo.erf"},
                                                            {"erfc", "chlo.erfc"},
                                                            {"exp", "exponential"},
                                                            {"expm1", "exponential_minus_one"},
                                                            {"floor", "floor"},
                                                            {"lgamma", "chlo.lgamma"},
                                                            {"log", "log"},
                                                            {"log1p", "log_plus_one"},
                                                            {"maximum", "maximum"},
                                                            {"minimum", "minimum"},
                                                            {"multiply", "multiply"},
                                                            {"negative", "negate"},
                                                            {"pow", "power"},
                                                            {"round", "round_nearest_even"},
                                                            {"shift_right", "shift_right_logical"},
                                                            {"sigmoid", "logistic"},
                                                            {"sin", "sine"},
                                                            {"sinh", "chlo.sinh"},
                                                            {"sqrt", "sqrt"},
                                                            {"subtract", "subtract"},
                                                            {"tan", "tan"},
                                                            {"tanh", "tanh"}};
  const std::map<std::string_view, Value (*)(In)> composed{
      // XLA's own atan, to which it reduces atan2(x, 1), is wrong for long float64 arrays under
      // AVX-512.
      {"atan", [](In x) { return map("atan2", {x[0] * 2, x[0].like(2)}); }},
      {"cast", [](In x) { return cast(x[0], x.result().dtype); }},
      {"divide", [](In x) { return x[0] / (x[1].literal ? x.builder.opaque(x[1]) : x[1]); }},
      {"equal", [](In x) { return compare("EQ", x[0], x[1]); }},
      {"erfcx", [](In x) { return erfcx(x[0]); }},
      {"floor_divide", floored_quotient},
      {"hypot", hypotenuse},
      {"less", [](In x) { return compare("LT", x[0], x[1]); }},
      {"less_equal", [](In x) { return compare("LE", x[0], x[1]); }},
      {"log10", [](In x) { return call("log", x[0]) * std::numbers::log10e; }},
      {"log2", [](In x) { return call("log", x[0]) * std::numbers::log2e; }},
      {"log_ndtr", [](In x) { return log_ndtr(x[0]); }},
      {"logaddexp", [](In x) { return logaddexp(x[0], x[1]); }},
      {"ndtri", [](In x) { return ndtri(x[0]); }},
      {"not_equal", [](In x) { return compare("NE", x[0], x[1]); }},
      {"philox", philox},
      {"polygamma", [](In x) { return polygamma(x[0], x[1]); }},
      {"remainder", floored_remainder},
      {"reread", [](In x) { return x[0]; }},
      {"softplus", [](In x) { return logaddexp(x[0], x[0].like(0)); }},
      {"stop_gradient", [](In x) { return x[0]; }},
      {"tangent_times", [](In x) { return zero_where(equals(x[0], 0), x[0], x[1]); }},
      {"tangents_times",
       [](In x) { return zero_where(equals(x[0], 0) | equals(x[1], 0), x[0], x[1]); }},
      {"chain_times",
       [](In x) { return zero_where(equals(x[0], 0) | equals(x[1], 0), x[0], x[1]); }},
      {"where", [](In x) { return select(x[0], x[1], x[2]); }}};
  Lowerings table;
  for (const auto& entry : direct) {
    table[entry.first] = [op = entry.second](In x) { return Values{map(op, x.operands)}; };
  }
  for (const auto& entry : composed) {
    table[entry.first] = [f = entry.second](In x) { return Values{f(x)}; };
  }
  return table;
}

}  // namespace credence::detail::hlo
