// Reading a CSV file a megabyte at a time.
#pragma once

#include <credence/io/csv.hpp>
#include <credence/io/detail/csv_rows.hpp>
#include <cstdint>
#include <optional>

namespace credence::detail {

/// The table of a text whose lines count from `first_line` in messages.
Table parse_csv_part(std::string bytes, const CsvOptions& options, const std::string& source,
                     std::int64_t first_line);

/// The first chunk settles the delimiter, the header and the decimal mark. Any thread may read.
class CsvChunks {
 public:
  struct Place {
    std::int64_t offset = 0;
    std::int64_t line = 1;
  };

  struct Chunk {
    Table table;
    Place next;
  };

  CsvChunks(std::string path, CsvOptions options);

  Place start() const { return start_; }
  std::int64_t bytes() const { return bytes_; }
  /// None at the end of the file.
  std::optional<Chunk> read(Place from) const;

 private:
  std::string read_bytes(std::int64_t offset, std::int64_t count) const;
  std::string whole_rows(Place from) const;

  std::string path_;
  std::string source_;
  CsvOptions options_;
  CsvDialect dialect_{',', true};
  std::int64_t bytes_ = 0;
  std::string header_;
  Place start_;
};

}  // namespace credence::detail
