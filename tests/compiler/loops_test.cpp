// The choices that are made on the loop-level IR, and the passes over scans, against eager code.
#include <credence/compiler/executable.hpp>
#include <credence/credence.hpp>
#include <credence/tensor/program/trace.hpp>
#include <tests/support/testing.hpp>

namespace {

using Arg = const Tensor&;

int occurrences(const std::string& text, const std::string& word) {
  int found = 0;
  for (auto at = text.find(word); at != std::string::npos; at = text.find(word, at + 1)) ++found;
  return found;
}

std::int64_t workspace_of(const Explanation& stages) {
  return std::stoll(stages.loops.substr(stages.loops.rfind(": ") + 2));
}

// Checks the value and the gradient of `loss`, and tells how they were compiled.
Explanation check_compiled(const std::function<Tensor(Arg)>& loss, Arg point) {
  const auto both = value_and_grad(loss);
  const auto compiled = function(both);
  const auto wanted = both(point);
  const auto got = compiled(point);
  CHECK(near(got.value, wanted.value, {1e-11}));
  CHECK(near(got.gradient, wanted.gradient,
             {.absolute = 1e-11 * max(abs(wanted.gradient)).item<double>()}));
  return compiled.explain(point);
}

Tensor some_indices(unsigned seed, std::int64_t count, std::int64_t size) {
  return astype(size * random_uniform(Key(seed), {count}), DType::int64);
}

}  // namespace

TEST_CASE("short axes: a mixture and its gradient are one loop over the rows") {
  const Tensor y = random_normal(Key(1), {1003});
  for (const std::int64_t count : {2, 6, 7, 32}) {
    for (const int axis : {0, 1}) {
      CAPTURE(count, axis);
      const auto loss = [&](Arg means) {
        const Tensor terms = -square(expand_dims(y, axis) - expand_dims(means, 1 - axis));
        return sum(logsumexp(terms, axis)) + sum(square(softmax(terms, axis)));
      };
      const Explanation stages = check_compiled(loss, linspace(-1, 1, count));
      if (!has_native_backend()) continue;
      CHECK(occurrences(stages.loops, "1003") == 1);
      CHECK(workspace_of(stages) < 1003);
    }
  }
}

TEST_CASE("short axes: rows are gathered, picked from and scattered") {
  for (const std::int64_t width : {2, 3, 7, 11}) {
    CAPTURE(width);
    const Tensor rows = some_indices(1, 523, 30);
    const Tensor picks = expand_dims(some_indices(2, 523, width), 1);
    const auto loss = [&](Arg table) {
      return sum(take_along_axis(log_softmax(table[rows], 1), picks, 1));
    };
    const Explanation stages = check_compiled(loss, random_normal(Key(3), {30, width}));
    if (has_native_backend() && width < 8) CHECK(occurrences(stages.loops, "523") == 1);
  }
}

TEST_CASE("short axes: arguments and results keep their order") {
  for (const DType dtype : {DType::float32, DType::float64}) {
    for (const Shape& shape : {Shape{9, 2}, Shape{203, 3}, Shape{77, 13}, Shape{101, 2, 3}}) {
      const Tensor x = astype(random_normal(Key(1), shape), dtype);
      const auto f = [](Arg v) { return softmax(v, -1) * v; };
      CHECK(near(function(f)(x), f(x), {dtype == DType::float32 ? 1e-5 : 1e-13}));
    }
  }
}

TEST_CASE("lookups: tables of every size give the same sums") {
  for (const std::int64_t size : {1, 3, 8, 9, 16, 17, 100, 3000}) {
    CAPTURE(size);
    const Tensor index = some_indices(1, 1037, size);
    const Tensor y = random_normal(Key(2), {1037});
    check_compiled([&](Arg table) { return sum(softplus(table[index] * y)); },
                   linspace(-1, 1, size));
  }
  const Tensor index = remainder(arange(64), 4);
  const auto totals = [&](Arg x) { return scatter_add(zeros({4}), index, x); };
  const Tensor spoilt = where(arange(64) == 5, not_a_number, where(arange(64) == 6, inf, 1.0));
  CHECK(same(function(totals)(spoilt), tensor({16., not_a_number, inf, 16.})));
}

