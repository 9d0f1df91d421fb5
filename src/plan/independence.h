#pragma once

#include <map>
#include <set>

#include "src/plan/blocks.h"

namespace degree::core {

/// What a loop's body does with the value that a variable has before a trip.
struct CarriedUse {
  /// It writes blocks of it, or adds to it.
  bool indexes = false;
  bool accumulates = false;
  /// It looks at its cells in another way.
  bool reads = false;
  /// It gives the variable a value that does not come from it.
  bool replaces = false;
};

/// How a loop's trips depend on each other. Variables are slots.
struct Dependences {
  std::set<int> read;
  std::map<int, CarriedUse> written;
  /// Whether an instruction hides its operands, so that these lists may lack some.
  bool isOpaque = false;
};

Dependences dependencesOf(const Body& body);
/// Whether the loop's trips can run apart, for all that they do to a variable that holds `before` when it begins.
bool isIndependent(const ForBlock& loop, const Dependences& body, int slot, const Value& before);

}  // namespace degree::core
