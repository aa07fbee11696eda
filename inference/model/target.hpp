#pragma once

#include <credence/inference/fit/fit.hpp>
#include <credence/inference/model/evaluator.hpp>
#include <credence/tensor/kernels/random_stream.hpp>
#include <memory>

namespace credence::detail {

/// The numbers of a point that belong to one site.
struct SiteBlock {
  std::int64_t offset = 0;
  std::int64_t size = 0;
  bool is_real = true;  ///< false for logarithms, logits and the like
  bool has_prior = false;
};

/// What a sampler draws from: a model, or a user's own density.
class Target {
 public:
  static std::unique_ptr<Target> of(const CompiledModel& model, bool has_jacobian = true);
  /// The same, but a model whose sites are all discrete is allowed, and has the dimension 0.
  static std::unique_ptr<Target> to_sample(const CompiledModel& model);
  /// Its one site is the vector "x".
  static std::unique_ptr<Target> of(const CustomDensity& custom);

  virtual ~Target() = default;

  virtual std::int64_t dimension() const = 0;
  /// A copy for one thread.
  virtual LogDensity log_density(OnFailure on_failure) const = 0;
  /// Roughly the nanoseconds that a gradient takes.
  virtual double cost() const = 0;
  /// Null for a user's own density.
  virtual const BoundModel* model() const { return nullptr; }
  /// Null where there are no hierarchical sites.
  virtual const CentringCode* centring() const { return nullptr; }
  /// How many numbers a fit keeps of each draw.
  virtual std::int64_t kept_size() const { return dimension(); }
  virtual std::vector<SiteBlock> sites() const { return {{0, dimension()}}; }
  /// Replaces the numbers of the sites that have priors by a draw, and tells whether there are any.
  virtual bool draw_from_prior(std::span<double> /*point*/, RandomStream& /*random*/) const {
    return false;
  }
  /// As `find_start`.
  virtual std::vector<double> start(const TensorMap& supplied, std::span<const double> rest,
                                    double radius, RandomStream& random) const = 0;
  /// As `values_at`.
  virtual TensorMap values(std::span<const double> point, const std::optional<Key>& key) const = 0;
  /// As `quantities_at`.
  virtual std::vector<Quantity> quantities(const Tensor& points, const Tensor& keys,
                                           std::vector<Failure>& failures) const = 0;
};

}  // namespace credence::detail
