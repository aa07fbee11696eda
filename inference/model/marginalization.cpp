#include <algorithm>
#include <credence/autodiff/vmap.hpp>
#include <credence/compiler/passes/passes.hpp>
#include <credence/distributions/composed/mass.hpp>
#include <credence/inference/model/compact_replay.hpp>
#include <credence/inference/model/element_dependence.hpp>
#include <credence/inference/model/marginalization.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/program/interpreter.hpp>
#include <credence/tensor/runtime/fail.hpp>
#include <credence/tensor/special/constants.hpp>
#include <credence/tensor/types/dimensions.hpp>
#include <map>
#include <numeric>
#include <set>
#include <unordered_set>

namespace credence::detail {
namespace {

constexpr double most_cases = 10'000;
constexpr const char* by_hand =
    "sum it out with logsumexp, and add the result with log_likelihood or factor.";

// Discrete sites that meet in some density, and so are summed out together, element by element.
struct Group {
  std::vector<const DiscreteSite*> choices;
  std::vector<std::size_t> terms;  // the sites whose densities depend on them

  std::int64_t size() const { return choices[0]->placeholder.size(); }
  std::string names() const {
    return join(choices, " and ", [](const DiscreteSite* each) { return "'" + each->name + "'"; });
  }
};

// For each site of the group, its value in each joint case.
Tensors cases_of(const Group& group) {
  double count = 1;
  for (const DiscreteSite* choice : group.choices) {
    count *= static_cast<double>(choice->values.size());
  }
  if (count > most_cases) {
    fail<TypeError>(
        "Summing out {} would take {} cases, but the limit is {}. Give the sites smaller supports.",
        group.names(), count, most_cases);
  }
  Tensors cases;
  std::size_t period = 1;
  for (const DiscreteSite* choice : group.choices) {
    std::vector<double> values;
    for (std::size_t i = 0; i < static_cast<std::size_t>(count); ++i) {
      values.push_back(choice->values[i / period % choice->values.size()]);
    }
    period *= choice->values.size();
    cases.push_back(tensor(values));
  }
  return cases;
}

// A value for each case, broadcast to [cases] + `whole` in float64.
Tensor for_all_elements(const Tensor& each, const Shape& whole) {
  const Shape cases = each.shape().first(1);
  const Shape aligned =
      cases + unit_shape(whole.ndim() + 1 - each.ndim()) + drop_first(each.shape(), 1);
  return broadcast_to(reshape(astype(each, DType::float64), aligned), cases + whole);
}

// One site's density in each case, as [cases, its elements], and the element of the discrete sites
// that each of those depends on.
struct Term {
  Tensor values;
  Tensor site_indices;
  std::int64_t run = 0;  // if those indices come in order, each in a run of this length
  Mass mass{};           // the same with its slopes at 0, as `arranged` gives it

  // A value for each case that broadcasts to [cases] + `whole`, with its runs along an axis.
  Tensor arranged(const Tensor& each, const Shape& whole, std::int64_t count) const {
    const std::int64_t cases = each.shape(0);
    if (run == 1 && each.size() == cases) {
      return reshape(for_all_elements(each, unit_shape(whole.ndim())), {cases, 1});
    }
    return reshape(for_all_elements(each, whole),
                   run > 1 ? Shape{cases, count, run} : Shape{cases, whole.element_count()});
  }

  Tensor by_site_element(const Tensor& each, std::int64_t count) const {
    if (run == 1) return each;
    if (run > 0) return sum(reshape(each, {each.shape(0), count, run}), 2);
    return scatter_add(zeros({each.shape(0), count}), site_indices, each, 1);
  }

  // The product of the elements for each site element. Of several zeros, none has a slope.
  Mass mass_by_site_element(std::int64_t count) const {
    if (mass.is_plain() || run == 1) {
      return {by_site_element(mass.log, count), mass.factor, mass.order};
    }
    // The factors of the zeros add nothing to their count but slopes, so one sum serves for both.
    const Tensor both = by_site_element(where(mass.order == 0, 0, mass.order + mass.factor), count);
    const Tensor order = stop_gradient(both);
    return {by_site_element(mass.log, count), where(order == 1, both - 1, order == 0), order};
  }

