// The symmetric eigenproblem, by Householder's reduction and the implicit QL iteration (Golub and
// Van Loan, "Matrix Computations", section 8.3). All its work is on whole vectors of padded rows.
#pragma once

#include <cstdint>

namespace credence::detail {

/// Reads the lower triangle of the column-major `matrix` [n, n], and replaces its columns by the
/// eigenvectors of the ascending `values`. Gives false if an entry is not finite, or if the
/// iteration does not converge. It rounds alike on every CPU.
bool diagonalize_symmetric(std::int64_t n, double* matrix, double* values);

}  // namespace credence::detail
