#include <algorithm>
#include <cmath>
#include <credence/io/table/cell.hpp>
#include <credence/io/table/column.hpp>
#include <credence/io/table/dates.hpp>
#include <credence/io/table/table.hpp>
#include <credence/tensor/creation.hpp>
#include <credence/tensor/program/operands.hpp>
#include <credence/tensor/program/trace.hpp>
#include <credence/tensor/runtime/fail.hpp>
#include <map>
#include <set>

namespace credence {

using detail::Column;
using detail::fail;

namespace {

std::string first_few(const std::vector<std::string>& names) {
  constexpr std::size_t most = 30;
  const std::string listed =
      detail::join(detail::part(names, 0, std::min(most, names.size())), ", ",
                   [](const std::string& name) { return fmt::format("'{:.60}'", name); });
  return names.size() > most ? fmt::format("{} and {} more", listed, names.size() - most) : listed;
}

// The level that a cell stands for, spelled the same way whichever way the file was saved.
std::string level_of(std::string_view written, std::optional<char> decimal) {
  const std::string_view cell = detail::trimmed(written);
  if (const std::optional<bool> truth = detail::truth_in(cell)) return *truth ? "true" : "false";
  const std::optional<double> number = decimal ? detail::number_in(cell, *decimal) : std::nullopt;
  if (!number) return std::string(cell);
  // A whole number keeps its digits, of which an identifier may have more than float64.
  const std::string_view whole = cell.substr(0, cell.find(*decimal));
  const bool is_negative = std::isless(*number, 0);
  const bool is_whole =
      cell.find_first_not_of('0', whole.size() + 1) == std::string_view::npos &&
      whole.find_first_not_of("0123456789", is_negative ? 1 : 0) == std::string_view::npos;
  if (is_whole && !whole.empty() && (!is_negative || whole[0] == '-')) return std::string(whole);
  return fmt::format("{}", *number == 0 ? 0 : *number);
}

// What equal numbers have in common, from the text of their levels.
std::string value_of(std::string level) {
  if (const std::optional<bool> truth = detail::truth_in(level)) return *truth ? "1" : "0";
  const double number = detail::number_in(level, '.').value_or(0);
  if (level.find('e') != std::string::npos && std::abs(number) >= 1) {
    return fmt::format("{:.0f}", number);
  }
  const std::size_t start = level.starts_with('-') ? 1 : 0;
  return level.erase(start,
                     std::min(level.find_first_not_of('0', start), level.size() - 1) - start);
}

bool is_absent(const Column& column, std::int64_t row, std::optional<char> decimal) {
  return column.is_missing(row) ||
         (decimal &&
          std::isnan(detail::number_in(detail::trimmed(column[row]), *decimal).value_or(0)));
}

Column new_column(const std::string& name, std::vector<std::string> missing) {
  return {name, std::make_shared<const detail::TableOrigin>(
                    detail::TableOrigin{.missing = std::move(missing), .decimal = '.'})};
}

}  // namespace

std::vector<std::string> Table::columns() const {
  std::vector<std::string> names;
  for (const auto& column : columns_) names.push_back(column->name);
  return names;
}

std::int64_t Table::rows() const { return columns_.empty() ? 0 : columns_[0]->size(); }

bool Table::contains(std::string_view name) const { return positions_.contains(name); }

const Column& Table::find(std::string_view name) const {
  if (const auto at = positions_.find(name); at != positions_.end()) return *columns_[at->second];
  if (columns_.empty()) fail<ValueError>("Table has no column '{}', nor any other.", name);
  const detail::TableOrigin& origin = *columns_[0]->origin;
  const std::string hint =
      origin.is_file ? " If those are not the header, set the option header_line or delimiter."
                     : "";
  const std::string skipped =
      origin.header_line > 0
          ? fmt::format(" What is above line {} was taken for a title.", origin.header_line)
          : "";
  fail<ValueError>("{} has no column '{}'. Its columns are {}.{}{}", origin.source, name,
                   first_few(columns()), skipped, hint);
}

bool Table::is_numeric(std::string_view name) const { return find(name).decimal().has_value(); }

bool Table::is_date(std::string_view name) const { return detail::holds_dates(find(name)); }

Tensor Table::is_missing(std::string_view name) const {
  const Column& column = find(name);
  const std::optional<char> decimal = column.decimal();
  std::vector<bool> absent(column.size());
  for (std::int64_t row = 0; row < column.size(); ++row) {
    absent[row] = is_absent(column, row, decimal);
  }
  return tensor(absent);
}

Tensor Table::operator[](std::string_view name) const {
  return is_date(name) ? days(name) : tensor(find(name).numbers());
}

Tensor Table::days(std::string_view name, const DateOptions& options) const {
  return tensor(detail::read_dates(find(name), options).days);
}

std::vector<std::string> Table::text(std::string_view name) const {
  const Column& column = find(name);
  std::vector<std::string> cells;
  for (std::int64_t row = 0; row < column.size(); ++row) cells.emplace_back(column[row]);
  return cells;
}

Factor Table::factor(std::string_view name) const {
  const Column& column = find(name);
  const std::optional<char> decimal = column.decimal();
  std::set<std::string> seen;
  for (std::int64_t row = 0; row < column.size(); ++row) {
    if (!is_absent(column, row, decimal)) seen.insert(level_of(column[row], decimal));
  }
  std::vector<std::string> levels(seen.begin(), seen.end());
  if (decimal) {
    // Of 007 and 7, the shorter stands for both.
    std::ranges::stable_sort(levels, {}, &std::string::size);
    std::set<std::string> values;
    std::vector<std::string> distinct;
    for (const std::string& level : levels) {
      if (values.insert(value_of(level)).second) distinct.push_back(level);
    }
    levels = std::move(distinct);
    std::ranges::stable_sort(levels, {}, [](const std::string& level) {
      return detail::number_in(level, '.').value_or(level == "true" ? 1 : 0);
    });
  }
  return factor(name, levels);
}

Factor Table::factor(std::string_view name, const std::vector<std::string>& levels) const {
  const Column& column = find(name);
  const std::optional<char> decimal = column.decimal();
  const auto is_value = [](const std::string& level) {
    return detail::number_in(detail::trimmed(level), '.') || detail::truth_in(level).has_value();
  };
  const auto key_of = [&](std::string_view cell, std::optional<char> mark) {
    std::string level = level_of(cell, mark);
    return mark && is_value(level) ? value_of(std::move(level)) : level;
  };
  // Among levels of text, "1" and "1.0" may both stand, and a cell takes the one that it spells.
  const bool are_values = decimal && std::ranges::all_of(levels, is_value);
  std::map<std::string, std::int64_t> by_spelling;
  std::map<std::string, std::int64_t> by_value;
  for (const std::string& level : levels) {
    const auto code = std::ssize(by_spelling);
    const bool is_new_value = by_value.emplace(key_of(level, '.'), code).second;
    if (by_spelling.emplace(key_of(level, std::nullopt), code).second &&
        (is_new_value || !are_values)) {
      continue;
    }
    fail<ValueError>("factor: the level '{}' is given twice for the column '{}'.", level, name);
  }
  std::vector<std::int64_t> codes(column.size(), -1);
  for (std::int64_t row = 0; row < column.size(); ++row) {
    const auto spelled = by_spelling.find(key_of(column[row], std::nullopt));
    // With decimal commas, the cell 1.234 is not the level 1.234.
    if (spelled != by_spelling.end() && (decimal != ',' || !is_value(spelled->first))) {
      codes[row] = spelled->second;
    } else if (const auto found =
                   decimal ? by_value.find(key_of(column[row], decimal)) : by_value.end();
               found != by_value.end()) {
      codes[row] = found->second;
    } else if (!is_absent(column, row, decimal)) {
      fail<ValueError>("{}: \"{:.60}\" is not one of the levels, which are {}.", column.place(row),
                       column[row], levels.empty() ? "none" : first_few(levels));
    }
  }
  return {levels, tensor(codes)};
}

void Table::require_room(const std::string& name, std::int64_t size) const {
  if (name.empty()) fail<ValueError>("Table::add: a column needs a name.");
  if (contains(name)) fail<ValueError>("Table::add: there is already a column '{}'.", name);
  if (!columns_.empty() && size != rows()) {
    fail<ShapeError>("Table::add: '{}' has {} rows, but the table has {}.", name, size, rows());
  }
}

Table& Table::add(const std::string& name, const Tensor& values) {
  if (values.ndim() != 1) {
    fail<ShapeError>("Table::add: '{}' has shape {}, but must be a vector.", name, values.shape());
  }
  require_room(name, values.size());
  const Tensor& known = detail::read_value(values, "Table::add");
  Column column = new_column(name, {"NA"});
  for (std::int64_t row = 0; row < known.size(); ++row) {
    const std::string cell = detail::element_text(known.dtype(), known.impl().data, row);
    column.push_back(cell.ends_with("nan") ? "NA" : cell);
    if (is_integer(known.dtype())) column.kind.see(cell, false, row, {});
  }
  std::move(column).add_to(*this);
  return *this;
}

Table& Table::add_text(const std::string& name, const std::vector<std::string>& cells) {
  require_room(name, std::ssize(cells));
  Column column = new_column(name, {});
  for (const std::string& cell : cells) {
    column.kind.see(cell, false, column.size(), {});
    column.push_back(cell);
  }
  std::move(column).add_to(*this);
  return *this;
}

}  // namespace credence
