// The passes over a Program, in the order in which they run.
#pragma once

#include <credence/tensor/program/program.hpp>

namespace credence::detail {

/// Whether `remove_dead_code` keeps the nodes that matter for their effects alone.
enum class Effects : std::uint8_t { keep, drop };

/// Dead code elimination: `program` without the nodes, loop carries and branch results that its
/// outputs do not need.
Program remove_dead_code(Program program, Effects effects = Effects::keep);

/// Whether a node with this scope was recorded for a latent site, as its transform is.
using IsLatent = std::function<bool(const Scope&)>;

/// Rewrites a log density, before it is differentiated, to use what is known of `data`, to which
/// its first inputs are bound: see structure/. The result has one more output, and agrees with
/// `density` up to rounding wherever that is finite. On data that needs another program it throws
/// `OtherStructure`. The logarithm of a latent site's exponential is exact, even if that overflows.
Program exploit_structure(const Program& density, const Tensors& data, const IsLatent& is_latent);

/// A program for `count` rows along `axis` of the one output of `program`. Their positions are an
/// int64 input after the first `bound_inputs`. Work that keeps rows apart is done for those alone.
Program take_rows(const Program& program, int bound_inputs, int axis, std::int64_t count);

/// A program whose first inputs take the arrays that it had captured.
struct Simplified {
  Program program;
  Tensors arrays;
};

/// Records `program` again through the rewrite rules. On the way it does inlining of custom
/// derivatives, constant folding of scalars, common subexpression elimination, and loop-invariant
/// code motion out of scans. Its first `bound_inputs` inputs are bound data.
Simplified simplify(Program program, int bound_inputs);

/// A program in two parts. The outputs of the prelude are the first inputs of the main part.
struct Staged {
  Program prelude;
  Program main;
};

/// Partial evaluation: moves all that depends on the first `bound_inputs` inputs alone into the
/// prelude.
Staged split_stages(const Program& program, int bound_inputs);

}  // namespace credence::detail
