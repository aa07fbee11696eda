#include <cmath>
#include <credence/credence.hpp>
#include <credence/stats/catch2.hpp>
#include <cstdio>
#include <filesystem>
#include <numbers>
#include <random>
#include <set>
#include <sstream>
#include <tests/support/testing.hpp>

using namespace credence::stats;

namespace {

KeyedSampler batches_of(const AnyDistribution& d) {
  return [d](const Key& key) { return d.sample(key, {500}); };
}

std::string printed(const CheckReport& report) {
  std::ostringstream text;
  text << report;
  return text.str();
}

Key printed_key(const CheckReport& report) {
  const std::string text = printed(report);
  return Key(std::stoull(text.substr(text.find("Key(") + 4)));
}

// At most `rate`, within three deviations.
Verdict happens_rarely(int runs, double rate, const std::function<bool(const Key&)>& happens) {
  int count = 0;
  for (int i = 0; i < runs; ++i) count += happens(Key(i)) ? 1 : 0;
  if (count <= (runs * rate) + (3 * std::sqrt(runs * rate * (1 - rate)))) return {};
  return {std::to_string(count) + " times in " + std::to_string(runs)};
}

// Plain numbers keep the many steps of the joint test quick.
class PlainRandom {
 public:
  explicit PlainRandom(const Key& key) : state_(key.bits().data<std::int64_t>()[0]) {}
  double uniform() {
    state_ = (state_ * 6364136223846793005U) + 1442695040888963407U;
    return (static_cast<double>(state_ >> 12U) + 0.5) * 0x1p-52;
  }
  double exponential() { return -std::log(uniform()); }
  double normal() {
    const double radius = std::sqrt(2 * exponential());
    return radius * std::cos(2 * std::numbers::pi * uniform());
  }

 private:
  std::uint64_t state_;
};

double number_in(const TensorMap& tensors, const char* name) {
  return tensors[name].data<double>()[0];
}

// rate ~ Gamma(2, 1) and y ~ Exponential(rate), so that the posterior is Gamma(3, 1 + y).
JointSimulator waiting_model() {
  return {[](const Key& key) {
            PlainRandom random(key);
            const double first = random.exponential();
            return TensorMap{{"rate", first + random.exponential()}};
          },
          [](const Key& key, const TensorMap& p) {
            return TensorMap{{"y", PlainRandom(key).exponential() / number_in(p, "rate")}};
          }};
}

McmcStep gibbs_step(int shape, double prior_rate, double data_weight) {
  return [=](const Key& key, const TensorMap&, const TensorMap& data) {
    PlainRandom random(key);
    double total = 0;
    for (int i = 0; i < shape; ++i) total += random.exponential();
    return TensorMap{{"rate", total / (prior_rate + (data_weight * number_in(data, "y")))}};
  };
}

// A walk in the logarithm, which drifts. It needs both a Jacobian and a Hastings ratio.
struct WalkFaults {
  double size = 0.7;
  bool has_jacobian = true;
  bool has_hastings = true;
  bool redraws = false;  // until a proposal is accepted
};

McmcStep walk_step(WalkFaults faults) {
  return [=](const Key& key, const TensorMap& p, const TensorMap& data) {
    PlainRandom random(key);
    const double rate = number_in(p, "rate");
    const double drift = 0.2 * faults.size;
    while (true) {
      const double move = drift + (faults.size * random.normal());
      const double next = rate * std::exp(move);
      const double log_ratio =
          (2 * move) - ((1 + number_in(data, "y")) * (next - rate)) +
          (faults.has_jacobian ? move : 0) -
          (faults.has_hastings ? 2 * move * drift / std::pow(faults.size, 2) : 0);
      if (-random.exponential() < log_ratio) return TensorMap{{"rate", next}};
      if (!faults.redraws) return p;
    }
  };
}

// Runs this program again, and gives what it printed.
std::string output_of_run(const std::string& arguments) {
  const std::string command =
      "'" + std::filesystem::read_symlink("/proc/self/exe").string() + "' " + arguments;
  // NOLINTNEXTLINE(bugprone-command-processor): the command is this program, with fixed arguments
  FILE* pipe = popen(command.c_str(), "r");
  REQUIRE(pipe != nullptr);
  std::string text;
  for (int letter = 0; (letter = std::fgetc(pipe)) != EOF;) text += static_cast<char>(letter);
  pclose(pipe);
  return text;
}

std::string text_between(const std::string& text, const std::string& from, const std::string& to) {
  REQUIRE(mentions(text, {from}));
  const std::size_t start = text.find(from) + from.size();
  return text.substr(start, text.find(to, start) - start);
}

constexpr Suite whole_suite(1e-3);

}  // namespace

