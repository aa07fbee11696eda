#include <credence/io/table/csv.hpp>
#include <credence/regression/design.hpp>
#include <credence/tensor/log.hpp>
#include <fstream>
#include <nlohmann/json.hpp>
#include <tests/support/files.hpp>
#include <tests/support/testing.hpp>

namespace {

const Table& plots() {
  static const Table table = parse_csv(
      "y,x,soil,gap,id\n1,0,clay,1,1.5\n2,1,sand,NA,2.5\n4,2,clay,3,?\n3,4,loam,,4.5\n5,8,sand,5,5."
      "5\n"
      "6,9,loam,6,6.5\n");
  return table;
}

}  // namespace

TEST_CASE("Design: names and matrices are those of R's model.matrix, for old rows and new") {
  const auto reference =
      nlohmann::json::parse(std::ifstream(reference_file("design_matrices.json")));
  const Table old = parse_csv(reference["old"].get<std::string>());
  const Table fresh = parse_csv(reference["new"].get<std::string>());
  int warnings = 0;
  const LogSink previous = set_log_sink([&](LogKind, std::string_view) { ++warnings; });
  for (const auto& entry : reference["designs"]) {
    const auto formula = entry["formula"].get<std::string>();
    CAPTURE(formula);
    if (entry["collinear"].get<bool>()) {
      CHECK_ERROR(ValueError, Design(formula, old), "collinear");
      continue;
    }
    const Design design(formula, old);
    const auto numbers = [&](const char* key) {
      return tensor(entry[key].get<std::vector<double>>());
    };
    CHECK(design.columns() == entry["columns"].get<std::vector<std::string>>());
    CHECK(near(flatten(design.matrix(old)), numbers("old"), {1e-11, 1e-13}));
    CHECK(near(flatten(design.matrix(fresh)), numbers("new"), {1e-11, 1e-13}));
    CHECK(near(design.offset(old),
               entry["offset"].empty() ? zeros({old.rows()}) : numbers("offset"), {1e-11}));
  }
  set_log_sink(previous);
  CHECK(reference["designs"].size() >= 60);
  CHECK(warnings > 0);  // of the splines, outside their boundaries
}

TEST_CASE("Design: new rows are read as the first were") {
  const Table first = parse_csv(
      "code,day,x,y\n1,25/12/2020,1,no\n1.0,03/01/2021,2,yes\nA,04/01/2021,6,no\nA,14/01/"
      "2021,7,no\nA,15/02/2021,4,no\n");
  const Design design("y ~ code + day + I(x - mean(x))", first);
  CHECK(same(design.response(first), tensor({0., 1., 0., 0., 0.})));
  const Table fresh = parse_csv("code,day,x\n1.0,01/02/1970,5\n");
  CHECK(same(design.matrix(fresh), tensor({{1., 1., 0., 31., 1.}})));
  CHECK(design.matrix(first.rows_where(first["x"] < 0)).shape() == Shape{0, 5});
  CHECK(Design("~ 'x' + log(\"x\")", first).columns()[1] == "x");
}

TEST_CASE("Design: quotes may hold levels and dates, and round takes digits") {
  const Design labelled("~ ifelse(x > 5, 'y', ifelse(x > 1, 'x', 'low'))", plots());
  CHECK(labelled.columns().at(2).ends_with(")y"));
  CHECK(same(labelled.matrix(Table().add("x", tensor({9, 2}))),
             tensor({{1., 0., 1.}, {1., 1., 0.}})));
  const Table days = parse_csv("d,x\n2020-01-31,1.26\n2020-02-01,26\n2020-02-03,-14\n");
  const auto column = [&](const char* formula) {
    return take(Design(formula, days).matrix(days), 1, 1);
  };
  CHECK(same(column("~ I(d >= '2020-02-01')"), tensor({0., 1., 1.})));
  CHECK(same(column("~ I(d - as.Date('2020-02-01'))"), tensor({-1., 0., 2.})));
  CHECK(same(column("~ round(x, 1)"), tensor({1.3, 26., -14.})));
  CHECK(same(column("~ round(x, -1)"), tensor({0., 30., -10.})));
}

