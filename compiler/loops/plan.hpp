// The loop-level intermediate representation, between a `Program` and a back end's text. Reshapes,
// slices, transposes and broadcasts are no longer work to do, but the strides with which other work
// reads. Every choice of how the work is done is recorded here, and the back end makes none.
//
// A loop has one axis that is vectorised, whose positions are called rows, and has one of two
// forms:
//
//   for each position of `outer`             for each strip of `lanes` rows
//     for each strip of `lanes` rows           for each stage
//       the ops of the only stage                for each position of its `sizes`: its ops
//
// In the second, one stage may reduce along a short axis and the next use the result, as in a
// softmax. What passes between stages is kept for one strip only, in a tile.
#pragma once

#include <credence/compiler/passes/sensitivity.hpp>
#include <credence/tensor/kernels/strides.hpp>
#include <credence/tensor/program/program.hpp>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace credence::detail {

/// What a plan needs to know of a back end.
struct Target {
  /// Whether this elementwise primitive can stand inside a loop.
  bool (*is_inlinable)(const Primitive&);
  int vector_bytes;
};

struct Buffer {
  enum class Place : std::uint8_t {
    registers,  ///< made and used within one stage, and never stored
    tile,       ///< made and used within one strip, as [columns, lanes]
    literal,
    input,
    packed,  ///< a copy of bound data, in the order in which a loop reads it
    output,
    stack,
    workspace,
  };

  DType dtype = DType::float64;
  std::int64_t size = 0;
  Place place = Place::registers;
  std::int64_t position = 0;  ///< which input, packing or output, or the offset in the workspace
  Tensor value;               ///< of a literal
  bool is_bound = false;      ///< an input that is the same at every call
  int readers = 0;

  bool is_in_memory() const { return place > Place::literal; }
  std::int64_t bytes() const { return size * static_cast<std::int64_t>(itemsize(dtype)); }
};

/// The elements of a buffer that an op touches, with one stride for each axis of the op's domain.
struct Access {
  int buffer = 0;
  Strided at;
  /// From one strip to the next, for each row. It is the last stride, but in tiles and packings.
  std::int64_t row_stride = 0;

  std::int64_t lane_stride() const { return at.strides.back(); }
  /// Whether only the last axis moves it.
  bool is_one_column() const;
  bool operator==(const Access&) const = default;
};

struct Plan;

struct Op {
  enum class Kind : std::uint8_t {
    copy,     ///< which also rounds the float64 totals of a float32 sum
    map,      ///< an elementwise primitive
    gather,   ///< reads a table and indices; each index moves the address by `index_stride`
    scatter,  ///< reads updates and indices, and adds into a table likewise
    reduce,   ///< combines into an output whose strides are 0 along the reduced axes
    unfused,  ///< any other node, on row-major operands; it is a loop by itself
  };

  /// How a gather or scatter reaches its table.
  enum class Lookup : std::uint8_t {
    by_lane,     ///< each lane by itself
    by_vector,   ///< all lanes have one index
    replicated,  ///< by lane, each into its own copy of the table, so that none waits for another
    by_entry,    ///< the table is so short that all lanes are matched against it at once
  };

  Kind kind = Kind::copy;
  const Node* node = nullptr;
  Dims domain;  ///< the sizes to loop over; in a `Loop`, the last is that of its rows
  std::vector<Access> reads;
  std::vector<Access> writes;  ///< after a node's results come the scratch buffers of its bodies
  std::int64_t index_stride = 0;
  std::int64_t index_bound = 1;
  Lookup lookup = Lookup::by_lane;
  std::optional<int> initial;  ///< the literal that fills the output before the op runs
  bool in_place = false;       ///< it adds to what the output holds, and `initial` is not used
  std::vector<std::shared_ptr<const Plan>> bodies;
  Sensitivity sensitivity = Sensitivity::smooth;  ///< of the result of a `map`

  /// Whether each iteration of the loop makes one new element of the output.
  bool yields_elements() const { return kind != Kind::unfused && !initial.has_value(); }
  /// The access that the indices move, if there is one.
  const Access* table() const;
};

/// Calls `visit` with each access of `op`, reads first.
template <class AnyOp, class Visit>
void for_each_access(AnyOp& op, Visit visit) {
  for (auto& access : op.reads) visit(access);
  for (auto& access : op.writes) visit(access);
}

/// Ops of one domain, which hand each other values in registers.
struct Stage {
  Dims sizes;  ///< of the loops inside a strip
  std::vector<Op> ops;
  bool is_unrolled = false;
  /// Its one op moves whole rows, each of adjacent elements, between memory and a tile.
  bool transposes = false;
};

/// A cut along one axis of a loop's domain, which threads can share. It is fixed by the shapes.
struct Blocks {
  int count = 0;
  int axis = 0;  ///< among `outer`, or one past those for the rows
  std::int64_t length = 0;
};

struct Loop {
  Dims outer;
  std::int64_t rows = 1;
  int lanes = 1;
  std::vector<Stage> stages;
  bool is_unrolled = false;
  Blocks blocks;
  int piece = 0;  ///< which function holds it, if the plan is too large for one

  /// The lanes that each column of a tile has room for.
  int pitch() const;
  /// The op that this stands for, if it is no loop but a call or control flow.
  const Op* unfused() const;
  /// Whether `access` stays on one entry for all the positions that `blocks` divides.
  bool is_shared_by_blocks(const Access& access) const;
};

/// Calls `visit` with each op of `loop`, in order.
template <class AnyLoop, class Visit>
void for_each_op(AnyLoop& loop, Visit visit) {
  for (auto& stage : loop.stages) {
    for (auto& op : stage.ops) visit(op);
  }
}

/// Elements of a bound input, copied once to the shape [strips, the other sizes..., lanes].
struct Packing {
  int input = 0;
  Strided at;
  Dims domain;  ///< the rows last
  int lanes = 1;
  bool operator==(const Packing&) const = default;
};

struct Plan {
  const Program* program = nullptr;
  std::vector<Buffer> buffers;
  std::vector<Loop> loops;  ///< in the order of running
  std::vector<Packing> packings;
  /// For each carry of a step: whether the input becomes the result, and no output is written.
  std::vector<bool> updates_in_place;
  bool is_step = false;  ///< whether it is the body of a loop that has carries
  int pieces = 1;
  std::int64_t workspace_bytes = 0;
};

/// The plan for `program`, whose first `bound_inputs` are bound. The program must outlive it.
Plan make_plan(const Program& program, const Target& target, int bound_inputs);

/// The array that `packing` describes, made from the bound input `source`.
Tensor pack(const Packing& packing, const Tensor& source);

/// A listing with one line for each loop, and one for each stage of a loop that has several.
std::string to_string(const Plan& plan);

}  // namespace credence::detail
