#include <algorithm>
#include <credence/autodiff/control/bodies.hpp>
#include <credence/compiler/rolling/lanes.hpp>
#include <credence/compiler/rolling/limits.hpp>
#include <credence/compiler/rolling/steps.hpp>
#include <credence/tensor/operations.hpp>
#include <credence/tensor/program/operands.hpp>
#include <credence/tensor/program/primitives.hpp>
#include <functional>
#include <map>

namespace credence::detail::rolling {
namespace {

// One result of one pack, and what the loop carries of it.
struct Memory {
  Type type;                                       // of all its lanes in one step
  std::int64_t cells;                              // how many those are
  std::int64_t window_rows = 0;                    // the latest steps, newest first
  std::map<std::int64_t, ValueId> first_window{};  // by cell
  bool has_history = false;                        // all steps, each in its own row
  Tensor now{};
  Tensor window{};
  Tensor history{};
};

// Gives a value within the step that is being recorded.
using Feed = std::function<Batch()>;

// The lanes of an operand that read one memory in the same way.
struct Reads {
  Memory* memory;
  const Pattern* pattern;
  Grid places;  // offsets among the results of all steps
  std::int64_t longest_lag = 0;
};

class ScanRecorder {
 public:
  ScanRecorder(const Dataflow& flow, const Packing& packing, int number, Values& values)
      : flow_(flow),
        packing_(packing),
        number_(number),
        packs_(packing.recurrences[number]),
        values_(values),
        steps_(packs_[0].lanes[0]) {
    for (const Pack& pack : packs_) {
      std::vector<Memory>& own = memories_.emplace_back();
      const Shape lanes = drop_first(pack.lanes, 1);
      for (const ValueId id : flow.statements[any_member(pack)].node->outputs) {
        const Type& type = flow.program.types[id];
        own.push_back({{lanes + type.shape, type.dtype}, lanes.element_count()});
      }
    }
    for (const Pack& pack : packs_) {
      std::vector<Feed>& own = feeds_.emplace_back();
      for (const Operand& operand : operands_.emplace_back(operands_of(flow, packing, pack))) {
        own.push_back(feed_for(pack, operand));
      }
    }
  }

  void record() {
    Tensors carries;
    for_each_memory([&](const Memory& memory) {
      if (memory.window_rows > 0) carries.push_back(first_window(memory));
      if (memory.has_history) {
        carries.push_back(zeros(Shape{steps_} + memory.type.shape, memory.type.dtype));
      }
    });
    const Tensors results = record_scan([&](const Tensors& inputs) { return step(inputs); },
                                        carries, sequences_, {steps_});
    auto next = results.begin() + std::ssize(carries);
    for (std::size_t i = 0; i < packs_.size(); ++i) {
      std::vector<Batch> own;
      while (own.size() < memories_[i].size()) own.push_back({*next++, packs_[i].lanes});
      values_.define(packs_[i], own);
    }
  }

 private:
  template <class Visit>
  void for_each_memory(Visit visit) {
    for (std::vector<Memory>& own : memories_) std::ranges::for_each(own, visit);
  }

  static Shape window_shape(const Memory& memory) {
    return (memory.window_rows > 1 ? Shape{memory.window_rows} : Shape{}) + memory.type.shape;
  }

  Tensor first_window(const Memory& memory) {
    if (memory.first_window.empty()) return zeros(window_shape(memory), memory.type.dtype);
    const std::int64_t count = memory.window_rows * memory.cells;
    Grid ids{{count}, std::vector(count, hole)};
    for (const auto& [cell, id] : memory.first_window) ids.cells[cell] = id;
    const Tensor all = values_.fetch(std::move(ids)).filled({count});
    return cast(reshaped(all, window_shape(memory)), memory.type.dtype, false);
  }

  Tensors step(const Tensors& inputs) {
    auto next = inputs.begin();
    for_each_memory([&](Memory& memory) {
      if (memory.window_rows > 0) memory.window = *next++;
      if (memory.has_history) memory.history = *next++;
    });
    rows_.assign(next, inputs.end());
    Tensors outputs;
    for (std::size_t i = 0; i < packs_.size(); ++i) {
      std::vector<Batch> operands;
      for (const Feed& feed : feeds_[i]) operands.push_back(feed());
      const std::vector<Batch> results = run_lanes(flow_, packs_[i], operands_[i], operands);
      for (std::size_t j = 0; j < results.size(); ++j) {
        Memory& memory = memories_[i][j];
        memory.now =
            cast(broadcast_to(results[j].value, memory.type.shape), memory.type.dtype, false);
        outputs.push_back(memory.now);
      }
    }
    Tensors carries;
    for_each_memory([&](const Memory& memory) {
      if (memory.window_rows == 1) carries.push_back(memory.now);
      if (memory.window_rows > 1) {
        carries.push_back(concatenate({expand_dims(memory.now, 0), slice(memory.window, 0, -1)}));
      }
      if (memory.has_history) {
        const Tensor history = scatter_add(memory.history, rows_[0], memory.now);
        carries.push_back(astype(history, memory.type.dtype));
      }
    });
    return joined(carries, outputs);
  }

