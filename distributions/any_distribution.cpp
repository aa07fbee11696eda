#include <credence/distributions/any_distribution.hpp>
#include <credence/distributions/composed/mass.hpp>
#include <credence/tensor/types/dimensions.hpp>

namespace credence {

AnyDistribution::AnyDistribution(std::shared_ptr<const Distribution> held)
    : Distribution(held ? *held : throw ValueError("AnyDistribution: the pointer is null.")),
      held_(std::move(held)) {
  if (const auto* nested = as<AnyDistribution>()) {
    copy_ = nested->copy_;
    held_ = std::shared_ptr(nested->held_);
  }
}

std::optional<AnyDistribution> AnyDistribution::do_truncated(const Tensor& low,
                                                             const Tensor& high) const {
  return held_->do_truncated(low, high);
}

detail::Mass AnyDistribution::do_mass(const Tensor& x, const Tensor& log_prob) const {
  return held_->do_mass(x, log_prob);
}

detail::Mass AnyDistribution::do_range_mass(const Tensor& from, const Tensor& to,
                                            bool closed) const {
  return held_->do_range_mass(from, to, closed);
}

std::optional<AnyDistribution> AnyDistribution::do_copy() const { return *this; }

std::optional<AnyDistribution> AnyDistribution::do_take(const detail::BatchIndex& index) const {
  if (batch_shape().ndim() <= index.inner_ndims) return *this;
  if (copy_ == nullptr) return held_->do_take(index);
  if (!parameters_.spans_batch() || detail::has_symbol(event_shape())) return std::nullopt;
  // One member's parameters may take more room than a draw from every member.
  if (!index.is_slice &&
      parameters_.largest_member_size() > index.count * event_shape().element_count()) {
    return std::nullopt;
  }
  std::shared_ptr<Distribution> members = copy_(*held_);
  members->take_parameters(index);
  return AnyDistribution(std::move(members));
}

}  // namespace credence
