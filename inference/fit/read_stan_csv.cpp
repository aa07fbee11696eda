#include <algorithm>
#include <charconv>
#include <cmath>
#include <credence/inference/diagnostics/psis.hpp>
#include <credence/inference/fit/read_stan_csv.hpp>
#include <credence/io/formats/stan_output.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/runtime/fail.hpp>
#include <credence/tensor/runtime/floating_point.hpp>
#include <credence/tensor/special/constants.hpp>
#include <credence/tensor/types/storage.hpp>
#include <filesystem>

namespace credence {
namespace {

using detail::fail;
using detail::StanOutput;

constexpr double largest_setting = std::numeric_limits<int>::max();

// The first of `names` that is set. CmdStan and RStan differ in their words.
std::optional<int> count_in(const StanOutput& file, std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (const auto value = file.number(name, largest_setting)) return static_cast<int>(*value);
  }
  return std::nullopt;
}

int thin_of(const StanOutput& file) { return std::max(1, count_in(file, {"thin"}).value_or(1)); }
int warmup_of(const StanOutput& file) {
  return count_in(file, {"num_warmup", "warmup"}).value_or(0);
}

std::optional<std::int64_t> column_in(const StanOutput& file, std::string_view name) {
  const auto found = std::ranges::find(file.columns, name);
  if (found == file.columns.end()) return std::nullopt;
  return found - file.columns.begin();
}

// Which rows of a file are draws.
struct DrawRows {
  std::int64_t first = 0;
  std::int64_t count = 0;
  std::optional<std::int64_t> planned;
};

// Without its comments, a file shows warmup only by a step size that changes.
void require_no_hidden_warmup(const StanOutput& file) {
  const std::optional<std::int64_t> step = column_in(file, "stepsize__");
  for (std::int64_t row = 1; step && row < file.rows(); ++row) {
    if (file.values[(row * std::ssize(file.columns)) + *step] == file.values[*step]) continue;
    fail<IoError>(
        "read_stan_csv: '{}' has lost Stan's comments, and its step size changes, so its first "
        "rows "
        "may be warmup. Read the file as Stan wrote it.",
        file.path);
  }
}

DrawRows draw_rows_of(const StanOutput& file) {
  const std::string method = file.text("method");
  if (method == "optimize" || method == "optim" || method == "log_prob" || method == "diagnose" ||
      (method.empty() && !column_in(file, "lp__"))) {
    fail<IoError>("read_stan_csv: '{}' {}. Read a plain table with read_csv.", file.path,
                  method.empty() ? "names no method of Stan's, and has no column lp__"
                                 : fmt::format("is from Stan's {}, which makes no draws", method));
  }
  DrawRows rows;
  if (method == "variational") {
    rows = {.first = 1, .planned = count_in(file, {"output_samples"})};  // the first is the mean
  } else if (method == "laplace") {
    rows.planned = count_in(file, {"draws"});
  } else if (method == "pathfinder") {
    const auto is_on = [&](const char* name) {
      return file.text(name) != "false" && file.text(name) != "0";
    };
    const bool is_resampled =
        count_in(file, {"num_paths"}) > 1 && is_on("psis_resample") && is_on("calculate_lp");
    if (is_resampled) rows.planned = count_in(file, {"num_psis_draws"});
  } else if (method != "generate_quantities") {
    const std::int64_t thin = thin_of(file);
    const auto kept = [&](std::int64_t iterations) { return (iterations + thin - 1) / thin; };
    const std::string saves = file.text("save_warmup");
    if (!file.adapted_after && saves.empty()) require_no_hidden_warmup(file);
    const bool has_warmup = (saves == "1" || saves == "true") && column_in(file, "stepsize__");
    rows.first = file.adapted_after.value_or(has_warmup ? kept(warmup_of(file)) : 0);
    if (const auto samples = count_in(file, {"num_samples"})) rows.planned = kept(*samples);
    if (const auto all = count_in(file, {"iter"}); all && !rows.planned) {
      rows.planned = kept(std::max(*all - warmup_of(file), 0));
    }
  }
  rows.count = std::max<std::int64_t>(file.rows() - rows.first, 0);
  return rows;
}

void require_finished(const StanOutput& file, const DrawRows& rows, const StanCsvOptions& options) {
  if (rows.planned && rows.count > *rows.planned) {
    fail<IoError>("read_stan_csv: '{}' has {} draws, but its settings allow for only {}.",
                  file.path, rows.count, *rows.planned);
  }
  if (rows.count == 0) {
    fail<IoError>("read_stan_csv: '{}' holds no draws{}.", file.path,
                  rows.first > 0 ? " after its warmup" : "");
  }
  if (options.allow_unfinished ||
      (!file.cut_line && rows.count == rows.planned.value_or(rows.count))) {
    return;
  }
  fail<IoError>(
      "read_stan_csv: '{}' is unfinished: it has {} draws{}{}. To read the draws so far, pass "
      "{{.allow_unfinished = true}}.",
      file.path, rows.count, rows.planned ? fmt::format(" of {}", *rows.planned) : "",
      file.cut_line ? fmt::format(", and ends within line {}", *file.cut_line) : "");
}

void require_same_run(const StanOutput& first, const StanOutput& other) {
  const auto refuse = [&](const std::string& why) {
    fail<IoError>("read_stan_csv: '{}' and '{}' are not two chains of one run: {}.", first.path,
                  other.path, why);
  };
  for (const char* name : {"model", "method"}) {
    if (first.text(name) == other.text(name)) continue;
    refuse(fmt::format("the {} is '{}' and '{}'", name, first.text(name), other.text(name)));
  }
  if (first.columns != other.columns) refuse("their columns differ");
  if (column_in(first, "stepsize__") && first.values == other.values) {
    refuse("their draws are the same");
  }
}

// The draws of all chains, cut to one length.
class StanChains {
 public:
  StanChains(const std::vector<std::string>& paths, const StanCsvOptions& options) {
    for (const std::string& path : paths) {
      StanOutput file = detail::read_stan_output(path);
      const DrawRows rows = draw_rows_of(file);
      require_finished(file, rows, options);
      for (const StanOutput& earlier : files) require_same_run(earlier, file);
      if (!files.empty() && rows.count != draws && !options.allow_unfinished) {
        fail<IoError>(
            "read_stan_csv: '{}' has {} draws, and '{}' has {}. To cut the chains to the shortest, "
            "pass {{.allow_unfinished = true}}.",
            files[0].path, draws, path, rows.count);
      }
      draws = files.empty() ? rows.count : std::min(draws, rows.count);
      planned = std::max(planned, rows.planned.value_or(rows.count));
      firsts_.push_back(rows.first);
      files.push_back(std::move(file));
    }
  }

