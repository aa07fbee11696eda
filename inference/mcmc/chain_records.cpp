#include <credence/inference/mcmc/chain_records.hpp>
#include <credence/io/formats/message.hpp>
#include <credence/replicas/replica.hpp>

namespace credence::detail {
namespace {

void pass_record(Message& message, ChainRecord& record) {
  auto& [start, restarts, step_size, target_accept, inverse_mass, metric_rank, gradient_evaluations,
         warmup_seconds, sampling_seconds, state, centring] = record.info;
  message(start, restarts, step_size, target_accept, inverse_mass, metric_rank,
          gradient_evaluations, warmup_seconds, sampling_seconds, state, centring);
  message(record.transitions, record.log_densities, record.points, record.keys);
  std::size_t failures = record.failures.size();
  message(failures);
  record.failures.resize(failures);
  for (Failure& failure : record.failures) message(failure.site, failure.message, failure.count);
}

}  // namespace

std::vector<ChainRecord> all_records(const std::deque<MarkovChain>& own, int count) {
  std::vector<ChainRecord> records;
  for (const MarkovChain& chain : own) {
    records.push_back({chain.info(), chain.transitions(), chain.log_densities(), chain.points(),
                       chain.failures()});
    for (std::int64_t draw = 0; draw < std::ssize(chain.transitions()); ++draw) {
      records.back().keys.push_back(chain.key_of(draw));
    }
  }
  Replica& replica = Replica::current();
  if (replica.count() == 1) return records;
  Message sent;
  for (ChainRecord& record : records) pass_record(sent, record);
  const std::vector<std::string> all = replica.gather(std::move(sent).bytes());
  records.assign(count, {});
  for (int from = 0; from < replica.count(); ++from) {
    Message received(all[from]);
    for (int chain = from; chain < count; chain += replica.count()) {
      pass_record(received, records[chain]);
    }
  }
  return records;
}

}  // namespace credence::detail
