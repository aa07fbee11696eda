// Seeded random programs, compiled against interpreted.
#include <array>
#include <credence/autodiff/control/control_flow.hpp>
#include <credence/autodiff/derivatives.hpp>
#include <credence/graph/function.hpp>
#include <random>
#include <tests/support/testing.hpp>

namespace {

using Arg = const Tensor&;
using Tensors = std::vector<Tensor>;

// Every value has one of the shapes [], [n], [m, 1] and [m, n], so that any two broadcast.
struct Sizes {
  std::int64_t m;
  std::int64_t n;
};

// Exact programs keep to small dyadic numbers, so that no order of summation and no fused
// multiply-add can change a result. Smooth ones use the functions that round, and stay clear of
// those that jump.
enum class Kind : bool { exact, smooth };

class ProgramMaker {
 public:
  ProgramMaker(unsigned seed, Kind kind, Sizes sizes) : random_(seed), kind_(kind), sizes_(sizes) {}

  Tensors run(Tensors values, int steps) {
    for (int i = 0; i < steps; ++i) {
      const Tensor a = values[values.size() - 1 - below(3)];
      const Tensor b = values[below(values.size())];
      values.push_back(tame(below(2) == 0 ? elementwise(a, b) : structural(a, b)));
    }
    return {values.back(), values[values.size() - 2], values[below(values.size())]};
  }

 private:
  std::size_t below(std::size_t count) { return random_() % count; }

  Tensor tame(Arg x) const {
    if (kind_ == Kind::smooth) return below_ten(x);
    return where(isfinite(x), clip(floor(x), -9, 9), x);
  }

  static Tensor below_ten(Arg x) { return where(isfinite(x), x / sqrt(1 + square(x / 10)), x); }

  Tensor elementwise(Arg a, Arg b) {
    const std::size_t choice = below(14);
    if (choice < 4) return std::array{a + b, a - b, a * b, -a}[choice];
    if (kind_ == Kind::exact) {
      const Tensor whole =
          astype(where(isfinite(a), a, 0), below(2) == 0 ? DType::int32 : DType::int64);
      return std::array{maximum(a, b),
                        minimum(a, 1),
                        abs(a),
                        round(a / 2),
                        where(a < b, b, a * 2),
                        where(a == b || isnan(b), 3, a),
                        astype(whole, a.dtype()),
                        astype(a <= b && a != 0, a.dtype()),
                        astype(remainder(whole, 3) * -2, a.dtype()),
                        astype(astype(a, DType::float32) * 3, a.dtype())}[choice - 4];
    }
    return std::array{
        exp(a / 4),  log(1 + a * a),  a / (1 + b * b), tanh(a),      sigmoid(a),
        softplus(a), logaddexp(a, b), expm1(a / 4),    hypot(a, 1.), erf(a)}[choice - 4];
  }

  Tensor indices(std::int64_t count, std::int64_t size) {
    std::vector<std::int64_t> chosen(count);
    for (std::int64_t& index : chosen) index = static_cast<std::int64_t>(below(size));
    return tensor(chosen);
  }

  Tensor structural(Arg a, Arg b) {
    const auto [m, n] = sizes_;
    const Tensor x = broadcast_to(a, {m, n});
    const Tensor y = broadcast_to(b, {m, n});
    const int axis = static_cast<int>(below(2));
    const std::int64_t size = x.shape(axis);
    const auto cut = static_cast<std::int64_t>(below(size + 1));
    const auto kept = [&](Arg reduced) { return axis == 0 ? reduced : expand_dims(reduced, 1); };
    switch (below(18)) {
      case 0:
        return sum(a);
      case 1:
        return kept(sum(x, axis));
      case 2:
        return kind_ == Kind::exact ? kept(max(x, axis)) : kept(logsumexp(x, axis));
      case 3:
        return kind_ == Kind::exact ? min(a) + any(b > 8) : mean(a);
      case 4:
        return reshape(transpose(x), {m, n});
      case 5:
        return concatenate({slice(x, cut, size, {axis}), slice(y, 0, cut, {axis})}, axis);
      case 6:
        return pad(slice(x, 0, size, {axis, 2}), size / 2, 0, {.axis = axis});
      case 7:
        return take(x, indices(size, size), axis);
      case 8:
        return scatter_add(y, indices(size, size), x, axis);
      case 9:
        return cumsum(flip(x, axis), axis);
      case 10:
        return axis == 0 ? matmul(transpose(y)[0], x) : expand_dims(matmul(x, y[0]), 1);
      case 11:
        return kind_ == Kind::exact ? x[argmax(y, 0)[0]] : x[m - 1];
      case 12:
        return loop(x, y, axis == 0);
      case 13:
        return history(x, y, axis == 0);
      case 14:
        return window(x, y, axis == 0);
      case 15:
        return totals(transpose(x), transpose(y), axis == 0);
      case 16: {
        const Tensor picks = reshape(indices(x.size() / size, size), x.shape().with(axis, 1));
        return take_along_axis(x - max(y, axis, {.keepdims = true}), picks, axis) + y;
      }
      default:
        return cond(isnan(sum(b)), [&] { return x + 1; }, [&] { return x * y; });
    }
  }

