#include <algorithm>
#include <credence/autodiff/state/variable_frame.hpp>
#include <credence/autodiff/vmap.hpp>
#include <credence/compiler/passes/passes.hpp>
#include <credence/compiler/rolling/rolling.hpp>
#include <credence/graph/function.hpp>
#include <credence/inference/fit/warnings.hpp>
#include <credence/inference/model/draws.hpp>
#include <credence/inference/model/plain_runs.hpp>
#include <credence/inference/stochastic/ascent.hpp>
#include <credence/inference/stochastic/guides.hpp>
#include <credence/inference/stochastic/minibatches.hpp>
#include <credence/inference/variational/proposals.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/program/interpreter.hpp>
#include <credence/tensor/runtime/fail.hpp>
#include <credence/tensor/special/constants.hpp>

namespace credence::detail {
namespace {

struct GuideDraw {
  TensorMap values;
  Tensor log_density;
  auto fields() { return std::tie(values, log_density); }
};

bool is_among(const Variable& variable, const std::vector<Variable>& list) {
  return std::ranges::count(list, variable.identity(), &Variable::identity) > 0;
}

class WrittenGuide {
 public:
  WrittenGuide(const AnyModel& model, const TensorMap& data, const SviOptions& options)
      : model_(model), data_(data), options_(options) {
    survey_guide();
    survey_model();
    if (trained_.empty()) {
      fail<ValueError>(
          "svi: the guide reads no trainable variable. Make its parameters Variables, outside the "
          "function.");
    }
  }

  Fit fit() const {
    std::optional<ProgressBar> bar;
    if (options_.progress) bar.emplace("svi", options_.max_steps);
    const AscentOptions ascent{
        options_.learning_rate.value_or(0.01), options_.tolerance * static_cast<double>(unknowns_),
        options_.max_steps, Key(options_.seed).fold_in(1), bar ? &*bar : nullptr};
    const AscentSummary summary =
        has_local_sites_ || model_learns_ ? train_together(ascent) : train_anchored(ascent);
    bar.reset();
    Approximation approximation{"svi", summary.converged, summary.steps};
    approximation.elbo = summary.value;
    if (!has_local_sites_) judge(approximation);
    Fit result(draw_sites(), approximation);
    log_warnings(result, "svi");
    return result;
  }

 private:
  GuideDraw draw(const Key& key) const {
    AncestralRun run(key);
    Model m(run);
    options_.guide.written().value()(m, data_);
    if (const auto& name = run.unnormalised_site()) {
      fail<ValueError>(
          "svi: the guide's site '{}' is flat or restricted, but must have a distribution of its "
          "own.",
          *name);
    }
    if (const auto& name = run.discrete_site()) {
      fail<TypeError>(
          "svi: the guide's site '{}' is discrete, so its draws have no derivative. Sum it out "
          "with a Mixture, or use a relaxed distribution.",
          *name);
    }
    TensorMap values;
    for (const Site& site : run.sites()) {
      if (site.is_prior()) values.set(site.name, astype(site.value, DType::float64));
      if (site.is_prior() || site.kind == Site::Kind::record) continue;
      fail<ValueError>(
          "svi: the guide has the site '{}', but may only sample. Observations and factors belong "
          "in the model.",
          site.name);
    }
    return {values, run.log_density()};
  }

  // `read` is given the run of the model at `values`.
  template <class Read>
  auto with_model_at(const TensorMap& values, const Read& read) const {
    ConditionedRun run("svi: in the guide", values);
    Model m(run);
    model_(m, data_);
    for (const auto& entry : values) {
      const auto site = std::ranges::find(run.sites(), entry.first, &Site::name);
      if (site != run.sites().end() && site->kind == Site::Kind::latent) continue;
      fail<ValueError>(
          "svi: the guide samples '{}', which is no continuous latent site of the model.",
          entry.first);
    }
    return read(run);
  }

  Tensor log_ratio(const Key& key) const {
    const auto [values, log_density] = draw(key);
    return with_model_at(values, [](const ModelRun& run) { return run.log_density(); }) -
           log_density;
  }

