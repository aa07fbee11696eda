#include <credence/credence.hpp>
#include <sstream>
#include <tests/support/files.hpp>
#include <tests/support/testing.hpp>

namespace {

std::vector<std::string> rows_of(const std::string& text) {
  std::vector<std::string> rows;
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    if (!line.starts_with('#')) rows.push_back(line);
  }
  return rows;
}

}  // namespace

TEST_CASE("stan csv: columns in Stan's order that read back exactly (fault 35)") {
  const Fit fit = nuts([](Model& m) { m.sample("x", Normal(0, 1), {2, 2}); },
                       {.chains = 2, .warmup = 50, .draws = 20});
  const ScratchFolder folder;
  fit.write_stan_csv(folder.path() + "/new/folder");
  const std::string text = folder.read("new/folder/chain-2.csv");
  CHECK(mentions(text, {"format_version = 1", "num_samples = 20", "Step size"}));
  const std::vector<std::string> rows = rows_of(text);
  REQUIRE(rows.size() == 21);
  CHECK(rows[0] ==
        "lp__,accept_stat__,stepsize__,treedepth__,n_leapfrog__,divergent__,"
        "energy__,"
        "x.1.1,x.2.1,x.1.2,x.2.2");
  for (int draw = 0; draw < 20; ++draw) {
    const Tensor cells = parse_json("{\"row\": [" + rows[draw + 1] + "]}")["row"];
    CHECK(same(slice(cells, 7, 11), flatten(transpose(fit["x"][1][draw]))));
  }
}

TEST_CASE("stan csv: names stay text") {
  const ScratchFolder folder;
  const Tensor draws = ones({1, 1});
  Fit::from_draws({{"#a", draws}, {"=SUM(1)", draws}, {"b,\"c\"", draws}})
      .write_stan_csv(folder.path());
  CHECK(rows_of(folder.read("chain-1.csv"))[0] == R"("#a",'=SUM(1),"b,""c""")");
  CHECK_ERROR(
      ValueError,
      Fit::from_draws({{"a", ones({1, 1, 1})}, {"a.1", draws}}).write_stan_csv(folder.path()),
      "'a.1'");
  CHECK_ERROR(
      IoError,
      Fit::from_draws({{"a", draws}, {"b", draws}}).write_stan_csv(folder.write("file", "")),
      "file");
}
