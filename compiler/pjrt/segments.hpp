// Cutting a program into the parts that an accelerator runs, and those that it cannot.
#pragma once

#include <credence/compiler/devices.hpp>
#include <credence/tensor/program/program.hpp>

namespace credence::detail {

/// Where the sums over replicas run.
enum class Collectives : std::uint8_t {
  fused,    ///< within the modules, which all replicas must then have alike
  apart,    ///< each as a module of its own, between those of the replicas
  on_host,  ///< since the replicas are not one on each device
};

struct Segment {
  enum class Place : std::uint8_t {
    device,
    host,
    /// One loop or branch, which the host steps through. Its bodies are cut in their turn.
    steered,
  };

  Place place;
  Program program;
  std::vector<ValueId> inputs;  ///< in the whole program, as are `outputs`
  std::vector<ValueId> outputs;
};

/// Runs of nodes, in their order.
std::vector<Segment> segments_of(const Program& program, const Device& device,
                                 Collectives collectives);

bool has_collective(const Program& program);

}  // namespace credence::detail
