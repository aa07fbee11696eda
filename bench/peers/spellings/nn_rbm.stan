data {
  int N, M, K;
  matrix[N, M] x;
  array[N] int y;
}
transformed data {
  int J = 10;
}
parameters {
  real<lower=0> sigma2_alpha, sigma2_beta;
  matrix[M, J] alpha;
  matrix[J, K - 1] beta;
  row_vector[J] alpha1;
  vector[K - 1] beta1;
}
model {
  sigma2_alpha ~ inv_gamma(0.25, square(0.05 / square(M)) / 4);
  sigma2_beta ~ inv_gamma(0.25, square(0.05 / square(J)) / 4);
  to_vector(alpha) ~ normal(0, sqrt(sigma2_alpha));
  to_vector(beta) ~ normal(0, sqrt(sigma2_beta));
  alpha1 ~ std_normal();
  beta1 ~ std_normal();
  y ~ categorical_logit_glm(tanh(rep_matrix(alpha1, N) + x * alpha), append_row(1, beta1),
                            append_col(rep_vector(0, J), beta));
}
