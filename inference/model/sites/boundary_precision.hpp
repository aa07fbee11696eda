// Keeping a density right where a latent site's value rounds onto an end of its support.
#pragma once

#include <credence/tensor/program/program.hpp>
#include <vector>

namespace credence::detail {

/// The values of a model's program that one constrained site recorded: those of the map from its
/// unconstrained numbers, and then those of its prior's density.
struct SiteSpan {
  ValueId map;
  ValueId prior;
  ValueId end;
  ValueId value;
  ValueId factor = -1;  ///< the Cholesky factor that the value was made from, if any
};

/// Rewrites `program`, with each site followed as the nearer end of its support plus an offset
/// whose logarithm is known. So 1 - x, log(x) and log1p(-x) keep their digits where x itself has
/// rounded, underflowed or overflowed, and a matrix is not factored again. A site's own prior is
/// followed through any formula; the rest of the model only where that costs nothing.
Program stabilize_at_boundaries(Program program, const std::vector<SiteSpan>& sites);

}  // namespace credence::detail
