// What must hold of every bijector.
#include <credence/credence.hpp>
#include <credence/stats/catch2.hpp>
#include <set>
#include <tests/support/testing.hpp>

namespace {

struct BijectorExample {
  std::string name;
  Arguments arguments;
  Shape event;
  /// Maps normal draws into the domain.
  AnyBijector into = Identity();
};

std::vector<BijectorExample> bijector_examples() {
  const Tensor matrix = tensor({{1.5, 0.3, -0.4}, {0.7, -2., 0.2}, {-0.6, 0.9, 0.8}});
  const Tensor vector = matrix[1];
  const Tensor order = tensor({2, 0, 1});
  const auto out = [](const Tensor& x) { return Mapped{sinh(x), log(cosh(x))}; };
  const auto back = [](const Tensor& y) { return Mapped{asinh(y), -0.5 * log1p(y * y)}; };
  using List = std::vector<AnyBijector>;
  return {
      {"Ascending", {}, {3}},
      {"Blockwise",
       {{"bijectors", List{Exp(), Ascending(), Tanh()}}, {"block_sizes", Shape{1, 2, 2}}},
       {5}},
      {"Chain", {{"bijectors", List{Softplus(), Reshape({2, 2}, {4}), Cumsum(), Scale(-2)}}}, {4}},
      {"CholeskyOuterProduct", {}, {6}, FillScaleTriL()},
      {"CorrelationCholesky", {}, {6}},
      {"CorrelationOuterProduct", {}, {3}, CorrelationCholesky()},
      {"Cumsum", {}, {3}},
      {"Exp"},
      {"Expm1"},
      {"FillScaleTriL", {}, {6}},
      {"FillTriangular", {}, {6}},
      {"GumbelCDF", {{"loc", -0.5}, {"scale", 2}}},
      {"Householder", {{"reflection_axis", vector}}, {3}},
      {"Identity"},
      {"Inline", {{"forward", out}, {"inverse", back}}},
      {"Invert", {{"bijector", StickBreaking()}}, {3}, SoftmaxCentered()},
      {"Log", {}, {}, Softplus()},
      {"Log1p", {}, {}, Expm1()},
      {"NormalCDF"},
      {"Permute", {{"permutation", order}}, {3}},
      {"Power", {{"power", -1.7}}, {}, Exp()},
      {"RationalQuadraticSpline",
       {{"bin_widths", tensor({1., 0.4, 1.6})},
        {"bin_heights", tensor({0.3, 1.5, 1.2})},
        {"knot_slopes", tensor({0.5, 3.})},
        {"range_min", -1.5}}},
      {"Reciprocal", {}, {}, Exp()},
      {"Reshape", {{"event_shape_out", Shape{6}}, {"event_shape_in", Shape{2, 3}}}, {2, 3}},
      {"Scale", {{"scale", -3}}},
      {"ScaleMatvecDiag", {{"scale_diag", vector}}, {3}},
      {"ScaleMatvecLU", {{"lower_upper", matrix}, {"permutation", order}}, {3}},
      {"ScaleMatvecTriL", {{"scale_tril", tril(matrix)}}, {3}},
      {"Shift", {{"shift", 2}}},
      {"Sigmoid", {{"low", -1}, {"high", 4}}},
      {"SinhArcsinh", {{"skewness", 0.6}, {"tailweight", 1.4}}},
      {"SoftClip", {{"low", -1}, {"high", 2}, {"hinge_softness", 0.7}}},
      {"SoftmaxCentered", {}, {3}},
      {"Softplus"},
      {"Softsign"},
      {"Square", {}, {}, Exp()},
      {"StickBreaking", {}, {3}},
      {"SumToZero", {}, {3}},
      {"Tanh"},
      {"TransformDiagonal", {{"diag_bijector", Softplus()}}, {2, 2}},
      {"Transpose", {{"permutation", order}}, {2, 1, 3}}};
}

}  // namespace

TEST_CASE("bijectors: the examples cover the catalogue") {
  std::set<std::string> covered;
  for (const BijectorExample& example : bijector_examples()) covered.insert(example.name);
  CHECK(covered == std::set(bijector_names().begin(), bijector_names().end()));
}

TEST_CASE("bijectors: inverses and log-determinants and shapes") {
  constexpr Tolerance rounding{1e-10, 1e-11};
  for (const BijectorExample& example : bijector_examples()) {
    INFO(example.name);
    const AnyBijector b = make_bijector(example.name, example.arguments);
    const Tensor z = random_normal(Key(1), Shape{4, 2} + example.event);
    const Tensor x = example.into.forward(z);
    const auto [y, log_det] = b.forward_and_log_det(x);
    REQUIRE(log_det.shape() == Shape{4, 2});
    CHECK(y.shape() == b.forward_shape(x.shape()));
    CHECK(x.shape() == b.inverse_shape(y.shape()));
    const stats::CheckReport report = stats::check_bijector(b, x, {.tolerance = 1e-11});
    CHECK_THAT(report, stats::passes());
    CHECK(report.skipped.empty());
    CHECK(near(b.forward_log_det_jacobian(x, b.min_event_ndims() + 1), sum(log_det, 1), rounding));
    CHECK(b.forward_and_log_det(slice(x, 0, 0)).log_det.shape() == Shape{0, 2});

    const auto round_trip = [&](const Tensor& at) {
      return std::pair(b.forward_and_log_det(at), b.inverse(b.forward(at)));
    };
    const auto [mapped, back] = function(vmap(round_trip))(x);
    CHECK(near(mapped.value, y, rounding));
    CHECK(near(mapped.log_det, log_det, rounding));
    CHECK(near(back, x, rounding));
  }
}

TEST_CASE("bijectors: float32 stays float32") {
  for (const BijectorExample& example : bijector_examples()) {
    INFO(example.name);
    Arguments narrow = example.arguments;
    for (const auto& [name, argument] : example.arguments.entries()) {
      const auto* value = argument.as<Parameter>();
      if (value != nullptr && is_floating(value->read().dtype())) {
        narrow.set(name, astype(value->read(), DType::float32));
      }
    }
    const Tensor x = example.into.forward(random_normal(Key(2), Shape{3} + example.event));
    const Mapped wanted = make_bijector(example.name, example.arguments).forward_and_log_det(x);
    const AnyBijector b = make_bijector(example.name, narrow);
    const Mapped got = b.forward_and_log_det(astype(x, DType::float32));
    for (const Tensor& result : {got.value, got.log_det, b.inverse(got.value)}) {
      CHECK(result.dtype() == DType::float32);
    }
    CHECK(near(got.value, wanted.value, {1e-5, 1e-5}));
    CHECK(near(got.log_det, wanted.log_det, {1e-5, 1e-5}));
  }
}
