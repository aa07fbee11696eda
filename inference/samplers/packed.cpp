#include <array>
#include <credence/inference/samplers/packed.hpp>

// Each function is also built for AVX2, and chosen when the library is loaded. Both builds do the
// same operations in the same order.
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__) && \
    !defined(__SANITIZE_THREAD__)
#define FOR_EACH_CPU [[gnu::target_clones("avx2", "default")]]
#else
#define FOR_EACH_CPU
#endif

namespace credence::detail::packed {
namespace {

using Four [[gnu::vector_size(32), gnu::aligned(8), gnu::may_alias]] = double;

const Four& at(const double* x, Index i) { return *reinterpret_cast<const Four*>(x + i); }
Four& at(double* x, Index i) { return *reinterpret_cast<Four*>(x + i); }

double total(const Four& x) { return (x[0] + x[2]) + (x[1] + x[3]); }

// The part of `apply_low_rank` for `count` columns from `first` on, whose sums run side by side.
template <int count>
[[gnu::always_inline]] inline void add_directions(const Eigen::MatrixXd& u, Index first,
                                                  const double* gains, const double* x,
                                                  double* out) {
  struct Sum {
    Four lanes{};
  };
  const Index size = u.rows();
  const double* columns = u.data() + (first * size);
  std::array<Sum, count> along;
  for (Index i = 0; i < size; i += 4) {
#pragma GCC unroll 4
    for (Index j = 0; j < count; ++j) along[j].lanes += at(columns, (j * size) + i) * at(x, i);
  }
  std::array<double, count> weights{};
#pragma GCC unroll 4
  for (Index j = 0; j < count; ++j) weights[j] = gains[first + j] * total(along[j].lanes);
  const double* before = first == 0 ? x : out;
  for (Index i = 0; i < size; i += 4) {
    Four sum = at(before, i);
#pragma GCC unroll 4
    for (Index j = 0; j < count; ++j) sum += weights[j] * at(columns, (j * size) + i);
    at(out, i) = sum;
  }
}

}  // namespace

FOR_EACH_CPU void add_multiple(Index size, const double* x, double factor, const double* y,
                               double* out) {
  for (Index i = 0; i < size; i += 4) at(out, i) = at(x, i) + factor * at(y, i);
}

FOR_EACH_CPU void multiply(Index size, const double* x, const double* y, double* out) {
  for (Index i = 0; i < size; i += 4) at(out, i) = at(x, i) * at(y, i);
}

FOR_EACH_CPU void add_product(Index size, const double* from, double factor, const double* x,
                              const double* y, double* out) {
  for (Index i = 0; i < size; i += 4) at(out, i) = at(from, i) + factor * at(x, i) * at(y, i);
}

FOR_EACH_CPU double kick(Index size, double factor, const double* force, double* momentum) {
  Four squares{};
  for (Index i = 0; i < size; i += 4) {
    const Four next = at(momentum, i) + factor * at(force, i);
    at(momentum, i) = next;
    squares += next * next;
  }
  return total(squares);
}

FOR_EACH_CPU void apply_dense(const Eigen::MatrixXd& matrix, const double* x, double* out) {
  const Index size = matrix.rows();
  for (Index i = 0; i < size; i += 4) {
    Four even{};
    Four odd{};
    for (Index j = 0; j < matrix.cols(); j += 2) {
      even += x[j] * at(matrix.data(), (j * size) + i);
      odd += x[j + 1] * at(matrix.data(), ((j + 1) * size) + i);
    }
    at(out, i) = even + odd;
  }
}

FOR_EACH_CPU void apply_low_rank(const Eigen::MatrixXd& u, const double* gains, const double* x,
                                 double* out) {
  Index j = 0;
  for (; j + 4 <= u.cols(); j += 4) add_directions<4>(u, j, gains, x, out);
  if (j < u.cols()) add_directions<2>(u, j, gains, x, out);
}

FOR_EACH_CPU bool join_runs(Index size, const Run& earlier, const Run& later, double* sum) {
  Four whole_first{};
  Four whole_last{};
  Four early_first{};
  Four early_last{};
  Four late_first{};
  Four late_last{};
  if (earlier.first == earlier.last) {  // two single states, for which the tests are all one
    for (Index i = 0; i < size; i += 4) {
      const Four whole = at(earlier.sum, i) + at(later.sum, i);
      whole_first += whole * at(earlier.first, i);
      whole_last += whole * at(later.last, i);
      at(sum, i) = whole;
    }
    return total(whole_first) > 0 && total(whole_last) > 0;
  }
  for (Index i = 0; i < size; i += 4) {
    const Four whole = at(earlier.sum, i) + at(later.sum, i);
    const Four early = at(earlier.sum, i) + at(later.first, i);
    const Four late = at(earlier.last, i) + at(later.sum, i);
    whole_first += whole * at(earlier.first, i);
    whole_last += whole * at(later.last, i);
    early_first += early * at(earlier.first, i);
    early_last += early * at(later.first, i);
    late_first += late * at(earlier.last, i);
    late_last += late * at(later.last, i);
    at(sum, i) = whole;
  }
  return total(whole_first) > 0 && total(whole_last) > 0 && total(early_first) > 0 &&
         total(early_last) > 0 && total(late_first) > 0 && total(late_last) > 0;
}

}  // namespace credence::detail::packed
