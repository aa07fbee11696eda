data {
  int V, M, N;
  array[N] int w, doc;
}
transformed data {
  array[N] int cell;
  for (n in 1:N) cell[n] = doc[n] + M * (w[n] - 1);
}
parameters {
  row_stochastic_matrix[M, 2] theta;
  row_stochastic_matrix[2, V] phi;
}
model {
  // The priors are flat.
  target += sum(log(to_vector(theta * phi))[cell]);
}
