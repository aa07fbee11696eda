#pragma once

#include <credence/distributions/any_distribution.hpp>

namespace credence::detail {

/// One of the bases of bases.hpp, which its name and its sizes describe.
class NamedBase final : public Distribution {
 public:
  /// `components` is 0 for one without weights.
  NamedBase(std::string name, const AnyDistribution& inner, Support support,
            std::int64_t components);

  /// With arbitrary values in its variables.
  static AnyDistribution rebuilt(const std::string& name, std::int64_t features,
                                 std::int64_t components, DType dtype);

  std::int64_t components() const { return components_; }
  Support support() const override { return support_; }

 private:
  Tensor do_log_prob(const Tensor& x) const override { return inner_.log_prob_inside(x); }
  Tensor do_sample(const Key& key, const Shape& whole_shape) const override {
    return draw(inner_, key, whole_shape);
  }
  const Distribution* do_wrapped() const override { return &inner_; }

  AnyDistribution inner_;
  Support support_;
  std::int64_t components_;
};

}  // namespace credence::detail
