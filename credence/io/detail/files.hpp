#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace credence::detail {

/// The whole file. Throws `IoError` if it cannot be read, or is longer than `most_bytes`.
std::string read_file(const std::string& path, std::uint64_t most_bytes);

/// Creates a folder and its parents, where they are missing.
void make_folder(const std::string& path);

/// Writes a file beside `path`, and puts it in that place only when it is whole and on disk.
class AtomicFile {
 public:
  explicit AtomicFile(std::string path);
  /// Without `commit`, leaves `path` as it was.
  ~AtomicFile();
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;

  void write(std::string_view bytes);
  void commit();

 private:
  [[noreturn]] void fail_with_errno() const;
  void flush();

  std::string path_;
  std::string temporary_;
  std::string pending_;
  int descriptor_ = -1;
};

}  // namespace credence::detail
