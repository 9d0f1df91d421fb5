#pragma once

#include "kernels/fused/fuser.h"
#include "src/ir/graph.h"

namespace degree::core::ir {

/// Nodes of a graph that run as one fused kernel.
struct Stage {
  fused::Kernel kernel;
  /// For each of the kernel's nodes, the value that it reads or computes. A random matrix reads its seed.
  std::vector<Ref> values;
  /// The nodes of the graph that it computes.
  std::vector<int> members;
};

/// Grows a stage one node at a time.
class StageBuilder {
 public:
  /// `available` says which nodes earlier steps compute.
  StageBuilder(const Graph& graph, const std::vector<bool>& available, Device& device, fused::Space space)
      : graph_(graph), available_(available), device_(device), stage_{{space, 0, {}}, {}, {}} {}

  /// Adds the node and returns null, or says why it does not fit and changes nothing.
  const char* add(int id);
  /// Whether the node reads something that the stage holds a row of anyway.
  bool sharesRowsWith(int id) const;
  bool contains(int id) const;
  /// Whether a pass over rows has read each cell of the node by the time that it stores a result's cell in its place.
  bool mayOverwrite(int id) const;
  /// Whether a member reads the node.
  bool reads(int id) const;
  const Stage& stage() const { return stage_; }

 private:
  const char* addSmall(const Node& node, fused::Node& added);
  const char* addSmallOperand(Ref value, fused::Node& user);
  const char* addSmallUpdate(const Node& node, fused::Node& added);
  const char* addToRows(const Node& node, fused::Node& added);
  const char* addWindow(const Node& node, fused::Node& added);
  const char* addExcerpt(const Node& node, fused::Node& added);
  const char* addUpdate(const Node& node, fused::Node& added);
  bool missesEarlierUpdates(const Node& update) const;
  const char* addLookUp(const Node& node, fused::Node& added);
  const char* addOperands(const Node& node, fused::Node& added);
  const char* addSource(Ref value, Index rowLength, fused::Node& user);
  const char* objectionToMemory() const;
  const char* addRowValue(Ref value, fused::Node& user);
  const char* addWhole(Ref value, fused::Node& user);
  int inputFor(int id, fused::Kind kind);
  int find(int id) const;

  const Graph& graph_;
  const std::vector<bool>& available_;
  Device& device_;
  Stage stage_;
};

/// Whether the value is small enough to count on its being whole on the device.
bool staysOnDevice(const Node& node, const Device& device);

Stage sampledStage(const Graph& graph, int id);

}  // namespace degree::core::ir
