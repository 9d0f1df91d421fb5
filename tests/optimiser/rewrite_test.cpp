#include <fmt/core.h>

#include <regex>

#include "tests/optimiser/generated_cells.h"
#include "tests/optimiser/indexed_rows.h"
#include "tests/optimiser/outcome.h"

namespace degree::core::testing {
namespace {

// Labels from 1 to 24, of which those above 20 have no column.
const std::string kOneHot =
    "cp * y 12 k\ncp ceil k k\ncp + k 12 k\ncp rexpand target=k max=20 dir=cols cast=true ignore=false E\n";

void checkOneHotProducts(const Setup& setup) {
  for (const char* product :
       {"cp ba+* E W P", "cp r' E T\ncp ba+* T X P", "cp r' X T\ncp ba+* T E P", "cp ba+* E v P"}) {
    INFO(product);
    const Outcome outcome = optimise(kOneHot + product + "\ncp sin P P\ncp uak+ P x", setup);
    CHECK(outcome.statistics.opcodes.at("rexpand").count == 1);
    CHECK_THAT(outcome.explanation, !ContainsSubstring("sparse"));
  }
  // A row that nothing picks may hold anything, and other uses still get the matrix.
  optimise(
      "cp log v v\ncp > y 0 k\ncp + k 1 k\ncp leftIndex v 3 1 2 1 1 v\ncp ctableexpand 1 k 1 5000 20 E\n"
      "cp ba+* E v P\ncp uak+ P a\ncp uak+ E b\ncp + a b x",
      setup);
  Machine machine(withFusion(setup));
  CHECK_THAT(machine.error("cp seq 9 0 -1 k\ncp rexpand target=k max=9 dir=cols E\ncp rand 9 3 1000 0 1 1 1 uniform W\n"
                           "cp ba+* E W P\ncp uak+ P x\ncp print x"),
             ContainsSubstring(":2") && ContainsSubstring("count from 1, but one is 0"));
}

TEST_CASE("products with a one-hot matrix look rows up or sum them, and never build it", "[optimiser]") {
  checkOneHotProducts(discreteCpu());
}
TEST_CASE("so they do on the GPU", "[optimiser][.gpu]") { checkOneHotProducts(gpu()); }

void checkOneHotLoop(const Setup& setup) {
  const Outcome outcome =
      optimise("for i from 1 to 30 do\n" + kOneHot +
                   "cp ba+* E W P\ncp r' E T\ncp ba+* T P G\ncp +* W 1e-4 G W\ncp sin y y\nend\ncp uak+ W x",
               setup);
  CHECK_THAT(outcome.explanation, ContainsSubstring("on the device") && !ContainsSubstring("on the host"));
}

TEST_CASE("such products keep a loop on the device", "[optimiser]") { checkOneHotLoop(discreteCpu()); }
TEST_CASE("such products keep a loop on the GPU", "[optimiser][graph][.gpu]") { checkOneHotLoop(gpu()); }

TEST_CASE("look-ups, left indexing, slices of results and positions join a pass", "[optimiser]") {
  checkIndexedRows(discreteCpu(), 4100, 7);
  checkIndexedRows(discreteCpu(), 4099, 260);
}
TEST_CASE("they join a pass on the GPU, as do scans", "[optimiser][graph][.gpu]") {
  checkIndexedRows(gpu(), 4100, 24);
  checkIndexedRows(gpu(), 4099, 260);
  checkIndexedRows(gpu(Precision::Single), 4100, 7);
  checkFusedScans(gpu());
}

void checkGenerators(Setup setup) {
  checkDrawsInPass(setup, 70001, 1, 1000);
  checkDrawsInPass(setup, 40003, 7, 1000);
  checkDrawsInPass(setup, 1030, 1031, 1024);
  checkDrawsInPass(setup, 101, 3001, 33);
  checkSeveralGenerators(setup);
  setup.options.precision = Precision::Single;
  checkDrawsInPass(setup, 2100, 100, 1000);
}
TEST_CASE("a pass makes the sequences and random matrices that only it reads", "[optimiser]") {
  checkGenerators(discreteCpu());
}
TEST_CASE("a pass makes them on the GPU", "[optimiser][.gpu]") { checkGenerators(gpu()); }

TEST_CASE("a region that reads no matrix is planned once it has made a large one", "[optimiser]") {
  Setup setup = withFusion(cpu());
  setup.tuning.eagerFusion = false;
  const std::string plan = R"(cp assignvar 0 x
    for i from 1 to 3 do
      cp rand 5000 20 1000 0 1 1 i uniform R
      cp uak+ R s
      cp + x s x
    end)";
  Machine machine(setup);
  const auto program = parseProgram(plan, "test.plan");
  const double x = std::get<double>(std::get<HostScalar>(machine.run(*program, {}, {"x"}).at("x")));
  CHECK(x == Approx(Machine(cpu()).number(plan)));
  CHECK_THAT(machine.explanation(), ContainsSubstring("rand uak+"));
}

TEST_CASE("a random matrix is stored if something else reads it, or reads it whole", "[optimiser]") {
  const std::string draw = "cp rand 5000 20 1000 0 1 1 9 uniform R\n";
  CHECK_THAT(optimise(draw + "cp * R X A\ncp uak+ A a\ncp time now\ncp uak+ R x\ncp + x a x").explanation,
             ContainsSubstring("rand on line 6, alone"));
  CHECK_THAT(optimise(draw + "cp uak+ R a\ncp / R a A\ncp * A X A\ncp uak+ A x").explanation,
             ContainsSubstring("rand on line 6, alone"));
  CHECK_THAT(optimise("cp rand 20 1 1000 0 1 1 9 uniform r\ncp ba+* X r a\ncp uak+ a x").explanation,
             ContainsSubstring("rand on line 6, alone"));
}

TEST_CASE("warps share the products of a matrix that is too wide for one", "[optimiser][.gpu]") {
  for (const auto& [cols, thin] : {std::pair{259, 11}, {400, 8}, {784, 10}, {128, 32}, {130, 40}})
    checkWideProducts(gpu(), cols, thin);
  checkWideProducts(gpu(Precision::Single), 300, 20);
}

TEST_CASE("left indexing in a pass is in place, and a stencil swaps two matrices", "[optimiser]") {
  const auto repeating = [](const char* trip) {
    return fmt::format("cp rand 5000 2000 1000 0 1 1 9 uniform H\nfor i from 1 to 20 do\n{}\nend\ncp uak+ H x", trip);
  };
  for (const Setup& setup : {cpu(), discreteCpu()}) {
    const Outcome column = optimise(repeating("cp sin X X\ncp uark+ X s\ncp leftIndex H s 1 5000 i i H"), setup);
    CHECK_THAT(column.explanation, ContainsSubstring("uark+ leftIndex"));
    // A loop on the device works on a copy, so that the host can start over.
    CHECK(column.statistics.peakBytes < (setup.name == cpu().name ? 90e6 : 180e6));
    const Outcome stencil =
        optimise(repeating("cp rightIndex H 1 4999 1 2000 U\ncp * U 0.9 U\ncp leftIndex H U 2 5000 1 2000 H"), setup);
    CHECK_THAT(stencil.explanation, ContainsSubstring("rightIndex * leftIndex"));
    CHECK(stencil.statistics.peakBytes < 170e6);
  }
}

TEST_CASE("differences of all pairs in several coordinates are not stored", "[optimiser]") {
  std::string plan;
  for (const int axis : {1, 2, 3})
    plan += fmt::format("cp rightIndex X 1 5000 {0} {0} a\ncp r' a b\ncp - a b D{0}\n", axis);
  for (const Setup& setup : {cpu(), discreteCpu()}) {
    const Outcome outcome = optimise(plan + "cp * D1 D2 P\ncp max P D3 P\ncp uark+ P s\ncp uasqk+ s x", setup);
    CHECK(outcome.statistics.peakBytes < 5000 * 5000 * 8 / 4);
  }
}

TEST_CASE("a large pass waits for the cheap one whose result it reads whole", "[optimiser]") {
  const Outcome outcome = optimise(
      "cp rand 15000 300 1000 0 1 1 9 uniform A\ncp rand 20 300 1000 0 1 1 8 uniform C\nwhile false do\nend\n"
      "cp ba+* A C D 1 false true\ncp uarsqk+ C n\ncp r' n n\ncp - D n D\ncp uamax D x");
  CHECK_THAT(outcome.explanation, ContainsSubstring("ba+* - uamax"));
}

TEST_CASE("columns that are read again and again come from a transposed copy, until the matrix changes",
          "[optimiser]") {
  Setup setup = cpu();
  setup.options.statistics = true;
  Machine machine(setup);
  const double total = machine.number(
      "cp seq 0 359999 1 A\ncp rshape A 40000 9 2 true A\ncp assignvar 0 x\nfor round from 1 to 2 do\n"
      "for j from 1 to 9 do\ncp rightIndex A 1 40000 j j a\ncp uamax a m\ncp * m j m\ncp + x m x\nend\n"
      "cp leftIndex A 1000000 7 7 9 9 A\nend");
  // The greatest cell of column j is 359990 + j, until that of the last becomes a million.
  CHECK(total == 2 * (45 * 359990.0 + 285) + 9 * (1000000 - 359999));
  CHECK(machine.device.statistics().steps.at("rightIndex").at("transpose").count == 2);
}

void checkLeadingRows(const Setup& setup) {
  // Few distinct keys, so that ties decide, and some NaN. The last group of rows is not full.
  const std::string start =
      "cp rand 40003 3 1000 -3 400 1 5 uniform R\ncp round R A\ncp sqrt A A\nwhile false do\nend\n";
  for (const char* order : {"1 false false", "2 true false", "3 true true", "1 false true"}) {
    for (const char* bounds : {"1 1 1 1", "1 150 1 1", "7 20 1 1"}) {
      INFO(order << ", " << bounds);
      const auto plan = parseProgram(
          start + fmt::format("cp rsort A {} S\ncp rightIndex S {} T\ncp rmvar A S", order, bounds), "test.plan");
      const Setup plain = cpu(setup.options.precision);
      Machine machine(withFusion(setup));
      CHECK_THAT(difference(machine.run(*plan, {}, {"T"}).at("T"), Machine(plain).run(*plan, {}, {"T"}).at("T"), 1e-6),
                 Catch::Equals(""));
      CHECK_THAT(machine.explanation(true), ContainsSubstring("Leading"));
      CHECK_THAT(machine.explanation(), ContainsSubstring("1 unused"));
    }
  }
}

TEST_CASE("the first rows of an order are found without sorting the rest", "[optimiser]") {
  checkLeadingRows(cpu());
  checkLeadingRows(cpu(Precision::Single));
}
TEST_CASE("they are found so on the GPU", "[optimiser][.gpu]") {
  checkLeadingRows(gpu());
  checkLeadingRows(gpu(Precision::Single));
}

void checkRecomputing(const Setup& setup) {
  const std::string centre =
      "cp rand 9001 31 1000 -1 3 1 9 uniform A\nwhile false do\nend\ncp uacmean A m\ncp - A m C\ncp uacsqk+ C s\n"
      "cp / C s Z\n";
  CHECK_THAT(optimise(centre + "cp tak+* Z A 1 x\ncp rmvar C Z", setup).explanation,
             ContainsSubstring("rows: - uacsqk+") && ContainsSubstring("rows: - / tak+*"));
  // Here the library needs it stored.
  CHECK_THAT(optimise(centre + "cp rev C R\ncp tak+* Z R 1 x\ncp rmvar C Z R", setup).explanation,
             !ContainsSubstring("rows: - /"));
}

TEST_CASE("a centred matrix is computed twice, and never stored", "[optimiser]") { checkRecomputing(cpu()); }
TEST_CASE("it is computed twice on the GPU too", "[optimiser][.gpu]") { checkRecomputing(gpu()); }

TEST_CASE("a chain of products is ordered by its sizes", "[optimiser]") {
  const std::string thin = "cp rightIndex X 1 3000 1 20 A\ncp r' A T\ncp rightIndex y 1 3000 1 1 u\n";
  for (const char* chain : {"cp ba+* A T K\ncp ba+* K u z", "cp r' u u\ncp ba+* A T K\ncp ba+* u K z",
                            "cp ba+* A T K\ncp r' K K\ncp ba+* K A z"}) {
    INFO(chain);
    CHECK(optimise(thin + chain + "\ncp uasqk+ z x").statistics.peakBytes < 3000 * 3000 * 8 / 2);
  }
  const Outcome inOrder = optimise("cp tsmm X G LEFT\ncp ba+* G v z\ncp uasqk+ z x");
  CHECK_THAT(inOrder.explanation, ContainsSubstring("tsmm"));
}

void checkPowers(const Setup& setup) {
  const std::vector<double> bases = {0, -0.0, 1, -1, 4, 0.3, -2.5, 1e300, 1e-300, INFINITY, -INFINITY, NAN};
  HostMatrix cells = dense(6000, std::ssize(bases), {});
  for (int row = 0; row < 6000; ++row) cells.values.insert(cells.values.end(), bases.begin(), bases.end());
  Machine machine(withFusion(setup));
  for (int halves = -9; halves <= 9; ++halves) {
    INFO(halves << " halves");
    // The reciprocal shows the sign of a zero.
    const auto plan = parseProgram("cp ^ X " + std::to_string(halves / 2.0) + " P\ncp / 1 P R", "plan");
    const Data expected = Machine(cpu()).run(*plan, {{"X", cells}}, {"P", "R"});
    for (const auto& [name, actual] : machine.run(*plan, {{"X", cells}}, {"P", "R"})) {
      const std::vector<double>& wanted = std::get<HostMatrix>(expected.at(name)).values;
      for (size_t at = 0; at < bases.size(); ++at) {
        const double value = std::get<HostMatrix>(actual).values[at];
        INFO(name << " of " << bases[at] << " is " << value << ", not " << wanted[at]);
        CHECK((std::isnan(wanted[at]) ? std::isnan(value) : Catch::WithinULP(wanted[at], 4).match(value)));
      }
    }
    if (halves == -3) CHECK_THAT(machine.explanation(), ContainsSubstring("one pass over 6000 rows"));
  }
}

TEST_CASE("small whole and half powers are products and roots, with a power's special values", "[optimiser]") {
  checkPowers(cpu());
}
TEST_CASE("so are powers on the GPU", "[optimiser][.gpu]") { checkPowers(gpu()); }

void checkSelectedQuantiles(Setup setup) {
  setup.options.statistics = true;
  // Each makes V from U, which is uniform between -1 and 1.
  const std::vector<std::string> columns = {"cp cpvar U V",
                                            "cp * U 3 V\ncp round V V",
                                            "cp * U 0 V\ncp + V 7 V",
                                            "cp * U 80 V\ncp exp V V",
                                            "cp * U 1e-5 V\ncp - V 1 V",
                                            "cp log U V",
                                            "cp round U V\ncp / U V V"};
  const std::string picks =
      "\ncp qsort V S\ncp qpick S p a VALUEPICK\ncp qpick S b MEDIAN\ncp - 1 p q\ncp qpick S q c VALUEPICK\n"
      "cp print a\ncp print b\ncp print c";
  for (const std::string& column : columns) {
    for (const char* start : {"cp assignvar 0 p\ncp rand 70001", "cp assignvar 0.013 p\ncp rand 150000"}) {
      const std::string plan = fmt::format("{} 1 1000 -1 1 1 5 uniform U\n{}{}", start, column, picks);
      INFO(plan);
      Machine fused(withFusion(setup));
      Machine plain(setup);
      for (Machine* machine : {&fused, &plain}) machine->run(*parseProgram(plan, "test.plan"), {}, {});
      // A sort leaves the two zeros in their order.
      const auto unsign = [](const std::string& text) {
        return std::regex_replace(text, std::regex("-0\\.0\n"), "0.0\n");
      };
      CHECK(unsign(fused.printed) == unsign(plain.printed));
      CHECK_THAT(fused.explanation(), !ContainsSubstring("qsort"));
    }
  }
  CHECK_THAT(Machine(withFusion(setup)).error("cp seq 1 70000 1 V\ncp qsort V S\ncp qpick S 2 a VALUEPICK\ncp print a"),
             ContainsSubstring(":3") && ContainsSubstring("from 0 to 1, but one is 2"));
}

TEST_CASE("a few quantiles of a long column are selected, with no sort", "[optimiser]") {
  checkSelectedQuantiles(discreteCpu());
  checkSelectedQuantiles(cpu(Precision::Single));
}
TEST_CASE("they are selected on the GPU", "[optimiser][.gpu]") {
  checkSelectedQuantiles(gpu());
  checkSelectedQuantiles(gpu(Precision::Single));
}

void checkSelectionInLoop(const Setup& setup) {
  const Outcome outcome = optimise(
      "cp rand 70000 1 1000 0 1 1 9 uniform V\nfor i from 1 to 30 do\ncp qsort V S\ncp qpick S 0.7 x VALUEPICK\n"
      "cp - V x V\ncp sin V V\nend",
      setup);
  CHECK_THAT(outcome.explanation, ContainsSubstring("on the device") && !ContainsSubstring("qsort"));
}

TEST_CASE("a loop on the device selects quantiles", "[optimiser]") { checkSelectionInLoop(discreteCpu()); }
TEST_CASE("a graph selects quantiles", "[optimiser][graph][.gpu]") { checkSelectionInLoop(gpu()); }

TEST_CASE("many quantiles, and those that a loop asks of one column, share a sort", "[optimiser]") {
  const std::string start = "cp rand 70000 1 1000 0 1 1 9 uniform V\ncp assignvar 0 x\n";
  const std::string pick = "cp qsort V S\ncp qpick S p q VALUEPICK\ncp + x q x\n";
  std::string many = start;
  for (const char* p : {"0.1", "0.2", "0.3", "0.4"}) many += fmt::format("cp assignvar {} p\n{}", p, pick);
  for (const std::string& plan : {many, fmt::format("{}for i from 1 to 20 do\ncp / i 20 p\n{}end", start, pick)})
    CHECK_THAT(optimise(plan).explanation, ContainsSubstring("qsort"));
}

void checkSparseSteps(const Setup& setup) {
  const std::string start = "cp rand 5000 1000 1000 1 2 0.002 7 uniform R\nwhile false do\nend\n";
  for (const char* steps : {"cp != R 0 M\ncp + R 1 A\ncp log A A\ncp * M A Y", "cp == R 0 Y",
                            "cp * R -2 A\ncp exp A A\ncp + A 3 Y", "cp r' R T\ncp cos T A\ncp * A T Y"}) {
    INFO(steps);
    CHECK(optimise(start + steps + "\ncp uak+ Y x", setup).statistics.peakBytes < 5000 * 1000 * 8 / 4);
  }
  for (const std::string aggregate : {"uarmax", "uarmin", "uark+", "uarsqk+"}) {
    const Outcome outcome = optimise("cp r' v u\ncp * S u P\ncp " + aggregate + " P m\ncp uasqk+ m x", setup);
    CHECK(!outcome.statistics.opcodes.contains("*"));
    // Some rows store every cell, and so have no zero.
    const Outcome inPass = optimise(
        "cp rand 4990 60 1000 1 2 0.3 7 uniform A\ncp rand 10 60 1000 1 2 1 8 uniform B\ncp rbind A B R\n"
        "cp rand 1 60 1000 1 2 1 9 uniform u\nwhile false do\nend\ncp * R u P\ncp " +
            aggregate + " P m\ncp uasqk+ m x",
        setup);
    CHECK_THAT(inPass.explanation, ContainsSubstring("rows: " + aggregate + " uasqk+"));
  }
  for (const int width : {2, 20, 67}) {
    const Outcome outcome =
        optimise(fmt::format("cp rand 5000 900 1000 1 2 0.03 7 uniform R\ncp rand {} 900 1000 -1 1 1 8 uniform B\n"
                             "while false do\nend\ncp r' B B\ncp ba+* R B P\ncp * P y P\ncp uasqk+ P x",
                             width),
                 setup);
    CHECK_THAT(outcome.explanation, ContainsSubstring("one pass over the stored cells: ba+*"));
  }
  // Here the zeros matter.
  optimise("cp - S 1 A\ncp * A A A\ncp - A 1 A\ncp / S A Q\ncp isnan Q Q\ncp uak+ Q x", setup);
}

TEST_CASE("steps that would fill a sparse matrix's zeros run over its stored cells", "[optimiser]") {
  checkSparseSteps(discreteCpu());
}
TEST_CASE("they run over them on the GPU", "[optimiser][.gpu]") { checkSparseSteps(gpu()); }

}  // namespace
}  // namespace degree::core::testing
