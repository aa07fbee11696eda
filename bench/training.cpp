// `training replicas` times a network on one replica and on two. `training stream ROWS` trains from
// a CSV file of that many rows, and gives the peak memory.
#include <fmt/core.h>
#include <sys/resource.h>
#include <unistd.h>

#include <bench/timing.hpp>
#include <cmath>
#include <credence/credence.hpp>
#include <filesystem>
#include <fstream>
#include <iostream>

namespace cr = credence;
using cr::Tensor;

namespace {

// One core for each replica. The first steps, which compile, are left out.
double step_seconds(int replicas, const std::string& folder) {
  const Tensor x = cr::random_normal(cr::Key(1), {4096, 256});
  const cr::DNNClassifier network({cr::columns::numeric("x")},
                                  {.hidden = {512, 512},
                                   .config = {.model_dir = folder + "/" + std::to_string(replicas),
                                              .strategy = cr::Strategy::mirrored(replicas)}});
  std::vector<double> times;
  auto last = std::chrono::steady_clock::now();
  const auto note = [&](cr::TrainingRun&) {
    const auto now = std::chrono::steady_clock::now();
    times.push_back(std::chrono::duration<double>(now - std::exchange(last, now)).count());
  };
  const cr::ThreadLimit cores(replicas);
  network.train(cr::Dataset::from_tensors({{"x", x}}, sum(x, 1) > 0).batch(2048).repeat(),
                {.steps = 30, .hooks = {{.after_steps = note}}});
  return quantile(cr::tensor(times), 0.5).item<double>();
}

void stream(std::int64_t rows, const std::string& folder) {
  const std::string path = folder + "/rows.csv";
  std::ofstream file(path);
  file << "a,b,town,label\n";
  for (std::int64_t i = 0; i < rows; ++i) {
    file << fmt::format("{:.6f},{:.6f},town{},{}\n", std::sin(i), std::cos(3 * i), i % 97,
                        i % 97 < 40 ? 1 : 0);
  }
  file.close();
  const cr::LinearClassifier model(
      {cr::columns::numeric("a"), cr::columns::numeric("b"), cr::columns::hashed("town", 1000)},
      {.config = {.model_dir = folder}});
  const double seconds = timing::seconds([&] {
    model.train(cr::Dataset::from_csv(path, "label").shuffle(cr::Key(1)).batch(512).prefetch());
  });
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  fmt::print("{} rows, {} MB: {:.1f} s, peak memory {} MB\n", rows,
             std::filesystem::file_size(path) / 1'000'000, seconds,
             usage.ru_maxrss * 1024 / 1'000'000);
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv + 1, argv + argc);
  if (words != std::vector<std::string>{"replicas"} &&
      (words.size() != 2 || words[0] != "stream")) {
    throw std::invalid_argument("usage: training replicas | training stream ROWS");
  }
  const std::filesystem::path folder =
      std::filesystem::temp_directory_path() / fmt::format("credence-bench-{}", getpid());
  std::filesystem::create_directory(folder);
  if (words[0] == "stream") {
    stream(std::stoll(words[1]), folder);
  } else {
    const double one = step_seconds(1, folder);
    const double two = step_seconds(2, folder);
    fmt::print("A step takes {:.1f} ms on one replica and {:.1f} ms on two: {:.2f} times as fast\n",
               1e3 * one, 1e3 * two, one / two);
  }
  std::filesystem::remove_all(folder);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
