#include <fmt/core.h>

#include <fstream>
#include <thread>

#include "context/code_cache.h"
#include "src/dml/scratch_folder.h"
#include "tests/catch.h"
#include "tests/optimiser/random_plan.h"
#include "tests/optimiser/short_loops.h"

namespace degree::core::testing {
namespace {

void checkRandomPlans(const Setup& setup, unsigned count, unsigned threads = 1) {
  INFO(setup.name);
  const std::vector<std::string> faults = compareRandomPlans(setup, count, threads);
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

struct Outcome {
  std::string explanation;
  Statistics statistics;
  double x;
};

/// Runs the plan on X (5000x20), S (likewise, sparse), v (20x1), y (5000x1) and W (20x4), and checks its `x`.
Outcome optimise(const std::string& body, Setup setup = discreteCpu()) {
  const std::string plan = R"(cp rand 5000 20 1000 -1 1 1 1 uniform X
    cp rand 5000 20 1000 1 2 0.1 2 uniform S
    cp rand 20 1 1000 -1 1 1 3 uniform v
    cp rand 5000 1 1000 -1 1 1 4 uniform y
    cp rand 20 4 1000 1 2 1 5 uniform W
  )" + body;
  setup.options.statistics = true;
  Machine machine(withFusion(setup));
  const auto program = parseProgram(plan, "test.plan");
  const double x = toDouble(fromHostScalar(std::get<HostScalar>(machine.run(*program, {}, {"x"}).at("x"))));
  CHECK(x == Approx(Machine(cpu()).number(plan)).epsilon(1e-10));
  const Device::Use use(machine.device);
  return {machine.explanation(), machine.device.statistics(), x};
}

TEST_CASE("a tall matrix is read once for products, row steps and aggregates", "[optimiser]") {
  const Outcome outcome =
      optimise("cp ba+* X W Z\ncp softmax Z P\ncp r' X T\ncp ba+* T P G\ncp uack+ P n\ncp / G n G\ncp uak+ G x");
  CHECK_THAT(outcome.explanation, ContainsSubstring("one pass over 5000 rows: ba+* softmax ba+* uack+\n"));
  CHECK_THAT(outcome.explanation, ContainsSubstring("one kernel of small values: / uak+\n"));
}

TEST_CASE("a low-rank product is computed only at a sparse matrix's cells", "[optimiser]") {
  const Outcome outcome = optimise(
      "cp rand 5000 4 1000 1 2 1 6 uniform U\ncp r' W V\ncp ba+* U V P\ncp + P 1 P\ncp / S P P\ncp r' P P\ncp ba+* P U "
      "G\ncp uak+ G x");
  CHECK_THAT(outcome.explanation, ContainsSubstring("one pass over the stored cells"));
  CHECK_THAT(outcome.explanation, !ContainsSubstring("5000 rows"));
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

constexpr const char* kBranchingLoop = R"(cp assignvar 0 trips
  cp assignvar 1.0 x
  while
    cp < trips 40 more
    cp > x 1e-300 large
    cp && more large __pred
  do
    cp mmchain X v y g XtXvy
    cp -* v 1e-4 g v
    cp uasqk+ g x
    cp > x 1000 far
    if far then
      cp * v 0.99 v
    end
    cp + trips 1 trips
  end
  cp + x trips x)";

void checkLoopStaysOnDevice(const Setup& setup, const std::string& loop, const std::string& kind) {
  const Outcome outcome = optimise(loop, setup);
  CHECK_THAT(outcome.explanation, ContainsSubstring("on the device, as " + kind));
  CHECK(outcome.statistics.total.waits < 10);
}

TEST_CASE("a loop with a branch runs without the host", "[optimiser]") {
  checkLoopStaysOnDevice(discreteCpu(), kBranchingLoop, "a recorded");
}

TEST_CASE("a GPU runs a small loop as one kernel", "[optimiser][.gpu]") {
  checkLoopStaysOnDevice(gpu(), kBranchingLoop, "one persistent kernel");
}

TEST_CASE("a loop's one kernel is right however its blocks share the work", "[optimiser][.gpu]") {
  for (const ShortLoop& loop : shortLoops()) {
    INFO(loop.name);
    for (const Precision precision : {Precision::Double, Precision::Single})
      CHECK_THAT(checkShortLoop(loop, gpu(precision)), ContainsSubstring("one persistent kernel"));
  }
}

TEST_CASE("a GPU runs a loop with library calls as a graph", "[optimiser][graph][.gpu]") {
  std::string wide = kBranchingLoop;
  wide.insert(wide.find("cp + trips"), "cp ba+* Q Q R\ncp tanh R Q\ncp uamean Q q\ncp + x q x\n");
  checkLoopStaysOnDevice(gpu(), "cp rand 100 100 1000 -0.1 0.1 1 7 uniform Q\n" + wide, "a CUDA graph");
}

TEST_CASE("a graph takes batches, and updates a wide matrix in place", "[optimiser][graph][.gpu]") {
  const Outcome outcome = optimise(R"(cp rand 5000 90 1000 -1 1 1 7 uniform D
    cp rand 90 70 1000 -1 1 1 8 uniform Q
    for i from 1 to 40 do
      cp * i 100 last
      cp - last 99 first
      cp rightIndex D first last 1 90 B
      cp ba+* B Q H
      cp tanh H H
      cp ba+* B H G 1 true false
      cp -* Q 0.01 G Q
    end
    cp uasqk+ Q x)",
                                   gpu());
  CHECK_THAT(outcome.explanation,
             ContainsSubstring("on the device, as a CUDA graph") && ContainsSubstring("one update by the library"));
  CHECK(outcome.statistics.opcodes.at("device loop").count == 1);
}

void checkInnerLoops(const Setup& setup) {
  // The inner loop makes no trip at first, and then ends by its count or by its sum.
  const Outcome outcome = optimise(R"(cp assignvar 0.0 x
    for outer from 0 to 29 do
      cp assignvar 0 trips
      cp cpvar v u
      cp uasqk+ u s
      while
        cp < trips outer more
        cp > s 0.05 large
        cp && more large __pred
      do
        cp mmchain X u g XtXv
        cp -* u 1e-4 g u
        cp uasqk+ u s
        cp + trips 1 trips
      end
      cp + x s x
      cp + x trips x
    end)",
                                   setup);
  CHECK(outcome.statistics.opcodes.at("device loop").count == 30);
  CHECK(outcome.statistics.total.waits < 10);
}

