functions {
  vector change(real t, vector c, real k_a, real K_m, real V_m, data real D, data real V) {
    return [(D * k_a * exp(-k_a * t) - V_m * c[1] / (K_m + c[1])) / V]';
  }
}
data {
  real t0, D, V;
  int N_t;
  array[N_t] real times;
  vector[N_t] C_hat;
}
parameters {
  real<lower=0> k_a, K_m, V_m, sigma;
}
model {
  array[N_t] vector[1] c = ode_rk45_tol(change, [0]', t0, times, 1e-6, 1e-6, 100000, k_a, K_m, V_m, D, V);
  k_a ~ cauchy(0, 1);
  K_m ~ cauchy(0, 1);
  V_m ~ cauchy(0, 1);
  sigma ~ cauchy(0, 1);
  C_hat ~ lognormal(log(c[:, 1]), sigma);
}
