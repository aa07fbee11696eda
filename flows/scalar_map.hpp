// The one-dimensional maps that a layer's network steers.
#pragma once

#include <credence/bijectors/bijector.hpp>
#include <credence/tensor/trees/tensor_map.hpp>
#include <functional>
#include <string>
#include <vector>

namespace credence::flows {

/// An increasing or decreasing map of the real line onto itself, with unconstrained parameters. A
/// new layer has all of them at 0, where the map should be near the identity.
struct ScalarMap {
  /// It acts on each element. Every parameter, and the log-determinant, has the shape of `x`.
  using Function = std::function<Mapped(const Tensor& x, const std::vector<Tensor>& parameters)>;

  std::string name{};
  int parameter_count = 0;
  Function forward{};    ///< from noise towards data
  Function inverse{};    ///< from data towards noise, which is what `log_prob` runs
  TensorMap settings{};  ///< what a file keeps, for the function given to `register_scalar_map`
  /// If so, it maps angles onto -pi to pi. Networks then read their cosines and sines.
  bool is_circular = false;
};

/// A shift and a scale, which stays between 1/1000 and 1000.
ScalarMap affine();

struct SplineOptions {
  int bins = 8;
  double bound = 5;  ///< it is the identity outside [-bound, bound]
};

/// A monotone rational-quadratic spline (Durkan et al. 2019). No bin is 1000 times as wide or as
/// high as another, and the slope at each knot is between 1/1000 and 1000.
ScalarMap spline(const SplineOptions& options = {});

struct CircularSplineOptions {
  int bins = 8;
};

/// A rotation and a spline of the circle, whose slope is continuous all the way round (Rezende et
/// al. 2020).
ScalarMap circular_spline(const CircularSplineOptions& options = {});

struct NeuralOptions {
  int units = 8;
};

/// A monotone network with one layer of sigmoids: logit(sum of w sigmoid(a (y - c))), the deep
/// sigmoidal map of Huang et al. (2018). Its slope is at least 1/1000. Draws solve for y.
ScalarMap neural(const NeuralOptions& options = {});

struct BernsteinOptions {
  int degree = 16;
  double bound = 5;  ///< the polynomial gives way to the identity outside [-bound, bound]
};

/// An affine map, then a Bernstein polynomial with increasing coefficients (Sick et al. 2020).
/// Draws solve the polynomial.
ScalarMap bernstein(const BernsteinOptions& options = {});

/// `map` with its two directions swapped.
ScalarMap inverted(ScalarMap map);

/// The map that is the scalar bijector `make(parameters)`.
ScalarMap scalar_map(std::string name, int parameter_count,
                     const std::function<AnyBijector(const std::vector<Tensor>& parameters)>& make);

}  // namespace credence::flows
