#include <algorithm>

#include "kernels/cpu/blas_threads.h"
#include "kernels/cpu/kernels.h"

namespace degree::core::cpu {
namespace {

using fused::Kind;

/// A recorded loop is a list of actions, each of which returns the position of the next.
using Recording = std::vector<std::function<size_t(size_t)>>;

class CpuFuser final : public fused::Fuser {
 public:
  CpuFuser(BackendServices& services, NumberType type) : services_(services), type_(type) {}

  const char* objection(const fused::Kernel& kernel, bool /*repeatable*/) const override {
    if (kernel.space != fused::Space::Rows) return nullptr;
    for (const fused::Node& node : kernel.nodes) {
      const bool product = node.kind == Kind::Product || node.kind == Kind::CrossProduct;
      const bool sparse = product && kernel[node.args[0]].kind == Kind::SparseRows;
      if (node.kind != Kind::SparseRows && node.cols > Index{1} << 20) return "a row does not fit in the cache";
      if (node.kind == Kind::Scan) return "a scan goes through the rows in order";
      if (sparse && node.cols > 1 &&
          (node.kind == Kind::CrossProduct || kernel[node.args[1]].cells() > fused::kSmallCells))
        return "a sparse product fuses only with a vector or a small matrix";
      const Index thinSide = product ? std::min(kernel[node.args[0]].cols, node.cols) : 0;
      // The library halves the work of a matrix times itself.
      const bool sumsBlocks = node.kind == Kind::CrossProduct && node.args[0] != node.args[1] && blasStaysOnThread();
      if ((thinSide > 32 && !sumsBlocks) || (thinSide > 1 && kernel[node.args[0]].cols * node.cols > 16384))
        return "the library multiplies wide matrices faster";
    }
    return nullptr;
  }

  std::unique_ptr<fused::PreparedKernel> prepare(const fused::Kernel& kernel) override {
    return std::make_unique<Prepared>(*this, kernel);
  }

  std::unique_ptr<fused::DeviceLoop> prepareLoop(const std::vector<fused::LoopItem>& /*body*/) override {
    return std::make_unique<Loop>(*this);
  }

 private:
  class Prepared final : public fused::PreparedKernel {
   public:
    Prepared(CpuFuser& fuser, fused::Kernel kernel) : fuser_(fuser), kernel_(std::move(kernel)) {}

    bool isReady(fused::Urgency /*urgency*/) override { return true; }

    void run(const fused::Bindings& bindings, Index rows) override {
      kernel_.rows = rows;
      if (fuser_.recording_ == nullptr) return runNow(bindings);
      fuser_.recording_->emplace_back([this, bindings](size_t at) {
        runNow(bindings);
        return at + 1;
      });
    }

   private:
    void runNow(const fused::Bindings& bindings) const {
      constexpr std::array kNames = {"fused rows", "fused entries", "fused small"};
      const Step step(fuser_.services_, kNames[size_t(kernel_.space)]);
      std::array{runFusedRows, runFusedEntries, runFusedSmall}[size_t(kernel_.space)](kernel_, bindings, fuser_.type_);
    }

    CpuFuser& fuser_;
    fused::Kernel kernel_;
  };

  class Loop final : public fused::DeviceLoop {
   public:
    explicit Loop(CpuFuser& fuser) : fuser_(fuser) {}

    const char* kind() const override { return "a recorded list of kernels"; }
    bool isReady(fused::Urgency /*urgency*/) override { return true; }
    bool usesPreparedKernels() const override { return true; }
    bool isOneLaunch() const override { return true; }
    void beginRecording(bool /*isCounted*/) override { fuser_.recording_ = &actions_; }

    bool defer(const std::function<void()>& work) override {
      actions_.emplace_back([work](size_t at) {
        work();
        return at + 1;
      });
      return true;
    }

    void beginIf(const double* condition) override {
      open_.emplace_back(actions_.size(), condition);
      actions_.emplace_back();
    }
    void beginElse() override {
      actions_.emplace_back();
      endIf();
      open_.emplace_back(actions_.size() - 1, nullptr);
    }
    /// Makes the open branch jump here, unless it has a condition that holds.
    void endIf() override {
      actions_[open_.back().first] = [condition = open_.back().second, target = actions_.size()](size_t at) {
        return condition != nullptr && *condition != 0 ? at + 1 : target;
      };
      open_.pop_back();
    }

    void endRecording(const double* condition) override {
      condition_ = condition;
      fuser_.recording_ = nullptr;
    }
    void forget() noexcept override {
      fuser_.recording_ = nullptr;
      actions_.clear();
      open_.clear();
    }

    void launch(Index trips) override {
      while (trips-- > 0 && *condition_ != 0) {
        for (size_t at = 0; at < actions_.size();) at = actions_[at](at);
      }
    }

   private:
    CpuFuser& fuser_;
    Recording actions_;
    std::vector<std::pair<size_t, const double*>> open_;
    const double* condition_ = nullptr;
  };

  BackendServices& services_;
  NumberType type_;
  Recording* recording_ = nullptr;
};

}  // namespace

std::unique_ptr<fused::Fuser> makeFuser(BackendServices& services, NumberType type) {
  return std::make_unique<CpuFuser>(services, type);
}

}  // namespace degree::core::cpu
