#pragma once

#include <credence/tensor/tensor.hpp>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace credence {

namespace detail {
struct Column;
}  // namespace detail

/// A column of categories.
struct Factor {
  std::vector<std::string> levels;
  Tensor codes;  ///< for each row, the int64 position of its level, or -1 for a missing cell
};

/// The order of the numbers in a date such as 03/04/2020.
enum class DateOrder : std::uint8_t { day_month_year, month_day_year, year_month_day };

struct DateOptions {
  /// By default, the only one under which every cell of the column is a date.
  std::optional<DateOrder> order{};
  int first_year = 1969;  ///< of the hundred years that two digits stand for
};

struct SortOptions {
  bool descending = false;
};

/// Named columns of cells, each of which can be read as numbers, as text or as categories. Copies
/// share their cells. A name that no column has is a `ValueError`.
class Table {
 public:
  /// The names, in order.
  std::vector<std::string> columns() const;
  std::int64_t rows() const;
  bool contains(std::string_view name) const;
  /// Whether the column can be read as numbers.
  bool is_numeric(std::string_view name) const;
  /// Whether each cell that is not missing is written as a date, with a day, a month and a year.
  bool is_date(std::string_view name) const;
  /// For each row, whether the cell is missing.
  Tensor is_missing(std::string_view name) const;

  /// The column as float64, with NaN for missing cells, 1 for true, 0 for false, and `days` for
  /// dates. A cell of other text is a `TypeError`, and one such as 1,234 that the file leaves
  /// ambiguous is an `IoError`.
  Tensor operator[](std::string_view name) const;
  /// Dates as days since 1970-01-01, with a time of day as the fraction. A cell that is no date is
  /// a `TypeError`, and a column that can be read in two orders is a `ValueError`.
  Tensor days(std::string_view name, const DateOptions& options = {}) const;
  /// The cells as they were written, without quotes or the spaces around them.
  std::vector<std::string> text(std::string_view name) const;

  /// With the levels in order: by value if all are numbers, when 1 and 1.0 are one level, and
  /// otherwise by code point.
  Factor factor(std::string_view name) const;
  /// With the given levels. A cell that is none of them, and is not missing, is a `ValueError`.
  Factor factor(std::string_view name, const std::vector<std::string>& levels) const;

  // In each of these new tables, a column keeps its type and its cells keep their lines in the
  // file.

  /// The named columns, in that order.
  Table select(const std::vector<std::string>& names) const;
  /// All but the named columns.
  Table drop(const std::vector<std::string>& names) const;
  /// The rows at `positions`, which may repeat.
  Table rows_at(const Tensor& positions) const;
  /// The rows at which the bool vector `condition` holds.
  Table rows_where(const Tensor& condition) const;
  /// The rows that have no missing cell in the named columns, or by default in any.
  Table drop_missing(const std::vector<std::string>& names = {}) const;
  /// The rows in order of the first named column, then of the next. Numbers and dates go by value,
  /// and text by code point. Ties keep their order, and missing cells come last.
  Table sort_by(const std::vector<std::string>& names, const SortOptions& options = {}) const;

  /// Adds a column from a vector, in which NaN is a missing cell.
  Table& add(const std::string& name, const Tensor& values);
  Table& add_text(const std::string& name, const std::vector<std::string>& cells);

 private:
  friend struct detail::Column;

  const detail::Column& find(std::string_view name) const;
  void require_room(const std::string& name, std::int64_t size) const;

  std::vector<std::shared_ptr<const detail::Column>> columns_;
  std::map<std::string, std::size_t, std::less<>> positions_;
};

}  // namespace credence
