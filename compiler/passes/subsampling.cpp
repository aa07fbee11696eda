#include <algorithm>
#include <credence/compiler/passes/passes.hpp>
#include <credence/compiler/passes/row_selection.hpp>
#include <credence/compiler/passes/subsampling.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/program/interpreter.hpp>
#include <credence/tensor/program/primitives.hpp>
#include <credence/tensor/program/trace.hpp>
#include <credence/tensor/runtime/fail.hpp>
#include <map>

namespace credence::detail {
namespace {

using Rows = RowSelection::Rows;

class Subsampler {
 public:
  Subsampler(const Program& program, std::int64_t total) : program_(program), total_(total) {}

  Subsampled run(std::int64_t count) {
    std::vector<Rows> wanted;
    for (const auto& [index, summand] : linear_sums()) {
      const std::optional<std::string> obstacle = obstacle_to(summand);
      // A sum that has only the length of the rows, as a prior's may, is taken whole.
      if (obstacle && reads_rows_of_data(summand.id)) return {std::nullopt, *obstacle};
      if (obstacle) continue;
      sums_.emplace(index, summand);
      wanted.push_back(summand);
    }
    if (sums_.empty()) {
      return {std::nullopt, "the log density is not a sum with a term for each row"};
    }
    const RowSelection needed(program_, total_, wanted);
    for (const Node& node : program_.nodes) {
      if (const std::optional<int> axis = axis_of_check(node)) {
        for (const ValueId id : node.inputs) wanted.push_back({id, *axis});
      }
    }
    return rewritten(RowSelection(program_, total_, wanted), needed, count);
  }

 private:
  std::optional<Rows> summand_of(const Node& node) const {
    if (!node.is(sum_p)) return std::nullopt;
    for (const int axis : node.get<OnAxes>().axes) {
      if (program_.types[node.inputs[0]].shape[axis] == total_) return Rows{node.inputs[0], axis};
    }
    return std::nullopt;
  }

  std::optional<int> axis_of_check(const Node& node) const {
    if (!node.is(check_p) && !node.is(check_index_p)) return std::nullopt;
    const Shape& shape = program_.types[node.inputs[0]].shape;
    const auto* found = std::ranges::find(shape, total_);
    return found == shape.end() ? std::nullopt : std::optional<int>(found - shape.begin());
  }

  // Two estimates from the same rows are not independent, so neither may multiply the other.
  bool is_linear_in(const Node& node, int operand, const std::vector<bool>& is_estimated) const {
    if (node.is(multiply_p)) return !is_estimated[node.inputs[1 - operand]];
    if (node.is(divide_p)) return operand == 0 && !is_estimated[node.inputs[1]];
    if (node.is(where_p)) return operand > 0 && !is_estimated[node.inputs[0]];
    if (node.is(sum_p)) return !summand_of(node);
    if (node.is(cast_p)) return is_floating(node.get<ToDType>().dtype);
    const std::array moves{&add_p,       &subtract_p,  &negative_p, &reshape_p,
                           &broadcast_p, &transpose_p, &slice_p,    &concatenate_p};
    return std::ranges::count(moves, node.primitive) > 0;
  }

  // By the position of the node.
  std::map<std::size_t, Rows> linear_sums() const {
    std::vector<bool> is_estimated(program_.types.size());
    for (const Node& node : program_.nodes) {
      if (summand_of(node)) is_estimated[node.outputs[0]] = true;
    }
    is_estimated = dependents(program_, std::move(is_estimated));
    std::vector<bool> is_bent(program_.types.size());  // whether the output is not linear in it
    std::map<std::size_t, Rows> found;
    for (std::size_t index = program_.nodes.size(); index-- > 0;) {
      const Node& node = program_.nodes[index];
      const bool bends = any_marked(is_bent, node.outputs);
      if (const std::optional<Rows> summand = summand_of(node); summand && !bends) {
        found.emplace(index, *summand);
      }
      for (int i = 0; i < node.inputs.size(); ++i) {
        if (bends || !is_linear_in(node, i, is_estimated)) is_bent[node.inputs[i]] = true;
      }
    }
    return found;
  }

