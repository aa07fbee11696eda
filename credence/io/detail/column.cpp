#include <credence/io/detail/cell.hpp>
#include <credence/io/detail/column.hpp>
#include <credence/tensor/detail/constants.hpp>
#include <credence/tensor/detail/fail.hpp>
#include <limits>

namespace credence::detail {
namespace {

// The first row whose value depends on the decimal mark, in a column of numbers under both.
std::optional<std::int64_t> first_doubt(const Column& column) {
  for (std::int64_t row = 0; row < column.size(); ++row) {
    if (column[row].find_first_of(".,") != std::string_view::npos && !column.is_missing(row)) {
      return row;
    }
  }
  return std::nullopt;
}

// The decimal mark for a column of numbers such as 1,234 or 1.234, which hold `mark`. A semicolon
// as delimiter suggests that commas are decimal. Only a comma-separated file with decimal points is
// evidence enough for thousands, since a wrong guess would be off by a factor of 1000.
std::optional<char> settle(const TableOrigin& file, char mark) {
  if (mark == '.') {
    const bool is_usual = file.shows_points || file.delimiter != ';';
    return is_usual && !file.shows_commas ? std::optional('.') : std::nullopt;
  }
  if (!file.shows_points) {
    return file.shows_commas || file.delimiter == ';' ? std::optional(',') : std::nullopt;
  }
  return file.delimiter == ',' && !file.shows_commas ? std::optional('.') : std::nullopt;
}

[[noreturn]] void explain_failure(const Column& column) {
  const std::optional<char> given = column.origin->decimal;
  const auto with_point = column.first_text(given.value_or('.'));
  const auto with_comma = column.first_text(given.value_or(','));
  if (!with_point && !with_comma) {
    const std::int64_t row = first_doubt(column).value();
    fail<IoError>(
        "{}: \"{:.40}\" is ambiguous, since its mark may be decimal or may separate thousands. Set "
        "the option decimal to '.' or ','.",
        column.place(row), column[row]);
  }
  const std::int64_t row = std::max(with_point.value(), with_comma.value());
  if (is_number(trimmed(column[row]))) {
    fail<TypeError>(
        "{}: \"{:.40}\" does not have the decimal mark {}. Correct the cell, or the option "
        "decimal.",
        column.place(row), column[row], given ? "that was asked for" : "of the cells above it");
  }
  fail<TypeError>(
      "{}: \"{:.40}\" is not a number that float64 can hold. Read the column with text or factor, "
      "or if this marks a missing value, add it to the option missing.",
      column.place(row), column[row]);
}

}  // namespace

std::string_view Column::operator[](std::int64_t row) const {
  const std::uint32_t start = row > 0 ? ends[row - 1] : 0;
  return std::string_view(characters).substr(start, ends[row] - start);
}

void Column::push_back(std::string_view cell) {
  if (characters.size() + cell.size() > std::numeric_limits<std::uint32_t>::max()) {
    fail<ValueError>("Table: the column '{}' would exceed the limit of 4 GiB of text.", name);
  }
  characters += cell;
  ends.push_back(characters.size());
}

bool Column::is_missing(std::int64_t row) const {
  return detail::is_missing(trimmed((*this)[row]), origin->missing);
}

std::optional<std::int64_t> Column::first_text(char decimal) const {
  for (std::int64_t row = 0; row < size(); ++row) {
    const std::string_view cell = trimmed((*this)[row]);
    if (!number_in(cell, decimal) && !is_missing(row) && !truth_in(cell).has_value()) return row;
  }
  return std::nullopt;
}

std::optional<char> Column::decimal() const {
  if (origin->decimal) return first_text(*origin->decimal) ? std::nullopt : origin->decimal;
  const bool points = !first_text('.');
  if (!first_doubt(*this)) return points ? std::optional('.') : std::nullopt;
  const bool commas = !first_text(',');
  if (points != commas) return points ? '.' : ',';
  if (!points) return std::nullopt;
  const bool has_comma = characters.find(',') != std::string::npos;
  if (has_comma && characters.find('.') != std::string::npos) return std::nullopt;
  return settle(*origin, has_comma ? ',' : '.');
}

std::vector<double> Column::numbers() const {
  const std::optional<char> mark = decimal();
  if (!mark) explain_failure(*this);
  std::vector<double> values(size(), not_a_number);
  for (std::int64_t row = 0; row < size(); ++row) {
    if (is_missing(row)) continue;
    const std::string_view cell = trimmed((*this)[row]);
    const std::optional<double> number = number_in(cell, *mark);
    values[row] = number ? *number : static_cast<double>(truth_in(cell).value());
  }
  return values;
}

std::string Column::place(std::int64_t row) const {
  if (origin->lines.empty()) return fmt::format("Table, row {}, column '{}'", row, name);
  return fmt::format("{}, line {}, column '{}'", origin->source, origin->lines[row], name);
}

}  // namespace credence::detail
