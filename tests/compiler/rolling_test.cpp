#include <credence/autodiff/control/control_flow.hpp>
#include <credence/autodiff/derivatives.hpp>
#include <credence/autodiff/host.hpp>
#include <credence/autodiff/vmap.hpp>
#include <credence/compiler/rolling/rolling.hpp>
#include <credence/graph/function.hpp>
#include <credence/tensor/arrays/elements.hpp>
#include <credence/tensor/program/interpreter.hpp>
#include <credence/tensor/program/trace.hpp>
#include <random>
#include <tests/support/testing.hpp>

namespace {

using Looped = std::function<Tensor(const Tensor&)>;

constexpr Tolerance reordered{1e-11, 1e-11};

detail::Program traced_loop(const Looped& f, const Tensor& x) {
  return detail::record(detail::Trace::Kind::body, "test", {detail::type_of(x)},
                        [&](const detail::Tensors& in) { return detail::Tensors{f(in[0])}; });
}

// Checks the rolled program's values and gradient against those of `f`, and returns its size.
std::size_t rolled_size(const Looped& f, const Tensor& x) {
  const detail::Program rolled = detail::roll_loops(traced_loop(f, x), 0);
  const Looped g = [&](const Tensor& at) { return detail::interpret(rolled, {&at, 1})[0]; };
  const Tensor wanted = f(x);
  CHECK(near(g(x), wanted, reordered));
  const Tensor weights = random_normal(Key(5), wanted.shape());
  const auto slope = [&](const Looped& h) {
    return grad([&](const Tensor& at) { return sum(weights * h(at)); })(x);
  };
  CHECK(near(slope(g), slope(f), reordered));
  return rolled.total_nodes();
}

Tensor noise(const Shape& shape) { return random_normal(Key(1), shape); }

// Whole numbers with no pattern.
std::vector<int> scrambled(int count, int below) {
  std::mt19937 bits(count);
  std::vector<int> numbers(count);
  for (int& number : numbers) number = static_cast<int>(bits() % below);
  return numbers;
}

// Draws the body of a loop: each value comes from earlier ones of this iteration or of past ones.
class RandomLoop {
 public:
  explicit RandomLoop(unsigned seed) : seed_(seed) {}

  Tensor operator()(const Tensor& x) const {
    std::mt19937 shape(seed_);
    const auto series = static_cast<int>(1 + (shape() % 3 == 0 ? shape() % 10 : 0));
    const bool is_ragged = shape() % 2 == 0;
    const auto width = static_cast<int>(2 + (shape() % 7));
    const unsigned features = shape();
    std::vector<Tensor> kept;
    Tensor total = 0;
    for (int one = 0; one < series; ++one) {
      const auto steps = static_cast<int>((series > 1 ? 45 : 110) + (is_ragged ? shape() % 30 : 0));
      std::vector<std::vector<Tensor>> past;
      for (int t = 0; t < steps; ++t) {
        past.push_back(body(x, past, width, features, shape));
        if ((features & 32U) != 0) kept.push_back(past.back().back());
        total = (features & 64U) != 0 ? past.back()[width / 2] + total : total - past.back()[0];
      }
      kept.push_back(past.back().back());
    }
    kept.push_back(total);
    return stack(kept);
  }

