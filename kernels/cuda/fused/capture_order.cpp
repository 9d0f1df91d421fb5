#include "kernels/cuda/fused/capture_order.h"

#include <algorithm>
#include <climits>
#include <utility>

namespace degree::core::cuda {
namespace {

using Is = fused::LoopItem::Is;

/// The library's calls share one workspace.
constexpr int kWorkspace = INT_MIN;

}  // namespace

CaptureOrder::CaptureOrder(const std::vector<fused::LoopItem>& body) {
  const auto isOpaque = [](const fused::LoopItem& item) { return item.is == Is::OtherWork && item.values.empty(); };
  if (std::any_of(body.begin(), body.end(), isOpaque)) return;
  for (const fused::LoopItem& item : body) {
    if (item.is != Is::Else && item.is != Is::EndIf) touches_.push_back(touchOf(item));
  }
}

CaptureOrder::Touch CaptureOrder::touchOf(const fused::LoopItem& item) {
  if (item.is == Is::OtherWork) return {item.values, {item.values.back(), kWorkspace}, {}};
  if (item.is != Is::Kernel) return {item.values, {}, {}};
  Touch touch;
  for (size_t at = 0; at < item.values.size(); ++at) {
    const fused::Node& node = item.kernel->nodes[at];
    const bool late = node.isSink() && item.kernel->space == fused::Space::Rows;
    if (node.isInput()) touch.reads.push_back(item.values[at]);
    if (late || node.stored) (late ? touch.sinks : touch.writes).push_back(item.values[at]);
  }
  return touch;
}

void CaptureOrder::restart() {
  isOpen_ = false;
  writers_.clear();
  readers_.clear();
}

void CaptureOrder::beginItem(cudaStream_t stream) {
  if (touches_.empty()) return;
  if (std::exchange(isOpen_, true)) noteCaptured(touches_[next_ - 1], stream);
  const Touch& touch = touches_.at(next_++);
  Nodes earlier;
  for (const int value : touch.reads) earlier.merge(Nodes(writers_[value]));
  for (const int value : touch.writes) {
    earlier.merge(Nodes(writers_[value]));
    earlier.merge(Nodes(readers_[value]));
  }
  std::vector<cudaGraphNode_t> list(earlier.begin(), earlier.end());
  DEGREE_CUDA_CHECK(
      cudaStreamUpdateCaptureDependencies(stream, list.data(), nullptr, list.size(), cudaStreamSetCaptureDependencies));
}

void CaptureOrder::noteCaptured(const Touch& touch, cudaStream_t stream) {
  cudaStreamCaptureStatus status{};
  const cudaGraphNode_t* ends = nullptr;
  const cudaGraphEdgeData* edges = nullptr;
  size_t count = 0;
  DEGREE_CUDA_CHECK(cudaStreamGetCaptureInfo(stream, &status, nullptr, nullptr, &ends, &edges, &count));
  if (status != cudaStreamCaptureStatusActive) DEGREE_CUDA_CHECK(cudaErrorStreamCaptureInvalidated);
  Nodes last(ends, ends + count);
  for (const int value : touch.sinks) writers_[value] = last;
  if (!touch.sinks.empty()) {
    cudaGraphNode_t pass = nullptr;
    DEGREE_CUDA_CHECK(cudaGraphNodeGetDependencies(ends[0], &pass, nullptr, &count));
    last = {pass};
  }
  for (const int value : touch.reads) readers_[value].insert(last.begin(), last.end());
  for (const int value : touch.writes) writers_[value] = last;
}

}  // namespace degree::core::cuda
