#include <credence/autodiff/derivatives.hpp>
#include <credence/autodiff/state/variable_frame.hpp>
#include <credence/bijectors/vector/vectors.hpp>
#include <credence/compiler/passes/passes.hpp>
#include <credence/compiler/rolling/rolling.hpp>
#include <credence/distributions/composed/mass.hpp>
#include <credence/inference/model/discrete/marginalization.hpp>
#include <credence/inference/model/site_blocks.hpp>
#include <credence/inference/model/sites/site_transform.hpp>
#include <credence/inference/model/traced_model.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/program/interpreter.hpp>
#include <credence/tensor/runtime/fail.hpp>
#include <credence/tensor/special/constants.hpp>
#include <cstring>
#include <map>
#include <set>

namespace credence::detail {
namespace {

// Makes each latent site from a new input.
class FromInputs final : public ModelRun {
 public:
  FromInputs(Trace& trace, Space space, PriorStarts& prior_starts)
      : trace_(trace), space_(space), prior_starts_(prior_starts) {}

  bool knows_unknowns() const override { return false; }

  Latent latent(const LatentRequest& site) override {
    const auto& [name, shape, support, prior, is_restricted] = site;
    if (support.coordinates() == Coordinates::mixed) {
      fail<TypeError>(
          "The site '{}' is partly discrete, so it has no gradient to sample with. Sample its "
          "continuous part and its discrete part as two sites.",
          name);
    }
    if (support.is_discrete() && sums_out) return discrete(site);
    if (space_ == Space::constrained) {
      const Tensor value = trace_.add_input({shape});
      latents_[name] = {.free_size = value.size(), .free = trace_.id_of(value)};
      return {value, 0.0, true};
    }
    const Intersection target =
        reachable(site, [&](const Tensor& end) { return !depends_on_choices(end); });
    const SiteTransform transform(site, target);
    // Recorded beside the model, since the map may depend on earlier sites.
    const Tensor candidate = trace_.add_input({shape});
    const Tensor candidate_free = transform.inverse(candidate);
    const Tensor free = trace_.add_input({candidate_free.shape()});
    latents_[name] = {.free_size = free.size(),
                      .support = target.support.description(),
                      .free = trace_.id_of(free),
                      .candidate = trace_.id_of(candidate),
                      .candidate_free = trace_.id_of(candidate_free),
                      .candidate_inside = trace_.id_of(target.support.contains(candidate)),
                      .has_radius = transform.has_radius(),
                      .is_angle = transform.is_angle(),
                      .is_real = transform.is_real(),
                      .has_prior = prior != nullptr};
    prior_starts_.add_latent(trace_, site, transform, free);
    std::optional<LocationScale> form;
    if (const Distribution* base = transform.base(); base != nullptr && !is_restricted) {
      form = location_scale_of(trace_, ungrouped(*base));
    }
    const SiteTransform::Placed placed = transform.forward(trace_, free);
    placed_sites.push_back({trace_.id_of(free), placed.span.value, placed.span.end, form});
    if (!transform.has_radius() && placed.span.value >= placed.span.map) {
      spans.push_back(placed.span);
    }
    without_jacobian += placed.without_jacobian;
    return {placed.value, placed.with_jacobian, true, placed.log_density};
  }

  const std::vector<DiscreteSite>& choices() const { return choices_; }

  TracedSite traced(const Site& site, const Tensor& pointwise) const {
    TracedSite result = site.kind == Site::Kind::latent ? latents_.at(site.name) : TracedSite();
    result.name = site.name;
    result.kind = site.kind;
    result.axes = axes.of(site.name);
    result.type = type_of(site.value);
    if (result.is_kept()) result.value = trace_.id_of(site.value);
    if (site.kind != Site::Kind::record) result.log_density = trace_.id_of(site.log_density);
    if (site.kind == Site::Kind::likelihood) result.pointwise = trace_.id_of(pointwise);
    if (site.kind == Site::Kind::likelihood && site.value.size() > 0) {
      result.observed = trace_.id_of(site.value);
    }
    if (site.mask) result.mask = trace_.id_of(*site.mask);
    return result;
  }

  std::vector<SiteSpan> spans;
  std::vector<PlacedSite> placed_sites;
  Tensor without_jacobian = zeros({});  ///< the sum over the transforms

 private:
  static Intersection reachable(const LatentRequest& site,
                                const std::function<bool(const Tensor&)>& usable) {
    if (!site.is_restricted) return {site.support};
    return intersect(site.name, site.support, *site.prior, usable);
  }

