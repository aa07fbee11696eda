#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

namespace credence::detail {

/// One replica's view of its group. A call returns once every replica has made it, and throws if
/// another has failed, has ended, or has made a different call.
class Replica {
 public:
  Replica(int id, int count, std::uint64_t group = 0) : id_(id), count_(count), group_(group) {}
  virtual ~Replica() = default;
  Replica(const Replica&) = delete;
  Replica& operator=(const Replica&) = delete;

  /// That of this thread. Outside a strategy it is the only one of its group.
  static Replica& current();

  int id() const { return id_; }
  int count() const { return count_; }
  /// The same for replicas that share their memory, and 0 for one that shares it with none.
  std::uint64_t group() const { return group_; }
  bool is_chief() const { return id_ == 0; }

  /// Replaces each number by its sum over the replicas. `what` describes the call.
  virtual void sum(const std::string& what, std::span<double> reals,
                   std::span<std::int64_t> integers) = 0;
  /// Every replica's bytes.
  virtual std::vector<std::string> gather(const std::string& bytes) = 0;
  /// For replicas that share their memory: the chief does `work`, which must not throw, on the
  /// `own` of each, while the others wait.
  template <class Share, class Work>
  void leave_to_chief(const std::string& what, Share& own, const Work& work) {
    pass_to_chief(what, &own, [&](std::span<void* const> addresses) {
      std::vector<Share*> shares;
      shares.reserve(addresses.size());
      for (void* address : addresses) shares.push_back(static_cast<Share*>(address));
      work(shares);
    });
  }

  double maximum(double value);

 protected:
  virtual void pass_to_chief(const std::string& what, void* own,
                             const std::function<void(std::span<void* const>)>& work);

 private:
  int id_;
  int count_;
  std::uint64_t group_;
};

/// Makes a replica that of this thread for as long as the guard lives.
class ReplicaScope {
 public:
  explicit ReplicaScope(Replica& replica);
  ~ReplicaScope();
  ReplicaScope(const ReplicaScope&) = delete;
  ReplicaScope& operator=(const ReplicaScope&) = delete;

 private:
  Replica* outer_;
};

/// Stands for a replica of a group that does not exist, to trace for it. Its calls throw, unless
/// the group is of one.
class LoneReplica final : public Replica {
 public:
  explicit LoneReplica(int count = 1) : Replica(0, count) {}

  void sum(const std::string& what, std::span<double> reals,
           std::span<std::int64_t> integers) override;
  std::vector<std::string> gather(const std::string& bytes) override;
};

}  // namespace credence::detail
