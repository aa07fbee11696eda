#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <credence/io/table/cell.hpp>
#include <credence/io/table/dates.hpp>
#include <credence/tensor/runtime/fail.hpp>
#include <credence/tensor/special/constants.hpp>

namespace credence::detail {
namespace {

constexpr std::array<std::string_view, 12> month_names{
    "january", "february", "march",     "april",   "may",      "june",
    "july",    "august",   "september", "october", "november", "december"};
constexpr std::array<std::string_view, 7> weekday_names{
    "monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"};
constexpr std::array<DateOrder, 3> date_orders{DateOrder::day_month_year, DateOrder::month_day_year,
                                               DateOrder::year_month_day};
constexpr std::array<std::string_view, 3> order_names{"day_month_year", "month_day_year",
                                                      "year_month_day"};
constexpr double seconds_in_a_day = 86400;

struct DateField {
  int value = 1;
  int digits = 1;  // 0 for the name of a month
};

// A date as it is written, before its order is known.
struct WrittenDate {
  std::array<DateField, 3> fields;
  double seconds = 0;       // since midnight, less the offset of any time zone
  bool is_complete = true;  // whether it has three fields of its own
};

// The position of the name that `word` is, or begins with three letters or more.
template <class Names>
std::optional<int> position_among(const Names& names, std::string_view word) {
  const auto found =
      std::ranges::find_if(names, [&](std::string_view name) { return name.starts_with(word); });
  if (word.size() < 3 || found == names.end()) return std::nullopt;
  return static_cast<int>(found - names.begin());
}

class DateScanner {
 public:
  explicit DateScanner(std::string_view cell) : rest_(trimmed(cell)) {}

  std::optional<WrittenDate> scan() {
    const std::string_view whole = rest_;
    if (!position_among(weekday_names, word()).has_value()) rest_ = whole;
    if (rest_.size() < whole.size()) skip(",. ");
    WrittenDate date;
    std::size_t count = 0;
    for (; count < 3 && !rest_.empty(); ++count) {
      if (count > 0) skip("-/., ");
      const std::optional<DateField> next = field();
      if (!next) return std::nullopt;
      date.fields.at(count) = *next;
      if (count > 0 || next->digits != 8) continue;
      date = {{{{next->value / 10000, 4}, {next->value / 100 % 100, 2}, {next->value % 100, 2}}}};
      count = 2;
    }
    if (count == 2) {  // a month stands for its first day
      if (date.fields[1].digits == 4) std::swap(date.fields[0], date.fields[1]);
      if (date.fields[0].digits != 4) return std::nullopt;
      date.is_complete = false;
    }
    const std::optional<double> seconds = rest_.empty() ? 0 : time_of_day();
    if (count < 2 || !seconds || !rest_.empty()) return std::nullopt;
    date.seconds = *seconds;
    return date;
  }

 private:
  bool take(std::string_view choices) {
    if (rest_.empty() || choices.find(rest_[0]) == std::string_view::npos) return false;
    rest_.remove_prefix(1);
    return true;
  }