TEST_CASE("sequential checks pass right samplers, and stop early on wrong ones") {
  for (const AnyDistribution& d : std::vector<AnyDistribution>{
           Normal(1e9, 1e-6), Poisson(3), Beta(0.01, 0.01), Censored(Normal(0, 1), -1, 0.5)}) {
    CHECK_THAT(check_cdf(batches_of(d), d, Key(1), {.effect = 0.03}), passes());
  }
  const SequentialReport right = check_cdf(batches_of(Normal(0, 1)), Normal(0, 1), Key(2));
  CHECK_THAT(right, passes());
  for (const AnyDistribution& wrong :
       std::vector<AnyDistribution>{Normal(0, 1.05), Normal(0.03, 1), StudentT(10, 0, 1)}) {
    CHECK(check_cdf(batches_of(wrong), Normal(0, 1), Key(2)).failed("cdf"));
  }
  const SequentialReport stuck = check_cdf([](const Key&) { return 0.0; }, Normal(0, 1), Key(2));
  CHECK(stuck.failed("cdf"));
  CHECK(stuck.draws * 100 < right.draws);
  CHECK(check_cdf(batches_of(Normal(3, 1)), Poisson(3), Key(2)).failed("support"));
  CHECK(check_cdf([](const Key&) { return not_a_number; }, Normal(0, 1), Key(2)).failed("support"));

  CHECK_THAT(check_mean(batches_of(Uniform(2, 6)), 4, {2, 6}, Key(3), {.effect = 0.1}), passes());
  CHECK(check_mean(batches_of(Uniform(2, 5.8)), 4, {2, 6}, Key(3), {.effect = 0.1}).failed("mean"));
  CHECK(check_mean(batches_of(Normal(4, 1)), 4, {2, 6}, Key(3)).failed("range"));
  const auto tenths = [](const Key& key) {
    return astype(0.1 * Bernoulli(0.5).sample(key, {100}), DType::float32);
  };
  CHECK_THAT(check_mean(tenths, 0.05, {0, 0.1}, Key(3)), passes());
  CHECK(check_mean(tenths, 0.05, {0, 0.0999999}, Key(3)).failed("range"));
  CHECK_THAT(check_mean(batches_of(Bernoulli(0)), 0, {0, 1}, Key(3)), passes());
  CHECK(check_mean(batches_of(Bernoulli(0.01)), 0, {0, 1}, Key(3)).failed("mean"));
}

TEST_CASE("sequential checks keep both of their error rates") {
  const SequentialOptions loose{.effect = 0.1, .false_alarm_rate = 0.1, .miss_rate = 0.1};
  const auto cdf_passes = [&](double shift, const Key& key) {
    return check_cdf(batches_of(Uniform(shift, 1)), Uniform(0, 1), key, loose).passed;
  };
  const auto mean_passes = [&](double chance, const Key& key) {
    return check_mean(batches_of(Bernoulli(chance)), 0.3, {0, 1}, key, loose).passed;
  };
  CHECK(happens_rarely(200, 0.1, [&](const Key& key) { return !cdf_passes(0, key); }));
  CHECK(happens_rarely(200, 0.1, [&](const Key& key) { return cdf_passes(0.1, key); }));
  CHECK(happens_rarely(200, 0.1, [&](const Key& key) { return !mean_passes(0.3, key); }));
  CHECK(happens_rarely(200, 0.1, [&](const Key& key) { return mean_passes(0.4, key); }));
  CHECK(happens_rarely(200, 0.1, [&](const Key& key) { return mean_passes(0.2, key); }));
}

TEST_CASE("the joint test passes right steps, however slowly they mix") {
  for (const McmcStep& step : {gibbs_step(3, 1, 1), walk_step({}), walk_step({.size = 0.01})}) {
    CHECK_THAT(check_mcmc_step(waiting_model(), step, Key(1), {.chains = 1000, .steps = 5}),
               passes());
    CHECK(happens_rarely(40, 0.1, [&](const Key& key) {
      return !check_mcmc_step(waiting_model(), step, key,
                              {.false_alarm_rate = 0.1, .chains = 100, .steps = 3})
                  .passed;
    }));
  }
}

