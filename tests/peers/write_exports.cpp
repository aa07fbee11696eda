// Leaves StableHLO modules in a folder, each with fresh inputs and this library's results for them.
// Usage: write_exports FOLDER SHARED_DIR
#include <bench/models/models.hpp>
#include <bench/models/reference.hpp>
#include <credence/compiler/stablehlo/lowerings.hpp>
#include <credence/credence.hpp>
#include <credence/tensor/program/primitives.hpp>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <nlohmann/json.hpp>
#include <regex>
#include <set>

using namespace credence;
using Tensors = std::vector<Tensor>;
using Flat = std::function<Tensors(const Tensors&)>;

namespace {

constexpr double inf = std::numeric_limits<double>::infinity();
constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

class Exports {
 public:
  explicit Exports(std::string folder) : folder_(std::move(folder)) {}

  // It is exported at ones, and run at `inputs`.
  void add(const std::string& name, const Flat& f, const Tensors& inputs,
           double tolerance = 1e-11) {
    const Tensors examples = tree_map([](const Tensor& x) { return ones_like(x); }, inputs);
    const Tensors strong = tree_map([](const Tensor& x) { return astype(x, x.dtype()); }, inputs);
    note_ops(f, examples);
    const ExportSignature signature = export_signature(f, {examples});
    const Tensors all = with(strong, signature.read);
    const Tensors results = f(strong);
    write(name, export_stablehlo(f, {examples}), {all}, {with(results, signature.written)},
          {{"tolerance", tolerance}});
  }

  // Each replica makes its own function, and takes `steps` steps on its own batch.
  void add_training(const std::string& name, const std::function<Flat()>& make,
                    const Tensors& batches, int steps) {
    const auto count = static_cast<int>(batches.size());
    std::vector<Tensors> inputs(count);
    std::vector<Tensors> outputs(count);
    std::string text;
    nlohmann::json feedback;
    Strategy::mirrored(count).run([&] {
      const int id = replica_id().item<int>();
      const Flat step = make();
      const Tensors batch{batches[id]};
      const ExportSignature signature = export_signature(step, {batch}, {.replicas = count});
      if (id == 0) {
        text = export_stablehlo(step, {batch}, {.replicas = count});
        note_ops(step, batch);
        for (std::size_t i = 0; i < signature.written.size(); ++i) {
          const auto read = std::ranges::find(signature.read, signature.written[i].identity(),
                                              &Variable::identity);
          feedback.push_back({signature.results.size() + i, 1 + (read - signature.read.begin())});
        }
      }
      inputs[id] = with(batch, signature.read);
      for (int i = 0; i < steps; ++i) outputs[id] = step(batch);
      outputs[id] = with(outputs[id], signature.written);
    });
    write(name, text, inputs, outputs,
          {{"tolerance", 1e-8}, {"steps", steps}, {"feedback", feedback}});
  }

  // Gives the lowerings that no case has used.
  std::vector<std::string> finish() const {
    std::ofstream(folder_ + "/cases.json") << cases_;
    std::vector<std::string> unused;
    namespace hlo = detail::hlo;
    for (const hlo::Lowerings& table :
         {hlo::elementwise_lowerings(), hlo::array_lowerings(), hlo::control_lowerings()}) {
      for (const auto& entry : table) {
        if (!ops_.contains(std::string(entry.first))) unused.emplace_back(entry.first);
      }
    }
    return unused;
  }

 private:
  static Tensors with(Tensors first, const std::vector<Variable>& variables) {
    first.insert(first.end(), variables.begin(), variables.end());
    return first;
  }

  void note_ops(const Flat& f, const Tensors& inputs) {
    const std::string text = function(f, {.backend = Backend::interpreter}).explain(inputs).traced;
    const std::regex op("= ([a-z_0-9]+)");
    for (std::sregex_iterator at(text.begin(), text.end(), op), end; at != end; ++at) {
      ops_.insert((*at)[1]);
    }
  }

  void write(const std::string& name, const std::string& text, const std::vector<Tensors>& inputs,
             const std::vector<Tensors>& outputs, nlohmann::json settings) {
    const std::string stem = folder_ + "/" + name;
    std::ofstream(stem + ".mlir") << text;
    for (const auto& [side, replicas] :
         {std::pair("inputs", inputs), std::pair("outputs", outputs)}) {
      for (const Tensors& tensors : replicas) {
        std::vector<std::string> paths;
        for (const Tensor& x : tensors) {
          write_npy(paths.emplace_back(stem + std::to_string(files_++) + ".npy"), x);
        }
        settings[side].push_back(paths);
      }
    }
    cases_[name] = settings;
  }

