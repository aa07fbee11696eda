// Writing one function of LLVM IR as text.
#pragma once

#include <credence/tensor/tensor.hpp>
#include <cstdint>
#include <functional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace credence::detail::ir {

class Builder;

/// A scalar, if `lanes` is 1, or a vector. A truth value is i1 here, and a byte in memory.
struct Kind {
  DType dtype = DType::float64;
  int lanes = 1;

  Kind as(DType other) const { return {other, lanes}; }
  bool is_floating() const { return credence::is_floating(dtype); }
  /// Such as "<4 x double>".
  std::string text() const;
  /// Such as "v4f64", for the names of intrinsics.
  std::string suffix() const;
};

/// A register or constant.
struct Value {
  Builder* builder = nullptr;
  Kind kind;
  std::string name;

  std::string typed() const { return kind.text() + " " + name; }
  /// A constant of this value's kind.
  Value like(double number) const;
  Value like_bits(std::uint64_t bits) const;
};

struct Pointer {
  std::string name;
};

/// How often a branch is taken, so that LLVM lays out code and allocates registers for the other
/// path. It leaves one that is nearly never taken as a branch, however little that skips.
enum class Odds : std::uint8_t { seldom, nearly_never };

class Builder {
 public:
  /// Appends an instruction, and returns the name of its result.
  std::string assign(std::string_view instruction);
  Value value(Kind kind, std::string_view instruction) { return {this, kind, assign(instruction)}; }
  /// Appends an instruction that has no result.
  void statement(std::string_view instruction);

  Value constant(Kind kind, double number);
  Value integer(Kind kind, std::int64_t number);
  Value index(std::int64_t number) { return integer({DType::int64}, number); }
  /// The scalar tensor `x` in every lane.
  Value literal(const Tensor& x, int lanes);
  /// Calls `llvm.<name>`, and declares it.
  Value intrinsic(Kind result, const std::string& name, const std::vector<Value>& arguments);
  /// Declares a function, such as "void @f(ptr)".
  void declare(const std::string& signature) { declarations_.insert("declare " + signature); }
  /// Where the integer `operation`, which is "add", "sub" or "mul", passes the range of its kind.
  Value overflows(std::string_view operation, const Value& a, const Value& b);

  /// Stack space for the whole function.
  Pointer stack_slot(std::string_view type);
  Pointer stack_array(DType dtype, std::int64_t count);
  /// The same on a cache line of its own.
  Pointer aligned_array(DType dtype, std::int64_t count);
  /// Stack space whose lifetimes do not overlap is shared.
  void begin_lifetime(const Pointer& slot) { mark_lifetime("start", slot); }
  void end_lifetime(const Pointer& slot) { mark_lifetime("end", slot); }
  /// An array of these pointers, on the stack.
  Pointer table_of(const std::vector<Pointer>& pointers);
  Pointer advance(const Pointer& base, DType dtype, const Value& count);
  Pointer choose(const Value& condition, const Pointer& if_true, const Pointer& if_false);
  /// Entry `position` of an array of pointers.
  Pointer entry(const Pointer& table, std::int64_t position);
  Value load(const Pointer& from, Kind kind);
  void store(const Pointer& to, const Value& x);
  void copy(const Pointer& to, const Pointer& from, std::int64_t bytes);

  std::string new_label();
  void start(const std::string& label);
  void jump(const std::string& label);
  void branch(const Value& condition, const std::string& if_true, const std::string& if_false);
  /// Goes to the label "failed" if `condition` is false.
  void fail_unless(const Value& condition);
  /// Emits `other()`, to run only if `condition` is false.
  void unless(const Value& condition, const std::function<void()>& other, Odds odds = Odds::seldom);
  /// `usual` if `condition` holds, and otherwise `other()`, which runs only then.
  Value replace_unless(const Value& condition, const Value& usual,
                       const std::function<Value()>& other, Odds odds = Odds::seldom);
  /// Emits `body(i)` for i = 0, `step`, and so on below `stop`, which is a multiple of `step`.
  void repeat(std::int64_t stop, std::int64_t step, const std::function<void(const Value&)>& body,
              bool unrolled = false);
  /// Emits `body(i)` for each i from 0 that is below `stop`, if there is any.
  void repeat_below(const Value& stop, const std::function<void(const Value&)>& body);

  /// A builder for another function of this module.
  Builder new_function();
  /// Adds what `other` has written to the module, as a function, and names it.
  std::string add_function(const Builder& other, std::string_view result,
                           std::string_view parameters);
  /// The module, whose main function has the given header and attributes.
  std::string finish(std::string_view header, std::string_view attributes) const;

 private:
  void mark_lifetime(std::string_view which, const Pointer& slot);

  int next_name_ = 0;
  std::string prefix_;  // of the functions that this one adds
  std::string allocas_;
  std::string body_;
  std::string functions_;
  std::set<std::string> declarations_;
};

/// `<floating> a, b` or `<integer> a, b`, as the operands' dtype requires.
Value binary(std::string_view floating, std::string_view integer, const Value& a, const Value& b);
Value compare(std::string_view floating, std::string_view integer, const Value& a, const Value& b);
/// An instruction such as `bitcast` or `fpext`.
Value convert(std::string_view instruction, const Value& x, DType to);
/// An intrinsic whose operands and result are of one kind.
Value call(const std::string& name, const std::vector<Value>& arguments);
Value select(const Value& condition, const Value& a, const Value& b);

/// Arithmetic on int64 positions, which writes no instruction where the result is known.
Value scaled(const Value& position, std::int64_t factor);
Value offset_by(const Value& position, const Value& offset);

Value lane(const Value& vector, int position);
/// The vector whose lanes are the scalars `element(i)`.
Value from_lanes(int lanes, const std::function<Value(int)>& element);
/// The lanes at `positions` of `a` followed by `b`.
Value shuffle_lanes(const Value& a, const Value& b, const std::vector<int>& positions);
Value splat(const Value& scalar, int lanes);
/// Whether a truth value holds in every lane.
Value all_lanes(const Value& truths);

inline Value operator+(const Value& a, const Value& b) { return binary("fadd", "add", a, b); }
inline Value operator-(const Value& a, const Value& b) { return binary("fsub", "sub", a, b); }
inline Value operator*(const Value& a, const Value& b) { return binary("fmul", "mul", a, b); }
inline Value operator/(const Value& a, const Value& b) { return binary("fdiv", "sdiv", a, b); }
inline Value operator&(const Value& a, const Value& b) { return binary("", "and", a, b); }
inline Value operator|(const Value& a, const Value& b) { return binary("", "or", a, b); }
inline Value operator<<(const Value& a, int n) { return binary("", "shl", a, a.like(n)); }
inline Value operator>>(const Value& a, int n) { return binary("", "lshr", a, a.like(n)); }
inline Value operator+(const Value& a, double b) { return a + a.like(b); }
inline Value operator-(const Value& a, double b) { return a - a.like(b); }
inline Value operator*(const Value& a, double b) { return a * a.like(b); }
Value operator-(const Value& x);

Value less(const Value& a, const Value& b);
inline Value equal(const Value& a, const Value& b) { return compare("oeq", "eq", a, b); }

}  // namespace credence::detail::ir
