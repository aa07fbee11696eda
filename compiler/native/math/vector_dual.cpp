#include <array>
#include <credence/compiler/native/math/vector_dual.hpp>
#include <credence/compiler/native/math/vector_special.hpp>
#include <credence/tensor/special/constants.hpp>
#include <numbers>

namespace credence::detail::ir {
namespace {

using Slope = std::optional<Value>;

bool is_constant(const Dual& x) { return x.value.builder == nullptr; }

Value value_like(const Dual& x, const Value& like) {
  return is_constant(x) ? like.like(x.constant) : x.value;
}

std::pair<Value, Value> values_of(const Dual& a, const Dual& b) {
  return {value_like(a, b.value), value_like(b, a.value)};
}

Value fusable_sum(const Value& a, const Value& b) { return binary("fadd contract", "", a, b); }

Value fusable_product(const Value& a, const Value& b) { return binary("fmul contract", "", a, b); }

Slope total_slope(const Slope& a, const Slope& b) {
  if (a && b) return fusable_sum(*a, *b);
  return a ? a : b;
}

Slope scaled_slope(const Slope& slope, const Value& factor) {
  return slope ? Slope(fusable_product(*slope, factor)) : slope;
}

// Whether `term` still adds to `total`, or to its slope. The terms after it may be worth several
// times as much, so the limit is well under the last bit.
Value is_significant(const Dual& term, const Dual& total) {
  const auto adds = [](const Value& part, const Value& whole) {
    return less(abs(whole) * 0x1p-56, abs(part));
  };
  Value to_value = adds(term.value, total.value);
  return term.slope && total.slope ? to_value | adds(*term.slope, *total.slope) : to_value;
}

// Terms are added this many at a time, with one division and one test.
constexpr int terms_in_block = 4;

struct Block {
  Dual sum;
  Dual last_term;
  Dual factor;  // of all later terms
};

// Adds up `block`(n, factor), where n is the number of its first term, and the factor starts at 1.
// A lane that has converged goes on with a factor of 0.
Dual sum_blocks(const Dual& beside, const Value& wanted, const Dual& like,
                const std::function<Block(const Dual&, const Dual&)>& block) {
  constexpr double most_terms = 2000;
  Builder& b = *wanted.builder;
  DualVariable factor(where(wanted, 1, 0), like);
  DualVariable total(0, like);
  DualVariable count(1, Dual(like.value));
  const std::string top = b.new_label();
  const std::string after = b.new_label();
  b.jump(top);
  b.start(top);
  const Dual n = count.get();
  const Block next = block(n, factor.get());
  const Dual sum = total.get() + next.sum;
  const Value goes_on = is_significant(next.last_term, sum + beside);
  total.set(sum);
  factor.set(where(goes_on, next.factor, 0));
  count.set(n + terms_in_block);
  b.branch(all_lanes(!goes_on) | lane(n > most_terms, 0), after, top);
  b.start(after);
  return sum * where(goes_on, not_a_number, 1);
}

}  // namespace

Dual Dual::through(const Value& result, const std::function<Value()>& derivative) const {
  return slope ? Dual(result, *slope * derivative()) : Dual(result);
}

Dual operator-(const Dual& x) {
  if (is_constant(x)) return -x.constant;
  return Dual(-x.value, x.slope ? Slope(-*x.slope) : x.slope);
}

Dual operator+(const Dual& a, const Dual& b) {
  const auto [first, second] = values_of(a, b);
  const Value sum = fusable_sum(first, second);
  return Dual(sum, total_slope(a.slope, b.slope));
}

Dual operator-(const Dual& a, const Dual& b) { return a + -b; }

Dual operator*(const Dual& a, const Dual& b) {
  const auto [first, second] = values_of(a, b);
  const Value product = fusable_product(first, second);
  if (a.slope && b.slope) return Dual(product, fma(*a.slope, second, *b.slope * first));
  return Dual(product, a.slope ? scaled_slope(a.slope, second) : scaled_slope(b.slope, first));
}

Dual operator/(const Dual& a, const Dual& b) {
  const auto [first, second] = values_of(a, b);
  const Value quotient = first / second;
  const Slope change = total_slope(a.slope, scaled_slope(b.slope, -quotient));
  return Dual(quotient, scaled_slope(change, second.like(1) / second));
}

Value operator<(const Dual& a, const Dual& b) {
  const auto [first, second] = values_of(a, b);
  return less(first, second);
}

Value operator==(const Dual& a, const Dual& b) {
  const auto [first, second] = values_of(a, b);
  return equal(first, second);
}

Dual where(const Value& condition, const Dual& a, const Dual& b) {
  const Value zero = condition.builder->constant(condition.kind.as(DType::float64), 0);
  const Value value = select(condition, value_like(a, zero), value_like(b, zero));
  if (!a.slope && !b.slope) return Dual(value);
  return Dual(value, select(condition, a.slope.value_or(zero), b.slope.value_or(zero)));
}

Dual sqrt(const Dual& x) {
  const Value root = sqrt(x.value);
  return x.through(root, [&] { return root.like(0.5) / root; });
}

Dual log(const Dual& x) {
  return x.through(log(x.value), [&] { return x.value.like(1) / x.value; });
}

Dual log1p(const Dual& x) {
  return x.through(log1p(x.value), [&] { return x.value.like(1) / (x.value + 1); });
}

// Far from 0, what rounding took from 1 - exp(x) is put back to first order.
Dual log1mexp(const Dual& x) {
  const Value is_near = x > -std::numbers::ln2;
  const Value power = exp(x.value);
  const Value one = power.like(1);
  const Value rest = select(is_near, -expm1(x.value), one - power);
  const Value lost = select(is_near, one.like(0), (one - rest) - power);
  return x.through(log(rest) + lost / rest, [&] { return -power / rest; });
}

Dual erfcx_of_positive(const Dual& x) {
  const Value y = erfcx_of_positive(x.value);
  return x.through(y, [&] { return fma(x.value, y, y.like(-std::numbers::inv_sqrtpi)) * 2; });
}

Dual lgamma(const Dual& x) {
  return x.through(lgamma(x.value).value, [&] { return digamma(x.value).value; });
}

Dual polynomial(Coefficients coefficients, const Dual& x) {
  return x.through(polynomial(coefficients, x.value), [&] {
    std::vector<double> derivative;
    for (std::size_t n = 1; n < coefficients.size(); ++n) {
      derivative.push_back(static_cast<double>(n) * coefficients[n]);
    }
    return polynomial(derivative, x.value);
  });
}

DualVariable::DualVariable(const Dual& initial, const Dual& like)
    : zero_(like.value.like(0)), value_(zero_.builder->stack_slot(zero_.kind.text())) {
  if (like.slope) slope_ = zero_.builder->stack_slot(zero_.kind.text());
  set(initial);
}

Dual DualVariable::get() const {
  const Value value = zero_.builder->load(value_, zero_.kind);
  return slope_ ? Dual(value, zero_.builder->load(*slope_, zero_.kind)) : Dual(value);
}

void DualVariable::set(const Dual& x) {
  zero_.builder->store(value_, value_like(x, zero_));
  if (slope_) zero_.builder->store(*slope_, x.slope.value_or(zero_));
}

void DualVariable::set_where(const Value& chosen, const std::function<Dual()>& x) {
  zero_.builder->unless(all_lanes(!chosen), [&] {
    const Dual result = x();
    set(where(chosen, result, get()));
  });
}

Dual sum_series(const Quotients& ratios, const Dual& beside, const Value& wanted,
                const Dual& like) {
  return sum_blocks(beside, wanted, like, [&](const Dual& n, const Dual& term) {
    auto [product, divisor] = ratios(n);
    Dual sum = product;
    for (int i = 1; i < terms_in_block; ++i) {
      const auto [numerator, denominator] = ratios(n + i);
      product = product * numerator;
      sum = sum * denominator + product;
      divisor = divisor * denominator;
    }
    const Dual scale = term / divisor;
    const Dual last = scale * product;
    return Block{scale * sum, last, last};
  });
}

// The numerators A and denominators B of the convergents follow one recurrence. Before each block
// they are shifted and scaled so that the latest are 0 and 1. The A before that is then their
// determinant, which is a product and so does not cancel.
Dual continued_fraction(const Dual& first, const Quotients& terms, const Value& wanted,
                        const Dual& like) {
  DualVariable earlier_denominator(0, like);
  const auto block = [&](const Dual& m, const Dual& earlier_numerator) {
    const auto [first_a, first_b] = terms(m);
    std::array<Dual, 2> numerators{Dual(m.value.like(0)), first_a * earlier_numerator};
    std::array<Dual, 2> denominators{1, first_b + first_a * earlier_denominator.get()};
    Dual determinant = -numerators[1];
    for (int i = 1; i < terms_in_block; ++i) {
      const auto [a, b] = terms(m + i);
      numerators = {numerators[1], b * numerators[1] + a * numerators[0]};
      denominators = {denominators[1], b * denominators[1] + a * denominators[0]};
      determinant = determinant * -a;
    }
    const Dual scale = 1 / denominators[1];
    earlier_denominator.set(denominators[0] * scale);
    const Dual scaled = determinant * scale;
    return Block{numerators[1] * scale, scaled / denominators[0], scaled * scale};
  };
  return first + sum_blocks(first, wanted, like, block);
}

}  // namespace credence::detail::ir