  // For each element, the sum of the others that have its site index. An element is not taken back
  // out of a total that it dominates, which would leave only its rounding error.
  Tensor others(std::int64_t count) const {
    if (run == 1) return 0.0;
    const auto total = [&](const Tensor& each) {
      return take(by_site_element(each, count), site_indices, 1);
    };
    const Tensor vetoes = astype(values == -infinity, DType::float64);
    const Tensor finite = where(values == -infinity, 0, values);
    const Tensor dominates = abs(finite) > 0.75 * total(abs(finite));
    return where(total(vetoes) > vetoes, -infinity,
                 where(dominates, total(where(dominates, 0, finite)), total(finite) - finite));
  }
};

// The logarithm of the sum over cases, for each element or for all alike.
Tensor log_marginal(const Mass& cases) {
  if (cases.is_plain()) return logsumexp(cases.log, 0);
  if (cases.log.shape(0) == 2) {
    const auto row = [&](int i) { return Mass{cases.log[i], cases.factor[i], cases.order[i]}; };
    return log_sum_of(row(0), row(1));
  }
  const Tensor top = max(stop_gradient(cases.logarithm()), 0);
  const Tensor shift = where(isfinite(top), top, 0);
  return shift + log(sum(cases.over(shift).value(), 0));
}

class Summation {
 public:
  Summation(Trace& trace, const Tensors& data, std::vector<Site>& sites)
      : trace_(trace), data_(data), sites_(sites) {
    for (const Site& site : sites) {
      densities_.push_back(trace.id_of(site.log_density));
      values_.push_back(trace.id_of(site.value));
      masses_.emplace_back();
      for (const Tensor& field : site.mass) masses_.back().push_back(trace.id_of(field));
    }
    program_ = trace.program();
    readers_.resize(program_.types.size());
    for (const Node& node : program_.nodes) {
      for (const ValueId id : node.inputs) readers_[id].push_back(&node);
    }
  }

  std::vector<Group> groups_of(const std::vector<DiscreteSite>& choices) const {
    std::multimap<ValueId, std::size_t> by_density;
    std::map<ValueId, std::size_t> latents;
    for (std::size_t i = 0; i < sites_.size(); ++i) {
      by_density.emplace(densities_[i], i);
      if (sites_[i].kind == Site::Kind::latent) latents.emplace(values_[i], i);
    }
    std::vector<Group> groups;
    std::vector<bool> is_taken(sites_.size());
    for (const DiscreteSite& choice : choices) {
      std::vector<ValueId> reached{choice.placeholder.impl().id};
      for (const Node* node : reach_of({&choice})) {
        reached.insert(reached.end(), node->outputs.begin(), node->outputs.end());
      }
      Group group{{&choice}, {}};
      for (const ValueId id : reached) {
        const auto [first, last] = by_density.equal_range(id);
        for (auto term = first; term != last; ++term) group.terms.push_back(term->second);
        if (!latents.contains(id)) continue;
        const std::string& name = sites_[latents.at(id)].name;
        fail<TypeError>(
            "The discrete site '{}' cannot be summed out, because the support of '{}' depends on "
            "it. Give '{}' a fixed .support.",
            choice.name, name, name);
      }
      const auto absorb = [&](const Group& other) {
        if (std::ranges::find_first_of(other.terms, group.terms) == other.terms.end()) return false;
        group = {joined(other.choices, group.choices), joined(other.terms, group.terms)};
        return true;
      };
      if (std::ranges::any_of(group.terms, [&](std::size_t term) { return is_taken[term]; })) {
        std::erase_if(groups, absorb);
      }
      for (const std::size_t term : group.terms) is_taken[term] = true;
      std::ranges::sort(group.terms);
      group.terms.erase(std::unique(group.terms.begin(), group.terms.end()), group.terms.end());
      groups.push_back(std::move(group));
    }
    return groups;
  }

  /// Adds the group to `marginal`, and gives the log probability of each case, as [cases,
  /// elements].
  Tensor add(const Group& group, const Tensors& cases, Marginal& marginal) {
    const std::vector<Term> terms = terms_of(group, cases);
    Mass prior{zeros({cases[0].size(), 1})};
    std::optional<Mass> rest;
    Tensors shares;
    for (std::size_t i = 0; i < terms.size(); ++i) {
      shares.push_back(terms[i].by_site_element(terms[i].values, group.size()));
      const Mass mass = terms[i].mass_by_site_element(group.size());
      if (sites_[group.terms[i]].is_prior()) {
        prior = prior * mass;
      } else {
        rest = rest ? *rest * mass : mass;
      }
    }
    const Mass joint = rest ? prior * *rest : prior;
    const Tensor total = broadcast_to(joint.logarithm(), {cases[0].size(), group.size()});
    marginal.log_joint += sum(broadcast_to(log_marginal(joint), {group.size()}));
    marginal.log_prior += sum(broadcast_to(log_marginal(prior), {group.size()}));

    Tensors later(terms.size(), zeros(total.shape()));
    for (std::size_t i = terms.size() - 1; i > 0; --i) later[i - 1] = later[i] + shares[i];
    Tensor earlier = 0.0;
    for (std::size_t i = 0; i < terms.size(); ++i) {
      Site& site = sites_[group.terms[i]];
      const Term& term = terms[i];
      const Shape shape = site.log_density.shape();
      site.log_density = reshape(max(term.values, 0), shape);
      if (site.kind == Site::Kind::likelihood) {
        const Tensor without =
            take(earlier + later[i], term.site_indices, 1) + term.others(group.size());
        const Tensor odds = without - max(without, 0);
        marginal.pointwise[group.terms[i]] =
            reshape(logsumexp(odds + term.values, 0) - logsumexp(odds, 0), shape);
      }
      earlier += shares[i];
    }
    return total;
  }

