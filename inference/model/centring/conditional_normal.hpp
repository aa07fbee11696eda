// A hierarchical site's standard variate z, given its parents, if z were standard normal and the
// rest of the model were one normal observation of each effect. Standardising by that conditional
// is the non-centred form where the observations are weak, and the centred form where they are
// strong, at every value of the scale (Kleppe 2019; Osmundsen, Kleppe and Liesenfeld 2021).
#pragma once

#include <credence/tensor/arithmetic.hpp>
#include <memory>
#include <optional>

namespace credence::detail {

/// The effects that the data bear on: offset + after mix(before z). They are mixed along the last
/// axis by a matrix, by a running sum, or not at all.
struct AffineEffects {
  Tensor offset;  ///< has the whole shape, to which the others broadcast
  Tensor before = 1.0;
  Tensor after = 1.0;
  std::optional<Tensor> matrix{};
  bool is_walk = false;

  Tensor mixed(const Tensor& x) const;
  Tensor at(const Tensor& z) const { return offset + (after * mixed(before * z)); }
  /// The gradient in the effects of a function that has `slopes` in z.
  Tensor gradient(const Tensor& slopes) const;
};

class ConditionalNormal {
 public:
  /// The observations add shift x - precision x² / 2 to the log density, for each effect x.
  static std::unique_ptr<ConditionalNormal> of(const AffineEffects& effects,
                                               const Tensor& precision, const Tensor& shift);
  virtual ~ConditionalNormal() = default;

  virtual Tensor from_standardised(const Tensor& u) const = 0;
  virtual Tensor standardised(const Tensor& z) const = 0;
  /// The gradient in z of a function that has `slopes` in u.
  virtual Tensor gradient(const Tensor& slopes) const = 0;
  /// The precision of each element given some of the others. Their product is that of the whole.
  virtual Tensor precisions() const = 0;
};

}  // namespace credence::detail