  void survey_guide() {
    Probe probe("the guide");
    for (const auto& [name, value] : draw(Key::from_bits(probe.input({{}, DType::int64}))).values) {
      latents_.emplace(name, type_of(value));
      unknowns_ += value.size();
    }
    for (const Variable& variable : joined(probe.variables(), options_.also_train)) {
      if (variable.trainable() && !is_among(variable, trained_)) trained_.push_back(variable);
    }
    guide_reads_ = probe.variables();
    require_no_writes(probe);
  }

  void survey_model() {
    Probe probe("the model");
    TensorMap values;
    for (const auto& [name, type] : latents_) values.set(name, probe.input(type));
    with_model_at(values, [&](const ModelRun& run) {
      for (const Site& site : run.sites()) {
        if (site.is_prior() || site.kind == Site::Kind::record) {
          kept_.push_back({site.name,
                           {},
                           site.is_prior() && site.value.ndim() > site.log_density.ndim(),
                           false,
                           run.axes.of(site.name)});
          kept_shapes_.push_back(site.value.shape());
        } else {
          count_rows(counts_, site.name,
                     (site.value.size() > 0 ? site.value : site.log_density).shape(),
                     options_.batch_size);
          if (site.log_density.ndim() > 0) row_counts_.push_back(site.log_density.shape(0));
        }
      }
    });
    has_local_sites_ = std::ranges::any_of(
        latents_, [&](const auto& each) { return is_local(each.second.shape); });
    for (const Variable& variable : trained_) {
      const bool is_read = is_among(variable, probe.variables());
      model_learns_ = model_learns_ || is_read;
      if (is_read || is_among(variable, guide_reads_)) continue;
      fail<ValueError>(
          "svi: also_train has the variable '{}', which neither the model nor the guide reads.",
          variable.name());
    }
    require_no_writes(probe);
  }

  static void require_no_writes(const Probe& probe) {
    if (probe.written().empty()) return;
    fail<GraphError>(
        "svi: the variable '{}' is assigned at each call, which a model or a guide must not do. "
        "Call layers with Mode::inference.",
        probe.written()[0].name());
  }

  bool is_local(const Shape& shape) const {
    return shape.ndim() > 0 && std::ranges::count(row_counts_, shape[0]) > 0;
  }

  // Records `f` on a key, with the variables' present values.
  static Program of_key(const std::function<Tensors(const Key&)>& f) {
    return roll_loops(
        remove_dead_code(record(Trace::Kind::body, "svi", {{{}, DType::int64}},
                                [&](const Tensors& bits) { return f(Key::from_bits(bits[0])); }),
                         Effects::drop),
        0);
  }

  // The rows of a minibatch pass through both the guide and the model.
  AscentSummary train_together(const AscentOptions& ascent) const {
    std::vector<Variable> read;
    Program whole;
    {
      Trace trace(Trace::Kind::body, "svi");
      const VariableFrame frame(VariableFrame::Kind::function);
      whole = trace.finish({log_ratio(Key::from_bits(trace.add_input({{}, DType::int64})))});
      read = frame.inputs();
    }
    const MinibatchDensity elbo(roll_loops(std::move(whole), 0), counts_, options_.batch_size);
    const auto estimate = [&](const Key& key) {
      return elbo(joined(Tensors{key.fold_in(0).bits()}, Tensors(read.begin(), read.end())),
                  elbo.draw_rows(key.fold_in(1)));
    };
    return ascend({estimate, trained_}, ascent);
  }

  AscentSummary train_anchored(const AscentOptions& ascent) const {
    std::vector<Type> types;
    for (const auto& each : latents_) types.push_back(each.second);
    const Program whole =
        roll_loops(record(Trace::Kind::body, "the model", types,
                          [&](const Tensors& inputs) {
                            TensorMap values;
                            for (const auto& each : latents_) {
                              values.set(each.first, inputs[values.size()]);
                            }
                            return Tensors{with_model_at(
                                values, [](const ModelRun& run) { return run.log_density(); })};
                          }),
                   0);
    const AnchoredDensity density(MinibatchDensity(whole, counts_, options_.batch_size), types,
                                  function(value_and_grad([&](const Tensors& inputs) {
                                    return interpret(whole, inputs)[0];
                                  })));
    const auto draws = [&](const Key& key, std::int64_t count) {
      return vmap([&](const Key& own) { return draw(own); })(key.batch(count));
    };
    const auto estimate = [&](const Key& key) {
      const auto [values, log_density] = draws(key.fold_in(0), 4);
      return mean(density(tree_leaves(values), key.fold_in(1)) - log_density);
    };
    const auto centre = function([&] {
      return tree_map([](const Tensor& x) { return mean(x, 0); },
                      tree_leaves(draws(Key(options_.seed).fold_in(2), 64).values));
    });
    return ascend({estimate, trained_,
                   [&] {
                     if (!counts_.empty()) density.anchor_at(centre());
                   }},
                  ascent);
  }

