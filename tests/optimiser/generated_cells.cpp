#include "tests/optimiser/generated_cells.h"

#include <fmt/core.h>

#include "tests/optimiser/outcome.h"

namespace degree::core::testing {
namespace {

/// The plan's `x` counts the cells that differ from those of `stored`, which an effect keeps out of the pass.
void checkNoneDiffers(const Setup& setup, const std::string& stored, const std::string& pass, const char* steps) {
  const Outcome outcome = optimise(stored + "\ncp time now\n" + pass, setup);
  INFO(pass);
  CHECK(outcome.x == 0);
  CHECK_THAT(outcome.explanation, ContainsSubstring(steps));
}

}  // namespace

void checkDrawsInPass(const Setup& setup, Index rows, Index cols, Index blockSize) {
  for (const char* distribution : {"uniform", "normal"}) {
    const std::string draw = fmt::format("cp rand {} {} {} -2 3 1 77 {} ", rows, cols, blockSize, distribution);
    checkNoneDiffers(setup, draw + "A", draw + "R\ncp != R A D\ncp uak+ D x", "rand != uak+");
    if (cols > 1 && cols <= fused::kWidestInRegisters)
      checkNoneDiffers(setup, draw + "A", draw + "R\ncp != R A D\ncp uark+ D d\ncp uak+ d x", "rand != uark+ uak+");
  }
}

void checkSeveralGenerators(const Setup& setup) {
  const auto generate = [](const char* names) {
    return fmt::format(
        "cp seq 7000.5 1 -0.5 {}\ncp rand 14000 1 1000 0 1 1 3 normal {}\ncp rand 14000 9 1000 0 1 1 4 normal {}\n",
        names[0], names[1], names[2]);
  };
  checkNoneDiffers(setup, generate("abA") + "cp * a b c\ncp + A c C",
                   generate("stR") + "cp * s t u\ncp + R u U\ncp != U C D\ncp uak+ D x", "seq rand rand * + != uak+");
}

}  // namespace degree::core::testing
