#pragma once

#include <optional>
#include <string>

namespace testing {

/// The path of a file among the shared references. If it is missing, the test counts as skipped.
std::optional<std::string> shared_file(const std::string& name);

/// A new folder, which is removed with everything in it.
class ScratchFolder {
 public:
  ScratchFolder();
  ~ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;

  const std::string& path() const { return path_; }
  /// Writes a file in the folder, and returns its path.
  std::string write(const std::string& name, const std::string& bytes) const;
  std::string read(const std::string& name) const;

 private:
  std::string path_;
};

}  // namespace testing
