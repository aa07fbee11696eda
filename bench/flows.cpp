// Times a training step and draws of a flow, as bench/peers/flows/compare.py does for its peers.
#include <fmt/core.h>

#include <credence/credence.hpp>
#include <ctime>
#include <iostream>

namespace cr = credence;
using cr::Tensor;

namespace {

constexpr std::int64_t features = 10;
constexpr std::int64_t batch_size = 256;
constexpr std::int64_t draws = 10'000;

template <class F>
double cpu_seconds(const F& work) {
  const std::clock_t start = std::clock();
  work();
  return static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
}

// Every fifth row is for testing, and the columns are standardised by the others.
std::pair<Tensor, Tensor> load(const std::string& path) {
  const cr::Table table = cr::read_csv(path);
  std::vector<Tensor> columns;
  for (std::int64_t i = 0; i < features; ++i) columns.push_back(table[table.columns().at(i)]);
  std::array<std::vector<std::int64_t>, 2> rows;
  for (std::int64_t i = 0; i < table.rows(); ++i) rows.at(i % 5 == 0 ? 1 : 0).push_back(i);
  const Tensor train = stack(columns, 1)[cr::tensor(rows[0])];
  const auto standard = [&](const Tensor& x) {
    return astype((x - mean(train, 0)) / stddev(train, 0), cr::DType::float32);
  };
  return {standard(train), standard(stack(columns, 1)[cr::tensor(rows[1])])};
}

void run(const std::string& kind, const std::string& path, int epochs, std::int64_t hidden) {
  const cr::ThreadLimit one_thread(1);
  const auto [train, test] = load(path);
  const cr::flows::FlowOptions options{
      .features = features, .hidden = {hidden, hidden}, .dtype = cr::DType::float32};
  const cr::Flow flow =
      kind == "maf" ? cr::flows::maf(cr::Key(0), options) : cr::flows::nsf(cr::Key(0), options);
  const cr::Adam adam(1e-3);
  const auto step = cr::function([&](const Tensor& batch) {
    return adam.minimize([&] { return -mean(flow.log_prob(batch)); }, flow.trainable_variables());
  });
  std::vector<double> times;
  for (int epoch = 0; epoch < epochs; ++epoch) {
    const Tensor order = cr::random_permutation(cr::Key(epoch), train.shape(0));
    for (std::int64_t start = 0; start + batch_size <= order.size(); start += batch_size) {
      const Tensor batch = train[slice(order, start, start + batch_size)];
      times.push_back(cpu_seconds([&] { step(batch); }));
    }
  }
  const auto draw = cr::function([&](const cr::Key& key) { return flow.sample(key, {draws}); });
  const auto once = [&] { return cpu_seconds([&] { draw(cr::Key(1)); }); };
  const double first_draws = once();
  std::cerr << fmt::format("{}: compiling takes {:.2f} s for the step and {:.2f} s for the draws\n",
                           kind, times[0], first_draws);
  fmt::print("{{\"step_ms\": {}, \"sample_ms\": {}, \"test_log_prob\": {}}}\n",
             1e3 * quantile(cr::tensor(times), 0.5).item<double>(), 1e3 * std::min(once(), once()),
             mean(flow.log_prob(test)).item<double>());
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv + 1, argv + argc);
  if (words.size() != 7 || (words[0] != "maf" && words[0] != "nsf") || words[1] != "--data" ||
      words[3] != "--epochs" || std::stoi(words[4]) < 1 || words[5] != "--hidden") {
    throw std::invalid_argument("usage: flows maf|nsf --data FILE --epochs N --hidden WIDTH");
  }
  run(words[0], words[2], std::stoi(words[4]), std::stoi(words[6]));
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
