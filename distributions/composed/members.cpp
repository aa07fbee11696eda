#include <credence/distributions/composed/components.hpp>
#include <credence/distributions/composed/members.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/special/constants.hpp>
#include <credence/tensor/types/dimensions.hpp>

namespace credence::detail {
namespace {

Shape batch_of_members(const Shape& batch, const BatchIndex& index) {
  return drop_last(batch, index.inner_ndims + 1) + index.positions.shape() +
         batch.last(index.inner_ndims);
}

// `x` with the `count` axes that come before its last `after` as one.
Tensor merged_axes(const Tensor& x, int count, int after) {
  const Shape before = drop_last(x.shape(), after);
  return reshape(x, drop_last(before, count) + Shape{before.last(count).element_count()} +
                        x.shape().last(after));
}

}  // namespace

Members::Members(const AnyDistribution& whole, const BatchIndex& index)
    : Distribution(
          {whole.name(), batch_of_members(whole.batch_shape(), index), whole.event_shape()}, {},
          {&whole}),
      whole_(whole),
      index_(index) {
  const std::int64_t size = index.positions.size();
  if (!index.positions.has_value() || size == 0) {
    sources_ = broadcast_to(expand_dims(arange(size), 1), {size, index.count});
    places_ = (reshape(arange(size), index.positions.shape()) * index.count) + index.positions;
    return;
  }
  std::vector<std::int64_t> uses(index.count);
  std::vector<std::int64_t> sources;
  std::vector<std::int64_t> places;
  for (const std::int64_t member : index.positions.to_vector<std::int64_t>()) {
    places.push_back((uses[member]++ * index.count) + member);
    sources.resize(std::max(std::ssize(sources), uses[member] * index.count));
    sources[places.back()] = std::ssize(places) - 1;
  }
  sources_ = reshape(tensor(sources), {-1, index.count});
  places_ = tensor(places, index.positions.shape());
}

Tensor Members::spread(const Tensor& x) const {
  const int after = index_.inner_ndims + event_shape().ndim();
  const Tensor flat = merged_axes(broadcast_argument(x), index_.positions.ndim(), after);
  return moveaxis(take(flat, sources_, -1 - after), -2 - after, 0);
}

Tensor Members::gathered(const Tensor& rounds, int event_ndims) const {
  const int after = index_.inner_ndims + event_ndims;
  return take(merged_axes(moveaxis(rounds, 0, -2 - after), 2, after), places_, -1 - after);
}

Tensor Members::chosen(const Tensor& result, int event_ndims) const {
  return take(result, index_.positions, -1 - index_.inner_ndims - event_ndims);
}

Support Members::support() const {
  SupportInfo info = whole_.support().info();
  const bool is_interval = info.event_ndims == 0 && (info.low || info.high);
  for (std::optional<Tensor>* end : {&info.low, &info.high}) {
    if (!*end) continue;
    *end = chosen(broadcast_to(**end, whole_.batch_shape() + event_shape()), event_shape().ndim());
  }
  if (info.has_parameters && is_interval) {
    info = with_ends(info, info.low.value_or(-infinity), info.high.value_or(infinity));
  } else if (info.has_parameters) {
    info.bijector = nullptr;
  }
  info.event_ndims = event_shape().ndim();
  info.contains = [self = *this](const Tensor& x) {
    const Tensor values = self.spread(x);
    const Shape events = drop_last(values.shape(), self.event_shape().ndim());
    return self.gathered(broadcast_to(in_support(self.whole_, values), events), 0);
  };
  return Support(std::move(info));
}

Tensor Members::do_log_prob(const Tensor& x) const {
  return gathered(whole_.log_prob(spread(x)), 0);
}

Tensor Members::do_sample(const Key& key, const Shape& whole_shape) const {
  const Shape after = whole_shape.last(index_.inner_ndims + event_shape().ndim());
  const Shape chosen_axes = drop_last(whole_shape, after.ndim()).last(index_.positions.ndim());
  const Shape before = drop_last(whole_shape, after.ndim() + chosen_axes.ndim());
  if (chosen_axes != index_.positions.shape()) {  // an axis of size 1 has been broadcast
    const BatchIndex repeated{broadcast_to(index_.positions, chosen_axes), index_.count,
                              index_.inner_ndims, true};
    return draw(Members(whole_, repeated), key, whole_shape);
  }
  const Shape rounds = sources_.shape().first(1) + before + Shape{index_.count} + after;
  return gathered(draw(whole_, key, rounds), event_shape().ndim());
}

Tensor Members::do_log_cdf(const Tensor& x) const { return gathered(whole_.log_cdf(spread(x)), 0); }

Tensor Members::do_cdf(const Tensor& x) const { return gathered(whole_.cdf(spread(x)), 0); }

Tensor Members::do_log_survival(const Tensor& x) const {
  return gathered(whole_.log_survival_function(spread(x)), 0);
}

Tensor Members::do_survival(const Tensor& x) const {
  return gathered(whole_.survival_function(spread(x)), 0);
}

Tensor Members::do_quantile(const Tensor& p) const {
  return gathered(whole_.quantile(spread(p)), 0);
}

Tensor Members::do_mean() const { return chosen(whole_.mean(), event_shape().ndim()); }

Tensor Members::do_variance() const { return chosen(whole_.variance(), event_shape().ndim()); }

Tensor Members::do_covariance() const { return chosen(whole_.covariance(), 2); }

Tensor Members::do_mode() const { return chosen(whole_.mode(), event_shape().ndim()); }

Tensor Members::do_entropy() const { return chosen(whole_.entropy(), 0); }

}  // namespace credence::detail