TEST_CASE("products: data of any width joins the loop over its rows") {
  for (const std::int64_t width : {32, 33, 100}) {
    const Tensor x = random_normal(Key(1), {1001, width});
    const Explanation stages = check_compiled([&](Arg w) { return sum(softplus(matvec(x, w))); },
                                              linspace(-0.2, 0.2, width));
    if (has_native_backend()) CHECK(occurrences(stages.loops, "1001") == 1);
  }
}

TEST_CASE("products: packed data follows a new binding") {
  const auto model = [](Model& m, const TensorMap& d) {
    m.factor("f", softplus(matvec(d["x"], m.parameter("w", Support::real(), {5}))));
  };
  const Tensor x = random_normal(Key(2), {333, 5});
  const Tensor w = linspace(-1, 1, 5);
  std::vector<double> gradient(5);
  compile(model, {{"x", ones({333, 5})}})
      .bind({{"x", x}})
      .log_density()(w.data<double>(), gradient);
  CHECK(near(tensor(gradient), matmul(sigmoid(matvec(x, w)), x), {1e-12}));
}

TEST_CASE("scans: independent steps become a map and a sum") {
  const Tensor u = random_normal(Key(1), {100});
  const auto loss = [&](Arg a) {
    const auto step = [&](Arg total, Arg x) { return std::pair{total - exp(a * x), a * x}; };
    const auto [total, each] = scan(step, Tensor(0.0), u);
    return total + sum(square(each));
  };
  CHECK(occurrences(check_compiled(loss, 0.3).optimized, "scan") == 0);
}

TEST_CASE("scans: only the recurrence stays in the loop") {
  const Tensor y = random_normal(Key(1), {100});
  for (const bool reverse : {false, true}) {
    const auto loss = [&](Arg p) {
      using Last = std::pair<Tensor, Tensor>;
      const auto step = [&](const Last& last, Arg x) {
        const Tensor error = x - exp(p[0] * last.first) - p[1] * last.second;
        return std::pair{Last{x, error}, softplus(error)};
      };
      const auto [last, terms] = scan(step, Last{p[2], 0.0}, y, {reverse});
      return sum(terms * y) + last.first * last.second;
    };
    const Explanation stages = check_compiled(loss, tensor({0.2, 0.5, -0.3}));
    for (const char* function : {"exp", "softplus", "sigmoid"}) {
      CHECK(occurrences(stages.optimized, std::string("float64[] = ") + function) == 0);
    }
  }
}

TEST_CASE("scans: a number that is scaled and shifted is found four steps at a time") {
  using Update = std::function<Tensor(Arg carry, Arg row, Arg p)>;
  const std::vector<Update> updates{
      [](Arg c, Arg row, Arg p) { return p * c + row; },
      [](Arg c, Arg row, Arg p) { return row - c * tanh(p * row); },
      [](Arg c, Arg row, Arg p) { return -(c - sin(p)) / (2 + square(row)); },
      [](Arg c, Arg row, Arg p) { return cos(row * p) * (row + c) * p; }};
  std::int64_t length = 60;
  for (const Update& update : updates) {
    for (const bool reverse : {false, true}) {
      const Tensor y = random_normal(Key(1), {length++});
      CAPTURE(length, reverse);
      const auto loss = [&](Arg p) {
        const auto step = [&](Arg c, Arg row) { return std::pair{update(c, row, p[0]), c * row}; };
        const auto [last, seen] = scan(step, p[1], y, {reverse});
        return last + sum(sin(seen));
      };
      CHECK(occurrences(check_compiled(loss, tensor({0.8, -3.})).optimized, "affine_scan") == 2);
    }
  }
}

