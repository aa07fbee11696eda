// Counts with a proper CAR effect. The log-determinant comes from the eigenvalues of
// D^-1/2 W D^-1/2, which are given as data, and the quadratic form from the list of edges.
data {
  int<lower=1> n;
  int<lower=1> edges;
  array[edges] int<lower=1, upper=n> first;
  array[edges] int<lower=1, upper=n> second;
  vector[n] degrees;
  vector[n] eigenvalues;
  matrix[n, 2] x;
  vector[n] log_expected;
  array[n] int<lower=0> y;
}
parameters {
  vector[2] beta;
  real<lower=0> tau;
  real<lower=0, upper=1> alpha;
  vector[n] phi;
}
model {
  beta ~ std_normal();
  tau ~ gamma(2, 2);
  target += 0.5 * (n * log(tau) + sum(log1m(alpha * eigenvalues))
                   - tau * (dot_product(degrees, square(phi))
                            - 2 * alpha * dot_product(phi[first], phi[second])));
  y ~ poisson_log_glm(x, phi + log_expected, beta);
}