  /// [chains, draws] + `shape`.
  Tensor gather(const std::vector<std::int64_t>& columns, const Shape& shape) const {
    const detail::Fresh result = detail::allocate({Shape{std::ssize(files), draws} + shape});
    auto* next = static_cast<double*>(result.data);
    const std::int64_t width = std::ssize(files[0].columns);
    for (std::size_t chain = 0; chain < files.size(); ++chain) {
      for (std::int64_t row = firsts_[chain]; row < firsts_[chain] + draws; ++row) {
        for (const std::int64_t i : columns) *next++ = files[chain].values[(row * width) + i];
      }
    }
    return result.tensor;
  }

  std::optional<Tensor> find(std::string_view name) const {
    const std::optional<std::int64_t> column = column_in(files[0], name);
    return column ? std::optional(gather({*column}, {})) : std::nullopt;
  }

  Tensor get(std::string_view name, double otherwise) const {
    return find(name).value_or(full({std::ssize(files), draws}, otherwise));
  }

  std::vector<StanOutput> files;
  std::int64_t draws = 0;
  std::int64_t planned = 0;

 private:
  std::vector<std::int64_t> firsts_;
};

struct StanVariable {
  std::string name;
  std::vector<std::pair<std::vector<std::int64_t>, std::int64_t>> entries;  // index and column
};

// "b.2.1" is b at [1, 0]. The part of a complex number or a tuple joins the name, so "z.2.real" is
// "z.real" at [1], and "t.2:1" is "t:1" at [1].
std::pair<std::string, std::vector<std::int64_t>> parse_stan_name(std::string_view column) {
  std::string name;
  std::vector<std::int64_t> index;
  for (std::size_t start = 0, end = 0; start < column.size(); start = end) {
    end = std::min(column.find_first_of(".:", start + 1), column.size());
    std::int64_t number = 0;
    const auto [stop, error] =
        std::from_chars(column.data() + start + 1, column.data() + end, number);
    if (start > 0 && column[start] == '.' && error == std::errc() && stop == column.data() + end) {
      index.push_back(std::max<std::int64_t>(number, 0) - 1);
    } else {
      name += column.substr(start, end - start);
    }
  }
  return {name, index};
}

Quantity quantity_of(StanVariable& variable, const StanChains& chains) {
  auto& entries = variable.entries;
  std::ranges::sort(entries);
  const std::vector<std::int64_t> last = entries.back().first;
  std::vector<std::int64_t> expected(last.size());
  std::vector<std::int64_t> columns;
  bool has_wrapped = false;
  for (const auto& [index, column] : entries) {
    if (has_wrapped || index != expected) break;
    columns.push_back(column);
    std::size_t axis = last.size();
    while (axis > 0 && ++expected[axis - 1] > last[axis - 1]) expected[--axis] = 0;
    has_wrapped = axis == 0;
  }
  if (columns.size() < entries.size() || !has_wrapped) {
    fail<IoError>(
        "read_stan_csv: the columns of '{}' in '{}' do not make one whole array, counted from 1. "
        "One is missing or repeated.",
        variable.name, chains.files[0].path);
  }
  std::vector<std::int64_t> sizes = last;
  for (std::int64_t& size : sizes) ++size;
  // The file does not say which arrays have entries that are constant by construction.
  return {variable.name, chains.gather(columns, Shape(sizes)), columns.size() > 1};
}

std::vector<Quantity> stan_quantities(const StanChains& chains) {
  const StanOutput& file = chains.files[0];
  std::vector<StanVariable> variables;
  std::map<std::string, std::size_t> places;
  for (std::int64_t column = 0; column < std::ssize(file.columns); ++column) {
    if (file.columns[column].ends_with("__")) continue;
    auto [name, index] = parse_stan_name(file.columns[column]);
    const auto [place, is_new] = places.try_emplace(name, variables.size());
    if (is_new) variables.push_back({name});
    variables[place->second].entries.emplace_back(std::move(index), column);
  }
  if (variables.empty()) {
    fail<IoError>("read_stan_csv: '{}' has only the sampler's own columns.", file.path);
  }
  std::vector<Quantity> quantities;
  for (StanVariable& variable : variables) quantities.push_back(quantity_of(variable, chains));
  return quantities;
}

SamplerRun stan_run(const StanChains& chains) {
  const StanOutput& file = chains.files[0];
  const auto counts = [&](const char* name) {
    const Tensor values = chains.get(name, 0);
    if (!all(values >= 0 && values <= largest_setting && values == floor(values)).item<bool>()) {
      fail<IoError>("read_stan_csv: the column {} of '{}' or a later file must hold counts.", name,
                    file.path);
    }
    return astype(values, DType::int32);
  };
  const bool is_nuts = file.text("engine") != "static" && column_in(file, "treedepth__");
  SamplerRun run{
      .warmup = warmup_of(file),
      .planned_draws = chains.planned,
      .thin = thin_of(file),
      .target_accept =
          file.number("delta", 1).value_or(file.number("adapt_delta", 1).value_or(0.8)),
      .max_depth = is_nuts ? count_in(file, {"max_depth", "max_treedepth"}).value_or(10) : 0,
      .sampler = is_nuts ? "Stan's NUTS" : "Stan's HMC"};
  if (const std::string name = file.text("sampler"); !name.empty()) run.sampler = name;
  const std::string seed = file.text("seed");
  std::from_chars(seed.data(), seed.data() + seed.size(), run.seed);
  const Tensor depth = counts("treedepth__");
  run.statistics = {{"log_density", chains.get("lp__", detail::not_a_number)},
                    {"accept_stat", chains.get("accept_stat__", detail::not_a_number)},
                    {"energy", chains.get("energy__", detail::not_a_number)},
                    {"tree_depth", depth},
                    {"leapfrog_steps", counts("n_leapfrog__")},
                    {"divergent", counts("divergent__") > 0},
                    {"hit_max_depth", depth >= run.max_depth && Tensor(is_nuts)}};
  const Tensor steps = chains.get("stepsize__", 0);
  for (const StanOutput& chain : chains.files) {
    run.chains.push_back({.step_size = steps[std::ssize(run.chains)][0].item<double>(),
                          .target_accept = run.target_accept,
                          .inverse_mass = chain.inverse_mass,
                          .warmup_seconds = chain.warmup_seconds,
                          .sampling_seconds = chain.sampling_seconds});
  }
  return run;
}

Approximation stan_approximation(const StanChains& chains, const std::string& method) {
  Approximation approximation{.method = method == "variational" ? "advi" : method};
  const std::optional<Tensor> target = chains.find("log_p__");
  const std::optional<Tensor> proposal = chains.find(method == "laplace" ? "log_q__" : "log_g__");
  if (target && proposal && all(isfinite(*target - *proposal)).item<bool>()) {
    std::vector<double> log_ratios = (*target - *proposal).to_vector<double>();
    approximation.pareto_k = detail::smooth_log_ratios(log_ratios);
  }
  return approximation;
}

}  // namespace