  std::string folder_;
  nlohmann::json cases_;
  std::set<std::string> ops_;
  int files_ = 0;
};

Tensors functions_of_one(const Tensors& in) {
  const Tensor& x = in[0];
  using Unary = Tensor (*)(const Tensor&);
  Tensors all;
  for (const Unary f : std::initializer_list<Unary>{
           abs,   acos,    acosh, asin,  asinh,    atan, atanh,         cos,  cosh,  erf,
           erfc,  erfcx,   exp,   expm1, floor,    log,  log1p,         log2, log10, log_ndtr,
           round, sigmoid, sin,   sinh,  softplus, sqrt, stop_gradient, tan,  tanh}) {
    all.push_back(f(x));
  }
  all.insert(all.end(), {-x, lgamma(abs(x)), digamma(abs(in[1])), polygamma(2, 0.5 + abs(in[1])),
                         ndtri(ndtr(in[1] * 3)), ndtri(x), astype(1e8 * in[1], DType::int32),
                         astype(x, DType::boolean), astype(x, DType::float32) > 1});
  return all;
}

Tensors functions_of_two(const Tensors& in) {
  const Tensor a = expand_dims(in[0], 1);
  const Tensor& b = in[1];
  Tensors all{a + b,
              a - b,
              a * b,
              a / b,
              maximum(a, b),
              minimum(a, b),
              floor_divide(a, b),
              remainder(a, b),
              a == b,
              a != b,
              a < b,
              a <= b,
              where(a < 0 || b < 0, a, b),
              (a < 0) < (b < 0)};
  if (is_floating(a.dtype())) {
    all.insert(all.end(), {pow(a, b), atan2(a, b), hypot(a, b), logaddexp(a, b)});
  }
  return all;
}

Tensors array_operations(const Tensors& in) {
  const Tensor& x = in[0];        // [2, 4, 3]
  const Tensor& indices = in[1];  // [2, 1, 3]
  const Tensor square = matmul(matrix_transpose(x), x) + eye(3);
  const Tensor factor = cholesky(square);
  return {
      sum(x, {0, 2}),
      max(x, 1),
      min(x),
      any(x > 1, 0),
      cumsum(x, 1),
      sort(x, 1),
      transpose(x, {2, 0, 1}),
      flip(x, 1),
      slice(x, 1, 4, {.axis = 1, .step = 2}),
      concatenate({x, slice(x, 0, 0), x * 2}),
      pad(x, 1, 2, {.axis = 2}),
      take(x, indices, 1),
      take_along_axis(x, indices, 1),
      take_along_axis(slice(x, 0, 1), indices, 1),
      x[1],
      scatter_add(x, flatten(indices), 2, 1),
      matmul(x, factor[0]),
      factor,
      detail::cholesky_or_nan(square),
      solve_triangular(factor, matrix_transpose(x)),
      solve_triangular(matrix_transpose(factor[0]), square, {.lower = false, .transposed = true})};
}

Tensors loops(const Tensors& in) {
  const Tensor& x = in[0];
  const auto [last, path] =
      scan([&](const Tensor& carry,
               const Tensor& row) { return std::pair(tanh(carry * x[0] + row), carry); },
           zeros({3}), x, {.reverse = true});
  const Tensor halved =
      while_loop([](const Tensor& y) { return y > 0.1; }, [](const Tensor& y) { return y / 2; },
                 sum(square(x)), {.max_iterations = 20});
  const auto branch = [&](const Tensor& test) {
    return cond(test, [&] { return exp(last); }, [&] { return x[1]; });
  };
  const auto cubed =
      custom_jvp([](const Tensor& y) { return y * y * y; },
                 [](const Tensor& y, const Tensor&, const Tensor& dy) { return 3 * y * y * dy; });
  const Tensor solved = odeint([&](const Tensor&, const Tensor& z) { return x[1] * sin(z); }, x[0],
                               0.0, tensor({0.5, 2.}));
  return {path,        halved, branch(halved > 0),        branch(halved < 0),
          cubed(last), solved, matrix_exp(slice(x, 0, 3))};
}

Tensor total_of(const Tensors& parts) {
  Tensor total = 0;
  for (const Tensor& part : parts) total += sum(sin(astype(part, DType::float64)));
  return total;
}

Flat with_gradient(const Flat& f) {
  return [f](const Tensors& in) {
    Tensors results = f(in);
    results.push_back(grad([&](const Tensor& x) {
      Tensors moved = in;
      moved[0] = x;
      return total_of(f(moved));
    })(in[0]));
    return results;
  };
}

void add_primitives(Exports& exports) {
  const Tensor usual = 3 * random_normal(Key(1), {40});
  const Tensor awkward = concatenate({usual, tensor({0., 0.5, 1., -1., 2.5, 1e-200, 1e-9, 20., -20.,
                                                     40., inf, -inf, not_a_number})});
  exports.add("one", functions_of_one, {awkward, usual});
  exports.add("one_float32", functions_of_one,
              {astype(usual / 2, DType::float32), astype(usual / 4, DType::float32)}, 1e-4);
  exports.add("two", functions_of_two, {awkward, slice(awkward, 30, 53)});
  exports.add("integers", functions_of_two, {arange(-7, 8), tensor({-3, -1, 2, 5})});
  exports.add("nan_sorts_last",
              [](const Tensors& in) { return Tensors{argsort(in[0]), max(in[0])}; },
              {concatenate({flip(awkward), -awkward})});
  exports.add("arrays", with_gradient(array_operations),
              {random_normal(Key(2), {2, 4, 3}), tensor({{{0, 3, 3}}, {{2, 1, 0}}})});
  const auto first_two_rows = [](const Tensors& in) {
    const Tensor& x = in[1];
    const Tensor matrices = reshape(transpose(x)[0], {3, 1, 1}) * eye(2) + square(in[0]);
    const Tensor rows = matmul(x, in[0]) + transpose(matmul(in[0], transpose(x))) +
                        sum(solve_triangular(matrices, in[0]), -1);
    return Tensors{slice(rows, 0, 2)};
  };
  exports.add("unused_nan", with_gradient(first_two_rows),
              {random_normal(Key(4), {2, 2}), tensor({{1., 2.}, {3., 4.}, {not_a_number, inf}})});
  exports.add("loops", with_gradient(loops), {random_normal(Key(3), {5, 3})}, 1e-9);
  exports.add("hessian",
              [](const Tensors& in) {
                return Tensors{hessian(
                    [](const Tensor& x) { return sum(where(x > 0, sqrt(x) * x[0], x)); })(in[0])};
              },
              {slice(usual, 0, 4)});
  const auto draws = [](const Tensors& in) {
    const Key key = Key::from_bits(in[0]).fold_in(3).split().second;
    return Tensors{random_bits(key, {5}),           random_uniform(key, {9}),
                   random_normal(key, {999}),       random_permutation(key, 7),
                   Gamma(0.7, 1).sample(key, {50}), Poisson(30).sample(key, {50})};
  };
  exports.add("random", draws, {Key(-12345).bits()});
  const Variable state(2.0);
  const auto after_write = [&](const Tensors& in) {
    GradientTape tape;
    state.assign(state * in[0]);
    return Tensors{tape.gradient(square(state), state)};
  };
  exports.add("variable", after_write, {1.5});
}

void add_posteriors(Exports& exports, const std::string& shared) {
  for (const auto& entry : posteriors::models()) {
    const std::string folder = shared + "/posteriors/" + entry.first;
    if (!std::filesystem::exists(folder)) continue;
    const TensorMap data = read_json(folder + "/data.json");
    const TensorMap point =
        posteriors::read_reference(folder + "/reference.json").points.at(1).values;
    const auto gradient = [&](const Tensors& in) {
      return tree_leaves(value_and_grad([&](const TensorMap& at) {
        return log_joint(entry.second, at, data);
      })(tree_unflatten(point, in)));
    };
    const Tensors values =
        tree_map([](const Tensor& x) { return astype(x, DType::float64); }, tree_leaves(point));
    // The covariance of the Gaussian process is ill-conditioned.
    exports.add("posterior_" + entry.first, gradient, values,
                entry.first == "gp_pois_regr" ? 1e-6 : 1e-9);
  }
}

void add_flows(Exports& exports) {
  const auto make = [] {
    return flows::nsf(
        Key(1), {.features = 3, .layers = 2, .hidden = {8}, .mixing = flows::Mixing::lu_linear},
        {.bins = 3});
  };
  const auto training = [&]() -> Flat {
    return [flow = make(), optimizer = CrossShardOptimizer(Adam(0.01))](const Tensors& in) {
      return Tensors{optimizer.minimize([&] { return -mean(flow.log_prob(in[0])); },
                                        flow.trainable_variables()),
                     all_gather(in[0][0])};
    };
  };
  const Tensors batches = unstack(exp(random_normal(Key(2), {2, 16, 3})));
  exports.add_training("flow_training", training, {batches[0]}, 5);
  exports.add_training("two_replicas", training, batches, 5);
  const Flow flow = make();
  flows::fit(flow, batches[0], {.epochs = 20, .learning_rate = 0.05, .validation_fraction = 0});
  exports.add(
      "flow_sample",
      [&](const Tensors& in) {
        return tree_leaves(flow.sample_and_log_prob(Key::from_bits(in[0]), {600}));
      },
      {Key(7).bits()}, 1e-9);
}

}  // namespace

int main(int /*argc*/, char** argv) try {
  Exports exports(argv[1]);
  add_primitives(exports);
  add_posteriors(exports, argv[2]);
  add_flows(exports);
  const std::vector<std::string> unused = exports.finish();
  for (const std::string& op : unused) std::cerr << "No case uses the lowering of " << op << '\n';
  return unused.empty() ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
