// Slices of batches, moments through affine maps, and divergences between equivalent forms.
#include <credence/credence.hpp>
#include <tests/distributions/examples.hpp>
#include <tests/support/testing.hpp>

TEST_CASE("slicing: every distribution gives the members that its batch has") {
  for (const Example& example : distribution_examples()) {
    INFO(example.name);
    const AnyDistribution whole = example.at(example.parameters);
    if (whole.batch_shape().ndim() == 0) continue;
    const Tensor x = whole.sample(Key(1), {3});
    const Tensor wanted = whole.log_prob(x);
    const AnyDistribution last = whole.held()[-1];
    CHECK(near(last.log_prob(take(x, 1, 1)), take(wanted, 1, 1), {1e-9}));
    const Tensor order = tensor({1, 0, 1});
    const AnyDistribution some = take(whole, order);
    CHECK(near(some.log_prob(take(x, order, 1)), take(wanted, order, 1), {1e-9}));
    CHECK(all(isfinite(some.log_prob(some.sample(Key(2), {2})))).item<bool>());
  }
}

TEST_CASE("slicing: any axis, with the class and the variables of the whole") {
  const Variable loc(reshape(arange(6.), {2, 3}));
  const Normal whole(loc, tensor({1., 2., 3.}));
  const AnyDistribution part = slice(whole, 1, 3, {.axis = 1});
  CHECK(part.as<Normal>() != nullptr);
  loc.assign_add(10);
  CHECK(near(part.mean(), tensor({{11., 12.}, {14., 15.}})));
  CHECK(near(part[1].stddev(), tensor({2., 3.})));
  CHECK(Independent(whole, 1)[0].event_shape() == Shape{3});
  CHECK_ERROR(ValueError, whole[2], "out of range");
  CHECK_ERROR(ValueError, whole[-3], "-3");
  CHECK_ERROR(ShapeError, Normal(0, 1)[0], "no axis");

  // A bijector's parameters cannot be sliced, so the whole batch runs.
  const Tensor shifts = reshape(arange(6.), {2, 3});
  const TransformedDistribution moved(Exponential(2), Shift(shifts));
  const AnyDistribution repeated = take(moved, tensor({2, 2}), -1);
  CHECK(near(repeated.mean(), tensor({{2.5, 2.5}, {5.5, 5.5}})));
  CHECK(near(repeated.log_prob(3), tensor({{std::log(2) - 2, std::log(2) - 2}, {-inf, -inf}})));
  CHECK(near(repeated.quantile(repeated.cdf(6)), full({2, 2}, 6), {1e-10}));
  CHECK(near(repeated.support().bijector().forward(zeros({2, 2})), tensor({{3., 3.}, {6., 6.}})));
  const Tensor draws = slice(moved, 1, 2)[0].sample(Key(1), {4000});
  CHECK(near(mean(draws, 0), tensor({3.5, 4.5, 5.5}), {0, 4 * 0.5 / std::sqrt(4000)}));
  const Tensor filled = slice(moved, 1, 2).sample_to_fill(Key(1), {2, 3});
  CHECK(all(filled[0] != filled[1]).item<bool>());
  const Tensor twins = repeated.sample(Key(1));
  CHECK(twins[0][0].item<double>() != twins[0][1].item<double>());
  const auto traced = function([&](const Tensor& i) { return take(moved, i, 1).log_prob(6); });
  CHECK(near(traced(tensor({1, 0})), take(moved.log_prob(6), tensor({1, 0}), 1)));

  const Flow flow = flows::maf(Key(1), {.features = 2, .context = 1, .layers = 1, .hidden = {4}});
  for (const Variable& each : flow.trainable_variables()) each.assign_add(0.2);
  CHECK(near(flow.given(tensor({{1.}, {2.}}))[1].log_prob(ones({2})),
             flow.given(tensor({2.})).log_prob(ones({2}))));
}

