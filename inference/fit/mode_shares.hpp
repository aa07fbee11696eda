// Whether a fit's draws are shared among the modes as the posterior is.
#pragma once

#include <credence/inference/fit/fit.hpp>

namespace credence::detail {

/// Fills in the shares and the verdict, from the mode of each draw as int64 [chains, draws]. Chains
/// that pass between the modes often give better weights than the search did, and replace those.
void check_mode_shares(Modes& modes, const Tensor& labels, bool are_chains);

/// Where the modes are and what each weighs, or nothing for one mode. A fit lends its labels.
std::string describe(const Modes& modes, const Fit* fit);

/// Nothing if the draws can be trusted.
std::optional<std::string> warning_of(const Modes& modes, const Fit* fit = nullptr);

}  // namespace credence::detail
