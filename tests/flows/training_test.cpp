// What training offers beyond maximum likelihood on a tensor.
#include <algorithm>
#include <credence/credence.hpp>
#include <credence/flows/training/assignment.hpp>
#include <numbers>
#include <numeric>
#include <tests/support/draws.hpp>
#include <tests/support/files.hpp>
#include <tests/support/testing.hpp>

using namespace credence::flows;

namespace {

Flow tiny_flow(std::int64_t features, std::int64_t context = 0) {
  return maf(Key(1), {.features = features, .context = context, .layers = 1, .hidden = {4}});
}

bool have_same_weights(const Flow& a, const Flow& b) {
  return std::ranges::equal(a.variables(), b.variables(), [](const Variable& x, const Variable& y) {
    return static_cast<bool>(same(x, y));
  });
}

}  // namespace

TEST_CASE("flows::fit: weights tilt the data, and rows of weight 0 do not count") {
  if (!runs_natively()) return;
  const Tensor x = concatenate({random_normal(Key(1), {6000, 1}), full({3000, 1}, not_a_number)});
  const Flow flow = tiny_flow(1);
  fit(flow, x,
      {.epochs = 15,
       .learning_rate = 0.02,
       .weights = flatten(where(x < 1e6, 1e-9 * exp(x / 2), 0))});
  const Tensor draws = flow.sample(Key(2), {20'000});
  CHECK(near(stack({mean(draws), stddev(draws)}), tensor({0.5, 1.}), {0, 0.07}));
  CHECK_ERROR(DomainError, fit(flow, x, {.weights = -ones({9000})}), "weights[0]", "negative");
  CHECK_ERROR(ShapeError, fit(flow, x, {.weights = ones({3})}), "[3]", "9000");
  CHECK_ERROR(ValueError, fit(flow, x, {.weights = zeros({9000})}), "weight 0");
}

TEST_CASE("flows::fit: a few heavy rows count in full, and too few are warned of") {
  if (!runs_natively()) return;
  const Listener log;
  const Tensor is_heavy = arange(2000) < 10;
  const Tensor x = random_normal(Key(1), {2000, 1}) + expand_dims(10. * is_heavy, 1);
  const Tensor weights = where(is_heavy, 199. / 3, 1.);
  const Tensor centre = sum(weights * flatten(x)) / sum(weights);
  const Tensor spread = sqrt(sum(weights * square(flatten(x) - centre)) / sum(weights));
  for (const std::uint64_t seed : {1, 2, 3}) {
    const Flow flow = tiny_flow(1);
    fit(flow, x, {.epochs = 10, .seed = seed, .progress = false, .weights = weights});
    const Tensor draws = flow.sample(Key(2), {20'000});
    CHECK(near(stack({mean(draws), stddev(draws)}), stack({centre, spread}), {0.15}));
  }
  CHECK(log.warnings.empty());
  fit(tiny_flow(1), x, {.epochs = 1, .weights = where(is_heavy, 1e6, 1.)});
  CHECK(mentions(log.warnings, {"effective sample size of only 10"}));
}

TEST_CASE("flows::fit: a dataset gives what its tensors give, and a long one is streamed") {
  if (!runs_natively()) return;
  const Tensor x = random_normal(Key(1), {300, 3});
  const std::vector<Tensor> each = unstack(x, 1);
  const Dataset rows =
      Dataset::from_tensors({{"b", each[0]}, {"a", each[1]}, {"c", each[2]}, {"w", exp(each[2])}});
  const Flow from_tensors = tiny_flow(2, 1);
  fit(from_tensors, slice(x, 0, 2, {.axis = 1}), slice(x, 2, 3, {.axis = 1}),
      {.epochs = 2, .batch_size = 50, .weights = exp(each[2])});
  const Flow from_dataset = tiny_flow(2, 1);
  fit(from_dataset, rows.batch(7), {{"b", "a"}, {"c"}, "w"}, {.epochs = 2, .batch_size = 50});
  CHECK(have_same_weights(from_tensors, from_dataset));
  CHECK_ERROR(ValueError, fit(tiny_flow(1), rows.repeat(), {.data = {"a"}}), "no end");
  CHECK_ERROR(ValueError, fit(tiny_flow(1), rows, {.data = {"z"}}), "'z'");

  const Flow flow = tiny_flow(1);
  const Tensor sorted = 50 + sort(random_normal(Key(2), {140'000}));
  const History history = fit(flow, Dataset::from_tensors({{"x", sorted}}).shuffle(Key(3)),
                              {.data = {"x"}}, {.epochs = 2, .batch_size = 1000});
  CHECK(near(history.validation_loss.back(), Normal(0, 1).entropy(),
             {0, 4 * std::sqrt(0.5 / 14'000)}));
}

TEST_CASE("flows::fit: a run that is stopped and resumed ends as an unbroken one") {
  if (!runs_natively()) return;
  const ScratchFolder folder;
  const Tensor x = round(5 * exp(random_normal(Key(1), {400, 2})));
  FitOptions options{.epochs = 6, .batch_size = 40, .dequantize = 1, .averaging = 0.9};
  const Flow unbroken = tiny_flow(2);
  const History wanted = fit(unbroken, x, options);

  options.checkpoint = folder.path() + "/run.safetensors";
  options.on_epoch = [](const History& history) { return history.training_loss.size() < 2; };
  CHECK(fit(tiny_flow(2), x, options).stopped_early);
  int epochs_seen = 0;
  options.on_epoch = [&](const History&) { ++epochs_seen; };
  const Flow resumed = tiny_flow(2);
  const History history = fit(resumed, x, options);
  CHECK(epochs_seen == 4);
  CHECK(history.training_loss == wanted.training_loss);
  CHECK(history.validation_loss == wanted.validation_loss);
  CHECK(have_same_weights(resumed, unbroken));

  const std::string before = folder.read("run.safetensors");
  CHECK_ERROR(ValueError, fit(resumed, x + 1, options), "its rows");
  CHECK_ERROR(ValueError, fit(iaf(Key(1), {.features = 2, .layers = 1, .hidden = {8}}), x, options),
              "its architecture");
  options.seed = 1;
  CHECK_ERROR(ValueError, fit(resumed, x, options), "its seed");
  CHECK(folder.read("run.safetensors") == before);
  CHECK(have_same_weights(resumed, unbroken));
  unbroken.save(options.checkpoint);
  CHECK_ERROR(IoError, fit(resumed, x, options), "not a checkpoint");
}

TEST_CASE("flows::fit: a loss of one's own, and the average of the weights") {
  // The loss has the slope -1 in the extra variable, which so counts the steps.
  const Variable extra(0.0);
  const Flow flow = tiny_flow(1);
  FitOptions options{.epochs = 1,
                     .batch_size = 2,
                     .optimizer = SGD(1.0),
                     .validation_fraction = 0,
                     .loss = [&](const Minibatch&) { return -extra.read(); },
                     .also_train = {extra},
                     .averaging = 0.15};
  fit(flow, ones({6, 1}), options);
  double average = 0;
  for (const double step : {1., 2., 3.}) {
    average += std::max(0.85, 9 / (9 + step)) * (step - average);
  }
  CHECK(near(extra, average));

  options.loss = [&](const Minibatch& batch) {
    return -sum(batch.data, 1) * sqrt(extra - 6) * 0 - extra;
  };
  options.averaging = 0;
  CHECK_ERROR(DomainError, fit(flow, ones({6, 1}), options), "step 1", "last good weights");
  CHECK(near(extra, average));
  options.loss = [](const Minibatch& batch) { return batch.data; };
  CHECK_ERROR(ShapeError, fit(flow, ones({6, 1}), options), "[2, 1]");
}

TEST_CASE("flows: the mass of a cell, and a fit to counts") {
  const Tensor tenths = arange(-500, 500) / 10.;
  CHECK(near(quantize(tenths, 0.1), tenths));
  CHECK(near(quantize(tensor({0.9, 1., 4.5}), 2, 1), tensor({-1., 1., 3.})));
  const Flow standard(Shape{2}, Identity());
  const auto [value, error] =
      log_mass(standard, tensor({1., 0.5}), Key(1), {.width = tensor({0.5, 0.}), .draws = 400});
  CHECK(near(value, log(ndtr(1.5) - ndtr(1)) + Normal(0, 1).log_prob(0.5),
             {0, 4 * error.item<double>()}));
  CHECK(error.item<double>() < 0.02);
  const Tensor x = tensor({{-2., 0.3}, {3., 7.1}});
  CHECK(same(quantize(dequantize(x, Key(2), tensor({1, 0})), tensor({1, 0})), x));
  if (!has_native_backend()) return;
  const Poisson counts(3);
  const Flow flow = nsf(Key(3), {.features = 1, .layers = 2, .hidden = {4}});
  fit(flow, counts.sample(Key(4), {5000, 1}),
      {.epochs = 30, .learning_rate = 0.02, .dequantize = 1});
  const Tensor values = arange(6.);
  CHECK(near(exp(log_mass(flow, expand_dims(values, 1), Key(5)).value), counts.prob(values),
             {0, 0.025}));
}

TEST_CASE("flows: an embedding learns with the flow, in any units, and is saved with it") {
  if (!runs_natively()) return;
  const Tensor theta = random_normal(Key(1), {4000, 1});
  const Tensor sets = 1000 + 50 * (expand_dims(theta, 1) + random_normal(Key(2), {4000, 3, 1}));
  const Flow flow =
      with_embedding(maf(Key(3), {.features = 1, .context = 2, .layers = 1, .hidden = {8}}),
                     nn::SetEncoder(Key(4), 1, 2, {.hidden = {8}, .pooled = 4}));
  const Tensor seen = full({3, 1}, 1050);
  const Flow early = flow.given(seen);
  fit(flow, theta, sets, {.epochs = 25, .batch_size = 100, .learning_rate = 0.01});
  const Tensor draws = early.sample(Key(5), {4000});
  CHECK(near(stack({mean(draws), stddev(draws)}), tensor({0.75, 0.5}), {0, 0.08}));
  CHECK_ERROR(ShapeError, with_embedding(tiny_flow(1, 3), nn::MLP(Key(), 5, 2)), "size 3");
  CHECK_ERROR(ValueError, with_embedding(tiny_flow(1), nn::MLP(Key(), 5, 2)), "no context");
  CHECK_ERROR(ValueError, with_embedding(tiny_flow(1, 2), [](const Tensor& c) { return c; }),
              "context_shape");
  CHECK_ERROR(ShapeError, flow.given(ones({3})), "[3]");
}

TEST_CASE("flows: a network that is not registered opens with load_weights alone") {
  const auto make = [](const Key& key) {
    const nn::Embedding table(key, 5, 2);
    const Flow inner = tiny_flow(1, 2);
    for (const Variable& each : inner.trainable_variables()) each.assign_add(0.3);
    return with_embedding(inner, [table](const Tensor& tokens) { return mean(table(tokens), 1); },
                          {{3}, false});
  };
  const ScratchFolder folder;
  const std::string path = folder.path() + "/flow";
  const Flow flow = make(Key(1));
  std::string warning;
  const LogSink usual = set_log_sink([&](LogKind, std::string_view text) { warning = text; });
  flow.save(path);
  set_log_sink(usual);
  CHECK(mentions(warning, {"register_network"}));
  CHECK_ERROR(IoError, Flow::load(path), "register_network");
  const Flow other = make(Key(2));
  const auto density = [](const Flow& of) {
    return of.given(tensor({4, 0, 1, 1})).log_prob(ones({1}));
  };
  CHECK_FALSE(same(density(other), density(flow)));
  other.load_weights(path);
  CHECK(same(density(other), density(flow)));
}

TEST_CASE("flow matching: either pairing, a bounded flow, and a context") {
  if (!runs_natively()) return;
  const Tensor c = random_normal(Key(1), {6000, 1});
  const Tensor x = 3 + c + 0.5 * random_normal(Key(2), {6000, 1});
  const ContinuousOptions field{.features = 1, .context = 1, .hidden = {16}};
  const FitOptions options{.epochs = 25, .batch_size = 64, .learning_rate = 0.02};
  const Flow free = cnf(Key(3), field);
  const Flow positive = free.with_bijector(Chain({Exp(), free.bijector()}));
  fit_by_matching(positive, exp(x), c, options);
  const Tensor draws = log(positive.given(ones({1})).sample(Key(4), {2000}));
  CHECK(near(stack({mean(draws), stddev(draws)}), tensor({4., 0.5}), {0, 0.07}));

  const MultivariateNormal target(zeros({2}), tensor({{1., 0.9}, {0.9, 1.}}));
  const Flow flow = cnf(Key(5), {.features = 2, .hidden = {16}});
  FitOptions paired = options;
  paired.pairing = Pairing::transport;
  const History history = fit_by_matching(flow, target.sample(Key(6), {3000}), paired);
  const Tensor test = target.sample(Key(7), {1000});
  CHECK(mean(target.log_prob(test) - flow.log_prob(test)).item<double>() < 0.05);
  CHECK(history.validation_loss.back() < 0.3);  // independent pairs leave more than 1
  CHECK_ERROR(ValueError, fit_by_matching(free, x, c, paired), "bias");
  CHECK_ERROR(ValueError, fit_by_matching(tiny_flow(1), x), "0 Continuous layers");
}

TEST_CASE("cheapest_assignment agrees with trying every pairing") {
  for (int seed = 0; seed < 20; ++seed) {
    const Tensor costs = round(3 * random_normal(Key(seed), {6, 6}));
    const std::vector<double> entries = costs.to_vector<double>();
    const auto total = [&](const std::vector<int>& columns) {
      double sum = 0;
      for (int row = 0; row < 6; ++row) sum += entries[(6 * row) + columns[row]];
      return sum;
    };
    std::vector<int> columns(6);
    std::iota(columns.begin(), columns.end(), 0);
    const std::vector<int> found = credence::detail::cheapest_assignment(costs).to_vector<int>();
    CHECK(std::ranges::is_permutation(found, columns));
    double least = total(columns);
    while (std::ranges::next_permutation(columns).found) least = std::min(least, total(columns));
    CHECK(total(found) == least);
  }
}

TEST_CASE("flows: a field of one's own, and the estimate of its divergence") {
  const Tensor rates = tensor({{0.5, 1.}, {-2., 0.25}});
  const Flow flow = cnf([&](const Tensor& t, const Tensor& z) { return 2 * t * matmul(z, rates); },
                        {.features = 2, .rtol = 1e-9, .atol = 1e-9});
  const Tensor x = tensor({0.3, -1.});
  const Tensor wanted = sum(Normal(0, 1).log_prob(matvec(transpose(matrix_exp(-rates)), x))) - 0.75;
  CHECK(near(flow.log_prob(x), wanted, {1e-7}));
  const Tensor errors = estimate_log_prob(flow, broadcast_to(x, {400, 2}), Key(1)) - wanted;
  CHECK(near(abs(errors), ones({400}),
             {1e-6}));  // the sum of the two other entries, with either sign
  CHECK(near(mean(errors), 0, {0, 4 / std::sqrt(400)}));
  CHECK_ERROR(ShapeError, cnf([](const Tensor& t, const Tensor&) { return t; }, {.features = 2}),
              "[3, 1]");
}

TEST_CASE("flows: the density of angles is periodic and continuous") {
  using std::numbers::pi;
  const Flow flow = ncsf(Key(1), {.features = 2, .layers = 2, .hidden = {8}});
  for (const Variable& each : flow.trainable_variables()) {
    each.assign_add(0.5 * random_normal(Key(2), each.shape()));
  }
  CHECK(near(flow.log_prob(tensor({pi - 1e-9, 1.})),
             flow.log_prob(tensor({1e-9 - pi, 1 + (4 * pi)})), {1e-6}));
  CHECK(max(abs(flow.sample(Key(3), {500}))).item<double>() <= pi);
  CHECK_ERROR(ValueError, ncsf(Key(), {.features = 2, .act_norm = true}), "angles");
}

TEST_CASE("flows: maps that are solved for stay exact far out, and with extreme parameters") {
  const Tensor y = tensor({-1e8, -300., -5., -0.3, 0., 2., 4.999, 90., 1e8});
  for (const ScalarMap& map : {neural(), bernstein()}) {
    for (const double size : {0., 1., 30.}) {
      INFO(map.name << " " << size);
      const std::vector<Tensor> raw =
          unstack(size * random_normal(Key(1), {map.parameter_count, y.size()}));
      const Mapped there = map.inverse(y, raw);
      const Mapped back = map.forward(there.value, raw);
      CHECK(near(back.value, y, {1e-8, 1e-8}));
      CHECK(near(back.log_det, -there.log_det, {1e-6, 1e-6}));
      const auto narrow = [](const Tensor& x) { return astype(x, DType::float32); };
      const Mapped single = map.forward(narrow(y), tree_map(narrow, raw));
      CHECK(all(isfinite(single.value) && isfinite(single.log_det)).item<bool>());
    }
  }
}
