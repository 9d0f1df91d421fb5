#pragma once

#include <fmt/core.h>

#include <map>
#include <string>
#include <vector>

#include "kernels/cuda/target.h"
#include "kernels/fused/kernel.h"

// Writes CUDA C++ for fused kernels. It needs no GPU. The source holds only numbers and names of our own: no text of
// a plan reaches it, and every scalar and the number of rows are arguments.

namespace degree::core::cuda {

/// A kernel's arguments are 8-byte words: these, and then each node's.
enum FixedWord : int { kRowsWord, kPartsWord, kPartialsWord, kFixedWords };

/// Where each node's words start, and at the back, how many there are.
std::vector<int> wordsOf(const fused::Kernel& kernel);

/// The device functions `run(w, block, shared)` and, if it has sinks, `finish(w)`, which must follow on any grid.
struct StageCode {
  std::string source;
  /// The lines that include what it needs besides device.cuh.
  std::string headers;
  int threads = 256;
  int blocksPerMultiprocessor = 1;  ///< What the compiler should leave registers for.
  size_t sharedBytes = 0;
  /// The grid is `tiles` x parts, where a part takes `rowsPerStep` rows at a time.
  Index tiles = 1;
  Index rowsPerStep = 1;
  /// Whether one part must take all rows, in order.
  bool isSequential = false;
  /// The doubles that each part, and after all those each row, leaves for `finish`; and the threads that can keep it
  /// busy.
  Index partialsPerPart = 0;
  Index partialsPerRow = 0;
  Index finishThreads = 0;
  /// For each sink's node, where its doubles start among a part's.
  std::map<int, Index> sinks;
  /// Whether it can run with another number of threads, inside a loop's kernel.
  bool joinsLoops = true;

  bool needsFinish() const { return partialsPerPart > 0 || partialsPerRow > 0; }
};

/// See Fuser::objection.
const char* objectionTo(const fused::Kernel& kernel, const Target& target, bool repeatable);

/// With 0 `threads` it chooses.
StageCode generateStage(const fused::Kernel& kernel, const Target& target, int threads = 0);

/// How many parts keep `blocks` blocks busy.
Index partsFor(const fused::Kernel& kernel, const StageCode& code, Index blocks);

/// The start of every module.
std::string modulePreamble(const Target& target);
/// A module with the kernels `run` and `finish`, which take Words.
std::string stageModule(const fused::Kernel& kernel, const StageCode& code, const Target& target);

// For the generators of each space.

const char* objectionToRows(const fused::Kernel& kernel, const Target& target, bool repeatable);
StageCode generateRows(const fused::Kernel& kernel, const Target& target, int threads);
Index widestRow(const fused::Kernel& kernel);
/// Whether rows that are too long for registers come from a product of matrices, or go into one.
bool multipliesWideRows(const fused::Kernel& kernel);
const char* objectionToTiles(const fused::Kernel& kernel, const Target& target);
StageCode generateTiles(const fused::Kernel& kernel, const Target& target);
/// Whether the kernel folds dense rows that are too long for registers.
bool foldsWideRows(const fused::Kernel& kernel);
const char* objectionToWideRows(const fused::Kernel& kernel, const Target& target);
StageCode generateWideRows(const fused::Kernel& kernel, const Target& target);
StageCode generateEntries(const fused::Kernel& kernel);
StageCode generateSmall(const fused::Kernel& kernel, const Target& target, int threads);

class Source {
 public:
  template <class... Arguments>
  void line(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    text += fmt::format(format, std::forward<Arguments>(arguments)...);
    text += '\n';
  }

  std::string text;
};

/// `Cell<CellOp::Add>::apply<T>(a, b, 0)`.
std::string cellExpression(const fused::Node& node, const std::vector<std::string>& operands);
/// Whether it divides the cells of each row by one number, as divideAll does.
bool dividesRows(const fused::Kernel& kernel, const fused::Node& node);
/// `Reducer<Reduction::Sum>`.
std::string reducerOf(const fused::Node& node);
/// `total` with one more term, of a reduction by `fold` or, with two operands, of a product with a vector.
std::string foldExpression(const std::string& fold, const std::string& total, const std::vector<std::string>& operands);

/// Makes room for the partial totals of the sink `id`, adds their folding to `finish`, and returns this block's.
std::string addPartials(const fused::Kernel& kernel, int id, StageCode& code, Source& finish);

}  // namespace degree::core::cuda
