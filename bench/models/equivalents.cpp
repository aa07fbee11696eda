#include <bench/models/equivalents.hpp>
#include <credence/credence.hpp>

namespace equivalents {
namespace {

using namespace credence;  // NOLINT(google-build-using-namespace)
using P = const Tensor&;
using D = const TensorMap&;
using Terms = std::function<Tensor(P, D)>;
using Ways = std::vector<std::pair<std::string, Terms>>;

constexpr std::int64_t groups = 12;
constexpr std::int64_t others = 5;
constexpr std::int64_t visits = 4;

Tensor run(P p, std::int64_t start, std::int64_t count) { return slice(p, start, start + count); }
Tensor pairs(P p) { return reshape(run(p, 0, 2 * groups), {groups, 2}); }
Tensor design(D d) { return stack({ones_like(d["u"]), d["u"]}, 1); }
Tensor scales(P p) { return exp(run(p, 24, groups)); }

Ways columns() {
  const auto beta = [](P p) { return run(p, 0, 6); };
  return {{"matvec", [=](P p, D d) { return matvec(d["x"], beta(p)); }},
          {"vecdot", [=](P p, D d) { return vecdot(d["x"], beta(p)); }},
          {"transposed", [=](P p, D d) { return matmul(beta(p), transpose(d["x"])); }},
          {"column_sums",
           [=](P p, D d) { return sum(transpose(d["x"]) * expand_dims(beta(p), 1), 0); }},
          {"one_by_one", [](P p, D d) {
             Tensor total = 0;
             for (int j = 0; j < 6; ++j) total += p[j] * unstack(d["x"], 1)[j];
             return total;
           }}};
}

Ways slopes() {
  const auto own = [](P p, int j) { return unstack(pairs(p), 1)[j]; };
  return {{"columns", [=](P p, D d) { return own(p, 0)[d["g"]] + own(p, 1)[d["g"]] * d["u"]; }},
          {"row_sums", [](P p, D d) { return sum(pairs(p)[d["g"]] * design(d), 1); }},
          {"rows_first",
           [](P p, D d) {
             const std::vector<Tensor> b = unstack(pairs(p)[d["g"]], 1);
             return b[0] + d["u"] * b[1];
           }},
          {"transposed",
           [](P p, D d) {
             return sum(take(transpose(pairs(p)), d["g"], 1) * transpose(design(d)), 0);
           }},
          {"batched",
           [](P p, D d) { return flatten(matvec(expand_dims(design(d), 1), pairs(p)[d["g"]])); }},
          {"one_hot",
           [=](P p, D d) {
             const Tensor z = one_hot(d["g"], groups);
             return matvec(z, own(p, 0)) + matvec(z, own(p, 1)) * d["u"];
           }},
          {"one_hot_rows",
           [](P p, D d) { return vecdot(matmul(one_hot(d["g"], groups), pairs(p)), design(d)); }},
          {"design_matrix", [](P p, D d) { return matvec(d["z"], run(p, 0, 2 * groups)); }},
          {"flattened", [](P p, D d) {
             const Tensor b = run(p, 0, 2 * groups);
             return b[2 * d["g"]] + b[2 * d["g"] + 1] * d["u"];
           }}};
}

Ways crossed() {
  const auto a = [](P p) { return run(p, 0, groups); };
  const auto b = [](P p) { return run(p, groups, others); };
  return {{"lookups", [=](P p, D d) { return a(p)[d["g"]] + b(p)[d["h"]] + p[17] * d["u"]; }},
          {"one_hot",
           [=](P p, D d) {
             return matvec(one_hot(d["g"], groups), a(p)) + vecdot(one_hot(d["h"], others), b(p)) +
                    p[17] * d["u"];
           }},
          {"design_matrix",
           [](P p, D d) {
             const Tensor x = concatenate(
                 {one_hot(d["g"], groups), one_hot(d["h"], others), expand_dims(d["u"], 1)}, 1);
             return matvec(x, run(p, 0, 18));
           }},
          {"cells", [=](P p, D d) {
             const Tensor cells = flatten(expand_dims(a(p), 1) + b(p));
             return cells[others * d["g"] + d["h"]] + p[17] * d["u"];
           }}};
}

Ways nested() {
  const auto region = [] { return remainder(arange(groups), 3); };
  const auto a = [](P p) { return run(p, 0, groups); };
  const auto b = [](P p) { return run(p, groups, 3); };
  return {
      {"tables", [=](P p, D d) { return (a(p) + b(p)[region()])[d["g"]] + p[17] * d["u"]; }},
      {"gathers", [=](P p, D d) { return a(p)[d["g"]] + b(p)[region()][d["g"]] + p[17] * d["u"]; }},
      {"indices",
       [=](P p, D d) { return a(p)[d["g"]] + b(p)[region()[d["g"]]] + p[17] * d["u"]; }}};
}

// With no column that differs from row to row.
Ways categories() {
  return {{"lookups", [](P p, D d) { return run(p, 0, others)[d["h"]] + p[5] * d["seen"]; }},
          {"one_hot", [](P p, D d) {
             return matvec(one_hot(d["h"], others), run(p, 0, others)) + where(d["seen"], p[5], 0);
           }}};
}

Family of_terms(std::string name, bool reduces, const Ways& ways) {
  Family family{std::move(name), reduces, {}};
  for (const auto& [way, terms] : ways) {
    family.spellings.push_back({way, [f = terms](Model& m, P p, D d) { m.factor("y", f(p, d)); }});
  }
  return family;
}

using Likelihood = void (*)(Model&, P mean, P p, D);

void normal(Model& m, P mean, P p, D d) { m.observe("y", Normal(mean, exp(p[47])), d["y"]); }
void logistic(Model& m, P mean, P /*p*/, D d) {
  m.observe("y", Bernoulli::from_logits(mean), d["y"] > 0);
}
void counts(Model& m, P mean, P /*p*/, D d) {
  m.observe("y", Poisson::from_log_rate(mean), floor(abs(3 * d["y"])));
}

Family regression(std::string name, bool reduces, Likelihood likelihood, const Ways& ways) {
  Family family{std::move(name), reduces, {}};
  for (const auto& [way, mean] : ways) {
    family.spellings.push_back(
        {way, [likelihood, f = mean](Model& m, P p, D d) { likelihood(m, f(p, d), p, d); }});
  }
  return family;
}

Family weighted() {
  const auto mean = [](P p, D d) { return run(p, 0, groups)[d["g"]] + p[20] * d["u"]; };
  const auto r = [=](P p, D d) { return d["y"] - mean(p, d); };
  return of_terms("weighted", true,
                  {{"outside", [=](P p, D d) { return -d["w"] * square(r(p, d)); }},
                   {"inside", [=](P p, D d) { return -square(sqrt(d["w"]) * r(p, d)); }},
                   {"between", [=](P p, D d) { return -(r(p, d) * d["w"] * r(p, d)); }},
                   {"variances", [=](P p, D d) { return pow(r(p, d), 2) / (-1 / d["w"]); }},
                   {"dot", [=](P p, D d) { return -matmul(r(p, d), d["w"] * r(p, d)); }},
                   {"by_group", [=](P p, D d) {
                      return -scatter_add(zeros({groups}), d["g"], d["w"] * square(r(p, d)));
                    }}});
}

Family masked() {
  const auto law = [](P p, D d) { return Normal(p[0] + p[1] * d["u"], scales(p)[d["g"]]); };
  Family family = of_terms(
      "masked", true,
      {{"where", [=](P p, D d) { return where(d["seen"], law(p, d).log_prob(d["y"]), 0); }},
       {"product", [=](P p, D d) { return d["seen"] * law(p, d).log_prob(d["y"]); }}});
  family.spellings.push_back({"mask", [=](Model& m, P p, D d) {
                                m.observe("y", law(p, d), where(d["seen"], d["y"], NAN),
                                          {.mask = d["seen"]});
                              }});
  return family;
}

Family group_scales() {
  const auto means = [](P p) { return run(p, 0, groups); };
  const auto at = [](P mean, P scale, D d) { return Normal(mean, scale).log_prob(d["y"]); };
  Family family = of_terms(
      "group_scales", true,
      {{"lookups", [=](P p, D d) { return at(means(p)[d["g"]], scales(p)[d["g"]], d); }},
       {"logarithms",
        [=](P p, D d) { return at(means(p)[d["g"]], exp(run(p, 24, groups)[d["g"]]), d); }},
       {"one_hot",
        [=](P p, D d) {
          const Tensor z = one_hot(d["g"], groups);
          return at(matvec(z, means(p)), matvec(z, scales(p)), d);
        }},
       {"precisions", [=](P p, D d) {
          const Tensor tau = (1 / square(scales(p)))[d["g"]];
          const Tensor r = d["y"] - means(p)[d["g"]];
          return 0.5 * (log(tau / (2 * std::numbers::pi)) - tau * r * r);
        }}});
  family.spellings.push_back({"site_for_each", [=](Model& m, P p, D d) {
                                const auto g = d["g"].to_vector<int>();
                                const Tensor scale = scales(p);
                                for (int k = 0; k < groups; ++k) {
                                  std::vector<std::int64_t> own;
                                  for (int i = 0; i < std::ssize(g); ++i) {
                                    if (g[i] == k) own.push_back(i);
                                  }
                                  m.observe("y" + std::to_string(k), Normal(p[k], scale[k]),
                                            d["y"][tensor(own)]);
                                }
                              }});
  return family;
}

Family mixture(std::int64_t count) {
  const auto weights = [=](P p) { return softmax(run(p, 0, count)); };
  const auto means = [=](P p) { return run(p, 16, count); };
  Family family = of_terms(
      "mixture_" + std::to_string(count), false,
      {{"by_hand",
        [=](P p, D d) {
          std::vector<Tensor> terms;
          for (int k = 0; k < count; ++k) {
            terms.push_back(log(weights(p)[k]) + Normal(means(p)[k], 1).log_prob(d["y"]));
          }
          return logsumexp(stack(terms), 0);
        }},
       {"family", [=](P p, D d) {
          return MixtureSameFamily(Categorical(weights(p)), Normal(means(p), 1)).log_prob(d["y"]);
        }}});
  family.spellings.push_back({"labels", [=](Model& m, P p, D d) {
                                const Tensor z =
                                    m.sample("z", Categorical(weights(p)), d["y"].shape());
                                m.observe("y", Normal(means(p)[z], 1), d["y"]);
                              }});
  return family;
}

// Sites that a species may occupy, with several visits to each.
Family occupancy() {
  const auto present = [](P p, D d) { return sigmoid(p[0] + p[1] * d["u"]); };
  const auto found = [](P p, D d) { return sigmoid(p[2] + p[3] * d["effort"]); };
  Family family =
      of_terms("occupancy", false,
               {{"by_hand", [=](P p, D d) {
                   const Tensor seen = sum(Bernoulli(found(p, d)).log_prob(d["count"] > 0), 1);
                   const Tensor never = where(any(d["count"], 1), -INFINITY, 0.0);
                   return logaddexp(log(present(p, d)) + seen, log1p(-present(p, d)) + never);
                 }}});
  family.spellings.push_back({"labels", [=](Model& m, P p, D d) {
                                const Tensor z = m.sample("z", Bernoulli(present(p, d)));
                                m.observe("y", Bernoulli(expand_dims(z, 1) * found(p, d)),
                                          d["count"] > 0);
                              }});
  return family;
}

// An N-mixture: an unknown number at each site, of which each visit counts some.
Family abundance() {
  constexpr int most = 11;
  const auto number = [](P p, D d) { return Poisson::from_log_rate(p[0] + p[1] * d["u"]); };
  const auto found = [](P p, D d) { return sigmoid(p[2] + p[3] * d["effort"]); };
  Family family = of_terms(
      "abundance", false, {{"by_hand", [=](P p, D d) {
                              const Tensor n = expand_dims(arange(most + 1.0), 1);
                              const Tensor seen = sum(
                                  Binomial(expand_dims(n, 2), found(p, d)).log_prob(d["count"]), 2);
                              return logsumexp(number(p, d).log_prob(n) + seen, 0);
                            }}});
  family.spellings.push_back(
      {"labels", [=](Model& m, P p, D d) {
         const Tensor n = m.sample("n", number(p, d), {.support = Support::integers(0, most)});
         m.observe("y", Binomial(expand_dims(n, 1), found(p, d)), d["count"]);
       }});
  return family;
}

}  // namespace

AnyModel Spelling::model() const {
  return
      [add = sites](Model& m, D d) { add(m, m.parameter("p", Support::real(), {dimension}), d); };
}

TensorMap make_data(std::int64_t rows, std::uint64_t seed) {
  const std::vector<Key> keys = Key(seed).split(9);
  const auto whole = [&](int key, std::int64_t below, const Shape& shape) {
    return astype(floor(below * random_uniform(keys[key], shape)), DType::int64);
  };
  TensorMap d{{"g", whole(0, groups, {rows})},
              {"h", whole(1, others, {rows})},
              {"u", random_normal(keys[2], {rows})},
              {"x", random_normal(keys[3], {rows, 6})},
              {"y", random_normal(keys[4], {rows})},
              {"w", exp(random_normal(keys[5], {rows}))},
              {"seen", whole(6, 5, {rows}) > 0},
              {"effort", random_normal(keys[7], {rows, visits})},
              {"count", maximum(whole(8, 8, {rows, visits}) - 5, 0)}};
  const Tensor blocks = expand_dims(one_hot(d["g"], groups), 2) * expand_dims(design(d), 1);
  d.set("z", reshape(blocks, {rows, 2 * groups}));
  return d;
}

std::vector<Family> families() {
  return {regression("normal_columns", true, normal, columns()),
          regression("normal_slopes", true, normal, slopes()),
          regression("normal_crossed", true, normal, crossed()),
          regression("normal_nested", true, normal, nested()),
          regression("logistic_columns", false, logistic, columns()),
          regression("logistic_slopes", false, logistic, slopes()),
          regression("logistic_crossed", false, logistic, crossed()),
          regression("logistic_nested", false, logistic, nested()),
          regression("logistic_categories", true, logistic, categories()),
          regression("poisson_categories", true, counts, categories()),
          weighted(),
          masked(),
          group_scales(),
          mixture(2),
          mixture(4),
          mixture(8),
          occupancy(),
          abundance()};
}

}  // namespace equivalents
