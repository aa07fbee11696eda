// How a continuous latent site is made from unconstrained numbers.
#pragma once

#include <credence/inference/model/model_run.hpp>
#include <credence/inference/model/sites/boundary_precision.hpp>
#include <credence/inference/model/sites/restriction.hpp>
#include <credence/tensor/program/trace.hpp>

namespace credence::detail {

/// Mostly the bijector of the site's support. A transformed prior is drawn from its base and then
/// mapped, so that nothing is inverted. No bijector reaches all of a circle or a sphere, so there
/// the site is the direction of a point, whose radius is one more unknown, with a proper density.
class SiteTransform {
 public:
  struct Placed {
    Tensor value;
    Tensor log_density;  ///< of the prior, or of its base
    /// Scalars to add to that: for the density of the unconstrained numbers, and for one whose
    /// modes are those in constrained space.
    Tensor with_jacobian;
    Tensor without_jacobian;
    SiteSpan span;
  };

  /// The transform of `site`, which it must not outlive, onto `target`.
  SiteTransform(const LatentRequest& site, Intersection target);

  /// Whether the last axis of the unconstrained numbers holds a point, of which the site takes only
  /// the direction.
  bool has_radius() const { return is_circle_ || is_sphere_; }
  bool is_angle() const { return is_circle_ && outer_.empty(); }
  /// Whether the unconstrained numbers are the values of the site, or of its base.
  bool is_real() const { return target_.support.description() == Support::real().description(); }

  /// The prior, or what a transformed one is made from. Null for a flat prior.
  const Distribution* base() const { return base_; }

  Placed forward(Trace& trace, const Tensor& free) const;
  Tensor inverse(const Tensor& value) const;

 private:
  const LatentRequest& site_;
  Intersection target_;             // of the base
  const Distribution* base_;        // none for a flat prior
  std::vector<AnyBijector> outer_;  // from the base to the prior, in that order
  bool is_circle_ = false;
  bool is_sphere_ = false;
};

/// The inverse of a transform with a radius puts it at 1. This draws it from its own density.
Tensor with_random_radii(const Tensor& free, const Key& key);

/// Whether the directions in draws [count, ..., size] of such a transform spread over more than
/// about 25 degrees, for any element.
bool is_spread_round(const Tensor& draws);

}  // namespace credence::detail
