// Hidden Markov models against sums over every path, and against a recursion in logarithms.
#include <credence/credence.hpp>
#include <credence/distributions/time_series/scaled_forward.hpp>
#include <tests/support/derivatives.hpp>
#include <tests/support/files.hpp>
#include <tests/support/testing.hpp>

namespace {

// Three states with Poisson counts, whose transitions and rates differ at each of six steps.
struct SmallChain {
  Tensor first = tensor({0.5, 0.3, 0.2});
  Tensor moves = softmax(random_normal(Key(1), {6, 3, 3}));
  Tensor rates = exp(random_normal(Key(2), {6, 3}));

  HiddenMarkovModel model(std::int64_t steps) const {
    return {Categorical(first), by_step(Categorical(moves)), by_step(Poisson(rates)), steps};
  }

  static Tensor paths(std::int64_t steps) {
    const Tensor places = astype(round(pow(3.0, flip(arange(steps)))), DType::int64);
    return remainder(floor_divide(expand_dims(arange(3 * places[0]), 1), places), 3);
  }

  // Of each path together with `y`, in which NaN is a gap.
  Tensor joint(const Tensor& y) const {
    const Tensor all_paths = paths(y.size());
    Tensor total = first[take(all_paths, 0, 1)];
    for (std::int64_t t = 0; t < y.size(); ++t) {
      const Tensor state = take(all_paths, t, 1);
      if (t > 0) total *= flatten(moves[t - 1])[3 * take(all_paths, t - 1, 1) + state];
      if (!isnan(y[t]).item<bool>()) total *= Poisson(rates[t][state]).prob(y[t]);
    }
    return total;
  }

  Tensor marginals(const Tensor& y) const {
    const Tensor weights = joint(y);
    return sum(reshape(weights, {-1, 1, 1}) * one_hot(paths(y.size()), 3), 0) / sum(weights);
  }
};

Tensor counts_with_gaps() { return tensor({2., not_a_number, 0., 1.}); }

// `log_moves` has a row for each step.
Tensor forward_in_logs(const Tensor& log_first, const Tensor& log_moves, const Tensor& emissions) {
  const auto step = [](const Tensor& before, const std::pair<Tensor, Tensor>& row) {
    const Tensor joint = before + row.second;
    return std::pair(logsumexp(expand_dims(joint, 1) + row.first, 0), logsumexp(joint));
  };
  return scan(step, log_first, std::pair(log_moves, emissions)).outputs[-1];
}

}  // namespace

TEST_CASE("hidden Markov model: gaps, steps that vary and forecasts, against every path") {
  const SmallChain chain;
  const Tensor y = counts_with_gaps();
  const Tensor next = tensor({1., 3.});
  const auto results = [&](const Tensor& x) {
    const HiddenMarkovModel model = chain.model(4).observed_where(!isnan(x));
    const HiddenMarkovModel future = model.forecast(x, 2);
    return std::tuple(model.prob(x), model.filter(x), model.posterior_marginals(x),
                      model.posterior_mode(x), future.prob(next), future.mean());
  };
  const Tensor unseen = pad(y, 0, 2, {.value = not_a_number});
  const Tensor ahead = sum(chain.joint(concatenate({y, next}))) / sum(chain.joint(y));
  for (const auto& [mass, filtered, marginals, mode, future_mass, future_mean] :
       {results(y), function(results)(y)}) {
    CHECK(near(mass, sum(chain.joint(y))));
    CHECK(near(filtered[2], chain.marginals(slice(y, 0, 3))[2]));
    CHECK(near(marginals, chain.marginals(y)));
    CHECK(same(mode, SmallChain::paths(4)[argmax(chain.joint(y))]));
    CHECK(near(future_mass, ahead));
    CHECK(near(future_mean, slice(vecdot(chain.marginals(unseen), chain.rates), 4, 6)));
  }
  const HiddenMarkovModel model = chain.model(4).observed_where(!isnan(y));
  const HiddenMarkovModel one = model.forecast(y, 1);
  CHECK(near(one.prob(tensor({1})) * one.forecast(tensor({1}), 1).prob(tensor({3})), ahead));
  CHECK(near(model.log_prob(where(y == 0, -1, y)), -inf));
  CHECK(near(model.log_prob(where(y == 0, not_a_number, y)), not_a_number));
}

