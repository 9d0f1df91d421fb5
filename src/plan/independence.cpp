#include "src/plan/independence.h"

#include <algorithm>

#include "instructions/formula.h"

namespace degree::core {
namespace {

bool isOneOf(const std::string& opcode, std::initializer_list<std::string_view> opcodes) {
  return std::ranges::find(opcodes, opcode) != opcodes.end();
}

/// Follows each variable's earlier value through the text of a body.
class CarriedValues final : public BlockVisitor {
 public:
  void visit(BasicBlock& block, bool certain) override {
    for (const InstructionPtr& instruction : block.instructions) follow(*instruction, certain);
  }
  void visitRead(const Operand& operand, const Location& /*location*/, bool /*certain*/) override {
    if (const int origin = take(operand); origin >= 0) uses_[origin].reads = true;
  }
  void visitWrite(const Operand& operand) override { set(operand, -1, false); }

  Dependences finish() {
    for (const auto& entry : origins_) found_.written[entry.first] = uses_[entry.first];
    return std::move(found_);
  }

 private:
  /// The variable whose earlier value the operand holds, changed or not; or -1.
  int take(const Operand& operand) {
    if (operand.isLiteral()) return -1;
    found_.read.insert(operand.slot);
    const auto entry = origins_.find(operand.slot);
    if (entry == origins_.end() || entry->second == operand.slot) return operand.slot;
    // A branch may have passed it by.
    if (!surelySet_.contains(operand.slot)) uses_[operand.slot].reads = true;
    return entry->second;
  }

  void set(const Operand& output, int origin, bool certain) {
    origins_[output.slot] = origin;
    if (origin != output.slot) uses_[output.slot].replaces = true;
    if (certain) surelySet_.insert(output.slot);
  }

  void follow(const Instruction& instruction, bool certain) {
    found_.isOpaque = found_.isOpaque || instruction.hidesOperands();
    const std::string& opcode = instruction.opcode();
    const bool copies = instruction.formula() != nullptr && instruction.formula()->isCopy;
    const bool indexes = opcode == "leftIndex";
    const bool adds = isOneOf(opcode, {"+", "-", "+*", "-*"});
    int origin = -1;
    for (const auto& input : instruction.inputs()) {
      if (input == instruction.inputs()[0] && (copies || indexes || adds)) {
        origin = take(*input);
      } else if (isOneOf(opcode, {"nrow", "ncol", "length"})) {
        take(*input);
      } else {
        visitRead(*input, instruction.location(), certain);
      }
    }
    if (origin >= 0 && indexes) uses_[origin].indexes = true;
    if (origin >= 0 && adds) uses_[origin].accumulates = true;
    for (const auto& output : instruction.outputs()) set(*output, origin, certain);
  }

  Dependences found_;
  std::map<int, CarriedUse> uses_;
  /// For each variable that has been set, what `take` gives.
  std::map<int, int> origins_;
  std::set<int> surelySet_;
};

}  // namespace

Dependences dependencesOf(const Body& body) {
  CarriedValues values;
  // The second walk sees what a trip, also of an inner loop, takes from the one before.
  visitBody(body, values, true);
  visitBody(body, values, true);
  return values.finish();
}

bool isIndependent(const ForBlock& loop, const Dependences& body, int slot, const Value& before) {
  if (slot == loop.counter.slot) return true;
  if (!body.written.contains(slot)) return false;
  const CarriedUse& use = body.written.at(slot);
  if (isScalar(before)) return !use.reads;
  return isMatrix(before) && !use.reads && !use.replaces && use.indexes != use.accumulates;
}

}  // namespace degree::core
