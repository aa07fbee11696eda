#include <credence/credence.hpp>
#include <tests/support/derivatives.hpp>

namespace {

// Collects warnings for as long as it lives.
class ProcessWarnings {
 public:
  ProcessWarnings()
      : before_(set_log_sink([this](LogKind kind, std::string_view message) {
          if (kind == LogKind::warning) text += message;
        })) {}
  ~ProcessWarnings() { set_log_sink(before_); }
  ProcessWarnings(const ProcessWarnings&) = delete;
  ProcessWarnings& operator=(const ProcessWarnings&) = delete;

  std::string text;

 private:
  LogSink before_;
};

Tensor times_transpose(const Tensor& x) { return matmul(x, matrix_transpose(x)); }

}  // namespace

TEST_CASE("kernels: the rational quadratic and a length scale for each feature") {
  const Tensor a = tensor({{0., 0.}, {1., 2.}});
  CHECK(near(Kernel::rational_quadratic(2, 0.5, 3).matrix(a, a).at(0, 1),
             4 * std::pow(13.0 / 3, -3)));
  CHECK(near(Kernel::rational_quadratic(2, 1.5, 1e15).matrix(a, a),
             Kernel::squared_exponential(2, 1.5).matrix(a, a)));
  const Kernel each =
      Kernel::squared_exponential().with_length_scales(tensor({{1., 2.}, {2., 1.}}));
  CHECK(near(each.matrix(a, a).at(tensor({0, 1}), 0, 1), exp(tensor({-1., -2.125}))));
  const Kernel mixed = each * Kernel::linear(1, tensor({{1.}, {2.}, {3.}}));
  CHECK(near(mixed.variances(a), diagonal(mixed.matrix(a, a))));
  CHECK(Kernel::matern(1.5).with_length_scales(Variable(ones({2}))).variables().size() == 1);
  CHECK_ERROR(ShapeError, each.matrix(ones({2, 3}), ones({2, 3})), "length_scales", "3 features");
  CHECK_ERROR(DomainError, each.with_length_scales(tensor({1., 0.})), "length_scales[1] is 0");
  CHECK_ERROR(DomainError, Kernel::rational_quadratic(1, 1, -1), "scale_mixture is -1");
}

TEST_CASE("HilbertBasis: the features have the kernel's covariance") {
  const ProcessWarnings warnings;
  const auto check_basis = [](const Kernel& kernel, const Tensor& points,
                              const HilbertOptions& options, double tolerance) {
    const HilbertBasis basis(points, options);
    const Tensor features = basis.features(kernel, points);
    CHECK(near(times_transpose(features), kernel.matrix(points, points), {0, tolerance}));
    const Tensor weights = random_normal(Key(1), {basis.size(kernel)});
    CHECK(near(basis.values(kernel, points, weights), matvec(features, weights), {0, 1e-12}));
  };
  // Each tolerance is a little over the variance beyond the last frequency or the boundary.
  const Tensor line = linspace(1000, 1002, 9);
  check_basis(Kernel::squared_exponential(tensor({1.5, 1.}), 0.3), line, {60, 3}, 1e-12);
  check_basis(Kernel::matern(0.5, 1, 0.3), line, {4000, 3}, 2e-3);
  check_basis(Kernel::matern(1.5, 1, 0.3), line, {1000, 3}, 1e-6);
  check_basis(Kernel::matern(2.5, 1, 0.3), line, {500, 4}, 1e-7);
  check_basis(Kernel::rational_quadratic(1, 0.3, 8), line, {400, 8}, 1e-12);
  check_basis(Kernel::rational_quadratic(1, 0.1, 0.4), line, {4000, 50}, 1e-2);
  check_basis(Kernel::periodic(1.5, 0.8, 0.7), line, {.size = 41}, 1e-11);
  check_basis(Kernel::periodic(1, 2, 0.7) + Kernel::squared_exponential(1, 0.3) +
                  Kernel::squared_exponential(0.5, 0.5),
              line, {60, 3}, 1e-11);
  const Tensor plane = random_uniform(Key(1), {9, 2}) * tensor({1., 10.});
  const Tensor scales = tensor({0.25, 2.});
  for (const Kernel& kernel : {Kernel::squared_exponential(), Kernel::periodic(1, 1.5, 2)}) {
    check_basis(kernel.with_length_scales(scales), plane, {.boundary = 4, .sizes = {35, 45}}, 1e-8);
  }
  check_basis(Kernel::matern(2.5).with_length_scales(scales), plane, {90, 4}, 1e-4);
  check_basis(Kernel::rational_quadratic(1, 1, 20).with_length_scales(scales), plane, {40, 4},
              1e-6);
  CHECK(warnings.text.empty());
}

