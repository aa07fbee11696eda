// What must hold of every distribution, checked on every example.
#include <cmath>
#include <credence/credence.hpp>
#include <credence/stats/catch2.hpp>
#include <set>
#include <tests/distributions/examples.hpp>
#include <tests/support/derivatives.hpp>

namespace {

constexpr std::int64_t draw_count = 10000;
// A hundred comparisons at five standard errors raise a false alarm once in 17,000 seeds.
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

TEST_CASE("distributions: each passes check_distribution") {
  for_each_example([](const Example& example) {
    const auto family = [&](const TensorMap& values) { return example.at(values); };
    const stats::CheckOptions options{.false_alarm_rate = 1e-5, .draws = 2 * draw_count};
    const stats::CheckReport report =
        stats::check_distribution(family(example.member(0)), Key(4), options);
    CHECK_THAT(report, stats::passes());
    CHECK(std::ranges::count(report.checked, "density") == 1);
    CHECK_THAT(stats::check_distribution(family(example.member(1)), Key(5), options),
               stats::passes());
  });
}

TEST_CASE("distributions: masses sum to the cdf") {
  for_each_member([](const Distribution& d) {
    if (!is_scalar(d) || !d.support().is_integer()) return;
    const Tensor k = arange(-100, 700);
    CHECK(near(cumsum(d.prob(k)), d.cdf(k), {0, 1e-12}));
    CHECK(near(d.cdf(k[-1]), 1, {1e-12}));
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
