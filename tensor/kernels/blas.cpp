#include <dlfcn.h>

#include <atomic>
#include <credence/tensor/kernels/blas.hpp>
#include <credence/tensor/runtime/memory_limit.hpp>
#include <mutex>
#include <set>
#include <string_view>
#include <vector>

namespace credence::detail {
namespace {

// Looks among this library's own dependencies, which leaves out whatever else the host has linked.
template <class Function>
Function* own_symbol(const char* name) {
  static void* const library = [] {
    Dl_info self{};
    dladdr(reinterpret_cast<void*>(&has_room_for), &self);
    return dlopen(self.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
  }();
  return reinterpret_cast<Function*>(dlsym(library, name));
}

// An OpenMP build has a count for each thread. Any other has one for the process, which is 1 for as
// long as any product runs.
class BlasThreads {
 public:
  int make_serial() {
    if (is_openmp_) {
      const int before = get_();
      set_(1);
      return before;
    }
    const std::scoped_lock lock(mutex_);
    if (products_++ > 0) return 0;
    hosts_ = get_();
    if (hosts_ > 1) set_(1);
    return 0;
  }

  void restore(int before) {
    if (is_openmp_) return set_(before);
    const std::scoped_lock lock(mutex_);
    if (--products_ == 0 && hosts_ > 1) set_(hosts_);
  }

 private:
  bool is_openmp_ = own_symbol<int()>("openblas_get_parallel")() == OPENBLAS_OPENMP;
  int (*get_)() = own_symbol<int()>(is_openmp_ ? "omp_get_max_threads"
                                               : "openblas_get_num_threads");
  void (*set_)(int) = own_symbol<void(int)>(is_openmp_ ? "omp_set_num_threads"
                                                       : "openblas_set_num_threads");
  std::mutex mutex_;
  int products_ = 0;
  int hosts_ = 1;
};

// OpenBLAS keeps a buffer for each product that runs at one time, and retries without end if it
// cannot map another. So no more products run than it is known to have buffers for.
class BlasBuffers {
 public:
  void enter() {
    for (int users = users_;;) {
      if (users < count_) {
        if (users_.compare_exchange_weak(users, users + 1)) return;
      } else {
        if (!grow_beyond(users)) users_.wait(users);
        users = users_;
      }
    }
  }

  void leave() {
    --users_;
    users_.notify_all();
  }

 private:
  bool grow_beyond(int users) {
    constexpr double buffer_bytes = 0x1p27 + 0x1p20;
    constexpr int most_buffers = 32;  // beyond its table, OpenBLAS prints warnings or ends
    const std::scoped_lock lock(mutex_);
    if (take_ == nullptr || give_ == nullptr) count_ = most_buffers;
    std::vector<void*> held;
    while (count_ <= users && count_ < std::max(most_buffers, cores_) &&
           has_room_for(buffer_bytes)) {
      held.push_back(take_(0));
      known_.insert(held.back());
      count_ = static_cast<int>(known_.size());
    }
    for (void* buffer : held) give_(buffer);
    if (count_ == 0) fail_to_allocate(buffer_bytes, "the work space of a matrix product");
    return count_ > users;
  }

  void* (*take_)(int) = own_symbol<void*(int)>("blas_memory_alloc");
  void (*give_)(void*) = own_symbol<void(void*)>("blas_memory_free");
  int cores_ = own_symbol<int()>("openblas_get_num_procs")();
  std::mutex mutex_;
  std::set<void*> known_;
  std::atomic<int> count_ = 0;
  std::atomic<int> users_ = 0;
};

BlasThreads& blas_threads() {
  static BlasThreads threads;
  return threads;
}

BlasBuffers& blas_buffers() {
  static BlasBuffers buffers;
  return buffers;
}

// OpenBLAS shares out nothing smaller.
constexpr double least_shared_work = 8e3;

}  // namespace

Blas::Blas(double work) : is_long_(work > least_shared_work) {
  if (is_long_) openmp_threads_ = blas_threads().make_serial();
  try {
    blas_buffers().enter();
  } catch (...) {
    restore_threads();
    throw;
  }
}

Blas::~Blas() {
  blas_buffers().leave();
  restore_threads();
}

void Blas::restore_threads() const {
  if (is_long_) blas_threads().restore(openmp_threads_);
}

const std::tuple<Blas::Single, Blas::Double>& Blas::routines() {
  static const std::tuple<Single, Double> all{{own_symbol<decltype(cblas_sgemm)>("cblas_sgemm"),
                                               own_symbol<decltype(cblas_sgemv)>("cblas_sgemv")},
                                              {own_symbol<decltype(cblas_dgemm)>("cblas_dgemm"),
                                               own_symbol<decltype(cblas_dgemv)>("cblas_dgemv")}};
  return all;
}

bool Blas::has_wide_kernels() {
  static const bool has_them =
      std::set<std::string_view>{"SkylakeX", "Cooperlake", "SapphireRapids"}.contains(
          own_symbol<char*()>("openblas_get_corename")());
  return has_them;
}

}  // namespace credence::detail
