#include <algorithm>
#include <credence/autodiff/vmap.hpp>
#include <credence/compiler/passes/passes.hpp>
#include <credence/inference/model/discrete/compact_replay.hpp>
#include <credence/inference/model/discrete/element_dependence.hpp>
#include <credence/inference/model/discrete/elimination_order.hpp>
#include <credence/inference/model/discrete/marginalization.hpp>
#include <credence/inference/model/discrete/terms.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/program/interpreter.hpp>
#include <credence/tensor/runtime/fail.hpp>
#include <credence/tensor/special/constants.hpp>
#include <credence/tensor/types/dimensions.hpp>
#include <map>
#include <numeric>
#include <set>

namespace credence::detail {
namespace {

constexpr double most_cases = 10'000;
constexpr const char* by_hand =
    "sum it out with logsumexp, and add the result with log_likelihood or factor.";

// The joint cases of the sites of a clique, through which the first site runs fastest.
struct Group {
  std::vector<const DiscreteSite*> choices;
  std::size_t summed;

  Group(const Clique& clique, const std::vector<DiscreteSite>& all) : summed(clique.summed) {
    double total = 1;
    for (const int site : clique.sites) {
      choices.push_back(&all[site]);
      total *= static_cast<double>(all[site].values.size());
    }
    if (total > most_cases || choices.size() > largest_clique) {
      fail<TypeError>(
          "Summing out {} would take {}{} cases, but the limit is {}. Give the sites smaller "
          "supports, or let each density depend on fewer of them.",
          names(), choices.size() > largest_clique ? "at least " : "", total, most_cases);
    }
    for (const DiscreteSite* choice : choices) {
      if (choice->placeholder.size() == size() || choice->placeholder.size() == 1) continue;
      fail<TypeError>(
          "The discrete sites {} cannot be summed out together, because they differ in size. "
          "Loop over the values of the smaller one, {}",
          names(), by_hand);
    }
  }

  std::int64_t size() const { return choices[0]->placeholder.size(); }
  std::string names() const {
    return join(choices, " and ", [](const DiscreteSite* each) { return "'" + each->name + "'"; });
  }
  // Of the first `sites`.
  std::int64_t count(std::size_t sites) const {
    std::int64_t product = 1;
    for (std::size_t i = 0; i < sites; ++i) product *= std::ssize(choices[i]->values);
    return product;
  }
  std::int64_t count() const { return count(choices.size()); }

  // Which of its values a site has in each case.
  Tensor positions(std::size_t site) const {
    std::vector<std::int64_t> each(count());
    for (std::int64_t i = 0; i < count(); ++i) {
      each[i] = i / count(site) % std::ssize(choices[site]->values);
    }
    return tensor(each);
  }
  Tensor values(std::size_t site) const {
    return take(tensor(choices[site]->values), positions(site));
  }

  // The cases with an axis for each site that has several values, and the same with a size of 1 for
  // the sites that are not left by `child`.
  std::pair<Shape, Shape> grids(const Group& child) const {
    std::pair<Shape, Shape> both;
    for (const DiscreteSite* choice : choices) {
      const std::int64_t values = std::ssize(choice->values);
      if (values == 1) continue;
      both.first = Shape{values} + both.first;
      both.second = Shape{std::ranges::count(child.choices, choice) > 0 ? values : 1} + both.second;
    }
    return both;
  }
};

// A clique on the way from the leaves to the root. Tables are [cases, elements].
struct Bucket {
  Group group;
  std::vector<Term> terms{};  // those of its sites, and then the messages of its children
  Tensor total{};
  // Its own messages, over the cases of the sites that it leaves.
  Mass joint{};
  Mass prior{};
  Tensor outside = 0.0;  // the log probability of those cases under the rest of the model
};

class Summation {
 public:
  Summation(Trace& trace, const Tensors& data, const std::vector<DiscreteSite>& choices,
            std::vector<Site>& sites)
      : trace_(trace), data_(data), choices_(choices), sites_(sites) {
    for (const Site& site : sites) {
      densities_.push_back(trace.id_of(site.log_density));
      values_.push_back(trace.id_of(site.value));
      masses_.emplace_back();
      for (const Tensor& field : site.mass) masses_.back().push_back(trace.id_of(field));
    }
    program_ = trace.program();
    find_scopes();
    std::vector<std::int64_t> sizes;
    for (const DiscreteSite& choice : choices) sizes.push_back(choice.placeholder.size());
    cliques_ = cliques_of(sizes, pick(scopes_, densities_));
    for (const Clique& clique : cliques_) buckets_.push_back({{clique, choices}});
  }

  bool is_summed(std::size_t site) const { return !scopes_[densities_[site]].empty(); }

