#pragma once

#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "instructions/instruction.h"

namespace degree::core {

class Block;
class BasicBlock;
using Body = std::vector<std::unique_ptr<Block>>;

/// Sees a body's instructions in the order of the plan's text.
class BlockVisitor {
 public:
  virtual ~BlockVisitor() = default;
  /// `certain` says that the block runs whenever the body does.
  virtual void visit(BasicBlock& block, bool certain) = 0;
  /// A variable that a keyword's line reads, or a loop sets.
  virtual void visitRead(const Operand& /*operand*/, const Location& /*location*/, bool /*certain*/) {}
  virtual void visitWrite(const Operand& /*operand*/) {}
};

class Block {
 public:
  virtual ~Block() = default;
  virtual void execute(ExecutionContext& ec) const = 0;
  virtual void accept(BlockVisitor& visitor, bool certain) = 0;
};

void executeBody(const Body& body, ExecutionContext& ec);
void visitBody(const Body& body, BlockVisitor& visitor, bool certain);

/// The variables that the visited blocks set or remove.
class Changes final : public BlockVisitor {
 public:
  void visit(BasicBlock& block, bool certain) override;
  void visitWrite(const Operand& operand) override { set.insert(operand.slot); }

  std::set<int> set;
  std::set<int> removed;
  /// Whether an instruction may change any other too.
  bool areHidden = false;
};

/// A straight run of instructions.
class BasicBlock final : public Block {
 public:
  void execute(ExecutionContext& ec) const override;
  void accept(BlockVisitor& visitor, bool certain) override { visitor.visit(*this, certain); }

  std::vector<InstructionPtr> instructions;
};

/// Instructions that leave a scalar in `result`, or just a number or variable.
struct Predicate {
  BasicBlock block;
  Operand result;
  Location location;

  /// The scalar, which may still be on the device.
  Value compute(ExecutionContext& ec) const;
  /// Waits for it.
  bool holds(ExecutionContext& ec) const;
  void accept(BlockVisitor& visitor, bool certain);
};

class IfBlock final : public Block {
 public:
  void execute(ExecutionContext& ec) const override;
  void accept(BlockVisitor& visitor, bool certain) override;

  Predicate condition;
  Body thenBody;
  Body elseBody;
};

class WhileBlock final : public Block {
 public:
  void execute(ExecutionContext& ec) const override;
  void accept(BlockVisitor& visitor, bool certain) override;

  Predicate condition;
  Body body;
};

/// The values that a `for` loop's counter takes.
struct Range {
  /// Throws RunError for bounds that a loop cannot count with. Without a `step` it counts up or down by one.
  static Range between(const Value& first, const Value& last, const Value& step);

  bool holds(int64_t value) const { return step > 0 ? value <= last : value >= last; }
  /// From a count that it holds, or the largest integer if there are more.
  int64_t tripsFrom(int64_t count) const {
    return int64_t(std::min<__int128_t>((__int128_t{last} - count) / step + 1, INT64_MAX));
  }

  int64_t first;
  int64_t last;
  int64_t step;
  bool isEmpty;
};

/// `for`, and `parfor` in order or dealt out to the ranks.
class ForBlock final : public Block {
 public:
  void execute(ExecutionContext& ec) const override;
  void accept(BlockVisitor& visitor, bool certain) override;
  /// Makes it a `parfor`, once it has its body.
  void keepScalarsPrivate();

  Operand counter;
  Predicate from;
  Predicate to;
  std::optional<Predicate> step;
  Body body;
  /// The variables that the body sets, and that get their values back after the loop if those were scalars.
  std::vector<int> privateSlots;
  bool isParallel = false;
};

}  // namespace degree::core
