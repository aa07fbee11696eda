// What must hold of every distribution, checked on every example.
#include <cmath>
#include <credence/credence.hpp>
#include <set>
#include <tests/distributions/examples.hpp>
#include <tests/support/derivatives.hpp>

namespace {

constexpr std::int64_t draw_count = 10000;
// Some two thousand comparisons at five standard errors raise a false alarm once in a thousand
// seeds.
constexpr double standard_errors = 5;

std::optional<Tensor> offered(const std::function<Tensor()>& method) {
  try {
    return method();
  } catch (const TypeError& error) {
    if (!mentions(error.what(), {"does not offer"})) throw;
    return std::nullopt;
  }
}

// Every deterministic method that `d` offers, at `x`.
TensorMap all_methods(const Distribution& d, const Tensor& x) {
  TensorMap results{{"log_prob", d.log_prob(x)}};
  const auto add = [&](const char* name, const std::function<Tensor()>& method) {
    if (const auto result = offered(method)) results.set(name, *result);
  };
  add("cdf", [&] { return d.cdf(x); });
  add("log_cdf", [&] { return d.log_cdf(x); });
  add("survival", [&] { return d.survival_function(x); });
  add("log_survival", [&] { return d.log_survival_function(x); });
  add("quantile", [&] { return d.quantile(0.37); });
  add("mean", [&] { return d.mean(); });
  add("stddev", [&] { return d.stddev(); });
  add("covariance", [&] { return d.covariance(); });
  add("mode", [&] { return d.mode(); });
  add("entropy", [&] { return d.entropy(); });
  return results;
}

void check_maps(const TensorMap& got, const TensorMap& wanted, Tolerance tolerance) {
  REQUIRE(got.names() == wanted.names());
  for (const auto& entry : got) {
    INFO(entry.first);
    CHECK(near(entry.second, wanted[entry.first], tolerance));
  }
}

// The mean of `values` along their first axis is `wanted`, within Monte Carlo error.
void check_expectation(const char* what, const Tensor& values, const Tensor& wanted) {
  const Tensor error = stddev(values, 0) / sqrt(values.shape(0)) + 1e-9;
  const Tensor scores = (mean(values, 0) - wanted) / error;
  INFO(what << ": " << mean(values, 0) << ", wanted " << wanted);
  CHECK(near(scores, zeros_like(scores), {0, standard_errors}));
}

void for_each_example(const std::function<void(const Example&)>& check_one) {
  for (const Example& example : distribution_examples()) {
    INFO(example.name << " with\n" << example.parameters);
    check_one(example);
  }
}

void for_each_member(const std::function<void(const Distribution&)>& check_one) {
  for_each_example([&](const Example& example) {
    for (const int member : {0, 1}) {
      INFO("member " << member);
      check_one(example.at(example.member(member)));
    }
  });
}

bool is_continuous(const Distribution& d) {
  return !d.support().is_discrete() && d.support().coordinates() != Coordinates::mixed;
}

bool is_scalar(const Distribution& d) { return d.event_shape().ndim() == 0; }

// Importance sampling in free coordinates, from a t distribution that covers the draws.
void check_by_importance(const Distribution& d, const Tensor& draws) {
  const AnyBijector onto = d.support().bijector();
  const Tensor free = onto.inverse(draws);
  const Tensor rows = reshape(free, {draw_count, -1});
  const Tensor centred = rows - mean(rows, 0);
  const MultivariateStudentT proposal(3, mean(rows, 0),
                                      cholesky(matmul(transpose(centred), centred) / draw_count));
  const auto [z, log_q] = proposal.sample_and_log_prob(Key(7), {draw_count});
  const auto [x, log_det] = onto.forward_and_log_det(reshape(z, free.shape()), free.ndim() - 1);
  const Tensor weights = exp(d.log_prob(x) + log_det - log_q);
  check_expectation("total mass", weights, 1);
  for (const int power : {1, 2}) {
    const Tensor by_density = expand_dims(weights, 1) * pow(tanh(z), power);
    check_expectation("draws against density", by_density - pow(tanh(rows), power), 0);
  }
}

}  // namespace

TEST_CASE("distributions: the examples cover the catalogue") {
  std::set<std::string> covered;
  for (const Example& example : distribution_examples()) covered.insert(example.name);
  CHECK(covered == std::set(distribution_names().begin(), distribution_names().end()));
}