Fit read_stan_csv(const std::vector<std::string>& paths, const StanCsvOptions& options) {
  const detail::DefaultFloatingPoint arithmetic;
  if (paths.empty()) fail<ValueError>("read_stan_csv: there are no files to read.");
  const StanChains chains(paths, options);
  std::vector<Quantity> quantities = stan_quantities(chains);
  const std::string method = chains.files[0].text("method");
  if (method == "variational" || method == "laplace" || method == "pathfinder") {
    return {std::move(quantities), stan_approximation(chains, method)};
  }
  if (!column_in(chains.files[0], "stepsize__")) return Fit(std::move(quantities));
  return Fit(std::move(quantities), stan_run(chains));
}

Fit read_stan_csv(std::initializer_list<std::string> paths, const StanCsvOptions& options) {
  return read_stan_csv(std::vector(paths), options);
}

Fit read_stan_csv(const std::string& path, const StanCsvOptions& options) {
  std::error_code error;
  if (!std::filesystem::is_directory(path, error)) return read_stan_csv(std::vector{path}, options);
  std::vector<std::string> paths;
  for (const auto& entry : std::filesystem::directory_iterator(path, error)) {
    const bool is_hidden = entry.path().filename().string().starts_with('.');
    if (entry.path().extension() == ".csv" && !is_hidden) paths.push_back(entry.path());
  }
  if (paths.empty()) {
    fail<IoError>("read_stan_csv: no .csv file can be read in the folder '{}'.", path);
  }
  // Chain 10 follows chain 9.
  std::ranges::sort(paths, {},
                    [](const std::string& each) { return std::pair(each.size(), each); });
  return read_stan_csv(paths, options);
}

}  // namespace credence
