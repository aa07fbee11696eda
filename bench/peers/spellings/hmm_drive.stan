data {
  int K, N;
  vector[N] u, v;
  array[K] vector[K] alpha;
}
transformed data {
  matrix[3, N] rows = [rep_row_vector(1, N), -u', -v'];
}
parameters {
  array[K] simplex[K] theta;
  positive_ordered[K] phi, lambda;
}
model {
  matrix[K, K] transition;
  for (k in 1:K) {
    theta[k] ~ dirichlet(alpha[k]);
    transition[k] = theta[k]';
  }
  phi ~ normal([0, 3]', 1);
  lambda ~ normal([0, 3]', 1);
  matrix[K, 3] terms = append_col(log(phi .* lambda), append_col(phi, lambda));
  target += hmm_marginal(terms * rows, transition, rep_vector(1.0 / K, K));
}