TEST_CASE("hidden Markov model: derivatives with gaps, against every path") {
  const Tensor y = counts_with_gaps();
  const auto bent = [](const Tensor& t) {
    SmallChain chain;
    chain.moves = softmax(t[0] * log(chain.moves));
    chain.rates = pow(chain.rates, t[1]);
    return chain;
  };
  const Unary by_recursion = [&](const Tensor& t) {
    const HiddenMarkovModel model = bent(t).model(4).observed_where(!isnan(y));
    return model.log_prob(y) + model.forecast(y, 1).log_prob(tensor({2}));
  };
  const Unary by_paths = [&](const Tensor& t) {
    return log(sum(bent(t).joint(pad(y, 0, 1, {.value = 2}))));
  };
  const Tensor at = tensor({0.9, 1.2});
  CHECK(near(function(grad(by_recursion))(at), grad(by_paths)(at), {1e-11}));
  CHECK(near(hessian(by_recursion)(at), hessian(by_paths)(at), {1e-10}));
  CHECK(near(vmap(grad(by_recursion))(stack({at, -at}))[1], grad(by_paths)(-at), {1e-11}));
}

TEST_CASE("hidden Markov model: drawn paths and forecasts have their probabilities") {
  constexpr std::int64_t count = 20000;
  const SmallChain chain;
  const Tensor y = counts_with_gaps();
  const HiddenMarkovModel model = chain.model(4).observed_where(!isnan(y));
  const auto check_share = [&](const Tensor& hits, const Tensor& p) {
    CHECK(
        all(abs(mean(hits, 0) - p) < 4.5 * sqrt(p * (1 - p) / count) + (2.0 / count)).item<bool>());
  };
  const Tensor paths =
      function([&](const Key& key) { return model.sample_states(key, y, {count}); })(Key(1));
  check_share(one_hot(sum(paths * tensor({27, 9, 3, 1}), 1), 81),
              chain.joint(y) / sum(chain.joint(y)));
  const HiddenMarkovModel future = model.forecast(y, 2);
  const Tensor outcomes = tensor({{0., 0.}, {1., 0.}, {0., 2.}, {1., 1.}});
  check_share(all(future.sample(Key(2), {count, 1}) == outcomes, -1), future.prob(outcomes));
}

TEST_CASE("hidden Markov model: series of unequal length are each as if alone") {
  const SmallChain chain;
  const Tensor lengths = tensor({4, 1, 3});
  const Tensor y =
      where(arange(4) < expand_dims(lengths, 1), Poisson(2).sample(Key(1), {3, 4}), not_a_number);
  const auto constant = [&](std::int64_t steps) {
    return HiddenMarkovModel(Categorical(chain.first), Categorical(chain.moves[0]),
                             Poisson(chain.rates[0]), steps);
  };
  for (const bool varies : {true, false}) {
    const auto of_length = [&](std::int64_t steps) {
      return varies ? chain.model(steps) : constant(steps);
    };
    const HiddenMarkovModel model = of_length(4).with_lengths(lengths);
    const HiddenMarkovModel future = model.forecast(y, 2);
    const Tensor drawn = model.sample_states(Key(2), y, {2000});
    for (int i = 0; i < 3; ++i) {
      const auto length = lengths[i].item<std::int64_t>();
      const HiddenMarkovModel alone = of_length(length);
      const Tensor own = slice(y[i], 0, length);
      const Tensor held = minimum(arange(4), length - 1);
      const Tensor marginals = alone.posterior_marginals(own)[held];
      CHECK(near(model.log_prob(y)[i], alone.log_prob(own)));
      CHECK(near(model.posterior_marginals(y)[i], marginals));
      CHECK(same(model.posterior_mode(y)[i], alone.posterior_mode(own)[held]));
      CHECK(near(mean(one_hot(take(drawn, i, 1), 3), 0), marginals,
                 {0, 4.5 * std::sqrt(0.25 / 2000)}));
      CHECK(near(future.log_prob(tensor({1, 0}))[i],
                 alone.forecast(own, 2).log_prob(tensor({1, 0}))));
      CHECK(near(future.variance()[i], alone.forecast(own, 2).variance(), {1e-12}));
    }
  }
}