TEST_CASE("distributions: a batch behaves as its members do and as under vmap") {
  for_each_example([](const Example& example) {
    const AnyDistribution batch = example.at(example.parameters);
    REQUIRE(batch.batch_shape() == Shape{2});
    const auto [x, log_prob] = batch.sample_and_log_prob(Key(1), {3, 2});
    REQUIRE(x.shape() == Shape{3, 2, 2} + batch.event_shape());
    CHECK(same(x, batch.sample(Key(1), {3, 2})));
    CHECK(near(log_prob, batch.log_prob(x), {1e-10, 1e-10}));
    CHECK(all(isfinite(log_prob)).item<bool>());
    CHECK(batch.log_prob(batch.sample(Key(1), {0})).shape() == Shape{0, 2});
    CHECK(all(isnan(batch.log_prob(x * not_a_number))).item<bool>());

    const auto one = [&](const TensorMap& values, const Tensor& at) {
      return all_methods(example.at(values), at);
    };
    const Tensor at = x[0][0];
    const TensorMap members =
        tree_map([](const Tensor& a, const Tensor& b) { return stack({a, b}); },
                 one(example.member(0), at[0]), one(example.member(1), at[1]));
    check_maps(all_methods(batch, at), members, {1e-12, 1e-13});
    check_maps(vmap(one)(example.parameters, at), members, {1e-12, 1e-13});
    const auto draw = [&](const TensorMap& values) { return example.at(values).sample(Key(2)); };
    CHECK(near(vmap(draw)(example.parameters)[1], draw(example.member(1)), {1e-11, 1e-13}));
  });
}

TEST_CASE("distributions: compiled code agrees and float32 stays float32") {
  for_each_example([](const Example& example) {
    const auto everything = [&](const TensorMap& values, const Tensor& at) {
      const AnyDistribution d = example.at(values);
      TensorMap results = all_methods(d, at);
      results.set("sample", d.sample(Key(3), {5}));
      return results;
    };
    const Tensor x = example.at(example.parameters).sample(Key(1));
    TensorMap wanted = everything(example.parameters, x);
    check_maps(function(everything)(example.parameters, x), wanted, {1e-10, 1e-12});

    const auto single = [](const Tensor& value) { return astype(value, DType::float32); };
    const TensorMap narrow = tree_map(single, example.parameters);
    TensorMap got = everything(narrow, single(x));
    for (const auto& entry : got) CHECK(entry.second.dtype() == DType::float32);
    CHECK(all(isfinite(example.at(narrow).log_prob(got["sample"]))).item<bool>());
    got.erase("sample");
    wanted.erase("sample");
    check_maps(got, wanted, {2e-4, 2e-5});
  });
}

TEST_CASE("distributions: draws follow the cdf and the moments") {
  for_each_member([](const Distribution& d) {
    const Tensor x = d.sample(Key(4), {draw_count});
    const TensorMap methods = all_methods(d, x[0]);
    if (is_scalar(d)) {
      // The inequality of Dvoretzky, Kiefer and Wolfowitz, at a level of 1e-6.
      const Tensor points = slice(sort(x), 0, draw_count, {.step = 100});
      CHECK(near(d.cdf(points), mean(expand_dims(x, 1) <= points, 0),
                 {0, std::sqrt(std::log(2e6) / 2 / draw_count)}));
    }
    if (methods.contains("entropy")) check_expectation("entropy", -d.log_prob(x), d.entropy());
    if (!methods.contains("mean") || !all(isfinite(d.mean())).item<bool>()) return;
    const Tensor offset = x - d.mean();
    if (d.name() == "VonMises") {
      check_expectation("circular mean", sin(offset), 0);
      return check_expectation("circular variance", 1 - cos(offset), d.variance());
    }
    check_expectation("mean", x, d.mean());
    check_expectation("variance", square(offset), d.variance());
    if (methods.contains("covariance")) {
      check_expectation("covariance", outer(offset, offset), d.covariance());
    }
  });
}

