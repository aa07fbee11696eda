#include <credence/credence.hpp>
#include <tests/support/derivatives.hpp>

namespace {

// A triangle with a tail, a square, a pair, and the islands 4 and 11.
Tensor archipelago() {
  return tensor({{0, 2}, {2, 5}, {5, 0}, {5, 9}, {1, 3}, {3, 6}, {6, 8}, {8, 1}, {10, 7}, {2, 0}});
}
constexpr std::int64_t archipelago_size = 12;

Tensor dense_adjacency(const Tensor& edges, std::int64_t size) {
  const std::vector<Tensor> ends = unstack(edges, 1);
  const Tensor one_way = set_at(zeros({size, size}), ends, 1);
  return maximum(one_way, transpose(one_way));
}

Tensor dense_car_precision(const Tensor& correlation) {
  const Tensor adjacency = dense_adjacency(archipelago(), archipelago_size);
  return diag(maximum(sum(adjacency, 0), 1)) - correlation * adjacency;
}

Tensor ring_edges(std::int64_t size) { return stack({arange(size), roll(arange(size), 1)}, 1); }

void check_posterior_mean(const Fit& fit, const std::string& name, const Tensor& wanted) {
  const std::vector<SummaryRow> rows = fit.summary({name}).rows;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    CHECK(near(rows[i].mean, flatten(wanted)[i], {0, 5 * rows[i].mcse}));
  }
}

}  // namespace

TEST_CASE("spatial: CAR and SparseMultivariateNormal match the dense normal") {
  const Tensor loc = linspace(-1, 1, archipelago_size);
  const Tensor x = random_normal(Key(1), {3, archipelago_size});
  for (const double correlation : {-0.999, -0.6, 0.0, 0.5, std::tanh(1.0), 0.9, 0.999}) {
    const Tensor precision = 2.5 * dense_car_precision(correlation);
    const auto dense = MultivariateNormal::from_precision(loc, precision);
    const CAR car(archipelago(), {correlation, 2.5, loc, archipelago_size});
    const SparseMultivariateNormal sparse(loc, SparseMatrix::from_dense(precision));
    for (const AnyDistribution& d : std::vector<AnyDistribution>{car, sparse}) {
      CHECK(near(d.log_prob(x), dense.log_prob(x), {1e-12}));
      CHECK(near(d.entropy(), dense.entropy(), {1e-12}));
      CHECK(near(d.variance(), dense.variance(), {1e-11}));
      CHECK(near(d.covariance(), dense.covariance(), {1e-11, 1e-14}));
      CHECK(near(kl_divergence(d, dense), 0., {0, 1e-10}));
    }
  }
}

TEST_CASE("spatial: the derivatives of CAR match the dense ones") {
  const Tensor x = random_normal(Key(1), {archipelago_size});
  const Unary score = [&](const Tensor& p) {
    return CAR(archipelago(), {p[0], p[1], p[2], archipelago_size}).log_prob(x * p[1]);
  };
  const Unary dense = [&](const Tensor& p) {
    return MultivariateNormal::from_precision(p[2] + zeros_like(x),
                                              p[1] * dense_car_precision(p[0]))
        .log_prob(x * p[1]);
  };
  // The pieces of the log-determinant meet at tanh(1).
  for (const double correlation : {-0.9, 0.0, std::tanh(1.0), 0.99}) {
    const Tensor p = tensor({correlation, 1.3, 0.2});
    CHECK(near(grad(score)(p), grad(dense)(p), {1e-11}));
    CHECK(near(hessian(score)(p), hessian(dense)(p), {1e-9, 1e-10}));
  }
  check_transforms([&](const Tensor& p) { return score(p) / 20; }, tensor({0.3, 1.3, 0.2}));
}

