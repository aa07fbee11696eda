#include <credence/credence.hpp>
#include <tests/support/derivatives.hpp>

using Arg = const Tensor&;

TEST_CASE("matrix_exp: matches closed forms, entry by entry") {
  for (const double angle : {0., 1e-9, 0.2, 3., 100.}) {
    const double c = std::cos(angle);
    const double s = std::sin(angle);
    CHECK(
        near(matrix_exp(tensor({{0., -angle}, {angle, 0.}})), tensor({{c, -s}, {s, c}}), {1e-13}));
  }
  // Two compartments, whose rates and coupling may be of any size.
  for (const auto& [a, b, coupling] :
       {std::tuple(-1., -3., 1.), {-1e9, -1e-3, 1e9}, {1., -1., 1e12}, {-200., -300., 1.}}) {
    const double across = coupling * (std::exp(a) - std::exp(b)) / (a - b);
    CHECK(near(matrix_exp(tensor({{a, 0.}, {coupling, b}})),
               tensor({{std::exp(a), 0.}, {across, std::exp(b)}}), {1e-12}));
  }
  CHECK(near(matrix_exp(tensor({{0, 6, 0}, {0, 0, 6}, {0, 0, 0}})),
             tensor({{1, 6, 18}, {0, 1, 6}, {0, 0, 1}})));
  // The last of twenty transit compartments, early on.
  const Tensor chain = pad(slice(eye(20), 0, 19), 1, 0) - eye(20);
  CHECK(
      near(matrix_exp(0.01 * chain).at(19, 0), 1e-38 * std::exp(-0.01) / std::tgamma(20), {1e-6}));
  const Tensor draws = Normal(0, 1).sample(Key(1), {20, 20});
  const auto [values, vectors] = eigh(draws + transpose(draws));
  CHECK(near(matrix_exp(draws + transpose(draws)),
             matmul(vectors * exp(values), transpose(vectors)),
             {.absolute = 1e-13 * exp(max(values)).item<double>()}));
  const Tensor single = matrix_exp(tensor({{-2.F}}));
  CHECK(single.dtype() == DType::float32);
  CHECK(near(single, exp(full({1, 1}, -2)), {1e-6}));
  CHECK(matrix_exp(zeros({3, 0, 0})).shape() == Shape{3, 0, 0});
}

TEST_CASE("matrix_exp: has every derivative, and each matrix of a batch has its own scale") {
  const Tensor a = Normal(0, 0.7).sample(Key(2), {3, 3});
  check_transforms(matrix_exp, a);
  CHECK(near(grad([](Arg x) { return trace(matrix_exp(x)); })(a), transpose(matrix_exp(a))));
  CHECK(near(jvp(matrix_exp, zeros({3, 3}), a).tangent, a));
  CHECK(near(matrix_exp(stack({1e-3 * a, 20 * a})),
             stack({matrix_exp(1e-3 * a), matrix_exp(20 * a)})));
}

TEST_CASE("matrix_exp: bad matrices are named") {
  CHECK_ERROR(ShapeError, matrix_exp(ones({2, 3})), "matrix_exp", "[2, 3]", "square");
  CHECK_ERROR(DomainError, function(matrix_exp)(full({2, 2}, inf)), "matrix_exp", "finite");
}
