#include <credence/credence.hpp>
#include <credence/inference/samplers/mass_matrix.hpp>
#include <tests/support/draws.hpp>

TEST_CASE("mass matrix: its two products are transposes, with the diagonal that it reports") {
  for (const auto& [size, rank] : {std::pair(5, 0), {5, 3}, {41, 1}, {41, 6}, {41, 7}}) {
    CAPTURE(size, rank);
    const Tensor basis = slice(transpose(qr(random_normal(Key(1), {size, size})).q), 0, rank);
    const Tensor stretches = exp(random_normal(Key(2), {rank}));
    const Tensor scales = exp(random_normal(Key(3), {size}));
    const Tensor widening = linspace(1, 2, size);
    const auto vector = [](const Tensor& x) -> detail::Vector {
      return Eigen::Map<const detail::Vector>(x.data<double>().data(), x.size());
    };
    detail::MassMatrix metric(size);
    metric.scales().head(size) = vector(scales);
    metric.set_low_rank({vector(basis).reshaped(size, rank), vector(stretches)});
    metric.widen(vector(widening));
    const Tensor map =
        scale_rows(scales, eye(size) + matmul(transpose(basis) * (stretches - 1), basis)) *
        widening;

    const Tensor x = random_normal(Key(4), {size});
    const detail::Vector padded = vector(pad(x, 0, metric.scales().size() - size));
    detail::Vector out = padded;
    const auto result = [&] { return tensor(std::vector(out.begin(), out.begin() + x.size())); };
    metric.drift(0.5, padded.data(), padded.data(), out.data());
    CHECK(near(result(), x + 0.5 * matvec(map, x), {0, 1e-12}));
    metric.whiten_gradient(padded.data(), out.data());
    CHECK(near(result(), matvec(transpose(map), x), {0, 1e-12}));
    out = metric.inverse_mass();
    CHECK(near(result(), sum(square(map), 1), {1e-12}));
  }
}

TEST_CASE("mass matrix: the default keeps the few directions that pay") {
  const Tensor thin = 2 * random_normal(Key(1), {3, 200});
  const auto ridges = [&](Model& m) {
    m.observe("y", Normal(matvec(thin, m.sample("x", Normal(0, 1), {200})), 1), zeros({3}));
  };
  const Fit fit = nuts(ridges, {.chains = 1, .draws = 100, .seed = 1});
  CHECK(fit.run().chains[0].metric_rank >= 3);
  CHECK(fit.run().chains[0].metric_rank <= 20);
  CHECK(mean(fit.run().statistics["leapfrog_steps"]).item<double>() < 20);
}
