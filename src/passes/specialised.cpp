#include "src/passes/specialised.h"

#include <algorithm>
#include <bit>

#include "context/matrix/derived.h"

namespace degree::core::ir {
namespace {

Index evenRowLength(GPUObject& matrix) {
  const Index stored = matrix.storedCells();
  if (matrix.rows() < 4096 || matrix.cols() > INT32_MAX || matrix.edits() != nullptr) return 0;
  const Index mean = 1 + stored / matrix.rows();
  try {
    if (longestRow(matrix) > std::max({Index{512}, 8 * mean, stored / 25000})) return 0;
  } catch (const OutOfMemory&) {
    return 0;
  }
  // Rounded, so that a matrix whose count drifts keeps its specialisation.
  const auto grain = Index(std::max<uint64_t>(1, std::bit_floor(uint64_t(mean)) / 4));
  return mean / grain * grain;
}

double numberOrZero(const Value& value) { return isUnset(value) ? 0 : toDouble(value); }

}  // namespace

Type assumedType(const Value& value, bool isCarried) {
  Type type = typeOf(value);
  if (isCarried) {
    if (type.isScalar() && type.scalar != ScalarType::String) type.form = Form::DeviceScalar;
    type.isView = false;
  } else if (type.form == Form::MaybeSparse) {
    const auto& matrix = std::get<Matrix>(value);
    GPUObject& stored = type.isView ? *matrix->viewSource() : *matrix;
    type.rowLength = evenRowLength(stored);
    type.wideIndexes = type.rowLength > 0 && stored.hasWideIndexes();
  }
  return type;
}

Value computeOnHost(Device& device, const Node& node, const Value& a, const Value& b, const Value& c) {
  if (node.type.form == Form::DeviceScalar)
    return applyCellOp(node.fusion.op, numberOrZero(a), numberOrZero(b), numberOrZero(c));
  if (node.is(FusionClass::Is::Map) && node.type.scalar != ScalarType::String)
    return computeScalar(node.fusion.op, node.type.scalar, a, b, c);
  Values values = {a, b, c};
  return std::move(node.primitive->evaluate(device, values)[0]);
}

Value computeOnHost(Device& device, const Node& node, const Values& values) {
  static const Value kAbsent;
  const auto operand = [&](size_t at) -> const Value& {
    return at < node.args.size() ? values[node.args[at].node] : kAbsent;
  };
  return computeOnHost(device, node, operand(0), operand(1), operand(2));
}

bool Specialised::takes(const Values& values) const {
  return std::all_of(inputs.begin(), inputs.end(), [&](const Input& input) {
    return assumedType(values[input.value], input.isCarried) == input.type;
  });
}

void Specialised::findGuardedNodes() {
  std::vector<bool> isNeeded(graph.size());
  for (const Guard& guard : guards) isNeeded[guard.node] = true;
  for (int id = graph.size() - 1; id >= 0; --id) {
    if (!isNeeded[id]) continue;
    guardedNodes.push_back(id);
    for (const Ref arg : graph[id].args) isNeeded[arg.node] = true;
  }
  std::reverse(guardedNodes.begin(), guardedNodes.end());
}

std::optional<Values> Specialised::predict(Device& device, const Values& values) const try {
  Values predicted(guardedNodes.back() + 1);
  for (const int id : guardedNodes) {
    const Node& node = graph[id];
    if (id == count) {
      predicted[id] = toDouble(values[countValue]);
    } else if (node.op == Op::Parameter) {
      const auto input = std::find_if(inputs.begin(), inputs.end(), [&](auto& other) { return other.node.node == id; });
      predicted[id] = values[input->value];
    } else if (node.op == Op::Constant) {
      predicted[id] = node.constant;
    } else {
      predicted[id] = computeOnHost(device, node, predicted);
    }
  }
  return predicted;
} catch (const RunError&) {
  return std::nullopt;
}

const Specialised::Guard* Specialised::failingGuard(Device& device, const Values& values) const {
  if (guards.empty()) return nullptr;
  const std::optional<Values> predicted = predict(device, values);
  const auto failing = std::find_if(guards.begin(), guards.end(), [&](const Guard& guard) {
    return !predicted || !isSameConstant((*predicted)[guard.node], guard.expected);
  });
  return failing != guards.end() ? &*failing : nullptr;
}

int64_t Specialised::tripsThatHold(Device& device, const Values& values, int64_t step, int64_t most) const {
  if (!std::binary_search(guardedNodes.begin(), guardedNodes.end(), count)) return most;
  // The host should be done with this before the device has waited long.
  constexpr int64_t kMostPredicted = 16384;
  struct Computation {
    CellOp op;
    int result;
    std::array<int, 3> operands;
  };
  const Values first = predict(device, values).value();
  std::vector<double> numbers(first.size());
  numbers[count] = toDouble(first[count]);
  std::vector<Computation> computations;
  for (const int id : guardedNodes) {
    const Node& node = graph[id];
    if (node.isInvariant || node.isLeaf()) continue;
    Computation& computation = computations.emplace_back(Computation{node.fusion.op, id, {count, count, count}});
    for (size_t k = 0; k < node.args.size(); ++k) {
      const int operand = computation.operands[k] = node.args[k].node;
      numbers[operand] = toDouble(first[operand]);
    }
  }
  std::vector<std::pair<int, double>> expected;
  for (const Guard& guard : guards) {
    if (!graph[guard.node].isInvariant) expected.emplace_back(guard.node, toDouble(guard.expected));
  }
  int64_t trips = 1;
  for (; trips < std::min(most, kMostPredicted); ++trips) {
    numbers[count] += double(step);
    for (const auto& [op, result, in] : computations)
      numbers[result] = applyCellOp(op, numbers[in[0]], numbers[in[1]], numbers[in[2]]);
    if (std::any_of(expected.begin(), expected.end(), [&](auto guard) { return numbers[guard.first] != guard.second; }))
      break;
  }
  return trips;
}

}  // namespace degree::core::ir
