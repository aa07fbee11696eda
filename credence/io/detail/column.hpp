#pragma once

#include <credence/io/table.hpp>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace credence::detail {

/// What the columns of one file share.
struct TableOrigin {
  std::string source = "Table";
  std::vector<std::int64_t> lines;  ///< where each row starts; none for a table built in memory
  std::int64_t header_line = 0;     ///< if a title was skipped above it
  std::vector<std::string> missing;
  char delimiter = ',';
  std::optional<char> decimal;  ///< if it is known
  // Whether some column is numbers only under that decimal mark.
  bool shows_points = false;
  bool shows_commas = false;
};

/// The cells of one column, as text.
struct Column {
  std::string name;
  std::shared_ptr<const TableOrigin> origin;
  std::string characters;
  std::vector<std::uint32_t> ends;

  static const auto& all_of(const Table& table) { return table.columns_; }
  static auto& all_of(Table& table) { return table.columns_; }

  std::int64_t size() const { return std::ssize(ends); }
  std::string_view operator[](std::int64_t row) const;
  void push_back(std::string_view cell);

  bool is_missing(std::int64_t row) const;
  /// The first row that is neither missing, nor true or false, nor a number under `decimal`.
  std::optional<std::int64_t> first_text(char decimal) const;
  /// The mark under which all of it is numbers, if there is one and the file settles it.
  std::optional<char> decimal() const;
  /// Throws where there is no `decimal`.
  std::vector<double> numbers() const;
  /// Such as "read_csv: 'a.csv', line 3, column 'age'".
  std::string place(std::int64_t row) const;
};

}  // namespace credence::detail
