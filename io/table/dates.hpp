// Dates in the usual spellings, with English names of months.
#pragma once

#include <credence/io/table/column.hpp>
#include <optional>
#include <vector>

namespace credence::detail {

struct Dates {
  std::vector<double> days;        ///< since 1970-01-01, and NaN for a missing cell
  std::optional<DateOrder> order;  ///< if it was given, or the cells rule out the others
};

/// As `Table::is_date`. Such a column may yet be ambiguous, or hold a day that does not exist.
bool holds_dates(const Column& column);

/// The one order that fits a column of dates, if there is such.
std::optional<DateOrder> settled_order(const Column& column);

Dates read_dates(const Column& column, const DateOptions& options);

}  // namespace credence::detail
