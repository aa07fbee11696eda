// Program slicing, in time proportional to the slice. A model with a site for each row has
// thousands of small parts to run.
#pragma once

#include <credence/tensor/program/program.hpp>
#include <vector>

namespace credence::detail {

struct ProgramSlice {
  Program program;
  std::vector<ValueId> origins;  ///< the id that each value had, in ascending order

  /// The first value that had the id `origin`, or a later one.
  ValueId first_from(ValueId origin) const;
  /// The value that had the id `origin`, or -1.
  ValueId find(ValueId origin) const;
};

class Slicer {
 public:
  Slicer() = default;
  explicit Slicer(const Program& program);

  /// What `outputs` need of the program that this was made for, without its other effects. The
  /// slice takes `inputs`, and then any other inputs of the program that it needs.
  ProgramSlice slice(const Program& program, const std::vector<ValueId>& inputs,
                     const std::vector<ValueId>& outputs) const;

 private:
  struct Source {
    int node = -1;
    int constant = -1;
  };

  std::vector<Source> sources_;
};

}  // namespace credence::detail
