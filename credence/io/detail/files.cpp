#include <fcntl.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <credence/io/detail/files.hpp>
#include <credence/tensor/detail/fail.hpp>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <system_error>

namespace credence::detail {
namespace {

constexpr std::size_t block_bytes = 1 << 16;

std::string last_error() { return std::generic_category().message(errno); }

}  // namespace

std::string read_file(const std::string& path, std::uint64_t most_bytes) {
  const auto close = [](std::FILE* opened) { static_cast<void>(std::fclose(opened)); };
  const std::unique_ptr<std::FILE, decltype(close)> file(std::fopen(path.c_str(), "rb"));
  if (!file) fail<IoError>("Cannot open '{}': {}.", path, last_error());
  const auto require_short = [&](std::uint64_t size) {
    if (size > most_bytes) {
      fail<IoError>("'{}' is longer than the limit of {} bytes.", path, most_bytes);
    }
  };
  std::error_code unknown;  // a pipe has no size
  if (const auto size = std::filesystem::file_size(path, unknown); !unknown) require_short(size);

  std::string bytes;
  std::string block(block_bytes, '\0');
  while (std::feof(file.get()) == 0) {
    bytes.append(block, 0, std::fread(block.data(), 1, block.size(), file.get()));
    if (std::ferror(file.get()) != 0) fail<IoError>("Cannot read '{}': {}.", path, last_error());
    require_short(bytes.size());
  }
  return bytes;
}

void make_folder(const std::string& path) {
  std::error_code error;
  std::filesystem::create_directories(path, error);
  if (error) fail<IoError>("Cannot create the folder '{}': {}.", path, error.message());
}

AtomicFile::AtomicFile(std::string path) : path_(std::move(path)) {
  static std::atomic<unsigned> serial = 0;
  do {  // a process that was killed may have left a file of the same name
    temporary_ = fmt::format("{}.{}-{}.partial", path_, getpid(), serial++);
    descriptor_ = open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  } while (descriptor_ < 0 && errno == EEXIST);
  if (descriptor_ < 0) fail_with_errno();
}

AtomicFile::~AtomicFile() {
  close(descriptor_);
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void AtomicFile::fail_with_errno() const {
  fail<IoError>("Cannot write '{}': {}.", path_, last_error());
}

void AtomicFile::write(std::string_view bytes) {
  pending_ += bytes;
  if (pending_.size() >= block_bytes) flush();
}

void AtomicFile::flush() {
  for (std::size_t done = 0; done < pending_.size();) {
    const ssize_t written = ::write(descriptor_, pending_.data() + done, pending_.size() - done);
    if (written < 0 && errno != EINTR) fail_with_errno();
    if (written > 0) done += written;
  }
  pending_.clear();
}

void AtomicFile::commit() {
  flush();
  if (fsync(descriptor_) != 0 || std::rename(temporary_.c_str(), path_.c_str()) != 0) {
    fail_with_errno();
  }
  temporary_.clear();
  // The new name too should survive a power cut. Some file systems cannot do this, and need not.
  const std::filesystem::path folder = std::filesystem::absolute(path_).parent_path();
  if (const int directory = open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
      directory >= 0) {
    fsync(directory);
    close(directory);
  }
}

}  // namespace credence::detail
