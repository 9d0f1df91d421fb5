#include "src/run/stage_runner.h"

#include <algorithm>

#include "context/matrix/derived.h"
#include "instructions/primitives/blocks.h"
#include "instructions/primitives/map.h"
#include "instructions/primitives/random.h"
#include "instructions/primitives/shares.h"

namespace degree::core::ir {
namespace {

using fused::Kind;
using fused::Space;

/// One launch of a stage's kernel, over all of its rows or over a piece.
class Launch {
 public:
  Launch(Device& device, const Graph& graph, const Stage& stage, const Values& loopBuffers)
      : device_(device), graph_(graph), stage_(stage), loopBuffers_(loopBuffers), rows_(stage.kernel.rows) {}

  Values run(fused::PreparedKernel& prepared, const Values& inputs, const Spares& spares) {
    const std::vector<fused::Node>& nodes = stage_.kernel.nodes;
    fused::Bindings bindings(nodes.size());
    held_.reserve(inputs.size());
    for (size_t at = 0, next = 0; at < nodes.size(); ++at) {
      if (nodes[at].isInput()) bindings[at] = bindInput(nodes[at], inputs[next++]);
    }
    Values results;
    results.reserve(std::ranges::count(nodes, true, &fused::Node::stored));
    std::map<int, Matrix> updated;
    for (size_t at = 0; at < nodes.size(); ++at) {
      if (!nodes[at].stored) continue;
      const Node& node = graph_[stage_.values[at]];
      const bool continuesUpdate = nodes[at].kind == Kind::Update && !stage_.kernel[nodes[at].args[0]].isInput();
      const Matrix reused = continuesUpdate ? updated.at(nodes[at].args[0].node) : takeSpare(spares, at);
      const Value& result = results.emplace_back(reused ? Value(reused) : allocateResult(node, nodes[at]));
      if (nodes[at].kind == Kind::Update) {
        updated[int(at)] = std::get<Matrix>(result);
        if (!reused && node.buffer < 0) copyRest(nodes[at], bindings, result);
      }
      bindings[at].data = deviceMemoryOf(node.isStore() ? loopBuffers_[node.buffer] : result);
    }
    prepared.run(bindings, rows_);
    for (size_t at = 0, next = 0; at < nodes.size(); ++at) {
      if (nodes[at].stored) finishResult(graph_[stage_.values[at]], results[next++]);
    }
    return results;
  }

 private:
  fused::Binding bindInput(const fused::Node& input, const Value& value) {
    if (input.kind == Kind::Scalar) {
      const CellOperand scalar = toCellOperand(value);
      return {const_cast<void*>(scalar.data), scalar.constant};
    }
    if (input.kind == Kind::Generated) {
      if (input.generation.of == Generation::Of::Sequence) return {};
      return {seeds_.emplace_back(seedBlocks(device_, input.generation, {input.rows, input.cols}, toInteger(value)))
                  .data()};
    }
    Matrix matrix = std::get<Matrix>(value);
    if (matrix->isSparse() && matrix->viewSource()) matrix = keptTranspose(*matrix->viewSource(), true);
    if (input.kind == Kind::Entries)
      matrix = GPUObject::fromDense(device_, 1, pattern_.nnz, sampleAt(pattern_, matrix));
    if (input.kind == Kind::Rows || input.kind == Kind::SparseRows) rows_ = matrix->rows();
    held_.push_back(matrix);
    if (input.kind != Kind::SparseRows) return {matrix->acquireDenseRead().data};
    pattern_ = matrix->acquireSparseRead();
    // The kernel is compiled for one width, which a block need not share with its matrix.
    if (stage_.kernel.space == Space::Rows)
      pattern_ = patterns_.emplace_back(pattern_.withWidth(device_, input.wideIndexes));
    return {nullptr, 0, pattern_.view()};
  }

  Matrix takeSpare(const Spares& spares, size_t result) const {
    const auto spare = std::ranges::find(spares, result, &Spare::result);
    Matrix matrix = spare != spares.end() ? spare->matrix.lock() : nullptr;
    if (!matrix || std::ranges::count(held_, matrix) == 0) return nullptr;
    matrix->acquireDenseWrite();
    return matrix;
  }

  void copyRest(const fused::Node& update, const fused::Bindings& bindings, const Value& result) const {
    const fused::Node& block = stage_.kernel[update.args[1]];
    const fused::Binding& start = bindings[update.args[2].node];
    device_.forEach(CopyAroundBlock{bindings[update.args[0].node].data,
                                    {deviceMemoryOf(result), start.data != nullptr ? 0 : Index(start.value),
                                     update.cols, static_cast<const double*>(start.data)},
                                    block.rows,
                                    block.cols},
                    update.cells() - block.cells());
  }

  Value allocateResult(const Node& node, const fused::Node& computed) const {
    if (node.isStore()) return {};
    if (computed.kind == Kind::Update && node.buffer >= 0) return loopBuffers_[node.buffer];
    if (node.type.isScalar()) return DeviceScalar::allocate(device_, node.type.scalar);
    if (node.type.form == Form::MaybeSparse) return GPUObject::allocateDense(device_, 1, pattern_.nnz);
    return GPUObject::allocateDense(
        device_, computed.isRowValue() && stage_.kernel.space != Space::Small ? rows_ : node.type.rows, node.type.cols);
  }

  void finishResult(const Node& node, Value& result) const {
    if (node.type.form == Form::MaybeSparse) {
      CSRPointer sparse = pattern_;
      sparse.values = std::get<Matrix>(result)->shareDenseCells();
      result = GPUObject::fromCsr(device_, std::move(sparse));
    } else if (const auto* scalar = std::get_if<DeviceScalar>(&result); scalar != nullptr && !device_.isDiscrete()) {
      result = scalarFromDevice(device_, scalar->cell->buffer, scalar->type);
    }
  }

