// Leaves StableHLO modules in a folder, each with fresh inputs and this library's results for them.
// Usage: write_exports FOLDER SHARED_DIR
#include <credence/compiler/stablehlo/lowerings.hpp>
#include <credence/credence.hpp>
#include <fstream>
#include <iostream>
#include <nlohmann/json.hpp>
#include <regex>
#include <set>
#include <tests/support/lowering_cases.hpp>

using namespace credence;
using Tensors = std::vector<Tensor>;
using Flat = std::function<Tensors(const Tensors&)>;

namespace {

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

void add_variable(Exports& exports) {
  const Variable state(2.0);
  const auto after_write = [&](const Tensors& in) {
    GradientTape tape;
    state.assign(state * in[0]);
    return Tensors{tape.gradient(square(state), state)};
  };
  exports.add("variable", after_write, {1.5});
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
  const auto add = [&](const testing::LoweringCase& each) {
    exports.add(each.name, each.f, each.inputs, each.tolerance);
  };
  testing::for_each_primitive_case(add);
  testing::for_each_posterior_case(argv[2], add);
  add_variable(exports);
  add_flows(exports);
  const std::vector<std::string> unused = exports.finish();
  for (const std::string& op : unused) std::cerr << "No case uses the lowering of " << op << '\n';
  return unused.empty() ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
