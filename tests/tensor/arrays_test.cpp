#include <credence/credence.hpp>
#include <fstream>
#include <nlohmann/json.hpp>
#include <tests/support/derivatives.hpp>
#include <tests/support/files.hpp>

namespace {

using Arrays = std::vector<Tensor>;

Arrays arrays_in(const nlohmann::json& list) {
  Arrays arrays;
  for (const nlohmann::json& each : list) {
    arrays.push_back(tensor(each["values"].get<std::vector<double>>(),
                            Shape(each["shape"].get<std::vector<std::int64_t>>())));
  }
  return arrays;
}

// What tests/peers/arrays_table.py asks of NumPy.
Arrays array_results(const nlohmann::json& row, const Arrays& in) {
  const std::string name = row["function"];
  const Tensor& a = in[0];
  if (name == "einsum") return {einsum(row["subscripts"].get<std::string>(), in)};
  if (name == "kron") return {kron(a, in[1])};
  if (name == "convolve") {
    return {convolve(a, in[1]), convolve(a, in[1], ConvolveMode::same),
            convolve(a, in[1], ConvolveMode::valid)};
  }
  if (name == "rfft") {
    return tree_leaves(rfft(a, {.size = row["size"].get<std::int64_t>(), .axis = 0}));
  }
  if (name == "irfft") return {irfft({a, in[1]}, {.size = row["size"].get<std::int64_t>()})};
  if (name == "svd") return tree_leaves(svd(a));
  if (name == "interp") return {interp(a, in[1], in[2]), interp(a, in[1], in[2], {7, 8})};
  if (name == "searchsorted") {
    return {searchsorted(a, in[1]), searchsorted(a, in[1], SearchSide::right)};
  }
  if (name == "tile") return {tile(a, {2}), tile(a, {2, 1}), tile(a, {2, 1, 2}), tile(a, {0, 1})};
  if (name == "repeat") return {repeat(a, 2), repeat(a, 2, 0), repeat(a, tensor({2, 0, 1}), -1)};
  if (name == "roll") return {roll(a, 1), roll(a, -4, 1), roll(a, 2, 0)};
  if (name == "diff") return {diff(a), diff(a, 2), diff(a, 1, 0), diff(a, 4)};
  return {cumprod(a), cumprod(a, 0)};
}

Tensor all_elements_of(const Arrays& arrays) {
  Arrays parts;
  for (const Tensor& each : arrays) parts.push_back(flatten(each));
  return concatenate(parts);
}

}  // namespace

TEST_CASE("arrays: results match the table from NumPy") {
  const auto rows = nlohmann::json::parse(std::ifstream(reference_file("arrays.json")));
  REQUIRE(rows.size() > 50);
  for (const nlohmann::json& row : rows) {
    INFO(row.dump());
    const Arrays inputs = arrays_in(row["inputs"]);
    const Arrays wanted = arrays_in(row["wanted"]);
    const Arrays got = array_results(row, inputs);
    REQUIRE(got.size() == wanted.size());
    const auto compute = [&](const Arrays& in) { return array_results(row, in); };
    const Arrays twice =
        vmap(compute)(tree_map([](const Tensor& x) { return stack({x, x}); }, inputs));
    const Arrays single =
        compute(tree_map([](const Tensor& x) { return astype(x, DType::float32); }, inputs));
    for (std::size_t i = 0; i < got.size(); ++i) {
      CHECK(near(got[i], wanted[i], {1e-13, 1e-14}));
      CHECK(near(twice[i][1], wanted[i], {1e-13, 1e-14}));
      CHECK(near(single[i], wanted[i], {1e-5, 1e-5}));
      CHECK(single[i].dtype() == (is_floating(got[i].dtype()) ? DType::float32 : DType::int64));
    }
  }
}

