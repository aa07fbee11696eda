// Fit::write_stan_csv.
#include <credence/inference/fit.hpp>
#include <credence/io/detail/cell.hpp>
#include <credence/io/detail/files.hpp>
#include <credence/tensor/detail/dimensions.hpp>
#include <credence/tensor/detail/fail.hpp>
#include <credence/tensor/detail/storage.hpp>
#include <credence/tensor/operations.hpp>
#include <set>

namespace credence {
namespace {

struct Columns {
  std::vector<std::string> names;
  std::vector<Tensor> blocks;  // each [chains, draws, columns]

  // Stan counts from 1, and its first index runs fastest.
  void add(const std::string& name, const Tensor& draws) {
    const Shape shape = detail::drop_first(draws.shape(), 2);
    std::vector<int> axes{0, 1};
    for (int axis = draws.ndim() - 1; axis >= 2; --axis) axes.push_back(axis);
    const Tensor ordered = transpose(draws.dtype() == DType::boolean ? draws + 0 : draws, axes);
    blocks.push_back(reshape(ordered, draws.shape().first(2) + Shape{shape.element_count()}));
    for (std::int64_t entry = 0; entry < shape.element_count(); ++entry) {
      std::string full = name;
      std::int64_t rest = entry;
      for (const std::int64_t size : shape) {
        full += fmt::format(".{}", (rest % size) + 1);
        rest /= size;
      }
      names.push_back(full);
    }
  }
};

Columns columns_of(const Fit& fit) {
  Columns columns;
  if (fit.has_run()) {
    const TensorMap& statistics = fit.run().statistics;
    std::vector<double> steps;
    for (const ChainInfo& chain : fit.run().chains) steps.push_back(chain.step_size);
    columns.add("lp__", statistics["log_density"]);
    columns.add("accept_stat__", statistics["accept_stat"]);
    columns.add("stepsize__",
                broadcast_to(expand_dims(tensor(steps), 1), {fit.chains(), fit.draws()}));
    columns.add("treedepth__", statistics["tree_depth"]);
    columns.add("n_leapfrog__", statistics["leapfrog_steps"]);
    columns.add("divergent__", statistics["divergent"]);
    columns.add("energy__", statistics["energy"]);
  }
  for (const Quantity& quantity : fit.quantities()) columns.add(quantity.name, quantity.draws);
  std::set<std::string> seen;
  for (const std::string& name : columns.names) {
    if (seen.insert(name).second) continue;
    detail::fail<ValueError>("write_stan_csv: two columns would be named '{}'. Rename a site.",
                             name);
  }
  return columns;
}

// The settings that readers of Stan's files look for.
std::string preamble(const Fit& fit, std::int64_t chain) {
  const int thin = fit.has_run() ? fit.run().thin : 1;
  std::string text = fmt::format(
      "# generator = credence\n# format_version = 1\n# model = model\n# method = sample\n"
      "#   sample\n#     num_samples = {}\n#     num_warmup = {}\n#     save_warmup = 0\n"
      "#     thin = {}\n",
      fit.draws() * thin, fit.has_run() ? fit.run().warmup : 0, thin);
  if (fit.has_run()) {
    const SamplerRun& run = fit.run();
    const std::string engine =
        run.steps > 0
            ? fmt::format("static\n#           static\n#             steps = {}", run.steps)
            : fmt::format("nuts\n#           nuts\n#             max_depth = {}", run.max_depth);
    text += fmt::format(
        "#     adapt\n#       delta = {}\n#     algorithm = hmc\n#       hmc\n#         engine = "
        "{}\n"
        "#         metric = diag_e\n#         metric_rank = {}\n# random\n#   seed = {}\n",
        run.target_accept, engine, run.chains[chain].metric_rank, run.seed);
  }
  return text + fmt::format("# id = {}\n", chain + 1);
}

void write_rows(detail::AtomicFile& file, const Columns& columns, std::int64_t first,
                std::int64_t count) {
  for (std::int64_t row = first; row < first + count; ++row) {
    std::string line;
    for (const Tensor& block : columns.blocks) {
      const std::int64_t width = block.shape(2);
      for (std::int64_t i = 0; i < width; ++i) {
        if (!line.empty()) line += ',';
        line += detail::element_text(block.dtype(), block.impl().data, (row * width) + i);
      }
    }
    file.write(line + '\n');
  }
}

}  // namespace

void Fit::write_stan_csv(const std::string& folder) const {
  const Columns columns = columns_of(*this);
  detail::make_folder(folder);
  std::vector<std::unique_ptr<detail::AtomicFile>> files;
  for (std::int64_t chain = 0; chain < chains(); ++chain) {
    const std::string path = fmt::format("{}/chain-{}.csv", folder, chain + 1);
    detail::AtomicFile& file = *files.emplace_back(std::make_unique<detail::AtomicFile>(path));
    file.write(preamble(*this, chain) + detail::join(columns.names, ",", detail::csv_cell) + "\n");
    const ChainInfo* info = has_run() ? &run().chains[chain] : nullptr;
    if (info != nullptr) {
      file.write(
          fmt::format("# Adaptation terminated\n# Step size = {}\n# Diagonal elements of inverse "
                      "mass matrix:\n# {}\n",
                      info->step_size, detail::join(info->inverse_mass)));
    }
    write_rows(file, columns, chain * draws(), draws());
    if (info == nullptr) continue;
    file.write(
        fmt::format("# \n#  Elapsed Time: {:.3f} seconds (Warm-up)\n#                {:.3f} "
                    "seconds (Sampling)\n"
                    "#                {:.3f} seconds (Total)\n# \n",
                    info->warmup_seconds, info->sampling_seconds,
                    info->warmup_seconds + info->sampling_seconds));
  }
  // Only now, so that a full disk does not leave old chains beside new ones.
  for (const auto& file : files) file->commit();
}

}  // namespace credence
