#include <algorithm>
#include <credence/autodiff/derivatives.hpp>
#include <credence/compiler/passes/passes.hpp>
#include <credence/compiler/rolling/rolling.hpp>
#include <credence/inference/model/centring/centring_code.hpp>
#include <credence/inference/model/centring/conditional_normal.hpp>
#include <credence/inference/model/traced_model.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/program/interpreter.hpp>
#include <credence/tensor/program/primitives.hpp>
#include <credence/tensor/special/constants.hpp>
#include <credence/tensor/types/dimensions.hpp>

namespace credence::detail {
namespace {

// Records the outputs of a program one by one, so that later inputs may be made from them.
class LazyReplay {
 public:
  LazyReplay(const Program& program, std::function<Tensor(std::size_t)> input)
      : program_(program),
        input_(std::move(input)),
        values_(program.types.size()),
        sources_(program.types.size()) {
    for (const auto& [id, value] : program.constants) values_[id] = value;
    for (int i = 0; i < std::ssize(program.inputs); ++i) sources_[program.inputs[i]] = -1 - i;
    for (int i = 0; i < std::ssize(program.nodes); ++i) {
      for (const ValueId id : program.nodes[i].outputs) sources_[id] = i;
    }
  }

  Tensor next_output() {
    const ValueId wanted = program_.outputs[next_++];
    for (std::vector<ValueId> pending{wanted}; !pending.empty();) {
      const ValueId id = pending.back();
      if (!values_[id] && sources_[id] < 0) values_[id] = input_(-1 - sources_[id]);
      if (values_[id]) {
        pending.pop_back();
        continue;
      }
      const Node& node = program_.nodes[sources_[id]];
      Tensors operands;
      for (const ValueId input : node.inputs) {
        values_[input] ? operands.push_back(*values_[input]) : pending.push_back(input);
      }
      if (std::ssize(operands) < node.inputs.size()) continue;
      const Tensors results = replay(node, operands);
      for (int i = 0; i < node.outputs.size(); ++i) values_[node.outputs[i]] = results[i];
    }
    return astype(*values_[wanted], DType::float64);
  }

 private:
  const Program& program_;
  std::function<Tensor(std::size_t)> input_;
  std::vector<std::optional<Tensor>> values_;
  std::vector<int> sources_;  // a node, or counting down from -1 an input
  std::size_t next_ = 0;
};

// A site's maps from its standard variate z: to its unconstrained numbers, and to its effects.
class SiteMaps {
 public:
  SiteMaps(const HierarchicalSite& site, const Shape& shape, LazyReplay& operands)
      : shape_(shape),
        is_multivariate_(site.prior.family->kind == LocationScaleFamily::Kind::multivariate),
        is_across_(std::ranges::any_of(site.uses, &AffineUse::is_across)) {
    Tensors parameters;
    while (parameters.size() < site.prior.parameters.size()) {
      parameters.push_back(operands.next_output());
    }
    prior_ = site.prior.family->form(parameters);
    effects_.offset = turned(broadcast_to(prior_.loc, shape));
    if (is_multivariate_) {
      effects_.matrix = prior_.scale;
    } else {
      effects_.before = turned(prior_.scale);
    }
    for (const AffineUse& use : site.uses) {
      follow(use, use.operand >= 0 ? operands.next_output() : Tensor(-1.0));
    }
  }

  const StandardForm& prior() const { return prior_; }
  const AffineEffects& effects() const { return effects_; }

  // Between the site's layout and that of the effects, whose last axis is the one that is mixed.
  Tensor turned(const Tensor& x) const {
    return is_across_ && x.ndim() > 0 ? transpose(broadcast_to(x, shape_)) : x;
  }
  Tensor turned_back(const Tensor& x) const { return is_across_ ? transpose(x) : x; }

  Tensor free_at(const Tensor& z) const {
    return prior_.loc + (is_multivariate_ ? matvec(prior_.scale, z) : prior_.scale * z);
  }
  Tensor standard_at(const Tensor& x) const {
    if (!is_multivariate_) return (x - prior_.loc) / prior_.scale;
    return squeeze(solve_triangular(prior_.scale, expand_dims(x - prior_.loc, -1)), -1);
  }
  // The model finds z again from the site's value. Where that has all but rounded onto the
  // location, the prior would seem flat in z and trap a chain, so such a point is refused as a
  // divergence.
  Tensor log_det() const {
    constexpr double least_relative_scale = 0x1p-46;
    const Tensor scales = is_multivariate_ ? diagonal(prior_.scale) : prior_.scale;
    return sum(broadcast_to(log(scales), shape_)) +
           where(any(scales < least_relative_scale * abs(prior_.loc)), -infinity, 0);
  }

