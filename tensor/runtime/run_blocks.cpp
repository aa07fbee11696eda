#include <oneapi/tbb/info.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include <credence/tensor/runtime/floating_point.hpp>
#include <credence/tensor/runtime/memory_limit.hpp>
#include <credence/tensor/runtime/run_blocks.hpp>
#include <optional>

#ifdef __SANITIZE_THREAD__
#include <sanitizer/tsan_interface.h>
#endif

namespace credence::detail {
namespace {

// An order between threads that oneTBB keeps, out of ThreadSanitizer's sight.
struct HandOver {
#ifdef __SANITIZE_THREAD__
  void release() { __tsan_release(this); }
  void acquire() { __tsan_acquire(this); }
#else
  void release() {}
  void acquire() {}
#endif
};

}  // namespace

int& thread_limit() {
  thread_local int limit = 0;
  return limit;
}

int core_count() {
  static const int cores = tbb::info::default_concurrency();
  return cores;
}

void run_blocks(void (*block)(void*, int), void* context, int count) noexcept {
  const auto run = [&](int i) {
    const DefaultFloatingPoint arithmetic;
    block(context, i);
  };
  const int threads = thread_limit() > 0 ? std::min(thread_limit(), core_count()) : core_count();
  thread_local std::optional<tbb::task_arena> arena;
  const bool has_arena = arena && arena->max_concurrency() == threads;
  // oneTBB ends the process if it cannot start a thread.
  constexpr double bytes_of_thread = 16e6;
  if (threads == 1 || (!has_arena && !has_room_for(threads * bytes_of_thread))) {
    for (int i = 0; i < count; ++i) run(i);
    return;
  }
  if (!has_arena) arena.emplace(threads);
  HandOver fork;
  HandOver join;
  const auto run_apart = [&](int i) {
    fork.acquire();
    run(i);
    join.release();
  };
  fork.release();
  arena->execute([&] { tbb::parallel_for(0, count, run_apart); });
  join.acquire();
}

}  // namespace credence::detail
