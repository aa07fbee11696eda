#include <credence/autodiff/control/control_flow.hpp>
#include <credence/inference/model/centring/conditional_normal.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/program/primitives.hpp>

namespace credence::detail {
namespace {

Tensor matrices_transposed(const Tensor& matrices) { return moveaxis(matrices, -1, -2); }

Tensor solved_for(const Tensor& lower, const Tensor& vectors, bool transposed) {
  return squeeze(solve_triangular(lower, expand_dims(vectors, -1), {.transposed = transposed}), -1);
}

// Each of these takes the observations as those of mix(before z).
class IndependentNormal final : public ConditionalNormal {
 public:
  IndependentNormal(const Tensor& scale, const Tensor& precision, const Tensor& shift)
      : precisions_(1 + (precision * square(scale))),
        spreads_(1 / sqrt(precisions_)),
        centres_(scale * shift * spreads_) {}

  Tensor from_standardised(const Tensor& u) const override { return (centres_ + u) * spreads_; }
  Tensor standardised(const Tensor& z) const override { return (z / spreads_) - centres_; }
  Tensor gradient(const Tensor& slopes) const override { return slopes / spreads_; }
  Tensor precisions() const override { return precisions_; }

 private:
  Tensor precisions_;
  Tensor spreads_;
  Tensor centres_;  // in units of the spreads
};

class CorrelatedNormal final : public ConditionalNormal {
 public:
  CorrelatedNormal(const Tensor& factor, const Tensor& precision, const Tensor& shift)
      : root_(cholesky_or_nan(eye(factor.shape(-1)) +
                              matmul(matrices_transposed(factor), scale_rows(precision, factor)))),
        centres_(solved_for(root_, matvec(matrices_transposed(factor), shift), false)) {}

  Tensor from_standardised(const Tensor& u) const override {
    return solved_for(root_, centres_ + u, true);
  }
  Tensor standardised(const Tensor& z) const override {
    return matvec(matrices_transposed(root_), z) - centres_;
  }
  Tensor gradient(const Tensor& slopes) const override { return matvec(root_, slopes); }
  Tensor precisions() const override { return square(diagonal(root_)); }

 private:
  Tensor root_;  // of the precision matrix
  Tensor centres_;
};

// `step` maps one carry and the entries of `series` to the next carry, along their last axis. This
// gives the carry before each step.
Tensor carried_along(const std::function<Tensor(const Tensor&, const Tensor&, const Tensor&)>& step,
                     const Tensor& first, const Tensor& second, bool reverse) {
  const Tensors series{moveaxis(first, -1, 0), moveaxis(second, -1, 0)};
  const auto body = [&](const Tensors& in) { return Tensors{step(in[0], in[1], in[2]), in[0]}; };
  return moveaxis(flat_scan(body, {zeros(series[0][0].shape())}, series, reverse)[1], 0, -1);
}

Tensor scaled_and_shifted(const Tensor& carry, const Tensor& factor, const Tensor& term) {
  return (factor * carry) + term;
}

// The backward information filter gathers, at each step, what all later observations say of it.
class WalkNormal final : public ConditionalNormal {
 public:
  WalkNormal(const Tensor& scale, const Tensor& precision, const Tensor& shift)
      : scale_(broadcast_to(scale, precision.shape())) {
    const auto diffused = [](const Tensor& later, const Tensor& own, const Tensor& variance) {
      return (later + own) / (1 + ((later + own) * variance));
    };
    const Tensor informed = precision + carried_along(diffused, precision, square(scale_), true);
    precisions_ = 1 + (informed * square(scale_));
    kept_ = 1 / precisions_;
    spreads_ = sqrt(kept_);
    const Tensor shifts = shift + carried_along(scaled_and_shifted, kept_, shift * kept_, true);
    centres_ = scale_ * shifts * spreads_;
    pulls_ = scale_ * informed * spreads_;
  }

  Tensor from_standardised(const Tensor& u) const override {
    const Tensor from_zero = (centres_ + u) * spreads_;
    const Tensor before = carried_along(scaled_and_shifted, kept_, scale_ * from_zero, false);
    return from_zero - (pulls_ * spreads_ * before);
  }
  Tensor standardised(const Tensor& z) const override {
    return (z / spreads_) - centres_ + (pulls_ * earlier_sums(scale_ * z));
  }
  Tensor gradient(const Tensor& slopes) const override {
    return (slopes / spreads_) + (scale_ * flip(earlier_sums(flip(pulls_ * slopes, -1)), -1));
  }
  Tensor precisions() const override { return precisions_; }

 private:
  static Tensor earlier_sums(const Tensor& x) {
    return slice(pad(cumsum(x), 1, 0, {.axis = -1}), 0, -1, {.axis = -1});
  }

  Tensor scale_;
  Tensor precisions_;
  Tensor kept_;  // the share of the last position that remains in the next
  Tensor spreads_;
  Tensor centres_;  // in units of the spreads, from a last position of 0
  Tensor pulls_;    // what each unit of that position takes off them
};

}  // namespace

Tensor AffineEffects::mixed(const Tensor& x) const {
  if (matrix) return matvec(*matrix, x);
  return is_walk ? cumsum(x) : x;
}

Tensor AffineEffects::gradient(const Tensor& slopes) const {
  const Tensor scaled = slopes / before;
  if (matrix) {
    return squeeze(solve(matrices_transposed(*matrix), expand_dims(scaled, -1)), -1) / after;
  }
  if (!is_walk) return scaled / after;
  const Tensor next = slice(pad(scaled, 0, 1, {.axis = -1}), 1, scaled.shape(-1) + 1, {.axis = -1});
  return (scaled - next) / after;
}

std::unique_ptr<ConditionalNormal> ConditionalNormal::of(const AffineEffects& effects,
                                                         const Tensor& precision,
                                                         const Tensor& shift) {
  const auto& [offset, before, after, matrix, is_walk] = effects;
  const Tensor inner_precision = precision * square(after);
  const Tensor inner_shift = (shift - (precision * offset)) * after;
  if (is_walk) return std::make_unique<WalkNormal>(before, inner_precision, inner_shift);
  if (!matrix) return std::make_unique<IndependentNormal>(before, inner_precision, inner_shift);
  const Tensor factor = *matrix * (before.ndim() > 0 ? expand_dims(before, -2) : before);
  return std::make_unique<CorrelatedNormal>(factor, inner_precision, inner_shift);
}

}  // namespace credence::detail
