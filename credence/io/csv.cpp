#include <algorithm>
#include <credence/io/csv.hpp>
#include <credence/io/detail/cell.hpp>
#include <credence/io/detail/column.hpp>
#include <credence/io/detail/csv_chunks.hpp>
#include <credence/io/detail/csv_layout.hpp>
#include <credence/io/detail/encoding.hpp>
#include <credence/io/detail/files.hpp>
#include <credence/tensor/detail/fail.hpp>
#include <map>

namespace credence {

using detail::Column;
using detail::CsvRow;
using detail::fail;

namespace {

constexpr std::uint64_t most_bytes = std::uint64_t{1} << 30;
constexpr std::size_t most_cells = 250'000'000;

void validate(const CsvOptions& options, const std::string& source) {
  if (options.decimal && options.decimal != '.' && options.decimal != ',') {
    fail<ValueError>("{}: decimal is '{}', but must be '.' or ','.", source, *options.decimal);
  }
  if (const char mark = options.delimiter.value_or(',');
      mark == '"' || mark == '\n' || mark == '\r' || static_cast<signed char>(mark) <= 0) {
    fail<ValueError>("{}: the delimiter must be ASCII, and neither a quote nor a line end.",
                     source);
  }
  if (options.header_line.value_or(0) < 0) {
    fail<ValueError>("{}: header_line is {}, but must be at least 0.", source,
                     *options.header_line);
  }
}

class Reader {
 public:
  Reader(const CsvOptions& options, const std::string& source)
      : options_(options),
        origin_(std::make_shared<detail::TableOrigin>(detail::TableOrigin{
            .source = source, .missing = options.missing, .decimal = options.decimal})) {}

  Table read(std::string_view text, std::int64_t first_line) {
    const detail::CsvLayout layout = detail::find_layout(text, options_, origin_->source);
    origin_->delimiter = layout.dialect.delimiter;
    if (layout.has_title) origin_->header_line = layout.first_line;
    detail::CsvRows rows(text, layout.dialect, origin_->source, first_line);
    rows.skip_to(first_line + layout.first_line - 1);
    for (CsvRow row; rows.next(row);) {
      if (row.is_blank()) continue;
      const bool is_first = columns_.empty();
      if (is_first) start(row);
      if (!is_first || options_.header_line == 0) add(row);
    }
    if (columns_.empty()) {
      fail<IoError>("{} is empty from line {} on.", origin_->source, layout.first_line);
    }
    // Spreadsheets leave delimiters at the ends of lines.
    while (columns_.size() > least_cells_ && columns_.back().characters.empty()) {
      columns_.pop_back();
    }
    name_columns(layout.first_line);
    note_decimal_marks();
    Table table;
    for (Column& column : columns_) {
      Column::all_of(table).push_back(std::make_shared<const Column>(std::move(column)));
    }
    return table;
  }

 private:
  void start(const CsvRow& row) {
    for (const std::string& cell : row.cells) {
      columns_.push_back(
          {options_.header_line == 0 ? "" : std::string(detail::trimmed(cell)), origin_});
    }
    least_cells_ = std::max<std::size_t>(1, row.used());
  }

  void add(const CsvRow& row) {
    if (row.used() > columns_.size()) {
      fail<IoError>(
          "{}, line {}, column {}: the row has {} cells, but the table has {} columns. Put quotes "
          "around any cell that holds the delimiter, or set the option delimiter or header_line.",
          origin_->source, row.line, columns_.size() + 1, row.used(), columns_.size());
    }
    if (row.cells.size() < least_cells_ && !options_.fill_short_rows) {
      fail<IoError>(
          "{}, line {}, column {}: the row ends after {} of {} cells. If the rest are missing "
          "values, set the option fill_short_rows; if the header is elsewhere, set header_line.",
          origin_->source, row.line, row.cells.size() + 1, row.cells.size(), least_cells_);
    }
    origin_->lines.push_back(row.line);
    if (origin_->lines.size() * columns_.size() > most_cells) {
      fail<IoError>("{}, line {}: there are more than the limit of {} cells.", origin_->source,
                    row.line, most_cells);
    }
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      columns_[i].push_back(i < row.cells.size() ? row.cells[i] : std::string_view());
    }
  }

