// Every distribution, and building one by name.
#pragma once

#include <credence/bijectors/arguments.hpp>
#include <credence/distributions/bernoulli.hpp>
#include <credence/distributions/beta.hpp>
#include <credence/distributions/beta_binomial.hpp>
#include <credence/distributions/binomial.hpp>
#include <credence/distributions/categorical.hpp>
#include <credence/distributions/cauchy.hpp>
#include <credence/distributions/censored.hpp>
#include <credence/distributions/chi.hpp>
#include <credence/distributions/chi2.hpp>
#include <credence/distributions/cholesky_lkj.hpp>
#include <credence/distributions/deterministic.hpp>
#include <credence/distributions/dirichlet.hpp>
#include <credence/distributions/dirichlet_multinomial.hpp>
#include <credence/distributions/discrete_uniform.hpp>
#include <credence/distributions/empirical.hpp>
#include <credence/distributions/exponential.hpp>
#include <credence/distributions/exponentially_modified_gaussian.hpp>
#include <credence/distributions/fisher_snedecor.hpp>
#include <credence/distributions/gamma.hpp>
#include <credence/distributions/gaussian_process.hpp>
#include <credence/distributions/generalized_extreme_value.hpp>
#include <credence/distributions/generalized_normal.hpp>
#include <credence/distributions/generalized_pareto.hpp>
#include <credence/distributions/geometric.hpp>
#include <credence/distributions/gumbel.hpp>
#include <credence/distributions/half_cauchy.hpp>
#include <credence/distributions/half_normal.hpp>
#include <credence/distributions/half_student_t.hpp>
#include <credence/distributions/hidden_markov_model.hpp>
#include <credence/distributions/hypergeometric.hpp>
#include <credence/distributions/independent.hpp>
#include <credence/distributions/inverse_gamma.hpp>
#include <credence/distributions/inverse_gaussian.hpp>
#include <credence/distributions/inverse_wishart.hpp>
#include <credence/distributions/kumaraswamy.hpp>
#include <credence/distributions/laplace.hpp>
#include <credence/distributions/linear_gaussian_state_space.hpp>
#include <credence/distributions/lkj.hpp>
#include <credence/distributions/log_logistic.hpp>
#include <credence/distributions/log_normal.hpp>
#include <credence/distributions/logistic.hpp>
#include <credence/distributions/logit_normal.hpp>
#include <credence/distributions/low_rank_multivariate_normal.hpp>
#include <credence/distributions/masked.hpp>
#include <credence/distributions/matrix_normal.hpp>
#include <credence/distributions/mixture.hpp>
#include <credence/distributions/mixture_same_family.hpp>
#include <credence/distributions/multinomial.hpp>
#include <credence/distributions/multivariate_normal.hpp>
#include <credence/distributions/multivariate_normal_diag.hpp>
#include <credence/distributions/multivariate_normal_tril.hpp>
#include <credence/distributions/multivariate_student_t.hpp>
#include <credence/distributions/negative_binomial.hpp>
#include <credence/distributions/negative_binomial2.hpp>
#include <credence/distributions/normal.hpp>
#include <credence/distributions/one_hot_categorical.hpp>
#include <credence/distributions/ordered_logistic.hpp>
#include <credence/distributions/pareto.hpp>
#include <credence/distributions/poisson.hpp>
#include <credence/distributions/rayleigh.hpp>
#include <credence/distributions/relaxed_bernoulli.hpp>
#include <credence/distributions/relaxed_one_hot_categorical.hpp>
#include <credence/distributions/sample.hpp>
#include <credence/distributions/sinh_arcsinh_normal.hpp>
#include <credence/distributions/skellam.hpp>
#include <credence/distributions/skew_normal.hpp>
#include <credence/distributions/student_t.hpp>
#include <credence/distributions/transformed_distribution.hpp>
#include <credence/distributions/triangular.hpp>
#include <credence/distributions/truncated.hpp>
#include <credence/distributions/truncated_normal.hpp>
#include <credence/distributions/uniform.hpp>
#include <credence/distributions/von_mises.hpp>
#include <credence/distributions/von_mises_fisher.hpp>
#include <credence/distributions/weibull.hpp>
#include <credence/distributions/wishart.hpp>
#include <credence/distributions/zero_inflated.hpp>
#include <credence/distributions/zipf.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace credence {

/// The distribution of that name, from arguments named as in its constructor or its factories. An
/// unknown name is a `ValueError`; an argument that is unknown, missing or of the wrong kind is a
/// `TypeError`.
AnyDistribution make_distribution(std::string_view name, const Arguments& arguments);

/// The names that `make_distribution` knows.
const std::vector<std::string>& distribution_names();

}  // namespace credence
