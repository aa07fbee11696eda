#include <credence/credence.hpp>
#include <tests/support/accelerator.hpp>
#include <tests/support/files.hpp>
#include <tests/support/lowering_cases.hpp>
#include <tests/support/testing.hpp>

namespace {

template <class F>
auto on_chip(F f, bool is_soft = false) {
  return function(std::move(f), {.placement = {"chip", is_soft}});
}

// A rerun on the host would agree whatever the device had done.
void check_case_on(const Accelerator& chip, const LoweringCase& each) {
  INFO(each.name);
  const AcceleratorStatistics before = chip.statistics();
  const std::vector<Tensor> wanted = function(each.f)(each.inputs);
  const std::vector<Tensor> got = on_chip(each.f)(each.inputs);
  CHECK(chip.statistics().executions == before.executions + 1);
  CHECK(chip.statistics().reruns_on_host == before.reruns_on_host);
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    INFO("result " << i);
    CHECK(got[i].dtype() == wanted[i].dtype());
    CHECK(near(got[i], wanted[i], {each.tolerance, each.tolerance / 100}));
  }
}

std::string error_of(const std::function<void()>& call) {
  try {
    call();
  } catch (const Error& error) {
    return typeid(error).name() + std::string(error.what());
  }
  return "";
}

}  // namespace

TEST_CASE("accelerator: loading, and what is no plugin") {
  if (!has_accelerator_support()) {
    CHECK_ERROR(ValueError, load_accelerator("none", "absent.so"), "./dev accelerator");
    return;
  }
  const ScratchFolder folder;
  CHECK_ERROR(IoError, load_accelerator("none", "absent.so"), "absent.so");
  CHECK_ERROR(IoError, load_accelerator("none", folder.write("text.so", "words")), "text.so");
  CHECK_ERROR(ValueError, load_accelerator("cpu", "absent.so"), "taken");
  const std::optional<Accelerator> chip = test_accelerator();
  if (!chip) return;
  CHECK(chip->name() == "chip");
  CHECK(Strategy::on(*chip).replicas() == chip->device_count());
  CHECK_ERROR(ValueError, Strategy::on(*chip, chip->device_count() + 1), "'chip'");
}

TEST_CASE("accelerator: every primitive agrees with the CPU") {
  const std::optional<Accelerator> chip = test_accelerator();
  if (chip) for_each_primitive_case(std::bind_front(check_case_on, *chip));
}

TEST_CASE("accelerator: the posteriors' gradients agree with the CPU") {
  const std::optional<Accelerator> chip = test_accelerator();
  const std::optional<std::string> shared = shared_file("");
  if (chip && shared) for_each_posterior_case(*shared, std::bind_front(check_case_on, *chip));
}

TEST_CASE("accelerator: C++ numbers keep their digits, and empty tensors pass") {
  if (!test_accelerator()) return;
  CHECK(near(on_chip([](const Tensor& x) { return exp(x) / 3; })(0.1), std::exp(0.1) / 3, {1e-15}));
  CHECK(same(on_chip([](const Tensor& x) { return x + 1; })(zeros({0, 3})), zeros({0, 3})));
  CHECK(same(on_chip([](const Tensor& x) { return x; })(arange(3)), arange(3)));
  const Tensor cube = reshape(arange(24), {2, 3, 4});
  CHECK(same(on_chip([](const Tensor& x) { return transpose(x); })(cube), transpose(cube)));
}

TEST_CASE("accelerator: arithmetic is done as written, and long float32 sums keep their digits") {
  const std::optional<Accelerator> chip = test_accelerator();
  if (!chip) return;
  const auto fragile = [](const std::vector<Tensor>& in) {
    const Tensor& x = in[0];
    const Tensor& y = in[1];
    return std::vector{floor(x / 49.),       floor(x / 0.1), log(pow(x, 2.5)),
                       sqrt(x * x - y * y),  x / y / y,      floor(abs(x) / 1e308),
                       (x + 1e20) - 1e20,    log(exp(x)),    exp(x) * exp(-y),
                       1 / (mean(in[2]) - 1)};
  };
  const Tensor x = tensor({49., 98., 0.1, 0.3, 0.7, -2., 800., 1e-170, 1e308});
  check_case_on(*chip, {"fragile", fragile, {x, x + 0, ones({49})}});
  const auto totals = [](const std::vector<Tensor>& in) {
    return std::vector{sum(in[0]), scatter_add(in[0], in[1], 1, 0)};
  };
  check_case_on(*chip, {"totals",
                        totals,
                        {full({1'000'000}, 0.1, DType::float32), zeros({1'000'000}, DType::int64)},
                        1e-6});
  CHECK_ERROR(ValueError, on_chip([](const Tensor& a, const Tensor& i) {
                return take(a, i);
              })(zeros({0, 3}), tensor({0})),
              "empty");
}

