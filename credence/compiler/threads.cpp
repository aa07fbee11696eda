#include <oneapi/tbb/info.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include <credence/compiler/detail/run_blocks.hpp>
#include <credence/compiler/threads.hpp>
#include <credence/tensor/detail/fail.hpp>
#include <credence/tensor/detail/gemm.hpp>
#include <optional>

namespace credence {
namespace {

thread_local int limit_of_thread = 0;

void set_limit(int threads) {
  thread_local std::optional<detail::SerialBlas> serial;
  limit_of_thread = threads;
  if (threads != 1) serial.reset();
  if (threads == 1 && !serial) serial.emplace();
}

int core_count() {
  static const int cores = tbb::info::default_concurrency();
  return cores;
}

}  // namespace

ThreadLimit::ThreadLimit(int threads) : outer_(limit_of_thread) {
  if (threads < 1) {
    detail::fail<ValueError>("ThreadLimit: threads is {}, but must be at least 1.", threads);
  }
  set_limit(threads);
}

ThreadLimit::~ThreadLimit() { set_limit(outer_); }

int ThreadLimit::current() { return limit_of_thread > 0 ? limit_of_thread : core_count(); }

void detail::run_blocks(void (*block)(void*, int), void* context, int count) noexcept {
  const auto run = [&](int i) { block(context, i); };
  const int threads = std::min(ThreadLimit::current(), core_count());
  if (threads == 1) {
    for (int i = 0; i < count; ++i) run(i);
    return;
  }
  thread_local std::optional<tbb::task_arena> arena;
  if (!arena || arena->max_concurrency() != threads) arena.emplace(threads);
  arena->execute([&] { tbb::parallel_for(0, count, run); });
}

}  // namespace credence
