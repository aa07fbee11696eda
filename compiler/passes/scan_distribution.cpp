#include <algorithm>
#include <credence/autodiff/control/bodies.hpp>
#include <credence/autodiff/transforms/batching.hpp>
#include <credence/compiler/passes/passes.hpp>
#include <credence/compiler/passes/scans.hpp>
#include <credence/compiler/passes/sensitivity.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/program/interpreter.hpp>
#include <credence/tensor/program/primitives.hpp>
#include <credence/tensor/program/products.hpp>
#include <map>

namespace credence::detail {
namespace {

// Fewer steps than this do not fill a vector.
constexpr std::int64_t fewest_steps_to_distribute = 8;
// A larger value fills several vectors within its own step, and gains nothing from being stacked.
constexpr std::int64_t largest_stacked_row = 64;
// No array beyond this size is made, unless the scan has one as large already.
constexpr std::int64_t largest_new_stack = std::int64_t{1} << 22;

using Ids = std::vector<ValueId>;
using Marks = std::vector<bool>;

bool is_view(const Node& node) {
  return node.is(reshape_p) || node.is(broadcast_p) || node.is(slice_p) || node.is(transpose_p);
}

bool is_check(const Node& node) { return node.is(check_p) || node.is(check_index_p); }

// Whether it is as good for a batch as for one example. A factorisation would word its errors
// differently, and control flow would run its branches for all examples.
bool batches_well(const Node& node) {
  static const std::array others{&sum_p,     &max_p,   &min_p,        &gather_p,
                                 &scatter_p, &embed_p, &concatenate_p};
  return (node.primitive->elementwise && node.primitive->batch != nullptr) ||
         as_matrix_product(*node.primitive) || std::ranges::count(others, node.primitive) > 0;
}

// A value is early if it needs no carry, and can be computed for all steps before the first.
class ScanDistributor {
 public:
  ScanDistributor(const Scan& scan, const Tensors& operands, const Marks& may_reorder)
      : scan_(scan), body_(*scan.body), results_(body_.outputs.size()) {
    for (int i = 0; i < std::ssize(operands); ++i) {
      const ValueId id = body_.inputs[i];
      const int position = i - scan.captures;
      if (position < 0) {
        captures_[id] = operands[i];
      } else if (position < scan.carries) {
        carries_.push_back(
            {position, id, body_.outputs[position], operands[i], may_reorder[position]});
      } else {
        sequences_[id] = operands[i];
      }
    }
    widest_ = largest_new_stack / scan.length;
    for (const auto& entry : sequences_) widest_ = std::max(widest_, size_of(entry.first));
    widest_ = std::min(widest_, largest_stacked_row);
  }

  Tensors run() && {
    hoist_checks();
    while (replace_a_carry()) continue;
    Ids wanted = part(body_.outputs, scan_.carries);
    const std::vector<RunningSum> sums = take_running_sums();
    for (const RunningSum& each : sums) {
      for (const Term& term : each.terms) wanted.push_back(term.id);
    }
    const Ids stacked = needed_from_loop(wanted);
    hoist_early_work(stacked);
    run_loop(stacked);

    const Tensors all = for_all_steps(wanted);
    auto next = all.begin();
    for (std::size_t i = scan_.carries; i < results_.size(); ++i) results_[i] = *next++;
    for (const auto& [carry, terms] : sums) {
      Tensor& total = results_[carry.position] = carry.first;
      for (const Term& term : terms) {
        total = apply(term.is_subtracted ? subtract_p : add_p, {total, sum(*next++, 0)});
      }
    }
    return std::move(results_);
  }

 private:
  struct Carry {
    int position;
    ValueId before;
    ValueId after;
    Tensor first;
    bool may_reorder;
  };
  struct Term {
    ValueId id;
    bool is_subtracted;
  };
  struct RunningSum {
    Carry carry;
    std::vector<Term> terms;
  };
  using Bindings = std::map<ValueId, Tensor>;

  std::int64_t size_of(ValueId id) const { return body_.types[id].size(); }
  bool is_narrow(ValueId id) const { return size_of(id) <= widest_; }
  bool is_given(ValueId id) const { return captures_.contains(id) || sequences_.contains(id); }
  bool is_done(const Node& node) const {
    if (node.has_effect() && has_run_effects_) return true;
    return std::any_of(node.outputs.begin(), node.outputs.end(),
                       [&](ValueId id) { return is_given(id); });
  }
  bool must_run(const Node& node) const { return node.has_effect() && !is_done(node); }
  bool may_move(const Node& node) const {
    return is_view(node) || (batches_well(node) && is_narrow(node.outputs[0]));
  }

