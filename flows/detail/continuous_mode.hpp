#pragma once

#include <credence/tensor/random.hpp>
#include <functional>
#include <optional>

namespace credence::detail {

/// While one lives, the `Continuous` layers that its thread runs do less than find the exact
/// log-determinant. They may lie anywhere within a flow.
class ContinuousMode {
 public:
  /// The velocity at times [n, 1] and points [n, features], in the layer's units and context.
  using Field = std::function<Tensor(const Tensor& t, const Tensor& z)>;
  using Visit = std::function<void(bool forwards, const Tensor& x, const Field& field)>;

  /// They estimate the divergence.
  explicit ContinuousMode(const Key& key) : ContinuousMode(key, nullptr) {}
  /// They show their input and their field to `visit`, and map nothing.
  explicit ContinuousMode(Visit visit) : ContinuousMode(Key(), std::move(visit)) {}
  ~ContinuousMode();
  ContinuousMode(const ContinuousMode&) = delete;
  ContinuousMode& operator=(const ContinuousMode&) = delete;

  /// The innermost, or null.
  static ContinuousMode* current();

  const Visit& visit() const { return visit_; }
  /// Another for each layer.
  Key next_key() { return key_.fold_in(layers_++); }

 private:
  ContinuousMode(Key key, Visit visit);

  Key key_;
  Visit visit_;
  int layers_ = 0;
  ContinuousMode* outer_;
};

}  // namespace credence::detail
