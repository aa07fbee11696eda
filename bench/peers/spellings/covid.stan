data {
  int M, P, N0, N2;
  array[M] int N, EpidemicStart;
  array[N2, M] int deaths;
  matrix[N2, M] f;
  array[M] matrix[N2, P] X;
  vector[M] pop;
  vector[N2] SI;
}
transformed data {
  vector[N2] reversed = reverse(SI);
  array[M] matrix[N2, N2] delay = rep_array(rep_matrix(0, N2, N2), M);
  for (c in 1:M) {
    for (t in 2:N2) delay[c, t, 1:t - 1] = reverse(f[1:t - 1, c])';
  }
}
parameters {
  real<lower=0> tau, phi, kappa;
  vector<lower=0>[M] y, mu, ifr_noise;
  vector<lower=0>[P] alpha_hier;
}
model {
  vector[P] alpha = log(1.05) / 6 - alpha_hier;
  tau ~ exponential(0.03);
  y ~ exponential(1 / tau);
  phi ~ normal(0, 5);
  kappa ~ normal(0, 0.5);
  mu ~ normal(3.28, kappa);
  ifr_noise ~ normal(1, 0.1);
  alpha_hier ~ gamma(0.1667, 1);
  for (c in 1:M) {
    int first = EpidemicStart[c];
    int days = N[c] - 1;  // the last day's infections cause no deaths yet
    vector[days] rate = mu[c] * exp(X[c, 1:days] * alpha);
    vector[days] infections = rep_vector(y[c], days);
    real susceptible = 1 - N0 * y[c] / pop[c];
    for (t in N0 + 1:days) {
      infections[t] = susceptible * rate[t] * dot_product(infections[1:t - 1], tail(reversed, t - 1));
      susceptible -= infections[t] / pop[c];
    }
    deaths[first:N[c], c] ~ neg_binomial_2(ifr_noise[c] * (delay[c, first:N[c], 1:days] * infections), phi);
  }
}
