#include <algorithm>
#include <credence/autodiff/control/bodies.hpp>
#include <credence/compiler/pjrt/segments.hpp>
#include <credence/compiler/placement.hpp>
#include <unordered_map>

namespace credence::detail {
namespace {

using Place = Segment::Place;

bool is_collective(const Node& node) { return node.primitive->name == "cross_replica_sum"; }

Place place_of(const Program& program, int index, const Device& device, Collectives collectives) {
  const Node& node = program.nodes[index];
  if (!fits_device(program, index, device)) return Place::host;
  if (is_collective(node) && collectives == Collectives::on_host) return Place::host;
  for (const Body& body : bodies_of(node.attributes())) {
    // Replicas that went different ways would wait for each other on the devices for ever.
    const bool is_in_step = collectives == Collectives::fused && node.is(scan_p);
    if (!is_in_step && has_collective(*body)) return Place::steered;
    for (int i = 0; i < std::ssize(body->nodes); ++i) {
      if (place_of(*body, i, device, collectives) != Place::device) return Place::steered;
    }
  }
  return Place::device;
}

class SegmentCutter {
 public:
  explicit SegmentCutter(const Program& whole) : whole_(whole), last_use_(whole.types.size(), -1) {
    for (const Constant& constant : whole.constants) {
      constants_.emplace(constant.id, constant.value);
    }
    for (int i = 0; i < std::ssize(whole.nodes); ++i) {
      for (const ValueId id : whole.nodes[i].inputs) last_use_[id] = i;
    }
    for (const ValueId id : whole.outputs) last_use_[id] = static_cast<int>(whole.nodes.size());
  }

  Segment cut(Place place, int first, int end) const {
    Segment segment{place};
    Program& part = segment.program;
    // A sum on its own must look the same on every replica, whatever goes in and is used.
    const bool is_lone_sum = end == first + 1 && is_collective(whole_.nodes[first]);
    std::unordered_map<ValueId, ValueId> renamed;
    const auto define = [&](ValueId id) {
      part.types.push_back(whole_.types[id]);
      return renamed[id] = part.value_count() - 1;
    };
    for (int i = first; i < end; ++i) {
      Node node = whole_.nodes[i];
      for (ValueId& id : node.inputs) {
        if (constants_.contains(id) && !renamed.contains(id) && !is_lone_sum) {
          part.constants.push_back({define(id), constants_.at(id)});
        } else if (!renamed.contains(id) || is_lone_sum) {
          segment.inputs.push_back(id);
          part.inputs.push_back(define(id));
        }
        id = renamed.at(id);
      }
      for (ValueId& id : node.outputs) {
        const ValueId own = define(id);
        if (last_use_[id] >= end || is_lone_sum) {
          segment.outputs.push_back(id);
          part.outputs.push_back(own);
        }
        id = own;
      }
      part.nodes.push_back(std::move(node));
    }
    return segment;
  }

 private:
  const Program& whole_;
  std::unordered_map<ValueId, Tensor> constants_;
  std::vector<int> last_use_;
};

}  // namespace

std::vector<Segment> segments_of(const Program& program, const Device& device,
                                 Collectives collectives) {
  const int count = static_cast<int>(program.nodes.size());
  std::vector<Place> places;
  places.reserve(count);
  for (int i = 0; i < count; ++i) places.push_back(place_of(program, i, device, collectives));
  const auto stands_alone = [&](int i) {
    return places[i] == Place::steered ||
           (collectives == Collectives::apart && is_collective(program.nodes[i]));
  };
  const SegmentCutter cutter(program);
  std::vector<Segment> segments;
  for (int first = 0, end = 1; first < count; ++end) {
    if (end < count && places[end] == places[first] && !stands_alone(first) && !stands_alone(end)) {
      continue;
    }
    segments.push_back(cutter.cut(places[first], first, end));
    first = end;
  }
  return segments;
}

bool has_collective(const Program& program) {
  return std::ranges::any_of(program.nodes, [](const Node& node) {
    return is_collective(node) ||
           std::ranges::any_of(bodies_of(node.attributes()),
                               [](const Body& body) { return has_collective(*body); });
  });
}

}  // namespace credence::detail
