#include <algorithm>
#include <credence/autodiff/derivatives.hpp>
#include <credence/nn/arguments.hpp>
#include <credence/nn/convolution.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/types/dimensions.hpp>
#include <credence/tensor/types/sizes.hpp>

namespace credence::nn {

using detail::fail;
using detail::positive_size;

namespace {

void require_images(const std::string& function, const Tensor& x) {
  if (x.ndim() >= 3) return;
  fail<ShapeError>("{}: the input has shape {}, but must be [..., height, width, channels].",
                   function, x.shape());
}

void require_window(const std::string& function, Size2D size, const WindowOptions& options) {
  positive_size(function, "the window's size", std::min(size.height, size.width));
  positive_size(function, "stride", std::min(options.stride.height, options.stride.width));
  positive_size(function, "dilation", std::min(options.dilation.height, options.dilation.width));
}

// Along one axis, what each place of the window sees as the window moves.
std::vector<Tensor> taps(const char* function, const Tensor& x, int axis, std::int64_t size,
                         std::int64_t stride, std::int64_t dilation, Padding padding) {
  const std::int64_t length = x.shape(axis);
  const std::int64_t reach = ((size - 1) * dilation) + 1;
  if (!detail::is_symbol(length) && length < (padding == Padding::valid ? reach : 1)) {
    fail<ShapeError>("{}: the input has shape {}, which is too small for a window that spans {}.",
                     function, x.shape(), reach);
  }
  const std::int64_t last = detail::multiply_sizes(
      detail::divide_sizes(length - (padding == Padding::valid ? reach : 1), stride), stride);
  const bool is_causal = padding == Padding::causal;
  const std::int64_t extra =
      is_causal ? reach - 1 : detail::larger_size(0, detail::subtract_sizes(last + reach, length));
  const std::int64_t before = is_causal ? extra : detail::divide_sizes(extra, 2);
  const Tensor padded =
      extra == 0 ? x : pad(x, before, detail::subtract_sizes(extra, before), {.axis = axis});
  std::vector<Tensor> seen;
  for (std::int64_t start = 0; start < reach; start += dilation) {
    seen.push_back(slice(padded, start, start + last + 1, {.axis = axis, .step = stride}));
  }
  return seen;
}

std::vector<Tensor> window_taps(const char* function, const Tensor& x, Size2D size,
                                const WindowOptions& options) {
  require_images(function, x);
  require_window(function, size, options);
  std::vector<Tensor> all;
  for (const Tensor& row : taps(function, x, -3, size.height, options.stride.height,
                                options.dilation.height, options.padding)) {
    for (const Tensor& tap : taps(function, row, -2, size.width, options.stride.width,
                                  options.dilation.width, options.padding)) {
      all.push_back(tap);
    }
  }
  return all;
}

// `sides` is 2 for images, and 1 for sequences.
void require_operands(const std::string& function, const Tensor& x, const Tensor& kernel, int sides,
                      bool is_transposed) {
  const char* extent = sides == 2 ? "height, width" : "length";
  if (kernel.ndim() != sides + 2 || kernel.size() == 0) {
    fail<ShapeError>("{}: the kernel has shape {}, but must be [{}, in channels, out channels].",
                     function, kernel.shape(), extent);
  }
  if (x.ndim() <= sides) {
    fail<ShapeError>("{}: the input has shape {}, but must be [..., {}, channels].", function,
                     x.shape(), extent);
  }
  detail::require_features(function, x, kernel.shape(is_transposed ? -1 : -2));
}

// The windows are laid side by side, which leaves one matrix product.
Tensor correlate(const std::vector<Tensor>& seen, const Tensor& kernel) {
  const Tensor windows = concatenate(seen, -1);
  const Tensor weights = reshape(kernel, {-1, kernel.shape(-1)});
  if (detail::has_symbol(windows.shape())) return matmul(windows, weights);
  return reshape(matmul(reshape(windows, {-1, windows.shape(-1)}), weights),
                 windows.shape().with(-1, kernel.shape(-1)));
}

// The size from which a convolution leads to `size`.
std::int64_t size_before(std::int64_t size, std::int64_t window, std::int64_t stride,
                         std::int64_t dilation, Padding padding) {
  const std::int64_t overhang = ((window - 1) * dilation) + 1 - stride;
  return detail::multiply_sizes(size, stride) +
         (padding == Padding::valid ? std::max<std::int64_t>(overhang, 0) : 0);
}

// The transpose of `convolve`, which takes tensors of the shape `before`.
template <class Convolve>
Tensor pulled_back(const Tensor& x, const Tensor& kernel, const Shape& before,
                   const Convolve& convolve) {
  const DType dtype = promote_types(is_floating(x.dtype()) ? x.dtype() : kernel.dtype(),
                                    is_floating(kernel.dtype()) ? kernel.dtype() : DType::float64);
  return vjp(convolve, zeros(before, dtype)).pullback(astype(x, dtype));
}

Shape window_shape(const Conv2DOptions& options) {
  require_window(options.name, options.kernel_size, {options.stride, options.dilation});
  return {options.kernel_size.height, options.kernel_size.width};
}

Shape window_shape(const Conv1DOptions& options) {
  require_window(options.name, options.kernel_size, {options.stride, options.dilation});
  return {options.kernel_size};
}

Shape channel_shape(const std::string& layer, std::int64_t in, std::int64_t out, bool swapped) {
  positive_size(layer, "in_channels", in);
  positive_size(layer, "out_channels", out);
  return swapped ? Shape{out, in} : Shape{in, out};
}

}  // namespace

Tensor conv2d(const Tensor& x, const Tensor& kernel, const WindowOptions& options) {
  require_operands("conv2d", x, kernel, 2, false);
  return correlate(window_taps("conv2d", x, {kernel.shape(0), kernel.shape(1)}, options), kernel);
}

Tensor conv1d(const Tensor& x, const Tensor& kernel, const Window1DOptions& options) {
  require_operands("conv1d", x, kernel, 1, false);
  const auto [stride, dilation, padding] = options;
  require_window("conv1d", 1, {stride, dilation});
  return correlate(taps("conv1d", x, -2, kernel.shape(0), stride, dilation, padding), kernel);
}

Tensor conv2d_transpose(const Tensor& x, const Tensor& kernel, const WindowOptions& options) {
  require_operands("conv2d_transpose", x, kernel, 2, true);
  require_window("conv2d_transpose", 1, options);
  const auto [stride, dilation, padding] = options;
  if (padding == Padding::causal) {
    const Tensor whole = conv2d_transpose(x, kernel, {stride, dilation, Padding::valid});
    return slice(slice(whole, 0, x.shape(-3) * stride.height, {.axis = -3}), 0,
                 x.shape(-2) * stride.width, {.axis = -2});
  }
  const Shape image{
      size_before(x.shape(-3), kernel.shape(0), stride.height, dilation.height, padding),
      size_before(x.shape(-2), kernel.shape(1), stride.width, dilation.width, padding),
      kernel.shape(2)};
  return pulled_back(x, kernel, detail::drop_last(x.shape(), 3) + image,
                     [&](const Tensor& input) { return conv2d(input, kernel, options); });
}

Tensor conv1d_transpose(const Tensor& x, const Tensor& kernel, const Window1DOptions& options) {
  require_operands("conv1d_transpose", x, kernel, 1, true);
  const auto [stride, dilation, padding] = options;
  require_window("conv1d_transpose", 1, {stride, dilation});
  if (padding == Padding::causal) {
    const Tensor whole = conv1d_transpose(x, kernel, {stride, dilation, Padding::valid});
    return slice(whole, 0, x.shape(-2) * stride, {.axis = -2});
  }
  const Shape sequence{size_before(x.shape(-2), kernel.shape(0), stride, dilation, padding),
                       kernel.shape(1)};
  return pulled_back(x, kernel, detail::drop_last(x.shape(), 2) + sequence,
                     [&](const Tensor& input) { return conv1d(input, kernel, options); });
}

Tensor max_pool2d(const Tensor& x, Size2D window) {
  return max(stack(window_taps("max_pool2d", x, window, {window, 1, Padding::valid})), 0);
}

Tensor average_pool2d(const Tensor& x, Size2D window) {
  return mean(stack(window_taps("average_pool2d", x, window, {window, 1, Padding::valid})), 0);
}

template <class Size, bool Transposed>
Convolution<Size, Transposed>::Convolution(const Key& key, std::int64_t in_channels,
                                           std::int64_t out_channels,
                                           const ConvolutionOptions<Size>& options)
    : Module(options.name),
      window_{options.stride, options.dilation, options.padding},
      activation_(options.activation),
      kernel_(add_weight(
          "kernel",
          detail::initial_weights(
              name(), options.initializer, key,
              window_shape(options) + channel_shape(name(), in_channels, out_channels, Transposed),
              options.dtype))) {
  if (!options.use_bias) return;
  bias_ =
      add_weight("bias", detail::initial_weights(name(), options.bias_initializer, key.fold_in(0),
                                                 {out_channels}, options.dtype));
}

template <class Size, bool Transposed>
Tensor Convolution<Size, Transposed>::operator()(const Tensor& x) const {
  const Tensor kernel = kernel_;
  require_operands(name(), x, kernel, kernel.ndim() - 2, Transposed);
  const Tensor input = is_floating(x.dtype()) ? x : astype(x, kernel.dtype());
  Tensor y;
  if constexpr (std::is_same_v<Size, Size2D>) {
    y = (Transposed ? conv2d_transpose : conv2d)(input, kernel, window_);
  } else {
    y = (Transposed ? conv1d_transpose : conv1d)(input, kernel, window_);
  }
  return activate(activation_, bias_ ? y + *bias_ : y);
}

template class Convolution<std::int64_t, false>;
template class Convolution<std::int64_t, true>;
template class Convolution<Size2D, false>;
template class Convolution<Size2D, true>;

}  // namespace credence::nn
