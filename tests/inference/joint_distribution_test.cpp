#include <credence/credence.hpp>
#include <tests/support/testing.hpp>

TEST_CASE("JointDistribution: batches of draws and densities, with derivatives") {
  const Variable centre(1.0);
  const Tensor seen = tensor({0.5, not_a_number, 2.});
  const JointDistribution joint([&](Model& m) {
    const Tensor mu = m.sample("mu", Normal(centre, 2));
    const Tensor k = m.sample("k", Bernoulli(0.25));
    m.record("twice", 2 * mu);
    m.observe("y", Normal(mu + k, 1), seen, {.mask = !isnan(seen)});
  });
  const TensorMap draws = joint.sample(Key(1), {40, 100});
  CHECK(draws["y"].shape() == Shape{40, 100, 3});
  CHECK(near(mean(draws["y"]), 1.25, {0, 4 * std::sqrt(4.6 / 4000)}));
  const auto likelihood = [&](const Tensor& y) {
    const Normal each(expand_dims(draws["mu"] + draws["k"], -1), 1);
    return sum(where(isnan(seen), 0, each.log_prob(y)), -1);
  };
  const Tensor prior = Normal(1, 2).log_prob(draws["mu"]) + Bernoulli(0.25).log_prob(draws["k"]);
  CHECK(near(joint.log_prob(draws), prior + likelihood(draws["y"]), {1e-12}));
  CHECK(near(joint.log_prob_parts({{"mu", draws["mu"]}, {"k", draws["k"]}})["y"], likelihood(seen),
             {1e-12}));
  CHECK(joint.log_prob({{"mu", ones({5, 1})}, {"k", ones({3})}}).shape() == Shape{5, 3});
  CHECK(near(joint.log_prob({{"mu", 0}, {"k", 2}}), -inf));
  const auto slope = function([&](const Key& key) {
    GradientTape tape;
    return tape.gradient(mean(joint.sample(key, {7})["twice"]), centre);
  });
  CHECK(near(slope(Key(2)), 2));
  CHECK_ERROR(ValueError, joint.log_prob({{"mu", 0}}), "'k'");
  CHECK_ERROR(ValueError, joint.log_prob({{"nu", 0}}), "'nu'");
  CHECK_ERROR(ShapeError, joint.log_prob({{"mu", 0}, {"k", 0}, {"y", ones({2})}}), "[2]", "[3]");
}

TEST_CASE("JointDistribution: a restriction is kept to, and a factor is refused") {
  const JointDistribution half(
      [](Model& m) { m.sample("x", Normal(0, 1), {.support = Support::positive()}); });
  const Tensor x = half.sample(Key(1), {2, 1000})["x"];
  CHECK(min(x).item<double>() > 0);
  CHECK(near(mean(x), HalfNormal(1).mean(), {0, 4 * 0.61 / std::sqrt(2000)}));
  CHECK(near(half.log_prob({{"x", tensor({-1., 1.})}}), stack({-inf, Normal(0, 1).log_prob(1)})));
  const JointDistribution nested(
      [](Model& m) { m.sample("z", Normal(0, m.sample("s", HalfNormal(1)))); });
  CHECK(near(nested.log_prob({{"s", tensor({-1.})}, {"z", 0.5}}), tensor({-inf})));
  const JointDistribution tilted([](Model& m) { m.factor("tilt", m.sample("x", Normal(0, 1))); });
  CHECK_ERROR(ValueError, tilted.sample(Key(1)), "tilt");
}
