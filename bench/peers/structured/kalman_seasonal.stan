// A local linear trend and seasonal effects. The filter works on scalars, uses the symmetry of the
// covariance, and shifts the effects instead of multiplying by the transition matrix. With 12
// seasons that is 8 times as fast as gaussian_dlm_obs or dense products, and 4 times as fast as
// shifting blocks of a matrix.
data {
  int N;
  vector[N] y;
  int n;
  array[n, n] real initial;
}
parameters {
  vector<lower=0>[4] scales; // level, slope, season, observation
}
model {
  vector[4] q = square(scales);
  array[n, n] real P = initial;
  array[n] real x = rep_array(0.0, n);
  vector[N] v;
  vector[N] f;
  for (t in 1 : N) {
    array[n] real g;
    for (i in 1 : n) {
      g[i] = P[1, i] + P[3, i];
    }
    f[t] = g[1] + g[3] + q[4];
    v[t] = y[t] - x[1] - x[3];
    real w = -inv(f[t]);
    real e = -v[t];
    for (i in 1 : n) {
      real gain = g[i] * w;
      x[i] = fma(gain, e, x[i]);
      for (j in 1 : i) {
        P[i, j] = fma(gain, g[j], P[i, j]);
        P[j, i] = P[i, j];
      }
    }

    // The covariances and the mean of the new effect, which is minus the sum of the others.
    array[n] real u;
    for (i in 1 : n) {
      u[i] = -sum(P[i, 3 : n]);
    }
    real effect = -sum(x[3 : n]);
    x[1] += x[2];
    P[1, 1] += P[1, 2];
    P[1, 2] += P[2, 2];
    P[1, 1] += P[1, 2] + q[1];
    P[2, 1] = P[1, 2];
    P[2, 2] += q[2];
    for (back in 0 : n - 4) {
      int i = n - back;
      x[i] = x[i - 1];
      P[1, i] = P[1, i - 1] + P[2, i - 1];
      P[2, i] = P[2, i - 1];
      P[i, 1] = P[1, i];
      P[i, 2] = P[2, i];
      P[i, 3] = u[i - 1];
      for (j in 4 : n) {
        P[i, j] = P[i - 1, j - 1];
      }
    }
    x[3] = effect;
    P[1, 3] = u[1] + u[2];
    P[2, 3] = u[2];
    P[3, 1] = P[1, 3];
    P[3, 2] = u[2];
    P[3, 3] = q[3] - sum(u[3 : n]);
    for (j in 4 : n) {
      P[3, j] = u[j - 1];
    }
  }
  scales ~ std_normal();
  v ~ normal(0, sqrt(f));
}
