#include <bit>

#include "kernels/cuda/fused/workshop.h"

namespace degree::core::cuda {
namespace {

class GeneratedKernel final : public fused::PreparedKernel {
 public:
  GeneratedKernel(Workshop& workshop, fused::Kernel kernel) : workshop_(workshop), kernel_(std::move(kernel)) {}

  bool isReady(fused::Urgency urgency) override {
    if (run_ != nullptr) return true;
    if (source_.empty()) {
      code_ = generateStage(kernel_, workshop_.target);
      source_ = stageModule(kernel_, code_, workshop_.target);
    }
    KernelModule* module = workshop_.moduleOf(source_, urgency);
    if (module == nullptr) return false;
    if (code_.needsFinish()) finish_ = &module->kernel("finish");
    const Kernel& run = module->kernel("run");
    // Sinks cost a part each, so those kernels get just the blocks that run at once.
    const Index resident = workshop_.launcher.residentBlocks(run, code_.threads, code_.sharedBytes);
    const bool staysResident = finish_ != nullptr || code_.sharedBytes > 0;
    mostBlocks_ = kernel_.space == fused::Space::Entries ? INT32_MAX : resident * (staysResident ? 1 : 16);
    run_ = &run;
    return true;
  }

  void run(const fused::Bindings& bindings, Index rows) override {
    kernel_.rows = rows;
    if (workshop_.recorder != nullptr) return workshop_.recorder->record(kernel_, bindings);
    Launcher& launcher = workshop_.launcher;
    const Index parts = partsFor(kernel_, code_, mostBlocks_);
    Buffer partials;
    if (finish_ != nullptr)
      partials =
          launcher.services.allocate((parts * code_.partialsPerPart + rows * code_.partialsPerRow) * sizeof(double));
    words_.clear();
    appendWords(words_, kernel_, bindings, parts, partials.data());
    void* arguments = words_.data();
    constexpr std::array kNames = {"fused rows", "fused entries", "fused small"};
    const Step step(launcher.services, kNames[size_t(kernel_.space)]);
    launcher.launch(*run_, Launcher::configure(parts * code_.tiles, code_.threads, code_.sharedBytes), &arguments);
    if (finish_ == nullptr) return;
    const Index blocks =
        std::min<Index>(ceilDiv(code_.finishThreads, 128), Index{32} * launcher.target.multiprocessors);
    launcher.launch(*finish_, Launcher::configure(blocks, 128, 0), &arguments);
  }

 private:
  Workshop& workshop_;
  fused::Kernel kernel_;
  StageCode code_;
  std::string source_;
  const Kernel* run_ = nullptr;
  const Kernel* finish_ = nullptr;
  Index mostBlocks_ = 1;
  std::vector<uint64_t> words_;
};

class CudaFuser final : public fused::Fuser {
 public:
  explicit CudaFuser(Launcher& launcher) : workshop_(launcher) {}

  const char* objection(const fused::Kernel& kernel, bool repeatable) const override {
    return objectionTo(kernel, workshop_.target, repeatable);
  }

  std::unique_ptr<fused::PreparedKernel> prepare(const fused::Kernel& kernel) override {
    return std::make_unique<GeneratedKernel>(workshop_, kernel);
  }

  std::unique_ptr<fused::DeviceLoop> prepareLoop(const std::vector<fused::LoopItem>& body) override {
    std::unique_ptr<fused::DeviceLoop> loop = makePersistentLoop(workshop_, body);
    return loop ? std::move(loop) : makeGraphLoop(workshop_.launcher, body);
  }

 private:
  Workshop workshop_;
};

}  // namespace

KernelModule* Workshop::moduleOf(const std::string& source, fused::Urgency urgency) {
  if (!compiler_) compiler_ = Compiler::shared(target.architecture, launcher.services.codeCache());
  const std::string* cubin = compiler_->cubinOf(source, urgency);
  if (cubin == nullptr) return nullptr;
  std::unique_ptr<KernelModule>& module = modules_[cubin];
  if (!module) module = launcher.load(cubin->data());
  return module.get();
}

void appendWords(std::vector<uint64_t>& words, const fused::Kernel& kernel, const fused::Bindings& bindings,
                 Index parts, void* partials) {
  const auto word = [](auto value) { return std::bit_cast<uint64_t>(value); };
  words.insert(words.end(), {word(kernel.rows), word(parts), word(partials)});
  for (size_t id = 0; id < bindings.size(); ++id) {
    const fused::Node& node = kernel.nodes[id];
    const CsrView& sparse = bindings[id].sparse;
    if (node.kind == fused::Kind::SparseRows) {
      words.insert(words.end(), {word(sparse.values), word(sparse.rowPointers.data), word(sparse.columns.data),
                                 uint64_t{sparse.columns.wide}});
    } else if (node.isInput() || node.stored) {
      words.push_back(word(bindings[id].data));
      if (node.kind == fused::Kind::Scalar) words.push_back(word(bindings[id].value));
      if (node.kind == fused::Kind::Generated)
        words.insert(words.end(), {word(node.generation.offset), word(node.generation.scale)});
    }
  }
}

std::unique_ptr<fused::Fuser> makeFuser(Launcher& launcher) { return std::make_unique<CudaFuser>(launcher); }

}  // namespace degree::core::cuda
