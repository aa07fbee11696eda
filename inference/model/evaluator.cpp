#include <algorithm>
#include <cmath>
#include <credence/autodiff/derivatives.hpp>
#include <credence/compiler/passes/passes.hpp>
#include <credence/inference/model/evaluator.hpp>
#include <credence/inference/model/site_blocks.hpp>
#include <credence/tensor/program/interpreter.hpp>
#include <credence/tensor/runtime/fail.hpp>
#include <credence/tensor/special/constants.hpp>

namespace credence::detail {
namespace {

class Evaluator {
 public:
  Evaluator(std::shared_ptr<const TracedModel> model, Density which, Tensors data,
            Executable gradient, OnFailure on_failure)
      : model_(std::move(model)),
        which_(which),
        data_(std::move(data)),
        code_(std::move(gradient)),
        on_failure_(std::move(on_failure)),
        workspace_(allocate_bytes(code_.workspace_bytes())),
        offsets_(PointBlocks(*model_).offsets()) {
    inputs_.resize(offsets_.size());
    outputs_.resize(offsets_.size() + 2);
  }

  Evaluator(const Evaluator& other)
      : Evaluator(other.model_, other.which_, other.data_, other.code_, other.on_failure_) {}
  Evaluator& operator=(const Evaluator&) = delete;
  ~Evaluator() = default;

  double operator()(std::span<const double> point, std::span<double> gradient) {
    if (!is_same_span(point, point_) || !is_same_span(gradient, gradient_)) aim_at(point, gradient);
    try {
      code_.run(inputs_.data(), outputs_.data(), workspace_.get());
      if (!std::isfinite(reduced_)) evaluate_as_written(point, gradient);
    } catch (const DomainError& error) {
      if (on_failure_) on_failure_(error);
      std::ranges::fill(gradient, not_a_number);
      return -infinity;
    }
    return value_;
  }

 private:
  static bool is_same_span(std::span<const double> a, std::span<const double> b) {
    return a.data() != nullptr && a.data() == b.data() && a.size() == b.size();
  }

  // Sums that were reduced can overflow, or meet an infinity, in other ways than their rows do.
  void evaluate_as_written(std::span<const double> point, std::span<double> gradient) {
    const SuspendRecording suspended;
    if (!written_) written_ = remove_dead_code(model_->density_program(which_), Effects::drop);
    const auto at = [&](const Tensors& free) { return interpret(*written_, joined(data_, free)); };
    const Tensors free = PointBlocks(*model_).split(point);
    value_ = at(free)[0].item<double>();
    if (!std::isfinite(value_)) return;
    const auto [value, slopes] = flat_gradient(at, free);
    for (std::size_t i = 0; i < offsets_.size(); ++i) {
      std::ranges::copy(slopes[i].data<double>(), gradient.begin() + offsets_[i]);
    }
  }

  void aim_at(std::span<const double> point, std::span<double> gradient) {
    require_size("point", point.size(), model_->dimension());
    require_size("gradient", gradient.size(), model_->dimension());
    outputs_.front() = &value_;
    outputs_.back() = &reduced_;
    for (std::size_t i = 0; i < offsets_.size(); ++i) {
      inputs_[i] = point.data() + offsets_[i];
      outputs_[i + 1] = gradient.data() + offsets_[i];
    }
    point_ = point;
    gradient_ = gradient;
  }

  std::shared_ptr<const TracedModel> model_;
  Density which_;
  Tensors data_;
  std::optional<Program> written_;
  Executable code_;
  OnFailure on_failure_;
  std::shared_ptr<void> workspace_;
  std::vector<std::int64_t> offsets_;
  std::vector<const void*> inputs_;
  std::vector<void*> outputs_;
  // Those of the last call, which a sampler nearly always repeats.
  std::span<const double> point_;
  std::span<const double> gradient_;
  double value_ = 0;
  double reduced_ = 0;
};

}  // namespace

void require_size(const char* what, std::size_t size, std::int64_t dimension) {
  if (static_cast<std::int64_t>(size) == dimension) return;
  fail<ShapeError>("CompiledModel: the {} has {} elements, but the model's dimension is {}.", what,
                   size, dimension);
}

LogDensity log_density_of(const BoundModel& model, Density density, OnFailure on_failure) {
  return log_density_of(model, density, gradient_of(model, density), std::move(on_failure));
}

Executable gradient_of(const BoundModel& model, Density density) {
  return density == Density::joint
             ? model.gradient
             : model.compile(model.traced->checked_gradient_program(model.data, density));
}

LogDensity log_density_of(const BoundModel& model, Density density, const Executable& gradient,
                          OnFailure on_failure) {
  return Evaluator(model.traced, density, tree_leaves(model.data), gradient, std::move(on_failure));
}

}  // namespace credence::detail
