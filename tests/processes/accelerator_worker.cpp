// The program that accelerator.sh starts. Usage: accelerator_worker PLUGIN TASK FOLDER
#include <malloc.h>

#include <credence/credence.hpp>
#include <csignal>
#include <iostream>

using namespace credence;

namespace {

constexpr std::int64_t total_steps = 120;

Dataset rows() {
  const Tensor x = random_normal(Key(1), {203, 3});
  return Dataset::from_tensors({{"x", x}}, (sum(x, 1) + random_normal(Key(2), {203}) > 0) + 0)
      .shuffle(Key(3));
}

// Each pass ends in a batch that the devices cannot share evenly.
Dataset batches() { return rows().batch(16).repeat(); }

LinearClassifier classifier(const std::string& folder, const Strategy& strategy, int loop = 4) {
  return LinearClassifier({columns::numeric("x")}, {.config = {.model_dir = folder,
                                                               .save_checkpoints_steps = 20,
                                                               .iterations_per_loop = loop,
                                                               .strategy = strategy}});
}

void die(const Accelerator& chip, const std::string& folder) {
  const Hook kill{.after_steps = [](TrainingRun& run) {
    if (run.step() >= 70) std::raise(SIGKILL);
  }};
  classifier(folder + "/broken", Strategy::on(chip))
      .train(batches(), {.max_steps = total_steps, .hooks = {kill}});
}

void resume(const Accelerator& chip, const std::string& folder) {
  const LinearClassifier broken = classifier(folder + "/broken", Strategy::on(chip, 1));
  check(broken.global_step() == 60, broken.global_step(), "The saved step", "must be 60.");
  broken.train(batches(), {.max_steps = total_steps});
  for (const auto& [name, strategy] :
       {std::pair("/cpu", Strategy()), {"/all", Strategy::on(chip)}}) {
    const LinearClassifier unbroken = classifier(folder + name, strategy);
    unbroken.train(batches(), {.max_steps = total_steps});
    for (const auto& [variable, value] : unbroken.variables()) {
      const Tensor gap = value - broken.variables()[variable];
      std::cout << name << ' ' << variable << ": " << max(abs(gap)) << '\n';
      check(abs(gap) <= 1e-12, gap, "The difference in " + variable, "must be within 1e-12.");
    }
  }
}

// The CPU plugin's buffers are on the heap too. It is 0 under a sanitizer, which has its own.
double allocated_megabytes() {
  const struct mallinfo2 heap = mallinfo2();
  return static_cast<double>(heap.uordblks + heap.hblkhd) / 1e6;
}

// XLA keeps the events of up to 1,024 uses of each buffer. So all steps are alike here, and the
// heap is measured at one point of that cycle.
void watch_memory(const Accelerator& chip, const std::string& folder) {
  std::vector<double> sizes;
  const Hook measure{.after_steps = [&](TrainingRun& run) {
    if (run.step() % 1024 == 0) sizes.push_back(allocated_megabytes());
  }};
  const LinearClassifier model({columns::numeric("x")},
                               {.config = {.model_dir = folder, .strategy = Strategy::on(chip)}});
  model.train(rows().repeat().batch(16), {.steps = 11'264, .hooks = {measure}});
  std::cout << "Megabytes at each 1,024 steps: " << tensor(sizes) << '\n';
  // The smallest block, lost on each device at each step, would come to over 1.
  const double growth = sizes.back() - sizes.front();
  check(growth < 0.5, growth, "The growth in megabytes", "must be under 0.5.");
}

}  // namespace

int main(int /*argc*/, char** argv) try {
  const Accelerator chip = load_accelerator("chip", argv[1]);
  const std::string task = argv[2];
  if (task == "die") die(chip, argv[3]);
  if (task == "resume") resume(chip, argv[3]);
  if (task == "memory" && allocated_megabytes() == 0) return 77;
  if (task == "memory") watch_memory(chip, argv[3]);
  if (task == "run") {
    const Tensor y = function([](const Tensor& x) { return x * x; }, {.placement = {"chip"}})(3.0);
    check(y == 9 && chip.statistics().executions == 1, y, "The square", "must be 9.");
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
