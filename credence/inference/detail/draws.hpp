#pragma once

#include <credence/inference/detail/traced_model.hpp>
#include <credence/inference/fit.hpp>
#include <span>
#include <vector>

namespace credence::detail {

/// The constrained draws of a model, filled in as chains make them.
class DrawStore {
 public:
  DrawStore(const BoundModel& model, std::int64_t chains, std::int64_t draws);

  /// Converts the points of one chain. Each thread needs its own.
  class Writer {
   public:
    Writer(const DrawStore& store, std::int64_t chain);
    void append(std::span<const double> point);

   private:
    const DrawStore& store_;
    std::int64_t row_;
    std::shared_ptr<void> workspace_;
    std::vector<const void*> inputs_;
    std::vector<void*> outputs_;
  };

  /// In the model's order, once every chain has finished.
  std::vector<Quantity> quantities() const;

 private:
  const BoundModel& model_;
  std::int64_t draws_;
  std::vector<const TracedSite*> sites_;
  std::vector<Fresh> arrays_;
};

}  // namespace credence::detail
