#include "src/passes/steps.h"

#include <algorithm>
#include <set>

#include "src/passes/hoist.h"

namespace degree::core::ir {
namespace {

/// What writes a buffer, draws a seed or may be an error runs even if nothing uses it.
bool mustRun(const Specialised& code, int id) {
  const Node& node = code.graph[id];
  const bool mayFail = node.isRoutine() && !node.is(FusionClass::Is::Order) && !node.is(FusionClass::Is::Join);
  if (node.buffer >= 0 || mayFail) return true;
  return node.type.form == Form::HostScalar &&
         !std::binary_search(code.guardedNodes.begin(), code.guardedNodes.end(), id);
}

std::vector<Step> membersAlone(const Graph& graph, const Step& fused) {
  std::vector<Step> steps(fused.members.size());
  std::set<int> released(fused.releases.begin(), fused.releases.end());
  for (size_t at = steps.size(); at-- > 0;) {
    steps[at].members = {fused.members[at]};
    for (const Ref arg : graph[fused.members[at]].args) {
      if (released.erase(arg.node) > 0) steps[at].releases.push_back(arg.node);
    }
  }
  return steps;
}

}  // namespace

bool Steps::addInterim(const Graph& graph) {
  if (std::ranges::any_of(graph.body.nodes, [&](int id) { return graph[id].op == Op::Sampled; })) return false;
  for (Schedule* schedule : {&once, pieces.data()}) {
    for (Step& step : schedule->steps) {
      if (step.stage) step.interim = membersAlone(graph, step);
    }
  }
  return true;
}

bool Steps::isReady(fused::Urgency urgency, bool piecesToo) const {
  // Everything is started before anything is waited for, so that the kernels compile side by side.
  if (urgency == fused::Urgency::Wait) isReady(fused::Urgency::Background, piecesToo);
  bool ready = true;
  const auto ask = [&](const Schedule& schedule) {
    for (const Step& step : schedule.steps) {
      step.isCompiled = step.isCompiled || !step.prepared || step.prepared->isReady(urgency);
      ready = ready && step.isCompiled;
    }
  };
  ask(once);
  if (piecesToo) std::for_each(pieces.begin(), pieces.end(), ask);
  return ready;
}

Steps planSteps(const Specialised& code, Device& device, const std::vector<std::vector<int>>& pieces, Within within) {
  const bool isDeviceLoop = within == Within::DeviceLoop;
  const Graph& graph = code.graph;
  std::vector<int> all;
  for (const std::vector<int>& piece : pieces) all.insert(all.end(), piece.begin(), piece.end());
  std::vector<int> results;
  for (const Ref yield : graph.body.yields) results.push_back(yield.node);
  std::vector<int> roots = results;
  std::copy_if(all.begin(), all.end(), std::back_inserter(roots), [&](int id) { return mustRun(code, id); });

  Steps steps;
  if (within != Within::NoLoop) steps.hoisted = chooseHoisted(graph, all, roots, isDeviceLoop);
  std::vector<int> kept = steps.hoisted;
  for (int id = 0; id < graph.size(); ++id) {
    if (graph[id].isLeaf() && graph[id].op != Op::Result) kept.push_back(id);
  }
  if (!steps.hoisted.empty()) steps.once = makeSchedule(graph, device, {all, kept});

  // Backwards, so that a piece knows what the later ones take from it.
  steps.pieces.resize(pieces.size());
  std::set<int> computed;
  for (size_t at = pieces.size(); at-- > 0;) {
    ScheduleRequest request{pieces[at], results, {}, isDeviceLoop};
    std::erase_if(request.nodes,
                  [&](int id) { return std::count(steps.hoisted.begin(), steps.hoisted.end(), id) > 0; });
    for (const int id : request.nodes) {
      if (mustRun(code, id)) (graph[id].isStore() ? request.results : request.effects).push_back(id);
    }
    std::erase_if(request.results, [&](int id) { return graph[id].buffer >= 0 && !graph[id].isStore(); });
    steps.pieces[at] = makeSchedule(graph, device, request);
    for (const Step& step : steps.pieces[at].steps) {
      for (const int id : step.members) {
        computed.insert(id);
        for (const Ref arg : graph[id].args) results.push_back(arg.node);
      }
    }
  }
  for (const Step& step : steps.once.steps) computed.insert(step.members.begin(), step.members.end());
  steps.unused = int(std::count_if(all.begin(), all.end(),
                                   [&](int id) { return !computed.contains(id) && !graph[id].isPredictable; }));
  return steps;
}

}  // namespace degree::core::ir
