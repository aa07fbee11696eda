#include <cmath>
#include <credence/bijectors/vector/vectors.hpp>
#include <credence/distributions/caution.hpp>
#include <credence/distributions/processes/hilbert_basis.hpp>
#include <credence/distributions/processes/kernel_spectrum.hpp>
#include <credence/distributions/processes/kronecker_vectors.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/runtime/fail.hpp>
#include <credence/tensor/types/dimensions.hpp>
#include <credence/tensor/types/promotion.hpp>
#include <numbers>

namespace credence {

using detail::fail;
using detail::kron_vectors;
using std::numbers::pi;

namespace {

// About what the rules of Riutort-Mayol et al. allow, as shares of the kernel's variance.
constexpr double most_variance_cut_off = 0.02;
constexpr double most_variance_lost_to_boundary = 0.05;
// At a single point. It is about what that average allows at either end of the range.
constexpr double most_variance_lost_at_a_point = 0.25;

Tensor basis_points(const Tensor& points) {
  if (points.ndim() == 0) fail<ShapeError>("HilbertBasis: the points must have an axis.");
  const Tensor real = astype(points, DType::float64);
  return points.ndim() == 1 ? expand_dims(real, 1) : real;
}

std::vector<std::int64_t> basis_sizes(const HilbertOptions& options, const Shape& points) {
  constexpr double most_functions = 1e6;
  std::vector<std::int64_t> sizes = options.sizes;
  if (sizes.empty()) sizes.assign(points[-1], options.size);
  if (sizes.empty() || std::ssize(sizes) != points[-1]) {
    fail<ShapeError>("HilbertBasis: there are {} sizes, but the points have {} features.",
                     sizes.size(), points[-1]);
  }
  double functions = 1;
  for (const std::int64_t size : sizes) functions *= std::max<std::int64_t>(size, 0);
  if (functions < 1 || functions > most_functions) {
    fail<ValueError>(
        "HilbertBasis: the sizes are {}, but must be positive, with a product of at most a "
        "million. With many features, use InducingPointProcess.",
        detail::join(sizes));
  }
  return sizes;
}

const detail::KernelSpectrum& spectrum_for_basis(const Kernel& kernel) {
  if (kernel.spectrum() != nullptr) return *kernel.spectrum();
  fail<TypeError>(
      "HilbertBasis: the kernel must be squared_exponential, matern, rational_quadratic or "
      "periodic, or a sum of those. For any other, use InducingPointProcess.");
}

std::shared_ptr<const detail::Caution> basis_caution(double limit, const char* before,
                                                     std::string after) {
  return std::make_shared<const detail::Caution>(limit, before, std::move(after));
}

// The share of the variance that the nearer wall takes from the outermost of `places`, which run
// from -1 to 1 across the box. It is 0 unless that place lies beyond `range`.
Tensor lost_in_extrapolation(const Kernel::Function& covariance, const Tensor& places,
                             const Tensor& half_widths, double range) {
  const Tensor outermost =
      maximum(max(abs(moveaxis(places, -1, 0)), Axes::last(places.ndim() - 1)), 0);
  const Tensor origin = zeros({1, places.shape(-1)});
  const Tensor lost =
      covariance(origin, diag(2 * (1 - outermost) * half_widths)) / covariance(origin, origin);
  const Tensor is_beyond = outermost > range * (1 + 1e-6);
  return max(where(is_beyond, lost, 0), {-2, -1});
}

// The sum of coefficients[j - 1] sin(j angles), from about 2 sqrt(j) columns of data in place of j,
// since reading those is what limits a large model. It applies
// sin(a + b) = 2 cos(a) sin(b) + sin(a - b), and stays linear in the coefficients, so that the
// compiler can still reduce a normal likelihood.
Tensor sine_series(const Tensor& angles, const Tensor& coefficients) {
  const std::int64_t size = coefficients.shape(-1);
  const auto width = static_cast<std::int64_t>(std::ceil(std::sqrt(size)));
  const std::int64_t bands = (size + width - 1) / width;
  std::vector<double> expansion(bands * width * size);
  for (std::int64_t column = 0; column < size; ++column) {
    // Each order is reflected about the multiple of `width` below it, until none is left.
    for (std::int64_t j = column + 1; j > 0; j = (2 * ((j - 1) / width * width)) - j) {
      expansion[((j - 1) * size) + column] = j > width ? 2 : 1;
    }
  }
  const Tensor weights =
      matvec(astype(tensor(expansion, {bands * width, size}), coefficients.dtype()), coefficients);
  const Tensor sines = astype(sin(expand_dims(angles, -1) * arange(1, width + 1)), weights.dtype());
  Tensor total = matvec(sines, slice(weights, 0, width, {.axis = -1}));
  for (std::int64_t start = width; start < size; start += width) {
    total += astype(cos(angles * start), weights.dtype()) *
             matvec(sines, slice(weights, start, start + width, {.axis = -1}));
  }
  return total;
}

}  // namespace

// Functions [..., n, size], and the standard deviations [..., size] of their coefficients.
struct HilbertBasis::Block {
  Tensor times(const Tensor& weights) const {
    // A series is unrolled, which pays only in compiled code, and for many points.
    constexpr std::int64_t fewest_points = 2000;
    constexpr std::int64_t longest_series = 128;
    const Tensor coefficients = scales * weights;
    const bool pays = !coefficients.has_value() && functions.shape(-2) >= fewest_points &&
                      functions.shape(-1) <= longest_series;
    return angles && pays ? sine_series(*angles, coefficients) : matvec(functions, coefficients);
  }

