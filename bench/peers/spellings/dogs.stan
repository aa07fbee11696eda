data {
  int n_dogs, n_trials;
  array[n_dogs, n_trials] int y;
}
transformed data {
  array[n_dogs * n_trials] int shocked = to_array_1d(y);
  matrix[n_dogs * n_trials, 2] X;
  for (dog in 1:n_dogs) {
    int shocks = 0;
    for (t in 1:n_trials) {
      X[(dog - 1) * n_trials + t] = [t - 1 - shocks, shocks];
      shocks += y[dog, t];
    }
  }
}
parameters {
  vector[3] beta;
}
model {
  beta ~ normal(0, 100);
  shocked ~ bernoulli_logit_glm(X, beta[1], beta[2:3]);
}