TEST_CASE("HilbertBasis: compiled values at many points are those of the features") {
  const ProcessWarnings warnings;
  const Tensor points = linspace(-1, 3, 2000);
  const Kernel kernel = Kernel::matern(0.5, 1, 0.1);
  for (const std::int64_t size : {1, 2, 16, 40, 127}) {
    const HilbertBasis basis(points, {.size = size, .boundary = 1.1});
    const Tensor weights = random_normal(Key(1), {2, size});
    const auto values = function([&](const Tensor& w) { return basis.values(kernel, points, w); },
                                 {.backend = Backend::interpreter});
    CHECK(near(values(weights), matvec(basis.features(kernel, points), weights), {0, 1e-12}));
  }
}

TEST_CASE("HilbertBasis: derivatives in the kernel and the points") {
  const ProcessWarnings warnings;
  const Tensor points = linspace(-1, 1, 4);
  const HilbertBasis basis(points, {.size = 9});
  const Tensor weights = random_normal(Key(1), {18});
  check_transforms(
      [&](const Tensor& p) {
        const Kernel kernel = Kernel::rational_quadratic(p[0], p[1], p[2]) +
                              Kernel::matern(1.5, 1, p[1]) + Kernel::periodic(p[0], p[2], 9 * p[1]);
        return basis.values(kernel, points * p[0], weights) / 4;
      },
      tensor({0.8, 0.6, 1.5}));
  // Most of these coefficients underflow.
  const Unary total = [&](const Tensor& scale) {
    const Kernel kernel = Kernel::squared_exponential(1, scale) + Kernel::periodic(1, scale, 1);
    return sum(HilbertBasis(points, {.size = 401}).features(kernel, points));
  };
  CHECK(near(grad(total)(Tensor(3.0)), finite_difference(total, 3.0, 1.0), {1e-8}));
}

TEST_CASE("HilbertBasis: it warns of a length scale that it cannot represent") {
  const Tensor x = linspace(-1, 1, 100);
  const auto warnings_for = [&](const Kernel& kernel) {
    const ProcessWarnings warnings;
    HilbertBasis(x, {.size = 11}).features(kernel, x);
    return warnings.text;
  };
  CHECK(warnings_for(Kernel::squared_exponential(1, 0.5)).empty());
  CHECK(mentions(warnings_for(Kernel::squared_exponential(1, 0.1)), {"too small", "size from 11"}));
  CHECK(mentions(warnings_for(Kernel::periodic(1, 0.1, 1)), {"too small"}));
  CHECK(
      mentions(warnings_for(Kernel::squared_exponential(1, 2)), {"too narrow", "boundary from 2"}));

  const TensorMap data{{"x", x}, {"y", sin(12 * x) + 0.3 * random_normal(Key(1), x.shape())}};
  const auto model_of = [](std::int64_t size) {
    return [size](Model& m, const TensorMap& given) {
      const Kernel kernel = Kernel::squared_exponential(1, m.sample("scale", LogNormal(-2, 0.3)));
      const HilbertBasis basis(given["x"], {.size = size, .boundary = 1.3});
      const Tensor f = basis.values(kernel, given["x"], m.sample("z", Normal(0, 1), {size}));
      m.observe("y", Normal(f, 0.3), given["y"]);
    };
  };
  ProcessWarnings warnings;
  const NutsOptions brief{.chains = 1, .warmup = 200, .draws = 200};
  nuts(model_of(25), data, brief);
  CHECK(warnings.text.find("HilbertBasis") == std::string::npos);
  const Fit coarse = nuts(model_of(6), data, brief);
  CHECK(mentions(std::exchange(warnings.text, ""), {"HilbertBasis is too small"}));
  CHECK(mentions(to_string(coarse.summary()), {"HilbertBasis is too small"}));
  find_map(model_of(6), data);
  CHECK(mentions(warnings.text, {"HilbertBasis is too small"}));
}

TEST_CASE("HilbertBasis: it warns of a new point that the boundary pulls to 0") {
  const Tensor x = stack({linspace(0, 10, 5), linspace(-1, 1, 5)}, 1);
  const Kernel kernel = Kernel::squared_exponential().with_length_scales(tensor({2., 0.3}));
  const auto warnings_at = [&](const Tensor& points) {
    const ProcessWarnings warnings;
    HilbertBasis(x).features(kernel, points);
    return warnings.text;
  };
  CHECK(warnings_at(x).empty());
  CHECK(warnings_at(zeros({0, 2})).empty());
  CHECK(warnings_at(tensor({{12., -1.5}})).empty());
  const Tensor far = tensor({{5., 0.}, {14., 0.}});
  CHECK(mentions(warnings_at(far), {"too near the edge", "61%"}));
  CHECK(mentions(warnings_at(tensor({{5., -1.9}})), {"too near the edge"}));
  const ProcessWarnings quiet;
  CHECK(near(1 - sum(square(HilbertBasis(x).features(kernel, far)[1])), std::exp(-0.5), {1e-6}));
}