  bool depends_on_choices(const Tensor& x) {
    if (choices_.empty() || x.has_value()) return false;
    const ValueId id = trace_.id_of(x);
    const std::vector<bool> used = dependencies(trace_.program(), {id});
    return std::ranges::any_of(
        choices_, [&](const DiscreteSite& each) { return used[each.placeholder.impl().id]; });
  }

  // Where the bounds differ, each element counts from its own lower one. It stops at its upper one,
  // so that the rest of the model sees no value outside them.
  Latent discrete(const LatentRequest& site) {
    const Support support = reachable(site, &Tensor::has_value).support;
    const Tensor placeholder = trace_.add_input({site.shape});
    choices_.push_back(
        {site.name, placeholder, values_to_sum_over(site.name, site.shape, support)});
    prior_starts_.add_discrete(trace_, site, placeholder, choices_.back().values);
    const Tensor low = ceil(support.low().value_or(0));
    const Tensor high = floor(support.high().value_or(0));
    const Tensor wanted = has_common_bounds(support) ? placeholder : low + placeholder;
    const Tensor value = has_common_bounds(support) ? placeholder : minimum(wanted, high);
    Tensor density = site.prior != nullptr ? site.prior->log_prob(value) : zeros({});
    Tensor excluded = 0.0;
    if (site.prior == nullptr || site.is_restricted || !has_common_bounds(support)) {
      const int event_ndims = site.prior != nullptr ? site.prior->event_shape().ndim() : 0;
      excluded = where(all_over(support.contains(wanted), event_ndims), 0, -infinity);
      density += excluded;
    }
    return {value, 0.0, false, density, excluded};
  }

  Trace& trace_;
  Space space_;
  PriorStarts& prior_starts_;
  std::vector<DiscreteSite> choices_;
  std::map<std::string, TracedSite> latents_;
};

// Notes each variable that the model reads, with its value.
class VariableReads final : public VariableWatcher {
 public:
  explicit VariableReads(std::vector<std::pair<Variable, Tensor>>& reads) : reads_(reads) {}

  Tensor observe(const Variable& variable, const Tensor& value) override {
    if (seen_.insert(variable.identity()).second) {
      reads_.emplace_back(variable, read_value(value, "compile"));
    }
    return value;
  }

