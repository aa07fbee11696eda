#include <credence/io/table/csv.hpp>
#include <tests/support/files.hpp>
#include <tests/support/testing.hpp>

namespace {

using Cells = std::vector<std::string>;

Tensor days_of(const Cells& cells, const DateOptions& options = {}) {
  return Table().add_text("day", cells).days("day", options);
}

}  // namespace

TEST_CASE("Table: rows and columns are chosen, and keep their types and lines") {
  const Table table = parse_csv("name;size;code\nb;1,5;007\n\"NA\";NA;7\na;1.234,5;x\nNA;2;7\n");
  CHECK(table.select({"code", "name"}).columns() == Cells{"code", "name"});
  CHECK(table.drop({"size"}).columns() == Cells{"name", "code"});
  CHECK(table.drop_missing().text("name") == Cells{"b", "a"});
  CHECK(table.drop_missing({"name"}).text("name") == Cells{"b", "NA", "a"});
  CHECK(same(table.rows_at(tensor({3, 1, 1})).is_missing("name"), tensor({true, false, false})));
  const Table small = table.rows_where(table["size"] < 10);
  CHECK(same(small["size"], tensor({1.5, 2.})));
  CHECK(small.factor("code").levels == Cells{"007", "7"});
  CHECK_ERROR(ValueError, small.factor("code", {"007"}), "line 5");
  CHECK(table.rows_where(table["size"] < 0).columns().size() == 3);
  const ScratchFolder folder;
  write_csv(folder.path() + "/small.csv", small);
  CHECK(same(read_csv(folder.path() + "/small.csv")["size"], small["size"]));

  CHECK_ERROR(ValueError, table.select({"size", "size"}), "'size'", "twice");
  CHECK_ERROR(ValueError, table.drop({"weight"}), "no column 'weight'");
  CHECK_ERROR(ValueError, table.drop_missing({"weight"}), "no column 'weight'");
  CHECK_ERROR(ValueError, table.rows_at(tensor({0, 4})), "positions[1] is 4");
  CHECK_ERROR(TypeError, table.rows_at(table["size"] > 0), "rows_where");
  CHECK_ERROR(TypeError, table.rows_where(table["size"]), "bool");
  CHECK_ERROR(ShapeError, table.rows_where(tensor({true})), "4 rows");
}

TEST_CASE("Table: sorting is stable, by value, and puts missing cells last") {
  const Table table = parse_csv(
      "id,n,kind,day,long\na,10,x,1 Feb 2020,9007199254740993\nb,NA,y,3 Jan 2021,9007199254740992\n"
      "c,9,x,,5\nd,10,w,2 Jan 2020,\n");
  CHECK(table.sort_by({"n"}).text("id") == Cells{"c", "a", "d", "b"});
  CHECK(table.sort_by({"n"}, {.descending = true}).text("id") == Cells{"a", "d", "c", "b"});
  CHECK(table.sort_by({"kind", "n"}).text("id") == Cells{"d", "c", "a", "b"});
  CHECK(table.sort_by({"day"}).text("id") == Cells{"d", "a", "b", "c"});
  CHECK(table.sort_by({"long"}).text("id") == Cells{"c", "b", "a", "d"});
}

TEST_CASE("Table: dates in the usual spellings are days since 1970") {
  const double day = 18335;  // 2020-03-14: 50 years with 12 leap days, and 31 + 29 + 13
  for (const char* cell :
       {"2020-03-14", "2020/3/14", "20200314", "14/03/2020", "3/14/2020", "14.3.2020",
        "14 March 2020", "14-Mar-20", "14MAR2020", "March 14th, 2020", "Mar. 14, 2020",
        "Sat, 14 Mar 2020", "2020-Mar-14", "3/14/20", "2020-03-14T00:00:00Z"}) {
    CAPTURE(cell);
    CHECK(same(days_of({cell}), tensor({day})));
  }
  CHECK(near(days_of({"2020-03-14 06:00", "3/14/2020 6:00 PM", "3/14/2020 12:00 am",
                      "2020-03-14T08:00:00+02:00", "2020-03-14 00:00:43.2 -0600", "2020-03",
                      "March 2020", ""}),
             day + tensor({0.25, 0.75, 0., 0.25, 0.2505, -13., -13., not_a_number})));
  CHECK(same(days_of({"1969-12-31", "1900-03-01", "2000-02-29"}), tensor({-1., -25508., 11016.})));
  CHECK(same(days_of({"1 Jan 68"}), days_of({"2068-01-01"})));
  CHECK(same(days_of({"1 Jan 68"}, {.first_year = 1925}), days_of({"1968-01-01"})));

  const Table table = parse_csv(
      "day,n,version,season\n2020-03-14,20200314,1.2.3,2010-11\nNA,20200315,1.2.4,2011-12\n");
  CHECK(same(table["day"], tensor({day, not_a_number})));
  CHECK(same(table.days("n"), tensor({day, day + 1})));
  for (const char* name : {"n", "version", "season"}) CHECK(!table.is_date(name));
}

TEST_CASE("Table: some of a column's rows keep the order of its dates") {
  const Table some = parse_csv("d,x\n13/01/1970,1\n01/02/1970,2\n").rows_at(tensor({1}));
  CHECK(some.rows_at(tensor({0}))["d"].item<double>() == 31);
  CHECK(some.days("d", {.order = DateOrder::month_day_year}).item<double>() == 1);
}

TEST_CASE("Table: the order of a date is the column's, and is never guessed") {
  CHECK(same(days_of({"03/04/2020", "13/04/2020"}), days_of({"2020-04-03", "2020-04-13"})));
  CHECK(same(days_of({"03/04/2020", "04/13/2020"}), days_of({"2020-03-04", "2020-04-13"})));
  CHECK(same(days_of({"01/01/2020", "02/02/2020"}), days_of({"2020-01-01", "2020-02-02"})));
  CHECK(
      same(days_of({"03/04/2020"}, {.order = DateOrder::month_day_year}), days_of({"2020-03-04"})));
  CHECK_ERROR(ValueError, parse_csv("day,x\n01/01/2020,1\n03/04/2020,2\n")["day"], "line 3",
              "'day'", "ambiguous", "2020-04-03", "2020-03-04", ".order");
  CHECK_ERROR(ValueError, days_of({"25/12/20"}), "2020-12-25", "2025-12-20");
  CHECK_ERROR(ValueError, days_of({"13/04/2020", "04/13/2020"}), "row 1", "day_month_year",
              "cells above");
  CHECK_ERROR(ValueError, days_of({"13/04/2020"}, {.order = DateOrder::month_day_year}),
              "asked for");
  CHECK_ERROR(ValueError, days_of({"2021-02-29"}), "no date \"2021-02-29\".");
  for (const char* cell :
       {"soon", "2020", "14 March", "2020-03-14 25:00", "2020-03-14 10:00 EST", "2020-03-14x"}) {
    CHECK_ERROR(TypeError, days_of({cell}), cell, "not a date");
  }
}