  void run(const Recovery& recovery, Marginal& marginal) {
    for (std::size_t i = 0; i < cliques_.size(); ++i) collect(cliques_[i], buckets_[i], marginal);
    Tensors positions(choices_.size());
    for (std::size_t i = cliques_.size(); i-- > 0;) {
      distribute(cliques_[i], buckets_[i], marginal);
      choose(cliques_[i], buckets_[i], {recovery.key.fold_in(i), recovery.noise}, positions);
    }
    std::vector<const DiscreteSite*> all;
    Tensors chosen;
    for (const DiscreteSite& choice : choices_) {
      const Tensor values = take(tensor(choice.values), positions[all.size()]);
      chosen.push_back(reshape(values, choice.placeholder.shape()));
      all.push_back(&choice);
    }
    const Tensors values = replay_with(all, chosen, values_);
    for (std::size_t i = 0; i < sites_.size(); ++i) {
      sites_[i].value = broadcast_to(values[i], sites_[i].value.shape());
    }
  }

 private:
  // A scope that is too large to sum over is cut short, since a record may depend on every site.
  void find_scopes() {
    scopes_.resize(program_.types.size());
    for (int i = 0; i < std::ssize(choices_); ++i) scopes_[choices_[i].placeholder.impl().id] = {i};
    for (const Node& node : program_.nodes) {
      std::set<int> all;
      for (const ValueId id : node.inputs) all.insert(scopes_[id].begin(), scopes_[id].end());
      const auto end = std::next(all.begin(), std::min(all.size(), largest_clique + 1));
      for (const ValueId id : node.outputs) scopes_[id].assign(all.begin(), end);
    }
    for (std::size_t i = 0; i < sites_.size(); ++i) {
      if (sites_[i].kind != Site::Kind::latent || scopes_[values_[i]].empty()) continue;
      fail<TypeError>(
          "The discrete site '{}' cannot be summed out, because the support of '{}' depends on "
          "it. Give '{}' a fixed .support.",
          choices_[scopes_[values_[i]][0]].name, sites_[i].name, sites_[i].name);
    }
  }

  // A message of `child` as a term of `parent`, whose elements are the same or one in all.
  static Term message_term(const Mass& message, const Group& child, const Group& parent) {
    const auto [whole, own] = parent.grids(child);
    const Shape elements{child.size()};
    const Mass table = message.moved([&, &whole = whole, &own = own](const Tensor& x) {
      return reshape(broadcast_to(reshape(x, own + elements), whole + elements),
                     Shape{parent.count()} + elements);
    });
    const bool is_alike = child.size() == parent.size();
    Term term{table.logarithm(), is_alike ? arange(child.size()) : zeros(elements, DType::int64),
              is_alike ? 1 : child.size()};
    term.mass =
        table.moved([&](const Tensor& x) { return term.arranged(x, elements, parent.size()); });
    return term;
  }

  // Sums out the clique's own sites, into its messages, or at a root into the marginal.
  void collect(const Clique& clique, Bucket& bucket, Marginal& marginal) {
    const Group& group = bucket.group;
    bucket.terms = terms_of(group, clique.terms);
    Mass prior{zeros({group.count(), 1})};
    std::optional<Mass> rest;
    for (std::size_t i = 0; i < clique.terms.size(); ++i) {
      const Mass mass = bucket.terms[i].mass_by_site_element(group.size());
      if (sites_[clique.terms[i]].is_prior()) {
        prior = prior * mass;
      } else {
        rest = rest ? *rest * mass : mass;
      }
    }
    Mass joint = rest ? prior * *rest : prior;
    for (const std::size_t index : clique.children) {
      const Bucket& child = buckets_[index];
      bucket.terms.push_back(message_term(child.joint, child.group, group));
      joint = joint * bucket.terms.back().mass_by_site_element(group.size());
      prior =
          prior * message_term(child.prior, child.group, group).mass_by_site_element(group.size());
    }
    const Shape table{group.count(), group.size()};
    bucket.total = broadcast_to(joint.logarithm(), table);
    if (clique.is_root()) {
      marginal.log_joint += sum(broadcast_to(log_marginal(joint), {group.size()}));
      marginal.log_prior += sum(broadcast_to(log_marginal(prior), {group.size()}));
      return;
    }
    const auto summed = [&](Mass mass) {
      mass.log = broadcast_to(mass.log, table);
      return sum_of(mass.moved([&](const Tensor& x) { return by_cases_left(x, group); }), 1);
    };
    bucket.joint = summed(joint);
    bucket.prior = summed(prior);
  }

  // A table as [the cases of the sites that are left, those of the sites summed out, elements].
  static Tensor by_cases_left(const Tensor& table, const Group& group) {
    const std::int64_t summed = group.count(group.summed);
    return reshape(table, {group.count() / summed, summed, group.size()});
  }

