#include <algorithm>
#include <credence/autodiff/vmap.hpp>
#include <credence/compiler/pjrt/client.hpp>
#include <credence/compiler/placement.hpp>
#include <credence/compiler/stablehlo/refusals.hpp>
#include <credence/inference/mcmc/gradient_batch.hpp>
#include <credence/inference/model/site_blocks.hpp>
#include <credence/replicas/replica.hpp>
#include <credence/tensor/log.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/program/interpreter.hpp>
#include <credence/tensor/runtime/fail.hpp>
#include <sstream>

namespace credence::detail {
namespace {

thread_local const GradientBatch::Lane* own_lane = nullptr;

// From a point to its log density, its gradient, and whether those hold.
Program judged_gradient(const BoundModel& model, const PreparedProgram& gradient) {
  const Program judged = hlo::with_verdict(gradient.stages.main);
  const Tensors& bound = gradient.bound;
  const std::vector<std::int64_t> offsets = PointBlocks(*model.traced).offsets();
  const auto at_point = [&](const Tensors& in) {
    Tensors inputs = part(in, 0, bound.size());
    for (const std::int64_t offset : offsets) {
      const Type& block = judged.types[judged.inputs[inputs.size()]];
      inputs.push_back(reshape(slice(in.back(), offset, offset + block.size()), block.shape));
    }
    const Tensors out = interpret(judged, inputs);
    const Tensors blocks =
        tree_map([](const Tensor& x) { return flatten(x); }, part(out, 1, offsets.size()));
    return Tensors{astype(out[0], DType::float64), concatenate(joined(Tensors{zeros({0})}, blocks)),
                   out.back() && isfinite(out[out.size() - 2])};
  };
  return record(Trace::Kind::body, "the model",
                joined(types_of(bound), std::vector<Type>{{{model.traced->dimension()}}}),
                at_point);
}

AcceleratedProgram batched_gradient(const Target& target, std::int64_t chains,
                                    const std::string& accelerator, const char* function) {
  if (target.model() == nullptr) {
    fail<ValueError>(
        "{}: a CustomDensity is C++ code, which cannot run on '{}'. Write it as a model, with "
        "factor, or choose another strategy.",
        function, accelerator);
  }
  const SuspendRecording suspended;
  const BoundModel& model = *target.model();
  const PreparedProgram gradient(model.traced->checked_gradient_program(model.data),
                                 tree_leaves(model.data));
  const Tensors& bound = gradient.bound;
  const Program one = judged_gradient(model, gradient);
  const auto all_lanes = [&](const Tensors& in) {
    const auto lane = [&](const Tensors& point) {
      return interpret(one, joined(part(in, 0, bound.size()), point));
    };
    return flat_vmap(lane, {in.back()}, {0}, 0);
  };
  if (const Compatibility report = compatibility_of(one, accelerator);
      !report.compatible && Replica::current().is_chief()) {
    std::ostringstream text;
    text << function << ": part of each gradient runs on the CPU. " << report;
    log_message(LogKind::warning, text.str());
  }
  const std::vector<Type> points{{{chains, target.dimension()}}};
  return {record(Trace::Kind::body, "the model", joined(types_of(bound), points), all_lanes), bound,
          device_named(accelerator)};
}

}  // namespace

GradientBatch::GradientBatch(const Target& target, int chains, const std::string& accelerator,
                             const char* function)
    : client_(device_named(accelerator).client),
      chains_(chains),
      dimension_(target.dimension()),
      program_(batched_gradient(target, chains, accelerator, function)),
      points_(chains * dimension_) {}

GradientBatch::Lane::Lane(GradientBatch& batch, int index) : batch_(batch), index_(index) {
  ++batch.working_;
  own_lane = this;
}

GradientBatch::Lane::~Lane() {
  own_lane = nullptr;
  const std::scoped_lock lock(batch_.mutex_);
  --batch_.working_;
  batch_.run_if_complete();
}

std::optional<double> GradientBatch::Lane::evaluate(std::span<const double> point,
                                                    std::span<double> gradient) const {
  const std::int64_t size = batch_.dimension_;
  std::unique_lock lock(batch_.mutex_);
  std::ranges::copy(point, batch_.points_.begin() + (index_ * size));
  const std::uint64_t round = batch_.round_;
  ++batch_.waiting_;
  batch_.run_if_complete();
  batch_.finished_.wait(lock, [&] { return batch_.round_ != round; });
  if (batch_.error_) std::rethrow_exception(batch_.error_);
  const Tensors& results = batch_.results_;
  if (results.empty() || !results[2].data<bool>()[index_]) {
    ++batch_.client_->counts.reruns_on_host;
    return std::nullopt;
  }
  std::ranges::copy(results[1].data<double>().subspan(index_ * size, size), gradient.begin());
  return results[0].data<double>()[index_];
}

// The lane of a chain that is not at work keeps its last point.
void GradientBatch::run_if_complete() {
  if (waiting_ == 0 || waiting_ < working_) return;
  results_.clear();
  try {
    const ReplicaScope scope(replica_);
    results_ = tensors_of(program_({tensor(points_, {chains_, dimension_})}));
  } catch (const ValueError&) {  // NOLINT(bugprone-empty-catch)
    // An op on the host has refused some lane. Each finds out for itself whether it is the one.
  } catch (...) {
    error_ = std::current_exception();
  }
  waiting_ = 0;
  ++round_;
  finished_.notify_all();
}

LogDensity GradientBatch::through_lanes(LogDensity on_host) {
  return [on_host = std::move(on_host)](std::span<const double> point, std::span<double> gradient) {
    const std::optional<double> value =
        own_lane != nullptr ? own_lane->evaluate(point, gradient) : std::nullopt;
    return value ? *value : on_host(point, gradient);
  };
}

}  // namespace credence::detail
