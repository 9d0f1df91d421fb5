#include <fmt/core.h>

#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>
#include <set>

#include "context/environment/user_folders.h"
#include "context/formats/file_bytes.h"
#include "context/ranks/peers.h"
#include "tests/catch.h"
#include "tests/support/case_folder.h"
#include "tests/support/machine.h"
#include "tests/support/shared_compiler.h"

namespace degree::core::testing {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;

/// A folder that DEGREE_TEST_PLANS names keeps the plans, and so takes them to a machine with no Java.
std::string compiledCase(const fs::path& script) {
  static const fs::path kFolder = pathFromEnvironment("DEGREE_TEST_PLANS");
  const fs::path kept = fs::path(DEGREE_SOURCE_DIR) / kFolder / script.lexically_relative(conformanceRoot()) += ".plan";
  if (!kFolder.empty() && fs::exists(kept)) return std::string(FileBytes(kept).text());
  std::string plan = sharedCompiler().compile(Script::load(script.filename())).plan;
  if (!kFolder.empty()) {
    fs::create_directories(kept.parent_path());
    std::ofstream(kept) << plan;
  }
  return plan;
}

void checkPlan(Machine& machine, const fs::path& plan, double leastTolerance) {
  INFO(plan.lexically_relative(conformanceRoot()));
  const Json expected = Json::parse(std::ifstream(plan.parent_path() / "expected.json"));
  const CaseFolder folder(plan.parent_path());
  Ranks* ranks = machine.device.peers() != nullptr ? &machine.device.peers()->ranks() : nullptr;
  // Rank 0 writes the files that all read back.
  fs::current_path(madeByFirst(ranks, [] { return fs::current_path().string(); }));
  const std::string name = plan.filename();
  machine.printed.clear();
  std::string error;
  try {
    const std::string text = madeByFirst(
        ranks, [&] { return plan.extension() == ".dml" ? compiledCase(plan) : std::string(FileBytes(name).text()); });
    machine.run(*parseProgram(text, name), {}, {});
  } catch (const Error& failure) {
    error = failure.what();
  }
  INFO(error);
  CHECK(error.empty() != expected.contains("error"));
  for (const Json& word : expected.value("error", Json::array()))
    CHECK_THAT(error, ContainsSubstring(word.get<std::string>()));
  if (!error.empty() || (ranks != nullptr && !ranks->isFirst())) return;
  if (expected.contains("stdout")) CHECK(machine.printed == expected["stdout"].get<std::string>());
  folder.checkOutputs(leastTolerance);
}

/// Runs every plan of the suites or cases. A case without one runs from its DML.
void checkCases(const Setup& setup, const std::vector<std::string>& names, double leastTolerance = 0) {
  INFO(setup.name);
  Machine machine(setup);
  for (const std::string& name : names) {
    std::set<fs::path> plans;
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(conformanceRoot() / name)) {
      const fs::path& path = entry.path();
      const bool compiled = fs::exists(path.parent_path() / "cp.plan") || fs::exists(path.parent_path() / "gpu.plan");
      if (path.extension() == ".plan" || (path.filename() == "program.dml" && !compiled)) plans.insert(path);
    }
    REQUIRE(!plans.empty());
    for (const fs::path& plan : plans) checkPlan(machine, plan, leastTolerance);
  }
  // A wait may fetch a scalar, or the two sizes of a table.
  for (const auto& [opcode, cost] : machine.device.statistics().opcodes) {
    INFO(opcode << " takes a matrix to the host");
    const bool endsOnHost = opcode == "write" || opcode == "print" || opcode == "toString" || opcode == "castdtf";
    if (!endsOnHost) CHECK(cost.bytesToHost <= 16 * cost.waits);
  }
}

/// Each case is a section, so that several processes can share a slow suite with `-c`.
void forEachCase(const std::vector<std::string>& suites, void (*check)(const std::string& name)) {
  for (const std::string& suite : suites) {
    for (const fs::path& folder : std::set<fs::path>(fs::directory_iterator(conformanceRoot() / suite), {})) {
      const std::string name = folder.lexically_relative(conformanceRoot());
      DYNAMIC_SECTION(name) { check(name); }
    }
  }
}

Setup countingTransfers(Setup setup) {
  setup.options.statistics = true;
  return setup;
}

std::vector<std::string> compiledSuites() { return {"scripts", "reports", "ops", "programs", "workloads"}; }

std::vector<std::string> wellConditionedCases() {
  return {"ops/tsmm",
          "ops/matmul",
          "ops/mmchain",
          "ops/sum",
          "workloads/ridge_cg",
          "workloads/normal_equations",
          "workloads/pagerank",
          "workloads/poisson_nmf",
          "workloads/softmax_regression"};
}

TEST_CASE("conformance cases pass on the CPU", "[conformance]") { checkCases(cpu(), compiledSuites()); }