  void restore(const std::vector<const DiscreteSite*>& choices, const Tensors& chosen) {
    const Tensors values = replay_with(choices, chosen, values_);
    for (std::size_t i = 0; i < sites_.size(); ++i) {
      sites_[i].value = broadcast_to(values[i], sites_[i].value.shape());
    }
  }

 private:
  // The nodes that depend on `choices`, in order. With a site for each row, those are a small part
  // of the program, and nothing here may take time for the rest.
  std::vector<const Node*> reach_of(const std::vector<const DiscreteSite*>& choices) const {
    std::set<const Node*> reached;
    std::vector<ValueId> pending;
    for (const DiscreteSite* choice : choices) pending.push_back(choice->placeholder.impl().id);
    for (std::size_t next = 0; next < pending.size(); ++next) {
      for (const Node* node : readers_[pending[next]]) {
        if (!reached.insert(node).second) continue;
        pending.insert(pending.end(), node->outputs.begin(), node->outputs.end());
      }
    }
    return {reached.begin(), reached.end()};
  }

  // Records again what leads from the stand-ins to `wanted`, with `given` in their place. The
  // results may leave broadcasting to the caller.
  Tensors replay_with(const std::vector<const DiscreteSite*>& choices, const Tensors& given,
                      const std::vector<ValueId>& wanted) const {
    std::map<ValueId, Tensor> replaced;
    for (std::size_t i = 0; i < choices.size(); ++i) {
      replaced[choices[i]->placeholder.impl().id] = given[i];
    }
    const auto at = [&](const auto& ids) {
      Tensors found;
      for (const ValueId id : ids) {
        found.push_back(replaced.contains(id) ? replaced.at(id) : trace_.tensor_at(id));
      }
      return found;
    };
    const std::vector<const Node*> reached = reach_of(choices);
    std::unordered_set<ValueId> needed(wanted.begin(), wanted.end());
    const auto is_needed = [&](const Node* node) {
      return std::ranges::any_of(node->outputs, [&](ValueId id) { return needed.contains(id); });
    };
    for (auto node = reached.rbegin(); node != reached.rend(); ++node) {
      if (is_needed(*node)) needed.insert((*node)->inputs.begin(), (*node)->inputs.end());
    }
    for (const Node* node : reached) {
      if (!is_needed(node)) continue;
      const Tensors results = replay_compactly(program_, *node, at(node->inputs));
      for (int i = 0; i < node->outputs.size(); ++i) replaced[node->outputs[i]] = results[i];
    }
    return at(wanted);
  }

  // Evaluates a claim about the data, which must then hold of any data that is bound later.
  bool holds(const Tensor& claim) {
    if (is_concrete(claim)) return claim.item<bool>();
    const ValueId id = trace_.id_of(claim);
    Program program = trace_.program();
    program.inputs.resize(data_.size());
    program.outputs = {id};
    program = remove_dead_code(std::move(program), Effects::drop);
    const Tensor answer = [&] {
      const SuspendRecording suspended;
      return interpret(program, data_)[0];
    }();
    if (depends_on_data(claim)) trace_.add_guard({id, answer});
    return answer.item<bool>();
  }

  std::vector<Term> terms_of(const Group& group, const Tensors& cases) {
    Dependences dependence;
    for (const DiscreteSite* choice : group.choices) {
      if (choice->placeholder.size() != group.size()) {
        fail<TypeError>(
            "The discrete sites {} cannot be summed out together, because they differ in size. "
            "Loop over the values of the smaller one, {}",
            group.names(), by_hand);
      }
      dependence[choice->placeholder.impl().id] =
          ElementDependence::of_site(choice->placeholder.shape());
    }
    propagate_dependence(trace_, program_, reach_of(group.choices), dependence);
    std::vector<ValueId> wanted = pick(densities_, group.terms);
    for (const std::size_t term : group.terms) wanted = joined(std::move(wanted), masses_[term]);
    const Tensors values =
        flat_vmap([&](const Tensors& given) { return replay_with(group.choices, given, wanted); },
                  cases, std::vector<std::optional<int>>(cases.size(), 0), 0);
    std::vector<Term> terms;
    std::size_t next_mass = group.terms.size();
    for (std::size_t i = 0; i < group.terms.size(); ++i) {
      const ElementDependence& own = dependence.at(wanted[i]);
      if (!holds(own.are_single(group.size()))) {
        fail<TypeError>(
            "The discrete site {} cannot be summed out, because one element of '{}' may depend on "
            "several of its elements. For a Markov chain use HiddenMarkovModel; otherwise {}",
            group.names(), sites_[group.terms[i]].name, by_hand);
      }
      const std::int64_t size = own.up.size();
      const Shape& whole = own.up.shape();
      Term term{reshape(for_all_elements(values[i], whole), {cases[0].size(), size}),
                own.indices()};
      if (size > 0 && size % group.size() == 0) {
        const std::int64_t run = size / group.size();
        // An order that the data decides may change with it, and is left to the compiler.
        if (!depends_on_data(term.site_indices) &&
            holds(all(reshape(term.site_indices, {group.size(), run}) ==
                      expand_dims(arange(group.size()), 1)))) {
          term.run = run;
        }
      }
      const auto table = [&](std::size_t at) {
        return term.arranged(values[at], whole, group.size());
      };
      term.mass = {table(i)};
      if (!masses_[group.terms[i]].empty()) {
        term.mass = {table(next_mass), table(next_mass + 1), table(next_mass + 2)};
        next_mass += 3;
      }
      terms.push_back(std::move(term));
    }
    return terms;
  }

