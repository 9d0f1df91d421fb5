#include <fmt/core.h>

#include "tests/catch.h"
#include "tests/support/machine.h"

// What a GPU does by kernels of our own, in the place of cuBLAS, cuSPARSE and cuSOLVER.

namespace degree::core::testing {
namespace {

std::string stepsOf(Machine& machine) {
  const Device::Use use(machine.device);
  std::string names;
  for (const auto& [opcode, steps] : machine.device.statistics().steps) {
    for (const auto& step : steps) names += step.first + " ";
  }
  return names;
}

/// Returns the names of the steps that it took.
std::string checkAgainstCpu(Setup setup, const std::string& plan, const Data& inputs,
                            const std::vector<std::string>& outputs, double tolerance) {
  setup.options.statistics = true;
  Machine machine(setup);
  const Data expected = Machine(cpu()).run(plan, inputs, outputs);
  for (const auto& [name, result] : machine.run(plan, inputs, outputs)) {
    INFO(name);
    CHECK_THAT(difference(result, expected.at(name), tolerance), Catch::Equals(""));
  }
  return stepsOf(machine);
}

TEST_CASE("a first run multiplies without cuBLAS, in every orientation", "[cuda][.gpu]") {
  for (const auto& [rows, inner, cols] : std::vector<std::array<Index, 3>>{{2, 1, 3},
                                                                           {64, 16, 64},
                                                                           {65, 131, 63},
                                                                           {66, 130, 62},
                                                                           {6, 20002, 10},
                                                                           {7, 20001, 9},
                                                                           {1301, 37, 515},
                                                                           {13, 701, 99},
                                                                           {47, 33, 40},
                                                                           {3001, 5, 1},
                                                                           {1, 3001, 5}}) {
    INFO(rows << " x " << inner << " x " << cols);
    const Data inputs = {{"A", randomEighths(rows, inner, 1, 1)},
                         {"At", randomEighths(inner, rows, 1, 2)},
                         {"B", randomEighths(inner, cols, 1, 3)},
                         {"Bt", randomEighths(cols, inner, 1, 4)},
                         {"C", randomEighths(rows, cols, 1, 5)}};
    const std::string steps = checkAgainstCpu(withFusion(gpu()),
                                              "cp ba+* A B P\nwhile false do\nend\ncp ba+* A Bt Q 1 false true\n"
                                              "while false do\nend\ncp ba+* At B R 1 true false\nwhile false do\nend\n"
                                              "cp ba+* At Bt S 1 true true\nwhile false do\nend\n"
                                              "cp ba+* A B U\ncp -* C 0.5 U C\ncp rmvar U",
                                              inputs, {"P", "Q", "R", "S", "C"}, 0);
    CHECK_THAT(steps, ContainsSubstring("product") && !ContainsSubstring("gemm") && !ContainsSubstring("gemv"));
  }
}

TEST_CASE("a later run starts cuBLAS if products take a while", "[cuda][.gpu]") {
  Setup setup = withFusion(gpu());
  setup.options.statistics = true;
  Machine machine(setup);
  for (const bool isLater : {false, true}) {
    CHECK(machine.number("cp rand 3000 3000 1000 2 2 1 1 uniform A\ncp ba+* A A B\ncp uamean B x") == 12000);
    CHECK((stepsOf(machine).find("gemm") != std::string::npos) == isLater);
  }
}

TEST_CASE("a first run multiplies, transposes and expands sparse matrices without cuSPARSE", "[cuda][.gpu]") {
  struct Case {
    Index rows;
    Index cols;
    double density;
    Index width;
  };
  // Runs of stored cells cross many empty rows, end with a row, and lie within one.
  for (const auto& [rows, cols, density, width] :
       {Case{3001, 40, 0.002, 2}, Case{3, 5003, 0.2, 33}, Case{257, 301, 0.1, 7}, Case{40, 9, 0.05, 100}}) {
    for (const Precision precision : {Precision::Double, Precision::Single}) {
      INFO(rows << "x" << cols << " by " << width);
      const Data inputs = {{"S", toSparse(randomEighths(rows, cols, density, 1))},
                           {"B", randomEighths(cols, width, 1, 2)},
                           {"C", randomEighths(rows, width, 1, 3)}};
      // Without eager kernels each instruction runs by itself. The second transposed product makes a transpose.
      Setup setup = gpu(precision);
      setup.options.fusion = Fusion::Background;
      const std::string steps = checkAgainstCpu(
          setup, "cp ba+* S B P\ncp ba+* S C Q 1 true false\ncp * C 2 C\ncp ba+* S C R 1 true false\ncp ucumk+ S D",
          inputs, {"P", "Q", "R", "D"}, 0);
      CHECK_THAT(steps, ContainsSubstring("ScatterDenseProduct") && ContainsSubstring("PlaceStoredCells"));
      for (const char* routine : {"SpMM", "csr2csc", "sparse to dense"}) CHECK_THAT(steps, !ContainsSubstring(routine));
    }
  }
}

TEST_CASE("small matrices are factorised in one block", "[cuda][.gpu]") {
  for (const Index n : {1, 2, 7, 32, 33, 63, 64, 101, 128}) {
    if (isUnderSanitizer() && n > 7 && n != 33) continue;
    for (const Precision precision : {Precision::Double, Precision::Single}) {
      INFO(n << " rows");
      // The diagonal keeps the eigenvalues apart, and rolling the rows makes LU swap them.
      const std::string plan = fmt::format(
          "cp r' R T\ncp + R T A\ncp seq 1 {0} 1 d\ncp +* 200 30 d d\ncp rdiag d D\ncp + A D A\ncp rev A G\n"
          "cp solve G b x\ncp inverse G I\ncp cholesky A C\ncp lu G P L U\n{1}",
          n, n <= 64 ? "cp eigen A w V" : "cp cpvar x w\ncp cpvar x V");
      const std::string steps =
          checkAgainstCpu(gpu(precision), plan, {{"R", randomEighths(n, n, 1, 1)}, {"b", randomEighths(n, 3, 1, 2)}},
                          {"x", "I", "C", "P", "L", "U", "w", "V"}, precision == Precision::Double ? 1e-10 : 1e-3);
      for (const char* routine : {"getrf", "potrf", "trsm", "syevd"}) CHECK_THAT(steps, !ContainsSubstring(routine));
    }
  }
}

TEST_CASE("eigenvectors are orthonormal also for repeated, zero, huge and tiny eigenvalues", "[cuda][.gpu]") {
  Machine machine(gpu());
  for (const char* scale : {"1", "1e150", "1e-150"}) {
    for (const char* shift : {"0", "1"}) {
      INFO(scale << ", " << shift);
      CHECK(machine.number(fmt::format(R"(cp tsmm X A LEFT
        cp rand 31 1 1000 1 1 1 1 uniform ones
        cp rdiag ones I
        cp +* A {1} I A
        cp * A {0} B
        cp eigen B w V
        cp / w {0} w
        cp r' w w
        cp * V w W
        cp ba+* W V P 1 false true
        cp - P A P
        cp tsmm V G LEFT
        cp - G I G
        cp uasqk+ P a
        cp uasqk+ G b
        cp + a b x)",
                                       scale, shift),
                           {{"X", randomEighths(3, 31, 1, 1)}}) < 1e-20);
    }
  }
}

}  // namespace
}  // namespace degree::core::testing
