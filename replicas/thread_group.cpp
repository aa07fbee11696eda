#include <algorithm>
#include <condition_variable>
#include <credence/autodiff/state/variable_state.hpp>
#include <credence/replicas/groups.hpp>
#include <credence/tensor/runtime/start_thread.hpp>
#include <credence/tensor/runtime/threads.hpp>
#include <mutex>
#include <thread>

namespace credence::detail {
namespace {

// What the replicas lay out for each other between two meetings.
class ThreadGroup {
 public:
  explicit ThreadGroup(int count)
      : calls(count), reals(count), integers(count), bytes(count), shares(count) {}

  // Once a replica is inside a pair of meetings it does not fail, so none reads what has gone.
  void meet() {
    std::unique_lock lock(mutex_);
    const std::uint64_t round = round_;
    if (!failure_ && ++waiting_ == calls.size()) {
      waiting_ = 0;
      ++round_;
      changed_.notify_all();
    }
    changed_.wait(lock, [&] { return round_ != round || failure_; });
    if (round_ == round) throw ReplicaLost("Another replica has failed.");
  }

  void fail_with(std::exception_ptr error) {
    const std::scoped_lock lock(mutex_);
    if (!failure_) failure_ = std::move(error);
    changed_.notify_all();
  }

  void rethrow() const {
    if (failure_) std::rethrow_exception(failure_);
  }

  const std::uint64_t identity = new_identity();
  std::vector<std::string> calls;
  std::vector<std::span<double>> reals;
  std::vector<std::span<std::int64_t>> integers;
  std::vector<std::string> bytes;
  std::vector<void*> shares;

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::size_t waiting_ = 0;
  std::uint64_t round_ = 0;
  std::exception_ptr failure_;
};

class ThreadReplica final : public Replica {
 public:
  ThreadReplica(ThreadGroup& group, int id)
      : Replica(id, static_cast<int>(group.calls.size()), group.identity), group_(group) {}

  void sum(const std::string& what, std::span<double> reals,
           std::span<std::int64_t> integers) override {
    group_.reals[id()] = reals;
    group_.integers[id()] = integers;
    arrive(what);
    sum_own_share(group_.reals);
    sum_own_share(group_.integers);
    group_.meet();
  }

  std::vector<std::string> gather(const std::string& bytes) override {
    group_.bytes[id()] = bytes;
    arrive("a gather");
    std::vector<std::string> all = group_.bytes;
    group_.meet();
    return all;
  }

  void pass_to_chief(const std::string& what, void* own,
                     const std::function<void(std::span<void* const>)>& work) override {
    group_.shares[id()] = own;
    arrive(what);
    if (is_chief()) work(group_.shares);
    group_.meet();
  }

  void arrive(const std::string& what) {
    WriteLock::before_collective();
    group_.calls[id()] = what;
    group_.meet();
    require_same_call(group_.calls);
  }

 private:
  // Each replica adds up one part for all, in the order of the replicas.
  template <class T>
  void sum_own_share(const std::vector<std::span<T>>& all) const {
    const std::size_t start = all[0].size() * id() / count();
    const std::size_t stop = all[0].size() * (id() + 1) / count();
    for (std::size_t other = 1; other < all.size(); ++other) {
      for (std::size_t i = start; i < stop; ++i) all[0][i] += all[other][i];
    }
    for (std::size_t other = 1; other < all.size(); ++other) {
      std::copy(all[0].begin() + start, all[0].begin() + stop, all[other].begin() + start);
    }
  }

  ThreadGroup& group_;
};

}  // namespace

void run_on_threads(int count, const std::function<void()>& f) {
  ThreadGroup group(count);
  const int cores = std::max(1, ThreadLimit::current() / count);
  const auto run = [&](int id) {
    try {
      ThreadReplica replica(group, id);
      const ReplicaScope scope(replica);
      const ThreadLimit limit(cores);
      f();
      replica.arrive("its end");
    } catch (...) {
      group.fail_with(std::current_exception());
    }
  };
  {
    std::vector<std::jthread> threads;
    try {
      threads.reserve(count);
      for (int id = 1; id < count; ++id) {
        threads.push_back(start_thread("Strategy::run", [&run, id] { run(id); }));
      }
      run(0);
    } catch (...) {
      group.fail_with(std::current_exception());
    }
  }
  group.rethrow();
}

}  // namespace credence::detail
