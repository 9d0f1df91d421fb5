#include "src/optimiser/specialisation.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

namespace degree::core::optimiser {
namespace {

bool isOnDevice(const Node& node) { return !node.isLeaf() && node.form != Form::HostScalar; }

/// Sparse matrices whose rows are not known count as a hundredth full.
double storedCells(const Node& node) {
  if (node.form != Form::MaybeSparse) return double(node.cells());
  return node.rowLength > 0 ? double(node.rows * node.rowLength) : double(node.cells()) / 100;
}

std::string describeStep(const Graph& graph, const Step& step) {
  std::string opcodes;
  const Instruction* previous = nullptr;
  for (const int id : step.members) {
    const Instruction* origin = graph.nodes[id].origin;
    if (graph.nodes[id].commitsTo < 0 && origin != std::exchange(previous, origin)) opcodes += " " + origin->opcode();
  }
  if (!step.stage && step.members.size() > 1) return "one update by the library:" + opcodes;
  if (!step.stage)
    return fmt::format("{} on line {}, alone: {}", opcodes.substr(1), previous->location().line, step.remark);
  const fused::Kernel& kernel = step.stage->kernel;
  const std::array<std::string, 3> kinds = {fmt::format("one pass over {} rows", kernel.rows),
                                            "one pass over the stored cells", "one kernel of small values"};
  return fmt::format("{}:{}{}", kinds[size_t(kernel.space)], opcodes.empty() ? " copies" : opcodes,
                     step.remark.empty() ? "" : " (" + step.remark + ")");
}

}  // namespace

/// Hoisting a cell-wise result would only trade its arithmetic for reading it, so it takes what shrinks its operands,
/// and small things that follow from that.
std::vector<int> Specialisation::chooseHoisted(const std::vector<int>& results) const {
  std::vector<bool> worth(graph.nodes.size());
  for (size_t id = 0; id < worth.size(); ++id) {
    const Node& node = graph.nodes[id];
    if (!node.invariant || !isOnDevice(node) || node.form == Form::MaybeSparse || node.form == Form::Other) continue;
    for (const Ref arg : node.args) {
      const bool shrinks = node.op != Op::Cell && node.op != Op::Convert && node.cells() <= graph[arg].cells();
      worth[id] = worth[id] || shrinks || (worth[arg.node] && node.cells() <= fused::kSmallCells);
    }
  }
  std::vector<bool> needed(worth.size());
  for (const int id : results) needed[id] = true;
  std::vector<int> chosen;
  for (int id = int(worth.size()) - 1; id >= 0; --id) {
    if (!needed[id] && graph.nodes[id].form != Form::HostScalar) continue;
    if (worth[id]) {
      chosen.push_back(id);
      continue;
    }
    for (const Ref arg : graph.nodes[id].args) needed[arg.node] = true;
  }
  return chosen;
}

void Specialisation::plan(std::vector<int> results) {
  hoisted = chooseHoisted(results);
  // The leaves are results too, since the trips need them after it.
  std::vector<int> keptByOnce = hoisted;
  for (size_t id = 0; id < graph.nodes.size(); ++id) {
    if (graph.nodes[id].isLeaf()) keptByOnce.push_back(int(id));
  }
  once = makeSchedule(graph, device_, {keptByOnce, {}, false, false});
  each = makeSchedule(graph, device_, {std::move(results), hoisted, inDeviceLoop_, true});
  deadNodes_ = int(std::count_if(graph.nodes.begin(), graph.nodes.end(), isOnDevice));
  for (const Schedule* schedule : {&once, &each}) {
    for (const Step& step : schedule->steps)
      deadNodes_ -= isOnDevice(graph.nodes[step.members[0]]) ? int(step.members.size()) : 0;
  }
}

bool Specialisation::isReady(fused::Urgency urgency) const {
  if (urgency == fused::Urgency::Wait) each.isReady(fused::Urgency::Background);
  const bool first = once.isReady(urgency);
  return each.isReady(urgency) && first;
}

void Specialisation::supplyHoisted(Evaluation& evaluation, std::vector<Value>& kept) const {
  if (kept.empty() && !hoisted.empty()) {
    evaluation.run(once);
    for (const int id : hoisted) kept.push_back(evaluation.values[id]);
  }
  for (size_t at = 0; at < hoisted.size(); ++at) evaluation.values[hoisted[at]] = kept[at];
}

bool Specialisation::gains() const {
  return !hoisted.empty() || deadNodes_ > 0 || graph.repeats > 0 ||
         std::any_of(each.steps.begin(), each.steps.end(),
                     [](const Step& step) { return step.stage || step.members.size() > 1; });
}

double Specialisation::seconds(const std::vector<int>& nodes) const {
  if (!isOnDevice(graph.nodes[nodes[0]]) || graph.nodes[nodes[0]].op == Op::Item) return 0;
  constexpr double kLaunch = 4e-6;
  constexpr double kCellsEachSecond = 3e11;
  constexpr double kProductsEachSecond = 2e13;
  std::set<int> read;
  double cells = 0;
  double products = 0;
  for (const int id : nodes) {
    const Node& node = graph.nodes[id];
    for (const Ref arg : node.args) read.insert(node.op == Op::Window ? node.args[1].node : arg.node);
    if (node.op == Op::Window) cells += storedCells(node);
    if (node.op == Op::Product) products += storedCells(graph[node.args[0]]) * double(node.cols);
    if (node.op == Op::Call) products += node.routine->products;
  }
  for (const int id : nodes) cells += read.erase(id) == 0 ? storedCells(graph.nodes[id]) : 0;
  for (const int id : read) cells += storedCells(graph.nodes[id]);
  return kLaunch + std::max(cells / kCellsEachSecond, products / kProductsEachSecond);
}

double Specialisation::fusedSeconds() const {
  double total = 0;
  for (const Step& step : each.steps) total += seconds(step.members);
  return total;
}

double Specialisation::plainSeconds() const {
  double total = 0;
  for (size_t id = 0; id < graph.nodes.size(); ++id) {
    const Node& node = graph.nodes[id];
    // cuSPARSE scatters a transposed product with atomics in device memory.
    const bool scatters =
        node.op == Op::Product && node.args[0].transposed && graph[node.args[0]].form == Form::MaybeSparse;
    total += (scatters ? 7 : 1) * seconds({int(id)});
  }
  return total;
}

std::string Specialisation::describe(const std::string& indent) const {
  std::string text;
  for (const Schedule* schedule : {&once, &each}) {
    for (const Step& step : schedule->steps) {
      if (!isOnDevice(graph.nodes[step.members[0]]) || graph.nodes[step.members[0]].op == Op::Item) continue;
      text += fmt::format("{}{}{}\n", indent, schedule == &once ? "before the loop, " : "", describeStep(graph, step));
    }
  }
  if (deadNodes_ > 0 || graph.repeats > 0)
    text += fmt::format("{}left out: {} unused, {} repeated\n", indent, std::max(deadNodes_, 0), graph.repeats);
  return text;
}

}  // namespace degree::core::optimiser
