#include <credence/credence.hpp>
#include <tests/support/files.hpp>
#include <tests/support/testing.hpp>

namespace {

void odd_names(Model& m) {
  const Tensor z = m.sample("z/β", Normal(0, 1));
  m.sample("__metadata__", Dirichlet(ones({2})));
  m.record("is high", z > 0);
}

}  // namespace

TEST_CASE("fit files: everything comes back") {
  const ScratchFolder folder;
  const std::string path = folder.path() + "/fit.safetensors";
  Fit fit = nuts(odd_names, {.chains = 11, .warmup = 30, .draws = 8, .seed = 7, .thin = 2});
  fit.set_levels("town", {"Zürich", "a\"b", ""});
  fit.save(path);
  const Fit back = Fit::load(path);
  CHECK(to_string(back.summary()) == to_string(fit.summary()));
  CHECK(same(back["is high"], fit["is high"]));
  CHECK(back.levels("town") == fit.levels("town"));
  CHECK(same(back.run().chains[10].start["z/β"], fit.run().chains[10].start["z/β"]));
  fit.write_stan_csv(folder.path() + "/before");
  back.write_stan_csv(folder.path() + "/after");
  CHECK(folder.read("after/chain-11.csv") == folder.read("before/chain-11.csv"));
  CHECK_ERROR(ValueError, back.levels("city"), "'city'", "set_levels");

  const Fit tempered = smc(odd_names, {.chains = 2, .particles = 20});
  tempered.save(path);
  const Approximation info = Fit::load(path).approximation();
  CHECK(info.method == "smc");
  CHECK(std::isnan(info.pareto_k));
  CHECK(info.iterations == tempered.approximation().iterations);
}

TEST_CASE("fit files: a damaged one is refused") {
  const ScratchFolder folder;
  const std::string path = folder.path() + "/fit";
  Fit fit = Fit::from_draws({{"x", tensor({{1., 2.}})}});
  fit.set_levels("g", {"a", "b"});
  fit.save(path);
  const std::string bytes = folder.read("fit");
  for (std::size_t at = 0; at < bytes.size(); ++at) {
    CHECK_ERROR(IoError, Fit::load(folder.write("cut", bytes.substr(0, at))), "cut");
    std::string changed = bytes;
    changed[at] ^= 1;
    CHECK_ERROR(IoError, Fit::load(folder.write("changed", changed)), "changed");
  }
  TensorFile file = read_safetensors(path);
  file.metadata["format_version"] = "6";
  write_safetensors(path, file);
  CHECK_ERROR(IoError, Fit::load(path), "version '6'", "newer");
  write_safetensors(path, {file.tensors, {}});
  CHECK_ERROR(IoError, Fit::load(path), "not a fit");
}