 private:
  Tensor aligned(const AffineUse& use, const Tensor& operand) const {
    if (operand.size() == 1) return reshape(operand, {});
    const Tensor whole = broadcast_to(operand, use.shape);
    return turned(use.is_transposed ? transpose(reshape(whole, {shape_[1], shape_[0]}))
                                    : reshape(whole, shape_));
  }

  void follow(const AffineUse& use, const Tensor& operand) {
    using enum AffineUse::Kind;
    auto& [offset, before, after, matrix, is_walk] = effects_;
    if (use.kind == add || use.kind == subtract) {
      offset += use.kind == add ? aligned(use, operand) : -aligned(use, operand);
    } else if (use.kind == cumsum || use.kind == matmul) {
      is_walk = use.kind == cumsum;
      if (!is_walk) {
        const Shape square = operand.shape().last(2);
        const bool is_shared = operand.size() == square.element_count();
        matrix = reshape(use.is_on_left ? moveaxis(operand, -1, -2) : operand,
                         is_shared ? square : drop_last(offset.shape(), 1) + square);
      }
      offset = effects_.mixed(offset);
    } else {
      const Tensor factor = use.kind == divide ? 1 / aligned(use, operand) : aligned(use, operand);
      offset *= factor;
      (matrix || is_walk ? after : before) *= factor;
    }
  }

  Shape shape_;
  bool is_multivariate_;
  bool is_across_;
  StandardForm prior_;
  AffineEffects effects_;
};

class CentringPrograms {
 public:
  CentringPrograms(const TracedModel& model, const Tensors& data)
      : model_(model), data_(types_of(data)) {
    for (const TracedSite& site : model.sites()) {
      if (site.is_latent()) latents_.push_back(&site);
    }
    std::vector<ValueId> operands;
    for (const HierarchicalSite& site : model.hierarchy()) {
      operands = joined(std::move(operands), site.operands());
      size += latents_[site.latent]->free_size;
      sites.emplace_back(latents_[site.latent]->name, shape_of(site.latent));
    }
    operands_ = model.unrolled_part(operands, {});
  }

  // From u to x and the log-determinant, and then from a gradient in x to that in u.
  Program with_gradient() const {
    const Program forward = rolled(1, [&](const Tensors& in) { return mapped(in); });
    return record(Trace::Kind::body, "the model", input_types(2), [&](const Tensors& in) {
      Tensors results;
      const auto pulled = [&](const Tensors& u) {
        results = interpret(forward, joined(part(in, 0, in.size() - 2), u));
        return Tensors{sum(results[0] * in.back()) + results[1]};
      };
      const Tensors gradient = flat_gradient(pulled, {in[in.size() - 2]}).gradient;
      return joined(results, gradient);
    });
  }

  Program inverse() const {
    return rolled(2, [&](const Tensors& in) { return described(in); });
  }

  std::vector<std::pair<std::string, Shape>> sites;
  std::int64_t size = 0;

 private:
  // Gives a site's new numbers, from its maps, its conditional and its place among the latents.
  using Visitor = std::function<Tensor(const SiteMaps&, const ConditionalNormal&, std::size_t)>;

  std::vector<Type> input_types(int points) const {
    return joined(data_, std::vector<Type>(2, {{size}}),
                  std::vector<Type>(points, {{model_.dimension()}}));
  }

  Program rolled(int points, const FlatFunction& f) const {
    return roll_loops(
        remove_dead_code(record(Trace::Kind::body, "the model", input_types(points), f)),
        static_cast<int>(data_.size()));
  }

  const Shape& shape_of(std::size_t latent) const {
    return model_.type_at(latents_[latent]->free).shape;
  }

  Tensor numbers_of(std::size_t latent, const Tensor& all, std::int64_t start) const {
    return reshape(slice(all, start, start + latents_[latent]->free_size), shape_of(latent));
  }
  Tensor numbers_of(std::size_t latent, const Tensor& point) const {
    return numbers_of(latent, point, latents_[latent]->offset);
  }

