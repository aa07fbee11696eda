#include <bit>
#include <credence/tensor/arrays/fourier.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/program/primitive.hpp>
#include <credence/tensor/runtime/fail.hpp>
#include <credence/tensor/types/dimensions.hpp>
#include <credence/tensor/types/promotion.hpp>
#include <map>
#include <numbers>
#include <unsupported/Eigen/FFT>

namespace credence {
namespace detail {
namespace {

// Eigen's transform takes time in proportion to the largest prime factor of the length. Where that
// is large, Bluestein's identity makes it a convolution, whose length may be a power of two.
class FourierPlan {
 public:
  using Numbers = std::vector<std::complex<double>>;

  explicit FourierPlan(std::int64_t size) : size_(size), signal_(size) {
    constexpr int largest_direct_factor = 31;
    std::int64_t rough = size;
    for (int factor = 2; factor <= largest_direct_factor; ++factor) {
      while (rough % factor == 0) rough /= factor;
    }
    if (rough == 1) return;
    signal_.resize(std::bit_ceil<std::uint64_t>((2 * size) - 1));
    for (std::int64_t j = 0; j < size; ++j) {
      const auto half_turns = static_cast<double>(j * j % (2 * size)) / static_cast<double>(size);
      chirp_.push_back(std::polar(1.0, -std::numbers::pi * half_turns));
      signal_[j] = signal_[(signal_.size() - j) % signal_.size()] = std::conj(chirp_[j]);
    }
    fft_.fwd(filter_, signal_);
  }

  const Numbers& transform(const double* x) {
    std::fill(std::copy_n(x, size_, signal_.begin()), signal_.end(), 0.0);
    if (size_ == 1) return signal_;
    for (std::size_t j = 0; j < chirp_.size(); ++j) signal_[j] *= chirp_[j];
    fft_.fwd(spectrum_, signal_);
    if (chirp_.empty()) return spectrum_;
    for (std::size_t k = 0; k < spectrum_.size(); ++k) spectrum_[k] *= filter_[k];
    fft_.inv(signal_, spectrum_);
    for (std::size_t k = 0; k < chirp_.size(); ++k) signal_[k] *= chirp_[k];
    return signal_;
  }

 private:
  std::int64_t size_;
  Eigen::FFT<double> fft_;
  Numbers signal_, spectrum_, chirp_, filter_;
};

void hartley_kernel(const KernelCall& call) {
  constexpr std::size_t most_plans = 8;
  thread_local std::map<std::int64_t, FourierPlan> plans;
  const std::int64_t size = call.output().shape[-1];
  if (plans.size() == most_plans && !plans.contains(size)) plans.clear();
  FourierPlan& plan = plans.try_emplace(size, size).first->second;
  for (std::int64_t start = 0; start < call.output().size(); start += size) {
    const FourierPlan::Numbers& spectrum = plan.transform(call.read<double>(0) + start);
    for (std::int64_t k = 0; k < size; ++k) {
      call.write<double>()[start + k] = spectrum[k].real() - spectrum[k].imag();
    }
  }
}

// The real less the imaginary part of the Fourier transform along the last axis. That is real, is
// its own transpose, and up to a factor its own inverse, so one primitive serves every direction.
constexpr Primitive hartley_p{.name = "hartley_transform",
                              .infer = same_type,
                              .kernel = hartley_kernel,
                              .jvp = linear_jvp,
                              .transpose = [](const TransposeCall& call) -> Tangents {
                                return {apply(call.primitive, {call.cotangent()})};
                              },
                              .batch = batch_by_broadcasting};

std::int64_t signal_size(std::int64_t size, const char* function) {
  constexpr std::int64_t longest = std::int64_t{1} << 28;  // Eigen counts in 32 bits
  if (size >= 1 && size <= longest) return size;
  fail<ShapeError>("{}: the signal has {} elements, but must have from 1 to 2^28.", function, size);
}

// `x` in float64 with `axis` last, cut or padded to `size` there.
Tensor lanes_of_size(const Tensor& x, int axis, std::int64_t size) {
  const Tensor lanes = moveaxis(astype(x, DType::float64), axis, -1);
  return size <= lanes.shape(-1) ? slice(lanes, 0, size, {.axis = -1})
                                 : pad(lanes, 0, size - lanes.shape(-1), {.axis = -1});
}

std::int64_t size_along(const Tensor& x, int axis, const char* function) {
  return known_size(x.shape(), resolve_axis(axis, x.shape(), function), function);
}

}  // namespace
}  // namespace detail

Spectrum rfft(const Tensor& x, const FftOptions& options) {
  const std::int64_t n = detail::signal_size(
      options.size.value_or(detail::size_along(x, options.axis, "rfft")), "rfft");
  const Tensor whole =
      detail::apply(detail::hartley_p, {detail::lanes_of_size(x, options.axis, n)});
  const auto part = [&](std::int64_t start, std::int64_t stop) {
    return slice(whole, start, stop, {.axis = -1});
  };
  const Tensor ahead = 0.5 * part(0, (n / 2) + 1);
  const Tensor behind = 0.5 * concatenate({part(0, 1), flip(part(n - (n / 2), n), -1)}, -1);
  const auto restored = [&](const Tensor& lanes) {
    return astype(moveaxis(lanes, -1, options.axis),
                  is_floating(x.dtype()) ? x.dtype() : DType::float64);
  };
  return {restored(behind + ahead), restored(behind - ahead)};
}

Tensor irfft(const Spectrum& spectrum, const FftOptions& options) {
  const detail::Tensors parts{spectrum.real, spectrum.imag};
  if (parts[0].shape() != parts[1].shape()) {
    detail::fail<ShapeError>("irfft: the real part has shape {}, but the imaginary part has {}.",
                             parts[0].shape(), parts[1].shape());
  }
  const std::int64_t given = detail::size_along(parts[0], options.axis, "irfft");
  const std::int64_t n = detail::signal_size(options.size.value_or(2 * (given - 1)), "irfft");
  const std::int64_t pairs = (n - 1) / 2;
  const auto paired = [&](const Tensor& x) { return slice(x, 1, pairs + 1, {.axis = -1}); };
  const Tensor real = detail::lanes_of_size(parts[0], options.axis, (n / 2) + 1);
  const Tensor imag = paired(detail::lanes_of_size(parts[1], options.axis, (n / 2) + 1));
  const Tensor whole = concatenate(
      {real - pad(imag, 1, (n / 2) - pairs, {.axis = -1}), flip(paired(real) + imag, -1)}, -1);
  return astype(moveaxis(detail::apply(detail::hartley_p, {whole}) / n, -1, options.axis),
                detail::common_dtype(parts, detail::AtLeast::floating));
}

Tensor rfftfreq(std::int64_t size, const Tensor& spacing) {
  check(spacing > 0, spacing, "rfftfreq: spacing", "must be positive.");
  return arange((detail::signal_size(size, "rfftfreq") / 2) + 1) / (size * spacing);
}

}  // namespace credence