TEST_CASE("scans: looking ahead changes nothing at the ends of the range") {
  const auto f = [](Arg first, Arg factors, Arg terms) {
    const auto step = [](Arg c, const std::pair<Tensor, Tensor>& row) {
      return std::pair{row.first * c + row.second, c};
    };
    return scan(step, first, std::pair{factors, terms}).outputs;
  };
  const auto compiled = function(f);
  const auto led_by = [](const Tensor& start) { return pad(start, 0, 60, {.value = 1}); };
  const Tensor none = zeros({64});
  for (const auto& [first, factors, terms] : std::vector<std::tuple<double, Tensor, Tensor>>{
           {1e300, led_by(tensor({1e-200, 1e-200, 1., 1.})), none},
           {0, full({64}, 1e200), none},
           {1e300, led_by(tensor({1e30, 1e-30, 1., 1.})), none},
           {1, led_by(tensor({2., 0., 3., 0.})), ones({64})},
           {1, full({64}, 0.5), where(arange(64) == 9, -INFINITY, ones({64}))}}) {
    CHECK(near(compiled(first, factors, terms), f(first, factors, terms), {1e-14}));
  }
}

TEST_CASE("scans: a sum that decides a step keeps its order") {
  const auto f = [](Arg x) {
    const auto step = [](Arg total, Arg each) { return std::pair{total + each, each}; };
    return floor(scan(step, Tensor(0.0), x).carry);
  };
  CHECK(function(f)(full({10}, 0.1)).item<double>() == 0);
}

TEST_CASE("scans: a zero cotangent still wins over an infinite partial") {
  const auto loss = [](Arg x) {
    const auto step = [](Arg state, Arg factor) { return std::pair{state * factor, state}; };
    return scan(step, x[0], x).outputs[3];
  };
  const Tensor x = where(arange(12) == 8, inf, 1.5);
  const Tensor slope = function(grad(loss))(x);
  CHECK(all(isfinite(slope)).item<bool>());
  CHECK(near(slope, grad(loss)(x)));
}

TEST_CASE("scans: an index that is out of range is reported as eager code does") {
  const auto f = [](Arg table, Arg index) {
    const auto step = [&](Arg state, Arg i) { return std::pair{state * table[i], state}; };
    return scan(step, Tensor(1.0), index).carry;
  };
  const Tensor index = where(arange(20) == 11, 7, where(arange(20) == 15, 9, 0));
  CHECK_ERROR(ValueError, f(ones({5}), index), "take: index is 7");
  CHECK_ERROR(ValueError, function(f)(ones({5}), index), "take: index is 7");
}

TEST_CASE("scans: a carried array is not stored at each step") {
  constexpr std::int64_t steps = 200;
  const Tensor u = random_normal(Key(1), {steps});
  const Tensor weights = exp(-0.1 * arange(steps + 1));
  const auto by_one_entry = [&](Arg a, Arg past, Arg t) { return a * past[t]; };
  const auto by_data = [&](Arg a, Arg past, Arg) { return a * vecdot(weights, past); };
  const auto by_parameters = [&](Arg a, Arg past, Arg) { return vecdot(pow(weights, a), past); };
  const auto appending = [](Arg past, Arg t, Arg x) { return scatter_add(past, t + 1, x); };
  const auto pushing_front = [](Arg past, Arg, Arg x) {
    return concatenate({expand_dims(x, 0), slice(past, 0, -1)});
  };
  const auto pushing_back = [](Arg past, Arg, Arg x) {
    return concatenate({slice(past, 1, steps + 1), expand_dims(x, 0)});
  };
  using Part = std::function<Tensor(Arg, Arg, Arg)>;
  for (const Part& read : std::vector<Part>{by_one_entry, by_data, by_parameters}) {
    for (const Part& write : std::vector<Part>{appending, pushing_front, pushing_back}) {
      const auto loss = [&](Arg a) {
        const auto step = [&](Arg past, Arg t) {
          return std::pair{write(past, t, tanh(0.1 * read(a, past, t) + u[t])), t};
        };
        return sum(square(scan(step, a * cos(weights), arange(steps)).carry));
      };
      const Explanation stages = check_compiled(loss, 0.7);
      CHECK(occurrences(stages.optimized, "[200, 201]") == 0);
    }
  }
}

