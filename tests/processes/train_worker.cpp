// The program that scenarios.sh starts, kills and starts again.
#include <atomic>
#include <credence/credence.hpp>
#include <csignal>
#include <iostream>
#include <thread>

using namespace credence;

namespace {

constexpr std::int64_t total_steps = 400;

Estimator network(const std::string& folder, const Strategy& strategy, std::int64_t width = 5) {
  const auto model = [width](const TensorMap& features, const std::optional<Tensor>& labels,
                             EstimatorMode mode, const TensorMap&) {
    const Tensor hidden =
        nn::Dense(Key(1), 3, width, {.use_bias = false, .name = "hidden"})(features["x"]);
    const Tensor units =
        tanh(nn::BatchNormalization(width, {.across_replicas = true})(hidden, layer_mode(mode)));
    const Tensor y = flatten(nn::Dense(Key(2), width, 1)(units));
    return EstimatorSpec{.loss = mean(square(y - *labels)), .summaries = {{"mean", mean(y)}}};
  };
  return Estimator(model, {.optimizer = Adam(0.01),
                           .config = {.model_dir = folder,
                                      .save_checkpoints_steps = 3,
                                      .keep_checkpoints = 2,
                                      .strategy = strategy}});
}

// `fault` strikes one replica, after a number of batches and a delay that `seed` decides.
void train(const std::string& kind, const std::string& folder, const std::string& fault, int seed) {
  const Strategy strategy =
      kind == "workers" ? Strategy::multi_worker() : Strategy::mirrored(kind == "threads" ? 4 : 1);
  const int victim = kind == "workers" ? seed % 3 : 0;
  std::atomic<bool> is_here = false;
  strategy.run([&] { is_here = is_here || replica_id().item<int>() == victim; });
  if (fault == "leave" && is_here) return;
  const std::vector<double> chance = random_uniform(Key(seed), {2}).to_vector<double>();
  std::atomic<int> countdown = 10 + static_cast<int>(40 * chance[0]);
  const auto strike = [&](Batch batch) {
    if (fault.empty() || replica_id().item<int>() != victim || --countdown != 0) return batch;
    if (fault == "throw") throw ValueError("a bad row");
    std::thread([delay = std::chrono::duration<double>(0.002 * chance[1])] {
      std::this_thread::sleep_for(delay);
      std::raise(SIGKILL);
    }).detach();
    return batch;
  };
  // Each pass ends in a batch of two rows, which leaves some replicas without any.
  const Tensor x = random_normal(Key(3), {72, 3});
  const Dataset batches = Dataset::from_tensors({{"x", x}}, sin(sum(x, 1)))
                              .shuffle(Key(4))
                              .batch(10)
                              .repeat()
                              .map(strike);
  const Estimator estimator = network(folder, strategy, fault == "widen" && is_here ? 6 : 5);
  estimator.train(batches, {.max_steps = total_steps});
  if (estimator.global_step() != total_steps) {
    throw ValueError("A worker does not have the trained model.");
  }
}

void compare(const std::string& first, const std::string& second) {
  const TensorMap others = network(second, {}).variables();
  for (const auto& [name, value] : network(first, {}).variables()) {
    check(abs(value - others[name]) <= 1e-9, value - others[name], "The difference in " + name,
          "must be within 1e-9.");
  }
}

void chains() {
  const CompiledModel model =
      compile([](Model& m) { m.sample("x", Normal(0, m.sample("scale", Gamma(8, 8))), {2}); });
  const Fit spread = nuts(model, {.draws = 100, .strategy = Strategy::multi_worker()});
  check(spread["x"] == nuts(model, {.draws = 100})["x"], spread["x"], "x",
        "must be the draw that one process makes.");
}

}  // namespace

int main(int argc, char** argv) try {
  std::vector<std::string> words(argv + 1, argv + argc);
  words.resize(5);
  if (words[0] == "has_mpi") return has_multi_worker() ? 0 : 1;
  if (words[0] == "train") {
    train(words[1], words[2], words[3], words[4].empty() ? 0 : std::stoi(words[4]));
  }
  if (words[0] == "compare") compare(words[1], words[2]);
  if (words[0] == "chains") chains();
} catch (const std::exception& error) {
  std::cerr << std::string(error.what()) + '\n';
  return 1;
}
