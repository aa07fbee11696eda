#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <credence/flows/flow.hpp>
#include <credence/graph/checkpoint.hpp>
#include <credence/inference/fit/fit.hpp>
#include <credence/inference/fit/read_stan_csv.hpp>
#include <credence/io/formats/checksum.hpp>
#include <credence/io/formats/json.hpp>
#include <credence/io/formats/npy.hpp>
#include <credence/io/formats/safetensors.hpp>
#include <credence/io/table/csv.hpp>
#include <credence/optim/optimizers.hpp>
#include <credence/regression/design.hpp>
#include <credence/regression/model/regression_model.hpp>
#include <credence/tensor/creation.hpp>
#include <credence/tensor/types/storage.hpp>
#include <credence/train/data/dataset.hpp>
#include <cstdlib>
#include <tests/fuzz/readers.hpp>

using namespace credence;

namespace {

template <class F>
bool accepts(const F& read) {
  try {
    read();
    return true;
  } catch (const Error&) {
    return false;
  }
}

// The path of a file in memory, which holds `bytes` until the next call.
std::string file_of(const std::string& bytes) {
  static const int file = memfd_create("input", 0);
  if (ftruncate(file, 0) != 0 || pwrite(file, bytes.data(), bytes.size(), 0) < 0) std::abort();
  return fmt::format("/proc/self/fd/{}", file);
}

void read_table(const std::string& path) {
  accepts([&] {
    for (const Batch& batch : Dataset::from_csv(path).batch(3)) batch.rows();
  });
  const Table table = read_csv(path);
  for (const std::string& name : table.columns()) {
    accepts([&] { table[name]; });
    accepts([&] { table.factor(name); });
    accepts([&] { table.days(name); });
    accepts([&] { table.sort_by({name}).drop_missing(); });
  }
}

void read_stan(const std::string& path) {
  accepts([&] { read_stan_csv(path, {.allow_unfinished = true}).summary(); });
  read_stan_csv(path);
}

// All of a regression but the fitting of its coordinates, which would compile a model.
void read_formula(const std::string& text) {
  static const Table table = parse_csv(
      "y,x,a b,f,g,day\n1,0.5,3,u,1,2020-01-03\n0,1.5,1,v,1,2020-02-01\n2,2,4,w,2,2020-02-11\n"
      "4,3.5,1,u,2,2020-03-01\n3,4,5,v,3,2020-05-09\n7,5.5,9,w,3,2020-06-01\n5,6,2,u,4,2020-06-02\n"
      "9,8,6,v,4,2021-01-01\n");
  accepts([&] { Design(text, table).matrix(table); });
  for (const Family family : {Family::binomial, Family::ordinal}) {
    accepts([&] { detail::RegressionModel::of(text, table, {family}); });
  }
  detail::RegressionModel::of(text, table, {})
      .on(table, detail::RegressionModel::Reading::observations, true);
}

// With right checksums, damaged tensors and metadata reach the code that interprets them.
void mend_checksums(std::string& bytes) {
  const auto mend = [&](const std::string& name, std::string_view content) {
    const std::string key = fmt::format(R"("{}":")", name);
    if (const std::size_t at = bytes.find(key); at != std::string::npos) {
      bytes.replace(at + key.size(), 8, fmt::format("{:08x}", detail::crc32c(content)));
    }
  };
  const TensorFile file = read_safetensors(file_of(bytes));
  for (const auto& [name, value] : file.tensors) mend("crc32c/" + name, detail::bytes_of(value));
  for (const auto& [name, text] : file.metadata) mend(name + "_crc32c", text);
}

void read_stored(std::string& bytes) {
  mend_checksums(bytes);
  const std::string path = file_of(bytes);
  accepts([&] { Fit::load(path).summary(); });
  accepts([&] { Flow::load(path); });
  accepts([&] {
    Checkpoint({{"w", Variable(zeros({2}))}, {"sgd", SGD({.momentum = 0.5})}}).load(path);
  });
}

}  // namespace

bool testing::read_as(std::string_view format, std::string bytes) {
  return accepts([&] {
    if (format == "csv") return read_table(file_of(bytes));
    if (format == "json") return void(read_json(file_of(bytes)));
    if (format == "npy") return void(read_npy(file_of(bytes)));
    if (format == "safetensors") return read_stored(bytes);
    if (format == "formula") return read_formula(bytes);
    if (format == "stancsv") return read_stan(file_of(bytes));
    throw std::invalid_argument("There is no such format.");
  });
}

// libFuzzer's entry point. NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const char* bytes, std::size_t size) {
  static const char* const format = std::getenv("CREDENCE_FORMAT");  // NOLINT(*-mt-unsafe)
  testing::read_as(format != nullptr ? format : "", {bytes, size});
  return 0;
}