 private:
  std::vector<std::pair<Variable, Tensor>>& reads_;
  std::set<std::uint64_t> seen_;
};

bool same_elements(const Tensor& a, const Tensor& b) {
  return a.size() == 0 || std::memcmp(a.impl().data, b.impl().data, type_of(a).bytes()) == 0;
}

// Drops the nodes that make `marked` values, unless an output or another effect needs them.
void drop_work_for(const std::vector<bool>& marked, Program& program) {
  std::vector<ValueId> roots = program.outputs;
  for (const Node& node : program.nodes) {
    if (!node.has_effect() || any_marked(marked, node.outputs)) continue;
    roots.insert(roots.end(), node.inputs.begin(), node.inputs.end());
  }
  const std::vector<bool> needed = dependencies(program, roots);
  std::erase_if(program.nodes, [&](const Node& node) {
    return any_marked(marked, node.outputs) && !any_marked(needed, node.outputs);
  });
}

}  // namespace

TracedModel::TracedModel(const AnyModel& model, const TensorMap& data, Space space)
    : data_names_(data.names()) {
  VariableReads reads(variables_);
  Trace trace(Trace::Kind::body, "the model");
  trace.set_context(&reads);
  const AtMostTwoDerivatives promise(trace);
  TensorMap bound;
  for (const auto& [name, value] : data) {
    bound.set(name, trace.add_known_input(read_value(value, "compile")));
    data_.push_back(trace.id_of(bound[name]));
  }
  FromInputs run(trace, space, prior_starts_);
  Model m(run);
  model(m, bound);
  const Recovery recovery{Key::from_bits(trace.add_input({{}, DType::int64})), trace.add_input({})};
  recovery_ = {trace.id_of(recovery.key.bits()), trace.id_of(recovery.noise)};
  std::vector<Site> sites = run.sites();
  const Marginal marginal = marginalize(trace, tree_leaves(data), run.choices(), recovery, sites);
  Tensor log_jacobian = zeros({});
  for (std::size_t i = 0; i < sites.size(); ++i) {
    sites_.push_back(run.traced(sites[i], marginal.pointwise[i]));
    sites_.back().offset = dimension_;
    dimension_ += sites_.back().free_size;
    if (sites[i].kind == Site::Kind::latent) log_jacobian += sites[i].extra;
  }
  program_ =
      trace.finish({marginal.log_joint + log_jacobian, marginal.log_joint + run.without_jacobian,
                    marginal.log_prior + log_jacobian});
  spans_ = run.spans;
  hierarchy_ = find_hierarchical_sites(program_, data_, run.placed_sites);
  for (Constant& constant : program_.constants) {
    constant.value = Tensor(read_value(constant.value, "compile"));
  }
  slicer_ = Slicer(program_);
  if (trace.guards().empty()) return;
  std::vector<ValueId> guarded;
  for (const Guard& guard : trace.guards()) guarded.push_back(guard.id);
  ProgramSlice checks = slicer_.slice(program_, data_, guarded);
  for (const auto& [id, value] : trace.guards()) {
    const auto [entry, is_new] = guards_.try_emplace(checks.find(id));
    if (!is_new) continue;
    // A guard may be a view of the data, which need not outlive the model that it is bound to.
    entry->second = copy_elements(value.impl().data, value.size(), value.dtype(), value.shape());
  }
  guard_program_ = std::move(checks.program);
}

bool TracedModel::accepts(const TensorMap& data) const {
  const Tensors leaves = tree_leaves(data);
  if (data.names() != data_names_ || types_of(leaves) != program_.types_of(data_)) return false;
  for (const auto& [variable, value] : variables_) {
    if (!same_elements(read_value(variable.read(), "bind"), value)) return false;
  }
  if (guards_.empty()) return true;
  const auto agree = [&](const auto& ids, const Tensors& values) {
    return std::equal(ids.begin(), ids.end(), values.begin(), [&](ValueId id, const Tensor& value) {
      const auto guard = guards_.find(id);
      return guard == guards_.end() || same_elements(value, guard->second);
    });
  };
  // Nothing runs after a mismatch, since a later value may be computed on the strength of it.
  bool holds = agree(guard_program_.inputs, leaves);
  Interpreter(guard_program_).run(leaves, [&](const Node& node, const Tensors& operands) {
    if (!holds) return Tensors(node.outputs.size());
    Tensors results = replay(node, operands);
    holds = agree(node.outputs, results);
    return results;
  });
  return holds;
}

std::int64_t TracedModel::kept_size() const {
  std::int64_t size = 0;
  for (const TracedSite& site : sites_) size += site.is_kept() ? site.type.size() : 0;
  return size;
}

std::vector<ValueId> TracedModel::inputs() const {
  std::vector<ValueId> ids = data_;
  for (const TracedSite& each : sites_) {
    if (each.is_latent()) ids.push_back(each.free);
  }
  return ids;
}

Program TracedModel::rolled(Program program) const {
  return roll_loops(std::move(program), static_cast<int>(data_.size()));
}

Program TracedModel::extract(const std::vector<ValueId>& outputs,
                             const std::vector<ValueId>& more) const {
  return rolled(unrolled_part(outputs, more));
}

Program TracedModel::unrolled_part(const std::vector<ValueId>& outputs,
                                   const std::vector<ValueId>& more) const {
  ProgramSlice part = slicer_.slice(program_, joined(inputs(), more), outputs);
  std::vector<SiteSpan> spans;
  for (const auto& [map, prior, end, value, factor] : spans_) {
    if (part.first_from(map) == part.first_from(end)) continue;
    spans.push_back({part.first_from(map), part.first_from(prior), part.first_from(end),
                     part.find(value), part.find(factor)});
  }
  return stabilize_at_boundaries(std::move(part.program), spans);
}

std::vector<Node> TracedModel::uses_of(const Primitive& primitive) const {
  std::vector<bool> unknown(program_.types.size());
  for (const ValueId id : program_.inputs) unknown[id] = true;
  for (const ValueId id : inputs()) unknown[id] = false;
  unknown = dependents(program_, std::move(unknown));
  std::vector<Node> uses;
  for (const Node& node : program_.nodes) {
    if (node.is(primitive) && !any_marked(unknown, node.inputs)) uses.push_back(node);
  }
  return uses;
}

std::optional<Tensor> TracedModel::fixed_by(const Tensors& data, ValueId id) const {
  const Program program = slicer_.slice(program_, data_, {id}).program;
  if (program.inputs.size() > data_.size()) return std::nullopt;
  return interpret(program, data)[0];
}

Program TracedModel::density_program(Density which) const {
  Program density = program_;
  density.inputs = inputs();
  density.outputs = {program_.outputs[static_cast<std::size_t>(which)]};
  std::vector<bool> unwanted(program_.types.size());
  for (const ValueId id : program_.inputs) unwanted[id] = true;
  for (const ValueId id : density.inputs) unwanted[id] = false;
  unwanted = dependents(program_, std::move(unwanted));
  std::erase_if(density.nodes, [&](const Node& node) { return any_marked(unwanted, node.inputs); });
  // An effect on the way to a record alone, such as the check of an index, is the record's.
  std::vector<ValueId> records;
  for (const TracedSite& site : sites_) {
    if (site.kind == Site::Kind::record) records.push_back(site.value);
  }
  if (!records.empty()) drop_work_for(dependencies(program_, records), density);
  density = stabilize_at_boundaries(remove_dead_code(std::move(density)), spans_);
  return rolled(PointBlocks(*this).taken_by(std::move(density), data_.size()));
}

Program TracedModel::gradient_program(const TensorMap& data) const {
  const Program checked = checked_gradient_program(data);
  const PointBlocks blocks(*this);
  return record(
      Trace::Kind::body, "the model", program_.types_of(inputs()), [&](const Tensors& in) {
        const Tensors results = interpret(
            checked, joined(part(in, 0, data_.size()), blocks.from_sites(part(in, data_.size()))));
        return joined(Tensors{results[0]}, blocks.to_sites(part(results, 1, results.size() - 2)));
      });
}

Program TracedModel::checked_gradient_program(const TensorMap& data, Density which) const {
  std::set<std::string, std::less<>> latents;
  for (const TracedSite& site : sites_) {
    if (site.is_latent()) latents.insert(site.name);
  }
  const auto is_latent = [&](const Scope& scope) {
    // The model may have been compiled within further scopes.
    for (std::string_view name = scope ? *scope : std::string_view(); !latents.contains(name);) {
      const std::size_t slash = name.find('/');
      if (slash == std::string_view::npos) return false;
      name.remove_prefix(slash + 1);
    }
    return true;
  };
  const Program density = exploit_structure(density_program(which), tree_leaves(data), is_latent);

  return record(Trace::Kind::body, "the model", density.types_of(density.inputs),
                [&](const Tensors& inputs) {
                  Tensors results;
                  const auto at = [&](const Tensors& free) {
                    results = interpret(density, joined(part(inputs, 0, data_.size()), free));
                    return Tensors{results[0]};
                  };
                  const auto [value, gradient] = flat_gradient(at, part(inputs, data_.size()));
                  return joined(Tensors{value}, gradient, Tensors{results[1]});
                });
}

Program TracedModel::values_program() const {
  std::vector<ValueId> values;
  for (const TracedSite& site : sites_) {
    if (site.is_kept()) values.push_back(site.value);
  }
  Program program = PointBlocks(*this).taken_by(unrolled_part(values, recovery_), data_.size());
  return rolled(ValueStacks(*this).given_by(std::move(program)));
}

std::optional<Program> TracedModel::prior_program() const {
  return prior_starts_.program(program_, inputs(), data_.size());
}

Program TracedModel::inverse_program() const {
  std::vector<Type> types = program_.types_of(data_);
  std::vector<const TracedSite*> latents;
  for (const TracedSite& site : sites_) {
    if (!site.is_latent()) continue;
    latents.push_back(&site);
    types.push_back(program_.types[site.candidate]);
  }
  return record(Trace::Kind::body, "the model", types, [&](const Tensors& inputs) {
    // A site's map depends on earlier sites alone, so the later ones may wait as zeros.
    Tensors free;
    for (const TracedSite* site : latents) free.push_back(zeros_of(program_.types[site->free]));
    for (std::size_t i = 0; i < latents.size(); ++i) {
      free[i] = interpret(
          extract({latents[i]->candidate_free}, {latents[i]->candidate}),
          joined(part(inputs, 0, data_.size()), free, Tensors{inputs[data_.size() + i]}))[0];
    }
    return free;
  });
}

const TracedSite& TracedModel::site_at(std::int64_t position) const {
  return *std::ranges::find_if(
      sites_, [&](const TracedSite& site) { return position < site.offset + site.free_size; });
}

Tensors TracedModel::split(std::span<const double> point) const {
  Tensors parts;
  for (const TracedSite& site : sites_) {
    if (!site.is_latent()) continue;
    parts.push_back(copy_elements(point.data() + site.offset, site.free_size, DType::float64,
                                  program_.types[site.free].shape));
  }
  return parts;
}

Tensors BoundModel::evaluate(const Program& program, std::span<const double> point,
                             const Tensors& more) const {
  return interpret(program, joined(tree_leaves(data), traced->split(point), more));
}

Executable BoundModel::compile(const Program& program) const {
  return {program, tree_leaves(data), source->backend};
}

}  // namespace credence::detail
