#include <credence/bijectors/vector/vectors.hpp>
#include <credence/distributions/spatial/component_sums.hpp>
#include <credence/tensor/arrays/elements.hpp>
#include <credence/tensor/operations.hpp>

namespace credence::detail {
namespace {

Tensor has_zero_totals(const Regions& regions, const Tensor& x) {
  return all(abs(regions.totals(x)) <= constraint_tolerance(x.dtype()) * regions.totals(abs(x)),
             -1) &&
         all(isfinite(x), -1);
}

// In each component, the reflection that turns the last axis into the constant direction. It keeps
// lengths and angles, and needs only the sum of the free numbers.
class ZeroTotals final : public Bijector {
 public:
  explicit ZeroTotals(const Regions& regions)
      : Bijector({.name = "ZeroTotals",
                  .min_event_ndims = 1,
                  .coordinates = {{.to = Coordinates::other}},
                  .event_shape = Shape{regions.size - regions.counts.size()},
                  .inverse_event_shape = Shape{regions.size}}),
        regions_(regions),
        is_last_(set_at(zeros({regions.size}, DType::boolean), regions.last_regions, true)),
        free_regions_(slice(argsort(is_last_), 0, regions.size - regions.counts.size())),
        roots_(sqrt(regions.counts)),
        log_det_(-sum(log(roots_))) {}

 private:
  Mapped do_forward(const Tensor& x) const override {
    const Tensor spread = segment_sum(x, free_regions_, regions_.size, -1);
    const Tensor shares = where(is_last_, regions_.by_region(1 / roots_),
                                regions_.by_region(1 / (regions_.counts + roots_)));
    return {spread - astype(shares, x.dtype()) * regions_.by_region(regions_.totals(spread)),
            astype(log_det_, x.dtype())};
  }

  Mapped do_inverse(const Tensor& y) const override {
    const Tensor shifts = take(y, regions_.last_regions, -1) / astype(roots_ + 1, y.dtype());
    return {take(y - regions_.by_region(shifts), free_regions_, -1), astype(-log_det_, y.dtype())};
  }

  Tensor do_in_range(const Tensor& y) const override { return has_zero_totals(regions_, y); }

  Regions regions_;
  Tensor is_last_;
  Tensor free_regions_;
  Tensor roots_;
  Tensor log_det_;
};

}  // namespace

Support summing_to_zero_in_components(const Regions& regions) {
  if (regions.counts.size() == 0) return Support::real();
  if (regions.counts[0].item<std::int64_t>() == regions.size) return Support::sum_to_zero();
  return Support({"a vector that sums to 0 over each connected set of two or more regions", 1,
                  [regions](const Tensor& x) { return has_zero_totals(regions, x); },
                  [regions] { return ZeroTotals(regions); }, Coordinates::other});
}

}  // namespace credence::detail
