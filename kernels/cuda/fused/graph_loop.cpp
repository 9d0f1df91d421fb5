#include "kernels/cuda/fused/capture_order.h"
#include "kernels/cuda/fused/workshop.h"

// A loop as a CUDA graph: a WHILE node, with an IF node for each branch, and between them work captured from the
// launcher. Each stretch is captured into a graph of its own and added as a child. Capturing straight into a body
// would let a capture that another thread invalidates destroy that body under its owner.

namespace degree::core::cuda {
namespace {

using Graph = std::unique_ptr<CUgraph_st, Destroyer<cudaGraphDestroy>>;

class GraphLoop final : public fused::DeviceLoop {
 public:
  GraphLoop(Launcher& launcher, const std::vector<fused::LoopItem>& body) : launcher_(launcher), order_(body) {}

  const char* kind() const override { return "a CUDA graph"; }
  bool usesPreparedKernels() const override { return true; }
  bool isOneLaunch() const override { return false; }
  bool isReady(fused::Urgency /*urgency*/) override { return true; }

  void beginRecording(bool isCounted) override {
    isCounted_ = isCounted;
    // Nothing may be created during a capture.
    launcher_.prepareForCapture();
    for (const char* name : {kDecideBranch, kDecideBranches, kDecideRepeat}) builtin(name);
    tripsLeft_ = launcher_.services.allocate(sizeof(Index));
    cudaGraph_t graph = nullptr;
    DEGREE_CUDA_CHECK(cudaGraphCreate(&graph, 0));
    graph_.reset(graph);
    open_ = {{graph}};
    if (!isCounted_) {
      DEGREE_CUDA_CHECK(cudaGraphConditionalHandleCreate(&repeat_, graph, 1, cudaGraphCondAssignDefault));
      open_.push_back({*addConditional(repeat_, cudaGraphCondTypeWhile, 1)});
    }
    order_.rewind();
    beginCapture();
  }

  void beginStep() override { order_.beginItem(launcher_.stream()); }

  void beginIf(const double* condition) override {
    const cudaGraphConditionalHandle taken = makeHandle();
    const cudaGraphConditionalHandle skipped = hasElseBodies() ? 0 : makeHandle();
    beginStep();
    if (hasElseBodies()) {
      launcher_.launch(builtin(kDecideBranch), 1, 1, 0, taken, condition);
      endCapture();
      const cudaGraph_t* bodies = addConditional(taken, cudaGraphCondTypeIf, 2);
      open_.insert(open_.end(), {Body{bodies[1]}, Body{bodies[0]}});
    } else {
      launcher_.launch(builtin(kDecideBranches), 1, 1, 0, taken, skipped, condition);
      endCapture();
      const Body first{*addConditional(taken, cudaGraphCondTypeIf, 1)};
      const Body second{*addConditional(skipped, cudaGraphCondTypeIf, 1)};
      open_.insert(open_.end(), {second, first});
    }
    beginCapture();
  }

  void beginElse() override { closeBody(); }
  void endIf() override { closeBody(); }

  void endRecording(const double* condition) override {
    beginStep();
    if (!isCounted_) launcher_.launch(builtin(kDecideRepeat), 1, 1, 0, repeat_, condition, tripsLeft_.as<Index>());
    endCapture();
    launcher_.endCapturing();
    cudaGraphExec_t executable = nullptr;
    DEGREE_CUDA_CHECK(cudaGraphInstantiate(&executable, graph_.get()));
    executable_.reset(executable);
  }

  void forget() noexcept override {
    cudaGraph_t unfinished = nullptr;
    if (std::exchange(capturing_, false) && cudaStreamEndCapture(launcher_.stream(), &unfinished) == cudaSuccess)
      cudaGraphDestroy(unfinished);
    cudaGetLastError();
    launcher_.endCapturing();
    executable_.reset();
    graph_.reset();
    tripsLeft_ = {};
  }

  void launch(Index trips) override {
    const Step step(launcher_.services, "graph");
    if (!isCounted_) launcher_.launch(builtin("allowTrips"), 1, 1, 0, tripsLeft_.as<Index>(), trips);
    for (Index launches = isCounted_ ? trips : 1; launches > 0; --launches)
      DEGREE_CUDA_CHECK(cudaGraphLaunch(executable_.get(), launcher_.stream()));
  }

 private:
  static constexpr const char* kDecideBranch = "decideBranch";
  static constexpr const char* kDecideBranches = "decideBranches";
  static constexpr const char* kDecideRepeat = "decideRepeat";

  /// A graph that is being filled with a chain of nodes.
  struct Body {
    cudaGraph_t graph;
    cudaGraphNode_t last = nullptr;
  };

  const Kernel& builtin(const char* name) { return launcher_.builtin(Module::Loops, name, "", NumberType::Float64); }

  void append(cudaGraphNodeParams& parameters) {
    Body& body = open_.back();
    cudaGraphNode_t previous = body.last;
    DEGREE_CUDA_CHECK(cudaGraphAddNode(&body.last, body.graph, previous != nullptr ? &previous : nullptr, nullptr,
                                       previous != nullptr ? 1 : 0, &parameters));
  }

  cudaGraphConditionalHandle makeHandle() {
    cudaGraphConditionalHandle handle = 0;
    DEGREE_CUDA_CHECK(cudaGraphConditionalHandleCreate(&handle, open_.back().graph, 0, 0));
    return handle;
  }

  /// Returns the node's bodies, which it owns.
  const cudaGraph_t* addConditional(cudaGraphConditionalHandle handle, cudaGraphConditionalNodeType type,
                                    unsigned bodies) {
    cudaGraphNodeParams parameters{};
    parameters.type = cudaGraphNodeTypeConditional;
    parameters.conditional.handle = handle;
    parameters.conditional.type = type;
    parameters.conditional.size = bodies;
    append(parameters);
    return parameters.conditional.phGraph_out;
  }

  void closeBody() {
    endCapture();
    open_.pop_back();
    beginCapture();
  }

  /// Relaxed, since the pool may have to ask the driver for memory meanwhile.
  void beginCapture() {
    DEGREE_CUDA_CHECK(cudaStreamBeginCapture(launcher_.stream(), cudaStreamCaptureModeRelaxed));
    capturing_ = true;
    order_.restart();
  }

  void endCapture() {
    capturing_ = false;
    cudaGraph_t captured = nullptr;
    DEGREE_CUDA_CHECK(cudaStreamEndCapture(launcher_.stream(), &captured));
    const Graph owner(captured);
    size_t nodes = 0;
    DEGREE_CUDA_CHECK(cudaGraphGetNodes(captured, nullptr, &nodes));
    if (nodes == 0) return;
    cudaGraphNodeParams parameters{};
    parameters.type = cudaGraphNodeTypeGraph;
    parameters.graph.graph = captured;
    append(parameters);
  }

  Launcher& launcher_;
  CaptureOrder order_;
  Graph graph_;
  std::unique_ptr<CUgraphExec_st, Destroyer<cudaGraphExecDestroy>> executable_;
  cudaGraphConditionalHandle repeat_ = 0;
  std::vector<Body> open_;
  bool capturing_ = false;
  bool isCounted_ = false;
  Buffer tripsLeft_;
};

}  // namespace

std::unique_ptr<fused::DeviceLoop> makeGraphLoop(Launcher& launcher, const std::vector<fused::LoopItem>& body) {
  return std::make_unique<GraphLoop>(launcher, body);
}

}  // namespace degree::core::cuda
