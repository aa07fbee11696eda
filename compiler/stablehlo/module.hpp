#pragma once

#include <credence/tensor/program/program.hpp>
#include <string>

namespace credence::detail::hlo {

bool has_lowering(const Node& node);

/// `program` without its assertions, which StableHLO cannot state, and without dead code.
Program without_assertions(Program program);

struct ModuleOptions {
  int replicas = 1;
  int lone_replica = 0;  ///< what `replica_id` gives in a module for one
  /// If so, it takes a float32 1 as one more argument, for `Builder::opaque`. If not, a program
  /// without float64 tensors gets none for the sake of its C++ numbers or its decompositions.
  bool is_for_accelerator = false;
};

/// Every node of `program` must have a lowering.
std::string write_module(const Program& program, const ModuleOptions& options);

}  // namespace credence::detail::hlo
