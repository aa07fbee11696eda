#include <atomic>
#include <credence/credence.hpp>
#include <tests/support/draws.hpp>
#include <tests/support/files.hpp>

namespace {

void correlated_groups(Model& m) {
  const Tensor x =
      m.sample("x", Normal(m.sample("mu", Normal(0, 1)), m.sample("tau", HalfNormal(1))), {4});
  const Tensor w = m.sample("w", Normal(0, 1), {2});
  m.observe("y", Normal(x, 2), arange(4));
  m.observe("total", Normal(sum(w), 0.05), 1.0);
}

// NUTS, which asks for a stop at some step.
class Stopping final : public Sampler {
 public:
  Stopping(std::stop_source source, int steps)
      : Sampler(nuts_sampler().info()),
        source_(std::move(source)),
        left_(std::make_shared<std::atomic<int>>(steps)) {}
  Stopping(const Stopping& other) : Sampler(other), source_(other.source_), left_(other.left_) {}
  Stopping(Stopping&&) = default;
  Stopping& operator=(const Stopping&) = delete;
  ~Stopping() override = default;

  StepInfo step(SamplerState& state, const StepContext& context) override {
    if (--*left_ == 0) source_.request_stop();
    return inner_->step(state, context);
  }

  int steps_left() const { return *left_; }

 private:
  std::stop_source source_;
  std::shared_ptr<std::atomic<int>> left_;
  std::unique_ptr<Sampler> inner_ = nuts_sampler().clone();
};

double least_ess_of(const Fit& fit) {
  double least = inf;
  for (const SummaryRow& row : fit.summary().rows) {
    least = std::min({least, row.ess_bulk, row.ess_tail});
  }
  return least;
}

}  // namespace

TEST_CASE("resume: a run stopped anywhere in warmup ends as if it had never stopped") {
  const CompiledModel model = compile(correlated_groups);
  const CompiledModel other = compile([](Model& m) {
    correlated_groups(m);
    m.factor("more", 1.0);
  });
  const ScratchFolder folder;
  for (const Metric metric : {Metric::automatic, Metric::diagonal}) {
    McmcOptions options{.chains = 2,
                        .warmup = 400,
                        .draws = 20,
                        .seed = 3,
                        .threads = 1,
                        .metric = metric,
                        .chain_inits = {{{"mu", 1.0}}, {{"tau", 2.0}}}};
    const Stopping never(std::stop_source(), 0);
    const Fit unbroken = mcmc(model, never, options);
    const int pilot_steps = -never.steps_left() - (2 * 420);
    REQUIRE(!unbroken.run().chains[0].centring.empty());
    for (const int steps : {30, 60, 110, 190, 200, 339, 380, 400, 520}) {
      CAPTURE(steps);
      const std::stop_source source;
      options.stop = source.get_token();
      const Fit part = mcmc(model, Stopping(source, pilot_steps + steps), options);
      REQUIRE(part.draws() == 0);
      CHECK(part.run().chains[0].state.contains("warmup/window") == (steps >= 60 && steps < 400));
      CHECK_ERROR(ValueError, resume(other, part), "log density");
      part.save(folder.path() + "/fit");
      const Fit whole = resume(model, Fit::load(folder.path() + "/fit"));
      CHECK(same(whole["x"], unbroken["x"]));
      CHECK(same(whole.run().chains[1].centring["x"], unbroken.run().chains[1].centring["x"]));
      CHECK(whole.run().chains[0].gradient_evaluations ==
            unbroken.run().chains[0].gradient_evaluations);
    }
  }
}

TEST_CASE("target_ess: chains go on until the draws are good, as one long run would") {
  const CompiledModel model = compile(correlated_groups);
  NutsOptions options{.draws = 100, .seed = 1, .target_ess = 3000};
  const Fit fit = nuts(model, options);
  CHECK(least_ess_of(fit) >= 3000);
  CHECK(least_ess_of(fit) < 9000);
  CHECK(fit.summary().warnings.empty());
  CHECK(same(fit["x"], nuts(model, {.draws = static_cast<int>(fit.draws()), .seed = 1})["x"]));
  CHECK(nuts(model, {.seed = 1, .target_ess = 10}).draws() == 1000);

  options.strategy = Strategy::mirrored(2);
  CHECK(same(nuts(model, options)["x"], fit["x"]));
  options.strategy = {};
  const std::stop_source source;
  options.stop = source.get_token();
  options.on_draw = [&](const Draw& draw) { draw.index == 150 && source.request_stop(); };
  const Fit part = nuts(model, options);
  REQUIRE(part.was_stopped());
  CHECK(same(resume(model, part)["x"], fit["x"]));
}

TEST_CASE("target_ess: a run that falls short ends at its limit, and says so") {
  const Listener listener;
  const Fit fit = nuts(correlated_groups, {.draws = 50, .target_ess = 1e6, .max_draws = 300});
  CHECK(fit.draws() == 300);
  CHECK(mentions(listener.warnings, {"max_draws", "300"}));
  CHECK(mentions(fit.summary().warnings.back(), {"ESS", "1000000"}));
  CHECK_ERROR(ValueError, nuts(correlated_groups, {.target_ess = not_a_number}), "target_ess");
  CHECK_ERROR(ValueError, nuts(correlated_groups, {.max_draws = 0}), "max_draws");
}
