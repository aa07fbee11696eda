// Stochastic variational inference (Hoffman et al. 2013): each step reads a minibatch of the rows.
#pragma once

#include <credence/flows/flow.hpp>
#include <credence/inference/fit/fit.hpp>
#include <credence/inference/model/compiled_model.hpp>
#include <cstdint>
#include <optional>
#include <vector>

namespace credence {

/// The family among which `svi` looks. The library's own are in unconstrained space.
class Guide {
 public:
  enum class Family : std::uint8_t { automatic, mean_field, low_rank, full_rank, flow, written };

  /// `full_rank` for up to 100 unknown numbers, and else `mean_field`.
  Guide() = default;
  /// A function like a model, which samples each of the model's latent sites and no other. `svi`
  /// trains the variables that it reads. A site with a value for each row must compute its
  /// distribution from that row, as an encoder does.
  template <class F>
    requires ClosedModel<F> || DataModel<F>
  Guide(F guide) : family_(Family::written), written_(std::move(guide)) {}

  /// Normals whose covariance is diagonal, is diagonal plus `rank` directions, or is any.
  static Guide mean_field() { return Guide(Family::mean_field); }
  static Guide low_rank(std::int64_t rank = 8);
  static Guide full_rank() { return Guide(Family::full_rank); }
  /// A flow, followed by the affine map of the best normal. By default an IAF of three layers. One
  /// that is given is trained in place, and must have events of the model's dimension.
  static Guide flow(std::optional<Flow> flow = {});

  Family family() const { return family_; }
  std::int64_t rank() const { return rank_; }
  const std::optional<Flow>& given_flow() const { return flow_; }
  const std::optional<AnyModel>& written() const { return written_; }

 private:
  explicit Guide(Family family) : family_(family) {}

  Family family_ = Family::automatic;
  std::int64_t rank_ = 0;
  std::optional<Flow> flow_;
  std::optional<AnyModel> written_;
};

struct SviOptions {
  Guide guide{};
  /// Rows in each step, drawn with replacement. A site with no more rows than this is read whole.
  std::int64_t batch_size = 512;
  /// Variables of the model, such as a decoder's, that learn with a guide of your own.
  std::vector<Variable> also_train{};
  int draws = 4000;
  std::uint64_t seed = 0;
  /// It stops once further steps raise the ELBO by less than this, in nats for each unknown number.
  double tolerance = 0.002;
  std::int64_t max_steps = 100'000;
  /// Where the rate begins; it then adapts. By default it suits the guide.
  std::optional<double> learning_rate{};
  TensorMap init{};  ///< the values of sites around which a guide of the library's begins
  bool progress = true;
};

namespace detail {

Fit svi(const AnyModel& model, const TensorMap& data, const SviOptions& options);

}  // namespace detail

/// One chain of draws from the guide with the highest evidence lower bound. Rows lie along the
/// first axis of each observed site. A model whose rows cannot be taken apart is a `ValueError`.
Fit svi(const CompiledModel& model, const SviOptions& options = {});

template <ClosedModel F>
Fit svi(F model, const SviOptions& options = {}) {
  return detail::svi(std::move(model), {}, options);
}

template <DataModel F>
Fit svi(F model, const TensorMap& data, const SviOptions& options = {}) {
  return detail::svi(std::move(model), data, options);
}

}  // namespace credence
