#include "src/passes/device_loop.h"

#include <algorithm>

#include "src/passes/costs.h"

namespace degree::core::ir {
namespace {

using Class = FusionClass::Is;
using Is = fused::LoopItem::Is;

bool isMap(const Node& node, CellOp op) { return node.is(Class::Map) && node.fusion.op == op; }

/// Looks for `count < limit` among the terms of a loop's condition, where every trip adds to the count.
std::optional<DeviceLoopPlan::Count> findCount(const Graph& graph, const Node& loop, Ref condition) {
  const Node& test = graph[condition];
  if (isMap(test, CellOp::And)) {
    const std::optional<DeviceLoopPlan::Count> count = findCount(graph, loop, test.args[1]);
    return count ? count : findCount(graph, loop, test.args[0]);
  }
  if (!isMap(test, CellOp::Less) && !isMap(test, CellOp::LessEqual)) return std::nullopt;
  const Node& sum = graph[test.args[0]];
  const Node& limit = graph[test.args[1]];
  if (!isMap(sum, CellOp::Add) || !limit.isLeaf() || limit.type.form != Form::HostScalar) return std::nullopt;
  const auto* stride = std::get_if<int64_t>(&graph[sum.args[1]].constant);
  for (size_t k = 0; k < loop.results.size() && stride != nullptr && *stride > 0; ++k) {
    if (loop.carried(k) == sum.args[0].node && loop.next(k) == test.args[0]) return {{loop.initial(k), test.args[1]}};
  }
  return std::nullopt;
}

fused::LoopItem itemFor(const Graph& graph, const Step& step, DeviceLoopPlan& plan) {
  const Node& node = graph[step.members[0]];
  // Sparse routines wait, and keep what they convert.
  const auto isSparse = [&](Ref arg) { return graph[arg].type.form == Form::MaybeSparse; };
  if (node.op == Op::Sampled || node.type.form == Form::MaybeSparse ||
      (!step.stage && !node.is(Class::Slice) && std::any_of(node.args.begin(), node.args.end(), isSparse)))
    throw Refusal{"it works on a sparse matrix"};
  plan.hasOtherWork = plan.hasOtherWork || !step.stage;
  plan.callsRoutines = plan.callsRoutines || (!step.stage && node.isRoutine());
  plan.drawsSeeds = plan.drawsSeeds || node.op == Op::Seed;
  fused::LoopItem item = step.stage ? fused::LoopItem{Is::Kernel, &step.stage->kernel} : fused::LoopItem{Is::OtherWork};
  std::vector<Ref> touched;
  if (step.stage) {
    touched = step.stage->values;
  } else if (node.is(Class::Product) || node.is(Class::Update) || node.is(Class::Slice)) {
    touched = node.args;
    touched.push_back({step.members.back()});
  }
  for (const Ref value : touched) {
    // While an inner loop runs, any value may have to last from one trip, and one launch, to the next.
    const int own = plan.flat.hasInnerLoop ? int(plan.flat.buffers.size()) + value.node : -1 - value.node;
    item.values.push_back(graph[value].buffer >= 0 ? graph[value].buffer : own);
  }
  return item;
}

/// The cells that a pass computes from a matrix, and that a later step copies back into it.
double cellsCopiedBack(const Graph& graph, const Steps& steps) {
  double cells = 0;
  for (const Schedule& piece : steps.pieces) {
    for (const Step& step : piece.steps) {
      const Node& node = graph[step.members[0]];
      if (!node.is(Class::Update) || !overwritesMost(graph, node)) continue;
      const auto readsAndGives = [&](const Step& pass) {
        return pass.stage && std::ranges::count(pass.members, node.args[1].node) > 0 &&
               std::ranges::count(pass.stage->values, node.args[0]) > 0;
      };
      if (std::ranges::any_of(piece.steps, readsAndGives)) cells += double(graph[node.args[1]].type.cells());
    }
  }
  return cells;
}

}  // namespace

DeviceLoopPlan planDeviceLoop(Loop& code, Device& device) {
  const Node& loop = code.graph[code.graph.body.nodes.back()];
  DeviceLoopPlan plan{.flat = flatten(code.graph)};
  if (!plan.flat.hasInnerLoop) plan.count = findCount(code.graph, loop, loop.blocks[0].yields[0]);
  std::vector<std::vector<int>> pieces;
  for (const FlatLoop::Line& line : plan.flat.lines) {
    if (line.is == Is::Kernel) pieces.push_back(line.nodes);
  }
  plan.steps = planSteps(code, device, pieces, Within::DeviceLoop);
  std::vector<fused::LoopItem> items;
  auto piece = plan.steps.pieces.begin();
  for (const FlatLoop::Line& line : plan.flat.lines) {
    if (line.is == Is::Kernel) {
      for (const Step& step : piece++->steps) items.push_back(itemFor(code.graph, step, plan));
      continue;
    }
    items.push_back({line.is});
    if (line.condition >= 0) items.back().values = {line.condition};
  }
  // Above both 50 launches a trip and 5 a step, the host's part no longer shows.
  plan.tripSeconds = fusedSeconds(code.graph, plan.steps, device);
  if (plan.tripSeconds > device.backend().speeds().launchSeconds * std::max(50.0, 5 * double(items.size())))
    throw Refusal{"a trip is long, so the host is no burden"};
  if (stepSeconds(device, 2 * cellsCopiedBack(code.graph, plan.steps), 0) >
      device.backend().speeds().launchSeconds * (2 + double(items.size())))
    throw Refusal{"the host can swap two matrices where the device would copy one"};
  plan.loop = device.fuser().prepareLoop(items);
  if (!plan.loop) throw Refusal{"the device cannot repeat all of its steps"};
  return plan;
}

}  // namespace degree::core::ir