 private:
  // `code` gives the same choices in every iteration, and `data` new ones.
  std::vector<Tensor> body(const Tensor& x, const std::vector<std::vector<Tensor>>& past, int width,
                           unsigned features, std::mt19937& data) const {
    std::mt19937 code(seed_ + 1);
    const auto t = static_cast<int>(past.size());
    std::vector<Tensor> now;
    const auto operand = [&]() -> Tensor {
      const unsigned kind = code() % 10;
      const auto pick = static_cast<int>(code() % 1000);
      const int lag = 1 + (pick % ((features & 1U) != 0 ? 3 : 1));
      const int slot = width - 1 - (pick % 2);
      if (kind < 3 && !now.empty()) return now[now.size() - 1 - (pick % now.size() / 2)];
      if (kind < 6 && (features & 6U) != 0) return t >= lag ? past[t - lag][slot] : x[0][lag];
      if (kind == 6 && (features & 8U) != 0 && t > 0) return past[data() % t][slot];
      if (kind == 7) return x[data() % x.shape(0)][pick % 4];
      if (kind == 8) return 0.1 * static_cast<double>(data() % 7) * x[1][1];
      return x[(pick % 2 == 0 ? t : 150 - t) + (pick % 5)][pick % 4];
    };
    while (std::ssize(now) < width) {
      const Tensor a = operand();
      const Tensor b = operand();
      const unsigned op = code() % 7;
      if (op == 0 && (features & 16U) != 0) {
        Tensor memory = a;
        for (int s = 0; s < t; ++s) memory += past[s].back() * (0.02 * x[t - s][2]);
        now.push_back(sin(memory));
      } else if (op == 1 && (features & 128U) != 0 && data() % 4 == 0) {
        now.push_back(0.5 * a);
      } else if (op == 2) {
        now.push_back(0.5 * logsumexp(stack({a, b, -a})));
      } else {
        now.push_back(op < 5 ? tanh((0.7 * a) - (0.2 * b)) : 0.3 * sin(a * b));
      }
    }
    return now;
  }

  unsigned seed_;
};

}  // namespace

TEST_CASE("rolling: a loop over rows becomes a few array operations") {
  const std::vector<int> group = scrambled(300, 12);
  const auto regression = [&](const Tensor& x) {
    Tensor total = 0;
    for (int i = 0; i < 300; ++i) {
      const Tensor mean = x[group[i]][0] + (x[group[i]][1] * x[i][2]) + (0.01 * i);
      total += i % 7 == 3 ? softplus(mean) : square((x[i][3] - mean) / exp(x[0][0]));
    }
    return total;
  };
  CHECK(rolled_size(regression, noise({300, 4})) < 70);
  // The trace of its gradient is rolled too, with a scatter for the sum of the rows' gradients.
  CHECK(rolled_size(grad(regression), noise({300, 4})) < 250);
}

TEST_CASE("rolling: nested loops of even and uneven lengths") {
  const Tensor x = noise({60, 50});
  const std::vector<int> lengths = scrambled(60, 45);
  for (const bool is_even : {true, false}) {
    const auto products = [&](const Tensor& m) {
      std::vector<Tensor> rows;
      for (int i = 1; i < 60; ++i) {
        Tensor total = 0;
        for (int k = 0; k < (is_even ? 50 : 1 + lengths[i]); ++k) total += m[i][k] * m[0][k];
        rows.push_back(tanh(total));
      }
      return stack(rows);
    };
    CHECK(rolled_size(products, x) < 30);
  }
  const auto table = [](const Tensor& m) {
    std::vector<Tensor> rows;
    for (int i = 0; i < 40; ++i) {
      std::vector<Tensor> row;
      for (int j = 0; j < 40; ++j) row.push_back(exp(-square(m[i][1] - m[j][1])));
      rows.push_back(stack(row));
    }
    return stack(rows, 1);
  };
  CHECK(rolled_size(table, x) < 20);
}

TEST_CASE("rolling: products and lookups and factorisations of each row") {
  const auto f = [](const Tensor& x) {
    const Tensor shared = reshape(slice(flatten(x), 0, 18), {6, 3});
    std::vector<Tensor> rows;
    for (int i = 0; i < 50; ++i) {
      const Tensor hidden = matvec(shared, tanh(matmul(x[i], shared)));
      const Tensor own = reshape(hidden, {2, 3});
      const Tensor root = cholesky(matmul(own, transpose(own)) + eye(2));
      const Tensor column = take(shared, argmax(slice(x[i], 0, 3)), 1);
      rows.push_back(concatenate({flatten(root), flip(column, 0), take(hidden, tensor({5, 0}))}));
    }
    return stack(rows);
  };
  CHECK(rolled_size(f, noise({50, 6})) < 90);
}

