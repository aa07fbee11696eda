data {
  int n;
  vector[n] y, x, w;
}
transformed data {
  matrix[n, 2] X = append_col(x, w);
  real low = mean(y) - 3 * sd(y);
  real high = mean(y) + 3 * sd(y);
}
parameters {
  vector<lower=low, upper=high>[n] mu;
  vector[n] seasonal;
  real beta, lambda;
  positive_ordered[3] sigma;
}
model {
  vector[n + 1] running = append_row(0, cumulative_sum(seasonal));
  sigma ~ student_t(4, 0, 1);
  running[13:n + 1] ~ normal(running[1:n - 11], sigma[1]);
  mu[2:n] ~ normal(mu[1:n - 1], sigma[2]);
  y ~ normal_id_glm(X, mu + seasonal, [beta, lambda]', sigma[3]);
}