TEST_CASE("accelerator: what the CPU refuses is the same error, and changes no variable") {
  if (!test_accelerator()) return;
  using F = std::function<Tensor(const Tensor&)>;
  const auto whole = [](const Tensor& x) { return astype(x, DType::int64); };
  const auto matrix = [](const Tensor& a, const Tensor& b) {
    return reshape(stack({1., a, b, 1.}), {2, 2});
  };
  const auto asserted = [](const Tensor& x) { return check(x < 0.5, x, "x", "must be small."), x; };
  // Each takes 0 and refuses 1.
  const std::vector<F> refusing{
      asserted,
      [&](const Tensor& x) { return take(arange(3), 3 * whole(x)); },
      [&](const Tensor& x) { return take(arange(3), x / 2); },
      [&](const Tensor& x) { return cholesky(matrix(2 * x, 2 * x)); },
      [&](const Tensor& x) { return cholesky(matrix(x / 2, 0 * x)); },
      [&](const Tensor& x) { return solve(matrix(x, x), ones({2})); },
      [&](const Tensor& x) { return eigh(matrix(x, 0 * x)).values; },
      [&](const Tensor& x) {
        return grad([&](const Tensor& y) { return eigh(matrix(y, y)).vectors[0][0]; })(1 - x);
      },
      [&](const Tensor& x) { return floor_divide(7, whole(x) - 1); },
      [&](const Tensor& x) { return (whole(x) + 1) * (std::int64_t{1} << 62); },
      [&](const Tensor& x) { return astype(1e10 * x, DType::int32); },
      [&](const Tensor& x) {
        return cond(
            x > 0, [&] { return asserted(x) + asserted(1 - x); }, [&] { return asserted(5 * x); });
      },
      [&](const Tensor& x) {
        return scan([&](const Tensor& total,
                        const Tensor& row) { return std::pair(total + asserted(row * x), total); },
                    zeros({}), tensor({0.1, 0.9, 0.2}))
            .carry;
      },
      [&](const Tensor& x) {  // a loop that would not end after the check
        const Tensor step = 0.4 - asserted(x);
        return while_loop([](const Tensor& y) { return y < 1; },
                          [&](const Tensor& y) { return y + step; }, 0 * x);
      },
      [&](const Tensor& x) {  // and one that would not but for its own
        return while_loop([](const Tensor& y) { return y > 0; },
                          [&](const Tensor& y) { return asserted(y) + 1; }, x);
      }};
  for (std::size_t i = 0; i < refusing.size(); ++i) {
    INFO(i);
    const Variable calls(0.0);
    const auto counted =
        on_chip([&](const Tensor& x) { return calls.assign_add(1), refusing[i](x); });
    const std::string wanted = error_of([&] { refusing[i](ones({})); });
    CHECK(!wanted.empty());
    CHECK(near(counted(zeros({})), refusing[i](zeros({})), {1e-13, 1e-15}));
    CHECK(error_of([&] { counted(ones({})); }) == wanted);
    CHECK(same(calls, ones({})));
  }
}

TEST_CASE("accelerator: an equation that turns stiff is solved on the host") {
  const std::optional<Accelerator> chip = test_accelerator();
  if (!chip) return;
  const auto solved = [](const Tensor& rate) {
    return odeint([&](const Tensor& t, const Tensor& z) { return rate * (sin(t) - z); }, 0., 0.,
                  tensor({10.}));
  };
  const std::int64_t reruns = chip->statistics().reruns_on_host;
  CHECK(near(on_chip(solved)(1.), solved(1.), {1e-9}));
  CHECK(chip->statistics().reruns_on_host == reruns);
  CHECK(near(on_chip(solved)(1e7), tensor({std::sin(10.)}), {1e-5}));
  CHECK(chip->statistics().reruns_on_host == reruns + 1);
}

