#include <thread>

#include "src/api/host_opcode.h"
#include "tests/api/host.h"
#include "tests/support/machine.h"

namespace degree::api_tests {
namespace {

/// Gives the matrix with its columns reversed, through memory that is gone after the call, and the sum of its corners.
void mirror(OpcodeCall& call) {
  const Matrix in = call.matrix(0);
  std::vector<double> cells;
  for (int64_t at = 0; at < in.rows * in.cols; ++at) cells.push_back(in.at(at / in.cols, in.cols - 1 - at % in.cols));
  call.setOutput(0, Matrix::view(cells.data(), in.rows, in.cols));
  call.setOutput(1, call.number(1) * (cells.front() + cells.back()));
  cells.assign(cells.size(), -1);
}

std::string errorOf(const std::function<void(OpcodeCall&)>& run) {
  OpcodeSet opcodes;
  opcodes.add({"mine", {"x"}, {"result"}, run});
  try {
    Runtime(on(DeviceKind::Cpu)).execute("cp mine 1 y", opcodes);
  } catch (const Error& error) {
    return error.what();
  }
  return "";
}

}  // namespace

TEST_CASE("a host's opcode takes views and sparse matrices, and sets several outputs", "[api]") {
  auto table = std::make_shared<core::OpcodeTable>(*core::standardOpcodes());
  api::addHostOpcode(*table, {"mirror", {"A", "scale"}, {"out", "corners"}, mirror});
  const auto program = core::parseProgram("cp MIRROR A 10 A corners", "plan", table);
  const core::HostMatrix dense = core::testing::dense(2, 3, {1, 0, 0, 0, 0, 0});
  for (const core::testing::Setup& setup :
       {core::testing::cpu(), core::testing::cpu(Precision::Single), core::testing::discreteCpu()}) {
    core::testing::Machine machine(setup);
    for (const bool asViews : {false, true}) {
      for (const core::HostMatrix& in : {dense, core::testing::toSparse(dense)}) {
        core::testing::Data results = machine.run(*program, {{"A", in}}, {"A"}, asViews);
        CHECK(std::get<core::HostMatrix>(results["A"]).values == std::vector<double>{0, 0, 1, 0, 0, 0});
      }
    }
    core::testing::Data results = machine.run(*program, {{"A", core::testing::dense(1, 2, {1, 2})}}, {"corners"});
    CHECK(std::get<double>(std::get<core::HostScalar>(results["corners"])) == 30);
  }
}

TEST_CASE("a host's opcode writes into the device's memory", "[api]") {
  OpcodeSet opcodes;
  opcodes.add({"pair", {"x"}, {"out"}, [](OpcodeCall& call) {
                 auto* cells = static_cast<double*>(call.allocateOutput(0, 1, 2));
                 cells[0] = cells[1] = double(std::get<int64_t>(call.input(0)));
               }});
  const Plan plan = Plan::parse("cp pair 4 A\ngpu + A 1 A", "plan", opcodes);
  CHECK(cellsOf(Runtime(on(DeviceKind::Cpu)).run(plan, {}, {"A"}).at("A")) == std::vector<double>{5, 5});
  CHECK_THROWS_AS(Plan::parse("cp pair 4 A"), PlanError);
  CHECK_THROWS_WITH(Plan::parse("cp pair 4", "plan", opcodes), ContainsSubstring("x out"));
}

TEST_CASE("a host's opcode in a parfor runs on the host's thread, once for each trip", "[api]") {
  std::vector<std::thread::id> callers;
  auto table = std::make_shared<core::OpcodeTable>(*core::standardOpcodes());
  api::addHostOpcode(*table, {"note", {"x"}, {}, [&](OpcodeCall&) { callers.push_back(std::this_thread::get_id()); }});
  const auto program = core::parseProgram("parfor i from 1 to 5 do\ncp note i\nend", "plan", table);
  core::testing::Setup setup = core::testing::withFusion(core::testing::cpu());
  setup.tuning.eagerWorkers = 2;
  core::testing::Machine machine(setup);
  machine.run(*program, {}, {});
  CHECK(callers == std::vector(5, std::this_thread::get_id()));
  CHECK_THAT(machine.explanation(), ContainsSubstring("it calls the host"));
}

TEST_CASE("mistakes of a host's opcode are errors with a place", "[api]") {
  CHECK(errorOf([](OpcodeCall&) { throw std::runtime_error("no luck"); }) == "instruction:1: mine: no luck");
  CHECK_THAT(errorOf([](OpcodeCall&) {}), ContainsSubstring("did not set the output 'result'"));
  CHECK_THAT(errorOf([](OpcodeCall& call) { call.matrix(0); }), ContainsSubstring("must be a matrix"));
  CHECK_THAT(errorOf([](OpcodeCall& call) { call.input(1); }), ContainsSubstring("no input 1"));
  CHECK_THAT(errorOf([](OpcodeCall& call) { call.setOutput(1, 1.0); }), ContainsSubstring("no output 1"));
  CHECK_THAT(errorOf([](OpcodeCall& call) { call.launch({}, "k", {}, {}); }), ContainsSubstring("did not load"));

  OpcodeSet opcodes;
  CHECK_THROWS_WITH(opcodes.add({"TSMM", {}, {}, mirror}), ContainsSubstring("exists already"));
  CHECK_THROWS_WITH(opcodes.add({"two words", {}, {}, mirror}), ContainsSubstring("'two words'"));
  CHECK_THROWS_WITH(opcodes.add({"idle", {}, {}, nullptr}), ContainsSubstring("no function"));
  CHECK_THROWS_WITH(Runtime(on(DeviceKind::Cpu)).loadModule(".version 7.0"), ContainsSubstring("needs a GPU"));
}

TEST_CASE("statistics count transfers and waits", "[api][statistics]") {
  core::testing::Setup setup = core::testing::discreteCpu();
  setup.options.statistics = true;
  core::testing::Machine machine(setup);
  machine.run("gpu + A 1 B\ngpu uak+ B s\ncp print s", {{"A", core::testing::dense(1, 3, {1, 2, 3})}});
  const Statistics statistics = machine.device.statistics();
  CHECK(statistics.total.bytesToDevice == 24);
  CHECK(statistics.opcodes.at("uak+").waits == 0);
  CHECK(statistics.opcodes.at("print").waits == 1);
  CHECK(statistics.opcodes.at("print").bytesToHost == 8);
}

}  // namespace degree::api_tests
