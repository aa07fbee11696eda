// Fits one kind of flow to raw data, as bench/peers/flows/families.py does in Zuko.
#include <fmt/core.h>

#include <credence/credence.hpp>
#include <ctime>
#include <iostream>

namespace cr = credence;
namespace flows = credence::flows;
using cr::Tensor;

namespace {

constexpr cr::DType dtype = cr::DType::float32;

// The network of Zuko's CNF, which sees time through three sines and cosines.
cr::Flow continuous_flow(std::int64_t features) {
  const cr::nn::MLP network(cr::Key(0), features + 6, features,
                            {.activation = cr::nn::Activation::elu,
                             .initializer = cr::nn::lecun_uniform(),
                             .last_initializer = cr::nn::constant(0),
                             .dtype = dtype});
  const auto field = [network](const Tensor& t, const Tensor& z) {
    const Tensor angles = t * astype(cr::arange(1, 4) * std::acos(-1.0), dtype);
    return network(cr::concatenate({cos(angles), sin(angles), z}, 1));
  };
  return flows::cnf(field, {.features = features, .dtype = dtype});
}

cr::Flow flow_of(const std::string& kind, std::int64_t features) {
  const cr::Key key(0);
  flows::FlowOptions options{.features = features, .dtype = dtype};
  if (kind == "naf") return flows::naf(key, options);
  if (kind == "bpf") return flows::bpf(key, options);
  if (kind == "ncsf") return flows::ncsf(key, options);
  if (kind == "hutchinson" || kind == "matching") return continuous_flow(features);
  if (kind == "student_t") options.base = flows::student_t_base(features, dtype);
  if (kind == "mixture") options.base = flows::mixture_base(key.fold_in(-1), features, 4, dtype);
  if (!options.base) throw std::invalid_argument("there is no kind " + kind);
  return flows::maf(key, options);
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv + 1, argv + argc);
  if (words.size() != 4) {
    throw std::invalid_argument("usage: flow_families KIND TRAIN.npy TEST.npy EPOCHS");
  }
  const cr::ThreadLimit one_thread(1);
  const Tensor train = cr::read_npy(words[1]);
  const cr::Flow flow = flow_of(words[0], train.shape(1));
  std::vector<double> ends;
  const flows::FitOptions options{
      .epochs = std::stoi(words[3]), .progress = false, .on_epoch = [&](const flows::History&) {
        ends.push_back(1e3 * static_cast<double>(std::clock()) / CLOCKS_PER_SEC);
      }};
  words[0] == "matching" ? flows::fit_by_matching(flow, train, options)
                         : flows::fit(flow, train, options);
  const std::int64_t steps =
      (train.shape(0) - std::llround(0.1 * static_cast<double>(train.shape(0)))) /
      options.batch_size;
  fmt::print("{{\"step_ms\": {}, \"test_log_prob\": {}}}\n",
             (quantile(diff(cr::tensor(ends)), 0.5) / steps).item<double>(),
             mean(flow.log_prob(cr::read_npy(words[2]))).item<double>());
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