  void skip(std::string_view choices) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(choices), rest_.size()));
  }

  std::string word() {
    std::string letters;
    for (; !rest_.empty(); rest_.remove_prefix(1)) {
      const auto lower = static_cast<char>(rest_[0] | ' ');
      if (lower < 'a' || lower > 'z') break;
      letters += lower;
    }
    return letters;
  }

  DateField number() {
    DateField read{0, 0};
    for (; !rest_.empty() && rest_[0] >= '0' && rest_[0] <= '9' && read.digits < 9; ++read.digits) {
      read.value = (10 * read.value) + (rest_[0] - '0');
      rest_.remove_prefix(1);
    }
    return read;
  }

  std::optional<DateField> field() {
    const DateField read = number();
    if (read.digits == 0) {
      const std::optional<int> month = position_among(month_names, word());
      return month ? std::optional(DateField{*month + 1, 0}) : std::nullopt;
    }
    for (const std::string_view ordinal : {"st", "nd", "rd", "th"}) {
      if (rest_.starts_with(ordinal)) rest_.remove_prefix(2);
    }
    const bool fits = read.digits <= 2 || read.digits == 4 || read.digits == 8;
    return fits ? std::optional(read) : std::nullopt;
  }

  std::optional<double> time_of_day() {
    if (!take("T ,:")) return std::nullopt;
    skip(" ");
    const DateField hour = number();
    if (hour.digits == 0 || !take(":")) return std::nullopt;
    const DateField minute = number();
    const DateField second = take(":") ? number() : DateField{0, 2};
    double fraction = 0;
    if (take(".,")) {
      const DateField part = number();
      fraction = part.value / std::pow(10, part.digits);
    }
    skip(" ");
    int hours = hour.value;
    std::string suffix = word();
    if (suffix == "am" || suffix == "pm") {
      if (hours < 1 || hours > 12) return std::nullopt;
      hours = (hours % 12) + (suffix == "pm" ? 12 : 0);
      skip(" ");
      suffix = word();
    }
    const bool is_universal = suffix.empty() || suffix == "z" || suffix == "utc" || suffix == "gmt";
    const std::optional<int> zone = zone_minutes();
    if (!is_universal || !zone || hours > 24 || minute.digits != 2 || minute.value > 59 ||
        second.digits != 2 || second.value > 60) {
      return std::nullopt;
    }
    return (60. * ((60 * hours) + minute.value - *zone)) + second.value + fraction;
  }

  // +02, +0200 or +02:00.
  std::optional<int> zone_minutes() {
    const int sign = rest_.starts_with('-') ? -1 : 1;
    if (!take("+-")) return 0;
    const DateField first = number();
    const int hours = first.digits == 4 ? first.value / 100 : first.value;
    const int minutes = first.digits == 4 ? first.value % 100 : (take(":") ? number().value : 0);
    if (first.digits == 0 || hours > 23 || minutes > 59) return std::nullopt;
    return sign * ((60 * hours) + minutes);
  }

  std::string_view rest_;
};

std::optional<std::chrono::year_month_day> calendar_date(const WrittenDate& date, DateOrder order,
                                                         int first_year) {
  auto [day, month, year] = date.fields;
  if (order == DateOrder::month_day_year) std::swap(day, month);
  if (order == DateOrder::year_month_day) std::swap(day, year);
  if (day.digits < 1 || day.digits > 2 || month.digits > 2 ||
      (year.digits != 2 && year.digits != 4)) {
    return std::nullopt;
  }
  const int full_year =
      year.digits == 4 ? year.value : first_year + ((year.value + 100 - (first_year % 100)) % 100);
  const std::chrono::year_month_day found{
      std::chrono::year(full_year), std::chrono::month(month.value), std::chrono::day(day.value)};
  return found.ok() ? std::optional(found) : std::nullopt;
}

// The order that a date shows by itself. Spreadsheets write 04-Mar-20 with the day first.
std::optional<DateOrder> own_order(const WrittenDate& date, std::optional<DateOrder> given) {
  if (date.fields[0].digits == 4) return DateOrder::year_month_day;
  if (date.fields[0].digits == 0) return DateOrder::month_day_year;
  if (date.fields[1].digits > 0) return std::nullopt;
  return given == DateOrder::year_month_day && date.fields[2].digits < 4
             ? *given
             : DateOrder::day_month_year;
}

// A column under one order, as far as that goes.
struct DateReading {
  DateOrder order;
  std::vector<double> days;

  std::string_view name() const { return order_names.at(static_cast<std::size_t>(order)); }
};

