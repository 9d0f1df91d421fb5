#include "tests/optimiser/indexed_rows.h"

#include <fmt/core.h>

#include "tests/catch.h"

namespace degree::core::testing {
namespace {

/// A plan that sets Y, and what its explanation must hold.
using ExplainedPlan = std::pair<std::string, std::string>;

void checkLikePlain(const Setup& setup, const Data& inputs, const ExplainedPlan& plan) {
  INFO(setup.name << "\n" << plan.first);
  Machine machine(withFusion(setup));
  const auto program = parseProgram(plan.first + "\ncp rmvar X c B A", "test.plan");
  const Data fused = machine.run(*program, inputs, {"Y"});
  const Data plain = Machine(cpu()).run(*program, inputs, {"Y"});
  const double tolerance = setup.options.precision == Precision::Single ? 1e-3 : 1e-10;
  CHECK_THAT(difference(fused.at("Y"), plain.at("Y"), tolerance), Catch::Matchers::Equals(""));
  CHECK_THAT(machine.explanation(), ContainsSubstring(plan.second));
}

}  // namespace

void checkIndexedRows(const Setup& setup, Index rows, Index cols) {
  INFO(rows << " x " << cols);
  const Data inputs = {{"X", randomEighths(rows, cols, 1, 1)},
                       {"c", randomEighths(rows, 1, 1, 2)},
                       {"B", randomEighths(5, cols, 1, 3)},
                       {"A", randomEighths(cols, cols, 1, 4)},
                       {"n", HostScalar(rows)},
                       {"m", HostScalar(cols)}};
  const std::string start = "cp + X 0 Y\ncp - n 1 n1\ncp - n 2 n2\ncp - m 1 m1\ncp - m 2 m2\nwhile false do\nend\n";
  const std::string stencil =
      "cp rightIndex Y 1 n2 2 m1 U\ncp rightIndex Y 3 n 3 m D\ncp - U D S\ncp sin S S\ncp leftIndex Y S 2 n1 2 m1 Y\n";
  // Labels from 1 to 7, of which two have no row.
  const std::string oneHot =
      "cp * c 8 k\ncp abs k k\ncp %% k 7 k\ncp + k 1 k\ncp rexpand target=k max=5 dir=cols cast=true ignore=false E\n";
  const std::string history =
      "cp * m 12 w\ncp rand n w 1000 1 1 1 1 uniform Y\ncp rand n 12 1000 2 2 1 1 uniform T\nfor i from 1 to 11 do\n"
      "cp sin X X\ncp uark+ X s\ncp * i m last\ncp - last m1 first\ncp leftIndex Y X 1 n first last Y\n"
      "cp leftIndex T s 1 n i i T\n";
  const std::vector<ExplainedPlan> plans = {
      {stencil, "- sin leftIndex"},
      {"for i from 1 to 12 do\n" + stencil + "end", "sin"},
      {"cp cpvar Y Z\ncp * c 2 d\ncp exp d d\ncp leftIndex Y d 1 n 2 2 Y\ncp - Y Z Y", "* exp leftIndex"},
      {"cp rightIndex X 2 n 1 m S\ncp cos S S\ncp leftIndex Y S 1 n1 1 m Y", "cos leftIndex"},
      {"cp rightIndex Y 1 n 1 1 d\ncp cos d d\ncp leftIndex Y d 1 n m m Y", "leftIndex"},
      {"cp sin X S\ncp r' Y T\ncp uack+ Y t\ncp leftIndex Y c 1 n 1 1 Y\ncp + Y t Y\ncp r' T T\ncp * Y T Y",
       "leftIndex"},
      {history + "end\ncp cbind Y T Y", "sin uark+ leftIndex leftIndex"},
      {history + "cp ba+* X A X\ncp / X m X\nend\ncp cbind Y T Y", "leftIndex leftIndex"},
      {"cp sin c a\ncp cos c b\ncp + a b b\ncp leftIndex Y a 1 n 1 1 Y\ncp leftIndex Y b 1 n 3 3 Y",
       "leftIndex leftIndex"},
      {"cp sin c a\ncp * X a S\ncp leftIndex Y a 1 n 1 1 Y\ncp cpvar Y Z\ncp + a 1 b\ncp leftIndex Y b 1 n 3 3 Y\ncp * "
       "Y Z Y",
       "leftIndex"},
      {"cp sin c a\ncp + a 1 b\ncp leftIndex Y a 1 n 2 2 Y\ncp leftIndex Y b 1 n 2 2 Y", "leftIndex"},
      {"cp assignvar 0 t\ncp cbind X X X X X W\nfor j from 5 to 1 do\ncp rightIndex B j j 1 m b\ncp cbind b b b b b "
       "b\ncp - W "
       "b D\n"
       "cp uarsqk+ D d\ncp leftIndex Y d 1 n j j Y\ncp uamax d e\ncp + t e t\nend\ncp * Y t Y",
       "several trips at a time"},
      {"cp exp X E\ncp rightIndex E n n 1 m r\ncp uacmax E t\ncp + r t Y", "exp rightIndex uacmax"},
      {"cp exp X E\ncp rightIndex E 7 40 2 m1 Y", "exp rightIndex"},
      {"cp exp c e\ncp rightIndex e 9 20 1 1 Y", "exp rightIndex"},
      {oneHot + "cp ba+* E B P\ncp * P X P\ncp uark+ P s\ncp - P s Y", "ba+* * uark+ -"},
      {oneHot + "cp sin X S\ncp ba+* E B P\ncp * S P P\ncp ba+* P A Y", "sin ba+* *"},
      {"cp log X L\ncp uarimax L a\ncp uarimin L b\ncp * a 1000 a\ncp + a b Y", "log uarimax"},
      {"cp * X 0 L\ncp / L L L\ncp uarimin L a\ncp round X R\ncp uarimax R b\ncp * a 1000 a\ncp + a b Y", "round"},
  };
  for (const auto& [plan, explained] : plans) checkLikePlain(setup, inputs, {start + plan, explained});
}

void checkWideProducts(const Setup& setup, Index cols, Index thin) {
  INFO(cols << " x " << thin);
  constexpr Index kRows = 34003;
  const Data inputs = {{"X", randomEighths(kRows, cols, 1, 1)},
                       {"B", randomEighths(thin, cols, 1, 2)},
                       {"A", randomEighths(kRows, thin, 1, 3)}};
  const std::string scores = "cp ba+* X B S 1 false true\ncp * S 0.01 S\ncp tanh S S\n";
  const std::vector<ExplainedPlan> plans = {
      {scores + "cp - S A S\ncp uack+ S t\ncp ba+* X S G 1 true false\ncp + G t Y", "ba+* * tanh - uack+ ba+*"},
      {scores + "cp ba+* S X G 1 true false\ncp uark+ S s\ncp uak+ G g\ncp * s g Y", "ba+* * tanh ba+* uark+"},
      {"cp ba+* A X Y 1 true false", ""},
  };
  for (const ExplainedPlan& plan : plans) checkLikePlain(setup, inputs, plan);
}

void checkFusedScans(const Setup& setup) {
  const Data inputs = {{"X", randomEighths(29, 40001, 1, 1)}};
  for (const std::string scan : {"ucumk+", "ucum*", "ucummin", "ucummax"}) {
    const std::string plan = fmt::format(
        "cp sin X S\ncp {} S S\ncp exp S S\ncp rightIndex S 29 29 1 40001 a\ncp uacmax S b\ncp uack+ S c\ncp rbind a b "
        "c Y",
        scan);
    checkLikePlain(setup, inputs, {plan, "sin " + scan + " exp rightIndex uacmax uack+"});
  }
}

}  // namespace degree::core::testing
