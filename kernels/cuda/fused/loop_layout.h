#pragma once

#include <map>
#include <optional>

#include "kernels/cuda/fused/generator.h"
#include "kernels/fused/fuser.h"

namespace degree::core::cuda {

/// How the blocks of a loop's one kernel share its steps and values, and where they must wait for each other. It points
/// into the loop's items.
struct LoopLayout {
  enum class Sharing {
    /// As in a launch of its own.
    Grid,
    /// Every block runs the small step, on copies of its own.
    Repeated,
    /// A block takes one band of rows, and all get copies of the sinks' results.
    Bands,
  };

  struct Step {
    const fused::LoopItem* item;
    /// Where its arguments start.
    int word;
    StageCode code;
    Sharing sharing = Sharing::Grid;
    bool needsBarrier = false;
  };

  /// A value of which each block keeps the whole, or its band, in shared memory.
  struct Copy {
    const fused::Node* node;
    /// An argument that points to it in device memory, and the one with its step's rows.
    int word;
    int rowsWord;
    /// In doubles.
    Index offset;
  };

  std::vector<Step> steps;
  std::map<int, Copy> wholeCopies;
  /// Of row values that the loop only reads.
  std::map<int, Copy> bandCopies;
  Index partialsOffset = 0;
  Index sharedCells = 0;
  Index blocks = 1;
  int threads = 0;
  int words = 0;
};

/// The kernel's arguments are the number of trips, and then the words of each item in order. Gives nothing unless the
/// body is all generated kernels that are short enough for barriers to beat launches.
std::optional<LoopLayout> layOutLoop(const Target& target, const std::vector<fused::LoopItem>& body);

/// A module with the kernel `loop`, which takes Words.
std::string loopModule(const LoopLayout& layout, const Target& target);

}  // namespace degree::core::cuda