TEST_CASE("the joint test catches wrong steps") {
  const auto report_on = [](const McmcStep& step) {
    return check_mcmc_step(waiting_model(), step, Key(2), {.steps = 10});
  };
  CHECK(mentions(printed(report_on(walk_step({.has_jacobian = false}))), {"rate is too low"}));
  CHECK(mentions(printed(report_on(walk_step({.has_hastings = false}))), {"rate is too high"}));
  CHECK(!report_on(walk_step({.size = 3, .redraws = true})).passed);
  CHECK(report_on(gibbs_step(3, 1.1, 1.1)).failed("marginals"));
  CHECK(report_on(gibbs_step(2, 1, 1)).failed("marginals"));
  const CheckReport deaf = report_on(gibbs_step(2, 1, 0));  // it draws from the prior
  CHECK(deaf.failed("dependence"));
  CHECK(!deaf.failed("marginals"));
  CHECK(report_on([](auto&, auto& p, auto&) { return p; }).failed("movement"));
  CHECK(report_on([](auto&, auto&, auto&) { return TensorMap{{"rate", inf}}; }).failed("values"));
  const JointSimulator strict{waiting_model().prior, [](const Key& key, const TensorMap& p) {
                                return TensorMap{{"y", Exponential(p["rate"]).sample(key)}};
                              }};
  const McmcStep unbounded = [](const Key& key, const TensorMap& p, const TensorMap&) {
    return TensorMap{{"rate", p["rate"] + random_normal(key)}};
  };
  CHECK(mentions(printed(check_mcmc_step(strict, unbounded, Key(2))), {"left the model's domain"}));
}

TEST_CASE("the joint test takes arrays, statistics and a step for one block") {
  const JointSimulator model{[](const Key& key) {
                               return TensorMap{{"mean", random_normal(key, {2})},
                                                {"other", random_normal(key.fold_in(1))}};
                             },
                             [](const Key& key, const TensorMap& p) {
                               return TensorMap{{"y", p["mean"] + (0.1 * random_normal(key, {2}))}};
                             }};
  const auto step_with = [](double spread) {
    return [spread](const Key& key, TensorMap p, const TensorMap& data) {
      p.set("mean", (data["y"] / 1.01) + (spread / std::sqrt(101) * random_normal(key, {2})));
      return p;
    };
  };
  const McmcStepOptions options{
      .chains = 600,
      .steps = 3,
      .statistics =
          [](const TensorMap& p, const TensorMap& data) {
            return TensorMap{{"misfit", sum(square(data["y"] - p["mean"]))}};
          },
      .unchanged = {"other"}};
  CHECK_THAT(check_mcmc_step(model, step_with(1), Key(3), options), passes());
  CHECK(mentions(printed(check_mcmc_step(model, step_with(1.3), Key(3), options)),
                 {"misfit is too high"}));
  const CheckReport plain =
      check_mcmc_step(model, step_with(1.5), Key(3), {.chains = 600, .steps = 3});
  CHECK(mentions(printed(plain), {"other never moved", "mean[0] and y[0] is too wide"}));
}

TEST_CASE("a failure prints the key that repeats it, or says that none does") {
  const Key key = Key(4).fold_in(1);
  const auto sequential = [](const Key& k) {
    return check_cdf(batches_of(Normal(0, 2)), Normal(0, 1), k);
  };
  CHECK(printed(sequential(printed_key(sequential(key)))) == printed(sequential(key)));
  CHECK(printed(sequential(Key(5))) != printed(sequential(key)));
  const auto joint = [](const Key& k) {
    return check_mcmc_step(waiting_model(), gibbs_step(1, 1, 1), k, {.chains = 200, .steps = 2});
  };
  CHECK(printed(joint(printed_key(joint(key)))) == printed(joint(key)));

  std::mt19937 engine(1);
  const auto own = [&](const auto&...) { return std::exponential_distribution()(engine); };
  CHECK(mentions(printed(check_cdf(own, Normal(0, 1), key)), {"No key repeats"}));
  const McmcStep step = [&](auto&, auto&, auto&) { return TensorMap{{"rate", own()}}; };
  CHECK(mentions(printed(check_mcmc_step(waiting_model(), step, key, {.chains = 300, .steps = 2})),
                 {"No key repeats"}));
}