  bool depends_on_data(const Tensor& x) {
    if (is_concrete(x)) return false;
    const ValueId id = trace_.id_of(x);
    const std::vector<bool> used = dependencies(trace_.program(), {id});
    return std::ranges::any_of(part(trace_.program().inputs, 0, data_.size()),
                               [&](ValueId input) { return used[input]; });
  }

  Trace& trace_;
  const Tensors& data_;
  std::vector<Site>& sites_;
  std::vector<ValueId> densities_;
  std::vector<ValueId> values_;
  std::vector<std::vector<ValueId>> masses_;
  Program program_;
  std::vector<SmallVector<const Node*, 2>> readers_;  // of each value
};

}  // namespace

bool has_common_bounds(const Support& support) {
  return support.low().value_or(0).ndim() == 0 && support.high().value_or(0).ndim() == 0;
}

std::vector<double> values_to_sum_over(const std::string& name, const Shape& shape,
                                       const Support& support) {
  const auto refuse = [&](const char* why, const std::string& remedy) {
    fail<TypeError>("The site '{}' is discrete, and cannot be summed out, because {}. {}", name,
                    why, remedy);
  };
  if (!support.is_integer() || support.event_ndims() > 0) {
    refuse("its values are not single whole numbers",
           fmt::format("Sample a Categorical and index with it, or {}", by_hand));
  }
  const Tensor low = ceil(support.low().value_or(-infinity));
  const Tensor high = floor(support.high().value_or(infinity));
  const std::string bound_it = "Bound it with {.support = Support::integers(low, high)}.";
  if (!low.has_value() || !high.has_value()) refuse("its bounds are unknowns", bound_it);
  if (shape.element_count() == 0) return {0};
  if (!all(low <= high).item<bool>()) refuse("it has no values", bound_it);
  const double count = max(high - low).item<double>() + 1;
  if (!(count <= most_cases)) refuse("it has over 10000 values", bound_it);
  std::vector<double> values(static_cast<std::size_t>(count));
  std::iota(values.begin(), values.end(), has_common_bounds(support) ? low.item<double>() : 0.0);
  return values;
}

Marginal marginalize(Trace& trace, const Tensors& data, const std::vector<DiscreteSite>& choices,
                     const Recovery& recovery, std::vector<Site>& sites) {
  Marginal marginal{zeros({}), zeros({}), {}};
  for (const Site& site : sites) marginal.pointwise.push_back(site.log_density);
  std::vector<bool> is_summed(sites.size());
  if (!choices.empty()) {
    Summation summation(trace, data, sites);
    std::vector<const DiscreteSite*> recovered;
    Tensors chosen;
    for (const Group& group : summation.groups_of(choices)) {
      const Tensors cases = cases_of(group);
      const Tensor total = summation.add(group, cases, marginal);
      const Tensor uniform = random_uniform(recovery.key.fold_in(chosen.size()), total.shape());
      const Tensor best = argmax(total - (recovery.noise * log(-log(uniform))), 0);
      for (std::size_t i = 0; i < cases.size(); ++i) {
        recovered.push_back(group.choices[i]);
        chosen.push_back(reshape(take(cases[i], best), group.choices[i]->placeholder.shape()));
      }
      for (const std::size_t term : group.terms) is_summed[term] = true;
    }
    summation.restore(recovered, chosen);
  }
  for (std::size_t i = 0; i < sites.size(); ++i) {
    if (is_summed[i] || sites[i].kind == Site::Kind::record) continue;
    const Tensor term = sum(sites[i].log_density);
    marginal.log_joint += term;
    if (sites[i].is_prior()) marginal.log_prior += term;
  }
  return marginal;
}

}  // namespace credence::detail