TEST_CASE("the host does not wait for an inner loop that must end soon", "[optimiser]") {
  checkInnerLoops(discreteCpu());
}
TEST_CASE("the host does not wait for such a loop on the GPU", "[optimiser][.gpu]") { checkInnerLoops(gpu()); }

TEST_CASE("slices and integers leave the device on the trip where it could not follow", "[optimiser]") {
  const std::string start = "cp assignvar 0.0 x\nfor i from 1 to 20 do\n";
  const std::string end = "\ncp uak+ B s\ncp + x s x\nend";
  CHECK_THAT(optimise(start + "cp rightIndex X 1 i 1 2 B" + end).explanation,
             ContainsSubstring("on the host: a slice changes its size"));
  CHECK_THAT(optimise(start + "cp uarimax W m\ncp uamax m j\ncp rightIndex X j j 1 2 B" + end).explanation,
             ContainsSubstring("on the host: the bounds on line 10 are not known beforehand to fit"));
  // From the 12th trip on, a double loses the last digit.
  const Outcome large = optimise(start + "cp %/% i 12 k\ncp * k 9007199254740993 k\ncp %% k 2 k\ncp * v k B" + end);
  CHECK(large.statistics.opcodes.at("device loop").count == 1);
  const Outcome chunks = optimise(
      "cp assignvar 0.0 x\nfor i from 40000 to 1 do\ncp %% i 7 j\ncp + j 1 j\ncp rightIndex v j j 1 1 B" + end);
  CHECK(chunks.statistics.opcodes.at("device loop").count == 3);
  Machine machine(withFusion(discreteCpu()));
  CHECK_THAT(machine.error("cp rand 15 5 1000 0 1 1 1 uniform A\n" + start + "cp rightIndex A i i 1 5 B" + end),
             ContainsSubstring("test.plan:4: rightIndex: the rows 16:16 are out of range"));
}

TEST_CASE("a product that fits in no memory is never computed, even with nothing compiled", "[optimiser][.gpu]") {
  Setup setup = gpu();
  setup.options.fusion = Fusion::Background;
  const std::string start =
      "cp rand 300000 300000 1000 1 2 1e-5 1 uniform S\ncp rand 300000 7 1000 1 2 1 2 uniform U\n";
  CHECK(Machine(setup).number(start + "cp ba+* U U P 1 false true\ncp * S P P\ncp uak+ P x") ==
        Approx(Machine(gpu()).number(start + "cp ba+* S U Q\ncp tak+* U Q 1 x")).epsilon(1e-12));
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

TEST_CASE("explain says why a loop stays on the host", "[optimiser]") {
  CHECK_THAT(optimise("for i from 1 to 3 do\ncp * v 2 v\ncp uak+ v x\ncp print x\nend").explanation,
             ContainsSubstring("on the host: print on line 9 needs the host"));
  CHECK_THAT(optimise("cp assignvar 1 x\nfor i from 1 to 3 do\ncp * v 2 v\ncp * x 3 x\nend").explanation,
             ContainsSubstring("on the host: * on line 9 needs the host"));
}

TEST_CASE("an error inside a region or a loop names its instruction", "[optimiser]") {
  Machine machine(withFusion(discreteCpu()));
  const std::string start = "cp rand 7 5 1000 0 1 1 1 uniform A\ncp assignvar 1 n\nfor i from 1 to 99 do\ncp abs A A\n";
  CHECK_THAT(machine.error(start + "cp ba+* A A unused\nend"),
             ContainsSubstring("test.plan:5: ba+*: cannot multiply 7x5 by 7x5"));
  CHECK_THAT(machine.error(start + "cp * n 3 n\nend"), ContainsSubstring("test.plan:5: *: the result for"));
  CHECK(!machine.device.residents().holdsLocks());
}

void checkCancelling(const Setup& setup) {
  Machine machine(withFusion(setup));
  std::thread canceller([&] {
    // Once the count stands still, the loop is on the device.
    for (int64_t before = -1; std::exchange(before, machine.control.instructionsDone) != before || before < 2;) {
      std::this_thread::sleep_for(std::chrono::milliseconds(setup.options.device == DeviceKind::Gpu ? 1500 : 50));
    }
    machine.control.cancelled = true;
  });
  const std::string error =
      machine.error("cp rand 7 5 1000 0 1 1 1 uniform A\ncp abs A A\nwhile 1 do\ncp sin A A\ncp abs A A\nend");
  canceller.join();
  CHECK_THAT(error, ContainsSubstring("test.plan:3: the run was cancelled"));
}

TEST_CASE("an endless loop on the device can be cancelled", "[optimiser]") { checkCancelling(discreteCpu()); }
TEST_CASE("an endless loop on the GPU can be cancelled", "[optimiser][.gpu]") { checkCancelling(gpu()); }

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