  // `all` has the lanes of every step.
  Feed by_step(const Batch& all) {
    if (all.lanes.ndim() == 0) return [all] { return all; };
    Shape lanes = drop_first(all.lanes, 1);
    if (lanes.element_count() == 1) lanes = {};
    if (all.lanes[0] == 1) {
      return [each = Batch{reshaped(all.value, lanes + all.element()), lanes}] { return each; };
    }
    sequences_.push_back(reshaped(all.value, Shape{steps_} + lanes + all.element()));
    return [this, lanes, row = sequences_.size() - 1] { return Batch{rows_[row], lanes}; };
  }

  const Place* place_within(std::int64_t use) const {
    const int maker = use < 0 ? -1 : flow_.uses[use].maker;
    const bool is_within = maker >= 0 && packing_.places[maker].recurrence == number_;
    return is_within ? &packing_.places[maker] : nullptr;
  }

  Feed feed_for(const Pack& pack, const Operand& operand) {
    if (std::ranges::none_of(operand.uses.cells, [&](auto use) { return place_within(use); })) {
      return by_step(values_.fetch(pack, operand));
    }
    Feed feed = chosen_feed(operand);
    if (operand.block_axis < 0) return feed;
    return [feed = std::move(feed), &statement = flow_.statements[any_member(pack)],
            count = operand.uses.lanes[1]] { return merge_block(statement, feed(), 0, count); };
  }

  // Lanes may read different packs, values from outside, or nothing. Masks choose among those.
  Feed chosen_feed(const Operand& operand) {
    const Grid none{operand.uses.lanes, std::vector(operand.uses.cells.size(), hole)};
    const std::int64_t per_step = std::ssize(none.cells) / steps_;
    Grid choices = none;
    Grid outside = none;
    std::vector<Reads> reads;
    std::map<std::tuple<Memory*, int, bool>, std::int64_t> numbers;
    for (std::int64_t cell = 0; cell < std::ssize(none.cells); ++cell) {
      const std::int64_t use = operand.uses.cells[cell];
      const Place* place = place_within(use);
      if (place == nullptr) {
        if (use >= 0) outside.cells[cell] = use;
        continue;
      }
      const View& view = flow_.views[flow_.uses[use].value];
      const ValueIds& outputs = flow_.statements[flow_.uses[use].maker].node->outputs;
      Memory& memory =
          memories_[place->pack][std::ranges::find(outputs, view.base) - outputs.begin()];
      const std::int64_t lag = (cell / per_step) - (place->cell / memory.cells);
      const auto [entry, is_new] =
          numbers.try_emplace({&memory, view.pattern, lag > 0}, reads.size());
      if (is_new) reads.push_back({&memory, &flow_.views.pattern(view.pattern), none});
      Reads& own = reads[choices.cells[cell] = entry->second];
      own.places.cells[cell] = (place->cell * (memory.type.size() / memory.cells)) + view.offset;
      own.longest_lag = std::max(own.longest_lag, lag);
    }
    std::vector<Feed> feeds;
    for (const Reads& each : reads) {
      const Grid before = outside;
      feeds.push_back(feed_from_memory(each, outside));
      for (std::size_t cell = 0; cell < none.cells.size(); ++cell) {
        if (before.cells[cell] != outside.cells[cell]) choices.cells[cell] = std::ssize(feeds) - 1;
      }
    }
    const auto add_choice = [&](auto is_chosen, auto make_feed) {
      bool is_used = false;
      for (std::size_t cell = 0; cell < none.cells.size(); ++cell) {
        if (!is_chosen(cell)) continue;
        choices.cells[cell] = std::ssize(feeds);
        is_used = true;
      }
      if (is_used) feeds.push_back(by_step(make_feed()));
    };
    add_choice([&](std::size_t cell) { return outside.cells[cell] != hole; },
               [&] { return values_.fetch_uses(outside); });
    add_choice([&](std::size_t cell) { return operand.uses.cells[cell] == absent; },
               [&] { return Batch{zeros({}, reads[0].pattern->dtype)}; });
    return selecting(feeds, choices);
  }

  Feed selecting(const std::vector<Feed>& feeds, const Grid& choices) {
    std::vector<Feed> masks;
    for (std::int64_t choice = 1; choice < std::ssize(feeds); ++choice) {
      Grid mask = choices;
      for (std::int64_t& cell : mask.cells) cell = cell == hole ? hole : cell == choice ? 1 : 0;
      mask = collapsed(std::move(mask));
      masks.push_back(by_step({tensor(mask.cells, mask.lanes) == 1, mask.lanes}));
    }
    return [feeds, masks] {
      Batch result = feeds[0]();
      for (std::size_t i = 0; i < masks.size(); ++i) {
        result = map_lanes(where_p, {masks[i](), feeds[i + 1](), result});
      }
      return result;
    };
  }