  // The point among the inputs, with what `visit` gives for each hierarchical site. Those numbers
  // are the model's if `is_forward`, and otherwise the point's are.
  Tensor converted(const Tensors& in, bool is_forward, const Visitor& visit) const {
    const std::size_t first = data_.size();
    const Tensor& point = in[first + 2];
    std::vector<std::optional<Tensor>> made(latents_.size());
    LazyReplay operands(operands_, [&](std::size_t input) {
      if (input < first) return in[input];
      return is_forward && made[input - first] ? *made[input - first]
                                               : numbers_of(input - first, point);
    });
    Tensors parts;
    std::int64_t end = 0;
    std::int64_t element = 0;
    for (const HierarchicalSite& site : model_.hierarchy()) {
      const std::size_t i = site.latent;
      const SiteMaps maps(site, shape_of(i), operands);
      const auto own = [&](const Tensor& all) { return maps.turned(numbers_of(i, all, element)); };
      made[i] = visit(
          maps, *ConditionalNormal::of(maps.effects(), own(in[first]), own(in[first + 1])), i);
      if (latents_[i]->offset > end) parts.push_back(slice(point, end, latents_[i]->offset));
      parts.push_back(flatten(*made[i]));
      end = latents_[i]->offset + latents_[i]->free_size;
      element += latents_[i]->free_size;
    }
    if (end < point.size()) parts.push_back(slice(point, end, point.size()));
    return concatenate(parts);
  }

  Tensors mapped(const Tensors& in) const {
    Tensor log_det = zeros({});
    const Tensor x = converted(in, true, [&](const auto& maps, const auto& normal, std::size_t i) {
      log_det += maps.log_det() - (0.5 * sum(log(normal.precisions())));
      const Tensor u = maps.turned(numbers_of(i, in.back()));
      return maps.free_at(maps.turned_back(normal.from_standardised(u)));
    });
    return {x, log_det};
  }

  Tensors described(const Tensors& in) const {
    Tensors effects;
    Tensors slopes;
    Tensors degrees;
    const Tensor u = converted(in, false, [&](const auto& maps, const auto& normal, std::size_t i) {
      const Tensor z = maps.standard_at(numbers_of(i, in[in.size() - 2]));
      const Tensor of_rest = normal.gradient(maps.turned(numbers_of(i, in.back()))) -
                             maps.turned(maps.prior().score(z));
      effects.push_back(flatten(maps.turned_back(maps.effects().at(maps.turned(z)))));
      slopes.push_back(flatten(maps.turned_back(maps.effects().gradient(of_rest))));
      degrees.push_back(flatten(maps.turned_back(1 - (1 / normal.precisions()))));
      return maps.turned_back(normal.standardised(maps.turned(z)));
    });
    return {u, concatenate(effects), concatenate(slopes), concatenate(degrees)};
  }

  const TracedModel& model_;
  std::vector<Type> data_;
  std::vector<const TracedSite*> latents_;
  Program operands_;
};

// Splits `whole` where it first needs its last input, which only its last output reads. The earlier
// part gives the residuals as further outputs, and the later one takes them as further inputs.
std::pair<Program, Program> split_at_gradient(const Program& whole, std::size_t bound_inputs) {
  const auto dependents_from = [&](std::size_t first) {
    std::vector<bool> marked(whole.types.size());
    for (const ValueId id : part(whole.inputs, first)) marked[id] = true;
    return dependents(whole, std::move(marked));
  };
  std::vector<bool> is_missing = dependents_from(bound_inputs);
  const std::vector<bool> is_late = dependents_from(whole.inputs.size() - 1);
  Program later = whole;
  later.outputs = {whole.outputs.back()};
  std::erase_if(later.nodes, [&](const Node& node) {
    return any_marked(is_missing, node.inputs) && !any_marked(is_late, node.inputs) &&
           !node.is(broadcast_p);
  });
  later = remove_dead_code(std::move(later), Effects::drop);

  Program earlier = whole;
  earlier.inputs.pop_back();
  earlier.outputs.pop_back();
  for (const ValueId id : whole.inputs) is_missing[id] = false;
  for (const Node& node : later.nodes) {
    for (const ValueId id : node.inputs) {
      if (!is_missing[id]) continue;
      is_missing[id] = false;
      earlier.outputs.push_back(id);
      later.inputs.push_back(id);
    }
    for (const ValueId id : node.outputs) is_missing[id] = false;
  }
  return {remove_dead_code(std::move(earlier), Effects::drop), std::move(later)};
}

}  // namespace

std::optional<CentringCode> CentringCode::of(const TracedModel& model, const Tensors& data,
                                             Backend backend) {
  if (model.hierarchy().empty()) return std::nullopt;
  const CentringPrograms programs(model, data);
  const auto [forward, backward] = split_at_gradient(programs.with_gradient(), data.size());
  return CentringCode{{forward, data, backend},
                      {backward, data, backend},
                      {programs.inverse(), data, backend},
                      programs.sites,
                      programs.size};
}

CentringCode CentringCode::bind(const Tensors& data) const {
  return {forward.bind(data), backward.bind(data), inverse.bind(data), sites, size};
}

}  // namespace credence::detail
