#pragma once

#include "tests/support/machine.h"

namespace degree::core::testing {

/// A loop that one persistent kernel can run.
struct ShortLoop {
  std::string name;
  Index rows;
  Index cols;
  /// Reads X and S (rows x cols, S sparse), and changes v (cols x 1), y (rows x 1) and the scalar x.
  std::string body;
  /// How often the blocks of a large GPU must wait for each other in the body.
  int barriers;
  int trips = 12;
};

/// One for each way in which the blocks share steps and values.
std::vector<ShortLoop> shortLoops();

/// Checks the loop's results against the CPU's plain instructions, and returns the optimiser's explanation.
std::string checkShortLoop(const ShortLoop& loop, const Setup& setup);

}  // namespace degree::core::testing
