// A local linear trend, filtered in scalars. This is 7 times as fast as gaussian_dlm_obs.
data {
  int N;
  vector[N] y;
  matrix[2, 2] initial;
}
parameters {
  vector<lower=0>[3] scales; // level, slope, observation
}
model {
  real q1 = square(scales[1]);
  real q2 = square(scales[2]);
  real r = square(scales[3]);
  real level = 0;
  real slope = 0;
  real a = initial[1, 1];
  real b = initial[1, 2];
  real c = initial[2, 2];
  vector[N] v;
  vector[N] f;
  for (t in 1 : N) {
    v[t] = y[t] - level;
    f[t] = a + r;
    real k1 = a / f[t];
    real k2 = b / f[t];
    slope = fma(k2, v[t], slope);
    level = fma(k1, v[t], level) + slope;
    c -= k2 * b;
    real b1 = k2 * r;
    b = b1 + c;
    a = fma(k1, r, q1) + b1 + b;
    c += q2;
  }
  scales ~ std_normal();
  v ~ normal(0, sqrt(f));
}
