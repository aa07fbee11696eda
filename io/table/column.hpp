#pragma once

#include <array>
#include <credence/io/table/table.hpp>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace credence::detail {

constexpr std::array<char, 2> decimal_marks{'.', ','};

/// What the columns of one file share.
struct TableOrigin {
  std::string source = "Table";
  bool is_file = false;
  std::vector<std::int64_t> lines;  ///< where each row of a file starts
  std::int64_t header_line = 0;     ///< if a title was skipped above it
  std::vector<std::string> missing;
  char delimiter = ',';
  std::optional<char> decimal;  ///< if it is known
  bool quotes_all = false;      ///< even numbers, so that quotes say nothing of a cell
  // Whether some column is numbers only under that decimal mark.
  bool shows_points = false;
  bool shows_commas = false;
};

/// What all the cells of a column have shown, though a table may hold only some of them.
struct ColumnKind {
  struct Cell {
    std::int64_t line;  ///< or the row, in a table that was built in memory
    std::string text;
    bool may_be_name = false;  ///< of a second table, being below values and a blank line
  };

  /// Under each of `decimal_marks`, the first that is not a number, missing, true or false.
  std::array<std::optional<Cell>, 2> first_text;
  std::optional<Cell> first_with_mark;
  std::optional<std::int64_t> first_value;  ///< the line of the first that is not missing
  bool has_point = false;
  bool has_comma = false;
  bool has_long_integer = false;  ///< which float64 may round
  bool is_empty = true;

  /// Takes in a cell, and gives its number under each mark that still fits the column.
  std::array<std::optional<double>, 2> see(std::string_view written, bool follows_gap,
                                           std::int64_t line,
                                           const std::vector<std::string>& missing);
  bool is_numbers_under(char decimal) const { return !first_text.at(decimal == ',' ? 1 : 0); }
  /// Whether it is numbers under that mark alone.
  bool shows(char decimal) const;
};

/// The cells of one column, as text.
struct Column {
  std::string name;
  std::shared_ptr<const TableOrigin> origin;
  ColumnKind kind;
  std::string characters;
  std::vector<std::uint32_t> ends;
  /// The rows that have a marker of missing values in quotes. Among text, those are text.
  std::vector<std::int64_t> quoted_markers;
  /// What the column that these rows came from showed of its dates, which these alone may not.
  std::optional<DateOrder> date_order{};

  static const auto& all_of(const Table& table) { return table.columns_; }
  static const Column& of(const Table& table, std::string_view name) { return table.find(name); }
  void add_to(Table& table) &&;

  std::int64_t size() const { return std::ssize(ends); }
  std::string_view operator[](std::int64_t row) const;
  void push_back(std::string_view cell);

  bool is_missing(std::int64_t row) const;
  /// The mark under which all of it is numbers, if there is one and the file settles it.
  std::optional<char> decimal() const;
  /// The cell that keeps it from being numbers under any mark.
  std::optional<ColumnKind::Cell> first_text() const;
  /// Throws where there is no `decimal`.
  std::vector<double> numbers() const;
  /// Such as "read_csv: 'a.csv', line 3, column 'age'".
  std::string place(std::int64_t row) const;
};

}  // namespace credence::detail
