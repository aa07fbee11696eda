// Catch2 of either major version, and the comparisons that all tests share.
#pragma once

#if __has_include(<catch2/catch_test_macros.hpp>)
#include <catch2/catch_test_macros.hpp>
#else
#include <catch2/catch.hpp>
#endif

#include <credence/tensor/operations.hpp>
#include <functional>
#include <iosfwd>
#include <limits>
#include <string>
#include <vector>

namespace testing {

inline constexpr double inf = std::numeric_limits<double>::infinity();
inline constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

/// The outcome of a comparison, for `CHECK`, which prints the reason for a failure.
struct Verdict {
  std::string failure;
  explicit operator bool() const { return failure.empty(); }
};

std::ostream& operator<<(std::ostream& out, const Verdict& verdict);

/// An element passes if it is within `absolute` + `relative` |wanted|, or is the same infinity, or
/// if both are NaN.
struct Tolerance {
  double relative = 1e-13;
  double absolute = 0;
};

/// Compares shapes and elements.
Verdict near(const credence::Tensor& got, const credence::Tensor& wanted, Tolerance tolerance = {});
/// Compares shapes, dtypes and elements, exactly.
Verdict same(const credence::Tensor& got, const credence::Tensor& wanted);

Verdict mentions(const std::string& text, const std::vector<std::string>& words);

/// For a whole test of machine code, or one that the interpreter would take minutes over. Where
/// there is no native back end, it marks the test as skipped.
bool runs_natively();

/// Whether `call` throws an `E` whose message holds each of `words`.
template <class E>
Verdict throws(const std::function<void()>& call, const std::vector<std::string>& words) {
  try {
    call();
  } catch (const E& error) {
    return mentions(error.what(), words);
  }
  return {"nothing was thrown"};
}

}  // namespace testing

/// Checks that `expression` throws an `E` whose message holds each of the remaining arguments.
#define CHECK_ERROR(E, expression, ...) \
  CHECK(testing::throws<E>([&] { static_cast<void>(expression); }, {__VA_ARGS__}))

// Tests read like users' programs.
using namespace credence;
using namespace testing;
