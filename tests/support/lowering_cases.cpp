#include <bench/models/models.hpp>
#include <bench/models/reference.hpp>
#include <credence/credence.hpp>
#include <credence/tensor/program/primitives.hpp>
#include <credence/tensor/special/constants.hpp>
#include <filesystem>
#include <tests/support/lowering_cases.hpp>

namespace testing {
namespace {

using namespace credence;
using detail::not_a_number;
using Tensors = std::vector<Tensor>;
using Flat = LoweringCase::Function;

constexpr double inf = detail::infinity;

Tensors functions_of_one(const Tensors& in) {
  const Tensor& x = in[0];
  using Unary = Tensor (*)(const Tensor&);
  Tensors all;
  for (const Unary f : std::initializer_list<Unary>{
           abs,   acos,    acosh, asin,  asinh,    atan, atanh,         cos,  cosh,  erf,
           erfc,  erfcx,   exp,   expm1, floor,    log,  log1p,         log2, log10, log_ndtr,
           round, sigmoid, sin,   sinh,  softplus, sqrt, stop_gradient, tan,  tanh}) {
    all.push_back(f(x));
  }
  all.insert(all.end(), {-x, lgamma(abs(x)), digamma(abs(in[1])), polygamma(2, 0.5 + abs(in[1])),
                         ndtri(ndtr(in[1] * 3)), ndtri(x), astype(1e8 * in[1], DType::int32),
                         astype(x, DType::boolean), astype(x, DType::float32) > 1});
  return all;
}

Tensors functions_of_two(const Tensors& in) {
  const Tensor a = expand_dims(in[0], 1);
  const Tensor& b = in[1];
  Tensors all{a + b,
              a - b,
              a * b,
              a / b,
              maximum(a, b),
              minimum(a, b),
              floor_divide(a, b),
              remainder(a, b),
              a == b,
              a != b,
              a < b,
              a <= b,
              where(a < 0 || b < 0, a, b),
              (a < 0) < (b < 0)};
  if (is_floating(a.dtype())) {
    all.insert(all.end(), {pow(a, b), atan2(a, b), hypot(a, b), logaddexp(a, b)});
  }
  return all;
}

Tensors array_operations(const Tensors& in) {
  const Tensor& x = in[0];        // [2, 4, 3]
  const Tensor& indices = in[1];  // [2, 1, 3]
  const Tensor square = matmul(matrix_transpose(x), x) + eye(3);
  const Tensor factor = cholesky(square);
  return {
      sum(x, {0, 2}),
      max(x, 1),
      min(x),
      any(x > 1, 0),
      cumsum(x, 1),
      sort(x, 1),
      transpose(x, {2, 0, 1}),
      flip(x, 1),
      slice(x, 1, 4, {.axis = 1, .step = 2}),
      concatenate({x, slice(x, 0, 0), x * 2}),
      pad(x, 1, 2, {.axis = 2}),
      take(x, indices, 1),
      take_along_axis(x, indices, 1),
      take_along_axis(slice(x, 0, 1), indices, 1),
      x[1],
      scatter_add(x, flatten(indices), 2, 1),
      matmul(x, factor[0]),
      factor,
      detail::cholesky_or_nan(square),
      solve_triangular(factor, matrix_transpose(x)),
      solve_triangular(matrix_transpose(factor[0]), square, {.lower = false, .transposed = true})};
}

Tensors loops(const Tensors& in) {
  const Tensor& x = in[0];
  const auto [last, path] =
      scan([&](const Tensor& carry,
               const Tensor& row) { return std::pair(tanh(carry * x[0] + row), carry); },
           zeros({3}), x, {.reverse = true});
  const Tensor halved =
      while_loop([](const Tensor& y) { return y > 0.1; }, [](const Tensor& y) { return y / 2; },
                 sum(square(x)), {.max_iterations = 20});
  const auto branch = [&](const Tensor& test) {
    return cond(test, [&] { return exp(last); }, [&] { return x[1]; });
  };
  const auto cubed =
      custom_jvp([](const Tensor& y) { return y * y * y; },
                 [](const Tensor& y, const Tensor&, const Tensor& dy) { return 3 * y * y * dy; });
  const Tensor solved = odeint([&](const Tensor&, const Tensor& z) { return x[1] * sin(z); }, x[0],
                               0.0, tensor({0.5, 2.}));
  return {path,        halved, branch(halved > 0),        branch(halved < 0),
          cubed(last), solved, matrix_exp(slice(x, 0, 3))};
}

Tensor total_of(const Tensors& parts) {
  Tensor total = 0;
  for (const Tensor& part : parts) total += sum(sin(astype(part, DType::float64)));
  return total;
}

Flat with_gradient(const Flat& f) {
  return [f](const Tensors& in) {
    Tensors results = f(in);
    results.push_back(grad([&](const Tensor& x) {
      Tensors moved = in;
      moved[0] = x;
      return total_of(f(moved));
    })(in[0]));
    return results;
  };
}

Tensors factorizations(const Tensors& in) {
  const Tensor& x = in[0];  // [2, n, n]
  const Tensor wide = concatenate({x, square(x)}, -1);
  return tree_leaves(std::tuple(solve(x, wide[0]), solve(x[1], wide), inv(x), slogdet(x), qr(x),
                                qr(wide), qr(matrix_transpose(wide)),
                                eigh(x + matrix_transpose(x))));
}

void add_matrices(const AddCase& add) {
  for (const std::int64_t n : {1, 6}) {
    add({"factorizations_" + std::to_string(n),
         with_gradient(factorizations),
         {random_normal(Key(5), {2, n, n})},
         1e-9});
  }
  add({"factorizations_float32",
       factorizations,
       {astype(random_normal(Key(6), {2, 3, 3}) + 2 * eye(3), DType::float32)},
       1e-3});
  const auto awkward = [](const Tensors& in) {
    const Tensor& x = in[0];
    const Tensor units = pow(10.0, 30 * arange(-2, 3));
    const Tensor singular = concatenate({slice(x, 0, 4), slice(x, 0, 1)});
    const Tensor exchange = flip(eye(5), 0) * x;
    return tree_leaves(std::tuple(solve(x * expand_dims(units, 1), units), slogdet(1e200 * x),
                                  slogdet(singular), slogdet(0 * x), slogdet(exchange),
                                  solve(exchange, x), qr(x * units).r / units, qr(triu(x)),
                                  eigh(1e-200 * (x + transpose(x))).values * 1e200,
                                  eigh(0 * x + 1).values + 1, eigh(diag(x[0]))));
  };
  add({"awkward_matrices", awkward, {random_normal(Key(7), {5, 5})}, 1e-10});
}

// The logarithms of both tails, for shapes from 0.001 to a million, and far from the mean too.
void add_incomplete(const AddCase& add) {
  const Tensor shapes = tensor({1e-3, 0.29, 0.31, 1., 3., 9.5, 47., 199., 201., 999., 1001., 1e6});
  const Tensor steps = tensor({-30., -4.2, -2.9, -1., -0.1, 0.03, 0.5, 2.9, 4.2, 30.});
  const auto with_slopes = [](const Flat& f) -> Flat {
    return [f](const Tensors& in) {
      Tensors all = f(in);
      for (std::size_t i = 0; i < in.size(); ++i) {
        Tensors direction = tree_map([](const Tensor& x) { return zeros_like(x); }, in);
        direction[i] = in[i];
        for (const Tensor& slope : jvp(f, in, direction).tangent) all.push_back(slope);
      }
      return all;
    };
  };
  const auto gamma = [](const Tensors& in) {
    return Tensors{Gamma(in[0], 1).log_cdf(in[1]), Gamma(in[0], 1).log_survival_function(in[1])};
  };
  const Tensor a = expand_dims(shapes, 1);
  add({"incomplete_gamma", with_slopes(gamma), {a, a * exp(steps / sqrt(a + 0.2))}, 1e-9});
  const auto beta = [](const Tensors& in) { return Tensors{Beta(in[0], in[1]).log_cdf(in[2])}; };
  const Tensor b = expand_dims(a, 1);
  const Tensor logits = log(a / b) + clip(steps * sqrt(1 / a + 1 / b), -12, 12);
  add({"incomplete_beta", with_slopes(beta), {a, b, sigmoid(minimum(logits, 30))}, 1e-8});
  const auto edges = [](const Tensors& in) {
    const Tensor curvature = hessian([&](const Tensor& p) { return gammainc(p[0], p[1]); })(in[1]);
    return Tensors{gammainc(in[1][0], in[0]), gammaincc(in[0], in[1][0]),
                   betainc(in[1][0], in[1][1], in[0]), curvature};
  };
  add({"incomplete_edges",
       edges,
       {tensor({0., 1e-80, 0.4, 1., -1., inf, not_a_number}), tensor({2., 3.5})},
       1e-9});
}

}  // namespace

void for_each_primitive_case(const AddCase& add) {
  const Tensor usual = 3 * random_normal(Key(1), {40});
  const Tensor awkward = concatenate({usual, tensor({0., 0.5, 1., -1., 2.5, 1e-200, 1e-9, 20., -20.,
                                                     40., inf, -inf, not_a_number})});
  add({"one", functions_of_one, {awkward, usual}});
  add({"one_float32",
       functions_of_one,
       {astype(usual / 2, DType::float32), astype(usual / 4, DType::float32)},
       1e-4});
  add({"two", functions_of_two, {awkward, slice(awkward, 30, 53)}});
  add({"integers", functions_of_two, {arange(-7, 8), tensor({-3, -1, 2, 5})}});
  add({"nan_sorts_last",
       [](const Tensors& in) { return Tensors{argsort(in[0]), max(in[0])}; },
       {concatenate({flip(awkward), -awkward})}});
  add({"arrays",
       with_gradient(array_operations),
       {random_normal(Key(2), {2, 4, 3}), tensor({{{0, 3, 3}}, {{2, 1, 0}}})}});
  const auto first_two_rows = [](const Tensors& in) {
    const Tensor& x = in[1];
    const Tensor matrices = reshape(transpose(x)[0], {3, 1, 1}) * eye(2) + square(in[0]);
    const Tensor rows = matmul(x, in[0]) + transpose(matmul(in[0], transpose(x))) +
                        sum(solve_triangular(matrices, in[0]), -1);
    return Tensors{slice(rows, 0, 2)};
  };
  add({"unused_nan",
       with_gradient(first_two_rows),
       {random_normal(Key(4), {2, 2}), tensor({{1., 2.}, {3., 4.}, {not_a_number, inf}})}});
  add({"loops", with_gradient(loops), {random_normal(Key(3), {5, 3})}, 1e-9});
  add({"hessian",
       [](const Tensors& in) {
         return Tensors{
             hessian([](const Tensor& x) { return sum(where(x > 0, sqrt(x) * x[0], x)); })(in[0])};
       },
       {slice(usual, 0, 4)}});
  const auto draws = [](const Tensors& in) {
    const Key key = Key::from_bits(in[0]).fold_in(3).split().second;
    return Tensors{random_bits(key, {5}),           random_uniform(key, {9}),
                   random_normal(key, {999}),       random_permutation(key, 7),
                   Gamma(0.7, 1).sample(key, {50}), Poisson(30).sample(key, {50})};
  };
  add({"random", draws, {Key(-12345).bits()}});
  const auto poles = [](const Tensors& in) {
    return Tensors{digamma(concatenate({in[0], zeros({1})})), polygamma(1, in[0]),
                   polygamma(2, in[0])};
  };
  add({"polygamma", poles, {tensor({-20.6, -9.4, -8.3, -0.2, 1e-3, 7., 1e20, inf})}, 1e-10});
  const auto of_vectors = [](const Tensors& in) { return Tensors{betainc(in[0], 3., 0.3)}; };
  add({"constant_point", of_vectors, {tensor({2., 3.})}});
  add_matrices(add);
  add_incomplete(add);
}

void for_each_posterior_case(const std::string& shared, const AddCase& add) {
  for (const auto& entry : posteriors::models()) {
    const std::string folder = shared + "/posteriors/" + entry.first;
    if (!std::filesystem::exists(folder)) continue;
    const TensorMap data = read_json(folder + "/data.json");
    const TensorMap point =
        posteriors::read_reference(folder + "/reference.json").points.at(1).values;
    const auto gradient = [&](const Tensors& in) {
      return tree_leaves(value_and_grad([&](const TensorMap& at) {
        return log_joint(entry.second, at, data);
      })(tree_unflatten(point, in)));
    };
    const Tensors values =
        tree_map([](const Tensor& x) { return astype(x, DType::float64); }, tree_leaves(point));
    // The covariance of the Gaussian process is ill-conditioned.
    add({"posterior_" + entry.first, gradient, values,
         entry.first == "gp_pois_regr" ? 1e-6 : 1e-9});
  }
}

}  // namespace testing
