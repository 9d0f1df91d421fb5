#include "src/run/region_variant.h"

#include "src/passes/costs.h"
#include "src/run/evaluation.h"

namespace degree::core::ir {
namespace {

/// Whether a plain instruction would make a matrix that dwarfs the operands, and fills much of the device.
bool inflates(const Graph& graph, const Device& device) {
  double given = 0;
  double made = 0;
  for (int id = 0; id < graph.size(); ++id) {
    double& largest = graph[id].op == Op::Parameter ? given : made;
    if (!graph[id].isNeverMade) largest = std::max(largest, graph[id].expectedStoredCells());
  }
  return made > 8 * given && made * double(device.cellBytes()) > double(device.memory().limit()) / 8;
}

bool isBoundByLaunches(const Graph& graph, double seconds, Device& device) {
  const auto isLaunch = [&](int id) { return graph[id].type.form != Form::HostScalar; };
  return seconds <
         3 * device.backend().speeds().launchSeconds * double(std::ranges::count_if(graph.body.nodes, isLaunch));
}

}  // namespace

RegionVariant::RegionVariant(const Visit& visit, Region traced, Within within) : code(std::move(traced)) {
  Device& device = visit.ec.device();
  device.residents().releaseLocks();
  markLastUses(code.graph);
  if (visit.observer) visit.observer("specialise region", code.graph);
  try {
    steps = planSteps(code, device, {code.graph.body.nodes}, within);
    if (code.length == 0) return;
    const double plain = plainSeconds(code.graph, device);
    // Primitives cost the host less than their instructions do. Large ones may take more passes, as a chain's do.
    hasInterim_ = isBoundByLaunches(code.graph, plain, device) && steps.addInterim(code.graph);
    // That alone is not worth another rounding where a run is to repeat a trace bit for bit.
    const bool savesOverhead = hasInterim_ && steps.pieces[0].steps.size() > 1 && !device.isDeterministic();
    const auto joins = [](const Step& step) { return step.stage || step.members.size() > 1; };
    gains = !steps.hoisted.empty() || steps.unused > 0 || code.repeats > 0 || savesOverhead ||
            std::ranges::any_of(steps.pieces[0].steps, joins);
    constexpr double kCompileSeconds = 0.1;
    seconds = fusedSeconds(code.graph, steps, device);
    savedSeconds = plain - seconds;
    const bool overrates = std::ranges::any_of(code.graph.nodes, [](const auto& node) { return node->isNeverMade; });
    isWorthWaitingFor_ = (savedSeconds > kCompileSeconds && !overrates) || inflates(code.graph, device);
  } catch (const Refusal& reason) {
    refusal = reason.reason;
  }
}

bool RegionVariant::canRun(const Visit& visit, bool streams) {
  if (!gains || isReady_) return gains;
  const fused::Urgency urgency = visit.policy.add(loss_, savedSeconds);
  try {
    isReady_ = steps.isReady(isWorthWaitingFor_ || streams ? fused::Urgency::Wait : urgency);
  } catch (const DeviceError& error) {
    refusal = visit.policy.reportUnusable(error);
    return gains = false;
  }
  return isReady_ || hasInterim_;
}

void RegionVariant::run(const Visit& visit, Values& hoisted) const {
  Evaluation evaluation(code.graph, visit.ec);
  for (const Specialised::Input& input : code.inputs) {
    Value& held = visit.values[input.value];
    evaluation.bind(input.node.node, code.dying.contains(input.value) ? std::exchange(held, {}) : held);
  }
  evaluation.supplyHoisted(steps, hoisted);
  evaluation.run(steps.pieces[0]);
  const Block& body = code.graph.body;
  for (size_t k = 0; k < code.outputs.size(); ++k)
    visit.values[code.outputs[k]] =
        body.yieldsLastUse[k] ? evaluation.take(body.yields[k]) : evaluation.get(body.yields[k]);
  visit.ec.device().residents().releaseLocks();
}

}  // namespace degree::core::ir
