#include <fmt/core.h>

#include "tests/optimiser/outcome.h"

namespace degree::core::testing {
namespace {

/// The body sees A (24x24, safely invertible), b (24x1), the sparse S, and the count k from 2 to 23.
std::string loopOf(const std::string& body) {
  return R"(cp rand 24 24 1000 -1 1 1 7 uniform R
    cp tsmm R A LEFT
    cp rand 24 1 1000 9 10 1 8 uniform b
    cp rdiag b D
    cp + A D A
    cp assignvar 0.0 total
    for k from 2 to 23 do
      cp - k 1 before
      cp + k 1 after
    )" + body +
         R"(
    end
    cp ba+* A R P
    cp * P b P
    cp uasqk+ P x
    cp + x total x
    cp rmvar A b)";
}

const std::vector<const char*> kTriangularSteps = {
    // Forward substitution.
    "cp rightIndex A k k 1 before r\ncp rightIndex b 1 before 1 1 known\ncp ba+* r known s\n"
    "cp rightIndex b k k 1 1 own\ncp rightIndex A k k k k d\ncp - own s s\ncp / s d s\ncp leftIndex b s k k 1 1 b",
    // Elimination.
    "cp rightIndex A after 24 k k c\ncp rightIndex A k k k k d\ncp castdts d d\ncp / c d c\n"
    "cp rightIndex A k k after 24 r\ncp ba+* c r O\ncp rightIndex A after 24 after 24 T\ncp - T O T\n"
    "cp leftIndex A T after 24 after 24 A\ncp leftIndex A 0 after 24 k k A",
    // Gram-Schmidt.
    "cp rightIndex A 1 24 1 before Q\ncp rightIndex A 1 24 k k a\ncp r' Q T\ncp ba+* T a c\ncp ba+* Q c p\n"
    "cp -* a 1e-3 p a\ncp leftIndex A a 1 24 k k A",
    // The padding holds NaN, which no aggregate may see.
    "cp seq 1 24 1 p\ncp - after p gap\ncp sqrt gap G\ncp * A G N\ncp rightIndex N 1 k 1 after B\ncp uarmin B lo\n"
    "cp uamax lo a\ncp uacmax B hi\ncp / hi 20 hi\ncp ua* hi c\ncp tak+* B B 1 e\ncp tsmm B T LEFT\ncp uak+ T f\n"
    "cp n+ total a c e f total",
    // Both counts set the size.
    "for j from 1 to k do\ncp rightIndex b j k 1 1 part\ncp tsmm part s LEFT\ncp / s 1e3 s\n"
    "cp leftIndex A s j j k k A\nend",
};

void checkTriangularLoops(const Setup& setup, const char* kind) {
  for (const char* body : kTriangularSteps) {
    INFO(body);
    const Outcome outcome = optimise(loopOf(body), setup);
    CHECK_THAT(outcome.explanation, ContainsSubstring(fmt::format("on the device, as {}", kind)));
    CHECK(outcome.statistics.total.waits < 10);
  }
}

TEST_CASE("the CPU reads and writes single cells as the instructions do", "[optimiser]") {
  const std::string start = "cp rand 5 4 1000 -1 1 1 1 uniform A\ncp r' A T\ncp cpvar A B\nwhile false do\nend\n";
  const std::string read = "cp°rightIndex°{0}°{1}°{1}°{2}°{2}°c·SCALAR·FP64\n";
  for (const Precision precision : {Precision::Double, Precision::Single}) {
    Machine plain(cpu(precision));
    Machine machine(withFusion(cpu(precision)));
    // B and T keep the old cells of A. The transposed copy that A may keep does not.
    const std::string plan = start + "cp assignvar 0.0 x\nfor i from 1 to 5 do\nfor j from 1 to 4 do\n" +
                             fmt::format(fmt::runtime(read), "A", "i", "2.0") +
                             "cp / c 3 c\ncp leftIndex A c i i j j A\ncp leftIndex A true 1 1 j j A\n" +
                             fmt::format(fmt::runtime(read), "T", "j", "i") +
                             "cp + x c x\nend\ncp rightIndex A 1 5 3 3 v\ncp tak+* v v 1 s\ncp + x s x\nend\n"
                             "cp tak+* A B 1 s\ncp + x s x";
    CHECK(machine.number(plan) == Approx(plain.number(plan)).epsilon(1e-6));
    for (const std::string& mistake :
         {fmt::format(fmt::runtime(read), "A", 6, 1), std::string("cp leftIndex A 1 1 1 0 0 A"),
          std::string("cp leftIndex A 1 NaN NaN 1 1 A")}) {
      const std::string wrong = fmt::format("{}cp rmvar B T\n{}", start, mistake);
      REQUIRE(!plain.error(wrong).empty());
      CHECK(machine.error(wrong) == plain.error(wrong));
    }
  }
}

TEST_CASE("the CPU reads small blocks of changing sizes as the instructions do", "[optimiser]") {
  for (const Precision precision : {Precision::Double, Precision::Single}) {
    Setup setup = withFusion(cpu(precision));
    setup.tuning.eagerFusion = false;
    Machine machine(setup);
    Machine plain(cpu(precision));
    for (const char* body : kTriangularSteps) CHECK(machine.number(loopOf(body)) == plain.number(loopOf(body)));
    for (const char* bounds : {"3 2 1 1", "0 2 1 1", "1 2 24 25", "1 NaN 1 1"}) {
      const std::string wrong = loopOf(fmt::format("cp rightIndex A {} B", bounds));
      REQUIRE(!plain.error(wrong).empty());
      CHECK(machine.error(wrong) == plain.error(wrong));
    }
  }
}

