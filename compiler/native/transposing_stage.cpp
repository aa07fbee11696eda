#include <credence/compiler/native/math/vector_shapes.hpp>
#include <credence/compiler/native/transposing_stage.hpp>

namespace credence::detail::ir {
namespace {

// A wider square takes more registers than there are.
constexpr int widest_square = 8;

// Some rows, from one of their columns on, and the same place in the tile.
struct Square {
  std::vector<Pointer> rows;
  std::vector<Pointer> columns;
  int width;  // the lanes that a column has in the tile, padding included
};

void for_each_square(const TransposingStage& stage,
                     const std::function<void(const Square&)>& body) {
  Builder& b = stage.builder;
  const int side =
      std::min(widest_square, stage.vector_bytes / static_cast<int>(itemsize(stage.dtype)));
  const auto in_runs = [&](std::int64_t size, const std::function<void(const Value&, int)>& run) {
    const auto rest = static_cast<int>(size % side);
    b.repeat(size - rest, side, [&](const Value& first) { run(first, side); });
    if (rest > 0) run(b.index(size - rest), rest);
  };
  in_runs(stage.lanes, [&](const Value& lane, int lanes) {
    std::vector<Pointer> starts;
    for (int i = 0; i < lanes; ++i) starts.push_back(stage.row(offset_by(lane, b.index(i))));
    in_runs(stage.columns, [&](const Value& column, int columns) {
      Square square{.width = std::min(side, stage.pitch)};
      for (const Pointer& start : starts) {
        square.rows.push_back(b.advance(start, stage.dtype, column));
      }
      const Pointer corner =
          b.advance(stage.tile, stage.dtype, offset_by(scaled(column, stage.pitch), lane));
      for (std::int64_t i = 0; i < columns; ++i) {
        square.columns.push_back(b.advance(corner, stage.dtype, b.index(i * stage.pitch)));
      }
      body(square);
    });
  });
}

}  // namespace

void TransposingStage::load_tile() const {
  for_each_square(*this, [&](const Square& square) {
    const Kind kind{dtype, static_cast<int>(square.columns.size())};
    std::vector<Value> rows(square.width, builder.constant({dtype, padded_lanes(kind.lanes)}, 0));
    for (std::size_t i = 0; i < square.rows.size(); ++i) {
      const Value x = load_masked(builder, square.rows[i], kind, vector_bytes);
      rows[i] = widened(x, {&builder, kind, "poison"}, padded_lanes(kind.lanes));
    }
    const std::vector<Value> turned = transposed(rows);
    for (int i = 0; i < kind.lanes; ++i) builder.store(square.columns[i], turned[i]);
  });
}

void TransposingStage::store_tile(bool adds) const {
  for_each_square(*this, [&](const Square& square) {
    const Kind kind{dtype, static_cast<int>(square.columns.size())};
    std::vector<Value> sources(padded_lanes(kind.lanes),
                               {&builder, {dtype, square.width}, "poison"});
    for (int i = 0; i < kind.lanes; ++i) {
      sources[i] = builder.load(square.columns[i], sources[i].kind);
    }
    const std::vector<Value> turned = transposed(sources);
    for (std::size_t i = 0; i < square.rows.size(); ++i) {
      const Pointer& to = square.rows[i];
      const Value x = some_lanes(turned[i], 0, kind.lanes);
      // A load cannot take its value from a masked store that is still under way.
      if (adds) {
        builder.store(to, builder.load(to, kind) + x);
      } else {
        store_masked(to, x, vector_bytes);
      }
    }
  });
}

}  // namespace credence::detail::ir
