#include <cmath>
#include <credence/compiler/native/jit.hpp>
#include <credence/compiler/native/math/vector_kernels.hpp>
#include <credence/compiler/native/math/vector_tails.hpp>
#include <credence/tensor/runtime/fail.hpp>
#include <credence/tensor/special/constants.hpp>
#include <credence/tensor/special/kernel_evaluation.hpp>
#include <map>
#include <mutex>

namespace credence::detail::ir {
namespace {

using VectorFormula = Dual (*)(std::span<const Dual>);

// Each term of a continued fraction waits for a division, so several registers go side by side.
constexpr int routine_registers = 4;

int register_lanes() { return host_vector_bytes() / static_cast<int>(sizeof(double)); }

int routine_lanes() { return routine_registers * register_lanes(); }

// A function of the address of the first argument's lanes, the number of elements from there to the
// next argument's, and the address for the results.
std::string write_routine(VectorFormula formula, int arity, int differentiated) {
  Builder b;
  const Kind kind{DType::float64, routine_lanes()};
  const Value stride{&b, {DType::int64}, "%stride"};
  std::vector<Dual> arguments;
  for (int i = 0; i < arity; ++i) {
    arguments.emplace_back(b.load(b.advance({"%arguments"}, kind.dtype, stride * i), kind));
    if (i == differentiated) arguments.back().slope = b.constant(kind, 1);
  }
  const Dual result = formula(arguments);
  const Value wanted =
      differentiated < 0 ? result.value : result.slope.value_or(b.constant(kind, 0));
  b.store({"%results"}, select(is_nan(result.value), result.value, wanted));
  b.statement("ret void");
  return b.finish(
      "void @main(ptr %arguments, i64 %stride, ptr %results)",
      fmt::format(R"(nounwind "prefer-vector-width"="{0}" "min-legal-vector-width"="{0}")",
                  8 * host_vector_bytes()));
}

const std::map<std::string_view, VectorFormula>& vector_formulas() {
  static const std::map<std::string_view, VectorFormula> formulas{
      {"log_gamma_tail", log_gamma_tail},
      {"log_gamma_tail_normalizer", log_gamma_tail_normalizer},
      {"log_beta_tail", log_beta_tail},
      {"log_beta_tail_normalizer", log_beta_tail_normalizer}};
  return formulas;
}

// The vector code for `partial`, or null.
const void* find_routine(const Partial& partial, int arity) {
  if (!has_vector_code(partial)) return nullptr;
  const VectorFormula formula = vector_formulas().at(partial.name);
  // Never destroyed, since compiled code holds the addresses. There are a dozen at most.
  struct Routines {
    std::mutex mutex;
    std::map<std::pair<VectorFormula, int>, std::shared_ptr<void>> code;
  };
  static Routines& routines = *new Routines();
  const std::scoped_lock lock(routines.mutex);
  std::shared_ptr<void>& code = routines.code[{formula, partial.first}];
  if (!code) code = load_module(write_routine(formula, arity, partial.first));
  return code.get();
}

std::string pointer_to(const void* address) {
  return fmt::format("inttoptr (i64 {} to ptr)", reinterpret_cast<std::uintptr_t>(address));
}

// Replaces each NaN among the results. The arguments are laid out as for a routine.
void complete_lanes(const KernelFunction* function, int first, int second, const double* arguments,
                    int arity, int stride, double* results, int lanes) noexcept {
  const Partial partial{function, nullptr, first, second};
  for (int i = 0; i < lanes; ++i) {
    if (std::isnan(results[i])) results[i] = evaluate_kernel(partial, arguments + i, arity, stride);
  }
}

}  // namespace

bool has_vector_code(const Partial& partial) {
  return partial.second < 0 && vector_formulas().contains(partial.name);
}

Value call_kernel_function(const Partial& partial, const std::vector<Value>& arguments,
                           bool may_approximate) {
  Builder& b = *arguments[0].builder;
  const Kind kind = arguments[0].kind;
  const auto arity = static_cast<int>(arguments.size());
  // A routine takes as long for a few lanes as for all.
  const void* routine =
      may_approximate && kind.lanes >= register_lanes() ? find_routine(partial, arity) : nullptr;
  const int step = routine != nullptr ? routine_lanes() : kind.lanes;
  const int stride = (kind.lanes + step - 1) / step * step;

  Value has_nan = is_nan(arguments[0]);
  for (int i = 1; i < arity; ++i) has_nan = has_nan | is_nan(arguments[i]);
  const Value unknown = b.constant(kind, not_a_number);
  return b.replace_unless(all_lanes(has_nan), unknown, [&] {
    const Pointer inputs = b.stack_array(kind.dtype, std::int64_t{arity} * stride);
    const Pointer results = b.stack_array(kind.dtype, stride);
    const auto at = [&](const Pointer& array, int position) {
      return b.advance(array, kind.dtype, b.index(position));
    };
    for (int i = 0; i < arity; ++i) {
      b.store(at(inputs, i * stride), arguments[i]);
      if (stride == kind.lanes) continue;
      b.store(at(inputs, (i * stride) + kind.lanes),
              b.constant({kind.dtype, stride - kind.lanes}, not_a_number));
    }
    if (routine == nullptr) b.store(results, unknown);
    for (int first = 0; routine != nullptr && first < stride; first += step) {
      const Pointer from = at(inputs, first);
      b.statement(fmt::format("call void {}(ptr {}, i64 {}, ptr {}) ; vector {}",
                              pointer_to(routine), from.name, stride, at(results, first).name,
                              partial.name));
    }
    const Value is_left = is_nan(b.load(results, kind));
    b.unless(all_lanes(has_nan | !is_left), [&] {
      b.statement(fmt::format(
          "call void {}(ptr {}, i32 {}, i32 {}, ptr {}, i32 {}, i32 {}, ptr {}, i32 {}) ; {}",
          pointer_to(reinterpret_cast<const void*>(complete_lanes)), pointer_to(partial.function),
          partial.first, partial.second, inputs.name, arity, stride, results.name, kind.lanes,
          partial.name));
    });
    return select(has_nan, unknown, b.load(results, kind));
  });
}

}  // namespace credence::detail::ir
