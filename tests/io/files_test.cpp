#include <credence/io/detail/files.hpp>
#include <filesystem>
#include <tests/support/files.hpp>
#include <tests/support/testing.hpp>

TEST_CASE("files: a write counts only once it is committed") {
  const ScratchFolder folder;
  const std::string path = folder.write("file", "old");
  detail::AtomicFile(path).write(std::string(1 << 21, 'x'));
  CHECK(folder.read("file") == "old");
  CHECK(std::distance(std::filesystem::directory_iterator(folder.path()), {}) == 1);

  detail::AtomicFile file(path);
  file.write("new");
  file.commit();
  CHECK(folder.read("file") == "new");
  CHECK_ERROR(IoError, detail::AtomicFile(folder.path() + "/no/file"), "no/file");
  CHECK_ERROR(IoError, detail::read_file(path, 2), "file");
}
