#include <fmt/core.h>

#include <set>
#include <thread>

#include "context/memory/limited_allocator.h"
#include "tests/optimiser/outcome.h"
#include "tests/support/scratch_folder.h"

namespace degree::core::testing {
namespace {

constexpr const char* kShared = "trips side by side on 3 workers";

Setup withWorkers(Setup setup) {
  setup.tuning.eagerWorkers = 3;
  return withFusion(setup);
}

/// The body sees the dense X, its view T, the sparse S, the list L, the scalar m and `factorial`. It may change R
/// (11x4, with NaN), Z (sparse) and A (1x4).
std::shared_ptr<const Program> parforOf(const std::string& range, const std::string& body) {
  return parseProgram(R"(function factorial (n) -> (f)
      cp assignvar 1 f
      cp > n 1 more
      if more then
        cp - n 1 less
        cp fcall .defaultNS factorial true 1 1 n=less f
        cp * f n f
      end
    end
    cp rand 40 4 1000 -1 1 1 1 uniform X
    cp r' X T
    cp rand 11 40 1000 1 2 0.1 2 uniform S
    cp list X 7 L
    cp uamax X m
    cp rand 11 4 1000 -1 3 1 3 uniform R
    cp sqrt R R
    cp cpvar S Z
    cp rand 1 4 1000 1 2 1 4 uniform A
    cp assignvar 0 i
    parfor i from )" + range +
                          " do\n" + body + "\nend\ncp print i",
                      "test.plan");
}

/// Returns the explanation.
std::string checkAsInOrder(const Setup& setup, const std::string& range, const std::string& body) {
  INFO(setup.name << ": " << range << "\n" << body);
  const auto program = parforOf(range, body);
  const std::vector<std::string> outputs = {"R", "Z", "A"};
  Machine plain(cpu());
  const Data expected = plain.run(*program, {}, outputs);
  Machine machine(withWorkers(setup));
  for (int run = 0; run < 2; ++run) {
    const Data results = machine.run(*program, {}, outputs);
    for (const std::string& name : outputs)
      CHECK_THAT(difference(results.at(name), expected.at(name), 1e-12), Catch::Equals(""));
    CHECK(std::exchange(machine.printed, "") == plain.printed);
  }
  return machine.explanation();
}

void checkIndependentTrips(const Setup& setup) {
  for (const char* body : {
           "cp rightIndex S i i 1 40 s\ncp ba+* s X r\ncp * r m r\ncp leftIndex R r i i 1 4 R\ncp print i",
           "cp rightIndex T 1 4 i i c\ncp r' c c\ncp + A c A\ncp leftIndex Z i i i 2 3 Z",
           "cp fcall .defaultNS factorial true 1 1 n=i f\ncp leftIndex R f i i 2 2 R",
           "cp rightIndex L 2 2 1 1 item\ncp castdts item k\ncp * i k f\ncp leftIndex R f i i 2 2 R",
           // The last to write a cell keeps it.
           "cp leftIndex R i 1 1 1 1 R",
           // Also if it writes what was there before the loop.
           "cp == i 6 f\ncp rightIndex S 1 1 1 40 s\ncp + s f s\ncp leftIndex Z s 1 1 1 40 Z",
           "cp rightIndex X i i 1 4 v\nfor k from 1 to 30 do\ncp cos v v\nend\ncp leftIndex R v i i 1 4 R",
       }) {
    for (const char* range : {"1 to 11", "10 to 2 step -2"})
      CHECK_THAT(checkAsInOrder(setup, range, body), ContainsSubstring(kShared));
  }
}

TEST_CASE("workers give what a parfor's trips do in order", "[optimiser][threads]") {
  checkIndependentTrips(cpu());
  checkIndependentTrips(discreteCpu());
}
TEST_CASE("workers give that on the GPU", "[optimiser][.gpu]") { checkIndependentTrips(gpu()); }

TEST_CASE("trips that depend on each other get no workers", "[optimiser]") {
  for (const char* body : {"cp uak+ A s\ncp leftIndex A s 1 1 2 2 A", "cp * A 2 A", "cp + m 1 m\ncp + A m A"})
    CHECK_THAT(checkAsInOrder(cpu(), "1 to 11", body), !ContainsSubstring("workers"));
}

TEST_CASE("trips that use files run in order, once", "[optimiser][threads]") {
  const ScratchFolder folder;
  const std::string path = (folder.path() / "count").string();
  const std::string body = fmt::format(
      "cp print i\ncp == i 5 writes\nif writes then\ncp write X {0} csv\nend\ncp > i 5 reads\nif reads then\n"
      "cp read Y {0}\ncp uack+ Y y\ncp + A y A\nend",
      path);
  CHECK_THAT(checkAsInOrder(cpu(), "1 to 11", body),
             ContainsSubstring("in order, since a worker failed: it uses files"));
}

void checkFailingTrip(const Setup& setup) {
  // A later trip would never end.
  const std::string plan =
      "cp rand 7 1 1000 1 2 1 1 uniform R\ncp cpvar R X\nparfor i from 1 to 12 do\ncp print i\ncp > i 8 stays\n"
      "while stays do\nend\ncp rightIndex X i i 1 1 x\ncp leftIndex R x 1 1 1 1 R\nend\ncp uak+ R s\ncp print s";
  Machine plain(cpu());
  Machine machine(withWorkers(setup));
  const std::string error = plain.error(plan);
  REQUIRE_THAT(error, ContainsSubstring("test.plan:8"));
  CHECK(machine.error(plan) == error);
  CHECK(machine.printed == plain.printed);
}

TEST_CASE("a worker's error is that of its trip in order", "[optimiser][threads]") { checkFailingTrip(discreteCpu()); }
TEST_CASE("it is that on the GPU too", "[optimiser][.gpu]") { checkFailingTrip(gpu()); }

TEST_CASE("cancelling a run ends its workers", "[optimiser][threads]") {
  Machine machine(withWorkers(cpu()));
  const std::jthread canceller([&] {
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
    machine.control.cancelled = true;
  });
  CHECK_THROWS_AS(machine.run("parfor i from 1 to 6 do\nwhile true do\nend\nend"), Cancelled);
}

TEST_CASE("each worker draws other seeds", "[optimiser][threads]") {
  Machine machine(withWorkers(cpu()));
  const auto program = parforOf("1 to 11", "cp rand 1 4 1000 0 1 1 -1 uniform r\ncp leftIndex R r i i 1 4 R");
  const auto cells = std::get<HostMatrix>(machine.run(*program, {}, {"R"}).at("R")).values;
  CHECK(std::set(cells.begin(), cells.end()).size() == 44);
  CHECK_THAT(machine.explanation(), ContainsSubstring(kShared));
}

TEST_CASE("a device takes back the memory that its workers keep", "[optimiser]") {
  std::shared_ptr<Allocator> card;
  const auto onOneCard = [&](std::shared_ptr<Allocator> own) {
    return card ? card : card = std::make_shared<LimitedAllocator>(std::move(own), 3 << 20);
  };
  Device device({.device = DeviceKind::Cpu}, {.eagerFusion = true, .eagerWorkers = 2, .wrapAllocator = onOneCard});
  device.worker(0).allocate(2 << 20);
  CHECK(device.allocate(2 << 20).data() != nullptr);
}

}  // namespace
}  // namespace degree::core::testing