  Tensor functions;
  Tensor scales;
  std::optional<Tensor> angles{};  // if the functions are the sines of their multiples
};

HilbertBasis::HilbertBasis(const Tensor& points, const HilbertOptions& options)
    : sizes_(basis_sizes(options, basis_points(points).shape())),
      boundary_(options.boundary),
      too_small_(basis_caution(
          most_variance_cut_off, "The HilbertBasis is too small for the length scale: it misses ",
          fmt::format(" of the kernel's variance, so the function is too smooth. Raise its size "
                      "from {}.",
                      detail::join(sizes_, " by ")))),
      too_narrow_(basis_caution(
          most_variance_lost_to_boundary,
          "The HilbertBasis is too narrow for the length scale: its boundary takes away ",
          fmt::format(" of the kernel's variance. Raise boundary from {}, and size in proportion.",
                      boundary_))),
      too_far_(basis_caution(
          most_variance_lost_at_a_point,
          "A point is too near the edge of the HilbertBasis's box: the boundary takes away ",
          fmt::format(" of the kernel's variance there, and pulls the function to 0. Fit with a "
                      "boundary above {}, and size in proportion.",
                      boundary_))) {
  if (!(boundary_ > 1 && std::isfinite(boundary_))) {
    fail<ValueError>("HilbertBasis: boundary is {}, but must be finite and above 1.", boundary_);
  }
  check(isfinite(points), points, "HilbertBasis: points", "must be finite.");
  const Tensor by_feature = moveaxis(basis_points(points), -1, 0);
  const Tensor low = min(by_feature, Axes::last(by_feature.ndim() - 1));
  const Tensor range = max(by_feature, Axes::last(by_feature.ndim() - 1)) - low;
  check(range > 0, range, "HilbertBasis: the range of feature", "must be positive.");
  centre_ = low + range / 2;
  half_widths_ = boundary_ / 2 * range;
}

std::int64_t HilbertBasis::size(const Kernel& kernel) const {
  const detail::KernelSpectrum& spectrum = spectrum_for_basis(kernel);
  return Shape(sizes_).element_count() *
         (std::ssize(spectrum.cycles) + (spectrum.continuous ? 1 : 0));
}

// The Laplacian's eigenfunctions that vanish on the box, weighed by the spectral density.
HilbertBasis::Block HilbertBasis::stationary_block(const detail::KernelSpectrum& spectrum,
                                                   const Tensor& offsets) const {
  check(abs(offsets) <= half_widths_, offsets + centre_, "HilbertBasis: points",
        "must lie within the basis's box. Build the basis on all points that will be used, or "
        "raise boundary.");
  Tensor functions = ones({1});
  Tensor central_squares = ones({1});
  detail::Tensors frequencies;
  for (std::int64_t d = 0; d < std::ssize(sizes_); ++d) {
    const Tensor half_width = half_widths_[d];
    const Tensor orders = arange(1, sizes_[d] + 1);
    const Tensor own = orders * (pi / 2) / half_width;
    const Tensor from_wall = slice(offsets, d, d + 1, {.axis = -1}) + half_width;
    for (Tensor& earlier : frequencies) earlier = kron_vectors(earlier, ones_like(own));
    frequencies.push_back(kron_vectors(ones_like(central_squares), own));
    functions = kron_vectors(functions, sin(from_wall * own));
    central_squares = kron_vectors(central_squares, remainder(orders, 2));
  }
  const Tensor log_density = spectrum.continuous->log_density(stack(frequencies, -1));
  const Tensor scales = exp(0.5 * (log_density - sum(log(half_widths_))));
  watch_stationary(spectrum.continuous->covariance, sum(square(scales) * central_squares, -1));
  detail::watch(too_far_,
                lost_in_extrapolation(spectrum.continuous->covariance, offsets / half_widths_,
                                      half_widths_, 1 / boundary_));
  if (sizes_.size() > 1) return {functions, scales};
  return {functions, scales, squeeze(offsets / half_widths_ + 1, -1) * (pi / 2)};
}

// Each wall subtracts the covariance with a point's mirror image. What else is missing at the
// centre belongs to frequencies beyond the last.
void HilbertBasis::watch_stationary(const Kernel::Function& covariance,
                                    const Tensor& central_variance) const {
  constexpr int probes = 16;
  const std::int64_t features = std::ssize(sizes_);
  const Tensor origin = zeros({1, features});
  const Tensor variance = sum(covariance(origin, origin), {-2, -1});
  const auto lost_at = [&](const Tensor& places) {
    const Tensor images = reshape(2 * (1 - places), {places.size(), 1, 1}) * diag(half_widths_);
    const Tensor mirrored = covariance(origin, reshape(images, {-1, features}));
    return 2 * sum(mirrored, {-2, -1}) / (places.size() * variance);
  };
  detail::watch(too_narrow_, lost_at(((arange(probes) + 0.5) * (2.0 / probes) - 1) / boundary_));
  detail::watch(too_small_, 1 - central_variance / variance - lost_at(zeros({1})));
}

// The Fourier series of exp(a cos(x) - a), whose coefficients are Bessel functions. Along each
// feature the functions are a constant, then the cosine and the sine of each harmonic.
HilbertBasis::Block HilbertBasis::periodic_block(const detail::KernelSpectrum& spectrum,
                                                 std::size_t term, const Tensor& offsets) const {
  const auto [amplitude, length_scale, periods] = spectrum.cycles[term]();
  const Tensor angles = offsets * (2 * pi / expand_dims(periods, -2));
  Block block{ones({1}), expand_dims(amplitude, -1)};
  Tensor kept = 1.0;
  for (std::int64_t d = 0; d < std::ssize(sizes_); ++d) {
    const Tensor columns = arange(sizes_[d]);
    const Tensor harmonics = floor_divide(columns + 1, 2);
    const Tensor phases = where(columns > 0 && remainder(columns, 2) == 0, pi / 2, 0);
    const Tensor shares = ive(harmonics, expand_dims(1 / square(length_scale), -1));
    block = {kron_vectors(block.functions,
                          cos(slice(angles, d, d + 1, {.axis = -1}) * harmonics - phases)),
             kron_vectors(block.scales, sqrt(where(columns > 0, 2, 1) * shares))};
    kept *= sum(shares, -1);
  }
  detail::watch(too_small_, 1 - kept);
  return block;
}

std::vector<HilbertBasis::Block> HilbertBasis::blocks(const Kernel& kernel,
                                                      const Tensor& points) const {
  const detail::KernelSpectrum& spectrum = spectrum_for_basis(kernel);
  const Tensor rows = basis_points(points);
  if (rows.shape(-1) != std::ssize(sizes_)) {
    fail<ShapeError>("HilbertBasis: the points have shape {}, but the basis has {} features.",
                     points.shape(), sizes_.size());
  }
  // This has the kernel check that it fits the features, and gives its dtype.
  const Tensor origin = zeros({1, rows.shape(-1)}, detail::floating(points).dtype());
  const DType dtype = kernel.matrix(origin, origin).dtype();
  std::vector<Block> all;
  if (spectrum.continuous) all.push_back(stationary_block(spectrum, rows - centre_));
  for (std::size_t term = 0; term < spectrum.cycles.size(); ++term) {
    all.push_back(periodic_block(spectrum, term, rows - centre_));
  }
  for (Block& block : all) {
    block = {astype(block.functions, dtype), astype(block.scales, dtype), block.angles};
  }
  return all;
}

Tensor HilbertBasis::features(const Kernel& kernel, const Tensor& points) const {
  detail::Tensors parts;
  for (const Block& block : blocks(kernel, points)) {
    parts.push_back(block.functions * expand_dims(block.scales, -2));
  }
  return detail::concatenate_last(parts);
}

Tensor HilbertBasis::values(const Kernel& kernel, const Tensor& points,
                            const Tensor& weights) const {
  if (weights.ndim() == 0 || weights.shape(-1) != size(kernel)) {
    fail<ShapeError>("HilbertBasis: weights has shape {}, but must end in {}, the basis's size.",
                     weights.shape(), size(kernel));
  }
  Tensor total = 0;
  std::int64_t start = 0;
  for (const Block& block : blocks(kernel, points)) {
    const std::int64_t stop = start + block.scales.shape(-1);
    const Tensor own = slice(weights, std::exchange(start, stop), stop, {.axis = -1});
    total += block.times(own);
  }
  return total;
}

}  // namespace credence