TEST_CASE("conformance cases pass with scalars and faults deferred, and 64-bit indexes", "[conformance]") {
  checkCases(countingTransfers(withWideIndexes(discreteCpu())), compiledSuites());
}

TEST_CASE("SystemDS's algorithms run from DML with no matrix going to the host", "[conformance][dml][library]") {
  checkCases(countingTransfers(discreteCpu()), {"builtins"});
  checkCases(withFusion(countingTransfers(discreteCpu())), {"builtins"});
}

TEST_CASE("a broad sample of SystemDS's library gives SystemDS's answers", "[library][dml]") {
  checkCases(countingTransfers(discreteCpu()), {"library"});
  checkCases(withFusion(countingTransfers(discreteCpu())), {"library"});
}

TEST_CASE("frames, transforms and eval give SystemDS's answers", "[conformance][dml][language]") {
  checkCases(cpu(), {"language", "frames", "transforms"});
  checkCases(withWideIndexes(withFusion(discreteCpu())), {"language", "frames", "transforms"});
}

// These need Java beside the GPU, or DEGREE_TEST_PLANS, so they run only by their own tag.
TEST_CASE("frames, transforms and eval give SystemDS's answers on the GPU", "[.gpu-library][gpu-language]") {
  checkCases(gpu(), {"language", "frames", "transforms"});
  checkCases(withFusion(gpu()), {"language", "frames", "transforms"});
}

TEST_CASE("SystemDS's library runs on the GPU with no matrix going to the host", "[.gpu-library]") {
  forEachCase({"builtins", "library"}, [](const std::string& name) {
    checkCases(countingTransfers(gpu()), {name});
    checkCases(withFusion(countingTransfers(gpu())), {name});
  });
}

TEST_CASE("conformance cases pass fused on the CPU", "[conformance]") {
  checkCases(withFusion(cpu()), compiledSuites());
  checkCases(withFusion(discreteCpu()), compiledSuites());
}

TEST_CASE("conformance cases pass on a device that holds little of their data", "[conformance]") {
  checkCases(withMemory(discreteCpu(), 1500), {"ops"});
  checkCases(withMemory(discreteCpu(), 400000), {"workloads"});
  checkCases(withMemory(withFusion(discreteCpu()), 400000), {"workloads"});
}

TEST_CASE("well-conditioned cases pass in single precision on the CPU", "[conformance]") {
  checkCases(withFusion(cpu(Precision::Single)), wellConditionedCases(), 1e-3);
  checkCases(cpu(Precision::Single), wellConditionedCases(), 1e-3);
}

// These run under mpirun; see tests/python/test_ranks.py.
TEST_CASE("single operations pass with all their matrices split over ranks", "[.ranks]") {
  checkCases(withRanks(cpu(), 1), {"scripts", "reports", "ops", "programs"});
}

TEST_CASE("shares that do not fit on their devices stream", "[.ranks]") {
  checkCases(withRanks(withMemory(withFusion(discreteCpu()), 200000), 1000),
             {"workloads/kmeans", "workloads/ridge_sparse"});
}

TEST_CASE("whole algorithms pass with their matrices split over ranks", "[.ranks][whole-programs]") {
  checkCases(withRanks(withFusion(cpu()), 100), {"programs", "workloads", "builtins"});
}

TEST_CASE("SystemDS's library, frames and transforms run over ranks", "[.ranks-library]") {
  checkCases(withRanks(withFusion(discreteCpu()), 20), {"library", "language", "frames", "transforms"});
}

TEST_CASE("conformance cases pass with their matrices split over GPUs", "[.gpu-ranks]") {
  checkCases(withRanks(gpu(), 10), {"ops", "programs"});
  checkCases(withRanks(withFusion(gpu()), 1000), {"workloads"});
}

TEST_CASE("SystemDS's algorithms run with their matrices split over GPUs", "[.gpu-ranks-library]") {
  forEachCase({"builtins"}, [](const std::string& name) { checkCases(withRanks(gpu(), 300), {name}); });
}

TEST_CASE("conformance cases pass on the GPU", "[conformance][.gpu]") { checkCases(gpu(), compiledSuites()); }

TEST_CASE("conformance cases pass fused on the GPU", "[conformance][.gpu]") {
  for (const std::string& suite : compiledSuites()) {
    DYNAMIC_SECTION(suite) { checkCases(withFusion(gpu()), {suite}); }
  }
}

TEST_CASE("whole algorithms pass in the layouts of lesser cards", "[conformance][heavy][.gpu]") {
  for (const Setup& setup : lesserGpus()) checkCases(withFusion(setup), {"workloads"});
}

TEST_CASE("well-conditioned cases pass in single precision on the GPU", "[conformance][.gpu]") {
  checkCases(withFusion(gpu(Precision::Single)), wellConditionedCases(), 1e-3);
  checkCases(gpu(Precision::Single), wellConditionedCases(), 1e-3);
}

}  // namespace
}  // namespace degree::core::testing
