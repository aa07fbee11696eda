#pragma once

namespace credence::detail {

/// While one lives, each `ActNorm` that its thread runs for the first time is set from its input.
class InitializingLayers {
 public:
  InitializingLayers();
  ~InitializingLayers();
  InitializingLayers(const InitializingLayers&) = delete;
  InitializingLayers& operator=(const InitializingLayers&) = delete;

 private:
  bool outer_;
};

}  // namespace credence::detail
