#include <bit>

#include "kernels/cuda/fused/loop_layout.h"
#include "kernels/cuda/fused/workshop.h"

// A whole loop as one cooperative kernel.

namespace degree::core::cuda {
namespace {

class PersistentLoop final : public fused::DeviceLoop, private StageRecorder {
 public:
  PersistentLoop(Workshop& workshop, const LoopLayout& layout)
      : workshop_(workshop),
        source_(loopModule(layout, workshop.target)),
        config_(Launcher::configure(layout.blocks, layout.threads, layout.sharedCells * sizeof(double))) {
    config_.cooperative = layout.blocks > 1;
    for (const LoopLayout::Step& step : layout.steps) {
      if (step.item->kernel == nullptr) continue;
      const Index parts = partsFor(*step.item->kernel, step.code, workshop.target.multiprocessors);
      // An Exchange's letters take two doubles each.
      const Index copies = step.sharing == LoopLayout::Sharing::Bands ? 2 * (layout.blocks + 1) : parts;
      stages_.push_back({parts, copies * step.code.partialsPerPart * sizeof(double)});
    }
  }

  const char* kind() const override { return "one persistent kernel"; }
  bool usesPreparedKernels() const override { return false; }
  bool isOneLaunch() const override { return true; }

  bool isReady(fused::Urgency urgency) override {
    if (kernel_ != nullptr) return true;
    KernelModule* module = workshop_.moduleOf(source_, urgency);
    if (module != nullptr) kernel_ = &module->kernel("loop");
    return module != nullptr;
  }

  void beginRecording(bool /*isCounted*/) override {
    words_ = {0};
    recorded_ = 0;
    workshop_.recorder = this;
  }
  void beginIf(const double* condition) override { words_.push_back(std::bit_cast<uint64_t>(condition)); }
  void beginElse() override {}
  void endIf() override {}
  void endRecording(const double* condition) override {
    words_.push_back(std::bit_cast<uint64_t>(condition));
    workshop_.recorder = nullptr;
  }
  void forget() noexcept override {
    workshop_.recorder = nullptr;
    partials_.clear();
  }

  void launch(Index trips) override {
    words_[0] = trips;
    void* arguments = words_.data();
    workshop_.launcher.launch(*kernel_, config_, &arguments);
  }

 private:
  struct Stage {
    Index parts;
    size_t partialBytes;
  };

  void record(const fused::Kernel& kernel, const fused::Bindings& bindings) override {
    const Stage& stage = stages_.at(recorded_++);
    const Buffer& partials = partials_.emplace_back(workshop_.launcher.services.allocate(stage.partialBytes));
    appendWords(words_, kernel, bindings, stage.parts, partials.data());
  }

  Workshop& workshop_;
  std::string source_;
  ExecutionConfig config_;
  std::vector<Stage> stages_;
  const Kernel* kernel_ = nullptr;
  std::vector<uint64_t> words_;
  std::vector<Buffer> partials_;
  size_t recorded_ = 0;
};

}  // namespace

std::unique_ptr<fused::DeviceLoop> makePersistentLoop(Workshop& workshop, const std::vector<fused::LoopItem>& body) {
  const std::optional<LoopLayout> layout = layOutLoop(workshop.target, body);
  return layout ? std::make_unique<PersistentLoop>(workshop, *layout) : nullptr;
}

}  // namespace degree::core::cuda
