// Layers for images [..., height, width, channels], and for sequences [..., length, channels].
#pragma once

#include <credence/nn/activations.hpp>
#include <credence/nn/initializers.hpp>
#include <credence/nn/module.hpp>
#include <optional>
#include <type_traits>

namespace credence::nn {

/// A size along the height and along the width; one number stands for both.
struct Size2D {
  Size2D(std::int64_t both) : height(both), width(both) {}
  Size2D(std::int64_t rows, std::int64_t columns) : height(rows), width(columns) {}

  std::int64_t height;
  std::int64_t width;
};

enum class Padding : std::uint8_t {
  /// Zeros around the image, with any odd one last, so that a size becomes ceil(size / stride).
  same,
  valid,   ///< none
  causal,  ///< as `same`, but with all zeros first, so that no output sees a later input
};

struct WindowOptions {
  Size2D stride = 1;
  Size2D dilation = 1;
  Padding padding = Padding::same;
};

/// The cross-correlation of images with `kernel` [height, width, in channels, out channels].
Tensor conv2d(const Tensor& x, const Tensor& kernel, const WindowOptions& options = {});

/// The transpose of `conv2d` as a linear map, from the kernel's out channels to its in channels. A
/// size becomes size * stride, and with `valid` padding, more by what the window spans beyond that.
/// With `causal` padding it is the start of the `valid` result, in which no output sees a later
/// input.
Tensor conv2d_transpose(const Tensor& x, const Tensor& kernel, const WindowOptions& options = {});

struct Window1DOptions {
  std::int64_t stride = 1;
  std::int64_t dilation = 1;
  Padding padding = Padding::same;
};

/// The same for sequences, with `kernel` [length, in channels, out channels].
Tensor conv1d(const Tensor& x, const Tensor& kernel, const Window1DOptions& options = {});
Tensor conv1d_transpose(const Tensor& x, const Tensor& kernel, const Window1DOptions& options = {});

/// Over windows that do not overlap. Rows and columns that are left over are dropped.
Tensor max_pool2d(const Tensor& x, Size2D window = 2);
Tensor average_pool2d(const Tensor& x, Size2D window = 2);

template <class Size>
struct ConvolutionOptions {
  Size kernel_size = 3;
  Size stride = 1;
  Size dilation = 1;
  Padding padding = Padding::same;
  Activation activation = Activation::identity;
  bool use_bias = true;
  Initializer initializer = glorot_uniform();
  Initializer bias_initializer = constant(0);
  DType dtype = DType::float64;
  std::string name = std::is_same_v<Size, Size2D> ? "conv2d" : "conv1d";
};

using Conv1DOptions = ConvolutionOptions<std::int64_t>;
using Conv2DOptions = ConvolutionOptions<Size2D>;

/// activation(convolution(x, kernel) + bias). Use it by one of the four names below.
template <class Size, bool Transposed>
class Convolution final : public Module {
 public:
  Convolution(const Key& key, std::int64_t in_channels, std::int64_t out_channels,
              const ConvolutionOptions<Size>& options = {});

  Tensor operator()(const Tensor& x) const;

 private:
  std::conditional_t<std::is_same_v<Size, Size2D>, WindowOptions, Window1DOptions> window_;
  Activation activation_;
  Variable kernel_;
  std::optional<Variable> bias_;
};

using Conv1D = Convolution<std::int64_t, false>;
using Conv2D = Convolution<Size2D, false>;
using Conv1DTranspose = Convolution<std::int64_t, true>;
using Conv2DTranspose = Convolution<Size2D, true>;

}  // namespace credence::nn
