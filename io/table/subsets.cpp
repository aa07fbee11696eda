// The members of Table that choose and order rows and columns.
#include <algorithm>
#include <cmath>
#include <credence/io/table/column.hpp>
#include <credence/io/table/dates.hpp>
#include <credence/io/table/table.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/runtime/fail.hpp>
#include <credence/tensor/special/constants.hpp>
#include <numeric>

namespace credence {

using detail::Column;
using detail::fail;
using detail::TableOrigin;

namespace {

// Numbers that order the rows as the column does, with NaN for missing cells.
std::vector<double> sort_keys(const Table& table, const std::string& name) {
  const Column& column = Column::of(table, name);
  const bool is_exact = !column.first_text() && !column.kind.has_long_integer;
  if (is_exact || table.is_date(name)) return table[name].to_vector<double>();
  const Tensor codes = table.factor(name).codes;
  return where(codes < 0, detail::not_a_number, codes).to_vector<double>();
}

}  // namespace

Table Table::select(const std::vector<std::string>& names) const {
  Table chosen;
  for (const std::string& name : names) {
    find(name);
    if (!chosen.positions_.emplace(name, chosen.columns_.size()).second) {
      fail<ValueError>("Table::select: the column '{}' is named twice.", name);
    }
    chosen.columns_.push_back(columns_[positions_.at(name)]);
  }
  return chosen;
}

Table Table::drop(const std::vector<std::string>& names) const {
  std::vector<std::string> kept = columns();
  for (const std::string& name : names) std::erase(kept, find(name).name);
  return select(kept);
}

Table Table::rows_at(const Tensor& positions) const {
  if (positions.ndim() != 1) {
    fail<ShapeError>("Table::rows_at: positions has shape {}, but must be a vector.",
                     positions.shape());
  }
  if (positions.dtype() == DType::boolean) {
    fail<TypeError>(
        "Table::rows_at: positions is bool. To keep the rows that are true, use rows_where.");
  }
  const auto chosen = positions.to_vector<std::int64_t>();
  for (std::size_t i = 0; i < chosen.size(); ++i) {
    if (chosen[i] >= 0 && chosen[i] < rows()) continue;
    fail<ValueError>("Table::rows_at: positions[{}] is {}, but the table has {} rows.", i,
                     chosen[i], rows());
  }
  Table table;
  std::map<const TableOrigin*, std::shared_ptr<const TableOrigin>> origins;
  for (const auto& column : columns_) {
    std::shared_ptr<const TableOrigin>& origin = origins[column->origin.get()];
    if (!origin) {
      TableOrigin own = *column->origin;
      own.lines.clear();
      for (std::size_t i = 0; own.is_file && i < chosen.size(); ++i) {
        own.lines.push_back(column->origin->lines[chosen[i]]);
      }
      origin = std::make_shared<const TableOrigin>(std::move(own));
    }
    Column part{column->name, origin, column->kind};
    part.date_order = detail::settled_order(*column);
    for (const std::int64_t row : chosen) {
      if (std::ranges::binary_search(column->quoted_markers, row)) {
        part.quoted_markers.push_back(part.size());
      }
      part.push_back((*column)[row]);
    }
    std::move(part).add_to(table);
  }
  return table;
}

Table Table::rows_where(const Tensor& condition) const {
  if (condition.dtype() != DType::boolean) {
    fail<TypeError>(
        "Table::rows_where: the condition is {}, but must be bool, as table[\"x\"] > 0 is.",
        condition.dtype());
  }
  if (condition.shape() != Shape{rows()}) {
    fail<ShapeError>("Table::rows_where: the condition has shape {}, but the table has {} rows.",
                     condition.shape(), rows());
  }
  const std::vector<bool> holds = condition.to_vector<bool>();
  std::vector<std::int64_t> positions;
  for (std::int64_t row = 0; row < rows(); ++row) {
    if (holds[row]) positions.push_back(row);
  }
  return rows_at(tensor(positions));
}

Table Table::drop_missing(const std::vector<std::string>& names) const {
  Tensor is_complete = ones({rows()}, DType::boolean);
  for (const std::string& name : names.empty() ? columns() : names) {
    is_complete = is_complete && !is_missing(name);
  }
  return rows_where(is_complete);
}

Table Table::sort_by(const std::vector<std::string>& names, const SortOptions& options) const {
  std::vector<std::int64_t> order(rows());
  std::iota(order.begin(), order.end(), 0);
  for (std::size_t i = names.size(); i-- > 0;) {
    const std::vector<double> keys = sort_keys(*this, names[i]);
    std::ranges::stable_sort(order, [&](std::int64_t a, std::int64_t b) {
      if (std::isnan(keys[a]) || std::isnan(keys[b])) return !std::isnan(keys[a]);
      return options.descending ? keys[b] < keys[a] : keys[a] < keys[b];
    });
  }
  return rows_at(tensor(order));
}

}  // namespace credence