  // What differs from step to step.
  Marks varying() const {
    Marks marks(body_.types.size());
    for (const auto& entry : sequences_) marks[entry.first] = true;
    for (const Carry& carry : carries_) marks[carry.before] = true;
    return dependents(body_, std::move(marks));
  }

  Marks early(bool with_checks = false) const {
    const Marks varies = varying();
    Marks marks(body_.types.size(), true);
    for (const Carry& carry : carries_) marks[carry.before] = false;
    for (const Node& node : body_.nodes) {
      if (is_done(node)) continue;
      bool is_early = any_marked(varies, node.inputs) ? may_move(node) : !node.has_effect();
      if (is_check(node)) is_early = with_checks;
      for (const ValueId id : node.inputs) is_early = is_early && marks[id];
      for (const ValueId id : node.outputs) marks[id] = is_early;
    }
    return marks;
  }

  // Marks `roots` and what they need, without looking behind values that are given or `stops`.
  Marks reach(const Ids& roots, bool with_effects, const Marks& stops = {}) const {
    Marks needed(body_.types.size());
    for (const ValueId id : roots) needed[id] = true;
    for (auto node = body_.nodes.rbegin(); node != body_.nodes.rend(); ++node) {
      if (!is_wanted(*node, needed, with_effects)) continue;
      if (!stops.empty() && any_marked(stops, node->outputs)) continue;
      for (const ValueId id : node->inputs) needed[id] = true;
    }
    return needed;
  }

  bool is_wanted(const Node& node, const Marks& needed, bool with_effects) const {
    return (with_effects && must_run(node)) || (any_marked(needed, node.outputs) && !is_done(node));
  }

  // A part of the body, with the operands that it reads.
  struct Extract {
    Program program;
    Tensors operands;
    int captures = 0;
  };

  Extract extract(const Ids& outputs, const std::vector<Carry>& carries, bool with_effects) const {
    const Marks needed = reach(outputs, with_effects);
    Extract found{{.types = body_.types, .constants = body_.constants, .outputs = outputs}};
    for (const Node& node : body_.nodes) {
      if (is_wanted(node, needed, with_effects)) found.program.nodes.push_back(node);
    }
    const auto add = [&](ValueId id, const Tensor& operand) {
      found.program.inputs.push_back(id);
      found.operands.push_back(operand);
    };
    for (const auto& [id, operand] : captures_) {
      if (needed[id]) add(id, operand);
    }
    found.captures = static_cast<int>(found.operands.size());
    for (const Carry& carry : carries) add(carry.before, carry.first);
    for (const auto& [id, operand] : sequences_) {
      if (needed[id]) add(id, operand);
    }
    return found;
  }

  Tensors for_all_steps(const Ids& ids) const {
    const Extract work = extract(ids, {}, false);
    Marks batched(work.operands.size(), true);
    std::fill_n(batched.begin(), work.captures, false);
    return run_batched(work.program, work.operands, batched, scan_.length);
  }

  Tensors step_by_step(const std::vector<Carry>& carries, const Ids& stacked) const {
    Ids outputs;
    for (const Carry& carry : carries) outputs.push_back(carry.after);
    Extract work = extract(joined(outputs, stacked), carries, true);
    if (work.program.nodes.empty() && work.program.outputs.empty()) return {};
    return apply_all(scan_p, work.operands,
                     Scan{as_body(std::move(work.program)), work.captures,
                          static_cast<int>(carries.size()), scan_.length, scan_.reverse});
  }

