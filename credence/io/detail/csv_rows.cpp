#include <algorithm>
#include <credence/io/detail/cell.hpp>
#include <credence/io/detail/csv_rows.hpp>
#include <credence/tensor/detail/fail.hpp>

namespace credence::detail {

std::size_t CsvRow::used() const {
  std::size_t count = cells.size();
  while (count > 0 && cells[count - 1].empty()) --count;
  return count;
}

std::string_view CsvRows::take_to_cell_end() {
  const auto* end = std::ranges::find_if(
      rest_, [&](char c) { return c == dialect_.delimiter || c == '\n' || c == '\r'; });
  const std::string_view taken(rest_.begin(), end);
  rest_.remove_prefix(taken.size());
  return taken;
}

bool CsvRows::take_line_end() {
  if (!rest_.starts_with('\n') && !rest_.starts_with('\r')) return false;
  rest_.remove_prefix(rest_.starts_with("\r\n") ? 2 : 1);
  ++line_;
  return true;
}

void CsvRows::skip_to(std::int64_t line) {
  while (line_ < line && !rest_.empty()) {
    if (!take_line_end()) rest_.remove_prefix(1);
  }
}

std::string CsvRows::take_quoted(const CsvRow& row) {
  const std::int64_t opened = line_;
  std::string cell;
  for (rest_.remove_prefix(1); !rest_.starts_with('"') || rest_.starts_with("\"\"");) {
    if (rest_.empty()) {
      fail<IoError>(
          "{}, line {}, column {}: a quote opens and never closes, so the file may have been cut "
          "short. If quotes are ordinary text in it, set the option quotes to false.",
          source_, opened, row.cells.size() + 1);
    }
    if (rest_[0] == '\n' || (rest_[0] == '\r' && !rest_.starts_with("\r\n"))) ++line_;
    cell += rest_[0];
    rest_.remove_prefix(rest_[0] == '"' ? 2 : 1);
  }
  rest_.remove_prefix(1);
  if (const std::string_view after = trimmed(take_to_cell_end()); !after.empty()) {
    fail<IoError>(
        "{}, line {}, column {}: '{:.20}' follows the closing quote. Double any quote inside a "
        "quoted cell, or set the option delimiter, or set the option quotes to false.",
        source_, opened, row.cells.size() + 1, after);
  }
  return cell;
}

bool CsvRows::next(CsvRow& row) {
  if (rest_.empty()) return false;
  row.line = line_;
  row.cells.clear();
  row.is_quoted = false;
  while (true) {
    if (row.cells.size() == most_columns) {
      fail<IoError>("{}, line {}: there are more than the limit of {} columns.", source_, row.line,
                    most_columns);
    }
    const char* end = rest_.end();
    const std::string_view cell = trimmed(take_to_cell_end());
    if (dialect_.quotes && cell.starts_with('"')) {
      rest_ = {cell.begin(), end};
      row.cells.push_back(take_quoted(row));
      row.is_quoted = true;
    } else {
      row.cells.emplace_back(cell);
    }
    if (rest_.empty() || take_line_end()) return true;
    rest_.remove_prefix(1);
  }
}

}  // namespace credence::detail
