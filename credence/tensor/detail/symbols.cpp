#include <credence/tensor/detail/dimensions.hpp>
#include <credence/tensor/detail/fail.hpp>
#include <credence/tensor/detail/symbols.hpp>
#include <map>

namespace credence::detail {
namespace {

using Bindings = std::map<std::int64_t, std::int64_t>;

Shape substitute(const Shape& shape, const Bindings& bindings) {
  Dims sizes;
  for (const std::int64_t size : shape) {
    const auto found = bindings.find(size);
    sizes.push_back(found == bindings.end() ? size : found->second);
  }
  return Shape(std::move(sizes));
}

// Derivatives were recorded on the promise that no symbol is stretched by broadcasting.
void reject_stretching(const Node& node, const Shape& recorded, const Shape& fixed,
                       const Shape& result) {
  for (int axis = -recorded.ndim(); axis < 0; ++axis) {
    if (!is_symbol(recorded[axis]) || fixed[axis] == result[axis]) continue;
    fail<ShapeError>(
        "{}: an operand recorded as {} turns out to be {}, but a size that was unknown when "
        "recording never broadcasts to {}.",
        node.primitive->name, recorded, fixed, result);
  }
}

Program substitute(Program program, const Bindings& bindings) {
  const std::vector<Type> recorded = program.types;
  for (Type& type : program.types) type.shape = substitute(type.shape, bindings);
  for (Node& node : program.nodes) {
    if (node.stored_attributes) {
      Attributes attributes = node.attributes();
      if (Shape* shape = shape_of(attributes)) *shape = substitute(*shape, bindings);
      if (auto* scan = std::get_if<Scan>(&attributes)) {
        scan->length = substitute(Shape{scan->length}, bindings)[0];
      }
      for (Body* body : bodies_of(attributes)) {
        *body = std::make_shared<const Program>(substitute(**body, bindings));
      }
      node.stored_attributes = std::make_shared<const Attributes>(std::move(attributes));
    }
    const Primitive& primitive = *node.primitive;
    const Types types =
        primitive.infer({{primitive, node.attributes()}, program.types_of(node.inputs)});
    if (!primitive.elementwise) continue;
    for (const ValueId id : node.inputs) {
      reject_stretching(node, recorded[id].shape, program.types[id].shape, types[0].shape);
    }
  }
  return program;
}

}  // namespace

Program fix_symbols(Program program, const std::vector<Shape>& input_shapes) {
  Bindings bindings;
  for (std::size_t i = 0; i < input_shapes.size(); ++i) {
    const Shape& recorded = program.types[program.inputs[i]].shape;
    const Shape& given = input_shapes[i];
    for (int axis = 0; axis < std::min(recorded.ndim(), given.ndim()); ++axis) {
      if (is_symbol(recorded[axis])) bindings.try_emplace(recorded[axis], given[axis]);
    }
    if (const Shape wanted = substitute(recorded, bindings); wanted != given) {
      fail<ShapeError>("Input {} has shape {}, but must have shape {}.", i, given, wanted);
    }
  }
  return substitute(std::move(program), bindings);
}

}  // namespace credence::detail