  Device& device_;
  const Graph& graph_;
  const Stage& stage_;
  const Values& loopBuffers_;
  Index rows_;
  CSRPointer pattern_;
  std::vector<CSRPointer> patterns_;
  std::vector<Matrix> held_;
  std::vector<Buffer> seeds_;
};

CellOp foldOf(Reduction reduction) {
  if (reduction == Reduction::Product) return CellOp::Multiply;
  return reduction == Reduction::Min ? CellOp::Min : (reduction == Reduction::Max ? CellOp::Max : CellOp::Add);
}

bool isCellwise(const fused::Kernel& kernel) {
  return std::ranges::all_of(kernel.nodes, [&](const fused::Node& node) {
    return node.stored == (&node == &kernel.nodes.back()) &&
           (node.kind == Kind::Cell || node.kind == Kind::Scalar || node.kind == Kind::Side ||
            node.kind == Kind::Rows || node.kind == Kind::Generated);
  });
}

/// A stored cell-wise node of the input's width, after which nothing reads that input.
std::optional<size_t> resultAfterLastRead(const fused::Kernel& kernel, int input) {
  for (size_t at = kernel.nodes.size(); at-- > 0;) {
    const fused::Node& node = kernel.nodes[at];
    if (node.stored && node.kind == Kind::Cell && node.cols == kernel.nodes[input].cols) return at;
    if (std::ranges::count(node.args, input, &Ref::node) > 0) break;
  }
  return std::nullopt;
}

/// A piece learns its number of rows from an input.
bool goesByRows(const fused::Kernel& kernel) {
  const auto has = [&](Kind kind) { return std::ranges::count(kernel.nodes, kind, &fused::Node::kind) > 0; };
  return kernel.space != Space::Small && std::ranges::none_of(kernel.nodes, &fused::Node::needsAllRows) &&
         (has(Kind::Rows) || has(Kind::SparseRows));
}

RowPass passOver(const Device& device, const fused::Kernel& kernel, const Values& inputs) {
  RowPass pass{kernel.rows, {}, {}};
  for (const fused::Node& node : kernel.nodes) {
    if (node.stored) pass.folds.push_back(node.isSink() ? std::optional(foldOf(node.reduction)) : std::nullopt);
    if (node.stored && !node.isSink() && kernel.space == Space::Rows && device.peers() != nullptr)
      pass.resultRowBytes = std::max(pass.resultRowBytes, double(node.cols * device.cellBytes()));
    if (!node.isInput()) continue;
    const Matrix* matrix = std::get_if<Matrix>(&inputs[pass.cuts.size()]);
    pass.cuts.push_back(node.kind != Kind::Side && node.kind != Kind::Source && matrix != nullptr &&
                        (*matrix)->rows() == kernel.rows);
  }
  return pass;
}

}  // namespace

void* deviceMemoryOf(const Value& value) {
  return isMatrix(value) ? std::get<Matrix>(value)->acquireDenseRead().data
                         : std::get<DeviceScalar>(value).cell->buffer->data();
}

Spares findSpares(const Device& device, const Graph& graph, const Step& step, const Values& values) {
  const fused::Kernel& kernel = step.stage->kernel;
  Spares spares;
  if (kernel.space != Space::Rows) return spares;
  const auto offer = [&](size_t at, size_t result) {
    const Ref input = step.stage->values[at];
    if (input.transposed || std::ranges::count(step.stage->values, input.node, &Ref::node) > 1 ||
        std::ranges::count(step.releases, input.node) == 0 || graph[step.stage->values[result]].buffer >= 0)
      return false;
    const auto& matrix = std::get<Matrix>(values[input.node]);
    const Matrix& own = matrix->split() != nullptr ? matrix->split()->share : matrix;
    // A recorded loop runs its steps side by side, so an earlier one may still be reading it.
    if (matrix.use_count() > 1 || own->isSparse() || !GPUObject::isExclusive(own) ||
        own->device().memory().isRecording())
      return false;
    spares.push_back({own, result});
    return true;
  };
  // The CPU computes a block's nodes in order. A GPU's kernel may read an input again, unless it is cell-wise.
  bool mayOverwriteRows = !device.isDiscrete() || isCellwise(kernel);
  for (size_t at = 0; at < kernel.nodes.size(); ++at) {
    const fused::Node& node = kernel.nodes[at];
    if (node.kind == Kind::Update && kernel[node.args[0]].isInput()) offer(node.args[0].node, at);
    if (node.kind != Kind::Rows || !mayOverwriteRows) continue;
    const std::optional<size_t> result = resultAfterLastRead(kernel, int(at));
    mayOverwriteRows = !result || !offer(at, *result);
  }
  return spares;
}

Values runStage(Device& device, const Graph& graph, const Step& step, const Values& inputs, const Values& loopBuffers,
                const Spares& spares) {
  const fused::Kernel& kernel = step.stage->kernel;
  const auto launch = [&](Device& where, const Values& operands) {
    Launch launch(where, graph, *step.stage, loopBuffers);
    return &where == &device ? launch.run(*step.prepared, operands, spares)
                             : launch.run(*where.fuser().prepare(kernel), operands, {});
  };
  const bool inPieces = std::any_of(inputs.begin(), inputs.end(), isInBlocks) ||
                        (device.peers() != nullptr && goesByRows(kernel) &&
                         goesByShares(device, inputs, passOver(device, kernel, inputs)));
  return withinMemory(
      device, inPieces, [&] { return launch(device, inputs); },
      [&] {
        return goesByRows(kernel) ? streamRows(device, inputs, passOver(device, kernel, inputs), launch)
                                  : computeOnCpu(device, inputs, launch);
      });
}

}  // namespace degree::core::ir
