#include <numeric>
#include <set>
#include <thread>

#include "tests/optimiser/outcome.h"
#include "tests/optimiser/short_loops.h"

namespace degree::core::testing {
namespace {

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

TEST_CASE("short loops are right in the layouts of lesser cards", "[optimiser][graph][.gpu]") {
  for (const Setup& setup : lesserGpus()) {
    for (const ShortLoop& loop : shortLoops()) {
      INFO(setup.name << ", " << loop.name);
      CHECK_THAT(checkShortLoop(loop, setup), ContainsSubstring("on the device"));
    }
  }
}

TEST_CASE("a GPU runs a loop with library calls as a graph", "[optimiser][graph][.gpu]") {
  std::string wide = kBranchingLoop;
  wide.insert(wide.find("cp + trips"), "cp ba+* Q Q R\ncp tanh R Q\ncp uamean Q q\ncp + x q x\n");
  checkLoopStaysOnDevice(gpu(), "cp rand 100 100 1000 -0.1 0.1 1 7 uniform Q\n" + wide, "a CUDA graph");
}

TEST_CASE("a graph takes batches, updates a wide matrix in place, and runs steps side by side",
          "[optimiser][graph][.gpu]") {
  const Outcome outcome = optimise(R"(cp rand 5000 90 1000 -1 1 1 7 uniform D
    cp rand 90 70 1000 -1 1 1 8 uniform Q
    cp rand 1 70 1000 -1 1 1 9 uniform b
    cp assignvar 0.0 total
    for i from 1 to 40 do
      cp uak+ Q q
      cp * i 100 last
      cp - last 99 first
      cp rightIndex D first last 1 90 B
      cp ba+* B Q H
      cp + H b H
      cp tanh H H
      cp uack+ H c
      cp -* b 0.01 c b
      cp + total q total
      cp ba+* B H G 1 true false
      cp -* Q 0.01 G Q
    end
    cp uasqk+ Q x
    cp + x total x)",
                                   gpu());
  CHECK_THAT(outcome.explanation,
             ContainsSubstring("on the device, as a CUDA graph") && ContainsSubstring("one update by the library"));
  CHECK(outcome.statistics.opcodes.at("device loop").count == 1);
}

void checkInnerLoops(const Setup& setup, bool isOuterOnHost) {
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
      )" + std::string(isOuterOnHost ? "cp print outer\nend" : "end"),
                                   setup);
  CHECK(outcome.statistics.opcodes.at("device loop").count == (isOuterOnHost ? 30 : 1));
  CHECK(outcome.statistics.total.waits < 10);
}

TEST_CASE("the host does not wait for an inner loop that must end soon", "[optimiser]") {
  for (const bool isOuterOnHost : {false, true}) checkInnerLoops(discreteCpu(), isOuterOnHost);
}
TEST_CASE("the host does not wait for such a loop on the GPU", "[optimiser][.gpu]") {
  for (const bool isOuterOnHost : {false, true}) checkInnerLoops(gpu(), isOuterOnHost);
}

TEST_CASE("slices and integers leave the device on the trip where it could not follow", "[optimiser]") {
  const std::string start = "cp assignvar 0.0 x\nfor i from 1 to 20 do\n";
  const std::string end = "\ncp uak+ B s\ncp + x s x\nend";
  CHECK_THAT(optimise(start + "cp rightIndex X 1 i 1 2 B\ncp rev B B" + end).explanation,
             ContainsSubstring("on the host: its slices, sizes or branches change too often"));
  // From the 12th trip on, a double loses the last digit.
  const Outcome large =
      optimise(start + "cp %/% i 12 k\ncp * k 1000000001 k\ncp * k 999999999 k\ncp %% k 2 k\ncp * v k B" + end);
  CHECK(large.statistics.opcodes.at("device loop").count == 1);
  const Outcome chunks = optimise(
      "cp assignvar 0.0 x\nfor i from 40000 to 1 do\ncp %% i 7 j\ncp + j 1 j\ncp rightIndex v j j 1 1 B" + end);
  CHECK(chunks.statistics.opcodes.at("device loop").count == 3);
  Machine machine(withFusion(discreteCpu()));
  CHECK_THAT(machine.error("cp rand 15 5 1000 0 1 1 1 uniform A\n" + start + "cp rightIndex A i i 1 5 B" + end),
             ContainsSubstring("test.plan:4: rightIndex: the rows 16:16 are out of range"));
}

TEST_CASE("explain says why a loop stays on the host", "[optimiser]") {
  CHECK_THAT(optimise("for i from 1 to 3 do\ncp * v 2 v\ncp uak+ v x\ncp print x\nend").explanation,
             ContainsSubstring("on the host: print on line 9 needs the host"));
  CHECK_THAT(optimise("for i from 1 to 3 do\ncp rightIndex v i i 1 1 c\ncp uak+ c x\nif x then\ncp print x\nend\nend")
                 .explanation,
             ContainsSubstring("on the host: print on line 10 needs the host"));
  CHECK_THAT(optimise("for i from 1 to 3 do\ncp append v v -1 v false\ncp uak+ v x\nend").explanation,
             ContainsSubstring("on the host: a variable changes its shape or type"));
}

