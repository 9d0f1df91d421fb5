#include "src/passes/stage.h"

#include <algorithm>

#include "kernels/portable/entries.h"

namespace degree::core::ir {
namespace {

using Class = FusionClass::Is;
using fused::Kind;

constexpr const char* kNotYet = "it needs a result that is complete only after the pass";
constexpr const char* kHasRoutine = "it has a routine of its own";
constexpr const char* kWorksOnSparse = "it works on a sparse matrix";

}  // namespace

int StageBuilder::find(int id) const {
  for (size_t at = 0; at < stage_.values.size(); ++at) {
    if (stage_.values[at].node == id && !stage_.kernel.nodes[at].isInput()) return int(at);
  }
  return -1;
}

bool StageBuilder::contains(int id) const { return find(id) >= 0; }

bool StageBuilder::reads(int id) const { return std::ranges::count(stage_.values, id, &Ref::node) > 0; }

bool StageBuilder::sharesRowsWith(int id) const {
  for (size_t at = 0; at < stage_.values.size(); ++at) {
    const Kind kind = stage_.kernel.nodes[at].kind;
    const auto isThis = [&](Ref arg) { return arg.node == stage_.values[at].node; };
    if (kind != Kind::Scalar && kind != Kind::Side && kind != Kind::Source &&
        std::any_of(graph_[id].args.begin(), graph_[id].args.end(), isThis)) {
      return true;
    }
  }
  return false;
}

bool StageBuilder::mayOverwrite(int id) const {
  for (size_t at = 0; at < stage_.values.size(); ++at) {
    const fused::Node& node = stage_.kernel.nodes[at];
    if (stage_.values[at].node == id && node.kind != Kind::Rows) return false;
    // Several threads read a column's cell for a wider row.
    if (graph_[id].type.cols == 1 && node.cols > 1) return false;
  }
  return true;
}

int StageBuilder::inputFor(int id, Kind kind) {
  for (size_t at = 0; at < stage_.values.size(); ++at) {
    if (stage_.values[at].node == id && stage_.kernel.nodes[at].kind == kind) return int(at);
  }
  const Type& type = graph_[id].type;
  stage_.kernel.nodes.push_back({kind, type.rows, type.cols, type.isScalar()});
  stage_.kernel.nodes.back().rowLength = type.rowLength;
  stage_.kernel.nodes.back().wideIndexes = type.wideIndexes;
  stage_.values.push_back({id});
  return int(stage_.values.size()) - 1;
}

const char* StageBuilder::addWhole(Ref value, fused::Node& user) {
  if (!available_[value.node]) return kNotYet;
  if (graph_[value].type.form == Form::MaybeSparse) return kWorksOnSparse;
  user.args.push_back(
      {inputFor(value.node, graph_[value].type.isScalar() ? Kind::Scalar : Kind::Side), value.transposed});
  return nullptr;
}

const char* StageBuilder::addRowValue(Ref value, fused::Node& user) {
  const Type& type = graph_[value].type;
  if (value.transposed) return "it mixes a matrix with a transposed one";
  if (stage_.kernel.rows != 0 && stage_.kernel.rows != type.rows) return "it has another number of rows";
  stage_.kernel.rows = type.rows;
  const bool sparse = type.form == Form::MaybeSparse;
  const bool multiplies = (user.kind == Kind::Product || user.kind == Kind::CrossProduct) && user.args.empty();
  if (sparse && !multiplies) return kWorksOnSparse;
  if (sparse && type.rowLength == 0) return "the sparse matrix is small, new, or has uneven rows";
  const int computed = find(value.node);
  if (computed >= 0 ? !stage_.kernel.nodes[computed].isRowValue() : !available_[value.node]) return kNotYet;
  user.args.push_back({computed >= 0 ? computed : inputFor(value.node, sparse ? Kind::SparseRows : Kind::Rows)});
  return nullptr;
}

const char* StageBuilder::addToRows(const Node& node, fused::Node& added) {
  if (node.is(Class::Reduce)) return addRowValue(node.args[0], added);
  if (node.is(Class::Product)) {
    const Ref left = node.args[0];
    if (left.transposed) added.kind = Kind::CrossProduct;
    if (const char* objection = addRowValue({left.node}, added)) return objection;
    return left.transposed ? addRowValue(node.args[1], added) : addWhole(node.args[1], added);
  }
  if (node.type.rows == 1 || node.is(Class::Fill)) return "it has no rows to go through";
  for (const Ref arg : node.args) {
    if (const char* objection = graph_.rowsOf(arg) == 1 ? addWhole(arg, added) : addRowValue(arg, added))
      return objection;
  }
  return nullptr;
}

const char* StageBuilder::addSmall(const Node& node, fused::Node& added) {
  constexpr const char* kLarge = "it is not small";
  if (node.type.cells() > fused::kSmallCells || node.type.isInBlocks) return kLarge;
  if (node.is(Class::Product) && node.type.cells() * graph_.colsOf(node.args[0]) > 8 * fused::kSmallCells)
    return kLarge;
  for (const Ref arg : node.args) {
    if (graph_[arg].type.cells() > fused::kSmallCells || graph_[arg].type.isInBlocks) return kLarge;
    if (const char* objection = addSmallOperand(arg, added)) return objection;
  }
  return nullptr;
}

const char* StageBuilder::addSmallOperand(Ref value, fused::Node& user) {
  const int computed = find(value.node);
  if (computed < 0) return addWhole(value, user);
  user.args.push_back({computed, value.transposed});
  return stage_.kernel.nodes[computed].isPlacement() ? kNotYet : nullptr;
}

/// In a loop on the device, which keeps the matrix in a buffer.
const char* StageBuilder::addSmallUpdate(const Node& node, fused::Node& added) {
  if (node.buffer < 0 || graph_[node.args[1]].type.cells() > fused::kSmallCells) return kHasRoutine;
  added.kind = Kind::Update;
  const char* objection = addSource(node.args[0], node.type.cols, added);
  if (objection == nullptr) objection = addSmallOperand(node.args[1], added);
  return objection != nullptr ? objection : addSmallOperand(node.args[2], added);
}

const char* StageBuilder::addSource(Ref value, Index rowLength, fused::Node& user) {
  // A small stage does its steps in order, so what it has updated in place is there for the next.
  const bool isUpdated = stage_.kernel.space == fused::Space::Small && contains(value.node) &&
                         stage_.kernel.nodes[find(value.node)].isPlacement();
  if (!available_[value.node] && !isUpdated) return kNotYet;
  if (value.transposed) return "its matrix is transposed";
  if (graph_[value].type.form == Form::MaybeSparse) return kWorksOnSparse;
  user.args.push_back({int(stage_.values.size())});
  stage_.kernel.nodes.push_back({.kind = Kind::Source, .rowLength = rowLength});
  stage_.values.push_back(value);
  return nullptr;
}

const char* StageBuilder::addWindow(const Node& node, fused::Node& added) {
  const bool small = stage_.kernel.space == fused::Space::Small;
  if (!small && contains(node.args[0].node)) return addExcerpt(node, added);
  if (small ? node.type.cells() > fused::kSmallCells
            : node.type.rows == 1 || (stage_.kernel.rows != 0 && stage_.kernel.rows != node.type.rows))
    return "it has another size";
  added.kind = Kind::Window;
  if (const char* objection = addSource(node.args[0], node.isFlipped ? 1 : graph_[node.args[0]].type.cols, added))
    return objection;
  if (!small) stage_.kernel.rows = node.type.rows;
  if (!contains(node.args[1].node)) return addWhole(node.args[1], added);
  added.args.push_back({find(node.args[1].node)});
  return small ? nullptr : kNotYet;
}

const char* StageBuilder::addExcerpt(const Node& node, fused::Node& added) {
  // It pays by sparing the store of a far larger matrix. Otherwise a later pass reads the slice where it lies.
  const Index whole = graph_[node.args[0]].type.cells();
  if (whole < std::max<Index>(8 * node.type.cells(), device_.fusesEagerly() ? 0 : Index{1} << 20)) return kNotYet;
  added.kind = Kind::Excerpt;
  if (node.isFlipped) std::swap(added.rows, added.cols);
  const char* objection = addRowValue(node.args[0], added);
  return objection != nullptr ? objection : addWhole(node.args[1], added);
}

bool StageBuilder::missesEarlierUpdates(const Node& update) const {
  const auto blockOf = [&](const Node& node) -> std::optional<Window> {
    if (graph_[node.args[2]].op != Op::Constant) return std::nullopt;
    const auto [top, left] = std::div(toInteger(graph_[node.args[2]].constant), node.type.cols);
    return Window{top, top + graph_.rowsOf(node.args[1]), left, left + graph_.colsOf(node.args[1])};
  };
  const std::optional<Window> own = blockOf(update);
  for (Ref earlier = update.args[0]; contains(earlier.node); earlier = graph_[earlier].args[0]) {
    if (earlier.transposed || !graph_[earlier].is(Class::Update)) return false;
    const std::optional<Window> other = blockOf(graph_[earlier]);
    if (!own || !other || (own->left < other->right && other->left < own->right)) return false;
  }
  return true;
}

const char* StageBuilder::addUpdate(const Node& node, fused::Node& added) {
  const Ref target = node.args[0];
  const Ref block = node.args[1];
  if (!contains(block.node)) return kHasRoutine;
  added.kind = Kind::Update;
  const char* objection = nullptr;
  if (contains(target.node)) {
    if (!missesEarlierUpdates(node)) return kNotYet;
    added.args.push_back({find(target.node)});
  } else if (reads(target.node) && (node.buffer >= 0 || !overwritesMost(graph_, node))) {
    // The result would need other memory, into which the rest is copied.
    return "the pass reads what it overwrites";
  } else {
    objection = addSource(target, node.type.cols, added);
  }
  if (objection == nullptr) objection = addRowValue(block, added);
  return objection != nullptr ? objection : addWhole(node.args[2], added);
}

const char* StageBuilder::addLookUp(const Node& node, fused::Node& added) {
  if (node.isFlipped || node.type.rows == 1) return kHasRoutine;
  added.kind = Kind::LookUp;
  const char* objection = addSource(node.args[1], node.type.cols, added);
  return objection != nullptr ? objection : addRowValue(node.args[0], added);
}

const char* StageBuilder::addOperands(const Node& node, fused::Node& added) {
  const bool small = stage_.kernel.space == fused::Space::Small;
  if (node.is(Class::Slice)) return addWindow(node, added);
  if (node.is(Class::Update)) return small ? addSmallUpdate(node, added) : addUpdate(node, added);
  if (small && node.is(Class::Join)) {
    added.kind = Kind::Join;
    const char* objection = addSmall(node, added);
    for (Ref& part : added.args) part.transposed = part.transposed != node.isFlipped;
    return objection;
  }
  if (!small && node.is(Class::LookUp)) return addLookUp(node, added);
  if (node.is(Class::ScaledReduce)) {
    if (small) return kWorksOnSparse;
    added.kind = Kind::Product;
    added.reduction = *node.fusion.reduction;
    const char* objection = addRowValue(node.args[0], added);
    return objection != nullptr ? objection : addWhole(node.args[1], added);
  }
  if (!small && node.is(Class::Scan)) {
    added.kind = Kind::Scan;
    added.reduction = *node.fusion.reduction;
    return addRowValue(node.args[0], added);
  }
  if (node.op == Op::Seed || node.isRoutine() || node.is(Class::View)) return kHasRoutine;
  return small ? addSmall(node, added) : addToRows(node, added);
}

const char* StageBuilder::objectionToMemory() const {
  const std::vector<fused::Node>& nodes = stage_.kernel.nodes;
  if (std::ranges::none_of(nodes, &fused::Node::needsAllRows)) return nullptr;
  for (size_t at = 0; at < nodes.size(); ++at) {
    const bool isHeld = nodes[at].isInput() || nodes[at].kind == Kind::Scan || nodes[at].kind == Kind::Update;
    if (isHeld && !staysOnDevice(graph_[stage_.values[at]], device_)) return "its matrix may not stay on the device";
  }
  return nullptr;
}

const char* StageBuilder::add(int id) {
  const Node& node = graph_[id];
  if (node.type.form == Form::MaybeSparse || node.op == Op::Sampled) return kWorksOnSparse;
  if (node.type.form == Form::HostScalar) return "the host computes it";
  fused::Node added{node.is(Class::Product) ? Kind::Product : Kind::Cell, node.type.rows, node.type.cols,
                    node.type.isScalar(), node.fusion.op};
  if (node.is(Class::Reduce)) {
    const std::optional<Along> along = node.fusion.along;
    if (!node.fusion.reduction) return "it takes two passes of its own";
    added.reduction = *node.fusion.reduction;
    added.kind = !along ? Kind::FullReduce : (along == Along::Row ? Kind::RowReduce : Kind::ColumnReduce);
  }
  const size_t size = stage_.values.size();
  const Index rows = stage_.kernel.rows;
  const char* objection = addOperands(node, added);
  if (objection == nullptr) {
    stage_.kernel.nodes.push_back(std::move(added));
    stage_.values.push_back({id});
    objection = objectionToMemory();
  }
  if (objection == nullptr) objection = device_.fuser().objection(stage_.kernel, device_.isDeterministic());
  if (objection == nullptr) {
    stage_.members.push_back(id);
  } else {
    stage_.kernel.nodes.erase(stage_.kernel.nodes.begin() + Index(size), stage_.kernel.nodes.end());
    stage_.values.resize(size);
    stage_.kernel.rows = rows;
  }
  return objection;
}

bool staysOnDevice(const Node& node, const Device& device) {
  return !node.type.isInBlocks &&
         node.expectedStoredCells() * double(device.cellBytes()) <= double(device.memory().limit()) / 4;
}

Stage sampledStage(const Graph& graph, int id) {
  const Node& node = graph[id];
  Stage stage{*node.kernel, node.args, {id}};
  stage.values.resize(stage.kernel.nodes.size(), {id});
  return stage;
}

}  // namespace degree::core::ir