[[noreturn]] void fail_as_ambiguous(const Column& column, const DateReading& one,
                                    const DateReading& other, std::int64_t row) {
  const auto spelled = [&](const DateReading& reading) {
    const std::chrono::year_month_day date{
        std::chrono::sys_days(std::chrono::days(static_cast<int>(std::floor(reading.days[row]))))};
    return fmt::format("{:04}-{:02}-{:02} ({})", static_cast<int>(date.year()),
                       static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()),
                       reading.name());
  };
  fail<ValueError>(
      "{}: the date \"{:.40}\" is ambiguous. It may be {} or {}, and no cell of the column rules "
      "out "
      "either. Give the order, as in table.days(\"{}\", {{.order = DateOrder::{}}}), or if these "
      "are "
      "not dates, read them with factor.",
      column.place(row), column[row], spelled(one), spelled(other), column.name, one.name());
}

}  // namespace

bool holds_dates(const Column& column) {
  if (!column.first_text()) return false;
  bool has_any = false;
  for (std::int64_t row = 0; row < column.size(); ++row) {
    if (column.is_missing(row)) continue;
    const std::optional<WrittenDate> date = DateScanner(column[row]).scan();
    if (!date || !date->is_complete) return false;
    // Such as 1.2.3, which is written as a date is, but has no year.
    has_any = has_any || std::ranges::any_of(date_orders, [&](DateOrder order) {
                return calendar_date(*date, order, DateOptions().first_year).has_value();
              });
  }
  return has_any;
}

std::optional<DateOrder> settled_order(const Column& column) {
  if (column.date_order || column.size() == 0) return column.date_order;
  // Most dates show their own order, and need no pass over the column.
  const std::optional<WrittenDate> first = DateScanner(column[0]).scan();
  if ((first && own_order(*first, std::nullopt)) || !holds_dates(column)) return std::nullopt;
  try {
    return read_dates(column, {}).order;
  } catch (const ValueError&) {
    return std::nullopt;  // the error is for whoever reads them as dates
  }
}

Dates read_dates(const Column& column, const DateOptions& options) {
  if (options.first_year < 0 || options.first_year > 9900) {
    fail<ValueError>("Table::days: first_year is {}, but must be from 0 to 9900.",
                     options.first_year);
  }
  std::vector<DateReading> readings;
  for (const DateOrder order : date_orders) {
    if (options.order.value_or(column.date_order.value_or(order)) == order) {
      readings.push_back({order, {}});
    }
  }
  for (std::int64_t row = 0; row < column.size(); ++row) {
    if (column.is_missing(row)) {
      for (DateReading& reading : readings) reading.days.push_back(not_a_number);
      continue;
    }
    const std::optional<WrittenDate> date = DateScanner(column[row]).scan();
    if (!date) {
      fail<TypeError>(
          "{}: \"{:.40}\" is not a date such as 2020-03-04, 04/03/2020 or 4 March 2020 12:30. If "
          "this marks a missing value, add it to the option missing.",
          column.place(row), column[row]);
    }
    const std::optional<DateOrder> own = own_order(*date, options.order);
    const auto under = [&](DateOrder order) {
      return calendar_date(*date, own.value_or(order), options.first_year);
    };
    const std::string_view last = readings[0].name();
    std::erase_if(readings, [&](const DateReading& each) { return !under(each.order); });
    if (readings.empty()) {
      const std::string cause =
          fmt::format(" in the order {}, which {}", last,
                      options.order ? "was asked for" : "the cells above it have");
      fail<ValueError>(
          "{}: there is no date \"{:.40}\"{}.", column.place(row), column[row],
          std::ranges::any_of(date_orders, [&](DateOrder each) { return under(each).has_value(); })
              ? cause
              : "");
    }
    for (DateReading& reading : readings) {
      const auto whole =
          std::chrono::sys_days(under(reading.order).value()).time_since_epoch().count();
      reading.days.push_back(static_cast<double>(whole) + (date->seconds / seconds_in_a_day));
    }
  }
  for (const DateReading& other : readings) {
    for (std::int64_t row = 0; row < column.size(); ++row) {
      if (std::islessgreater(other.days[row], readings[0].days[row])) {
        fail_as_ambiguous(column, readings[0], other, row);
      }
    }
  }
  return {std::move(readings[0].days),
          readings.size() == 1 ? std::optional(readings[0].order) : std::nullopt};
}

}  // namespace credence::detail
