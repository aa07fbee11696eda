#include <bit>
#include <charconv>
#include <credence/compiler/native/ir.hpp>
#include <credence/tensor/runtime/fail.hpp>
#include <optional>

namespace credence::detail::ir {
namespace {

std::string_view scalar_text(DType dtype) {
  constexpr std::array<std::string_view, 5> names{"i1", "i32", "i64", "float", "double"};
  return names.at(static_cast<std::size_t>(dtype));
}

std::string vector_text(std::string_view scalar, int lanes) {
  return lanes == 1 ? std::string(scalar) : fmt::format("<{} x {}>", lanes, scalar);
}

std::string memory_text(Kind kind) {
  return kind.dtype == DType::boolean ? vector_text("i8", kind.lanes) : kind.text();
}

std::string repeated(Kind kind, const std::string& element) {
  if (kind.lanes == 1) return element;
  const std::vector items(kind.lanes, fmt::format("{} {}", scalar_text(kind.dtype), element));
  return "<" + join(items) + ">";
}

std::string typed_list(const std::vector<Value>& values) {
  return join(values, ", ", [](const Value& x) { return x.typed(); });
}

std::optional<std::int64_t> known_integer(const Value& x) {
  std::int64_t number = 0;
  const auto parsed = std::from_chars(x.name.data(), x.name.data() + x.name.size(), number);
  return parsed.ec == std::errc() ? std::optional(number) : std::nullopt;
}

}  // namespace

std::string Kind::text() const { return vector_text(scalar_text(dtype), lanes); }

std::string Kind::suffix() const {
  const std::string scalar = fmt::format("{}{}", is_floating() ? 'f' : 'i', 8 * itemsize(dtype));
  return lanes == 1 ? scalar : fmt::format("v{}{}", lanes, scalar);
}

Value Value::like(double number) const { return builder->constant(kind, number); }

Value Value::like_bits(std::uint64_t bits) const {
  return builder->integer(kind, static_cast<std::int64_t>(bits));
}

std::string Builder::assign(std::string_view instruction) {
  std::string name = fmt::format("%v{}", next_name_++);
  fmt::format_to(std::back_inserter(body_), "  {} = {}\n", name, instruction);
  return name;
}

void Builder::statement(std::string_view instruction) {
  fmt::format_to(std::back_inserter(body_), "  {}\n", instruction);
}

Value Builder::constant(Kind kind, double number) {
  if (!kind.is_floating()) return integer(kind, static_cast<std::int64_t>(number));
  // A float too is written as the bits of a double.
  const double exact = kind.dtype == DType::float32 ? static_cast<float>(number) : number;
  return {this, kind,
          repeated(kind, fmt::format("0x{:016X}", std::bit_cast<std::uint64_t>(exact)))};
}

Value Builder::integer(Kind kind, std::int64_t number) {
  return {this, kind, repeated(kind, std::to_string(number))};
}

Value Builder::literal(const Tensor& x, int lanes) {
  const Kind kind{x.dtype(), lanes};
  return kind.is_floating() ? constant(kind, x.item<double>())
                            : integer(kind, x.item<std::int64_t>());
}

Value Builder::intrinsic(Kind result, const std::string& name,
                         const std::vector<Value>& arguments) {
  const std::string types = join(arguments, ", ", [](const Value& x) { return x.kind.text(); });
  declarations_.insert(fmt::format("declare {} @llvm.{}({})", result.text(), name, types));
  return value(result,
               fmt::format("call {} @llvm.{}({})", result.text(), name, typed_list(arguments)));
}

Value Builder::overflows(std::string_view operation, const Value& a, const Value& b) {
  const Kind truths = a.kind.as(DType::boolean);
  const std::string pair = fmt::format("{{{}, {}}}", a.kind.text(), truths.text());
  const std::string function =
      fmt::format("{} @llvm.s{}.with.overflow.{}", pair, operation, a.kind.suffix());
  declarations_.insert(fmt::format("declare {0}({1}, {1})", function, a.kind.text()));
  const std::string both = assign(fmt::format("call {}({})", function, typed_list({a, b})));
  return value(truths, fmt::format("extractvalue {} {}, 1", pair, both));
}

Pointer Builder::stack_slot(std::string_view type) {
  const std::string name = fmt::format("%s{}", next_name_++);
  allocas_ += fmt::format("  {} = alloca {}\n", name, type);
  return {name};
}

Pointer Builder::stack_array(DType dtype, std::int64_t count) {
  const std::string element = memory_text({dtype});
  return stack_slot(count == 1 ? element : fmt::format("[{} x {}]", count, element));
}

Pointer Builder::aligned_array(DType dtype, std::int64_t count) {
  return stack_slot(fmt::format("[{} x {}], align 64", count, memory_text({dtype})));
}

void Builder::mark_lifetime(std::string_view which, const Pointer& slot) {
  declarations_.insert(fmt::format("declare void @llvm.lifetime.{}.p0(i64, ptr)", which));
  statement(fmt::format("call void @llvm.lifetime.{}.p0(i64 -1, ptr {})", which, slot.name));
}

Pointer Builder::table_of(const std::vector<Pointer>& pointers) {
  Pointer table = stack_slot(fmt::format("[{} x ptr]", pointers.size()));
  for (std::size_t i = 0; i < pointers.size(); ++i) {
    const std::string slot =
        assign(fmt::format("getelementptr ptr, ptr {}, i64 {}", table.name, i));
    statement(fmt::format("store ptr {}, ptr {}", pointers[i].name, slot));
  }
  return table;
}

Pointer Builder::advance(const Pointer& base, DType dtype, const Value& count) {
  if (count.name == "0") return base;
  return {assign(
      fmt::format("getelementptr {}, ptr {}, {}", memory_text({dtype}), base.name, count.typed()))};
}

Pointer Builder::choose(const Value& condition, const Pointer& if_true, const Pointer& if_false) {
  return {assign(
      fmt::format("select {}, ptr {}, ptr {}", condition.typed(), if_true.name, if_false.name))};
}

Pointer Builder::entry(const Pointer& table, std::int64_t position) {
  const std::string at =
      assign(fmt::format("getelementptr ptr, ptr {}, i64 {}", table.name, position));
  return {assign(fmt::format("load ptr, ptr {}", at))};
}

Value Builder::load(const Pointer& from, Kind kind) {
  const std::string type = memory_text(kind);
  const std::string name =
      assign(fmt::format("load {}, ptr {}, align {}", type, from.name, itemsize(kind.dtype)));
  if (kind.dtype != DType::boolean) return {this, kind, name};
  return value(kind, fmt::format("icmp ne {} {}, zeroinitializer", type, name));
}

void Builder::store(const Pointer& to, const Value& x) {
  const std::string type = memory_text(x.kind);
  const std::string name = x.kind.dtype == DType::boolean
                               ? assign(fmt::format("zext {} to {}", x.typed(), type))
                               : x.name;
  statement(
      fmt::format("store {} {}, ptr {}, align {}", type, name, to.name, itemsize(x.kind.dtype)));
}

void Builder::copy(const Pointer& to, const Pointer& from, std::int64_t bytes) {
  if (bytes == 0) return;
  declarations_.insert("declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)");
  statement(fmt::format("call void @llvm.memcpy.p0.p0.i64(ptr {}, ptr {}, i64 {}, i1 false)",
                        to.name, from.name, bytes));
}

std::string Builder::new_label() { return fmt::format("b{}", next_name_++); }

void Builder::start(const std::string& label) { body_ += label + ":\n"; }

void Builder::jump(const std::string& label) { statement("br label %" + label); }

void Builder::branch(const Value& condition, const std::string& if_true,
                     const std::string& if_false) {
  statement(fmt::format("br {}, label %{}, label %{}", condition.typed(), if_true, if_false));
}

void Builder::fail_unless(const Value& condition) {
  const std::string after = new_label();
  branch(condition, after, "failed");
  start(after);
}

void Builder::unless(const Value& condition, const std::function<void()>& other, Odds odds) {
  const std::string otherwise = new_label();
  const std::string after = new_label();
  const int odds_of_skipping = odds == Odds::seldom ? 9 : 9999;
  statement(
      fmt::format(R"(br {}, label %{}, label %{}, !prof !{{!"branch_weights", i32 {}, i32 1}})",
                  condition.typed(), after, otherwise, odds_of_skipping));
  start(otherwise);
  other();
  jump(after);
  start(after);
}

Value Builder::replace_unless(const Value& condition, const Value& usual,
                              const std::function<Value()>& other, Odds odds) {
  const Pointer result = stack_slot(memory_text(usual.kind));
  store(result, usual);
  unless(condition, [&] { store(result, other()); }, odds);
  return load(result, usual.kind);
}

void Builder::repeat(std::int64_t stop, std::int64_t step,
                     const std::function<void(const Value&)>& body, bool unrolled) {
  if (unrolled || stop <= step) {
    for (std::int64_t i = 0; i < stop; i += step) body(index(i));
    return;
  }
  const Pointer counter = stack_slot("i64");
  const std::string top = new_label();
  const std::string after = new_label();
  store(counter, index(0));
  jump(top);
  start(top);
  const Value i = load(counter, {DType::int64});
  body(i);
  const Value next = i + index(step);
  store(counter, next);
  branch(equal(next, index(stop)), after, top);
  start(after);
}

void Builder::repeat_below(const Value& stop, const std::function<void(const Value&)>& body) {
  const Pointer counter = stack_slot("i64");
  const std::string top = new_label();
  const std::string after = new_label();
  store(counter, index(0));
  branch(less(index(0), stop), top, after);
  start(top);
  const Value i = load(counter, {DType::int64});
  body(i);
  const Value next = i + index(1);
  store(counter, next);
  branch(equal(next, stop), after, top);
  start(after);
}

Builder Builder::new_function() {
  Builder other;
  other.prefix_ = fmt::format("{}p{}", prefix_, next_name_++);
  return other;
}

std::string Builder::add_function(const Builder& other, std::string_view result,
                                  std::string_view parameters) {
  std::string name = fmt::format("@{}f{}", prefix_, next_name_++);
  functions_ += fmt::format("define internal {} {}({}) #0 {{\nentry:\n{}{}}}\n{}", result, name,
                            parameters, other.allocas_, other.body_, other.functions_);
  declarations_.insert(other.declarations_.begin(), other.declarations_.end());
  return name;
}

std::string Builder::finish(std::string_view header, std::string_view attributes) const {
  return fmt::format("define {} #0 {{\nentry:\n{}{}}}\n{}{}\nattributes #0 = {{ {} }}\n", header,
                     allocas_, body_, functions_, join(declarations_, "\n"), attributes);
}

Value binary(std::string_view floating, std::string_view integer, const Value& a, const Value& b) {
  return a.builder->value(
      a.kind,
      fmt::format("{} {}, {}", a.kind.is_floating() ? floating : integer, a.typed(), b.name));
}

Value compare(std::string_view floating, std::string_view integer, const Value& a, const Value& b) {
  const bool real = a.kind.is_floating();
  return a.builder->value(a.kind.as(DType::boolean),
                          fmt::format("{} {} {}, {}", real ? "fcmp" : "icmp",
                                      real ? floating : integer, a.typed(), b.name));
}

Value less(const Value& a, const Value& b) {
  return compare("olt", a.kind.dtype == DType::boolean ? "ult" : "slt", a, b);
}

Value convert(std::string_view instruction, const Value& x, DType to) {
  if (x.kind.dtype == to) return x;
  const Kind kind = x.kind.as(to);
  return x.builder->value(kind, fmt::format("{} {} to {}", instruction, x.typed(), kind.text()));
}

Value call(const std::string& name, const std::vector<Value>& arguments) {
  const Kind kind = arguments[0].kind;
  return arguments[0].builder->intrinsic(kind, name + "." + kind.suffix(), arguments);
}

Value select(const Value& condition, const Value& a, const Value& b) {
  return a.builder->value(a.kind, "select " + typed_list({condition, a, b}));
}

Value operator-(const Value& x) {
  return x.kind.is_floating() ? x.builder->value(x.kind, "fneg " + x.typed()) : x.like(0) - x;
}

Value scaled(const Value& position, std::int64_t factor) {
  Builder& b = *position.builder;
  if (const auto known = known_integer(position); known || factor == 0) {
    return b.index(known.value_or(0) * factor);
  }
  return factor == 1 ? position : position * b.index(factor);
}

Value offset_by(const Value& position, const Value& offset) {
  const std::optional<std::int64_t> first = known_integer(position);
  const std::optional<std::int64_t> second = known_integer(offset);
  if (first && second) return position.builder->index(*first + *second);
  if (first == 0) return offset;
  return second == 0 ? position : position + offset;
}

Value lane(const Value& vector, int position) {
  if (vector.kind.lanes == 1) return vector;
  return vector.builder->value({vector.kind.dtype},
                               fmt::format("extractelement {}, i32 {}", vector.typed(), position));
}

Value from_lanes(int lanes, const std::function<Value(int)>& element) {
  if (lanes == 1) return element(0);
  Value vector{.name = "poison"};
  for (int i = 0; i < lanes; ++i) {
    const Value x = element(i);
    vector.kind = {x.kind.dtype, lanes};
    vector = x.builder->value(
        vector.kind, fmt::format("insertelement {}, {}, i32 {}", vector.typed(), x.typed(), i));
  }
  return vector;
}

Value shuffle_lanes(const Value& a, const Value& b, const std::vector<int>& positions) {
  const int lanes = static_cast<int>(positions.size());
  if (lanes == 1 || a.kind.lanes == 1) {
    return from_lanes(lanes, [&](int i) {
      return lane(positions[i] < a.kind.lanes ? a : b, positions[i] % a.kind.lanes);
    });
  }
  const std::string mask = join(positions, ", ", [](int i) { return fmt::format("i32 {}", i); });
  return a.builder->value({a.kind.dtype, lanes}, fmt::format("shufflevector {}, <{} x i32> <{}>",
                                                             typed_list({a, b}), lanes, mask));
}

Value all_lanes(const Value& truths) {
  if (truths.kind.lanes == 1) return truths;
  return truths.builder->intrinsic(
      {DType::boolean}, fmt::format("vector.reduce.and.v{}i1", truths.kind.lanes), {truths});
}

Value splat(const Value& scalar, int lanes) {
  if (lanes == 1) return scalar;
  const Kind kind{scalar.kind.dtype, lanes};
  const Value first = scalar.builder->value(
      kind, fmt::format("insertelement {} poison, {}, i32 0", kind.text(), scalar.typed()));
  return shuffle_lanes(first, first, std::vector<int>(lanes, 0));
}

}  // namespace credence::detail::ir
