#include <credence/compiler/passes/subsampling.hpp>
#include <credence/credence.hpp>
#include <credence/tensor/program/interpreter.hpp>
#include <credence/tensor/program/trace.hpp>
#include <tests/support/testing.hpp>

namespace {

// A linear model whose covariates have other scales and all but coincide, with its exact posterior.
struct Ridge {
  Ridge() {
    const Tensor t = 100 + random_normal(Key(1), {rows});
    x = stack({ones({rows}), t, 1e-3 * random_normal(Key(2), {rows})}, 1);
    y = matvec(x, tensor({30., -0.5, 200.})) + random_normal(Key(3), {rows});
    precision = matmul(transpose(x), x) + (1e-6 * eye(3));
    centre = solve(precision, matvec(transpose(x), y));
    spread = sqrt(diagonal(inv(precision)));
  }
  void operator()(Model& m) const {
    m.observe("y", Normal(matvec(x, m.sample("beta", Normal(0, 1000), Shape{3})), 1), y);
  }

  static constexpr std::int64_t rows = 20'000;
  Tensor x, y, precision, centre, spread;
};

}  // namespace

TEST_CASE("svi: each of the library's guides finds the best of its family on a ridge") {
  if (!runs_natively()) return;
  const Ridge ridge;
  const CompiledModel model = compile(ridge);
  for (const Guide& guide : {Guide(), Guide::mean_field(), Guide::low_rank(1), Guide::flow()}) {
    INFO(static_cast<int>(guide.family()));
    const Fit fit = svi(model, {.guide = guide, .batch_size = 100});
    const Tensor draws = fit["beta"][0];
    const bool is_diagonal = guide.family() == Guide::Family::mean_field;
    CHECK(fit.approximation().converged);
    CHECK(near((mean(draws, 0) - ridge.centre) / ridge.spread, zeros({3}), {0, 0.15}));
    CHECK(near(stddev(draws, 0), is_diagonal ? 1 / sqrt(diagonal(ridge.precision)) : ridge.spread,
               {0.1}));
    if (!is_diagonal) CHECK(fit.approximation().pareto_k < 0.7);
  }
  const Fit cut_short = svi(model, {.max_steps = 150});
  CHECK_FALSE(cut_short.approximation().converged);
  CHECK(mentions(cut_short.summary().warnings.at(0), {"svi did not converge"}));
}

TEST_CASE("svi: groups, masks, a summed-out class and two tables agree with laplace") {
  if (!runs_natively()) return;
  constexpr std::int64_t rows = 30'000;
  const Tensor group = remainder(arange(rows), 4);
  const Tensor is_high = random_uniform(Key(1), {rows}) < 0.3;
  const Tensor y = where(remainder(arange(rows), 7) == 0, not_a_number,
                         group + 2 * random_normal(Key(2), {rows}));
  const Tensor other = 6 * is_high + random_normal(Key(3), {rows});
  const Tensor counts = Poisson(50).sample(Key(4), {3000});
  const auto model = [&](Model& m) {
    const Tensor means = m.sample("means", Normal(0, 10), Shape{4});
    m.observe("y", Normal(take(means, group), m.sample("sigma", HalfNormal(5))), y,
              {.mask = !isnan(y)});
    const Tensor high = m.sample("high", Bernoulli(m.sample("share", Beta(1, 1))), Shape{1000});
    m.observe("other", Normal(6 * high, 1), slice(other, 0, 1000));
    m.log_likelihood("counts",
                     Poisson::from_log_rate(m.sample("log_rate", Normal(0, 10))).log_prob(counts));
  };
  const CompiledModel compiled = compile(model);
  const Fit fit = svi(compiled, {.batch_size = 128, .draws = 2000});
  const Fit wanted = laplace(compiled, {.draws = 2000});
  CHECK(fit.approximation().converged);
  for (const char* name : {"means", "sigma", "share", "log_rate"}) {
    INFO(name);
    const Tensor spread = stddev(wanted[name][0], 0);
    CHECK(max(abs(mean(fit[name][0], 0) - mean(wanted[name][0], 0)) / spread).item<double>() < 0.2);
    CHECK(near(stddev(fit[name][0], 0), spread, {0.12}));
  }
}

