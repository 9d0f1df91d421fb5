#include <fmt/core.h>

#include <fstream>
#include <thread>

#include "context/device/code_cache.h"
#include "tests/catch.h"
#include "tests/optimiser/outcome.h"
#include "tests/optimiser/random_plan.h"
#include "tests/optimiser/wide_rows.h"
#include "tests/support/scratch_folder.h"

namespace degree::core::testing {
namespace {

void checkRandomPlans(const Setup& setup, unsigned count, unsigned threads = 1,
                      RandomPlan (*make)(unsigned) = makeRandomPlan) {
  INFO(setup.name);
  const std::vector<std::string> faults = compareRandomPlans(setup, count, threads, make);
  for (const std::string& fault : faults) FAIL_CHECK(fault);
  CHECK(faults.empty());
}

TEST_CASE("random plans give the same answers fused on the CPU", "[optimiser]") {
  checkRandomPlans(withFusion(cpu()), 60);
  checkRandomPlans(withFusion(withWideIndexes(discreteCpu())), 60);
  checkRandomPlans(withFusion(cpu(Precision::Single)), 20);
  checkRandomPlans(withMemory(withFusion(discreteCpu()), 300000), 60);
}

TEST_CASE("random plans give the same answers fused on the GPU", "[optimiser][.gpu]") {
  // Each thread has a runtime, and so a compiler, of its own.
  const unsigned threads = std::clamp(std::thread::hardware_concurrency(), 1U, 12U);
  const bool checked = isUnderSanitizer();
  checkRandomPlans(withFusion(gpu()), checked ? 40 : 96, checked ? 1 : threads);
  checkRandomPlans(withFusion(withWideIndexes(gpu(Precision::Single))), checked ? 8 : 24, checked ? 1 : threads);
}

TEST_CASE("random plans give the same answers in the layouts of lesser cards", "[optimiser][.gpu]") {
  const unsigned threads = isUnderSanitizer() ? 1 : std::clamp(std::thread::hardware_concurrency(), 1U, 12U);
  for (const Setup& setup : lesserGpus()) checkRandomPlans(withFusion(setup), isUnderSanitizer() ? 8 : 48, threads);
}

TEST_CASE("random programs give the same answers through their IR", "[optimiser]") {
  const char* count = std::getenv("DEGREE_TEST_PROGRAMS");
  checkRandomPlans(withFusion(discreteCpu()), count != nullptr ? std::stoi(count) : 150, 1, makeRandomProgram);
  checkRandomPlans(withFusion(cpu()), 40, 1, makeRandomProgram);
  checkRandomPlans(withoutGraphs(withFusion(discreteCpu())), 60, 1, makeRandomProgram);
  checkRandomPlans(withMemory(withFusion(discreteCpu()), 200000), 40, 1, makeRandomProgram);
}

TEST_CASE("random programs give the same answers on the GPU", "[optimiser][.gpu]") {
  const unsigned threads = isUnderSanitizer() ? 1 : std::clamp(std::thread::hardware_concurrency(), 1U, 12U);
  checkRandomPlans(withFusion(gpu()), isUnderSanitizer() ? 12 : 144, threads, makeRandomProgram);
}

void checkAggregatesAtEverySize(const Setup& setup) {
  for (const Index rows : {4, 600, 70000}) {
    INFO(setup.name << ", " << rows << " rows");
    HostMatrix cells = dense(rows, 3, {});
    for (Index row = 0; row < rows; ++row) cells.values.insert(cells.values.end(), {0x1p127, (row % 2) * 0x1p64, 0});
    HostMatrix gaps = dense(rows, 3, std::vector<double>(rows * 3));
    gaps.values[0] = gaps.values[5] = NAN;
    gaps.values[7] = 2;
    for (const HostMatrix& stored : {gaps, toSparse(gaps)}) {
      const Data results =
          Machine(withFusion(setup))
              .run("cp abs A B\ncp uacmean B means\ncp uacvar B variances\ncp != G 0 N\ncp uack+ N counts",
                   {{"A", cells}, {"G", stored}}, {"means", "variances", "counts"});
      const double variance = 0x1p126 * double(rows) / double(rows - 1);
      CHECK_THAT(difference(results.at("means"), dense(1, 3, {0x1p127, 0x1p63, 0}), 1e-6), Catch::Equals(""));
      CHECK_THAT(difference(results.at("variances"), dense(1, 3, {0, variance, 0}), 1e-6), Catch::Equals(""));
      CHECK_THAT(difference(results.at("counts"), dense(1, 3, {1, 1, 1}), 0), Catch::Equals(""));
    }
  }
}

TEST_CASE("fused means and variances do not overflow before plain ones, and NaN is not zero", "[optimiser]") {
  for (const Precision precision : {Precision::Double, Precision::Single}) checkAggregatesAtEverySize(cpu(precision));
}
TEST_CASE("so it is for fused aggregates on the GPU", "[optimiser][.gpu]") {
  for (const Precision precision : {Precision::Double, Precision::Single}) checkAggregatesAtEverySize(gpu(precision));
}

TEST_CASE("a tall matrix is read once for products, row steps and aggregates", "[optimiser]") {
  const Outcome outcome =
      optimise("cp ba+* X W Z\ncp softmax Z P\ncp r' X T\ncp ba+* T P G\ncp uack+ P n\ncp / G n G\ncp uak+ G x");
  CHECK_THAT(outcome.explanation, ContainsSubstring("one pass over 5000 rows: ba+* softmax ba+* uack+\n"));
  CHECK_THAT(outcome.explanation, ContainsSubstring("one kernel of small values: / uak+\n"));
}

TEST_CASE("products that give or take very long rows go through them in tiles", "[optimiser][.gpu]") {
  checkTiledProducts(gpu(), 700, 7001, 20);
  if (isUnderSanitizer()) return;
  checkTiledProducts(gpu(), 2051, 2080, 64);
  checkTiledProducts(gpu(), 25300, 2049, 3);
}

TEST_CASE("rows that are too long for registers are folded in one pass", "[optimiser][.gpu]") {
  // What a row's sweeps share takes little of shared memory, much of it, and more than there is.
  for (const Index cols : {2050, 9001, 30000}) {
    if (cols < 10000 || !isUnderSanitizer()) checkWideRows(withoutGraphs(gpu()), cols);
  }
  checkWideRows(withoutGraphs(gpu(Precision::Single)), 4097);
  if (!isUnderSanitizer()) checkWideRows(gpu(), 2050);
}

TEST_CASE("a cell-wise pass overwrites an operand that nothing else needs", "[optimiser]") {
  const auto copiesHeld = [](const std::string& ending) {
    const Outcome outcome = optimise(
        "cp rand 5000 400 1000 0 1 1 1 uniform A\ncp * A y B\ncp exp B B\n"
        "while false do\nend\ncp rightIndex B 7 7 9 9 b\ncp castdts b x\n" +
        ending);
    return outcome.statistics.peakBytes / (5000 * 400 * 8);
  };
  CHECK(copiesHeld("") == 1);
  CHECK(copiesHeld("while false do\nend\ncp uak+ A a\ncp + x a x") == 2);
}

TEST_CASE("on the CPU any pass does so, once it has read the operand", "[optimiser]") {
  const auto copiesHeld = [](const std::string& between) {
    const Outcome outcome = optimise("cp rand 5000 400 1000 0 1 1 1 uniform A\nwhile false do\nend\ncp * A y B\n" +
                                         between + "\nwhile false do\nend\ncp uasqk+ B b\ncp + x b x",
                                     cpu());
    return outcome.statistics.peakBytes / (5000 * 400 * 8);
  };
  CHECK(copiesHeld("cp uark+ B r\ncp uamax r x") == 1);
  CHECK(copiesHeld("cp - B A D\ncp uamax D x") == 2);
}

TEST_CASE("shifted slices of a matrix are read in the pass that adds them", "[optimiser]") {
  const Outcome outcome = optimise(
      "cp rightIndex X 1 4998 1 18 A\ncp rightIndex X 3 5000 1 18 B\ncp rightIndex X 2 4999 3 20 C\n"
      "cp + A B T\ncp * C 2 C\ncp - T C T\ncp uasqk+ T x");
  CHECK_THAT(outcome.explanation,
             ContainsSubstring("one pass over 4998 rows: rightIndex rightIndex + rightIndex * - uasqk+"));
}

TEST_CASE("a new opcode is fused, streamed and kept in a device loop, with only a row and a formula", "[optimiser]") {
  const auto table = std::make_shared<OpcodeTable>(*standardOpcodes());
  table->add("unitRows", "A out", "Each row over its length.", composing(1, 1, [](Composer& c, Terms& in) {
               const Term squares = c.reduce(Aggregate::SumOfSquares, Along::Row, in[0]);
               return c.map(CellOp::Divide, in[0], c.map(CellOp::Sqrt, squares));
             }));
  const auto plan =
      parseProgram("for i from 1 to 9 do\ncp + A 5 A\ncp unitRows A A\nend\ncp uasqk+ A x", "plan", table);
  const auto explanation = [&](const Setup& setup) {
    Machine machine(setup);
    const Data results = machine.run(*plan, {{"A", randomEighths(5000, 8, 1, 1)}}, {"x"});
    CHECK_THAT(difference(results.at("x"), HostScalar(5000.0), 1e-12), Catch::Equals(""));
    return machine.explanation();
  };
  CHECK_THAT(explanation(withFusion(discreteCpu())),
             ContainsSubstring("on the device") && ContainsSubstring("one pass over 5000 rows: + unitRows"));
  // A is larger than this memory.
  CHECK_THAT(explanation(withMemory(withFusion(discreteCpu()), 200000)),
             !ContainsSubstring("on the device") && ContainsSubstring("one pass over 5000 rows: + unitRows"));
  CHECK(explanation(withMemory(discreteCpu(), 200000)).empty());
}

TEST_CASE("an error in an inlined function has its calls, as in the interpreter", "[optimiser]") {
  const auto plan = parseProgram(R"(function inner (A) -> (B)
      cp abs A T
      cp ba+* T A B
    end
    function outer (A) -> (B)
      cp fcall .defaultNS inner true 1 1 A=A B
    end
    cp fcall .defaultNS outer true 1 1 A=X Y)",
                                 "plan");
  for (const Setup& setup : {cpu(), withFusion(cpu())}) {
    std::vector<int> lines;
    try {
      Machine(setup).run(*plan, {{"X", randomEighths(7, 5, 1, 1)}}, {});
    } catch (const RunError& error) {
      lines = {error.location().line};
      for (const Location& call : error.calls()) lines.push_back(call.line);
    }
    CHECK(lines == std::vector{3, 6, 8});
  }
}

TEST_CASE("a sparse matrix's residual may be multiplied by itself", "[optimiser]") {
  const std::string residual =
      "cp rand 1000 200 1000 1 2 0.35 1 uniform R\ncp rand 1000 4 1000 1 2 1 2 uniform U\n"
      "cp rightIndex U 1 200 1 4 V\ncp ba+* U V P 1 false true\ncp - R P E\n";
  CHECK(Machine(withFusion(cpu())).number(residual + "cp * E E F\ncp uak+ F x") ==
        Approx(Machine(cpu()).number(residual + "cp uasqk+ E x")).epsilon(1e-12));
}

TEST_CASE("a low-rank product is computed only at a sparse matrix's cells", "[optimiser]") {
  const Outcome outcome = optimise(
      "cp rand 5000 4 1000 1 2 1 6 uniform U\ncp r' W V\ncp ba+* U V P\ncp + P 1 P\ncp / S P P\ncp r' P P\ncp ba+* P U "
      "G\ncp uak+ G x");
  CHECK_THAT(outcome.explanation, ContainsSubstring("one pass over the stored cells"));
  CHECK_THAT(outcome.explanation, !ContainsSubstring("5000 rows"));
}

TEST_CASE("a sparse matrix may have rows of any length in such a pass", "[optimiser][.gpu]") {
  // Its first 40 rows have about 2700 cells, and the others 27.
  const std::string uneven =
      "cp seq 1 203 1 i\ncp rand 40 9000 1000 1 2 0.3 6 uniform A\ncp rand 163 9000 1000 1 2 0.003 9 uniform B\n"
      "cp rbind A B R\ncp rand 203 21 1000 1 2 1 7 uniform U\ncp rand 9000 21 1000 1 2 1 8 uniform V\n"
      "while false do\nend\ncp ba+* U V P 1 false true\ncp * R P Q\n";
  for (const char* use : {"cp ba+* Q V G\ncp * G i G\ncp uasqk+ G x", "cp uasqk+ Q x"})
    CHECK_THAT(optimise(uneven + use, gpu()).explanation, ContainsSubstring("one pass over the stored cells"));
}

TEST_CASE("unused and repeated work is left out, and an output is not", "[optimiser]") {
  const Outcome outcome = optimise("cp tsmm X unused RIGHT\ncp uak+ X a\ncp uak+ X b\ncp + a b x\ncp rmvar x");
  CHECK_THAT(outcome.explanation, ContainsSubstring("left out: 1 unused, 1 repeated"));
  CHECK(!outcome.statistics.opcodes.contains("tsmm"));
}

void checkUpdates(const Setup& setup) {
  HostMatrix infinite = randomEighths(70, 90, 1, 2);
  infinite.values[5] = INFINITY;
  const Data inputs = {{"W", randomEighths(90, 90, 1, 1)}, {"A", randomEighths(70, 90, 1, 3)}, {"B", infinite}};
  const std::string product = "cp ba+* A B P 1 true false\n";
  for (const std::string& update :
       {product + "cp -* W 0.25 P W", product + "cp + W P W", product + "cp - W P W", product + "cp +* W 0 P W",
        product + "cp +* W 1e300 P W", std::string("cp ba+* W kept P\ncp - W P W"), product + "cp -* kept 2 P W"}) {
    INFO(update);
    // W shares its cells with `kept` on the first trip, and has its own on the second. `print` keeps the loop here.
    const auto plan = parseProgram(
        "cp abs W W\ncp cpvar W kept\nfor i from 1 to 2 do\n" + update + "\ncp print i\nend\ncp nrow A n\ncp nrow B n",
        "plan");
    const Data expected = Machine(cpu()).run(*plan, inputs, {"W", "kept"});
    Machine machine(withFusion(setup));
    for (const auto& [name, actual] : machine.run(*plan, inputs, {"W", "kept"}))
      CHECK_THAT(difference(actual, expected.at(name), 1e-12), Catch::Equals(""));
    if (update.find("kept") == std::string::npos)
      CHECK_THAT(machine.explanation(), ContainsSubstring("one update by the library: ba+*"));
  }
}

TEST_CASE("a product is added to a matrix in place, unless another variable holds it", "[optimiser]") {
  checkUpdates(discreteCpu());
}
TEST_CASE("a product is added to a matrix in place on the GPU", "[optimiser][.gpu]") { checkUpdates(gpu()); }

TEST_CASE("what a loop does not change is computed once for each run of the loop", "[optimiser]") {
  const Outcome outcome = optimise(R"(cp assignvar 0.0 x
    for outer from 1 to 2 do
      cp * X 2 X
      for i from 1 to 10 do
        cp tsmm X G LEFT
        cp ba+* G v u
        cp * u 1e-4 v
        cp uak+ v s
        cp + x s x
      end
        end)",
                                   cpu());
  CHECK_THAT(outcome.explanation, ContainsSubstring("before the loop, tsmm"));
  CHECK(outcome.statistics.opcodes.at("tsmm").count == 2);
}

