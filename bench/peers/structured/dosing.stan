// Saturable elimination has no closed form. Each solve runs from one dose to the next, and gives
// all the samples between them.
functions {
  vector kinetics(real t, vector z, vector p) {
    real absorbed = p[1] * z[1];
    return [-absorbed, absorbed - p[2] * z[2] / (p[3] + z[2])]';
  }
}
data {
  int N;
  int D;
  int S;
  vector[N] amount;
  real interval;
  array[S] real offsets;
  matrix[N, D * S] y;
}
transformed data {
  vector[N * D * S] log_y = log(to_vector(y'));
  vector[3] centre = log([1, 10, 40]');
  array[S + 1] real stops = append_array(offsets, {interval});
}
parameters {
  vector[3] typical;
  vector<lower=0>[3] spread;
  array[N] vector[3] effect;
  real<lower=0> sigma;
}
model {
  vector[N * D * S] level;
  int at = 1;
  for (n in 1:N) {
    vector[3] p = exp(typical + spread .* effect[n]);
    vector[2] z = [0, 0]';
    for (d in 1:D) {
      z[1] += amount[n];
      if (d < D) {
        array[S + 1] vector[2] path = ode_rk45_tol(kinetics, z, 0, stops, 1e-6, 1e-6, 10000, p);
        level[at:(at + S - 1)] = to_vector(path[1:S, 2]);
        z = path[S + 1];
      } else {
        array[S] vector[2] path = ode_rk45_tol(kinetics, z, 0, offsets, 1e-6, 1e-6, 10000, p);
        level[at:(at + S - 1)] = to_vector(path[:, 2]);
      }
      at += S;
    }
    effect[n] ~ std_normal();
  }
  typical ~ normal(centre, 1);
  spread ~ normal(0, 0.5);
  sigma ~ normal(0, 1);
  log_y ~ normal(log(level), sigma);
}
