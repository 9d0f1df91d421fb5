#include "tests/optimiser/wide_rows.h"

#include <fmt/core.h>

#include "tests/catch.h"

namespace degree::core::testing {

namespace {

/// Each case is a plan that sets Y, and the instructions that one pass must hold.
void checkPasses(const Setup& setup, const Data& inputs,
                 const std::vector<std::pair<std::string, std::string>>& cases) {
  const bool isSingle = setup.options.precision == Precision::Single;
  for (const auto& [plan, pass] : cases) {
    INFO(plan);
    Machine machine(withFusion(setup));
    std::string removal = "\ncp rmvar";
    for (const auto& input : inputs) removal += " " + input.first;
    const auto program = parseProgram(plan + removal, "test.plan");
    const Data fused = machine.run(*program, inputs, {"Y"});
    const Data plain = Machine(cpu()).run(*program, inputs, {"Y"});
    CHECK_THAT(difference(fused.at("Y"), plain.at("Y"), isSingle ? 1e-3 : 1e-10), Catch::Matchers::Equals(""));
    CHECK_THAT(machine.explanation(), ContainsSubstring(pass));
  }
}

}  // namespace

void checkWideRows(const Setup& setup, Index cols) {
  constexpr Index kRows = 301;
  const Data inputs = {{"X", randomEighths(kRows, cols, 1, 1)},
                       {"c", randomEighths(kRows, 1, 1, 2)},
                       {"r", randomEighths(1, cols, 1, 3)}};
  const std::string softmax = "cp uarmax X m\ncp - X m E\ncp exp E E\ncp uark+ E s\ncp / E s Y\n";
  const std::vector<std::pair<std::string, std::string>> cases = {
      {softmax, "uarmax - exp uark+ /"},
      {"cp - c r D\ncp abs D A\ncp * A r B\ncp uark+ B a\ncp uarmin A b\ncp + a b Y", "uark+ uarmin +"},
      {"cp r' r v\ncp ba+* X v p\ncp * X p P\ncp uasqk+ P a\ncp uamax p b\ncp + a b Y", "ba+* * uasqk+ uamax"},
      {"cp sin X S\ncp cos X C\ncp uarsqk+ S a\ncp + C a T\ncp uarmax T b\ncp * S b S\ncp +* S 2 C Y", "uarmax * +*"},
      {fmt::format("cp rightIndex X 2 {0} 2 {1} W\ncp uark+ W s\ncp - W s Y", kRows, cols), "rightIndex uark+ -"},
      {"for i from 1 to 9 do\n" + softmax + "cp * Y 40 X\nend\ncp cpvar X Y", "uarmax - exp uark+ / *"},
      {"cp cpvar c Y\nfor i from 1 to 9 do\ncp * X c P\ncp uarmax P m\ncp + Y m Y\ncp + c 1 c\nend", "* uarmax +"},
  };
  INFO(setup.name << ", " << cols << " columns");
  checkPasses(setup, inputs, cases);
}

void checkTiledProducts(const Setup& setup, Index rows, Index cols, Index depth) {
  INFO(setup.name << ", " << rows << " x " << depth << " x " << cols);
  const Data inputs = {{"X", randomEighths(rows, cols, 1, 1)},  {"c", randomEighths(rows, 1, 1, 2)},
                       {"r", randomEighths(1, cols, 1, 3)},     {"Q", randomEighths(rows, depth, 1, 4)},
                       {"K", randomEighths(cols, depth, 1, 5)}, {"T", randomEighths(depth, cols, 1, 6)}};
  const std::string attention =
      "cp ba+* Q K S 1 false true\ncp / S 16 S\ncp + S X S\ncp uarmax S m\ncp - S m E\ncp exp E E\ncp uark+ E s\n"
      "cp / E s P\ncp ba+* P K Y";
  checkPasses(
      setup, inputs,
      {{attention, "ba+* / + uarmax"},
       {attention, "- exp uark+ ba+*"},
       {"cp ba+* Q T D\ncp * c 2 e\ncp + D e D\ncp + D r D\ncp uarmin D a\ncp uasqk+ D b\ncp +* a b e Y",
        "+ + uarmin uasqk+"},
       {"cp ba+* Q T D\ncp sin D D\ncp r' r v\ncp ba+* D v Y", "ba+* sin ba+*"},
       {"cp ba+* Q T D\ncp <= D c Y", "ba+* <="},
       {"cp - c r D\ncp cos D D\ncp ba+* D T Y 1 false true", "- cos ba+*"},
       {"cp cpvar X Y\nfor i from 1 to 9 do\ncp ba+* Q K S 1 false true\ncp / S 8 S\ncp + S Y Y\ncp * Q 0.5 Q\nend",
        "ba+* / +"}});
}

}  // namespace degree::core::testing
