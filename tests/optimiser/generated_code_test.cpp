#include "context/device/code_cache.h"
#include "instructions/fields.h"
#include "kernels/cuda/fused/compiler.h"
#include "kernels/cuda/fused/loop_layout.h"
#include "tests/catch.h"
#include "tests/optimiser/generated_cells.h"
#include "tests/optimiser/indexed_rows.h"
#include "tests/optimiser/outcome.h"
#include "tests/optimiser/random_plan.h"
#include "tests/optimiser/short_loops.h"
#include "tests/optimiser/wide_rows.h"

// With no GPU, the optimiser can still decide as for one, and NVRTC can compile what it generates.

namespace degree::core::testing {
namespace {

/// Objects as a GPU's fuser does and collects the sources that it would compile, but runs on the CPU.
class CollectingFuser final : public fused::Fuser {
 public:
  CollectingFuser(fused::Fuser& cpu, const cuda::Target& target, std::vector<std::string>& sources)
      : cpu_(cpu), target_(target), sources_(sources) {}

  const char* objection(const fused::Kernel& kernel, bool repeatable) const override {
    return cuda::objectionTo(kernel, target_, repeatable);
  }

  std::unique_ptr<fused::PreparedKernel> prepare(const fused::Kernel& kernel) override {
    sources_.push_back(cuda::stageModule(kernel, cuda::generateStage(kernel, target_), target_));
    return cpu_.prepare(kernel);
  }

  std::unique_ptr<fused::DeviceLoop> prepareLoop(const std::vector<fused::LoopItem>& body) override {
    if (const auto layout = cuda::layOutLoop(target_, body)) sources_.push_back(cuda::loopModule(*layout, target_));
    return cpu_.prepareLoop(body);
  }

