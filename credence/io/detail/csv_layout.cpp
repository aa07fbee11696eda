#include <algorithm>
#include <credence/io/detail/cell.hpp>
#include <credence/io/detail/csv_layout.hpp>
#include <credence/tensor/detail/fail.hpp>
#include <map>
#include <span>
#include <tuple>

namespace credence::detail {
namespace {

constexpr std::size_t rows_sampled = 200;
constexpr std::size_t most_title_rows = 20;
constexpr char no_delimiter = '\n';

std::size_t numbers_in(const CsvRow& row) {
  return std::ranges::count_if(row.cells, [](const auto& cell) { return is_number(cell); });
}

std::size_t filled_in(const CsvRow& row) {
  return std::ranges::count_if(row.cells, [](const auto& cell) { return !cell.empty(); });
}

// The first rows of the text, as one delimiter splits them.
class Reading {
 public:
  Reading(std::string_view text, CsvDialect dialect, std::int64_t from_line, bool seeks_header,
          const std::string& source)
      : dialect_(dialect) {
    CsvRows rows(text, dialect, source);
    rows.skip_to(from_line);
    try {
      for (CsvRow row; rows_.size() < rows_sampled && rows.next(row);) {
        if (!row.is_blank()) rows_.push_back(row);
      }
    } catch (const IoError&) {
      is_broken_ = true;  // the full reading reports it, if this delimiter is chosen
    }
    std::map<std::size_t, int> votes;
    for (const CsvRow& row : rows_) {
      if (++votes[row.cells.size()] >= votes[usual_width_]) usual_width_ = row.cells.size();
    }
    if (seeks_header) header_ = find_header();
  }

  CsvDialect dialect() const { return dialect_; }
  bool is_empty() const { return rows_.empty(); }
  bool is_broken() const { return is_broken_; }
  bool has_title() const { return header_ > 0; }
  const CsvRow& header() const { return rows_[header_]; }
  std::span<const CsvRow> body() const { return std::span(rows_).subspan(header_ + 1); }
  bool splits() const { return !is_empty() && header().cells.size() > 1; }

  /// Whether its tabs only pad another delimiter, as in "a,\tb".
  bool is_padding() const {
    const auto names = std::span(header().cells).first(header().cells.size() - 1);
    return dialect_.delimiter == '\t' && std::ranges::all_of(names, [](const std::string& name) {
             return name.ends_with(',') || name.ends_with(';');
           });
  }

  bool is_even() const {
    return !is_broken_ && std::ranges::all_of(body(), [&](const CsvRow& row) {
      return row.cells.size() >= header().used() && row.used() <= header().cells.size();
    });
  }

  /// Lower is better. A header that holds no number, and is high up, says most for a delimiter.
  auto rank() const {
    const bool is_odd = has_title() && numbers_in(header()) > 0;
    return std::tuple(is_odd, header().line, !is_even());
  }

 private:
  // Whether the row at `at` holds names alone, and a row of numbers follows soon.
  bool heads_numbers(std::size_t at) const {
    const auto below = std::span(rows_).subspan(at + 1);
    return numbers_in(rows_[at]) == 0 && filled_in(rows_[at]) > 1 &&
           std::ranges::any_of(below.first(std::min<std::size_t>(below.size(), 3)), numbers_in);
  }

  bool has_gap_after(std::size_t at) const {
    return at + 1 < rows_.size() && rows_[at + 1].line > rows_[at].line + 1;
  }

  // A title is one cell, perhaps padded with delimiters, or it is a sentence that holds one.
  bool is_title(std::size_t at, std::size_t header) const {
    const CsvRow& row = rows_[at];
    if (row.used() <= 1) {
      return row.cells.size() < usual_width_ || numbers_in(rows_[header]) == 0 ||
             has_gap_after(header - 1);
    }
    const bool is_set_apart = has_gap_after(header - 1) && !has_gap_after(header);
    return heads_numbers(header) && (row.used() + 1 < rows_[header].used() || is_set_apart ||
                                     (row.used() < rows_[header].used() && numbers_in(row) > 0));
  }

