// The normal form of the terms of a sum: each row is an elementwise function of scalars, of data,
// of entries of tables, and of products of a row of data with a vector. No indexing, broadcast or
// short reduction is left between those, so that equal meanings look alike.
#pragma once

#include <credence/compiler/structure/positions.hpp>
#include <credence/compiler/structure/traversal_budget.hpp>
#include <map>

namespace credence::detail {

/// The place of a value in its `RowForm`, after those of its operands.
using RowId = int;

/// Something with one element for each row.
struct RowValue {
  enum class Kind : std::uint8_t {
    scalar,   ///< `value`
    column,   ///< `value`, which is data [rows]
    lookup,   ///< `value[data]`, for an int64 index [rows]
    product,  ///< `data` [rows, k] times `value` [k]
    opaque,   ///< `value` [rows], of which nothing more is known
    map,      ///< the elementwise `node` of `operands`
  };

  Kind kind;
  Tensor value;
  Tensor data;
  Node node;
  std::vector<RowId> operands;

  bool is(const Primitive& primitive) const { return kind == Kind::map && node.is(primitive); }
  /// The data by which its rows differ, for a column, a lookup or a product.
  std::optional<Tensor> key() const;
};

/// Appends `key` unless `keys` has it.
void add_key(Tensors& keys, const Tensor& key);
bool has_key(const Tensors& keys, const Tensor& key);

class RowForm {
 public:
  /// With the elements of `x`, of which there are at least two, as its rows.
  RowForm(const Tensor& x, DataValues& data);

  RowId root() const { return root_; }
  std::int64_t rows() const { return rows_; }
  DataValues& data() const { return data_; }
  /// Adding a value invalidates the reference.
  const RowValue& operator[](RowId id) const { return values_[id]; }

  /// Adds a scalar, or data [rows].
  RowId add(const Tensor& x);
  /// Adds an elementwise operation. One on lookups by one index is done to their tables instead.
  RowId map(const Node& node, const std::vector<RowId>& operands);
  RowId map(const Primitive& primitive, const std::vector<RowId>& operands);

  /// `id` and all that it is computed from, in order.
  std::vector<RowId> parts_of(RowId id) const;
  /// The data by which the rows of `id` differ. None if a part is opaque.
  std::optional<Tensors> keys_of(RowId id) const;
  /// Roughly how many multiplications a row of `id` and its derivative are worth.
  std::int64_t cost_of(RowId id) const;
  /// Whether the expression as written runs faster for each row, as it has strides or long vectors
  /// where this form has lookups or copies of code.
  bool is_slower_by_row() const { return is_slower_by_row_; }

 private:
  using Found = std::optional<RowId>;

  RowId push(RowValue value);
  RowId elements(const Tensor& x, const Positions& at);
  RowId leaf(const Tensor& x, const Positions& at);
  Found follow(const Producer& op, const Shape& shape, const Positions& at);
  Found follow_gather(const Producer& op, Coordinate along);
  Found follow_concatenation(const Producer& op, Coordinate along);
  Found follow_reduction(const Producer& op, const Coordinate& along);
  Found follow_product(const Producer& op, const Coordinate& along);
  bool may_unroll(std::int64_t count);
  Found without_idle_data(const Node& node, const std::vector<RowId>& operands);

  std::int64_t rows_;
  DataValues& data_;
  Indexer indexer_;
  TraversalBudget budget_;
  std::vector<RowValue> values_;
  struct Visit {
    Tensor x;  // keeps the address of a concrete one from being used again
    Positions at;
    RowId id;
  };
  std::multimap<std::pair<const void*, std::int64_t>, Visit> visits_;
  bool is_slower_by_row_ = false;
  RowId root_;
};

/// Records the values of a `RowForm` as tensors, for all of its rows or for some.
class RowReader {
 public:
  struct Choice {
    std::optional<Tensor> rows;  ///< int64 data of any shape
    /// With rows [length, columns], the indices that are the same throughout each column.
    Tensors shared;
    /// The index whose value at `rows[i]` is i, wherever that matters.
    std::optional<Tensor> identity;
  };

  RowReader(const RowForm& form, Choice choice) : form_(form), choice_(std::move(choice)) {}

  /// It may leave broadcasting to the caller.
  Tensor operator()(RowId id);

 private:
  Tensor chosen(const Tensor& data) const;
  Tensor recorded(const RowValue& x) const;

  const RowForm& form_;
  Choice choice_;
  std::map<RowId, Tensor> made_;
};

}  // namespace credence::detail
