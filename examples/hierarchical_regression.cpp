// From a spreadsheet to a report: yield against fertiliser, with a level for each farm.
// Usage: hierarchical_regression [CSV], where the file has the columns farm, nitrogen and yield.
#include <credence/credence.hpp>
#include <iostream>

namespace cr = credence;

namespace {

void yields(cr::Model& m, const cr::TensorMap& data) {
  const cr::Tensor typical = m.sample("typical", cr::Normal(6, 3));
  const cr::Tensor spread = m.sample("spread", cr::HalfNormal(2));
  const cr::Tensor level =
      m.sample("level", cr::Normal(typical, spread), {data["farms"].item<int>()});
  const cr::Tensor gain = m.sample("gain_per_100kg", cr::Normal(0, 2));
  const cr::Tensor noise = m.sample("noise", cr::HalfNormal(1));
  const cr::Tensor expected = cr::take(level, data["farm"]) + gain * data["nitrogen"] / 100;
  m.observe("yield", cr::Normal(expected, noise), data.optional("yield"),
            {.mask = data.optional("weighed")});
}

}  // namespace

int main(int argc, char** argv) try {
  const cr::Table table = cr::read_csv(argc > 1 ? argv[1] : EXAMPLE_DATA "/yields.csv");
  const cr::Factor farm = table.factor("farm");
  const cr::TensorMap data{{"farms", farm.levels.size()},
                           {"farm", farm.codes},
                           {"nitrogen", table["nitrogen"]},
                           {"yield", table["yield"]},
                           {"weighed", !cr::isnan(table["yield"])}};
  const cr::Fit fit = cr::nuts(yields, data, {.seed = 1});
  std::cout << fit.summary({"typical", "spread", "gain_per_100kg", "noise"});

  // New inputs need no observations: here, every farm at 150 kg.
  const cr::Tensor forecast = cr::posterior_predictive(
      yields, fit, cr::Key(2),
      {{"farms", data["farms"]}, {"farm", cr::arange(data["farms"])}, {"nitrogen", 150}})["yield"];
  const cr::Summary outlook = cr::Fit::from_draws({{"yield", forecast}}).summary();
  std::cout.precision(2);
  std::cout << "\nWith 150 kg of nitrogen, nine fields in ten will yield:\n";
  for (std::size_t i = 0; i < farm.levels.size(); ++i) {
    std::cout << "  " << farm.levels[i] << '\t' << outlook.rows[i].q05 << " to "
              << outlook.rows[i].q95 << '\n';
  }

  fit.write_report("yields.html",
                   {.title = "Yield by farm",
                    .observed = {{"yield", data["yield"]}},
                    .predicted = cr::posterior_predictive(yields, fit, cr::Key(3), data)});
  std::cout << "The report is in yields.html\n";
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
