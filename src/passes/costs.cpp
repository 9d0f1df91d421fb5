#include "src/passes/costs.h"

#include <set>

namespace degree::core::ir {
namespace {

/// For nodes that run as one step.
double secondsFor(const Graph& graph, const std::vector<int>& nodes, Device& device) {
  if (graph[nodes[0]].type.form == Form::HostScalar) return 0;
  std::set<int> read;
  double cells = 0;
  double multiplications = 0;
  for (const int id : nodes) {
    const Node& node = graph[id];
    // These touch only a block of their first operand.
    const bool isPartial = node.is(FusionClass::Is::Slice) || node.is(FusionClass::Is::Update);
    Types operands;
    for (const Ref arg : node.args) {
      if (!isPartial || !operands.empty()) read.insert(arg.node);
      operands.push_back(graph.typeOf(arg));
    }
    if (node.is(FusionClass::Is::Slice)) cells += double(node.type.cells());
    if (node.primitive && node.primitive->multiplications) multiplications += node.primitive->multiplications(operands);
  }
  for (const int id : nodes) {
    const Node& node = graph[id];
    const bool isInPlace = node.is(FusionClass::Is::Update) && node.isLastUse[0];
    if (read.erase(id) == 0) cells += graph[isInPlace ? node.args[1].node : id].expectedStoredCells();
  }
  // A sparse cell comes with its index, and with a read from anywhere in another operand.
  for (const int id : read)
    cells += graph[id].expectedStoredCells() * (graph[id].type.form == Form::MaybeSparse ? 3 : 1);
  const double passes = graph[nodes[0]].primitive ? graph[nodes[0]].primitive->passes : 1;
  return stepSeconds(device, passes * cells, multiplications);
}

}  // namespace

double stepSeconds(Device& device, double cells, double multiplications) {
  const Speeds speeds = device.backend().speeds();
  return speeds.launchSeconds + std::max(cells * double(device.cellBytes()) / speeds.bytesPerSecond,
                                         multiplications / speeds.multiplicationsPerSecond);
}

double fusedSeconds(const Graph& graph, const Steps& steps, Device& device) {
  double total = 0;
  for (const Schedule& piece : steps.pieces) {
    for (const Step& step : piece.steps) total += secondsFor(graph, step.members, device);
  }
  return total;
}

double plainSeconds(const Graph& graph, Device& device) {
  double total = 0;
  for (const int id : graph.body.nodes) {
    const Node& node = graph[id];
    // cuSPARSE scatters a transposed product with atomics in device memory.
    const bool scatters = node.is(FusionClass::Is::Product) && node.args[0].transposed &&
                          graph[node.args[0]].type.form == Form::MaybeSparse;
    total += (scatters ? 7 : 1) * secondsFor(graph, {id}, device);
  }
  return total;
}

}  // namespace degree::core::ir