TEST_CASE("spatial: the determinant of CAR keeps its accuracy at the ends") {
  for (const std::int64_t size : {400, 401}) {
    // The eigenvalues of a ring are 2 - 2 rho cos(angle).
    const Tensor halves = arange(size) * (std::numbers::pi / size);
    for (const double gap : {1e-3, 1e-8, 0x1p-52}) {
      for (const double side : {-1.0, 1.0}) {
        const double rho = side * (1 - gap);
        const Tensor shifted =
            side > 0 ? halves : (arange(size) - size / 2.0) * (std::numbers::pi / size);
        const Tensor values = 2 * (1 - std::abs(rho)) + 4 * std::abs(rho) * square(sin(shifted));
        const Tensor wanted = 0.5 * sum(log(values / (2 * std::numbers::pi)));
        CHECK(near(CAR(ring_edges(size), {rho}).log_prob(zeros({size})), wanted, {1e-13}));
      }
    }
  }
}

TEST_CASE("spatial: ICAR is the normal whose covariance is the Laplacian's pseudo-inverse") {
  const Tensor labels = tensor({0, 1, 0, 1, 2, 0, 1, 3, 1, 0, 3, 4});
  const Tensor together = astype(expand_dims(labels, 1) == labels, DType::float64);
  const Tensor means = together / sum(together, 0);
  const Tensor centring = where(sum(together, 0) > 1, means, 0);
  const Tensor covariance = inv(dense_car_precision(1) + centring) - centring;
  const Tensor factors = exp(matvec(means, log(diagonal(covariance))));
  const Tensor free = tensor({0, 1, 2, 3, 4, 5, 6, 7, 11});
  for (const bool scaled : {false, true}) {
    const ICAR icar(archipelago(), {.precision = 3, .scaled = scaled, .size = archipelago_size});
    const Tensor wanted = covariance / (scaled ? 3 * factors : 3);
    CHECK(near(icar.scaling_factors(), factors));
    CHECK(near(icar.covariance(), wanted, {1e-12, 1e-15}));
    CHECK(near(icar.variance(), diagonal(wanted), {1e-12}));

    constexpr std::int64_t count = 20'000;
    const Tensor x = icar.sample(Key(1), {count});
    const Tensor errors = sqrt(2 * outer(icar.variance(), icar.variance()) / count);
    CHECK(near((matmul(transpose(x), x) / count - wanted) / errors, zeros_like(wanted), {0, 5}));
    const MultivariateNormal dense(zeros_like(free), wanted.at(expand_dims(free, 1), free));
    CHECK(near(icar.log_prob(x), dense.log_prob(take(x, free, 1)), {1e-11, 1e-12}));
    CHECK(near(icar.entropy(), dense.entropy(), {1e-12}));
    CHECK(near(icar.log_prob(x[0] + 0.1), -inf));
  }

  const AnyBijector map = ICAR(archipelago(), {.size = archipelago_size}).support().bijector();
  const Tensor z = random_normal(Key(2), free.shape());
  const Tensor slopes = jacobian([&](const Tensor& at) { return map.forward(at); })(z);
  CHECK(near(matmul(slopes, transpose(slopes)), eye(archipelago_size) - centring, {0, 1e-14}));
  CHECK(near(map.forward_log_det_jacobian(z), slogdet(take(slopes, free)).log_abs_det));
  CHECK(near(map.inverse(map.forward(z)), z));
  CHECK(near(ICAR(zeros({0, 2}), {.size = 9}).log_prob(z), sum(Normal(0, 1).log_prob(z))));
}

