#pragma once

#include <credence/bijectors/parameters/parameter.hpp>
#include <functional>
#include <memory>

namespace credence {

namespace detail {
struct KernelSpectrum;
}  // namespace detail

/// A covariance function. Points are rows of features, r is the distance between two, and
/// parameters may have batch axes.
class Kernel : public VariableOwner {
 public:
  /// From points [..., m, f] and [..., n, f] to their covariances [..., m, n].
  using Function = std::function<Tensor(const Tensor&, const Tensor&)>;

  /// `variables` are those that the function reads.
  explicit Kernel(Function function, const std::vector<Variable>& variables = {});

  /// amplitude^2 exp(-r^2 / (2 length_scale^2)).
  static Kernel squared_exponential(const Parameter& amplitude = 1,
                                    const Parameter& length_scale = 1);
  /// Matern's, for a smoothness of 0.5, 1.5 or 2.5. The first has a cusp at r = 0, where its
  /// derivatives in the points are taken as 0.
  static Kernel matern(double smoothness, const Parameter& amplitude = 1,
                       const Parameter& length_scale = 1);
  /// amplitude^2 (1 + r^2 / (2 scale_mixture length_scale^2))^-scale_mixture: a mixture of squared
  /// exponentials, whose length scales vary less as `scale_mixture` grows.
  static Kernel rational_quadratic(const Parameter& amplitude = 1,
                                   const Parameter& length_scale = 1,
                                   const Parameter& scale_mixture = 1);
  /// amplitude^2 exp(-2 sum(sin(pi (a - b) / period)^2) / length_scale^2), summed over features.
  static Kernel periodic(const Parameter& amplitude, const Parameter& length_scale,
                         const Parameter& period);
  /// bias_amplitude^2 + slope_amplitude^2 a . b.
  static Kernel linear(const Parameter& bias_amplitude = 0, const Parameter& slope_amplitude = 1);

  /// This kernel on points that are divided by `length_scales` [..., features], which gives each
  /// feature its own length scale or period.
  Kernel with_length_scales(const Parameter& length_scales) const;

  /// The covariances of `a` with `b`. A vector stands for points with one feature.
  Tensor matrix(const Tensor& a, const Tensor& b) const;
  /// The diagonal of `matrix(points, points)`, without the rest of it.
  Tensor variances(const Tensor& points) const;

  /// Null unless the kernel is a sum of the library's stationary and periodic ones.
  const detail::KernelSpectrum* spectrum() const { return spectrum_.get(); }

  friend Kernel operator+(const Kernel& a, const Kernel& b);
  friend Kernel operator*(const Kernel& a, const Kernel& b);

 private:
  /// A kernel of the distance alone. `formula` and `log_spectrum` take the parameters last.
  template <std::size_t N, class Formula, class LogSpectrum>
  static Kernel stationary(const char* name, std::vector<NamedParameter> given, Formula formula,
                           LogSpectrum log_spectrum);
  Kernel with_spectrum(detail::KernelSpectrum spectrum) &&;

  Function function_;
  std::shared_ptr<const detail::KernelSpectrum> spectrum_;
};

}  // namespace credence
