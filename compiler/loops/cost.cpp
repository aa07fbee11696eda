#include <algorithm>
#include <array>
#include <credence/autodiff/control/bodies.hpp>
#include <credence/compiler/loops/cost.hpp>
#include <credence/tensor/program/primitives.hpp>

namespace credence::detail {
namespace {

// Nanoseconds for each float64 element of a vector loop. These are estimates, which need only rank
// loops and give their order of magnitude. The timings cited are from docs/performance.md.

// Iterative special functions run one element at a time: cdfs that use them take 51 to 194 ns.
constexpr double scalar_kernel_cost = 100;
// A polynomial, or the rounds of Philox. The gamma log density, with one logarithm, takes 1.7 ns.
constexpr double transcendental_cost = 1.2;
// Each lane loads or stores by itself.
constexpr double indexed_access_cost = 0.7;
// One instruction, but with several times the cycles of a multiplication.
constexpr double division_cost = 0.3;
// One vector instruction. The normal log density, which is a handful of them, takes 0.38 ns.
constexpr double arithmetic_cost = 0.06;

// A scalar takes as long as a vector, which under AVX2 has this many float64 lanes.
constexpr std::int64_t fewest_costed_elements = 4;
// A guess, since the trip count of a `while_loop` is not known until it runs.
constexpr double assumed_trip_count = 4;
// Each of the two branches of a `cond` is taken to be as likely as the other.
constexpr double assumed_branch_probability = 0.5;

// Each product and sum of a matrix product, a factorisation or a solve.
constexpr double matrix_term_cost = 0.1;

// How many of those a node takes: for each element of its result, one for each column of the
// matrix.
double matrix_terms(const Program& program, const Node& node) {
  constexpr std::array<std::string_view, 5> names{"matmul", "cholesky", "cholesky_or_nan", "solve",
                                                  "solve_triangular"};
  if (std::ranges::count(names, node.primitive->name) == 0) return 0;
  const bool is_transposed = node.is(matmul_p) && node.get<Transposed>().left;
  return static_cast<double>(program.types[node.outputs[0]].size()) *
         static_cast<double>(program.types[node.inputs[0]].shape[is_transposed ? -2 : -1]);
}

}  // namespace

double element_cost(const Primitive& primitive) {
  if (primitive.name == "kernel") return scalar_kernel_cost;
  if (primitive.scalar != nullptr || primitive.name == "philox") return transcendental_cost;
  if (&primitive == &gather_p || &primitive == &scatter_p) return indexed_access_cost;
  return &primitive == &divide_p ? division_cost : arithmetic_cost;
}

double estimated_cost(const Program& program) {
  double total = 0;
  for (const Node& node : program.nodes) {
    if (node.is(reshape_p) || node.is(slice_p) || node.is(broadcast_p)) continue;
    std::int64_t size = fewest_costed_elements;
    for (const ValueIds& ids : {node.inputs, node.outputs}) {
      for (const ValueId id : ids) size = std::max(size, program.types[id].size());
    }
    total += std::max(static_cast<double>(size) * element_cost(*node.primitive),
                      matrix_terms(program, node) * matrix_term_cost);
    double runs = node.is(while_p) ? assumed_trip_count : assumed_branch_probability;
    if (node.is(scan_p)) runs = static_cast<double>(node.get<Scan>().length);
    for (const Body& body : bodies_of(node.attributes())) total += runs * estimated_cost(*body);
  }
  return total;
}

}  // namespace credence::detail
