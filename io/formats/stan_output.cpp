#include <algorithm>
#include <charconv>
#include <credence/io/files/encoding.hpp>
#include <credence/io/files/input_file.hpp>
#include <credence/io/formats/stan_output.hpp>
#include <credence/io/table/cell.hpp>
#include <credence/tensor/runtime/fail.hpp>

namespace credence::detail {
namespace {

std::string_view without_quotes(std::string_view cell) {
  cell = trimmed(cell);
  const bool is_quoted = cell.size() >= 2 && cell.front() == '"' && cell.back() == '"';
  return is_quoted ? cell.substr(1, cell.size() - 2) : cell;
}

void split_at_commas(std::string_view line, std::vector<std::string_view>& cells) {
  cells.clear();
  for (std::size_t start = 0; start <= line.size();) {
    const std::size_t end = std::min(line.find(',', start), line.size());
    cells.push_back(without_quotes(line.substr(start, end - start)));
    start = end + 1;
  }
}

// As C++ streams write it, so also nan and inf.
std::optional<double> stan_number(std::string_view cell) {
  if (cell.starts_with('+') && !cell.starts_with("+-")) cell.remove_prefix(1);
  double value = 0;
  const auto [end, error] = std::from_chars(cell.data(), cell.data() + cell.size(), value);
  if (cell.empty() || end != cell.data() + cell.size()) return std::nullopt;
  return error == std::errc() ? value : number_in(cell, '.');
}

class StanParser {
 public:
  explicit StanParser(const std::string& path) : output{.path = path} {}

  void take(std::string_view line, bool is_whole) {
    if (++line_ == 1 && line.starts_with("\xEF\xBB\xBF")) line.remove_prefix(3);
    if (line.find('\0') != std::string_view::npos) {
      refuse("it holds a zero byte, but Stan's files are plain text in UTF-8");
    }
    line = trimmed(line);
    if (line.find_first_not_of(',') == std::string_view::npos) return;
    // A spreadsheet pads comments with commas, and may quote them.
    if (line.starts_with('#') || line.starts_with("\"#")) {
      line = line.substr(0, line.find_last_not_of(",\"") + 1);
      return comment(trimmed(line.substr(line.find('#') + 1)));
    }
    split_at_commas(line, cells_);
    if (output.columns.empty()) return header();
    // Stan ends every line, so the last number here may have lost digits.
    if (!is_whole) {
      output.cut_line = line_;
      return;
    }
    row();
  }

  StanOutput output;

 private:
  [[noreturn]] void refuse(const std::string& why) const {
    fail<IoError>("read_stan_csv: '{}', line {}: {}.", output.path, line_, why);
  }

  void comment(std::string_view text) {
    if (output.columns.empty() || text.starts_with("Step size")) return setting(text);
    if (text.starts_with("Adaptation terminated")) output.adapted_after = output.rows();
    if (text.ends_with("inverse mass matrix:")) {
      metric_row_ = 0;
      is_dense_ = !text.starts_with("Diagonal");
    } else if (metric_row_) {
      metric(text);
    }
    const std::size_t unit = text.find(" seconds (");
    if (unit == std::string_view::npos) return;
    const std::string_view before = text.substr(0, unit);
    const double seconds = stan_number(before.substr(before.rfind(' ') + 1)).value_or(0);
    if (text.ends_with("(Warm-up)")) output.warmup_seconds = seconds;
    if (text.ends_with("(Sampling)")) output.sampling_seconds = seconds;
  }

  void setting(std::string_view text) {
    constexpr std::string_view mark = "(Default)";
    const std::size_t equals = text.find('=');
    if (equals == std::string_view::npos) return;
    if (text.ends_with(mark)) text.remove_suffix(mark.size());
    output.settings.emplace(trimmed(text.substr(0, equals)), trimmed(text.substr(equals + 1)));
  }

  void metric(std::string_view text) {
    split_at_commas(text, cells_);
    const std::size_t row = metric_row_.value_or(0);
    for (std::size_t i = 0; i < cells_.size(); ++i) {
      const std::optional<double> value = stan_number(cells_[i]);
      if (value && (!is_dense_ || i == row)) output.inverse_mass.push_back(*value);
    }
    metric_row_ = is_dense_ && row + 1 < cells_.size() ? std::optional(row + 1) : std::nullopt;
  }

  void header() {
    for (const std::string_view cell : cells_) {
      if (cell.empty() || cell.find_first_of(" \t;") != std::string_view::npos ||
          (cell[0] >= '0' && cell[0] <= '9' &&
           cell.find_first_not_of("0123456789.") == std::string_view::npos) ||
          cell[0] == '-') {
        refuse(fmt::format("Stan's header has names between commas, but column {} is '{}'",
                           output.columns.size() + 1, cell.substr(0, 40)));
      }
      try {
        require_utf8(cell, "a name");
      } catch (const ValueError&) {
        refuse(fmt::format("the name of column {} is not UTF-8", output.columns.size() + 1));
      }
      output.columns.emplace_back(cell);
    }
  }

  void row() {
    metric_row_.reset();
    if (cells_.size() != output.columns.size()) {
      refuse(fmt::format("it has {} cells between commas, but the header has {}", cells_.size(),
                         output.columns.size()));
    }
    if (cells_[0] == output.columns[0]) {
      refuse("the header comes again. Keep each chain in its own file");
    }
    for (std::size_t i = 0; i < cells_.size(); ++i) {
      const std::optional<double> value = stan_number(cells_[i]);
      if (!value) {
        refuse(fmt::format("'{}' in column '{}' is not a number", cells_[i].substr(0, 40),
                           output.columns[i]));
      }
      output.values.push_back(*value);
    }
  }

  std::int64_t line_ = 0;
  std::vector<std::string_view> cells_;
  std::optional<std::size_t> metric_row_;  // that the next comment holds
  bool is_dense_ = false;
};

}  // namespace

std::string StanOutput::text(std::string_view setting) const {
  const auto found = settings.find(setting);
  return found == settings.end() ? "" : found->second;
}

std::optional<double> StanOutput::number(std::string_view setting, double most) const {
  const std::string given = text(setting);
  if (given.empty()) return std::nullopt;
  const std::optional<double> value = stan_number(given);
  if (value && *value >= 0 && *value <= most) return value;
  fail<IoError>("read_stan_csv: '{}' sets {} to '{}', but that must be a number from 0 to {}.",
                path, setting, given.substr(0, 40), most);
}

StanOutput read_stan_output(const std::string& path) {
  InputFile file(path);
  return within_memory(fmt::format("'{}'", path), file.size(), [&] {
    StanParser parser(path);
    std::string line;
    bool follows_return = false;
    for (std::string block; !(block = file.read(1 << 20)).empty();) {
      for (const char c : block) {
        const bool ends_pair = follows_return && c == '\n';
        follows_return = c == '\r';
        if (ends_pair) continue;
        if (c != '\n' && c != '\r') line += c;
        if (c != '\n' && c != '\r' && c != '\0') continue;
        parser.take(line, true);
        line.clear();
      }
    }
    parser.take(line, false);
    if (parser.output.columns.empty()) {
      fail<IoError>("read_stan_csv: '{}' ends before its header, so it holds no draws.", path);
    }
    return std::move(parser.output);
  });
}

}  // namespace credence::detail
