#pragma once

#include <credence/inference/model/evaluator.hpp>
#include <credence/inference/model/vectors.hpp>

namespace credence::detail {

/// The coordinates in which one chain moves, and the log density in them. They are the model's own
/// until they are given pseudo-observations, which stand for the rest of the model.
class ChainCoordinates {
 public:
  /// A row for each hierarchical element: its precision, and that times its observed value.
  using PseudoObservations = Eigen::ArrayX2d;

  /// What `CentringCode::inverse` gives.
  struct Description {
    Vector position;
    Vector effects;
    Vector slopes;
    Vector degrees;
  };

  /// `code` is null for a model without hierarchical sites, and must otherwise outlive this.
  ChainCoordinates(LogDensity model, std::int64_t dimension, const CentringCode* code,
                   OnFailure on_failure);
  ChainCoordinates(const ChainCoordinates&) = delete;
  ChainCoordinates& operator=(const ChainCoordinates&) = delete;

  const CentringCode* code() const { return code_; }
  const LogDensity& model_density() const { return model_; }
  bool is_as_written() const { return observations.size() == 0; }
  double log_density(std::span<const double> position, std::span<double> gradient) {
    return is_as_written() ? model_(position, gradient) : mapped_density(position, gradient);
  }
  /// The position of the model's `point`, which is NaN if it has none.
  Vector position_of(const Vector& point);

  /// Moves to `position`, and gives the log-determinant of the map to the model's `point`.
  double move_to(std::span<const double> position);
  const Vector& point() const { return point_; }

  // These need pseudo-observations:
  /// The gradient at the last `position`, from the model's there.
  void pull_back(std::span<const double> position, const double* of_model, double* gradient);
  /// Of the model's `point`, at which the gradient in these coordinates is `gradient`.
  void describe(const double* point, const double* gradient, Description& result);

  PseudoObservations observations;

 private:
  double mapped_density(std::span<const double> position, std::span<double> gradient);

  LogDensity model_;
  OnFailure on_failure_;
  const CentringCode* code_;
  Vector point_;
  Vector model_gradient_;
  double log_det_ = 0;
  std::vector<std::shared_ptr<void>> memory_;  // the work space, and then each residual
  std::vector<const void*> inputs_;
  std::vector<void*> outputs_;
};

}  // namespace credence::detail