  // The recent past is read from a window, and the rest from the history. What the first steps read
  // from `outside` moves to the first window, where it has a place there.
  Feed feed_from_memory(const Reads& reads, Grid& outside) {
    Memory& memory = *reads.memory;
    const std::int64_t size = memory.type.size();
    const std::int64_t per_step = std::ssize(reads.places.cells) / steps_;
    Grid recent = reads.places;
    for (std::int64_t cell = 0; cell < std::ssize(recent.cells); ++cell) {
      std::int64_t& place = recent.cells[cell];
      if (place == hole) continue;
      const std::int64_t lag = (cell / per_step) - (place / size);
      place = (std::max<std::int64_t>(lag - 1, 0) * size) + (place % size);
    }
    if (reads.longest_lag == 0) return feed_at(memory.now, *reads.pattern, recent);
    // A window is shifted at each step, which must not cost much more than reading it.
    const std::optional<Grid> steady = collapsed(recent, 0);
    const std::int64_t lanes_read = std::max<std::int64_t>(per_step / memory.cells, 1);
    if (reads.longest_lag > (steady ? most_unrolled * lanes_read : fewest_lanes)) {
      memory.has_history = true;
      return feed_at(memory.history, *reads.pattern, reads.places);
    }
    memory.window_rows = std::max(memory.window_rows, reads.longest_lag);
    if (steady) fill_first_window(reads, *steady, outside);
    return feed_at(memory.window, *reads.pattern, recent);
  }

  void fill_first_window(const Reads& reads, const Grid& steady, Grid& outside) {
    Memory& memory = *reads.memory;
    const std::int64_t size = memory.type.size() / memory.cells;
    const auto per_step = std::ssize(steady.cells);
    for (std::int64_t cell = 0; cell < reads.longest_lag * per_step; ++cell) {
      const std::int64_t place = steady.cells[cell % per_step];
      if (place == hole || outside.cells[cell] == hole) continue;
      const ValueId id = flow_.uses[outside.cells[cell]].value;
      const std::int64_t first_cell = (place / size) - (cell / per_step * memory.cells);
      // The first window holds whole results, of which a lane may read a part.
      const View& view = flow_.views[id];
      const bool is_whole =
          flow_.size_of(id) == size && reads.pattern == &flow_.views.pattern(reads.pattern->type);
      const ValueId whole = is_whole ? id : view.base;
      const Shape& shape = flow_.pattern_of(whole).shape;
      const bool fits = is_whole || (&flow_.views.pattern(view.pattern) == reads.pattern &&
                                     view.offset == place % size && shape.element_count() == size);
      if (first_cell < 0 || !fits) continue;
      const auto& known = memory.first_window;
      if (!known.empty() && flow_.pattern_of(known.begin()->second).shape != shape) continue;
      const ValueId held = memory.first_window.try_emplace(first_cell, whole).first->second;
      if (flow_.views[held] == flow_.views[whole]) outside.cells[cell] = hole;
    }
  }

  // `source` is filled in when the step is recorded.
  Feed feed_at(const Tensor& source, const Pattern& pattern, const Grid& offsets) {
    if (std::optional<Grid> steady = collapsed(offsets, 0)) {
      steady->lanes = drop_first(steady->lanes, 1);
      return [this, &source, &pattern, each = std::move(*steady)] {
        return values_.reader().read(source, pattern, each);
      };
    }
    const Grid distinct = collapsed(offsets);
    const Tensor positions = values_.reader().positions(pattern, distinct.cells);
    Feed indices = by_step({reshape(positions, distinct.lanes + pattern.shape), distinct.lanes});
    return [&source, indices = std::move(indices)] {
      const Batch at = indices();
      const Tensor picked = gather_rows(reshaped(source, {source.size()}), at.value);
      return Batch{reshaped(picked, at.value.shape()), at.lanes};
    };
  }

  const Dataflow& flow_;
  const Packing& packing_;
  int number_;
  const Recurrence& packs_;
  Values& values_;
  std::int64_t steps_;
  Tensors sequences_{arange(steps_)};
  Tensors rows_;
  std::vector<std::vector<Memory>> memories_;
  std::vector<std::vector<Operand>> operands_;
  std::vector<std::vector<Feed>> feeds_;
};

}  // namespace

void record_recurrence(const Dataflow& flow, const Packing& packing, int number, Values& values) {
  ScanRecorder(flow, packing, number, values).record();
}

}  // namespace credence::detail::rolling
