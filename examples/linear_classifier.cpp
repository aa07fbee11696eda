// Predicts from a CSV file which customers will leave. The file is simulated, and written first.
#include <credence/credence.hpp>
#include <filesystem>
#include <iostream>

namespace cr = credence;
namespace columns = cr::columns;
using cr::Tensor;

namespace {

void write_customers(const std::string& path) {
  constexpr std::int64_t count = 5000;
  const std::vector<std::string> plans{"basic", "family", "business"};
  const Tensor plan = cr::DiscreteUniform(0, 2).sample(cr::Key(1), {count});
  const Tensor months = ceil(cr::Exponential(1.0 / 20).sample(cr::Key(2), {count}));
  const Tensor complaints = cr::Poisson(1).sample(cr::Key(3), {count});
  const Tensor risk = complaints - 2 + 2 * (plan == 0 && months < 6) - (plan == 2);
  std::vector<std::string> names;
  for (const int each : plan.to_vector<int>()) names.push_back(plans[each]);
  cr::Table table;
  table.add_text("plan", names).add("months", months).add("complaints", complaints);
  cr::write_csv(path, table.add("left", cr::Bernoulli::from_logits(risk).sample(cr::Key(4))));
}

}  // namespace

int main() try {
  write_customers("customers.csv");
  const cr::Dataset rows = cr::Dataset::from_csv("customers.csv", "left");
  const columns::Column plan = columns::categorical("plan", {"basic", "family", "business"});
  const columns::Column tenure = columns::bucketized(columns::numeric("months"), {6, 24});
  const cr::LinearClassifier classifier(
      {plan, tenure, columns::crossed({plan, tenure}, 100), columns::numeric("complaints")},
      {.config = {.log_steps = 500}});

  // The first four fifths are for training. A second pass over the file picks out the rest.
  classifier.train(rows.take(4000).shuffle(cr::Key(5)).repeat().batch(64), {.steps = 1500});
  std::cout << classifier.evaluate(rows.skip(4000).batch(500));
  std::cout << "\nThe chances that the first three stay and leave:\n"
            << classifier.predict(rows.take(3).batch(3))["probabilities"] << '\n';
  std::filesystem::remove_all(classifier.model_dir());
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
