#include <credence/bijectors/scalar/rational_quadratic.hpp>
#include <credence/bijectors/scalar/spline.hpp>
#include <credence/bijectors/vector/vectors.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/runtime/fail.hpp>

namespace credence {

using detail::concatenate_last;
using detail::constraint_tolerance;
using detail::fail;
using detail::sums_before;
using detail::without_first;
using detail::without_last;

namespace {

// The bin that holds each point. A mask picks it, so no index can be out of range.
struct Bin {
  Bin(const std::array<Tensor, 4>& parameters, const Tensor& point, bool is_output) {
    const auto& [widths, heights, slopes, range_min] = parameters;
    const Tensor origin = expand_dims(range_min, -1);
    const Tensor end = origin + sum(widths, -1, {.keepdims = true});
    const auto knots = [&](const Tensor& sizes) {
      return concatenate_last({origin + sums_before(sizes), end});
    };
    const Tensor xs = knots(widths);
    const Tensor ys = knots(heights);
    const Tensor& given = is_output ? ys : xs;
    const Tensor column = expand_dims(point, -1);
    const Tensor holds = without_last(given) <= column && column < without_first(given);
    const auto at_start = [&](const Tensor& x) {
      return sum(where(holds, without_last(x), 0), -1);
    };
    const auto at_end = [&](const Tensor& x) { return sum(where(holds, without_first(x), 0), -1); };
    const Tensor all_slopes = pad(slopes, 1, 1, {.axis = -1, .value = 1});

    inside = any(holds, -1) && point > range_min;
    start = at_start(is_output ? xs : ys);
    passed = point - at_start(given);
    left = at_end(given) - point;
    width = at_end(xs) - at_start(xs);
    height = at_end(ys) - at_start(ys);
    curve = {height / width, at_start(all_slopes), at_end(all_slopes)};
  }

  Tensor inside;
  Tensor start;   // of the bin, on the other axis than the point's
  Tensor passed;  // from the bin's start to the point
  Tensor left;    // from the point to the bin's end
  Tensor width, height;
  detail::RationalQuadratic curve;
};

}  // namespace

RationalQuadraticSpline::RationalQuadraticSpline(const Parameter& bin_widths,
                                                 const Parameter& bin_heights,
                                                 const Parameter& knot_slopes,
                                                 const Parameter& range_min)
    : Bijector({.name = "RationalQuadraticSpline"},
               {{"bin_widths", bin_widths, Constraint::positive, 1},
                {"bin_heights", bin_heights, Constraint::positive, 1},
                {"knot_slopes", knot_slopes, Constraint::positive, 1},
                {"range_min", range_min}}) {
  const std::int64_t bins = bin_widths.shape()[-1];
  if (bin_heights.shape()[-1] != bins || knot_slopes.shape()[-1] != bins - 1) {
    fail<ShapeError>(
        "RationalQuadraticSpline: bin_widths, bin_heights and knot_slopes have shapes {}, {} and "
        "{}, but must end in K, K and K - 1.",
        bin_widths.shape(), bin_heights.shape(), knot_slopes.shape());
  }
  require({"bin_heights", "bin_widths",
           [](const Tensor& heights, const Tensor& widths) {
             const Tensor ratio = sum(heights, -1) / sum(widths, -1);
             return expand_dims(abs(ratio - 1) <= constraint_tolerance(ratio.dtype()), -1);
           },
           "be part of a vector with the sum of bin_widths."});
}

Mapped RationalQuadraticSpline::do_forward(const Tensor& x) const {
  const Bin bin(parameters<4>(), x, false);
  const auto [share, log_det] = bin.curve.evaluate(bin.passed / bin.width, bin.left / bin.width);
  return {where(bin.inside, bin.start + bin.height * share, x), where(bin.inside, log_det, 0)};
}

Mapped RationalQuadraticSpline::do_inverse(const Tensor& y) const {
  const Bin bin(parameters<4>(), y, true);
  const auto [share, log_det] = bin.curve.solve(bin.passed / bin.height, bin.left / bin.height);
  return {where(bin.inside, bin.start + bin.width * share, y), where(bin.inside, log_det, 0)};
}

}  // namespace credence
