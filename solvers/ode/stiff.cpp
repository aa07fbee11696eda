#include <algorithm>
#include <credence/autodiff/derivatives.hpp>
#include <credence/solvers/detail/closure.hpp>
#include <credence/solvers/ode/bdf.hpp>
#include <credence/solvers/ode/stiff.hpp>
#include <credence/solvers/ode/stiff_run.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/program/interpreter.hpp>
#include <credence/tensor/program/operands.hpp>
#include <credence/tensor/special/constants.hpp>
#include <credence/tensor/types/dimensions.hpp>

namespace credence::detail {
namespace {

// Between the tensors of a state with its derivatives, and the matrix of stiff_run.hpp. Tensor k
// has the axes of tensor k % leaves first.
class StatePacking {
 public:
  StatePacking(std::vector<Type> types, std::size_t leaves)
      : types_(std::move(types)), leaves_(leaves) {}

  const std::vector<Type>& types() const { return types_; }

  Type matrix() const {
    std::int64_t rows = 0;
    std::int64_t columns = 0;
    for (std::size_t k = 0; k < leaves_; ++k) rows += height(k);
    for (std::size_t k = 0; k < types_.size(); k += leaves_) columns += width(k);
    return {{rows, columns}};
  }

  // `tensors` may be the state alone, and may need broadcasting.
  Tensor pack(const Tensors& tensors) const {
    std::vector<Tensors> blocks(leaves_);
    for (std::size_t k = 0; k < tensors.size(); ++k) {
      const Tensor whole = broadcast_to(astype(tensors[k], DType::float64), types_[k].shape);
      blocks[k % leaves_].push_back(reshape(whole, {height(k), width(k)}));
    }
    Tensors rows;
    for (const Tensors& row : blocks) rows.push_back(concatenate(row, 1));
    return concatenate(rows);
  }

  // As many tensors as `matrices` has columns for, after any leading axes.
  Tensors unpack(const Tensor& matrices) const {
    Tensors tensors;
    std::int64_t top = 0;
    std::int64_t left = 0;
    const std::size_t count = matrices.shape(-1) == matrix().shape[1] ? types_.size() : leaves_;
    for (std::size_t k = 0; k < count; ++k) {
      const Tensor rows = slice(matrices, top, top + height(k), {.axis = -2});
      const Tensor block = slice(rows, left, left + width(k), {.axis = -1});
      tensors.push_back(astype(reshape(block, drop_last(matrices.shape(), 2) + types_[k].shape),
                               types_[k].dtype));
      top += height(k);
      if ((k + 1) % leaves_ != 0) continue;
      top = 0;
      left += width(k);
    }
    return tensors;
  }

 private:
  std::int64_t height(std::size_t k) const { return types_[k % leaves_].size(); }
  std::int64_t width(std::size_t k) const {
    return drop_first(types_[k].shape, types_[k % leaves_].shape.ndim()).element_count();
  }

  std::vector<Type> types_;
  std::size_t leaves_;
};

// Whether every jump in the slope is among its switches.
bool hides_no_jump(const Program& slope) {
  return std::ranges::all_of(slope.nodes, [](const Node& node) {
    return !node.is_opaque() && node.primitive->name != "while_loop" &&
           std::ranges::all_of(bodies_of(node.attributes()),
                               [](const Body& body) { return hides_no_jump(*body); });
  });
}

class StiffDriver final : public Driver {
 public:
  StiffDriver(const Equation& equation, const StatePacking& packing, std::int64_t times,
              const OdeOptions& options)
      : Driver({{Shape{times} + packing.matrix().shape}, packing.matrix()}),
        equation_(equation.at({})),
        values_(types_of(equation.values)),
        packing_(packing),
        settings_{options, values_.size(), equation.held.is_forced, 0,
                  packing.types().size() == 2 * equation.leaves() && options.locate_switches &&
                      hides_no_jump(*equation.plain)} {
    for (const Type& type : packing.types()) {
      settings_.least_tolerance = std::max(settings_.least_tolerance, least_tolerance(type.dtype));
    }
  }

  void run(const DriverCall& call) const override { run_stiff(call, settings_); }

 private:
  using Part = Tensors (StiffDriver::*)(const Equation&, const Tensors&) const;

  Program traced(Part part_of, const std::vector<Type>& arguments) const {
    return record(Trace::Kind::body, "odeint", joined(values_, arguments), [&](const Tensors& in) {
      return (this->*part_of)(equation_.at(part(in, 0, values_.size())), part(in, values_.size()));
    });
  }

