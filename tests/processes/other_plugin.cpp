// The plugin at REAL_PLUGIN, under the interface version CLAIMED_VERSION and with a longer table.
#include <dlfcn.h>
#include <xla/pjrt/c/pjrt_c_api.h>

#include <array>
#include <cstdlib>
#include <sstream>

// NOLINTBEGIN(concurrency-mt-unsafe, readability-identifier-naming)
extern "C" const PJRT_Api* GetPjrtApi() {
  static struct {
    PJRT_Api known;
    std::array<void*, 20> later;
  } api;
  void* real = dlopen(std::getenv("REAL_PLUGIN"), RTLD_NOW | RTLD_LOCAL);
  if (real == nullptr) return nullptr;
  api.known = *reinterpret_cast<const PJRT_Api* (*)()>(dlsym(real, "GetPjrtApi"))();
  api.known.struct_size = sizeof api;
  PJRT_Api_Version& version = api.known.pjrt_api_version;
  std::istringstream(std::getenv("CLAIMED_VERSION")) >> version.major_version >>
      version.minor_version;
  return &api.known;
}
// NOLINTEND(concurrency-mt-unsafe, readability-identifier-naming)