TEST_CASE("a product that fits in no memory is never computed, even with nothing compiled", "[optimiser][.gpu]") {
  Setup setup = gpu();
  setup.options.fusion = Fusion::Background;
  const std::string start =
      "cp rand 300000 300000 1000 1 2 1e-5 1 uniform S\ncp rand 300000 7 1000 1 2 1 2 uniform U\n";
  CHECK(Machine(setup).number(start + "cp ba+* U U P 1 false true\ncp * S P P\ncp uak+ P x") ==
        Approx(Machine(gpu()).number(start + "cp ba+* S U Q\ncp tak+* U Q 1 x")).epsilon(1e-12));
}

TEST_CASE("a row over one number has the bits of a division", "[optimiser][.gpu]") {
  // The dividends reach zero and Infinity.
  for (const char* range : {"3", "250", "760"}) {
    const std::string plan = fmt::format(
        "cp rand 50000 40 1000 -{0} {0} 1 1 uniform A\ncp rand 50000 1 1000 -{0} {0} 1 2 uniform d\ncp exp A A\n"
        "cp exp d d\ncp - 0 d d\nwhile false do\nend\ncp / A d Q\ncp uarmax Q m\ncp rmvar A d",
        range);
    Machine fused(withFusion(gpu()));
    const auto program = parseProgram(plan, "test.plan");
    CHECK_THAT(difference(fused.run(*program, {}, {"Q", "m"}).at("Q"), Machine(gpu()).run(plan, {}, {"Q"}).at("Q"), 0),
               Catch::Equals(""));
    CHECK_THAT(fused.explanation(), ContainsSubstring("/ uarmax"));
  }
}

