#pragma once

#include <atomic>
#include <condition_variable>
#include <credence/compiler/pjrt/accelerated_program.hpp>
#include <credence/inference/model/target.hpp>
#include <credence/replicas/replica.hpp>
#include <mutex>

namespace credence::detail {

/// The gradients of several chains, as one call on an accelerator. Each chain has a thread, and a
/// call starts once every chain at work has asked. So chains keep in step by gradients, and one
/// that ends a trajectory begins its next while the others go on with theirs.
class GradientBatch {
 public:
  /// It has a lane for each of `chains`.
  GradientBatch(const Target& target, int chains, const std::string& accelerator,
                const char* function);

  /// While it lives, this thread works for the chain of lane `index`.
  class Lane {
   public:
    Lane(GradientBatch& batch, int index);
    ~Lane();
    Lane(const Lane&) = delete;
    Lane& operator=(const Lane&) = delete;

    /// None where the device has no sure answer, as when a check fails.
    std::optional<double> evaluate(std::span<const double> point, std::span<double> gradient) const;

   private:
    GradientBatch& batch_;
    std::int64_t index_;
  };

  /// A density that goes through this thread's lane. `on_host` takes the calls of a thread that has
  /// none, and those that the device leaves open.
  static LogDensity through_lanes(LogDensity on_host);

 private:
  void run_if_complete();

  Replica& replica_ = Replica::current();  // whose device it uses
  std::shared_ptr<Client> client_;
  std::int64_t chains_;
  std::int64_t dimension_;
  AcceleratedProgram program_;
  std::vector<double> points_;
  Tensors results_;  // the values, the gradients, and which lanes hold
  std::exception_ptr error_;
  std::mutex mutex_;
  std::condition_variable finished_;
  std::atomic<int> working_ = 0;  // a chain joins without the lock, which the others seldom let go
  int waiting_ = 0;
  std::uint64_t round_ = 0;
};

}  // namespace credence::detail
