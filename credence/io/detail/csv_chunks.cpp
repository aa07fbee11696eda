#include <algorithm>
#include <credence/io/detail/column.hpp>
#include <credence/io/detail/csv_chunks.hpp>
#include <credence/io/detail/csv_layout.hpp>
#include <credence/tensor/detail/fail.hpp>
#include <filesystem>
#include <fstream>

namespace credence::detail {
namespace {

constexpr std::int64_t chunk_bytes = 1 << 20;
constexpr std::int64_t longest_row = 1 << 26;

std::int64_t line_ends_in(std::string_view text) {
  std::int64_t count = std::ranges::count(text, '\n');
  for (std::size_t at = 0; (at = text.find('\r', at)) != std::string_view::npos;) {
    if (!text.substr(++at).starts_with('\n')) ++count;
  }
  return count;
}

// The length of the rows of `text` that surely end within it.
std::size_t settled_length(std::string_view text, CsvDialect dialect, const std::string& source) {
  text =
      text.substr(0, text.find_last_of("\r\n", text.size() - (text.ends_with('\r') ? 2 : 1)) + 1);
  if (!dialect.quotes || text.find('"') == std::string_view::npos) return text.size();
  CsvRows rows(text, dialect, source);
  std::size_t length = 0;
  try {
    for (CsvRow row; rows.next(row);) length = text.size() - rows.remaining();
  } catch (const IoError&) {
    // A quote may close further on. Any other fault is reported when its row is read.
    if (rows.remaining() > 0) return text.size();
  }
  return length;
}

}  // namespace

CsvChunks::CsvChunks(std::string path, CsvOptions options)
    : path_(std::move(path)),
      source_(fmt::format("Dataset::from_csv: '{}'", path_)),
      options_(std::move(options)) {
  std::error_code error;
  bytes_ = static_cast<std::int64_t>(std::filesystem::file_size(path_, error));
  if (error) fail<IoError>("Cannot read '{}': {}.", path_, error.message());
  const std::string first = read_bytes(0, chunk_bytes);
  if (first.find('\0') != std::string::npos) {
    fail<IoError>(
        "{} is UTF-16, or is not text, and cannot be read in parts. Save it as UTF-8 CSV, or use "
        "read_csv and Dataset::from_table.",
        source_);
  }
  const std::string_view text =
      std::string_view(first).substr(first.starts_with("\xEF\xBB\xBF") ? 3 : 0);
  const CsvLayout layout = find_layout(text, options_, source_);
  dialect_ = layout.dialect;
  CsvRows rows(text, dialect_, source_);
  rows.skip_to(layout.first_line);
  const std::size_t above = first.size() - rows.remaining();
  CsvRow header;
  while (options_.header_line != 0 && rows.next(header) && header.is_blank()) continue;
  start_.offset = static_cast<std::int64_t>(first.size() - rows.remaining());
  start_.line = 1 + line_ends_in(first.substr(0, start_.offset));
  header_ = first.substr(above, start_.offset - above);
  if (dialect_.delimiter != '\n') options_.delimiter = dialect_.delimiter;
  if (options_.header_line != 0) options_.header_line = 1;

  const std::optional<Chunk> chunk = read(start_);
  if (!chunk) fail<IoError>("{} is empty: it has no rows.", source_);
  const TableOrigin& origin = *Column::all_of(chunk->table)[0]->origin;
  if (!options_.decimal && origin.shows_points != origin.shows_commas) {
    options_.decimal = origin.shows_points ? '.' : ',';
  }
}

std::string CsvChunks::read_bytes(std::int64_t offset, std::int64_t count) const {
  std::string bytes(std::min(count, bytes_ - offset), '\0');
  std::ifstream file(path_, std::ios::binary);
  std::error_code error;
  if (!file.seekg(offset).read(bytes.data(), std::ssize(bytes)) ||
      std::cmp_not_equal(std::filesystem::file_size(path_, error), bytes_)) {
    fail<IoError>("Cannot read '{}', or it has changed since it was opened.", path_);
  }
  return bytes;
}

std::string CsvChunks::whole_rows(Place from) const {
  for (std::int64_t count = chunk_bytes; count <= longest_row; count *= 4) {
    std::string text = read_bytes(from.offset, count);
    if (from.offset + count >= bytes_) return text;
    text.resize(settled_length(text, dialect_, source_));
    if (!text.empty()) return text;
  }
  fail<IoError>(
      "{}, line {}: the row is longer than the limit of {} bytes. A quote may never close.",
      source_, from.line, longest_row);
}

std::optional<CsvChunks::Chunk> CsvChunks::read(Place from) const {
  while (from.offset < bytes_) {
    const std::string text = whole_rows(from);
    const Place next{from.offset + std::ssize(text), from.line + line_ends_in(text)};
    if (text.find_first_not_of(" \t\r\n") != std::string::npos) {
      Table table =
          parse_csv_part(header_ + text, options_, source_, from.line - line_ends_in(header_));
      if (table.rows() > 0) return Chunk{std::move(table), next};
    }
    from = next;
  }
  return std::nullopt;
}

}  // namespace credence::detail
