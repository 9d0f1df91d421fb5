#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "kernels/buffer.h"
#include "kernels/card_limits.h"
#include "kernels/cell_math.h"
#include "kernels/collectives.h"
#include "kernels/convolution.h"
#include "kernels/fused/fuser.h"
#include "kernels/reductions.h"

namespace degree::core {

/// Which way to take where an optional library offers another than degree's own.
enum class Routes { Own, Fastest, Library };

/// What a back end needs from the context that owns it.
class BackendServices {
 public:
  virtual ~BackendServices() = default;
  /// Uninitialised scratch memory, which may be dropped as soon as its last use is queued. Throws OutOfMemory.
  virtual Buffer allocate(size_t bytes) = 0;
  /// Brackets one kernel, library call or transfer for the statistics. Called only while `timing` is set.
  virtual void beginStep(const char* label) = 0;
  virtual void endStep() noexcept = 0;
  /// Tells that the host is about to wait for the device.
  virtual void noteWait() = 0;
  virtual std::shared_ptr<const fused::CodeCache> codeCache() = 0;
  /// Tells the user something, once.
  virtual void notice(const std::string& text) = 0;

  bool timing = false;
  Routes routes = Routes::Own;
  bool allowsTf32 = false;
  /// The most device memory that the user allows, or 0.
  size_t memoryCap = 0;
};

/// Times its scope as one step of the running instruction. `label` must outlive the run.
class Step {
 public:
  Step(BackendServices& services, const char* label) : services_(services.timing ? &services : nullptr) {
    if (services_ != nullptr) services_->beginStep(label);
  }
  Step(const Step&) = delete;
  Step& operator=(const Step&) = delete;
  ~Step() {
    if (services_ != nullptr) services_->endStep();
  }

 private:
  BackendServices* services_;
};

/// A kernel that is written once for all back ends; see kernels/portable/kernel.h.
struct PortableKernel {
  using Range = void (*)(const void* args, Index begin, Index end);
  const char* name;
  Range hostDouble;
  Range hostSingle;
};

/// A dense operand of a product, which may stand for the transpose of what is stored.
struct Factor {
  DenseView stored;
  bool transposed = false;

  Index rows() const { return transposed ? stored.cols : stored.rows; }
  Index cols() const { return transposed ? stored.rows : stored.cols; }
};

/// out = t(x) · f(x · v), where f multiplies by `weights` and then subtracts `targets`. Either may be null.
struct ChainArgs {
  DenseView x;
  const void* v;
  const void* weights;
  const void* targets;
  void* out;
};

/// Allocates a sparse result once its number of stored cells is known.
using CsrAllocator = std::function<CsrView(Index nnz)>;

/// Dense products. No dimension is zero, and results never alias operands unless stated.
class DenseLibrary {
 public:
  virtual ~DenseLibrary() = default;

  virtual void multiply(Factor a, Factor b, DenseView out) = 0;
  /// out += alpha · a · b, for an alpha that is not zero.
  virtual void addProduct(double alpha, Factor a, Factor b, DenseView out) = 0;
  /// out = t(a) · a. Only the upper triangle need be written.
  virtual void multiplySelf(Factor a, DenseView out) = 0;
  /// Whether it has multiplySelfWeighted for a matrix of this size, which then beats weighing the rows first.
  virtual bool weighsRows(Index /*rows*/, Index /*cols*/) const { return false; }
  /// The upper triangle of t(a) · (weights * a), for a column of weights.
  virtual void multiplySelfWeighted(DenseView /*a*/, const void* /*weights*/, DenseView /*out*/) {}
  virtual void multiplyChain(const ChainArgs& args) = 0;
  /// y += alpha · x, for an alpha that is not zero.
  virtual void addScaled(double alpha, const void* x, DenseView y) = 0;
  /// out = a + beta · b. Returns false if the back end has no routine for it.
  virtual bool addTransposed(Factor /*a*/, double /*beta*/, Factor /*b*/, DenseView /*out*/) { return false; }
};

/// Sparse routines, for operands that store at least one cell, and results that start where a buffer does. One that
/// returns false has done nothing, and the caller takes the general route through portable kernels.
class SparseLibrary {
 public:
  virtual ~SparseLibrary() = default;

  /// out = a · b or t(a) · b.
  virtual bool multiplyDense(const CsrView& a, bool transposed, DenseView b, DenseView out) = 0;
  /// Whether multiplyDense always sums in the same order.
  virtual bool isRepeatable() const = 0;
  virtual bool multiply(const CsrView& a, const CsrView& b, const CsrAllocator& allocate) = 0;
  /// a + beta · b.
  virtual bool add(const CsrView& a, double beta, const CsrView& b, const CsrAllocator& allocate) = 0;
  virtual bool transpose(const CsrView& a, const CsrView& out) = 0;
  virtual bool expand(const CsrView& a, DenseView out) = 0;
  /// Counts the cells that are not zero, and stores them. Waits for the device.
  virtual void compress(DenseView a, bool wide, const CsrAllocator& allocate) = 0;
};

struct DigitCounts;
struct GroupTerms;
struct TableTerms;
class FactorLibrary;
class KernelLoader;

/// What the optimiser's estimates of time rest on. The defaults are those of a card in the middle of the range; only
/// tests, which let the CPU stand in for a GPU, use them.
struct Speeds {
  double launchSeconds = 4e-6;
  double bytesPerSecond = 2e12;
  /// In the back end's precision, each with an addition.
  double multiplicationsPerSecond = 1e13;
};

/// One device and its stream. Calls queue work and return, unless they say that they wait. Cells have the back
/// end's precision. Failures throw DeviceError.
class Backend {
 public:
  virtual ~Backend() = default;

