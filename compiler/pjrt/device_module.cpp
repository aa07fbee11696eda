#include <credence/compiler/pjrt/device_module.hpp>
#include <credence/compiler/stablehlo/module.hpp>
#include <credence/compiler/stablehlo/refusals.hpp>
#include <credence/replicas/groups.hpp>
#include <credence/tensor/creation.hpp>
#include <credence/tensor/program/operands.hpp>
#include <credence/tensor/runtime/fail.hpp>

namespace credence::detail {

DeviceModule::DeviceModule(const Program& program, Client& client, int replicas)
    : client_(client),
      replicas_(replicas),
      device_(own_device(client)),
      has_verdict_(hlo::may_refuse(program)),
      one_(ones({}, DType::float32)),
      arguments_(client, device_) {
  const Program judged = has_verdict_ ? hlo::with_verdict(program) : program;
  results_ = program.types_of(program.outputs);
  if (has_verdict_) results_.push_back({{}, DType::boolean});
  text_ = hlo::write_module(
      judged,
      {.replicas = replicas, .lone_replica = Replica::current().id(), .is_for_accelerator = true});
  fingerprint_ = std::hash<std::string>()(text_);
  if (replicas == 1) return;
  call_ = fmt::format(
      "cross_replica_sum of {:.200} on '{}' (module {:x})",
      join(program.types_of(program.inputs), " ", [](const Type& x) { return to_string(x); }),
      client.name, fingerprint_);
}

std::optional<StoredValues> DeviceModule::run(const StoredValues& inputs) {
  DeviceArrays arguments = arguments_.on_device(joined(inputs, StoredValues{one_}));
  std::optional<DeviceArrays> arrays;
  if (replicas_ > 1) {
    arrays = launch_together(std::move(arguments));
  } else if (const auto all = launch({arguments}); !all.empty()) {
    arrays = all[0];
  }
  return arrays ? std::optional(StoredValues(arrays->begin(), arrays->end())) : std::nullopt;
}

std::vector<DeviceArrays> DeviceModule::launch(const std::vector<DeviceArrays>& arguments) {
  if (const std::scoped_lock lock(mutex_); !loaded_) {
    loaded_ = client_.compile(text_, device_, replicas_);
  }
  std::vector<DeviceArrays> all = loaded_->run(arguments, results_);
  for (std::size_t i = 0; has_verdict_ && i < all.size(); ++i) {
    if (!all[i].back()->on_host().item<bool>()) return {};
    all[i].pop_back();
  }
  return all;
}

// PJRT takes the arguments of all devices in one call, which the chief makes.
std::optional<DeviceArrays> DeviceModule::launch_together(DeviceArrays given) {
  struct Launch {
    DeviceArrays arguments;
    std::optional<DeviceArrays> results;
    std::exception_ptr error;
  };
  Launch own{std::move(given)};
  const auto launch_all = [&](const std::vector<Launch*>& launches) {
    try {
      std::vector<DeviceArrays> arguments;
      arguments.reserve(launches.size());
      for (const Launch* each : launches) arguments.push_back(each->arguments);
      std::vector<DeviceArrays> results = launch(arguments);
      for (std::size_t i = 0; i < results.size(); ++i) launches[i]->results = std::move(results[i]);
    } catch (...) {
      for (Launch* each : launches) each->error = std::current_exception();
    }
  };
  Replica::current().leave_to_chief(call_, own, launch_all);
  if (own.error) std::rethrow_exception(own.error);
  return std::move(own.results);
}

}  // namespace credence::detail
