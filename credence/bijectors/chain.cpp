#include <algorithm>
#include <credence/bijectors/chain.hpp>
#include <credence/bijectors/detail/vectors.hpp>
#include <credence/tensor/detail/fail.hpp>
#include <credence/tensor/operations.hpp>

namespace credence {

namespace {

int rank_change(const Bijector& part) {
  return part.inverse_min_event_ndims() - part.min_event_ndims();
}

// The chain's events have the fewest axes that leave every part enough.
BijectorInfo describe(const std::vector<AnyBijector>& parts) {
  int least = 0;
  int change = 0;
  for (auto part = parts.rbegin(); part != parts.rend(); ++part) {
    least = std::max(least, part->min_event_ndims() - change);
    change += rank_change(*part);
  }
  const std::string names = detail::join(parts, ", ", [](const Bijector& b) { return b.name(); });
  return {"Chain(" + names + ")", least, false, least + change};
}

}  // namespace

Chain::Chain(std::initializer_list<AnyBijector> parts) : Chain(std::vector(parts)) {}

Chain::Chain(std::vector<AnyBijector> parts)
    : Bijector(describe(parts)), parts_(std::move(parts)) {}

Mapped Chain::run(bool forwards, const Tensor& start) const {
  Mapped total{start, 0};
  int ndims = forwards ? min_event_ndims() : inverse_min_event_ndims();
  const Bijector* previous = nullptr;
  for (std::size_t i = 0; i < parts_.size(); ++i) {
    const Bijector& part = parts_[forwards ? parts_.size() - 1 - i : i];
    try {
      const auto [value, log_det] = forwards ? part.forward_and_log_det(total.value, ndims)
                                             : part.inverse_and_log_det(total.value, ndims);
      total = {value, previous == nullptr ? log_det : total.log_det + log_det};
    } catch (const ShapeError& error) {
      if (previous == nullptr) throw;
      detail::fail<ShapeError>("Chain: {} gives shape {}, which does not fit {}. {}",
                               previous->name(), total.value.shape(), part.name(), error.what());
    }
    ndims += forwards ? rank_change(part) : -rank_change(part);
    previous = &part;
  }
  return total;
}

Tensor Chain::defined_at(bool forwards, const Tensor& start) const {
  Tensor x = start;
  Tensor defined = true;
  int ndims = forwards ? min_event_ndims() : inverse_min_event_ndims();
  for (std::size_t i = 0; i < parts_.size(); ++i) {
    const Bijector& part = parts_[forwards ? parts_.size() - 1 - i : i];
    const int extra = ndims - (forwards ? part.min_event_ndims() : part.inverse_min_event_ndims());
    defined = defined && detail::all_over(forwards ? part.in_domain(x) : part.in_range(x), extra);
    if (i + 1 < parts_.size()) x = forwards ? part.forward(x) : part.inverse(x);
    ndims += forwards ? rank_change(part) : -rank_change(part);
  }
  return defined;
}

Mapped Chain::do_forward(const Tensor& x) const { return run(true, x); }

Mapped Chain::do_inverse(const Tensor& y) const { return run(false, y); }

Tensor Chain::do_in_domain(const Tensor& x) const { return defined_at(true, x); }

Tensor Chain::do_in_range(const Tensor& y) const { return defined_at(false, y); }

}  // namespace credence