TEST_CASE("rolling: recurrences become scans") {
  const auto autoregression = [](int order) {
    return [order](const Tensor& x) {
      std::vector<Tensor> states = unstack(slice(x, 0, order));
      for (int t = order; t < 400; ++t) {
        Tensor mean = x[t];
        for (int lag = 1; lag <= order; ++lag) mean += states[t - lag] * (0.1 / lag);
        states.push_back(tanh(mean));
      }
      return square(stack(states));
    };
  };
  CHECK(rolled_size(autoregression(1), noise({400})) < 80);
  CHECK(rolled_size(autoregression(3), noise({400})) < 150);
  CHECK(rolled_size(autoregression(20), noise({400})) < 1500);

  const auto filter = [](const Tensor& x) {
    Tensor mean = slice(x[0], 0, 2);
    Tensor covariance = eye(2);
    Tensor total = 0;
    for (int t = 1; t < 200; ++t) {
      const Tensor root = cholesky(covariance + (square(x[0][2]) * eye(2)));
      mean = stack({mean[1], mean[0]}) + matvec(root, slice(x[t], 0, 2));
      covariance = 0.5 * matmul(root, transpose(root));
      total += sum(square(mean));
    }
    return total;
  };
  CHECK(rolled_size(filter, noise({200, 3})) < 200);
}

TEST_CASE("rolling: series of unequal lengths that sum over their whole past") {
  const auto renewal = [](const Tensor& x) {
    std::vector<Tensor> ends;
    for (int one = 0; one < 5; ++one) {
      std::vector<Tensor> past(3, x[one]);
      for (int t = 3; t < 50 + (4 * one); ++t) {
        Tensor pressure = 0;
        for (int s = 0; s < t; ++s) pressure += past[s] * x[t - s];
        past.push_back(tanh(0.1 * pressure * x[70 + one]));
      }
      ends.push_back(sum(stack(past)));
    }
    return stack(ends);
  };
  CHECK(rolled_size(renewal, noise({80})) < 400);
}

TEST_CASE("rolling: a recurrence with branches on the data") {
  const std::vector<int> gaps = scrambled(1500, 5);
  const auto f = [&](const Tensor& x) {
    Tensor level = x[0];
    Tensor total = 0;
    for (int t = 1; t < 1500; ++t) {
      level = tanh(level * x[1]);
      if (gaps[t] == 0) continue;
      total += square(x[t] - level);
      level += 0.3 * (x[t] - level);
    }
    return total;
  };
  CHECK(rolled_size(f, noise({1500})) < 1000);
}

TEST_CASE("rolling: a Kalman filter that skips missing observations") {
  const std::vector<int> gaps = scrambled(200, 4);
  const auto f = [&](const Tensor& x) {
    const Tensor decay = tanh(x[0]);
    Tensor mean = x[1];
    Tensor variance = exp(x[2]);
    Tensor total = 0;
    for (int t = 3; t < 200; ++t) {
      mean = x[1] + (decay * mean);
      variance = (decay * decay * variance) + 0.5;
      if (gaps[t] == 0) continue;
      const Tensor gain = variance / (variance + 0.3);
      total += square(x[t] - mean) * gain;
      mean += gain * (x[t] - mean);
      variance *= 1 - gain;
    }
    return total;
  };
  CHECK(rolled_size(f, noise({200})) < 400);
}

TEST_CASE("rolling: a step that computes one value twice") {
  const auto learning = [](const Tensor& x) {
    Tensor values = slice(x, 0, 2);
    for (int t = 3; t < 150; ++t) {
      const Tensor choice = astype(x[t - 1] > 0, DType::int64);
      const Tensor change = sigmoid(x[2]) * (x[t] - values.at(choice));
      values = set_at(values, choice, values.at(choice) + change);
    }
    return values;
  };
  CHECK(rolled_size(learning, noise({150})) < 150);
}

TEST_CASE("rolling: a window on an array that is being filled in") {
  for (const Shape& shape : {Shape{150}, Shape{150, 2}}) {
    for (const bool is_flipped : {false, true}) {
      const auto renewal = [&](const Tensor& x) {
        Tensor y = 2 * x;
        for (int t = 5; t < 150; ++t) {
          const Tensor past = slice(y, t - 5, t);
          y = set_at(y, t, x[t] + tanh(sum((is_flipped ? flip(past) : past) * slice(x, 0, 5), 0)));
        }
        return y;
      };
      CHECK(rolled_size(renewal, noise(shape)) < 200);
    }
  }
}

