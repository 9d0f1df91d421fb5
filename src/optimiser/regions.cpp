#include "src/optimiser/regions.h"

#include <fmt/core.h>

#include <set>

#include "instructions/instruction_parser.h"
#include "src/optimiser/tracer.h"
#include "src/plan/program.h"

namespace degree::core::optimiser {
namespace {

/// Planning takes time that grows faster than a region does.
constexpr size_t kLongestRegion = 400;

using Instructions = std::vector<const Instruction*>;
using Then = LoopOutline::Piece::Then;

/// The variables that some blocks may change.
class Changes final : public BlockVisitor {
 public:
  void visit(BasicBlock& block, bool /*certain*/) override {
    for (const InstructionPtr& instruction : block.instructions) {
      anything = anything || instruction->hidesOperands();
      for (const auto& operand : instruction->outputs()) slots.insert(operand->slot);
      for (const auto& operand : instruction->removals()) slots.insert(operand->slot);
    }
  }
  void visitWrite(const Operand& operand) override { slots.insert(operand.slot); }

  std::set<int> slots;
  bool anything = false;
};

Region describe(Instructions instructions, const Changes* loop) {
  Region region{std::move(instructions), {}, {}};
  std::set<int> seen;
  std::set<int> changed;
  for (const Instruction* instruction : region.instructions) {
    for (const auto& input : instruction->inputs()) {
      if (input->isLiteral() || !seen.insert(input->slot).second) continue;
      region.reads.push_back({input->slot, loop != nullptr && !loop->anything && !loop->slots.contains(input->slot)});
    }
    for (const Operands* operands : {&instruction->removals(), &instruction->outputs()}) {
      for (const auto& operand : *operands) {
        seen.insert(operand->slot);
        if (changed.insert(operand->slot).second) region.changes.push_back({operand->slot, true});
      }
    }
  }
  return region;
}

bool isWorthARegion(const Instructions& instructions) {
  int work = 0;
  for (const Instruction* instruction : instructions) {
    const std::string& opcode = instruction->opcode();
    const bool hasSteps = opcode == "mmchain" || opcode == "wdivmm" || opcode == "softmax" ||
                          opcode == "update_nesterov_x" || opcode.starts_with("batch_norm2d");
    work += isBookkeeping(*instruction) ? 0 : (hasSteps ? 2 : 1);
  }
  return work > 1;
}

/// Works on one scope. A change matters if anything in the scope reads the variable other than the region that set it
/// or, for a loop's piece, other than that loop.
class RegionFinder {
 public:
  RegionFinder(Scope& scope, const OpcodeTable& opcodes) : scope_(scope), opcodes_(opcodes) {}

  void find(const Body& body, const std::vector<Function::Parameter>& outputs) {
    for (const Function::Parameter& output : outputs) reads_.push_back(output.variable.slot);
    walk(body, nullptr);
    std::vector<int> readers(scope_.size());
    for (const int slot : reads_) count(readers, slot, 1);
    for (Region* region : regions_) markChanges(*region, readers);
    for (const auto& [loop, firstRead, endOfReads] : loops_) {
      for (size_t at = firstRead; at < endOfReads; ++at) count(readers, reads_[at], -1);
      for (LoopOutline::Piece& piece : loop->pieces) markChanges(piece.region, readers);
      for (size_t at = firstRead; at < endOfReads; ++at) count(readers, reads_[at], 1);
      listVariables(*loop);
    }
  }

 private:
  /// A loop that has pieces, and which of `reads_` are its own.
  struct Loop {
    LoopOutline* outline;
    size_t firstRead;
    size_t endOfReads;
  };

  static void count(std::vector<int>& readers, int slot, int change) {
    if (slot >= 0) readers[slot] += change;
  }

  void markChanges(Region& region, const std::vector<int>& readers) const {
    for (Region::Use& change : region.changes) change.matters = allLive_ || readers[change.slot] > 0;
  }

  void walk(const Body& body, const Changes* loop) {
    for (const std::unique_ptr<Block>& block : body) {
      if (auto* basic = dynamic_cast<BasicBlock*>(block.get())) cut(*basic, loop);
      if (auto* branch = dynamic_cast<IfBlock*>(block.get())) {
        walk(branch->condition, loop);
        walk(branch->thenBody, loop);
        walk(branch->elseBody, loop);
      }
      if (auto* repeating = dynamic_cast<WhileBlock*>(block.get())) walkWhile(*repeating);
      if (auto* counting = dynamic_cast<ForBlock*>(block.get())) walkFor(*counting, loop);
    }
  }

  void walk(Predicate& predicate, const Changes* loop) {
    cut(predicate.block, loop);
    reads_.push_back(predicate.result.slot);
  }

  void cut(BasicBlock& block, const Changes* loop) {
    for (size_t at = 0; at < block.instructions.size();) {
      Instructions run;
      while (at < block.instructions.size() && run.size() < kLongestRegion && isTraceable(*block.instructions[at])) {
        run.push_back(block.instructions[at++].get());
      }
      if (run.empty()) run.push_back(block.instructions[at++].get());
      allLive_ = allLive_ || run[0]->hidesOperands();
      const bool worthwhile = isTraceable(*run[0]) && isWorthARegion(run);
      const auto region = std::make_shared<Region>(describe(run, loop));
      region->first = at - run.size();
      for (const Region::Use& read : region->reads) reads_.push_back(read.slot);
      if (!worthwhile) continue;
      regions_.push_back(region.get());
      block.regions.push_back(region);
    }
  }

