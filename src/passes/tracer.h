#pragma once

#include <set>
#include <span>

#include "src/passes/builder.h"
#include "src/passes/host_work.h"

// Specialising: formulas are applied to symbols with the types of a run's values, which turns them into primitives.

namespace degree::core::ir {

/// A graph in the middle of a run.
struct Situation {
  Device& device;
  const Graph& graph;
  /// By node.
  const Values& values;
  /// Whether the loop around leaves a value alone; empty outside loops.
  std::function<bool(int)> isInvariant;
};

class Tracer {
 public:
  Tracer(const Situation& situation, Specialised& built, bool isDeviceLoop)
      : situation_(situation), built_(built), builder_(situation.device, built, isDeviceLoop) {}

 protected:
  Ref valueOf(Ref value, const char* name = "");
  /// Reads a formula's arguments, and applies it to them. Both throw Refusal.
  Terms operandsOf(const Node& node);
  void applyFormula(const Node& node, Terms operands, Composer& composer);
  /// Completes the graph.
  void finish(std::vector<Ref> yields);

  const Situation& situation_;
  Specialised& built_;
  Builder builder_;
  std::map<int, Ref> values_;
};

/// The first nodes of a straight run of formulas, up to one that cannot be specialised.
struct Region : Specialised {
  size_t length = 0;
  /// Why it ends before the run does.
  std::string ending;
  /// The values that its yields become, and the inputs that nothing needs after it.
  std::vector<int> outputs;
  std::set<int> dying;
};

/// It also ends before an instruction that is among `unstable`.
Region specialiseRegion(const Situation& situation, std::span<const int> run,
                        const std::set<const Instruction*>& unstable);

/// Several trips of a For whose block holds only formulas, or else a region of no length. The values of the block's
/// first parameters are the first count, the number of trips and the step. Its outputs are the carried parameters.
Region specialiseTrips(const Situation& situation, const Node& loop);

/// A loop from the trip that it is about to run. Its body is one While; it yields the carried values, and then whether
/// the assumptions that the device checked have held.
struct Loop : Specialised {
  /// If there is one, only the inputs and the guards are of use.
  std::string refusal;
  /// Whether it gives some carried value only by running a trip.
  bool needsTrip = false;
};

Loop specialiseLoop(const Situation& situation, int loop, const HostWork& hostWork);

}  // namespace degree::core::ir
