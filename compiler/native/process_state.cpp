#include <cxxabi.h>
#include <sys/mman.h>

#include <atomic>
#include <credence/compiler/native/process_state.hpp>
#include <credence/tensor/runtime/memory_limit.hpp>
#include <mutex>

namespace credence::detail::ir {
namespace {

std::atomic<bool> exit_has_begun = false;
thread_local bool is_moving_watch = false;

}  // namespace

bool can_map_code() {
  constexpr std::size_t size = 4096;  // one page, or a part of one
  void* page = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (page == MAP_FAILED) fail_to_allocate(size, "machine code");
  const bool can = mprotect(page, size, PROT_READ | PROT_EXEC) == 0;
  munmap(page, size);
  return can;
}

// Exit handlers run last first, so this one comes before the destructors of all that exists by now.
// It replaces the one from the last call, which finalising its owner takes off the list.
void watch_for_exit() {
  static std::mutex owner;
  const std::scoped_lock lock(owner);
  is_moving_watch = true;
  abi::__cxa_finalize(&owner);
  is_moving_watch = false;
  const auto note = [](void*) {
    if (!is_moving_watch) exit_has_begun = true;
  };
  abi::__cxa_atexit(note, nullptr, &owner);
}

bool is_exiting() { return exit_has_begun; }

std::optional<std::string> why_no_code() {
  if (is_exiting()) return "the program is exiting, and has shut LLVM down";
  if (!can_map_code()) return "this process is denied executable memory";
  return std::nullopt;
}

}  // namespace credence::detail::ir