TEST_CASE("spatial: a sampler finds the exact posteriors") {
  const Tensor y = 2 * random_normal(Key(1), {archipelago_size});
  const TensorMap data{{"edges", archipelago()}, {"y", y}};
  const auto intrinsic = [](Model& m, const TensorMap& given) {
    const ICAR prior(given["edges"], {.scaled = true, .size = archipelago_size});
    m.observe("y", Normal(m.sample("x", prior), 1), given["y"]);
  };
  const Tensor prior = ICAR(archipelago(), {.scaled = true, .size = archipelago_size}).covariance();
  check_posterior_mean(nuts(intrinsic, data), "x", matvec(prior, solve(prior + eye(y.size()), y)));

  // The sparse precision is positive definite only for part of its prior, and the rest is rejected.
  const Tensor grid = (arange(1000) + 0.5) / 1000;
  const Tensor weights = softmax(vmap([&](const Tensor& rho) {
    return MultivariateNormal::from_precision(0 * y, dense_car_precision(rho)).log_prob(y / 2);
  })(grid));
  const SparseMatrix own = SparseMatrix::from_dense(dense_car_precision(0));
  const SparseMatrix adjacency = own - SparseMatrix::from_dense(dense_car_precision(1));
  const LogSink before = set_log_sink([](LogKind, std::string_view) {});
  const Fit fit = nuts([&](Model& m) {
    const Tensor rho = m.sample("rho", Uniform(0, 1));
    m.observe("a", CAR(archipelago(), {.correlation = rho, .size = archipelago_size}), y / 2);
    const Tensor wider = m.sample("wider", Uniform(0, 1.2));
    m.observe("b", SparseMultivariateNormal(0 * y, own - wider * adjacency), y / 2);
  });
  set_log_sink(before);
  check_posterior_mean(fit, "rho", sum(grid * weights));
  check_posterior_mean(fit, "wider", sum(grid * weights));
  CHECK(max(fit["wider"]).item<double>() < 1);
}

TEST_CASE("spatial: a model with a CAR site factors no matrix for a gradient") {
  const CompiledModel model = compile(
      [](Model& m) { m.sample("x", CAR(archipelago(), {m.sample("rho", Uniform(0, 1))})); });
  CHECK(model.explain().optimized.find("sparse") == std::string::npos);
  CHECK(model.explain().optimized.find("check") == std::string::npos);
}

TEST_CASE("spatial: bad input is named") {
  const Tensor path = tensor({{0, 1}, {1, 2}});
  CHECK_ERROR(ValueError, CAR(path, {.correlation = 0.5, .size = 2}), "edges[1, 1] is 2",
              "subtract 1");
  CHECK_ERROR(ValueError, ICAR(tensor({{0, -1}})), "ICAR: edges[0, 1] is -1");
  CHECK_ERROR(ValueError, ICAR(tensor({{0., 1e18}})), "out of range");
  CHECK_ERROR(ValueError, ICAR(tensor({{0, 1}, {2, 2}})), "edges[1]", "itself");
  CHECK_ERROR(ShapeError, ICAR(tensor({0, 1})), "edges", "[2]");
  CHECK_ERROR(ValueError, ICAR(zeros({0, 2})), "size");
  CHECK_ERROR(DomainError, CAR(path, {1}), "correlation is 1", "ICAR");
  CHECK_ERROR(DomainError, ICAR(path, {.precision = 0}), "precision is 0");
  CHECK_ERROR(ShapeError, CAR(path, {.correlation = 0.5, .loc = zeros({4})}), "loc", "3 regions");
  CHECK_ERROR(ValueError,
              SparseMultivariateNormal(zeros({3}), SparseMatrix::from_dense(tril(ones({3, 3})))),
              "pattern is not symmetric");
  const auto score =
      function([&](const Tensor& rho) { return CAR(path, {rho}).log_prob(ones({3})); });
  CHECK(all(isnan(score(tensor({-inf, -1., 1., 2., not_a_number})))).item<bool>());
  CHECK(near(make_distribution("CAR", {{"edges", path}, {"correlation", 0.5}}).log_prob(ones({3})),
             score(Tensor(0.5))));
}

TEST_CASE("spatial normals: a value whose square overflows has no density") {
  const Tensor x = tensor({1e200, 2e200, 3e200});
  for (const double correlation : {0., 0.5, -0.5}) {
    const CAR with_island(tensor({{0, 1}}), {.correlation = correlation, .size = 3});
    CHECK((with_island.log_prob(x) == -INFINITY).item<bool>());
  }
  const SparseMatrix precision = SparseMatrix::from_dense(4 * eye(3) - 1);
  const Unary density = [&](const Tensor& loc) {
    return SparseMultivariateNormal(loc, precision).log_prob(x);
  };
  CHECK((density(zeros({3})) == -INFINITY).item<bool>());
  CHECK(isnan(function(density)(tensor({0., not_a_number, 0.}))).item<bool>());
}