TEST_CASE("rolling: an array that is filled in row by row") {
  const auto f = [](bool is_recurrent) {
    return [is_recurrent](const Tensor& x) {
      Tensor y = 2 * x;
      for (int i = 1; i < 200; ++i) y = set_at(y, i, sin(y[is_recurrent ? i - 1 : i]) * x[i][0]);
      return y;
    };
  };
  CHECK(rolled_size(f(false), noise({201, 2})) < 30);
  CHECK(rolled_size(f(true), noise({201, 2})) < 80);
  const std::vector<int> group = scrambled(200, 9);
  const auto totals = [&](const Tensor& x) {
    Tensor y = zeros({9, 2});
    for (int i = 0; i < 200; ++i) y = scatter_add(y, group[i], exp(x[i]));
    return y;
  };
  CHECK(rolled_size(totals, noise({200, 2})) < 20);
}

TEST_CASE("rolling: loops around and inside scan and cond") {
  const auto around = [](const Tensor& x) {
    Tensor total = 0;
    for (int i = 0; i < 40; ++i) {
      const Tensor rate = x[i][0];
      const auto step = [&](const Tensor& state, const Tensor& u) {
        return std::pair{tanh((rate * state) + u), state};
      };
      const Tensor last = scan(step, Tensor(0.0), x[i]).carry;
      total += cond(last > 0, [&] { return exp(last); }, [&] { return last * rate; });
    }
    return total;
  };
  CHECK(rolled_size(around, noise({40, 5})) < 60);
  const std::vector<int> order = scrambled(60, 60);
  const auto inside = [&](const Tensor& x) {
    const auto step = [&](const Tensor& state, const Tensor& u) {
      std::vector<Tensor> next;
      for (int k = 0; k < 60; ++k) next.push_back(sin(state[order[k]] + u[k]));
      return std::pair{stack(next), std::tuple()};
    };
    return scan(step, x[0], x).carry;
  };
  CHECK(rolled_size(inside, noise({4, 60})) < 20);
}

TEST_CASE("rolling: a short sum keeps its order") {
  const auto f = function([](const Tensor& x) {
    std::vector<Tensor> rows;
    for (int i = 0; i < 100; ++i) rows.push_back(x[i][0] - x[i][1] + x[i][2] - x[i][3]);
    return stack(rows);
  });
  CHECK(same(f(broadcast_to(tensor({1e20, 1e20, 3., 1.}), {100, 4})), 2 * ones({100})));
}

TEST_CASE("rolling: checks keep their messages and effects keep their order") {
  std::vector<double> seen;
  const auto f = function([&](const Tensor& x) {
    Tensor total = 0;
    for (int i = 0; i < 120; ++i) {
      check(x[i] > 0, x[i], "row " + std::to_string(i), "must be positive.");
      total += log(x[i]);
      if (i % 40 != 39) continue;
      const auto note = [&](const std::vector<Tensor>& so_far) {
        seen.push_back(so_far[0].item<double>());
        return std::vector<Tensor>();
      };
      host_function(note, {total});
    }
    return total;
  });
  std::vector<double> x(120, std::exp(1.0));
  CHECK(near(f(tensor(x)), 120.0));
  CHECK(near(tensor(seen), tensor({40., 80., 120.})));
  seen.clear();
  x[57] = -2;
  CHECK_ERROR(ValueError, f(tensor(x)), "row 57 is -2");
  CHECK(seen.size() == 1);
}

TEST_CASE("rolling: a program without repetition is left as it is") {
  const detail::Program program = traced_loop(
      [](const Tensor& x) {
        Tensor y = x;
        for (int layer = 0; layer < 30; ++layer) y = tanh(matmul(y, x) + (layer * x)) - y;
        return y;
      },
      noise({40, 40}));
  CHECK(to_string(detail::roll_loops(program, 0)) == to_string(program));
}

TEST_CASE("rolling: random loops agree with the interpreter and with compiled code") {
  const Tensor x = noise({160, 4});
  std::size_t before = 0;
  std::size_t after = 0;
  for (unsigned seed = 0; seed < 24; ++seed) {
    CAPTURE(seed);
    const RandomLoop f(seed);
    before += traced_loop(f, x).total_nodes();
    const std::size_t size = rolled_size(f, x);
    after += size;
    if (size < 300 && seed % 2 == 0) CHECK(near(function(f)(x), f(x), reordered));
  }
  CHECK(after < before / 10);
}