TEST_CASE("sequential checks and the joint test refuse degenerate input") {
  const KeyedSampler right = batches_of(Uniform(0, 1));
  const Uniform flat(0, 1);
  const Key key(1);
  CHECK_ERROR(ValueError, check_cdf(right, flat, key, {.effect = 0}), "effect");
  CHECK_ERROR(ValueError, check_cdf(right, flat, key, {.effect = 1e-6}), "limit");
  CHECK_ERROR(ValueError, check_cdf(right, flat, key, {.miss_rate = 1}), "miss_rate");
  CHECK_ERROR(ValueError, check_cdf({}, flat, key), "empty");
  CHECK_ERROR(ShapeError, check_cdf([](const Key&) { return Tensor(); }, flat, key), "shape [0]");
  CHECK_ERROR(ShapeError, check_cdf(right, Normal(zeros({2}), 1), key), "scalar");
  CHECK_ERROR(ValueError, check_mean(right, 2, {0, 1}, key), "range");
  CHECK_ERROR(ValueError, check_mean(right, 0, {0, inf}, key), "range");
  CHECK_ERROR(ValueError, check_mean(right, 0.5, {0, 1}, key, {.effect = 0.6}), "effect");

  const JointSimulator model = waiting_model();
  const McmcStep step = walk_step({});
  const auto always = [](double x) {
    return [x](const auto&...) { return TensorMap{{"rate", x}}; };
  };
  CHECK_ERROR(ValueError, check_mcmc_step(model, step, key, {.chains = 10}), "chains is 10");
  CHECK_ERROR(ValueError, check_mcmc_step(model, {}, key), "needed");
  CHECK_ERROR(ValueError, check_mcmc_step(model, step, key, {.unchanged = {"x"}}), "unchanged");
  CHECK_ERROR(ValueError, check_mcmc_step({always(1), model.data}, step, key), "varies");
  CHECK_ERROR(ValueError, check_mcmc_step({model.prior, always(not_a_number)}, step, key),
              "finite");
  CHECK_ERROR(
      ShapeError,
      check_mcmc_step(model, [](auto&, auto&, auto& y) { return y; }, key), "the step gave {y []}");
  CHECK_ERROR(ValueError, Suite(0), "false_alarm_rate");
  CHECK_ERROR(ValueError, SuiteLedger("a", 0, 1), "test_cases");
}

TEST_CASE("a suite's shares add up to its rate, and its keys all differ") {
  double total = 0;
  std::set<std::int64_t> keys;
  for (const char* name : {"a", "ab", "b"}) {
    SuiteLedger ledger(name, 3, 7);
    for (int i = 0; i < 999; ++i) {
      total += ledger.share(0.01);
      keys.insert(ledger.key().bits().item<std::int64_t>());
    }
  }
  CHECK(near(total, 0.01 * 0.999, {1e-12}));
  CHECK(keys.size() == 3 * 999);

  // Each check here fails with exactly the chance that it is given.
  const auto suite_fails = [](const Key& seed) {
    bool fails = false;
    for (const char* name : {"a", "b", "c"}) {
      SuiteLedger ledger(name, 3, seed.bits().item<std::uint64_t>());
      for (int i = 0; i < 4; ++i) {
        if (random_uniform(ledger.key()).item<double>() < ledger.share(0.2)) fails = true;
      }
    }
    return fails;
  };
  CHECK(happens_rarely(500, 0.2, suite_fails));
}

// The test after these two runs them, in other processes.
TEST_CASE("planted suite that passes", "[.]") {
  CHECK_THAT(Normal(0, 1).sample(whole_suite.key(), {200}), follows(Normal(0, 1), whole_suite));
}

TEST_CASE("planted suite that fails", "[.]") {
  const TestResult result = ks_test(Normal(1, 1).sample(whole_suite.key(), {200}), Normal(0, 1));
  CHECK_THAT(result, is_not_rejected(whole_suite.share()));
}

TEST_CASE("a test case has the same keys and shares alone, and its printed seed repeats it") {
  const auto failure_in = [](const std::string& text) {
    return text_between(text, "ks_test: statistic", "To repeat");
  };
  const std::string together = output_of_run("'planted suite*' --order decl --rng-seed 271828");
  CHECK(mentions(together, {"1 passed", "1 failed"}));
  const std::string seed = text_between(together, "\n  --rng-seed ", "\n");
  CHECK(failure_in(output_of_run("'planted suite that fails' --rng-seed " + seed)) ==
        failure_in(together));
  CHECK(failure_in(output_of_run("'planted suite that fails' --rng-seed 1")) !=
        failure_in(together));

  const auto count =
      static_cast<double>(Catch::getRegistryHub().getTestCaseRegistry().getAllTests().size());
  CHECK(count > 10);
  CHECK(near(whole_suite.share(), 1e-3 / count / 2));
}