TEST_CASE("arrays: derivatives and vmap and compiled code agree") {
  const Tensor x = tensor({{0.9, -0.4, 0.}, {0.3, 1.4, -1.1}});
  check_transforms(
      [](const Tensor& a) {
        const Tensor v = flatten(a);
        return all_elements_of({a.at(1, -1), a.at(tensor({1, 0}), tensor({2, 2})),
                                set_at(a, {0, 1}, v[3]), set_at(v, tensor({4, 1, 4}), square(a[0])),
                                top_k(v, 3).values, segment_sum(v, tensor({0, 2, 2, 0, 2, 2}), 3),
                                tile(a, {2}), repeat(a, tensor({1, 2}), 0), roll(a, 2), diff(a, 2),
                                einsum("ij,kj,kl->il", {a, a, a}), kron(a, a[0])});
      },
      x);
  check_transforms(
      [](const Tensor& a) {
        const Tensor v = flatten(a);
        const Spectrum spectrum = rfft(a, {.size = 5});
        return all_elements_of(
            {cumprod(v), cumprod(a, 0), convolve(a, v), convolve(v, a[1], ConvolveMode::same),
             convolve(a[0], v, ConvolveMode::valid), spectrum.real, spectrum.imag,
             irfft({a, a * a}), interp(a[0], sort(a[1]), sin(a[0]))});
      },
      x);
  for (const Tensor& matrix : {x, transpose(x), slice(x, 0, 2, {.axis = 1})}) {
    check_transforms([](const Tensor& a) { return all_elements_of(tree_leaves(svd(a))); }, matrix);
  }
}

TEST_CASE("arrays: at and set_at index as NumPy does") {
  const Tensor cube = reshape(arange(24), {2, 3, 4});
  CHECK(same(cube.at(1, -1), tensor({20, 21, 22, 23})));
  CHECK(same(cube.at(tensor({{0}, {1}}), tensor({2, 0}), 3), tensor({{11, 3}, {23, 15}})));
  CHECK(same(cube.at(), cube));
  const Tensor v = tensor({1, 2, 3});
  CHECK(same(set_at(v, -1, 7), tensor({1, 2, 7})));
  CHECK(same(set_at(v, 0, 0.5), tensor({0.5, 2., 3.})));
  CHECK(same(set_at(v, tensor({2, 0, 2}), tensor({7, 8, 9})), tensor({8, 2, 9})));
  CHECK(same(set_at(v, zeros({0}, DType::int64), zeros({0}, DType::int64)), v));
  CHECK(same(set_at(zeros({2, 2}), {tensor({0, 1}), tensor({0, 1})}, 1), eye(2)));
  CHECK(same(set_at(tensor({not_a_number, inf}), tensor({0, 1}), tensor({1., 2.})),
             tensor({1., 2.})));
  const auto moved = [&](const Tensor& i) { return set_at(roll(v, i), i, cube.at(1, i, i)); };
  CHECK(same(function(vmap(moved))(tensor({0, 2})), tensor({{12, 2, 3}, {2, 3, 22}})));

  CHECK_ERROR(ValueError, cube.at(0, 3), "at: index 3", "axis 1");
  CHECK_ERROR(ValueError, cube.at(0, tensor({0, 3})), "axis 1", "index[1] is 3");
  CHECK_ERROR(ValueError, function([&](const Tensor& i) { return set_at(v, i, 0); })(Tensor(3)),
              "set_at", "is 3");
  CHECK_ERROR(ShapeError, v.at(0, 0), "2 indices");
  CHECK_ERROR(TypeError, v.at(v > 1), "bool");
  CHECK_ERROR(ShapeError, set_at(v, 0, v), "set_at", "[3]");
}

TEST_CASE("arrays: ties and NaN and extreme values") {
  const TopK top = top_k(tensor({{1., 3., 3., 2.}, {0., -inf, not_a_number, 0.}}), 3);
  CHECK(same(top.indices, tensor({{1, 2, 3}, {2, 0, 3}})));
  CHECK(same(searchsorted(tensor({1., 2., not_a_number}), tensor({inf, not_a_number})),
             tensor({2, 2})));
  CHECK(same(searchsorted(zeros({0}), tensor({1.})), tensor({0})));
  CHECK(near(interp(tensor({not_a_number, 0., 0.5, inf}), tensor({0, 1}), tensor({2., inf})),
             tensor({not_a_number, 2., inf, inf})));
  CHECK(near(cumprod(tensor({1e-200, 1e200, 1e200})), tensor({1e-200, 1., 1e200})));
  CHECK(same(cumprod(tensor({2, 3, 0, 5})), tensor({2, 6, 0, 0})));
  CHECK(cumprod(zeros({2, 0})).shape() == Shape{2, 0});
  CHECK(same(diff(tensor({true, true, false})), tensor({false, true})));
  CHECK(near(convolve(tensor({1., 1e-30}), tensor({1., 1e-30})), tensor({1., 2e-30, 1e-60})));
  CHECK(near(rfftfreq(5, 0.1), tensor({0., 2., 4.})));
  CHECK(svd(zeros({0, 3})).vt.shape() == Shape{0, 3});
  CHECK(near(svd(1e-200 * tensor({{3., 0.}, {4., 5.}})).values, 1e-200 * sqrt(tensor({45., 5.}))));
  CHECK(near(grad([](const Tensor& a) { return sum(svd(a).values); })(eye(2)), eye(2)));
}

