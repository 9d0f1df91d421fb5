#include "src/passes/generators.h"

#include <algorithm>

namespace degree::core::ir {
namespace {

using Class = FusionClass::Is;
using fused::Kind;

/// The step's stage, or one for its lone cell-wise step or aggregate.
std::optional<Stage> passOf(const Step& step, const Graph& graph, Device& device) {
  if (step.stage) return step.stage->kernel.space == fused::Space::Rows ? step.stage : std::nullopt;
  const int id = step.members[0];
  const std::vector<bool> available(graph.size(), true);
  StageBuilder builder(graph, available, device, fused::Space::Rows);
  const bool isLarge =
      std::ranges::any_of(graph[id].args, [&](Ref arg) { return graph[arg].type.cells() > fused::kSmallCells; });
  if (!isLarge || !(graph[id].is(Class::Map) || graph[id].is(Class::Reduce)) || builder.add(id) != nullptr)
    return std::nullopt;
  Stage stage = builder.stage();
  stage.kernel.nodes.back().stored = true;
  return stage;
}

/// Returns whether the step now makes the generator's cells itself.
bool takeIn(Step& step, int generator, const Graph& graph, Device& device) {
  std::optional<Stage> stage = passOf(step, graph, device);
  if (!stage || std::ranges::count(stage->values, generator, &Ref::node) != 1) return false;
  // The pass can then no longer go through in blocks of rows.
  if (!std::ranges::all_of(stage->values, [&](Ref value) { return staysOnDevice(graph[value], device); })) return false;
  const auto at = std::ranges::find(stage->values, generator, &Ref::node) - stage->values.begin();
  fused::Node& input = stage->kernel.nodes[at];
  if (input.kind != Kind::Rows) return false;
  input.kind = Kind::Generated;
  input.generation = graph[generator].fusion.generation;
  if (device.fuser().objection(stage->kernel, device.isDeterministic()) != nullptr) return false;
  if (!graph[generator].args.empty()) stage->values[at] = graph[generator].args[0];
  if (!step.stage) step.remark.clear();
  step.members.insert(step.members.begin(), generator);
  stage->members = step.members;
  step.prepared = device.fuser().prepare(stage->kernel);
  step.stage = std::move(stage);
  return true;
}

}  // namespace

void fuseGenerators(Schedule& schedule, const Graph& graph, Device& device, const std::vector<int>& results) {
  // Each rank makes only its own rows, and a schedule from its own work may be used again for the work of all.
  if (device.isRank()) return;
  std::vector<Step>& steps = schedule.steps;
  for (auto at = std::ssize(steps); at-- > 0;) {
    const int id = steps[at].members[0];
    if (steps[at].stage || !graph[id].is(Class::Generate) || std::ranges::count(results, id) > 0) continue;
    const auto reads = [&](const Step& step) {
      return std::ranges::any_of(
          step.members, [&](int member) { return std::ranges::count(graph[member].args, id, &Ref::node) > 0; });
    };
    if (std::ranges::count_if(steps, reads) == 1 && takeIn(*std::ranges::find_if(steps, reads), id, graph, device))
      steps.erase(steps.begin() + at);
  }
}

}  // namespace degree::core::ir