  // Tells each term of the clique what the whole model says without it.
  void distribute(const Clique& clique, const Bucket& bucket, Marginal& marginal) {
    const Group& group = bucket.group;
    const std::vector<Term>& terms = bucket.terms;
    Tensors shares;
    for (const Term& term : terms) {
      shares.push_back(term.by_site_element(term.values, group.size()));
    }
    Tensors later(terms.size(), zeros(bucket.total.shape()));
    for (std::size_t i = terms.size(); i-- > 1;) later[i - 1] = later[i] + shares[i];
    Tensor earlier = reshape(by_cases_left(zeros(bucket.total.shape()), group) + bucket.outside,
                             bucket.total.shape());
    for (std::size_t i = 0; i < terms.size(); earlier += shares[i++]) {
      const Term& term = terms[i];
      const auto odds = [&] {
        const Tensor without =
            take(earlier + later[i], term.site_indices, 1) + term.others(group.size());
        return without - max(without, 0);
      };
      if (i >= clique.terms.size()) {
        inform(buckets_[clique.children[i - clique.terms.size()]], group, odds());
        continue;
      }
      Site& site = sites_[clique.terms[i]];
      const Shape shape = site.log_density.shape();
      site.log_density = reshape(max(term.values, 0), shape);
      if (site.kind != Site::Kind::likelihood) continue;
      const Tensor before = odds();
      marginal.pointwise[clique.terms[i]] =
          reshape(logsumexp(before + term.values, 0) - logsumexp(before, 0), shape);
    }
  }

  static void inform(Bucket& child, const Group& parent, const Tensor& odds) {
    const auto [whole, own] = parent.grids(child.group);
    Tensor grid = reshape(odds, whole + Shape{child.group.size()});
    for (int axis = 0; axis < whole.ndim(); ++axis) {
      if (own[axis] != whole[axis]) grid = logsumexp(grid, axis, {.keepdims = true});
    }
    child.outside = reshape(grid, {own.element_count(), 1, child.group.size()});
  }

  // Draws the clique's own sites, given the `positions` of the others among their values.
  static void choose(const Clique& clique, const Bucket& bucket, const Recovery& recovery,
                     Tensors& positions) {
    const Group& group = bucket.group;
    const std::int64_t own = group.count(group.summed);
    Tensor odds = bucket.total;
    if (!clique.is_root()) {
      Tensor cases = expand_dims(arange(own), 1);
      for (std::size_t i = group.summed; i < clique.sites.size(); ++i) {
        cases = cases + (group.count(i) * positions[clique.sites[i]]);
      }
      odds = take(flatten(odds), (cases * group.size()) + arange(group.size()));
    }
    const Tensor uniform = random_uniform(recovery.key, odds.shape());
    const Tensor best = argmax(odds - (recovery.noise * log(-log(uniform))), 0);
    for (std::size_t i = 0; i < group.summed; ++i) {
      positions[clique.sites[i]] = group.summed == 1 ? best : take(group.positions(i), best);
    }
  }

  // The nodes that lead from discrete sites to `wanted`, in order. With a site for each row, those
  // are a small part of the program, and nothing here may take time for the rest.
  std::vector<const Node*> nodes_for(std::vector<ValueId> wanted) const {
    std::set<const Node*> found;
    for (std::size_t next = 0; next < wanted.size(); ++next) {
      const int index = trace_.producer_index(wanted[next]);
      if (index < 0 || scopes_[wanted[next]].empty()) continue;
      const Node& node = program_.nodes[index];
      if (found.insert(&node).second) {
        wanted.insert(wanted.end(), node.inputs.begin(), node.inputs.end());
      }
    }
    return {found.begin(), found.end()};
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
    for (const Node* node : nodes_for(wanted)) {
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

  std::vector<Term> terms_of(const Group& group, const std::vector<std::size_t>& sites) {
    Dependences dependence;
    Tensors cases;
    for (const DiscreteSite* choice : group.choices) {
      cases.push_back(group.values(cases.size()));
      if (choice->placeholder.size() != group.size()) continue;
      dependence[choice->placeholder.impl().id] =
          ElementDependence::of_site(choice->placeholder.shape());
    }
    std::vector<ValueId> wanted = pick(densities_, sites);
    propagate_dependence(trace_, program_, nodes_for(wanted), dependence);
    for (const std::size_t site : sites) wanted = joined(std::move(wanted), masses_[site]);
    if (wanted.empty()) return {};
    const Tensors values =
        flat_vmap([&](const Tensors& given) { return replay_with(group.choices, given, wanted); },
                  cases, std::vector<std::optional<int>>(cases.size(), 0), 0);
    std::vector<Term> terms;
    std::size_t next_mass = sites.size();
    for (std::size_t i = 0; i < sites.size(); ++i) {
      const ElementDependence& own = dependence.at(wanted[i]);
      if (!holds(own.are_single(group.size()))) {
        fail<TypeError>(
            "Cannot sum out {}, because one element of '{}' may depend on "
            "several elements of a discrete site. For a Markov chain, declare a site for each step "
            "or use "
            "HiddenMarkovModel; otherwise {}",
            group.names(), sites_[sites[i]].name, by_hand);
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
      if (!masses_[sites[i]].empty()) {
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
  const std::vector<DiscreteSite>& choices_;
  std::vector<Site>& sites_;
  std::vector<ValueId> densities_;
  std::vector<ValueId> values_;
  std::vector<std::vector<ValueId>> masses_;
  Program program_;
  std::vector<std::vector<int>> scopes_;  // the discrete sites that each value depends on
  std::vector<Clique> cliques_;
  std::vector<Bucket> buckets_;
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
    Summation summation(trace, data, choices, sites);
    summation.run(recovery, marginal);
    for (std::size_t i = 0; i < sites.size(); ++i) is_summed[i] = summation.is_summed(i);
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
