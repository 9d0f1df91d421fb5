#include "tests/optimiser/short_loops.h"

#include <fmt/core.h>

#include "tests/catch.h"

namespace degree::core::testing {
namespace {

/// Descends along the gradient of `size` rows at a time, and of the 18 columns from `left` on.
std::string batches(int size, int left) {
  return fmt::format(R"(cp - i 1 a
    cp * a {0} a
    cp + a 1 first
    cp * i {0} b
    cp min b 5003 last
    cp rightIndex X first last {1} {2} B
    cp rightIndex y first last 1 1 t
    cp rightIndex v 1 18 1 1 w
    cp mmchain B w t g XtXvy
    cp uak+ g x
    cp -* v 1e-3 x v)",
                     size, left, left + 17);
}

}  // namespace

std::vector<ShortLoop> shortLoops() {
  const std::string descent = "cp mmchain X v y g XtXvy\ncp -* v 1e-5 g v\ncp uasqk+ v s\ncp + x s x";
  return {
      {"a pass and small steps", 5003, 100, descent, 0},
      {"fewer rows than some blocks would take", 133, 100, descent, 0},
      {"rows too many for shared memory", 40001, 100, descent, 0},
      {"one block", 7, 5, descent, 0},
      {"more trips than one launch takes", 1500, 3, descent, 0, isUnderSanitizer() ? 12 : 15000},
      {"a sink too wide to exchange", 1001, 700, descent, 2},
      {"sparse rows", 5003, 100, "cp ba+* S v u\ncp - u y u\ncp uasqk+ u s\ncp + x s x\ncp * v 0.9 v", 0},
      {"rows that change", 5003, 20,
       "cp ba+* X v u\ncp -* y 0.1 u y\ncp ba+* X y g 1 true false\ncp +* v 1e-4 g v\ncp uak+ y x", 0},
      {"several kinds of sink", 5003, 20,
       "cp r' v w\ncp * X w P\ncp + P y P\ncp uamax P a\ncp uacmin P w\ncp uasqk+ P s\ncp / s a x\n"
       "cp r' w v\ncp tanh v v",
       0},
      {"rows that every block reads", 900, 900, "cp ba+* X v u\ncp uasqk+ u x\ncp sqrt x x\ncp / u x v", 2},
      {"passes in branches", 5003, 20,
       "cp > i 5 late\nif late then\n" + descent + "\nelse\ncp * y x u\ncp uamax u x\ncp * y 0.99 y\nend", 0},
      {"batches of rows", 5003, 20, batches(300, 3), 0},
      {"small batches", 5003, 20, batches(7, 1), 0},
      {"batches of which the last is shorter", 5003, 20, batches(420, 1), 0},
      {"columns, rows and cells", 5003, 20,
       "cp rightIndex X 1 5003 i i c\ncp rightIndex X i i 1 20 r\ncp r' r r\ncp +* v 0.1 r v\ncp +* y 0.1 c y\n"
       "cp r' X T\ncp rightIndex T 2 4 i i t\ncp rightIndex v i i 1 1 e\ncp * t e t\ncp uak+ t s\ncp + x s x",
       0},
      {"cells that are written", 5003, 20,
       "cp leftIndex v 0.5 i i 1 1 v\n" + descent +
           "\ncp leftIndex y s i i 1 1 y\ncp rightIndex v 1 i 1 1 p\ncp uamax p x",
       0},
      {"a slice of rows that change", 9001, 3,
       "cp + i 4999 j\ncp rightIndex y i j 1 1 u\ncp uamean u x\ncp sin y y\ncp + y x y", 2},
      {"small values too many for shared memory", 4000, 20,
       "cp ba+* X v u\ncp uak+ u x\ncp sin y a\ncp cos y b\ncp + a b c\ncp - a b d\ncp * X c P\ncp + P d P\n"
       "cp * P a P\ncp - P b P\ncp uamean P s\ncp + c s y",
       4},
  };
}

std::string checkShortLoop(const ShortLoop& loop, const Setup& setup) {
  const auto plan = parseProgram(fmt::format(R"(cp rand {0} {1} 1000 -1 1 1 1 uniform X
    cp rand {0} {1} 1000 1 2 0.1 2 uniform S
    cp rand {1} 1 1000 -1 1 1 3 uniform v
    cp rand {0} 1 1000 -1 1 1 4 uniform y
    cp assignvar 1.0 x
    for i from 1 to {2} do
    {3}
    end)",
                                             loop.rows, loop.cols, loop.trips, loop.body),
                                 "loop.plan");
  const Data expected = Machine(cpu()).run(*plan, {}, {"v", "x", "y"});
  Machine machine(withFusion(setup));
  const double tolerance = setup.options.precision == Precision::Double ? 1e-10 : 1e-3;
  for (const auto& [name, result] : machine.run(*plan, {}, {"v", "x", "y"})) {
    INFO(name);
    CHECK_THAT(difference(result, expected.at(name), tolerance), Catch::Equals(""));
  }
  return machine.explanation();
}

}  // namespace degree::core::testing