TEST_CASE("Design: bad data is an error that names the column") {
  CHECK_ERROR(ValueError, Design("~ gap", plots()), "line 3", "'gap'", "missing", "2 of 6",
              "drop_missing");
  CHECK_ERROR(ValueError, Design("~ I(gap > 2)", plots()), "'gap'", "missing");
  CHECK_ERROR(ValueError, Design("~ log(x)", plots()), "line 2", "log(x) is -inf");
  CHECK_ERROR(ValueError, Design("~ I(sqrt(x - 1) > 1)", plots()), "line 2", "sqrt(x - 1)");
  CHECK_ERROR(ValueError, Design("~ depth", plots()), "no column 'depth'");
  CHECK_ERROR(TypeError, Design("~ log(soil)", plots()), "'soil'", "clay");
  CHECK_ERROR(TypeError, Design("~ id", plots()), "line 4", "\"?\"", "factor(id)");
  CHECK(Design("~ factor(id)", plots()).columns().size() == 6);
  CHECK_ERROR(ValueError, Design("~ x + y + I(2 * x + 1)", plots()), "collinear",
              "'I(2 * x + 1)' is a linear combination of '(Intercept)', 'x'.");
  CHECK_ERROR(ValueError, Design("~ soil * x * y", plots()), "collinear", "only 6 rows");
  CHECK_ERROR(ValueError, Design("~ I(0 * x)", plots()), "'I(0 * x)' is 0 in every row");
  CHECK_ERROR(ValueError, Design("~ x", plots().rows_where(plots()["x"] < 0)), "no rows");
  CHECK_ERROR(ValueError, Design("~ soil", plots().rows_at(tensor({0, 2}))), "two levels", "clay");
  const Design design("~ soil", plots());
  CHECK_ERROR(ValueError, design.matrix(Table().add_text("soil", {"peat"})), "'soil'", "peat",
              "'clay'");
  CHECK_ERROR(ValueError, design.response(plots()), "nothing before");
  // A large offset is not collinearity.
  CHECK(Design("~ I(x + 1.6e9)", plots()).columns().size() == 2);
}

TEST_CASE("Design: a mistake in a formula is pointed at") {
  CHECK_ERROR(ValueError, Design("y ~ x + * soil", plots()), "character 9",
              "\n  y ~ x + * soil\n          ^");
  CHECK_ERROR(ValueError, Design("y ~ `é` + (x", plots()), "character 13", "')'", "ends");
  const std::vector<std::pair<std::string, std::string>> mistakes{
      {"x + soil", "'~'"},
      {"", "ends"},
      {"~ body mass", "backticks"},
      {"~ `x", "never closed"},
      {"~ x + 2", "I()"},
      {"~ x^2", "I(x^2)"},
      {"~ x + -y", "I(-x)"},
      {"~ x:1", "each side"},
      {"~ 1e999", "out of range"},
      {"~ lg(x)", "no function 'lg'"},
      {"~ log()", "needs its argument x"},
      {"~ poly(x, order = 2)", "'order'"},
      {"~ poly(x, 6)", "distinct values, which is 6"},
      {"~ poly(x, 1.5)", "whole number"},
      {"~ bs(x, knots = 20)", "from 0 to 9"},
      {"~ log(poly(x, 2))", "several columns"},
      {"~ I(soil == 'Clay')", "no level 'Clay'"},
      {"~ relevel(soil, 'peat')", "no such level"},
      {"~ x:offset(y)", "interaction"},
      {"~ x - offset(y)", "offset(-x)"},
      {"y ~ x + soil - sol", "no column 'sol'"},
      {"~ ifelse(x > 1, '', 'a')", "empty"},
      {"~ x | soil", "parentheses"},
      {"~ (1 | soil)", "Regression"},
      {"~ s(x)", "Regression"}};
  for (const auto& mistake : mistakes) {
    CAPTURE(mistake.first);
    CHECK_ERROR(ValueError, Design(mistake.first, plots()), mistake.second, "^");
  }
}

TEST_CASE("Design: formulas past the limits are refused, and long flat ones are not") {
  for (const std::string& piece : std::vector<std::string>{"(", "-", "log(", "x^", "!"}) {
    std::string deep = "~";
    for (int i = 0; i < 100'000; ++i) deep += piece;
    CHECK_ERROR(ValueError, Design(deep, plots()), "nested more than 50");
  }
  CHECK_ERROR(ValueError, Design("~ x" + std::string(1'000'000, ' '), plots()), "limit");
  std::string crossed = "~ x";
  std::string flat = "~ x";
  for (int i = 0; i < 40; ++i) crossed += " * v" + std::to_string(i);
  for (int i = 0; i < 20'000; ++i) flat += "+x";
  CHECK_ERROR(ValueError, Design(crossed, plots()), "too many terms");
  CHECK(Design(flat, plots()).columns().size() == 2);
  CHECK_ERROR(ValueError, Design("~ factor(id)", Table().add("id", arange(6000))), "5000 columns",
              "(1 | g)");
}