  std::string tie_at(std::size_t index) const {
    const Node& node = program_.nodes[index];
    if (node.is(slice_p) && std::ranges::count(program_.inputs, node.inputs[0]) > 0) return {};
    return fmt::format("its {}{} ties the rows together", node.primitive->name,
                       node.scope ? fmt::format(" in '{}'", *node.scope) : "");
  }

  std::optional<std::string> obstacle_to(const Rows& summand) const {
    const RowSelection selection(program_, total_, {summand});
    const auto is_wanted = [&](ValueId id) { return selection.is_wanted(id); };
    for (std::size_t index = program_.nodes.size(); index-- > 0;) {
      const ValueIds& outputs = program_.nodes[index].outputs;
      if (std::ranges::any_of(outputs, is_wanted) && !selection.keeps_rows_apart(index)) {
        return tie_at(index);
      }
    }
    if (std::ranges::any_of(program_.inputs, is_wanted)) return std::string();
    return std::nullopt;
  }

  bool reads_rows_of_data(ValueId id) const {
    const std::vector<bool> is_read = dependencies(program_, {id});
    return std::ranges::any_of(program_.constants, [&](const Constant& each) {
      return is_read[each.id] && is_floating(each.value.dtype()) &&
             std::ranges::count(each.value.shape(), total_) > 0;
    });
  }

  // Each node is recorded whole as well, and dropped if nothing turns out to need that.
  Subsampled rewritten(RowSelection selection, const RowSelection& needed,
                       std::int64_t count) const {
    Trace trace(Trace::Kind::body, "a minibatch");
    const Tensors inputs = trace.add_inputs(program_.types_of(program_.inputs));
    const Tensor rows = trace.add_input({{count}, DType::int64});
    std::vector<ValueId> wholes;  // of the values whose rows the sums need
    std::size_t next = 0;
    const Tensors results =
        Interpreter(program_).run(inputs, [&](const Node& node, const Tensors& in) -> Tensors {
          const std::size_t index = next++;
          selection.record(index, in, rows);
          if (const auto sum = sums_.find(index); sum != sums_.end()) {
            const double scale = static_cast<double>(total_) / static_cast<double>(count);
            return {replay(node, {selection.rows_of(sum->second, in[0], rows)})[0] * scale};
          }
          if (const std::optional<int> axis = axis_of_check(node); axis && node.is(check_p)) {
            return replay(node, {selection.rows_of({node.inputs[0], *axis}, in[0], rows),
                                 selection.rows_of({node.inputs[1], *axis}, in[1], rows)});
          }
          Tensors outputs = replay(node, in);
          if (outputs.size() == 1 && needed.is_wanted(node.outputs[0])) {
            wholes.push_back(trace.id_of(outputs[0]));
          }
          return outputs;
        });
    Program estimate = trace.finish(results);
    std::vector<ValueId> roots = estimate.outputs;
    for (const Node& node : estimate.nodes) {
      if (node.has_effect() && !node.is(check_index_p)) {
        roots.insert(roots.end(), node.inputs.begin(), node.inputs.end());
      }
    }
    const std::vector<bool> is_used = dependencies(estimate, roots);
    if (std::ranges::any_of(wholes, [&](ValueId id) { return is_used[id]; })) {
      return {std::nullopt, "each row's term depends on what is computed from all the rows"};
    }
    std::erase_if(estimate.nodes, [&](const Node& node) {
      return node.is(check_index_p) && !is_used[node.outputs[0]];
    });
    return {remove_dead_code(std::move(estimate))};
  }

  const Program& program_;
  std::int64_t total_;
  std::map<std::size_t, Rows> sums_;  // that are estimated, by the position of the node
};

}  // namespace

Subsampled subsample_sums(const Program& program, std::int64_t total, std::int64_t count) {
  const Program live = remove_dead_code(program);
  return Subsampler(live, total).run(count);
}

}  // namespace credence::detail
