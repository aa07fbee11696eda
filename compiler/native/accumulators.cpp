#include <credence/compiler/native/accumulators.hpp>
#include <credence/compiler/native/lowerings.hpp>
#include <credence/compiler/native/math/vector_shapes.hpp>

namespace credence::detail::ir {
namespace {

// At constant addresses, LLVM can keep this many totals in registers.
constexpr std::int64_t most_unrolled_totals = 16;

}  // namespace

Accumulators::Accumulators(Builder& builder, const Primitive& reduction, Tensor identity, Kind kind,
                           std::int64_t count)
    : b_(builder),
      reduction_(reduction),
      identity_(std::move(identity)),
      kind_(kind),
      count_(count),
      slots_(builder.aligned_array(kind.dtype, count * kind.lanes)) {}

void Accumulators::begin() const {
  b_.begin_lifetime(slots_);
  for_each_total([&](const Value& total) { b_.store(address(total), identity(kind_.lanes)); });
}

void Accumulators::add(const Value& total, const Value& x) const {
  const int lanes = x.kind.lanes;
  const int whole = std::max(padded_lanes(lanes), kind_.lanes);
  const Value wide =
      fold(widened(convert("fpext", x, kind_.dtype), identity(lanes), whole), kind_.lanes);
  const Pointer at = address(total);
  b_.store(at, combine(reduction_, b_.load(at, kind_), wide));
}

void Accumulators::add_to_lane(const Value& total, int lane, const Value& x) const {
  const Pointer at = b_.advance(address(total), kind_.dtype, b_.index(lane % kind_.lanes));
  b_.store(at, b_.load(at, x.kind) + x);
}

void Accumulators::end(const Pointer& to, DType dtype, bool overwrites) const {
  for_each_total([&](const Value& total) {
    const Value x = convert("fptrunc", fold(b_.load(address(total), kind_), 1), dtype);
    const Pointer at = b_.advance(to, dtype, total);
    b_.store(at, overwrites ? x : combine(reduction_, b_.load(at, x.kind), x));
  });
  b_.end_lifetime(slots_);
}

Value Accumulators::identity(int lanes) const {
  return convert("fpext", b_.literal(identity_, lanes), kind_.dtype);
}

// Horizontal reduction: combines the halves of `x` until it has `lanes` lanes.
Value Accumulators::fold(Value x, int lanes) const {
  for (int half = x.kind.lanes / 2; half >= lanes; half /= 2) {
    const Value low = some_lanes(x, 0, half);
    x = combine(reduction_, low, some_lanes(x, half, half));
  }
  return x;
}

Pointer Accumulators::address(const Value& total) const {
  return b_.advance(slots_, kind_.dtype, scaled(total, kind_.lanes));
}

void Accumulators::for_each_total(const std::function<void(const Value&)>& body) const {
  b_.repeat(count_, 1, body, count_ <= most_unrolled_totals);
}

}  // namespace credence::detail::ir
