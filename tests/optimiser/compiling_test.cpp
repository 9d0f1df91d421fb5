#include <fmt/core.h>

#include <set>

#include "tests/optimiser/outcome.h"
#include "tests/optimiser/random_plan.h"

// When the optimiser asks for generated code, and what it does without.

namespace degree::core::testing {
namespace {

/// Runs on the CPU, but lets a test say whether each kernel is ready.
class GatedFuser final : public fused::Fuser {
 public:
  using Gate = std::function<bool(const void* kernel, fused::Urgency urgency)>;

  GatedFuser(fused::Fuser& cpu, Gate gate) : cpu_(cpu), gate_(std::move(gate)) {}

  const char* objection(const fused::Kernel& kernel, bool repeatable) const override {
    return cpu_.objection(kernel, repeatable);
  }
  std::unique_ptr<fused::PreparedKernel> prepare(const fused::Kernel& kernel) override {
    return std::make_unique<Gated>(cpu_.prepare(kernel), gate_);
  }
  std::unique_ptr<fused::DeviceLoop> prepareLoop(const std::vector<fused::LoopItem>& body) override {
    return cpu_.prepareLoop(body);
  }

 private:
  struct Gated final : fused::PreparedKernel {
    Gated(std::unique_ptr<fused::PreparedKernel> inner, const Gate& gate) : inner(std::move(inner)), gate(gate) {}
    bool isReady(fused::Urgency urgency) override { return gate(this, urgency) && inner->isReady(urgency); }
    void run(const fused::Bindings& bindings, Index rows) override { inner->run(bindings, rows); }

    std::unique_ptr<fused::PreparedKernel> inner;
    const Gate& gate;
  };

  fused::Fuser& cpu_;
  Gate gate_;
};

Setup gated(Setup setup, const GatedFuser::Gate& gate) {
  setup.tuning.wrapFuser = [gate](fused::Fuser& cpu) { return std::make_unique<GatedFuser>(cpu, gate); };
  return setup;
}

std::string shrinking(int trips) {
  return fmt::format("for i from 1 to {} do\ncp sin A A\ncp * A 0.5 A\nend\n", trips);
}

TEST_CASE("a kernel that does not compile costs one warning, and its instructions run", "[optimiser]") {
  const std::string plan = "cp rand 7 5 1000 0 1 1 1 uniform A\n" + shrinking(20) + "cp exp A A\ncp uak+ A x";
  int attempts = 0;
  Machine machine(gated(withFusion(discreteCpu()), [&](const void* /*kernel*/, fused::Urgency /*urgency*/) -> bool {
    throw DeviceError(fmt::format("failure {}", ++attempts));
  }));
  CHECK(machine.number(plan) == Machine(cpu()).number(plan));
  CHECK(attempts == 3);
  CHECK(machine.notices == "some instructions run one by one, which is slower: failure 1\n");
}

TEST_CASE("a repeat of a run waits for no kernel that the run did without", "[optimiser]") {
  std::set<const void*> awaited;
  Setup setup = gated(discreteCpu(), [&](const void* kernel, fused::Urgency urgency) {
    if (urgency == fused::Urgency::Wait) awaited.insert(kernel);
    return awaited.contains(kernel);
  });
  setup.options.fusion = Fusion::CompileFirst;
  Machine machine(setup);
  const auto plan = parseProgram("cp rand 7 5 1000 0 1 1 1 uniform A\n" + shrinking(5) + shrinking(2000), "plan");
  machine.run(*plan, {}, {"A"});
  const size_t atFirst = awaited.size();
  CHECK(atFirst > 0);
  for (int repeat = 0; repeat < 100; ++repeat) machine.run(*plan, {}, {"A"});
  CHECK(awaited.size() == atFirst);
}

TEST_CASE("short steps run as primitives until their kernels are ready", "[optimiser]") {
  size_t asked = 0;
  const Setup setup = gated(withFusion(discreteCpu()),
                            [&](const void* /*kernel*/, fused::Urgency /*urgency*/) { return ++asked % 7 == 0; });
  for (const std::string& fault : compareRandomPlans(setup, 120, 1)) FAIL_CHECK(fault);
  const Setup never = gated(discreteCpu(), [](const void* /*kernel*/, fused::Urgency /*urgency*/) { return false; });
  const Outcome outcome = optimise("cp sin X A\ncp sin X B\ncp * A B C\ncp uak+ C x", never);
  CHECK(outcome.statistics.opcodes.at("sin").count == 1);
  CHECK(!outcome.statistics.opcodes.contains("fused"));
}

TEST_CASE("a run waits for a kernel that spares it a huge matrix", "[optimiser]") {
  Setup setup = gated(withMemory(discreteCpu(), size_t{256} << 20),
                      [](const void* /*kernel*/, fused::Urgency urgency) { return urgency == fused::Urgency::Wait; });
  setup.options.fusion = Fusion::Background;
  setup.options.statistics = true;
  for (const char* steps : {"cp rand 5000 5000 1000 1 1 0.002 1 uniform S\ncp == S 0 Y",
                            "cp rand 5000 1 1000 0 1 1 1 uniform v\ncp r' v t\ncp - v t D\ncp abs D Y"}) {
    INFO(steps);
    Machine machine(setup);
    const std::string plan = steps + std::string("\ncp uak+ Y x");
    CHECK(machine.number(plan) == Approx(Machine(cpu()).number(plan)).epsilon(1e-12));
    const Device::Use use(machine.device);
    CHECK(machine.device.statistics().peakBytes < 16 << 20);
  }
}

TEST_CASE("it does not take a step on a large graph's few edges for such a matrix", "[optimiser]") {
  bool hasWaited = false;
  Setup setup = gated(discreteCpu(), [&](const void* /*kernel*/, fused::Urgency urgency) {
    hasWaited = hasWaited || urgency == fused::Urgency::Wait;
    return false;
  });
  setup.options.fusion = Fusion::Background;
  const double total = Machine(setup).number(
      "cp seq 1 2000000 1 v\ncp rdiag v G\nwhile false do\nend\ncp r' v t\ncp * G t P\ncp uarmax P m\n"
      "cp / m v m\ncp uamax m x");
  CHECK(total == 2000000);
  CHECK(!hasWaited);
}

TEST_CASE("nor does it wait if an instruction of its own spares it that matrix", "[optimiser]") {
  bool hasWaited = false;
  Setup setup = gated(discreteCpu(), [&](const void* /*kernel*/, fused::Urgency urgency) {
    hasWaited = hasWaited || urgency == fused::Urgency::Wait;
    return urgency == fused::Urgency::Wait;
  });
  setup.options.fusion = Fusion::Background;
  const std::string start =
      "cp rand 200000 200000 1000 1 2 0.000005 1 uniform X\ncp rand 200000 4 1000 1 2 1 2 uniform U\nwhile false "
      "do\nend\n";
  const std::string plan = start + "cp wdivmm X U U -1 G DIV_RIGHT\ncp uak+ G x\ncp rmvar G";
  CHECK(Machine(setup).number(plan) == Approx(Machine(cpu()).number(plan)));
  CHECK(!hasWaited);
}

TEST_CASE("a loop runs on the device for any number of shapes", "[optimiser]") {
  const Outcome outcome =
      optimise("for rows from 2 to 41 do\ncp rightIndex X 1 rows 1 5 A\n" + shrinking(12) + "cp uak+ A x\nend");
  CHECK(outcome.statistics.opcodes.at("device loop").count == 40);
}

}  // namespace
}  // namespace degree::core::testing