TEST_CASE("svi: a guide of one's own, far from the posterior") {
  if (!runs_natively()) return;
  const Tensor y = 300 + random_normal(Key(1), {100'000});
  const Variable loc(0.0);
  const TransformedVariable scale(1.0, Softplus());
  const auto model = [&](Model& m) {
    m.observe("y", Normal(m.sample("mu", Normal(0, 1000)), 1), y);
  };
  const Fit fit = svi(model, {.guide = [&](Model& m) { m.sample("mu", Normal(loc, scale)); }});
  const double spread = 1 / std::sqrt(1e5);
  CHECK(fit.approximation().converged);
  CHECK(near(loc, mean(y), {0, 0.2 * spread}));
  CHECK(near(stddev(fit["mu"]), spread, {0.15}));
}

TEST_CASE("svi: an encoder learns the exact posterior of each row, and the model its weight") {
  if (!runs_natively()) return;
  // z ~ N(0, 1) and x ~ N(w z, 1), so that the best w has w^2 = var(x) - 1.
  const Tensor x = std::sqrt(5.0) * random_normal(Key(1), {5000, 1});
  const Variable weight(0.5);
  const nn::Dense encoder(Key(2), 1, 2, {.initializer = nn::constant(0)});
  const auto model = [&](Model& m) {
    m.observe("x", Normal(weight * m.sample("z", Normal(0, 1), x.shape()), 1), x);
  };
  const auto guide = [&](Model& m) {
    const std::vector<Tensor> out = unstack(expand_dims(encoder(x), 1), -1);
    m.sample("z", Normal(out[0], exp(out[1])));
  };
  const Fit fit =
      svi(model, {.guide = guide, .also_train = {weight}, .draws = 10, .tolerance = 2e-4});
  const Tensor variance = mean(square(x));
  CHECK(fit.approximation().converged);
  CHECK(near(square(weight), variance - 1, {0.05}));
  CHECK(near(encoder.kernel()[0][0], weight / variance, {0.05}));
  CHECK(near(exp(-2 * encoder.bias()[1]), variance, {0.07}));
  CHECK(near(fit.approximation().elbo, sum(Normal(0, sqrt(variance)).log_prob(x)), {0.02}));
  CHECK(fit["z"].shape() == Shape{1, 10, 5000, 1});
}

TEST_CASE("svi: what cannot be subsampled rightly is refused") {
  const Tensor y = random_normal(Key(1), {60});
  const SviOptions options{.batch_size = 10};
  const auto walk = [&](Model& m) {
    m.observe("y", Normal(cumsum(tanh(y * m.sample("a", Normal(0, 1)))), 1), y);
  };
  CHECK_ERROR(ValueError, svi(walk, options), "60 rows of 'y'", "ties the rows together");
  const auto local = [&](Model& m) {
    m.observe("y", Normal(m.sample("z", Normal(0, 1), Shape{60}), 1), y);
  };
  CHECK_ERROR(ValueError, svi(local, options), "an unknown of its own", "encoder");
  const auto centred = [&](Model& m) {
    const Tensor eta = tanh(y * m.sample("a", Normal(0, 1)));
    m.observe("y", Normal(eta - mean(eta), 1), y);
  };
  CHECK_ERROR(ValueError, svi(centred, options), "all the rows");
  const auto one_class = [&](Model& m) {
    m.observe("y", Normal(m.sample("k", Bernoulli(0.5)) * m.sample("a", Normal(0, 1)), 1), y);
  };
  CHECK_ERROR(ValueError, svi(one_class, options), "cannot be subsampled");

  const Variable loc(0.0);
  const auto simple = [&](Model& m) { m.observe("y", Normal(0, m.sample("a", HalfNormal(1))), y); };
  const auto with_guide = [&](const std::function<void(Model&)>& guide) {
    return svi(simple, {.guide = guide});
  };
  CHECK_ERROR(ValueError, with_guide([&](Model& m) { m.sample("b", Normal(loc, 1)); }), "'a'");
  CHECK_ERROR(ValueError, with_guide([&](Model& m) {
                m.sample("a", LogNormal(m.sample("b", Normal(loc, 1)), 1));
              }),
              "'b'");
  CHECK_ERROR(ValueError, with_guide([&](Model& m) { m.sample("a", LogNormal(0, 1)); }),
              "no trainable");
  CHECK_ERROR(TypeError, with_guide([&](Model& m) { m.sample("a", Poisson(exp(loc))); }),
              "discrete");
  CHECK_ERROR(DomainError, with_guide([&](Model& m) { m.sample("a", Normal(loc, 1)); }), "support");
  CHECK_ERROR(DomainError, with_guide([&](Model& m) { m.sample("a", StudentT(2, 1 + loc, 0.05)); }),
              "trained guide", "support");
}

TEST_CASE("subsample_sums: the minibatches of a partition average to the whole") {
  using namespace credence::detail;
  const Tensor images = random_normal(Key(1), {12, 4, 4, 1});
  const auto whole = [&](const Tensors& in) {
    const Tensor features = nn::conv2d(images, in[0], {.stride = 2});
    const Tensor scores = logsumexp(cumsum(reshape(tanh(features), {12, -1})), 1);
    check(scores < 100, scores, "the score", "must be small.");
    return Tensors{sum(square(in[0])) -
                   sum(scores + random_normal(Key(2), {12})) / exp(sum(in[0]))};
  };
  const Tensor kernel = random_normal(Key(3), {3, 3, 1, 2});
  const Subsampled found =
      subsample_sums(record(Trace::Kind::body, "test", {type_of(kernel)}, whole), 12, 3);
  INFO(found.obstacle);
  REQUIRE(found.program);
  Tensor total = 0;
  for (const Tensor& rows : unstack(reshape(random_permutation(Key(4), 12), {4, 3}))) {
    total += interpret(found.program.value(), Tensors{kernel, rows})[0] / 4;
  }
  CHECK(near(total, whole({kernel})[0], {1e-12}));
  CHECK(std::ranges::any_of(found.program.value().nodes, &Node::has_effect));
}
