#include "src/ir/graph.h"

#include <fmt/core.h>

#include <bit>
#include <set>

namespace degree::core::ir {

const std::string& Origin::opcode() const {
  static const std::string kNone;
  return instruction != nullptr ? instruction->opcode() : kNone;
}

std::string Origin::describe() const {
  return fmt::format("{} on line {}", instruction != nullptr ? opcode() : "the head", location->line);
}

void Origin::addCallsTo(Error& error) const {
  for (const CallSite* call = calledFrom.get(); call != nullptr; call = call->outer.get())
    error.locate(*call->location, "fcall");
}

void Origin::rethrow(Device& device) const try { rethrowAt(device, *location, opcode()); } catch (Error& error) {
  addCallsTo(error);
  throw;
}

void Graph::addResults(int id, size_t count, bool mayBeOwn) {
  if (mayBeOwn && count == 1) return nodes[id]->results.push_back(id);
  for (size_t k = 0; k < count; ++k) nodes[id]->results.push_back(add({.op = Op::Result, .owner = id}));
}

Type Graph::typeOf(Ref ref) const {
  Type type = (*this)[ref].type;
  if (ref.transposed) std::swap(type.rows, type.cols);
  return type;
}

void forEachNode(const Graph& graph, const Block& block, const std::function<void(int)>& visit) {
  for (const int id : block.nodes) {
    for (const Block& inner : graph[id].blocks) forEachNode(graph, inner, visit);
    visit(id);
  }
}

std::vector<int> valuesReadBy(const Graph& graph, const Node& loop) {
  std::vector<int> read;
  std::set<int> known;
  const auto addAll = [&](const std::vector<Ref>& values) {
    for (const Ref value : values) {
      if (known.insert(value.node).second) read.push_back(value.node);
    }
  };
  for (size_t k = 0; k < loop.results.size(); ++k) addAll({{loop.carried(k)}});
  forEachNode(graph, loop.blocks[0], [&](int id) {
    known.insert(graph[id].results.begin(), graph[id].results.end());
    addAll(graph[id].args);
    for (const Block& block : graph[id].blocks) addAll(block.yields);
  });
  addAll(loop.blocks[0].yields);
  return read;
}

bool overwritesMost(const Graph& graph, const Node& update) {
  return 2 * graph[update.args[1]].type.cells() >= update.type.cells();
}

Ref Replacements::resolve(Ref ref) const {
  while (contains(ref.node)) ref = {by_[ref.node].node, by_[ref.node].transposed != ref.transposed};
  return ref;
}

void Replacements::applyTo(Graph& graph) const {
  const auto replace = [&](std::vector<Ref>& refs) {
    for (Ref& ref : refs) ref = resolve(ref);
  };
  for (const std::unique_ptr<Node>& node : graph.nodes) {
    replace(node->args);
    for (Block& block : node->blocks) replace(block.yields);
  }
  replace(graph.body.yields);
}

bool isSameConstant(const Value& a, const Value& b) {
  if (a.index() != b.index()) return false;
  if (isUnset(a)) return true;
  const auto* number = std::get_if<double>(&a);
  return number != nullptr ? std::bit_cast<uint64_t>(*number) == std::bit_cast<uint64_t>(std::get<double>(b))
                           : toHostScalar(a) == toHostScalar(b);
}

}  // namespace degree::core::ir
