#pragma once

#include <credence/inference/detail/random_stream.hpp>
#include <credence/inference/fit.hpp>
#include <credence/inference/nuts.hpp>
#include <memory>

namespace credence::detail {

/// What a sampler draws from: a model, or a user's own density.
class Target {
 public:
  static std::unique_ptr<Target> of(const CompiledModel& model);
  /// Its one site is the vector "x".
  static std::unique_ptr<Target> of(const CustomDensity& custom);

  virtual ~Target() = default;

  virtual std::int64_t dimension() const = 0;
  /// A copy for one thread.
  virtual LogDensity log_density() const = 0;
  /// Roughly the nanoseconds that a gradient takes.
  virtual double cost() const = 0;
  /// As `find_start`.
  virtual std::vector<double> start(const TensorMap& supplied, double radius,
                                    RandomStream& random) const = 0;
  /// As `CompiledModel::constrain`.
  virtual TensorMap values(std::span<const double> point, const std::optional<Key>& key) const = 0;
  /// As `quantities_at`.
  virtual std::vector<Quantity> quantities(const Tensor& points, const Tensor& keys) const = 0;
};

}  // namespace credence::detail