  /// `CPU (8 threads)`, or the card's name.
  virtual std::string name() const = 0;
  /// Whether the host can read device memory directly, and queued work is done when the call returns.
  virtual bool sharesHostMemory() const = 0;
  virtual size_t memoryBytes() const = 0;
  virtual Speeds speeds() const { return {}; }
  /// How much more its allocator could give now.
  virtual size_t freeBytes() const { return memoryBytes(); }
  virtual std::shared_ptr<Allocator> makeAllocator() = 0;
  /// Host memory that the device can copy without the host's help.
  virtual std::shared_ptr<Allocator> makePinnedAllocator() { return makeAllocator(); }
  /// Whether this process was forked from the one that owns the device. It can then be neither entered nor destroyed.
  virtual bool isLostToFork() const { return false; }
  /// Bracket a thread's use of the back end, and then restore that thread's device or thread count.
  virtual void enter() = 0;
  virtual void leave() noexcept = 0;

  /// Pageable host memory may be reused on return; pinned memory only after the next wait.
  virtual void upload(void* device, const void* host, size_t bytes) = 0;
  /// Waits.
  virtual void download(void* host, const void* device, size_t bytes) = 0;
  /// Into pinned memory, without waiting.
  virtual void queueDownload(void* host, const void* device, size_t bytes) { download(host, device, bytes); }
  /// An upload that follows the work queued so far, but runs beside later work until joinAside.
  virtual void uploadAside(void* device, const void* host, size_t bytes) { upload(device, host, bytes); }
  virtual void joinAside() noexcept {}
  virtual void copy(void* to, const void* from, size_t bytes) = 0;
  virtual void wait() = 0;
  /// The error word, which host and device can both address.
  virtual Fault* faultWord() = 0;

  /// A point in the device's work. Each is passed to secondsBetween once, which waits for both and frees them.
  virtual uint64_t mark() = 0;
  virtual double secondsBetween(uint64_t begin, uint64_t end) = 0;
  /// Whether a profiler is listening for named ranges.
  virtual bool isProfiled() const { return false; }
  virtual void pushRange(const char* /*name*/) {}
  virtual void popRange() noexcept {}
  /// Null on a device that runs no PTX.
  virtual KernelLoader* kernelLoader() { return nullptr; }
  /// Links it to the other ranks' devices. Null for one that shares the host's memory, whose data MPI can carry.
  virtual std::unique_ptr<Collectives> connect(const Rendezvous& /*rendezvous*/) { return nullptr; }

  /// `type` is that of the cells: scalars are computed in double in both precisions.
  virtual void cellwise(CellOp op, const CellArgs& args, NumberType type) = 0;
  virtual void reduce(Reduction reduction, Along along, const ReduceArgs& args) = 0;
  virtual void transpose(DenseView in, void* out) = 0;
  /// Runs `count` items that each touch about `cost` cells, with a team of threads for each if `inTeams`.
  virtual void run(const PortableKernel& kernel, const void* args, Index count, Index cost, bool inTeams) = 0;
  /// Replaces each element with the sum of those before it.
  virtual void exclusiveScan(Index* data, Index count) = 0;
  /// A stable sort in place by the low `keyBits` bits, with values of 4 or 8 bytes.
  virtual void sortByKey(uint64_t* keys, void* values, size_t valueBytes, Index count, int keyBits) = 0;
  virtual void countDigits(const DigitCounts& pass) = 0;
  /// Whether that many sums, or counts, fit in the fast memory of a group of threads. Only then may terms be added
  /// there.
  virtual bool holdsBinsOnChip(Index /*bins*/, bool /*areCounts*/) const { return false; }
  virtual void addToBinsOnChip(const TableTerms& /*terms*/, double* /*sums*/) {}
  virtual void addToBinsOnChip(const GroupTerms& /*terms*/, double* /*sums*/) {}
  /// Calls `ownRoute`, or does the same by a library.
  virtual void convolve(const Convolution& /*convolution*/, const ConvolutionCells& /*cells*/,
                        const std::function<void()>& ownRoute) {
    ownRoute();
  }

  virtual DenseLibrary& dense() = 0;
  virtual SparseLibrary& sparse() = 0;
  virtual FactorLibrary& factors() = 0;
  virtual fused::Fuser& fuser() = 0;
};

/// The machine's memory, or less if a control group limits this process.
size_t hostMemoryBytes();
std::shared_ptr<Allocator> makeHostAllocator();

std::unique_ptr<Backend> makeCpuBackend(BackendServices& services, NumberType cellType, int threads);

/// Queues on `stream` if there is one, else on a stream of its own. Throws DeviceError saying why a GPU is unusable.
std::unique_ptr<Backend> makeCudaBackend(BackendServices& services, NumberType cellType, int gpu,
                                         std::optional<void*> stream, const std::optional<CardLimits>& lesser);

/// 0 if none is usable.
int countUsableGpus();

/// Lets the CUDA back end take libraries from NVIDIA's Python packages in this folder, which is named `nvidia`.
void addNvidiaPackages(const std::string& folder);

/// Lines about the devices and libraries.
std::vector<std::string> describeCpu();
std::vector<std::string> describeCuda();

}  // namespace degree::core