TEST_CASE("hidden Markov model: a series without steps is forecast by the prior") {
  const Tensor y = tensor({0.5, -1., 2.});
  const Tensor next = tensor({0.2, 1.});
  for (const bool varies : {true, false}) {
    // One move has a probability of 0, and a derivative.
    const auto chain = [&](const Tensor& p, std::int64_t steps) {
      const Tensor rows = stack({stack({1 - p[1], p[1]}), stack({p[0], 1 - p[0]})});
      const Categorical first(stack({p[0], 1 - p[0]}));
      if (!varies) return HiddenMarkovModel(first, Categorical(rows), Normal(p, 1), steps);
      return HiddenMarkovModel(first,
                               by_step(Categorical(tile(stack({rows, flip(rows, 0)}), {2, 1, 1}))),
                               by_step(Normal(p * expand_dims(arange(5), 1), 1)), steps);
    };
    const Unary padded = [&](const Tensor& p) {
      return chain(p, 3).with_lengths(tensor({0, 2})).forecast(y, 2).log_prob(next);
    };
    const Unary alone = [&](const Tensor& p) {
      return stack(
          {chain(p, 2).log_prob(next), chain(p, 2).forecast(slice(y, 0, 2), 2).log_prob(next)});
    };
    const Tensor p = tensor({0.3, 0.});
    CHECK(near(padded(p), alone(p), {1e-12}));
    CHECK(near(jacobian(padded)(p), jacobian(alone)(p), {1e-10}));
    const HiddenMarkovModel empty = chain(p, 3).with_lengths(0);
    CHECK(near(empty.log_prob(y), 0, {0, 1e-15}));
    CHECK(near(empty.posterior_marginals(y), tile(tensor({0.3, 0.7}), {3, 1}), {1e-12}));
    CHECK(same(empty.posterior_mode(y), tensor({1, 1, 1})));
  }
}

TEST_CASE("hidden Markov model: long series, against a recursion in logarithms") {
  for (const auto& [states, steps] :
       {std::pair<std::int64_t, std::int64_t>(2, 37), {2, 300}, {3, 64}, {5, 40}}) {
    for (const double sharpness : {1.0, 300.0}) {
      INFO(states << " states, " << steps << " steps, sharpness " << sharpness);
      const Tensor y = 3 * random_normal(Key(1), {steps});
      const Tensor mask = remainder(arange(steps), 7) != 3;
      const Tensor shifts = random_normal(Key(2), {steps, 1, states});
      const std::int64_t length = steps - 2;
      const auto emitter = [&](const Tensor& p) { return Normal(p[0], 1 / sharpness); };
      const Unary scaled = [&, rows = steps](const Tensor& p) {
        return HiddenMarkovModel(Categorical::from_logits(p[1]),
                                 by_step(Categorical::from_logits(sharpness * p + shifts)),
                                 emitter(p), rows)
            .observed_where(mask)
            .with_lengths(length)
            .log_prob(y);
      };
      const Unary in_logs = [&](const Tensor& p) {
        const Tensor each = where(expand_dims(mask, 1), emitter(p).log_prob(expand_dims(y, 1)), 0);
        return forward_in_logs(log_softmax(p[1]),
                               slice(log_softmax(sharpness * p + shifts), 0, length),
                               slice(each, 0, length));
      };
      const Tensor p = random_normal(Key(3), {states, states});
      CHECK(near(scaled(p), in_logs(p), {1e-12}));
      CHECK(near(grad(scaled)(p), grad(in_logs)(p), {1e-7, 1e-7}));
    }
  }
}

