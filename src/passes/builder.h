#pragma once

#include <map>

#include "src/passes/specialised.h"

namespace degree::core::ir {

constexpr const char* kSliceIsUnfit = "a slice is out of range";
constexpr const char* kSliceChanges = "a slice changes its size";

/// The Composer that builds a specialised graph. It checks shapes, folds constants, finds repeated work and moves
/// transposes outwards. Methods throw Refusal, and the primitives' rules RunError.
class Builder final : public Composer {
 public:
  /// How far it has come.
  struct Mark {
    size_t nodes, listed, blocks, inputs, guards;
    int repeats;
    Ref isIntact;
  };

  Builder(Device& device, Specialised& built, bool isDeviceLoop);

  Type typeOf(const Term& term) const override;
  Value setting(const Term& term) override;
  Terms apply(Primitive&& primitive, Terms operands) override;
  Selection select(const Term& matrix, const Bounds& bounds) override;
  Term freshSeed() override;
  bool isStoredTransposed(const Term& matrix) const override { return matrix.node.transposed; }

  Ref refOf(const Term& term);
  Ref input(int value, const Value& sample, bool isInvariant, bool isCarried, const char* name);
  /// A value that a loop carries or an If gives. `sample` is what a scalar starts as, or unset.
  Ref merged(Op op, Type type, const Value& sample = {});
  /// A guess at a scalar, which is right if that is predictable. Counts and unpredictable leaves are taken `shift`
  /// higher.
  Value sampleOf(Ref scalar, double shift = 0);
  /// Whether the distance between two bounds differs on the next trip of some loop.
  bool changesDistance(const Term& first, const Term& last);
  /// The graph holds only if the condition does. Where the host cannot tell, a device loop checks it as it runs.
  void assume(const Term& condition, const char* otherwise);
  /// That a double holds the integer exactly.
  void assumeExact(const Term& integer);

  /// Nodes go into the block that was opened last.
  void openBlock() { open_.emplace_back(); }
  Block closeBlock();
  int append(Node node);
  Mark mark() const;
  void rollBack(const Mark& mark);

  /// What new nodes come from.
  Origin origin;
  /// Whether all assumptions that the device has checked so far hold.
  Ref isIntact;

 private:
  Ref constantOf(const Value& value);
  Ref distanceBetween(const Term& first, const Term& last);
  /// Keeps a row as a column.
  Ref orient(int id, Type type);
  std::optional<Ref> reorient(const Primitive& primitive, const std::vector<Ref>& args, const Type& result);
  std::optional<Term> tryToRewrite(const Primitive& primitive, const std::vector<Ref>& args, Shape result);
  Ref addScalar(Node node);
  Ref addDeviceInteger(const Node& node);
  std::vector<Ref> add(Node node, const Types& types);
  Ref addOne(const Node& node) { return add(node, {node.type})[0]; }

  Specialised& built_;
  Graph& graph_;
  bool isDeviceLoop_;
  /// How many rewrites are under way, one within the other.
  int rewrites_ = 0;
  std::vector<Block> open_;
  std::map<int, Value> leafSamples_;
  std::map<std::pair<int, double>, Value> samples_;
};

// rewrites.cpp.

/// The same result by cheaper primitives, or nothing.
std::optional<Term> rewrite(Composer& c, const Graph& graph, const FusionClass& fusion, const std::vector<Ref>& args,
                            Shape result);

// sampling.cpp: dense work that is needed only at the stored cells of a sparse matrix.

/// Whether it is a sparse input, or follows from such by steps that keep zeros. Other sparse types often turn out
/// dense.
bool isLikelySparse(const Graph& graph, const Node& node, int depth = 0);
/// Whether it is a Map of sparse matrices and constants that is not zero where they are.
bool fillsZeros(const Graph& graph, const Node& node);
/// A Map as a Sampled node, if it is zero where a sparse operand is, and holds a product or a Map that fills zeros.
std::optional<Node> asSampled(const Graph& graph, const fused::Fuser& fuser, const Node& map);
/// The product of a Sampled node with one of its own factors, as one such node.
std::optional<Node> asSampledProduct(const Graph& graph, Ref a, Ref b);
/// A large sparse matrix times a thin dense one, which a GPU's library does slowly, as a Sampled node.
std::optional<Node> asThinSparseProduct(const Graph& graph, Ref a, Ref b);

}  // namespace degree::core::ir