  Program trace_subroutine(int index) const override {
    const Type time;
    const Type modes{{equation_.held.count}};
    const Type matrix = packing_.matrix();
    switch (static_cast<StiffSubroutine>(index)) {
      case StiffSubroutine::slope:
        return traced(&StiffDriver::slope, {time, modes, matrix});
      case StiffSubroutine::jacobian:
        return traced(&StiffDriver::jacobian, {time, modes, matrix});
      case StiffSubroutine::forcing:
        return traced(&StiffDriver::forcing, {time, modes, matrix});
      case StiffSubroutine::search:
        return traced(&StiffDriver::search,
                      {modes, time, time, {{Bdf::highest_order + 1, matrix.shape[0], 1}}});
      default:
        return traced(&StiffDriver::cross,
                      {modes, {modes.shape, DType::boolean}, time, matrix, time, matrix, matrix});
    }
  }

  Tensors slope(const Equation& equation, const Tensors& in) const {
    return {packing_.pack(equation.slope(in[0], in[1], packing_.unpack(in[2])))};
  }

  Tensors jacobian(const Equation& equation, const Tensors& in) const {
    const Tensors derivatives = part(packing_.unpack(in[2]), equation.leaves());
    const auto of_state = [&](const Tensor& x) {
      const Tensors state = part(packing_.unpack(expand_dims(x, 1)), 0, equation.leaves());
      const Tensors all = joined(state, derivatives);
      return flatten(packing_.pack(part(equation.slope(in[0], in[1], all), 0, equation.leaves())));
    };
    return {newton_jacobian(of_state, flatten(slice(in[2], 0, 1, {.axis = 1})))};
  }

  Tensors forcing(const Equation& equation, const Tensors& in) const {
    const auto of_time = [&](const Tensors& time) {
      const Tensors all = equation.slope(time[0], in[1], packing_.unpack(in[2]));
      return Tensors{packing_.pack(part(all, 0, equation.leaves()))};
    };
    // A slope with no derivative in the time gives NaN, and the run then does without shifts.
    try {
      return interpret(
          record(Trace::Kind::body, "odeint", {},
                 [&](const Tensors&) { return flat_jvp(of_time, {in[0]}, {ones({})}).tangent; }),
          {});
    } catch (const GraphError&) {
      return {full({packing_.matrix().shape[0], 1}, not_a_number)};
    }
  }

  Tensors search(const Equation& equation, const Tensors& in) const {
    const auto watch = [&](const Tensor& time) {
      const Tensor share = (time - in[2]) / (in[2] - in[1]);
      Tensor state = in[3][Bdf::highest_order];
      for (int power = Bdf::highest_order; power-- > 0;) state = state * share + in[3][power];
      return equation.watch(time, in[0], packing_.unpack(state));
    };
    const CrossingSearch found = first_crossing(watch, in[0], in[1], in[2]);
    return {found.beyond, found.crossed};
  }

  Tensors cross(const Equation& equation, const Tensors& in) const {
    const Tensors state = packing_.unpack(in[5]);
    const Crossing crossing{.time = in[4],
                            .state = packing_.unpack(in[6]),
                            .before = in[0],
                            .after = equation.modes_at(in[4], state),
                            .crossed = in[1],
                            .retreat = retreat_within(in[2], in[4]),
                            .drift = equation.slope(in[2], in[0], packing_.unpack(in[3]))};
    // Only the state that the search saw is sure to be past the crossing.
    const Tensors derivatives = part(equation.state_after(crossing), equation.leaves());
    return {crossing.after, packing_.pack(joined(part(state, 0, equation.leaves()), derivatives))};
  }

  Equation equation_;  // without values
  std::vector<Type> values_;
  StatePacking packing_;
  StiffSettings settings_;
};

}  // namespace

Tensors solve_stiff(const Equation& equation, const Tensors& start, const Tensor& t0,
                    const Tensor& times, const Tensor& span, const Tensor& tried,
                    const OdeOptions& options) {
  const StatePacking packing(types_of(start), equation.leaves());
  const auto driver = std::make_shared<StiffDriver>(equation, packing, times.size(), options);
  const Tensor modes = equation.held.count > 0 ? equation.first_modes(start) : zeros({0});
  const auto run = [&](const Tensors& absolute) {
    const Tensors own{modes, packing.pack(start), packing.pack(absolute), t0, span, times, tried};
    const Tensors results = drive("odeint", driver, *equation.plain, joined(equation.values, own));
    return MeasuredRun{{results[0]}, packing.unpack(results[1])};
  };
  return packing.unpack(run_in_own_units(options, start, {zeros_of(driver->results()[0])}, run)[0]);
}

}  // namespace credence::detail
