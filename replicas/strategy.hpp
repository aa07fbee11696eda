#pragma once

#include <credence/replicas/collectives.hpp>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>

namespace credence {

class Accelerator;

/// How many replicas run the same code, and where.
class Strategy {
 public:
  /// `one_device`.
  Strategy() = default;

  static Strategy one_device() { return {}; }
  /// On `replicas` threads, which share the cores.
  static Strategy mirrored(int replicas);
  /// One replica in each process that `mpirun` started, or one in all without it. It starts MPI,
  /// unless the program has. It is a `ValueError` in a build without MPI, or if the processes have
  /// different versions of the library.
  static Strategy multi_worker();
  /// One replica for each device of `accelerator`, or for its first `devices`, each on a thread.
  /// Estimators and samplers then work there, and a function that is placed on the accelerator runs
  /// on its replica's device.
  static Strategy on(const Accelerator& accelerator, std::optional<int> devices = std::nullopt);

  int replicas() const { return replicas_; }
  /// The name of the accelerator, or empty.
  const std::string& accelerator() const { return accelerator_; }
  /// Whether this process holds replica 0, which alone writes files.
  bool is_chief() const { return first_ == 0; }

  /// Runs `f` once for each replica of this process, the first on this thread. Each replica makes
  /// its own variables. An exception in one ends all of them at their next collective, and is
  /// thrown here.
  void run(const std::function<void()>& f) const;

 private:
  int replicas_ = 1;
  int first_ = 0;
  bool spans_processes_ = false;
  std::string accelerator_;
};

/// Whether the library was built with MPI.
bool has_multi_worker();

}  // namespace credence