void checkKindsOfWork(const Setup& setup) {
  const std::map<std::string, std::string> bodies = {
      {"left indexing", "cp rightIndex X i i 1 20 r\ncp + i 1 j\ncp leftIndex X r j j 1 20 X"},
      {"a row that the data choose", "cp uamax v m\ncp < v m b\ncp uak+ b j\ncp leftIndex v x j j 1 1 v"},
      {"seeded numbers", "cp rand 20 1 1000 0 1 1 i uniform r\ncp + v r v"},
      {"a new matrix", "cp rand 20 1 1000 i i 1 -1 uniform r\ncp - r v v"},
      {"cbind and rbind", "cp append v v -1 a true\ncp append a a -1 b false\ncp uamean b m\ncp + v m v\ncp sin v v"},
      {"a call", "cp fcall .defaultNS halve true 1 1 a=v v"},
      {"an inner loop that sums from the integer 0",
       "cp assignvar 0 s\nfor j from 1 to i do\ncp uamean v m\ncp + s m s\ncp cos v v\nend\ncp * v s v"},
      {"a print that is switched off", "if off then\ncp print x\nend\ncp cos v v"},
      {"a stop that is not reached", "cp > x 1e99 bad\nif bad then\ncp stop never\nend\ncp cos v v"},
      {"a sort", "cp qsort v s\ncp qpick s 0.3 q VALUEPICK\ncp + v q v\ncp sin v v"},
      {"a scan", "cp ucumk+ v v\ncp sin v v"},
      {"a small system", "cp ba+* v v G 1 false true\ncp + G E G\ncp solve G v u\ncp + v u v"},
      {"a factorisation", "cp ba+* v v G 1 false true\ncp + G E G\ncp cholesky G L\ncp ba+* L v u\ncp sin u v"},
  };
  for (const auto& [name, body] : bodies) {
    INFO(name);
    const Outcome outcome = optimise(
        "function halve (a) -> (b)\ncp / a 2 b\nend\n"
        "cp rand 20 1 1000 1 1 1 1 uniform e\ncp rdiag e E\ncp assignvar false off\ncp assignvar 0.0 x\nfor i from 1 "
        "to 30 do\n" +
            body + "\ncp uamean v m\ncp + x m x\nend\ncp uak+ X m\ncp + x m x",
        setup);
    CHECK_THAT(outcome.explanation, ContainsSubstring("on the device") && !ContainsSubstring("on the host"));
    CHECK(outcome.statistics.opcodes.at("device loop").count <= 2);
  }
}

TEST_CASE("updates, generators, calls and inner loops keep a loop on the device", "[optimiser]") {
  checkKindsOfWork(discreteCpu());
}
TEST_CASE("they do so on the GPU", "[optimiser][graph][.gpu]") { checkKindsOfWork(gpu()); }

void checkFailedAssumptions(const Setup& setup) {
  const std::string start = "cp assignvar 0.0 x\ncp assignvar 1 n\nwhile\ncp < n 5000 __pred\ndo\n";
  const std::string end = "\ncp uak+ B s\ncp + x s x\ncp + n 999 n\nend";
  // The last batch is shorter, which shows only when the device gets there.
  CHECK_THAT(optimise(start + "cp + n 998 m\ncp min m 5000 m\ncp rightIndex X n m 1 20 B" + end, setup).explanation,
             ContainsSubstring("on the host: a slice, an integer or a branch was not as the device assumed"));
  Machine machine(withFusion(setup));
  const std::string small = "cp rand 3000 5 1000 0 1 1 1 uniform X\n" + start;
  CHECK_THAT(machine.error(small + "cp rightIndex X n n 1 5 B" + end),
             ContainsSubstring("test.plan:7: rightIndex: the rows 3997:3997 are out of range"));
  CHECK_THAT(machine.error(small + "cp cpvar X B\ncp > x 2e4 bad\nif bad then\ncp stop n\nend" + end),
             ContainsSubstring("test.plan:10: stop: 2998"));
  CHECK_THAT(machine.error(small + "cp != n 2998 a\ncp castdtm a A\ncp castdtm n b\ncp solve A b B\ncp + B X B" + end),
             ContainsSubstring("test.plan:10: solve: the matrix is singular"));
}

TEST_CASE("the host runs a loop again if the device's checks fail", "[optimiser]") {
  checkFailedAssumptions(discreteCpu());
}
TEST_CASE("it does so after the GPU's", "[optimiser][graph][.gpu]") { checkFailedAssumptions(gpu()); }

void checkFreshSeeds(const Setup& setup) {
  Machine machine(withFusion(setup));
  const auto plan = parseProgram(
      "cp rand 400 1 1000 0 0 1 1 uniform A\nfor i from 1 to 400 do\ncp rand 1 1 1000 0 1 1 -1 uniform r\n"
      "cp leftIndex A r i i 1 1 A\nend",
      "plan");
  std::set<double> drawn;
  for (int run = 0; run < 2; ++run) {
    const auto cells = std::get<HostMatrix>(machine.run(*plan, {}, {"A"}).at("A")).values;
    drawn.insert(cells.begin(), cells.end());
    CHECK(std::accumulate(cells.begin(), cells.end(), 0.0) == Approx(200).margin(40));
  }
  CHECK(drawn.size() == 800);
  CHECK_THAT(machine.explanation(), ContainsSubstring("on the device"));
}

TEST_CASE("every trip on the device draws a fresh seed", "[optimiser]") { checkFreshSeeds(discreteCpu()); }
TEST_CASE("every trip on the GPU draws a fresh seed", "[optimiser][graph][.gpu]") { checkFreshSeeds(gpu()); }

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

}  // namespace
}  // namespace degree::core::testing