TEST_CASE("slices whose sizes change stay in a loop on the device", "[optimiser]") {
  checkTriangularLoops(discreteCpu(), "a recorded");
}
TEST_CASE("such slices stay in a loop's one kernel", "[optimiser][.gpu]") {
  checkTriangularLoops(gpu(), "one persistent kernel");
}

TEST_CASE("what depends on such a slice's size is left to the host", "[optimiser]") {
  for (const char* use :
       {"cp uamean p s", "cp nrow p s", "cp uavar p s", "cp rev p q\ncp tak+* p q 1 s",
        "cp - 25 k from\ncp rightIndex b from 24 1 1 q\ncp tak+* p q 1 s", "cp rightIndex p 2 2 1 1 q\ncp uak+ q s",
        "cp ucumk+ p q\ncp uak+ q s", "cp > total 50 far\nif far then\ncp * p 2 p\nend\ncp uak+ p s"}) {
    INFO(use);
    CHECK(
        optimise(loopOf(fmt::format("cp rightIndex b 1 k 1 1 p\n{}\ncp + total s total", use))).statistics.total.count >
        44);
  }
}

TEST_CASE("mistakes with such slices are reported as on the host", "[optimiser]") {
  for (const char* body :
       {"cp + k 9 last\ncp rightIndex b 1 last 1 1 p\ncp uak+ p total", "cp rightIndex b k 12 1 1 p\ncp uak+ p total",
        "cp rightIndex b 1 k 1 1 p\ncp + p b p\ncp uak+ p total",
        "cp rightIndex b 1 k 1 1 p\ncp leftIndex b p 1 after 1 1 b", "cp leftIndex A b 1 k 1 1 A"}) {
    INFO(body);
    const std::string expected = Machine(cpu()).error(loopOf(body));
    REQUIRE(!expected.empty());
    CHECK(Machine(withFusion(discreteCpu())).error(loopOf(body)) == expected);
  }
}

void checkSmallWrites(const Setup& setup, const char* kind) {
  for (const char* body : {
           // Each read sees the writes before it, and none of those after it.
           "cp rightIndex A k k 1 24 old\ncp rightIndex A before before 1 24 r\ncp leftIndex A r k k 1 24 A\n"
           "cp rightIndex A 1 24 k k c\ncp leftIndex A old before before 1 24 A\ncp r' c c\n"
           "cp leftIndex A c after after 1 24 A\ncp uamean A m\ncp + total m total",
           "cp rightIndex b k k 1 1 e\ncp rightIndex A 1 2 k after B\ncp cbind e e e e r\ncp r' B T\ncp cbind B T C\n"
           "cp rbind C r C C\ncp leftIndex A C 3 7 5 8 A",
           // A pass reads what a small step has written, in a matrix that each block keeps and in one that is too
           // large.
           "cp ba+* X v u\ncp uamean u m\ncp leftIndex v m 3 3 1 1 v\ncp uak+ v s\ncp + total s total",
           "cp ba+* X v u\ncp uasqk+ u m\ncp uak+ v s\ncp / m 1e4 m\ncp leftIndex X m k k 3 3 X\ncp + total m total\n"
           "cp rightIndex X 1 5000 3 3 c\ncp cov c y e\ncp leftIndex A e k k 1 1 A\ncp * v s v\ncp tanh v v",
       }) {
    INFO(body);
    const Outcome outcome = optimise(loopOf(body), setup);
    CHECK_THAT(outcome.explanation, ContainsSubstring(fmt::format("on the device, as {}", kind)));
    CHECK_THAT(outcome.explanation.substr(outcome.explanation.find("on the device")),
               !ContainsSubstring("alone: it has a routine"));
  }
}

TEST_CASE("small left indexings and joins are steps of a loop's kernels", "[optimiser]") {
  checkSmallWrites(discreteCpu(), "a recorded");
}
TEST_CASE("they are steps of a loop's one kernel", "[optimiser][.gpu]") {
  checkSmallWrites(gpu(), "one persistent kernel");
}

void checkSparseBatches(const Setup& setup) {
  for (const int count : {1, 2, 7, 16, 32}) {
    INFO(count << " rows at a time");
    const Outcome outcome = optimise(loopOf(fmt::format(R"(cp + k {} last
      cp rightIndex S k last 1 20 B
      cp ba+* S B I 1 false true
      cp > I 2 I
      cp * I y E
      cp uacmax E worst
      cp uak+ worst s
      cp uak+ I n
      cp n+ total s n total)",
                                                        count - 1)),
                                     setup);
    CHECK_THAT(outcome.explanation, ContainsSubstring("on the device") && ContainsSubstring("ba+* > *"));
    CHECK(outcome.statistics.total.waits < 15);
  }
}

TEST_CASE("a small slice of a sparse matrix needs no wait, and a product with it joins a pass", "[optimiser]") {
  checkSparseBatches(discreteCpu());
}
TEST_CASE("so it is for sparse batches on the GPU", "[optimiser][graph][.gpu]") { checkSparseBatches(gpu()); }

}  // namespace
}  // namespace degree::core::testing
