// Where each row of a sum finds its element of a tensor. Gathers, slices, reshapes, transposes and
// broadcasts all map positions to positions, and so any chain of them composes into one.
#pragma once

#include <credence/compiler/structure/data_values.hpp>
#include <credence/tensor/kernels/strides.hpp>

namespace credence::detail {

/// Whether two tensors of one trace are known to be equal.
bool is_same_tensor(const Tensor& a, const Tensor& b);

/// `x` at `rows` along its first axis. They are int64, and known to be in range.
Tensor rows_at(const Tensor& x, const Tensor& rows);

/// Row i is at `start + step * index[i]`, or without an index at `start + step * i`.
struct Positions {
  std::int64_t start = 0;
  std::int64_t step = 0;
  std::int64_t extent = 1;  ///< above every index, or else the number of rows
  std::optional<Tensor> index;
  bool was_strided = false;  ///< the index spells out what strides did for nothing

  bool is_fixed() const { return step == 0; }
  std::int64_t last() const { return start + (step * (extent - 1)); }
  bool same_as(const Positions& other) const;
  /// The `extent` elements of the vector `x` that the index chooses among.
  Tensor window_of(const Tensor& x) const;
};

/// A position along each axis.
using Coordinate = std::vector<Positions>;

/// Arithmetic on the positions of a given number of rows. Equal indices become the same tensor.
class Indexer {
 public:
  Indexer(std::int64_t rows, DataValues& data) : rows_(rows), data_(data) {}

  Positions in_order() const { return {0, 1, rows_}; }
  /// From int64 data with an element below `extent` for each row.
  Positions from_index(const Tensor& index, std::int64_t extent);
  /// The position of each row, as int64 data.
  Tensor listed(const Positions& at) const;
  /// The elements of the data `x` for each row, or a scalar if `at` is fixed.
  static Tensor read(const Tensor& x, const Positions& at);

  Coordinate split(const Positions& at, const Shape& shape);
  /// Within `size` elements laid out as `layout`.
  Positions combine(const Coordinate& along, const Strided& layout, std::int64_t size);
  /// Within a row-major array that broadcasts to the axes of `along`.
  Positions combine(const Coordinate& along, const Shape& shape);

 private:
  struct Split {
    Positions at;
    Shape shape;
    Coordinate along;
  };

  Positions from_values(const Tensor& index);

  std::int64_t rows_;
  DataValues& data_;
  std::vector<Positions> indices_;
  std::vector<Split> splits_;
};

}  // namespace credence::detail