TEST_CASE("hidden Markov model: forbidden moves are quick until an underflow matters") {
  const Tensor first = tensor({1., 0.});
  const Tensor moves = tensor({{0.9, 0.1}, {0., 1.}});
  const Normal emitter(tensor({0., 10.}), 1);
  const auto check_series = [&](const Tensor& y, bool is_quick) {
    const Tensor each = emitter.log_prob(expand_dims(y, 1));
    CHECK(detail::scaled_forward(first, {moves, 2}, std::nullopt, [&] {
            return detail::Mass{each};
          }).is_exact.item<bool>() == is_quick);
    const auto log_prob = [&](const Tensor& p) {
      return HiddenMarkovModel(Categorical(first), Categorical(p), emitter, y.size()).log_prob(y);
    };
    CHECK(near(function(log_prob)(moves),
               forward_in_logs(log(first), broadcast_to(log(moves), {y.size(), 2, 2}), each)));
  };
  // The first state underflows in both, and in the second it must come back.
  check_series(where(arange(100) < 20, 0.0, 10.0), true);
  check_series(where(arange(100) < 20, 10.0, 0.0), false);

  const HiddenMarkovModel stuck(Categorical(tensor({0.5, 0.5})), Categorical(eye(2)), emitter, 20);
  CHECK(near(stuck.forecast(zeros({20}), 30).log_prob(full({30}, 10)),
             30 * emitter.log_prob(10)[1] - 1000, {1e-12}));
}

TEST_CASE("hidden Markov model: a switching regression, against statsmodels") {
  const TensorMap table = read_json(reference_file("time_series.json"));
  const Tensor& y = table["regime_y"];
  const Tensor x = expand_dims(table["regime_x"], 1);
  const Tensor p = reshape(table["regime_point"], {5, 2});
  // Its row t leads into step t.
  const Tensor to_first = sigmoid(p[0] + p[1] * slice(x, 1, y.size()));
  const Categorical first(table["regime_first"]);
  const HiddenMarkovModel model(first, by_step(Categorical(stack({to_first, 1 - to_first}, -1))),
                                by_step(Normal(p[2] + p[3] * x, sqrt(p[4]))), y.size());
  CHECK(near(model.log_prob(y), table["regime_log_prob"], {1e-12}));
  CHECK(near(take(model.filter(y), 0, 1), table["regime_filtered"], {1e-11}));
  CHECK(near(take(model.posterior_marginals(y), 0, 1), table["regime_smoothed"], {1e-11}));
}

TEST_CASE("hidden Markov model: a model observes vectors with gaps") {
  const Tensor y =
      where(expand_dims(arange(5), 1) == 2, not_a_number, exp(random_normal(Key(1), {5, 2})));
  const Tensor mask = all(!isnan(y), -1);
  const auto chain = [](const Tensor& loc) {
    return HiddenMarkovModel(Categorical(tensor({0.4, 0.6})), Categorical(full({2, 2}, 0.5)),
                             Independent(LogNormal(loc * tensor({{1., 2.}, {0., -1.}}), 1), 1), 5);
  };
  const auto model = [&](Model& m) {
    m.observe("y", chain(m.parameter("loc")), y, {.mask = mask});
  };
  const Unary wanted = [&](const Tensor& loc) {
    return chain(loc).observed_where(mask).log_prob(y);
  };
  std::vector<double> gradient(1);
  CHECK(near(compile(model).log_density()(std::vector{0.3}, gradient), wanted(0.3)));
  CHECK(near(gradient[0], finite_difference(wanted, 0.3, 1.0), {1e-9}));

  CHECK_ERROR(ShapeError, chain(0).observed_where(!isnan(y)), "[5, 2]", "all(mask, -1)");
  CHECK_ERROR(DomainError, chain(0).with_lengths(4).filter(y), "observations[2, 0] is nan");
  CHECK_ERROR(DomainError, compile([&](Model& m) {
                m.observe("y", chain(m.parameter("loc")).with_lengths(4), y);
              }),
              "'y'[2, 0] is nan", "in a gap");
  CHECK_ERROR(ShapeError, SmallChain().model(7), "observation_distribution", "needs 7");
  CHECK_ERROR(ShapeError, SmallChain().model(5).forecast(zeros({5}), 2), "forecast of 2");
  CHECK_ERROR(ShapeError,
              HiddenMarkovModel(Categorical(tensor({0.4, 0.6})), by_step(Categorical(eye(2))),
                                Poisson(ones({2})), 3),
              "transition_distribution", "the steps and the 2 states");
}