TEST_CASE("arrays: a transform of a large prime length is accurate") {
  constexpr std::int64_t size = 100'003;
  const Tensor wave = cos(remainder(arange(size) * 77, size) * (2 * std::numbers::pi / size));
  const Spectrum spectrum = rfft(wave);
  CHECK(near(spectrum.real, set_at(zeros({(size / 2) + 1}), 77, size / 2.0), {0, 1e-9}));
  CHECK(near(irfft(spectrum, {.size = size}), wave, {0, 1e-13}));
}

TEST_CASE("arrays: bad input is named") {
  const Tensor v = tensor({1., 3., 2.});
  CHECK_ERROR(DomainError, searchsorted(v, 1), "sorted[2] is 2");
  CHECK_ERROR(DomainError, interp(1, v, v), "interp: knots[2] is 2");
  CHECK_ERROR(ShapeError, interp(1, sort(v), ones({2})), "interp", "[2]");
  CHECK_ERROR(ValueError, einsum("i,i", {v}), "2 operands");
  CHECK_ERROR(ValueError, einsum("i1", {v}), "letters");
  CHECK_ERROR(ValueError, einsum("i->j", {v}), "'j'");
  CHECK_ERROR(ShapeError, einsum("ij", {v}), "operand 0", "[3]");
  CHECK_ERROR(ShapeError, einsum("i,i", {v, ones({2})}), "'i' has size 3");
  CHECK_ERROR(ShapeError, einsum("ii", {ones({1, 2})}), "'i' has size 1");
  CHECK_ERROR(ValueError, top_k(v, 4), "k is 4");
  CHECK_ERROR(ValueError, segment_sum(v, tensor({0, 1, 2}), 2), "segment_sum", "index[2] is 2");
  CHECK_ERROR(ValueError, repeat(v, tensor({1, -1, 1})), "repeats[1] is -1");
  CHECK_ERROR(ShapeError, tile(v, {-1}), "tile");
  CHECK_ERROR(ValueError, roll(v, 0.5), "shift is 0.5");
  CHECK_ERROR(ValueError, diff(v, -1), "order is -1");
  CHECK_ERROR(ShapeError, convolve(v, zeros({0})), "convolve", "[0]");
  CHECK_ERROR(ShapeError, rfft(zeros({0})), "rfft", "0 elements");
  CHECK_ERROR(DomainError, cumprod(full({3}, 1 << 30, DType::int64)), "cumprod", "int64");
  CHECK_ERROR(DomainError, svd(tensor({{1., inf}})), "svd: matrix[0, 1] is inf");
  CHECK_ERROR(DomainError, grad([](const Tensor& a) { return sum(svd(a).u); })(eye(2)), "distinct");
}

TEST_CASE("arrays: they work in a sampler") {
  // Each step is linear, so the posterior is that of a linear regression.
  const auto signal = [](const Tensor& w) {
    const Tensor smooth = convolve(irfft(rfft(tile(w, {2}))), tensor({0.5, 0.3}));
    return interp(linspace(0, 4, 7), arange(5), set_at(roll(smooth, 1), 0, w.at(1)));
  };
  const Tensor y = linspace(-1, 2, 7);
  const Fit fit = nuts(
      [&](Model& m) { m.observe("y", Normal(signal(m.sample("w", Normal(0, 1), {2})), 1), y); });
  const Tensor design = jacobian(signal)(zeros({2}));
  const Tensor wanted = solve(matmul(transpose(design), design) + eye(2), matmul(y, design));
  const Summary summary = fit.summary();
  for (const int i : {0, 1}) {
    CHECK(near(summary.rows[i].mean, wanted[i], {0, 5 * summary.rows[i].mcse}));
  }
}

TEST_CASE("searchsorted: known and traced numbers have the same places") {
  const Tensor table = tensor({-std::numeric_limits<double>::infinity(), 0., 2., 2., not_a_number});
  const Tensor values = stack({table, table + 1});
  for (const SearchSide side : {SearchSide::left, SearchSide::right}) {
    const auto places = [&](const Tensor& x) { return searchsorted(table, x, side); };
    CHECK(same(places(values), vmap(places)(values)));
  }
  CHECK(same(searchsorted(table, table), tensor({0, 1, 2, 2, 4})));
}
