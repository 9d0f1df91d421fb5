#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "instructions/formula.h"
#include "kernels/fused/kernel.h"

// The optimiser's intermediate representation, in SSA form with nested blocks. docs/optimiser.md describes it.

namespace degree::core {
class ForBlock;
}

namespace degree::core::ir {

/// A value, which is named after the node that gives it, and may be read transposed.
using fused::Ref;

/// An inlined call, and the one that led to it.
struct CallSite {
  const Location* location;
  std::shared_ptr<const CallSite> outer;
};

/// Where in the plan a node comes from.
struct Origin {
  /// Null for a keyword.
  const Instruction* instruction = nullptr;
  const Location* location = nullptr;
  const Scope* scope = nullptr;
  std::shared_ptr<const CallSite> calledFrom;

  const std::string& opcode() const;
  /// `ba+* on line 7`.
  std::string describe() const;
  void addCallsTo(Error& error) const;
  /// Rethrows the exception being handled, with the place and the calls that it would have in the interpreter.
  [[noreturn]] void rethrow(Device& device) const;
};

enum class Op {
  // No block lists these among its nodes.
  Constant,
  Parameter,
  /// A result of its `owner`.
  Result,

  /// An instruction that has a formula. Its arguments are the instruction's inputs, as for the next two.
  Formula,
  /// Any other instruction. If that hides its operands, it takes and gives every variable of its scope.
  Effect,
  Call,
  /// A formula that stands for no instruction, such as the check of an inlined call's argument.
  Glue,

  /// Takes a condition, and gives what one of its two blocks yields.
  If,
  /// Runs its block while a condition holds, which comes first in its arguments and in the block's yields. The rest of
  /// these, the block's parameters and the results are the carried values.
  While,
  /// Likewise, but its first arguments are the first count, the last and the step, which may be unset. Its first
  /// parameters are the count, the last and the step as whole numbers.
  For,

  // Only in a specialised graph.
  Primitive,
  /// A fresh seed.
  Seed,
  /// A kernel over the stored cells of its first argument.
  Sampled,
  /// A copy on the device, into its `buffer` if it has one.
  Copy,
};

struct Block {
  std::vector<int> parameters;
  std::vector<int> nodes;
  std::vector<Ref> yields;

  // From markLastUses.
  /// What is alive on entry, but not needed in or after the block.
  std::vector<int> unused;
  std::vector<bool> yieldsLastUse;
};

struct Node {
  Op op;
  std::vector<Ref> args;
  /// The values that it gives. A Formula or Primitive with one result, and what follows Primitive above, is its own.
  std::vector<int> results;
  std::vector<Block> blocks;
  Origin origin;
  /// For a Result. For a Parameter, the loop or else -1.
  int owner = -1;
  Value constant;
  /// The variable of a Parameter, or what Glue does.
  const char* name = "";
  std::shared_ptr<const Formula> formula;
  /// Whether Glue takes and may give unset values.
  bool toleratesUnset = false;
  /// For messages, the operands that the first arguments of If, While and For come from.
  std::vector<const Operand*> heads;
  /// Of a For that is a parfor, whose carried values are then named after their variables.
  const ForBlock* parfor = nullptr;

  // From markLastUses.
  std::vector<bool> isLastUse;
  /// The other values that nothing needs after it.
  std::vector<int> dying;

  // In a specialised graph, where every vector is kept as a column.
  Type type;
  /// Of a sparse matrix, about how many cells it stores, if that is known.
  std::optional<double> storedCells;
  FusionClass fusion;
  std::shared_ptr<const Primitive> primitive;
  /// Of Sampled. Its inputs come first, one for each argument.
  std::shared_ptr<const fused::Kernel> kernel;
  /// Whether it is the transpose of what it is bound to, or of what its primitive gives.
  bool isFlipped = false;
  /// Whether every trip of the enclosing loop gives it the same value.
  bool isInvariant = true;
  /// Whether it is a scalar that the host can work out, bit for bit, before any step runs.
  bool isPredictable = false;
  /// Whether it is a dense step of a primitive whose own routine needs only the stored cells of a sparse operand.
  bool isNeverMade = false;
  /// In a device loop, the buffer that holds it.
  int buffer = -1;

  double expectedStoredCells() const { return storedCells.value_or(type.expectedStoredCells()); }
  bool isLeaf() const { return op <= Op::Result; }
  bool isLoop() const { return op == Op::While || op == Op::For; }
  bool is(FusionClass::Is kind) const { return op == Op::Primitive && fusion.is == kind; }
  /// Whether it usually runs alone, and its results have memory of their own.
  bool isRoutine() const {
    using enum FusionClass::Is;
    return is(Opaque) || is(Generate) || is(Join) || is(LookUp) || is(Scan) || is(Order) || is(Quantile);
  }
  bool isStore() const { return op == Op::Copy && buffer >= 0; }

  // The parts of a loop's carried value `k`.
  Ref& initial(size_t k) { return args[args.size() - results.size() + k]; }
  Ref initial(size_t k) const { return args[args.size() - results.size() + k]; }
  int carried(size_t k) const { return blocks[0].parameters[blocks[0].parameters.size() - results.size() + k]; }
  Ref next(size_t k) const { return blocks[0].yields[blocks[0].yields.size() - results.size() + k]; }
};

/// A plan's top level or one function; or a region or loop of one, specialised for the types of its inputs.
struct Graph {
  /// Adding one moves no other.
  std::vector<std::unique_ptr<Node>> nodes;
  Block body;

  Node& operator[](int id) { return *nodes[id]; }
  const Node& operator[](int id) const { return *nodes[id]; }
  const Node& operator[](Ref ref) const { return *nodes[ref.node]; }
  int size() const { return int(nodes.size()); }

  int add(Node node) {
    nodes.push_back(std::make_unique<Node>(std::move(node)));
    return size() - 1;
  }
  /// Gives a node that many results. With `mayBeOwn`, a single one is the node itself.
  void addResults(int id, size_t count, bool mayBeOwn);

  Type typeOf(Ref ref) const;
  Index rowsOf(Ref ref) const { return ref.transposed ? (*this)[ref].type.cols : (*this)[ref].type.rows; }
  Index colsOf(Ref ref) const { return ref.transposed ? (*this)[ref].type.rows : (*this)[ref].type.cols; }
  Ref flip(Ref ref) const { return {ref.node, (*this)[ref].type.cells() > 1 && !ref.transposed}; }
};

/// Calls `visit(id)` for the nodes of a block and of the blocks in it, a node after those that it holds.
void forEachNode(const Graph& graph, const Block& block, const std::function<void(int)>& visit);
/// A loop's carried values, and then all that its trips take from outside. Inner loops' parameters are among them.
std::vector<int> valuesReadBy(const Graph& graph, const Node& loop);
/// Whether an Update overwrites at least half of its matrix, so that writing a new one costs little more.
bool overwritesMost(const Graph& graph, const Node& update);

/// Values that stand for others from now on.
class Replacements {
 public:
  explicit Replacements(const Graph& graph) : by_(graph.nodes.size()) {}

  void add(int value, Ref by) { by_[value] = resolve(by); }
  bool contains(int value) const { return size_t(value) < by_.size() && by_[value].node >= 0; }
  Ref resolve(Ref ref) const;
  void applyTo(Graph& graph) const;

 private:
  std::vector<Ref> by_;
};

/// Whether two scalars have the same type and bits, or both are unset.
bool isSameConstant(const Value& a, const Value& b);

}  // namespace degree::core::ir
