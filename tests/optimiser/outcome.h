#pragma once

#include "tests/catch.h"
#include "tests/support/machine.h"

namespace degree::core::testing {

struct Outcome {
  std::string explanation;
  Statistics statistics;
  double x;
};

/// Runs the plan on X (5000x20), S (likewise, sparse), v (20x1), y (5000x1) and W (20x4), and checks its `x`.
inline Outcome optimise(const std::string& body, Setup setup = discreteCpu()) {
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

}  // namespace degree::core::testing