  void walkWhile(WhileBlock& block) {
    Changes changes;
    block.accept(changes, false);
    const size_t firstRead = reads_.size();
    walk(block.condition, &changes);
    walk(block.body, &changes);
    const auto outline = std::make_shared<LoopOutline>();
    outline->location = block.condition.location;
    Instructions open;
    outlineBody(*outline, block.body, open, changes);
    endPiece(*outline, block.condition, Then::Repeat, open, changes);
    block.outline = keep(outline, firstRead);
  }

  void walkFor(ForBlock& block, const Changes* outer) {
    walk(block.from, outer);
    walk(block.to, outer);
    if (block.step) walk(*block.step, outer);
    Changes changes;
    block.accept(changes, false);
    const size_t firstRead = reads_.size();
    walk(block.body, &changes);
    const auto outline = std::make_shared<LoopOutline>();
    outline->location = block.from.location;
    LoopOutline::Counter& counter = outline->counter.emplace();
    counter.next = scope_.slot("#next");
    counter.end = scope_.slot("#end");
    counter.step = scope_.slot("#step");
    counter.goesOn = {"#on", scope_.slot("#on"), {}, {}};
    changes.slots.insert(counter.next);
    for (const char* text : {"cp°castvti°#next°{}·SCALAR·INT64", "cp°+°#next°#step°#next", "cp°-°#end°#next°#on",
                             "cp°*°#on°#step°#on", "cp°>=°#on°0°#on"}) {
      if (block.counter.name.find(kFieldSeparator) != std::string::npos) return;
      counter.instructions.push_back(
          parseInstruction(fmt::format(fmt::runtime(text), block.counter.name), outline->location, opcodes_, scope_));
    }
    Instructions open = {counter.instructions[0].get()};
    outlineBody(*outline, block.body, open, changes);
    for (size_t at = 1; at < counter.instructions.size(); ++at) open.push_back(counter.instructions[at].get());
    outline->pieces.push_back({Then::Repeat, describe(open, &changes), &counter.goesOn, true});
    block.outline = keep(outline, firstRead);
  }

  std::shared_ptr<const LoopOutline> keep(const std::shared_ptr<LoopOutline>& outline, size_t firstRead) {
    for (const LoopOutline::Piece& piece : outline->pieces) {
      if (piece.region.instructions.size() > kLongestRegion) outline->obstacle = "its body is too long";
    }
    if (outline->obstacle.empty()) {
      loops_.push_back({outline.get(), firstRead, reads_.size()});
    } else {
      outline->pieces.clear();
    }
    return outline;
  }

  static void append(LoopOutline& outline, const BasicBlock& block, Instructions& open) {
    for (const InstructionPtr& instruction : block.instructions) {
      open.push_back(instruction.get());
      if (!outline.obstacle.empty() || isTraceable(*instruction) || isSlicing(*instruction)) continue;
      outline.obstacle =
          fmt::format("{} on line {} needs the host", instruction->opcode(), instruction->location().line);
    }
  }

  static void endPiece(LoopOutline& outline, const Predicate& predicate, Then then, Instructions& open,
                       const Changes& changes) {
    append(outline, predicate.block, open);
    outline.pieces.push_back(
        {then, describe(std::exchange(open, {}), &changes), &predicate.result, !predicate.block.instructions.empty()});
  }

  static void outlineBody(LoopOutline& outline, const Body& body, Instructions& open, const Changes& changes) {
    for (const std::unique_ptr<Block>& block : body) {
      if (!outline.obstacle.empty()) return;
      if (const auto* basic = dynamic_cast<BasicBlock*>(block.get())) {
        append(outline, *basic, open);
      } else if (const auto* branch = dynamic_cast<IfBlock*>(block.get())) {
        endPiece(outline, branch->condition, Then::If, open, changes);
        outlineBody(outline, branch->thenBody, open, changes);
        outline.pieces.push_back({Then::Else, describe(std::exchange(open, {}), &changes)});
        outlineBody(outline, branch->elseBody, open, changes);
        outline.pieces.push_back({Then::EndIf, describe(std::exchange(open, {}), &changes)});
      } else {
        outline.obstacle = "it holds another loop";
      }
    }
  }

  static void listVariables(LoopOutline& loop) {
    std::set<int> variables;
    std::set<int> changed;
    for (const LoopOutline::Piece& piece : loop.pieces) {
      for (const Region::Use& read : piece.region.reads) variables.insert(read.slot);
      if (piece.condition != nullptr && !piece.condition->isLiteral()) variables.insert(piece.condition->slot);
      for (const Region::Use& change : piece.region.changes) {
        changed.insert(change.slot);
        if (change.matters) variables.insert(change.slot);
      }
    }
    loop.variables.assign(variables.begin(), variables.end());
    loop.changed.assign(changed.begin(), changed.end());
  }

  Scope& scope_;
  const OpcodeTable& opcodes_;
  std::vector<int> reads_;
  bool allLive_ = false;
  std::vector<Region*> regions_;
  std::vector<Loop> loops_;
};

}  // namespace

void findRegions(Program& program) {
  RegionFinder(program.scope, *program.opcodes).find(program.body, {});
  for (auto& entry : program.functions)
    RegionFinder(entry.second.scope, *program.opcodes).find(entry.second.body, entry.second.outputs);
}

}  // namespace degree::core::optimiser
