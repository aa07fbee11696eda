#include <algorithm>
#include <cmath>
#include <credence/io/detail/cell.hpp>
#include <credence/io/detail/column.hpp>
#include <credence/io/table.hpp>
#include <credence/tensor/creation.hpp>
#include <credence/tensor/detail/fail.hpp>
#include <credence/tensor/detail/lists.hpp>
#include <credence/tensor/detail/trace.hpp>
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
  std::string level(cell);
  if (decimal == ',') {
    std::erase(level, '.');
    std::ranges::replace(level, ',', '.');
  }
  return level;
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

bool Table::contains(std::string_view name) const {
  return std::ranges::any_of(columns_, [&](const auto& column) { return column->name == name; });
}

const Column& Table::find(std::string_view name) const {
  for (const auto& column : columns_) {
    if (column->name == name) return *column;
  }
  if (columns_.empty()) fail<ValueError>("Table has no column '{}', nor any other.", name);
  const detail::TableOrigin& origin = *columns_[0]->origin;
  const std::string hint =
      origin.lines.empty()
          ? ""
          : " If those are not the header, set the option header_line or delimiter.";
  const std::string skipped =
      origin.header_line > 0
          ? fmt::format(" What is above line {} was taken for a title.", origin.header_line)
          : "";
  fail<ValueError>("{} has no column '{}'. Its columns are {}.{}{}", origin.source, name,
                   first_few(columns()), skipped, hint);
}

bool Table::is_numeric(std::string_view name) const { return find(name).decimal().has_value(); }

Tensor Table::operator[](std::string_view name) const { return tensor(find(name).numbers()); }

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
    std::ranges::stable_sort(levels, {}, [](const std::string& level) {
      return detail::number_in(level, '.').value_or(level == "true" ? 1 : 0);
    });
  }
  return factor(name, levels);
}

Factor Table::factor(std::string_view name, const std::vector<std::string>& levels) const {
  const Column& column = find(name);
  const std::optional<char> decimal = column.decimal();
  std::map<std::string, std::int64_t> code_of;
  for (const std::string& level : levels) {
    if (code_of.emplace(level_of(level, '.'), code_of.size()).second) continue;
    fail<ValueError>("factor: the level '{}' is given twice for the column '{}'.", level, name);
  }
  std::vector<std::int64_t> codes(column.size(), -1);
  for (std::int64_t row = 0; row < column.size(); ++row) {
    if (const auto found = code_of.find(level_of(column[row], decimal)); found != code_of.end()) {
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
  }
  columns_.push_back(std::make_shared<const Column>(std::move(column)));
  return *this;
}

Table& Table::add_text(const std::string& name, const std::vector<std::string>& cells) {
  require_room(name, std::ssize(cells));
  Column column = new_column(name, {});
  for (const std::string& cell : cells) column.push_back(cell);
  columns_.push_back(std::make_shared<const Column>(std::move(column)));
  return *this;
}

}  // namespace credence
