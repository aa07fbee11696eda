// Trains a small graph, and leaves an event file and a checkpoint in the folder given.
#include <credence/io/checkpoint.hpp>
#include <credence/io/summary_writer.hpp>
#include <credence/optim/optimizers.hpp>
#include <credence/tensor/operations.hpp>

namespace cr = credence;

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  const std::string folder = argv[1];
  const cr::Graph graph;
  const auto building = graph.as_default();
  const cr::Tensor target = cr::placeholder(cr::DType::float64, {cr::any_size, 2}, "target");
  const auto [w, loss] = [&] {
    const cr::VariableScope scope("model");
    const cr::Variable weights = cr::get_variable("w", cr::tensor({3., 4.}));
    return std::pair(weights, cr::sum(cr::square(weights - target)));
  }();
  const cr::SGD sgd({.learning_rate = 0.25, .momentum = 0.5});
  const cr::Operation train = [&, weights = w, value = loss] {
    const cr::NameScope scope("train");
    return sgd.minimize(value, {weights});
  }();

  const cr::SummaryWriter writer(folder);
  writer.graph(graph);
  const cr::Session session(graph);
  session.initialize();
  writer.histogram("w", session.run(w), 0);
  for (int step = 0; step < 3; ++step) {
    writer.scalar("loss <β>", session.run({loss, train}, {{target, cr::zeros({1, 2})}})[0], step);
  }
  cr::Checkpoint({{"w", w}, {"sgd", sgd}}).save(folder + "/state.safetensors", session);
}
