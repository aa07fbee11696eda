// Every bijector, and building one by name.
#pragma once

#include <credence/bijectors/affine.hpp>
#include <credence/bijectors/arguments.hpp>
#include <credence/bijectors/blockwise.hpp>
#include <credence/bijectors/cdfs.hpp>
#include <credence/bijectors/chain.hpp>
#include <credence/bijectors/cholesky_factors.hpp>
#include <credence/bijectors/correlation_cholesky.hpp>
#include <credence/bijectors/exponential.hpp>
#include <credence/bijectors/inline.hpp>
#include <credence/bijectors/invert.hpp>
#include <credence/bijectors/linear.hpp>
#include <credence/bijectors/ordering.hpp>
#include <credence/bijectors/powers.hpp>
#include <credence/bijectors/rearranging.hpp>
#include <credence/bijectors/sigmoid.hpp>
#include <credence/bijectors/sinh_arcsinh.hpp>
#include <credence/bijectors/softmax_centered.hpp>
#include <credence/bijectors/spline.hpp>
#include <credence/bijectors/stick_breaking.hpp>
#include <credence/bijectors/sum_to_zero.hpp>
#include <credence/bijectors/triangular.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace credence {

/// The bijector of that name, from arguments named as in its constructor. An unknown name is a
/// `ValueError`; an argument that is unknown, missing or of the wrong kind is a `TypeError`.
AnyBijector make_bijector(std::string_view name, const Arguments& arguments = {});

/// The names that `make_bijector` knows.
const std::vector<std::string>& bijector_names();

}  // namespace credence
