#include "src/run/evaluation.h"

#include <algorithm>

#include "instructions/primitives/blocks.h"
#include "instructions/primitives/map.h"
#include "instructions/primitives/product.h"
#include "kernels/portable/seeds.h"
#include "src/run/stage_runner.h"

namespace degree::core::ir {
namespace {

void flipIf(bool flips, Value& value) {
  if (flips) value = GPUObject::transpose(std::get<Matrix>(value));
}

}  // namespace

Evaluation::Evaluation(const Graph& graph, ExecutionContext& ec) : values(graph.size()), graph_(graph), ec_(ec) {
  for (int id = 0; id < graph.size(); ++id) {
    if (graph[id].op == Op::Constant) values[id] = graph[id].constant;
  }
}

void Evaluation::bind(int id, Value&& value) { flipIf(graph_[id].isFlipped, values[id] = std::move(value)); }

Value Evaluation::get(Ref ref) const {
  Value value = values[ref.node];
  flipIf(ref.transposed, value);
  return value;
}

Value Evaluation::take(Ref ref) {
  Value value = std::move(values[ref.node]);
  values[ref.node].emplace<std::monostate>();
  flipIf(ref.transposed, value);
  return value;
}

void Evaluation::supplyHoisted(const Steps& steps, Values& kept) {
  if (kept.empty()) {
    run(steps.once);
    for (const int id : steps.hoisted) kept.push_back(values[id]);
  }
  for (size_t at = 0; at < kept.size(); ++at) values[steps.hoisted[at]] = kept[at];
}

void Evaluation::run(const Schedule& schedule) {
  for (const Step& step : schedule.steps) {
    if (step.isCompiled || step.interim.empty()) {
      runWithHooks(step);
    } else {
      for (const Step& member : step.interim) runWithHooks(member);
    }
  }
}

void Evaluation::runWithHooks(const Step& step) {
  static const std::string kFused = "fused";
  Device& device = ec_.device();
  const Origin& origin = graph_[step.members[0]].origin;
  try {
    ec_.checkCancelled();
    ec_.noteProgress(origin.location->line);
    device.beginInstruction(step.stage || origin.instruction == nullptr ? kFused : origin.opcode(), *origin.location);
    runStep(step);
    device.endInstruction();
  } catch (...) {
    origin.rethrow(device);
  }
}

void Evaluation::runStep(const Step& step) {
  if (step.stage) {
    runFused(step);
  } else if (step.members.size() > 1) {
    addProductTo(step);
  } else {
    runAlone(step);
  }
  for (const int id : step.releases) values[id].emplace<std::monostate>();
}

/// What is released before the operation can give it its memory.
Value Evaluation::takeArgument(const Step& step, size_t at) {
  const std::vector<Ref>& args = graph_[step.members[0]].args;
  const bool isLast =
      std::count(step.releases.begin(), step.releases.end(), args[at].node) > 0 &&
      std::none_of(args.begin() + Index(at) + 1, args.end(), [&](Ref arg) { return arg.node == args[at].node; });
  return isLast ? take(args[at]) : get(args[at]);
}

void Evaluation::runAlone(const Step& step) {
  const int id = step.members[0];
  const Node& node = graph_[id];
  if (node.op == Op::Seed) {
    values[id] = drawSeed();
  } else if (node.op == Op::Copy) {
    values[id] = std::get<Matrix>(get(node.args[0]))->clone();
  } else if (node.buffer >= 0) {
    updateInPlace(std::get<Matrix>(values[id]), std::get<Matrix>(get(node.args[1])), get(node.args[2]));
  } else if (node.type.form == Form::HostScalar && node.type.scalar != ScalarType::String) {
    values[id] = computeOnHost(ec_.device(), node, values);
  } else {
    Values operands;
    operands.reserve(3);
    for (size_t at = 0; at < node.args.size(); ++at) operands.push_back(takeArgument(step, at));
    Values results = node.primitive->run(ec_.device(), std::move(operands));
    for (size_t k = 0; k < results.size(); ++k) bind(node.results[k], std::move(results[k]));
  }
}

Value Evaluation::drawSeed() {
  if (seeds == nullptr) return ec_.environment().drawSeed();
  const DeviceScalar seed = DeviceScalar::allocate(ec_.device(), ScalarType::Integer);
  ec_.device().forEach(NextSeed{seeds, seed.cell->buffer->as<double>()}, 1);
  return seed;
}

void Evaluation::addProductTo(const Step& step) {
  const Node& product = graph_[step.members[0]];
  const Node& sum = graph_[step.members[1]];
  const double sign = sum.fusion.op == CellOp::Add || sum.fusion.op == CellOp::PlusMultiply ? 1 : -1;
  const double scale = sum.args.size() == 3 ? toDouble(get(sum.args[1])) : 1;
  const Matrix a = std::get<Matrix>(get(product.args[0]));
  const Matrix b = std::get<Matrix>(get(product.args[1]));
  auto& target = std::get<Matrix>(values[sum.args[0].node]);
  if (graph_[step.members.back()].isStore()) return addProductInPlace(target, sign * scale, a, b);
  values[step.members[1]] = addProduct(std::move(target), sign * scale, a, b);
}

void Evaluation::runFused(const Step& step) {
  const Stage& stage = *step.stage;
  const std::vector<fused::Node>& nodes = stage.kernel.nodes;
  const Spares spares = findSpares(ec_.device(), graph_, step, values);
  Values inputs;
  inputs.reserve(nodes.size());
  for (size_t at = 0; at < nodes.size(); ++at) {
    if (nodes[at].isInput()) inputs.push_back(get(stage.values[at]));
  }
  Values results = runStage(ec_.device(), graph_, step, inputs, loopBuffers, spares);
  for (size_t at = 0, next = 0; at < nodes.size(); ++at) {
    if (nodes[at].stored) values[stage.values[at].node] = std::move(results[next++]);
  }
}

}  // namespace degree::core::ir
