#include <bit>
#include <credence/compiler/native/math/vector_shapes.hpp>
#include <credence/tensor/runtime/fail.hpp>

namespace credence::detail::ir {
namespace {

// Of the CPUs that the back end knows, those with AVX-512 have masks.
constexpr int masked_vector_bytes = 64;

std::vector<int> progression(int start, int count, int step = 1) {
  std::vector<int> all(count);
  for (int i = 0; i < count; ++i) all[i] = start + (i * step);
  return all;
}

bool gains_from_mask(Kind kind, int vector_bytes) {
  const unsigned rest = kind.lanes % (vector_bytes / itemsize(kind.dtype));
  return vector_bytes == masked_vector_bytes && kind.dtype != DType::boolean &&
         std::popcount(rest) > 1;
}

Value first_lanes_mask(Builder& b, int lanes) {
  const Kind truths{DType::boolean, padded_lanes(lanes)};
  const auto element = [&](int i) { return i < lanes ? "i1 1" : "i1 0"; };
  return {&b, truths, "<" + join(progression(0, truths.lanes), ", ", element) + ">"};
}

// Takes `x` apart into `count` vectors, of which each has every `count`th lane.
std::vector<Value> deinterleaved(const Value& x, int count) {
  if (count == 1) return {x};
  std::vector<Value> parts(count);
  for (const int parity : {0, 1}) {
    const Value half = shuffle_lanes(x, x, progression(parity, x.kind.lanes / 2, 2));
    const std::vector<Value> own = deinterleaved(half, count / 2);
    for (int i = 0; i < count / 2; ++i) parts[(2 * i) + parity] = own[i];
  }
  return parts;
}

}  // namespace

int padded_lanes(std::int64_t lanes) {
  return static_cast<int>(std::bit_ceil(static_cast<unsigned>(lanes)));
}

Value some_lanes(const Value& x, int start, int count) {
  return count == x.kind.lanes ? x : shuffle_lanes(x, x, progression(start, count));
}

Value widened(const Value& x, const Value& filler, int lanes) {
  if (lanes == x.kind.lanes) return x;
  std::vector<int> positions = progression(0, x.kind.lanes);
  positions.resize(lanes, x.kind.lanes);
  return shuffle_lanes(x, filler, positions);
}

Value both(const Value& a, const Value& b) {
  return shuffle_lanes(a, b, progression(0, 2 * a.kind.lanes));
}

Value load_masked(Builder& builder, const Pointer& from, Kind kind, int vector_bytes) {
  if (!gains_from_mask(kind, vector_bytes)) return builder.load(from, kind);
  const Value mask = first_lanes_mask(builder, kind.lanes);
  const Kind wide = mask.kind.as(kind.dtype);
  const std::string function =
      fmt::format("{} @llvm.masked.load.{}.p0", wide.text(), wide.suffix());
  builder.declare(fmt::format("{}(ptr, i32, {}, {})", function, mask.kind.text(), wide.text()));
  const Value loaded =
      builder.value(wide, fmt::format("call {}(ptr {}, i32 {}, {}, {} zeroinitializer)", function,
                                      from.name, itemsize(kind.dtype), mask.typed(), wide.text()));
  return some_lanes(loaded, 0, kind.lanes);
}

void store_masked(const Pointer& to, const Value& x, int vector_bytes) {
  Builder& builder = *x.builder;
  if (!gains_from_mask(x.kind, vector_bytes)) return builder.store(to, x);
  const Value mask = first_lanes_mask(builder, x.kind.lanes);
  const Value wide = widened(x, {&builder, x.kind, "poison"}, mask.kind.lanes);
  const std::string function = fmt::format("void @llvm.masked.store.{}.p0", wide.kind.suffix());
  builder.declare(
      fmt::format("{}({}, ptr, i32, {})", function, wide.kind.text(), mask.kind.text()));
  builder.statement(fmt::format("call {}({}, ptr {}, i32 {}, {})", function, wide.typed(), to.name,
                                itemsize(x.kind.dtype), mask.typed()));
}

Cell::Cell(const Value& first)
    : b_(first.builder),
      kind_(first.kind),
      slot_(b_->aligned_array(kind_.dtype, padded_lanes(kind_.lanes))) {
  set(first);
}

Value Cell::get() const {
  return some_lanes(b_->load(slot_, {kind_.dtype, padded_lanes(kind_.lanes)}), 0, kind_.lanes);
}

void Cell::set(const Value& x) const {
  b_->store(slot_, widened(x, {b_, kind_, "poison"}, padded_lanes(kind_.lanes)));
}

std::vector<Value> transposed(const std::vector<Value>& rows) {
  std::vector<Value> parts = rows;
  for (std::size_t count = parts.size() / 2; count > 0; count /= 2) {
    for (std::size_t i = 0; i < count; ++i) parts[i] = both(parts[2 * i], parts[(2 * i) + 1]);
  }
  return deinterleaved(parts[0], rows[0].kind.lanes);
}

}  // namespace credence::detail::ir
