#include <algorithm>
#include <credence/compiler/rolling/check_rows.hpp>
#include <credence/tensor/manipulation.hpp>
#include <credence/tensor/program/primitives.hpp>
#include <credence/tensor/types/dimensions.hpp>

namespace credence::detail {

constinit const Primitive check_rows_p{
    .name = "check_rows",
    .infer = [](const InferCall&) { return Types(); },
    .kernel =
        [](const KernelCall& call) {
          const bool* holds = call.read<bool>(0);
          const std::int64_t at = std::find(holds, holds + call.input(0).size(), false) - holds;
          if (at == call.input(0).size()) return;
          const Shape shape = drop_first(call.input(0).shape, 1);
          const std::int64_t row = at / shape.element_count();
          const Type condition = call.input(0).with_shape(shape);
          const Type value = call.input(1).with_shape(shape);
          const std::array<const void*, 2> rows{holds + (row * condition.bytes()),
                                                call.read<char>(1) + (row * value.bytes())};
          check_p.kernel({{check_p, call.payload<std::vector<Attributes>>()[row]},
                          {&condition, &value},
                          {},
                          rows.data(),
                          nullptr});
        },
    .batch =
        [](const BatchCall& call) {
          const Tensors rows{moveaxis(call.repeated(0), 0, 1), moveaxis(call.repeated(1), 0, 1)};
          return apply_all(call.primitive, rows, call.attributes);
        },
    .effect = true};

void check_rows(const Tensor& conditions, const Tensor& values, std::vector<Attributes> messages) {
  const auto shared = std::make_shared<const std::vector<Attributes>>(std::move(messages));
  apply_all(check_rows_p, Tensors{conditions, values}, Payload{"messages", shared});
}

}  // namespace credence::detail
