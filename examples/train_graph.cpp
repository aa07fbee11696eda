// Trains a logistic regression in a graph, with summaries and a checkpoint. Run it twice with the
// same folder, and it goes on from where it stopped.
#include <credence/credence.hpp>
#include <filesystem>
#include <iostream>

namespace cr = credence;
using cr::Tensor;

int main(int argc, char** argv) try {
  const std::string folder = argc > 1 ? argv[1] : "build/train_graph";
  const auto [feature_key, label_key] = cr::Key(1).split();
  const Tensor features = cr::random_normal(feature_key, {1000, 2});
  const Tensor labels =
      cr::Bernoulli::from_logits(cr::matmul(features, cr::tensor({2., -1.}))).sample(label_key);

  const cr::Graph graph;
  const auto building = graph.as_default();
  const Tensor x = cr::placeholder(cr::DType::float64, {cr::any_size, 2}, "x");
  const Tensor y = cr::placeholder(cr::DType::float64, {cr::any_size}, "y");
  const cr::Variable weights(cr::zeros({2}), {.name = "weights"});
  const Tensor loss = [&] {
    const cr::NameScope scope("loss");
    return -cr::mean(cr::Bernoulli::from_logits(cr::matmul(x, weights)).log_prob(y));
  }();
  const cr::Adam adam(0.05);
  const cr::Operation train = adam.minimize(loss, {weights});

  const cr::Session session(graph);
  const cr::Checkpoint checkpoint{{"weights", weights}, {"adam", adam}};
  const std::string saved = folder + "/checkpoint.safetensors";
  session.initialize();
  if (std::filesystem::exists(saved)) checkpoint.load(saved, session);

  const cr::SummaryWriter writer(folder);
  writer.graph(graph);
  for (int i = 0; i < 100; ++i) {
    const auto results =
        session.run({loss, adam.step_variable(), train}, {{x, features}, {y, labels}});
    writer.scalar("loss", results[0], results[1]);
  }
  checkpoint.save(saved, session);
  std::cout << "After " << session.run(adam.step_variable()) << " steps the weights are "
            << session.run(weights) << "; the data came from [2, -1].\n"
            << "See the loss and the graph with: tensorboard --logdir " << folder << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
