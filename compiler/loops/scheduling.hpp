// The steps from a list of ops to a finished plan, in the order in which they run.
#pragma once

#include <credence/compiler/loops/plan.hpp>

namespace credence::detail {

/// Gives `plan` the loops for `ops`. It runs the next six steps for several choices of the axes
/// to vectorise, and keeps the result that the cost model finds cheapest.
void schedule(Plan& plan, std::vector<Op> ops, const Target& target);

/// Loop fusion. The ops that are `striped` have their rows last, and may join any op with as many
/// rows. The others join only ops of the same domain.
std::vector<Loop> fuse(const std::vector<Buffer>& buffers, std::vector<Op> ops,
                       const std::vector<bool>& striped);

/// Coalesces and orders the axes of each loop that has no inner ones.
void order_axes(Plan& plan, const Target& target);

/// Keeps in registers and tiles what need not be stored, and lays out the rest so that
/// neighbouring rows are neighbours in memory. Tiles have one lane for now.
void choose_layouts(Plan& plan);

/// Where neighbouring rows must stay apart, moves them through a tile.
void transpose_through_tiles(Plan& plan);

/// Chooses the lanes, unrolling, lookups and blocks of each loop.
void vectorize(Plan& plan, const Target& target);

/// Gives tiles their lanes, and packs bound data in the order in which the strips read it.
void fit_layouts_to_lanes(Plan& plan);

/// Shares the loops among functions of bounded size, if there are too many for one.
void cut_into_pieces(Plan& plan);

/// Gives a place to each buffer that outlives a loop. Buffers whose live ranges do not overlap can
/// share one.
void assign_buffers(Plan& plan);

/// An access in terms of columns. If its buffer has the shape [a, rows, b], it has a * b of those.
struct Columns {
  Strided at;  ///< with no stride for the rows
  std::int64_t index_stride = 0;
};

/// None unless each row of `op` touches only that row of `buffer`.
std::optional<Columns> columns_of(const Op& op, const Access& access, const Buffer& buffer);

}  // namespace credence::detail
