#include <credence/credence.hpp>
#include <tests/support/derivatives.hpp>

TEST_CASE("conv1d: by hand, with each padding") {
  const Tensor x = reshape(tensor({1., 2., 3., 4., 5.}), {5, 1});
  const Tensor kernel = reshape(tensor({100., 10., 1.}), {3, 1, 1});
  const auto run = [&](const nn::Window1DOptions& options) {
    return flatten(nn::conv1d(x, kernel, options));
  };
  CHECK(near(run({}), tensor({12, 123, 234, 345, 450})));
  CHECK(near(run({.stride = 2, .padding = nn::Padding::valid}), tensor({123, 345})));
  CHECK(near(run({.dilation = 2, .padding = nn::Padding::causal}), tensor({1, 2, 13, 24, 135})));
  CHECK(near(flatten(nn::conv1d_transpose(slice(x, 0, 2), kernel,
                                          {.stride = 2, .padding = nn::Padding::valid})),
             tensor({100, 10, 201, 20, 2})));
  CHECK_ERROR(ShapeError, nn::conv1d(ones({5}), kernel), "[5]", "length");
  CHECK_ERROR(ValueError, nn::conv1d_transpose(x, kernel, {.stride = 0}), "stride");
}

TEST_CASE("transposed convolutions are adjoints, and undo the change of size") {
  const Tensor kernel = random_normal(Key(1), {3, 2, 4, 5});
  const Tensor y = random_normal(Key(2), {2, 3, 4, 5});
  for (const nn::Padding padding : {nn::Padding::same, nn::Padding::valid}) {
    const nn::WindowOptions options{.stride = {2, 3}, .dilation = {2, 1}, .padding = padding};
    const Tensor back = nn::conv2d_transpose(y, kernel, options);
    CHECK(back.shape() == Shape{2, padding == nn::Padding::valid ? 9 : 6, 12, 4});
    const Tensor x = random_normal(Key(3), back.shape());
    CHECK(near(sum(back * x), sum(y * nn::conv2d(x, kernel, options)), {1e-11}));
  }
  const Tensor pulse = reshape(tensor({0., 1., 0.}), {3, 1});
  const Tensor taps = reshape(tensor({1., 2., 3.}), {3, 1, 1});
  const Tensor after = tensor({0., 0., 1., 2., 3., 0.});
  CHECK(near(flatten(nn::conv1d_transpose(pulse, taps, {2, 1, nn::Padding::causal})), after));
  CHECK(near(flatten(nn::conv2d_transpose(expand_dims(pulse, 0), expand_dims(taps, 0),
                                          {{1, 2}, 1, nn::Padding::causal})),
             after));
  check_transforms([&](const Tensor& k) { return nn::conv1d_transpose(y[0], k, {.stride = 2}); },
                   kernel[0]);
  CHECK(nn::Conv2DTranspose(Key(4), 5, 7, {.stride = 2})(y).shape() == Shape{2, 6, 8, 7});
  const nn::Conv1DTranspose up(Key(4), 5, 2, {.stride = 3, .dtype = DType::float32});
  const nn::Conv1D down(Key(5), 2, 1, {.stride = 3, .dtype = DType::float32});
  const Tensor result = down(up(astype(y, DType::float32)));
  CHECK(result.shape() == Shape{2, 3, 4, 1});
  CHECK(result.dtype() == DType::float32);
}

TEST_CASE("Embedding looks up rows, and refuses other numbers") {
  const nn::Embedding layer(Key(1), 4, 3);
  CHECK(same(layer(tensor({{3, 0}}))[0][0], layer.weights()["table"][3]));
  CHECK_ERROR(ValueError, layer(tensor({4})), "out of range");
}

TEST_CASE("attention: the formula, masks, and keys that are NaN") {
  const Tensor q = random_normal(Key(1), {3, 4});
  const Tensor k = random_normal(Key(2), {3, 4});
  const Tensor v = random_normal(Key(3), {3, 2});
  const Tensor shares = exp(matvec(k, q[1]) / 2);
  CHECK(near(nn::attention(q, k, v)[1], matvec(transpose(v), shares) / sum(shares), {1e-12}));
  CHECK(near(nn::attention(q, k, v, {.causal = true})[0], v[0]));
  CHECK(same(nn::attention(q, k, v, {.mask = false}), zeros({3, 2})));

  const nn::MultiHeadAttention layer(Key(4), 4, {.heads = 2});
  const Tensor padded = concatenate({k, full({1, 4}, not_a_number)});
  const auto masked = [&](const TensorMap& weights) {
    return sum(
        sin(nn::call_with(layer, weights, q, padded, nn::AttentionMask{.mask = arange(4) < 3})));
  };
  const auto plain = [&](const TensorMap& weights) {
    return sum(sin(nn::call_with(layer, weights, q, k)));
  };
  CHECK(near(masked(layer.weights()), plain(layer.weights()), {1e-12}));
  CHECK(near(grad(masked)(layer.weights())["key/kernel"],
             grad(plain)(layer.weights())["key/kernel"], {1e-10}));
  const TensorMap w = layer.weights();
  const auto head = [&](int start) {
    const auto part = [&](const char* name) {
      return slice(matmul(q, w[name]), start, start + 2, {.axis = 1});
    };
    return nn::attention(part("query/kernel"), part("key/kernel"), part("value/kernel"));
  };
  CHECK(near(layer(stack({k, q}))[1],
             matmul(concatenate({head(0), head(2)}, 1), w["output/kernel"]), {1e-12}));
  CHECK_ERROR(ValueError, nn::MultiHeadAttention(Key(), 4, {.heads = 3}), "heads is 3");
}

TEST_CASE("SetEncoder ignores order and absent members, but not their number") {
  const nn::SetEncoder encoder(Key(1), 2, 3,
                               {.hidden = {5}, .pooled = 4, .activation = nn::Activation::tanh});
  const Tensor x = random_normal(Key(2), {6, 2});
  CHECK(near(encoder(flip(x)), encoder(x), {1e-12}));
  CHECK(near(encoder(concatenate({x, full({2, 2}, not_a_number)}), arange(8) < 6), encoder(x),
             {1e-12}));
  CHECK_FALSE(near(encoder(concatenate({x, x})), encoder(x), {1e-3}));
  CHECK(all(isfinite(encoder(x, false))).item<bool>());
  CHECK_ERROR(ShapeError, encoder(x[0]), "members");
}
