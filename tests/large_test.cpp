#include <fmt/core.h>

#include "tests/catch.h"
#include "tests/support/machine.h"

namespace degree::core::testing {
namespace {

/// Checks identities on an n x n matrix with 10 cells a row. A dense copy of it would not fit in any memory.
void checkHugeSparse(Setup setup, Index n) {
  setup.options.statistics = true;
  Machine machine(setup);
  const std::string plan = fmt::format(R"(
    cp rand {0} {0} 1000 1 2 {1} 1 uniform S
    cp uak+ S total
    cp != S 0 pattern
    cp uak+ pattern count
    cp r' S T
    cp + S T both
    cp * both 0.25 half
    cp uak+ half halfTotal
    cp uark+ both rowSums
    cp uack+ both colSums
    cp r' colSums colSums
    cp - rowSums colSums gap
    cp uasqk+ gap asymmetry
    cp ba+* S S square
    cp uak+ square squareTotal
    cp uack+ S left
    cp uark+ S right
    cp ba+* left right inner
    cp castdts inner innerTotal
    cp + right 1 divisors
    cp / S divisors scaled
    cp uark+ scaled shares
    cp uamax shares largestShare
    cp rightIndex S 1 {2} 1 {0} top
    cp rightIndex S {3} {0} 1 {2} lowerLeft
    cp rightIndex S {3} {0} {3} {0} lowerRight
    cp cbind lowerLeft lowerRight bottom
    cp rbind top bottom whole
    cp - whole S nothing
    cp uasqk+ nothing lost)",
                                       n, 10.0 / double(n), n / 3, n / 3 + 1);
  const Data results = machine.run(
      plan, {}, {"total", "count", "halfTotal", "asymmetry", "squareTotal", "innerTotal", "largestShare", "lost"});
  const auto number = [&](const char* name) { return std::get<double>(std::get<HostScalar>(results.at(name))); };
  CHECK(number("count") == Approx(10.0 * double(n)).epsilon(0.01));
  CHECK(number("total") == Approx(1.5 * number("count")).epsilon(0.01));
  CHECK(number("halfTotal") == Approx(number("total") / 2).epsilon(1e-12));
  CHECK(number("asymmetry") < 1e-15);
  CHECK(number("squareTotal") == Approx(number("innerTotal")).epsilon(1e-12));
  CHECK(number("largestShare") == Approx(0.98).margin(0.019));
  CHECK(number("lost") == 0);
  CHECK(machine.device.statistics().total.bytesToHost < 1000);
}

TEST_CASE("a huge sparse matrix stays sparse on the CPU", "[large]") { checkHugeSparse(discreteCpu(), 200000); }
TEST_CASE("a million by a million sparse matrix stays on the GPU", "[large][.gpu]") { checkHugeSparse(gpu(), 1000000); }

TEST_CASE("three billion cells are generated, scaled, transposed, multiplied and summed on the GPU",
          "[large][heavy][.gpu]") {
  // Past 2^31 cells, an index of 32 bits would wrap round to other rows, and so to other sums.
  const std::string plan = R"(
    cp rand 60000 50000 1000 0 1 1 1 uniform X
    cp seq 1 60000 1 v
    cp * X v X
    cp uak+ X total
    cp uark+ X rowSums
    cp r' X T
    cp rshape T 25000 120000 T
    cp rshape T 50000 60000 T
    cp rand 1 50000 1000 1 1 1 1 uniform ones
    cp ba+* ones T byProduct
    cp r' byProduct byProduct
    cp / byProduct rowSums ratios
    cp - ratios 1 ratios
    cp uasqk+ ratios mismatch
    cp / rowSums v means
    cp / means 50000 means
    cp uamin means least
    cp uamax means most)";
  for (const Setup& setup : {gpu(), withFusion(gpu())}) {
    Machine machine(setup);
    const Data results = machine.run(plan, {}, {"total", "mismatch", "least", "most"});
    const auto number = [&](const char* name) { return std::get<double>(std::get<HostScalar>(results.at(name))); };
    CHECK(number("total") == Approx(0.5 * 50000 * 60000.0 * 60001 / 2).epsilon(1e-4));
    CHECK(number("mismatch") < 1e-20);
    CHECK((number("least") > 0.49 && number("least") < 0.499 && number("most") > 0.501 && number("most") < 0.51));
    CHECK_THAT(machine.notices, Catch::Equals(""));
  }
}

TEST_CASE("the GPU's own Gram kernel agrees with the CPU, aligned or not", "[large][.gpu]") {
  Machine machine(withFusion(gpu()));
  for (const auto& [rows, cols] : {std::pair{50001, 250},
                                   {30011, 381},
                                   {8000, 1000},
                                   {140001, 33},
                                   {140003, 64},
                                   {140017, 70},
                                   {140000, 95},
                                   {140031, 101},
                                   {140000, 128}}) {
    INFO(rows << " x " << cols);
    const std::string plan = fmt::format(
        "cp rand {0} {1} 1000 -1 1 1 1 uniform X\ncp rand {0} 1 1000 -1 1 1 2 uniform w\ncp tsmm X G LEFT\n"
        "cp * X w A\ncp r' X T\ncp ba+* T A H\ncp rbind G H G",
        rows, cols);
    CHECK(difference(machine.run(plan, {}, {"G"}).at("G"), Machine(cpu()).run(plan, {}, {"G"}).at("G"), 1e-12).empty());
  }
}

