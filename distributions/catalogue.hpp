// Every distribution, and building one by name.
#pragma once

#include <credence/bijectors/parameters/arguments.hpp>
#include <credence/distributions/composed/censored.hpp>
#include <credence/distributions/composed/independent.hpp>
#include <credence/distributions/composed/masked.hpp>
#include <credence/distributions/composed/mixture.hpp>
#include <credence/distributions/composed/mixture_same_family.hpp>
#include <credence/distributions/composed/sample.hpp>
#include <credence/distributions/composed/transformed_distribution.hpp>
#include <credence/distributions/composed/truncated.hpp>
#include <credence/distributions/composed/zero_inflated.hpp>
#include <credence/distributions/continuous/half_line/chi.hpp>
#include <credence/distributions/continuous/half_line/chi2.hpp>
#include <credence/distributions/continuous/half_line/exponential.hpp>
#include <credence/distributions/continuous/half_line/fisher_snedecor.hpp>
#include <credence/distributions/continuous/half_line/gamma.hpp>
#include <credence/distributions/continuous/half_line/generalized_pareto.hpp>
#include <credence/distributions/continuous/half_line/half_cauchy.hpp>
#include <credence/distributions/continuous/half_line/half_normal.hpp>
#include <credence/distributions/continuous/half_line/half_student_t.hpp>
#include <credence/distributions/continuous/half_line/inverse_gamma.hpp>
#include <credence/distributions/continuous/half_line/inverse_gaussian.hpp>
#include <credence/distributions/continuous/half_line/log_logistic.hpp>
#include <credence/distributions/continuous/half_line/log_normal.hpp>
#include <credence/distributions/continuous/half_line/pareto.hpp>
#include <credence/distributions/continuous/half_line/rayleigh.hpp>
#include <credence/distributions/continuous/half_line/weibull.hpp>
#include <credence/distributions/continuous/interval/beta.hpp>
#include <credence/distributions/continuous/interval/kumaraswamy.hpp>
#include <credence/distributions/continuous/interval/logit_normal.hpp>
#include <credence/distributions/continuous/interval/relaxed_bernoulli.hpp>
#include <credence/distributions/continuous/interval/triangular.hpp>
#include <credence/distributions/continuous/interval/truncated_normal.hpp>
#include <credence/distributions/continuous/interval/uniform.hpp>
#include <credence/distributions/continuous/interval/von_mises.hpp>
#include <credence/distributions/continuous/real_line/cauchy.hpp>
#include <credence/distributions/continuous/real_line/exponentially_modified_gaussian.hpp>
#include <credence/distributions/continuous/real_line/generalized_extreme_value.hpp>
#include <credence/distributions/continuous/real_line/generalized_normal.hpp>
#include <credence/distributions/continuous/real_line/gumbel.hpp>
#include <credence/distributions/continuous/real_line/laplace.hpp>
#include <credence/distributions/continuous/real_line/logistic.hpp>
#include <credence/distributions/continuous/real_line/normal.hpp>
#include <credence/distributions/continuous/real_line/sinh_arcsinh_normal.hpp>
#include <credence/distributions/continuous/real_line/skew_normal.hpp>
#include <credence/distributions/continuous/real_line/student_t.hpp>
#include <credence/distributions/discrete/bernoulli.hpp>
#include <credence/distributions/discrete/beta_binomial.hpp>
#include <credence/distributions/discrete/binomial.hpp>
#include <credence/distributions/discrete/categorical.hpp>
#include <credence/distributions/discrete/deterministic.hpp>
#include <credence/distributions/discrete/discrete_uniform.hpp>
#include <credence/distributions/discrete/empirical.hpp>
#include <credence/distributions/discrete/geometric.hpp>
#include <credence/distributions/discrete/hypergeometric.hpp>
#include <credence/distributions/discrete/negative_binomial.hpp>
#include <credence/distributions/discrete/negative_binomial2.hpp>
#include <credence/distributions/discrete/ordered_logistic.hpp>
#include <credence/distributions/discrete/poisson.hpp>
#include <credence/distributions/discrete/skellam.hpp>
#include <credence/distributions/discrete/zipf.hpp>
#include <credence/distributions/matrix/cholesky_lkj.hpp>
#include <credence/distributions/matrix/inverse_wishart.hpp>
#include <credence/distributions/matrix/lkj.hpp>
#include <credence/distributions/matrix/matrix_normal.hpp>
#include <credence/distributions/matrix/wishart.hpp>
#include <credence/distributions/multivariate/dirichlet.hpp>
#include <credence/distributions/multivariate/dirichlet_multinomial.hpp>
#include <credence/distributions/multivariate/low_rank_multivariate_normal.hpp>
#include <credence/distributions/multivariate/multinomial.hpp>
#include <credence/distributions/multivariate/multivariate_normal.hpp>
#include <credence/distributions/multivariate/multivariate_normal_diag.hpp>
#include <credence/distributions/multivariate/multivariate_normal_tril.hpp>
#include <credence/distributions/multivariate/multivariate_student_t.hpp>
#include <credence/distributions/multivariate/one_hot_categorical.hpp>
#include <credence/distributions/multivariate/relaxed_one_hot_categorical.hpp>
#include <credence/distributions/multivariate/von_mises_fisher.hpp>
#include <credence/distributions/processes/gaussian_process.hpp>
#include <credence/distributions/processes/hilbert_basis.hpp>
#include <credence/distributions/processes/inducing_point_process.hpp>
#include <credence/distributions/processes/kronecker_normal.hpp>
#include <credence/distributions/spatial/car.hpp>
#include <credence/distributions/spatial/icar.hpp>
#include <credence/distributions/spatial/sparse_multivariate_normal.hpp>
#include <credence/distributions/time_series/hidden_markov_model.hpp>
#include <credence/distributions/time_series/linear_gaussian_state_space.hpp>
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
