// Where programs can run, or be exported to, and which operations each place takes.
#pragma once

#include <credence/compiler/backend.hpp>
#include <credence/tensor/types/dtype.hpp>
#include <iosfwd>
#include <memory>
#include <string>
#include <vector>

namespace credence {

namespace detail {
class Client;
}  // namespace detail

/// The library's own are:
/// - "cpu": everything, as native code that calls back to the host where it must;
/// - "native": native code alone, and so no host functions, custom ops or summaries;
/// - "interpreter": everything, by the eager kernels;
/// - "xla": what `export_stablehlo` can write; and "tpu": the same without float64.
///
/// `load_accelerator` adds others.
struct Device {
  std::string name{};
  std::vector<DType> dtypes{DType::boolean, DType::int32, DType::int64, DType::float32,
                            DType::float64};
  /// By the names that `explain` prints, and "summary" for those of a `SummaryWriter`.
  std::vector<std::string> unsupported_ops{};
  /// If so, it lacks what has no StableHLO lowering, and runs nothing.
  bool is_export_target = false;
  Backend backend = Backend::automatic;  ///< that runs what it supports
  /// Of an accelerator, which lacks what has no StableHLO lowering, and runs the rest itself.
  std::shared_ptr<detail::Client> client{};
};

std::vector<Device> devices();
/// Adds the limits of a device of your own, to check programs against or to run under. A name that
/// is taken is a `ValueError`.
void register_device(Device device);

struct Placement {
  std::string device = "cpu";
  /// Run what the device lacks on the "cpu". Otherwise that is a `GraphError`, before anything
  /// runs.
  bool allow_soft_placement = false;
  /// Send each node's device to the log sink, when a program is compiled.
  bool log_device_placement = false;
};

struct UnsupportedOp {
  std::string op;    ///< such as "host_function 'log_rows'"
  std::string node;  ///< with its scope, such as "train/loss/host_function_12"
  DType dtype = DType::float64;
  std::string remedy;
  std::vector<std::string> runs_on;  ///< the devices that do take it
};

struct Compatibility {
  std::string target;
  bool compatible = true;
  std::vector<UnsupportedOp> unsupported;
};

/// Prints each op on a line of its own, but nodes that fail alike share one.
std::ostream& operator<<(std::ostream& out, const Compatibility& report);

}  // namespace credence