  std::size_t find_header() const {
    for (std::size_t header = 1; header < std::min(rows_.size(), most_title_rows); ++header) {
      const CsvRow& row = rows_[header];
      if (filled_in(row) < 2 || row.used() > usual_width_ || row.cells.size() + 1 < usual_width_) {
        continue;
      }
      std::size_t at = 0;
      while (at < header && is_title(at, header)) ++at;
      if (at == header) return header;
    }
    return 0;
  }

  CsvDialect dialect_;
  std::vector<CsvRow> rows_;
  std::size_t usual_width_ = 0;
  std::size_t header_ = 0;
  bool is_broken_ = false;
};

std::string name_of(char delimiter) {
  if (delimiter == '\t') return "tabs";
  return delimiter == ';' ? "semicolons" : "commas";
}

// A spreadsheet saves a lone column without quoting its decimal commas.
bool is_lone_column(const Reading& whole_lines, const CsvOptions& options) {
  if (whole_lines.is_empty() || whole_lines.is_broken()) return false;
  const std::string& name = whole_lines.header().cells[0];
  return name.find_first_of(",;\t") == std::string::npos &&
         std::ranges::all_of(whole_lines.body(), [&](const CsvRow& row) {
           return is_missing(row.cells[0], options.missing) || number_in(row.cells[0], ',');
         });
}

Reading choose_delimiter(std::string_view text, const CsvOptions& options, std::int64_t from_line,
                         const std::string& source) {
  const auto read = [&](char delimiter) {
    return Reading(text, {delimiter, options.quotes}, from_line, !options.header_line, source);
  };
  if (Reading lines = read(no_delimiter); is_lone_column(lines, options)) return lines;
  std::vector<Reading> readings;
  for (const char delimiter : {',', ';', '\t'}) {
    Reading reading = read(delimiter);
    if (reading.splits() && !reading.is_padding()) readings.push_back(std::move(reading));
  }
  if (readings.empty()) return read(',');
  // What one delimiter splits by chance, in a title, the other leaves whole above an even table.
  if (std::ranges::any_of(readings, [](const Reading& each) {
        return each.is_even() && !std::get<0>(each.rank());
      })) {
    std::erase_if(readings, [](const Reading& each) { return !each.is_even(); });
  }
  std::ranges::stable_sort(readings, {}, &Reading::rank);
  if (readings.size() > 1 && readings[0].rank() == readings[1].rank() && readings[0].is_even()) {
    fail<IoError>(
        "{}, line {}, column 1: the file is ambiguous, since it has {} columns if {} separate "
        "them, and {} if {} do. Set the option delimiter.",
        source, readings[0].header().line, readings[0].header().cells.size(),
        name_of(readings[0].dialect().delimiter), readings[1].header().cells.size(),
        name_of(readings[1].dialect().delimiter));
  }
  return std::move(readings[0]);
}

}  // namespace

CsvLayout find_layout(std::string_view text, const CsvOptions& options, const std::string& source) {
  // Excel's way of naming the delimiter.
  const bool is_named = text.starts_with("sep=") && text.find_first_of("\r\n") == 5;
  const std::optional<char> delimiter =
      is_named && !options.delimiter ? text[4] : options.delimiter;
  const std::int64_t from = std::max<std::int64_t>(options.header_line.value_or(0), is_named + 1);
  const Reading reading =
      delimiter ? Reading(text, {*delimiter, options.quotes}, from, !options.header_line, source)
                : choose_delimiter(text, options, from, source);
  if (reading.is_empty()) return {reading.dialect(), from, false};
  const CsvRow& header = reading.header();
  if (!options.header_line && numbers_in(header) > 0 && numbers_in(header) == filled_in(header)) {
    fail<IoError>(
        "{}, line {}, column 1: the header would be numbers alone. Set the option header_line to "
        "the line that holds the names, or to 0 if there is none.",
        source, header.line);
  }
  return {reading.dialect(), header.line, reading.has_title()};
}

}  // namespace credence::detail
