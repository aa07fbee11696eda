#include <credence/autodiff/derivatives.hpp>
#include <credence/compiler/detail/passes.hpp>
#include <credence/inference/detail/traced_model.hpp>
#include <credence/tensor/detail/fail.hpp>
#include <credence/tensor/detail/interpreter.hpp>
#include <credence/tensor/operations.hpp>
#include <cstring>
#include <map>

namespace credence::detail {
namespace {

// Makes each latent site from a new input of unconstrained numbers.
class Unconstrained final : public ModelRun {
 public:
  explicit Unconstrained(Trace& trace) : trace_(trace) {}

  bool knows_unknowns() const override { return false; }

  Latent latent(const std::string& name, const Shape& shape, const Support& support) override {
    if (support.is_discrete() || support.coordinates() == Coordinates::mixed) {
      fail<TypeError>(
          "The site '{}' is discrete, or partly so, and it has no gradient to sample with. Sum it "
          "out with "
          "logsumexp, and add the result with log_likelihood or factor.",
          name);
    }
    const AnyBijector bijector = support.bijector();
    // Recorded beside the model, since the map may depend on earlier sites.
    const Tensor candidate = trace_.add_input({shape});
    const Tensor candidate_free = bijector.inverse(candidate);
    const Tensor free = trace_.add_input({candidate_free.shape()});
    latents_[name] = {.free_size = free.size(),
                      .support = support.description(),
                      .free = trace_.id_of(free),
                      .candidate = trace_.id_of(candidate),
                      .candidate_free = trace_.id_of(candidate_free),
                      .candidate_inside = trace_.id_of(support.contains(candidate))};
    const auto [value, log_det] = bijector.forward_and_log_det(free, free.ndim());
    return {value, sum(log_det), true};
  }

  TracedSite traced(const Site& site) const {
    TracedSite result = site.kind == Site::Kind::latent ? latents_.at(site.name) : TracedSite();
    result.name = site.name;
    result.kind = site.kind;
    result.type = type_of(site.value);
    if (result.is_kept()) result.value = trace_.id_of(site.value);
    if (site.kind != Site::Kind::record) result.log_density = trace_.id_of(site.log_density);
    return result;
  }

 private:
  Trace& trace_;
  std::map<std::string, TracedSite> latents_;
};

bool same_elements(const Tensor& a, const Tensor& b) {
  return a.size() == 0 || std::memcmp(a.impl().data, b.impl().data, type_of(a).bytes()) == 0;
}

}  // namespace

TracedModel::TracedModel(const AnyModel& model, const TensorMap& data) : data_names_(data.names()) {
  Trace trace(Trace::Kind::body, "the model");
  TensorMap bound;
  for (const auto& [name, value] : data) {
    bound.set(name, trace.add_known_input(read_value(value, "compile")));
    data_.push_back(trace.id_of(bound[name]));
  }
  Unconstrained run(trace);
  Model m(run);
  model(m, bound);
  for (const Site& site : run.sites()) {
    sites_.push_back(run.traced(site));
    sites_.back().offset = dimension_;
    dimension_ += sites_.back().free_size;
  }
  program_ = trace.finish({run.log_density()});
  guards_ = trace.guards();
  for (Constant& constant : program_.constants) {
    constant.value = Tensor(read_value(constant.value, "compile"));
  }
}

bool TracedModel::accepts(const TensorMap& data) const {
  const Tensors leaves = tree_leaves(data);
  if (data.names() != data_names_ || types_of(leaves) != program_.types_of(data_)) return false;
  // In order, since a later value may be computed on the strength of an earlier one.
  return std::ranges::all_of(guards_, [&](const Guard& guard) {
    return same_elements(interpret(extract({guard.id}), leaves)[0], guard.value);
  });
}

Program TracedModel::extract(std::vector<ValueId> outputs, const TracedSite* site) const {
  Program program = program_;
  program.outputs = std::move(outputs);
  program.inputs = data_;
  for (const TracedSite& each : sites_) {
    if (each.is_latent()) program.inputs.push_back(each.free);
  }
  if (site != nullptr) program.inputs.push_back(site->candidate);
  return remove_dead_code(std::move(program), Effects::drop);
}

Program TracedModel::gradient_program() const {
  std::vector<bool> unwanted(program_.types.size());
  for (const TracedSite& site : sites_) {
    if (site.is_latent()) unwanted[site.candidate] = true;
  }
  unwanted = dependents(program_, std::move(unwanted));
  Program density = program_;
  density.inputs = extract({}).inputs;
  std::erase_if(density.nodes, [&](const Node& node) { return any_marked(unwanted, node.inputs); });
  density = exploit_structure(remove_dead_code(std::move(density)), static_cast<int>(data_.size()));

  return record(Trace::Kind::body, "the model", density.types_of(density.inputs),
                [&](const Tensors& inputs) {
                  const auto at = [&](const Tensors& free) {
                    return interpret(density, joined(part(inputs, 0, data_.size()), free));
                  };
                  const auto [value, gradient] = flat_gradient(at, part(inputs, data_.size()));
                  return joined(Tensors{value}, gradient);
                });
}

Program TracedModel::values_program() const {
  std::vector<ValueId> values;
  for (const TracedSite& site : sites_) {
    if (site.is_kept()) values.push_back(site.value);
  }
  return extract(values);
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

}  // namespace credence::detail
