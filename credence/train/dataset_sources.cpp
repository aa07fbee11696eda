// Where the rows of a dataset come from.
#include <algorithm>
#include <credence/io/detail/column.hpp>
#include <credence/io/detail/csv_chunks.hpp>
#include <credence/tensor/detail/fail.hpp>
#include <credence/tensor/detail/trace.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/train/dataset.hpp>
#include <credence/train/detail/cursor.hpp>
#include <set>

namespace credence {
namespace detail {
namespace {

// Which columns of a table become what.
class TableReading {
 public:
  TableReading(const Table& first, std::string label, const TableDatasetOptions& options)
      : columns_(first.columns()), label_(std::move(label)), levels_(options.label_levels) {
    for (const std::string& name : options.text_columns) first.text(name);
    for (const std::string& name : columns_) {
      if (!first.is_numeric(name) || std::ranges::count(options.text_columns, name) > 0) {
        text_.insert(name);
      }
    }
    if (label_.empty() || first.is_numeric(label_) || !levels_.empty()) return;
    fail<TypeError>(
        "Dataset: the label column '{}' is text. Name its values in the option label_levels.",
        label_);
  }

  Batch read(const Table& table) const {
    Batch batch;
    for (const std::string& name : columns_) {
      if (name == label_) {
        batch.labels = levels_.empty() ? table[name] : table.factor(name, levels_).codes;
      } else if (!text_.contains(name)) {
        batch.features.set(name, numbers(table, name));
      } else {
        std::vector<std::string>& cells = batch.text[name] = table.text(name);
        const Column& column = **std::ranges::find(Column::all_of(table), name,
                                                   [](const auto& each) { return each->name; });
        for (std::int64_t row = 0; row < column.size(); ++row) {
          if (column.is_missing(row)) cells[row].clear();
        }
      }
    }
    return batch;
  }

 private:
  static Tensor numbers(const Table& table, const std::string& name) try {
    return table[name];
  } catch (const TypeError& error) {
    fail<TypeError>("{} In a Dataset, name the column in the option text_columns.", error.what());
  }

  std::vector<std::string> columns_;
  std::string label_;
  std::vector<std::string> levels_;
  std::set<std::string> text_;
};

class MemoryCursor final : public Cursor {
 public:
  explicit MemoryCursor(std::shared_ptr<const Batch> all)
      : all_(std::move(all)), rows_(all_->rows()) {}

  std::optional<Batch> next(std::int64_t most) override {
    if (row_ >= rows_) return std::nullopt;
    const std::int64_t start = std::exchange(row_, row_ + std::min(most, rows_ - row_));
    return all_->slice(start, row_);
  }
  void save(Position& position) const override { position.push_back(row_); }
  void restore(std::span<const std::int64_t>& position) override { row_ = pop(position); }

 private:
  std::shared_ptr<const Batch> all_;
  std::int64_t rows_;
  std::int64_t row_ = 0;
};

class CsvCursor final : public Cursor {
 public:
  CsvCursor(CsvChunks chunks, TableReading reading)
      : chunks_(std::move(chunks)), reading_(std::move(reading)), place_(chunks_.start()) {}

  std::optional<Batch> next(std::int64_t most) override {
    while (!rows_ || row_ >= rows_->rows()) {
      if (rows_) std::tie(place_, row_) = std::pair(following_, 0);
      rows_.reset();
      const std::optional<CsvChunks::Chunk> chunk = chunks_.read(place_);
      if (!chunk) return std::nullopt;
      rows_ = reading_.read(chunk->table);
      following_ = chunk->next;
    }
    const std::int64_t start = std::exchange(row_, row_ + std::min(most, rows_->rows() - row_));
    return rows_->slice(start, row_);
  }

  void save(Position& position) const override {
    position.insert(position.end(), {place_.offset, place_.line, row_});
  }

  void restore(std::span<const std::int64_t>& position) override {
    place_ = {pop(position), pop(position)};
    row_ = pop(position);
    rows_.reset();
  }

 private:
  CsvChunks chunks_;
  TableReading reading_;
  CsvChunks::Place place_;  // of the chunk in hand
  CsvChunks::Place following_;
  std::int64_t row_ = 0;
  std::optional<Batch> rows_;
};

DatasetStage in_memory(Batch batch) {
  const std::int64_t rows = batch.rows();
  return {[all = std::make_shared<const Batch>(std::move(batch))](std::int64_t) {
            return std::make_unique<MemoryCursor>(all);
          },
          fmt::format("rows({})", rows), rows};
}

}  // namespace
}  // namespace detail

Dataset Dataset::from_tensors(const TensorMap& features, const std::optional<Tensor>& labels) {
  const auto known = [](const Tensor& x) { return detail::read_value(x, "Dataset::from_tensors"); };
  return Dataset(detail::in_memory(
      {tree_map(known, features), {}, labels ? std::optional(known(*labels)) : std::nullopt}));
}

Dataset Dataset::from_table(const Table& table, const std::string& label,
                            const TableDatasetOptions& options) {
  return Dataset(detail::in_memory(detail::TableReading(table, label, options).read(table)));
}

Dataset Dataset::from_csv(const std::string& path, const std::string& label,
                          const TableDatasetOptions& options) {
  const detail::CsvChunks chunks(path, options.csv);
  const detail::TableReading reading(chunks.read(chunks.start())->table, label, options);
  return Dataset(
      {[=](std::int64_t) { return std::make_unique<detail::CsvCursor>(chunks, reading); },
       fmt::format("csv({})", chunks.bytes())});
}

}  // namespace credence
