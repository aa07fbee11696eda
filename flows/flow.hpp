#pragma once

#include <credence/bijectors/bijector.hpp>
#include <credence/distributions/any_distribution.hpp>
#include <memory>
#include <optional>
#include <string>

namespace credence {

/// A trainable distribution: a bijector applied to noise. Copies share their weights. If the
/// bijector is conditional, so is the flow, which then has no density or draws until it is `given`
/// a context.
class Flow final : public Distribution {
 public:
  /// On standard normal noise of the shape `noise_shape`.
  Flow(const Shape& noise_shape, const AnyBijector& bijector, DType dtype = DType::float64);
  /// On any continuous base. A conditional bijector must keep the shape of its events.
  Flow(const AnyDistribution& base, const AnyBijector& bijector);

  const AnyDistribution& base() const { return base_; }
  const AnyBijector& bijector() const { return bijector_; }
  Support support() const override;

  bool is_conditional() const { return bijector_.is_conditional(); }
  /// The flow for `context` [..., context size], whose leading axes are its batch. It shares this
  /// one's weights.
  Flow given(const Tensor& context) const;

  /// Another bijector on the same noise.
  Flow with_bijector(const AnyBijector& bijector) const;

  /// Takes the units of a batch of data: sets each `flows::ActNorm` that has not been set, and each
  /// layer that has been neither set nor trained. Nothing else does that but `flows::fit`.
  void initialize(const Tensor& data) const;

  /// Writes the architecture and all variables, and replaces the file whole or not at all. It warns
  /// if `load` could not build the flow again, such as for a layer that is not registered.
  void save(const std::string& path) const;
  /// A file that is damaged, or that needs a layer that is not registered, is an `IoError`.
  static Flow load(const std::string& path);
  /// Fills this flow's variables, permutations included. A file of another architecture is an
  /// `IoError`, and then no variable has changed.
  void load_weights(const std::string& path) const;

 private:
  struct Parts;
  explicit Flow(const Parts& parts);

  Tensor do_log_prob(const Tensor& x) const override;
  Tensor do_sample(const Key& key, const Shape& whole_shape) const override;
  SampleAndLogProb do_sample_and_log_prob(const Key& key, const Shape& whole_shape) const override;
  Tensor do_log_cdf(const Tensor& x) const override;
  const Distribution* do_wrapped() const override { return &transformed(); }
  std::optional<AnyDistribution> do_copy() const override { return *this; }

  const Distribution& transformed() const;

  AnyDistribution base_;
  AnyBijector bijector_;
  std::optional<AnyDistribution> transformed_;  // none while it is conditional
  bool has_standard_base_ = false;
  bool is_everywhere_ = false;  // whether its support is all real numbers
};

}  // namespace credence