  // If the only effects are checks that need no carry, they get a scan of their own. They then fail
  // in the same order and words as before, and not at each call if they check data.
  void hoist_checks() {
    const Marks is_early = early(true);
    const Marks varies = varying();
    Ids moving;
    Ids fixed;
    for (const Node& node : body_.nodes) {
      if (!node.has_effect()) continue;
      const auto is_ready = [&](ValueId id) {
        return is_early[id] && (is_narrow(id) || !varies[id]);
      };
      if (!is_check(node) || !std::all_of(node.inputs.begin(), node.inputs.end(), is_ready)) return;
      for (const ValueId id : node.outputs) (varies[id] ? moving : fixed).push_back(id);
    }
    const Tensors stacked = step_by_step({}, moving);
    const Extract once = extract(fixed, {}, false);
    const Tensors values = interpret(once.program, once.operands);
    for (std::size_t i = 0; i < moving.size(); ++i) sequences_[moving[i]] = stacked[i];
    for (std::size_t i = 0; i < fixed.size(); ++i) captures_[fixed[i]] = values[i];
    has_run_effects_ = true;
  }

  // A carry that never changes is a capture. One whose next value is early is a sequence, delayed.
  bool replace_a_carry() {
    const Marks is_early = early();
    const auto carry = std::ranges::find_if(carries_, [&](const Carry& each) {
      return each.after == each.before || (is_early[each.after] && is_narrow(each.after));
    });
    if (carry == carries_.end()) return false;
    if (carry->after == carry->before) {
      results_[carry->position] = captures_[carry->before] = carry->first;
    } else {
      const Tensor all = for_all_steps({carry->after})[0];
      const Tensor first = expand_dims(astype(carry->first, all.dtype()), 0);
      const std::int64_t last = scan_.length - 1;
      results_[carry->position] = all[scan_.reverse ? 0 : last];
      sequences_[carry->before] = scan_.reverse ? concatenate({slice(all, 1, last + 1), first})
                                                : concatenate({first, slice(all, 0, last)});
    }
    carries_.erase(carry);
    return true;
  }

  // Removes the carries that are only added to, and that nothing else reads.
  std::vector<RunningSum> take_running_sums() {
    std::vector<int> uses(body_.types.size());
    std::vector<const Node*> reader(body_.types.size());
    for (const ValueId id : body_.outputs) ++uses[id];
    for (const Node& node : body_.nodes) {
      for (const ValueId id : node.inputs) {
        ++uses[id];
        reader[id] = &node;
      }
    }
    std::vector<RunningSum> sums;
    std::erase_if(carries_, [&](const Carry& carry) {
      if (!carry.may_reorder || !is_narrow(carry.before) || uses[carry.after] != 1) return false;
      std::vector<Term> terms;
      for (ValueId id = carry.before; id != carry.after; id = reader[id]->outputs[0]) {
        const Node* node = reader[id];
        if (uses[id] != 1 || node == nullptr || body_.types[id].dtype != DType::float64) {
          return false;
        }
        if (node->is(cast_p)) continue;
        const bool is_first = node->inputs[0] == id;
        if (!node->is(add_p) && !(node->is(subtract_p) && is_first)) return false;
        terms.push_back({node->inputs[is_first ? 1 : 0], node->is(subtract_p)});
      }
      sums.push_back({carry, terms});
      return true;
    });
    return sums;
  }

  // The values that the loop must stack, so that `wanted` can be computed after it.
  Ids needed_from_loop(const Ids& wanted) const {
    const Marks is_early = early();
    const Marks needed = reach(wanted, false);
    Marks inside(body_.types.size());
    for (const Carry& carry : carries_) inside[carry.before] = inside[carry.after] = true;
    for (auto node = body_.nodes.rbegin(); node != body_.nodes.rend(); ++node) {
      if (is_done(*node)) continue;
      const auto is_at_hand = [&](ValueId id) { return is_early[id] || is_narrow(id); };
      const bool may_wait =
          any_marked(is_early, node->outputs) ||
          (may_move(*node) && std::all_of(node->inputs.begin(), node->inputs.end(), is_at_hand));
      if (must_run(*node) || any_marked(inside, node->outputs) ||
          (any_marked(needed, node->outputs) && !may_wait)) {
        for (const ValueId id : node->inputs) inside[id] = true;
        for (const ValueId id : node->outputs) inside[id] = true;
      }
    }
    for (std::size_t id = 0; id < inside.size(); ++id) inside[id] = inside[id] && !is_early[id];
    return frontier(wanted, false, inside);
  }

  // Those of `stops` that `roots` need directly.
  Ids frontier(const Ids& roots, bool with_effects, const Marks& stops) const {
    const Marks needed = reach(roots, with_effects, stops);
    Ids ids;
    for (ValueId id = 0; id < body_.value_count(); ++id) {
      if (needed[id] && stops[id]) ids.push_back(id);
    }
    return ids;
  }

