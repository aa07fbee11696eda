data {
  int n1, n2;
  array[n1] real x1;
  matrix[n2, n1] y;
}
parameters {
  real<lower=0> var1, bw1;
  cholesky_factor_corr[n2] L;
  real<lower=1e-5> sigma1;
}
model {
  matrix[n1, n1] kernel = add_diag(gp_exp_quad_cov(x1, sqrt(var1), inv_sqrt(2 * bw1)), 1e-5);
  tuple(matrix[n1, n1], vector[n1]) across = eigendecompose_sym(kernel);
  tuple(matrix[n2, n2], vector[n2]) down = eigendecompose_sym(multiply_lower_tri_self_transpose(L));
  matrix[n2, n1] spectrum = down.2 * across.2' + sigma1;
  var1 ~ lognormal(0, 1);
  bw1 ~ cauchy(0, 2.5);
  L ~ lkj_corr_cholesky(2);
  sigma1 ~ lognormal(0, 1);
  target += -0.5 * sum(square(down.1' * (y * across.1)) ./ spectrum + log(spectrum));
}