TEST_CASE("kernels: Matern's correlation is 0 at any great distance") {
  const Tensor x = tensor({0., 1.});
  const Unary total = [&](const Tensor& scale) {
    return sum(
        Kernel::matern(2.5, 1, scale).matrix(astype(x, scale.dtype()), astype(x, scale.dtype())));
  };
  for (const Tensor& scale : {full({}, 1e-200), full({}, 1e-25, DType::float32)}) {
    CHECK(near(total(scale), 2));
    CHECK(near(function(total)(scale), 2));
  }
  CHECK(all(isnan(Kernel::matern(2.5).matrix(x * not_a_number, x))).item<bool>());
}

TEST_CASE("KroneckerNormal: the factors may have any units") {
  const Tensor x = random_normal(Key(1), {4});
  const auto density = [&](double first, double second) -> Unary {
    return [=](const Tensor& p) {
      const double unit = std::sqrt(first) * std::sqrt(second);
      const KroneckerNormal normal(zeros({4}), {first * (eye(2) + p[0]), second * (eye(2) + p[1])});
      return normal.log_prob(unit * x) + 4 * std::log(unit);
    };
  };
  const Tensor p = tensor({0.3, 0.5});
  for (const auto& [first, second] : {std::pair(1e200, 1e-200), {1e-180, 1.}}) {
    CHECK(near(density(first, second)(p), density(1, 1)(p), {1e-12}));
    CHECK(near(grad(density(first, second))(p), grad(density(1, 1))(p), {1e-10}));
  }
}

TEST_CASE("HilbertBasis: bad input is named") {
  const Tensor x = linspace(-1, 1, 5);
  const Kernel kernel = Kernel::squared_exponential(1, 0.5);
  CHECK_ERROR(ValueError, HilbertBasis(x, {.size = 0}), "sizes are 0");
  CHECK_ERROR(ValueError, HilbertBasis(ones({5, 9})), "million");
  CHECK_ERROR(ValueError, HilbertBasis(x, {.boundary = 1}), "boundary is 1");
  CHECK_ERROR(DomainError, HilbertBasis(ones({5})), "range of feature[0] is 0");
  CHECK_ERROR(DomainError, HilbertBasis(x).features(kernel, tensor({0., 2.5})), "is 2.5", "box");
  CHECK_ERROR(ShapeError, HilbertBasis(x).features(kernel, ones({5, 2})), "1 features");
  CHECK_ERROR(ShapeError, HilbertBasis(x).values(kernel, x, x), "weights", "32");
  CHECK_ERROR(TypeError, HilbertBasis(x).features(kernel * kernel, x), "sum of those");
}

TEST_CASE("KroneckerNormal: it matches the dense normal where eigenvalues tie") {
  const Tensor times = linspace(0, 1, 12);
  const Tensor x = random_normal(Key(1), {2, 72});
  // The first factor is singular to rounding, and each of the others has equal eigenvalues.
  const auto factors_at = [&](const Tensor& p) {
    return std::vector<Tensor>{Kernel::squared_exponential(1, p[0]).matrix(times, times),
                               eye(3) + p[1], eye(2) + p[2] * tensor({{0.3, 1.}, {1., 0.}})};
  };
  const auto structured = [&](const Tensor& p) {
    const std::vector<Tensor> f = factors_at(p);
    return KroneckerNormal(p[1] * x[0], {f[0], f[1], f[2]}, {.noise_variance = p[3]});
  };
  const auto dense = [&](const Tensor& p) {
    const std::vector<Tensor> f = factors_at(p);
    return MultivariateNormal(p[1] * x[0], kron(kron(f[0], f[1]), f[2]) + p[3] * eye(72));
  };
  const Tensor p = tensor({1., 0.4, 0., 0.7});
  CHECK(near(structured(p).log_prob(x), dense(p).log_prob(x), {1e-12}));
  CHECK(near(structured(p).entropy(), dense(p).entropy(), {1e-12}));
  CHECK(near(structured(p).covariance(), dense(p).covariance(), {1e-12}));
  CHECK(all(isfinite(structured(p).sample(Key(1)))).item<bool>());
  const Unary score = [&](const Tensor& at) { return sum(structured(at).log_prob(x)) / 200; };
  const Unary wanted = [&](const Tensor& at) { return sum(dense(at).log_prob(x)) / 200; };
  CHECK(near(grad(score)(p), grad(wanted)(p), {1e-10}));
  CHECK(near(hessian(score)(p), hessian(wanted)(p), {1e-9, 1e-13}));
  check_transforms(score, p);
  CHECK_ERROR(GraphError, jvp(hessian(score), p, p), "third derivative");

  CHECK_ERROR(DomainError, structured(tensor({1., 0., 0., 0.})).log_prob(x), "noise_variance");
  CHECK_ERROR(DomainError, structured(tensor({1., 0., 2., 1.})), "factors[2]", "semidefinite");
  CHECK_ERROR(ShapeError, KroneckerNormal(zeros({5}), {eye(2), eye(3)}), "loc", "[6]");
  CHECK_ERROR(ValueError, KroneckerNormal(zeros({1}), {}), "one factor");
}