TEST_CASE("generated kernels divide zeros as IEEE arithmetic does", "[optimiser][.gpu]") {
  const std::vector<double> specials = {0, -0.0, 3, -2, 0x1p-140, INFINITY, -INFINITY, NAN};
  HostMatrix dividends = dense(5000, 8, {});
  for (size_t at = 0; at < 40000; ++at) dividends.values.push_back(specials[at / 8 % 8]);
  const Data inputs = {{"A", dividends}, {"b", dense(1, 8, specials)}};
  // The reciprocal shows the sign of a zero.
  const auto plan = parseProgram("cp / A b Q\ncp / 1 Q R\ncp sign R R", "plan");
  for (const Precision precision : {Precision::Double, Precision::Single}) {
    Machine machine(withFusion(gpu(precision)));
    const Data expected = Machine(cpu(precision)).run(*plan, inputs, {"Q", "R"});
    for (const auto& [name, actual] : machine.run(*plan, inputs, {"Q", "R"}))
      CHECK_THAT(difference(actual, expected.at(name), 0), Catch::Equals(""));
    CHECK_THAT(machine.explanation(), ContainsSubstring("one pass over 5000 rows: / / sign"));
  }
}

TEST_CASE("an error inside a region or a loop names its instruction", "[optimiser]") {
  Machine machine(withFusion(discreteCpu()));
  const std::string start = "cp rand 7 5 1000 0 1 1 1 uniform A\ncp assignvar 1 n\nfor i from 1 to 99 do\ncp abs A A\n";
  CHECK_THAT(machine.error(start + "cp ba+* A A unused\nend"),
             ContainsSubstring("test.plan:5: ba+*: cannot multiply 7x5 by 7x5"));
  CHECK_THAT(machine.error(start + "cp * n 3 n\nend"), ContainsSubstring("test.plan:5: *: the result for"));
  CHECK(!machine.device.residents().holdsLocks());
}

TEST_CASE("a damaged or unwritable kernel cache only misses", "[optimiser]") {
  const ScratchFolder scratch;
  const DiskCodeCache cache(scratch.path() / "kernels");
  const std::string code("\0cubin", 6);
  CHECK(!cache.load("key"));
  cache.store("key", code);
  CHECK(DiskCodeCache(scratch.path() / "kernels").load("key") == code);
  CHECK(!cache.load("other key"));
  const std::filesystem::path entry = std::filesystem::directory_iterator(scratch.path() / "kernels")->path();
  for (auto size = std::filesystem::file_size(entry); size-- > 0;) {
    std::filesystem::resize_file(entry, size);
    CHECK(!cache.load("key"));
  }
  const DiskCodeCache blocked(entry / "folder");
  blocked.store("key", code);
  CHECK(!blocked.load("key"));
}

}  // namespace
}  // namespace degree::core::testing
