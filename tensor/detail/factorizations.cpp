#include <Eigen/Cholesky>
#include <Eigen/LU>
#include <Eigen/QR>
#include <credence/tensor/detail/factorizations.hpp>
#include <credence/tensor/kernels/eigensolver.hpp>
#include <credence/tensor/kernels/matrices.hpp>

namespace credence::detail {
namespace {

using Matrix = Eigen::MatrixXd;

// Work space that each thread keeps, so that repeated calls of one size do not allocate it again.
struct Scratch {
  Matrix a;
  Matrix b;
  Matrix c;
  Eigen::VectorXd scales;
  Eigen::PartialPivLU<Matrix> lu;
  Eigen::HouseholderQR<Matrix> qr;
};

Scratch& scratch() {
  thread_local Scratch instance;
  return instance;
}

template <class F>
void with_floating(DType dtype, F f) {
  return dtype == DType::float32 ? f(float{}) : f(double{});
}

template <class T>
using RowMajor = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

void load(const KernelCall& call, int input, std::int64_t number, Matrix& into) {
  const std::int64_t rows = call.input(input).shape[-2];
  const std::int64_t columns = call.input(input).shape[-1];
  with_floating(call.input(input).dtype, [&]<class T>(T) {
    const T* data = call.read<T>(input) + (number * rows * columns);
    into = Eigen::Map<const RowMajor<T>>(data, rows, columns).template cast<double>();
  });
}

void store(const KernelCall& call, int output, std::int64_t number,
           const Eigen::Ref<const Matrix>& from) {
  with_floating(call.output(output).dtype, [&]<class T>(T) {
    T* data = call.write<T>(output) + (number * from.size());
    Eigen::Map<RowMajor<T>>(data, from.rows(), from.cols()) = from.cast<T>();
  });
}

// Calls `visit(number)` with each matrix of the only input in `scratch().a`.
template <class Visit>
void for_each_matrix(const KernelCall& call, Visit visit) {
  const std::int64_t count = batch_of(call.input(0).shape).element_count();
  for (std::int64_t number = 0; number < count; ++number) {
    load(call, 0, number, scratch().a);
    visit(number);
  }
}

[[noreturn]] void reject(const KernelCall& call, std::int64_t number, const std::string& why) {
  fail<DomainError>("{}: the matrix{} is {}", call.primitive.name,
                    index_text(batch_of(call.input(0).shape), number), why);
}

// The tolerance passes any rounding error, and catches a triangular or unrelated matrix. Each pair
// is judged in the units of its own row and column, unless it differs by no more than `noise`.
void symmetrize(const KernelCall& call, std::int64_t number, Matrix& a, double noise = 0) {
  Eigen::VectorXd& units = scratch().scales;
  units = a.diagonal().cwiseAbs().cwiseSqrt();
  for (Eigen::Index j = 0; j < a.cols(); ++j) {
    for (Eigen::Index i = j; i < a.rows(); ++i) {
      if (!std::isfinite(a(i, j)) || !std::isfinite(a(j, i))) {
        const auto [row, column] = std::isfinite(a(i, j)) ? std::pair(j, i) : std::pair(i, j);
        reject(call, number,
               fmt::format("not finite: entry [{}, {}] is {}.", row, column, a(row, column)));
      }
      const double size = std::max(units(i) * units(j), std::abs(a(i, j)));
      if (std::abs(a(i, j) - a(j, i)) > std::max(1e-3 * size, noise)) {
        reject(call, number,
               fmt::format("not symmetric: entry [{0}, {1}] is {2}, but entry [{1}, {0}] is {3}.",
                           i, j, a(i, j), a(j, i)));
      }
      a(i, j) += 0.5 * (a(j, i) - a(i, j));
    }
  }
}

// The power of two that brings `size` near 1, and rounds nothing.
double unit_for(double size) {
  return size > 0 && std::isfinite(size)
             ? std::ldexp(1.0, -std::clamp(std::ilogb(size), -1022, 1022))
             : 1;
}

// Factors `work.a` with its rows times `work.scales`, so that their units do not choose the pivots.
// It gives false if a pivot is no more than the rounding of the terms that cancelled in it.
bool factor_regular(Scratch& work) {
  work.scales = work.a.cwiseAbs().rowwise().maxCoeff().unaryExpr(&unit_for);
  const Matrix& lu = work.lu.compute(work.scales.asDiagonal() * work.a).matrixLU();
  for (Eigen::Index k = 0; k < lu.rows(); ++k) {
    const double cancelled = lu.row(k).head(k).cwiseAbs().dot(lu.col(k).head(k).cwiseAbs());
    const double rounding = 4 * std::numeric_limits<double>::epsilon() * cancelled;
    if (std::isfinite(lu(k, k)) && std::abs(lu(k, k)) <= rounding) return false;
  }
  return true;
}

}  // namespace

void cholesky_kernel(const KernelCall& call) {
  if (call.output().size() == 0) return;
  Matrix& a = scratch().a;
  for_each_matrix(call, [&](std::int64_t number) {
    symmetrize(call, number, a);
    if (Eigen::LLT<Eigen::Ref<Matrix>>(a).info() != Eigen::Success) {
      reject(call, number,
             "not positive definite. If it is only nearly singular, add a small multiple of the "
             "identity.");
    }
    a.triangularView<Eigen::StrictlyUpper>().setZero();
    store(call, 0, number, a);
  });
}

void cholesky_or_nan_kernel(const KernelCall& call) {
  if (call.output().size() == 0) return;
  Matrix& a = scratch().a;
  for_each_matrix(call, [&](std::int64_t number) {
    scratch().b = a.transpose();
    a += 0.5 * (scratch().b - a);
    const bool found = a.allFinite() && Eigen::LLT<Eigen::Ref<Matrix>>(a).info() == Eigen::Success;
    a.triangularView<Eigen::StrictlyUpper>().setZero();
    if (!found) a.setConstant(std::numeric_limits<double>::quiet_NaN());
    store(call, 0, number, a);
  });
}

void solve_triangular_kernel(const KernelCall& call) {
  if (call.output().size() == 0) return;
  const auto& triangle = call.get<Triangle>();
  Scratch& work = scratch();
  for_each_matrix_pair(call, [&](std::int64_t a, std::int64_t b, std::int64_t out) {
    load(call, 0, a, work.a);
    load(call, 1, b, work.b);
    if (triangle.transposed) work.a.transposeInPlace();
    if (triangle.lower != triangle.transposed) {
      work.a.triangularView<Eigen::Lower>().solveInPlace(work.b);
    } else {
      work.a.triangularView<Eigen::Upper>().solveInPlace(work.b);
    }
    store(call, 0, out, work.b);
  });
}

void solve_kernel(const KernelCall& call) {
  if (call.output().size() == 0) return;
  Scratch& work = scratch();
  std::int64_t factored = -1;
  for_each_matrix_pair(call, [&](std::int64_t a, std::int64_t b, std::int64_t out) {
    if (std::exchange(factored, a) != a) {
      load(call, 0, a, work.a);
      if (!factor_regular(work)) reject(call, a, "singular.");
    }
    load(call, 1, b, work.b);
    work.c = work.lu.solve(work.scales.asDiagonal() * work.b);
    store(call, 0, out, work.c);
  });
}

void slogdet_kernel(const KernelCall& call) {
  Scratch& work = scratch();
  for_each_matrix(call, [&](std::int64_t number) {
    Eigen::Matrix<double, 1, 1> sign(1);
    Eigen::Matrix<double, 1, 1> log_abs(0);
    if (work.a.size() > 0 && !factor_regular(work)) {
      sign(0) = 0;
      log_abs(0) = -std::numeric_limits<double>::infinity();
    } else if (work.a.size() > 0) {
      const auto pivots = work.lu.matrixLU().diagonal().array();
      const auto log_size = [](double x) { return std::log(std::abs(x)); };
      sign(0) = static_cast<double>(work.lu.permutationP().determinant()) * pivots.sign().prod();
      log_abs(0) = (pivots.unaryExpr(log_size) - work.scales.array().unaryExpr(log_size)).sum();
    }
    store(call, 0, number, sign);
    store(call, 1, number, log_abs);
  });
}

void qr_kernel(const KernelCall& call) {
  if (call.input(0).size() == 0) return;
  Scratch& work = scratch();
  Matrix& q = work.b;
  Matrix& r = work.c;
  for_each_matrix(call, [&](std::int64_t number) {
    const Eigen::Index rank = std::min(work.a.rows(), work.a.cols());
    // A reflection squares the entries of a column, which must neither overflow nor underflow.
    work.scales = work.a.cwiseAbs().colwise().maxCoeff().transpose().unaryExpr(&unit_for);
    work.qr.compute(work.a * work.scales.asDiagonal());
    q.setIdentity(work.a.rows(), rank);
    q.applyOnTheLeft(work.qr.householderQ());
    r = work.qr.matrixQR().topRows(rank).triangularView<Eigen::Upper>();
    r.array().rowwise() /= work.scales.array().transpose();
    for (Eigen::Index i = 0; i < rank; ++i) {
      if (r(i, i) >= 0) continue;
      r.row(i).tail(r.cols() - i) *= -1;
      q.col(i) *= -1;
    }
    store(call, 0, number, q);
    store(call, 1, number, r);
  });
}

void eigh_kernel(const KernelCall& call) {
  if (call.input(0).size() == 0) return;
  Scratch& work = scratch();
  for_each_matrix(call, [&](std::int64_t number) {
    // Unlike a positive definite matrix, this one may have whole rows of rounding errors.
    const double rounding = call.input(0).dtype == DType::float32 ? 1e-6 : 2e-15;
    symmetrize(call, number, work.a, rounding * work.a.cwiseAbs().maxCoeff());
    work.b.resize(work.a.rows(), 1);
    if (!diagonalize_symmetric(work.a.rows(), work.a.data(), work.b.data())) {
      reject(call, number, "one for which the iteration does not converge.");
    }
    for (auto vector : work.a.colwise()) {
      Eigen::Index largest = 0;
      vector.cwiseAbs().maxCoeff(&largest);
      if (vector(largest) < 0) vector *= -1;
    }
    store(call, 0, number, work.b);
    store(call, 1, number, work.a);
  });
}

}  // namespace credence::detail