TEST_CASE("moments pass through affine bijectors, and through no others") {
  const TransformedDistribution line(Gamma(3, 2),
                                     Chain({Shift(1), Invert(Scale(tensor({-0.5, 0.25})))}));
  CHECK(near(line.mean(), tensor({-2., 7.})));
  CHECK(near(line.variance(), tensor({3., 12.})));
  CHECK(near(line.mode(), tensor({-1., 5.})));
  CHECK(near(line.entropy(), Gamma(3, 2).entropy() + log(tensor({2., 4.}))));
  CHECK(near(TransformedDistribution(Poisson(2), Scale(3)).variance(), 18));

  const Tensor root = tensor({{2., 0.}, {-1., 3.}});
  const Tensor covariance = tensor({{1., 0.5}, {0.5, 2.}});
  const TransformedDistribution mixed(
      MultivariateNormal(ones({2}), covariance),
      Chain({Permute(tensor({1, 0})), ScaleMatvecTriL(stack({root, 2 * root}))}));
  const Tensor wanted = flip(flip(matmul(root, matmul(covariance, transpose(root))), 0), 1);
  CHECK(near(mixed.covariance(), stack({wanted, 4 * wanted})));
  CHECK(near(mixed.variance()[0], diagonal(wanted)));

  CHECK_ERROR(TypeError, TransformedDistribution(Normal(0, 1), Exp()).mean(), "affine");
  CHECK_ERROR(TypeError, TransformedDistribution(VonMises(0, 1), Scale(2)).mean(), "affine");
  const auto stairs = [](const Tensor& x) { return Mapped{x + floor(x), 0}; };
  CHECK_ERROR(TypeError, TransformedDistribution(Normal(0, 1), Inline(stairs, stairs)).mean(),
              "affine");
}

TEST_CASE("kl_divergence: all forms of a normal agree") {
  const auto forms = [](const Tensor& loc, double scale) -> std::vector<AnyDistribution> {
    const Sample unit(Normal(0, 1), 2);
    const Tensor root = scale * eye(2);
    return {MultivariateNormal(loc, matmul(root, root)),
            MultivariateNormalDiag(loc, full({2}, scale)), Independent(Normal(loc, scale), 1),
            TransformedDistribution(unit, Chain({Shift(loc), Scale(-scale)})),
            TransformedDistribution(
                unit, Chain({Shift(loc), Householder(tensor({1., 2.})), ScaleMatvecTriL(root)}))};
  };
  const Tensor a = tensor({{1., 2.}, {0., 0.}, {3., 1.}});
  const Tensor b = tensor({0.5, -1.});
  const Tensor wanted = sum(kl_divergence(Normal(a, 2), Normal(b, 3)), -1);
  for (const AnyDistribution& p : forms(a, 2)) {
    for (const AnyDistribution& q : forms(b, 3)) {
      INFO(p.name() << " to " << q.name());
      CHECK(near(kl_divergence(p, q), wanted, {1e-12}));
    }
  }
  CHECK(near(
      kl_divergence(Sample(Normal(tensor({1., 2.}), 1), 3), Independent(Normal(zeros({3}), 1), 1)),
      tensor({1.5, 6.})));
  CHECK(near(kl_divergence(TransformedDistribution(Normal(0, 1), Shift(2)), Normal(0, 1)), 2));
}

TEST_CASE("kl_divergence: through groupings and a shared bijector") {
  const Tensor rates = reshape(arange(1., 7.), {2, 3});
  const Tensor wanted = sum(kl_divergence(Gamma(2, rates), Gamma(3, 1)));
  CHECK(near(
      kl_divergence(Independent(Independent(Gamma(2, rates), 1), 1), Sample(Gamma(3, 1), {2, 3})),
      wanted));
  const auto mapped = [](const AnyDistribution& base, double shift) {
    return TransformedDistribution(base, Chain({Softplus(), Shift(tensor({shift}))}));
  };
  CHECK(near(kl_divergence(mapped(Laplace(0, 1), 1), mapped(Laplace(1, 2), 1)),
             kl_divergence(Laplace(0, ones({1})), Laplace(1, 2))));
  CHECK_ERROR(TypeError, kl_divergence(mapped(Laplace(0, 1), 1), mapped(Laplace(1, 2), 2)),
              "no closed form");
  const Flow flow = flows::maf(Key(1), {.features = 2, .layers = 1, .hidden = {4}});
  const Flow wider(Sample(Normal(0, 2), 2), flow.bijector());
  CHECK(near(kl_divergence(flow, wider), 2 * kl_divergence(Normal(0, 1), Normal(0, 2))));
  CHECK_ERROR(TypeError,
              kl_divergence(flow, flows::maf(Key(1), {.features = 2, .layers = 1, .hidden = {4}})),
              "no closed form");
}
