// Finding a file's delimiter and header from its first rows.
#pragma once

#include <credence/io/csv.hpp>
#include <credence/io/detail/csv_rows.hpp>

namespace credence::detail {

struct CsvLayout {
  CsvDialect dialect;
  std::int64_t first_line;  ///< of the header, or if there is none, of the rows
  bool has_title;           ///< whether text above that was skipped without being asked
};

/// Throws `IoError` if two delimiters fit equally well, or if the header is in doubt.
CsvLayout find_layout(std::string_view text, const CsvOptions& options, const std::string& source);

}  // namespace credence::detail
