#include <credence/compiler/passes/passes.hpp>
#include <credence/compiler/passes/scans.hpp>
#include <credence/compiler/passes/sensitivity.hpp>
#include <credence/compiler/structure/data_products.hpp>
#include <credence/compiler/structure/like_sums.hpp>
#include <credence/compiler/structure/sums.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/program/interpreter.hpp>
#include <credence/tensor/program/primitives.hpp>

namespace credence::detail {

namespace {

// Within this, exp(x) is a normal float64 and its logarithm is x up to rounding. It turns subnormal
// below -708.4, and overflows above 709.8.
constexpr double largest_safe_exponent = 700;
// A shorter mask costs less than its guard.
constexpr std::int64_t fewest_rows_to_unmask = 64;

// Every positive parameter is an exponential, and most densities take the logarithm of a scale.
std::optional<Tensor> log_of_exp(const Tensor& power, Sensitivity sensitivity,
                                 const IsLatent& is_latent) {
  const std::optional<Producer> producer = producer_of(power);
  if (!producer || producer->node.primitive->name != "exp") return std::nullopt;
  const Tensor& x = (*producer)[0];
  if (is_latent(producer->node.scope) && sensitivity < Sensitivity::discontinuous) return x;
  if (sensitivity > Sensitivity::smooth || x.dtype() != DType::float64) return std::nullopt;
  return where(abs(x) < largest_safe_exponent, x, log(power));
}

// Replays a program node by node, and gives each the best form that its operands allow.
class StructureFinder {
 public:
  StructureFinder(const Program& program, DataValues& data, const IsLatent& is_latent)
      : program_(program),
        data_(data),
        is_latent_(is_latent),
        sensitivity_(sensitivities(program)),
        is_added_(added_sums(program)) {}

  Tensors run(const Tensors& inputs) {
    Tensors outputs = Interpreter(program_).run(
        inputs, [this](const Node& node, const Tensors& operands) { return step(node, operands); });
    if (!added_.empty()) outputs[0] = plus(outputs[0], total_of_terms(added_, sums_, data_));
    outputs.push_back(finite_.total());
    return outputs;
  }

 private:
  using Better = std::optional<Tensor>;

  bool is_put_off(const Tensor& x) const { return &x.impl() == &put_off_.impl(); }

  Tensor plus(const Tensor& a, const Tensor& b) const {
    if (is_put_off(a)) return b;
    return is_put_off(b) ? a : apply(add_p, {a, b});
  }

  Tensors step(const Node& node, const Tensors& operands) {
    if (node.outputs.size() != 1) return replay(node, operands);
    if (is_added_[node.outputs[0]]) {
      added_.push_back(operands[0]);
      return {put_off_};
    }
    if (node.is(add_p)) return {plus(operands[0], operands[1])};
    const Better better =
        std::ranges::all_of(operands, is_data) ? std::nullopt : improved(node, operands);
    if (!better) return replay(node, operands);
    const Type& type = program_.types[node.outputs[0]];
    return {cast(reshape(*better, type.shape), type.dtype, type.weak)};
  }

  Better improved(const Node& node, const Tensors& operands) {
    const Type& type = program_.types[node.outputs[0]];
    const bool may_reorder = sensitivity_[node.outputs[0]] <= Sensitivity::singular;
    if (node.primitive->scalar != nullptr) return function_of(node, operands);
    if (node.is(where_p)) return without_idle_mask(operands, type.shape);
    if (type.size() == 1 && type.dtype == DType::float64 && (node.is(sum_p) || node.is(matmul_p))) {
      if (!may_reorder) return std::nullopt;
      return sums_.improved(node.is(sum_p) ? operands[0]
                                           : flatten(operands[0]) * flatten(operands[1]));
    }
    if (const auto product = as_data_product(node, operands)) {
      if (Better sparse = product_by_lookups(*product, data_, finite_, may_reorder)) return sparse;
      if (node.is(sum_p) && may_reorder) return matmul(product->matrix, product->weights);
    }
    return std::nullopt;
  }

  // The tests of data against a support mostly hide nothing.
  Better without_idle_mask(const Tensors& operands, const Shape& shape) {
    const Tensor& mask = operands[0];
    if (!is_data(mask) || mask.size() < fewest_rows_to_unmask) return std::nullopt;
    for (const int side : {1, 2}) {
      if (!is_data(operands[side]) && data_.holds(side == 1 ? mask : !mask)) {
        return broadcast_to(operands[side], shape);
      }
    }
    return std::nullopt;
  }

  // A costly function of entries of a smaller table is the same entries of the table's function.
  Better function_of(const Node& node, Tensors operands) {
    const auto is_array = [](const Tensor& x) { return x.ndim() > 0; };
    if (std::ranges::count_if(operands, is_array) == 1) {
      Tensor& x = *std::ranges::find_if(operands, is_array);
      std::optional<Producer> source = producer_of(x);
      while (source && source->is(reshape_p)) source = producer_of(Tensor((*source)[0]));
      if (source && source->is(gather_p) && 2 * (*source)[0].size() <= x.size()) {
        x = (*source)[0];
        const Better table = function_of(node, operands);
        const Tensor whole = table ? reshape(*table, x.shape()) : replay(node, operands)[0];
        return replay(source->node, {whole, (*source)[1]})[0];
      }
    }
    if (node.primitive->name != "log") return std::nullopt;
    return log_of_exp(operands[0], sensitivity_[node.outputs[0]], is_latent_);
  }

  const Program& program_;
  DataValues& data_;
  const IsLatent& is_latent_;
  std::vector<Sensitivity> sensitivity_;
  std::vector<bool> is_added_;
  Tensors added_;
  Tensor put_off_ = zeros({});  // stands for a sum among `added_`
  FiniteTotal finite_;
  RowSums sums_{data_, finite_};
};

}  // namespace

Program exploit_structure(const Program& density, const Tensors& data, const IsLatent& is_latent) {
  const Program program = distribute_scans(density);
  // A trace with a rewriter eliminates common subexpressions, so that two uses of one index are
  // one value.
  const Rewriter unchanged = &Trace::append;
  Trace trace(Trace::Kind::body, "exploit_structure", &unchanged);
  Tensors inputs;
  for (const Type& type : program.types_of(program.inputs)) {
    inputs.push_back(trace.add_input(type, inputs.size() < data.size()));
  }
  DataValues values(trace, data);
  return remove_dead_code(trace.finish(StructureFinder(program, values, is_latent).run(inputs)));
}

}  // namespace credence::detail