  void name_columns(std::int64_t line) {
    if (!options_.names.empty() && options_.names.size() != columns_.size()) {
      fail<IoError>("{} has {} columns, but the option names has {}.", origin_->source,
                    columns_.size(), options_.names.size());
    }
    std::map<std::string_view, std::size_t> positions;
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      std::string& name = columns_[i].name;
      if (!options_.names.empty()) name = options_.names[i];
      if (name.empty()) name = fmt::format("column_{}", i + 1);
      if (const auto [first, is_new] = positions.emplace(name, i); !is_new) {
        fail<IoError>(
            "{}, line {}, column {}: '{:.60}' is also the name of column {}. Rename them with the "
            "option names, or set header_line.",
            origin_->source, line, i + 1, name, first->second + 1);
      }
    }
  }

  void note_decimal_marks() {
    for (const Column& column : columns_) {
      if (column.characters.find_first_of(".,") == std::string::npos) continue;
      const bool points = !column.first_text('.');
      const bool commas = !column.first_text(',');
      origin_->shows_points = origin_->shows_points || (points && !commas);
      origin_->shows_commas = origin_->shows_commas || (commas && !points);
    }
  }

  const CsvOptions& options_;
  std::shared_ptr<detail::TableOrigin> origin_;
  std::vector<Column> columns_;
  std::size_t least_cells_ = 0;
};

Table parse(std::string bytes, const CsvOptions& options, const std::string& source,
            std::int64_t first_line = 1) {
  validate(options, source);
  if (bytes.starts_with("PK\x03\x04") || bytes.starts_with("\xD0\xCF\x11\xE0")) {
    fail<IoError>("{} is a workbook or an archive. Save the sheet as CSV.", source);
  }
  const std::string text = detail::to_utf8(std::move(bytes), source);
  if (const std::size_t at = text.find('\0'); at != std::string::npos) {
    fail<IoError>("{} is not text: it has a zero byte on line {}.", source,
                  std::ranges::count(std::string_view(text).substr(0, at), '\n') + 1);
  }
  return Reader(options, source).read(text, first_line);
}

// Numbers that were read with decimal commas are written with points.
std::string cell_to_write(const Column& column, std::int64_t row, bool has_commas) {
  if (!has_commas || column.is_missing(row)) return detail::csv_cell(std::string(column[row]));
  const auto number = detail::number_in(detail::trimmed(column[row]), ',');
  return number ? fmt::format("{}", *number) : std::string(column[row]);
}

}  // namespace

Table detail::parse_csv_part(std::string bytes, const CsvOptions& options,
                             const std::string& source, std::int64_t first_line) {
  return parse(std::move(bytes), options, source, first_line);
}

Table read_csv(const std::string& path, const CsvOptions& options) {
  return parse(detail::read_file(path, most_bytes), options, fmt::format("read_csv: '{}'", path));
}

Table parse_csv(std::string_view text, const CsvOptions& options) {
  if (text.size() > most_bytes) {
    fail<IoError>("parse_csv: the text is longer than the limit of {} bytes.", most_bytes);
  }
  return parse(std::string(text), options, "parse_csv: the text");
}

void write_csv(const std::string& path, const Table& table) {
  const auto& columns = Column::all_of(table);
  if (columns.empty()) fail<ValueError>("write_csv: the table for '{}' has no columns.", path);
  std::vector<bool> has_commas;
  for (const auto& column : columns) has_commas.push_back(column->decimal() == ',');
  detail::AtomicFile file(path);
  file.write(detail::join(table.columns(), ",", detail::csv_cell) + "\n");
  for (std::int64_t row = 0; row < table.rows(); ++row) {
    std::string line;
    for (std::size_t i = 0; i < columns.size(); ++i) {
      line += (i > 0 ? "," : "") + cell_to_write(*columns[i], row, has_commas[i]);
    }
    // A row with nothing in it would be skipped.
    if (line.size() < columns.size()) line.insert(0, columns.size() == 1 ? "\"\"" : "NA");
    file.write(line + "\n");
  }
  file.commit();
}

}  // namespace credence