TEST_CASE("scans: saved reads give second derivatives") {
  const auto loss = [](Arg a) {
    const auto step = [&](Arg past, Arg t) {
      return std::pair{scatter_add(past, t + 1, sin(a * past[t] + sum(square(past)) / 20)), t};
    };
    return sum(scan(step, full({21}, 0.1), arange(20)).carry);
  };
  const auto slope = grad(loss);
  const Tensor curvature = (slope(Tensor(0.5 + 1e-5)) - slope(Tensor(0.5 - 1e-5))) / 2e-5;
  CHECK(near(slope(Tensor(0.5)), (loss(0.5 + 1e-5) - loss(0.5 - 1e-5)) / 2e-5, {1e-7}));
  CHECK(near(grad(slope)(Tensor(0.5)), curvature, {1e-7}));
  CHECK(near(function(grad(slope))(Tensor(0.5)), curvature, {1e-7}));
}

TEST_CASE("updates: an array changes in place only once nothing needs its old value") {
  const auto f = [](Arg x, Arg i) {
    const Tensor first = 2 * x;
    const Tensor view = slice(first, 2, 9);
    const Tensor second = scatter_add(first, i, 1.0);
    const Tensor third = scatter_add(second, i + 1, second[i]);
    const auto step = [&](const std::pair<Tensor, Tensor>& both, Arg t) {
      const Tensor changed = scatter_add(both.first, t, both.second[t]);
      return std::pair{std::pair{scatter_add(both.second, i, both.first[3]), changed}, changed[i]};
    };
    const auto [last, seen] = scan(step, std::pair{x, third}, arange(9));
    return std::vector{view + 1, scatter_add(x, i, 5.0), last.first, last.second, seen};
  };
  const Tensor x = arange(50) + 0.0;
  const auto compiled = function(f);
  const std::vector<Tensor> got = compiled(x, Tensor(3));
  CHECK(same(x, arange(50) + 0.0));
  const std::vector<Tensor> wanted = f(x, 3);
  for (std::size_t i = 0; i < got.size(); ++i) CHECK(same(got[i], wanted[i]));
  if (has_native_backend()) CHECK(mentions(compiled.explain(x, Tensor(3)).loops, {"in place"}));
}

TEST_CASE("pieces: a long program, and a long step, are native code") {
  const auto chain = [](Tensor x, int length) {
    const Tensor first = x;
    for (int i = 0; i < length; ++i) x = i * i % 7 < 2 ? tanh(x + i % 5) : sigmoid(x) * first;
    return x;
  };
  const auto f = [&](Arg x) {
    const auto step = [&](Arg state, Arg row) { return std::pair{chain(state + row, 500), state}; };
    return scan(step, chain(sum(x), 500), x).outputs * chain(x[1], 3);
  };
  const Tensor x = tensor({0.1, 0.7, -0.3});
  // `function` would roll the chains up into short loops.
  const detail::Executable compiled(
      detail::record(detail::Trace::Kind::body, "test", {detail::type_of(x)},
                     [&](const detail::Tensors& in) { return detail::Tensors{f(in[0])}; }),
      {}, Backend::automatic);
  CHECK(near(compiled({&x, 1})[0], f(x), {1e-12}));
  CHECK(near(function(f)(x), f(x), {1e-12}));
  if (has_native_backend()) CHECK(occurrences(compiled.explain().loops, "piece 1 of") == 2);
}

TEST_CASE("explain: says what is not native code, and why") {
  const auto f = [](Arg x) { return exp(x); };
  CHECK(mentions(function(f, {.backend = Backend::interpreter}).explain(1.0).loops,
                 {"is interpreted", "Backend::interpreter"}));
  if (!has_native_backend()) return;
  CHECK(function(f).explain(1.0).loops.starts_with("scalars"));
}
