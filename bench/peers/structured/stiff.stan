functions {
  vector robertson(real t, vector y, vector k) {
    real first = k[3] * y[2] * y[3] - k[1] * y[1];
    real third = k[2] * square(y[2]);
    return [first, -first - third, third]';
  }
}
data {
  int N;
  int T;
  array[N] vector[3] start;
  array[T] real ts;
  array[N] vector[T] y;
}
transformed data {
  array[N] vector[T] log_y = log(y);
  vector[3] typical = log([0.04, 3e7, 1e4]');
}
parameters {
  vector<lower=0>[3] k;
  real<lower=0> sigma;
}
model {
  k ~ lognormal(typical, 1);
  sigma ~ normal(0, 1);
  for (n in 1:N) {
    array[T] vector[3] z = ode_bdf_tol(robertson, start[n], 0, ts, 1e-6, 1e-10, 10000, k);
    log_y[n] ~ normal(log(to_vector(z[:, 1])), sigma);
  }
}
