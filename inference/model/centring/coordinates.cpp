#include <algorithm>
#include <array>
#include <credence/inference/model/centring/coordinates.hpp>
#include <credence/tensor/special/constants.hpp>

namespace credence::detail {

ChainCoordinates::ChainCoordinates(LogDensity model, std::int64_t dimension,
                                   const CentringCode* code, OnFailure on_failure)
    : model_(std::move(model)),
      on_failure_(std::move(on_failure)),
      code_(code),
      point_(dimension),
      model_gradient_(Vector::Zero(dimension)),
      inputs_(4),
      outputs_{point_.data(), &log_det_} {
  if (code_ == nullptr) return;
  memory_.push_back(
      allocate_bytes(std::max({code_->forward.workspace_bytes(), code_->backward.workspace_bytes(),
                               code_->inverse.workspace_bytes()})));
  for (const Type& residual : part(code_->forward.result_types(), 2)) {
    memory_.push_back(allocate_bytes(residual.bytes()));
    inputs_.push_back(memory_.back().get());
    outputs_.push_back(memory_.back().get());
  }
}

double ChainCoordinates::mapped_density(std::span<const double> position,
                                        std::span<double> gradient) {
  try {
    const double log_det = move_to(position);
    const double value = model_(span_of(point_), span_of(model_gradient_)) + log_det;
    if (std::isfinite(value)) {
      pull_back(position, model_gradient_.data(), gradient.data());
      return value;
    }
  } catch (const DomainError& error) {
    if (on_failure_) on_failure_(error);
  }
  std::ranges::fill(gradient, not_a_number);
  return -infinity;
}

Vector ChainCoordinates::position_of(const Vector& point) try {
  if (is_as_written()) return point;
  Description found;
  describe(point.data(), model_gradient_.data(), found);
  return found.position;
} catch (const DomainError&) {
  return Vector::Constant(point.size(), not_a_number);
}

double ChainCoordinates::move_to(std::span<const double> position) {
  if (is_as_written()) {
    std::ranges::copy(position, point_.data());
    return 0;
  }
  inputs_[0] = observations.col(0).data();
  inputs_[1] = observations.col(1).data();
  inputs_[2] = position.data();
  code_->forward.run(inputs_.data(), outputs_.data(), memory_[0].get());
  return log_det_;
}

void ChainCoordinates::pull_back(std::span<const double> position, const double* of_model,
                                 double* gradient) {
  inputs_[2] = position.data();
  inputs_[3] = of_model;
  void* const output = gradient;
  code_->backward.run(inputs_.data(), &output, memory_[0].get());
}

void ChainCoordinates::describe(const double* point, const double* gradient, Description& result) {
  auto& [position, effects, slopes, degrees] = result;
  position.resize(point_.size());
  for (Vector* each : {&effects, &slopes, &degrees}) each->resize(code_->size);
  const std::array<const void*, 4> inputs{observations.col(0).data(), observations.col(1).data(),
                                          point, gradient};
  const std::array<void*, 4> outputs{position.data(), effects.data(), slopes.data(),
                                     degrees.data()};
  code_->inverse.run(inputs.data(), outputs.data(), memory_[0].get());
}

}  // namespace credence::detail