  // Views stay in the loop, where they cost nothing.
  void hoist_early_work(Ids roots) {
    const Marks is_early = early();
    const Marks varies = varying();
    Marks computed(body_.types.size());
    for (const Node& node : body_.nodes) {
      if (is_view(node) || is_done(node)) continue;
      for (const ValueId id : node.outputs) computed[id] = is_early[id] && varies[id];
    }
    for (const Carry& carry : carries_) roots.push_back(carry.after);
    const Ids ids = frontier(roots, true, computed);
    const Tensors stacked = for_all_steps(ids);
    for (std::size_t i = 0; i < ids.size(); ++i) sequences_[ids[i]] = stacked[i];
  }

  void run_loop(const Ids& stacked) {
    const Tensors made = step_by_step(carries_, stacked);
    auto next = made.begin();
    for (const Carry& carry : carries_) results_[carry.position] = *next++;
    for (const ValueId id : stacked) sequences_[id] = *next++;
    has_run_effects_ = true;
  }

  const Scan& scan_;
  const Program& body_;
  Bindings captures_;
  Bindings sequences_;
  std::vector<Carry> carries_;
  std::int64_t widest_ = 0;
  bool has_run_effects_ = false;
  Tensors results_;
};

// The body of any other node, such as a solver's, has operands that its rules give a meaning to.
bool has_scan(const Node& node) {
  if (!node.is(scan_p) && !node.is(cond_p) && !node.is(while_p) && !node.is(custom_p)) return false;
  return node.is(scan_p) || std::ranges::any_of(bodies_of(node.attributes()), [](const Body& body) {
           return std::ranges::any_of(body->nodes, has_scan);
         });
}

Program distribute(Program program, Sensitivity of_outputs);

// The same for the bodies of a node. Arrays that this makes there become further operands.
Attributes distribute_within(const Node& node, Tensors& operands, Sensitivity of_outputs) {
  Attributes attributes = node.attributes();
  const std::vector<Body*> bodies = bodies_of(attributes);
  Program first = distribute(**bodies.front(), of_outputs);
  Tensors arrays;
  if (bodies.size() == 1) {
    arrays = lift_constants(first);
  } else {
    Program second = distribute(**bodies.back(), of_outputs);
    arrays = lift_constants(first, second);
    *bodies.back() = as_body(std::move(second));
  }
  *bodies.front() = as_body(std::move(first));
  operands.insert(operands.begin() + (node.is(cond_p) ? 1 : 0), arrays.begin(), arrays.end());
  std::visit(
      [&](auto& each) {
        if constexpr (requires { each.captures; }) each.captures += static_cast<int>(arrays.size());
      },
      attributes);
  return attributes;
}

Program distribute(Program program, Sensitivity of_outputs) {
  if (std::ranges::none_of(program.nodes, has_scan)) return program;
  const std::vector<Sensitivity> sensitivity = sensitivities(program, of_outputs);
  const auto step = [&](const Node& node, Tensors operands) {
    if (!has_scan(node)) return replay(node, operands);
    const Attributes attributes =
        distribute_within(node, operands, sensitivity_of_bodies(node, sensitivity));
    const auto* scan = std::get_if<Scan>(&attributes);
    if (scan == nullptr || scan->length < fewest_steps_to_distribute || node.is_opaque()) {
      return apply_all(*node.primitive, operands, attributes);
    }
    Marks may_reorder;
    for (const ValueId id : node.outputs) {
      may_reorder.push_back(sensitivity[id] < Sensitivity::discontinuous &&
                            program.types[id].dtype == DType::float64);
    }
    Tensors results = ScanDistributor(*scan, operands, may_reorder).run();
    for (int i = 0; i < node.outputs.size(); ++i) {
      const Type& type = program.types[node.outputs[i]];
      results[i] = cast(results[i], type.dtype, type.weak);
    }
    return results;
  };
  return remove_dead_code(
      record(Trace::Kind::body, "distribute_scans", program.types_of(program.inputs),
             [&](const Tensors& inputs) { return Interpreter(program).run(inputs, step); }));
}

}  // namespace

Program distribute_scans(Program program) {
  return distribute(std::move(program), Sensitivity::smooth);
}

}  // namespace credence::detail