  Tensor loop(Arg rows, Arg other, bool reverse) const {
    const auto step = [&](Arg carry, Arg row) {
      return std::pair(tame(carry * other[0] + row), carry - sum(row));
    };
    const auto [last, outputs] = scan(step, other[-1], rows, {reverse});
    return outputs + last;
  }

  // Each step reads one row of the carry, or all of it, and adds to another.
  Tensor history(Arg rows, Arg other, bool reads_all) {
    const std::int64_t size = rows.shape(0);
    const auto step = [&](Arg past, const std::pair<Tensor, Tensor>& at) {
      const Tensor seen = reads_all ? sum(past * other, 0) : past[at.first];
      return std::pair(scatter_add(past, at.second, tame(seen * other[at.first])), seen);
    };
    const Tensor from = indices(size + 8, size);
    const auto [last, seen] = scan(step, rows, std::pair(from, indices(size + 8, size)));
    return last + seen[-2];
  }

  // Each step pushes a row into the carry, and the oldest out.
  Tensor window(Arg rows, Arg other, bool reverse) const {
    const auto step = [&](Arg past, Arg row) {
      const Tensor fresh = expand_dims(tame(sum(past * other, 0) + row), 0);
      return std::pair(concatenate({fresh, slice(past, 0, rows.shape(0) - 1)}), past[-1]);
    };
    const auto [last, oldest] = scan(step, other, rows, {reverse});
    return last + oldest;
  }

  // A recurrence beside a running sum and a carry that only remembers the last row.
  Tensor totals(Arg rows, Arg other, bool reverse) const {
    const auto step = [&](const Tensors& carry, Arg row) {
      const Tensor next = tame(carry[0] * tame(row * other[0]) + carry[2]);
      return std::pair(Tensors{next, carry[1] - next * row + sum(row), -row}, next * carry[2]);
    };
    const auto [last, outputs] = scan(step, Tensors(3, other[-1]), rows, {reverse});
    return transpose(outputs + last[0] + last[1] + last[2]);
  }