 private:
  fused::Fuser& cpu_;
  cuda::Target target_;
  std::vector<std::string>& sources_;
};

/// Compiles the first source that uses each of the building blocks.
void checkCompiles(const cuda::Target& target, Precision precision, const std::vector<std::string>& blocks) {
  std::vector<std::string> sources;
  Setup setup = withFusion(discreteCpu());
  setup.options.precision = precision;
  setup.tuning.wrapFuser = [&](fused::Fuser& cpu) { return std::make_unique<CollectingFuser>(cpu, target, sources); };
  for (const std::string& fault : compareRandomPlans(setup, 96, 1)) FAIL_CHECK(fault);
  cuda::Compiler compiler(target.architecture, std::make_shared<DiskCodeCache>(""));
  for (const std::string& block : blocks) {
    INFO(block);
    const auto source =
        std::find_if(sources.begin(), sources.end(), [&](auto& text) { return text.find(block) != std::string::npos; });
    REQUIRE(source != sources.end());
    CHECK(!compiler.cubinOf(*source, fused::Urgency::Wait)->empty());
  }
}

TEST_CASE("generated kernels compile for the newest and the oldest GPUs", "[optimiser]") {
  checkCompiles(
      {90, NumberType::Float64, 223 << 10, 132}, Precision::Double,
      {"multiplyTile", "CrossSums", ".scatter(", "right[R][K]", "exchange.post()", "::finish(v.at)", "shareRow"});
  checkCompiles({90, NumberType::Float32, 223 << 10, 132}, Precision::Single, {"multiplyTile", "CrossSums"});
  checkCompiles({86, NumberType::Float64, 91 << 10, 82}, Precision::Double, {"exchange.post()"});
  checkCompiles({75, NumberType::Float32, 60 << 10, 40}, Precision::Single,
                {"storeColumnTotals", "foldLines", ".fold<Reducer<Reduction::Sum>>(", "exchange.post()"});
}

TEST_CASE("kernels over wide rows, indexed rows, generated cells, and stored cells alone compile", "[optimiser]") {
  const cuda::Target target{90, NumberType::Float64, 60 << 10, 132};
  std::vector<std::string> sources;
  Setup setup = discreteCpu();
  setup.tuning.wrapFuser = [&](fused::Fuser& cpu) { return std::make_unique<CollectingFuser>(cpu, target, sources); };
  checkWideRows(setup, 2100);
  checkIndexedRows(setup, 4100, 7);
  checkDrawsInPass(setup, 4100, 7, 1000);
  checkSeveralGenerators(setup);
  optimise("cp rand 300 300 1000 1 2 1 1 uniform A\ncp ^ A -1.5 A\ncp uak+ A x", setup);
  optimise("cp + S 1 A\ncp * S A A\ncp uak+ A x", setup);
  cuda::Compiler compiler(target.architecture, std::make_shared<DiskCodeCache>(""));
  for (const char* block : {"(kept + 0", "fma(double", "scalarAt(w + 4)) + row", "kRank = 0", "!std::isinf",
                            "const size_t i", "[start", "InverseRoot", "drawUniform", "drawNormal", "double(row(r))"}) {
    INFO(block);
    const auto source =
        std::ranges::find_if(sources, [&](auto& text) { return text.find(block) != std::string::npos; });
    REQUIRE(source != sources.end());
    CHECK(!compiler.cubinOf(*source, fused::Urgency::Wait)->empty());
  }
}

TEST_CASE("generated kernels compile with products in tiles", "[optimiser]") {
  const cuda::Target target{90, NumberType::Float64, 223 << 10, 132};
  std::vector<std::string> sources;
  Setup setup = discreteCpu();
  setup.tuning.wrapFuser = [&](fused::Fuser& cpu) { return std::make_unique<CollectingFuser>(cpu, target, sources); };
  checkTiledProducts(setup, 515, 2049, 3);
  cuda::Compiler compiler(target.architecture, std::make_shared<DiskCodeCache>(""));
  for (const char* block : {".give(", ".take("}) {
    const auto source =
        std::ranges::find_if(sources, [&](auto& text) { return text.find(block) != std::string::npos; });
    REQUIRE(source != sources.end());
    CHECK(!compiler.cubinOf(*source, fused::Urgency::Wait)->empty());
  }
}

TEST_CASE("generated kernels compile with a wide matrix in slabs", "[optimiser]") {
  const cuda::Target target{90, NumberType::Float64, 223 << 10, 132};
  std::vector<std::string> sources;
  Setup setup = discreteCpu();
  setup.tuning.wrapFuser = [&](fused::Fuser& cpu) { return std::make_unique<CollectingFuser>(cpu, target, sources); };
  checkWideProducts(setup, 129, 30);
  REQUIRE_THAT(sources.at(0), ContainsSubstring("startSlab"));
  cuda::Compiler compiler(target.architecture, std::make_shared<DiskCodeCache>(""));
  CHECK(!compiler.cubinOf(sources[0], fused::Urgency::Wait)->empty());
}

TEST_CASE("a loop's blocks wait for each other only where one needs what another touches", "[optimiser]") {
  const cuda::Target target{90, NumberType::Float64, 223 << 10, 132};
  cuda::Compiler compiler(target.architecture, std::make_shared<DiskCodeCache>(""));
  for (const ShortLoop& loop : shortLoops()) {
    std::vector<std::string> sources;
    Setup setup = discreteCpu();
    setup.tuning.wrapFuser = [&](fused::Fuser& cpu) { return std::make_unique<CollectingFuser>(cpu, target, sources); };
    INFO(loop.name);
    INFO(checkShortLoop(loop, setup));
    const std::string start = "for (Index trips";
    std::erase_if(sources, [&](const std::string& source) { return source.find(start) == std::string::npos; });
    REQUIRE(!sources.empty());
    CHECK(int(split(split(sources[0], start)[1], "barrier.sync()").size()) - 1 == loop.barriers);
    if (loop.body.find("rightIndex") != std::string::npos)
      CHECK(!compiler.cubinOf(sources[0], fused::Urgency::Wait)->empty());
  }
}

TEST_CASE("source that does not compile says why, also when it is not waited for", "[optimiser]") {
  cuda::Compiler compiler(90, std::make_shared<DiskCodeCache>(""));
  CHECK(compiler.cubinOf("nonsense", fused::Urgency::Background) == nullptr);
  CHECK_THROWS_WITH(compiler.cubinOf("nonsense", fused::Urgency::Wait), ContainsSubstring("fused.cu"));
  CHECK_THROWS_WITH(compiler.cubinOf("nonsense", fused::Urgency::Background), ContainsSubstring("fused.cu"));
}

}  // namespace
}  // namespace degree::core::testing