TEST_CASE("the GPU's own products with a vector agree with the CPU", "[large][.gpu]") {
  for (const auto& [rows, cols] : {std::pair{16, 16}, {70001, 17}, {9001, 300}, {2050, 2048}, {2050, 2049}}) {
    INFO(rows << " x " << cols);
    const std::string plan = fmt::format(
        "cp rand {0} {1} 1000 -1 1 1 1 uniform X\ncp rand {1} 1 1000 -1 1 1 2 uniform v\ncp ba+* X v p\n"
        "cp ba+* X p q 1 true false\ncp ba+* p p s 1 true false\ncp rbind p q s Y",
        rows, cols);
    CHECK(difference(Machine(gpu()).run(plan, {}, {"Y"}).at("Y"), Machine(cpu()).run(plan, {}, {"Y"}).at("Y"), 1e-10)
              .empty());
  }
}

void checkManyObservations(const Setup& setup) {
  Machine machine(setup);
  // From many copies of the bins in shared memory to more bins than that holds.
  for (const int groups : {3, 700, 9000, 40000, 70000}) {
    const std::string start = fmt::format(
        "cp rand 150001 1 1000 0.01 {} 1 1 uniform g\ncp ceil g g\ncp rand 150001 1 1000 1 3 1 2 uniform w\n"
        "cp floor w w\ncp rand 150001 1 1000 -1 2 1 3 uniform v\ncp cbind v w M\n",
        groups + 2);
    const std::string grouping = fmt::format("cp groupedagg groups=g ngroups={} ", groups);
    for (const std::string& step :
         {fmt::format("cp ctable g 1 1 {} 1 Y", groups), fmt::format("cp ctable g w v {} 2 Y", groups),
          grouping + "target=M fn=variance Y", grouping + "target=v weights=w fn=mean Y",
          grouping + "target=v fn=count Y", grouping + "target=M fn=sum Y"}) {
      INFO(start << step);
      // A run that must repeat sorts its observations.
      Setup sorting = discreteCpu();
      sorting.options.deterministic = true;
      const Data expected = Machine(sorting).run(start + step, {}, {"Y"});
      CHECK_THAT(difference(machine.run(start + step, {}, {"Y"}).at("Y"), expected.at("Y"), 1e-10),
                 Catch::Matchers::Equals(""));
    }
  }
}

TEST_CASE("tables and groups of many rows are summed in bins", "[large]") { checkManyObservations(cpu()); }
TEST_CASE("they are summed in bins on the GPU", "[large][.gpu]") { checkManyObservations(gpu()); }

TEST_CASE("a long row vector reaches every row on the GPU", "[large][.gpu]") {
  CHECK(Machine(gpu()).number("cp seq 1 1100001 1 v\ncp r' v v\ncp seq 1 3 1 u\ncp * u v A\ncp uak+ A x") ==
        6 * 1100001.0 * 550001);
}

TEST_CASE("a large symmetric system is solved whether or not it is definite", "[large]") {
  Machine machine(discreteCpu());
  const auto solving = [](int rows, const char* sign) {
    return fmt::format(
        "cp rand {} 130 1000 -1 1 1 1 uniform X\ncp tsmm X G LEFT\ncp * G {} G\ncp rand 130 2 1000 1 2 1 2 uniform w\n"
        "cp ba+* G w b\ncp solve G b s\ncp - s w d\ncp uasqk+ d x",
        rows, sign);
  };
  CHECK(machine.number(solving(400, "1")) < 1e-20);
  CHECK(machine.number(solving(400, "-1")) < 1e-20);
}

TEST_CASE("dense work repeats bit for bit on the GPU, and sparse work when asked to", "[large][.gpu]") {
  const std::string plan = R"(
    cp rand 200000 100 1000 -1 1 1 1 uniform X
    cp rand 200000 100 1000 -1 1 0.1 2 uniform S
    cp rand 100 1 1000 -1 1 1 3 uniform v
    cp mmchain X v a XtXv
    cp mmchain S v b XtXv
    cp uacvar X c
    cp ba+* S X d 1 true false
    cp r' c c
    cp ba+* S S e 1 true false
    cp uarimax X labels
    cp groupedagg target=X groups=labels fn=mean ngroups=100 f
    cp cbind a b c d e f all)";
  Setup setup = gpu();
  setup.options.deterministic = true;
  Machine machine(setup);
  const Data first = machine.run(plan, {}, {"all"});
  for (int again = 0; again < 3; ++again)
    CHECK(difference(machine.run(plan, {}, {"all"}).at("all"), first.at("all"), 0).empty());
}

}  // namespace
}  // namespace degree::core::testing
