// Fits a spline flow to two interleaved arcs, and draws its density into two_moons.svg.
#include <credence/credence.hpp>
#include <fstream>
#include <iostream>
#include <numbers>

namespace cr = credence;
using cr::Tensor;

namespace {

Tensor moons(const cr::Key& key, std::int64_t count) {
  const Tensor angle = std::numbers::pi * random_uniform(key.fold_in(0), {count});
  const Tensor side = sign(random_normal(key.fold_in(1), {count, 1}));
  const Tensor arc = cr::stack({cos(angle) - 0.5, sin(angle) - 0.25}, 1);
  return side * arc + 0.08 * random_normal(key.fold_in(2), {count, 2});
}

// The density as shades of blue, under some of the data.
void draw_picture(const std::string& path, const cr::Flow& flow, const Tensor& points) {
  constexpr int width = 200;
  constexpr int height = 120;
  constexpr double pixels_per_unit = 50;
  const cr::Shape shape{height, width};
  const Tensor x = broadcast_to(cr::arange(width) + 0.5 - (width / 2.0), shape);
  const Tensor y = broadcast_to(expand_dims((height / 2.0) - 0.5 - cr::arange(height), 1), shape);
  const Tensor density = flow.prob(cr::stack({x, y}, -1) / pixels_per_unit);
  const auto shades = (density / max(density)).to_vector<double>();

  std::ofstream file(path);
  file << "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 200 120' fill='#1450a0'>\n";
  for (int i = 0; i < width * height; ++i) {
    if (shades[i] < 0.005) continue;
    file << "<rect x='" << i % width << "' y='" << i / width << "' width='1' height='1' opacity='"
         << shades[i] << "' shape-rendering='crispEdges'/>\n";
  }
  for (const Tensor& point : unstack(points * pixels_per_unit)) {
    file << "<circle cx='" << (width / 2.0) + point[0] << "' cy='" << (height / 2.0) - point[1]
         << "' r='0.5' fill='#e07000'/>\n";
  }
  if (!(file << "</svg>\n" << std::flush)) throw cr::IoError("Cannot write " + path);
}

}  // namespace

int main() try {
  const Tensor data = moons(cr::Key(1), 10'000);
  const cr::Flow flow =
      cr::flows::nsf(cr::Key(2), {.features = 2, .layers = 3, .hidden = {32, 32}}, {.bound = 3});
  std::cout << cr::flows::fit(flow, data, {.epochs = 60}) << '\n';
  std::cout << "Mean log density of new points: " << mean(flow.log_prob(moons(cr::Key(3), 2000)))
            << '\n';
  draw_picture("two_moons.svg", flow, slice(data, 0, 300));
  std::cout << "Wrote two_moons.svg\n";
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
