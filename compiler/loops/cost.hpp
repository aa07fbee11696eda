// The cost model: estimates of time and of code size, from which every choice about loops is made.
#pragma once

#include <credence/compiler/loops/plan.hpp>
#include <credence/tensor/program/program.hpp>

namespace credence::detail {

/// Roughly how many nanoseconds a node takes for each element of a vector loop.
double element_cost(const Primitive& primitive);

/// Roughly how many nanoseconds `program` takes as native code. Choices that change results rest on
/// this and never on a clock, so that they repeat.
double estimated_cost(const Program& program);

/// Roughly how many nanoseconds `loop` takes on one thread, with its lanes and layouts as they are.
/// It is infinite if the loop needs too much of the stack.
double loop_cost(const Plan& plan, const Loop& loop, const Target& target);

/// The part of that which is arithmetic, and the same on any target.
double work_of(const Loop& loop);

/// How many rows of `loop` one register holds.
int register_lanes(const Plan& plan, const Loop& loop, const Target& target);

/// The best method for the gather or scatter `op`.
Op::Lookup cheapest_lookup(const Plan& plan, const Loop& loop, const Op& op, const Target& target);

/// Whether loops in line are faster than the kernel of a matrix product, factorisation or solve, as
/// far as one operand of this size decides.
bool beats_kernel(const Node& node, std::int64_t rows, std::int64_t columns);

/// A sentence on the calls by which `plan` leaves its loops for code that is far slower, if they
/// may take much of its time. Empty if there are none.
std::string describe_slow_calls(const Plan& plan);

/// The memory that the tiles of `loop` take.
std::int64_t tile_bytes(const Plan& plan, const Loop& loop);

/// How many of the accesses of `stage` take an instruction for each lane.
std::int64_t accesses_by_lane(const Plan& plan, const Stage& stage);

/// Roughly how many instructions a back end writes for it.
std::int64_t code_size(const Op& op);
std::int64_t code_size(const Plan& plan);

}  // namespace credence::detail
