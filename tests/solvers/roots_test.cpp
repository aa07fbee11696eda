#include <credence/credence.hpp>
#include <numbers>
#include <tests/support/derivatives.hpp>

using Arg = const Tensor&;

TEST_CASE("find_root: scalars are found from poor guesses, at any scale") {
  const auto cubic = [](Arg x) { return x * x * x - 8; };
  for (const double guess : {1., 0., -50., 1e6}) CHECK(near(find_root(cubic, guess), 2));
  CHECK(near(find_root([](Arg x) { return atan(x - 3); }, 100), 3));
  CHECK(near(find_root([](Arg x) { return log(x) + 5; }, 10), std::exp(-5)));
  CHECK(near(find_root([](Arg x) { return exp(x) - 1e20; }, 0), std::log(1e20)));
  CHECK(near(find_root([](Arg x) { return x * x - 1e-40; }, 1), 1e-20));
  CHECK(near(find_root([](Arg x) { return 1e-30 * (x - 1e30); }, 1), 1e30));
  CHECK(near(find_root([](Arg x) { return x * x * x - 2 * x + 2; }, 0), -1.7692923542386314));
  CHECK(near(find_root([](Arg x) { return sin(x + std::numbers::pi); }, 0.3), 0,
             {.absolute = 1e-12}));
  CHECK(near(find_root([](Arg x) { return square(x - 1); }, 3), 1, {1e-7}));
  const Tensor single = find_root([](Arg x) { return x * x - 2; }, ones({}, DType::float32));
  CHECK(single.dtype() == DType::float32);
  CHECK(near(single, std::numbers::sqrt2, {1e-6}));
}

TEST_CASE("find_root: a bracket chooses the root, and tells one from a pole or a jump") {
  CHECK(near(find_root([](Arg x) { return sin(x); }, Bracket{7, 5}), 2 * std::numbers::pi));
  CHECK(near(find_root([](Arg x) { return log(x) - 3; }, Bracket{0, 1e300}), std::exp(3)));
  CHECK(near(find_root([](Arg x) { return x - 1; }, Bracket{1, 4}), 1));
  CHECK(near(find_root([](Arg x) { return x * x * x; }, Bracket{-1, 2}), 0, {.absolute = 1e-12}));
  CHECK(near(find_root([](Arg x) { return sign(x - 1) * sqrt(abs(x - 1)); }, Bracket{0, 3}), 1,
             {1e-7}));
  CHECK_ERROR(DomainError, find_root([](Arg x) { return tan(x); }, Bracket{1, 2}), "1.5707",
              "no root");
  CHECK_ERROR(DomainError, find_root([](Arg x) { return floor(x) - 0.5; }, Bracket{0, 3}),
              "no root");
  CHECK_ERROR(DomainError, find_root([](Arg x) { return x; }, Bracket{1, 2}), "opposite sign");
}

TEST_CASE("find_root: a short step down a steep exponential is not taken for a root") {
  const auto steep = [](Arg x) { return exp(1e9 * (x - 1)) - 2; };
  const double root = 1 + 1e-9 * std::numbers::ln2;
  for (const double guess : {1 + 1e-7, 1 + 3e-7}) {
    CHECK(near(find_root(steep, guess), root, {1e-10}));
  }
  CHECK(near(find_root(steep, Bracket{1, 1 + 4e-7}), root, {1e-10}));
  for (const Bracket& wide : {Bracket{0, 1}, Bracket{1e-300, 1e300}}) {
    CHECK(near(find_root([](Arg x) { return log(x) + 200; }, wide), std::exp(-200), {1e-12}));
  }
}

TEST_CASE("find_root: hard systems of More, Garbow and Hillstrom") {
  const auto rosenbrock = [](Arg x) { return stack({10 * (x[1] - x[0] * x[0]), 1 - x[0]}); };
  CHECK(near(find_root(rosenbrock, tensor({-120., 100.})), ones({2})));
  const auto badly_scaled = [](Arg x) {
    return stack({1e4 * x[0] * x[1] - 1, exp(-x[0]) + exp(-x[1]) - 1.0001});
  };
  CHECK(near(find_root(badly_scaled, tensor({0., 1.})), tensor({1.0981593297e-5, 9.1061467399}),
             {1e-9}));
  const auto singular = [](Arg x) {
    return stack({x[0] + 10 * x[1], x[2] - x[3], square(x[1] - 2 * x[2]), square(x[0] - x[3])});
  };
  CHECK(near(find_root(singular, tensor({3., -1., 0., 1.})), zeros({4}), {.absolute = 1e-9}));
  const auto broyden = [](Arg x) {
    return (3 - 2 * x) * x - pad(slice(x, 0, 29), 1, 0) - 2 * pad(slice(x, 1, 30), 0, 1) + 1;
  };
  CHECK(near(broyden(find_root(broyden, -ones({30}))), zeros({30}), {.absolute = 1e-14}));
  const auto circle = [](Arg x) { return stack({sum(x * x) - 2, x[0] - x[1]}); };
  CHECK(near(abs(find_root(circle, zeros({2}))), ones({2})));
}

TEST_CASE("find_root: has every derivative") {
  const auto cube_root = [](Arg a) { return find_root([&](Arg x) { return x * x * x - a; }, a); };
  CHECK(near(hessian(cube_root)(8.), -1. / 144));
  const auto kepler = [](Arg p) {
    return find_root([&](Arg x) { return x - p[0] * sin(x) - p[1]; }, Bracket{0, 4});
  };
  check_transforms(kepler, tensor({0.6, 1.1}));
  const auto coupled = [](Arg p) {
    return find_root([&](Arg x) { return x + p * tanh(flip(x)) - square(p) - 1; }, zeros({3}));
  };
  check_transforms(coupled, tensor({0.3, 0.5, -0.4}));
}

TEST_CASE("find_root: failures are named, and a sampler rejects them") {
  const auto root_of = [](Arg a) { return find_root([&](Arg x) { return x * x - a; }, 1.0); };
  CHECK_ERROR(DomainError, function(root_of)(-1.), "find_root", "No root was found");
  const auto fails = [](const Unary& f, Arg guess) {
    return throws<DomainError>([&] { find_root(f, guess, {.max_iterations = 30}); }, {"No root"});
  };
  CHECK(fails([](Arg x) { return exp(-x); }, 1));
  CHECK(fails([](Arg x) { return sqrt(abs(x)) + 1; }, 1e-40));
  CHECK(fails([](Arg x) { return 1 / (x - 1); }, 2));
  CHECK(fails([](Arg x) { return stack({sum(x) - 1, sum(x) - 2}); }, zeros({2})));
  CHECK_ERROR(DomainError, find_root(root_of, inf), "the guess", "finite");
  CHECK_ERROR(ShapeError, find_root([](Arg x) { return sum(x); }, ones({2})), "[2]", "[]");
  CHECK_ERROR(ShapeError, find_root(root_of, Bracket{zeros({2}), 1}), "bracket", "vmap");
  CHECK_ERROR(ValueError, find_root(root_of, 1, {.rtol = -1}), "rtol is -1");
  if (!has_native_backend()) return;
  const auto model = [&](Model& m) { m.factor("f", -root_of(m.sample("a", Normal(1, 1)))); };
  const Fit fit = nuts(model, {.chains = 1, .warmup = 100, .draws = 100, .progress = false});
  CHECK(min(fit["a"]).item<double>() > 0);
}
