// Learns the joint density of a CSV file's numeric columns, and lists the least likely rows.
// Usage: density_estimation [FILE]
#include <credence/credence.hpp>
#include <iostream>

namespace cr = credence;
using cr::Tensor;

int main(int argc, char** argv) try {
  const cr::Table table = cr::read_csv(argc > 1 ? argv[1] : EXAMPLE_DATA "/yields.csv");
  std::vector<Tensor> columns;
  for (const std::string& name : table.columns()) {
    // A density cannot describe text, or a column that takes only a few values.
    const bool is_used = table.is_numeric(name) && table.factor(name).levels.size() > 10;
    std::cout << (is_used ? "Using " : "Leaving out ") << name << '\n';
    if (is_used) columns.push_back(table[name]);
  }
  if (columns.empty()) throw cr::ValueError("The file has no column of continuous values.");
  const Tensor is_whole = all(isfinite(stack(columns, 1)), 1);
  const Tensor rows = slice(argsort(!is_whole), 0, sum(is_whole).item<std::int64_t>());
  const Tensor data = stack(columns, 1)[rows];

  const cr::Flow flow = cr::flows::maf(cr::Key(1), {.features = data.shape(1), .act_norm = true});
  std::cout << cr::flows::fit(flow, data) << '\n';
  flow.save("density.safetensors");

  const Tensor log_density = cr::Flow::load("density.safetensors").log_prob(data);
  std::cout << "The least likely of " << rows.size() << " complete rows:\n";
  for (const Tensor& i :
       unstack(slice(argsort(log_density), 0, std::min<std::int64_t>(3, rows.size())))) {
    std::cout << "  row " << rows[i] + 1 << ": " << data[i] << '\n';
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