  static Tensors run_on_keys(const Executable& code, const Key& key, std::int64_t count) {
    const Tensor keys = random_bits(key, {1, count});
    return for_each_draw(code, keys.shape(), {Rows::of(keys)});
  }

  void judge(Approximation& approximation) const {
    const Executable code(of_key([&](const Key& key) { return Tensors{log_ratio(key)}; }), {},
                          Backend::automatic);
    const int count = draws_to_judge(options_.draws, code.cost());
    if (count == 0) return;
    const Tensor ratios = run_on_keys(code, Key(options_.seed).fold_in(3), count)[0];
    if (const auto outside = sum(!(ratios > -infinity)).item<std::int64_t>(); outside > 0) {
      fail<DomainError>(
          "svi: the model has no density at {} of {} draws of the trained guide. Give each of the "
          "guide's sites a distribution within the support of the model's.",
          outside, count);
    }
    diagnose_importance_sampling(
        {{}, where(isfinite(ratios), ratios, -infinity).to_vector<double>()}, approximation);
  }

  // Sites with a value for each row may be too large to keep for every draw.
  std::vector<Quantity> draw_sites() const {
    constexpr std::int64_t most_numbers = 10'000'000;
    std::int64_t local_size = 0;
    for (const Shape& shape : kept_shapes_) {
      local_size += is_local(shape) ? shape.element_count() : 0;
    }
    const bool has_room = local_size * options_.draws <= most_numbers;
    const bool are_all_local =
        std::ranges::all_of(kept_shapes_, [&](const Shape& shape) { return is_local(shape); });
    const std::int64_t count = has_room || !are_all_local
                                   ? options_.draws
                                   : std::max<std::int64_t>(most_numbers / local_size, 1);
    std::vector<Quantity> quantities;
    std::int64_t size = 0;
    for (std::size_t i = 0; i < kept_.size(); ++i) {
      if (!has_room && !are_all_local && is_local(kept_shapes_[i])) continue;
      quantities.push_back(kept_[i]);
      size += kept_shapes_[i].element_count();
    }
    require_room_for_draws("svi", static_cast<double>(count), size);
    const Program program = of_key([&](const Key& key) {
      return with_model_at(draw(key).values, [&](const ModelRun& run) {
        Tensors values;
        for (const Quantity& each : quantities) {
          values.push_back(std::ranges::find(run.sites(), each.name, &Site::name)->value);
        }
        return values;
      });
    });
    const Tensors draws =
        run_on_keys({program, {}, Backend::automatic}, Key(options_.seed).fold_in(0), count);
    for (std::size_t i = 0; i < draws.size(); ++i) quantities[i].draws = draws[i];
    return quantities;
  }

  const AnyModel& model_;
  const TensorMap& data_;
  const SviOptions& options_;
  std::map<std::string, Type> latents_;
  std::int64_t unknowns_ = 0;
  std::vector<Variable> guide_reads_;
  std::vector<Variable> trained_;
  std::vector<Quantity> kept_;  // without their draws
  std::vector<Shape> kept_shapes_;
  std::vector<std::int64_t> row_counts_;  // of all observed sites
  RowCounts counts_;                      // of those that are subsampled
  bool has_local_sites_ = false;
  bool model_learns_ = false;
};

}  // namespace

Fit fit_written_guide(const AnyModel& model, const TensorMap& data, const SviOptions& options) {
  return WrittenGuide(model, data, options).fit();
}

}  // namespace credence::detail
