#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace credence::detail {

struct CsvRow {
  std::int64_t line = 0;  ///< where it starts, counted from 1
  std::vector<std::string> cells;
  bool is_quoted = false;  ///< in any cell

  /// The number of cells up to the last that holds anything.
  std::size_t used() const;
  /// A lone "" is how a missing cell is written in a table of one column.
  bool is_blank() const { return used() == 0 && !(is_quoted && cells.size() == 1); }
};

struct CsvDialect {
  char delimiter;  ///< '\n' keeps each line in one cell
  bool quotes;
};

/// Splits text into rows and cells. Lines end in LF, CRLF or CR.
class CsvRows {
 public:
  static constexpr std::size_t most_columns = 100'000;

  /// `text` and `source` must outlive this.
  CsvRows(std::string_view text, CsvDialect dialect, const std::string& source,
          std::int64_t first_line = 1)
      : rest_(text), dialect_(dialect), source_(source), line_(first_line) {}

  /// Skips whole lines, whatever quotes they hold.
  void skip_to(std::int64_t line);
  /// False at the end of the text. Broken quoting is an `IoError`.
  bool next(CsvRow& row);
  /// How many bytes are still to be read.
  std::size_t remaining() const { return rest_.size(); }

 private:
  std::string_view take_to_cell_end();
  bool take_line_end();
  std::string take_quoted(const CsvRow& row);

  std::string_view rest_;
  CsvDialect dialect_;
  const std::string& source_;
  std::int64_t line_;
};

}  // namespace credence::detail
