#pragma once

#include <map>
#include <set>

#include "kernels/cuda/launcher.h"
#include "kernels/fused/fuser.h"

namespace degree::core::cuda {

/// While a loop's body is captured from one stream, makes each step wait only for those whose memory it shares, so
/// that the others can run beside it. A body with work that does not say what it touches keeps the stream's order.
class CaptureOrder {
 public:
  explicit CaptureOrder(const std::vector<fused::LoopItem>& body);

  void rewind() { next_ = 0; }
  /// A new capture has begun, which follows all earlier work.
  void restart();
  /// What is captured next is the body's next item. An Else or EndIf has none.
  void beginItem(cudaStream_t stream);

 private:
  using Nodes = std::set<cudaGraphNode_t>;

  struct Touch {
    std::vector<int> reads;
    std::vector<int> writes;
    /// What a kernel's second launch writes.
    std::vector<int> sinks;
  };

  static Touch touchOf(const fused::LoopItem& item);
  void noteCaptured(const Touch& touch, cudaStream_t stream);

  std::vector<Touch> touches_;
  size_t next_ = 0;
  bool isOpen_ = false;
  std::map<int, Nodes> writers_;
  std::map<int, Nodes> readers_;
};

}  // namespace degree::core::cuda
