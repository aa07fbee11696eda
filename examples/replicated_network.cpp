// A small convolutional network with batch normalisation, which learns to tell upright bars from
// level ones. Every strategy gives the same result:
//   replicated_network one | replicated_network mirrored | mpirun -n 2 replicated_network workers
#include <credence/credence.hpp>
#include <filesystem>
#include <iostream>

namespace cr = credence;
namespace nn = cr::nn;
using cr::Tensor;

namespace {

cr::Dataset bars(const cr::Key& key, std::int64_t count) {
  const Tensor is_upright = random_uniform(key.fold_in(0), {count}) < 0.5;
  const Tensor place = floor(8 * random_uniform(key.fold_in(1), {count, 1, 1}));
  const Tensor level = broadcast_to(reshape(cr::arange(8), {8, 1}) == place, {count, 8, 8});
  const Tensor images = where(reshape(is_upright, {count, 1, 1}), matrix_transpose(level), level) +
                        0.6 * random_normal(key.fold_in(2), {count, 8, 8});
  return cr::Dataset::from_tensors({{"image", expand_dims(images, -1)}}, is_upright);
}

cr::EstimatorSpec model(const cr::TensorMap& features, const std::optional<Tensor>& labels,
                        cr::EstimatorMode mode, const cr::TensorMap& /*params*/) {
  const nn::Conv2D conv(cr::Key(1), 1, 8, {.use_bias = false});
  const nn::BatchNormalization norm(8, {.momentum = 0.9, .across_replicas = true});
  const nn::Dense head(cr::Key(2), 8, 1);
  const Tensor maps = nn::max_pool2d(nn::relu(norm(conv(features["image"]), layer_mode(mode))));
  const Tensor logits = squeeze(head(mean(maps, {1, 2})), 1);
  if (!labels) return {.predictions = {{"upright", sigmoid(logits)}}};
  return {.loss = -mean(cr::Bernoulli::from_logits(logits).log_prob(*labels)),
          .metrics = {{"accuracy", cr::metrics::accuracy(*labels, logits > 0)}}};
}

}  // namespace

int main(int argc, char** argv) try {
  const std::string kind = argc > 1 ? argv[1] : "mirrored";
  if (kind != "one" && kind != "mirrored" && kind != "workers") {
    throw cr::ValueError("Choose one, mirrored or workers.");
  }
  const cr::Strategy strategy = kind == "workers"    ? cr::Strategy::multi_worker()
                                : kind == "mirrored" ? cr::Strategy::mirrored(2)
                                                     : cr::Strategy::one_device();
  const cr::Estimator estimator(
      model, {.optimizer = cr::Adam(0.02), .config = {.log_steps = 100, .strategy = strategy}});
  estimator.train(bars(cr::Key(3), 2000).shuffle(cr::Key(4)).repeat().batch(64),
                  {.max_steps = 300});
  if (!strategy.is_chief()) return 0;
  std::cout << estimator.evaluate(bars(cr::Key(5), 1000).batch(250));
  std::filesystem::remove_all(estimator.model_dir());
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
