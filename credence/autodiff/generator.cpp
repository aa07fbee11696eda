#include <credence/autodiff/detail/graph_state.hpp>
#include <credence/autodiff/detail/variable_state.hpp>
#include <credence/autodiff/generator.hpp>

namespace credence {

Generator::Generator(std::uint64_t seed, const std::string& name, std::source_location where) {
  detail::require_untraced(name, "Generator", where);
  add_variable(name, Key(seed).bits(), false, where);
}

Key Generator::next() const {
  const detail::EffectGroup group;
  const Variable& state = variables()[0];
  const auto [kept, given] = Key::from_bits(state).split();
  state.assign(kept.bits());
  return Key::from_bits(group.attach({given.bits()})[0]);
}

}  // namespace credence
