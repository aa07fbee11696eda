#pragma once

#include <credence/compiler/pjrt/transfers.hpp>
#include <credence/tensor/program/program.hpp>

namespace credence::detail {

/// A program whose every node an accelerator can run, as this thread's replica runs it.
class DeviceModule {
 public:
  /// With several `replicas`, each of them must run one of the same text at the same time.
  DeviceModule(const Program& program, Client& client, int replicas);

  /// None if the CPU might refuse these inputs, or those of another of the replicas.
  std::optional<StoredValues> run(const StoredValues& inputs);
  const std::string& text() const { return text_; }
  std::size_t fingerprint() const { return fingerprint_; }

 private:
  /// Empty after a refusal.
  std::vector<DeviceArrays> launch(const std::vector<DeviceArrays>& arguments);
  std::optional<DeviceArrays> launch_together(DeviceArrays given);

  Client& client_;
  int replicas_;
  int device_;
  bool has_verdict_;
  std::vector<Type> results_;
  std::string text_;
  std::size_t fingerprint_;
  std::string call_;  // at which the replicas meet
  StoredValue one_;
  Arguments arguments_;
  std::mutex mutex_;
  std::shared_ptr<const LoadedModule> loaded_;
};

}  // namespace credence::detail
