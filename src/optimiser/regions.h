#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "instructions/instruction.h"

namespace degree::core {
struct Program;
}

namespace degree::core::optimiser {

/// A straight run of traceable instructions, and how it stands to the variables around it.
struct Region {
  struct Use {
    int slot;
    /// For a read: whether the enclosing loop leaves it alone. For a change: whether anything may read it later.
    bool matters;
  };

  std::vector<const Instruction*> instructions;
  /// The variables whose earlier values it reads.
  std::vector<Use> reads;
  /// The variables that it sets or removes.
  std::vector<Use> changes;
  /// Its place among its block's instructions.
  size_t first = 0;
};

/// A loop whose every instruction is traceable or takes a slice, cut into the straight pieces between its branches.
struct LoopOutline {
  struct Piece {
    /// What follows the piece. The last one ends with the condition for another trip.
    enum class Then { If, Else, EndIf, Repeat } then;
    Region region;
    const Operand* condition = nullptr;
    bool removesCondition = false;
  };

  Location location;
  /// Why the loop cannot run on the device, whatever its data; it then has no pieces.
  std::string obstacle;
  std::vector<Piece> pieces;
  /// All that the pieces read, and what they change that matters, both sorted.
  std::vector<int> variables;
  std::vector<int> changed;

  /// A `for` loop counts in three variables of its own, by these instructions.
  struct Counter {
    int next;
    int end;
    int step;
    Operand goesOn;
    std::vector<InstructionPtr> instructions;
  };
  std::optional<Counter> counter;

  bool changes(int slot) const { return std::binary_search(changed.begin(), changed.end(), slot); }
};

/// Gives the blocks of a parsed plan their regions, and its loops their outlines.
void findRegions(Program& program);

}  // namespace degree::core::optimiser