TEST_CASE("distributions: densities have mass 1 and peak at the mode") {
  for_each_member([](const Distribution& d) {
    const Tensor x = d.sample(Key(5), {draw_count});
    const auto mode = offered([&] { return d.mode(); });
    // A Dirichlet that is unbounded along a whole face has no mode.
    if (mode && !(d.name() == "Dirichlet" && any(d.parameter("concentration") < 1).item<bool>())) {
      CHECK((d.log_prob(*mode) >= max(d.log_prob(slice(x, 0, 500))) - 1e-12).item<bool>());
    }
    if (!is_continuous(d)) {
      // Every value that is drawn twice is an atom, and is drawn as often as its mass says.
      for (const Tensor& value : unstack(slice(x, 0, 8))) {
        const Tensor hits = all(x == value, Axes::last(value.ndim()));
        const Tensor mass = d.prob(value);
        if (sum(hits).item<int>() < 2) continue;
        CHECK(near(mean(hits), mass,
                   {0, standard_errors * std::sqrt(mass.item<double>() / draw_count)}));
      }
      if (!is_scalar(d) || !d.support().is_integer()) return;
      const Tensor k = arange(-100, 700);
      CHECK(near(cumsum(d.prob(k)), d.cdf(k), {0, 1e-12}));
      CHECK(near(d.cdf(k[-1]), 1, {1e-12}));
    } else if (is_scalar(d)) {
      // The trapezoid rule in free coordinates, whose error at a kink is of the order of 1e-6.
      const Tensor u = linspace(-6, 6, 24001);
      const auto [points, log_det] = d.support().bijector().forward_and_log_det(sinh(3 * u));
      const Tensor terms = exp(d.log_prob(points) + log_det) * 3 * cosh(3 * u) * (u[1] - u[0]);
      CHECK(near(sum(where(isfinite(terms), terms, 0)), 1, {1e-5}));
    } else {
      check_by_importance(d, x);
    }
  });
}

TEST_CASE("distributions: tails and quantiles and densities agree") {
  for_each_member([](const Distribution& d) {
    if (!is_scalar(d)) return;
    const Tensor x = d.sample(Key(6), {30});
    const Tensor p = d.cdf(x);
    CHECK(near(p + d.survival_function(x), ones_like(x)));
    CHECK(near(exp(d.log_cdf(x)), p));
    CHECK(near(exp(d.log_survival_function(x)), d.survival_function(x)));
    CHECK(near(d.cdf(tensor({-inf, inf, not_a_number})), tensor({0., 1., not_a_number})));
    CHECK(near(d.quantile(tensor({-0.1, 1.1, not_a_number})), full({3}, not_a_number)));
    CHECK(near(d.log_prob(tensor({-inf, inf})), full({2}, -inf)));
    // Just below each step of the cdf, the quantile is the point of that step.
    CHECK(near(d.quantile(is_continuous(d) ? p : p - 1e-12), x, {1e-9, 1e-9}));
    if (is_continuous(d)) {
      CHECK(near(grad([&](const Tensor& at) { return sum(d.cdf(at)); })(x), d.prob(x), {1e-10}));
    }
  });
}

TEST_CASE("distributions: derivatives in the parameters") {
  for_each_example([](const Example& example) {
    const TensorMap values = example.member(0);
    const TensorMap change = Example::direction(values);
    const auto moved = [&](const Tensor& t) {
      return example.at(
          tree_map([&](const Tensor& v, const Tensor& dv) { return v + t * dv; }, values, change));
    };
    if (example.name == "Deterministic") return;  // its support moves off the value
    const Tensor x = moved(0).sample(Key(7));
    const auto smooth_methods = [&](const Tensor& t) {
      TensorMap results = all_methods(moved(t), x);
      results.erase("mode");
      std::vector<Tensor> parts;
      for (const auto& entry : results) {
        parts.push_back(flatten(where(isfinite(entry.second), entry.second, 0)));
      }
      return concatenate(parts);
    };
    const Tensor slopes = finite_difference(smooth_methods, 0.0, 1.0);
    CHECK(near(jvp(smooth_methods, 0.0, 1.0).tangent, slopes, {1e-7, 1e-9}));
    const Unary gradient = grad([&](const Tensor& t) { return sum(smooth_methods(t)); });
    CHECK(near(gradient(0.0), sum(slopes), {1e-7, 1e-8}));
    const Unary scored = grad([&](const Tensor& t) {
      return moved(t).log_prob(x) + (is_scalar(moved(t)) ? moved(t).quantile(0.6) : 0);
    });
    CHECK(near(grad(scored)(0.0), finite_difference(scored, 0.0, 1.0), {1e-6, 1e-8}));

    if (!is_continuous(moved(0))) return;
    // A draw's derivative gives that of an expectation, as quantiles or the score function do.
    const auto statistic = [](const Tensor& draws) {
      return sum(reshape(sin(draws), {draw_count, -1}), 1);
    };
    const auto by_draws = [&](const Tensor& t) {
      return statistic(moved(t).sample(Key(8), {draw_count}));
    };
    const Tensor draws = moved(0).sample(Key(9), {draw_count});
    const auto otherwise = [&](const Tensor& t) {
      if (is_scalar(moved(0))) return statistic(moved(t).quantile(moved(0).cdf(draws)));
      return moved(t).log_prob(draws) * (statistic(draws) - mean(statistic(draws)));
    };
    check_expectation("derivative of draws",
                      jvp(by_draws, 0.0, 1.0).tangent - jvp(otherwise, 0.0, 1.0).tangent, 0);
  });
}