TEST_CASE("InducingPointProcess: it matches its dense formulas and bounds the exact process") {
  const Tensor x = linspace(0, 3, 15);
  const Tensor y = sin(2 * x);
  const Tensor inducing = tensor({0.2, 1.4, 2.5});
  const Tensor fresh = tensor({0.7, 3.5});
  const Kernel kernel = Kernel::matern(2.5, 1.2, 0.8);
  const auto trend = [](const Tensor& points) { return 0.1 * sum(points, -1); };
  const auto explained = [&](const Tensor& a, const Tensor& b) {
    return matmul(kernel.matrix(a, inducing),
                  solve(kernel.matrix(inducing, inducing), kernel.matrix(inducing, b)));
  };
  const Tensor rest = diagonal(kernel.matrix(x, x) - explained(x, x));
  const Tolerance jitter{1e-6};
  for (const InducingMethod method : {InducingMethod::fitc, InducingMethod::dtc}) {
    const InducingPointProcess process(kernel, x, inducing, {0.1, method, trend});
    const Tensor covariance =
        explained(x, x) + diag(0.1 + rest * (method == InducingMethod::fitc ? 1 : 0));
    CHECK(near(process.log_prob(y), MultivariateNormal(0.1 * x, covariance).log_prob(y), jitter));
    CHECK(near(
        process.lower_bound(y),
        MultivariateNormal(0.1 * x, explained(x, x) + 0.1 * eye(15)).log_prob(y) - sum(rest) / 0.2,
        jitter));
    const Tensor gains = transpose(solve(covariance, explained(x, fresh)));
    const LowRankMultivariateNormal posterior = process.conditioned_on(y, fresh, 0.3);
    CHECK(near(posterior.mean(), 0.1 * fresh + matvec(gains, y - 0.1 * x), jitter));
    CHECK(near(posterior.variance(), 1.44 + 0.3 - diagonal(matmul(gains, explained(x, fresh))),
               jitter));
  }
  const Tensor exact = GaussianProcess(kernel, x, {.noise_variance = 0.1}).log_prob(y);
  CHECK((InducingPointProcess(kernel, x, inducing, {0.1}).lower_bound(y) < exact).item<bool>());
  CHECK(near(InducingPointProcess(kernel, x, repeat(x, 2), {0.1}).lower_bound(y), exact, jitter));
  check_transforms(
      [&](const Tensor& p) {
        const InducingPointProcess process(Kernel::squared_exponential(1, p[2]), x, p, {p[1]});
        return stack({process.log_prob(y), process.lower_bound(y)}) / 20;
      },
      tensor({2.5, 1.4, 0.7}));

  // No matrix of points by points would fit in memory.
  const Tensor many = linspace(0, 3, 200'000);
  CHECK(isfinite(InducingPointProcess(kernel, many, inducing, {0.1}).log_prob(many)).item<bool>());
  CHECK_ERROR(DomainError, InducingPointProcess(kernel, x, inducing, {0}), "noise_variance is 0");
  CHECK_ERROR(ShapeError, InducingPointProcess(kernel, x, ones({3, 2}), {1}), "features");
}

TEST_CASE("large processes: a sampler finds the exact posterior of a length scale") {
  const Tensor x = linspace(0, 2, 5);
  const Tensor y = sin(linspace(0, 4, 10));
  const auto on_grid = [&](const Tensor& scale) {
    const Tensor factor = Kernel::squared_exponential(1, scale).matrix(x, x);
    return KroneckerNormal(0 * y, {eye(2), factor}, {.noise_variance = 0.2});
  };
  const auto through_points = [&](const Tensor& scale) {
    return InducingPointProcess(Kernel::squared_exponential(1, scale), linspace(0, 2, 10), x,
                                {0.2});
  };
  const Fit fit = nuts(
      [&](Model& m) {
        const Tensor scale = m.sample("scale", Uniform(0.2, 2));
        m.observe("a", on_grid(scale), y);
        m.observe("b", through_points(scale), y);
      },
      {.chains = 2, .warmup = 300, .draws = 500});
  const Tensor grid = 0.2 + (arange(200) + 0.5) * (1.8 / 200);
  const Tensor weights = softmax(on_grid(grid).log_prob(y) + through_points(grid).log_prob(y));
  const SummaryRow row = fit.summary()["scale"];
  CHECK(near(row.mean, sum(grid * weights), {0, 5 * row.mcse}));
}
