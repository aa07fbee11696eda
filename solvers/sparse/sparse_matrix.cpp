#include <algorithm>
#include <credence/solvers/sparse/sparse_matrix.hpp>
#include <credence/tensor/arrays/elements.hpp>
#include <credence/tensor/kernels/matrices.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/program/primitives.hpp>
#include <credence/tensor/program/trace.hpp>
#include <credence/tensor/types/promotion.hpp>

namespace credence {

using detail::drop_last;
using detail::fail;

namespace {

using Indices = std::vector<std::int64_t>;

Shape sparse_shape(const Shape& shape) {
  const auto fits = [](std::int64_t size) { return size >= 0 && size < std::int64_t{1} << 31; };
  if (shape.ndim() == 2 && std::ranges::all_of(shape, fits)) return shape;
  fail<ShapeError>("SparseMatrix: the shape is {}, but must be two known sizes under 2^31.", shape);
}

Tensor pattern_indices(const Tensor& indices, std::int64_t size, const char* name) {
  const std::string subject = fmt::format("SparseMatrix, in {}", name);
  if (indices.dtype() == DType::boolean) fail<TypeError>("{}: bool is no index.", subject);
  return detail::apply(detail::check_index_p, {detail::read_value(indices, subject)},
                       detail::IndexBound{subject, {size}});
}

Tensor entry_values(const Tensor& values, std::int64_t count) {
  if (values.ndim() > 0 && values.shape(-1) != count) {
    fail<ShapeError>("SparseMatrix: values has shape {}, but the pattern has {} entries.",
                     values.shape(), count);
  }
  const Tensor real = detail::floating(values);
  return values.ndim() == 0 ? broadcast_to(real, {count}) : real;
}

// The same matrix with one entry for each place, row by row.
SparseMatrix coalesced(const SparseMatrix& matrix) {
  const std::int64_t width = matrix.shape()[1];
  const Indices places = (matrix.rows() * width + matrix.columns()).to_vector<std::int64_t>();
  Indices distinct = places;
  std::ranges::sort(distinct);
  distinct.erase(std::ranges::unique(distinct).begin(), distinct.end());
  Indices targets;
  for (const std::int64_t place : places) {
    targets.push_back(std::ranges::lower_bound(distinct, place) - distinct.begin());
  }
  return {floor_divide(tensor(distinct), width), remainder(tensor(distinct), width),
          segment_sum(matrix.values(), tensor(targets), std::ssize(distinct), -1), matrix.shape()};
}

void require_inner_size(const char* function, const Shape& left, const Shape& right, int axis) {
  if (left.ndim() > 0 && right.ndim() >= -axis && left[-1] == right[axis]) return;
  fail<ShapeError>("{}: the shapes {} and {} do not fit, since their inner sizes must agree.",
                   function, left, right);
}

// Of vectors [..., m] and [..., n], `combine` for each pair of elements.
template <class Combine>
Tensor for_all_pairs(const Tensor& a, const Tensor& b, Combine combine) {
  const Tensor pairs = combine(expand_dims(a, -1), expand_dims(b, -2));
  return reshape(pairs, drop_last(pairs.shape(), 2) + Shape{a.shape(-1) * b.shape(-1)});
}

}  // namespace

SparseMatrix::SparseMatrix(const Tensor& rows, const Tensor& columns, const Tensor& values,
                           const Shape& shape)
    : shape_(sparse_shape(shape)),
      rows_(pattern_indices(rows, shape[0], "rows")),
      columns_(pattern_indices(columns, shape[1], "columns")) {
  if (rows.ndim() != 1 || rows.shape() != columns.shape()) {
    fail<ShapeError>(
        "SparseMatrix: rows and columns have shapes {} and {}, but must be vectors of one size.",
        rows.shape(), columns.shape());
  }
  values_ = entry_values(values, rows.size());
}

SparseMatrix SparseMatrix::from_dense(const Tensor& matrix) {
  detail::require_axes(matrix.shape(), 2, "SparseMatrix::from_dense", "the argument");
  if (!matrix.has_value()) {
    fail<GraphError>(
        "SparseMatrix::from_dense: the matrix is being traced, so its pattern is not known. Build "
        "the SparseMatrix outside the traced function, and call with_values inside.");
  }
  const std::int64_t width = matrix.shape(-1);
  const Shape shape = matrix.shape().last(2);
  const Tensor flat = reshape(matrix, drop_last(matrix.shape(), 2) + Shape{shape.element_count()});
  const Tensor is_stored = any(moveaxis(flat, -1, 0) != 0, Axes::last(flat.ndim() - 1));
  const std::span<const bool> stored = is_stored.data<bool>();
  Indices found;
  for (std::int64_t i = 0; i < std::ssize(stored); ++i) {
    if (stored[i]) found.push_back(i);
  }
  const Tensor places = tensor(found);
  return {floor_divide(places, width), remainder(places, width), take(flat, places, -1), shape};
}

SparseMatrix SparseMatrix::from_diagonal(const Tensor& vector) {
  detail::require_axes(vector.shape(), 1, "SparseMatrix::from_diagonal", "the argument");
  const std::int64_t size = vector.shape(-1);
  return {arange(size), arange(size), vector, {size, size}};
}

SparseMatrix SparseMatrix::with_values(const Tensor& values) const {
  SparseMatrix result = *this;
  result.values_ = entry_values(values, rows_.size());
  return result;
}

Tensor SparseMatrix::to_dense() const {
  return reshape(segment_sum(values_, rows_ * shape_[1] + columns_, shape_.element_count(), -1),
                 drop_last(values_.shape(), 1) + shape_);
}

Tensor SparseMatrix::diagonal() const {
  const Tensor totals = segment_sum(where(rows_ == columns_, values_, 0), rows_, shape_[0], -1);
  return slice(totals, 0, std::min(shape_[0], shape_[1]), {.axis = -1});
}

SparseMatrix transpose(const SparseMatrix& matrix) {
  return {matrix.columns(), matrix.rows(), matrix.values(), {matrix.shape()[1], matrix.shape()[0]}};
}

SparseMatrix operator+(const SparseMatrix& a, const SparseMatrix& b) {
  if (a.shape() != b.shape()) {
    fail<ShapeError>("SparseMatrix: the terms have shapes {} and {}, but must have the same.",
                     a.shape(), b.shape());
  }
  const Shape batch = detail::broadcast_for("SparseMatrix", drop_last(a.values().shape(), 1),
                                            drop_last(b.values().shape(), 1));
  const auto whole = [&](const SparseMatrix& x) {
    return broadcast_to(x.values(), batch + x.rows().shape());
  };
  return coalesced({concatenate({a.rows(), b.rows()}), concatenate({a.columns(), b.columns()}),
                    concatenate({whole(a), whole(b)}, -1), a.shape()});
}

SparseMatrix operator-(const SparseMatrix& a, const SparseMatrix& b) {
  return a + b.with_values(-b.values());
}

SparseMatrix operator*(const Tensor& scale, const SparseMatrix& matrix) {
  return matrix.with_values(expand_dims(scale, -1) * matrix.values());
}

SparseMatrix operator*(const SparseMatrix& matrix, const Tensor& scale) { return scale * matrix; }

Tensor matvec(const SparseMatrix& matrix, const Tensor& vector) {
  require_inner_size("matvec", matrix.shape(), vector.shape(), -1);
  return segment_sum(matrix.values() * take(vector, matrix.columns(), -1), matrix.rows(),
                     matrix.shape()[0], -1);
}

Tensor matmul(const SparseMatrix& a, const Tensor& b) {
  if (b.ndim() == 1) return matvec(a, b);
  require_inner_size("matmul", a.shape(), b.shape(), -2);
  return segment_sum(expand_dims(a.values(), -1) * take(b, a.columns(), -2), a.rows(), a.shape()[0],
                     -2);
}

Tensor matmul(const Tensor& a, const SparseMatrix& b) {
  require_inner_size("matmul", a.shape(), b.shape(), -2);
  return matvec(transpose(a.ndim() == 1 ? b : b.with_values(expand_dims(b.values(), -2))), a);
}

SparseMatrix matmul(const SparseMatrix& a, const SparseMatrix& b) {
  require_inner_size("matmul", a.shape(), b.shape(), -2);
  const Indices by_row = argsort(b.rows()).to_vector<std::int64_t>();
  const auto row_of = [rows = b.rows().data<std::int64_t>()](std::int64_t j) { return rows[j]; };
  const std::span<const std::int64_t> inner = a.columns().data<std::int64_t>();
  Indices from_a;
  Indices from_b;
  for (std::int64_t i = 0; i < std::ssize(inner); ++i) {
    for (const std::int64_t j : std::ranges::equal_range(by_row, inner[i], {}, row_of)) {
      from_a.push_back(i);
      from_b.push_back(j);
    }
  }
  const Tensor left = tensor(from_a);
  const Tensor right = tensor(from_b);
  return coalesced({take(a.rows(), left),
                    take(b.columns(), right),
                    take(a.values(), left, -1) * take(b.values(), right, -1),
                    {a.shape()[0], b.shape()[1]}});
}

SparseMatrix kron(const SparseMatrix& a, const SparseMatrix& b) {
  const Shape shape = sparse_shape({a.shape()[0] * b.shape()[0], a.shape()[1] * b.shape()[1]});
  return {for_all_pairs(a.rows() * b.shape()[0], b.rows(), std::plus()),
          for_all_pairs(a.columns() * b.shape()[1], b.columns(), std::plus()),
          for_all_pairs(a.values(), b.values(), std::multiplies()), shape};
}

}  // namespace credence