TEST_CASE("accelerator: variables and data stay on the device until they are read") {
  const std::optional<Accelerator> chip = test_accelerator();
  if (!chip) return;
  const auto moved = [&] {
    return chip->statistics().bytes_to_device + chip->statistics().bytes_to_host;
  };
  const Tensor data = random_normal(Key(1), {100, 100});
  const Variable frozen(data, {.trainable = false});
  const auto trained = [&](const std::string& device, const std::function<void()>& after_first) {
    const Variable w(ones({100, 100}));
    const Adam adam(0.1);
    const auto step = function(
        [&](const Tensor& x) {
          return adam.minimize([&] { return sum(square(w * data - frozen + x)); }, {w});
        },
        {.placement = {device}});
    step(data);
    after_first();
    for (int i = 0; i < 5; ++i) step(data);
    return w;
  };
  std::int64_t before = 0;
  const Variable there = trained("chip", [&] { before = moved(); });
  CHECK(moved() - before < 100);
  CHECK(near(there, trained("cpu", [] {}), {1e-12, 1e-12}));
  CHECK(moved() - before >= 80'000);
  const std::int64_t compilations = chip->statistics().compilations;
  trained("chip", [] {});
  CHECK(chip->statistics().compilations == compilations);

  const auto read = on_chip([&] { return sum(there); });
  there.assign(2);
  CHECK(near(read(), 20'000));
  GradientTape tape;
  CHECK(near(tape.gradient(read(), there), ones({100, 100})));

  std::vector<double> buffer{1, 2};
  const Tensor viewed = view(std::span<const double>(buffer), {2});
  const auto total = on_chip([](const Tensor& x) { return sum(x); });
  CHECK(near(total(viewed), 3));
  buffer[0] = 5;
  CHECK(near(total(viewed), 7));
}

TEST_CASE("accelerator: a session keeps its variables there") {
  const std::optional<Accelerator> chip = test_accelerator();
  if (!chip) return;
  const Graph graph;
  const auto building = graph.as_default();
  const Variable w(ones({1000}));
  const Tensor rate = placeholder(DType::float64, {}, "rate");
  const Operation shrink = w.assign(w * rate);
  const Session session(graph, {.placement = {"chip"}});
  session.initialize();
  session.run(shrink, {{rate, 0.5}});
  const AcceleratorStatistics before = chip->statistics();
  for (int i = 0; i < 3; ++i) session.run(shrink, {{rate, 0.5}});
  CHECK(chip->statistics().executions == before.executions + 3);
  CHECK(chip->statistics().bytes_to_host == before.bytes_to_host);
  CHECK(chip->statistics().bytes_to_device <= before.bytes_to_device + 24);
  CHECK(session.run(w).to_vector<double>() == std::vector(1000, 1. / 16));
}

TEST_CASE("accelerator: with soft placement only what it lacks runs on the host") {
  const std::optional<Accelerator> chip = test_accelerator();
  if (!chip) return;
  std::vector<double> seen;
  const auto doubled = [&](const Tensor& x) {
    const auto note = [&](const std::vector<Tensor>& in) {
      seen.push_back(in[0].item<double>());
      return std::vector{2 * in[0]};
    };
    return host_function(note, {x}, {{{}, DType::float64}}, "doubled")[0];
  };
  const auto straight = [&](const Tensor& x) { return sin(doubled(exp(x))); };
  CHECK_ERROR(GraphError, on_chip(straight)(0.), "doubled", "allow_soft_placement");
  std::int64_t before = chip->statistics().executions;
  CHECK(near(on_chip(straight, true)(0.), std::sin(2.)));
  CHECK(chip->statistics().executions == before + 2);

  const auto looped = [&](const Tensor& x) {
    return while_loop([](const Tensor& y) { return y < 20; },
                      [&](const Tensor& y) { return doubled(y + 1); }, x);
  };
  seen.clear();
  before = chip->statistics().executions;
  CHECK(near(on_chip(looped, true)(zeros({})), 30));
  CHECK(seen == std::vector{1., 3., 7., 15.});
  CHECK(chip->statistics().executions == before + 5 + 4);  // the tests, and the sums
}

TEST_CASE("accelerator: exhausted memory is a DeviceError, and changes no variable") {
  if (!test_accelerator()) return;
  const Variable calls(0.0);
  const auto outer = on_chip([&](const Tensor& x) {
    calls.assign_add(1);
    return expand_dims(x, 1) * reshape(x, {-1, 1, 1}) * x;
  });
  outer(ones({2}));
  CHECK_ERROR(DeviceError, outer(ones({40'000})), "'chip'", "memory");
  outer(ones({2}));
  CHECK(near(calls, 2));
}