  std::mt19937 random_;
  Kind kind_;
  Sizes sizes_;
};

Tensors make_inputs(unsigned seed, Kind kind, Sizes sizes, DType dtype, bool special) {
  Tensors inputs;
  for (const Shape& shape : {Shape{}, {sizes.n}, {sizes.m, 1}, {sizes.m, sizes.n}}) {
    const auto [first, second] = Key(seed).fold_in(inputs.size()).split();
    Tensor x = 2 * random_normal(first, shape);
    if (kind == Kind::exact) x = round(x);
    const Tensor u = random_uniform(second, shape) * x.size();
    if (special && x.size() > 2) {
      x = where(u < 0.3, inf, where(u < 0.6, -inf, where(u < 0.9, not_a_number, x)));
    }
    inputs.push_back(astype(x, dtype));
  }
  return inputs;
}

// Values with which one more or one less rounding shows: neighbours far from 0, decimal fractions,
// whole multiples, and both ends of the range.
Tensor brittle_values(const Key& key, std::int64_t count) {
  const auto [first, second] = key.split();
  const Tensor whole = floor(12 * random_uniform(first, {count})) - 2;
  const Tensor kinds = stack({whole, 0.1 * whole, 49 * whole, whole / 3, 1.7e15 + whole,
                              1 + 0x1p-30 * whole, 1e-310 * whole, 1e300 * whole});
  return take_along_axis(kinds, floor(8 * random_uniform(second, {1, count})), 0)[0];
}

// Every result is a step or a comparison of what went before, so it agrees exactly or visibly not.
Tensors brittle_program(unsigned seed, Tensors values) {
  std::mt19937 random(seed);
  Tensors results;
  for (int i = 0; i < 10; ++i) {
    const Tensor a = values[values.size() - 1 - (random() % 2)];
    const Tensor b = values[random() % values.size()];
    const Tensor c = values[random() % 3];
    // Products of these pass 2^53, and stay below 2^63.
    const auto whole = [](Arg x) {
      return astype(clip(where(isnan(x), 0, x), -2e9, 2e9), DType::int64);
    };
    values.push_back(
        std::array{a * b - c, a * a - b * b, a / b, a * 0.1 + 0.5, a / 49 * 49,
                   sqrt(abs(a) * 10 - b), (a + b) - c, floor(exp(log(abs(a)))),
                   astype(remainder(whole(a) * 2'654'435'761, 7), DType::float64),
                   astype(floor_divide(whole(a) * whole(b), 3), DType::float64)}[random() % 10]);
    const Tensor& x = values.back();
    results.push_back(
        std::array{floor(x), round(x), remainder(x, 3), x <= c, x == 0, whole(x)}[random() % 6]);
  }
  return results;
}

Sizes sizes_for(unsigned seed) {
  constexpr std::array<std::int64_t, 9> lengths{1, 2, 3, 5, 7, 9, 17, 37, 131};
  const Sizes sizes{lengths[seed % 7], lengths[(seed / 2) % 9]};
  return seed % 4 == 1 ? Sizes{sizes.n, sizes.m} : sizes;  // the short axis first, or last
}

void compare(const std::function<Tensors(const Tensors&)>& program, const Tensors& inputs,
             Tolerance tolerance) {
  const Tensors wanted = program(inputs);
  for (const Backend backend : {Backend::automatic, Backend::interpreter}) {
    const Tensors got = function(program, {.backend = backend})(inputs);
    for (std::size_t i = 0; i < wanted.size(); ++i) {
      CHECK(got[i].dtype() == wanted[i].dtype());
      CHECK(near(got[i], wanted[i], tolerance));
    }
  }
}

}  // namespace

TEST_CASE("random programs of exact operations agree exactly") {
  for (unsigned seed = 0; seed < 126; ++seed) {
    INFO("seed " << seed);
    const Sizes sizes = sizes_for(seed);
    const DType dtype = seed % 5 == 0 ? DType::float32 : DType::float64;
    compare([&](const Tensors& in) { return ProgramMaker(seed, Kind::exact, sizes).run(in, 12); },
            make_inputs(seed, Kind::exact, sizes, dtype, seed % 3 == 0), {0, 0});
  }
}

TEST_CASE("random programs of ill-conditioned values take the same steps") {
  for (unsigned seed = 0; seed < 40; ++seed) {
    INFO("seed " << seed);
    Tensors inputs;
    for (const Key& key : Key(seed).split(3)) inputs.push_back(brittle_values(key, 259));
    compare([&](const Tensors& in) { return brittle_program(seed, in); }, inputs, {0, 0});
  }
}

TEST_CASE("random smooth programs and their gradients agree to rounding") {
  for (unsigned seed = 0; seed < 63; ++seed) {
    INFO("seed " << seed);
    const Sizes sizes = sizes_for(seed);
    const auto loss = [&](const Tensors& in) {
      const Tensors out = ProgramMaker(seed, Kind::smooth, sizes).run(in, 8);
      return mean(out[0] * out[1] + out[2]);
    };
    const auto program = [&](const Tensors& in) {
      auto [value, gradient] = value_and_grad(loss)(in);
      gradient.push_back(value);
      return gradient;
    };
    compare(program, make_inputs(seed, Kind::smooth, sizes, DType::float64, seed % 3 == 0),
            {1e-9, 1e-11});
  }
}
